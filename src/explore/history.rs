//! Puts onsets, recoveries and changes to the cluster in one order.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use super::changes;
use super::trace::{Trace, scan_with_traces};
use crate::evidence::{Change, Scanned, Scope, Span, Timeline};
use crate::input::Input;
use crate::matching::Signatures;
use crate::model::history::{Entry, EntryKind, History, IncidentRef};
use crate::model::report::{Incident, Subject};
use crate::model::{Stamp, Timestamp};
use crate::scan::{Examined, Observer, ScanOptions};

/// In seconds. The kubelet backs off to five minutes, so a shorter gap between hits is no pause.
const PAUSE: u64 = 6 * 60;
/// A fault that pauses more often has a rhythm, and its pauses are no news.
const MOST_PAUSES: usize = 3;
/// Like changes that come this close are one entry: replicas restart together, and an object and its event agree.
const SAME_CHANGE: u64 = 60;
/// A change this long before the first log line may still be what caused it.
const LEAD: i64 = 3600;

/// What began, ended and changed in the inputs, in order.
pub fn history(
    signatures: &Signatures,
    inputs: Vec<Input>,
    options: &ScanOptions,
    observer: &mut dyn Observer,
) -> io::Result<History> {
    let (Examined { report, scanned, scope }, traces) = scan_with_traces(signatures, inputs, options, observer)?;
    let timeline = scanned.timeline(options.now);
    let mut by_incident = BTreeMap::<_, Vec<_>>::new();
    traces.iter().for_each(|trace| by_incident.entry(&trace.incident_key).or_default().push(trace));

    let captured = scope.captured.or(timeline.newest);
    let estimate = |trace: &Trace| estimated_onset(trace, captured, &scanned, &timeline);
    let mut entries = Vec::new();
    for (place, incident) in report.incidents.iter().chain(&report.notes).enumerate() {
        let traces = by_incident.get(&incident.key).map_or(&[][..], Vec::as_slice);
        entries.extend(course(incident, place + 1, place >= report.incidents.len(), traces, &estimate));
    }
    let changed = changes::all(&scanned).into_iter().filter(|change| is_in_scope(change, &scope));
    let mut changed: Vec<_> = changed.map(|change| entry_of(change, &timeline, options)).collect();
    // The report knows more of a workload's latest rollout than that there was one.
    for rollout in report.rollouts.iter().map(changes::rollout) {
        changed.retain(|it| (it.kind, &it.subject) != (rollout.kind, &rollout.subject) || !are_close(it, &rollout));
        let is_too_early = rollout.time.and_then(|time| Stamp::unix(time.0)).is_some_and(|it| scope.is_too_early(it));
        entries.extend((!is_too_early).then_some(rollout));
    }
    entries.append(&mut changed);

    for entry in entries.iter_mut().filter(|entry| entry.time.is_none()) {
        entry.time = captured.zip(entry.age_seconds).map(|(captured, age)| before(captured, age));
        entry.is_estimate = entry.time.is_some();
    }
    // An event that began before the window, and went on in it, keeps its onset.
    entries.retain(|entry| entry.time.and_then(|time| Stamp::unix(time.0)).is_none_or(|time| !scope.is_too_late(time)));
    let known = entries.len();
    if let Some(first) = report.coverage.first_seen.filter(|_| scope.since.is_none() && has_logs(&scanned)) {
        entries.retain(|entry| entry.incident.is_some() || entry.time.is_none_or(|time| time.0 >= first.0 - LEAD));
    }
    let earlier = (known - entries.len()) as u64 + scanned.tally.changes.dropped;
    entries.sort_by_key(|it| (it.time.is_none(), it.time, Reverse(it.age_seconds), it.kind));
    Ok(History {
        entries: folded(entries),
        activity: report.activity,
        earlier,
        hidden: report.hidden,
        coverage: report.coverage,
    })
}

fn has_logs(scanned: &Scanned) -> bool {
    scanned.tally.logs.iter().any(|(.., log)| log.times.0.is_some())
}

fn before(time: Timestamp, seconds: u64) -> Timestamp {
    Timestamp(time.0.saturating_sub_unsigned(seconds))
}

/// For a finding without times: by its age, or for a panic at the end of a log, by the last line that has a time.
fn estimated_onset(
    trace: &Trace,
    captured: Option<Timestamp>,
    scanned: &Scanned,
    timeline: &Timeline,
) -> Option<Timestamp> {
    if let Some(age) = trace.age {
        return captured.map(|captured| before(captured, age));
    }
    let sample = trace.samples.first().filter(|_| trace.span.is_none() && trace.object.is_none())?;
    let log = scanned.tally.logs.get(trace.section, &sample.origin).filter(|it| it.last_timed_line < sample.at.line)?;
    Some(log.times.0?.1.resolve(timeline.anchor(trace.section.source)))
}

