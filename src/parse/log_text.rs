//! Reads as log text the lines that the kubectl reader hands back.

use crate::cluster::Inventory;
use crate::kubectl::{Output, TextLine};
use crate::logs::assemble::{Assembler, Headerless};
use crate::logs::line::{Decoded, Decoder, Writer, unescape_into};
use crate::logs::{Section, SectionSink, Sink};
use crate::model::{Level, Location, Record};

pub(super) struct LogText<'a> {
    section: &'a Section,
    writer: &'a Writer,
    assembler: &'a mut Assembler,
    sink: &'a mut dyn SectionSink,
    /// The level that an envelope gave the latest line. Earlier lines may be handed back before it.
    pub envelope_level: Option<(Location, Level)>,
}

impl<'a> LogText<'a> {
    pub fn new(
        section: &'a Section,
        writer: &'a Writer,
        assembler: &'a mut Assembler,
        sink: &'a mut dyn SectionSink,
    ) -> Self {
        Self { section, writer, assembler, sink, envelope_level: None }
    }
}

impl Sink for LogText<'_> {
    fn record(&mut self, record: &Record) {
        self.assembler.flush(self.sink);
        if !record.text.contains('\\') {
            return self.sink.record(record);
        }
        let mut text = String::new();
        unescape_into(&record.text, &mut text);
        self.sink.record(&Record { text, ..record.clone() });
    }

    fn inventory(&mut self) -> &mut Inventory {
        self.sink.inventory()
    }

    fn incomplete(&mut self, reason: &str) {
        self.sink.incomplete(reason);
    }
}

impl Output for LogText<'_> {
    fn plain(&mut self, line: TextLine<'_>) {
        if self.section.structured {
            return;
        }
        let level = self.envelope_level.filter(|(at, _)| *at == line.at).map(|(_, level)| level);
        let mut headerless = Headerless { text: line.text, at: line.at, time: line.time, level, writer: self.writer };
        // Pasted logs are often indented as a whole.
        let mut inner = Decoded::default();
        let unindented = line.text.trim_start();
        if unindented.len() < line.text.len() && !self.assembler.in_block() {
            Decoder::default().decode(unindented, &self.section.announced_pods, &mut inner);
            // A level word alone, as in kubeadm's list of errors, does not start a record.
            if inner.has_header && inner.time.is_some() {
                let indent = line.text.len() - unindented.len();
                return self.assembler.start(&inner, indent, line.at, self.section, self.sink);
            }
            if inner.time.is_some() {
                headerless = Headerless { text: &inner.text, time: inner.time, writer: &inner.writer, ..headerless };
            }
        }
        self.assembler.add(headerless, self.section, self.sink);
    }
}
