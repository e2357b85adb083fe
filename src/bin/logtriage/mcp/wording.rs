//! A report and its lines, cut down to what an assistant needs.

use logtriage::{Evidence, Incident, Line, Report, Subject};
use serde_json::{Value, json};

const MOST_LISTED: usize = 5;
const MOST_EVIDENCE: usize = 2;

pub fn heading(report: &Report) -> Value {
    let coverage = &report.coverage;
    let open = report.incidents.iter().filter(|incident| incident.is_open()).count();
    let gaps = coverage.skipped.iter().filter(|skipped| skipped.incomplete);
    let verdict = match open {
        0 if !coverage.is_complete() => "Not all of the input was examined, so this is no all-clear.",
        0 if report.hidden > 0 => "No open incident is shown, but some are hidden.",
        0 => "No known incident is open. Unexplained errors may still matter.",
        _ => "Incidents are open. The first is the one to look at first.",
    };
    json!({
        "verdict": verdict,
        "open": open,
        "recovered": report.incidents.len() - open,
        "notes": report.notes.len(),
        "unexplained": report.unexplained.len(),
        "hidden": report.hidden,
        "read": {
            "complete": coverage.is_complete(),
            "files": coverage.files,
            "lines": coverage.lines,
            "from": coverage.first_seen,
            "to": coverage.last_seen,
            "time_assumed": coverage.time_assumed,
            "gaps": gaps.clone().count(),
            "quoted_gaps": gaps.take(3).map(|gap| format!("{}: {}", gap.source, gap.reason)).collect::<Vec<_>>(),
        },
    })
}

/// Open incidents in full, and then a little of everything else. Each has the `incident` to pass to `show`.
pub fn findings(report: &Report) -> impl Iterator<Item = Value> {
    let incidents = (1..).zip(&report.incidents).map(|(number, it)| incident(format!("{number}"), it, it.is_open()));
    let (open, recovered): (Vec<_>, Vec<_>) = incidents.partition(|it| it["status"] != "recovered");
    let ignores = report.ignores.iter().map(|outcome| json!({ "ignore_in_settings": outcome }));
    let notes = (1..).zip(&report.notes).map(|(number, note)| incident(format!("n{number}"), note, false));
    let unexplained = (1..).zip(&report.unexplained).map(|(number, it)| {
        json!({ "incident": format!("u{number}"), "status": "unexplained", "count": it.count, "example": evidence(&it.example) })
    });
    open.into_iter().chain(ignores).chain(recovered).chain(notes).chain(unexplained)
}

fn incident(name: String, incident: &Incident, in_full: bool) -> Value {
    let mut value = json!({
        "is_note": name.starts_with('n').then_some(true),
        "incident": name,
        "id": incident.id,
        "title": incident.title,
        "quoted_summary": incident.summary,
        "severity": incident.severity,
        "status": incident.status,
        "count": incident.count,
        "first_seen": incident.first_seen,
        "last_seen": incident.last_seen,
    });
    if !in_full {
        return value;
    }
    let symptoms = incident.symptoms.iter().take(MOST_LISTED).map(|it| {
        json!({ "id": it.id, "title": it.title, "count": it.count, "status": it.status, "subject": it.subjects.first().map(subject) })
    });
    let steps = incident.remediation.iter().take(MOST_LISTED + 1).map(|it| {
        json!({ "text": it.text, "command": it.command, "destructive": it.destructive.then_some(true), "destroys": it.destroys })
    });
    value["confidence"] = json!(incident.confidence);
    value["status_because"] = json!(incident.status_because);
    value["impact"] = json!(incident.impact);
    value["quoted_rollout"] = json!(incident.rollout);
    value["subjects"] = incident.subjects.iter().take(MOST_LISTED).map(subject).collect();
    value["subject_count"] = incident.subject_count.into();
    value["symptoms"] = symptoms.collect();
    value["symptom_count"] = incident.symptoms.len().into();
    value["evidence"] = incident.evidence.iter().take(MOST_EVIDENCE).map(evidence).collect();
    value["steps"] = steps.collect();
    value
}

fn subject(Subject { kind, namespace, name, .. }: &Subject) -> String {
    namespace.as_ref().map_or_else(|| format!("{kind} {name}"), |namespace| format!("{kind} {namespace}/{name}"))
}

fn evidence(evidence: &Evidence) -> Value {
    let file = || evidence.source.rsplit(['/', '\\']).next().unwrap_or_default();
    let label = evidence.pod.as_deref().filter(|pod| evidence.source.contains(pod)).unwrap_or_else(file);
    json!({ "at": format!("{label}:{}", evidence.line), "quoted": evidence.text })
}

pub fn line(line: &Line) -> Value {
    json!({ "at": format!("{}:{}", line.label, line.line), "is": line.role, "quoted": line.text, "time": line.time })
}
