//! `kubectl describe` of any kind, whole or as a fragment.
//!
//! Pastes often lose their indentation, so the keys give the structure, and indentation only confirms it.

mod container;
mod section;
mod sheet;
mod values;

use sheet::{Place, Section, Sheet};

use super::condition::Condition;
use super::context::Context;
use super::event_block::{EventBlock, is_rule};
use super::text::{Held, append_line, indent, key_value, starts_with_gap, word};
use super::{Block, HelmStatus, LARGEST_OBJECT, Output, Step, Table, TextLine, YamlReader};
use crate::cluster::container::Role;
use crate::logs::command::is_name;

/// Lines that may be part of a script or message, and are kept until a key shows that they were.
const MOST_HELD: usize = 400;
/// Other lines in a row, such as `...` or a remark, that a description survives.
const MOST_STRAYS: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct Description {
    context: Context,
    sheet: Sheet,
    events: Option<EventBlock>,
    section: Section,
    /// Of the key that opened the section.
    section_indent: usize,
    /// The section's lines are indented, so the first that is not ends it.
    section_indented: bool,
    /// Of `Conditions:` within a custom resource's status.
    conditions_indent: Option<usize>,
    margin: usize,
    indented: bool,
    /// The first line, which goes back unless a second bears it out.
    first: Held,
    held: Held,
    lines: usize,
    /// Less a ConfigMap's data, which is not kept.
    bytes: usize,
    strays: usize,
    after_blank: bool,
}

/// The name in `web:`, which starts a container.
pub(super) fn container_heading(text: &str) -> Option<&str> {
    text.strip_suffix(':').filter(|name| name.len() < 64 && is_name(name))
}

fn is_condition_header(text: &str) -> bool {
    let (first, rest) = word(text);
    first == "Type" && word(rest).0 == "Status"
}

/// A row or header as `describe` prints them, which unlike those of `get events` name no object.
fn is_event_row(text: &str) -> bool {
    matches!(word(text).0, "Type" | "Normal" | "Warning") && EventBlock::starts(text)
}

fn is_quota_header(text: &str) -> bool {
    text.starts_with("Resource") && text.split_ascii_whitespace().eq(["Resource", "Used", "Hard"])
}

impl Description {
    pub fn starts(text: &str) -> bool {
        if !text.starts_with(|c: char| c.is_ascii_uppercase()) {
            return false;
        }
        let is_start = match key_value(text) {
            Some(("Name" | "Namespace", name)) => name.split(':').all(is_name),
            Some(("Events" | "Conditions" | "Containers" | "Init Containers" | "Pod Template" | "Spec", "")) => true,
            Some(("State" | "Last State", state)) => matches!(state, "Waiting" | "Running" | "Terminated"),
            Some(("Status", phase)) => matches!(word(phase).0, "" | "Pending" | "Running" | "Failed" | "Terminating"),
            // Log lines in a container's last message interrupt a description, which then resumes here.
            Some(("Exit Code" | "Restart Count", number)) => number.parse::<i64>().is_ok(),
            Some(("Reason", reason)) => !reason.contains(' '),
            Some((key, _)) => matches!(
                key,
                "Container ID"
                    | "Image"
                    | "Labels"
                    | "Annotations"
                    | "Taints"
                    | "Replicas"
                    | "Last Transition Time"
                    | "Liveness"
            ),
            None => false,
        };
        is_start || is_condition_header(text) || is_quota_header(text) || values::condition(text).is_some()
    }

    /// `heading` is the name on the line above, if there was one.
    pub fn new(line: TextLine<'_>, heading: &str, context: Context) -> Self {
        let mut sheet = Sheet::new(line.at);
        if !heading.is_empty() && matches!(key_value(line.text.trim()), Some(("Container ID" | "Image", _))) {
            sheet.start_container(heading);
        }
        Self {
            context,
            sheet,
            events: None,
            section: Section::Keys,
            section_indent: 0,
            section_indented: false,
            conditions_indent: None,
            margin: indent(line.text),
            indented: false,
            first: Held::default(),
            held: Held::default(),
            lines: 0,
            bytes: 0,
            strays: 0,
            after_blank: false,
        }
    }

