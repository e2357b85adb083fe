//! Writes an excerpt or a timeline: as rows of text in each format's wrapping, or as JSON.

mod command;
mod excerpt;
mod history;
mod sheet;

pub use command::ShowCommand;
pub use excerpt::render_excerpt;
pub use history::render_history;

use super::inert::is_active;

/// Spells out the characters that a terminal acts on, or that hide or reorder text. Line breaks and tabs stay.
pub fn inert_text(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) && c != '\n' && c != '\t' { inert.extend(c.escape_default()) } else { inert.push(c) }
    }
    inert
}
