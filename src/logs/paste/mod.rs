//! Undoes what copying does to text: code fences, HTML entities, hard wrapping and a margin of line numbers or times.
//!
//! One line seldom shows whether it was changed, so the start of a source is held back and judged as a whole.

mod ansible;
mod columns;
mod entities;
mod fences;
mod margin;
#[cfg(test)]
mod tests;
mod wrap;

pub(crate) use ansible::{AnsibleReader, AnsibleStep};
pub(crate) use fences::is_fence;

/// How much text is judged together. Reading goes on in such windows for as long as there is something to undo.
const WINDOW: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct NumberedLine {
    pub text: String,
    /// In the user's file.
    pub number: u64,
}

/// Tells which signature a line matches, if any.
pub(crate) type SignatureOf<'a> = &'a mut dyn FnMut(&str) -> Option<usize>;

/// The lines that are held back.
#[derive(Clone, Debug, Default)]
pub(crate) struct Paste {
    lines: Vec<NumberedLine>,
    bytes: usize,
    widest: usize,
    /// The column at which the previous window was wrapped.
    wrap_width: Option<usize>,
}

impl Paste {
    /// Returns whether the window is full.
    pub fn hold(&mut self, text: &str, number: u64) -> bool {
        let text = text.trim_end_matches('\r');
        let width = text.chars().count();
        self.lines.push(NumberedLine { text: text.to_owned(), number });
        (self.bytes, self.widest) = (self.bytes + text.len() + 1, self.widest.max(width));
        let may_continue = width + 1 >= self.widest && self.bytes < super::LONGEST_RECORD;
        self.bytes >= WINDOW && !may_continue
    }

    /// The held lines as they were before they were copied, and whether later lines may need the same.
    pub fn restore(&mut self, signature_of: SignatureOf<'_>) -> (Vec<NumberedLine>, bool) {
        let Self { lines: held, wrap_width: earlier_width, .. } = std::mem::take(self);
        let earlier_width = earlier_width.filter(|&width| wrap::still_fits(&held, width));
        let mut restored = Vec::with_capacity(held.len());
        for mut lines in fences::split(&held) {
            entities::decode(&mut lines);
            if let Some(width) = earlier_width.or_else(|| wrap::find_width(&lines, signature_of)) {
                (lines, self.wrap_width) = (wrap::join(&lines, width), Some(width));
            }
            margin::strip_line_numbers(&mut lines);
            margin::strip_clock(&mut lines);
            margin::standardise_dates(&mut lines);
            restored.append(&mut lines);
        }
        let goes_on = self.wrap_width.is_some() || restored != held;
        (restored, goes_on)
    }
}
