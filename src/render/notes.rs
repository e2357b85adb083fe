//! Words the notes, which are true but have no effect that the input shows.

use super::clock::Clock;
use super::words::{self, counted};
use crate::model::report::{Incident, Report};

/// With more passed notes than this, they share one line.
const PASSED_LISTED: usize = 2;

pub(super) fn open_first(report: &Report) -> Vec<&Incident> {
    let mut notes: Vec<_> = report.notes.iter().collect();
    notes.sort_by_key(|note| !note.is_open());
    notes
}

/// Its summary, and why it is only a note.
pub(super) fn with_reason(note: &Incident) -> String {
    match &note.status_because {
        Some(because) => format!("{} ({because})", note.summary.trim_end_matches('.')),
        None => note.summary.clone(),
    }
}

/// A line for each of the first `limit` open notes, and then for those that passed.
pub(super) fn briefly(report: &Report, limit: usize, clock: Clock) -> Vec<String> {
    let (open, passed): (Vec<_>, Vec<_>) = report.notes.iter().partition(|note| note.is_open());
    let mut lines: Vec<_> = open.iter().take(limit).map(|note| note.summary.clone()).collect();
    if open.len() > limit {
        lines.push(format!("and {} (-v)", counted(open.len() - limit, "more open note")));
    }
    let last_at = |note: &Incident| Some(format!(", last at {}", clock.bare(note.last_seen?, &note.time_assumed)));
    if passed.len() <= PASSED_LISTED {
        lines.extend(passed.iter().map(|note| words::named(note) + &last_at(note).unwrap_or_default()));
    } else if let Some(latest) = passed.iter().max_by_key(|note| note.last_seen) {
        lines.push(format!("{} passed{} (-v)", counted(passed.len(), "blip"), last_at(latest).unwrap_or_default()));
    }
    lines
}
