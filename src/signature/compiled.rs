//! Runs patterns. Each is compiled when a record first holds its literals, so a paste compiles only a few.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

use super::Text;
use super::pattern::Pattern;

/// Bounds the states that a regex keeps in each thread. Hundreds of patterns run on a large bundle.
const DFA_CACHE_SIZE: usize = 256 << 10;

/// A name, and where its value stands.
pub(crate) type Capture<'a> = (&'a str, Range<usize>);

impl Pattern {
    fn compile(&self) -> Result<Regex, regex::Error> {
        RegexBuilder::new(&self.expanded())
            .unicode(false)
            .case_insensitive(true)
            .dot_matches_new_line(true)
            .multi_line(true)
            .dfa_size_limit(DFA_CACHE_SIZE)
            .build()
    }

    /// Loading has refused any pattern that does not compile.
    fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| self.compile().ok().map(Box::new)).as_deref()
    }

    /// Why it cannot be run, if it cannot.
    pub(super) fn fault(&self) -> Option<String> {
        // Compiling is slow, and a pattern that parses can fail only by its size.
        self.problem.clone().or_else(|| match self.may_be_huge().then(|| self.compile())?.err()? {
            regex::Error::CompiledTooBig(limit) => {
                Some(format!("compiled, it exceeds the size limit of {} MiB", limit >> 20))
            }
            error => Some(error.to_string()),
        })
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
        self.regex().is_some_and(|regex| regex.is_match(text.as_bytes()))
    }

    /// Where it matches. Its named captures are added to `out`.
    pub fn capture<'a>(&'a self, text: &Text<'_>, out: &mut Vec<Capture<'a>>) -> Option<Range<usize>> {
        let regex = self.has_its_literals(text).then(|| self.regex())??;
        let groups = regex.captures(text.exact.as_bytes())?;
        let named = regex.capture_names().zip(groups.iter());
        out.extend(named.filter_map(|(name, group)| Some((name?, group?.range()))));
        Some(groups.get_match().range())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn regexes() -> impl Strategy<Value = String> {
        let atoms = r#"a ab Bab aba 1 121 - : . \d \w [ab] [^a] " (?-i:Aba) (?u:é) \b ^ $"#;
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
        fn a_text_that_matches_has_the_literals(
            source in regexes(),
            texts in prop::collection::vec(prop::collection::vec(select(&["a", "b", "AB", "aba", "1", "121", "-", ":", "é"][..]), 0..30), 20),
        ) {
            let pattern = Pattern::new(&source);
            for text in texts.iter().map(|pieces| pieces.concat()).filter(|text| pattern.is_match(text)) {
                prop_assert!(pattern.has_its_literals(&Text::new(&text, &mut Vec::new())), "{source} in {text}");
            }
        }
    }
}
