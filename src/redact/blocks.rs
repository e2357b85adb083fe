//! Finds blocks that hold nothing but secrets: private keys, and the data of a printed Secret.

use std::ops::Range;

use super::shapes;
use super::syntax::{QUOTES, Word, bare, follows_closing_quote, quoted};

pub(super) fn find(word: Word, found: &mut Vec<Range<usize>>) {
    if word.text().ends_with("-----BEGIN") {
        found.extend(private_key(word.after()).map(|key| word.at(key).range()));
    } else if word.is_any(&["stringdata"]) || (word.is_any(&["data"]) && is_in_a_secret(word)) {
        let values = entries(word).into_iter().flat_map(values).filter(|value| !shapes::is_placeholder(value));
        found.extend(values.map(|value| word.at(value).range()));
    }
}

/// The key's base64, up to its end or to where it was cut short.
fn private_key(after_begin: &str) -> Option<&str> {
    let (label, body) = after_begin.split_once("-----")?;
    let end = body.find(|c: char| !(c.is_ascii_alphanumeric() || c.is_whitespace() || "+/=".contains(c)));
    let (key, rest) = body.split_at(end.unwrap_or(body.len()));
    // A message may only quote the first line: "expected -----BEGIN PRIVATE KEY----- but found".
    (label.contains("PRIVATE KEY") && (rest.starts_with("-----END") || key.starts_with(['\r', '\n'])))
        .then(|| key.trim())
}

fn is_in_a_secret(data: Word) -> bool {
    let is_kind = |word: Word| word.is_any(&["secret", "secrets"]) && word.previous().is_any(&["kind", "resource"]);
    data.after().trim_start_matches(QUOTES).starts_with(':')
        && Word::all(data.whole, data.start - data.before().len()..data.end + data.after().len()).any(is_kind)
}

/// The inside of `data: {...}` or `data:map[...]`, or the lines indented under `data:`.
fn entries(data: Word<'_>) -> Option<&str> {
    let rest = data.after().trim_start_matches(QUOTES).strip_prefix(':')?.trim_start_matches(' ');
    if let Some(lines) = rest.strip_prefix('\n') {
        let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
        let own = data.before().len() - data.before().trim_end_matches(' ').len();
        return Some(&lines[..lines.split_inclusive('\n').take_while(|line| indent(line) > own).map(str::len).sum()]);
    }
    let (inside, close) =
        rest.strip_prefix('{').map(|inside| (inside, '}')).or(rest.strip_prefix("map[").map(|inside| (inside, ']')))?;
    let mut is_in_string = false;
    let end = inside.char_indices().find(|&(at, c)| {
        let ends_outer_string = c == '"' && !is_in_string && follows_closing_quote(&inside[at + 1..]);
        is_in_string ^= c == '"' && !inside[..at].ends_with('\\');
        ends_outer_string || (c == close && !is_in_string)
    });
    Some(&inside[..end.map_or(inside.len(), |(at, _)| at)])
}

fn values(mut entries: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = entries.split_once(':')?.1.trim_start_matches(' ');
        let value = quoted(rest).unwrap_or_else(|| bare(rest));
        entries = &rest[value.as_ptr().addr() - rest.as_ptr().addr() + value.len()..];
        Some(value)
    })
}
