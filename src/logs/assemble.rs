//! Joins log lines into records.

use std::sync::Arc;

use super::continuation::{RecordPart, is_wrapped};
use super::line::{Decoded, Writer, guess_level, unescape_into};
use super::{Section, Sink, access};
use crate::model::object::LONGEST_NAME;
use crate::model::{Level, Location, Origin, Record, RecordKind, Stamp};

/// Past this length, the remaining lines of a record are matched as another.
pub(crate) const LONGEST_RECORD: usize = 1 << 20;
/// How klog's programs begin each line of the flags that they print on starting.
const FLAG_LISTING: &str = "FLAG: -";

#[derive(Clone, Debug, Default)]
pub(crate) struct Assembler {
    record: Record,
    is_open: bool,
    part: RecordPart,
    indent: usize,
    after_blank: bool,
    /// What the record's origin was built from. It is built again only when one of them changes.
    section_origin: Arc<Origin>,
    writer: Writer,
}

impl Assembler {
    pub fn flush(&mut self, sink: &mut dyn Sink) {
        if !std::mem::take(&mut self.is_open) {
            return;
        }
        let is_help = matches!(self.part, RecordPart::Usage { .. }) || self.record.text.starts_with(FLAG_LISTING);
        if !is_help && !self.record.text.is_empty() {
            // An access log has its time in the middle of the line.
            self.record.time = self.record.time.or_else(|| access::read(&self.record.text)?.time);
            sink.record(&self.record);
        }
    }

    pub fn in_block(&self) -> bool {
        self.is_open && self.part == RecordPart::Block
    }

    /// The first line of the open record.
    pub fn open_since(&self) -> Option<u64> {
        self.is_open.then_some(self.record.at.line)
    }

    /// Whether the next line opens another record even if it continues this one.
    pub fn is_full(&self) -> bool {
        self.record.text.len() >= LONGEST_RECORD
    }

    /// Adds a line that has a header.
    pub fn start(&mut self, line: &Decoded, indent: usize, at: Location, section: &Section, sink: &mut dyn Sink) {
        self.open(&line.writer, indent, at, section, sink);
        self.record.text.push_str(&line.text);
        (self.record.level, self.record.time) = (line.level, line.time);
        self.part = match RecordPart::opened_by(&line.text) {
            _ if line.opens_block => RecordPart::Block,
            RecordPart::Usage { .. } => RecordPart::Message,
            part => part,
        };
    }

    /// Adds a line that has none.
    pub fn add(&mut self, line: Headerless<'_>, section: &Section, sink: &mut dyn Sink) {
        let text = line.text.trim();
        if text.is_empty() {
            self.after_blank = true;
            return;
        }
        let indent = line.text.len() - line.text.trim_start().len();
        let same_writer = self.is_open && *line.writer == self.writer;
        // After a time that the first line lacks, spaces are the gap to a table's next column.
        let is_indented = indent > self.indent && (line.time.is_none() || self.record.time.is_some());
        let part = same_writer.then(|| self.part.continued_by(text, is_indented, self.after_blank, &self.record));
        if let Some(part) = part.flatten() {
            if self.is_full() {
                // Without a level, an error that matches nothing is still counted only once.
                self.open(line.writer, self.indent, line.at, section, sink);
                self.record.level = None;
            }
            self.extend(text, part);
            return;
        }
        // Programs print their help after the error that they exit on.
        if same_writer
            && self.record.level >= Some(Level::Error)
            && matches!(RecordPart::opened_by(text), RecordPart::Usage { .. })
        {
            self.record.text.push_str("\n(its usage follows)");
        }
        self.open(line.writer, indent, line.at, section, sink);
        unescape_into(text, &mut self.record.text);
        if self.record.text.contains("#012") {
            // rsyslog's spelling of a newline.
            self.record.text = self.record.text.replace("#012", "\n");
        }
        let (level, time) = guess_level(text);
        (self.record.level, self.record.time) = (level.or(line.level), line.time.or(time));
        self.part = RecordPart::opened_by(text);
        if section.command.as_ref().is_some_and(|command| !command.prints_logs()) && section.origin.pod.is_none() {
            self.record.kind = RecordKind::Command;
        }
    }

    fn extend(&mut self, text: &str, part: RecordPart) {
        let record = &mut self.record.text;
        let closes_block = self.part == RecordPart::Block && part != RecordPart::Block;
        if closes_block {
            // The fields after the block: ` > pod="shop/web"`.
            let fields = text.trim_start_matches('>').replace('"', "");
            record.extend(fields.split_whitespace().flat_map(|field| ["\t", field]));
        } else if !matches!(part, RecordPart::Usage { .. }) {
            let starts_block = part == RecordPart::Block && record.ends_with([' ', '=']);
            if !starts_block && !record.is_empty() && !text.starts_with([':', ',']) {
                record.push(if part == RecordPart::Message && is_wrapped(record, text) { ' ' } else { '\n' });
            }
            unescape_into(text, record);
        }
        (self.part, self.after_blank) = (part, false);
    }

    fn open(&mut self, writer: &Writer, indent: usize, at: Location, section: &Section, sink: &mut dyn Sink) {
        self.flush(sink);
        if !Arc::ptr_eq(&self.section_origin, &section.origin) || self.writer != *writer {
            let is_unnamed = *writer == Writer::default();
            self.record.origin =
                if is_unnamed { section.origin.clone() } else { Arc::new(with_writer(&section.origin, writer)) };
            self.section_origin = section.origin.clone();
            self.writer.clone_from(writer);
        }
        self.record.text.clear();
        (self.record.at, self.record.kind) = (at, RecordKind::Log);
        (self.is_open, self.indent, self.after_blank) = (true, indent, false);
    }
}

/// A line without a header.
#[derive(Clone, Copy)]
pub(crate) struct Headerless<'a> {
    pub text: &'a str,
    pub at: Location,
    /// The time and level are the envelope's.
    pub time: Option<Stamp>,
    pub level: Option<Level>,
    pub writer: &'a Writer,
}

fn with_writer(origin: &Origin, writer: &Writer) -> Origin {
    let either = |inner: &String, outer: &Option<String>| {
        if inner.is_empty() || inner.len() > LONGEST_NAME { outer.clone() } else { Some(inner.clone()) }
    };
    Origin {
        namespace: either(&writer.namespace, &origin.namespace),
        pod: either(&writer.pod, &origin.pod),
        container: either(&writer.container, &origin.container),
        node: either(&writer.node, &origin.node),
        component: either(&writer.component, &origin.component),
        ..origin.clone()
    }
}
