//! What `show` gives: the lines behind one entry of a report.

use serde::{Deserialize, Serialize};

use super::Timestamp;

/// What an excerpt is about, and how much it holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ExcerptHeading {
    /// The signature's id. An unexplained error has none.
    pub id: Option<String>,
    /// The incidents that the lines come from. An id may stand for several.
    pub keys: Vec<String>,
    /// For an unexplained error, its template.
    pub title: String,
    /// How many records are its own, and how many its symptoms'. A stack trace is one record.
    pub records: u64,
    pub symptom_records: u64,
    /// Why lines may be missing.
    pub gaps: Vec<String>,
    /// False if no time in the input has a year, so that the years of the lines are a guess.
    pub has_year: bool,
    /// The characters of the longest label with its line number.
    #[serde(skip)]
    pub(crate) widest_place: usize,
}

/// One line of the input, masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Line {
    /// Its own, or else that of the line before it.
    pub time: Option<Timestamp>,
    pub source: String,
    /// 1-based, in the decompressed source.
    pub line: u64,
    /// A short name: the pod and container that wrote it, or else the file.
    pub label: String,
    pub role: Role,
    /// The signature that it counts for.
    pub id: Option<String>,
    /// Lines before it in its source are left out.
    pub follows_gap: bool,
    pub text: String,
}

/// Why a line is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// It is part of what was asked for.
    Hit,
    Symptom,
    Context,
}

/// The lines behind an incident. They are read once, in order of time; those without a time come last.
#[non_exhaustive]
pub struct Excerpt {
    pub heading: ExcerptHeading,
    pub lines: Box<dyn Iterator<Item = std::io::Result<Line>> + Send>,
}
