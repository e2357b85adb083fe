//! What `timeline` gives: what began, ended and changed, in order.

use serde::Serialize;

use super::Timestamp;
use super::report::{Activity, Coverage, Rollout, Severity, Subject};

/// What happened in the time that the input covers, already masked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct History {
    /// Oldest first. Those without a time or an age come last.
    pub entries: Vec<Entry>,
    /// As in the report.
    pub activity: Vec<Activity>,
    /// How many changes to objects are not listed, because they came long before the logs or passed a limit.
    pub earlier: u64,
    /// How many incidents were hidden, as in the report.
    pub hidden: u64,
    pub coverage: Coverage,
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Entry {
    pub time: Option<Timestamp>,
    /// Whether `time` comes from an age, or from the line before one that has no time.
    pub is_estimate: bool,
    /// Seconds before the capture, if the input gives only that.
    pub age_seconds: Option<u64>,
    pub kind: EntryKind,
    pub text: String,
    pub subject: Option<Subject>,
    /// How many subjects it has, or how many like restarts within a minute it stands for.
    pub count: u64,
    pub incident: Option<IncidentRef>,
    /// For a workload's latest rollout, what it changed.
    pub rollout: Option<Rollout>,
}

/// The incident or note that an entry belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct IncidentRef {
    /// What `show` takes. Notes are numbered on from the incidents.
    pub number: usize,
    pub id: String,
    pub key: String,
    pub severity: Severity,
}

/// At one and the same second, entries come in this order: a change before what it may have caused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EntryKind {
    Node,
    Rollout,
    Scaling,
    Onset,
    /// It began again after a pause.
    Relapse,
    Symptom,
    Note,
    Restart,
    /// Its last hit before a pause.
    Pause,
    Recovery,
}
