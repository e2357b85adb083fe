//! `chat`: plain text to paste into any chat tool.

use super::clock::Clock;
use super::fit::{cut_end, excerpt};
use super::{facts, notes, symptoms, words};
use crate::model::report::{Incident, Report};

const MOST_INCIDENTS: usize = 8;
const LISTED: usize = 3;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Detail {
    Title,
    Summary,
    /// And the next command.
    Action,
    /// And evidence and symptoms.
    Full,
}

/// The fullest message that fits: later incidents lose detail first, then they go, and only then the first loses any.
pub(super) fn render(report: &Report, max_chars: usize) -> String {
    let mut plan = vec![Detail::Full; words::shown_and_listed(report).0.len().min(MOST_INCIDENTS)];
    let mut lists = true;
    loop {
        let message = message(report, &plan, lists);
        if message.chars().count() <= max_chars {
            return message;
        }
        if !std::mem::take(&mut lists) && !shorten(&mut plan) {
            return last_resort(report, max_chars);
        }
    }
}

fn shorten(plan: &mut Vec<Detail>) -> bool {
    let less = |detail| match detail {
        Detail::Full => Detail::Action,
        Detail::Action => Detail::Summary,
        Detail::Summary | Detail::Title => Detail::Title,
    };
    // The first few keep their next command for as long as any later one can give way.
    let floor = |index| if index < LISTED { Detail::Action } else { Detail::Title };
    let above_floor = plan.iter().enumerate().skip(1).rposition(|(index, detail)| *detail > floor(index));
    let index = above_floor.or(plan.iter().skip(1).rposition(|detail| *detail > Detail::Title)).map(|index| index + 1);
    match index.or((plan.as_slice() != [Detail::Title] && plan.len() == 1).then_some(0)).and_then(|i| plan.get_mut(i)) {
        Some(detail) => *detail = less(*detail),
        None => return plan.pop().is_some(),
    }
    true
}

fn last_resort(report: &Report, max_chars: usize) -> String {
    let warning = if report.coverage.is_complete() { "" } else { "INCOMPLETE. " };
    let text = format!("{warning}{}; details left out", words::verdict(report));
    if max_chars < 2 { String::new() } else { cut_end(&text, max_chars - 1) + "\n" }
}

fn message(report: &Report, plan: &[Detail], lists: bool) -> String {
    let clock = Clock::of(report);
    let (open, recovered) = words::shown_and_listed(report);
    let nothing_open = !open.iter().any(|incident| incident.is_open());
    let mut lines =
        vec![format!("logtriage: {} · {}", words::verdict(report), words::extent(&report.coverage).join(" · "))];
    lines.extend(words::incomplete(&report.coverage).map(|warning| format!("INCOMPLETE: {warning}")));
    let general = words::gaps(&report.coverage).into_iter().find(|gap| gap.concerns_all_input());
    lines.extend(general.map(|gap| prose(&words::skipped(gap, usize::MAX), 200)));
    for (index, (one, detail)) in open.iter().zip(plan).enumerate() {
        if *detail > Detail::Title || lines.last().is_some_and(|line| !line.starts_with(|c: char| c.is_ascii_digit())) {
            lines.push(String::new());
        }
        incident(&mut lines, index + 1, one, *detail, report);
    }
    lines.push(String::new());
    if open.len() > plan.len() && !nothing_open {
        lines.push(format!("{} left out.", words::counted(open.len() - plan.len(), "more open incident")));
    }
    if lists {
        lines.extend(words::checked(report).map(|checked| format!("Checked: {}.", prose(&checked, 300))));
        for one in recovered.iter().take(LISTED) {
            lines.push(format!("Recovered: {}", prose(&words::named_with_times(one, clock), 240)));
        }
        if recovered.len() > LISTED {
            lines.push(format!("{} left out.", words::counted(recovered.len() - LISTED, "more recovered incident")));
        }
        lines.extend(notes::briefly(report, 2, clock).iter().map(|note| format!("Note: {}", prose(note, 200))));
        for one in report.unexplained.iter().take(if nothing_open { LISTED } else { 0 }) {
            lines.push(format!("Unexplained, {}x: {}", words::number(one.count), quote(&cut_end(&one.template, 160))));
        }
    }
    let notes = words::footnotes(report);
    if !notes.is_empty() {
        lines.push(format!("Also: {}.", prose(&notes.join("; "), 700)));
    }
    lines.join("\n").trim_end().to_owned() + "\n"
}

