//! Chooses the signature that wins a record, and finds its reason and values.

use std::cmp::Reverse;
use std::ops::Range;

use super::Values;
use super::index::{Index, Owner, PatternId, Recovers};
use crate::signature::pattern::Pattern;
use crate::signature::{Capture, Database, ReasonId, SignatureId, Text};

#[derive(Clone, Debug)]
pub(crate) struct Hit {
    pub signature: SignatureId,
    pub reason: Option<ReasonId>,
    /// What the signature's pattern matched, and what its reason's did.
    pub span: Range<usize>,
    pub reason_span: Option<Range<usize>>,
    /// The other signatures that matched, which are vaguer views of the same failure.
    pub superseded: Vec<SignatureId>,
}

/// What the signatures say of one record. Its buffers are reused from record to record.
#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub hit: Option<Hit>,
    /// The values of the hit.
    pub values: Values,
    pub recoveries: Vec<(Recovers, Values)>,
}

/// A signature, and one of its patterns that matched.
type Match<'a> = (SignatureId, &'a Pattern);

impl Verdict {
    pub(super) fn clear(&mut self) {
        self.hit = None;
        self.values.clear();
        self.recoveries.clear();
    }

    pub(super) fn decide(&mut self, index: &Index, candidates: &[PatternId], text: &Text<'_>) {
        let database = &index.database;
        let mut matches = Vec::new();
        for &candidate in candidates {
            let pattern = index.pattern(candidate);
            match candidate.0 {
                Owner::Match(id) => {
                    let vetoes = |veto: &Pattern| veto.has_its_literals(text) && veto.matches(text);
                    if pattern.matches(text) && !database.signatures[id].unless.iter().any(vetoes) {
                        matches.push((id, pattern));
                    }
                }
                Owner::Recovery(recovers) => {
                    let (mut captures, mut values) = (Vec::new(), Values::default());
                    if pattern.capture(text, &mut captures).is_some() {
                        add_captures(captures, text, &mut values);
                        add_common_values(database, text, &mut values);
                        self.recoveries.push((recovers, values));
                    }
                }
            }
        }
        self.hit = winner(database, &matches).and_then(|id| describe(database, id, &matches, text, &mut self.values));
    }
}

fn winner(database: &Database, matches: &[Match<'_>]) -> Option<SignatureId> {
    let rank = |&&(id, pattern): &&Match<'_>| {
        let signature = &database.signatures[id];
        let is_superseded =
            matches.iter().any(|&(other, _)| database.signatures[other].supersedes.contains(&signature.id));
        (is_superseded, Reverse(signature.kind.specificity()), Reverse(pattern.weight), &signature.id)
    };
    matches.iter().min_by_key(rank).map(|&(id, _)| id)
}

fn describe(
    database: &Database,
    id: SignatureId,
    matches: &[Match<'_>],
    text: &Text<'_>,
    values: &mut Values,
) -> Option<Hit> {
    let signature = &database.signatures[id];
    // Harmless lines come by the thousand, and most are only counted.
    if !signature.kind.is_fault() && !signature.summary.contains("{{") {
        return Some(Hit { signature: id, reason: None, span: 0..0, reason_span: None, superseded: Vec::new() });
    }
    let mut captures = Vec::new();
    let own_patterns = matches.iter().filter(|(other, _)| *other == id);
    let span = own_patterns.map(|(_, pattern)| pattern.capture(text, &mut captures)).reduce(Option::or)??;

    let own_reasons = signature.because.iter().enumerate().map(|(place, own)| (ReasonId::Own(place), &own.patterns));
    let common_reasons = database.common_reasons(id).map(|(place, common)| (ReasonId::Common(place), &common.patterns));
    let (reason, reason_span) = own_reasons
        .chain(common_reasons)
        .find_map(|(reason, patterns)| Some((reason, capture_first(patterns, text, &mut captures)?)))
        .unzip();

    for pattern in &signature.extract {
        pattern.capture(text, &mut captures);
    }
    add_captures(captures, text, values);
    signature.set.iter().for_each(|(name, value)| values.add(name, value));
    if signature.kind.is_fault() {
        add_common_values(database, text, values);
    }
    let superseded = matches.iter().map(|&(other, _)| other).filter(|&other| other != id).collect();
    Some(Hit { signature: id, reason, span, reason_span, superseded })
}

/// Captures with the first of `patterns` that matches, and returns where it did.
fn capture_first<'a>(patterns: &'a [Pattern], text: &Text<'_>, out: &mut Vec<Capture<'a>>) -> Option<Range<usize>> {
    patterns.iter().find_map(|pattern| pattern.capture(text, out))
}

fn add_captures(captures: Vec<Capture<'_>>, text: &Text<'_>, values: &mut Values) {
    for (name, span) in captures {
        // Patterns match bytes, so a capture may end inside a character.
        values.capture(name, &String::from_utf8_lossy(&text.exact.as_bytes()[span]));
    }
}

/// Adds the values that are looked for in every hit, such as the pod and the address.
fn add_common_values(database: &Database, text: &Text<'_>, values: &mut Values) {
    let mut captures = Vec::new();
    for rule in &database.values {
        capture_first(&rule.patterns, text, &mut captures);
    }
    // The signature knows best which of the addresses in a message is the peer's.
    if values.get("address").is_some() {
        captures.retain(|(name, _)| !matches!(*name, "host" | "port"));
    }
    values.describe_peer(database);
    let known = values.len();
    add_captures(captures, text, values);
    if values.len() > known {
        values.describe_peer(database);
    }
}
