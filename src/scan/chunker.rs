//! Cuts a stream into chunks of whole lines, where possible just before the start of a record.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

use crate::logs::line::{Decoded, may_start_record};

pub(super) const LONGEST_LINE: usize = 1 << 20;
/// How many lines to look back through for the start of a record.
const CUT_SEARCH: usize = 32;
const FIRST_READ: usize = 8 << 10;
/// Lines end in a lone carriage return if the first newline comes after several of them, and no sooner than this. A sooner
/// one ends a progress bar. Only the first `READ_SIZE` bytes are searched.
const LONGEST_PROGRESS_BAR: usize = 8 << 10;
pub(super) const READ_SIZE: usize = 128 << 10;

pub(super) struct Chunk {
    pub bytes: Vec<u8>,
    pub first_line: u64,
    pub lines: u64,
}

impl Chunk {
    /// Whether it is likely to end whatever came before it, so that a worker can scan it by itself.
    pub fn may_stand_alone(&self) -> bool {
        self.first_line == 1 || may_start_record(&text_of(self.split_first_line().0))
    }

    /// Its first line without the newline, and the other lines.
    pub fn split_first_line(&self) -> (&[u8], &[u8]) {
        memchr::memchr(b'\n', &self.bytes)
            .map_or((&self.bytes, &[]), |end| (&self.bytes[..end], &self.bytes[end + 1..]))
    }
}

/// What a whole source came to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    pub digest: u64,
    pub cut_lines: u64,
    pub first_cut_line: u64,
}

pub(super) struct Chunker {
    /// Past `filled` it is room to read into.
    buffer: Vec<u8>,
    filled: usize,
    /// Where the unfinished line starts in the buffer.
    line_start: usize,
    next_line: u64,
    is_cutting: bool,
    /// Whether lines end in a lone carriage return. It must not depend on how much each read gives.
    ends_with_return: Option<bool>,
    /// `None` for a source that nothing else could be a copy of.
    hasher: Option<Xxh3>,
    totals: Totals,
}

impl Chunker {
    pub fn new(needs_digest: bool) -> Self {
        let (buffer, totals) = Default::default();
        Self {
            buffer,
            filled: 0,
            line_start: 0,
            next_line: 1,
            is_cutting: false,
            ends_with_return: None,
            hasher: needs_digest.then(Xxh3::new),
            totals,
        }
    }

    pub fn len(&self) -> usize {
        self.filled
    }

    /// How much to read next. Reading up to a round size cuts chunks in the same places, however much each read gives.
    pub fn next_read(&self, chunk_size: usize) -> usize {
        let step = READ_SIZE.min(chunk_size);
        step - self.filled % step
    }

    /// `bytes` must be shorter than the longest line.
    pub fn append(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.accept(bytes.len());
    }

    /// Appends with one read and no copy. `most` must be less than the longest line.
    pub fn read_from(&mut self, text: &mut dyn Read, most: usize) -> io::Result<usize> {
        // New room must be zeroed, and most files are small.
        text.read(self.room(most.min(self.buffer.capacity().max(FIRST_READ)))).inspect(|&count| self.accept(count))
    }

    fn room(&mut self, length: usize) -> &mut [u8] {
        self.buffer.resize(self.buffer.len().max(self.filled + length), 0);
        &mut self.buffer[self.filled..][..length]
    }

    /// Takes in what has just been put in the room.
    fn accept(&mut self, count: usize) {
        let end = self.filled + count;
        self.hasher.iter_mut().for_each(|hasher| hasher.update(&self.buffer[self.filled..end]));
        if self.ends_with_return.is_none() {
            let start = &self.buffer[..end.min(READ_SIZE)];
            let first_line = memchr::memchr(b'\n', start).map_or(start, |newline| &start[..newline]);
            let with_return = first_line.len() >= LONGEST_PROGRESS_BAR && has_returns(first_line);
            if with_return || first_line.len() < end {
                return self.settle_line_ending(with_return, end);
            }
        }
        self.split(count);
    }

    /// Goes over the input again, of which no line has ended yet.
    fn settle_line_ending(&mut self, with_return: bool, length: usize) {
        (self.ends_with_return, self.filled) = (Some(with_return), 0);
        self.split(length);
    }

    /// For when no more input is at hand.
    fn end_lines_at_returns(&mut self) {
        if self.ends_with_return.is_none() && has_returns(&self.buffer[..self.filled]) {
            self.settle_line_ending(true, self.filled);
        }
    }

