//! Cuts JSON into objects as it arrives, so that a list of any size needs the memory of one item.

use serde_json::Value;

use super::{Items, LARGEST_ITEM, LARGEST_TREE, MAP_WEIGHT, VALUE_WEIGHT, is_inventory, is_skipped, turn_for};
use crate::kubectl::context::Context;
use crate::kubectl::text::Held;
use crate::kubectl::{Block, Output, Step, TextLine};
use crate::model::Location;

/// JSON that has shown no sign of being an object after this many lines goes back as log text.
const MOST_HELD: usize = 200;
const DEEPEST: usize = 100;
const FRAGMENT_KEYS: [&str; 7] =
    ["status", "conditions", "containerStatuses", "initContainerStatuses", "state", "lastState", "terminated"];

/// The text of one value, less what is skipped.
#[derive(Clone, Debug, Default)]
struct Piece {
    text: Vec<u8>,
    /// Where it can be cut and closed if what follows is unfinished.
    sound: usize,
    at: Location,
    tree_weight: usize,
    too_large: bool,
}

#[derive(Clone, Debug, Default)]
pub(in crate::kubectl) struct JsonReader {
    items: Items,
    root: Piece,
    item: Option<Piece>,
    /// The closing bracket of each value that is open.
    open: Vec<u8>,
    /// How many are open inside the array of items.
    items_depth: Option<usize>,
    /// How many were open before the value being skipped.
    skip_depth: Option<usize>,
    key: String,
    after_colon: bool,
    in_status: bool,
    list_kind: Option<String>,
    /// It started in the middle of an object.
    is_fragment: bool,
    /// Dumps from before Kubernetes 1.14 have Go's field names.
    capitalised: bool,
    is_kubernetes: bool,
    held: Held,
}

/// The index after the quote that closes the string starting at `start`.
fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut index = start + 1;
    loop {
        index += memchr::memchr2(b'"', b'\\', bytes.get(index..)?)?;
        if bytes.get(index) == Some(&b'"') {
            return Some(index + 1);
        }
        index += 2;
    }
}

fn lower_keys(value: Value) -> Value {
    let lower =
        |key: String| key.get(..1).zip(key.get(1..)).map_or(key.clone(), |(first, rest)| first.to_lowercase() + rest);
    match value {
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (lower(key), lower_keys(value))).collect(),
        Value::Array(items) => items.into_iter().map(lower_keys).collect(),
        other => other,
    }
}

impl Piece {
    /// `open` has the closing brackets that it lacks.
    fn parse(mut self, open: &[u8]) -> Option<Value> {
        [self.text.len(), self.sound].into_iter().find_map(|length| {
            self.text.truncate(length);
            self.text.pop_if(|last| *last == b',');
            self.text.extend(open.iter().rev());
            serde_json::from_slice(&self.text).ok()
        })
    }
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

    fn push(&mut self, bytes: &[u8], is_sound: bool) {
        let piece = self.item.as_mut().unwrap_or(&mut self.root);
        if self.skip_depth.is_some() || piece.too_large {
            return;
        }
        piece.tree_weight += match bytes {
            b"{" => MAP_WEIGHT,
            b"[" | b"," => VALUE_WEIGHT,
            _ => 0,
        };
        piece.too_large = piece.text.len() + bytes.len() > LARGEST_ITEM || piece.tree_weight > LARGEST_TREE;
        if !piece.too_large {
            piece.text.extend_from_slice(bytes);
            piece.sound = if is_sound { piece.text.len() } else { piece.sound };
        }
    }

    fn read_string(&mut self, quoted: &str) {
        let text = quoted.trim_matches('"');
        if self.after_colon && self.open.len() == 1 && self.key == "kind" {
            self.list_kind = Some(text.chars().take(128).collect());
        } else if !self.after_colon {
            self.key.clear();
            self.key.push_str(if text.len() < 32 { text } else { "" });
            self.is_kubernetes |= matches!(text, "apiVersion" | "resourceVersion" | "containerStatuses");
        }
        self.push(quoted.as_bytes(), false);
    }

    fn open_value(&mut self, bracket: u8, at: Location) {
        let key = if std::mem::take(&mut self.after_colon) { &*self.key } else { "" };
        let is_items = self.open.len() == 1 && key.eq_ignore_ascii_case("items");
        if self.open.len() <= self.items_depth.unwrap_or(0) + 1 {
            self.in_status = key == "status";
        }
        let skips = self.skip_depth.is_none() && (is_skipped(key) || (self.in_status && is_inventory(key)));
        self.capitalised |= is_items && key == "Items";
        if skips {
            self.push(b"null", true);
            self.skip_depth = Some(self.open.len());
        } else if self.items_depth == Some(self.open.len()) {
            self.item = Some(Piece { at, ..Piece::default() });
        }
        self.push(&[bracket], true);
        if bracket == b'[' && (is_items || self.open.is_empty()) {
            self.items_depth = Some(self.open.len() + 1);
        }
        self.open.push(if bracket == b'[' { b']' } else { b'}' });
    }

