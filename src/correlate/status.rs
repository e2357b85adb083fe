//! Decides whether each finding is going on, over, or too brief to matter.

use std::collections::BTreeMap;

use super::finding::Finding;
use super::recovery::Recoveries;
use super::run::{Run, runs};
use super::scanned::LONGEST_PASTE;
use super::{Scanned, Timeline, present};
use crate::cluster::Health;
use crate::evidence::{HitGroup, Tick};
use crate::model::report::Status;
use crate::model::{ObjectRef, RecordKind, Timestamp};
use crate::signature::Database;
use crate::signature::schema::Kind;

/// Quiet shows recovery once it has lasted this long, and this many times the fault's own rhythm.
const QUIET_SECONDS: u64 = 120;
const QUIET_RHYTHMS: u64 = 5;
/// And only if the writer went on for this many lines.
const QUIET_LINES: u64 = 10;
const FEW_HITS: u64 = 5;
/// A Ready pod that ended this recently may be about to end again.
const RECENT_RESTART: u64 = 15 * 60;
/// An event that does not affect readiness is over once it is this old.
const OLD_EVENT: u64 = 30 * 60;

/// A young state in more input than this was caught in passing, not pasted for a reason.
const LONGEST_POINTED_PASTE: u64 = 60;

struct Verdict {
    status: Status,
    because: Option<String>,
}

fn verdict(status: Status, because: &str) -> Verdict {
    Verdict { status, because: Some(because.to_owned()) }
}

const UNKNOWN: Verdict = Verdict { status: Status::Unknown, because: None };

struct Judge<'a> {
    database: &'a Database,
    scanned: &'a Scanned,
    timeline: &'a Timeline,
    /// How far each container or program that has hits went on logging, over all its files.
    logged_until: BTreeMap<Writer<'a>, Timestamp>,
}

type Writer<'a> = [Option<&'a str>; 4];

fn writer(origin: &crate::model::Origin) -> Option<Writer<'_>> {
    let names = [&origin.pod, &origin.container, &origin.component, &origin.node].map(Option::as_deref);
    (origin.pod.is_some() || origin.component.is_some()).then_some(names)
}

/// What a log did after a finding's last hit.
#[derive(Clone, Copy, Default)]
struct Afterwards {
    seconds: Option<u64>,
    lines: u64,
}

