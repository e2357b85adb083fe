//! Tables with a header, such as CloudWatch's and ClickHouse's CSV, whose cells may hold newlines.

use std::io::{self, Read};

use csv::{ByteRecord, ReaderBuilder, Terminator};
use serde_json::Value;

use super::row::{self, TEXT_COLUMNS, TIME_COLUMNS};
use super::{Converter, Output, too_long};
use crate::input::limits::LONGEST_ENTRY;

/// A title, a code fence or Excel's `sep=` line may come first.
const LINES_BEFORE_HEADER: usize = 5;

/// What lies between the columns, if this starts a table of logs.
pub(super) fn delimiter(head: &[u8]) -> Option<u8> {
    head.split(|byte| *byte == b'\n').take(LINES_BEFORE_HEADER + 1).find_map(delimiter_of_header)
}

fn delimiter_of_header(line: &[u8]) -> Option<u8> {
    let line = String::from_utf8_lossy(line.trim_ascii());
    let is_header = |delimiter: &u8| {
        let columns = || line.split(char::from(*delimiter)).map(|column| column.trim_matches(['"', '@', ' ']));
        let has = |names: &[&str]| columns().any(|column| names.iter().any(|name| column.eq_ignore_ascii_case(name)));
        has(&TIME_COLUMNS) && has(&TEXT_COLUMNS)
    };
    // Spreadsheets in much of Europe save with semicolons.
    [b',', b';', b'\t'].into_iter().find(is_header).filter(|_| !line.contains(['{', '[', '=', ':']))
}

pub(super) struct Table<R> {
    /// The limit is renewed for each row, so that an unclosed quote cannot fill the memory.
    rows: csv::Reader<io::Take<R>>,
    delimiter: u8,
    columns: Vec<String>,
    row: ByteRecord,
}

impl<R: Read> Table<R> {
    pub fn new(text: R, delimiter: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        // With CRLF as the terminator, the reader's line numbers lag by one.
        builder.delimiter(delimiter).has_headers(false).flexible(true).terminator(Terminator::Any(b'\n'));
        Self { rows: builder.from_reader(text.take(0)), delimiter, columns: Vec::new(), row: ByteRecord::new() }
    }
}

impl<R: Read> Converter for Table<R> {
    fn step(&mut self, out: &mut Output) -> io::Result<bool> {
        self.rows.get_mut().set_limit(LONGEST_ENTRY);
        let found = self.rows.read_byte_record(&mut self.row).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            _ => io::Error::other("damaged CSV; read in part"),
        })?;
        let cell = |cell| String::from_utf8_lossy(cell).trim_end_matches(['\r', '\n']).to_owned();
        let mut all = self.row.iter().map(cell);
        let line = self.row.position().map_or(0, |position| position.line().saturating_sub(1));
        if self.columns.is_empty() {
            let cells: Vec<_> = all.map(|column| column.trim().to_owned()).collect();
            let text = cells.join(&char::from(self.delimiter).to_string());
            match delimiter_of_header(text.as_bytes()) {
                Some(_) => self.columns = cells,
                None => out.entry(line, text.as_bytes()),
            }
        } else if found && self.row.iter().any(|bytes| !cell(bytes).is_empty()) {
            let mut cells: Vec<_> = all.by_ref().take(self.columns.len()).collect();
            if let Some(last) = cells.last_mut() {
                // Delimiters that should have been quoted.
                all.for_each(|more| last.extend([char::from(self.delimiter)].into_iter().chain(more.chars())));
            }
            let row = match cells.as_slice() {
                [text] => text.clone(),
                _ => row::table_row(self.columns.iter().cloned().zip(cells.into_iter().map(Value::from)).collect()),
            };
            out.entry(line, row.as_bytes());
        }
        if self.rows.get_ref().limit() == 0 {
            return Err(too_long());
        }
        Ok(found)
    }
}
