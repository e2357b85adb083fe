//! Points in time. The only file that knows chrono.

use std::fmt;
use std::str::FromStr;
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{DateTime, Datelike, NaiveDate, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const DAY: i64 = 86_400;
/// Times without a year are kept in this one, a leap year so that every date exists.
const PLACEHOLDER_YEAR: i32 = 2000;
/// The start of the year 10000, which RFC 3339 cannot write.
const END_OF_TIME: i64 = 253_402_300_800;

/// A time in UTC, to the second. Displays and serialises as RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub(crate) i64);

impl Timestamp {
    /// Seconds since 1970.
    pub fn unix_seconds(self) -> i64 {
        self.0
    }

    /// 0 if `earlier` is not earlier.
    pub(crate) fn seconds_since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0).max(0).unsigned_abs()
    }

    fn calendar(self) -> DateTime<Utc> {
        DateTime::from_timestamp(self.0, 0).unwrap_or_default()
    }

    /// Formats with `strftime` specifiers.
    pub(crate) fn format(self, pattern: &'static str) -> String {
        self.calendar().format(pattern).to_string()
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let seconds = time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
        Self(i64::try_from(seconds).unwrap_or(i64::MAX).min(END_OF_TIME - 1))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format("%Y-%m-%dT%H:%M:%SZ"))
    }
}

impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        DateTime::parse_from_rfc3339(text)
            .map(|time| Self(time.timestamp()))
            .map_err(|error| format!("{text:?} is not an RFC 3339 time: {error}"))
    }
}

/// An RFC 3339 time, in nanoseconds since 1970.
pub(crate) fn nanoseconds_of(text: &str) -> Option<i64> {
    DateTime::parse_from_rfc3339(text).ok()?.timestamp_nanos_opt()
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// A time as a log gave it, which may be without a year or zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Stamp {
    /// Since 1970, taking an unknown zone as UTC.
    pub seconds: i64,
    pub has_year: bool,
    pub has_zone: bool,
}

impl Stamp {
    /// `clock` is seconds since midnight and `offset` seconds east of UTC.
    pub fn civil(year: Option<i32>, month: u32, day: u32, clock: u32, offset: Option<i32>) -> Option<Self> {
        let date = NaiveDate::from_ymd_opt(year.unwrap_or(PLACEHOLDER_YEAR), month, day)?;
        let midnight = i64::from(date.to_epoch_days()) * DAY;
        let seconds = midnight + i64::from(clock) - i64::from(offset.unwrap_or(0));
        let stamp = Self::unix(seconds)?;
        Some(Self { has_year: year.is_some(), has_zone: offset.is_some(), ..stamp })
    }

    /// `None` in the first days of 1970, which programs print for "never".
    pub fn unix(seconds: i64) -> Option<Self> {
        (2 * DAY..END_OF_TIME).contains(&seconds).then_some(Self { seconds, has_year: true, has_zone: true })
    }

    /// Whether a time without a year is in July or later.
    pub fn in_second_half(self) -> bool {
        const JULY_OF_PLACEHOLDER_YEAR: i64 = 962_409_600;
        self.seconds >= JULY_OF_PLACEHOLDER_YEAR
    }

    /// Gives a missing year: the one that puts this time closest to `anchor`, preferring the past.
    pub fn resolve(self, anchor: Timestamp) -> Timestamp {
        const FURTHEST_AHEAD: i64 = 31 * DAY;
        if self.has_year {
            return Timestamp(self.seconds);
        }
        let time = Timestamp(self.seconds).calendar();
        let next_year = anchor.calendar().year() + 1;
        // Nine years back always reaches a 29 February.
        (next_year - 9..=next_year)
            .rev()
            .filter_map(|year| time.with_year(year))
            .map(|dated| Timestamp(dated.timestamp()))
            .find(|dated| dated.0 <= anchor.0 + FURTHEST_AHEAD)
            .unwrap_or(Timestamp(self.seconds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_year_survives_new_year_and_leap_days() {
        let resolve = |month, day, anchor: &str| {
            let stamp = Stamp::civil(None, month, day, 0, None).unwrap();
            stamp.resolve(anchor.parse().unwrap()).format("%F")
        };
        assert_eq!(resolve(12, 31, "2026-01-01T00:10:00Z"), "2025-12-31");
        assert_eq!(resolve(1, 1, "2025-12-31T23:50:00Z"), "2026-01-01");
        assert_eq!(resolve(2, 29, "2026-06-01T00:00:00Z"), "2024-02-29");
    }
}
