//! One incident in full.

use crate::model::report::{Evidence, Incident, Report, Step};
use crate::render::clock::Clock;
use crate::render::fit::around_match;
use crate::render::markup::{escape, is_web_link};
use crate::render::{facts, symptoms, words};

pub(super) fn card(rank: usize, incident: &Incident, report: &Report, expanded: bool, folded: bool) -> String {
    let clock = Clock::of(report);
    let links = incident.references.iter().map(|url| match escape(url) {
        text if is_web_link(url) => format!("<div><a href=\"{text}\" rel=\"noreferrer\">{text}</a></div>"),
        text => format!("<div>{text}</div>"),
    });
    let steps: String = incident.remediation.iter().map(step).collect();
    let parts = [
        ("Led to", tree(incident)),
        ("Related", escape(&facts::related(incident, report, usize::MAX).unwrap_or_default())),
        ("Evidence", incident.evidence.iter().map(evidence).collect()),
        ("Next", if steps.is_empty() { steps } else { format!("<ol>\n{steps}</ol>") }),
        ("Read", links.collect()),
    ];
    let facts = facts::of(incident, clock, usize::MAX).into_iter().map(|(label, fact)| (label, escape(&fact)));
    let parts = facts.chain(parts).filter(|(_, html)| !html.is_empty());
    format!(
        "<details class=\"incident {}{}\" id=\"incident-{rank}\"{}>\n<summary><h2>{rank}. {}</h2> {} \
         <code class=\"dim\">{}</code></summary>\n<p>{}</p>\n<dl>\n{}</dl>\n</details>\n",
        super::tone(incident),
        if folded { " folded" } else { "" },
        if expanded { " open" } else { "" },
        escape(&incident.title),
        super::badges(incident),
        escape(&incident.id),
        escape(&incident.summary),
        parts.map(|(label, html)| format!("<dt>{label}</dt><dd>{html}</dd>\n")).collect::<String>(),
    )
}

/// Nested lists, from symptoms that each follow their cause.
fn tree(incident: &Incident) -> String {
    let mut html = String::new();
    let mut open_lists = 0;
    for line in symptoms::lines(incident, false) {
        let (symptom, nesting, rest) = (line.symptom, line.nesting, line.rest());
        if nesting < open_lists {
            html += &"</li></ul>".repeat(open_lists - nesting - 1);
            html += "</li>";
        } else {
            html += "<ul class=\"tree\">";
        }
        open_lists = nesting + 1;
        let line = format!("{}<span class=\"dim\">{}</span>", escape(&symptom.title), escape(&rest));
        html += &match &symptom.evidence {
            Some(sample) => format!("\n<li><details><summary>{line}</summary>{}</details>", evidence(sample)),
            None => format!("\n<li>{line}"),
        };
    }
    html + &"</li></ul>".repeat(open_lists)
}

pub(super) fn evidence(evidence: &Evidence) -> String {
    let [before, matched, after] = around_match(evidence).map(escape);
    let matched = if matched.is_empty() { matched } else { format!("<mark>{matched}</mark>") };
    format!(
        "<figure><figcaption title=\"{}\">{}</figcaption><pre>{before}{matched}{after}</pre></figure>",
        escape(&words::location(evidence, usize::MAX)),
        escape(&words::location(evidence, 90)),
    )
}

fn step(step: &Step) -> String {
    let danger = words::danger(step).map(|danger| format!("<div class=\"danger\">{}</div>", escape(&danger)));
    let command = step.command.as_ref().map(|c| format!("<div class=\"command\"><pre>{}</pre></div>", escape(c)));
    format!("<li>{}{}{}</li>\n", escape(&step.text), danger.unwrap_or_default(), command.unwrap_or_default())
}
