//! Cuts JSON into objects as it arrives, so that a list of any size needs the memory of one item.

use serde_json::Value;

use super::{Items, declared_by, json_value};
use crate::cluster::fields::Fields;
use crate::kubectl::context::Context;
use crate::kubectl::text::Held;
use crate::kubectl::{Block, LARGEST_OBJECT, Output, Step, TextLine};
use crate::model::Location;

/// JSON that has shown no sign of being an object after this many lines goes back as log text.
const MOST_HELD: usize = 200;
const DEEPEST: usize = 100;
const FRAGMENT_KEYS: [&str; 7] =
    ["status", "conditions", "containerStatuses", "initContainerStatuses", "state", "lastState", "terminated"];

/// The text of one value.
#[derive(Clone, Debug, Default)]
struct Piece {
    text: String,
    at: Location,
    too_large: bool,
}

#[derive(Clone, Debug, Default)]
pub(in crate::kubectl) struct JsonReader {
    items: Items,
    /// The document, less the items of its list.
    root: Piece,
    item: Option<Piece>,
    /// How many brackets are open.
    depth: usize,
    /// The depth inside the array of items.
    items_depth: Option<usize>,
    item_kind: Option<String>,
    has_go_names: bool,
    is_kubernetes: bool,
    held: Held,
}

impl JsonReader {
    pub fn starts(text: &str) -> bool {
        if let Some(quoted) = text.strip_prefix('"') {
            return quoted
                .split_once("\":")
                .is_some_and(|(key, value)| FRAGMENT_KEYS.contains(&key) && matches!(value.trim(), "{" | "["));
        }
        let has = |word: &str| text.contains(word);
        matches!(text, "{" | "[" | "[{" | "[ {")
            || text.trim_start_matches(['[', '{', ' ']).starts_with('"')
                && (has("\"apiVersion\"") || has("\"items\""))
                && has("\"metadata\"")
    }

    pub fn new(context: Context) -> Self {
        Self { items: Items::new(context), ..Self::default() }
    }

    fn push(&mut self, text: &str) {
        // The commas between items go with the items.
        if self.item.is_none() && self.items_depth.is_some() {
            return;
        }
        let piece = self.item.as_mut().unwrap_or(&mut self.root);
        piece.too_large |= piece.text.len() + text.len() > LARGEST_OBJECT;
        if !piece.too_large {
            piece.text.push_str(text);
        }
    }

    fn parse(&self, text: &str) -> Option<Value> {
        json_value::parse(text).map(|value| if self.has_go_names { json_value::with_api_names(value) } else { value })
    }

    /// Called after each `[` at the top of the document, which opens its items if it has no key or the key `items`.
    fn note_array(&mut self) {
        let key = self.root.text.trim_end_matches(['[', ':', ' ', '\t']);
        self.has_go_names |= key.ends_with("\"Items\"");
        if key.is_empty() || key.ends_with("\"items\"") || key.ends_with("\"Items\"") {
            self.items_depth = Some(self.depth);
            self.item_kind = self.parse(&self.root.text).as_ref().and_then(declared_by).map(|(kind, _)| kind);
        }
    }

    fn read_piece(&mut self, piece: &Piece, is_item: bool, out: &mut dyn Output) -> Option<Value> {
        if piece.too_large {
            self.items.note_too_large(piece.at, out);
            return None;
        }
        let value = self.parse(&piece.text);
        if value.is_none() && self.is_kubernetes && (is_item || self.held.is_full(MOST_HELD)) {
            self.items.partial = true;
            out.incomplete(&format!("the object at line {} is not valid JSON and was not read", piece.at.line));
        }
        value
    }

    /// Returns false if the document turns out not to be a list of objects.
    fn end_item(&mut self, out: &mut dyn Output) -> bool {
        let Some(piece) = self.item.take() else { return true };
        let value = self.read_piece(&piece, true, out);
        if value.is_some_and(|value| self.items.read(&value, self.item_kind.as_deref(), piece.at, out)) {
            (self.is_kubernetes, self.items.has_items) = (true, true);
        }
        self.is_kubernetes
    }

    /// Hands each stretch of a line to the root or to the item that it belongs to.
    fn scan(&mut self, text: &str, at: Location, out: &mut dyn Output) -> Step {
        let mut done = 0;
        for (place, bracket) in json_value::punctuation(text).filter(|(_, byte)| !matches!(byte, b',' | b':')) {
            self.push(&text[done..place]);
            done = place + 1;
            let opens = matches!(bracket, b'{' | b'[');
            if self.items_depth == Some(self.depth) {
                self.item = opens.then(|| Piece { at, ..Piece::default() });
                self.items_depth.take_if(|_| !opens);
            }
            self.push(&text[place..done]);
            self.depth = if opens { self.depth + 1 } else { self.depth.saturating_sub(1) };
            if self.depth > DEEPEST {
                out.incomplete(&format!("the JSON at line {} is nested more than {DEEPEST} deep", at.line));
                return Step::Done;
            }
            if bracket == b'[' && self.depth <= 2 && self.items_depth.is_none() {
                self.note_array();
            }
            let is_other_json = !opens && self.items_depth == Some(self.depth) && !self.end_item(out);
            if is_other_json || self.depth == 0 {
                return Step::Done;
            }
        }
        self.push(&text[done..]);
        Step::Taken
    }
}

impl Block for JsonReader {
    fn read(&mut self, line: TextLine<'_>, out: &mut dyn Output) -> Step {
        let text = line.text.trim();
        let is_json = text.starts_with(['"', '{', '}', ']', ','])
            || matches!(text, "" | "[" | "[]" | "[]," | "[{" | "[ {")
            || matches!(text.trim_end_matches(','), "true" | "false" | "null")
            || text.trim_end_matches(',').parse::<f64>().is_ok();
        let is_elision = matches!(text, "..." | "…" | "[...]");
        if self.root.text.is_empty() {
            self.root.at = line.at;
            // A fragment starts in the middle of an object.
            if text.starts_with('"') {
                self.scan("{", line.at, out);
            }
        } else if !(is_json || is_elision) || (!self.is_kubernetes && self.held.is_full(MOST_HELD)) {
            return Step::Refused;
        }
        if !self.items.has_items && !self.held.is_full(MOST_HELD) {
            self.held.push(line);
        }
        if is_elision {
            self.items.partial = true;
            return Step::Taken;
        }
        const SIGNS: [&str; 3] = ["\"apiVersion\"", "\"resourceVersion\"", "\"containerStatuses\""];
        self.is_kubernetes = self.is_kubernetes || SIGNS.iter().any(|key| text.contains(key));
        self.scan(text, line.at, out)
    }

    fn close(mut self: Box<Self>, _at_end: bool, out: &mut dyn Output) {
        let is_closed = self.depth == 0;
        self.end_item(out);
        let piece = std::mem::take(&mut self.root);
        let root = self.read_piece(&piece, false, out);
        let is_object = root.as_ref().is_some_and(|root| self.items.read_root(root, is_closed, piece.at, out));
        if self.items.has_items && !is_closed {
            out.incomplete(&format!("the list that starts at line {} is cut short", piece.at.line));
        }
        if is_object || self.items.has_items {
            return;
        }
        // An API error and an audit event are log text. An object that cannot be parsed may hold a spec or a secret.
        let is_log_text =
            !self.is_kubernetes || root.is_some_and(|root| matches!(root.text("kind"), "Status" | "Event"));
        let lines = self.held.lines().filter(|line| is_log_text || line.text.trim_start().starts_with("\"message\":"));
        lines.for_each(|line| out.plain(line));
    }
}
