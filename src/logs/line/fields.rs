//! Structured messages, flattened to one form: `message: error`, then a tab before each `key=value`.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::clean::unescape_into;
use super::{Decoded, level};
use crate::logs::bytes::ByteSet;
use crate::logs::clock;
use crate::model::Level;

/// What a field means, whichever logger wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Message,
    /// Serilog's message, with `{Name}` for each property.
    Template,
    Error,
    Level,
    Time,
    /// Says where in the program the line came from, which no signature should depend on.
    Noise,
    Detail,
}

pub(super) fn role(key: &str) -> Role {
    match key {
        "msg" | "message" | "Message" | "@message" | "@m" | "RenderedMessage" => Role::Message,
        "@mt" | "MessageTemplate" => Role::Template,
        "err" | "error" | "error.message" | "exception" | "Exception" | "exc_info" | "stack_trace" | "@x" => {
            Role::Error
        }
        "level" | "lvl" | "severity" | "levelname" | "log.level" | "@level" | "LogLevel" | "s" => Role::Level,
        "Level" | "@l" | "level_name" => Role::Level,
        "time" | "ts" | "t" | "timestamp" | "@timestamp" | "date" | "Timestamp" | "__REALTIME_TIMESTAMP" => Role::Time,
        "@t" | "datetime" | "_time" | "timeUnixNano" => Role::Time,
        "caller" | "stacktrace" | "errorVerbose" | "v" | "func" | "@i" | "@r" => Role::Noise,
        _ => Role::Detail,
    }
}

/// Flattens fields whose values may still hold escapes.
pub(super) fn flatten<'a>(message: &str, fields: impl Iterator<Item = (&'a str, &'a str)> + Clone, out: &mut Decoded) {
    unescape_into(message, &mut out.text);
    for wanted in [Role::Message, Role::Error] {
        for (_, value) in fields.clone().filter(|(key, value)| role(key) == wanted && !matches!(*value, "" | "null")) {
            if !out.text.is_empty() {
                out.text.push_str(": ");
            }
            unescape_into(value, &mut out.text);
        }
    }
    for (key, value) in fields.clone() {
        match role(key) {
            Role::Level => out.level = out.level.or_else(|| stated_level(key, value)),
            Role::Time => {
                let written = clock::iso(value).or_else(|| clock::common_log(value));
                out.learn_time(written.map(|(time, _)| time).or_else(|| clock::epoch(value)));
            }
            Role::Detail => {
                out.text.extend(["\t", key, "="]);
                unescape_into(value, &mut out.text);
            }
            Role::Message | Role::Template | Role::Error | Role::Noise => {}
        }
    }
    out.level = out.level.or_else(|| implied_level(fields));
}

fn stated_level(key: &str, value: &str) -> Option<Level> {
    level::in_field(value).or_else(|| (key == "level").then(|| level::of_number(value))?)
}

/// Without a level field, an entry that carries an error is one, as go-kit and klog's JSON write them.
fn implied_level<'a>(fields: impl Iterator<Item = (&'a str, &'a str)>) -> Option<Level> {
    const NO_ERROR: [&str; 10] = ["", "null", "nil", "<nil>", "none", "None", "false", "0", "{}", "[]"];
    let mut level = None;
    for (key, value) in fields {
        match key {
            // klog gives a verbosity to all but errors.
            "v" => return Some(Level::Info),
            "err" | "error" | "error.message" if !NO_ERROR.contains(&value) && value != "\\u003cnil\\u003e" => {
                level = Some(Level::Error);
            }
            _ if role(key) == Role::Level => return None,
            _ => {}
        }
    }
    level
}

/// The level of a logfmt line whose first key is not one of the usual ones.
pub(super) fn level_in_pairs(text: &str) -> Option<Level> {
    static KEY: ByteSet = ByteSet::with(b"._-");
    let (key, rest) = KEY.split(text);
    let pairs = (!key.is_empty() && rest.starts_with('=')).then(|| pairs(text)).filter(|pairs| pairs.len() > 1)?;
    let stated = pairs.iter().find(|(key, _)| role(key) == Role::Level).and_then(|(_, value)| level::named(value));
    stated.or_else(|| implied_level(pairs.into_iter()))
}

/// The inside of the quoted string that `text` starts with, and the rest. A cut string runs to the end.
pub(super) fn quoted(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('"')?;
    let is_closing =
        |&at: &usize| inside.as_bytes()[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0;
    let end = memchr::memchr_iter(b'"', inside.as_bytes()).find(is_closing).unwrap_or(inside.len());
    Some((inside.get(..end)?, inside.get(end + 1..).unwrap_or_default()))
}

/// `key=value` pairs. Whatever does not parse is kept as the message, so that no text is lost.
fn pairs(mut text: &str) -> Vec<(&str, &str)> {
    let mut pairs = Vec::with_capacity(8);
    loop {
        text = text.trim_start();
        let Some(((key, value), rest)) = pair(text) else {
            pairs.extend((!text.is_empty()).then_some(("msg", text)));
            return pairs;
        };
        pairs.push((key, value));
        text = rest;
    }
}

fn pair(text: &str) -> Option<((&str, &str), &str)> {
    let (key, rest) =
        quoted(text).or_else(|| text.split_at_checked(text.bytes().position(|byte| matches!(byte, b'=' | b' '))?))?;
    let rest = rest.strip_prefix('=')?;
    let (value, rest) = match quoted(rest) {
        Some((value, after)) if after.is_empty() || after.starts_with(' ') => (value, after),
        // Quotes inside the value lost their escapes in a paste.
        Some(_) => (rest, ""),
        None => rest.split_at_checked(bare_value_length(rest))?,
    };
    Some(((key, value), rest))
}

/// Up to the first space outside brackets.
fn bare_value_length(text: &str) -> usize {
    let mut depth = 0_usize;
    let end = text.bytes().position(|byte| {
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        byte == b' ' && depth == 0
    });
    end.unwrap_or(text.len())
}

pub(super) fn read_klog(message: &str, out: &mut Decoded) {
    static LOGR_MESSAGE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(" \"msg\"="));
    out.opens_block = message.ends_with("=<");
    if memchr::memchr2(b'"', b'\\', message.as_bytes()).is_none() {
        return out.text.push_str(message);
    }
    let (message, rest) = match quoted(message) {
        Some((message, rest)) if rest.is_empty() || pair(rest.trim_start()).is_some() => (message, rest),
        // Older logr output: `name "msg"="..." "error"="..."`.
        _ => LOGR_MESSAGE.find(message.as_bytes()).and_then(|at| message.split_at_checked(at)).unwrap_or((message, "")),
    };
    if rest.is_empty() {
        return unescape_into(message, &mut out.text);
    }
    flatten(message, pairs(rest).iter().copied(), out);
    if out.opens_block && out.text.ends_with('<') {
        out.text.pop();
    }
}

pub(super) fn read_logfmt(text: &str, out: &mut Decoded) {
    flatten("", pairs(text).iter().copied(), out);
}
