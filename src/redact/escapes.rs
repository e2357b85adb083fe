//! Decodes one layer of escapes, and remembers where each decoded byte came from.

use std::iter;
use std::ops::Range;

const ESCAPES: [(&str, char); 14] = [
    ("\\\"", '"'),
    ("\\'", '\''),
    ("\\\\", '\\'),
    ("\\/", '/'),
    ("\\n", '\n'),
    ("\\r", '\r'),
    ("\\t", '\t'),
    ("\\b", ' '),
    ("\\f", ' '),
    ("&quot;", '"'),
    ("&#34;", '"'),
    ("&#39;", '\''),
    ("&lt;", '<'),
    ("&gt;", '>'),
];

/// Reads the escape that a text starts with: its character and its length.
type Escape = fn(&str) -> Option<(char, usize)>;

pub(super) struct Decoded {
    /// Where it is in the original.
    pub range: Range<usize>,
    pub text: String,
    /// The offset in the original of each byte of `text`, and of its end.
    origins: Vec<usize>,
}

impl Decoded {
    /// `None` if nothing in `range` is escaped.
    fn new(original: &str, range: Range<usize>, escape: Escape) -> Option<Self> {
        let (mut text, mut origins) = (String::with_capacity(range.len()), Vec::with_capacity(range.len() + 1));
        let mut at = range.start;
        while let Some(next) = original[at..range.end].chars().next() {
            let escaped = matches!(next, '\\' | '&' | '%').then(|| escape(&original[at..range.end])).flatten();
            let (decoded, length) = escaped.unwrap_or((next, next.len_utf8()));
            text.push(decoded);
            origins.extend(iter::repeat_n(at, decoded.len_utf8()));
            at += length;
        }
        origins.push(at);
        (text.len() < range.len()).then_some(Self { range, text, origins })
    }

    pub fn locate(&self, decoded: Range<usize>) -> Range<usize> {
        self.origins[decoded.start]..self.origins[decoded.end]
    }
}

/// The stretches between unescaped double quotes that hold backslash escapes or HTML entities.
///
/// Quotes are not paired, since logs cut strings short and put stray quotes in messages.
pub(super) fn escaped_strings(text: &str) -> impl Iterator<Item = Decoded> {
    let is_unescaped = |at: &usize| text[..*at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0;
    let mut start = 0;
    memchr::memchr_iter(b'"', text.as_bytes()).filter(is_unescaped).chain([text.len()]).filter_map(move |end| {
        let range = start..end;
        start = end + 1;
        memchr::memchr2(b'\\', b'&', text[range.clone()].as_bytes())?;
        Decoded::new(text, range, string_escape)
    })
}

pub(super) fn percent_encoded_words(text: &str, part: Range<usize>) -> impl Iterator<Item = Decoded> {
    let is_edge = |byte: u8| byte.is_ascii_whitespace() || b"\"'\\&".contains(&byte);
    let (text, mut end) = (&text[..part.end], part.start);
    memchr::memchr_iter(b'%', text[part.clone()].as_bytes()).filter_map(move |offset| {
        let at = part.start + offset;
        let start = text.get(end..at)?.bytes().rposition(is_edge).map_or(end, |edge| end + edge + 1);
        end = text[at..].bytes().position(is_edge).map_or(text.len(), |length| at + length);
        Decoded::new(text, start..end, |text| hexadecimal(text, "%", 2))
    })
}

fn string_escape(text: &str) -> Option<(char, usize)> {
    let known = ESCAPES.iter().find(|(escape, _)| text.starts_with(escape));
    known
        .map(|(escape, decoded)| (*decoded, escape.len()))
        .or_else(|| hexadecimal(text, "\\u", 4))
        .or_else(|| hexadecimal(text, "\\x", 2))
}

fn hexadecimal(text: &str, prefix: &str, digits: usize) -> Option<(char, usize)> {
    let code = u32::from_str_radix(text.strip_prefix(prefix)?.get(..digits)?, 16).ok()?;
    Some((char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), prefix.len() + digits))
}
