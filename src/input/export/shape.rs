//! Recognises a JSON export by the keys of its first value.

use std::io::Read;

use serde::de::IgnoredAny;

use super::cursor::{Broken, Cursor, Step};
use super::store::Store;
use crate::input::peek::Peek;

/// How far to look. A Kubernetes list on one line is broken up from this length on, short of where lines are cut.
const LOOK_AHEAD: usize = 900 << 10;

/// Keys that only a log entry has.
const ENTRY_KEYS: &str = "textPayload jsonPayload protoPayload insertId __CURSOR __REALTIME_TIMESTAMP MESSAGE _source";
const TEXT_KEYS: &str = "message @message msg log line";
const CONTEXT_KEYS: &str = "timestamp @timestamp time ts date level severity pod podName container stream kubernetes";
/// Keys of Kubernetes objects and of their fragments, many of which have a `message` too.
const OBJECT_KEYS: &str = "apiVersion involvedObject regarding lastTransitionTime lastTimestamp spec items Items";
/// Keys that may come before the entries of a store's reply. Any other shows that a program logged the value.
const REPLY_KEYS: &str = "events nextToken NextToken nextForwardToken nextBackwardToken searchedLogStreams results \
    statistics status queryLanguage queryId took timed_out terminated_early num_reduce_phases _shards _clusters \
    _scroll_id pit_id hits aggregations responses response id is_partial is_running start_time_in_millis \
    expiration_time_in_millis completion_time_in_millis data warnings streams entries nextPageToken meta resourceLogs";
/// All the keys of an error from Elasticsearch, Loki or a Google API.
const FAILURE_KEYS: &str = "error errorType status";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::input) enum Shape {
    /// One entry, printed over several lines.
    Entry,
    Reply(Store),
    /// An error in place of a reply.
    Failure,
    /// A Kubernetes list on a line too long to be kept whole.
    LongList,
}

fn listed(list: &str, key: &str) -> bool {
    list.split(' ').any(|item| item == key)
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
    fn add(&mut self, key: &str) {
        self.entry |= listed(ENTRY_KEYS, key);
        self.text |= listed(TEXT_KEYS, key);
        self.context |= listed(CONTEXT_KEYS, key);
        self.object |= listed(OBJECT_KEYS, key);
    }

    fn is_log_entry(&self) -> bool {
        !self.object && (self.entry || (self.text && self.context))
    }
}

/// What the start of a JSON value shows.
#[derive(Default)]
struct Outline {
    /// The store that a key has given away.
    store: Option<Store>,
    /// The first object that may be an entry: what the value is if so, and that object's depth.
    candidate: Option<(Shape, usize)>,
    /// Of that object.
    keys: Keys,
    /// The store whose reply this is if it turns out to have no entries.
    if_empty: Option<Store>,
    has_other_than_reply_keys: bool,
    has_other_than_failure_keys: bool,
    has_error: bool,
    has_items: bool,
    spans_lines: bool,
    /// The text ended before it was clear what it is.
    is_cut: bool,
    is_whole: bool,
}

impl Outline {
    fn of(head: &[u8]) -> Self {
        let mut outline = Self::default();
        if head.trim_ascii_start().starts_with(b"{") || head.trim_ascii_start().starts_with(b"[") {
            let head = head.trim_ascii_start();
            let mut cursor = Cursor::new(head.get(..LOOK_AHEAD).unwrap_or(head));
            let end = outline.read(&mut cursor);
            outline.is_cut = end == Err(Broken::Cut);
            outline.is_whole = end.is_ok() && cursor.depth() == 0;
            outline.spans_lines = cursor.line > 0 || (outline.is_cut && cursor.text.head().contains(&b'\n'));
        }
        outline
    }

    fn read(&mut self, cursor: &mut Cursor<&[u8]>) -> Result<(), Broken> {
        // Pretty-printed Kubernetes objects are common and long, and known by their first key.
        while self.store.is_none() && !(self.keys.object && cursor.line > 0) {
            if let Step::Value = cursor.step()? {
                self.read_value(cursor)?;
            } else if cursor.depth() < self.candidate.map_or(1, |(_, depth)| depth) {
                break;
            }
        }
        Ok(())
    }