    /// Returns false if it turns out not to be a list of objects.
    fn close_value(&mut self, out: &mut dyn Output) -> bool {
        let Some(bracket) = self.open.pop() else { return true };
        self.push(&[bracket], true);
        self.after_colon = false;
        self.skip_depth.take_if(|depth| *depth == self.open.len());
        self.items_depth.take_if(|depth| *depth > self.open.len());
        self.items_depth != Some(self.open.len()) || self.end_item(out)
    }

    fn parse(&mut self, piece: Piece, depth: usize, out: &mut dyn Output) -> Option<Value> {
        if piece.too_large {
            self.items.note_too_large(piece.at, out);
            return None;
        }
        let at = piece.at;
        let open = self.open.get(depth..self.skip_depth.unwrap_or(self.open.len())).unwrap_or_default();
        let value = piece.parse(open).map(|value| if self.capitalised { lower_keys(value) } else { value });
        if value.is_none() && self.is_kubernetes && (depth > 0 || self.held.is_full(MOST_HELD)) {
            self.items.partial = true;
            out.incomplete(&format!("the object at line {} is not valid JSON and was not read", at.line));
        }
        value
    }

    fn end_item(&mut self, out: &mut dyn Output) -> bool {
        let (Some(piece), Some(depth)) = (self.item.take(), self.items_depth) else { return true };
        let (at, _turn) = (piece.at, turn_for(piece.tree_weight));
        let value = self.parse(piece, depth, out);
        self.open.truncate(depth);
        self.skip_depth = None;
        let is_object = value.is_some_and(|value| self.items.read(&value, self.list_kind.as_deref(), at, out));
        if is_object {
            (self.is_kubernetes, self.items.has_items) = (true, true);
        }
        self.is_kubernetes
    }

    fn scan(&mut self, text: &str, at: Location, out: &mut dyn Output) -> Step {
        let bytes = text.as_bytes();
        let mut index = 0;
        while let Some(&byte) = bytes.get(index) {
            let mut end = index + 1;
            match byte {
                b' ' | b'\t' => {}
                b'"' => match string_end(bytes, index) {
                    Some(after) => {
                        end = after;
                        self.read_string(text.get(index..end).unwrap_or_default());
                    }
                    None => {
                        end = bytes.len();
                        self.read_string(&format!(
                            "{}\"",
                            text.get(index..).unwrap_or_default().trim_end_matches('\\')
                        ));
                    }
                },
                b'{' | b'[' if self.open.len() >= DEEPEST => {
                    out.incomplete(&format!("the JSON at line {} is nested more than {DEEPEST} deep", at.line));
                    return Step::Done;
                }
                b'{' | b'[' => self.open_value(byte, at),
                b'}' | b']' => {
                    let ends_fragment = self.is_fragment && self.open.len() == 1;
                    if !self.close_value(out) || self.open.is_empty() || ends_fragment {
                        return Step::Done;
                    }
                }
                // The items are taken out of their array, and so are the commas between them.
                b',' if self.items_depth == Some(self.open.len()) => {}
                _ => {
                    self.after_colon = byte == b':' || (self.after_colon && byte != b',');
                    self.push(&[byte], byte == b',');
                }
            }
            index = end;
        }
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
        if self.open.is_empty() {
            self.root.at = line.at;
            self.is_fragment = text.starts_with('"');
            if self.is_fragment {
                self.open_value(b'{', line.at);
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
        self.scan(text, line.at, out)
    }

    fn close(mut self: Box<Self>, _at_end: bool, out: &mut dyn Output) {
        let complete = self.open.is_empty();
        self.end_item(out);
        let root = std::mem::take(&mut self.root);
        let (at, _turn) = (root.at, turn_for(root.tree_weight));
        let is_object = self.parse(root, 0, out).is_some_and(|root| self.items.read_root(&root, complete, at, out));
        let is_log_text = matches!(self.list_kind.as_deref(), Some("Status" | "Event")) || !self.is_kubernetes;
        if self.items.has_items && !complete {
            out.incomplete(&format!("the list that starts at line {} is cut short", at.line));
        }
        if is_object || self.items.has_items {
            return;
        }
        if is_log_text {
            self.held.hand_back(out);
        } else {
            // An object that cannot be parsed may hold a spec or a secret, so only its messages go back.
            self.held
                .lines()
                .filter(|line| line.text.trim_start().starts_with("\"message\":"))
                .for_each(|line| out.plain(line));
        }
    }
}
