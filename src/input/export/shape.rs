//! Recognises a JSON export by the first keys of its first value.

use std::io::Read;

use super::lexer::{Lexer, Token};
use super::{Export, Wrapper};
use crate::input::peek::Peek;

/// How far to look for the keys that decide.
const LOOK_AHEAD: usize = 64 << 10;
/// A list on one line is broken up from this length on, safely short of where lines are cut.
const LONG_LINE: usize = 900 << 10;

/// Keys that only a log entry has.
const ENTRY_KEYS: &str = "textPayload jsonPayload protoPayload insertId __CURSOR __REALTIME_TIMESTAMP MESSAGE _source";
const TEXT_KEYS: &str = "message @message msg log line";
const CONTEXT_KEYS: &str = "timestamp @timestamp time ts date level severity pod podName container stream kubernetes";
/// Keys of Kubernetes objects and of their fragments, many of which have a `message` too.
const OBJECT_KEYS: &str = "apiVersion involvedObject regarding lastTransitionTime lastTimestamp spec items Items";
/// Keys that may come before the entries of a response.
const RESPONSE_KEYS: &str = "events nextToken nextForwardToken nextBackwardToken searchedLogStreams results \
    statistics status queryLanguage took timed_out terminated_early num_reduce_phases _shards _clusters _scroll_id \
    pit_id hits data warnings";

fn listed(list: &str, key: &[u8]) -> bool {
    list.split(' ').any(|item| item.as_bytes() == key)
}

/// What the keys of one object say about it.
#[derive(Default)]
struct Keys {
    entry: bool,
    text: bool,
    context: bool,
    object: bool,
}

impl Keys {
    fn add(&mut self, key: &[u8]) {
        self.entry |= listed(ENTRY_KEYS, key);
        self.text |= listed(TEXT_KEYS, key);
        self.context |= listed(CONTEXT_KEYS, key);
        self.object |= listed(OBJECT_KEYS, key);
    }

    fn is_log_entry(&self) -> bool {
        !self.object && (self.entry || (self.text && self.context))
    }
}

#[derive(Default)]
struct Shape {
    lexer: Lexer,
    /// The wrapper that the first entry is in, and that entry's depth.
    candidate: Option<(Wrapper, usize)>,
    keys: Keys,
    not_a_response: bool,
    has_items: bool,
    spans_lines: bool,
}

impl Shape {
    /// `Some` once it is decided.
    fn push(&mut self, byte: u8) -> Option<Option<Export>> {
        let token = self.lexer.push(byte);
        let (lexer, depth) = (&self.lexer, self.lexer.depth());
        let in_response = |path| !self.not_a_response && lexer.is_in(path);
        let found = |wrapper| Some(Some(Export::Json(wrapper)));
        match token {
            Token::Invalid => return Some(None),
            Token::Space => self.spans_lines |= byte == b'\n' && depth > 0,
            Token::Open if in_response(&["hits", "hits"]) => return found(Wrapper::Elasticsearch),
            Token::Open if in_response(&["data", "result", "[", "stream"]) => return found(Wrapper::Loki),
            Token::Open if byte == b'{' && (depth == 1 || lexer.is_in(&["["]) || in_response(&["events", "["])) => {
                let wrapper = [Wrapper::None, Wrapper::Array, Wrapper::CloudWatch].get(depth - 1)?;
                (self.candidate, self.keys) = (Some((*wrapper, depth)), Keys::default());
            }
            Token::Key if in_response(&["results", "[", "["]) && lexer.key() == b"field" => {
                return found(Wrapper::Insights);
            }
            Token::Key => {
                if depth == 1 {
                    self.not_a_response |= !listed(RESPONSE_KEYS, lexer.key());
                    self.has_items |= listed("items Items", lexer.key());
                }
                if self.candidate.is_some_and(|(_, at)| at == depth) {
                    self.keys.add(lexer.key());
                }
            }
            Token::Close if depth == 0 || self.candidate.is_some_and(|(_, at)| depth < at) => {
                return Some(self.verdict());
            }
            _ => {}
        }
        None
    }

    fn verdict(&self) -> Option<Export> {
        let (wrapper, _) = self.candidate.filter(|_| self.keys.is_log_entry())?;
        (wrapper != Wrapper::None || self.spans_lines).then_some(Export::Json(wrapper))
    }
}

/// Where the JSON starts: after the lines in which stern announces its containers, if any.
fn start(head: &[u8]) -> usize {
    let lines = head.split_inclusive(|byte| *byte == b'\n');
    lines.take_while(|line| line.starts_with(b"+ ") && line.ends_with(b"\n")).map(<[u8]>::len).sum()
}

pub(super) fn detect(text: &mut Peek<impl Read>) -> Option<Export> {
    let mut shape = Shape::default();
    let mut at = start(text.head());
    loop {
        let Some(&byte) = text.head().get(at) else {
            if shape.lexer.depth() > 0 && text.more() {
                continue;
            }
            return shape.verdict();
        };
        if let Some(verdict) = shape.push(byte) {
            return verdict;
        }
        at += 1;
        if shape.has_items && !shape.spans_lines {
            if at >= LONG_LINE {
                return Some(Export::LongList);
            }
        } else if at >= LOOK_AHEAD || (shape.keys.object && shape.spans_lines) {
            return shape.verdict();
        }
    }
}

/// Whether this starts one JSON document, and not JSON lines or plain text.
pub(in crate::input) fn is_json_document(head: &[u8]) -> bool {
    let mut shape = Shape::default();
    for (at, byte) in head.iter().enumerate() {
        if shape.push(*byte).is_some() && shape.lexer.depth() == 0 {
            let rest = head.get(at + 1..).unwrap_or_default().trim_ascii();
            let one_record = shape.keys.text && !shape.keys.object;
            return matches!(byte, b'}' | b']') && (shape.spans_lines || (rest.is_empty() && !one_record));
        }
    }
    shape.spans_lines || !shape.keys.is_log_entry()
}
