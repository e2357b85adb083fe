//! Small helpers for the text that kubectl prints.

use super::{Output, TextLine};
pub(super) use crate::cluster::printed::{fraction, given, labels, owned};
pub(super) use crate::logs::bytes::word;
use crate::model::{Location, Stamp};

/// The most of one message that is kept.
const LONGEST_MESSAGE: usize = 64 * 1024;

/// Lines kept until it is known whether they are kubectl output.
#[derive(Clone, Debug, Default)]
pub(super) struct Held {
    text: String,
    lines: Vec<(usize, Location, Option<Stamp>)>,
}

impl Held {
    pub fn push(&mut self, line: TextLine<'_>) {
        self.text.push_str(line.text);
        self.lines.push((self.text.len(), line.at, line.time));
    }

    /// Whether it has `most` lines, or too many bytes.
    pub fn is_full(&self, most: usize) -> bool {
        const MOST_BYTES: usize = 1024 * 1024;
        self.lines.len() >= most || self.text.len() >= MOST_BYTES
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn lines(&self) -> impl Iterator<Item = TextLine<'_>> {
        let mut start = 0;
        self.lines.iter().map(move |&(end, at, time)| {
            let text = self.text.get(start..end).unwrap_or_default();
            start = end;
            TextLine { text, at, time }
        })
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.lines.clear();
    }

    pub fn hand_back(&mut self, out: &mut dyn Output) {
        self.lines().for_each(|line| out.plain(line));
        self.clear();
    }

    pub fn append_to(&mut self, message: &mut String) {
        self.lines().for_each(|line| append_line(message, line.text));
        self.clear();
    }
}

pub(super) fn append_line(message: &mut String, line: &str) {
    let line = line.trim();
    if !line.is_empty() && message.len() < LONGEST_MESSAGE {
        if !message.is_empty() {
            message.push('\n');
        }
        message.push_str(line);
    }
}

/// The parts that are not empty, joined by `: `, with the indentation of later lines removed.
pub(super) fn join_parts(parts: &[&str]) -> String {
    let mut text = String::new();
    for part in parts.iter().filter(|part| !part.trim().is_empty()) {
        let mut lines = part.trim().lines();
        text.push_str(if text.is_empty() { "" } else { ": " });
        text.push_str(lines.next().unwrap_or_default().trim_end());
        lines.for_each(|line| append_line(&mut text, line));
    }
    text
}

pub(super) fn indent(text: &str) -> usize {
    text.len() - text.trim_ascii_start().len()
}

/// Whether `text` starts with the gap between two columns.
pub(super) fn starts_with_gap(text: &str) -> bool {
    text.starts_with("  ") || text.starts_with('\t') || text.starts_with(" \t")
}

/// Splits `Key: value` or `Key:`, where the key is short.
pub(super) fn key_value(text: &str) -> Option<(&str, &str)> {
    const LONGEST_KEY: usize = 96;
    let bytes = text.as_bytes();
    let colon = memchr::memchr(b':', bytes.get(..LONGEST_KEY).unwrap_or(bytes))?;
    let (key, value) = (text.get(..colon)?, text.get(colon + 1..)?);
    (!key.is_empty() && (value.is_empty() || value.starts_with([' ', '\t']))).then(|| (key, value.trim()))
}

/// A reason or kind, such as `FailedMount`.
pub(super) fn is_camel_case(word: &str) -> bool {
    word.len() > 1
        && word.starts_with(|c: char| c.is_ascii_uppercase())
        && word.bytes().all(|b| b.is_ascii_alphanumeric())
}
