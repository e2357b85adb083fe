//! The prefilter and the cache must not hide a match.

use super::{Matcher, Signatures, Verdict};
use crate::model::{Level, Record, RecordKind};
use crate::signature::Text;

/// The signatures' examples in several spellings and alignments. Trying every pattern is slow, so four share a text.
fn texts(signatures: &Signatures) -> Vec<String> {
    let changes: [fn(&str) -> String; 3] =
        [str::to_owned, str::to_ascii_uppercase, |text| text.replace("\\\"", "\"").replace('"', "'")];
    let all = signatures.index.database.signatures.iter().flat_map(|signature| &signature.examples);
    let examples: Vec<_> = all.map(|example| format!("{}\n", example.trim_end())).collect();
    let batches = examples.chunks(4).enumerate();
    batches.map(|(at, batch)| " ".repeat(at % 8) + &changes[at % changes.len()](&batch.concat())).collect()
}

#[test]
fn every_pattern_that_matches_is_a_candidate() {
    let signatures = Signatures::built_in();
    let (index, texts) = (&*signatures.index, texts(&signatures));
    let (mut buffer, mut candidates, mut matches) = (Vec::new(), Vec::new(), 0);
    for exact in &texts {
        index.candidates(&Text::new(exact, &mut buffer), RecordKind::Log, None, &mut candidates);
        for (id, pattern) in index.patterns().filter(|(id, _)| index.applies(*id, RecordKind::Log, None)) {
            if pattern.is_match(exact) {
                assert!(candidates.contains(&id), "{} was not tried on {exact}", pattern.source);
                matches += 1;
            }
        }
    }
    assert!(matches > texts.len());
}

#[test]
fn an_earlier_record_with_other_digits_or_another_level_changes_no_verdict() {
    let signatures = Signatures::built_in();
    let winner = |matcher: &mut Matcher<'_>, text: &str, level| {
        let mut verdict = Verdict::default();
        matcher.judge(&Record { text: text.into(), level: Some(level), ..Record::default() }, &mut verdict);
        verdict.hit.map(|hit| hit.signature)
    };
    let (mut seasoned, mut hits) = (Matcher::new(&signatures.index), 0);
    for text in signatures.index.database.signatures.iter().flat_map(|signature| &signature.examples) {
        winner(&mut seasoned, &text.replace(char::is_numeric, "7"), Level::Error);
        winner(&mut seasoned, text, Level::Info);
        let expected = winner(&mut Matcher::new(&signatures.index), text, Level::Error);
        assert_eq!(winner(&mut seasoned, text, Level::Error), expected, "{text}");
        hits += usize::from(expected.is_some());
    }
    assert!(hits > 100);
}
