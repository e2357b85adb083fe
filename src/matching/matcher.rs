//! Runs the prefilter on each record, and the patterns that it lets through.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashSet;
use foldhash::quality::RandomState;

use super::index::{Index, PatternId};
use super::verdict::{Hit, Verdict};
use crate::model::{Level, Record};
use crate::signature::Text;

/// A fatal record that nothing explains is tried again after these words, which some signatures look for.
const FATAL_PREFIX: &str = "fatal exit: ";
/// The cache is emptied at this size, which takes about 1 MiB.
const MOST_CACHED_SHAPES: usize = 100_000;

/// Each thread has its own.
#[derive(Debug)]
pub(crate) struct Matcher<'a> {
    index: &'a Index,
    /// Hashes of the folded texts in which no pattern has all its literals. Most lines of a log differ from an earlier
    /// one only in their digits, which folding makes alike.
    shapes_without_candidates: HashSet<u64>,
    /// Its seed is random, so no input can aim at a collision.
    hasher: RandomState,
    candidates: Vec<PatternId>,
    folded: Vec<u8>,
}

impl<'a> Matcher<'a> {
    pub fn new(index: &'a Index) -> Self {
        let (shapes_without_candidates, hasher, candidates, folded) = Default::default();
        Self { index, shapes_without_candidates, hasher, candidates, folded }
    }

    /// Replaces `verdict` with what the signatures say of `record`.
    pub fn judge(&mut self, record: &Record, verdict: &mut Verdict) {
        verdict.clear();
        self.match_text(&record.text, record, verdict);
        if verdict.hit.is_none() && record.level == Some(Level::Fatal) {
            let mut prefixed = Verdict::default();
            self.match_text(&format!("{FATAL_PREFIX}{}", record.text), record, &mut prefixed);
            verdict.hit = prefixed.hit.map(without_fatal_prefix);
            verdict.values = prefixed.values;
        }
    }

    fn match_text(&mut self, exact: &str, record: &Record, verdict: &mut Verdict) {
        let text = Text::new(exact, &mut self.folded);
        let shape = self.hasher.hash_one((text.folded, record.kind, record.level.map(|level| level as u8)));
        if self.shapes_without_candidates.contains(&shape) {
            return;
        }
        self.index.candidates(&text, record.kind, record.level, &mut self.candidates);
        if !self.candidates.is_empty() {
            return verdict.decide(self.index, &self.candidates, &text);
        }
        if self.shapes_without_candidates.len() == MOST_CACHED_SHAPES {
            self.shapes_without_candidates.clear();
        }
        self.shapes_without_candidates.insert(shape);
    }
}

fn without_fatal_prefix(hit: Hit) -> Hit {
    let moved =
        |span: Range<usize>| span.start.saturating_sub(FATAL_PREFIX.len())..span.end.saturating_sub(FATAL_PREFIX.len());
    Hit { span: moved(hit.span), reason_span: hit.reason_span.map(moved), ..hit }
}
