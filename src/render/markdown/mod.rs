//! `markdown`: for an issue or a postmortem.

mod escape;

use escape::{block, code, prose, row};

use super::clock::{Clock, onset};
use super::fit::cut_end;
use super::markup::is_web_link;
use super::{facts, notes, symptoms, words};
use crate::model::report::{Evidence, Incident, Report, Unexplained};

/// GitHub takes 65,536 characters. The lists have a share each, and the details get what is left.
const MOST_BYTES: usize = 64_000;
const LIST_BYTES: usize = 5_000;

struct Limits {
    rows: usize,
    detailed: usize,
    listed: usize,
    evidence: usize,
}

pub(super) fn render(report: &Report, verbose: bool) -> String {
    let limits = if verbose {
        Limits { rows: usize::MAX, detailed: usize::MAX, listed: usize::MAX, evidence: usize::MAX }
    } else {
        Limits { rows: 20, detailed: 5, listed: 5, evidence: 3 }
    };
    let clock = Clock::of(report);
    let (mut shown, mut recovered) = words::shown_and_listed(report);
    if verbose {
        shown.append(&mut recovered);
    }
    let mut text = heading(report, &limits) + &table(&shown, clock, &limits);
    let ending = timeline(&shown, &recovered, clock, &limits) + &ending(report, &recovered, clock, &limits, verbose);
    let sections = shown.iter().enumerate().map(|(index, one)| section(index + 1, one, report, &limits));
    let (sections, left) = take_within(sections, limits.detailed, MOST_BYTES.saturating_sub(text.len() + ending.len()));
    text += &sections;
    if left > 0 {
        text += &format!("\nThe details of {} are left out.\n", words::counted(left, "more incident"));
    }
    text + &ending
}

/// As many whole parts as both limits allow, and how many did not fit.
fn take_within(parts: impl ExactSizeIterator<Item = String>, most: usize, bytes: usize) -> (String, usize) {
    let mut left = parts.len();
    let mut text = String::new();
    for part in parts.take(most) {
        if text.len() + part.len() > bytes {
            break;
        }
        text += &part;
        left -= 1;
    }
    (text, left)
}

/// Nothing if there are no lines.
fn list(head: &str, lines: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    match take_within(lines, most, LIST_BYTES) {
        (lines, 0) if lines.is_empty() => lines,
        (lines, 0) => format!("\n{head}{lines}"),
        (lines, left) => format!("\n{head}{lines}\nAnd {left} more.\n"),
    }
}

fn heading(report: &Report, limits: &Limits) -> String {
    let mut text = format!("## {}\n\n{}\n", words::verdict(report), words::extent(&report.coverage).join(" · "));
    if let Some(warning) = words::incomplete(&report.coverage) {
        text += &format!("\n> **Incomplete.** {warning}\n");
        let gaps = words::gaps(&report.coverage).into_iter();
        text += &list("", gaps.map(|gap| format!("- {}\n", prose(&words::skipped(gap, 80)))), limits.listed);
    }
    text.extend(words::checked(report).map(|checked| format!("\n**Checked:** {}.\n", prose(&checked))));
    text
}

/// Nothing for one incident, whose heading follows at once.
fn table(incidents: &[&Incident], clock: Clock, limits: &Limits) -> String {
    let rows = incidents.iter().enumerate().map(|(index, one)| {
        let affects = prose(&words::affects(one, 1).unwrap_or_default());
        let since = onset(one).map(|time| clock.time(time, &one.time_assumed)).unwrap_or_default();
        row(&[(index + 1).to_string(), words::standing(one), prose(&one.title), affects, since])
    });
    let table = list("| # | State | Incident | Affects | Since |\n|--:|---|---|---|---|\n", rows, limits.rows);
    if incidents.len() > 1 { table } else { String::new() }
}

fn timeline(shown: &[&Incident], recovered: &[&Incident], clock: Clock, limits: &Limits) -> String {
    let mut events = Vec::new();
    for one in shown.iter().take(limits.detailed).chain(recovered.iter().take(limits.listed)) {
        let mut add = |time: Option<_>, what: &str, name: &str| {
            events.extend(
                time.map(|time| (time, clock.time(time, &one.time_assumed), format!("{what}: {}", prose(name)))),
            );
        };
        add(one.first_seen, "**First seen**", &words::named(one));
        for symptom in one.symptoms.iter().take(limits.evidence) {
            add(symptom.first_seen, "Symptom", &symptom.title);
        }
        let last = if one.is_open() { "Last seen" } else { "Last seen, then recovered" };
        add(one.last_seen.filter(|_| one.last_seen != one.first_seen), last, &one.title);
    }
    if events.len() < 2 {
        return String::new();
    }
    events.sort_by_key(|(time, ..)| *time);
    let rows = events.into_iter().map(|(_, time, what)| row(&[time, what]));
    list("### Timeline\n\n| Time | Event |\n|---|---|\n", rows, usize::MAX)
}

