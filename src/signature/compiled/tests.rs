//! Walking a program, and falling back from it, must find what a plain regex does.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

impl Pattern {
    /// The same pattern with no shortcuts.
    pub fn plain_regex(&self) -> regex::bytes::Regex {
        let mut builder = regex::bytes::RegexBuilder::new(&self.expanded());
        builder.unicode(false).case_insensitive(true).dot_matches_new_line(true).multi_line(true).build().unwrap()
    }

    /// Returns whether it matches.
    pub fn assert_runs_as(&self, plain: &regex::bytes::Regex, text: &Text<'_>) -> bool {
        let expected = plain.captures(text.exact.as_bytes()).map(|captures| {
            let named = plain.capture_names().zip(captures.iter());
            (captures.get_match().range(), named.filter_map(|(name, value)| Some((name?, value?.range()))).collect())
        });
        let mut captures = Vec::new();
        let found = self.capture(text, &mut captures).map(|span| (span, captures));
        assert_eq!(found, expected, "{} in {}", self.source, text.exact);
        assert_eq!(self.is_match(text.exact), expected.is_some(), "{} in {}", self.source, text.exact);
        expected.is_some()
    }
}

fn walked(pattern: &Pattern, text: &str) -> Result<bool, GaveUp> {
    pattern.regex().unwrap().walk(&Text::new(text, &mut Vec::new()), &mut [])
}

fn regexes() -> impl Strategy<Value = String> {
    let atoms = r#"a b ab Ba 1 12 - \n é . \d \w \S \W [ab] [^a] [a-b1] [\[{] [^\s\S] " (?-i:A) (?-i:ab) (?-s:.) (?u:é)
        (?u:\w) \b \B ^ $ \A \z \< \> (?u:\b) (?:)"#;
    let counts = ["?", "*", "+", "??", "*?", "+?", "{0}", "{2}", "{2,}", "{0,2}", "{1,3}?"];
    select(atoms.split_whitespace().collect::<Vec<_>>()).prop_map(str::to_owned).prop_recursive(4, 16, 4, move |part| {
        prop_oneof![
            3 => prop::collection::vec(part.clone(), 2..5).prop_map(|parts| parts.concat()),
            1 => prop::collection::vec(part.clone(), 2..4).prop_map(|parts| format!("({})", parts.join("|"))),
            3 => (part.clone(), select(counts.to_vec())).prop_map(|(part, count)| format!("(?:{part}){count}")),
            2 => (part, any::<u32>()).prop_map(|(part, name)| format!("(?P<n{name}>{part})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_regex_finds_what_a_plain_one_does(
        source in regexes(),
        texts in prop::collection::vec(prop::collection::vec(select(&b"aaabbAB112-[{ \n\"\xe9"[..]), 0..12), 12),
    ) {
        let pattern = Pattern::new(&source);
        prop_assume!(pattern.problem.is_none());
        let plain = pattern.plain_regex();
        for (place, text) in texts.into_iter().enumerate() {
            // Some lie across the end of a block.
            let text: String = " ".repeat(place % 2 * 60).chars().chain(text.into_iter().map(char::from)).collect();
            pattern.assert_runs_as(&plain, &Text::new(&text, &mut Vec::new()));
        }
    }
}

#[test]
fn a_match_is_found_past_many_false_openings_and_in_long_text() {
    let pattern = Pattern::new(r"\b(?:dial|call) (?P<port>\d+)");
    for (before, after) in [(0, 0), (3, 0), (1, 1 << 20), (100_000, 1)] {
        let text = format!("{}Dial 443{}", "redial 1 call x ".repeat(before), " ".repeat(after));
        let (at, mut captures) = (16 * before, Vec::new());
        assert_eq!(pattern.capture(&Text::new(&text, &mut Vec::new()), &mut captures), Some(at..at + 8));
        assert_eq!(captures, [("port", at + 5..at + 8)]);
        assert_eq!(walked(&pattern, &text.replace("443", "x")), Ok(false));
    }
}

#[test]
fn automata_take_over_where_backtracking_would_be_slow_or_deep() {
    let many = "ab".repeat(5_000);
    for source in [r"(?P<run>(?:a|ab|b)+)+c", r"(?P<run>a).*b.*a.*c", r"(?P<run>ab)+(?:c|$)", r"(?P<run>a*b*)*c"] {
        let (pattern, mut buffer) = (Pattern::new(source), Vec::new());
        assert_eq!(walked(&pattern, &many), Err(GaveUp), "{source}");
        pattern.assert_runs_as(&pattern.plain_regex(), &Text::new(&many, &mut buffer));
        assert!(pattern.assert_runs_as(&pattern.plain_regex(), &Text::new(&format!("{many} abac abc"), &mut buffer)));
    }
}
