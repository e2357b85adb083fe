//! A run of event rows, with the lines that continue their messages.

use super::context::Context;
use super::event::Event;
use super::text::{Held, append_line, indent, word};
use super::{Block, Output, Step, TextLine, event_row};
use crate::logs::continuation::is_wrapped;
use crate::model::ObjectRef;

/// How the lines that mount helpers and fsck add to a message start.
const CONTINUATIONS: &[&str] = &[
    "Mounting command:",
    "Mounting arguments:",
    "Unmounting arguments:",
    "Output:",
    "output:",
    "mount.",
    "mount:",
    "mount error",
    "umount",
    "Running scope as unit",
    "Refer to the mount",
    "/dev/",
    "fsck",
    "e2fsck",
    "ext2fs",
    "mke2fs",
    "(i.e.",
    "stdout:",
    "stderr:",
    ", stderr:",
    ": exit status",
    ": unknown",
    "nvidia-container-cli",
    "[+]",
    "[-]",
    "healthz check failed",
    "readyz check failed",
    "livez check failed",
];
/// Rows that name no object wait for a later one that does.
const MOST_WAITING: usize = 256;
const MOST_WAITING_BYTES: usize = 1 << 20;
/// Other lines between two rows of a description belong to the first, up to this many.
const MOST_BETWEEN_ROWS: usize = 8;

#[derive(Clone, Debug, Default)]
pub(super) struct EventBlock {
    context: Context,
    /// What the rows that name no object are about.
    pub subject: Option<ObjectRef>,
    pub node: Option<String>,
    /// It is known to be part of a description.
    pub described: bool,
    events: Vec<Event>,
    /// Of the lines read since they were last given out.
    bytes: usize,
    row_indent: usize,
    between: Held,
}

fn is_header(text: &str) -> bool {
    const TITLES: &[&str] = &[
        "namespace",
        "last",
        "first",
        "seen",
        "lastseen",
        "firstseen",
        "count",
        "name",
        "kind",
        "subobject",
        "subobjectpath",
        "type",
        "reason",
        "object",
        "source",
        "message",
        "age",
        "from",
    ];
    let has = |title| text.split_ascii_whitespace().any(|word| word.eq_ignore_ascii_case(title));
    text.split_ascii_whitespace().all(|word| TITLES.iter().any(|title| word.eq_ignore_ascii_case(title)))
        && ["type", "reason", "message"].into_iter().all(has)
        && ["seen", "lastseen", "from"].into_iter().any(has)
}

pub(super) fn is_rule(text: &str) -> bool {
    text.starts_with("--") && text.bytes().all(|byte| matches!(byte, b'-' | b' ' | b'\t')) && text != "---"
}

impl EventBlock {
    pub fn starts(text: &str) -> bool {
        event_row::is_row(text) || is_header(text)
    }

    pub fn new(context: Context) -> Self {
        Self { subject: context.object(), context, ..Self::default() }
    }

    fn continues(&self, line: &str) -> bool {
        let (Some(event), text) = (self.events.last(), line.trim()) else { return false };
        if CONTINUATIONS.iter().any(|start| text.starts_with(start)) {
            return true;
        }
        let last_line = event.message.rsplit('\n').next().unwrap_or_default();
        let is_from_a_tool = || {
            let (first, _) = word(text);
            first.ends_with(':') && first.starts_with(|c: char| c.is_ascii_lowercase()) && first != "error:"
        };
        self.between.is_empty()
            && (indent(line) > self.row_indent
                || last_line.ends_with(':')
                || is_wrapped(last_line, text)
                || (event.message.contains("\nOutput:") && is_from_a_tool()))
    }

    /// Works out from the events themselves what a description without its `Name:` is about.
    pub fn find_subject(&mut self) {
        let unnamed = || self.events.iter().filter(|event| event.object.is_none() && event.kind.is_none());
        let assigned = unnamed().find_map(Event::assignment);
        let source_node = unnamed().find_map(|event| event.node.clone());
        self.node = self.node.take().or(assigned.as_ref().map(|(_, node)| (*node).to_owned())).or(source_node);
        let pod = assigned
            .map(|(pod, _)| pod)
            .or_else(|| unnamed().filter(|e| e.from_kubelet).find_map(Event::pod_in_message));
        self.subject = match (self.subject.take(), pod) {
            (Some(named), Some(pod)) if named.namespace.is_none() && named.may_be(&pod) => Some(pod),
            (Some(named), Some(pod)) if named.is("Object") && named.name == pod.name => Some(pod),
            (named, pod) => named.or(pod).or_else(|| unnamed().find_map(Event::node_in_message)),
        };
    }

    fn emit(&mut self, out: &mut dyn Output) {
        self.find_subject();
        self.bytes = 0;
        for mut event in self.events.drain(..) {
            if event.object.is_none() && event.kind.is_none() {
                event.object.clone_from(&self.subject);
                event.node = event.node.or(self.node.clone());
            } else if event.object.is_none() {
                event.object = event.assignment().map(|(pod, _)| pod).or_else(|| event.pod_in_message());
            }
            event.namespace = event.namespace.or(self.context.namespace.clone());
            event.emit(out);
        }
    }

    fn add(&mut self, event: Event, out: &mut dyn Output) {
        match self.events.last_mut() {
            Some(last) if self.described => self.between.append_to(&mut last.message),
            _ => self.between.clear(),
        }
        // A second pod's Scheduled event starts that pod's events.
        let other_pod = event.object.is_none()
            && event.assignment().is_some_and(|(pod, _)| {
                self.events.iter().filter_map(Event::assignment).any(|(earlier, _)| earlier != pod)
            });
        let settled = self.events.last().is_some_and(|last| last.object.is_some());
        if other_pod || settled || self.events.len() >= MOST_WAITING || self.bytes > MOST_WAITING_BYTES {
            self.emit(out);
        }
        if other_pod {
            (self.subject, self.node) = (None, None);
        }
        self.events.push(event);
    }
}

impl Block for EventBlock {
    fn read(&mut self, line: TextLine<'_>, out: &mut dyn Output) -> Step {
        let text = line.text.trim();
        self.bytes += text.len();
        let after_blank = self.between.lines().any(|held| held.text.trim().is_empty());
        if let Some(event) = event_row::parse(text) {
            let only_blanks = self.between.lines().all(|held| held.text.trim().is_empty());
            if after_blank && !only_blanks {
                return Step::Refused;
            }
            self.row_indent = indent(line.text);
            self.add(Event { at: line.at, ..event }, out);
        } else if is_header(text) || is_rule(text) {
            if !self.events.is_empty() {
                return Step::Refused;
            }
            self.described |= text.starts_with("Type");
        } else if !text.is_empty() && self.continues(line.text) {
            if let Some(event) = self.events.last_mut() {
                self.between.append_to(&mut event.message);
                append_line(&mut event.message, text);
            }
        } else {
            let may_be_message =
                self.described && !after_blank && !self.events.is_empty() && !starts_other_output(text);
            if self.between.is_full(MOST_BETWEEN_ROWS) || !(text.is_empty() || may_be_message) {
                return Step::Refused;
            }
            self.between.push(line);
        }
        Step::Taken
    }

    fn close(mut self: Box<Self>, _at_end: bool, out: &mut dyn Output) {
        self.emit(out);
        self.between.hand_back(out);
    }
}

/// Held lines go back as log text, so nothing that another reader wants may be held.
fn starts_other_output(text: &str) -> bool {
    text.starts_with(['{', '`'])
        || super::Description::starts(text)
        || super::YamlReader::starts(text)
        || super::Table::starts(text)
        || super::HelmStatus::starts(text)
}
