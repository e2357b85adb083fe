//! Breaks a one-line Kubernetes list into one item a line. It stays the same JSON.

use std::io::{self, Read};

use serde_json::Value;

use super::cursor::{Broken, Cursor, Step};
use super::{Converter, Output};

pub(super) struct LongList<R> {
    cursor: Cursor<R>,
    needs_comma: bool,
    /// The list has ended or broken off, and the rest is passed on as it is.
    has_ended: bool,
}

impl<R: Read> LongList<R> {
    pub fn new(text: R) -> Self {
        Self { cursor: Cursor::new(text), needs_comma: false, has_ended: false }
    }

    fn read_list(&mut self, out: &mut Output) -> Result<(), Broken> {
        if let Step::Close = self.cursor.step()? {
            (self.has_ended, self.needs_comma) = (self.cursor.depth() == 0, true);
            out.write(if self.has_ended { b"\n}" } else { b"]" });
            return Ok(());
        }
        if self.needs_comma {
            out.write(b",");
        }
        let (lead, opener) = match (self.cursor.depth(), self.cursor.key()) {
            (0, _) => (String::new(), Some("{\n  ")),
            (1, key) => {
                let holds_items = key.eq_ignore_ascii_case("items") && self.cursor.is_at(b'[');
                (format!("{}:", Value::from(key)), holds_items.then_some("["))
            }
            _ => ("\n    ".to_owned(), None),
        };
        out.write(lead.as_bytes());
        self.needs_comma = opener.is_none();
        match opener {
            Some(opener) if self.cursor.enter() => out.write(opener.as_bytes()),
            _ => out.write(self.cursor.value()?.as_bytes()),
        }
        Ok(())
    }
}

impl<R: Read> Converter for LongList<R> {
    fn step(&mut self, out: &mut Output) -> io::Result<bool> {
        if !self.has_ended {
            // The reader of kubectl output says what is wrong with a broken list.
            if self.read_list(out).is_err() {
                self.has_ended = true;
            }
            return Ok(true);
        }
        let text = &mut self.cursor.text;
        if text.head().is_empty() && !text.more() {
            return text.check().map(|()| false);
        }
        out.write(text.consume(text.head().len()));
        Ok(true)
    }
}
