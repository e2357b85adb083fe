//! Recognises the start of a log record, and its level.

use super::{fields, level};
use crate::logs::bytes::ByteSet;
use crate::logs::clock;
use crate::model::{Level, Stamp};

/// How far past the time a level word may start.
const LEVEL_REACH: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) enum Header<'a> {
    Klog {
        level: Level,
        message: &'a str,
    },
    /// A level word, perhaps after a time.
    Levelled {
        level: Level,
        time: Option<Stamp>,
        message: &'a str,
    },
    Logfmt,
    Json,
}

pub(super) fn classify(text: &str) -> Option<Header<'_>> {
    if let Some((level, message)) = klog_parts(text) {
        return Some(Header::Klog { level, message });
    }
    // Inside docker's envelope the quote is still escaped.
    if let Some(key) = text.strip_prefix("{\"").or_else(|| text.strip_prefix("{\\\"")) {
        let (key, _) = key.split_once(['"', '\\'])?;
        return matches!(key, "level" | "ts" | "lvl" | "caller" | "msg").then_some(Header::Json);
    }
    if text.starts_with(['t', 'l', 'c'])
        && ["time=", "ts=", "level=", "t=", "lvl=", "logger=", "caller="].iter().any(|key| text.starts_with(key))
    {
        return Some(Header::Logfmt);
    }
    if let Some((time, message)) = leading_time(text) {
        // Before another header, the time is a log viewer's.
        let level = monolog_level(message).or_else(|| marked_level(message));
        let level = level.filter(|_| !super::viewer::starts_entry(message) && !is_under_jenkins_time(text))?;
        return Some(Header::Levelled { level, time: Some(time), message });
    }
    if let Some(level) = serilog_level(text) {
        return Some(Header::Levelled { level, time: None, message: text });
    }
    // Spring Boot and Rust's tracing pad `INFO` and `WARN` to the width of `ERROR`.
    let message = text.strip_prefix(' ').filter(|rest| rest.as_bytes().get(4) == Some(&b' ')).unwrap_or(text);
    let level = level_at(message, 0).filter(|(_, after)| !after.starts_with(':'))?.0;
    Some(Header::Levelled { level, time: None, message })
}

/// Whether a level word further on belongs to an indented line, or to a log with its own time, that Jenkins printed.
fn is_under_jenkins_time(text: &str) -> bool {
    super::envelope::after_jenkins_time(text)
        .is_some_and(|rest| rest.starts_with("  ") || rest.starts_with('\t') || clock::iso(rest).is_some())
}

/// `app.ERROR: text`
fn monolog_level(message: &str) -> Option<Level> {
    static CHANNEL: ByteSet = ByteSet::with(b"._-");
    let (name, rest) = CHANNEL.split(message);
    let (_, word) = name.rsplit_once('.').filter(|_| rest.starts_with(": "))?;
    word.bytes().all(|byte| byte.is_ascii_uppercase()).then(|| level::in_field(word))?
}

/// `[10:00:00 ERR] text`
fn serilog_level(text: &str) -> Option<Level> {
    let (_, rest) = clock::time_of_day(text.strip_prefix('[')?)?;
    let (word, rest) = rest.strip_prefix(' ')?.split_at_checked(3)?;
    rest.starts_with(']').then(|| level::named(word))?
}

pub(crate) fn starts_like_klog(text: &str) -> bool {
    matches!(text.as_bytes(), [b'I' | b'W' | b'E' | b'F', b'0' | b'1', _, _, b'0'..=b'9', b' ', ..])
}

/// The level and message of a klog line, known by its shape without reading its time.
#[inline(always)]
pub(super) fn klog_parts(text: &str) -> Option<(Level, &str)> {
    let &[letter, _, _, _, _, _, _, _, b':', _, _, b':'] =
        text.as_bytes().first_chunk().filter(|_| starts_like_klog(text))?
    else {
        return None;
    };
    let level = match letter {
        b'I' => Level::Info,
        b'W' => Level::Warning,
        b'E' => Level::Error,
        _ => Level::Fatal,
    };
    let end = memchr::memchr(b']', text.as_bytes())? + 1;
    Some((level, text.get(end + usize::from(text.as_bytes().get(end) == Some(&b' '))..)?))
}

/// A program's own time at the start of a line. A bare RFC 3339 time is read as an envelope instead.
pub(super) fn leading_time(text: &str) -> Option<(Stamp, &str)> {
    let (time, rest) = match text.strip_prefix('[') {
        Some(inside) => clock::iso(inside)?,
        None if text.as_bytes().get(10) == Some(&b' ') => clock::iso(text)?,
        None => return None,
    };
    Some((time, rest.trim_start_matches([']', ' ', '\t'])))
}

