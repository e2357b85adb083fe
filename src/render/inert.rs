//! Makes every string of a report safe to print, before any format but JSON lays it out.

use crate::model::report::{Evidence, Incident, Report, Rollout, Subject};

/// Characters that a terminal acts on, that reorder or hide text, or that XML forbids.
pub(super) fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
        || matches!(c, '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e007f}')
}

/// Spells out active characters, keeping line breaks.
fn lines(text: &str) -> String {
    if text.bytes().fold(true, |is_printable, byte| is_printable & (b' '..=b'~').contains(&byte)) {
        return text.to_owned();
    }
    let mut inert = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => inert.push(c),
            '\t' => inert.push(' '),
            _ if is_active(c) => inert.extend(c.escape_default()),
            _ => inert.push(c),
        }
    }
    inert
}

pub(super) fn line(text: &str) -> String {
    lines(text).replace('\n', " ")
}

fn flatten<'a>(texts: impl IntoIterator<Item = &'a mut String>) {
    for text in texts {
        *text = line(text);
    }
}

/// Without active characters. Only evidence and commands keep their line breaks.
pub(super) fn report(mut report: Report) -> Report {
    report.incidents.iter_mut().chain(&mut report.notes).chain(report.gone.iter_mut().flatten()).for_each(incident);
    report.rollouts.iter_mut().for_each(rollout);
    for harmless in &mut report.harmless {
        flatten([&mut harmless.id, &mut harmless.title, &mut harmless.summary]);
    }
    for unexplained in &mut report.unexplained {
        flatten([&mut unexplained.template]);
        evidence(&mut unexplained.example);
    }
    for skipped in &mut report.coverage.skipped {
        flatten([&mut skipped.source, &mut skipped.reason]);
    }
    flatten(&mut report.coverage.capped);
    let objects = std::mem::take(&mut report.coverage.objects).into_iter();
    report.coverage.objects = objects.map(|(kind, count)| (line(&kind), count)).collect();
    report
}

pub(super) fn incident(incident: &mut Incident) {
    flatten([&mut incident.id, &mut incident.key, &mut incident.title, &mut incident.summary]);
    flatten(incident.reason.iter_mut().chain(&mut incident.status_because).chain(&mut incident.references));
    flatten(&mut incident.ranked_by);
    flatten(incident.related.iter_mut().flat_map(|related| [&mut related.id, &mut related.key, &mut related.title]));
    // No format that is laid out shows them.
    incident.values.clear();
    incident.subjects.iter_mut().for_each(subject);
    incident.rollout.iter_mut().for_each(rollout);
    incident.evidence.iter_mut().for_each(evidence);
    for symptom in &mut incident.symptoms {
        flatten([&mut symptom.id, &mut symptom.title, &mut symptom.because]);
        symptom.subjects.iter_mut().for_each(subject);
        symptom.evidence.iter_mut().for_each(evidence);
    }
    for step in &mut incident.remediation {
        flatten([&mut step.text].into_iter().chain(&mut step.destroys));
        step.command = step.command.as_deref().map(|command| lines(command.trim())).filter(|c| !c.is_empty());
    }
}

fn rollout(rollout: &mut Rollout) {
    subject(&mut rollout.workload);
    flatten([&mut rollout.cause, &mut rollout.managed_by, &mut rollout.because].into_iter().flatten());
    for change in &mut rollout.changes {
        flatten(
            [&mut change.container, &mut change.old, &mut change.new].into_iter().flatten().chain([&mut change.field]),
        );
    }
}

fn subject(subject: &mut Subject) {
    flatten([&mut subject.kind, &mut subject.name].into_iter().chain(&mut subject.namespace));
}

/// Afterwards the highlight, if any, is a valid range of the text.
fn evidence(evidence: &mut Evidence) {
    flatten([&mut evidence.source].into_iter().chain(&mut evidence.namespace));
    flatten(evidence.pod.iter_mut().chain(&mut evidence.container));
    flatten(evidence.before.iter_mut().chain(&mut evidence.after));
    let moved = |offset| evidence.text.get(..offset).map(|head| lines(head).len());
    evidence.highlight =
        evidence.highlight.filter(|(start, end)| start < end).and_then(|(start, end)| moved(start).zip(moved(end)));
    evidence.text = lines(&evidence.text);
}
