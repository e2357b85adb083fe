//! Rows of fixed-width text, written as they come, in whatever keeps them mere text in a format.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::inert_text;
use crate::render::{Format, RenderOptions, json, markup};

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default().bold();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();

/// Slack cuts a section at 3,000 characters, and a message's text at 4,000.
const SLACK_CHARS: usize = 2_900;
/// Kept free in a message for its fences and the note on what was cut.
const MESSAGE_RESERVE: usize = 50;
const PAGE_START: &str = "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
    <meta name=\"viewport\" content=\"width=device-width\">\n<meta name=\"color-scheme\" content=\"light dark\">\n\
    <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'\">\n<title>logtriage</title>\n<pre>\n";

pub(super) struct Sheet<'a> {
    options: &'a RenderOptions,
    out: &'a mut dyn Write,
    /// For a chat message, which is written at the end.
    message: String,
    rows_cut: u64,
}

impl<'a> Sheet<'a> {
    pub fn start(options: &'a RenderOptions, out: &'a mut dyn Write) -> io::Result<Self> {
        match options.format {
            Format::Junit => return Err(io::Error::other("only a report can be written as junit")),
            Format::Html => out.write_all(PAGE_START.as_bytes())?,
            _ => {}
        }
        Ok(Self { options, out, message: String::new(), rows_cut: 0 })
    }

    /// Whether others will read it, so that it must not show the folders of the user's machine.
    pub fn is_shared(&self) -> bool {
        self.options.format != Format::Text
    }

    pub fn row(&mut self, spans: &[(Style, &str)]) -> io::Result<()> {
        let is_painted = self.options.color && self.options.format == Format::Text;
        let mut row = String::new();
        for (style, text) in spans.iter().filter(|(_, text)| !text.is_empty()) {
            let text = inert_text(text).replace('\n', " ");
            row += &if is_painted { format!("{style}{text}{style:#}") } else { text };
        }
        let row = row.trim_end();
        match self.options.format {
            // An indented block has no fence that the text could close.
            Format::Markdown => writeln!(self.out, "    {row}"),
            Format::Html if spans.iter().any(|(style, _)| *style == RED) => {
                writeln!(self.out, "<b>{}</b>", markup::escape(row))
            }
            Format::Html => writeln!(self.out, "{}", markup::escape(row)),
            Format::Chat | Format::Slack => {
                self.add_to_message(row);
                Ok(())
            }
            _ => writeln!(self.out, "{row}"),
        }
    }

    fn add_to_message(&mut self, row: &str) {
        // Discord notifies of a mention even inside a code block.
        let row = row.replace('`', "'").replace('@', "＠");
        let (row, most) = match self.options.format {
            Format::Slack => (row.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"), SLACK_CHARS),
            _ => (row, self.options.max_chars),
        };
        if self.rows_cut > 0 || self.message.chars().count() + row.chars().count() + MESSAGE_RESERVE > most {
            self.rows_cut += 1;
        } else {
            self.message.extend([&row, "\n"]);
        }
    }

    pub fn finish(self) -> io::Result<()> {
        let cut = if self.rows_cut > 0 { format!("\nand {} more rows", self.rows_cut) } else { String::new() };
        let message = format!("```\n{}```{cut}", self.message);
        match self.options.format {
            Format::Html => self.out.write_all(b"</pre>\n</html>\n"),
            Format::Chat => writeln!(self.out, "{message}"),
            Format::Slack => self.out.write_all(json::pretty(&serde_json::json!({ "text": message }))?.as_bytes()),
            _ => Ok(()),
        }
    }
}

pub(super) fn day_format(has_year: bool) -> &'static str {
    if has_year { "%Y-%m-%d" } else { "%b %-d" }
}

/// Pads with spaces to a number of columns.
pub(super) fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(crate::render::fit::columns(text))))
}
