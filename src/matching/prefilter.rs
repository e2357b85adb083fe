//! Picks the few patterns worth trying on a text.
//!
//! Any one of a pattern's clauses will do as its trigger. Which is rarest depends on the logs, so on long input the
//! choice is made again from samples of the input itself.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::index::{Index, PatternId};
use super::literal_set::{Frequencies, LiteralSet};
use crate::model::{Level, RecordKind};
use crate::signature::Text;

/// The triggers are first chosen anew after this much has been searched, and then each time it has grown fourfold.
const FIRST_TUNING: usize = 1 << 20;
const LONGEST_BETWEEN_TUNINGS: usize = 64 << 20;
/// One text is sampled out of every so many bytes, up to this much of it.
const SAMPLE_EVERY: usize = 8 << 10;
const SAMPLE: usize = 512;

#[derive(Debug)]
pub(super) struct Triggers {
    literals: LiteralSet,
    /// The patterns that the literals call for, and where each literal's start.
    patterns: Vec<PatternId>,
    starts: Vec<usize>,
    /// Patterns with no literal, which every record must be tried against.
    always: Vec<PatternId>,
}

impl Triggers {
    fn new(index: &Index, seen: &Frequencies, is_wanted: impl Fn(PatternId) -> bool) -> Self {
        let (mut numbers, mut literals) = (HashMap::with_capacity(4096), Vec::new());
        let (mut calls, mut always) = (Vec::new(), Vec::new());
        for (id, pattern) in index.patterns().filter(|(id, _)| is_wanted(*id)) {
            let cost = |clause: &&Vec<String>| clause.iter().map(|literal| seen.cost(literal)).sum::<u64>();
            let is_settled = seen.is_empty() || pattern.needs.len() == 1;
            let clause = if is_settled { pattern.needs.first() } else { pattern.needs.iter().min_by_key(cost) };
            always.extend(clause.is_none().then_some(id));
            for literal in clause.into_iter().flatten() {
                let number = *numbers.entry(literal.as_str()).or_insert(literals.len());
                literals.extend((number == literals.len()).then_some(literal.as_str()));
                calls.push((number, id));
            }
        }
        calls.sort_unstable();
        let starts =
            (0..=literals.len()).map(|number| calls.partition_point(|(literal, _)| *literal < number)).collect();
        let patterns = calls.into_iter().map(|(_, id)| id).collect();
        Self { literals: LiteralSet::new(&literals, seen), patterns, starts, always }
    }

    fn candidates(&self, text: &str, out: &mut Vec<PatternId>) {
        out.clone_from(&self.always);
        self.literals.search(text.as_bytes(), &mut |literal| {
            for pattern in &self.patterns[self.starts[literal]..self.starts[literal + 1]] {
                // A long record may repeat one literal thousands of times.
                if let Err(place) = out.binary_search(pattern) {
                    out.insert(place, *pattern);
                }
            }
        });
    }
}

#[derive(Debug)]
pub(super) struct Prefilter {
    all: Arc<Triggers>,
    /// Once tuned: only the patterns that can match a log record.
    of_logs: Option<Triggers>,
    seen: Frequencies,
    bytes: usize,
    next_tuning: usize,
}

impl Prefilter {
    pub fn new(index: &Index) -> Self {
        let seen = Frequencies::default();
        let all = index.triggers.get_or_init(|| Arc::new(Triggers::new(index, &seen, |_| true))).clone();
        Self { all, of_logs: None, seen, bytes: 0, next_tuning: FIRST_TUNING }
    }

    fn learn_from(&mut self, text: &[u8], index: &Index) {
        let earlier = self.bytes;
        self.bytes = earlier.saturating_add(text.len());
        if earlier / SAMPLE_EVERY < self.bytes / SAMPLE_EVERY {
            let at = SAMPLE_EVERY - earlier % SAMPLE_EVERY;
            self.seen.count(text.chunks(SAMPLE).nth(at / SAMPLE).unwrap_or_default());
        }
        if self.bytes >= self.next_tuning {
            self.of_logs = Some(Triggers::new(index, &self.seen, |id| index.applies(id, RecordKind::Log, None)));
            self.next_tuning = self.bytes.saturating_add(self.bytes.saturating_mul(3).min(LONGEST_BETWEEN_TUNINGS));
        }
    }

    /// The patterns that may match a record of this kind and level: sorted, and each once.
    pub fn candidates(
        &mut self,
        text: &Text<'_>,
        kind: RecordKind,
        level: Option<Level>,
        index: &Index,
        out: &mut Vec<PatternId>,
    ) {
        self.learn_from(text.folded.as_bytes(), index);
        self.of_logs.as_ref().filter(|_| kind == RecordKind::Log).unwrap_or(&self.all).candidates(text.folded, out);
        out.retain(|&id| index.applies(id, kind, level));
    }
}
