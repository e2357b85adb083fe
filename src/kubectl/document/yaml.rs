//! Cuts YAML into objects as it arrives, leaving out what is of no interest before it is parsed.

use serde_json::Value;

use super::{Items, exceptions_under, is_inventory, is_skipped, regular_yaml};
use crate::kubectl::context::Context;
use crate::kubectl::text::{Held, indent, is_camel_case};
use crate::kubectl::{Block, LARGEST_OBJECT, Output, Step, TextLine};
use crate::model::Location;

/// The lines of a fragment that are kept, in case it is not Kubernetes' after all.
const MOST_HELD: usize = 400;

/// The text of one object, less what is skipped.
#[derive(Clone, Debug, Default)]
struct Piece {
    text: String,
    at: Location,
    too_large: bool,
    /// Where its own `status:` starts.
    status: Option<usize>,
}

/// What becomes of the lines that are indented under a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Nested {
    /// They continue its value.
    Text,
    SkippedText,
    /// They are skipped, as are the items of a list that is level with the key.
    SkippedTree,
}

/// A map of which only some keys are read.
#[derive(Clone, Copy, Debug)]
struct Sieve {
    /// Of the map's own key, and of the keys under it.
    column: usize,
    inner_column: Option<usize>,
    wanted: &'static [&'static str],
}

#[derive(Clone, Debug, Default)]
pub(in crate::kubectl) struct YamlReader {
    items: Items,
    root: Piece,
    item: Option<Piece>,
    margin: usize,
    /// The document is a list that has no key.
    is_sequence: bool,
    in_items: bool,
    item_indent: Option<usize>,
    /// The indentation of a key, and what is under it.
    under: Option<(usize, Nested)>,
    sieve: Option<Sieve>,
    /// Of a ReplicaSet or ControllerRevision, whose template is read whole.
    is_revision: bool,
    in_spec: bool,
    in_status: bool,
    /// It has the outline of a manifest, so none of it is log text.
    is_manifest: bool,
    held: Held,
}

/// The key and value of a line that has no indentation or dash.
pub(super) fn entry(text: &str) -> Option<(&str, &str)> {
    let is_key_byte = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'/');
    let (key, rest) = text.split_at_checked(text.bytes().position(|byte| !is_key_byte(byte))?)?;
    let value = rest.strip_prefix(':')?;
    (!key.is_empty() && (value.is_empty() || value.starts_with(' '))).then(|| (key, value.trim_ascii()))
}

pub(super) fn after_dash(text: &str) -> Option<&str> {
    text.strip_prefix("- ").map(str::trim_ascii_start)
}

fn parse_fully(text: &str) -> Result<Value, serde_saphyr::Error> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        duplicate_keys: serde_saphyr::options::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: 64, max_aliases: 100, max_anchors: 100, max_nodes: 1_000_000, max_total_scalar_bytes: 2 * LARGEST_OBJECT, },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 5_000, },
    };
    serde_saphyr::from_str_with_options(text, options)
}

/// Selecting text for a paste tends to lose some of the first line's indentation.
fn with_first_line_aligned(text: &str) -> Option<String> {
    let (first, rest) = text.split_once('\n')?;
    let second = indent(rest.lines().next()?);
    let is_item = first.trim_start().starts_with("- ");
    let width = if is_item { second.checked_sub(2)? } else { second };
    Some(format!("{:width$}{}\n{rest}", "", first.trim_start()))
}

impl Piece {
    fn push(&mut self, line: &str) {
        self.too_large |= self.text.len() + line.len() > LARGEST_OBJECT;
        if !self.too_large {
            self.text.push_str(line);
            self.text.push('\n');
        }
    }

    /// Mends what pasting and cutting do to a document.
    fn parse(&self) -> Option<Value> {
        let text = self.text.trim_end();
        match regular_yaml::parse(text).map_or_else(|| parse_fully(text), Ok) {
            Ok(value) => return Some(value),
            // Its status alone would parse, and hide that the rest is missing.
            Err(error) if error.budget_breach().is_some() => return None,
            Err(_) => {}
        }
        let parse = |text: &str| parse_fully(text).ok();
        with_first_line_aligned(text)
            .and_then(|aligned| parse(&aligned))
            .or_else(|| ["'", "\""].iter().find_map(|quote| parse(&format!("{text}{quote}"))))
            .or_else(|| parse(text.rsplit_once('\n').filter(|(_, cut_key)| !cut_key.contains(':'))?.0))
            .or_else(|| parse(text.get(self.status?..)?))
    }
}

