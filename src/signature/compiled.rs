//! Runs patterns. Each is compiled when a record first holds its literals, so a paste compiles only a few.

use std::ops::Range;

use super::Text;
use super::pattern::Pattern;
use super::regex::Regex;

/// A name, and where its value stands.
pub(crate) type Capture<'a> = (&'a str, Range<usize>);

impl Pattern {
    /// Loading has refused any pattern that does not compile.
    fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| Regex::new(&self.expanded()).ok().map(Box::new)).as_deref()
    }

    /// Why it cannot be run, if it cannot.
    pub(super) fn fault(&self) -> Option<String> {
        // Compiling is slow, and a pattern that parses can fail only by its size.
        self.problem.clone().or_else(|| self.may_be_huge().then(|| Regex::new(&self.expanded()))?.err())
    }

    /// Whether it may have a counted repeat, such as `{99}`, or the flag for Unicode classes.
    fn may_be_huge(&self) -> bool {
        let after = |mark: char| self.source.split(mark).skip(1);
        after('{').any(|rest| !rest.starts_with(|c: char| c.is_ascii_lowercase()))
            || after('?').any(|rest| rest.chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 'u'))
    }

    /// It cannot match unless this is true.
    pub fn has_its_literals(&self, text: &Text<'_>) -> bool {
        self.needs.iter().all(|clause| clause.iter().any(|literal| text.holds(literal)))
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.matches(&Text::new(text, &mut String::new()))
    }

    pub fn matches(&self, text: &Text<'_>) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text))
    }

    /// Where it matches. Its named captures are added to `out`.
    pub fn capture<'a>(&'a self, text: &Text<'_>, out: &mut Vec<Capture<'a>>) -> Option<Range<usize>> {
        self.has_its_literals(text).then(|| self.regex())??.capture(text, out)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn regexes() -> impl Strategy<Value = String> {
        let atoms = r#"a ab Bab aba 1 121 - : . \d \w [ab] [^a] " (?-i:Aba) (?-i:[^a]) (?-i:[A-Z]) (?u:é) \b ^ $"#;
        let counts = ["?", "*", "+", "{0}", "{2}", "{0,2}"];
        let atom = select(atoms.split_whitespace().collect::<Vec<_>>()).prop_map(str::to_owned);
        atom.prop_recursive(3, 12, 4, move |part| {
            prop_oneof![
                3 => prop::collection::vec(part.clone(), 2..5).prop_map(|parts| parts.concat()),
                1 => prop::collection::vec(part.clone(), 2..4).prop_map(|parts| format!("({})", parts.join("|"))),
                1 => (part, select(counts.to_vec())).prop_map(|(part, count)| format!("(?:{part}){count}")),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 500,
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_pattern_matches_where_the_plain_regex_does(
            parts in [regexes(), regexes()],
            texts in prop::collection::vec(prop::collection::vec(select(&["a", "b", "AB", "Aba", "aba", "1", "121", "-", ":", "é"][..]), 0..30), 20),
        ) {
            let pattern = Pattern::new(&format!("{}(?P<value>{})", parts[0], parts[1]));
            let plain = ::regex::bytes::Regex::new(&format!("(?ism-u){}", pattern.expanded())).unwrap();
            for text in texts.iter().map(|pieces| pieces.concat()) {
                let mut captures = Vec::new();
                let span = pattern.capture(&Text::new(&text, &mut String::new()), &mut captures);
                let expected = plain.captures(text.as_bytes());
                let value = expected.as_ref().and_then(|groups| Some(("value", groups.name("value")?.range())));
                prop_assert_eq!(span, expected.map(|groups| groups.get_match().range()), "{} in {}", pattern.source, text);
                prop_assert_eq!(captures.pop(), value, "{} in {}", pattern.source, text);
            }
        }
    }
}
