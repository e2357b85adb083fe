//! How long a request took, in the many units that logs use.

pub(super) const SECOND: f64 = 1e6;
pub(super) const MILLISECOND: f64 = 1e3;
pub(super) const MICROSECOND: f64 = 1.0;
pub(super) const NANOSECOND: f64 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Duration {
    pub microseconds: u64,
    /// Without a unit, it can only be compared with others from the same log.
    pub has_unit: bool,
}

impl Duration {
    /// A unit in the text wins over `unit`, which is in microseconds.
    pub(super) fn parse(text: &str, unit: Option<f64>) -> Option<Self> {
        // No request takes 100,000 ms, and Go logs its durations as whole nanoseconds.
        const LEAST_NANOSECONDS: f64 = 1e5;
        let new = |microseconds: f64, has_unit| Self { microseconds: microseconds.round() as u64, has_unit };
        let Ok(number) = text.parse::<f64>() else { return Some(new(with_units(text)?, true)) };
        let guess = if number >= LEAST_NANOSECONDS { NANOSECOND } else { MILLISECOND };
        (number >= 0.0).then(|| new(number * unit.unwrap_or(guess), unit.is_some()))
    }
}

/// `12ms`, `0.3 s` or `1m2.5s`, in microseconds.
fn with_units(mut text: &str) -> Option<f64> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = None;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(|c| !is_numeric(c))?);
        let (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        let unit = match unit.trim() {
            "h" => 3600.0 * SECOND,
            "m" => 60.0 * SECOND,
            "s" => SECOND,
            "ms" => MILLISECOND,
            "us" | "µs" | "μs" => MICROSECOND,
            "ns" => NANOSECOND,
            _ => return None,
        };
        (total, text) = (Some(total.unwrap_or(0.0) + number.parse::<f64>().ok()? * unit), rest);
    }
    total
}
