//! Holds the latest lines of a source until it is known which are hits, and which lie around one.

use std::sync::Arc;

use crate::model::{Origin, Record, Stamp};
use crate::redact::Redactor;

/// Lines are masked together with this many on each side, so that a private key or a printed Secret is known for one
/// even where only its middle is shown.
const MASKING_MARGIN: usize = 64;
const BATCH: usize = 512;
/// Past this, lines that no record has claimed are given up on, as in a large file of objects.
const MOST_BYTES: usize = 8 << 20;

#[derive(Clone, Debug, Default)]
pub(super) struct HeldLine {
    pub number: u64,
    pub text: String,
    pub time: Option<Stamp>,
    pub has_header: bool,
    /// Set on the first line of a record.
    pub origin: Option<Arc<Origin>>,
    /// What its record was picked for.
    pub pick: Option<usize>,
}

/// A line to show: masked, and with the time and origin of its record.
pub(super) struct ShownLine {
    pub line: HeldLine,
    pub follows_gap: bool,
}

pub(super) struct Window {
    context: usize,
    redactor: Redactor,
    lines: Vec<HeldLine>,
    bytes: usize,
    /// The lines before this place have been shown or passed over, and are kept only for masking and context.
    done: usize,
    /// The lines before this place have had their record.
    claimed: usize,
    was_last_shown: bool,
}

impl Window {
    pub fn new(context: usize, redactor: Redactor) -> Self {
        Self { context, redactor, lines: Vec::new(), bytes: 0, done: 0, claimed: 0, was_last_shown: false }
    }

    /// Returns the lines that are now known to be shown.
    pub fn push(&mut self, line: HeldLine) -> Vec<ShownLine> {
        self.bytes += size_of::<HeldLine>() + line.text.len();
        self.lines.push(line);
        let (reach, is_full) = (self.context + MASKING_MARGIN, self.bytes > MOST_BYTES);
        let end = if is_full { self.lines.len() } else { self.claimed }.saturating_sub(reach);
        if end < self.done + if is_full { reach } else { BATCH } {
            return Vec::new();
        }
        let shown = self.show_up_to(end);
        let dropped = end.saturating_sub(reach);
        self.bytes -= self.lines.drain(..dropped).map(|it| size_of::<HeldLine>() + it.text.len()).sum::<usize>();
        (self.done, self.claimed) = (end - dropped, self.claimed.max(end) - dropped);
        shown
    }

    /// Gives a record its lines. False if they are not held.
    pub fn claim(&mut self, record: &Record, pick: Option<usize>) -> bool {
        let Some(offset) = self.lines[self.claimed..].iter().position(|line| line.number == record.at.line) else {
            return false;
        };
        let start = self.claimed + offset;
        self.claimed = start + 1;
        // The record before may have been given too many, if its one line held escaped line breaks.
        self.lines[start..].iter_mut().take_while(|line| line.pick.is_some()).for_each(|line| line.pick = None);
        let first = &mut self.lines[start];
        (first.time, first.origin, first.pick) = (record.time.or(first.time), Some(record.origin.clone()), pick);
        let mut more = if pick.is_some() { record.text.matches('\n').count() } else { return true };
        for line in self.lines[start + 1..].iter_mut().take_while(|line| !line.has_header) {
            let text = line.text.trim();
            if text.is_empty() {
                continue;
            }
            // A wrapped line is joined without a line break.
            if more == 0 && !record.text.contains(text) {
                break;
            }
            (line.pick, more) = (pick, more.saturating_sub(1));
        }
        true
    }

    /// At the end of a source or section, which no context crosses.
    pub fn finish(&mut self) -> Vec<ShownLine> {
        let shown = self.show_up_to(self.lines.len());
        *self = Self::new(self.context, self.redactor);
        shown
    }

    fn show_up_to(&mut self, end: usize) -> Vec<ShownLine> {
        let mut places = Vec::new();
        for hit in (0..self.lines.len()).filter(|&place| self.lines[place].pick.is_some()) {
            let from = hit.saturating_sub(self.context).max(places.last().map_or(self.done, |last| last + 1));
            places.extend(from..end.min(hit + self.context + 1));
        }
        let mut shown = Vec::new();
        let mut next_in_run = self.was_last_shown.then_some(self.done);
        if !places.is_empty() {
            self.inherit_times_and_origins();
        }
        for near in places.chunk_by(|a, b| b - a <= 2 * MASKING_MARGIN) {
            let from = near[0].saturating_sub(MASKING_MARGIN);
            let around = &self.lines[from..self.lines.len().min(near[near.len() - 1] + MASKING_MARGIN + 1)];
            let mut masked = self.redactor.blocks(around.iter().map(|line| line.text.as_str()));
            for &place in near {
                let text = self.redactor.text(&std::mem::take(&mut masked[place - from])).into_owned();
                let follows_gap = next_in_run.replace(place + 1) != Some(place);
                shown.push(ShownLine { line: HeldLine { text, ..self.lines[place].clone() }, follows_gap });
            }
        }
        self.was_last_shown = next_in_run == Some(end);
        shown
    }

    /// From the line before, or for the first lines of a source from the first that has one.
    fn inherit_times_and_origins(&mut self) {
        let mut time = self.lines.iter().find_map(|line| line.time);
        let mut origin = self.lines.iter().find_map(|line| line.origin.clone());
        for line in &mut self.lines {
            // The lines of a stack trace stay together, though a container runtime stamps each.
            let starts_record = line.origin.is_some() || line.pick.is_none();
            time = line.time.filter(|_| starts_record).or(time);
            origin = line.origin.take().or(origin);
            (line.time, line.origin) = (time, origin.clone());
        }
    }
}
