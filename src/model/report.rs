//! The report as scripts see it. Fields may be added, never renamed or removed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::Timestamp;
use crate::model::ignore::IgnoreOutcome;

/// The `schema` of the reports that this version writes.
pub(crate) const SCHEMA: u32 = 1;

/// The result of a scan, already redacted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    pub schema: u32,
    /// Root causes, the one to look at first coming first.
    pub incidents: Vec<Incident>,
    /// What is true, but has no effect that the input shows. Notes do not count for the exit code.
    #[serde(default)]
    pub notes: Vec<Incident>,
    /// The recent rollouts, oldest first, whether or not trouble came with them.
    #[serde(default)]
    pub rollouts: Vec<Rollout>,
    /// Lines that are known to be harmless.
    pub harmless: Vec<Harmless>,
    /// Errors that no signature explains, most frequent first.
    pub unexplained: Vec<Unexplained>,
    /// What the logs wrote over time, in equal steps. Empty if they have no times.
    #[serde(default)]
    pub activity: Vec<Activity>,
    pub coverage: Coverage,
    /// How many incidents the severity and ignore filters removed.
    #[serde(default)]
    pub hidden: u64,
    /// What each ignore in the settings did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignores: Vec<IgnoreOutcome>,
    /// With a baseline: its open incidents that are no longer there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gone: Option<Vec<Incident>>,
}

/// One fault, with everything that it explains.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Incident {
    /// The signature's permanent id.
    pub id: String,
    pub reason: Option<String>,
    /// Identifies this occurrence across runs and pod restarts.
    pub key: String,
    pub title: String,
    pub summary: String,
    pub severity: Severity,
    pub status: Status,
    /// What shows the status, as a clause: "its pod is Ready now".
    pub status_because: Option<String>,
    /// How sure the diagnosis is, by its weakest step.
    #[serde(default)]
    pub confidence: Confidence,
    /// In words, what decides its place in the list, the weightiest first.
    #[serde(default)]
    pub ranked_by: Vec<String>,
    #[serde(default)]
    pub impact: Impact,
    /// The rollout that it began with.
    #[serde(default)]
    pub rollout: Option<Rollout>,
    /// A capped list; see `subject_count`.
    pub subjects: Vec<Subject>,
    pub subject_count: u64,
    /// Whether a limit makes `subject_count` a lower bound.
    pub subjects_at_least: bool,
    /// How many pods it was seen on. A pod's subject is its workload.
    pub pod_count: u64,
    pub values: BTreeMap<String, Vec<String>>,
    /// Records that matched the incident itself.
    pub count: u64,
    /// Its first sign, in its own records or in a symptom's.
    pub first_seen: Option<Timestamp>,
    /// When its last episode began. Later than `first_seen` if it had stopped and came back.
    #[serde(default)]
    pub since: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
    /// The parts of the times that the input did not give.
    pub time_assumed: Vec<TimePart>,
    /// For a recovered incident: from its first hit to its recovery, or else to its last hit.
    pub duration_seconds: Option<u64>,
    pub timeline: Vec<Bucket>,
    pub evidence: Vec<Evidence>,
    /// Each comes after the symptom that it follows from.
    pub symptoms: Vec<Symptom>,
    /// Other incidents that it may have led to, though the input does not show it.
    #[serde(default)]
    pub related: Vec<Related>,
    pub remediation: Vec<Step>,
    pub references: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
}

impl Incident {
    /// Whether it has not been shown to be over.
    pub fn is_open(&self) -> bool {
        self.status != Status::Recovered
    }
}

pub use crate::model::severity::Severity;

/// Whether an incident is still going on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    Recovered,
    /// The input cannot tell.
    #[default]
    Unknown,
    Ongoing,
}

/// How sure a diagnosis is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Confidence {
    /// Too little was seen to tell it from chance.
    Possible,
    /// A step rests on a name, on timing or on the end of a log, or the records do not say why.
    #[default]
    Likely,
    /// The records say why, and the input shows its status and every link.
    Confirmed,
}

/// What an open incident and its symptoms affect now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Impact {
    pub workloads: u64,
    pub pods: u64,
    /// Of the one workload, or of those that lack pods, where the input shows their replicas.
    pub pods_ready: Option<u64>,
    pub pods_wanted: Option<u64>,
    /// Workloads that are set up to call those.
    pub callers: u64,
    /// Where the input has an access log.
    pub failed_requests: Option<u64>,
    pub requests: Option<u64>,
}

/// A workload's move to its current revision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rollout {
    /// Of the kind `Release` if only Helm's history shows it.
    pub workload: Subject,
    pub kind: RolloutKind,
    /// A table of ReplicaSets gives no numbers.
    pub revision: Option<u64>,
    pub previous_revision: Option<u64>,
    pub time: Option<Timestamp>,
    /// Seconds before the capture, for a table that gives an age instead of a time.
    pub age_seconds: Option<u64>,
    /// A capped list of what the input shows to differ, the likeliest causes of trouble first.
    pub changes: Vec<FieldChange>,
    pub change_count: u64,
    /// The `kubernetes.io/change-cause` annotation, or Helm's description.
    pub cause: Option<String>,
    /// `Helm`, `Argo CD` or `Flux`.
    pub managed_by: Option<String>,
    /// Ready pods of earlier revisions, where the input shows them.
    pub old_pods_ready: Option<u64>,
    /// In an incident, what ties it to the rollout, as a clause: "only the new pods fail".
    pub because: Option<String>,
}