    /// Finds where the last line of the new bytes starts, and cuts a line that they make too long.
    fn split(&mut self, count: usize) {
        let bytes = &mut self.buffer[self.filled..][..count];
        if self.ends_with_return == Some(true) {
            bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        let (rest_of_line, last_newline) =
            (memchr::memchr(b'\n', bytes).unwrap_or(count), memchr::memrchr(b'\n', bytes));
        let excess = (self.filled - self.line_start + rest_of_line).saturating_sub(LONGEST_LINE).min(rest_of_line);
        if excess > 0 {
            let after = self.filled + rest_of_line;
            self.buffer.copy_within(after..self.filled + count, after - excess);
            self.note_cut();
        }
        if let Some(last_newline) = last_newline {
            (self.line_start, self.is_cutting) = (self.filled + last_newline + 1 - excess, false);
        }
        self.filled += count - excess;
    }

    fn note_cut(&mut self) {
        if !std::mem::replace(&mut self.is_cutting, true) {
            self.totals.cut_lines += 1;
            if self.totals.cut_lines == 1 {
                self.totals.first_cut_line = self.next_line + count_lines(&self.buffer[..self.line_start]);
            }
        }
    }

    /// Whole lines, ending where another thread can take over.
    pub fn take_records(&mut self) -> Option<Chunk> {
        let newlines = memchr::memrchr_iter(b'\n', &self.buffer[..self.line_start]);
        let lines = newlines.clone().skip(1).zip(newlines).take(CUT_SEARCH).map(|(before, end)| before + 1..end);
        let text = |line: &Range<usize>| text_of(&self.buffer[line.clone()]);
        // The last piece of a line that a runtime has split looks like a whole one.
        let mut starts = lines.clone().zip(lines.skip(1));
        let start =
            starts.find(|(line, before)| may_start_record(&text(line)) && !Decoded::of(&text(before)).is_partial);
        let end = start.map_or(self.line_start, |(line, _)| line.start);
        self.take(end, self.buffer.len())
    }

    /// Every whole line.
    pub fn take_lines(&mut self) -> Option<Chunk> {
        self.end_lines_at_returns();
        self.take(self.line_start, 0)
    }

    pub fn finish(mut self) -> (Option<Chunk>, Totals) {
        self.end_lines_at_returns();
        self.line_start = self.filled;
        (self.take_lines(), Totals { digest: self.hasher.map_or(0, |hasher| hasher.digest()), ..self.totals })
    }

    /// The bytes before `end`. The rest move to a new buffer of at least `next_size`.
    fn take(&mut self, end: usize, next_size: usize) -> Option<Chunk> {
        if end == 0 {
            return None;
        }
        let mut rest = Vec::with_capacity(next_size);
        rest.extend_from_slice(&self.buffer[end..self.filled]);
        (self.filled, self.line_start) = (self.filled - end, self.line_start - end);
        let mut bytes = std::mem::replace(&mut self.buffer, rest);
        bytes.truncate(end);
        let (first_line, lines) = (self.next_line, count_lines(&bytes));
        self.next_line += lines;
        Some(Chunk { bytes, first_line, lines })
    }
}

pub(super) fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

fn has_returns(bytes: &[u8]) -> bool {
    memchr::memchr_iter(b'\r', bytes).nth(1).is_some()
}

fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64 + u64::from(bytes.last().is_some_and(|&last| last != b'\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_lines_that_end_in_a_return_are_not_held_back() {
        let mut chunker = Chunker::new(false);
        chunker.append(b"a\rb\rc");
        assert_eq!(chunker.take_lines().unwrap().bytes, b"a\nb\n");
    }

    #[test]
    fn the_size_of_reads_does_not_decide_how_lines_end() {
        let progress = |updates: usize| "fetching\r".repeat(updates) + "done\nnext\n";
        let long = "x".repeat(20_000) + "\rb\rc";
        for (text, lines) in [("a\rb\rc".to_owned(), 3), (long, 3), (progress(10), 2), (progress(2000), 2002)] {
            for read in [1, 7, FIRST_READ, READ_SIZE] {
                let mut chunker = Chunker::new(false);
                text.as_bytes().chunks(read).for_each(|piece| chunker.append(piece));
                assert_eq!(chunker.finish().0.unwrap().lines, lines, "in reads of {read}");
            }
        }
    }
}
