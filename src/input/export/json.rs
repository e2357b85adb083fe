//! Lifts the entries out of a JSON export. Text around the export passes through.

use std::io::{self, BufRead, BufReader, Read};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::lexer::{Lexer, Token};
use super::{CHUNK, Converter, MAX_ENTRY, MOST_COLUMNS, Output, Wrapper, cloudwatch_row};
use crate::model::{Stamp, Timestamp};

const LOKI_LABELS: &[&str] = &["data", "result", "[", "stream"];

pub(super) struct Entries<R> {
    text: BufReader<R>,
    state: State,
}

struct State {
    wrapper: Wrapper,
    lexer: Lexer,
    line: u64,
    /// Input that would be lost if it turned out not to be part of an export, and the line it starts on.
    held: Vec<u8>,
    held_line: u64,
    /// The entry being read, without its spaces, and its depth.
    entry: Vec<u8>,
    entry_depth: Option<usize>,
    /// The current value has proved to be an export, so what is between its entries can go.
    in_export: bool,
    /// The rest of this line is not JSON.
    in_text: bool,
    labels: Option<Box<RawValue>>,
}

impl<R: Read> Entries<R> {
    pub fn new(wrapper: Wrapper, text: R) -> Self {
        let state = State {
            wrapper,
            lexer: Lexer::default(),
            line: 0,
            held: Vec::new(),
            held_line: 0,
            entry: Vec::new(),
            entry_depth: None,
            in_export: false,
            in_text: false,
            labels: None,
        };
        Self { text: BufReader::with_capacity(CHUNK, text), state }
    }
}

impl<R: Read> Converter for Entries<R> {
    fn step(&mut self, out: &mut Output) -> io::Result<bool> {
        let chunk = self.text.fill_buf().inspect_err(|_| self.state.release(out))?;
        let count = chunk.len();
        chunk.iter().for_each(|byte| self.state.push(*byte, out));
        self.text.consume(count);
        if count == 0 {
            self.state.release(out);
            if self.state.lexer.depth() > 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(count > 0)
    }
}

impl State {
    fn push(&mut self, byte: u8, out: &mut Output) {
        if self.held.is_empty() {
            self.held_line = self.line;
        }
        self.held.push(byte);
        if !self.in_text {
            self.push_json(byte, out);
        }
        if self.held.len() > MAX_ENTRY {
            self.give_up();
            self.release(out);
        }
        if byte == b'\n' {
            self.line += 1;
            if self.lexer.depth() == 0 {
                self.in_text = false;
                self.release(out);
            }
        }
    }

    fn push_json(&mut self, byte: u8, out: &mut Output) {
        let token = self.lexer.push(byte);
        let depth = self.lexer.depth();
        match token {
            Token::Invalid => return self.give_up(),
            Token::Open if self.entry_depth.is_none() && self.at_entry(byte) => {
                (self.entry_depth, self.in_export) = (Some(depth), true);
                (self.held, self.held_line) = (vec![byte], self.line);
            }
            _ => {}
        }
        if let Some(entry_depth) = self.entry_depth {
            if token != Token::Space {
                self.entry.push(byte);
            }
            if depth < entry_depth {
                self.finish_entry(out);
            }
        }
        if self.in_export && self.entry_depth.is_none() && (token == Token::Close || byte == b'\n') {
            self.held.clear();
        }
        self.in_export &= depth > 0;
    }

    fn at_entry(&self, opener: u8) -> bool {
        let at = |path| self.lexer.is_in(path);
        match self.wrapper {
            Wrapper::None => opener == b'{' && at(&[]),
            Wrapper::Array => at(&["["]),
            Wrapper::CloudWatch => at(&["events", "["]),
            Wrapper::Insights => at(&["results", "["]),
            Wrapper::Elasticsearch => at(&["hits", "hits", "["]),
            Wrapper::Loki => at(LOKI_LABELS) || at(&["data", "result", "[", "values", "["]),
        }
    }

    fn finish_entry(&mut self, out: &mut Output) {
        if self.wrapper == Wrapper::Loki && self.entry.starts_with(b"{") {
            self.labels = serde_json::from_slice(&self.entry).ok();
        } else {
            let rewritten = match self.wrapper {
                Wrapper::Insights => insights_row(&self.entry),
                Wrapper::Loki => loki_line(&self.entry, self.labels.as_deref()),
                Wrapper::Elasticsearch | Wrapper::Array | Wrapper::None => source_of_hit(&self.entry),
                Wrapper::CloudWatch => None,
            };
            out.entry(self.held_line, rewritten.as_ref().map_or(&self.entry, String::as_bytes));
        }
        self.entry.clear();
        self.entry_depth = None;
    }

    /// Treats what is held, and the rest of the line, as plain text.
    fn give_up(&mut self) {
        self.lexer = Lexer::default();
        self.entry.clear();
        (self.entry_depth, self.in_export, self.in_text) = (None, false, true);
    }

    fn release(&mut self, out: &mut Output) {
        if !self.held.trim_ascii().is_empty() {
            out.move_to(self.held_line);
            out.write(&self.held);
        }
        self.held.clear();
    }
}

fn source_of_hit(entry: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Hit<'a> {
        #[serde(borrow, rename = "_source")]
        source: &'a RawValue,
    }
    serde_json::from_slice::<Hit>(entry).ok().map(|hit| hit.source.get().to_owned())
}

fn insights_row(entry: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Cell {
        field: String,
        #[serde(default)]
        value: String,
    }
    let cells: Vec<&RawValue> = serde_json::from_slice(entry).ok().filter(|all: &Vec<_>| all.len() <= MOST_COLUMNS)?;
    let cells: Vec<Cell> = cells.iter().map(|cell| serde_json::from_str(cell.get()).ok()).collect::<Option<_>>()?;
    Some(cloudwatch_row(cells.iter().map(|cell| (cell.field.as_str(), cell.value.as_str()))))
}

/// `["nanoseconds", "text"]`, in the form of `logcli -o jsonl`.
fn loki_line(entry: &[u8], labels: Option<&RawValue>) -> Option<String> {
    /// Structured metadata may follow the text.
    #[derive(Deserialize)]
    struct Entry<'a>(String, #[serde(borrow)] &'a RawValue, #[serde(default)] IgnoredAny);
    #[derive(Serialize)]
    struct Line<'a> {
        labels: Option<&'a RawValue>,
        line: &'a RawValue,
        timestamp: Option<Timestamp>,
    }
    let Entry(nanoseconds, line, _) = serde_json::from_slice(entry).ok()?;
    let timestamp = Stamp::unix(nanoseconds.parse::<i64>().ok()? / 1_000_000_000).map(|stamp| Timestamp(stamp.seconds));
    serde_json::to_string(&Line { labels, line, timestamp }).ok()
}
