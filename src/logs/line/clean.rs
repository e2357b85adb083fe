//! Undoes what terminals, editors and quoting do to text.

use std::borrow::Cow;

/// Removes colour and cursor codes, a byte order mark and the line's ending.
pub(super) fn strip_terminal_codes(line: &str) -> Cow<'_, str> {
    let line = line.trim_end_matches(['\r', '\n']).trim_start_matches('\u{feff}');
    if memchr::memchr(0x1b, line.as_bytes()).is_none() {
        return Cow::Borrowed(line);
    }
    Cow::Owned(anstream::adapter::strip_str(line).to_string())
}

/// Straightens curly quotes, and makes odd spaces ordinary.
pub(crate) fn straighten(text: &str) -> Cow<'_, str> {
    let plain = |c: char| match c {
        '“' | '”' | '„' | '″' => Some('"'),
        '‘' | '’' | '‚' => Some('\''),
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => Some(' '),
        '\u{200b}' | '\u{feff}' => None,
        other => Some(other),
    };
    // In UTF-8, each of them holds one of these bytes.
    if memchr::memchr3(0x80, 0xa0, 0xbb, text.as_bytes()).is_none() || text.chars().all(|c| plain(c) == Some(c)) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.chars().filter_map(plain).collect())
}

/// Appends `text` with Go and JSON escapes decoded, however many times it was quoted.
pub(crate) fn unescape_into(text: &str, out: &mut String) {
    let mut rest = text;
    while let Some((before, escape)) = memchr::memchr(b'\\', rest.as_bytes()).and_then(|at| rest.split_at_checked(at)) {
        out.push_str(before);
        let after = escape.trim_start_matches('\\');
        let (decoded, length) = match after.as_bytes().first() {
            Some(b'"') => ('"', 1),
            Some(b'\'') => ('\'', 1),
            Some(b'/') => ('/', 1),
            Some(b'n') => ('\n', 1),
            Some(b't') => ('\t', 1),
            Some(b'r') if after.starts_with("r\\") => ('\r', 1),
            Some(b'u') => code_point(after).map_or(('\\', 0), |c| (c, 5)),
            _ => ('\\', 0),
        };
        if decoded.is_ascii() {
            out.push(decoded);
        } else {
            out.push_str(&straighten(decoded.encode_utf8(&mut [0; 4])));
        }
        rest = after.get(length..).unwrap_or_default();
    }
    out.push_str(rest);
}

fn code_point(escape: &str) -> Option<char> {
    char::from_u32(u32::from_str_radix(escape.get(1..5)?, 16).ok()?)
}
