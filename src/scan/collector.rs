//! Takes the chunks' results in input order, so that threads and chunk sizes change nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::chunker::{Chunk, LONGEST_LINE, Totals};
use super::copies::{Originals, Writer};
use super::feed::{LatestSection, Message, lock};
use super::lines::{scan_first_line, scan_lines};
use super::recent::Recent;
use super::worker::Outcome;
use crate::checks;
use crate::cluster::Cluster;
use crate::evidence::Scanned;
use crate::evidence::{Recorder, Tally};
use crate::input::{CountedMinute, SourceInfo};
use crate::logs::{Section, SectionSink};
use crate::model::Location;
use crate::model::report::Skipped;
use crate::parse::Parser;

const MOST_SKIPPED: usize = 200;

struct OpenSource {
    parser: Parser,
    section: LatestSection,
    /// Kept apart until the source turns out not to be a copy. A followed source goes straight into the whole.
    tally: Option<Tally>,
    recent: Recent,
    writer: Writer,
    bytes: u64,
}

pub(super) struct Collector<'a> {
    recorder: Recorder<'a>,
    open: BTreeMap<u32, OpenSource>,
    originals: Originals,
    /// Added last, when it is known which of their logs have text too.
    counted: Vec<(SourceInfo, Vec<CountedMinute>)>,
    /// Incomplete ones first.
    skipped: BTreeSet<(bool, Skipped)>,
    /// False while all input has been white space, as from `echo "$nothing"`.
    has_text: bool,
    pub scanned: Scanned,
}

impl<'a> Collector<'a> {
    pub fn new(recorder: Recorder<'a>) -> Self {
        let (open, originals, skipped, scanned) = Default::default();
        Self { recorder, open, originals, counted: Vec::new(), skipped, has_text: false, scanned }
    }

    pub fn handle(&mut self, message: Message) {
        match message {
            Message::Open { source, info, section, is_followed } => {
                // Not from `section`, which a worker may already have moved on to a later one.
                let parser = Parser::new(Section::of_source(source, info.origin.clone(), info.structured));
                let (tally, writer) = ((!is_followed).then(Tally::default), Writer::of(&info.origin));
                self.open
                    .insert(source, OpenSource { parser, section, tally, recent: Recent::default(), writer, bytes: 0 });
                self.scanned.sources.add(info.name, info.modified, info.in_snapshot);
            }
            Message::Chunk(source, chunk) => self.add(source, chunk, None),
            Message::WithWorker(source, outcome) => match outcome.recv() {
                Ok(Outcome { chunk, assumed, parser, tally }) => {
                    let is_same_section = self.open.get(&source).is_some_and(|open| *open.parser.section() == assumed);
                    self.add(source, chunk, is_same_section.then_some((parser, tally)));
                }
                Err(_) => self.note(source, "a part could not be scanned, which is a bug in logtriage".into(), true),
            },
            Message::Close(source, totals) => self.close(source, totals),
            Message::Skipped(skipped) => self.skip(skipped),
            Message::Counted(info, minutes) => self.counted.push((info, minutes)),
        }
    }

    fn add(&mut self, source: u32, chunk: Chunk, scanned_ahead: Option<(Parser, Tally)>) {
        let Some(open) = self.open.get_mut(&source) else { return };
        let (mut tallies, follows_held_lines) = (Vec::with_capacity(2), open.parser.awaits_piece());
        let (mut stands_alone, mut rest, mut next_line) = (true, &chunk.bytes[..], chunk.first_line);
        // Past a limit, what is kept depends on the order of merges, so the record that the first line ends is merged by
        // itself whichever thread scans the chunk.
        if chunk.first_line > 1 {
            (stands_alone, rest) = scan_first_line(&chunk, &mut open.parser, &mut self.recorder);
            next_line += 1;
            tallies.push(self.recorder.take());
        }
        if let Some((parser, ahead)) = scanned_ahead.filter(|_| stands_alone) {
            open.parser = parser;
            tallies.push(ahead);
        } else {
            scan_lines(rest, next_line, &mut open.parser, &mut self.recorder);
            tallies.push(self.recorder.take());
        }
        let mut latest = lock(&open.section);
        // A worker may already have seen a later section start.
        if latest.start.line < chunk.first_line + chunk.lines {
            latest.clone_from(open.parser.section());
        }
        drop(latest);
        open.bytes += chunk.bytes.len() as u64;
        self.scanned.sources.count(source, chunk.lines, chunk.bytes.len() as u64);
        self.scanned.lines += chunk.lines;
        self.has_text = self.has_text || !chunk.bytes.trim_ascii_start().is_empty();

        let (surroundings, first_new) = (&mut self.scanned.surroundings, Location { source, line: chunk.first_line });
        open.recent.push(chunk, follows_held_lines);
        surroundings.complete(first_new, |line| open.recent.line(line));
        for later in tallies {
            surroundings.keep(&later, |line| open.recent.line(line));
            open.tally.as_mut().unwrap_or(&mut self.scanned.tally).merge(later);
        }
        surroundings.sweep(self.open.values().flat_map(|open| &open.tally).chain([&self.scanned.tally]));
    }

