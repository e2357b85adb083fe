//! Feeds a chunk's lines to the parser, stepping over those that can change nothing.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::LazyLock;

use memchr::memmem;

use super::survey::{Line, Lines};
use crate::evidence::Recorder;
use crate::logs::line::{Glance, Quiet, glance, straighten};
use crate::logs::{LONGEST_RECORD, Parser, PlainLine, SectionSink};
use crate::matching::Shape;

/// This many lines are looked up together, so that their waits for memory overlap.
const BATCH: usize = 32;

pub(super) fn scan_lines(bytes: &[u8], first_line: u64, parser: &mut Parser, recorder: &mut Recorder<'_>) {
    let repaired = OnceCell::new();
    let mut lines = Lines::new(bytes, first_line, &repaired);
    let mut batch = Vec::with_capacity(BATCH);
    recorder.enter(parser.section());
    let mut next = lines.next();
    while let Some(line) = next {
        lines.upcoming().and_then(PlainLine::likely_text).inspect(|text| recorder.matcher.prefetch_notes(text));
        parser.feed(line.text, line.number, recorder);
        let may_skim = recorder.matcher.takes_shortcuts() && parser.has_just_started_record();
        next = if may_skim { skim(&mut lines, &mut batch, parser, recorder) } else { lines.next() };
    }
}

/// Takes lines for as long as each plainly starts a record, and returns the one that does not.
fn skim<'a>(
    lines: &mut Lines<'a>,
    batch: &mut Vec<(Line<'a>, Option<(Quiet<'a>, Shape)>)>,
    parser: &mut Parser,
    recorder: &mut Recorder<'_>,
) -> Option<Line<'a>> {
    let (mut stepped_over, mut unsure) = (None::<(Line<'_>, bool)>, None);
    loop {
        batch.clear();
        while batch.len() < BATCH
            && let Some(line) = lines.next()
        {
            // A record that may be too long is counted as such, whatever it holds.
            let needs_decoding = line.text.len() > LONGEST_RECORD / 2 || (line.is_suspect && is_disguised(line.text));
            let seen = if needs_decoding { Glance::Unsure } else { glance(line.text) };
            match seen {
                Glance::Quiet(quiet) => {
                    let shape =
                        lines.masked(quiet.message).map(|masked| recorder.matcher.shape_of_raw(masked, quiet.level));
                    batch.push((line, shape.map(|shape| (quiet, shape))));
                }
                Glance::Loud => batch.push((line, None)),
                Glance::Unsure => {
                    unsure = Some(line);
                    break;
                }
            }
        }
        let mut place = 0;
        while let Some(&(line, quiet)) = batch.get(place) {
            // A section remembers the last pod that wrote in it.
            let is_by_pod = is_record_of_pod(quiet);
            if let Some((last_by_pod, _)) = stepped_over.take_if(|(_, was_by_pod)| *was_by_pod && !is_by_pod) {
                parser.feed(last_by_pod.text, last_by_pod.number, recorder);
            }
            let can_step_over = |(_, quiet): &&(_, Option<(Quiet<'_>, Shape)>)| {
                is_record_of_pod(*quiet) == is_by_pod
                    && quiet
                        .is_some_and(|(quiet, shape)| !recorder.matcher.may_match(quiet.message, quiet.level, shape))
            };
            let run = batch[place..].iter().take_while(can_step_over).count();
            place += run.max(1);
            if run > 0 {
                if stepped_over.replace((batch[place - 1].0, is_by_pod)).is_none() {
                    parser.interrupt(recorder);
                }
                continue;
            }
            stepped_over = None;
            // Only a next line in the batch shows that nothing continues this one.
            let is_superseded = batch.get(place).is_some_and(|&(_, next)| !is_by_pod || is_record_of_pod(next));
            if !quiet.is_some_and(|(quiet, shape)| is_superseded && recorder.count_if_routine(quiet, shape)) {
                parser.feed(line.text, line.number, recorder);
            }
        }
        if batch.len() < BATCH {
            break;
        }
    }
    // The next line may continue it, or it may be the last of its section.
    if let Some((line, _)) = stepped_over {
        parser.feed(line.text, line.number, recorder);
    }
    unsure
}

/// Whether a line is sure to start a record whose envelope names its pod.
fn is_record_of_pod(quiet: Option<(Quiet<'_>, Shape)>) -> bool {
    quiet.is_some_and(|(quiet, _)| quiet.names_pod)
}

static ESCAPE: LazyLock<memmem::Finder<'static>> = LazyLock::new(|| memmem::Finder::new(b"\\u"));

/// Whether colour codes, odd spaces or escapes could hide a literal or a header.
fn is_disguised(line: &str) -> bool {
    let bytes = line.as_bytes();
    // Literals never hold the characters that Go's JSON encoder escapes.
    let hides_text = |at: usize| !matches!(bytes.get(at + 2..at + 6), Some(b"003c" | b"003e" | b"0026"));
    bytes.contains(&0x1b) || ESCAPE.find_iter(bytes).any(hides_text) || matches!(straighten(line), Cow::Owned(_))
}
