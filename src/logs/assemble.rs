//! Joins log lines into records.

use std::sync::Arc;

use super::continuation::{Shape, is_wrapped};
use super::line::{Decoded, Writer, guess_level, unescape_into};
use super::{Section, Sink};
use crate::model::object::LONGEST_NAME;
use crate::model::{Level, Location, Origin, Record, RecordKind, Stamp};

/// A longer record keeps its start and its end, where programs put what failed and why.
pub(crate) const LONGEST_RECORD: usize = 128 << 10;
/// How klog's programs begin each line of the flags that they print on starting.
const FLAG_LISTING: &str = "FLAG: -";

#[derive(Clone, Debug, Default)]
pub(super) struct Assembler {
    record: Record,
    is_open: bool,
    shape: Shape,
    indent: usize,
    after_blank: bool,
    /// The origin last built, with the section origin and envelope names that it was built from.
    origin: (Arc<Origin>, Arc<Origin>, Writer),
}

impl Assembler {
    pub fn flush(&mut self, sink: &mut dyn Sink) {
        if !std::mem::take(&mut self.is_open) {
            return;
        }
        let is_help = matches!(self.shape, Shape::Usage { .. }) || self.record.text.starts_with(FLAG_LISTING);
        if is_help || self.record.text.is_empty() {
            return sink.pass_over(&self.record.origin);
        }
        if self.record.text.len() > LONGEST_RECORD {
            sink.note_cut_record(self.record.at);
            drop_middle(&mut self.record.text);
        }
        sink.record(&self.record);
    }

    pub fn in_block(&self) -> bool {
        self.is_open && self.shape == Shape::Block
    }

    /// Adds a line that has a header.
    pub fn start(&mut self, line: &Decoded, indent: usize, at: Location, section: &Section, sink: &mut dyn Sink) {
        self.open(&line.writer, indent, at, section, sink);
        self.record.text.push_str(&line.text);
        (self.record.level, self.record.time) = (line.level, line.time);
        self.shape = match Shape::opened_by(&line.text) {
            _ if line.opens_block => Shape::Block,
            Shape::Usage { .. } => Shape::Message,
            shape => shape,
        };
    }

    /// Adds a line that has none, and returns the time that it gives.
    pub fn add(&mut self, line: Loose<'_>, section: &Section, sink: &mut dyn Sink) -> Option<Stamp> {
        let text = line.text.trim();
        if text.is_empty() {
            self.after_blank = true;
            return line.time;
        }
        let indent = line.text.len() - line.text.trim_start().len();
        let same_writer = self.is_open && *line.writer == self.origin.2;
        // After a time that the first line lacks, spaces are the gap to a table's next column.
        let is_indented = indent > self.indent && (line.time.is_none() || self.record.time.is_some());
        let shape = same_writer.then(|| self.shape.continued_by(text, is_indented, self.after_blank, &self.record));
        if let Some(shape) = shape.flatten() {
            self.extend(text, shape);
            return line.time;
        }
        // Programs print their help after the error that they exit on.
        if same_writer
            && self.record.level >= Some(Level::Error)
            && matches!(Shape::opened_by(text), Shape::Usage { .. })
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
        (self.record.level, self.record.time) = (level, line.time.or(time));
        self.shape = Shape::opened_by(text);
        if section.command.as_ref().is_some_and(|command| !command.prints_logs()) && section.origin.pod.is_none() {
            self.record.kind = RecordKind::Command;
        }
        self.record.time
    }

    fn extend(&mut self, text: &str, shape: Shape) {
        let record = &mut self.record.text;
        let closes_block = self.shape == Shape::Block && shape != Shape::Block;
        if closes_block {
            // The fields after the block: ` > pod="shop/web"`.
            let fields = text.trim_start_matches('>').replace('"', "");
            record.extend(fields.split_whitespace().flat_map(|field| ["\t", field]));
        } else if !matches!(shape, Shape::Usage { .. }) {
            let starts_block = shape == Shape::Block && record.ends_with([' ', '=']);
            if !starts_block && !text.starts_with([':', ',']) {
                record.push(if shape == Shape::Message && is_wrapped(record, text) { ' ' } else { '\n' });
            }
            unescape_into(text, record);
        }
        if record.len() > 2 * LONGEST_RECORD {
            drop_middle(record);
        }
        (self.shape, self.after_blank) = (shape, false);
    }

    fn open(&mut self, writer: &Writer, indent: usize, at: Location, section: &Section, sink: &mut dyn Sink) {
        self.flush(sink);
        if !Arc::ptr_eq(&self.origin.1, &section.origin) || self.origin.2 != *writer {
            let is_unnamed = *writer == Writer::default();
            let origin =
                if is_unnamed { section.origin.clone() } else { Arc::new(with_writer(&section.origin, writer)) };
            self.origin = (origin, section.origin.clone(), writer.clone());
        }
        if !Arc::ptr_eq(&self.record.origin, &self.origin.0) {
            self.record.origin = self.origin.0.clone();
        }
        self.record.text.clear();
        (self.record.at, self.record.kind) = (at, RecordKind::Log);
        (self.is_open, self.indent, self.after_blank) = (true, indent, false);
    }
}

/// A line without a header.
#[derive(Clone, Copy)]
pub(super) struct Loose<'a> {
    pub text: &'a str,
    pub at: Location,
    pub time: Option<Stamp>,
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

/// `text` must be over the limit, and stays a little over it.
fn drop_middle(text: &mut String) {
    let boundary = |from: usize| (from..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
    let middle = boundary(LONGEST_RECORD / 2)..boundary(text.len() - LONGEST_RECORD / 2);
    text.replace_range(middle, " … ");
}
