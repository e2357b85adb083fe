//! `text`: the verdict, then each incident, for a terminal.

mod details;
mod page;
mod rest;
mod table;

use page::{BOLD, COMMAND, DIM, GOOD, PLAIN, Page, severity_style};

use super::clock::{Clock, duration, onset};
use super::fit::{columns, cut_end};
use super::{RenderOptions, facts, words};
use crate::model::report::{Incident, LiveChange, Report};

const MIN_WIDTH: usize = 40;
const MAX_WIDTH: usize = 200;
const TABLE_ROWS: usize = 12;
const DETAILED: usize = 5;

/// How much of each list is shown.
struct Limits {
    verbose: bool,
    subjects: usize,
    symptoms: usize,
    evidence: usize,
    /// Steps of each incident after the first, which always has all of its own.
    later_steps: usize,
    /// Entries of each list that is not about an open incident.
    listed: usize,
}

const ALL: usize = usize::MAX;
const VERBOSE: Limits =
    Limits { verbose: true, subjects: ALL, symptoms: ALL, evidence: ALL, later_steps: ALL, listed: ALL };
/// Tried in turn until the report is short enough.
const FOLDED: [Limits; 4] = [
    Limits { verbose: false, subjects: 3, symptoms: 4, evidence: 2, later_steps: ALL, listed: 3 },
    Limits { verbose: false, subjects: 3, symptoms: 3, evidence: 1, later_steps: ALL, listed: 3 },
    Limits { verbose: false, subjects: 2, symptoms: 2, evidence: 1, later_steps: 2, listed: 3 },
    Limits { verbose: false, subjects: 1, symptoms: 1, evidence: 1, later_steps: 1, listed: 2 },
];

pub(super) fn render(report: &Report, options: &RenderOptions) -> String {
    if options.verbose {
        return layout(report, options, &VERBOSE).finish();
    }
    // Under 100 lines for up to three open incidents, and a screen more for each further one.
    let most_lines = 99 + 20 * words::by_status(report).0.len().min(DETAILED).saturating_sub(3);
    let [roomy @ .., tightest] = &FOLDED;
    let fitting = roomy.iter().map(|limits| layout(report, options, limits)).find(|page| page.height() <= most_lines);
    fitting.unwrap_or_else(|| layout(report, options, tightest)).finish()
}

fn new_page(options: &RenderOptions) -> Page {
    Page::new(options.width.clamp(MIN_WIDTH, MAX_WIDTH), options.color)
}

fn layout(report: &Report, options: &RenderOptions, limits: &Limits) -> Page {
    let mut page = new_page(options);
    let clock = Clock::of(report);
    let (mut shown, mut recovered) = words::shown_and_listed(report);
    let nothing_open = !shown.iter().any(|incident| incident.is_open());
    let (rows, detailed) = if limits.verbose { (ALL, ALL) } else { (TABLE_ROWS, DETAILED) };
    if limits.verbose {
        shown.append(&mut recovered);
    }

    heading(&mut page, report);
    rest::incomplete(&mut page, report, limits);
    if shown.len() > 1 {
        table::write(&mut page, shown.get(..rows).unwrap_or(&shown), clock);
    }
    if shown.len() > rows {
        let note = format!("and {} (-v lists them)", words::counted(shown.len() - rows, "more open incident"));
        page.paragraph("    ", &[(DIM, &note)]);
    }
    for (index, incident) in shown.iter().take(detailed).enumerate() {
        details::write(&mut page, index + 1, incident, report, limits);
        page.label(DIM, "   More");
        show_command(&mut page, options, &(index + 1).to_string(), &incident.key);
    }
    page.gap();
    if shown.len() > detailed {
        let others = words::counted(shown.len() - detailed, "more open incident");
        page.paragraph("", &[(DIM, &format!("-v gives the details of {others}."))]);
        page.gap();
    }
    rest::checked(&mut page, report);
    rest::recovered(&mut page, &recovered, shown.is_empty(), clock, limits);
    rest::notes(&mut page, report, limits);
    rest::gone(&mut page, report, limits);
    rest::unexplained(&mut page, report, nothing_open, limits);
    if !report.unexplained.is_empty() {
        show_command(&mut page, options, "u1", "u1");
    }
    rest::harmless(&mut page, report, limits);
    rest::left_out(&mut page, report, limits);
    page
}

fn heading(page: &mut Page, report: &Report) {
    let verdict = words::verdict(report);
    let extent = if report.coverage.lines == 0 { Vec::new() } else { words::extent(&report.coverage) };
    let joined = extent.join(" · ");
    if !extent.is_empty() && columns(&verdict) + columns(&joined) + 3 <= page.width {
        return page.paragraph("", &[(BOLD, &verdict), (DIM, " · "), (DIM, &joined)]);
    }
    page.paragraph("", &[(BOLD, &verdict)]);
    for line in if columns(&joined) <= page.width { vec![joined] } else { extent } {
        page.paragraph("", &[(DIM, &line)]);
    }
}

fn show_command(page: &mut Page, options: &RenderOptions, number: &str, key: &str) {
    if let Some(command) = &options.show_command {
        page.row(&page.paint(COMMAND, &command.of(number, key)));
    }
}

/// Says how much of a list was folded away.
fn more(page: &mut Page, count: usize, noun: &str) {
    if count > 0 {
        page.item("", &[(DIM, &format!("and {} (-v)", words::counted(count, noun)))]);
    }
}

/// A live event, in three lines at most.
pub(super) fn announce(change: LiveChange, incident: &Incident, options: &RenderOptions) -> String {
    let mut page = new_page(options);
    let (word, style, time) = match change {
        LiveChange::Opened => (incident.severity.to_string(), severity_style(incident.severity), onset(incident)),
        LiveChange::Updated => ("updated".to_owned(), severity_style(incident.severity), incident.last_seen),
        // The last hit is not when it recovered.
        LiveChange::Recovered => ("recovered".to_owned(), GOOD, None),
    };
    let time = time.map(|time| Clock::on_day_of(time).bare(time, &incident.time_assumed) + " ").unwrap_or_default();
    let name = cut_end(&words::named(incident), page.width.saturating_sub(time.len() + word.len() + 2));
    page.paragraph("", &[(DIM, &time), (style, &word), (PLAIN, "  "), (BOLD, &name)]);
    let details = if change == LiveChange::Recovered {
        let lasted = incident.duration_seconds.map(|seconds| format!("lasted {}", duration(seconds)));
        vec![lasted.into_iter().chain(incident.status_because.clone()).collect::<Vec<_>>().join("; ")]
    } else {
        let sure = words::confidence(incident.confidence).to_owned();
        let facts: Vec<_> = [sure].into_iter().chain(facts::counts(incident)).collect();
        vec![incident.summary.clone(), facts.join("; ")]
    };
    details.iter().for_each(|detail| page.line(&cut_end(&format!("  {detail}"), page.width)));
    page.finish()
}
