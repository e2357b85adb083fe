//! Routes each line of a source: to a new section, to the kubectl reader, or to the record assembler.

use std::sync::Arc;

use super::assemble::{Assembler, Loose};
use super::line::{Banners, Decoded, Decoder, Writer, unescape_into};
use super::section::{END_MARKER, Section};
use super::{SectionSink, Sink};
use crate::cluster::Inventory;
use crate::kubectl::{KubectlReader, Output, TextLine};
use crate::model::{Location, Record};

#[derive(Clone, Debug)]
pub(crate) struct Parser {
    section: Section,
    decoder: Decoder,
    /// The last line. It is boxed so that lending it out copies nothing.
    decoded: Option<Box<Decoded>>,
    kubectl: KubectlReader,
    /// Whether the open kubectl output began without an envelope.
    kubectl_is_bare: bool,
    /// How far its first line is indented.
    kubectl_indent: usize,
    /// Whether the last line was a JSON envelope. Empty lines after one only keep an export's line numbers.
    follows_entry: bool,
    /// Who wrote the lines that the kubectl reader may hand back.
    writer: Writer,
    assembler: Assembler,
    /// The line on which the split line in the decoder began.
    first_piece: Option<u64>,
}

impl Parser {
    pub fn new(section: Section) -> Self {
        Self {
            section,
            decoder: Decoder::default(),
            decoded: None,
            kubectl: KubectlReader::default(),
            kubectl_is_bare: false,
            kubectl_indent: 0,
            follows_entry: false,
            writer: Writer::default(),
            assembler: Assembler::default(),
            first_piece: None,
        }
    }

    pub fn section(&self) -> &Section {
        &self.section
    }

    /// Whether the next line may be the rest of a split one, and so cannot be judged alone.
    pub fn awaits_piece(&self) -> bool {
        !self.decoder.is_idle()
    }

    pub fn feed(&mut self, line: &str, number: u64, sink: &mut dyn SectionSink) {
        if line.trim_end().ends_with("====")
            && let Some((glued, marker)) =
                line.find(END_MARKER).filter(|&at| at > 0).and_then(|at| line.split_at_checked(at))
        {
            self.route(glued, number, sink);
            return self.route(marker, number, sink);
        }
        self.route(line, number, sink);
    }

    fn route(&mut self, line: &str, number: u64, sink: &mut dyn SectionSink) {
        if line.is_empty() && self.follows_entry {
            return;
        }
        let mut decoded = self.decoded.take().unwrap_or_default();
        self.decoder.decode(line, &self.section.banners, &mut decoded);
        self.follows_entry = decoded.has_envelope && line.starts_with('{');
        if decoded.is_partial {
            self.first_piece.get_or_insert(number);
        } else {
            let began = if self.decoder.is_idle() { self.first_piece.take() } else { None };
            let at = Location { line: began.unwrap_or(number), ..self.section.start };
            if decoded.has_header {
                self.end_kubectl(sink);
                self.assembler.start(&decoded, 0, at, &self.section, sink);
                sink.tick(at.line, decoded.time);
            } else {
                self.route_loose(line, &decoded, at, sink);
            }
        }
        self.decoded = Some(decoded);
    }

    /// Routes a line that has no header.
    fn route_loose(&mut self, line: &str, decoded: &Decoded, at: Location, sink: &mut dyn SectionSink) {
        let text = decoded.text.as_str();
        if let Some(pod) = Banners::pod_in(text) {
            Arc::make_mut(&mut self.section.banners).add(pod);
            return;
        }
        if text.trim_start().starts_with("```") {
            self.interrupt(sink);
            return;
        }
        // An indented command inside kubectl output is part of a script in a spec.
        let indent = text.len() - text.trim_start_matches([' ', '\t']).len();
        let may_open = !self.assembler.in_block() && (self.kubectl.is_idle() || indent <= self.kubectl_indent);
        if let Some(section) = may_open.then(|| self.section.opened_by(text, at)).flatten() {
            self.interrupt(sink);
            self.section = section;
            sink.enter(&self.section);
            return;
        }
        if self.kubectl.is_idle() {
            (self.kubectl_is_bare, self.kubectl_indent) = (!decoded.has_envelope, indent);
            self.writer.clone_from(&decoded.writer);
        }
        // In a table that has no envelope, a leading time is a column.
        let text = if self.kubectl_is_bare && decoded.has_envelope && starts_with_column(line) { line } else { text };
        let line = TextLine { text, at, time: decoded.time };
        let mut out = LogText::new(&self.section, &self.writer, &mut self.assembler, sink);
        if out.assembler.in_block() || self.section.is_container_log() {
            out.plain(line);
        } else {
            self.kubectl.offer(line, self.section.command.as_deref(), &mut out);
        }
    }

    fn end_kubectl(&mut self, sink: &mut dyn SectionSink) {
        if !self.kubectl.is_idle() {
            self.kubectl.finish(&mut LogText::new(&self.section, &self.writer, &mut self.assembler, sink));
        }
    }

    /// Does all that a line with a header does to the lines before it.
    pub fn interrupt(&mut self, sink: &mut dyn SectionSink) {
        self.end_kubectl(sink);
        self.assembler.flush(sink);
    }

    pub fn finish(&mut self, sink: &mut dyn SectionSink) {
        // One for each of stdout and stderr.
        for _ in 0..2 {
            if let Some(line) = self.decoder.take_unfinished() {
                self.route(&line, self.first_piece.unwrap_or(self.section.start.line), sink);
            }
        }
        self.interrupt(sink);
    }
}

fn starts_with_column(line: &str) -> bool {
    line.starts_with(char::is_numeric) && line.split_once(' ').is_some_and(|(_, rest)| rest.starts_with(' '))
}

/// Reads as log text what the kubectl reader hands back.
struct LogText<'a> {
    section: &'a Section,
    writer: &'a Writer,
    assembler: &'a mut Assembler,
    sink: &'a mut dyn SectionSink,
}

impl<'a> LogText<'a> {
    fn new(
        section: &'a Section,
        writer: &'a Writer,
        assembler: &'a mut Assembler,
        sink: &'a mut dyn SectionSink,
    ) -> Self {
        Self { section, writer, assembler, sink }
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
        let mut loose = Loose { text: line.text, at: line.at, time: line.time, writer: self.writer };
        // Pasted logs are often indented as a whole.
        let mut inner = Decoded::default();
        let unindented = line.text.trim_start();
        if unindented.len() < line.text.len() && !self.assembler.in_block() {
            Decoder::default().decode(unindented, &self.section.banners, &mut inner);
            // A level word alone, as in kubeadm's list of errors, does not start a record.
            if inner.has_header && inner.time.is_some() {
                self.assembler.start(&inner, line.text.len() - unindented.len(), line.at, self.section, self.sink);
                return self.sink.tick(line.at.line, inner.time);
            }
            if inner.time.is_some() {
                loose = Loose { text: &inner.text, time: inner.time, writer: &inner.writer, ..loose };
            }
        }
        if let Some(time) = self.assembler.add(loose, self.section, self.sink) {
            self.sink.tick(line.at.line, Some(time));
        }
    }
}
