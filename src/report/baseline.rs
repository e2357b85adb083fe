//! Compares a report with one from before a change.

use std::net::IpAddr;

use crate::evidence::Templates;
use crate::model::report::{Change, Coverage, Incident, Report, Subject};

/// Something is worse at this many times the rate, and this many more hits.
const WORSE_FACTOR: f64 = 2.0;
const WORSE_HITS: u64 = 5;
/// A shorter capture says too little about a rate.
const SHORTEST_SECONDS: u64 = 60;

pub(crate) fn compare(report: &mut Report, baseline: &Report) {
    let (now, then) = (&report.coverage, &baseline.coverage);
    // A longer capture has more of everything.
    let longer_by = match (seconds(now), seconds(then)) {
        (Some(now), Some(then)) => now as f64 / then as f64,
        _ => 1.0,
    };
    let is_worse =
        |count: u64, before: u64| count >= WORSE_HITS && count as f64 >= WORSE_FACTOR * before as f64 * longer_by;
    let mut remaining = vec![false; baseline.incidents.len()];
    for incident in &mut report.incidents {
        let earlier: Vec<_> =
            baseline.incidents.iter().enumerate().filter(|(_, earlier)| is_same(incident, earlier)).collect();
        earlier.iter().for_each(|(index, _)| remaining[*index] |= incident.is_open());
        let known: Vec<_> = earlier.iter().flat_map(|(_, earlier)| lasting_subjects(earlier)).collect();
        let pods = earlier.iter().fold(0_u64, |sum, (_, earlier)| sum.saturating_add(earlier.pod_count));
        let has_new_subject = !known.is_empty()
            && lasting_subjects(incident).any(|subject| !known.iter().any(|known| may_be(known, subject)));
        let has_spread = has_new_subject || (pods > 0 && incident.pod_count / 3 >= pods);
        let has_returned = incident.is_open() && earlier.iter().all(|(_, earlier)| !earlier.is_open());
        let before = earlier.iter().fold(0_u64, |sum, (_, earlier)| sum.saturating_add(earlier.count));
        incident.change = Some(match earlier.is_empty() {
            true => Change::New,
            false if has_spread || has_returned || is_worse(incident.count, before) => Change::Worse,
            false => Change::Same,
        });
    }
    for unexplained in &mut report.unexplained {
        let earlier =
            baseline.unexplained.iter().filter(|earlier| Templates::are_same(&earlier.template, &unexplained.template));
        unexplained.change = Some(match earlier.map(|earlier| earlier.count).reduce(u64::saturating_add) {
            None => Change::New,
            Some(before) if is_worse(unexplained.count, before) => Change::Worse,
            Some(_) => Change::Same,
        });
    }
    report.incidents.sort_by_key(|incident| (!incident.is_open(), incident.change));
    report.unexplained.sort_by_key(|unexplained| unexplained.change);
    let gone = baseline.incidents.iter().zip(remaining).filter(|(earlier, remains)| earlier.is_open() && !remains);
    report.gone = Some(gone.map(|(earlier, _)| Incident { change: None, ..earlier.clone() }).collect());
}

fn seconds(coverage: &Coverage) -> Option<u64> {
    Some(coverage.last_seen?.0.abs_diff(coverage.first_seen?.0).max(SHORTEST_SECONDS))
}

/// The subjects that keep their names through a rollout.
fn lasting_subjects(incident: &Incident) -> impl Iterator<Item = &Subject> {
    incident.subjects.iter().filter(|subject| !is_address(&subject.name))
}

fn may_be(a: &Subject, b: &Subject) -> bool {
    a.name == b.name && (a.namespace.is_none() || b.namespace.is_none() || a.namespace == b.namespace)
}

fn is_address(value: &str) -> bool {
    let host = value.rsplit_once(':').map_or(value, |(host, _)| host);
    value.parse::<IpAddr>().is_ok() || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}

fn is_same(now: &Incident, then: &Incident) -> bool {
    let (ours, theirs): (Vec<_>, Vec<_>) = (lasting_subjects(now).collect(), lasting_subjects(then).collect());
    let subjects_agree = ours.is_empty()
        || theirs.is_empty()
        || ours.iter().any(|ours| theirs.iter().any(|theirs| may_be(ours, theirs)));
    let reasons_agree = now.reason.is_none() || then.reason.is_none() || now.reason == then.reason;
    now.id == then.id && subjects_agree && reasons_agree && (now.key == then.key || differs_only_by_rollout(now, then))
}

/// Keys differ when the signature groups by an address, or when another incident had taken the key.
fn differs_only_by_rollout(now: &Incident, then: &Incident) -> bool {
    let lasting = now
        .values
        .iter()
        .filter(|(name, _)| !matches!(name.as_str(), "pod" | "from_pod" | "node" | "url" | "image" | "last_error"));
    let shape = |value: &String| {
        if is_address(value) { value.rsplit_once(':').map_or("", |(_, port)| port).to_owned() } else { value.clone() }
    };
    lasting.into_iter().all(|(name, ours)| {
        then.values.get(name).is_none_or(|theirs| {
            ours.iter().map(shape).any(|value| theirs.iter().map(shape).any(|other| other == value))
        })
    })
}
