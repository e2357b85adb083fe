//! `html`: one file that makes no request, and reads well without its script.

mod card;
mod timeline;

use super::clock::Clock;
use super::markup::escape;
use super::words;
use crate::model::report::{Change, Incident, Report, Status};

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; base-uri 'none'";
const OPEN_ROWS: usize = 12;
const RECOVERED_ROWS: usize = 3;
const EXPANDED: usize = 5;

pub(super) fn render(report: &Report, verbose: bool) -> String {
    let (open, recovered) = words::by_status(report);
    let incidents = [open.as_slice(), &recovered].concat();
    let (rows, expanded) = match open.len() {
        _ if verbose => (usize::MAX, usize::MAX),
        0 => (OPEN_ROWS, 1),
        count => ((count + RECOVERED_ROWS).min(OPEN_ROWS), count.min(EXPANDED)),
    };
    let cards = incidents.iter().enumerate();
    let cards = cards.map(|(index, one)| card::card(index + 1, one, report, index < expanded, index >= rows));
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <link rel=\"icon\" href=\"data:,\">\n<title>{verdict} · logtriage</title>\n<style>\n{style}</style>\n</head>\n<body>\n\
         <header>\n<div><h1>{verdict}</h1><div class=\"dim\">logtriage · {extent}</div></div>\n\
         <div id=\"controls\" hidden><input id=\"filter\" type=\"search\" placeholder=\"Filter\" aria-label=\"Filter\"> \
         <button id=\"theme\" type=\"button\">Light / dark</button></div>\n</header>\n\
         <main>\n{incomplete}<p id=\"matches\" role=\"status\"></p>\n{overview}{cards}{rest}</main>\n\
         <script type=\"module\">\n{script}</script>\n</body>\n</html>\n",
        verdict = words::verdict(report),
        extent = words::extent(&report.coverage).join(" · "),
        style = include_str!("report.css"),
        script = include_str!("report.js"),
        incomplete = incomplete(report),
        overview = timeline::overview(&incidents, timeline::Axis::of(report).as_ref(), rows),
        cards = cards.collect::<String>(),
        rest = rest(report, verbose, open.is_empty()),
    )
}

/// The class that gives an incident its colour.
fn tone(incident: &Incident) -> String {
    if incident.is_open() { incident.severity.to_string() } else { "recovered".to_owned() }
}

fn badges(incident: &Incident) -> String {
    let status = if incident.status == Status::Unknown { "status unknown" } else { words::status(incident.status) };
    format!(
        "<span class=\"badge\">{}</span> <span class=\"status\">{status}</span>{}",
        incident.severity,
        change(incident.change)
    )
}

fn change(change: Option<Change>) -> String {
    change.map(|change| format!(" <span class=\"change\">{}</span>", words::change(change))).unwrap_or_default()
}

fn incomplete(report: &Report) -> String {
    let Some(warning) = words::incomplete(&report.coverage) else { return String::new() };
    let gaps = words::gaps(&report.coverage).into_iter();
    let gaps: String = gaps.map(|gap| format!("<li>{}</li>\n", escape(&words::skipped(gap, usize::MAX)))).collect();
    format!("<aside><strong>Incomplete.</strong> {warning}<ul>\n{gaps}</ul></aside>\n")
}

fn rest(report: &Report, verbose: bool, nothing_open: bool) -> String {
    let gone = report.gone.iter().flatten().map(|one| escape(&words::named(one)));
    let unexplained = report.unexplained.iter().map(|one| {
        let (count, template) = (words::number(one.count), escape(&one.template));
        let example = card::evidence(&one.example);
        format!("<details><summary>{count}x <code>{template}</code>{}</summary>{example}</details>", change(one.change))
    });
    let harmless = report.harmless.iter().map(|kind| {
        let lines = words::counted(kind.count, "line");
        format!("{} ({lines})<div class=\"dim\">{}</div>", escape(&kind.title), escape(&kind.summary))
    });
    let passed_over = report.coverage.skipped.iter().filter(|skipped| !skipped.incomplete);
    let passed_over = passed_over.map(|skipped| escape(&words::skipped(skipped, usize::MAX)));
    let errors = words::counted(words::unexplained_records(report), "error");
    [
        group("Notes", "", true, super::notes::briefly(report, 5, Clock::of(report)).iter().map(|note| escape(note))),
        group("Gone", "open in the baseline", true, gone),
        group("Unexplained", &errors, verbose || nothing_open || report.unexplained.len() <= EXPANDED, unexplained),
        group("Harmless", &words::harmless(report).unwrap_or_default(), verbose, harmless),
        group(
            "Left out",
            &words::left_out(report).join("; "),
            verbose,
            words::left_out(report).into_iter().chain(passed_over),
        ),
    ]
    .concat()
}

/// A list that folds. Nothing if it is empty.
fn group(heading: &str, note: &str, expanded: bool, items: impl Iterator<Item = String>) -> String {
    let items: String = items.map(|item| format!("<li class=\"entry\">{item}</li>\n")).collect();
    if items.is_empty() {
        return items;
    }
    format!(
        "<details class=\"group\"{}>\n<summary><h2>{heading}</h2> <span class=\"dim\">{note}</span></summary>\n\
         <ul>\n{items}</ul>\n</details>\n",
        if expanded { " open" } else { "" },
    )
}
