//! One incident or note in full.

use super::path;
use crate::model::report::{Evidence, Incident, Report, Step};
use crate::render::clock::{Clock, onset};
use crate::render::fit::around_match;
use crate::render::markup::{escape, is_web_link};
use crate::render::{facts, symptoms, words};

/// A note has no rank.
pub(super) fn card(rank: Option<usize>, incident: &Incident, report: &Report, expanded: bool) -> String {
    let clock = Clock::of(report);
    let facts = facts::of(incident, clock, 5).into_iter().map(|(label, fact)| (label, escape(&fact)));
    let facts = facts.chain([("Related", related(incident, report))]).filter(|(_, html)| !html.is_empty());
    let steps: String = incident.remediation.iter().map(step).collect();
    let links = incident.references.iter().map(|url| match escape(url) {
        text if is_web_link(url) => format!("<div><a href=\"{text}\" rel=\"noreferrer\">{text}</a></div>"),
        text => format!("<div>{text}</div>"),
    });
    let next =
        [("Next", if steps.is_empty() { steps } else { format!("<ol>\n{steps}</ol>") }), ("Read", links.collect())];
    let all_subjects = words::affects(incident, usize::MAX).filter(|_| incident.subjects.len() > 5);
    let why = [
        ("Path", path::picture(incident)),
        ("Evidence", incident.evidence.iter().map(|sample| evidence(sample, clock)).collect()),
        ("Led to", tree(incident, clock)),
        ("Affects", escape(&all_subjects.unwrap_or_default())),
    ];
    format!(
        "<details class=\"incident {}\" id=\"{}\"{}>\n{}\n<p>{} <a class=\"dim\" href=\"#{1}\"><code>{}</code></a></p>\n\
         <dl>\n{}</dl>\n<div class=\"columns\">\n{}{}</div>\n</details>\n",
        super::tone(incident),
        super::anchor(&incident.key),
        if expanded { " open" } else { "" },
        heading(rank, incident, clock),
        escape(&incident.summary),
        escape(&incident.id),
        facts.map(|(label, html)| format!("<dt>{label}</dt><dd>{html}</dd>\n")).collect::<String>(),
        column(&next),
        column(&why),
    )
}

/// While it is folded, this also says where and when. A link may name an incident by its number too.
fn heading(rank: Option<usize>, incident: &Incident, clock: Clock) -> String {
    let number = rank.map(|rank| format!("<span id=\"incident-{rank}\">{rank}.</span> ")).unwrap_or_default();
    let since = onset(incident).map(|time| format!("since {}", clock.time(time, &incident.time_assumed)));
    let when = if incident.is_open() { since } else { clock.seen(incident) };
    let glance: Vec<_> = words::affects(incident, 1).into_iter().chain(when).collect();
    format!(
        "<summary><h2>{number}{}</h2> {} <span class=\"glance dim\">{}</span></summary>",
        escape(&incident.title),
        super::badges(incident),
        escape(&glance.join(" · ")),
    )
}

fn column(parts: &[(&str, String)]) -> String {
    let parts = parts.iter().filter(|(_, html)| !html.is_empty());
    let parts: String = parts.map(|(label, html)| format!("<h3>{label}</h3>\n{html}\n")).collect();
    if parts.is_empty() { parts } else { format!("<section>\n{parts}</section>\n") }
}

fn related(incident: &Incident, report: &Report) -> String {
    let links = incident.related.iter().map(|related| match escape(&related.title) {
        title if !report.incidents.iter().any(|other| other.key == related.key) => title,
        title => format!("<a href=\"#{}\">{title}</a>", super::anchor(&related.key)),
    });
    let links = links.collect::<Vec<_>>().join("; ");
    if links.is_empty() { links } else { format!("possibly the cause of: {links}") }
}

/// Nested lists, from items that each follow their parent and are at most one level deeper than the one before.
pub(super) fn nested(class: &str, items: impl Iterator<Item = (usize, String)>) -> String {
    let mut html = String::new();
    let mut open_lists = 0;
    for (nesting, item) in items {
        if nesting < open_lists {
            html += &"</li></ul>".repeat(open_lists - nesting - 1);
            html += "</li>";
        } else {
            html += &format!("<ul class=\"{class}\">");
        }
        open_lists = nesting + 1;
        html += &format!("\n<li>{item}");
    }
    html + &"</li></ul>".repeat(open_lists)
}

fn tree(incident: &Incident, clock: Clock) -> String {
    let item = |line: symptoms::Line<'_>| {
        let text = format!("{}<span class=\"dim\">{}</span>", escape(&line.symptom.title), escape(&line.rest()));
        let folded = |sample| format!("<details><summary>{text}</summary>{}</details>", evidence(sample, clock));
        (line.nesting, line.symptom.evidence.as_ref().map(folded).unwrap_or_else(|| text.clone()))
    };
    nested("tree", symptoms::lines(incident, false).into_iter().map(item))
}

pub(super) fn evidence(evidence: &Evidence, clock: Clock) -> String {
    let [before, matched, after] = around_match(evidence).map(escape);
    let matched = if matched.is_empty() { matched } else { format!("<mark>{matched}</mark>") };
    let around = |lines: &[String]| -> String {
        lines.iter().map(|line| format!("<div class=\"around\">{}</div>", escape(line))).collect()
    };
    let path = escape(&words::location(evidence, usize::MAX));
    // The lines around it are cut short until they have the focus.
    let unfolds = if evidence.before.is_empty() && evidence.after.is_empty() { "" } else { " tabindex=\"0\"" };
    let time = clock.of_evidence(evidence).map(|time| format!("<span class=\"time\">{time}</span> "));
    format!(
        "<figure><figcaption>{}<code class=\"copyable\" title=\"{path}\"><bdi>{path}</bdi></code></figcaption>\
         <div class=\"lines\"{unfolds}>{}<pre>{before}{matched}{after}</pre>{}</div></figure>",
        time.unwrap_or_default(),
        around(&evidence.before),
        around(&evidence.after),
    )
}

fn step(step: &Step) -> String {
    let danger = words::danger(step).map(|danger| format!("<div class=\"danger\">{}</div>", escape(&danger)));
    let command = step.command.as_deref().map(with_placeholders);
    let command =
        command.map(|command| format!("<div class=\"command\"><pre class=\"copyable\">{command}</pre></div>"));
    format!("<li>{}{}{}</li>\n", escape(&step.text), danger.unwrap_or_default(), command.unwrap_or_default())
}

/// Marks each `<name>`, which the reader must fill in.
fn with_placeholders(command: &str) -> String {
    let is_name = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c))
            && !name.ends_with(' ')
    };
    let mut parts = command.split('<');
    let mut html = escape(parts.next().unwrap_or_default());
    for part in parts {
        html += &match part.split_once('>').filter(|(name, _)| is_name(name)) {
            Some((name, rest)) => format!("<var title=\"Fill this in\">&lt;{name}&gt;</var>{}", escape(rest)),
            None => format!("&lt;{}", escape(part)),
        };
    }
    html
}
