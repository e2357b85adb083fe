//! Lifts the entries out of JSON exports. Text around them passes through.

use std::io::{self, Read};

use serde_json::Value;

use super::cursor::{Broken, Cursor, Step};
use super::shape::{self, Shape};
use super::store::{Completeness, Part, Store};
use super::{Converter, Output, row, too_long};
use crate::input::limits::LONGEST_ENTRY;
use crate::input::refusal;

pub(super) struct Entries<R> {
    cursor: Cursor<R>,
    /// The file began with a pretty-printed entry, so any later object is one too.
    is_of_entries: bool,
    /// The file is the whole input, so a reply with no entries leaves nothing to judge by.
    needs_entries: bool,
    /// Of the reply that is being read.
    store: Store,
    context: Value,
    completeness: Completeness,
}

impl<R: Read> Entries<R> {
    pub fn new(first: Shape, text: R, needs_entries: bool) -> Self {
        Self {
            cursor: Cursor::new(text),
            is_of_entries: first == Shape::Entry,
            needs_entries,
            store: Store::Unknown,
            context: Value::Null,
            completeness: Completeness::default(),
        }
    }

    /// Reads what starts outside any reply. False at the end.
    fn read_outside(&mut self, out: &mut Output) -> Result<bool, Broken> {
        let indent = |head: &[u8]| head.iter().position(|byte| !b" \t\r".contains(byte));
        self.cursor.text.fill_until(|head| indent(head).is_some() || head.len() as u64 > LONGEST_ENTRY);
        let head = self.cursor.text.head();
        let start = indent(head).unwrap_or(0);
        match head.get(start) {
            None => return Ok(false),
            Some(b'{' | b'[') => self.cursor.take(start),
            Some(_) => return Err(Broken::Invalid),
        };
        let (line, is_object) = (self.cursor.line, self.cursor.is_at(b'{'));
        match shape::detect(&mut self.cursor.text, 0) {
            Some(Shape::Reply(store)) => {
                self.store = store;
                self.completeness.start_page(store);
                self.cursor.enter();
            }
            shape if shape == Some(Shape::Entry) || (self.is_of_entries && is_object) => {
                let entry = self.cursor.value()?;
                self.write_entry(Store::Unknown, line, entry, out);
            }
            shape => {
                // An error is scanned too, since it may tell of a fault in the store.
                let text = self.cursor.value()?;
                if shape == Some(Shape::Failure) {
                    self.completeness.note("/error", &parsed(&text)["error"]);
                }
                out.entry(line, text.as_bytes());
            }
        }
        Ok(true)
    }

    fn read_in_reply(&mut self, out: &mut Output) -> Result<bool, Broken> {
        let Step::Value = self.cursor.step()? else { return Ok(true) };
        let (part, line) = (self.store.part_at(&self.cursor.path), self.cursor.line);
        if part == Part::Container && self.cursor.enter() {
            // An OTLP resource is optional, and must not be taken from the one before.
            if self.cursor.path == "/resourceLogs/*" {
                self.context = Value::Null;
            }
            return Ok(true);
        }
        let text = self.cursor.value()?;
        match part {
            // A metric query's samples lie where log lines would, with a number for their time.
            Part::Entry if self.store == Store::Loki && !text.trim_start_matches('[').trim_start().starts_with('"') => {
            }
            Part::Entry => self.write_entry(self.store, line, text, out),
            Part::Context => self.context = parsed(&text),
            Part::Container | Part::Other => self.completeness.note(&self.cursor.path, &parsed(&text)),
        }
        Ok(true)
    }

    fn write_entry(&mut self, store: Store, line: u64, entry: String, out: &mut Output) {
        let entry = row::on_one_line(entry);
        self.completeness.count_entry();
        out.entry(line, row::rewrite(store, &entry, &self.context).unwrap_or(entry).as_bytes());
    }

    fn pass_line(&mut self, out: &mut Output) {
        let text = &mut self.cursor.text;
        text.fill_until(|head| memchr::memchr(b'\n', head).is_some() || head.len() as u64 > LONGEST_ENTRY);
        let length = memchr::memchr(b'\n', text.head()).map_or(text.head().len(), |end| end + 1);
        self.pass_text(length, out);
    }

    fn pass_text(&mut self, length: usize, out: &mut Output) {
        let line = self.cursor.line;
        let text = self.cursor.take(length).trim_ascii_end();
        if !text.is_empty() {
            out.entry(line, text);
        }
    }
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

impl<R: Read> Converter for Entries<R> {
    fn step(&mut self, out: &mut Output) -> io::Result<bool> {
        let is_in_reply = self.cursor.depth() > 0;
        match if is_in_reply { self.read_in_reply(out) } else { self.read_outside(out) } {
            Ok(true) => {}
            Ok(false) => {
                self.cursor.text.check()?;
                return self.completeness.gap(self.needs_entries).map_or(Ok(false), |gap| Err(refusal(gap)));
            }
            Err(Broken::Cut) => {
                self.pass_text(self.cursor.text.head().len(), out);
                return self.cursor.text.check().and(Err(io::ErrorKind::UnexpectedEof.into()));
            }
            Err(Broken::TooLong) => return Err(too_long()),
            Err(Broken::Invalid) => {
                if is_in_reply {
                    self.completeness.note_flaw(&format!("is cut or damaged at line {}", self.cursor.line + 1));
                    self.is_of_entries = true;
                    self.cursor.reset();
                }
                self.pass_line(out);
            }
        }
        Ok(true)
    }
}
