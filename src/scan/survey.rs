//! One SIMD pass over a chunk, which finds its lines, where they may be disguised, and their shapes.

use std::cell::OnceCell;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use prefetch_index::prefetch_index;

const BLOCK: usize = 64;
/// About this much is surveyed at a time, so that it is still in the nearest cache when its lines are read.
const WINDOW: usize = 8 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Line<'a> {
    pub text: &'a str,
    pub number: u64,
    /// It or a line near it holds a terminal code, a `\u`, or a byte that odd quotes and spaces have in UTF-8.
    pub is_suspect: bool,
}

pub(super) struct Lines<'a> {
    window: &'a str,
    rest: &'a [u8],
    /// Holds the rest of the chunk from the first window that is not UTF-8, with its bad bytes replaced.
    repaired: &'a OnceCell<String>,
    survey: Survey,
    /// How many of the window's lines have been passed, and where the next starts.
    passed: usize,
    start: usize,
    number: u64,
}

/// Places count from the start of the window.
#[derive(Default)]
struct Survey {
    /// Where each line ends. Only the first `lines` count.
    ends: Vec<u32>,
    lines: usize,
    is_suspect: bool,
    /// The window with all digits made one, and every other byte still distinct.
    masked: Vec<[u8; BLOCK]>,
}

impl Survey {
    #[inline(always)]
    fn make<S: Simd>(&mut self, simd: S, window: &[u8]) {
        // Each block is paired with the bytes one further on. The last line is ended afterwards, newline or not.
        let text = window.strip_suffix(b"\n").unwrap_or(window);
        let (blocks, nexts) = (text.as_chunks::<BLOCK>().0, text.get(1..).unwrap_or_default().as_chunks::<BLOCK>().0);
        let rest = &text[nexts.len() * BLOCK..];
        let mut last = [0; BLOCK + 1];
        last[..rest.len()].copy_from_slice(rest);
        self.masked.resize(self.masked.len().max(nexts.len() + 1), [0; BLOCK]);
        self.ends.resize(self.ends.len().max(text.len().min(WINDOW) + 1), 0);
        let (ends, mut lines, mut start) = (&mut self.ends[..], 0, 0);
        let mut all_bits = u8x64::splat(simd, 0);
        let mut escapes = all_bits.simd_eq(1);
        macro_rules! survey {
            ($block:expr, $next:expr, $masked:expr) => {
                let (bytes, next) = (u8x64::from_slice(simd, $block), u8x64::from_slice(simd, $next));
                (bytes - b'0').max(9).store_slice($masked);
                all_bits |= bytes;
                escapes |= bytes.simd_eq(0x1b) | (bytes.simd_eq(b'\\') & next.simd_eq(b'u'));
                // Whether a block holds a newline cannot be predicted, so its first is noted without a branch.
                let mut newlines = bytes.simd_eq(b'\n').to_bitmask();
                loop {
                    ends[lines] = start + newlines.trailing_zeros();
                    lines += usize::from(newlines != 0);
                    newlines &= newlines.wrapping_sub(1);
                    if newlines == 0 {
                        break;
                    }
                }
            };
        }
        for ((block, next), masked) in blocks.iter().zip(nexts).zip(&mut self.masked) {
            // The next window lies in another core's cache, or in none.
            prefetch_index(block, WINDOW);
            survey!(block, next, masked);
            start += BLOCK as u32;
        }
        survey!(&last[..BLOCK], &last[1..], &mut self.masked[nexts.len()]);
        // No line is long enough to overflow this.
        ends[lines] = text.len() as u32;
        self.lines = lines + 1;
        let is_ascii = all_bits.simd_ge(0x80).to_bitmask() == 0;
        self.is_suspect = escapes.to_bitmask() != 0 || (!is_ascii && memchr::memchr3(0x80, 0xa0, 0xbb, text).is_some());
    }
}

impl<'a> Lines<'a> {
    pub fn new(chunk: &'a [u8], first_line: u64, repaired: &'a OnceCell<String>) -> Self {
        Self { window: "", rest: chunk, repaired, survey: Survey::default(), passed: 0, start: 0, number: first_line }
    }

