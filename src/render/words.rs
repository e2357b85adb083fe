//! The wording that all formats share.

use super::clock::Clock;
use super::fit::{columns, cut_middle, cut_start};
use crate::english::with_s;
use crate::model::object::COMPONENT;
use crate::model::report::{Change, Confidence, Coverage, Evidence, Incident, Report, Skipped, Step, Subject};

/// With thousands separators.
pub(super) fn number(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// "1 line", "2 lines".
pub(super) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {}", number(count), if count == 1 || noun == "Endpoints" { noun.to_owned() } else { with_s(noun) })
}

pub(super) fn total(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

pub(super) fn change(change: Change) -> &'static str {
    match change {
        Change::New => "new",
        Change::Worse => "worse",
        Change::Same => "same",
    }
}

pub(super) fn confidence(confidence: Confidence) -> &'static str {
    match confidence {
        Confidence::Confirmed => "confirmed",
        Confidence::Likely => "likely",
        Confidence::Possible => "possible",
    }
}

/// How bad, how sure, and how it compares: "critical", "confirmed", "new". One that is over says so first.
pub(super) fn standing_words(incident: &Incident) -> Vec<String> {
    let change = incident.change.map(|c| if c == Change::Same { "as in the baseline" } else { change(c) });
    let severity = incident.severity.to_string();
    let words =
        [(!incident.is_open()).then_some("recovered"), Some(&*severity), Some(confidence(incident.confidence)), change];
    words.into_iter().flatten().map(str::to_owned).collect()
}

pub(super) fn standing(incident: &Incident) -> String {
    standing_words(incident).join(", ")
}

/// The incidents to show in full, and the recovered ones that are only listed.
///
/// A person who pasted lines wants them explained, so with nothing open the first recovered incident is shown, unless the
/// input is a whole bundle, which always has some history.
pub(super) fn shown_and_listed(report: &Report) -> (Vec<&Incident>, Vec<&Incident>) {
    let (mut shown, mut recovered) = by_status(report);
    let is_bundle = report.coverage.snapshot && report.coverage.files > 1;
    if shown.is_empty() && !recovered.is_empty() && !is_bundle {
        shown.push(recovered.remove(0));
    }
    (shown, recovered)
}

/// The open incidents and the recovered ones.
pub(super) fn by_status(report: &Report) -> (Vec<&Incident>, Vec<&Incident>) {
    report.incidents.iter().partition(|incident| incident.is_open())
}

/// What was found, never worded as an all-clear.
pub(super) fn verdict(report: &Report) -> String {
    let (open, recovered) = by_status(report);
    if report.coverage.lines == 0 && report.incidents.is_empty() {
        return "Nothing was read".to_owned();
    }
    let mut verdict = match open.len() {
        0 if report.hidden > 0 => "No open incident shown".to_owned(),
        0 if gaps(&report.coverage).iter().any(|gap| gap.concerns_all_input()) => "No verdict".to_owned(),
        0 if recovered.is_empty() => "No known incident found".to_owned(),
        0 => "No open incident".to_owned(),
        count => counted(count, "open incident"),
    };
    let changed = |change| open.iter().filter(|incident| incident.change == Some(change)).count();
    if open.iter().any(|incident| incident.change.is_some()) {
        verdict += &format!(" ({} new, {} worse)", changed(Change::New), changed(Change::Worse));
    }
    if !recovered.is_empty() {
        verdict += &format!(", {} recovered", recovered.len());
    }
    if !report.notes.is_empty() {
        verdict += &format!(", {}", counted(report.notes.len(), "note"));
    }
    match unexplained_records(report) {
        count if count > 0 && open.is_empty() => verdict += &format!(", but {}", counted(count, "unexplained error")),
        _ => {}
    }
    verdict
}

/// How much was read, and the time that it covers.
pub(super) fn extent(coverage: &Coverage) -> Vec<String> {
    let read = match coverage.files {
        0 | 1 => counted(coverage.lines, "line"),
        files => format!("{} in {}", counted(coverage.lines, "line"), counted(files, "file")),
    };
    [read].into_iter().chain(Clock::covered(coverage)).collect()
}

