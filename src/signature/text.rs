//! A record's text, prepared for searching.

use std::cell::{Cell, OnceCell};

/// The standard library searches for up to this many bytes with SIMD, and the regex checks the rest anyway.
const LONGEST_QUICK_NEEDLE: usize = 32;
/// Noting a text's trigrams costs about as much as this many searches. The values and reasons of a hit need a hundred.
const SEARCHES_WITHOUT_TRIGRAMS: usize = 6;

pub(crate) struct Text<'a> {
    pub exact: &'a str,
    /// With ASCII in lower case, as literals are, so every offset is the same.
    pub lower: &'a str,
    searches: Cell<usize>,
    /// A bit for the hash of every three bytes in a row.
    trigrams: OnceCell<[u64; 64]>,
}

impl<'a> Text<'a> {
    pub fn new(exact: &'a str, buffer: &'a mut String) -> Self {
        exact.clone_into(buffer);
        buffer.make_ascii_lowercase();
        Self { exact, lower: buffer, searches: Cell::new(0), trigrams: OnceCell::new() }
    }

    pub(super) fn holds(&self, literal: &str) -> bool {
        self.searches.set(self.searches.get() + 1);
        (self.searches.get() <= SEARCHES_WITHOUT_TRIGRAMS || self.has_trigrams_of(literal))
            && self.lower.contains(literal.get(..LONGEST_QUICK_NEEDLE).unwrap_or(literal))
    }

    fn has_trigrams_of(&self, literal: &str) -> bool {
        let present = self.trigrams.get_or_init(|| {
            let mut present = [0; 64];
            trigram_bits(self.lower).for_each(|(word, bit)| present[word] |= bit);
            present
        });
        trigram_bits(literal).all(|(word, bit)| present[word] & bit != 0)
    }
}

fn trigram_bits(text: &str) -> impl Iterator<Item = (usize, u64)> {
    text.as_bytes().windows(3).map(|three| {
        let hash = u32::from_le_bytes([three[0], three[1], three[2], 0]).wrapping_mul(0x9e37_79b1) >> 20;
        (hash as usize / 64, 1 << (hash % 64))
    })
}
