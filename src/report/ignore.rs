//! Takes out what the settings ignore, and says what each ignore did.

use super::Presentation;
use crate::diagnose::{Diagnosis, Finding, Group};
use crate::model::ignore::{Ignore, IgnoreOutcome, IgnoreState};
use crate::model::object::known_kind;
use crate::model::report::{Incident, Subject};

/// The first ignore in force that covers a finding. Findings that differ in this are never one incident, so that an
/// ignore for staging hides nothing in production.
pub(super) fn covering(finding: &Finding<'_>, presentation: Presentation<'_>) -> Option<usize> {
    presentation.ignores.iter().position(|ignore| !ignore.has_expired(presentation.now) && covers(ignore, finding))
}

/// Removes the groups that are ignored.
pub(super) fn apply(diagnosis: &mut Diagnosis<'_>, presentation: Presentation<'_>) -> Vec<IgnoreOutcome> {
    let Diagnosis { groups, findings } = diagnosis;
    let mut is_hidden = vec![false; groups.len()];
    let mut outcome = |ignore: &Ignore| {
        let has_expired = ignore.has_expired(presentation.now);
        let is_match = |group: &Group| {
            let mut covered = group.members.iter().map(|&member| covers(ignore, &findings[member]));
            if has_expired { covered.any(|it| it) } else { covered.all(|it| it) }
        };
        let (overruled, held): (Vec<_>, Vec<_>) = (0..groups.len())
            .filter(|&place| is_match(&groups[place]))
            .partition(|&place| !has_expired && reaches_beyond(ignore, &groups[place], findings));
        let (state, mut matched) = match () {
            () if has_expired => (IgnoreState::Expired, held),
            () if !held.is_empty() => (IgnoreState::Applied, held),
            () if !overruled.is_empty() => (IgnoreState::Overruled, overruled),
            () => (IgnoreState::Unmatched, held),
        };
        if state == IgnoreState::Applied {
            // What two ignores match is counted for the first.
            matched.retain(|&place| !std::mem::replace(&mut is_hidden[place], true));
        }
        let notes = matched.iter().filter(|&&place| groups[place].is_note).count() as u64;
        IgnoreOutcome { ignore: masked(ignore, presentation), state, incidents: matched.len() as u64 - notes, notes }
    };
    let outcomes = presentation.ignores.iter().map(&mut outcome).collect();
    let mut is_hidden = is_hidden.into_iter();
    groups.retain(|_| is_hidden.next() != Some(true));
    outcomes
}

/// How many incidents the ignores have hidden.
pub(super) fn hidden(outcomes: &[IgnoreOutcome]) -> u64 {
    outcomes.iter().filter(|it| it.state == IgnoreState::Applied).map(|it| it.incidents).sum()
}

/// Whether an incident of a stored baseline is missing from the report only because it is hidden now.
pub(super) fn accounts_for(outcome: &IgnoreOutcome, earlier: &Incident) -> bool {
    let ignore = &outcome.ignore;
    let is_covered = |it: &Subject| {
        (ignore.namespace.is_none() || ignore.namespace == it.namespace)
            && ignore.workload.as_ref().is_none_or(|wanted| is_named(wanted, &it.kind, &it.name))
    };
    outcome.state == IgnoreState::Applied && ignore.id == earlier.id && earlier.subjects.iter().all(is_covered)
}

/// What does not show its namespace or workload is not covered by an ignore that names one.
fn covers(ignore: &Ignore, finding: &Finding<'_>) -> bool {
    if ignore.id != finding.signature.id {
        return false;
    }
    let is_workload = |wanted: &String| {
        finding.subject().iter().chain(finding.workload()).any(|object| is_named(wanted, &object.kind, &object.name))
    };
    (ignore.namespace.is_none() || ignore.namespace == namespace_of(finding))
        && ignore.workload.as_ref().is_none_or(is_workload)
}

fn namespace_of(finding: &Finding<'_>) -> Option<String> {
    match finding.subject() {
        Some(subject) if !subject.lacks_namespace() => subject.namespace,
        _ => finding.values("namespace").next().map(str::to_owned),
    }
}

fn is_named(wanted: &str, kind: &str, name: &str) -> bool {
    match wanted.split_once('/') {
        Some((wanted_kind, wanted)) => wanted == name && known_kind(wanted_kind) == Some(kind),
        None => wanted == name,
    }
}

/// Whether hiding the group would hide an open symptom in another namespace.
fn reaches_beyond(ignore: &Ignore, group: &Group, findings: &[Finding<'_>]) -> bool {
    let open = group.all().map(|index| &findings[index]).filter(|finding| finding.is_open() && !finding.is_note());
    ignore.namespace.as_ref().is_some_and(|own| open.filter_map(namespace_of).any(|namespace| namespace != *own))
}

fn masked(ignore: &Ignore, presentation: Presentation<'_>) -> Ignore {
    let mask = |text: &String| presentation.redactor.text(text).into_owned();
    Ignore {
        namespace: ignore.namespace.as_ref().map(mask),
        workload: ignore.workload.as_ref().map(mask),
        reason: mask(&ignore.reason),
        ..ignore.clone()
    }
}
