//! What stands before every line: the numbers of `grep -n` and `cat -n`, or the clock of Jenkins's console.

use std::collections::BTreeSet;

use super::NumberedLine;
use super::columns::is_table_header;
use crate::logs::bytes::leading_digits;
use crate::logs::clock;
use crate::logs::line::Decoded;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    /// `12:text` or `app.log:12:text`
    GrepMatch,
    /// `13-text`, from `grep -C`
    GrepContext,
    /// `    12<tab>text`
    Cat,
    /// The same once the first line of a paste has been trimmed.
    CatUnpadded,
}

#[derive(Clone, Copy, Debug)]
struct Numbered<'a> {
    path: &'a str,
    number: u32,
    style: Style,
    rest: &'a str,
}

/// Whether a line could be one of a numbered listing.
pub(super) fn is_numbered(text: &str) -> bool {
    numbered(text, &BTreeSet::new()).is_some()
}

fn number_at_start(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at_checked(leading_digits(text.as_bytes()))?;
    Some((digits.parse().ok().filter(|_| !digits.starts_with('0'))?, rest))
}

/// `paths` are those of grep's matches, without which its context lines cannot be split.
fn numbered<'a>(text: &'a str, paths: &BTreeSet<&'a str>) -> Option<Numbered<'a>> {
    const CAT_WIDTH: usize = 6;
    let grep = |path, text: &'a str, separator, style| {
        let (number, rest) = number_at_start(text)?;
        Some(Numbered { path, number, style, rest: rest.strip_prefix(separator)? })
    };
    let cat = || {
        let (number, rest) = number_at_start(text.trim_start_matches(' '))?;
        let is_padded = text.len() - rest.len() == CAT_WIDTH && text.starts_with(' ');
        // A terminal turns the tab into spaces, and an editor trims it from an empty line.
        let spaced = || rest.strip_prefix("  ").or(rest.is_empty().then_some(rest)).filter(|_| is_padded);
        let style = if is_padded { Style::Cat } else { Style::CatUnpadded };
        Some(Numbered { path: "", number, style, rest: rest.strip_prefix('\t').or_else(spaced)? })
    };
    let match_in_file = || {
        let (path, rest) = text.split_once(':')?;
        let is_path =
            path.contains(['.', '/']) && path.contains(char::is_alphabetic) && !path.contains([' ', '\t', '"', '(']);
        // `main.go:12:5: undefined` is a compiler's, and `app.rb:12:in 'run'` is a frame of a Ruby stack.
        let has_column = |rest| number_at_start(rest).is_some_and(|(_, rest)| rest.starts_with(": "));
        grep(path, rest, ':', Style::GrepMatch)
            .filter(|line| is_path && !has_column(line.rest) && !line.rest.starts_with("in "))
    };
    let context_in_file = || {
        paths.iter().find_map(|path| grep(path, text.strip_prefix(path)?.strip_prefix('-')?, '-', Style::GrepContext))
    };
    cat()
        .or_else(|| grep("", text, ':', Style::GrepMatch).filter(|line| !is_own_prefix(line)))
        .or_else(|| grep("", text, '-', Style::GrepContext))
        .or_else(context_in_file)
        .or_else(match_in_file)
}

/// `10:42 AM`, `10:42:07 started` and Redis's `1:M 01 Mar` only look like grep's output.
fn is_own_prefix(line: &Numbered<'_>) -> bool {
    match line.rest.as_bytes() {
        [b'M' | b'S' | b'C' | b'X', b' ', b'0'..=b'3', ..] => true,
        [b'0'..=b'5', b'0'..=b'9', after @ ..] if line.number < 24 => match after {
            [] | [b' ', ..] => true,
            [b':', _, _, after_seconds @ ..] => !after_seconds.starts_with(b":"),
            _ => false,
        },
        _ => false,
    }
}