impl YamlReader {
    pub fn starts(text: &str) -> bool {
        let item = after_dash(text);
        match entry(item.unwrap_or(text)) {
            Some(("apiVersion", version)) => !version.is_empty() && !version.contains(' '),
            Some(("kind" | "phase", word)) => is_camel_case(word),
            Some(("items" | "metadata" | "spec" | "status" | "conditions" | "containers" | "groups", "")) => true,
            Some((
                "containerStatuses" | "initContainerStatuses" | "state" | "lastState" | "waiting" | "terminated",
                "",
            )) => true,
            Some((
                "lastTransitionTime" | "lastProbeTime" | "lastHeartbeatTime" | "lastUpdateTime" | "containerID",
                _,
            )) => true,
            Some(("type" | "image" | "message" | "alert", _)) => item.is_some(),
            _ => false,
        }
    }

    pub fn new(line: TextLine<'_>, context: Context) -> Self {
        Self {
            items: Items::new(context),
            root: Piece { at: line.at, ..Piece::default() },
            margin: indent(line.text),
            is_sequence: after_dash(line.text.trim_start()).is_some(),
            ..Self::default()
        }
    }

    fn push(&mut self, line: &str) {
        self.item.as_mut().unwrap_or(&mut self.root).push(line);
    }

    fn end_item(&mut self, out: &mut dyn Output) {
        let Some(piece) = self.item.take() else { return };
        if piece.too_large {
            return self.items.note_too_large(piece.at, out);
        }
        match piece.parse() {
            Some(value) => self.items.has_items |= self.items.read(value.get(0).unwrap_or(&value), None, piece.at, out),
            None => self.note_invalid(piece.at, out),
        }
    }

    fn note_invalid(&mut self, at: Location, out: &mut dyn Output) {
        if !std::mem::replace(&mut self.items.partial, true) {
            out.incomplete(&format!(
                "the object at line {} is not valid YAML, or exceeds the limits on depth, aliases and values",
                at.line
            ));
        }
    }

    /// Whether a line that is level with the first belongs to the document.
    fn continues_at_margin(&self, text: &str) -> bool {
        const LOG_PREFIXES: [&str; 8] = ["error", "err", "panic", "fatal", "warning", "warn", "info", "usage"];
        if after_dash(text).is_some() {
            return true;
        }
        let is_key =
            |(key, _): (&str, &str)| key.starts_with(|c: char| c.is_ascii_lowercase()) && !LOG_PREFIXES.contains(&key);
        // Several manifests may be pasted with nothing between them.
        let restarts = text.starts_with("apiVersion:")
            && self
                .root
                .text
                .lines()
                .any(|line| line.trim_start().starts_with("apiVersion:") && indent(line) == self.margin);
        !self.is_sequence && !restarts && entry(text).is_some_and(is_key)
    }

