//! The command that leads from the text report to an incident's lines.

use super::inert_text;

/// What goes before and after the incident in the command, already quoted for the shell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShowCommand {
    before: String,
    after: String,
    is_by_key: bool,
}

impl ShowCommand {
    /// For input that can be read again.
    pub fn by_number(before: &str, after: &str) -> Self {
        Self { before: before.to_owned(), after: after.to_owned(), is_by_key: false }
    }

    /// For input that is collected again, in which the numbers may have changed.
    pub fn by_key(before: &str) -> Self {
        Self { before: before.to_owned(), after: String::new(), is_by_key: true }
    }

    pub(in crate::render) fn of(&self, number: &str, key: &str) -> String {
        let incident = if self.is_by_key { key } else { number };
        inert_text(format!("{} {incident} {}", self.before, self.after).trim_end())
    }
}
