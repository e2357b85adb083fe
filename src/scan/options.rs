//! What a caller can ask of a scan, and what it can hear back while the scan runs.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use crate::logs::clock;
use crate::model::Timestamp;
use crate::model::ignore::Ignore;
use crate::model::report::{LiveEvent, Report, Severity};
use crate::redact::Redactor;

pub(super) const DAY: i64 = 86_400;

/// How to scan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScanOptions {
    /// Threads that match; 0 chooses by the number of cores. The report is the same for any number.
    pub threads: usize,
    /// Keep reading files as they grow, until [`Observer::should_stop`].
    pub follow: bool,
    /// Leave out records that name another namespace.
    pub namespace: Option<String>,
    pub since: Option<TimeBound>,
    pub until: Option<TimeBound>,
    /// Hide incidents below this severity.
    pub min_severity: Severity,
    /// Hide incidents with these ids.
    pub ignore: Vec<String>,
    /// Hide what these match, and say so in the report.
    pub ignores: Vec<Ignore>,
    /// Mask secrets. On by default.
    pub redact: bool,
    /// Give addresses, hosts and e-mail addresses stable aliases.
    pub anonymize: bool,
    /// A report from before a change, to compare with.
    pub baseline: Option<Report>,
    /// The kubeconfig context that suggested commands must carry.
    pub context: Option<String>,
    /// The kubeconfig file that suggested commands must carry.
    pub kubeconfig: Option<String>,
    /// The present time, which dates logs that give no year anywhere, and tells whether an ignore has expired.
    pub now: Timestamp,
    pub(crate) chunk_size: usize,
}

impl Default for ScanOptions {
    fn default() -> Self {
        Self {
            threads: 0,
            follow: false,
            namespace: None,
            since: None,
            until: None,
            min_severity: Severity::Warning,
            ignore: Vec::new(),
            ignores: Vec::new(),
            redact: true,
            anonymize: false,
            baseline: None,
            context: None,
            kubeconfig: None,
            now: SystemTime::now().into(),
            chunk_size: 512 << 10,
        }
    }
}

/// One end of the time to look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeBound {
    At(Timestamp),
    /// This long before the newest record; when following, before [`ScanOptions::now`].
    Ago(Duration),
    /// Seconds after midnight, on the last day on which the input covers that time.
    TimeOfDay(u32),
}

impl TimeBound {
    /// The time, with a duration or a time of day counted back from `end`.
    pub fn counted_from(self, end: Timestamp) -> Timestamp {
        match self {
            Self::At(time) => time,
            Self::Ago(duration) => Timestamp(end.0.saturating_sub_unsigned(duration.as_secs()).max(0)),
            Self::TimeOfDay(seconds) => Timestamp(end.0 - (end.0 - i64::from(seconds)).rem_euclid(DAY)),
        }
    }
}

/// As `from_str` reads it.
impl fmt::Display for TimeBound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::At(time) => time.fmt(f),
            Self::Ago(duration) => match duration.as_secs() {
                seconds if seconds % 3600 == 0 => write!(f, "{}h", seconds / 3600),
                seconds if seconds % 60 == 0 => write!(f, "{}m", seconds / 60),
                seconds => write!(f, "{seconds}s"),
            },
            Self::TimeOfDay(seconds) => {
                f.write_str(&Timestamp(seconds.into()).format(if seconds % 60 == 0 { "%H:%M" } else { "%H:%M:%S" }))
            }
        }
    }
}

impl ScanOptions {
    /// Masks text as a report's is masked.
    pub fn mask(&self, text: &str) -> String {
        self.redactor().text(text).into_owned()
    }

    pub(crate) fn redactor(&self) -> Redactor {
        Redactor { mask_secrets: self.redact, anonymize: self.anonymize }
    }

    /// Whether `since` comes after `until`, whatever the input holds.
    pub fn has_empty_time_range(&self) -> bool {
        match self.since.zip(self.until) {
            Some((TimeBound::At(since), TimeBound::At(until))) => since > until,
            Some((TimeBound::Ago(since), TimeBound::Ago(until))) => since < until,
            _ => false,
        }
    }
}

/// Reads `15m`, `2h30m`, `10:02`, `2026-03-01`, `2026-03-01 10:00` or RFC 3339. A time without a zone is UTC.
impl FromStr for TimeBound {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = |ending: &&str| match clock::iso(&format!("{text}{ending}")) {
            Some((time, "")) => Some(Self::At(Timestamp(time.seconds))),
            _ => None,
        };
        let ago = clock::duration(text).map(|seconds| Self::Ago(Duration::from_secs(seconds)));
        ago.or_else(|| ["", ":00", " 00:00:00"].iter().find_map(time)).or_else(|| time_of_day(text)).ok_or_else(|| {
            "expected a duration such as 15m or 2h, or a time such as 10:02 or 2026-03-01T10:00:00Z".to_owned()
        })
    }
}

/// `9:05` or `10:02:14`, with or without a zone.
fn time_of_day(text: &str) -> Option<TimeBound> {
    let (clock, zone) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != ':').unwrap_or(text.len()));
    let seconds = if clock.matches(':').count() == 1 { ":00" } else { "" };
    let whole = format!("2000-01-02T{:0>8}{zone}", format!("{clock}{seconds}"));
    let (time, _) = clock::iso(&whole).filter(|(_, rest)| rest.is_empty() && clock.len() >= "9:05".len())?;
    Some(TimeBound::TimeOfDay(time.seconds.rem_euclid(DAY) as u32))
}

/// How far a scan has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    pub lines: u64,
    /// Bytes of the inputs as stored, so before decompression.
    pub bytes_read: u64,
    /// Unknown for a pipe.
    pub bytes_total: Option<u64>,
}

/// Hears from a running scan, on the thread that called it. `()` is an observer that does nothing.
pub trait Observer {
    /// Called a few times a second.
    fn progress(&mut self, _progress: Progress) {}

    /// Whether to work out live events, which costs a report every half second.
    fn wants_events(&self) -> bool {
        false
    }

    /// An incident opened, changed or recovered while input is still coming.
    fn event(&mut self, _event: &LiveEvent) {}

    /// Asked a few times a second. True ends the scan with a report of what was read, marked as incomplete.
    fn should_stop(&self) -> bool {
        false
    }
}

impl Observer for () {}
