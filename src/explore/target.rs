//! Finds what the user's word for an incident stands for.

use super::trace::Trace;
use crate::model::excerpt::ExcerptHeading;
use crate::model::report::{Incident, Report};
use crate::signature::load::did_you_mean;

pub(super) enum Target {
    /// Each with whether it is shown as a symptom.
    Findings(Vec<(Trace, bool)>),
    /// A place in the report's `unexplained`.
    Unexplained(usize),
}

/// `wanted` is a number, key or id of an incident or note, a symptom's id, `n1` for the first note, or `u1` or the
/// template for an unexplained error.
pub(super) fn find(wanted: &str, report: &Report, traces: Vec<Trace>) -> Result<(ExcerptHeading, Target), String> {
    let wanted = wanted.trim().trim_start_matches(['#', '[']).trim_end_matches([']', '.']);
    let all = || report.incidents.iter().chain(&report.notes);
    let place = |prefix: &str| wanted.to_lowercase().strip_prefix(prefix)?.parse::<usize>().ok()?.checked_sub(1);
    let heading = |id: &str, title: &str, of: &[&Incident]| ExcerptHeading {
        id: Some(id.to_owned()),
        keys: of.iter().map(|incident| incident.key.clone()).collect(),
        title: title.to_owned(),
        ..ExcerptHeading::default()
    };

    // A key may be all digits, so it is tried before a number.
    let mut chosen: Vec<_> = all().filter(|incident| incident.key == wanted || incident.id == wanted).collect();
    if chosen.is_empty() {
        chosen.extend(place("").and_then(|place| all().nth(place)).or_else(|| report.notes.get(place("n")?)));
    }
    let as_symptom = || all().flat_map(|it| it.symptoms.iter().map(move |symptom| (it, symptom)));
    let (causes, symptoms): (Vec<_>, Vec<_>) = as_symptom().filter(|(_, symptom)| symptom.id == wanted).unzip();
    let named = chosen.first().map(|it| (&it.id, &it.title)).or(symptoms.first().map(|it| (&it.id, &it.title)));
    if let Some((id, title)) = named {
        let is_among = |incidents: &[&Incident], trace: &Trace| incidents.iter().any(|it| it.key == trace.incident_key);
        let role = |trace: Trace| match () {
            () if trace.id == wanted && (is_among(&causes, &trace) || is_among(&chosen, &trace)) => {
                Some((trace, false))
            }
            () => is_among(&chosen, &trace).then_some(trace.is_symptom).map(|is_symptom| (trace, is_symptom)),
        };
        let findings = traces.into_iter().filter_map(role).collect();
        return Ok((heading(id, title, &[&chosen[..], &causes].concat()), Target::Findings(findings)));
    }
    let by_template = || report.unexplained.iter().position(|it| it.template.trim_end_matches([']', '.']) == wanted);
    match place("u").filter(|&place| place < report.unexplained.len()).or_else(by_template) {
        Some(place) => {
            let title = report.unexplained[place].template.clone();
            Ok((ExcerptHeading { title, ..ExcerptHeading::default() }, Target::Unexplained(place)))
        }
        None => Err(not_found(wanted, report)),
    }
}

fn not_found(wanted: &str, report: &Report) -> String {
    let range = |what: &str, prefix: &str, count: usize| match count {
        0 => None,
        1 => Some(format!("{what} {prefix}1")),
        _ => Some(format!("{what}s {prefix}1 to {prefix}{count}")),
    };
    let has = [
        range("incident", "", report.incidents.len()),
        range("note", "n", report.notes.len()),
        range("unexplained error", "u", report.unexplained.len()),
        (report.hidden > 0).then(|| format!("{} hidden by a flag or by the settings", report.hidden)),
    ];
    let has: Vec<_> = has.into_iter().flatten().collect();
    let gap = report.coverage.skipped.iter().find(|skipped| skipped.incomplete);
    let mut message = match gap {
        _ if !has.is_empty() => format!("the report has no {wanted:?}; it has {}", has.join(", ")),
        Some(gap) => format!("nothing to show; {}: {}", gap.source, gap.reason),
        None => "nothing to show: the input has no incident, note or unexplained error".to_owned(),
    };
    let all = report.incidents.iter().chain(&report.notes);
    let ids = all.flat_map(|it| it.symptoms.iter().map(|symptom| symptom.id.as_str()).chain([it.id.as_str()]));
    message.extend(Some(did_you_mean(wanted, ids)).filter(|hint| !hint.is_empty()).map(|hint| format!("; {hint}")));
    message
}
