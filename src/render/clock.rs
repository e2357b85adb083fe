//! Writes times without claiming a year or zone that the input did not give.

use super::words::counted;
use crate::model::Timestamp;
use crate::model::report::{Coverage, Evidence, Incident, Report, Status, TimePart};

const DAY: i64 = 86_400;

#[derive(Clone, Copy)]
pub(super) struct Clock {
    /// The one day that the report's heading names, if it names only one. Times on it need no date.
    day: Option<i64>,
    /// Whether the year is known even of times that were written without one.
    has_year: bool,
    /// Whether every time of the input came with a zone.
    has_zone: bool,
    /// When the input ends, if it was all captured at once.
    end: Option<Timestamp>,
}

fn day_of(time: Timestamp) -> i64 {
    time.unix_seconds().div_euclid(DAY)
}

/// When its last episode began.
pub(super) fn onset(incident: &Incident) -> Option<Timestamp> {
    incident.since.or(incident.first_seen)
}

fn zone(assumed: &[TimePart]) -> &'static str {
    if assumed.contains(&TimePart::Zone) { "" } else { " UTC" }
}

impl Clock {
    pub fn of(report: &Report) -> Self {
        let (first, last) = (report.coverage.first_seen.map(day_of), report.coverage.last_seen.map(day_of));
        Self { day: first.filter(|_| first == last), ..Self::dated(&report.coverage) }
    }

    /// Always gives the date.
    pub fn dated(coverage: &Coverage) -> Self {
        Self {
            day: None,
            has_year: coverage.has_year,
            has_zone: !coverage.time_assumed.contains(&TimePart::Zone),
            end: coverage.last_seen.filter(|_| coverage.snapshot || coverage.files <= 1),
        }
    }

    /// For a live announcement, whose date is understood.
    pub fn on_day_of(time: Timestamp) -> Self {
        Self { day: Some(day_of(time)), has_year: false, has_zone: false, end: None }
    }

    /// The time that the input covers.
    pub fn covered(coverage: &Coverage) -> Option<String> {
        Self::dated(coverage).span(coverage.first_seen, coverage.last_seen, &coverage.time_assumed)
    }

    pub fn bare(self, time: Timestamp, assumed: &[TimePart]) -> String {
        time.format(if self.day == Some(day_of(time)) {
            "%H:%M:%S"
        } else if assumed.contains(&TimePart::Year) && !self.has_year {
            "%b %-d %H:%M:%S"
        } else {
            "%Y-%m-%d %H:%M:%S"
        })
    }

    pub fn time(self, time: Timestamp, assumed: &[TimePart]) -> String {
        self.bare(time, assumed) + zone(assumed)
    }

    pub fn span(self, first: Option<Timestamp>, last: Option<Timestamp>, assumed: &[TimePart]) -> Option<String> {
        let (first, last) = (first.or(last)?, last.or(first)?);
        if first == last {
            return Some(self.time(first, assumed));
        }
        Some(format!(
            "{} to {}",
            self.bare(first, assumed),
            Self { day: Some(day_of(first)), ..self }.time(last, assumed)
        ))
    }

    /// When an incident was seen, and for how long if it is over.
    pub fn seen(self, incident: &Incident) -> Option<String> {
        let span = self.span(incident.first_seen, incident.last_seen, &incident.time_assumed)?;
        Some(match incident.duration_seconds.filter(|&seconds| seconds > 0 && incident.status == Status::Recovered) {
            Some(seconds) => format!("{span}, lasted {}", duration(seconds)),
            None => span,
        })
    }

    /// For how long an open incident has gone on, in seconds.
    pub fn running_for(self, incident: &Incident) -> Option<u64> {
        let is_comparable = self.has_zone || incident.time_assumed.contains(&TimePart::Zone);
        let end = self.end.filter(|_| incident.status == Status::Ongoing && is_comparable).max(incident.last_seen)?;
        Some(end.seconds_since(onset(incident)?)).filter(|&seconds| seconds > 0)
    }

    /// When a line was written. A table of kubectl gives only an age.
    pub fn of_evidence(self, evidence: &Evidence) -> Option<String> {
        let time = evidence.time.map(|time| self.bare(time, &[TimePart::Year]));
        time.or_else(|| evidence.age_seconds.map(|age| format!("{} ago", duration(age))))
    }
}

pub(super) fn duration(seconds: u64) -> String {
    match seconds {
        0..120 => counted(seconds, "second"),
        120..7200 => counted(seconds / 60, "minute"),
        7200..172_800 => counted(seconds / 3600, "hour"),
        _ => counted(seconds / 86_400, "day"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assumed_year_or_zone_is_left_out() {
        let (first, last) = ("2026-03-01T23:59:00Z".parse().ok(), "2026-03-02T00:01:00Z".parse().ok());
        let span = |assumed| Clock::dated(&Coverage::default()).span(first, last, assumed).unwrap();
        assert_eq!(span(&[]), "2026-03-01 23:59:00 to 2026-03-02 00:01:00 UTC");
        assert_eq!(span(&[TimePart::Zone]), "2026-03-01 23:59:00 to 2026-03-02 00:01:00");
        assert_eq!(span(&[TimePart::Year, TimePart::Zone]), "Mar 1 23:59:00 to Mar 2 00:01:00");
    }

    #[test]
    fn a_year_from_one_file_dates_the_others() {
        let (first_seen, time_assumed) = ("2026-03-01T23:59:00Z".parse().ok(), vec![TimePart::Year, TimePart::Zone]);
        let coverage = Coverage { first_seen, time_assumed, has_year: true, ..Coverage::default() };
        assert_eq!(Clock::covered(&coverage).unwrap(), "2026-03-01 23:59:00");
    }

    #[test]
    fn durations_use_one_unit() {
        assert_eq!([1, 120, 3725, 90_000].map(duration), ["1 second", "2 minutes", "62 minutes", "25 hours"]);
    }
}
