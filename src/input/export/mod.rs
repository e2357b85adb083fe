//! Rewrites exports whose entries are not one to a line as one JSON object a line.

mod cursor;
mod journal;
mod json;
mod list;
mod row;
mod shape;
mod store;
mod table;

use std::io::{self, Read};

use super::limits::LONGEST_ENTRY;
use super::peek::Peek;
use super::{SourceInfo, refusal};
use shape::Shape;
pub(super) use shape::is_json_document;

/// Stands for an export with no entries, which is not the same as a command that printed nothing.
const NO_ENTRIES: &[u8] = b"[]";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Export {
    /// With its delimiter.
    Table(u8),
    Journal,
    Json(Shape),
}

impl Export {
    pub fn is_kubernetes_list(self) -> bool {
        self == Self::Json(Shape::LongList)
    }
}

pub(super) fn detect(text: &mut Peek<impl Read>, info: &SourceInfo) -> Option<Export> {
    if text.head().starts_with(b"__CURSOR=") || text.head().starts_with(b"__REALTIME_TIMESTAMP=") {
        return Some(Export::Journal);
    }
    if let Some(delimiter) = table::delimiter(text.head()) {
        return Some(Export::Table(delimiter));
    }
    let start = preamble(text.head());
    match shape::detect(text, start)? {
        Shape::LongList if start > 0 => None,
        // An error that opens a longer log is that log's text, and one in a bundle is what a collector was told.
        Shape::Failure if info.in_snapshot || !shape::after_value(&text.head()[start..]).ok()?.is_empty() => None,
        shape => Some(Export::Json(shape)),
    }
}

/// The length of the lines before the JSON: stern announcing its containers, or a pasted command, comment or code fence.
fn preamble(head: &[u8]) -> usize {
    let leads = |line: &&[u8]| ["+ ", "$ ", "```", "# ", "// "].iter().any(|start| line.starts_with(start.as_bytes()));
    head.split_inclusive(|byte| *byte == b'\n').take_while(leads).map(<[u8]>::len).sum()
}

/// The reader fails at its end if the export says that it is not whole.
pub(super) fn convert<'a>(format: Export, text: impl Read + 'a, is_whole_input: bool) -> impl Read + 'a {
    let converter: Box<dyn Converter> = match format {
        Export::Table(delimiter) => Box::new(table::Table::new(text, delimiter)),
        Export::Journal => Box::new(journal::Journal::new(text)),
        Export::Json(Shape::LongList) => Box::new(list::LongList::new(text)),
        Export::Json(shape) => Box::new(json::Entries::new(shape, text, is_whole_input)),
    };
    Converted { converter, out: Output::default(), taken: 0, end: None }
}

fn too_long() -> io::Error {
    refusal(format!("an entry is over {} MiB; read in part", LONGEST_ENTRY >> 20))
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
                end => {
                    if self.out.lines == 0 {
                        self.out.entry(0, NO_ENTRIES);
                    }
                    self.end = Some(end.map(drop));
                }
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
