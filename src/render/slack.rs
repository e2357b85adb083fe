//! `slack`: a Block Kit payload. Slack rejects the whole message if one block is over a limit.

use serde_json::{Value, json};

use super::chat::defuse;
use super::clock::Clock;
use super::fit::{cut_end, excerpt};
use super::{facts, notes, symptoms, words};
use crate::model::report::{Incident, Report, Severity};

const SECTION_CHARS: usize = 3000;
const HEADER_CHARS: usize = 150;
/// At five blocks each, far below the limit of 50.
const DETAILED: usize = 5;
const LISTED: usize = 3;
const OTHERS: usize = 10;

pub(super) fn payload(report: &Report) -> Value {
    let clock = Clock::of(report);
    let (open, recovered) = words::shown_and_listed(report);
    let verdict = words::verdict(report);
    let mut blocks = vec![
        json!({"type": "header", "text": {"type": "plain_text", "text": cut_end(&verdict, HEADER_CHARS)}}),
        context(&format!("logtriage · {}", words::extent(&report.coverage).join(" · "))),
    ];
    if let Some(warning) = words::incomplete(&report.coverage) {
        let gaps = words::gaps(&report.coverage).into_iter().map(|gap| prose(&words::skipped(gap, 60), 160));
        blocks.push(list(&format!(":warning: *Incomplete.* {warning}"), gaps, LISTED));
    }
    for (index, one) in open.iter().take(DETAILED).enumerate() {
        blocks.push(json!({"type": "divider"}));
        incident(&mut blocks, index + 1, one, report);
    }
    if open.len() > DETAILED {
        let line = |one: &&Incident| format!("{} [{}]", prose(&words::named(one), 160), words::standing(one));
        blocks.push(list("*Also open*", open.iter().skip(DETAILED).map(line), OTHERS));
    }
    blocks.extend(words::checked(report).map(|checked| section(&format!("*Checked:* {}.", prose(&checked, 400)))));
    if !recovered.is_empty() {
        let lines = recovered.iter().map(|one| prose(&words::named_with_times(one, clock), 240));
        blocks.push(list("*Recovered*", lines, LISTED));
    }
    if !report.notes.is_empty() {
        let lines = notes::briefly(report, LISTED, clock);
        blocks.push(list("*Notes*", lines.iter().map(|note| prose(note, 200)), usize::MAX));
    }
    if !report.unexplained.is_empty() {
        let lines = report.unexplained.iter();
        let lines = lines.map(|one| format!("{}x `{}`", words::number(one.count), code(&cut_end(&one.template, 160))));
        blocks.push(list("*Unexplained*", lines, LISTED));
    }
    let notes = words::footnotes(report);
    if !notes.is_empty() {
        blocks.push(context(&prose(&notes.join(" · "), 500)));
    }
    // What a notification shows.
    let first = open.first().map(|one| format!(": {}", prose(&words::named(one), 160))).unwrap_or_default();
    let warning = if report.coverage.is_complete() { "" } else { " (incomplete)" };
    json!({"text": format!("{verdict}{warning}{first}"), "blocks": blocks, "unfurl_links": false, "unfurl_media": false})
}

/// Escaping makes a character five at most, and the widths here allow for that.
fn incident(blocks: &mut Vec<Value>, rank: usize, incident: &Incident, report: &Report) {
    let clock = Clock::of(report);
    let icon = match incident.severity {
        _ if !incident.is_open() => ":large_green_circle:",
        Severity::Critical => ":red_circle:",
        Severity::Error => ":large_orange_circle:",
        Severity::Warning => ":large_yellow_circle:",
    };
    let (title, summary) = (prose(&incident.title, 120), prose(&incident.summary, 360));
    blocks.push(section(&format!("{icon} *{rank}. {title}* ({})\n{summary}", words::standing(incident))));
    let fact = |(label, fact): (&str, String)| mrkdwn(&format!("*{label}:* {}", prose(&fact, 300)));
    let related = facts::related(incident, report, 2).map(|related| ("Related", related));
    let elements: Vec<_> = facts::of(incident, clock, LISTED).into_iter().chain(related).map(fact).collect();
    blocks.push(json!({"type": "context", "elements": elements}));

    let led_to = symptoms::on_one_line(incident, 2).map(|symptoms| format!("*Led to:* {}", prose(&symptoms, 240)));
    let evidence = incident.evidence.first().map(|evidence| {
        let location = prose(&facts::when_and_where(evidence, clock, 48), 80);
        format!("*Evidence* ({location})\n```{}```", code(&excerpt(evidence, 240).concat()))
    });
    let findings: Vec<_> = led_to.into_iter().chain(evidence).collect();
    if !findings.is_empty() {
        blocks.push(section(&findings.join("\n")));
    }
    let can_send = |command: &str| !command.contains('`') && escape(command).len() <= SECTION_CHARS / 3;
    if let Some((step, command)) = words::next_step(incident, can_send) {
        let danger = words::danger(step).map(|danger| format!(" *{}*", prose(&danger, 200))).unwrap_or_default();
        let command = command.map(|command| format!("\n```{}```", escape(command))).unwrap_or_default();
        blocks.push(section(&format!("*Next:* {}{danger}{command}", prose(&step.text, 300))));
    }
}

fn list(heading: &str, lines: impl ExactSizeIterator<Item = String>, limit: usize) -> Value {
    let mut left = lines.len();
    let mut text = heading.to_owned();
    for line in lines.take(limit) {
        if text.len() + line.len() > SECTION_CHARS - 100 {
            break;
        }
        text += &format!("\n• {line}");
        left -= 1;
    }
    if left > 0 {
        text += &format!("\nand {left} more");
    }
    section(&text)
}

/// `verbatim` stops Slack from turning names into mentions and addresses into links.
fn mrkdwn(text: &str) -> Value {
    json!({"type": "mrkdwn", "text": text, "verbatim": true})
}

fn section(text: &str) -> Value {
    json!({"type": "section", "text": mrkdwn(text)})
}

fn context(text: &str) -> Value {
    json!({"type": "context", "elements": [mrkdwn(text)]})
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn code(text: &str) -> String {
    defuse(&escape(if text.is_empty() { "…" } else { text }))
}

/// Slack has no escape for its emphasis marks, so they are swapped for ones that look alike.
fn prose(text: &str, width: usize) -> String {
    code(&cut_end(text, width)).replace('*', "∗").replace('~', "∼")
}