/// With nothing open, what that rests on.
pub(super) fn checked(report: &Report) -> Option<String> {
    const FIRST_NAMED: [&str; 6] = ["Pod", "Node", "Deployment", "StatefulSet", "DaemonSet", "Service"];
    let coverage = &report.coverage;
    if coverage.lines == 0 || report.incidents.iter().any(Incident::is_open) {
        return None;
    }
    let lines = format!("{} for known faults and for errors", extent(coverage)[0]);
    let mut kinds: Vec<_> = coverage.objects.iter().filter(|(_, count)| **count > 0).collect();
    if kinds.is_empty() {
        return Some(format!("{lines}. The input has no objects, so the state of pods and nodes was not checked"));
    }
    kinds.sort_by_key(|(kind, count)| {
        (FIRST_NAMED.iter().take_while(|first| *first != kind).count(), std::cmp::Reverse(**count))
    });
    let (named, others) = kinds.split_at(kinds.len().min(FIRST_NAMED.len()));
    let others = (!others.is_empty()).then(|| counted(total(others.iter().map(|(_, n)| **n)), "other object"));
    let objects: Vec<_> = named.iter().map(|(kind, count)| counted(**count, kind)).chain(others).collect();
    Some(format!("{lines}, and the state of {}", objects.join(", ")))
}

pub(super) fn unexplained_records(report: &Report) -> u64 {
    total(report.unexplained.iter().map(|unexplained| unexplained.count).chain([report.coverage.unexplained_more]))
}

/// Input that may hide evidence.
pub(super) fn gaps(coverage: &Coverage) -> Vec<&Skipped> {
    coverage.skipped.iter().filter(|skipped| skipped.incomplete).collect()
}

/// Why this report is not the whole story, if it is not.
pub(super) fn incomplete(coverage: &Coverage) -> Option<String> {
    if gaps(coverage).iter().any(|gap| gap.concerns_all_input()) {
        return Some("Not everything was examined. This is not an all-clear.".to_owned());
    }
    let gaps = gaps(coverage).len();
    let at_least = if coverage.skipped_more > 0 && gaps == coverage.skipped.len() { "At least " } else { "" };
    match gaps {
        0 if coverage.lines == 0 => Some("The input was empty. This is not an all-clear.".to_owned()),
        0 => None,
        _ => Some(format!(
            "{at_least}{} could not be read in full, so incidents may be missing.",
            counted(gaps, "input")
        )),
    }
}

pub(super) fn skipped(skipped: &Skipped, width: usize) -> String {
    format!("{}: {}", cut_start(source(&skipped.source), width), skipped.reason)
}

pub(super) fn harmless(report: &Report) -> Option<String> {
    let lines = total(report.harmless.iter().map(|harmless| harmless.count));
    (lines > 0).then(|| format!("{} of {}", counted(lines, "line"), counted(report.harmless.len(), "known kind")))
}

/// What the filters, the scope and the limits left out, and what was passed over without loss.
pub(super) fn left_out(report: &Report) -> Vec<String> {
    let coverage = &report.coverage;
    let notes = || coverage.skipped.iter().filter(|skipped| !skipped.incomplete);
    let listed = notes().filter(|note| !note.concerns_all_input()).map(|_| 1);
    let passed_over = total(listed.chain([coverage.skipped_more]));
    [
        (super::ignores::hidden_by_flags(report), "incident", "hidden by --min-severity or --ignore"),
        (coverage.out_of_scope, "record", "outside the namespace or time range"),
        (passed_over, if gaps(coverage).is_empty() { "file" } else { "other file" }, "passed over"),
    ]
    .into_iter()
    .filter(|(count, ..)| *count > 0)
    .map(|(count, noun, why)| format!("{} {why}", counted(count, noun)))
    .chain(super::ignores::sentences(report))
    .chain(notes().filter(|note| note.concerns_all_input()).map(|note| note.reason.clone()))
    .chain(coverage.capped.iter().cloned())
    .collect()
}

/// One sentence for each thing besides incidents, for formats with no room for lists.
pub(super) fn footnotes(report: &Report) -> Vec<String> {
    let unexplained = Some(unexplained_records(report)).filter(|&count| count > 0);
    let gone = report.gone.as_ref().map(Vec::len).filter(|&count| count > 0);
    let notes = [
        gone.map(|count| format!("{} gone since the baseline", counted(count, "incident"))),
        unexplained.map(|count| counted(count, "unexplained error")),
        harmless(report).map(|harmless| format!("harmless: {harmless}")),
    ];
    notes.into_iter().flatten().chain(left_out(report)).collect()
}

/// `namespace/name`.
pub(super) fn qualified(subject: &Subject) -> String {
    subject.namespace.as_ref().map_or_else(|| subject.name.clone(), |namespace| format!("{namespace}/{}", subject.name))
}

pub(super) fn subject(subject: &Subject) -> String {
    match subject.kind.as_str() {
        COMPONENT | "" => qualified(subject),
        kind => format!("{} {}", kind.to_lowercase(), qualified(subject)),
    }
}

