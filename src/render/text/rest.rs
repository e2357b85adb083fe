//! What follows the open incidents: what was checked, recovered, notes, gone, unexplained, harmless and left out.

use super::page::{BOLD, CAUTION, DIM, GOOD, PLAIN, Page};
use super::{Limits, details, more};
use crate::model::report::{Change, Incident, Report};
use crate::render::clock::Clock;
use crate::render::fit::{columns, cut_end};
use crate::render::{notes, words};

/// Goes above the incidents, since it changes what their absence means.
pub(super) fn incomplete(page: &mut Page, report: &Report, limits: &Limits) {
    let Some(warning) = words::incomplete(&report.coverage) else { return };
    page.gap();
    page.label(CAUTION, "Incomplete");
    page.text(&warning);
    let gaps = words::gaps(&report.coverage);
    for gap in gaps.iter().take(limits.listed) {
        page.item("- ", &[(PLAIN, &words::skipped(gap, if limits.verbose { usize::MAX } else { 60 }))]);
    }
    more(page, gaps.len().saturating_sub(limits.listed), "more input");
}

pub(super) fn checked(page: &mut Page, report: &Report) {
    page.label(BOLD, "Checked");
    words::checked(report).iter().for_each(|checked| page.text(checked));
}

/// When no incident is shown in full, these are the story, so they get their summaries.
pub(super) fn recovered(page: &mut Page, incidents: &[&Incident], alone: bool, clock: Clock, limits: &Limits) {
    page.label(GOOD.bold(), "Recovered");
    let listed = limits.listed;
    for incident in incidents.iter().take(listed) {
        let mut notes = clock.seen(incident).map(|seen| format!(", {seen}")).unwrap_or_default();
        if !incident.symptoms.is_empty() {
            notes += &format!("; led to {}", words::counted(incident.symptoms.len(), "symptom"));
        }
        notes.extend(incident.change.map(|change| format!(" ({})", words::change(change))));
        page.item("- ", &[(PLAIN, &words::named(incident)), (DIM, &notes)]);
        if alone {
            page.item("  ", &[(PLAIN, &incident.summary)]);
        }
    }
    more(page, incidents.len().saturating_sub(listed), "more recovered incident");
}

pub(super) fn notes(page: &mut Page, report: &Report, limits: &Limits) {
    let clock = Clock::of(report);
    page.label(BOLD, "Notes");
    if !limits.verbose {
        let room = (page.room() * 2).max(160) - 12;
        for line in notes::briefly(report, limits.listed, clock) {
            page.item("- ", &[(PLAIN, &cut_end(&line, room))]);
        }
        return;
    }
    for note in notes::open_first(report) {
        page.item("- ", &[(PLAIN, &words::named_with_times(note, clock)), (DIM, &format!(" [{}]", note.id))]);
        page.item("  ", &[(PLAIN, &notes::with_reason(note))]);
        note.evidence.iter().take(1).for_each(|evidence| details::evidence(page, "  ", evidence, clock, limits));
    }
}

pub(super) fn gone(page: &mut Page, report: &Report, limits: &Limits) {
    let gone = report.gone.as_deref().unwrap_or_default();
    page.label(GOOD.bold(), "Gone");
    for incident in gone.iter().take(limits.listed) {
        page.item("- ", &[(PLAIN, &words::named(incident)), (DIM, ", open in the baseline")]);
    }
    more(page, gone.len().saturating_sub(limits.listed), "more incident");
}

/// With nothing open, these are the best lead, so more of them are shown.
pub(super) fn unexplained(page: &mut Page, report: &Report, alone: bool, limits: &Limits) {
    let listed = if alone { limits.listed.max(8) } else { limits.listed };
    let shown = report.unexplained.get(..listed).unwrap_or(&report.unexplained);
    let digits = shown.iter().map(|one| words::number(one.count).len()).max().unwrap_or(0).min(12);
    page.label(BOLD, "Unexplained");
    for one in shown {
        let marker = format!("{:>digits$}x  ", cut_end(&words::number(one.count), digits));
        let change = one.change.filter(|&change| change != Change::Same);
        let change = change.map(|change| format!("{}: ", words::change(change))).unwrap_or_default();
        if limits.verbose {
            page.item(&marker, &[(CAUTION, &change), (PLAIN, &one.template)]);
            details::evidence(page, &" ".repeat(columns(&marker)), &one.example, Clock::of(report), limits);
        } else {
            let location = format!("({})", words::location(&one.example, (page.room() / 3).max(28)));
            let template = cut_end(&one.template, if alone { 200 } else { page.room().max(80) });
            page.item(&marker, &[(CAUTION, &change), (PLAIN, &template), (PLAIN, "  "), (DIM, &location)]);
        }
    }
    let others = words::unexplained_records(report).saturating_sub(words::total(shown.iter().map(|one| one.count)));
    if others > 0 {
        let hint = if shown.len() < report.unexplained.len() { " (-v lists them)" } else { "" };
        page.item("", &[(DIM, &format!("and {} of other shapes{hint}", words::counted(others, "error")))]);
    }
}

pub(super) fn harmless(page: &mut Page, report: &Report, limits: &Limits) {
    let Some(count) = words::harmless(report) else { return };
    page.label(BOLD, "Harmless");
    if !limits.verbose {
        return page.item("", &[(PLAIN, &count), (DIM, " (-v lists them)")]);
    }
    page.text(&count);
    for kind in &report.harmless {
        let note = format!(" ({}) [{}]", words::counted(kind.count, "line"), kind.id);
        page.item("- ", &[(PLAIN, &kind.title), (DIM, &note)]);
        page.item("  ", &[(DIM, &kind.summary)]);
    }
}

pub(super) fn left_out(page: &mut Page, report: &Report, limits: &Limits) {
    let notes = words::left_out(report);
    if notes.is_empty() {
        return;
    }
    page.label(BOLD, "Left out");
    page.text(&notes.join("; "));
    for skipped in report.coverage.skipped.iter().filter(|skipped| limits.verbose && !skipped.incomplete) {
        page.item("- ", &[(DIM, &words::skipped(skipped, usize::MAX))]);
    }
}