    /// Takes a line that starts a key or an item.
    fn read_entry(&mut self, line: TextLine<'_>, out: &mut dyn Output) {
        let (column, text) = (indent(line.text), line.text.trim_ascii());
        let item = after_dash(text);
        let key_column = column + item.map_or(0, |item| text.len() - item.len());
        let (key, value) = entry(item.unwrap_or(text)).unwrap_or(("", item.unwrap_or(text)));
        if self.is_sequence && self.root.text.is_empty() && matches!(key, "apiVersion" | "metadata") {
            self.in_items = true;
        }
        if self.in_items && item.is_some() && column <= *self.item_indent.get_or_insert(column) {
            self.end_item(out);
            self.item = Some(Piece { at: line.at, ..Piece::default() });
        } else if column <= self.margin && item.is_none() {
            self.end_item(out);
            self.in_items = key == "items";
        }
        let top = if self.item.is_some() { self.item_indent.unwrap_or(0) + 2 } else { self.margin };
        if key_column <= top || self.root.text.is_empty() && self.item.is_none() {
            self.in_spec = matches!(key, "spec" | "containers");
            if matches!(key, "apiVersion" | "kind") {
                self.is_revision = value == "ReplicaSet";
            }
            self.is_manifest |= self.in_spec
                || matches!(key, "apiVersion" | "groups" | "alert")
                || (key == "kind" && is_camel_case(value));
            self.in_status = key == "status";
            if self.in_status {
                let piece = self.item.as_mut().unwrap_or(&mut self.root);
                piece.status = Some(piece.text.len());
            }
        }
        self.sieve.take_if(|sieve| column <= sieve.column);
        if let Some(sieve) = &mut self.sieve
            && column <= *sieve.inner_column.get_or_insert(column)
            && !sieve.wanted.contains(&key)
        {
            self.under = Some((column, Nested::SkippedTree));
            return;
        }
        let in_data = self.sieve.is_some_and(|sieve| sieve.column <= top);
        let in_template = in_data || (self.is_revision && self.in_spec);
        let is_script = self.in_spec && !in_template && value.starts_with(['|', '>']);
        let is_sieved = value.is_empty() && !in_template && (key != "data" || key_column <= top);
        if let Some(wanted) = exceptions_under(key).filter(|_| is_sieved) {
            (self.sieve, self.under) = (Some(Sieve { column: key_column, inner_column: None, wanted }), None);
            self.push(line.text);
        } else if (is_skipped(key) && !in_template) || is_script || (self.in_status && is_inventory(key)) {
            let owner = if key.is_empty() { column } else { key_column };
            self.under = Some((owner, if is_script { Nested::SkippedText } else { Nested::SkippedTree }));
            let kept = line.text.trim_ascii_end().strip_suffix(value).unwrap_or_default();
            self.push(&format!("{} null", kept.trim_ascii_end()));
        } else {
            // Without a key or dash, the line is a stray that says nothing about those under it.
            let owner = if key.is_empty() { item.map(|_| column) } else { Some(key_column) };
            let is_text = !value.is_empty() && !value.starts_with(['&', '#']) && !self.root.text.is_empty();
            self.under = owner.filter(|_| is_text).map(|owner| (owner, Nested::Text));
            self.push(line.text);
        }
    }

    /// Hands back the messages of a document that cannot be parsed, as when its indentation is lost.
    fn salvage(&mut self, out: &mut dyn Output) {
        let is_status = |line: &TextLine<'_>| line.text.trim() == "status:";
        let status = self.held.lines().skip_while(|line| !is_status(line));
        let said = status
            .filter(|line| matches!(entry(line.text.trim_start_matches([' ', '-'])), Some(("message" | "reason", _))));
        said.for_each(|line| out.plain(line));
        if self.root.status.is_some() {
            self.note_invalid(self.root.at, out);
        }
    }
}

impl Block for YamlReader {
    fn read(&mut self, line: TextLine<'_>, out: &mut dyn Output) -> Step {
        let (column, text) = (indent(line.text), line.text.trim_ascii());
        let nested = self.under.filter(|(owner, nested)| {
            column > *owner
                || text.is_empty()
                || (column == *owner && *nested == Nested::SkippedTree && after_dash(text).is_some())
        });
        let is_first = self.root.text.is_empty() && self.item.is_none();
        let is_remark = text.is_empty()
            || (text.starts_with("# ") && column > self.margin)
            || matches!(text, "..." | "…" | "[...]");
        let is_outside = column < self.margin || (column == self.margin && !self.continues_at_margin(text));
        if nested.is_none() && !is_first && !is_remark && is_outside {
            return if text == "---" { Step::Done } else { Step::Refused };
        }
        if !self.is_manifest && !self.items.has_items && self.held.is_full(MOST_HELD) {
            return Step::Refused;
        }
        if !self.items.has_items && !self.held.is_full(MOST_HELD) {
            self.held.push(line);
        }
        match nested {
            Some((_, Nested::Text)) => self.push(line.text),
            Some(_) => {}
            None if is_remark => self.items.partial |= !text.is_empty() && !text.starts_with('#'),
            None => self.read_entry(line, out),
        }
        Step::Taken
    }

    fn close(mut self: Box<Self>, _at_end: bool, out: &mut dyn Output) {
        self.end_item(out);
        let at = self.root.at;
        if self.root.too_large {
            return self.items.note_too_large(at, out);
        }
        let root = self.root.parse();
        // A list's `kind` comes after its items, so a list that has one is whole.
        let is_object = root.as_ref().is_some_and(|root| self.items.read_root(root, true, at, out));
        if is_object || self.items.has_items {
            return;
        }
        if !self.is_manifest {
            self.held.hand_back(out);
        } else if root.is_none_or(|root| self.root.status.is_some() && !root["status"].is_object()) {
            self.salvage(out);
        }
    }
}
