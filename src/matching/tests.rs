//! The prefilter and the quick ways of running a pattern must find what running every plain regex does.

use super::{Knowledge, Matcher};
use crate::Signatures;
use crate::model::RecordKind;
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
fn every_pattern_that_matches_is_tried_and_finds_the_same() {
    let signatures = Signatures::built_in();
    let (index, texts) = (&*signatures.index, texts(&signatures));
    let patterns = index.patterns().filter(|(id, _)| index.applies(*id, RecordKind::Log, None));
    let patterns: Vec<_> = patterns.map(|(id, pattern)| (id, pattern, pattern.plain_regex())).collect();
    // The second has seen enough input to choose other literals.
    let knowledge = [(); 2].map(|()| Knowledge::new(index, true));
    let mut matchers = knowledge.each_ref().map(Matcher::new);
    matchers[1].patterns_tried(&Text::new(&texts.concat().repeat(4), &mut Vec::new()));
    let (mut buffer, mut matches) = (Vec::new(), 0);
    for (at, exact) in texts.iter().enumerate() {
        let text = Text::new(exact, &mut buffer);
        let tried = matchers[at % 2].patterns_tried(&text);
        for (id, pattern, plain) in &patterns {
            if tried.contains(id) {
                matches += usize::from(pattern.assert_runs_as(plain, &text));
            } else {
                assert!(!plain.is_match(exact.as_bytes()), "{} was not tried on {exact}", pattern.source);
            }
        }
    }
    assert!(matches > texts.len());
}

#[test]
fn common_values_are_found_where_a_plain_regex_finds_them() {
    let signatures = Signatures::built_in();
    let (texts, mut buffer, mut matches) = (texts(&signatures), Vec::new(), 0);
    for pattern in signatures.index.database.values.iter().flat_map(|rule| &rule.patterns) {
        let plain = pattern.plain_regex();
        for exact in texts.iter().step_by(3) {
            matches += usize::from(pattern.assert_runs_as(&plain, &Text::new(exact, &mut buffer)));
        }
    }
    assert!(matches > 100);
}
