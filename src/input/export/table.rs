//! CloudWatch's CSV, whose cells hold newlines.

use std::io::{self, Read};

use csv::{ByteRecord, ReaderBuilder, Terminator};

use super::{Converter, MAX_ENTRY, MOST_COLUMNS, Output, cloudwatch_row};

pub(super) fn is_header(head: &[u8]) -> bool {
    let line = head.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let line = String::from_utf8_lossy(line.trim_ascii());
    let columns = || line.split(',').map(|column| column.trim_matches(['"', '@']));
    let has = |name| columns().any(|column| column.eq_ignore_ascii_case(name));
    has("timestamp") && has("message") && !line.contains(['{', '[', '=', ':'])
}

pub(super) struct Table<R> {
    /// The limit is renewed for each row, so that an unclosed quote cannot fill the memory.
    rows: csv::Reader<io::Take<R>>,
    columns: Vec<String>,
    row: ByteRecord,
}

impl<R: Read> Table<R> {
    pub fn new(text: R) -> Self {
        let mut builder = ReaderBuilder::new();
        // With CRLF as the terminator, the reader's line numbers lag by one.
        builder.has_headers(false).flexible(true).terminator(Terminator::Any(b'\n'));
        Self { rows: builder.from_reader(text.take(0)), columns: Vec::new(), row: ByteRecord::new() }
    }
}

impl<R: Read> Converter for Table<R> {
    fn step(&mut self, out: &mut Output) -> io::Result<bool> {
        self.rows.get_mut().set_limit(MAX_ENTRY as u64);
        let found = self.rows.read_byte_record(&mut self.row).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            _ => io::Error::other("damaged CSV; read in part"),
        })?;
        let cell = |cell| String::from_utf8_lossy(cell).trim_end_matches(['\r', '\n']).to_owned();
        let mut all = self.row.iter().map(cell);
        if self.columns.is_empty() {
            self.columns = all.take(MOST_COLUMNS).collect();
        } else if found && self.row.iter().any(|bytes| !cell(bytes).is_empty()) {
            let mut cells: Vec<_> = all.by_ref().take(self.columns.len()).collect();
            let line = self.row.position().map_or(0, |position| position.line().saturating_sub(1));
            if let Some(last) = cells.last_mut() {
                // Commas that should have been quoted.
                all.for_each(|more| last.extend([",", &more]));
            }
            let row = match cells.as_slice() {
                [text] => text.clone(),
                _ => cloudwatch_row(self.columns.iter().map(String::as_str).zip(cells.iter().map(String::as_str))),
            };
            out.entry(line, row.as_bytes());
        }
        if self.rows.get_ref().limit() == 0 {
            return Err(io::Error::other(format!("a CSV row is over {} MiB; read in part", MAX_ENTRY >> 20)));
        }
        Ok(found)
    }
}
