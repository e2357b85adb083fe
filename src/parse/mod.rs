//! Drives the log and kubectl readers over the lines of a source.

mod log_text;
mod router;

use router::Router;

use crate::logs::line::{Decoded, guess_level, unescape_into};
use crate::logs::paste::Paste;
use crate::logs::{Section, SectionSink};
use crate::model::{Record, RecordKind};

#[derive(Clone, Debug)]
pub(crate) struct Parser {
    /// `Some` while lines are held back because they may have been pasted.
    paste: Option<Paste>,
    router: Router,
}

impl Parser {
    pub fn new(section: Section) -> Self {
        Self { paste: None, router: Router::new(section) }
    }

    pub fn section(&self) -> &Section {
        self.router.section()
    }

    /// Whether the next line may belong with lines that are held back.
    pub fn awaits_piece(&self) -> bool {
        self.paste.is_some() || self.router.awaits_piece()
    }

    /// Feeds a line, and returns whether a new parser that was fed only that line would be in the same state.
    pub fn starts_afresh_with(&mut self, line: &str, number: u64, sink: &mut dyn SectionSink) -> bool {
        if self.paste.is_some() {
            self.feed(line, number, sink);
            return false;
        }
        self.router.starts_afresh_with(line, number, sink)
    }

    /// Lines are numbered from 1.
    pub fn feed(&mut self, line: &str, number: u64, sink: &mut dyn SectionSink) {
        if number == 1 && self.section().may_be_pasted() {
            self.paste.get_or_insert_default();
        }
        match self.paste.as_mut().map(|paste| paste.hold(line, number)) {
            Some(true) => self.release_paste(sink),
            Some(false) => {}
            None => self.router.feed(line, number, sink),
        }
    }

    fn release_paste(&mut self, sink: &mut dyn SectionSink) {
        let Some(mut paste) = self.paste.take() else { return };
        let (lines, goes_on) = paste.restore(&mut |line| signature_of(line, sink));
        lines.iter().for_each(|line| self.router.feed(&line.text, line.number, sink));
        self.paste = goes_on.then_some(paste);
    }

    pub fn finish(&mut self, sink: &mut dyn SectionSink) {
        self.release_paste(sink);
        self.router.finish(sink);
    }
}

/// The signature that a line matches by itself, as a log's line or as an event's message.
fn signature_of(line: &str, sink: &mut dyn SectionSink) -> Option<usize> {
    let decoded = Decoded::of(line);
    let mut record = Record { level: decoded.level.or(guess_level(&decoded.text).0), ..Record::default() };
    unescape_into(decoded.text.trim(), &mut record.text);
    sink.signature_of(&record).or_else(|| sink.signature_of(&Record { kind: RecordKind::Event, ..record }))
}
