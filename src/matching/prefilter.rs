//! Picks the few patterns worth trying on a text.
//!
//! Any one of a pattern's clauses will do as its trigger. Which is rarest depends on the logs, so on long input the
//! choice is made again from samples of the input itself.

use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashMapExt};

use super::index::{Index, PatternId};
use super::literal_set::{Frequencies, LiteralSet};
use crate::model::{Level, RecordKind};
use crate::signature::Text;

/// The triggers are first chosen anew after this much has been searched, and then each time it has grown fourfold.
const FIRST_TUNING: usize = 256 << 10;
const LONGEST_BETWEEN_TUNINGS: usize = 64 << 20;
/// One text is sampled out of every so many bytes, up to this much of it. Later, samples thin out to a number per tuning.
const SAMPLE_EVERY: usize = 16 << 10;
const SAMPLES_PER_TUNING: usize = 96;
const SAMPLE: usize = 512;
/// How much more a sample says of the input than a pattern's own text does.
const SAMPLE_WEIGHT: u16 = 8;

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

/// What all threads have seen of the input, and the triggers chosen from it.
#[derive(Debug, Default)]
pub(super) struct Tuning {
    /// Only of the patterns that can match a log record.
    of_logs: Option<Arc<Triggers>>,
    seen: Frequencies,
    bytes: usize,
    tuned_at: usize,
}

impl Tuning {
    fn interval(&self) -> usize {
        self.tuned_at.saturating_mul(3).clamp(FIRST_TUNING, LONGEST_BETWEEN_TUNINGS)
    }

    /// `sample` stands for `bytes` of searched text.
    fn learn(&mut self, sample: &[u8], bytes: usize, index: &Index) {
        self.seen.count(sample, SAMPLE_WEIGHT);
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes - self.tuned_at < self.interval() {
            return;
        }
        if std::mem::replace(&mut self.tuned_at, self.bytes) == 0 {
            // Words that many patterns hold are common in logs too, though no sample has shown them yet.
            let literals = index.patterns().flat_map(|(_, pattern)| pattern.needs.iter().flatten());
            literals.for_each(|literal| self.seen.count(literal.as_bytes(), 1));
        }
        self.of_logs = Some(Arc::new(Triggers::new(index, &self.seen, |id| index.applies(id, RecordKind::Log, None))));
    }
}

/// One thread's triggers.
#[derive(Debug)]
pub(super) struct Prefilter<'a> {
    index: &'a Index,
    tuning: &'a Mutex<Tuning>,
    of_logs: Option<Arc<Triggers>>,
    bytes_since_sample: usize,
    sample_every: usize,
}

impl<'a> Prefilter<'a> {
    pub fn new(index: &'a Index, tuning: &'a Mutex<Tuning>) -> Self {
        Self { index, tuning, of_logs: None, bytes_since_sample: 0, sample_every: SAMPLE_EVERY }
    }

    fn learn_from(&mut self, text: &[u8]) {
        let due = self.sample_every.saturating_sub(self.bytes_since_sample);
        self.bytes_since_sample = self.bytes_since_sample.saturating_add(text.len());
        // While another thread is choosing, this one goes on with what it has.
        if let Some(sample) = text.chunks(SAMPLE).nth(due / SAMPLE).filter(|_| due < text.len())
            && let Ok(mut tuning) = self.tuning.try_lock()
        {
            tuning.learn(sample, std::mem::take(&mut self.bytes_since_sample), self.index);
            self.of_logs.clone_from(&tuning.of_logs);
            self.sample_every = SAMPLE_EVERY.max(tuning.interval() / SAMPLES_PER_TUNING);
        }
    }

    /// The patterns that may match a record of this kind and level: sorted, and each once.
    pub fn candidates(&mut self, text: &Text<'_>, kind: RecordKind, level: Option<Level>, out: &mut Vec<PatternId>) {
        self.learn_from(text.folded.as_bytes());
        let index = self.index;
        let all = || index.triggers.get_or_init(|| Triggers::new(index, &Frequencies::default(), |_| true));
        self.of_logs.as_deref().filter(|_| kind == RecordKind::Log).unwrap_or_else(all).candidates(text.folded, out);
        out.retain(|&id| index.applies(id, kind, level));
    }
}
