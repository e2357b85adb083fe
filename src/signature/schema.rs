//! The signature file format, which `docs/signatures.md` explains. The build script reads this file too.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use crate::model::severity::Severity;

/// The newest format that this version reads.
pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct File {
    pub format: u32,
    pub signature: Vec<Signature>,
    pub advice: Vec<Advice>,
    pub reason: Vec<Reason>,
    pub effect: Vec<Effect>,
    pub value: Vec<ValueRule>,
    pub peer: Vec<Peer>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Signature {
    pub id: String,
    pub kind: Kind,
    pub severity: Severity,
    pub title: String,
    pub summary: String,
    pub detail: String,
    #[serde(rename = "match")]
    pub patterns: Vec<Pattern>,
    pub unless: Vec<Pattern>,
    pub extract: Vec<Pattern>,
    pub set: BTreeMap<String, String>,
    pub only: Vec<Only>,
    pub level: Option<LeastLevel>,
    pub subject: Option<SubjectRule>,
    pub group_by: Vec<String>,
    pub threshold: Option<Threshold>,
    pub lasting: bool,
    pub counts: Counts,
    pub recovery: Vec<Pattern>,
    pub reasons: Vec<String>,
    pub because: Vec<Because>,
    pub is: Vec<String>,
    pub causes: Vec<String>,
    pub borrow: Vec<String>,
    pub supersedes: Vec<String>,
    pub steps: Vec<Step>,
    pub references: Vec<String>,
    pub examples: Vec<String>,
    pub near_misses: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    #[default]
    Cause,
    Harmless,
    /// A collector's note that it could not get a log.
    MissingData,
    Operation,
    Symptom,
    Fallback,
}

/// Where a `missing-data` hit must stand to be a gap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Counts {
    #[default]
    Anywhere,
    /// With no time of its own, and not between the lines of a log.
    OutsideLogs,
    /// In an input with no other output.
    Alone,
}

impl Kind {
    /// Higher says more.
    pub fn specificity(self) -> u8 {
        match self {
            Self::Cause | Self::Harmless | Self::MissingData => 3,
            Self::Operation => 2,
            Self::Symptom => 1,
            Self::Fallback => 0,
        }
    }

    pub fn is_fault(self) -> bool {
        !matches!(self, Self::Harmless | Self::MissingData)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Cause => "cause",
            Self::Harmless => "harmless",
            Self::MissingData => "missing-data",
            Self::Operation => "operation",
            Self::Symptom => "symptom",
            Self::Fallback => "fallback",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Only {
    Log,
    Command,
    Event,
    State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LeastLevel {
    Warning,
    Error,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SubjectRule {
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Threshold {
    pub count: u64,
    pub seconds: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Because {
    pub reason: String,
    #[serde(rename = "match")]
    pub patterns: Vec<Pattern>,
    pub says: String,
    /// Effects that a hit is only when it has this reason.
    pub is: Vec<String>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Step {
    pub text: String,
    pub command: Option<String>,
    pub destroys: Option<String>,
    /// It ends the trouble whatever the cause, so it is kept when its signature is folded under one.
    pub way_out: bool,
    pub when: BTreeMap<String, Pattern>,
    pub unless: BTreeMap<String, Pattern>,
    #[serde(rename = "use")]
    pub include: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Advice {
    pub id: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reason {
    pub id: String,
    pub family: String,
    pub says: String,
    #[serde(rename = "match")]
    pub patterns: Vec<Pattern>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Effect {
    pub id: String,
    pub means: String,
    pub shares: Vec<String>,
    pub then: Vec<String>,
    /// It cannot go on while its subject is Ready.
    pub blocks_ready: bool,
    /// Its subject is not Ready while it goes on, but may be in between.
    pub unsettles: bool,
    /// Nothing retries it, so a log that goes on does not show that it is over.
    pub stays: bool,
    /// Its subject's process ends.
    pub exits: bool,
    /// Shows that it is over, for every signature that is or causes it.
    pub recovery: Vec<Pattern>,
}

/// Values that are looked for in every hit. The first pattern to match gives them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ValueRule {
    #[serde(rename = "match")]
    pub patterns: Vec<Pattern>,
}

/// The program that usually listens on some ports.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Peer {
    pub name: String,
    pub ports: Vec<u16>,
    /// What its workload or log file is usually called.
    pub service: String,
}

impl Signature {
    pub fn all_patterns(&self) -> impl Iterator<Item = &Pattern> {
        let of_reasons = self.because.iter().flat_map(|because| &because.patterns);
        self.patterns.iter().chain(&self.extract).chain(of_reasons).chain(&self.unless).chain(&self.recovery)
    }

    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().chain(self.because.iter().flat_map(|because| &because.steps))
    }
}
