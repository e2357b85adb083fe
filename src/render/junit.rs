//! `junit`: a test case for each incident, and one for the input being whole.

use super::clock::Clock;
use super::markup::escape;
use super::{facts, inert, notes, symptoms, words};
use crate::model::report::{Change, Incident, Report};

enum Outcome {
    Passed,
    Skipped(&'static str),
    Failed { kind: String, message: String },
    Error(String),
}

struct Case {
    class: String,
    name: String,
    outcome: Outcome,
    body: Vec<String>,
}

/// `as_scanned` has the titles before any went into the past tense.
pub(super) fn render(report: &Report, as_scanned: &Report) -> String {
    let gone = report.gone.iter().flatten().map(|incident| (incident, Outcome::Passed, "Gone since the baseline."));
    let found = report.incidents.iter().map(|incident| (incident, outcome(incident), incident.summary.as_str()));
    let titles = as_scanned.incidents.iter().chain(as_scanned.gone.iter().flatten()).map(|it| inert::line(&it.title));
    let cases = found.chain(gone).zip(titles);
    let cases = cases.map(|((incident, outcome, lead), title)| case(incident, &title, outcome, lead, report));
    let cases: Vec<Case> = cases.chain([coverage(report)]).collect();
    let count = |test: fn(&Outcome) -> bool| cases.iter().filter(|case| test(&case.outcome)).count();
    let totals = format!(
        r#"name="logtriage" tests="{}" failures="{}" errors="{}""#,
        cases.len(),
        count(|outcome| matches!(outcome, Outcome::Failed { .. })),
        count(|outcome| matches!(outcome, Outcome::Error(_))),
    );
    let skipped = count(|outcome| matches!(outcome, Outcome::Skipped(_)));
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite {totals} skipped=\"{skipped}\">\n\
         {}  </testsuite>\n</testsuites>\n",
        cases.iter().map(element).collect::<String>(),
    )
}

fn outcome(incident: &Incident) -> Outcome {
    if !incident.is_open() {
        Outcome::Passed
    } else if incident.change == Some(Change::Same) {
        Outcome::Skipped("Open, but no worse than in the baseline")
    } else {
        Outcome::Failed { kind: incident.severity.to_string(), message: incident.summary.clone() }
    }
}

fn case(incident: &Incident, title: &str, outcome: Outcome, lead: &str, report: &Report) -> Case {
    let clock = Clock::dated(&report.coverage);
    let mut body = vec![lead.to_owned(), format!("State: {}", words::standing(incident))];
    body.extend(facts::of(incident, clock, usize::MAX).iter().map(|(label, fact)| format!("{label}: {fact}")));
    if !matches!(outcome, Outcome::Passed) {
        body.extend(symptoms::lines(incident, false).iter().map(|line| format!("Led to: {}", line.text())));
        body.extend(facts::related(incident, report, usize::MAX).map(|related| format!("Related: {related}")));
        for evidence in &incident.evidence {
            body.push(format!("Evidence: {}", facts::when_and_where(evidence, clock, usize::MAX)));
            body.extend(evidence.text.lines().map(|line| format!("    {line}")));
        }
        for (index, step) in incident.remediation.iter().enumerate() {
            body.push(format!("{}. {}", index + 1, step.text));
            body.extend(words::danger(step).map(|danger| format!("   {danger}")));
            body.extend(step.command.iter().flat_map(|command| command.lines()).map(|line| format!("    {line}")));
        }
    }
    // CI systems track a case by its name, so it holds the key and nothing that changes between runs.
    Case { class: format!("logtriage.{}", incident.id), name: format!("{title} [{}]", incident.key), outcome, body }
}

fn coverage(report: &Report) -> Case {
    let mut body = vec![words::verdict(report), words::extent(&report.coverage).join(", ")];
    body.extend(words::gaps(&report.coverage).into_iter().map(|gap| words::skipped(gap, usize::MAX)));
    body.extend(words::checked(report).map(|checked| format!("Checked: {checked}")));
    body.extend(notes::briefly(report, 5, Clock::dated(&report.coverage)).iter().map(|note| format!("Note: {note}")));
    body.extend(words::footnotes(report));
    body.extend(report.unexplained.iter().take(5).map(|one| format!("Unexplained, {}x: {}", one.count, one.template)));
    let outcome = words::incomplete(&report.coverage).map_or(Outcome::Passed, Outcome::Error);
    Case { class: "logtriage.coverage".to_owned(), name: "All input was read".to_owned(), outcome, body }
}

fn element(case: &Case) -> String {
    let body = escape(&case.body.join("\n"));
    let inner = match &case.outcome {
        Outcome::Passed => format!("<system-out>{body}</system-out>"),
        Outcome::Skipped(why) => format!("<skipped message=\"{why}\"/>\n      <system-out>{body}</system-out>"),
        Outcome::Failed { kind, message } => {
            format!("<failure type=\"{kind}\" message=\"{}\">{body}</failure>", escape(message))
        }
        Outcome::Error(message) => format!("<error type=\"incomplete\" message=\"{}\">{body}</error>", escape(message)),
    };
    let (class, name) = (escape(&case.class), escape(&case.name));
    format!("    <testcase classname=\"{class}\" name=\"{name}\">\n      {inner}\n    </testcase>\n")
}
