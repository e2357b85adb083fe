//! The timeline: the rate of errors, and then a row for each entry.

use std::io::{self, Write};

use anstyle::Style;

use super::sheet::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, Sheet, YELLOW, day_format, padded};
use crate::model::Timestamp;
use crate::model::history::{Entry, EntryKind, History};
use crate::model::report::{Activity, Bucket, Coverage, Rollout};
use crate::render::clock::{Clock, duration};
use crate::render::words::{self, counted, number};
use crate::render::{Format, RenderOptions, json, rollout};

const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const BAR_COLUMNS: u64 = 6;
const TIME_COLUMNS: usize = 9;
/// Room for "119 minutes".
const AGE_COLUMNS: usize = 13;
const CHANGES_NAMED: usize = 3;
/// A whole cluster has dozens of notes, and scales its workloads all the time. Only `verbose` lists more than these.
const MOST_NOTES: usize = 8;
const LONGEST_RUN: usize = 3;

/// Writes a timeline. `Jsonl` has one entry a line.
pub fn render_history(history: &History, options: &RenderOptions, out: &mut dyn Write) -> io::Result<()> {
    match options.format {
        Format::Json => return out.write_all(json::pretty(history)?.as_bytes()),
        Format::Jsonl => return history.entries.iter().try_for_each(|it| out.write_all(json::line(it)?.as_bytes())),
        _ => {}
    }
    let mut sheet = Sheet::start(options, out)?;
    let coverage = &history.coverage;
    sheet.row(&[(BOLD, "Timeline"), (DIM, " · "), (DIM, &words::extent(coverage).join(" · "))])?;
    if let Some(warning) = words::incomplete(coverage) {
        sheet.row(&[(YELLOW, &warning)])?;
        let gaps = if sheet.is_shared() { Vec::new() } else { words::gaps(coverage) };
        gaps.iter().take(3).try_for_each(|gap| sheet.row(&[(DIM, &format!("- {}", words::skipped(gap, 60)))]))?;
    }
    write_rate(&mut sheet, "Error lines", &series(history, |step| step.errors))?;
    write_rate(&mut sheet, "Failed requests", &series(history, failed_requests))?;
    // A proxy's line for a failed request is often an error line too.
    let errors = series(history, |step| step.errors.max(failed_requests(step)));
    let is_note = |entry: &Entry| entry.kind == EntryKind::Note;
    let notes = history.entries.iter().filter(|entry| is_note(entry)).count();
    let hides_notes = notes > MOST_NOTES && !options.verbose;
    let entries: Vec<_> = history.entries.iter().filter(|entry| !(hides_notes && is_note(entry))).collect();
    let heading = |entry: &Entry| match (entry.time, entry.age_seconds) {
        (Some(time), _) => time.format(day_format(coverage.has_year)),
        (None, Some(_)) => "Before the capture".to_owned(),
        (None, None) => "Without a time".to_owned(),
    };
    for day in entries.chunk_by(|a, b| heading(a) == heading(b)) {
        sheet.row(&[])?;
        sheet.row(&[(BOLD, &heading(day[0]))])?;
        for run in day.chunk_by(|a, b| a.kind == EntryKind::Scaling && b.kind == a.kind) {
            let shown = if options.verbose || run.len() <= LONGEST_RUN + 1 { run.len() } else { LONGEST_RUN };
            run[..shown].iter().try_for_each(|entry| write_entry(&mut sheet, entry, &errors, coverage))?;
            if shown < run.len() {
                let margin = padded("", TIME_COLUMNS) + &bar_at(None, &errors);
                sheet.row(&[(PLAIN, &margin), (DIM, &format!("scaled    and {} more (-v)", run.len() - shown))])?;
            }
        }
    }
    let footnotes = [
        history.entries.is_empty().then(|| "No known incident began or ended, and no object changed.".to_owned()),
        hides_notes.then(|| format!("Not listed: {} (-v).", counted(notes, "note"))),
        (history.earlier > 0)
            .then(|| format!("Not listed: {} from over an hour before the logs.", counted(history.earlier, "change"))),
        (history.hidden > 0)
            .then(|| format!("Not listed: {}; the report says why.", counted(history.hidden, "hidden incident"))),
    ];
    if footnotes.iter().any(Option::is_some) {
        sheet.row(&[])?;
    }
    footnotes.iter().flatten().try_for_each(|note| sheet.row(&[(DIM, note)]))?;
    sheet.finish()
}