/// An incident's onset, pauses, symptoms and recovery.
fn course(
    incident: &Incident,
    number: usize,
    is_note: bool,
    traces: &[&Trace],
    estimate: &dyn Fn(&Trace) -> Option<Timestamp>,
) -> Vec<Entry> {
    let Incident { id, key, severity, .. } = incident;
    let entry = |kind, time, text: &str| Entry {
        time,
        is_estimate: false,
        age_seconds: None,
        kind,
        text: text.to_owned(),
        subject: incident.subjects.first().cloned(),
        count: incident.subject_count.max(1),
        rollout: None,
        incident: Some(IncidentRef { number, id: id.clone(), key: key.clone(), severity: *severity }),
    };
    let began = |kind, time: Option<Timestamp>, text: &str, of_id: Option<&str>| {
        let own = traces.iter().filter(|trace| of_id.is_none_or(|id| trace.id == id));
        let earliest = own.clone().filter_map(|trace| estimate(trace)).chain(time).min();
        let age_seconds = own.filter_map(|trace| trace.age).max().filter(|_| time.is_none() || earliest != time);
        Entry { is_estimate: earliest != time, age_seconds, ..entry(kind, earliest, text) }
    };
    if is_note {
        return vec![began(EntryKind::Note, incident.first_seen, &incident.title, None)];
    }
    let mut entries = vec![began(EntryKind::Onset, incident.first_seen, &incident.title, None)];
    let spans = traces.iter().filter_map(|trace| trace.span.as_ref());
    for (stopped, resumed) in Span::union(spans).map(|span| pauses(&span, incident.since)).unwrap_or_default() {
        entries.push(entry(EntryKind::Pause, Some(stopped), &incident.title));
        entries.push(entry(EntryKind::Relapse, Some(resumed), &incident.title));
    }
    for symptom in &incident.symptoms {
        let onset = began(EntryKind::Symptom, symptom.first_seen, &symptom.title, Some(&symptom.id));
        entries.push(Entry {
            subject: symptom.subjects.first().cloned(),
            count: symptom.subject_count.max(1),
            ..onset
        });
    }
    if !incident.is_open() {
        let lasted = incident.first_seen.zip(incident.duration_seconds);
        let ended = lasted.map(|(first, seconds)| Timestamp(first.0.saturating_add_unsigned(seconds)));
        entries.push(entry(EntryKind::Recovery, ended.or(incident.last_seen), &incident.title));
    }
    entries
}

/// The last hit before each pause, and the first after it. Of too many, only the one before the present episode.
fn pauses(span: &Span, since: Option<Timestamp>) -> Vec<(Timestamp, Timestamp)> {
    let (mut pauses, mut latest) = (Vec::new(), span.first);
    // An event gives its first time with no count, and went on from there to its last.
    let is_unbroken = span.buckets.iter().any(|bucket| bucket.value == 0);
    for bucket in span.buckets.iter().filter(|_| !is_unbroken) {
        pauses.extend((bucket.first.seconds_since(latest) > PAUSE).then_some((latest, bucket.first)));
        latest = latest.max(bucket.last);
    }
    if pauses.len() > MOST_PAUSES {
        pauses.retain(|(_, resumed)| Some(*resumed) == since);
    }
    pauses
}

fn is_in_scope(change: &Change, scope: &Scope) -> bool {
    let namespace = change.object.as_ref().and_then(|object| object.namespace.as_ref());
    let time = change.time.or_else(|| scope.time_of_age(change.age?));
    scope.namespace.as_ref().zip(namespace).is_none_or(|(wanted, its)| wanted == its)
        && time.is_none_or(|time| !scope.is_too_early(time))
}

fn entry_of(change: Change, timeline: &Timeline, options: &ScanOptions) -> Entry {
    let redactor = options.redactor();
    let mask = |text: &str| redactor.text(text).into_owned();
    Entry {
        time: change.time.map(|time| time.resolve(timeline.anchor(u32::MAX))),
        is_estimate: false,
        age_seconds: change.age.filter(|_| change.time.is_none()),
        kind: change.kind,
        text: mask(&change.text),
        subject: change.object.map(|object| Subject {
            name: redactor.value(&object.kind.to_lowercase(), &object.name).into_owned(),
            namespace: object.namespace.as_deref().map(mask),
            kind: mask(&object.kind),
        }),
        count: 1,
        incident: None,
        rollout: None,
    }
}

fn are_close(a: &Entry, b: &Entry) -> bool {
    let by_time = a.time.zip(b.time).map(|(a, b)| a.0.abs_diff(b.0));
    by_time.or_else(|| Some(a.age_seconds?.abs_diff(b.age_seconds?))).is_some_and(|apart| apart <= SAME_CHANGE)
}

/// `entries` are in order.
fn folded(entries: Vec<Entry>) -> Vec<Entry> {
    let (mut kept, mut latest) = (Vec::<Entry>::new(), BTreeMap::<_, usize>::new());
    for entry in entries {
        // Replicas differ in how often they have restarted.
        let what = (entry.kind, entry.subject.clone(), entry.text.split(" (").next().unwrap_or_default().to_owned());
        match latest.get(&what).filter(|&&place| entry.incident.is_none() && are_close(&kept[place], &entry)) {
            Some(&place) => kept[place].count += u64::from(entry.kind == EntryKind::Restart),
            None => {
                latest.insert(what, kept.len());
                kept.push(entry);
            }
        }
    }
    kept
}