pub(super) fn judge(
    findings: &mut [Finding<'_>],
    hit_groups: &[&HitGroup],
    database: &Database,
    scanned: &Scanned,
    timeline: &Timeline,
) {
    let mut judge = Judge { database, scanned, timeline, logged_until: BTreeMap::new() };
    let mut writers: Vec<_> = hit_groups.iter().filter_map(|hits| writer(&hits.origin)).collect();
    writers.sort_unstable();
    for (start, stream) in scanned.tally.streams.iter() {
        let place = writer(&stream.origin).and_then(|writer| writers.binary_search(&writer).ok());
        if let (Some(place), Some(time)) = (place, judge.time_of(start.source, stream.last)) {
            judge.logged_until.entry(writers[place]).and_modify(|until| *until = time.max(*until)).or_insert(time);
        }
    }
    let recoveries = Recoveries::new(hit_groups, scanned, timeline);
    for members in runs(findings) {
        let run = Run::of(members.iter().map(|&index| &findings[index]));
        for index in members {
            let finding = &mut findings[index];
            let recovery = recoveries.after(finding, database);
            let Verdict { status, because } = match recovery {
                Some(_) if finding.hits.kind != RecordKind::State => {
                    verdict(Status::Recovered, "a later line shows it working again")
                }
                _ => judge.status(finding, &run),
            };
            (finding.status, finding.status_because, finding.recovered_at) = (status, because, recovery.flatten());
            finding.is_noise =
                run.is_below_threshold && (status == Status::Recovered || judge.has_passed(finding, &run));
            if finding.is_noise {
                (finding.status, finding.status_because) =
                    (Status::Recovered, Some("it was brief, and passed".to_owned()));
            } else if let Some(because) = present::why_unneeded(finding, &scanned.cluster) {
                (finding.is_noise, finding.status) = (true, Status::Recovered);
                finding.status_because = Some(because.to_owned());
            }
        }
    }
    continue_overflows(findings);
}

/// The hits past the limit stop where the kept ones start. That is no recovery if those go on to an open one unbroken.
fn continue_overflows(findings: &mut [Finding<'_>]) {
    for index in 0..findings.len() {
        let overflow = &findings[index];
        let fell_silent = overflow.is_log() && !overflow.is_open() && overflow.recovered_at.is_none();
        if overflow.hits.is_overflow
            && fell_silent
            && let Some(open) = open_sequel(overflow, findings)
        {
            let (status, because) = (open.status, open.status_because.clone());
            let overflow = &mut findings[index];
            (overflow.status, overflow.status_because, overflow.is_noise) = (status, because, false);
        }
    }
}

/// The first open finding that like ones in the same log lead on to, from the end of `earlier` and with no quiet between.
fn open_sequel<'f, 'a>(earlier: &Finding<'a>, findings: &'f [Finding<'a>]) -> Option<&'f Finding<'a>> {
    let end = earlier.span.as_ref()?.last;
    let alike = findings.iter().filter(|kept| {
        (kept.hits.topic, kept.hits.stream) == (earlier.hits.topic, earlier.hits.stream)
            && earlier.group.iter().zip(&kept.group).all(|(ours, theirs)| ours.is_none() || ours == theirs)
    });
    // What was going on beside it says nothing of it.
    let mut later: Vec<_> =
        alike.filter_map(|kept| Some((kept.span.as_ref().filter(|span| span.first >= end)?, kept))).collect();
    later.sort_by_key(|(span, _)| span.first);
    let mut reached = end;
    for (span, kept) in later {
        if span.first.0 > reached.0.saturating_add_unsigned(QUIET_SECONDS) {
            break;
        }
        if kept.is_open() {
            return Some(kept);
        }
        reached = reached.max(span.last);
    }
    None
}

impl Judge<'_> {
    fn time_of(&self, source: u32, tick: Option<Tick>) -> Option<Timestamp> {
        Some(self.timeline.resolve(source, tick?.1?))
    }

    /// The object whose present state speaks for a finding, and that state.
    fn health<'f>(&self, finding: &'f Finding<'_>) -> Option<(&'f ObjectRef, Health)> {
        let (cluster, who) = (&self.scanned.cluster, &finding.who);
        let writer = who.writer.iter().filter(|_| who.about.is_none());
        let known = who.about.iter().chain(&who.named).chain(writer).map(|object| (object, cluster.health(object)));
        let mut known = known.filter(|(_, health)| *health != Health::Unknown);
        match (known.next()?, &who.workload) {
            // A controller's log names pods that it failed to create, which were never there.
            ((_, Health::Gone), Some(workload)) if finding.is_log() && cluster.health(workload) == Health::NotReady => {
                Some((workload, Health::NotReady))
            }
            ((object, Health::Gone), _) if who.named.as_ref() == Some(object) => None,
            // A pod that logs to the end of the input came after the list.
            ((object, Health::Gone), _)
                if who.writer.as_ref() == Some(object)
                    && self.seconds_before_capture(finding) <= Some(QUIET_SECONDS) =>
            {
                None
            }
            (known, _) => Some(known),
        }
    }

    fn seconds_before_capture(&self, finding: &Finding<'_>) -> Option<u64> {
        let by_clock =
            || Some(self.timeline.newest?.0.saturating_sub(finding.span.as_ref()?.last.0).max(0).unsigned_abs());
        finding.hits.age.map(|age| age.last).or_else(by_clock)
    }

    fn status(&self, finding: &Finding<'_>, run: &Run) -> Verdict {
        let consequences = self.database.consequences(finding.id);
        let is_old = self.scanned.lines > LONGEST_PASTE && self.seconds_before_capture(finding) > Some(RECENT_RESTART);
        if let Some(because) = present::why_past(finding, is_old, &self.scanned.cluster) {
            return verdict(Status::Recovered, because);
        }
        let Some((object, health)) = self.health(finding) else {
            return self.old_event(finding, run).unwrap_or_else(|| self.status_without_facts(finding, run));
        };
        let kind = object.kind.to_lowercase();
        let ready = || verdict(Status::Recovered, &format!("its {kind} is ready now"));
        // A controller or node stays Ready while what it serves is blocked.
        let is_what_is_blocked = finding.who.writer.as_ref() != Some(object) && !object.is("Node");
        match (health, finding.hits.kind) {
            (Health::Ready, _) if consequences.blocks_ready && is_what_is_blocked => ready(),
            (_, RecordKind::State) => verdict(Status::Ongoing, "it is the present state"),
            (Health::Gone, _) => verdict(Status::Recovered, &format!("its {kind} no longer exists")),
            (Health::Finished, _) => verdict(Status::Recovered, &format!("its {kind} went on to succeed")),
            (Health::Ready, _) => self.status_when_ready(finding, object, run).unwrap_or_else(ready),
            _ => match self.status_without_facts(finding, run) {
                Verdict { status: Status::Unknown, .. } if consequences.unsettles || consequences.blocks_ready => {
                    verdict(Status::Ongoing, &format!("its {kind} is not ready"))
                }
                Verdict { status: Status::Recovered, .. } if finding.hits.origin.previous && consequences.exits => {
                    verdict(Status::Ongoing, &format!("its {kind} is not ready"))
                }
                verdict => verdict,
            },
        }
    }

    /// An event that stopped long before a whole dump was taken is over. One in a paste was pasted for a reason.
    fn old_event(&self, finding: &Finding<'_>, run: &Run) -> Option<Verdict> {
        let is_in_dump = finding.hits.kind == RecordKind::Event && self.scanned.lines > LONGEST_PASTE;
        let ago = self.seconds_before_capture(finding).filter(|_| is_in_dump)?;
        (ago > OLD_EVENT.max(QUIET_RHYTHMS.saturating_mul(run.rhythm)))
            .then(|| verdict(Status::Recovered, &format!("it last happened {} before the capture", minutes(ago))))
    }

    /// `None` if being Ready settles it.
    fn status_when_ready(&self, finding: &Finding<'_>, object: &ObjectRef, run: &Run) -> Option<Verdict> {
        let consequences = self.database.consequences(finding.id);
        let ago = self.seconds_before_capture(finding);
        if finding.is_log() {
            let has_restarted_since = finding.hits.origin.previous || (consequences.exits && finding.signature.lasting);
            let is_quiet = ago.is_some_and(|ago| ago > QUIET_SECONDS.max(2 * run.rhythm).min(RECENT_RESTART));
            let is_quiet = is_quiet || (ago.is_none() && self.was_only_at_start(finding));
            return (!has_restarted_since && !is_quiet).then(|| self.status_without_facts(finding, run));
        }
        if !consequences.unsettles {
            return Some(self.old_event(finding, run).unwrap_or_else(|| self.status_without_facts(finding, run)));
        }
        let restarted_ago = self.scanned.cluster.pod_details(object, None).restarted_ago;
        let says_why = matches!(finding.signature.kind, Kind::Cause | Kind::Operation);
        let is_fresh = restarted_ago.max(ago).is_some_and(|ago| ago < RECENT_RESTART);
        let is_flapping = run.repeats >= 5
            && run.seconds > Some(300)
            && ago.is_some_and(|ago| ago < run.rhythm.saturating_mul(2).clamp(60, RECENT_RESTART));
        let may_recur = (says_why && is_fresh && (consequences.exits || object.is("Node"))) || is_flapping;
        may_recur
            .then(|| verdict(Status::Unknown, "it is ready now, but this happened only minutes before the capture"))
    }

    /// Without times: whether all hits are in the first third of a log that then goes on at length.
    fn was_only_at_start(&self, finding: &Finding<'_>) -> bool {
        let (start, last) = (finding.hits.stream, finding.hits.last_at.line);
        let (before, after) = (last.saturating_sub(start.line), self.scanned.end_of(start).saturating_sub(last));
        !finding.signature.lasting && after >= before.saturating_mul(2).max(3 * QUIET_LINES)
    }

    fn status_without_facts(&self, finding: &Finding<'_>, run: &Run) -> Verdict {
        let pause = run.rhythm.saturating_mul(2);
        let is_repeating = run.repeats >= 3 && run.seconds >= Some(10);
        let repeating = || verdict(Status::Ongoing, "it is still repeating at the end of the input");
        match finding.hits.kind {
            RecordKind::State => return verdict(Status::Ongoing, "it is the present state"),
            RecordKind::LastState => return UNKNOWN,
            RecordKind::Event
                if is_repeating && self.seconds_before_capture(finding).is_some_and(|ago| ago <= pause.max(300)) =>
            {
                return repeating();
            }
            RecordKind::Event => return UNKNOWN,
            RecordKind::Log | RecordKind::Command => {}
        }
        let Afterwards { seconds: Some(quiet), lines } = self.afterwards(finding, true) else { return UNKNOWN };
        if quiet > QUIET_SECONDS.max(QUIET_RHYTHMS.saturating_mul(run.rhythm))
            && lines >= QUIET_LINES
            && self.quiet_can_end(finding, lines)
        {
            return verdict(Status::Recovered, &format!("its log went on for {} without it", minutes(quiet)));
        }
        let since_last = self.afterwards(finding, false).seconds;
        if is_repeating && since_last.is_some_and(|quiet| quiet <= pause.max(10)) { repeating() } else { UNKNOWN }
    }

    /// Whether `lines` more lines without the fault would mean anything.
    fn quiet_can_end(&self, finding: &Finding<'_>, lines: u64) -> bool {
        let (hits, consequences) = (finding.hits, self.database.consequences(finding.id));
        let Some(stream) = self.scanned.tally.streams.get(hits.stream) else { return false };
        // In a stream of several pods, the others go on whatever has become of this one.
        let has_fallen_silent = (consequences.exits || hits.is_fatal)
            && hits.origin.pod.is_some()
            && stream.last_writer.as_ref().and_then(|last| last.pod.as_ref()) != hits.origin.pod.as_ref();
        let is_rejected_command = hits.kind == RecordKind::Command || (consequences.stays && hits.origin.pod.is_none());
        let ends_in_errors =
            stream.last_trouble.zip(stream.last).is_some_and(|(trouble, last)| trouble.0 + QUIET_LINES > last.0);
        let fails_in_other_words = ends_in_errors && stream.unexplained >= lines / 2;
        // A process that says why it exits, and then logs at length, has started after all.
        let has_started = consequences.exits && lines >= 10 * QUIET_LINES;
        !has_fallen_silent
            && !is_rejected_command
            && !fails_in_other_words
            && (!finding.signature.lasting || has_started)
    }

    /// With `quietly`, a paste counts only from its last error of any kind: it may be excerpts from different hours.
    fn afterwards(&self, finding: &Finding<'_>, quietly: bool) -> Afterwards {
        let (hits, source) = (finding.hits, finding.hits.stream.source);
        let Some(stream) = self.scanned.tally.streams.get(hits.stream) else { return Afterwards::default() };
        let (mut line, mut time) = (hits.last_at.line, finding.span.as_ref().map(|span| span.last));
        if quietly && self.scanned.is_paste(source) && self.scanned.lines <= LONGEST_PASTE {
            line = stream.last_trouble.map_or(line, |(last, _)| last.max(line));
            time = time.max(self.time_of(source, stream.last_trouble));
        }
        let (first, last) = (self.time_of(source, stream.first), self.time_of(source, stream.last));
        let mut lines = match stream.last {
            // Exports often come newest first.
            Some(_) if last.is_some() && first > last && !self.scanned.is_paste(source) => {
                hits.first_at.line.saturating_sub(hits.stream.line + 1)
            }
            Some((last, _)) => last.saturating_sub(line),
            None => self.scanned.end_of(hits.stream).saturating_sub(line),
        };
        let mut end = first.max(last);
        if let Some(&later) =
            writer(&hits.origin).and_then(|writer| self.logged_until.get(&writer)).filter(|&&later| Some(later) > end)
        {
            (end, lines) = (Some(later), lines.max(10 * QUIET_LINES));
        }
        // A line in local time after lines in UTC may seem hours later.
        let ends_with_zone = stream.last.and_then(|(_, time)| time).map(|time| time.has_zone);
        let is_comparable = finding.span.as_ref().is_some_and(|span| ends_with_zone != Some(span.zone_assumed))
            || lines >= 10 * QUIET_LINES;
        Afterwards {
            seconds: end
                .zip(time)
                .filter(|_| is_comparable)
                .map(|(end, time)| end.0.saturating_sub(time.0).max(0).unsigned_abs()),
            lines,
        }
    }

    /// Whether the input shows that something brief is over, by a lower bar than recovery.
    fn has_passed(&self, finding: &Finding<'_>, run: &Run) -> bool {
        let is_replaced = |pod| finding.hits.kind != RecordKind::State && self.scanned.cluster.is_replaced(pod);
        if finding.pod().is_some_and(is_replaced) {
            return true;
        }
        // A burst has passed once it has been over for as long as it lasted.
        let is_over_after =
            |seconds: u64| run.repeats < FEW_HITS || seconds >= run.seconds.unwrap_or(0).clamp(5, QUIET_SECONDS);
        if self.health(finding).is_some_and(|(_, health)| health == Health::Ready) {
            return !finding.is_log() || self.seconds_before_capture(finding).is_none_or(is_over_after);
        }
        if finding.hits.kind == RecordKind::State {
            return self.scanned.lines > LONGEST_POINTED_PASTE;
        }
        let is_whole_log = !self.scanned.is_paste(finding.hits.stream.source);
        let Afterwards { seconds, lines } = self.afterwards(finding, true);
        let went_on = match seconds {
            Some(seconds) => {
                let has_lines = (lines >= 3 * QUIET_LINES && seconds >= 5)
                    || (lines >= 3 && seconds >= QUIET_SECONDS)
                    || (is_whole_log && lines >= QUIET_LINES);
                has_lines && is_over_after(seconds)
            }
            None => lines >= 10 * QUIET_LINES,
        };
        finding.is_log() && went_on && !finding.hits.is_fatal
    }
}

fn minutes(seconds: u64) -> String {
    match seconds / 60 {
        minutes @ ..120 => format!("{minutes} minutes"),
        minutes => format!("{} hours", minutes / 60),
    }
}
