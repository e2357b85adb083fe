//! Decides which `missing-data` hits are gaps, once it is known what else the input holds.

use std::collections::BTreeMap;

use crate::model::{Location, Record};
use crate::signature::schema::Counts;

/// An error that stands in place of a log comes first, after at most a few warnings.
const LINES_BEFORE_ERROR: u64 = 5;
const NO_OUTPUT: &str = "it holds no log lines and no objects that can be judged; check the command that produced it";

#[derive(Clone, Debug, Default)]
pub(crate) struct MissingData {
    /// The first and last line of each error, by the start of its section and its wording.
    errors: BTreeMap<(Location, String), (u64, u64)>,
    /// The first and last line with a time, by the start of their section.
    timed_lines: BTreeMap<Location, (u64, u64)>,
    /// The last line that says there was nothing to print.
    nothing_found: Option<(u32, String)>,
    /// Some record is real output.
    has_output: bool,
}

impl MissingData {
    /// For a record that no `missing-data` signature won.
    pub fn note_output(&mut self, section: Location, record: &Record) {
        if record.time.is_some() {
            self.add_timed_lines(section, (record.at.line, record.at.line));
        }
        self.has_output = self.has_output || !matches!(record.text.trim(), "" | "[]" | "{}" | "null");
    }

    /// Returns the reason if it is a gap whatever else the input holds.
    pub fn add(&mut self, counts: Counts, section: Location, record: &Record, reason: String) -> Option<String> {
        let line = record.at.line;
        let is_inside_container_log = record.origin.container.is_some() && line > section.line + LINES_BEFORE_ERROR;
        match counts {
            Counts::Anywhere => return Some(reason),
            Counts::OutsideLogs if record.time.is_some() || is_inside_container_log => self.has_output = true,
            Counts::OutsideLogs => self.add_error((section, reason), (line, line)),
            Counts::Alone => self.nothing_found = Some((section.source, reason)),
        }
        None
    }

    fn add_timed_lines(&mut self, section: Location, (first, last): (u64, u64)) {
        let known = self.timed_lines.entry(section).or_insert((first, last));
        *known = (known.0.min(first), known.1.max(last));
    }

    fn add_error(&mut self, key: (Location, String), (first, last): (u64, u64)) {
        if self.errors.len() < super::MOST_GAPS || self.errors.contains_key(&key) {
            self.errors.entry(key).or_insert((first, last)).1 = last;
        }
    }

    pub fn merge(&mut self, later: Self) {
        later.errors.into_iter().for_each(|(key, lines)| self.add_error(key, lines));
        later.timed_lines.into_iter().for_each(|(section, lines)| self.add_timed_lines(section, lines));
        self.nothing_found = later.nothing_found.or(self.nothing_found.take());
        self.has_output |= later.has_output;
    }

    /// Each with its source. `has_more` says that the input has objects, or a gap that is already explained.
    pub fn gaps(&self, has_more: bool) -> Vec<(u32, String)> {
        // A test runner or a script prints kubectl's errors between its own log lines.
        let is_quoted = |section: Location, (first, last): (u64, u64)| {
            self.timed_lines.get(&section).is_some_and(|&(start, end)| start < first && last < end)
        };
        let errors = self.errors.iter().filter(|((section, _), lines)| !is_quoted(*section, **lines));
        let mut gaps: Vec<_> = errors.map(|((section, reason), _)| (section.source, reason.clone())).collect();
        if gaps.is_empty() && !self.has_output && !has_more {
            gaps.push(self.nothing_found.clone().unwrap_or((0, NO_OUTPUT.to_owned())));
        }
        gaps
    }
}
