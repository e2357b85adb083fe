//! The prefilter must not hide a match.

use super::Signatures;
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
fn every_pattern_that_matches_is_a_candidate() {
    let signatures = Signatures::built_in();
    let (index, texts) = (&*signatures.index, texts(&signatures));
    let (mut buffer, mut candidates, mut matches) = (String::new(), Vec::new(), 0);
    for exact in &texts {
        let text = Text::new(exact, &mut buffer);
        index.candidates(&text, RecordKind::Log, None, &mut candidates);
        for (id, pattern) in index.patterns().filter(|(id, _)| index.applies(*id, RecordKind::Log, None)) {
            if pattern.matches(&text) {
                assert!(candidates.contains(&id), "{} was not tried on {exact}", pattern.source);
                matches += 1;
            }
        }
    }
    assert!(matches > texts.len());
}
