//! One incident in full.

use std::collections::HashSet;

use super::Limits;
use super::page::{BOLD, COMMAND, DANGER, DIM, GOOD, PLAIN, Page, severity_style};
use crate::model::report::{Evidence, Incident, Report, Step};
use crate::render::clock::Clock;
use crate::render::fit::{around_match, columns, cut_end, excerpt};
use crate::render::{facts, symptoms, words};

pub(super) fn write(page: &mut Page, rank: usize, incident: &Incident, report: &Report, limits: &Limits) {
    let clock = Clock::of(report);
    page.gap();
    heading(page, rank, incident);
    page.paragraph("   ", &[(PLAIN, &incident.summary), (PLAIN, "  "), (DIM, &format!("[{}]", incident.id))]);
    for (label, fact) in facts::of(incident, clock, limits.subjects) {
        page.label(DIM, &format!("   {label}"));
        page.text(&fact);
    }
    if limits.verbose && !incident.ranked_by.is_empty() {
        page.label(DIM, "   Ranked");
        page.text(&incident.ranked_by.join("; "));
    }

    page.label(DIM, "   Led to");
    for line in symptoms::lines(incident, limits.verbose).iter().take(limits.symptoms) {
        let marker = "  ".repeat(line.nesting) + "- ";
        page.item(&marker, &[(PLAIN, &line.symptom.title), (DIM, &line.rest())]);
        if let Some(sample) = line.symptom.evidence.as_ref().filter(|_| limits.verbose) {
            evidence(page, &" ".repeat(marker.len()), sample, clock, limits);
        }
    }
    super::more(page, incident.symptoms.len().saturating_sub(limits.symptoms), "more symptom");
    page.label(DIM, "   Related");
    facts::related(incident, report, limits.listed).iter().for_each(|related| page.text(related));

    page.label(DIM, "   Evidence");
    // A second line from the same source, or with the same match, nearly always repeats the first.
    let (mut sources, mut matches) = (HashSet::new(), HashSet::new());
    let samples = incident.evidence.iter();
    let samples =
        samples.filter(|it| limits.verbose || (sources.insert(&it.source) & matches.insert(around_match(it)[1])));
    for sample in samples.take(limits.evidence) {
        evidence(page, "", sample, clock, limits);
    }

    page.label(DIM, "   Next");
    let steps = if rank == 1 { usize::MAX } else { limits.later_steps };
    for (index, one) in incident.remediation.iter().take(steps).enumerate() {
        step(page, &format!("{}. ", index + 1), one);
    }
    super::more(page, incident.remediation.len().saturating_sub(steps), "more step");

    if limits.verbose {
        page.label(DIM, "   Read");
        // Like a command, a link is of use only whole.
        incident.references.iter().for_each(|reference| page.row(reference));
    }
}

/// The title, with its standing at the right margin, or else on the next line.
fn heading(page: &mut Page, rank: usize, incident: &Incident) {
    /// In a very wide terminal the eye would not find it.
    const FURTHEST_RIGHT: usize = 100;
    let marker = format!("{rank:<2} ");
    let standing = words::standing_words(incident);
    let (first, rest) = (&standing[0], standing[1..].iter().flat_map(|word| [" · ", word]).collect::<String>());
    let tone = if incident.is_open() { severity_style(incident.severity) } else { GOOD };
    let used = marker.len() + columns(&incident.title) + columns(first) + columns(&rest);
    if used + 2 <= page.width {
        let gap = " ".repeat(page.width.min(FURTHEST_RIGHT).saturating_sub(used).max(2));
        let line = [marker, page.paint(BOLD, &incident.title), gap, page.paint(tone, first), rest].concat();
        return page.line(&line);
    }
    page.paragraph(&marker, &[(BOLD, &incident.title)]);
    page.paragraph("   ", &[(tone, first), (PLAIN, &rest)]);
}

pub(super) fn evidence(page: &mut Page, indent: &str, evidence: &Evidence, clock: Clock, limits: &Limits) {
    let time = clock.of_evidence(evidence).map(|time| time + "  ").unwrap_or_default();
    if limits.verbose {
        page.item(indent, &[(PLAIN, &time), (DIM, &words::location(evidence, usize::MAX))]);
        let [before, matched, after] = around_match(evidence);
        let indent = format!("{indent}  ");
        let room = page.room().saturating_sub(indent.len());
        let around = |page: &mut Page, line: &String| page.item(&indent, &[(DIM, &cut_end(line, room))]);
        evidence.before.iter().for_each(|line| around(page, line));
        let has_surroundings = !evidence.before.is_empty() || !evidence.after.is_empty();
        let marker = if has_surroundings { format!("{}> ", &indent[2..]) } else { indent.clone() };
        page.item(&marker, &[(PLAIN, before), (BOLD, matched), (PLAIN, after)]);
        return evidence.after.iter().for_each(|line| around(page, line));
    }
    let location = words::location(evidence, page.room().saturating_sub(time.len() + 8).clamp(24, 64)) + "  ";
    let width = (page.room() * 3).clamp(180, 320).saturating_sub(columns(&location) / 2);
    let [before, matched, after] = excerpt(evidence, width);
    page.item(indent, &[(PLAIN, &time), (DIM, &location), (PLAIN, &before), (BOLD, &matched), (PLAIN, &after)]);
}

fn step(page: &mut Page, marker: &str, step: &Step) {
    let indent = " ".repeat(marker.len());
    page.item(marker, &[(PLAIN, &step.text)]);
    if let Some(danger) = words::danger(step) {
        page.item(&indent, &[(DANGER, &danger)]);
    }
    for command in step.command.iter().flat_map(|command| command.lines()) {
        page.row(&format!("{indent}  {}", page.paint(COMMAND, command)));
    }
}