    fn open(&mut self, section: Section, line: TextLine<'_>) {
        (self.section, self.section_indent, self.section_indented) = (section, indent(line.text), false);
    }

    /// Returns whether the line belongs to the description.
    fn read_line(&mut self, line: TextLine<'_>) -> bool {
        let text = line.text.trim();
        if self.conditions_indent.take_if(|limit| self.indented && indent(line.text) <= *limit).is_some() {
            self.sheet.place = Place::Status;
        }
        if let Some(condition) = values::condition(text) {
            self.sheet.state.conditions.push(Condition { at: line.at, ..condition });
            self.sheet.place = Place::Conditions;
        } else if is_quota_header(text) {
            self.sheet.state.kind.get_or_insert_with(|| "ResourceQuota".to_owned());
            self.sheet.start_key("Resource", "");
            self.open(Section::Quota, TextLine { text: "", ..line });
        } else if is_bare_title(text) {
            self.sheet.start_key(text, "");
            self.open(if text.ends_with("Data") { Section::Data } else { Section::Other }, line);
        } else if let Some(name) = container_heading(text).filter(|_| self.sheet.in_container()) {
            self.sheet.start_container(name);
        } else if let Some((key, value)) = key_value(text) {
            return self.read_key(key, value, line);
        } else {
            let continues_condition = self.sheet.place == Place::Conditions && indent(line.text) > self.margin + 2;
            match self.sheet.message().filter(|_| continues_condition) {
                Some(message) => append_line(message, text),
                None => return is_condition_header(text) || is_rule(text) || self.is_nested(line),
            }
        }
        true
    }

    fn is_nested(&self, line: TextLine<'_>) -> bool {
        self.sheet.place == Place::Status && self.strays == 0 && !self.after_blank && indent(line.text) > self.margin
    }

    fn read_key(&mut self, key: &str, value: &str, line: TextLine<'_>) -> bool {
        let in_status = self.sheet.place == Place::Status;
        if key == "Events" && !(in_status && self.indented && indent(line.text) > self.margin) {
            self.sheet.state.identify(&self.context);
            let mut events = EventBlock::new(self.context.clone());
            (events.subject, events.node, events.described) =
                (self.sheet.state.id(), self.sheet.state.node.clone(), true);
            self.events = Some(events);
        } else if let Some(section) = self.sheet.read(key, value, line.at) {
            if key == "Conditions" && in_status {
                self.conditions_indent = Some(indent(line.text));
            }
            self.open(section, line);
        } else {
            // kubectl aligns its values, which log lines and prose do not.
            let aligned = line.text.split_once(':').is_some_and(|(_, after)| starts_with_gap(after));
            let is_title = key.starts_with(|c: char| c.is_ascii_uppercase())
                && !matches!(key, "Error" | "ERROR" | "Warning" | "WARNING");
            if !(self.is_nested(line)
                || (is_title && !self.after_blank && (aligned || key.split(' ').all(is_capitalised))))
            {
                return false;
            }
            if !in_status && (value.is_empty() || self.indented) {
                self.open(Section::Other, line);
            }
            return aligned || value.is_empty() || !value.contains(' ') || self.is_nested(line);
        }
        true
    }

    fn starts_next_object(&self, line: TextLine<'_>) -> bool {
        let state = &self.sheet.state;
        let is_nested = self.sheet.place == Place::Status
            && !self.after_blank
            && (!self.indented || indent(line.text) > self.margin);
        match key_value(line.text.trim()) {
            Some(("Name", _)) => self.lines > 1 && !is_nested,
            Some(("Containers", "")) => {
                self.strays > 0 && state.containers.iter().any(|container| container.spec.role == Role::Main)
            }
            _ => false,
        }
    }
}

fn is_capitalised(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_uppercase())
}