    fn close(&mut self, source: u32, totals: Totals) {
        let Some(OpenSource { parser, tally, recent, writer, bytes, .. }) = self.open.remove(&source) else { return };
        if tally.is_some() && bytes == 0 {
            return self.note(source, "empty; if a command was piped in, it may have failed".into(), true);
        }
        if let Some(original) = tally.as_ref().and_then(|_| self.originals.find_or_add(source, totals.digest, writer)) {
            self.scanned.sources.mark_as_copy(source);
            return self.note(source, format!("a copy of {}", self.scanned.sources.name(original)), false);
        }
        let rest = finish(parser, &mut self.recorder);
        self.scanned.surroundings.keep(&rest, |line| recent.line(line));
        tally.into_iter().chain([rest]).for_each(|tally| self.scanned.tally.merge(tally));
        if totals.cut_lines > 0 {
            let (count, line, mib) = (totals.cut_lines, totals.first_cut_line, LONGEST_LINE >> 20);
            self.note(
                source,
                format!("only the first {mib} MiB of {count} long line(s) was read, first at line {line}"),
                true,
            );
        }
    }

    fn note(&mut self, source: u32, reason: String, incomplete: bool) {
        self.skip(Skipped { source: self.scanned.sources.name(source), reason, incomplete });
    }

    fn skip(&mut self, skipped: Skipped) {
        self.skipped.insert((!skipped.incomplete, skipped));
        if self.skipped.len() > MOST_SKIPPED {
            self.skipped.pop_last();
            self.scanned.skipped_more += 1;
        }
    }

    /// What the scan would give if the input ended now. It can go on afterwards.
    pub fn snapshot(&mut self) -> Scanned {
        let mut scanned = self.scanned.clone();
        for open in self.open.values() {
            scanned.tally.merge(open.tally.clone().unwrap_or_default());
            let rest = finish(open.parser.clone(), &mut self.recorder);
            scanned.surroundings.keep(&rest, |line| open.recent.line(line));
            scanned.tally.merge(rest);
        }
        self.complete(scanned)
    }

    pub fn finish(mut self) -> Scanned {
        if !self.has_text && self.scanned.lines > 0 {
            self.note(0, "only blank lines; if a command was piped in, it may have failed".into(), true);
        }
        if !self.open.is_empty() {
            return self.snapshot();
        }
        let scanned = std::mem::take(&mut self.scanned);
        self.complete(scanned)
    }

    fn complete(&mut self, mut scanned: Scanned) -> Scanned {
        scanned.add_counted(&self.counted);
        scanned.tally.inventory.add_paths(|source| scanned.sources.name(source));
        scanned.cluster = Cluster::new(&scanned.tally.inventory);
        let timeouts = checks::timeouts(&scanned, self.recorder.database);
        let concluded = self.recorder.conclude(checks::run(&scanned.cluster, &timeouts), &scanned.tally);
        scanned.tally.merge(concluded);
        scanned.skipped = self.skipped.iter().map(|(_, skipped)| skipped.clone()).collect();
        let is_explained = scanned.lines == 0 || scanned.skipped.iter().any(|skipped| skipped.incomplete);
        scanned
            .tally
            .add_missing_data(is_explained || !scanned.cluster.counts().is_empty() || !self.counted.is_empty());
        scanned
    }
}

fn finish(mut parser: Parser, recorder: &mut Recorder<'_>) -> Tally {
    recorder.enter(parser.section());
    parser.finish(recorder);
    recorder.take()
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::evidence::Scope;
    use crate::matching::Signatures;
    use crate::model::Origin;
    use crate::redact::Redactor;

    #[test]
    fn a_source_starts_in_its_first_section_however_far_the_workers_have_got() {
        let signatures = Signatures::built_in();
        let recorder =
            Recorder::new(&signatures.index, Scope::default(), Redactor { mask_secrets: true, anonymize: false });
        let mut collector = Collector::new(recorder);
        let later = Section::of_source(0, Origin { namespace: Some("later".into()), ..Origin::default() }, false);
        let section = Arc::new(Mutex::new(later));
        collector.handle(Message::Open { source: 0, info: SourceInfo::default(), section, is_followed: false });
        assert_eq!(collector.open[&0].parser.section().origin.namespace, None);
    }
}
