//! Byte searches that run on every line.

/// ASCII letters and digits, and some punctuation.
pub(crate) struct ByteSet([bool; 256]);

impl ByteSet {
    pub const fn with(punctuation: &[u8]) -> Self {
        let (mut members, mut at) = ([false; 256], 0);
        while at < members.len() {
            members[at] = (at as u8).is_ascii_alphanumeric();
            at += 1;
        }
        at = 0;
        while at < punctuation.len() {
            members[punctuation[at] as usize] = true;
            at += 1;
        }
        Self(members)
    }

    /// The members that `text` starts with, and the rest.
    pub fn split<'a>(&self, text: &'a str) -> (&'a str, &'a str) {
        let end = text.bytes().position(|byte| !self.0[usize::from(byte)]);
        end.and_then(|end| text.split_at_checked(end)).unwrap_or((text, ""))
    }
}

/// At most `length` bytes from the start.
pub(crate) fn head(text: &str, length: usize) -> &[u8] {
    &text.as_bytes()[..text.len().min(length)]
}

/// As `str::split_terminator` with an ASCII separator, which the standard library finds without SIMD.
pub(crate) fn split(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let unended = text.bytes().next_back().filter(|last| *last != separator).map(|_| text.len());
    let ends = memchr::memchr_iter(separator, text.as_bytes()).chain(unended);
    ends.scan(0, |start, end| text.get(std::mem::replace(start, end + 1)..end))
}

/// Whether all bytes are ASCII, and none starts a terminal code.
#[inline]
pub(crate) fn is_plain_ascii(bytes: &[u8]) -> bool {
    // With no early exit, this compiles to SIMD.
    !bytes.iter().fold(false, |found, &byte| found | (byte >= 0x80) | (byte == 0x1b))
}

const ONES: u64 = u64::MAX / 255;

/// How many digits `bytes` starts with. It tests eight bytes at a time, as `word` does.
pub(crate) fn leading_digits(bytes: &[u8]) -> usize {
    let mut count = 0;
    for eight in bytes.as_chunks().0 {
        let values = u64::from_le_bytes(*eight) ^ (ONES * u64::from(b'0'));
        // A carry spoils only the bytes after the first that is no digit.
        let others = (values.wrapping_add(ONES * (128 - 10)) | values) & (ONES << 7);
        count += others.trailing_zeros() as usize / 8;
        if others != 0 {
            return count;
        }
    }
    count + bytes[count..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The first word, and what follows it with its leading space.
pub(crate) fn word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    let has_blank = |bytes: &[u8; 8]| {
        let bytes = u64::from_le_bytes(*bytes);
        bytes.wrapping_sub(ONES * u64::from(b' ' + 1)) & !bytes & (ONES << 7) != 0
    };
    let skipped = 8 * text.as_bytes().as_chunks().0.iter().take_while(|bytes| !has_blank(bytes)).count();
    let end = text.as_bytes()[skipped..].iter().position(u8::is_ascii_whitespace);
    end.and_then(|end| text.split_at_checked(skipped + end)).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_agrees_with_the_standard_library() {
        for text in ["", "\n", "é", "a\n", "a\n\né", "\na\n\n"] {
            assert!(split(text, b'\n').eq(text.split_terminator('\n')), "{text:?}");
        }
    }

    #[test]
    fn digits_end_at_any_other_byte() {
        for (length, byte) in (0..20).flat_map(|length| (0..=u8::MAX).map(move |byte| (length, byte))) {
            let bytes = [&b"90817263540918273645"[..length], &[byte], b"7 and more"].concat();
            assert_eq!(leading_digits(&bytes), if byte.is_ascii_digit() { length + 2 } else { length });
            assert_eq!(leading_digits(&bytes[..length]), length);
        }
    }

    #[test]
    fn a_word_ends_at_white_space_alone_whatever_its_length() {
        for length in 0..20 {
            let first = format!("é{}\u{1}!", "x".repeat(length));
            for rest in ["", " and more words", "\tx", "\n"] {
                assert_eq!(word(&format!("  {first}{rest}")), (first.as_str(), rest));
            }
        }
    }
}