    /// `part` of the latest line, with its digits masked.
    pub fn masked(&self, part: &str) -> Option<&[u8]> {
        let start = part.as_ptr().addr().checked_sub(self.window.as_ptr().addr())?;
        self.survey.masked.as_flattened().get(start..start + part.len()).filter(|_| start < self.window.len())
    }

    /// The next line, if it is in this window.
    pub fn upcoming(&self) -> Option<&'a str> {
        let end = *self.survey.ends.get(..self.survey.lines)?.get(self.passed)?;
        self.window.get(self.start..end as usize)
    }

    #[inline(never)]
    fn next_window(&mut self) -> Option<()> {
        let beyond = self.rest.get(WINDOW..).unwrap_or_default();
        let end = memchr::memchr(b'\n', beyond).map_or(self.rest.len(), |at| WINDOW + at + 1);
        let (window, rest) = self.rest.split_at_checked(end).filter(|_| end > 0)?;
        let Ok(window) = simdutf8::basic::from_utf8(window) else {
            self.rest = self.repaired.get_or_init(|| String::from_utf8_lossy(self.rest).into_owned()).as_bytes();
            return self.next_window();
        };
        (self.window, self.rest) = (window, rest);
        (self.passed, self.start) = (0, 0);
        dispatch!(Level::new(), simd => self.survey.make(simd, self.window.as_bytes()));
        Some(())
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    #[inline]
    fn next(&mut self) -> Option<Line<'a>> {
        if self.passed == self.survey.lines {
            self.next_window()?;
        }
        let (end, is_suspect) = (*self.survey.ends.get(self.passed)? as usize, self.survey.is_suspect);
        let line = Line { text: self.window.get(self.start..end)?, number: self.number, is_suspect };
        (self.passed, self.start, self.number) = (self.passed + 1, end + 1, self.number + 1);
        Some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_lines(chunk: &[u8]) {
        let (repaired, text) = (OnceCell::new(), String::from_utf8_lossy(chunk));
        assert!(Lines::new(chunk, 1, &repaired).map(|line| (line.number, line.text)).eq((1..).zip(text.lines())));
    }

    #[test]
    fn lines_are_found_at_every_place_in_a_block_and_across_windows() {
        let lengths = (0..3 * BLOCK).chain([3 * WINDOW]).chain(vec![0; 3 * WINDOW]).chain([1]);
        let expected: Vec<_> = lengths.map(|length| "x".repeat(length)).collect();
        let whole: String = expected.iter().map(|text| format!("{text}\n")).collect();
        for text in [&whole, whole.trim_end_matches('\n'), "\n", "\n\n", "x"] {
            assert_lines(text.as_bytes());
        }
    }

    #[test]
    fn bad_bytes_are_replaced_in_whichever_windows_they_stand() {
        let (good, bad) = ("é\n".repeat(WINDOW).into_bytes(), b"a\xff\xc3\n".to_vec());
        assert_lines(&[&bad[..], &good].concat());
        assert_lines(&[&good[..], &bad, &good, &bad, b"\xe2\x80"].concat());
    }

    #[test]
    fn suspects_are_found_at_every_place_in_a_block() {
        let marks = ["", "\\n u", "µ", "\\u", "\x1b", "\u{a0}", "”", "\u{feff}"];
        for (before, after) in (0..3 * BLOCK).flat_map(|before| [0, 1, BLOCK].map(|after| (before, after))) {
            for (number, mark) in marks.iter().enumerate() {
                let text = format!("{}{mark}{}\n", "x".repeat(before), "x".repeat(after));
                let is_suspect = Lines::new(text.as_bytes(), 1, &OnceCell::new()).next().unwrap().is_suspect;
                assert_eq!(is_suspect, number > 2, "{text:?}");
            }
        }
    }

    #[test]
    fn masking_hides_digits_and_nothing_else() {
        let masked = |c: char| {
            let text = format!("first\n{c}");
            let repaired = OnceCell::new();
            let mut lines = Lines::new(text.as_bytes(), 1, &repaired);
            lines.next();
            lines.masked(&text[6..]).unwrap().to_vec()
        };
        let all: Vec<_> = ('\0'..'Ā').filter(|&c| c != '\n').map(|c| (c, masked(c))).collect();
        for ((a, ours), (b, theirs)) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            assert_eq!(ours == theirs, a == b || (a.is_ascii_digit() && b.is_ascii_digit()), "{a:?} {b:?}");
        }
    }
}
