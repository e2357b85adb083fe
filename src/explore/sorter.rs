//! Puts any number of lines in order of time, in bounded memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use crate::model::Timestamp;
use crate::model::excerpt::Line;

/// Past this many bytes, the lines held are sorted and moved to an unnamed temporary file.
const MOST_HELD: usize = 16 << 20;

type Lines = Box<dyn Iterator<Item = io::Result<Line>> + Send>;
/// Lines without a time come last.
type Order = (bool, Option<Timestamp>);

fn order(line: &Line) -> Order {
    (line.time.is_none(), line.time)
}

/// Lines of the same second stay in the order in which they were added.
pub(super) struct Sorter {
    held: Vec<Line>,
    bytes: usize,
    most_bytes: usize,
    runs: Vec<Lines>,
    failure: Option<io::Error>,
}

impl Default for Sorter {
    fn default() -> Self {
        Self { held: Vec::new(), bytes: 0, most_bytes: MOST_HELD, runs: Vec::new(), failure: None }
    }
}

impl Sorter {
    pub fn add(&mut self, line: Line) {
        self.bytes += size_of::<Line>() + line.text.len() + line.source.len() + line.label.len();
        self.held.push(line);
        if self.bytes > self.most_bytes
            && let Err(error) = self.spill()
        {
            self.failure.get_or_insert(error);
        }
    }

    fn take_sorted(&mut self) -> Vec<Line> {
        self.held.sort_by_key(order);
        self.bytes = 0;
        std::mem::take(&mut self.held)
    }

    fn spill(&mut self) -> io::Result<()> {
        let lines = self.take_sorted();
        let mut out = BufWriter::new(tempfile::tempfile()?);
        for line in lines {
            serde_json::to_writer(&mut out, &line)?;
            out.write_all(b"\n")?;
        }
        let mut file = out.into_inner()?;
        file.rewind()?;
        self.runs.push(Box::new(BufReader::new(file).lines().map(|row| Ok(serde_json::from_str(&row?)?))));
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Lines> {
        self.failure.take().map_or(Ok(()), Err)?;
        let last = self.take_sorted();
        self.runs.push(Box::new(last.into_iter().map(Ok)));
        let mut merge = Merge { heads: vec![None; self.runs.len()], runs: self.runs, queue: BinaryHeap::new() };
        (0..merge.runs.len()).try_for_each(|run| merge.advance(run).map(drop))?;
        Ok(Box::new(merge))
    }
}

struct Merge {
    runs: Vec<Lines>,
    /// The next line of each run.
    heads: Vec<Option<Line>>,
    queue: BinaryHeap<Reverse<(Order, usize)>>,
}

impl Merge {
    /// Returns the line that was at the head of the run.
    fn advance(&mut self, run: usize) -> io::Result<Option<Line>> {
        let next = self.runs[run].next().transpose()?;
        self.queue.extend(next.as_ref().map(|line| Reverse((order(line), run))));
        Ok(std::mem::replace(&mut self.heads[run], next))
    }
}

impl Iterator for Merge {
    type Item = io::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        let Reverse((_, run)) = self.queue.pop()?;
        self.advance(run).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::excerpt::Role;

    #[test]
    fn lines_that_went_through_files_come_back_in_the_same_stable_order() {
        let line = |number: u64| Line {
            time: (!number.is_multiple_of(11)).then_some(Timestamp(1_772_359_200 + (number * 7 % 13) as i64)),
            source: "app.log".into(),
            line: number,
            label: String::new(),
            role: Role::Hit,
            id: None,
            follows_gap: false,
            text: "a\nb".into(),
        };
        let mut sorter = Sorter { most_bytes: 2_000, ..Sorter::default() };
        (0..200).for_each(|number| sorter.add(line(number)));
        assert!(sorter.runs.len() > 5);
        let mut expected: Vec<_> = (0..200).map(line).collect();
        expected.sort_by_key(|line| (line.time.is_none(), line.time, line.line));
        assert_eq!(sorter.finish().unwrap().collect::<io::Result<Vec<_>>>().unwrap(), expected);
    }
}