fn failed_requests(step: &Activity) -> u64 {
    step.failed_requests.unwrap_or(0)
}

fn series(history: &History, count: fn(&Activity) -> u64) -> Vec<Bucket> {
    history.activity.iter().map(|it| Bucket { start: it.start, seconds: it.seconds, count: count(it) }).collect()
}

fn peak(errors: &[Bucket]) -> Option<&Bucket> {
    errors.iter().rev().filter(|bucket| bucket.count > 0).max_by_key(|bucket| bucket.count)
}

fn write_rate(sheet: &mut Sheet<'_>, name: &str, errors: &[Bucket]) -> io::Result<()> {
    let (Some(peak), [first, .., last]) = (peak(errors), errors) else { return Ok(()) };
    let height = |bucket: &Bucket| (bucket.count * HEIGHTS.len() as u64).div_ceil(peak.count) as usize;
    let bar: String = errors.iter().map(|it| height(it).checked_sub(1).map_or('·', |it| HEIGHTS[it])).collect();
    let clock = |time: Timestamp| time.format("%H:%M:%S");
    let most = format!("most at {}: {} in {}", clock(peak.start), number(peak.count), duration(peak.seconds));
    sheet.row(&[])?;
    sheet.row(&[(BOLD, name), (DIM, " · "), (DIM, &most)])?;
    sheet.row(&[(YELLOW, &bar)])?;
    let axis = padded(&clock(first.start), errors.len().saturating_sub(8).max(12)) + &clock(last.start);
    sheet.row(&[(DIM, &axis)])
}

/// The rate of errors at a time, against the highest.
fn bar_at(time: Option<Timestamp>, errors: &[Bucket]) -> String {
    let Some(peak) = peak(errors) else { return String::new() };
    let holds = |it: &&Bucket| time.is_some_and(|time| time >= it.start && time.seconds_since(it.start) < it.seconds);
    let filled = errors.iter().find(holds).map_or(0, |it| (it.count * BAR_COLUMNS).div_ceil(peak.count));
    padded(&"■".repeat(filled as usize), BAR_COLUMNS as usize + 1)
}

fn word(kind: EntryKind) -> (Style, &'static str) {
    match kind {
        EntryKind::Node => (CYAN, "node"),
        EntryKind::Rollout => (CYAN, "rollout"),
        EntryKind::Scaling => (CYAN, "scaled"),
        EntryKind::Restart => (CYAN, "restart"),
        EntryKind::Onset => (RED, "began"),
        EntryKind::Relapse => (RED, "came back"),
        EntryKind::Symptom => (YELLOW, "led to"),
        EntryKind::Note => (DIM, "note"),
        EntryKind::Pause => (DIM, "paused"),
        EntryKind::Recovery => (GREEN, "recovered"),
    }
}

fn write_entry(sheet: &mut Sheet<'_>, entry: &Entry, errors: &[Bucket], coverage: &Coverage) -> io::Result<()> {
    let when = match (entry.time, entry.age_seconds) {
        (Some(time), _) => time.format(if entry.is_estimate { "~%H:%M" } else { "%H:%M:%S" }),
        (None, Some(age)) => padded(&duration(age), AGE_COLUMNS),
        (None, None) => String::new(),
    };
    let (style, word) = word(entry.kind);
    let subject = entry.subject.as_ref().map(words::subject);
    let more = if entry.count > 1 { format!(" and {} more", entry.count - 1) } else { String::new() };
    let untimed = entry.rollout.clone().map(|rollout| Rollout { time: None, age_seconds: None, ..rollout });
    let rollout = untimed.map(|it| rollout::in_words(&it, Clock::dated(coverage), CHANGES_NAMED));
    let (what, detail) = match (&entry.incident, subject) {
        (Some(incident), subject) => {
            (format!("#{} {}", incident.number, entry.text), subject.map(|it| format!("  {it}{more}")))
        }
        (None, subject) => {
            let subject = subject.map(|it| format!("{it}: ")).unwrap_or_default();
            (rollout.unwrap_or(subject + &entry.text), Some(more))
        }
    };
    sheet.row(&[
        (DIM, &padded(&when, TIME_COLUMNS)),
        (YELLOW, &bar_at(entry.time, errors)),
        (style, &padded(word, 10)),
        (PLAIN, &what),
        (DIM, &detail.unwrap_or_default()),
    ])
}
