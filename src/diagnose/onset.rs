//! Whether the times of a cause and a symptom fit.

use super::Finding;
use super::policy::*;
use super::relation::{Relation, is_same_excerpt, is_same_log};
use crate::model::report::Status;
use crate::signature::schema::Kind;

/// Seconds on one scale: the clock, or the negative of an age.
#[derive(Clone, Copy)]
struct Times {
    first: i64,
    /// Of the last episode.
    onset: i64,
    last: i64,
    /// Its recovery, or else its last hit.
    end: i64,
}

/// Ages are not compared with clock times, since the time of the capture is seldom known.
fn on_one_scale(a: &Finding<'_>, b: &Finding<'_>) -> Option<(Times, Times)> {
    let by_clock = |finding: &Finding<'_>| {
        let span = finding.span.as_ref()?;
        let end = finding.verdict.recovered_at.unwrap_or(span.last).max(span.last);
        Some(Times { first: span.first.0, onset: finding.onset()?.0, last: span.last.0, end: end.0 })
    };
    let by_age = |finding: &Finding<'_>| {
        // A table's age is that of the object, not of its state.
        let age = finding.hits.age.filter(|_| !finding.is_state())?;
        let (first, last) = (0_i64.saturating_sub_unsigned(age.first), 0_i64.saturating_sub_unsigned(age.last));
        Some(Times { first, onset: first, last, end: last })
    };
    by_clock(a).zip(by_clock(b)).or_else(|| by_age(a).zip(by_age(b)))
}

fn is_before(earlier: i64, later: i64, tolerance: u64) -> bool {
    earlier.saturating_add_unsigned(tolerance) < later
}

/// Whether the input shows that a cause was not yet there at some earlier time. A crashed container's log starts anew
/// with each run, a cut log starts in the middle, and a pod's events and states go when the pod is replaced.
fn was_absent_at(cause: &Finding<'_>, time: i64) -> bool {
    // A log that was cut in the middle of a fault may show the symptom before the cause's next retry.
    let first = cause.span.as_ref().map_or(time, |span| span.first.0);
    let covers = |start: i64| {
        is_before(start, time, LEAD_SECONDS)
            || (!is_before(time, start, LEAD_SECONDS) && is_before(start, first, THRESHOLD_GAP))
    };
    let is_covered = || cause.aftermath.start.is_some_and(|start| covers(start.0));
    if cause.is_log() { is_covered() } else { cause.pod().is_none() && !cause.exits() }
}

/// Whether a symptom began well before what is to be its cause or its root. `by_cluster`: the path between them has a
/// step that rests on nothing but their times.
pub(super) fn is_too_early(cause: &Finding<'_>, symptom: &Finding<'_>, by_cluster: bool) -> bool {
    let Some((from, to)) = on_one_scale(cause, symptom) else { return false };
    let are_open = cause.is_open() && symptom.is_open();
    // People paste excerpts from different moments of one fault.
    let is_pasted = are_open && is_same_excerpt(cause, symptom) && cause.aftermath.before.calm_seconds() < CALM_SECONDS;
    // A pod is not ready from its creation on, before any step of its start has had time to fail.
    let is_own_state = symptom.is_state() && cause.workload().is_some() && cause.workload() == symptom.workload();
    let is_strict =
        was_absent_at(cause, to.onset) || (by_cluster && !(are_open && (cause.exits() || cause.is_state())));
    is_strict && !is_pasted && !is_own_state && is_before(to.onset, from.first, LEAD_SECONDS)
}

/// `is_open`: whether the cause is to be taken as going on.
pub(super) fn fits(cause: &Finding<'_>, is_open: bool, symptom: &Finding<'_>, relation: &Relation) -> bool {
    // A cause that has ended explains nothing that goes on.
    if (!is_open && symptom.verdict.status == Status::Ongoing) || was_outlived(cause, symptom) {
        return false;
    }
    let is_cluster = *relation == Relation::Cluster;
    // What passed elsewhere while a cause went on did not depend on it.
    if !relation.is_own() && cause.in_snapshot && cause.is_open() && !symptom.is_open() {
        return false;
    }
    let is_excused = cause.signature.kind == Kind::Harmless && is_same_log(cause, symptom);
    let Some((from, to)) = on_one_scale(cause, symptom) else { return is_open || is_excused || !symptom.is_open() };
    let is_far = is_before(from.last, to.first, SAME_LOG_SECONDS) || is_before(to.last, from.first, SAME_LOG_SECONDS);
    let shares_only_a_log =
        matches!(relation, Relation::Log | Relation::Paste) && cause.hits.section == symptom.hits.section;
    let ended_first = !symptom.is_open() && is_before(to.last, from.first, CLOCK_SKEW) && !relation.is_own();
    if (shares_only_a_log && is_far && cause.is_log() && !cause.signature.lasting)
        || ended_first
        || is_too_early(cause, symptom, is_cluster)
    {
        return false;
    }
    let is_shown_to_last = cause.signature.lasting || cause.verdict.status == Status::Ongoing || !cause.is_log();
    let goes_on = is_open && (is_shown_to_last || !is_cluster || is_same_excerpt(cause, symptom));
    goes_on || !is_before(from.end, if symptom.is_open() { to.last } else { to.onset }, LAG_SECONDS)
}

/// Whether a process got over an error, and died of something else later in the same log.
pub(super) fn was_outlived(error: &Finding<'_>, exit: &Finding<'_>) -> bool {
    let dying = DYING_SECONDS.max(error.episode.overdue_after());
    let comes_later =
        error.span.as_ref().zip(exit.span.as_ref()).is_some_and(|(a, b)| is_before(a.last.0, b.first.0, dying));
    error.is_log()
        && exit.is_log()
        && is_same_log(error, exit)
        && exit.exits()
        && comes_later
        && !error.hits.is_fatal
        && error.aftermath.after.calm_seconds() >= CALM_SECONDS_AFTER_BLIP
}

/// Whether one event began when another stopped, and has gone on for longer than the other would take to repeat.
/// A symptom replaces nothing: `Failed: Error: ImagePullBackOff` outlasts the `Failed` that says why.
pub(super) fn replaces(new: &Finding<'_>, old: &Finding<'_>) -> bool {
    let has_taken_over = |(new, old): (Times, Times)| {
        !is_before(new.first, old.last, CLOCK_SKEW) && is_before(old.last, new.last, EVENT_UPDATE_SECONDS)
    };
    new.says_why() && on_one_scale(new, old).is_some_and(has_taken_over)
}

/// Whether two findings began within minutes of each other.
pub(super) fn began_together(a: &Finding<'_>, b: &Finding<'_>) -> bool {
    on_one_scale(a, b).is_some_and(|(a, b)| a.onset.abs_diff(b.onset) <= LEAD_SECONDS)
}