/// Up to `limit` subjects, naming a kind once for a run of it.
pub(super) fn subjects(subjects: &[Subject], limit: usize) -> String {
    let kinds_before = [None].into_iter().chain(subjects.iter().map(|subject| Some(&subject.kind)));
    let name = |(one, before): (&Subject, _)| if before == Some(&one.kind) { qualified(one) } else { subject(one) };
    subjects.iter().zip(kinds_before).take(limit).map(name).collect::<Vec<_>>().join(", ")
}

/// How many subjects an incident has beyond the first `shown`.
pub(super) fn more_subjects(incident: &Incident, shown: usize) -> u64 {
    let listed = incident.subjects.len();
    incident.subject_count.max(listed as u64) - shown.min(listed) as u64
}

pub(super) fn affects(incident: &Incident, limit: usize) -> Option<String> {
    let names = subjects(&incident.subjects, limit);
    if names.is_empty() {
        return incident.subjects_at_least.then(|| "too many to list".to_owned());
    }
    Some(match (more_subjects(incident, limit), incident.subjects_at_least) {
        (0, false) => names,
        (0, true) => format!("{names} and more"),
        (more, false) => format!("{names} and {} more", number(more)),
        (more, true) => format!("{names} and at least {} more", number(more)),
    })
}

/// "Title (first subject)".
pub(super) fn named(incident: &Incident) -> String {
    affects(incident, 1).map_or_else(|| incident.title.clone(), |affects| format!("{} ({affects})", incident.title))
}

/// "Title (first subject), 10:02 to 10:04, lasted 2 minutes".
pub(super) fn named_with_times(incident: &Incident, clock: Clock) -> String {
    named(incident) + &clock.seen(incident).map(|seen| format!(", {seen}")).unwrap_or_default()
}

/// The warning that a destructive step carries.
pub(super) fn danger(step: &Step) -> Option<String> {
    step.destructive.then(|| match &step.destroys {
        Some(loss) => format!("DESTRUCTIVE: destroys {loss}"),
        None => "DESTRUCTIVE".to_owned(),
    })
}

/// The step that a short message shows: the first with a command that is safe to run and to send, or else the first.
pub(super) fn next_step(incident: &Incident, can_send: impl Fn(&str) -> bool) -> Option<(&Step, Option<&str>)> {
    let looks = incident.remediation.iter().take_while(|step| !step.destructive);
    let mut with_command = looks.map(|step| (step, step.command.as_deref().filter(|command| can_send(command))));
    with_command.find(|(_, command)| command.is_some()).or(incident.remediation.first().map(|step| (step, None)))
}

fn source(source: &str) -> &str {
    if source == "-" { "stdin" } else { source }
}

/// Where evidence is, in about `width` columns. A long path gives way to the pod and container, or to its last parts.
pub(super) fn location(evidence: &Evidence, width: usize) -> String {
    let path = source(&evidence.source);
    let name = path.rsplit(['/', '!']).next().unwrap_or(path);
    let place = match evidence.pod.as_ref().filter(|pod| is_log_of(path, pod)) {
        _ if columns(path) <= width => path.to_owned(),
        // A container has several files, such as previous.log, and the line number fits only one.
        Some(pod) if !name.contains(pod.as_str()) => {
            let container = evidence.container.as_ref().filter(|container| !name.contains(container.as_str()));
            let owner = container.map_or_else(|| pod.clone(), |container| format!("{pod}/{container}"));
            let name = cut_start(name, width / 2);
            format!("{}/{name}", cut_middle(&owner, width.saturating_sub(columns(&name) + 1)))
        }
        _ => {
            let tails = path.rmatch_indices(['/', '!']).take(3).filter_map(|(at, _)| path.get(at..));
            tails
                .filter(|tail| columns(tail) < width)
                .last()
                .map_or_else(|| cut_middle(name, width), |tail| format!("…{tail}"))
        }
    };
    if evidence.line == 0 { place } else { format!("{place}:{}", evidence.line) }
}

/// A line number is of use with a pod's name only if that name leads to the file.
fn is_log_of(path: &str, pod: &str) -> bool {
    path.contains(pod)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_path_gives_way_to_the_pod() {
        let source = "bundle.tar.gz!namespaces/shop/pods/web-0/app/logs/current.log".to_owned();
        let unowned = Evidence { source, line: 7, ..Evidence::default() };
        let owned = Evidence { pod: Some("web-0".into()), container: Some("app".into()), ..unowned.clone() };
        assert_eq!(location(&owned, 24), "web-0/app/current.log:7");
        assert_eq!(location(&unowned, 24), "…/app/logs/current.log:7");
        assert_eq!(location(&owned, 80), format!("{}:7", owned.source));
    }

    #[test]
    fn numbers_are_grouped() {
        assert_eq!([0, 999, 1000, 48_210_007].map(number), ["0", "999", "1,000", "48,210,007"]);
    }
}
