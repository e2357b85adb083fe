//! Routes each line of a source: to a new section, to the kubectl reader, or to the record assembler.

use std::sync::Arc;

use super::log_text::LogText;
use super::signature_of;
use crate::kubectl::{KubectlReader, Output, TextLine};
use crate::logs::assemble::Assembler;
use crate::logs::line::{AnnouncedPods, Decoded, Decoder, Writer, otlp_rows};
use crate::logs::paste::{AnsibleReader, AnsibleStep, NumberedLine, is_fence};
use crate::logs::{END_MARKER, Section, SectionSink};
use crate::model::{Location, Stamp};

#[derive(Clone, Debug)]
pub(super) struct Router {
    section: Section,
    decoder: Decoder,
    /// The buffers of the last line, for reuse. They are boxed so that taking them out is cheap.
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
    ansible: AnsibleReader,
    /// While the texts inside a line are read: who wrote that line, and when.
    enclosing: Option<(Writer, Option<Stamp>)>,
}

impl Router {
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
            ansible: AnsibleReader::default(),
            enclosing: None,
        }
    }

    pub fn section(&self) -> &Section {
        &self.section
    }

    /// Whether it holds the start of a split line or of an Ansible result.
    pub fn awaits_piece(&self) -> bool {
        !self.decoder.is_idle() || !self.ansible.is_idle()
    }

    fn holds_only_a_record(&self) -> bool {
        !self.awaits_piece() && self.kubectl.is_idle() && !self.assembler.is_full()
    }

    /// Feeds a line, and returns whether a new router that was fed only that line would be in the same state.
    pub fn starts_afresh_with(&mut self, line: &str, number: u64, sink: &mut dyn SectionSink) -> bool {
        let held_only_a_record = self.holds_only_a_record();
        self.feed(line, number, sink);
        held_only_a_record && self.holds_only_a_record() && self.assembler.open_since() == Some(number)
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
        self.decoder.decode(line, &self.section.announced_pods, &mut decoded);
        if let Some((writer, time)) = &self.enclosing {
            decoded.time = decoded.time.or(*time);
            if decoded.writer == Writer::default() {
                decoded.writer.clone_from(writer);
            }
        }
        self.follows_entry = decoded.has_envelope && line.starts_with('{');
        if decoded.is_partial {
            self.first_piece.get_or_insert(number);
        } else {
            let began = if self.decoder.is_idle() { self.first_piece.take() } else { None };
            let at = Location { line: began.unwrap_or(number), ..self.section.start };
            if decoded.has_header {
                self.end_ansible(sink);
                self.end_kubectl(sink);
                sink.line(began.is_none().then_some(line), &decoded, at);
                self.assembler.start(&decoded, 0, at, &self.section, sink);
            } else {
                self.route_headerless(line, &decoded, at, sink);
            }
        }
        self.decoded = Some(decoded);
    }

    fn route_headerless(&mut self, line: &str, decoded: &Decoded, at: Location, sink: &mut dyn SectionSink) {
        let text = decoded.text.as_str();
        if let Some(pod) = AnnouncedPods::pod_in(text) {
            Arc::make_mut(&mut self.section.announced_pods).add(pod);
            return;
        }
        if let Some(texts) = self.unpack(text, at.line, sink) {
            return self.read_enclosed(texts, (decoded.writer.clone(), decoded.time), sink);
        }
        if is_fence(text) {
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
            return sink.line(Some(line), decoded, at);
        }
        sink.line(Some(line), decoded, at);
        if self.kubectl.is_idle() {
            (self.kubectl_is_bare, self.kubectl_indent) = (!decoded.has_envelope, indent);
            self.writer.clone_from(&decoded.writer);
        }
        // In a table that has no envelope, a leading time is a column.
        let text = if self.kubectl_is_bare && decoded.has_envelope && starts_with_column(line) { line } else { text };
        let line = TextLine { text, at, time: decoded.time };
        let is_log_text = self.assembler.in_block() || self.section.is_container_log();
        let mut out = LogText::new(&self.section, &self.writer, &mut self.assembler, sink);
        out.envelope_level = decoded.level.map(|level| (at, level));
        if is_log_text {
            out.plain(line);
        } else {
            self.kubectl.offer(line, self.section.command.as_deref(), &mut out);
        }
    }

    /// The texts to read in place of a line that is, or is part of, an Ansible result or an OTLP batch.
    fn unpack(&mut self, text: &str, number: u64, sink: &mut dyn SectionSink) -> Option<Vec<Vec<NumberedLine>>> {
        if self.enclosing.is_some() || self.assembler.in_block() {
            return None;
        }
        match self.ansible.offer(text, number, &mut |line| signature_of(line, sink)) {
            AnsibleStep::Refused => {
                Some(vec![otlp_rows(text)?.into_iter().map(|text| NumberedLine { text, number }).collect()])
            }
            AnsibleStep::Held => Some(Vec::new()),
            AnsibleStep::Unpacked(texts) => Some(texts),
        }
    }

    /// No record, table or section that opens in one of `texts` goes on after it.
    fn read_enclosed(
        &mut self,
        texts: Vec<Vec<NumberedLine>>,
        enclosing: (Writer, Option<Stamp>),
        sink: &mut dyn SectionSink,
    ) {
        self.enclosing = Some(enclosing);
        for lines in texts {
            let section = self.section.clone();
            self.interrupt(sink);
            lines.iter().for_each(|line| self.feed(&line.text, line.number, sink));
            self.interrupt(sink);
            if self.section != section {
                self.section = section;
                sink.enter(&self.section);
            }
        }
        self.enclosing = None;
    }

    fn end_ansible(&mut self, sink: &mut dyn SectionSink) {
        if !self.ansible.is_idle() {
            let lines = self.ansible.take_unfinished();
            self.read_enclosed(vec![lines], (self.writer.clone(), None), sink);
        }
    }

    fn end_kubectl(&mut self, sink: &mut dyn SectionSink) {
        if !self.kubectl.is_idle() {
            self.kubectl.finish(&mut LogText::new(&self.section, &self.writer, &mut self.assembler, sink));
        }
    }

    /// Ends the open record or kubectl output.
    fn interrupt(&mut self, sink: &mut dyn SectionSink) {
        self.end_kubectl(sink);
        self.assembler.flush(sink);
    }

    pub fn finish(&mut self, sink: &mut dyn SectionSink) {
        self.end_ansible(sink);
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
