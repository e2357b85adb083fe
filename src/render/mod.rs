//! One file per output format, each a function of the report.

mod chat;
mod clock;
pub(crate) mod explore;
mod facts;
mod fit;
mod html;
mod ignores;
mod inert;
mod json;
mod junit;
mod markdown;
mod markup;
mod notes;
mod rollout;
mod shareable;
mod slack;
mod symptoms;
mod tense;
mod text;
mod words;

use std::io::{self, Write};

use crate::model::report::{LiveEvent, Report};

/// An output format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    #[default]
    Text,
    Chat,
    Markdown,
    Slack,
    Html,
    Json,
    Jsonl,
    Junit,
}

/// How to render a report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RenderOptions {
    pub format: Format,
    /// Columns for `Text`.
    pub width: usize,
    /// Whether `Text` may use ANSI colour.
    pub color: bool,
    /// Show what the default report folds away.
    pub verbose: bool,
    /// The most characters that `Chat` may use.
    pub max_chars: usize,
    /// What `Text` ends each incident with.
    pub show_command: Option<explore::ShowCommand>,
}

impl Default for RenderOptions {
    fn default() -> Self {
        Self { format: Format::Text, width: 100, color: false, verbose: false, max_chars: 1900, show_command: None }
    }
}

/// Writes a report. For `Jsonl` that is the stream's last line.
pub fn render(report: &Report, options: &RenderOptions, out: &mut dyn Write) -> io::Result<()> {
    let inert = || inert::report(tense::report(report.clone()));
    let shared = || shareable::report(inert());
    let output = match options.format {
        Format::Json => json::pretty(report)?,
        Format::Jsonl => json::last_line(report)?,
        Format::Text => text::render(&inert(), options),
        Format::Chat => chat::render(&shared(), options.max_chars),
        Format::Markdown => markdown::render(&shared(), options.verbose),
        Format::Slack => json::pretty(&slack::payload(&shared()))?,
        Format::Html => html::render(&shared(), options.verbose),
        Format::Junit => junit::render(&shared(), report),
    };
    out.write_all(output.as_bytes())
}

/// Writes a live event: one JSON line for `Jsonl`, else a short announcement.
pub fn render_event(event: &LiveEvent, options: &RenderOptions, out: &mut dyn Write) -> io::Result<()> {
    let output = if options.format == Format::Jsonl {
        json::line(event)?
    } else {
        let mut incident = event.incident.clone();
        tense::incident(&mut incident);
        inert::incident(&mut incident);
        text::announce(event.event, &incident, options)
    };
    out.write_all(output.as_bytes())
}