/// A level word at byte `at` that is marked as one: in capitals, in brackets, or a column of its own.
fn level_at(text: &str, at: usize) -> Option<(Level, &str)> {
    let start = text.get(at..)?;
    let word = start.strip_prefix('[').unwrap_or(start);
    // Most words are ruled out by their first letter.
    if !matches!(word.as_bytes(), [_, b' ', ..] | [b'c'..=b'f' | b'C'..=b'F' | b'i' | b'I' | b'n' | b'N' | b'p' | b'P' | b's' | b'S' | b't' | b'T' | b'V' | b'w' | b'W', ..])
    {
        return None;
    }
    let bracketed = word.len() < start.len() || text.get(..at)?.ends_with('[');
    let (word, after) = word.split_at_checked(word.bytes().take(12).take_while(u8::is_ascii_alphabetic).count())?;
    if after.starts_with(" | ") && word.len() == 1 {
        // etcd 3.4 and earlier.
        let levels = [("C", Level::Fatal), ("E", Level::Error), ("W", Level::Warning)];
        return Some((
            levels.iter().find(|(letter, _)| *letter == word).map_or(Level::Info, |(_, level)| *level),
            after,
        ));
    }
    let ends_word = !after.starts_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '=' | '/'));
    let in_capitals = word.bytes().all(|byte| byte.is_ascii_uppercase());
    let in_column = after.starts_with('\t') && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_marked = (in_capitals && ends_word) || in_column || (bracketed && after.trim_start().starts_with(']'));
    let level = is_marked.then(|| level::named(word))??;
    // PostgreSQL's `FATAL:  ` ends one session, not the server.
    Some((if word == "FATAL" && after.starts_with(":  ") { Level::Error } else { level }, after))
}

fn marked_level(text: &str) -> Option<Level> {
    let mut previous = b' ';
    for (at, byte) in text.bytes().take(LEVEL_REACH).enumerate() {
        if byte.is_ascii_alphabetic()
            && matches!(previous, b' ' | b'\t' | b'[' | b'-' | b'|')
            && let Some((level, _)) = level_at(text, at)
        {
            return Some(level);
        }
        previous = byte;
    }
    None
}

pub(super) fn level_in_broken_json(text: &str) -> Option<Level> {
    level::named(text.split_once("\"level\":\"")?.1.split('"').next()?)
}

/// The level and time of a line that has no header.
pub(crate) fn guess_level(text: &str) -> (Option<Level>, Option<Stamp>) {
    const ERROR_OPENINGS: [&str; 10] = [
        "error",
        "failed ",
        "unable to ",
        "cannot ",
        "could not ",
        "traceback ",
        "exception ",
        "unhandled ",
        "uncaught ",
        "fail: ",
    ];
    let redis = || clock::rfc2822(text.split_once(' ')?.1);
    let (time, message) = leading_time(text).or_else(redis).map_or((None, text), |(time, rest)| (Some(time), rest));
    let opens_with = |opening: &str| starts_with_any_case(message, opening);
    let level = if message.starts_with("panic: ") || message.starts_with("fatal error: ") {
        Some(Level::Fatal)
    } else if ERROR_OPENINGS.into_iter().any(opens_with)
        || opens_with("fatal: ")
        || is_exception(message)
        || (message.starts_with("thread '") && message.contains(" panicked at "))
    {
        Some(Level::Error)
    } else if opens_with("warning: ") {
        Some(Level::Warning)
    } else if let Some(level) = fields::level_in_pairs(message) {
        Some(level)
    } else {
        // Without a header, FATAL often ends one connection (PostgreSQL) rather than the process.
        marked_level(message).map(|level| level.min(Level::Error))
    };
    (level, time)
}

pub(crate) fn starts_with_any_case(text: &str, opening: &str) -> bool {
    text.get(..opening.len()).is_some_and(|start| start.eq_ignore_ascii_case(opening))
}

/// `java.io.IOException: ...`, `KeyError: ...` and the like.
pub(crate) fn is_exception(text: &str) -> bool {
    static CLASS: ByteSet = ByteSet::with(b"._$");
    let (class, after) = CLASS.split(text);
    let is_class = (class.ends_with("Exception") || class.ends_with("Error")) && class != "Error";
    is_class && class.len() <= 200 && (after.is_empty() || after.starts_with([':', ' ']))
}
