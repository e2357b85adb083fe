//! The lines of one incident.

use std::collections::HashSet;
use std::io::{self, Write};

use super::sheet::{BOLD, CYAN, DIM, PLAIN, RED, Sheet, YELLOW, day_format, padded};
use crate::model::excerpt::{Excerpt, ExcerptHeading, Line, Role};
use crate::render::fit::{cut_end, cut_middle};
use crate::render::words::counted;
use crate::render::{Format, RenderOptions, json};

const WIDEST_PLACE: usize = 36;
const GAPS_SHOWN: usize = 3;
/// In columns. A longer line is a dump of data, which only `verbose` shows whole.
const LONGEST_LINE: usize = 2_000;
const LONGEST_LINE_IN_CHAT: usize = 200;

/// Writes the lines as they come, so any number of them takes no memory.
pub fn render_excerpt(excerpt: Excerpt, options: &RenderOptions, out: &mut dyn Write) -> io::Result<()> {
    let Excerpt { heading, mut lines } = excerpt;
    match options.format {
        Format::Jsonl => return lines.try_for_each(|line| out.write_all(json::line(&line?)?.as_bytes())),
        Format::Json => {
            write!(out, "{},\"lines\":[", json::line(&heading)?.trim_end().trim_end_matches('}'))?;
            for (place, line) in lines.enumerate() {
                write!(out, "{}\n{}", if place == 0 { "" } else { "," }, json::line(&line?)?.trim_end())?;
            }
            return out.write_all(b"\n]}\n");
        }
        _ => {}
    }
    let mut sheet = Sheet::start(options, out)?;
    write_heading(&mut sheet, &heading)?;
    let longest = match options.format {
        Format::Chat | Format::Slack => LONGEST_LINE_IN_CHAT,
        _ if options.verbose => usize::MAX,
        _ => LONGEST_LINE,
    };
    let (mut named, mut before) = (HashSet::new(), None::<Line>);
    for line in lines {
        let line = line?;
        let day = |line: &Line| line.time.map(|time| time.format(day_format(heading.has_year)));
        if before.as_ref().is_none_or(|before| day(before) != day(&line)) {
            sheet.row(&[])?;
            if before.is_some() || line.time.is_some() {
                sheet.row(&[(BOLD, &day(&line).unwrap_or_else(|| "Without a time".to_owned()))])?;
            }
        } else if line.follows_gap && (line.role == Role::Context || before.is_some_and(|it| it.role == Role::Context))
        {
            sheet.row(&[(DIM, "--")])?;
        }
        // A label is too short to find the file by.
        if line.source != line.label && line.source != "-" && !sheet.is_shared() && named.insert(line.source.clone()) {
            sheet.row(&[(DIM, "from "), (DIM, &line.source)])?;
        }
        write_line(&mut sheet, &line, heading.widest_place.min(WIDEST_PLACE), longest)?;
        before = Some(line);
    }
    sheet.finish()
}

fn write_heading(sheet: &mut Sheet<'_>, heading: &ExcerptHeading) -> io::Result<()> {
    let name = heading.id.as_ref().map_or_else(|| "  [unexplained]".to_owned(), |id| format!("  [{id}]"));
    sheet.row(&[(BOLD, &heading.title), (DIM, &name)])?;
    let mut counts = format!("{}, marked >", counted(heading.records, "hit"));
    if heading.keys.len() > 1 {
        counts += &format!(", in {}", counted(heading.keys.len(), "incident"));
    }
    if heading.symptom_records > 0 {
        counts += &format!(" · {} of its symptoms, marked +", counted(heading.symptom_records, "hit"));
    }
    sheet.row(&[(DIM, &counts)])?;
    let shown = if sheet.is_shared() { 0 } else { GAPS_SHOWN };
    if !heading.gaps.is_empty() {
        sheet.row(&[(YELLOW, &format!("Lines may be missing, for {}.", counted(heading.gaps.len(), "reason")))])?;
    }
    heading.gaps.iter().take(shown).try_for_each(|gap| sheet.row(&[(DIM, "- "), (DIM, gap)]))
}

fn write_line(sheet: &mut Sheet<'_>, line: &Line, width: usize, longest: usize) -> io::Result<()> {
    let time = line.time.map(|time| time.format("%H:%M:%S ")).unwrap_or_default();
    let number = format!(":{}", line.line);
    let place = padded(&(cut_middle(&line.label, width.saturating_sub(number.len())) + &number), width);
    let (mark_style, mark, style) = match line.role {
        Role::Hit => (RED, " > ", BOLD),
        Role::Symptom => (YELLOW, " + ", PLAIN),
        Role::Context => (PLAIN, "   ", DIM),
    };
    // Each line of a message has the margin, so that none can pass for a row of its own.
    for text in line.text.split('\n') {
        sheet.row(&[(DIM, &time), (CYAN, &place), (mark_style, mark), (style, &cut_end(text, longest))])?;
    }
    Ok(())
}
