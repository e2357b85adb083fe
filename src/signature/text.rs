//! A record's text, prepared for searching for literals.

use super::literals::fold;

/// The standard library searches for up to this many bytes with SIMD, and the regex checks the rest anyway.
const LONGEST_QUICK_NEEDLE: usize = 32;

pub(crate) struct Text<'a> {
    pub exact: &'a str,
    /// In lower case and with every digit made 0, as literals are.
    pub folded: &'a str,
}

impl<'a> Text<'a> {
    pub fn new(exact: &'a str, buffer: &'a mut Vec<u8>) -> Self {
        buffer.clear();
        buffer.extend(exact.bytes().map(fold));
        // Folding changes only ASCII, so it is still UTF-8.
        Self { exact, folded: str::from_utf8(buffer).unwrap_or_default() }
    }

    pub(super) fn holds(&self, literal: &str) -> bool {
        self.folded.contains(literal.get(..LONGEST_QUICK_NEEDLE).unwrap_or(literal))
    }
}
