//! Reads words and values, whatever the language around them.

use std::ops::Range;

/// How far from a word its context is read, in bytes. These keep the work linear.
const LOOK_BACK: usize = 300;
const LOOK_AHEAD: usize = 4096;
pub(super) const QUOTES: [char; 3] = ['"', '\'', '`'];

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

fn is_word_char(c: char) -> bool {
    u8::try_from(c).is_ok_and(is_word_byte)
}

/// The longest runs of some ASCII bytes within `part`.
pub(super) fn runs(text: &str, part: Range<usize>, is_part: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut end) = (&text.as_bytes()[..part.end], part.start);
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|&byte| is_part(byte))?;
        end = bytes[start..].iter().position(|&byte| !is_part(byte)).map_or(bytes.len(), |length| start + length);
        Some(start..end)
    })
}

/// A piece of a text that knows what is around it.
#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub whole: &'a str,
    pub start: usize,
    pub end: usize,
}

impl<'a> Word<'a> {
    pub fn new(whole: &'a str, range: Range<usize>) -> Self {
        Self { whole, start: range.start, end: range.end }
    }

    /// Names, flags and hosts are one word each.
    pub fn all(whole: &'a str, part: Range<usize>) -> impl Iterator<Item = Self> {
        runs(whole, part, is_word_byte).map(move |range| Self::new(whole, range))
    }

    pub fn text(self) -> &'a str {
        &self.whole[self.range()]
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn before(self) -> &'a str {
        (self.start.saturating_sub(LOOK_BACK)..self.start)
            .find_map(|at| self.whole.get(at..self.start))
            .unwrap_or(&self.whole[..0])
    }

    pub fn after(self) -> &'a str {
        let end = self.whole.len().min(self.end + LOOK_AHEAD);
        (self.end..=end).rev().find_map(|at| self.whole.get(self.end..at)).unwrap_or(&self.whole[self.end..])
    }

    /// A slice of this word's text or context, as a word.
    pub fn at(self, slice: &'a str) -> Self {
        let start = slice.as_ptr().addr() - self.whole.as_ptr().addr();
        Self::new(self.whole, start..start + slice.len())
    }

    /// Empty if there is none.
    pub fn previous(self) -> Self {
        let head = self.before().trim_end_matches(|c| !is_word_char(c));
        let word = &head[head.trim_end_matches(is_word_char).len()..];
        if word.is_empty() { Self { end: self.start, ..self } } else { self.at(word) }
    }

    /// Empty if there is none.
    pub fn next(self) -> Self {
        let tail = self.after().trim_start_matches(|c| !is_word_char(c));
        let word = &tail[..tail.len() - tail.trim_start_matches(is_word_char).len()];
        if word.is_empty() { Self { start: self.end, ..self } } else { self.at(word) }
    }

    /// Whether it is one of these lowercase words, in any case.
    pub fn is_any(self, words: &[&str]) -> bool {
        words.iter().any(|word| self.text().eq_ignore_ascii_case(word))
    }

    pub fn ends_with_any(self, endings: &[&str]) -> bool {
        let bytes = self.text().as_bytes();
        let tail = |ending: &str| bytes.len().checked_sub(ending.len()).map(|start| &bytes[start..]);
        endings.iter().any(|ending| tail(ending).is_some_and(|tail| tail.eq_ignore_ascii_case(ending.as_bytes())))
    }

    /// The argument after this one, in a command line or a printed list of arguments.
    pub fn next_argument(self) -> Option<&'a str> {
        let after = self.after();
        if let Some(rest) = after.strip_prefix(QUOTES) {
            let rest = rest.strip_prefix([',', ' '])?.trim_start();
            return quoted(rest).filter(|value| !self.at(value).is_key());
        }
        // `- --password` on one line of YAML, and `- value` on the next.
        let item = after.strip_prefix('\n').and_then(|rest| rest.trim_start_matches(' ').strip_prefix('-'));
        let rest = item.unwrap_or(after).strip_prefix(' ').or(after.strip_prefix(", "))?.trim_start_matches(' ');
        Some(quoted(rest).unwrap_or_else(|| bare(rest)))
    }

    /// Whether this quoted string is the name of a JSON field.
    pub fn is_key(self) -> bool {
        let Some(rest) = self.after().strip_prefix(QUOTES).and_then(|rest| rest.strip_prefix(':')) else {
            return false;
        };
        // In `token: "x": expired`, a sentence goes on.
        let is_value =
            |value: &str| !value.starts_with(char::is_alphabetic) || ["true", "false", "null"].contains(&bare(value));
        rest.strip_prefix(' ').is_none_or(is_value)
    }
}

/// Whether a quote that `rest` follows ends a string, rather than starting one or standing inside a password.
pub(super) fn follows_closing_quote(rest: &str) -> bool {
    rest.chars().next().is_none_or(|c| c.is_whitespace() || ",:;)]}>/".contains(c))
}

/// The inside of the string that `text` starts with, which may be wrapped: `b'x'`, `Some("x")`, `[]string{"x"}`.
///
/// A string that was cut short runs to the end of the line.
pub(super) fn quoted(text: &str) -> Option<&str> {
    let open = text.bytes().take(32).position(|byte| !(byte.is_ascii_alphabetic() || b"[]({<.".contains(&byte)))?;
    let quote = text[open..].chars().next().filter(|c| QUOTES.contains(c))?;
    let (wrapper, inside) = (&text[..open], &text[open + 1..]);
    if !(wrapper.ends_with(['[', '(', '{', '<']) || ["", "b", "u", "N", "E"].contains(&wrapper)) {
        return None;
    }
    let mut is_escaped = false;
    let end = inside.char_indices().find(|&(at, c)| {
        let ends = c == quote || (c == '"' && follows_closing_quote(&inside[at + 1..]));
        let ends = c == '\n' || (ends && !is_escaped);
        is_escaped = c == '\\' && !is_escaped;
        ends
    });
    Some(&inside[..end.map_or(inside.len(), |(at, _)| at)])
}

/// The unquoted value that `text` starts with. Passwords hold punctuation, so it ends one only before another field.
pub(super) fn bare(text: &str) -> &str {
    let starts_field = |rest: &str| {
        let after_name = rest.trim_start_matches(is_word_char);
        let after_name = after_name.strip_prefix(" ID").or(after_name.strip_prefix(" Id")).unwrap_or(after_name);
        rest.starts_with(QUOTES) || (after_name.len() < rest.len() && after_name.starts_with(['=', ':']))
    };
    let end = text.char_indices().find(|&(at, c)| match c {
        '"' | '\'' | '`' => at == 0 || follows_closing_quote(&text[at + 1..]) || text[..at].ends_with(['=', ':', '{']),
        ',' | ';' | '&' | '|' => starts_field(text[at + 1..].trim_start_matches("amp;")),
        '<' => text[at..].starts_with("</"),
        _ => c.is_whitespace(),
    });
    text[..end.map_or(text.len(), |(at, _)| at)].trim_end_matches([',', ';', ':', '.', ')', '}', '[', ']', '>', '\\'])
}

/// The rest of the line, or of the string that it is in.
pub(super) fn rest_of_line(text: &str) -> &str {
    text[..text.find(['\n', '\t', '"']).unwrap_or(text.len())].trim_end()
}