/// What a rollout did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RolloutKind {
    #[default]
    Update,
    /// It went back to a template that had run before.
    Rollback,
    /// `kubectl rollout restart`, and no other change.
    Restart,
}

/// One difference between two revisions. A value is `None` in the revision that lacks the field.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FieldChange {
    /// `None` for a field of the whole pod.
    pub container: Option<String>,
    /// `image`, `memory limit`, `variable DB_HOST`, `readiness probe` and so on.
    pub field: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// Another incident of the same report.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Related {
    pub id: String,
    pub key: String,
    pub title: String,
}

/// How something compares with the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Change {
    New,
    Worse,
    Same,
}

/// A part of a time that a log may leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TimePart {
    Year,
    Zone,
}

/// An object that an incident affects.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Subject {
    /// A Kubernetes kind, or `Component` for a program known only by name.
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

/// The hits in one stretch of time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bucket {
    pub start: Timestamp,
    pub seconds: u64,
    pub count: u64,
}

/// What all logs wrote in one stretch of time. The lines of a long log may be counted in a neighbouring stretch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Activity {
    pub start: Timestamp,
    pub seconds: u64,
    pub lines: u64,
    /// Lines at error level, and those of any level that show a fault. Harmless ones do not count.
    pub errors: u64,
    /// Where the input has an access log.
    pub requests: Option<u64>,
    pub failed_requests: Option<u64>,
}

/// An excerpt of one record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// A path, with `!` before an archive member, or `-` for standard input.
    pub source: String,
    /// 1-based, in the decompressed source.
    pub line: u64,
    #[serde(default)]
    pub time: Option<Timestamp>,
    /// Seconds before the capture, for a table that gives an age instead of a time.
    #[serde(default)]
    pub age_seconds: Option<u64>,
    pub text: String,
    /// The bytes of `text` that matched, as start and end.
    pub highlight: Option<(usize, usize)>,
    /// For a line of a log: up to three lines before it, without their headers.
    #[serde(default)]
    pub before: Vec<String>,
    /// And up to three after its first.
    #[serde(default)]
    pub after: Vec<String>,
    pub namespace: Option<String>,
    pub pod: Option<String>,
    pub container: Option<String>,
}

/// Something that an incident led to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Symptom {
    pub id: String,
    pub title: String,
    pub count: u64,
    /// Why it was linked: "names the same API group".
    pub because: String,
    /// 1 if it follows from the incident itself, 2 if from the nearest symptom above of depth 1, and so on.
    pub depth: u32,
    #[serde(default)]
    pub status: Status,
    /// A capped list; see `subject_count`.
    pub subjects: Vec<Subject>,
    #[serde(default)]
    pub subject_count: u64,
    /// When its last episode began.
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
    pub evidence: Option<Evidence>,
}

/// One step of a fix.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    pub text: String,
    /// Shell-quoted, one command a line. `<name>` stands for a value that the input did not give.
    pub command: Option<String>,
    pub destructive: bool,
    /// What a destructive step loses.
    pub destroys: Option<String>,
}

/// Lines of one kind that need no action.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Harmless {
    pub id: String,
    pub title: String,
    pub count: u64,
    /// Why it is harmless.
    pub summary: String,
}

/// Errors of one shape that no signature explains.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unexplained {
    /// The message with its variable parts as `<*>`.
    pub template: String,
    pub count: u64,
    pub example: Evidence,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
}

/// What was read, and what was not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coverage {
    pub files: u64,
    pub lines: u64,
    pub bytes: u64,
    /// How many objects of each kind were checked.
    #[serde(default)]
    pub objects: BTreeMap<String, u64>,
    /// Whether the input holds a whole cluster, namespace or node, and not only what a person picked out.
    #[serde(default)]
    pub snapshot: bool,
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
    pub time_assumed: Vec<TimePart>,
    /// Whether some of the input gives a year, which then also dates the times that lack one.
    #[serde(default)]
    pub has_year: bool,
    /// A capped list, incomplete entries first; `skipped_more` counts the rest.
    pub skipped: Vec<Skipped>,
    pub skipped_more: u64,
    /// Unexplained error records that did not fit in the table of templates.
    pub unexplained_more: u64,
    /// Records outside the namespace or time scope.
    pub out_of_scope: u64,
    /// In words, the detail that each limit left out without making the scan incomplete.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub capped: Vec<String>,
}

impl Coverage {
    /// False if the input was empty, or some of it was damaged, unreadable or cut by a limit.
    pub fn is_complete(&self) -> bool {
        self.lines > 0 && !self.skipped.iter().any(|skipped| skipped.incomplete)
    }
}

/// Input that was not read, or not whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    pub source: String,
    pub reason: String,
    /// True if evidence may be missing; false for a binary, a duplicate or a special file.
    pub incomplete: bool,
}

impl Skipped {
    /// The `source` of what concerns the scan as a whole, such as a limit, the scope or a signal.
    pub(crate) const ALL_INPUT: &str = "all input";

    pub(crate) fn concerns_all_input(&self) -> bool {
        // In a saved cluster, the file's name comes first.
        self.source.rsplit('/').next() == Some(Self::ALL_INPUT)
    }
}

/// A change to an incident while input is still arriving.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LiveEvent {
    pub event: LiveChange,
    pub incident: Incident,
}

/// What happened to an incident.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LiveChange {
    Opened,
    Updated,
    Recovered,
}
