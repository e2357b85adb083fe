//! Lets a command that collects its own input give an incident's lines or the timeline instead of the report.

use anyhow::Result;
use logtriage::{ExcerptOptions, Input};

use super::{show, timeline};
use crate::args::View;
use crate::triage::Triage;

impl View {
    /// Scans, prints what was asked for, and returns the exit code.
    pub fn present(&self, triage: &Triage<'_>, inputs: Vec<Input>) -> Result<u8> {
        if let Some(incident) = &self.show {
            let mut wanted = ExcerptOptions::new(incident);
            wanted.context = self.lines_around.into();
            return show::show(triage, inputs, &wanted);
        }
        if self.timeline { timeline::timeline(triage, inputs) } else { triage.finish(&triage.scan(inputs)?) }
    }
}
