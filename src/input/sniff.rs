//! Tells what a stream is from its first bytes.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::decompress::Codec;

/// How much of a stream decides what it is.
pub(super) const HEAD: usize = 8 << 10;
pub(super) const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
/// This many NULs in a row are a hole that truncation or a crash left in a log.
pub(super) const HOLE: [u8; 16] = [0; 16];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Content {
    Text,
    Utf16(&'static Encoding),
    Compressed(Codec),
    Tar,
    Zip,
    Binary,
    /// May hold logs, which cannot be read for this reason.
    Unreadable(&'static str),
}

const AGE: Content = Content::Unreadable("encrypted with age; decrypt it first");
const PGP: Content = Content::Unreadable("encrypted with PGP; decrypt it first");
const MAGIC: &[(&[u8], Content)] = &[
    (b"\x1f\x8b", Content::Compressed(Codec::Gzip)),
    (b"\x28\xb5\x2f\xfd", Content::Compressed(Codec::Zstd)),
    (b"\xfd7zXZ\0", Content::Compressed(Codec::Xz)),
    (b"PK\x03\x04", Content::Zip),
    (b"PK\x05\x06", Content::Zip),
    (b"\xff\xfe", Content::Utf16(UTF_16LE)),
    (b"\xfe\xff", Content::Utf16(UTF_16BE)),
    (b"age-encryption.org/", AGE),
    (b"-----BEGIN AGE ENCRYPTED FILE", AGE),
    (b"-----BEGIN PGP MESSAGE", PGP),
    (b"Salted__", Content::Unreadable("encrypted with OpenSSL; decrypt it first")),
    (b"7z\xbc\xaf\x27\x1c", Content::Unreadable("a 7z archive; unpack it first")),
    (b"Rar!\x1a\x07", Content::Unreadable("a RAR archive; unpack it first")),
    (b"\x04\x22\x4d\x18", Content::Unreadable("compressed with LZ4; unpack it first")),
    (b"LPKSHHRH", Content::Unreadable("a binary journal; print it with journalctl --file")),
    (b"\x7fELF", Content::Binary),
    (b"\x89PNG", Content::Binary),
    (b"%PDF-", Content::Binary),
    (b"SQLite format 3\0", Content::Binary),
    // The journal's export format is text with binary lengths in it.
    (b"__CURSOR=", Content::Text),
];

pub(super) fn content(head: &[u8]) -> Content {
    let head = head.get(..HEAD).unwrap_or(head);
    if let Some((_, content)) = MAGIC.iter().find(|(magic, _)| head.starts_with(magic)) {
        return *content;
    }
    match head {
        _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head.contains(&0) => Content::Tar,
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] | [b'B', b'Z', b'h', _, 0x17, ..] => {
            Content::Compressed(Codec::Bzip2)
        }
        // A skippable frame, which parallel compressors write first.
        [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Content::Compressed(Codec::Zstd),
        // A session key packet, for a passphrase or a public key.
        [0x8c | 0xc3, _, 4..=6, 1..=13, ..] | [0x84 | 0xc1, _, 3, ..] | [0x85, 1 | 2, _, 3, ..] => PGP,
        [0xc1, 0xc0 | 0xc1, _, 3, ..] => PGP,
        // With no early exit, this compiles to SIMD. It spares nearly every file the slower tests.
        _ if !head.iter().fold(false, |found, &byte| found | is_control(byte)) => Content::Text,
        _ => match bare_utf16(head) {
            Some(encoding) => Content::Utf16(encoding),
            None if is_binary(head) => Content::Binary,
            None => Content::Text,
        },
    }
}

/// Whether a pipe has given a whole line of text, so that waiting for more would only delay it.
pub(super) fn is_plainly_text(head: &[u8]) -> bool {
    match content(head) {
        Content::Text => head.split_inclusive(|byte| *byte == b'\n').next().is_some_and(|line| {
            // A lone newline may be half of a UTF-16 one.
            head.len() > 1 && line.ends_with(b"\n") && !head.get(..HOLE.len()).unwrap_or(head).contains(&0)
        }),
        Content::Utf16(_) => head.contains(&b'\n'),
        _ => false,
    }
}

fn is_control(byte: u8) -> bool {
    byte < b' ' && !matches!(byte, 0x07..=0x0d | 0x1b)
}

/// Logs are mostly ASCII, which in UTF-16 has a NUL in every other byte.
fn bare_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let mostly_ascii = |unit: fn([u8; 2]) -> u16| {
        let units = head.as_chunks().0.iter().map(|pair| unit(*pair));
        let ascii = units.filter(|unit| matches!(unit, 0x09 | 0x0a | 0x0d | 0x1b | 0x20..0x7f)).count();
        ascii >= 4 && ascii * 10 >= head.len() / 2 * 6
    };
    if mostly_ascii(u16::from_le_bytes) { Some(UTF_16LE) } else { mostly_ascii(u16::from_be_bytes).then_some(UTF_16BE) }
}

fn is_binary(head: &[u8]) -> bool {
    let (mut controls, mut length) = (0, 0);
    for run in head.chunk_by(|a, b| *a == 0 && *b == 0) {
        controls += usize::from(run.first().is_some_and(|byte| is_control(*byte)));
        length += 1;
    }
    let invalid: usize = head.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    // Random bytes are about 9% control characters and 40% invalid.
    (controls > 8 && controls * 16 > length) || (controls * 50 > length && invalid * 4 > length)
}
