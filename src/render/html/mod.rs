//! `html`: one file that makes no request, and reads well without its script.

mod activity;
mod card;
mod overview;
mod path;

use super::clock::Clock;
use super::markup::escape;
use super::{notes, words};
use crate::model::report::{Change, Incident, Report};

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; base-uri 'none'";
/// How many incidents start unfolded, and the longest list that does.
const EXPANDED: usize = 5;

pub(super) fn render(report: &Report, verbose: bool) -> String {
    let (shown, recovered) = words::shown_and_listed(report);
    let cards = shown.iter().enumerate();
    let cards = cards.map(|(index, one)| card::card(Some(index + 1), one, report, verbose || index < EXPANDED));
    let leading = shown.first().map(|first| escape(&words::named(first)) + " · ").unwrap_or_default();
    let checked = words::checked(report).map(|checked| format!("<p>Checked {}.</p>\n", escape(&checked)));
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <link rel=\"icon\" href=\"data:,\">\n<title>{leading}{verdict} · logtriage</title>\n\
         <style>\n{style}</style>\n</head>\n<body>\n\
         <header>\n<div><h1>{verdict}</h1><div class=\"dim\">logtriage · {extent}</div></div>\n\
         <div id=\"controls\" hidden><input id=\"filter\" type=\"search\" placeholder=\"Filter\" aria-label=\"Filter\"> \
         <button id=\"theme\" type=\"button\">Light / dark</button></div>\n</header>\n\
         <main>\n{incomplete}{checked}<p id=\"matches\" role=\"status\"></p>\n{activity}{overview}{cards}{rest}</main>\n\
         <script type=\"module\">\n{script}</script>\n</body>\n</html>\n",
        verdict = words::verdict(report),
        extent = words::extent(&report.coverage).join(" · "),
        style = include_str!("report.css"),
        script = include_str!("report.js"),
        incomplete = incomplete(report),
        checked = checked.unwrap_or_default(),
        activity = activity::chart(report, &shown),
        overview = overview::table(report, &shown),
        cards = cards.collect::<String>(),
        rest = history(report, shown.len(), &recovered, verbose) + &rest(report, verbose),
    )
}

/// The class that gives an incident its colour.
fn tone(incident: &Incident) -> String {
    if incident.is_open() { incident.severity.to_string() } else { "recovered".to_owned() }
}

/// From its key, so that a link still leads to it in a later report.
fn anchor(key: &str) -> String {
    format!("incident-{}", escape(key))
}

fn badges(incident: &Incident) -> String {
    let standing = words::standing_words(incident);
    let rest: String = standing[1..].iter().map(|word| format!(" <span class=\"status\">{word}</span>")).collect();
    format!("<span class=\"badge\">{}</span>{rest}", standing[0])
}

fn change(change: Option<Change>) -> String {
    change.map(|change| format!(" <span class=\"status\">{}</span>", words::change(change))).unwrap_or_default()
}

fn incomplete(report: &Report) -> String {
    let Some(warning) = words::incomplete(&report.coverage) else { return String::new() };
    let gaps = words::gaps(&report.coverage).into_iter();
    let gaps: String = gaps.map(|gap| format!("<li>{}</li>\n", escape(&words::skipped(gap, usize::MAX)))).collect();
    format!("<aside><strong>Incomplete.</strong> {warning}<ul>\n{gaps}</ul></aside>\n")
}

/// The recovered incidents, numbered on from those that are shown, and the notes.
fn history(report: &Report, shown: usize, recovered: &[&Incident], verbose: bool) -> String {
    let cards =
        recovered.iter().enumerate().map(|(index, one)| card::card(Some(shown + index + 1), one, report, verbose));
    let is_open = verbose || shown == 0 || recovered.len() <= EXPANDED;
    let recovered = group("Recovered", &words::counted(recovered.len(), "incident"), is_open, cards.collect());
    let (open, passed): (Vec<_>, Vec<_>) = notes::open_first(report).into_iter().partition(|note| note.is_open());
    let cards = |notes: &[&Incident]| notes.iter().map(|note| card::card(None, note, report, verbose)).collect();
    let no_effect = format!("{} with no effect that the input shows", words::counted(open.len(), "finding"));
    let notes = group("Notes", &no_effect, verbose || open.len() <= EXPANDED, cards(&open));
    recovered + &notes + &group("Passed", &words::counted(passed.len(), "blip"), verbose, cards(&passed))
}

fn rest(report: &Report, verbose: bool) -> String {
    let gone = report.gone.iter().flatten().map(|one| escape(&words::named(one)));
    let unexplained = report.unexplained.iter().map(|one| {
        let (count, template) = (words::number(one.count), escape(&one.template));
        let example = card::evidence(&one.example, Clock::of(report));
        format!("<details><summary>{count}x <code>{template}</code>{}</summary>{example}</details>", change(one.change))
    });
    let harmless = report.harmless.iter().map(|kind| {
        let lines = words::counted(kind.count, "line");
        format!("{} ({lines})<div class=\"dim\">{}</div>", escape(&kind.title), escape(&kind.summary))
    });
    let passed_over = report.coverage.skipped.iter().filter(|skipped| !skipped.incomplete);
    let passed_over = passed_over.map(|skipped| words::skipped(skipped, usize::MAX));
    let left_out = words::left_out(report).into_iter().chain(passed_over).map(|line| escape(&line));
    let errors = words::counted(words::unexplained_records(report), "error");
    let are_the_lead = report.incidents.is_empty() || report.unexplained.len() <= EXPANDED;
    [
        group("Gone", "open in the baseline", true, list(gone)),
        group("Unexplained", &errors, verbose || are_the_lead, list(unexplained)),
        group("Harmless", &words::harmless(report).unwrap_or_default(), verbose, list(harmless)),
        group("Left out", &words::left_out(report).join("; "), verbose, list(left_out)),
    ]
    .concat()
}

fn list(items: impl Iterator<Item = String>) -> String {
    let items: String = items.map(|item| format!("<li class=\"entry\">{item}</li>\n")).collect();
    if items.is_empty() { items } else { format!("<ul>\n{items}</ul>\n") }
}

/// A part of the page that folds. Nothing if it is empty.
fn group(heading: &str, note: &str, expanded: bool, body: String) -> String {
    if body.is_empty() {
        return body;
    }
    format!(
        "<details class=\"group\"{}>\n<summary><h2>{heading}</h2> <span class=\"dim\">{}</span></summary>\n{body}</details>\n",
        if expanded { " open" } else { "" },
        escape(note),
    )
}
