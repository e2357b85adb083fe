//! Tells, without decoding it, that a line is an ordinary record below error level.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::header::{self, Header};
use super::{DEEPEST_NESTING, Decoded, envelope, fields, json};
use crate::model::Level;

/// Every way for a logfmt or JSON entry to be an error holds one of these.
static ERROR_WORDS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let words = ["err", "fata", "crit", "panic", "emerg", "severe"];
    let capitalised = |word: &str| word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default();
    let spellings = words.iter().flat_map(|word| [(*word).to_owned(), word.to_uppercase(), capitalised(word)]);
    let all = spellings.chain([":50,", ":60,", "\"s\"", "\"s\\"].map(str::to_owned));
    // Only the leftmost kinds search with SIMD.
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(all).ok()
});

/// A line that decodes to the start of a record below error level, whose text comes of `message` alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Quiet<'a> {
    pub message: &'a str,
    pub level: Option<Level>,
    /// Whether an envelope says which pod wrote it.
    pub names_pod: bool,
    is_klog: bool,
    /// It is still inside a JSON string.
    is_escaped: bool,
}

impl Quiet<'_> {
    /// Whether the message stands as a program gave it to klog. No digit changes how such a one is decoded.
    pub fn is_plain_klog(&self) -> bool {
        self.is_klog && !(self.is_escaped && memchr::memchr2(b'"', b'\\', self.message.as_bytes()).is_some())
    }

    /// What such a message decodes to.
    pub fn klog_text(&self) -> String {
        let mut decoded = Decoded::default();
        fields::read_klog(self.message.trim_end_matches('\r'), &mut decoded);
        decoded.text
    }
}

/// What a line is, as far as can be told cheaply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Glance<'a> {
    Quiet(Quiet<'a>),
    /// It decodes to the start of a record, perhaps an error.
    Loud,
    Unsure,
}

/// The line must be free of terminal codes, curly quotes and odd spaces.
#[inline]
pub(crate) fn glance(line: &str) -> Glance<'_> {
    // Most lines are klog's, bare or after a time, and end in nothing that could be a marker.
    if line.as_bytes().last().is_some_and(|&last| last > b' ' && last != b'=')
        && let Some((level, message)) = header::klog_parts(envelope::after_time(line).unwrap_or(line))
    {
        let quiet = Quiet { message, level: Some(level), names_pod: false, is_klog: true, is_escaped: false };
        return if level < Level::Error { Glance::Quiet(quiet) } else { Glance::Loud };
    }
    glance_inside(line)
}

#[inline(never)]
fn glance_inside(line: &str) -> Glance<'_> {
    // `cluster-info dump` glues its end marker to an unterminated line.
    if line.trim_ascii_end().ends_with("====") {
        return Glance::Unsure;
    }
    let (mut text, mut names_pod, mut is_escaped) = (line, false, false);
    for _ in 0..DEEPEST_NESTING {
        let of_level = |level, message, is_klog| match level {
            Some(Level::Error | Level::Fatal) => Glance::Loud,
            _ => Glance::Quiet(Quiet { message, level, names_pod, is_klog, is_escaped }),
        };
        if let Some((level, message)) = header::klog_parts(envelope::klog_after_time(text).unwrap_or(text)) {
            return of_level(Some(level), message, true);
        }
        match header::classify(text) {
            Some(Header::Klog { level, message, .. } | Header::Levelled { level, message, .. }) => {
                return of_level(Some(level), message, false);
            }
            Some(Header::Logfmt | Header::Json) => {
                return match leading_level(text) {
                    Some(level) => of_level(Some(level), text, false),
                    None if ERROR_WORDS.as_ref().is_some_and(|words| !words.is_match(text)) => {
                        of_level(None, text, false)
                    }
                    None => Glance::Loud,
                };
            }
            None => {}
        }
        if text.starts_with(|c: char| c.is_ascii_uppercase())
            && let Some(message) = envelope::after_syslog(text)
        {
            text = message;
            continue;
        }
        let inner = match envelope::peel(text) {
            Some(peeled) => {
                names_pod |= !peeled.pod.is_empty();
                peeled.piece.is_none_or(|piece| piece.is_last).then_some(peeled.rest)
            }
            None => whole_docker_line(text).inspect(|_| is_escaped = true),
        };
        let Some(inner) = inner else { break };
        text = inner;
    }
    Glance::Unsure
}

/// The level of a logfmt or JSON entry that gives it first, or just after the time.
fn leading_level(text: &str) -> Option<Level> {
    let after_time =
        || text.strip_prefix("time=").or(text.strip_prefix("ts="))?.split_once(' ')?.1.strip_prefix("level=");
    let json = || text.strip_prefix(r#"{"level":""#).or(text.strip_prefix(r#"{\"level\":\""#));
    let value = text.strip_prefix("level=").or_else(after_time).or_else(json)?;
    header::level_named(value.split_once([' ', '"', '\\'])?.0)
}

/// The still escaped text of docker's envelope, if it is complete.
fn whole_docker_line(text: &str) -> Option<&str> {
    let inner = json::docker_parts(text)?.0.strip_prefix('"')?.strip_suffix("\\n\"")?;
    // An escaped tab near the start could hide a level word.
    let start = inner.get(..inner.len().min(96))?;
    (!inner.ends_with(['\\', '=']) && (header::starts_like_klog(inner) || !start.contains("\\t"))).then_some(inner)
}
