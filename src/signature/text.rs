//! A record's text, prepared for asking whether it holds each of many literals.

use std::cell::{Cell, OnceCell};

use super::literals::fold;

/// The standard library searches for up to this many bytes with SIMD, and the regex checks the rest anyway.
const LONGEST_QUICK_NEEDLE: usize = 32;
/// Listing a text's trigrams costs about as much as this many searches of it.
const SEARCHES_BEFORE_TRIGRAMS: u32 = 10;

pub(crate) struct Text<'a> {
    pub exact: &'a str,
    /// Folded as literals are.
    pub folded: &'a str,
    searches: Cell<u32>,
    /// A bit for each run of three bytes in it.
    trigrams: OnceCell<[u64; 64]>,
}

fn trigram_bit(&[a, b, c]: &[u8; 3]) -> (usize, u64) {
    let hash = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1) >> 20;
    ((hash >> 6) as usize, 1 << (hash & 63))
}

impl<'a> Text<'a> {
    pub fn new(exact: &'a str, buffer: &'a mut Vec<u8>) -> Self {
        buffer.clear();
        buffer.extend(exact.bytes().map(fold));
        // Folding changes only ASCII.
        let folded = simdutf8::basic::from_utf8(buffer).unwrap_or_default();
        Self { exact, folded, searches: Cell::new(0), trigrams: OnceCell::new() }
    }

    fn trigrams(&self) -> &[u64; 64] {
        self.trigrams.get_or_init(|| {
            let mut trigrams = [0; 64];
            for (index, mask) in self.folded.as_bytes().windows(3).filter_map(<[u8]>::first_chunk).map(trigram_bit) {
                trigrams[index] |= mask;
            }
            trigrams
        })
    }

    pub(super) fn holds(&self, literal: &str) -> bool {
        if self.searches.get() < SEARCHES_BEFORE_TRIGRAMS {
            self.searches.update(|searches| searches + 1);
        } else {
            let trigrams = self.trigrams();
            let mut sampled = literal.as_bytes().as_chunks().0.iter().map(trigram_bit);
            if !sampled.all(|(index, mask)| trigrams[index] & mask != 0) {
                return false;
            }
        }
        self.folded.contains(literal.get(..LONGEST_QUICK_NEEDLE).unwrap_or(literal))
    }
}
