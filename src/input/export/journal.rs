//! `journalctl -o export`, rewritten as `journalctl -o json`.

use std::io::{self, BufRead, BufReader, Read};

use serde_json::{Map, Value};

use super::{Converter, Output};
use crate::input::limits::LONGEST_ENTRY;

pub(super) struct Journal<R> {
    text: BufReader<R>,
    line: u64,
}

impl<R: Read> Journal<R> {
    pub fn new(text: R) -> Self {
        Self { text: BufReader::new(text), line: 0 }
    }

    /// Reads up to the empty line that ends an entry. False at the end of the input.
    fn read_entry(&mut self, fields: &mut Map<String, Value>) -> io::Result<bool> {
        let mut room = LONGEST_ENTRY;
        loop {
            let mut line = Vec::new();
            if (&mut self.text).take(LONGEST_ENTRY).read_until(b'\n', &mut line)? == 0 {
                return Ok(false);
            }
            if !line.ends_with(b"\n") {
                self.text.skip_until(b'\n')?;
            }
            self.line += 1;
            let line = String::from_utf8_lossy(line.trim_ascii_end());
            let (name, value) = match line.split_once('=') {
                _ if line.is_empty() => return Ok(true),
                Some((name, value)) => (name, value.to_owned()),
                None if line.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_')) => {
                    (&*line, self.read_binary_value()?)
                }
                None => return Err(io::Error::other("damaged journal export; read in part")),
            };
            room = room.saturating_sub((name.len() + value.len() + size_of::<(String, Value)>()) as u64);
            // systemd-coredump puts a whole core file in an entry, which must not push its message out.
            if name == "MESSAGE" || (room > 0 && name != "COREDUMP") {
                fields.insert(name.to_owned(), value.into());
            }
        }
    }

    /// A 64-bit length, that many bytes, and a newline.
    fn read_binary_value(&mut self) -> io::Result<String> {
        let (mut length, mut value) = ([0; 8], Vec::new());
        self.text.read_exact(&mut length)?;
        let mut field = (&mut self.text).take(u64::from_le_bytes(length));
        (&mut field).take(LONGEST_ENTRY).read_to_end(&mut value)?;
        io::copy(&mut field, &mut io::sink())?;
        self.text.read_exact(&mut [0])?;
        self.line += 1 + length.iter().chain(&value).filter(|byte| **byte == b'\n').count() as u64;
        Ok(String::from_utf8_lossy(&value).into_owned())
    }
}

impl<R: Read> Converter for Journal<R> {
    fn step(&mut self, out: &mut Output) -> io::Result<bool> {
        let (line, mut fields) = (self.line, Map::new());
        let more = self.read_entry(&mut fields);
        if !fields.is_empty() {
            out.entry(line, Value::Object(fields).to_string().as_bytes());
        }
        more
    }
}
