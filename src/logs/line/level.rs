//! How loggers spell a level: as a word, a letter or a number.

use crate::model::Level;

/// The level that a word in a line names, in any case.
pub(super) fn named(word: &str) -> Option<Level> {
    let mut lower = [0; 11];
    let lower = lower.get_mut(..word.len())?;
    lower.copy_from_slice(word.as_bytes());
    lower.make_ascii_lowercase();
    Some(match &*lower {
        b"info" | b"inf" | b"information" | b"notice" | b"note" => Level::Info,
        b"debug" | b"debu" | b"dbg" | b"trace" | b"vrb" => Level::Info,
        b"warn" | b"warning" | b"wrn" => Level::Warning,
        b"error" | b"erro" | b"err" | b"severe" | b"crit" | b"critical" | b"dpanic" => Level::Error,
        b"fatal" | b"fata" | b"ftl" | b"panic" | b"emerg" => Level::Fatal,
        _ => return None,
    })
}

/// The level in a field that is known to hold one, where words that are common in prose count too.
pub(crate) fn in_field(value: &str) -> Option<Level> {
    let is_any = |words: [&str; 2]| words.iter().any(|word| word.eq_ignore_ascii_case(value));
    named(value)
        .or_else(|| is_any(["alert", "emergency"]).then_some(Level::Error))
        .or_else(|| is_any(["verbose", "default"]).then_some(Level::Info))
}

/// The `level` of pino and bunyan (10 to 60), and of Monolog (100 to 600).
pub(super) fn of_number(number: &str) -> Option<Level> {
    Some(match number.parse::<u16>().ok()? {
        40 | 300 => Level::Warning,
        50 | 400 | 500 | 550 | 600 => Level::Error,
        60 => Level::Fatal,
        10 | 20 | 30 | 100 | 200 | 250 => Level::Info,
        _ => return None,
    })
}

/// A syslog priority, of which the journal's `PRIORITY` is the last three bits.
pub(super) fn of_priority(priority: &str) -> Option<Level> {
    Some(match priority.parse::<u8>().ok()? % 8 {
        0..=3 => Level::Error,
        4 => Level::Warning,
        _ => Level::Info,
    })
}

/// OpenTelemetry's `SeverityNumber`.
pub(super) fn of_severity_number(number: &str) -> Option<Level> {
    match number.parse::<u8>().ok()? {
        1..=12 => Some(Level::Info),
        13..=16 => Some(Level::Warning),
        17..=24 => Some(Level::Error),
        _ => None,
    }
}
