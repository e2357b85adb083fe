//! The latest chunks of a source, from which the lines around its evidence are taken.

use std::cell::OnceCell;
use std::collections::VecDeque;

use super::chunker::Chunk;
use crate::logs::assemble::LONGEST_RECORD;

/// A record is recorded only once it has ended, which for a stack trace is many lines later.
const BYTES_BEHIND: usize = 128 << 10;
/// While the parser holds lines back, as it does with pasted text.
const BYTES_BEHIND_HELD_LINES: usize = 3 * LONGEST_RECORD;

#[derive(Default)]
pub(super) struct Recent {
    /// Each with where its lines end, which most chunks are never asked.
    chunks: VecDeque<(Chunk, OnceCell<Vec<usize>>)>,
    bytes: usize,
}

impl Recent {
    pub fn push(&mut self, chunk: Chunk, follows_held_lines: bool) {
        let kept = if follows_held_lines { BYTES_BEHIND_HELD_LINES } else { BYTES_BEHIND };
        while let Some((oldest, _)) = self.chunks.front().filter(|(it, _)| self.bytes - it.bytes.len() >= kept) {
            self.bytes -= oldest.bytes.len();
            self.chunks.pop_front();
        }
        self.bytes += chunk.bytes.len();
        self.chunks.push_back((chunk, OnceCell::new()));
    }

    /// `None` for a line that is yet to be read. One that is no longer held is empty.
    pub fn line(&self, number: u64) -> Option<&[u8]> {
        let later = self.chunks.partition_point(|(chunk, _)| chunk.first_line <= number);
        let Some((chunk, ends)) = later.checked_sub(1).map(|place| &self.chunks[place]) else { return Some(&[]) };
        let place = Some(number - chunk.first_line).filter(|&place| place < chunk.lines)? as usize;
        let ends = ends.get_or_init(|| memchr::memchr_iter(b'\n', &chunk.bytes).chain([chunk.bytes.len()]).collect());
        let start = place.checked_sub(1).map_or(0, |before| ends[before] + 1);
        Some(&chunk.bytes[start..ends[place]])
    }
}