fn section(rank: usize, incident: &Incident, report: &Report, limits: &Limits) -> String {
    let clock = Clock::of(report);
    let mut text = format!("\n### {rank}. {}\n\n{}\n\n", prose(&incident.title), prose(&incident.summary));
    text += &format!("- **State:** {} · {}\n", words::standing(incident), code(&incident.id));
    let related = facts::related(incident, report, limits.listed).map(|related| ("Related", related));
    for (label, fact) in facts::of(incident, clock, limits.listed).into_iter().chain(related) {
        text += &format!("- **{label}:** {}\n", prose(&fact));
    }
    let symptoms = symptoms::lines(incident, false);
    let symptoms = symptoms.iter().map(|line| format!("{}- {}\n", "  ".repeat(line.nesting), prose(&line.text())));
    text += &list("**Led to**\n\n", symptoms, limits.rows);

    if !incident.remediation.is_empty() {
        text += "\n**Next**\n\n";
    }
    for (index, step) in incident.remediation.iter().enumerate() {
        let marker = format!("{}. ", index + 1);
        let danger = words::danger(step).map(|danger| format!(" **{}**", prose(&danger))).unwrap_or_default();
        text += &format!("{marker}{}{danger}\n", prose(&step.text));
        text.extend(step.command.as_ref().map(|command| block("sh", command, &" ".repeat(marker.len()))));
    }
    if !incident.evidence.is_empty() {
        let samples: String = incident.evidence.iter().take(limits.evidence).map(|it| evidence(it, clock)).collect();
        text += &format!("\n<details><summary>Evidence</summary>\n{samples}\n</details>\n");
    }
    let links = incident.references.iter().map(|url| if is_web_link(url) { format!("<{url}>") } else { code(url) });
    text + &list("**Read**\n\n", links.map(|link| format!("- {link}\n")), limits.listed)
}

fn evidence(evidence: &Evidence, clock: Clock) -> String {
    let time = clock.of_evidence(evidence).map(|time| time + ", ").unwrap_or_default();
    format!(
        "\n{time}{}\n\n{}",
        code(&words::location(evidence, 100)),
        block("text", &cut_end(&evidence.text, 1500), "")
    )
}

fn ending(report: &Report, recovered: &[&Incident], clock: Clock, limits: &Limits, verbose: bool) -> String {
    let item = |one: &Incident| format!("- {}\n", prose(&words::named_with_times(one, clock)));
    let unexplained = |one: &Unexplained| {
        let change = one.change.map(|change| format!(", {}", words::change(change))).unwrap_or_default();
        let location = code(&words::location(&one.example, 60));
        format!("- {}x {} ({location}{change})\n", words::number(one.count), code(&one.template))
    };
    let gone = report.gone.as_deref().unwrap_or_default();
    let mut text = list("### Recovered\n\n", recovered.iter().map(|one| item(one)), limits.listed);
    let notes = match verbose {
        true => notes::open_first(report).into_iter().map(notes::with_reason).collect(),
        false => notes::briefly(report, limits.listed, clock),
    };
    text += &list("### Notes\n\n", notes.iter().map(|note| format!("- {}\n", prose(note))), usize::MAX);
    text += &list("### Gone since the baseline\n\n", gone.iter().map(item), limits.listed);
    text += &list("### Unexplained\n\n", report.unexplained.iter().map(unexplained), limits.listed);
    if verbose {
        let kinds = report.harmless.iter().map(|kind| {
            format!("- {} ({}). {}\n", prose(&kind.title), words::counted(kind.count, "line"), prose(&kind.summary))
        });
        text += &list("### Harmless\n\n", kinds, limits.listed);
    }
    let notes = words::footnotes(report);
    if !notes.is_empty() {
        text += &format!("\nAlso: {}.\n", prose(&notes.join("; ")));
    }
    text
}