/// Strips each run of lines whose numbers rise as those of a listing do.
pub(super) fn strip_line_numbers(lines: &mut [NumberedLine]) {
    let paths = lines.iter().filter_map(|line| numbered(&line.text, &BTreeSet::new())).map(|line| line.path);
    let paths = paths.filter(|path| !path.is_empty()).collect();
    // `nl` leaves empty lines unnumbered, and `grep -C` puts `--` between its groups.
    let filled = lines.iter().enumerate().filter(|(_, line)| !matches!(line.text.as_str(), "" | "--"));
    let parsed: Vec<_> = filled.map(|(index, line)| (index, numbered(&line.text, &paths))).collect();
    let follows = |(earlier_index, earlier): &(usize, Option<Numbered<'_>>),
                   (index, line): &(usize, Option<Numbered<'_>>)| {
        earlier.zip(*line).is_some_and(|(earlier, line)| {
            let is_beside_context =
                [earlier.style, line.style].contains(&Style::GrepContext) && *index == earlier_index + 1;
            let step = line.number.saturating_sub(earlier.number);
            earlier.path == line.path && if is_beside_context { step == 1 } else { step > 0 }
        })
    };
    let is_proof = |line: Numbered<'_>| match line.style {
        // One space follows the colon in `1: a list` and `main.go:12: a message`.
        Style::GrepMatch => !line.rest.is_empty() && (!line.rest.starts_with(' ') || line.rest.starts_with("  ")),
        Style::Cat => true,
        Style::GrepContext | Style::CatUnpadded => false,
    };
    let listings = parsed.chunk_by(follows).filter(|run| run.iter().any(|(_, line)| line.is_some_and(is_proof)));
    let stripped: Vec<_> =
        listings.flatten().filter_map(|(index, line)| Some((*index, line.as_ref()?.rest.to_owned()))).collect();
    for (index, rest) in stripped {
        lines[index].text = rest;
    }
}

/// What follows `10:00:00`, `[10:00:00]` or the elapsed `00:01:02.345`, with the space before it.
pub(super) fn after_clock(text: &str) -> Option<&str> {
    let rest = match text.strip_prefix('[') {
        Some(inside) => clock::time_of_day(inside)?.1.strip_prefix(']')?,
        None => clock::time_of_day(text)?.1,
    };
    (rest.is_empty() || rest.starts_with(' ')).then_some(rest)
}

/// Strips a time of day that most lines start with, unless it is the program's own, which a level follows.
pub(super) fn strip_clock(lines: &mut [NumberedLine]) {
    let rests: Vec<_> = lines
        .iter()
        .filter_map(|line| after_clock(&line.text))
        .map(str::trim_end)
        .filter(|rest| !rest.is_empty())
        .collect();
    let is_own = |rest: &str| {
        let (message, inner) = (rest.trim_start(), Decoded::of(rest.trim_start()));
        inner.time.is_none() && message.split([' ', '[', ']']).take(6).any(is_level_word)
    };
    let filled = lines.iter().filter(|line| !line.text.trim().is_empty()).count();
    let timed = lines.iter().filter(|line| after_clock(&line.text).is_some()).count();
    if 2 * timed <= filled || 2 * rests.iter().filter(|rest| is_own(rest)).count() > rests.len() {
        return;
    }
    let gap = gap_before(&rests);
    for line in lines {
        if let Some(rest) = after_clock(&line.text) {
            line.text = rest.get(gap..).unwrap_or_default().to_owned();
        }
    }
}

/// The date and time in `2025-03-01 10:00:00` or `[2025-03-01 10:00:00]`, and what follows with the space before it.
fn split_date(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('[').unwrap_or(text);
    let (_, rest) = clock::iso(inside).filter(|_| inside.as_bytes().get(10) == Some(&b' '))?;
    let date = inside.strip_suffix(rest)?;
    let rest = if text.starts_with('[') { rest.strip_prefix(']')? } else { rest };
    (rest.is_empty() || rest.starts_with(' ')).then_some((date, rest))
}

/// Rewrites a date that stands before most lines in RFC 3339, which is read as an envelope. Programs start their own lines
/// with such dates too, so some line must show that this is a console: a traced command or kubectl's output.
pub(super) fn standardise_dates(lines: &mut [NumberedLine]) {
    let rests: Vec<_> = lines.iter().filter_map(|line| split_date(&line.text)).map(|(_, rest)| rest).collect();
    let is_console = |rest: &str| {
        is_table_header(rest)
            || ["[Pipeline]", "+ ", "Name:  ", "apiVersion: "].iter().any(|start| rest.starts_with(start))
    };
    if 2 * rests.len() <= lines.len() || !rests.iter().any(|rest| is_console(rest.trim_start())) {
        return;
    }
    let gap = gap_before(&rests);
    for line in lines {
        if let Some((date, rest)) = split_date(&line.text) {
            line.text = format!("{} {}", date.replacen(' ', "T", 1), rest.get(gap..).unwrap_or_default());
        }
    }
}

/// One space follows the time in a freestyle job, and two in a pipeline.
fn gap_before(rests: &[&str]) -> usize {
    if rests.iter().all(|rest| rest.starts_with("  ") || rest.trim().is_empty()) { 2 } else { 1 }
}

fn is_level_word(word: &str) -> bool {
    ["TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL"].contains(&word)
}