fn incident(lines: &mut Vec<String>, rank: usize, incident: &Incident, detail: Detail, report: &Report) {
    let clock = Clock::of(report);
    let title = if detail == Detail::Title { words::named(incident) } else { incident.title.clone() };
    lines.push(format!("{rank}. [{}] {}", words::standing(incident), prose(&title, 160)));
    if detail == Detail::Title {
        return;
    }
    lines.push(format!("What: {}", prose(&incident.summary, 360)));
    lines.extend(facts::of(incident, clock, 2).iter().map(|(label, fact)| format!("{label}: {}", prose(fact, 220))));
    if detail == Detail::Full {
        lines.extend(symptoms::on_one_line(incident, 2).map(|symptoms| format!("Led to: {}", prose(&symptoms, 260))));
        lines.extend(facts::related(incident, report, 1).map(|related| format!("Related: {}", prose(&related, 200))));
        if let Some(evidence) = incident.evidence.first() {
            let location = prose(&facts::when_and_where(evidence, clock, 48), 90);
            lines.push(format!("Evidence ({location}): {}", quote(&excerpt(evidence, 180).concat())));
        }
    }
    // A command is never altered, so one that would need it is not offered.
    let can_send = |command: &str| !command.contains('`') && !has_mention(command);
    if let Some((step, command)) = words::next_step(incident, can_send).filter(|_| detail >= Detail::Action) {
        let danger = words::danger(step).map(|danger| format!(" ({})", prose(&danger, 200))).unwrap_or_default();
        lines.push(format!("Next: {}{danger}", prose(&step.text, 300)));
        lines.extend(command.map(|command| format!("```\n{command}\n```")));
    }
}

/// Whether a mention, in any tool's syntax, starts at this offset.
fn is_mention(text: &str, at: usize) -> bool {
    let Some((before, rest)) = text.split_at_checked(at) else { return false };
    let starts = |prefix: &str| rest.get(..prefix.len()).is_some_and(|head| head.eq_ignore_ascii_case(prefix));
    let is_name = rest.strip_prefix('@').is_some_and(|name| name.starts_with(char::is_alphanumeric));
    (is_name && !before.ends_with(|c: char| c.is_ascii_alphanumeric()))
        || ["@everyone", "@here", "@channel", "<@", "<!", "<#", "<at ", "<at>"].into_iter().any(starts)
}

fn has_mention(text: &str) -> bool {
    text.match_indices(['@', '<']).any(|(at, _)| is_mention(text, at))
}

/// Swaps the characters that would ping someone or end a code span for ones that look alike.
pub(super) fn defuse(text: &str) -> String {
    let swap = |(at, c)| match c {
        '`' => '\'',
        '@' if is_mention(text, at) => '＠',
        '<' if is_mention(text, at) => '‹',
        _ => c,
    };
    text.char_indices().map(swap).collect()
}

fn quote(text: &str) -> String {
    format!("`{}`", if text.trim().is_empty() { "…".to_owned() } else { defuse(text) })
}

/// Outside code, tags and links that hide their target are defused too.
fn prose(text: &str, width: usize) -> String {
    let text = defuse(&cut_end(text, width)).replace("](", "] (");
    if text.contains('<') { text.replace('<', "‹").replace('>', "›") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_are_defused_but_digests_are_not() {
        assert_eq!(defuse("@here <!channel> <at user_id=\"all\">"), "＠here ‹!channel> ‹at user_id=\"all\">");
        for copied in ["web@sha256:9f2c", "jo@example.com", "{[?(@.type==\"Ready\")]}", "kubectl logs <pod>"] {
            assert_eq!(defuse(copied), copied);
        }
    }
}
