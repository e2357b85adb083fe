//! The lines around each record that is kept as evidence, as the input had them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::Tally;
use super::sample::floor;
use crate::model::Location;

/// How many lines are shown on each side.
pub(crate) const LINES_AROUND: u64 = 3;
/// More are kept before them, since a line such as `name: DB_PASSWORD` marks a later one as secret.
const LINES_BEFORE: u64 = LINES_AROUND + 2;
const LONGEST_LINE: usize = 600;
/// Past this, evidence is kept without its surroundings.
const MOST_BYTES: usize = 32 << 20;
const FIRST_SWEEP_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Surroundings {
    by_record: BTreeMap<Location, Window>,
    bytes: usize,
    bytes_after_sweep: usize,
}

#[derive(Clone, Debug)]
struct Window {
    /// The lines from `wanted(record).start()` on, each with its newline.
    text: String,
    next_line: u64,
}

fn wanted(record: Location) -> RangeInclusive<u64> {
    record.line.saturating_sub(LINES_BEFORE).max(1)..=record.line + LINES_AROUND
}

/// Ends at a whole word, since a secret that is cut in two may no longer be recognised.
fn shortened(line: &str) -> (&str, &str) {
    if line.len() <= LONGEST_LINE {
        return (line, "");
    }
    let head = &line[..floor(line, LONGEST_LINE)];
    (&head[..head.rfind(' ').unwrap_or(0)], " …")
}

impl Window {
    /// Returns how many bytes it gained.
    fn extend<'a>(&mut self, record: Location, line_at: &impl Fn(u64) -> Option<&'a [u8]>) -> usize {
        let before = self.text.len();
        while let Some(line) = wanted(record).contains(&self.next_line).then(|| line_at(self.next_line)).flatten() {
            let line = String::from_utf8_lossy(line);
            let (kept, mark) = shortened(&line);
            self.text.extend([kept, mark, "\n"]);
            self.next_line += 1;
        }
        self.text.len() - before
    }
}

impl Surroundings {
    /// Keeps the lines around the evidence in `tally`. `line_at` gives `None` for a line that is yet to be read.
    pub fn keep<'a>(&mut self, tally: &Tally, line_at: impl Fn(u64) -> Option<&'a [u8]>) {
        if self.bytes_after_sweep > MOST_BYTES {
            return;
        }
        for record in tally.quoted_lines() {
            let empty = || Window { text: String::new(), next_line: *wanted(record).start() };
            self.bytes += self.by_record.entry(record).or_insert_with(empty).extend(record, &line_at);
        }
    }

    /// Gives the records just before `first_new` the lines after them, now that those have been read.
    pub fn complete<'a>(&mut self, first_new: Location, line_at: impl Fn(u64) -> Option<&'a [u8]>) {
        let earliest = Location { line: first_new.line.saturating_sub(LINES_AROUND), ..first_new };
        for (&record, window) in self.by_record.range_mut(earliest..first_new) {
            self.bytes += window.extend(record, &line_at);
        }
    }

    /// Forgets the records that later ones have replaced as evidence, once there may be many.
    pub fn sweep<'a>(&mut self, tallies: impl Iterator<Item = &'a Tally>) {
        if self.bytes > self.bytes_after_sweep + (self.bytes_after_sweep / 2).max(FIRST_SWEEP_BYTES) {
            let quoted: BTreeSet<_> = tallies.flat_map(Tally::quoted_lines).collect();
            self.by_record.retain(|record, _| quoted.contains(record));
            self.bytes = self.by_record.values().map(|window| window.text.len()).sum();
            self.bytes_after_sweep = self.bytes;
        }
    }

    /// Each with its place, the record's own line among them.
    pub fn lines(&self, record: Location) -> impl Iterator<Item = (Location, &str)> {
        let text = self.by_record.get(&record).map_or("", |window| &window.text);
        wanted(record).map(move |line| Location { line, ..record }).zip(text.split_terminator('\n'))
    }
}
