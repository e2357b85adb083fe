//! Decides whether each finding goes on or is over, and whether it is an incident or only a note.

use super::aftermath::Aftermath;
use super::finding::{Note, Verdict};
use super::policy::*;
use super::recovery::Recoveries;
use super::{Case, Finding, present};
use crate::cluster::{Cluster, Health};
use crate::model::RecordKind;
use crate::model::report::{Confidence, Severity, Status};
use crate::signature::schema::Kind;

pub(super) fn assign(findings: &mut [Finding<'_>], recoveries: &Recoveries<'_>, case: Case<'_>) {
    for finding in findings {
        let mut verdict = match recoveries.after(finding).filter(|_| !finding.is_state()) {
            Some(recovered_at) => Verdict { recovered_at, ..recovered("a later line shows it working again") },
            None => status(finding, case.cluster),
        };
        if finding.episode.is_below_threshold && (verdict.status == Status::Recovered || has_passed(finding, case)) {
            verdict = if finding.episode.was_always_brief {
                Verdict { note: Some(Note::Blip), ..recovered("it was brief, and passed") }
            } else {
                Verdict { recovered_at: verdict.recovered_at, ..recovered("since then there has only been a blip") }
            };
        } else if verdict.status != Status::Recovered
            && let Some((note, because)) = why_only_a_note(finding, verdict.status, case.cluster)
        {
            (verdict.note, verdict.because) = (Some(note), Some(because.to_owned()));
        }
        finding.verdict = verdict;
    }
}

fn verdict(status: Status, because: impl Into<String>) -> Verdict {
    Verdict { status, because: Some(because.into()), ..Verdict::default() }
}

fn recovered(because: impl Into<String>) -> Verdict {
    verdict(Status::Recovered, because)
}

/// The present comes before history: the objects are asked first, and then the log.
fn status(finding: &Finding<'_>, cluster: &Cluster) -> Verdict {
    if let Some((status, because)) = finding.measurement.and_then(|measurement| measurement.status.as_ref()) {
        return verdict(*status, because);
    }
    if finding.signature.kind == Kind::Harmless {
        return recovered("it is harmless, and accounts for the errors around it");
    }
    if let Some(because) = present::why_past(finding, cluster) {
        return recovered(because);
    }
    let (presence, consequences) = (&finding.presence, finding.consequences);
    let kind = presence.object.as_ref().map(|object| object.kind.to_lowercase()).unwrap_or_default();
    // A controller or a node stays ready while what it serves is blocked.
    let would_be_unready = consequences.blocks_ready
        && presence.object.as_ref().is_some_and(|it| finding.parties.witness.as_ref() != Some(it) && !it.is("Node"));
    match presence.health {
        Health::Ready if would_be_unready => recovered(format!("its {kind} is ready now")),
        Health::Finished if !finding.is_state() || finding.pod().is_some() => {
            recovered(format!("its {kind} went on to succeed"))
        }
        _ if finding.is_state() => verdict(Status::Ongoing, "it is the present state"),
        Health::Gone => recovered(format!("its {kind} no longer exists")),
        Health::Ready => when_ready(finding, cluster).unwrap_or_else(|| recovered(format!("its {kind} is ready now"))),
        Health::NotReady => when_not_ready(finding, &kind, cluster),
        Health::Unknown | Health::Finished => when_unknown(finding, cluster),
    }
}

/// `None` if being ready settles it.
fn when_ready(finding: &Finding<'_>, cluster: &Cluster) -> Option<Verdict> {
    let Finding { episode, presence, consequences, .. } = finding;
    if finding.is_log() {
        let has_restarted_since = finding.hits.origin.previous || (consequences.exits && finding.signature.lasting);
        let goes_on = reaches_capture(finding).unwrap_or_else(|| !was_only_at_start(finding));
        return (goes_on && !has_restarted_since).then(|| when_unknown(finding, cluster));
    }
    if !consequences.unsettles {
        return Some(when_unknown(finding, cluster));
    }
    let object = presence.object.as_ref()?;
    let ago = cluster.pod_details(object, None).restarted_ago.max(presence.ago);
    let was_just_killed = matches!(finding.signature.kind, Kind::Cause | Kind::Operation)
        && (consequences.exits || object.is("Node"))
        && ago.is_some_and(|ago| ago < RECENT_RESTART);
    let is_flapping = episode.hits >= FLAPPING_HITS
        && episode.seconds > Some(FLAPPING_SECONDS)
        && presence.ago.is_some_and(|ago| ago < episode.overdue_after().clamp(QUIET_SECONDS, RECENT_RESTART));
    (was_just_killed || is_flapping)
        .then(|| verdict(Status::Unknown, "it is ready now, but this happened only minutes before the capture"))
}

fn when_not_ready(finding: &Finding<'_>, kind: &str, cluster: &Cluster) -> Verdict {
    let own = own_course(finding);
    let explains_it = finding.consequences.unsettles || finding.consequences.blocks_ready || finding.hits.is_fatal;
    let ended_last_run = finding.hits.origin.previous && finding.exits();
    // A container that keeps crashing has a newer previous run every five minutes.
    let is_on_utc = finding.span.as_ref().is_some_and(|span| !span.zone_assumed);
    if finding.in_snapshot && finding.hits.origin.previous && is_on_utc && finding.presence.ago > Some(HISTORY_SECONDS)
    {
        return recovered("its container has been running since");
    }
    match own.status {
        Status::Unknown if !finding.exits() && present::was_well_in_between(finding, cluster) => {
            recovered(format!("its {kind} was ready after it"))
        }
        Status::Unknown if explains_it => verdict(Status::Ongoing, format!("its {kind} is not ready")),
        Status::Recovered if ended_last_run => verdict(Status::Ongoing, format!("its {kind} is not ready")),
        _ => own,
    }
}

/// The subject does not tell, so the target, the finding's own course and its age must.
fn when_unknown(finding: &Finding<'_>, cluster: &Cluster) -> Verdict {
    let own = own_course(finding);
    let has_stopped = reaches_capture(finding) == Some(false);
    let is_history = |ago: &u64| *ago > HISTORY_SECONDS.max(finding.episode.over_after());
    // A process that died stays dead, however long ago that was.
    let may_last = finding.is_log() && (finding.exits() || finding.signature.lasting);
    match (&finding.presence.target, finding.presence.ago.filter(is_history)) {
        _ if own.status == Status::Recovered => own,
        (Some((target, Health::Ready)), _) if has_stopped || present::has_target_come_up(finding, cluster) => {
            recovered(format!("{}, which it called, is ready now", target.name))
        }
        (Some((target, Health::Gone)), _) if has_stopped && finding.in_snapshot => {
            recovered(format!("{}, which it called, no longer exists", target.name))
        }
        (_, Some(ago)) if finding.in_snapshot && has_stopped && !may_last => {
            recovered(format!("it last happened {} before the capture", in_words(ago)))
        }
        _ => own,
    }
}

/// What its own log, or its own repetition, shows.
fn own_course(finding: &Finding<'_>) -> Verdict {
    let Finding { episode, aftermath, .. } = finding;
    let (quiet, allowed) = match finding.hits.kind {
        RecordKind::Log | RecordKind::Command => (aftermath.seconds, REPEATING_SECONDS),
        RecordKind::Event => (finding.presence.ago, EVENT_UPDATE_SECONDS),
        RecordKind::State | RecordKind::LastState => (None, 0),
    };
    match quiet {
        Some(quiet) if quiet > episode.over_after() && finding.is_log() && quiet_can_end(finding) => {
            recovered(format!("its log went on for {} without it", in_words(quiet)))
        }
        Some(quiet) if quiet <= episode.overdue_after().max(allowed) && episode.is_repeating() => {
            verdict(Status::Ongoing, "it is still repeating at the end of the input")
        }
        _ => Verdict::default(),
    }
}

fn quiet_can_end(finding: &Finding<'_>) -> bool {
    let (hits, after) = (finding.hits, finding.aftermath.after);
    // Nothing retries a rejected command.
    let is_command = hits.kind == RecordKind::Command || (finding.consequences.stays && hits.origin.pod.is_none());
    let is_busy = after.seconds >= BUSY_SECONDS;
    if finding.signature.lasting {
        return !is_command && finding.consequences.exits && is_busy;
    }
    !is_command && (after.calm_seconds() >= CALM_SECONDS || is_busy)
}

/// Whether its hits run up to the capture. `None` without times.
fn reaches_capture(finding: &Finding<'_>) -> Option<bool> {
    let Finding { episode, aftermath, .. } = finding;
    let ago = finding.presence.ago?;
    let due = episode.overdue_after().max(if finding.is_log() { QUIET_SECONDS } else { EVENT_UPDATE_SECONDS });
    let ends_its_log = episode.is_repeating() && aftermath.seconds.is_some_and(|quiet| quiet <= due);
    if !ends_its_log {
        return Some(ago <= due);
    }
    // What went on to the end of its log was probably cut off by the collector, the more so the longer it had lasted.
    let due = due.max(episode.seconds.unwrap_or(0).min(COLLECTING_SECONDS));
    let may_be_local_time =
        finding.span.as_ref().is_some_and(|span| span.zone_assumed) && ago <= WIDEST_ZONE_OFFSET + due;
    Some(ago <= due || (may_be_local_time && (ago + CLOCK_SKEW) % ZONE_STEP <= QUIET_SECONDS))
}

/// For a log without times.
fn was_only_at_start(finding: &Finding<'_>) -> bool {
    let aftermath = finding.aftermath;
    finding.in_snapshot && aftermath.lines_after >= aftermath.lines_before.saturating_mul(2).max(LINES_AFTER_START)
}

/// Whether the input shows that something below its threshold is over. The bar is lower than for a recovery.
fn has_passed(finding: &Finding<'_>, case: Case<'_>) -> bool {
    let Finding { episode, aftermath, presence, .. } = finding;
    let is_replaced = finding.pod().is_some_and(|pod| case.cluster.is_replaced(pod));
    if finding.is_state() {
        let is_collected = case.scanned.sources.in_snapshot(finding.hits.section.source);
        return is_collected || is_replaced || (finding.in_snapshot && finding.hits.age.is_some());
    }
    // A burst has passed once it has been over for as long as it lasted.
    let is_over_after = |quiet: u64| {
        episode.hits < BURST_HITS || quiet >= episode.seconds.unwrap_or(0).clamp(CLOCK_SKEW, QUIET_SECONDS)
    };
    if is_replaced {
        return true;
    }
    if presence.health == Health::Ready {
        return !finding.is_log() || presence.ago.is_none_or(is_over_after);
    }
    // Where the log was busy and calm before, a stray error that did not stop it is one of many in a day.
    let needed = if aftermath.before.calm_seconds() >= BUSY_SECONDS { 1 } else { CALM_SECONDS_AFTER_BLIP };
    !finding.hits.is_fatal && aftermath.after.calm_seconds() >= needed && aftermath.seconds.is_some_and(is_over_after)
}

/// An excerpt was chosen by a person, so whatever is in it is reported. In a snapshot, a line needs corroboration.
fn why_only_a_note(finding: &Finding<'_>, status: Status, cluster: &Cluster) -> Option<(Note, &'static str)> {
    if finding.is_suspicion() {
        return Some((Note::Suspicion, "nothing in the input fails because of it"));
    }
    if let Some(because) = present::why_unneeded(finding, cluster) {
        return Some((Note::NoEffect, because));
    }
    if !finding.in_snapshot || finding.is_state() || has_effect(finding, status) {
        return None;
    }
    Some(match finding.presence.health {
        Health::Ready => (Note::NoEffect, "what it is about is ready, and nothing is shown to fail because of it"),
        _ => (Note::NoEffect, "nothing is shown to fail because of it"),
    })
}

fn has_effect(finding: &Finding<'_>, status: Status) -> bool {
    let Finding { episode, presence, consequences, signature, .. } = finding;
    let is_unhealthy = presence.health == Health::NotReady;
    if is_unhealthy && (status == Status::Ongoing || !finding.is_log()) {
        return true;
    }
    let is_current = reaches_capture(finding).unwrap_or(finding.aftermath.lines_after < LINES_AFTER_START);
    if let Some(measurement) = finding.measurement {
        // Controllers and node agents log errors in bulk while they work well.
        let is_application = finding.pod().is_some() && finding.values("unconfirmed").next().is_none();
        let is_failing_work = is_application && is_current && signature.severity > Severity::Warning;
        return measurement.is_effect || (is_failing_work && measurement.confidence > Confidence::Possible);
    }
    // `when_ready` has found that it flaps, or was just killed. One failed probe is how many a pod starts.
    if presence.health == Health::Ready && !finding.is_log() && consequences.unsettles {
        return signature.kind == Kind::Cause || episode.is_persistent();
    }
    if signature.severity == Severity::Warning || episode.is_below_threshold {
        return false;
    }
    let Aftermath { seconds, after, lines_after, .. } = finding.aftermath;
    let is_last_word =
        if seconds.is_some() { after.calm_seconds() } else { lines_after as i64 } < CALM_SECONDS_AFTER_BLIP;
    let may_be_dead =
        presence.health != Health::Ready && finding.parties.witness.is_some() && !finding.hits.origin.previous;
    let has_died = finding.exits() && may_be_dead && is_last_word;
    let is_decisive = finding.says_why() && signature.kind != Kind::Fallback && is_last_word;
    let has_sick_target = matches!(presence.target, Some((_, Health::NotReady)));
    has_died
        || (is_unhealthy && is_decisive)
        || (status == Status::Ongoing && presence.health == Health::Unknown && episode.is_persistent())
        || (is_current && (episode.is_persistent() || has_sick_target || (is_decisive && presence.ago.is_some())))
}

pub(super) fn in_words(seconds: u64) -> String {
    match seconds / 60 {
        minutes @ ..120 => format!("{minutes} minutes"),
        minutes @ ..2880 => format!("{} hours", minutes / 60),
        minutes => format!("{} days", minutes / 1440),
    }
}
