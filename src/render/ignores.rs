//! Says what the settings hid and why, and which of their ignores need attention.

use super::explore::inert_text;
use super::fit::cut_end;
use super::words::counted;
use crate::model::ignore::{Ignore, IgnoreOutcome, IgnoreState};
use crate::model::report::Report;

const UNMATCHED_NAMED: usize = 5;
const LONGEST_REASON: usize = 200;

/// How many incidents `--min-severity` and `--ignore` hid.
pub(super) fn hidden_by_flags(report: &Report) -> u64 {
    let applied = report.ignores.iter().filter(|it| it.state == IgnoreState::Applied);
    applied.fold(report.hidden, |rest, outcome| rest.saturating_sub(outcome.incidents))
}

/// Expired ones come first. Each is safe to print.
pub(super) fn sentences(report: &Report) -> Vec<String> {
    let mut outcomes: Vec<_> = report.ignores.iter().collect();
    outcomes.sort_by_key(|outcome| outcome.state);
    let (unmatched, others): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(|it| it.state == IgnoreState::Unmatched);
    let all = others.into_iter().map(sentence).chain(matching_nothing(&unmatched));
    all.map(|sentence| inert_text(&sentence).replace(['\n', '\t'], " ")).collect()
}

fn named(Ignore { id, namespace, workload, .. }: &Ignore) -> String {
    let workload = workload.as_ref().map(|workload| format!(" of {workload}")).unwrap_or_default();
    let namespace = namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
    format!("{id}{workload}{namespace}")
}

fn sentence(IgnoreOutcome { ignore, state, incidents, notes }: &IgnoreOutcome) -> String {
    let (name, place) = (named(ignore), format!("{}:{}", ignore.file, ignore.line));
    let reason = cut_end(&ignore.reason, LONGEST_REASON);
    let until = ignore.until.as_deref().unwrap_or_default();
    match state {
        IgnoreState::Expired if incidents + notes > 0 => {
            format!("{name} is shown again, as its ignore expired after {until} ({place}: {reason})")
        }
        IgnoreState::Expired => format!("the ignore of {name} expired after {until} ({place})"),
        IgnoreState::Overruled => format!("{name} is shown despite {place}, as it reaches another namespace"),
        _ => {
            let what = match (*incidents, *notes) {
                (0, 0) => String::new(),
                (_, 0) => format!(" ({})", counted(*incidents, "incident")),
                (0, _) => format!(" ({})", counted(*notes, "note")),
                _ => format!(" ({}, {})", counted(*incidents, "incident"), counted(*notes, "note")),
            };
            let until = if until.is_empty() { String::new() } else { format!(" until {until}") };
            format!("{name}{what} hidden{until} by {place}: {reason}")
        }
    }
}

fn matching_nothing(outcomes: &[&IgnoreOutcome]) -> Option<String> {
    let name = |it: &&IgnoreOutcome| format!("{} ({}:{})", named(&it.ignore), it.ignore.file, it.ignore.line);
    let names: Vec<_> = outcomes.iter().take(UNMATCHED_NAMED).map(name).collect();
    match outcomes.len() {
        0 => None,
        1 => Some(format!("the ignore of {} matches nothing", names[0])),
        count if count > names.len() => Some(format!("{count} ignores match nothing, such as {}", names.join(", "))),
        count => Some(format!("{count} ignores match nothing: {}", names.join(", "))),
    }
}
