//! One SIMD pass over a chunk, which finds its lines, where they may be disguised, and their shapes.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

const BLOCK: usize = 64;
/// About this much is surveyed at a time, so that it is still in the nearest cache when its lines are read.
const WINDOW: usize = 8 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Line<'a> {
    pub text: &'a str,
    pub number: u64,
    /// It holds a terminal code, a `\u`, or a byte that odd quotes and spaces have in UTF-8.
    pub is_suspect: bool,
}

pub(super) struct Lines<'a> {
    window: &'a str,
    rest: &'a str,
    survey: Survey,
    /// How many of the window's lines have been passed, and where the next starts.
    passed: usize,
    start: usize,
    number: u64,
}

/// Places count from the start of the window.
#[derive(Default)]
struct Survey {
    /// For each block, a bit for each newline and for each suspect byte.
    newlines: Vec<u64>,
    suspects: Vec<u64>,
    /// Where each line ends, and whether it is suspect.
    ends: Vec<(usize, bool)>,
    /// The window with all digits made one, and every other byte still distinct.
    masked: Vec<[u8; BLOCK]>,
}

impl Survey {
    #[inline(always)]
    fn make<S: Simd>(&mut self, simd: S, window: &[u8]) {
        let (blocks, rest) = window.as_chunks::<BLOCK>();
        let mut last = [0; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        last[rest.len()] = if window.ends_with(b"\n") { 0 } else { b'\n' };
        self.newlines.resize(blocks.len() + 1, 0);
        self.suspects.resize(blocks.len() + 1, 0);
        self.masked.resize(self.masked.len().max(blocks.len() + 1), last);
        let (mut lines, mut any_suspects, mut follows_backslash) = (0, 0, 0);
        let outputs = self.newlines.iter_mut().zip(&mut self.suspects).zip(&mut self.masked);
        for (number, ((newlines, suspects), masked)) in outputs.enumerate() {
            let bytes = u8x64::from_slice(simd, blocks.get(number).unwrap_or(&last));
            (bytes - b'0').max(9).store_slice(masked);
            let odd = bytes.simd_eq(0x1b) | bytes.simd_eq(0x80) | bytes.simd_eq(0xa0) | bytes.simd_eq(0xbb);
            let backslashes = bytes.simd_eq(b'\\').to_bitmask();
            let escapes = bytes.simd_eq(b'u').to_bitmask() & (backslashes << 1 | follows_backslash);
            follows_backslash = backslashes >> (BLOCK - 1);
            (*newlines, *suspects) = (bytes.simd_eq(b'\n').to_bitmask(), odd.to_bitmask() | escapes);
            lines += newlines.count_ones() as usize;
            any_suspects |= *suspects;
        }
        self.list_ends(lines);
        if any_suspects != 0 {
            self.mark_suspects();
        }
    }

    #[inline(always)]
    fn list_ends(&mut self, lines: usize) {
        self.ends.resize(lines + 1, (0, false));
        let (ends, mut count) = (&mut self.ends[..], 0);
        for (number, &newlines) in self.newlines.iter().enumerate() {
            // Whether a block holds a newline cannot be predicted, so its first is noted without a branch.
            let mut rest = newlines;
            loop {
                ends[count] = (number * BLOCK + rest.trailing_zeros() as usize, false);
                count += usize::from(rest != 0);
                rest &= rest.wrapping_sub(1);
                if rest == 0 {
                    break;
                }
            }
        }
        self.ends.pop();
    }

    fn mark_suspects(&mut self) {
        let mut line = 0;
        for (number, mut suspects) in self.suspects.iter().copied().enumerate() {
            while suspects != 0 {
                let at = number * BLOCK + suspects.trailing_zeros() as usize;
                line += self.ends[line..].iter().take_while(|(end, _)| *end < at).count();
                self.ends[line].1 = true;
                suspects &= suspects - 1;
            }
        }
    }
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str, first_line: u64) -> Self {
        Self { window: "", rest: text, survey: Survey::default(), passed: 0, start: 0, number: first_line }
    }

    /// `part` of the latest line, with its digits masked.
    pub fn masked(&self, part: &str) -> Option<&[u8]> {
        let start = part.as_ptr().addr().checked_sub(self.window.as_ptr().addr())?;
        self.survey.masked.as_flattened().get(..self.window.len())?.get(start..start + part.len())
    }

    /// Returns the end of its first line.
    #[inline(never)]
    fn next_window(&mut self) -> Option<(usize, bool)> {
        let beyond = self.rest.as_bytes().get(WINDOW..).unwrap_or_default();
        let end = memchr::memchr(b'\n', beyond).map_or(self.rest.len(), |at| WINDOW + at + 1);
        (self.window, self.rest) = self.rest.split_at_checked(end).filter(|_| end > 0)?;
        (self.passed, self.start) = (0, 0);
        dispatch!(Level::new(), simd => self.survey.make(simd, self.window.as_bytes()));
        self.survey.ends.first().copied()
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    #[inline]
    fn next(&mut self) -> Option<Line<'a>> {
        let (end, is_suspect) = self.survey.ends.get(self.passed).copied().or_else(|| self.next_window())?;
        let line = Line { text: self.window.get(self.start..end)?, number: self.number, is_suspect };
        (self.passed, self.start, self.number) = (self.passed + 1, end + 1, self.number + 1);
        Some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_suspects_are_found_at_every_place_in_a_block_and_across_windows() {
        let marks = ["", "\\n u", "µ", "\\u", "\x1b", "\u{a0}", "”", "\u{feff}"];
        let lengths = (0..3 * BLOCK).chain([3 * WINDOW, 1]);
        let expected: Vec<_> = lengths
            .flat_map(|length| (0..).zip(marks).map(move |(n, mark)| ("x".repeat(length) + mark, n > 2)))
            .collect();
        let whole: String = expected.iter().map(|(text, _)| format!("{text}\n")).collect();
        for text in [&whole, whole.trim_end_matches('\n')] {
            let found: Vec<_> = Lines::new(text, 1).map(|line| (line.text.to_owned(), line.is_suspect)).collect();
            assert!(found == expected);
            assert_eq!(Lines::new(text, 1).last().map(|line| line.number), Some(expected.len() as u64));
        }
    }

    #[test]
    fn masking_hides_digits_and_nothing_else() {
        let masked = |c: char| {
            let text = format!("first\n{c}");
            let mut lines = Lines::new(&text, 1);
            lines.next();
            lines.masked(&text[6..]).unwrap().to_vec()
        };
        let all: Vec<_> = ('\0'..'Ā').map(|c| (c, masked(c))).collect();
        for ((a, ours), (b, theirs)) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            assert_eq!(ours == theirs, a == b || (a.is_ascii_digit() && b.is_ascii_digit()), "{a:?} {b:?}");
        }
    }
}
