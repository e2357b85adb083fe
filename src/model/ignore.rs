//! A team's decision to hide an incident, and what came of it in one report.

use serde::{Deserialize, Serialize};

use super::Timestamp;

/// An `[[ignore]]` table of a settings file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ignore {
    pub id: String,
    pub namespace: Option<String>,
    /// `web`, or `deployment/web`.
    pub workload: Option<String>,
    pub reason: String,
    /// The last day on which it holds, in UTC, as `2027-03-01`.
    pub until: Option<String>,
    /// The name of the settings file, without its folder.
    pub file: String,
    pub line: usize,
}

impl Ignore {
    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        self.until.as_ref().is_some_and(|until| *until < now.format("%Y-%m-%d"))
    }
}

/// What an ignore did to a report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IgnoreOutcome {
    #[serde(flatten)]
    pub ignore: Ignore,
    pub state: IgnoreState,
    /// The incidents and notes that it matches. They are hidden only if it is `Applied`.
    pub incidents: u64,
    pub notes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum IgnoreState {
    Expired,
    /// What it matches has a symptom in another namespace, and so is shown.
    Overruled,
    Applied,
    Unmatched,
}
