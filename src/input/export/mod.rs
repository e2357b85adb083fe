//! Rewrites exports whose entries are not one to a line as one JSON object a line.

mod journal;
mod json;
mod lexer;
mod list;
mod shape;
mod table;

use std::io::{self, Read};

use serde_json::{Map, Value};

use super::peek::Peek;
pub(super) use shape::is_json_document;

/// An entry longer than this is passed on as it is.
const MAX_ENTRY: usize = 2 << 20;
/// CloudWatch finds at most 200 fields in an event.
const MOST_COLUMNS: usize = 1_000;
const CHUNK: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Export {
    Csv,
    Journal,
    Json(Wrapper),
    /// A Kubernetes list on a line too long to be kept whole.
    LongList,
}

/// What holds the entries of a JSON export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wrapper {
    None,
    Array,
    CloudWatch,
    Insights,
    Elasticsearch,
    Loki,
}

/// Reads further only while a JSON value that opens the stream is unfinished, so a live pipe is not held up.
pub(super) fn detect(text: &mut Peek<impl Read>) -> Option<Export> {
    if text.head().starts_with(b"__CURSOR=") || text.head().starts_with(b"__REALTIME_TIMESTAMP=") {
        Some(Export::Journal)
    } else if table::is_header(text.head()) {
        Some(Export::Csv)
    } else {
        shape::detect(text)
    }
}

pub(super) fn convert<'a>(format: Export, text: impl Read + 'a) -> impl Read + 'a {
    let converter: Box<dyn Converter> = match format {
        Export::Csv => Box::new(table::Table::new(text)),
        Export::Journal => Box::new(journal::Journal::new(text)),
        Export::Json(wrapper) => Box::new(json::Entries::new(wrapper, text)),
        Export::LongList => Box::new(list::LongList::new(text)),
    };
    Converted { converter, out: Output::default(), taken: 0, end: None }
}

trait Converter {
    /// Converts a bounded amount. False at the end.
    fn step(&mut self, out: &mut Output) -> io::Result<bool>;
}

#[derive(Default)]
struct Output {
    bytes: Vec<u8>,
    /// Lines finished so far.
    lines: u64,
    /// Empty lines owed before `bytes`, kept as a count since there may be any number.
    padding: u64,
}

impl Output {
    /// Pads so that what comes next is on this line, counted from 0, unless the output is already past it.
    fn move_to(&mut self, line: u64) {
        let missing = line.saturating_sub(self.lines);
        self.lines += missing;
        if self.bytes.is_empty() {
            self.padding += missing;
        } else {
            self.bytes.extend((0..missing).map(|_| b'\n'));
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        self.lines += memchr::memchr_iter(b'\n', bytes).count() as u64;
        self.bytes.extend_from_slice(bytes);
    }

    fn entry(&mut self, line: u64, entry: &[u8]) {
        self.move_to(line);
        self.write(entry);
        self.write(b"\n");
    }
}

struct Converted<'a> {
    converter: Box<dyn Converter + 'a>,
    out: Output,
    taken: usize,
    /// How the input ended, to be told once the output is taken.
    end: Option<io::Result<()>>,
}

impl Read for Converted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.taken == self.out.bytes.len() {
            if let Some(end) = &mut self.end {
                return std::mem::replace(end, Ok(())).map(|()| 0);
            }
            self.out.bytes.clear();
            self.taken = 0;
            match self.converter.step(&mut self.out) {
                Ok(true) => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                end => self.end = Some(end.map(drop)),
            }
        }
        if self.out.padding > 0 {
            let count = io::repeat(b'\n').take(self.out.padding).read(buffer)?;
            self.out.padding -= count as u64;
            return Ok(count);
        }
        let count = self.out.bytes.get(self.taken..).unwrap_or_default().read(buffer)?;
        self.taken += count;
        Ok(count)
    }
}

/// A row of CloudWatch columns, with the time and text under the names that its API gives them.
fn cloudwatch_row<'a>(cells: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut row = Map::new();
    for (column, cell) in cells {
        let (column, value) = match column.trim_start_matches('@') {
            "ptr" => continue,
            name if name.eq_ignore_ascii_case("timestamp") => ("timestamp", cloudwatch_time(cell)),
            name if name.eq_ignore_ascii_case("message") => ("message", cell.into()),
            "logStream" => ("logStreamName", cell.into()),
            _ => (column, cell.into()),
        };
        row.insert(column.to_owned(), value);
    }
    Value::Object(row).to_string()
}

/// Milliseconds since 1970, or `2025-03-01 10:00:00.123` in UTC.
fn cloudwatch_time(cell: &str) -> Value {
    match (cell.parse::<u64>(), cell.split_once(' ')) {
        (Ok(milliseconds), _) => milliseconds.into(),
        (_, Some((date, clock))) if date.len() == 10 && clock.bytes().all(|b| b"0123456789:.".contains(&b)) => {
            format!("{date}T{clock}Z").into()
        }
        _ => cell.into(),
    }
}