    fn read_value(&mut self, cursor: &mut Cursor<&[u8]>) -> Result<(), Broken> {
        let (key, depth) = (cursor.key(), cursor.depth());
        if depth == 1 {
            self.has_other_than_reply_keys |= !listed(REPLY_KEYS, key);
            self.has_other_than_failure_keys |= !listed(FAILURE_KEYS, key);
            self.has_error |= key == "error";
            self.has_items |= listed("items Items", key);
        }
        if self.candidate.is_some_and(|(_, at)| at == depth) {
            self.keys.add(key);
        }
        let may_be_reply = !self.has_other_than_reply_keys;
        let candidate = match cursor.path.as_str() {
            _ if !cursor.is_at(b'{') => None,
            "" => Some(Shape::Entry),
            "/*" => Some(Shape::Reply(Store::Unknown)),
            "/events/*" if may_be_reply => Some(Shape::Reply(Store::CloudWatch)),
            "/entries/*" if may_be_reply => Some(Shape::Reply(Store::GoogleCloud)),
            _ => None,
        };
        if let Some(shape) = candidate {
            (self.candidate, self.keys) = (Some((shape, depth + 1)), Keys::default());
        }
        // Programs log on one line, so a document over several may have other keys, unless it is an entry itself.
        let may_hold_entries = may_be_reply || (cursor.line > 0 && !self.keys.text && !self.keys.entry);
        self.store = Store::known_by(&cursor.path).filter(|store| may_hold_entries || *store == Store::Otlp);
        if may_be_reply {
            self.if_empty = match (cursor.path.as_str(), self.if_empty) {
                ("/events", _) => Some(Store::CloudWatch),
                ("/results" | "/queryId", _) => Some(Store::Insights),
                ("/entries" | "/nextPageToken", _) => Some(Store::GoogleCloud),
                ("/events/*" | "/results/*" | "/entries/*", _) => None,
                (_, known) => known,
            };
        }
        let is_worth_entering = candidate.is_some() || depth == 0 || (may_hold_entries && depth < 4);
        if self.store.is_none() && !(is_worth_entering && cursor.enter()) {
            cursor.value()?;
        }
        Ok(())
    }

    fn shape(&self) -> Option<Shape> {
        let empty = self.if_empty.filter(|_| self.is_whole && !self.has_other_than_reply_keys);
        match (self.store.or(empty), self.candidate) {
            (Some(store), _) => Some(Shape::Reply(store)),
            _ if self.is_whole && self.has_error && !self.has_other_than_failure_keys => Some(Shape::Failure),
            _ if self.is_cut && self.has_items && !self.spans_lines => Some(Shape::LongList),
            (_, Some((Shape::Entry, _))) if !self.spans_lines => None,
            (_, candidate) => candidate.filter(|_| self.keys.is_log_entry()).map(|(shape, _)| shape),
        }
    }
}

/// The shape of the value that starts `start` bytes into the head. It reads on only while that value is unfinished,
/// so a live pipe is not held up.
pub(super) fn detect(text: &mut Peek<impl Read>, start: usize) -> Option<Shape> {
    loop {
        let head = text.head().get(start..).unwrap_or_default();
        let (outline, is_long) = (Outline::of(head), head.len() >= LOOK_AHEAD);
        if !outline.is_cut || is_long || !text.more() {
            return outline.shape().filter(|shape| is_long || *shape != Shape::LongList);
        }
    }
}

/// What follows the JSON value that `head` starts with, if that is whole.
pub(super) fn after_value(head: &[u8]) -> Result<&[u8], serde_json::Error> {
    let mut values = serde_json::Deserializer::from_slice(head).into_iter::<IgnoredAny>();
    values.next().transpose().map(|_| head.get(values.byte_offset()..).unwrap_or_default().trim_ascii())
}

/// Whether this starts one JSON document, and not JSON lines or plain text.
pub(in crate::input) fn is_json_document(head: &[u8]) -> bool {
    let Outline { keys, spans_lines, candidate, is_whole, is_cut, .. } = Outline::of(head);
    if spans_lines || !(candidate.is_some() || is_whole || is_cut) {
        return spans_lines;
    }
    match after_value(head) {
        Ok(rest) => rest.is_empty() && (keys.object || !keys.text),
        Err(error) => (error.is_eof() || error.column() >= head.len()) && !keys.is_log_entry(),
    }
}