fn is_bare_title(text: &str) -> bool {
    matches!(
        text,
        "Data"
            | "BinaryData"
            | "Resource Quotas"
            | "Resource Limits"
            | "No resource quota."
            | "No LimitRange resource."
    )
}

fn starts_other_output(text: &str) -> bool {
    text == "{"
        || YamlReader::starts(text)
        || HelmStatus::starts(text)
        || EventBlock::starts(text)
        || Table::starts(text)
}

impl Block for Description {
    fn read(&mut self, line: TextLine<'_>, out: &mut dyn Output) -> Step {
        if let Some(events) = &mut self.events {
            return events.read(line, out);
        }
        let text = line.text.trim();
        if text.is_empty() {
            self.after_blank = true;
            return Step::Taken;
        }
        self.lines += 1;
        if self.section != Section::Data {
            self.bytes += text.len();
            if self.bytes > LARGEST_OBJECT {
                out.incomplete(&format!(
                    "a description is larger than {} MiB; from line {} on, it was read as log text",
                    LARGEST_OBJECT >> 20,
                    line.at.line
                ));
                return Step::Refused;
            }
        }
        let within = if self.section == Section::Keys { None } else { self.read_in_section(line, out) };
        if within.is_none() {
            self.section = Section::Keys;
            if self.starts_next_object(line) {
                return Step::Refused;
            }
            if is_event_row(text) {
                // The `Events:` line was left out of the paste.
                self.read_key("Events", "", line);
                return self.events.as_mut().map_or(Step::Refused, |events| events.read(line, out));
            }
            if !self.read_line(line) {
                self.strays += 1;
                if self.lines == 2 || self.strays > MOST_STRAYS || starts_other_output(text) {
                    self.lines -= 1;
                    return Step::Refused;
                }
                out.plain(line);
                return Step::Taken;
            }
        }
        if self.lines == 1 {
            self.first.push(line);
        }
        if self.section != Section::Data {
            self.sheet.outline(indent(line.text), text);
        }
        self.indented |= indent(line.text) > self.margin;
        self.margin = self.margin.min(indent(line.text));
        (self.strays, self.after_blank) = (0, false);
        Step::Taken
    }

    fn close(self: Box<Self>, at_end: bool, out: &mut dyn Output) {
        let Self { mut sheet, mut events, mut first, mut held, context, lines, .. } = *self;
        let state = &mut sheet.state;
        if let Some(stray) = state.conditions.pop_if(|condition| condition.name.is_empty())
            && state.message.is_empty()
        {
            (state.reason, state.message) = (stray.reason, stray.message);
        }
        if state.kind.is_none()
            && state.namespace.is_none()
            && state.name.is_some()
            && matches!(&*state.phase, "Active" | "Terminating")
        {
            state.kind = context.kind.clone().or(Some("Namespace".to_owned()));
        }
        state.identify(&context);
        if let Some(events) = &mut events {
            events.find_subject();
            if let Some(subject) =
                events.subject.clone().filter(|subject| state.kind.as_ref().is_none_or(|kind| *kind == subject.kind))
            {
                (state.kind, state.namespace, state.name) = (Some(subject.kind), subject.namespace, Some(subject.name));
                state.node = state.node.take().or(events.node.clone());
            }
        }
        let state = sheet.into_state();
        let is_alone = lines <= 1 && events.is_none() && state.conditions.is_empty();
        if is_alone {
            first.hand_back(out);
        } else {
            let said =
                (state.phase_at.unwrap_or(state.object.at), super::text::join_parts(&[&state.reason, &state.message]));
            let is_unknown = state.kind.is_none();
            // `Reason:` and `Message:` are also printed by programs, and must not be lost.
            if !state.emit(out) && is_unknown && !said.1.is_empty() {
                out.plain(TextLine { text: &said.1, at: said.0, time: None });
            }
        }
        held.hand_back(out);
        if let Some(events) = events {
            Box::new(events).close(at_end, out);
        }
    }
}
