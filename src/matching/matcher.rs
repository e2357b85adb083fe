//! Runs the prefilter on each record, and the patterns that it lets through.

use std::ops::Range;

use super::index::{Index, PatternId};
use super::verdict::{Hit, Verdict};
use crate::model::{Level, Record};
use crate::signature::Text;

/// A fatal record that nothing explains is tried again after these words, which some signatures look for.
const FATAL_PREFIX: &str = "fatal exit: ";

/// Holds the buffers that one thread reuses from record to record.
#[derive(Debug)]
pub(crate) struct Matcher<'a> {
    index: &'a Index,
    candidates: Vec<PatternId>,
    lower: String,
}

impl<'a> Matcher<'a> {
    pub fn new(index: &'a Index) -> Self {
        Self { index, candidates: Vec::new(), lower: String::new() }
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
        let text = Text::new(exact, &mut self.lower);
        self.index.candidates(&text, record.kind, record.level, &mut self.candidates);
        if !self.candidates.is_empty() {
            verdict.decide(self.index, &self.candidates, &text);
        }
    }
}

fn without_fatal_prefix(hit: Hit) -> Hit {
    let moved =
        |span: Range<usize>| span.start.saturating_sub(FATAL_PREFIX.len())..span.end.saturating_sub(FATAL_PREFIX.len());
    Hit { span: moved(hit.span), reason_span: hit.reason_span.map(moved), ..hit }
}
