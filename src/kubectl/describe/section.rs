//! The lines under a key, and where they end.

use super::sheet::{Place, Section};
use super::{
    Description, MOST_HELD, container_heading, is_bare_title, is_condition_header, is_event_row, starts_other_output,
    values,
};
use crate::kubectl::text::{append_line, indent, key_value};
use crate::kubectl::{Output, Step, TextLine};

/// Keys that end a script, a list of variables or volumes, or a message, where indentation does not.
const LANDMARKS: &[&str] = &[
    "Args",
    "State",
    "Last State",
    "Exit Code",
    "Ready",
    "Restart Count",
    "Limits",
    "Requests",
    "Liveness",
    "Readiness",
    "Startup",
    "Environment",
    "Environment Variables from",
    "Mounts",
    "Containers",
    "Conditions",
    "Volumes",
    "QoS Class",
    "Node-Selectors",
    "Tolerations",
    "Spec",
    "Status",
    "Events",
];

impl Description {
    /// Whether a line that is not indented under the section's key is past its end.
    fn ends_section(&self, text: &str) -> bool {
        let (key, value) = key_value(text).unwrap_or_default();
        let is_next_object = key == "Name" && self.after_blank;
        let is_heading = self.sheet.in_container() && container_heading(text).is_some();
        match self.section {
            // The data is printed as it is, so only kubectl's own alignment tells its keys from the data's.
            Section::Data => {
                (is_next_object && text.starts_with("Name:   "))
                    || matches!(text, "Events:" | "Events:  <none>" | "Events: <none>")
            }
            Section::Spec => is_next_object || key == "Events" || (key == "Status" && value.is_empty()),
            Section::Message if self.sheet.in_termination_message() => {
                matches!(key, "Exit Code" | "Restart Count" | "Events")
            }
            Section::Message => {
                LANDMARKS.contains(&key)
                    || matches!(
                        key,
                        "Reason"
                            | "Type"
                            | "Observed Generation"
                            | "Severity"
                            | "IP"
                            | "IPs"
                            | "Phase"
                            | "Name"
                            | "Source"
                    )
                    || (self.after_blank && self.sheet.place != Place::Conditions)
            }
            _ if self.section_indented || self.indented || LANDMARKS.contains(&key) => true,
            Section::Script => is_next_object,
            Section::Environment | Section::Volumes | Section::ClaimTemplates => self.after_blank || is_heading,
            _ => {
                self.after_blank
                    || is_heading
                    || key.starts_with(|c: char| c.is_ascii_uppercase())
                    || is_bare_title(text)
            }
        }
    }

    /// Returns `None` if the line is past the end of the section.
    pub(super) fn read_in_section(&mut self, line: TextLine<'_>, out: &mut dyn Output) -> Option<Step> {
        let text = line.text.trim();
        let is_under_key = indent(line.text) > self.section_indent;
        let is_message = self.section == Section::Message;
        // A paste may leave out `Conditions:` or `Events:` and keep the rows.
        let is_free_text = is_message || matches!(self.section, Section::Script | Section::Spec | Section::Data);
        if !is_free_text && (is_condition_header(text) || values::condition(text).is_some() || is_event_row(text)) {
            self.held.hand_back(out);
            return None;
        }
        // The first line of a paste may have lost its indentation, so a key under a message is still a key.
        if (!is_under_key || is_message) && self.ends_section(text) && !(is_under_key && self.is_message_text(text)) {
            match self.sheet.message() {
                Some(message) if is_message && key_value(text).is_some() => self.held.append_to(message),
                _ if is_message || (self.after_blank && self.section != Section::Spec) => self.held.hand_back(out),
                _ => self.held.clear(),
            }
            return None;
        }
        let fits = !is_message && self.sheet.read_entry(self.section, text);
        if is_under_key || fits || self.section == Section::Data {
            self.section_indented |= is_under_key;
            match self.sheet.message().filter(|_| is_message) {
                Some(message) => {
                    self.held.append_to(message);
                    append_line(message, text);
                }
                None => self.held.clear(),
            }
            return Some(Step::Taken);
        }
        let holds_anything =
            matches!(self.section, Section::Script | Section::Spec) || self.sheet.in_termination_message();
        if self.held.is_full(MOST_HELD) || text.starts_with("```") || (!holds_anything && starts_other_output(text)) {
            self.held.hand_back(out);
            return None;
        }
        self.held.push(line);
        Some(Step::Taken)
    }

    fn is_message_text(&self, text: &str) -> bool {
        self.lines > 2 && !text.starts_with("Exit Code:") && self.section == Section::Message
    }
}
