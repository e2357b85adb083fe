//! What the commands that collect their own input share: progress, and presenting and saving what came.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use logtriage::collect::{Archive, CollectObserver, Collected};

use crate::args::View;
use crate::interruption::Interruption;
use crate::output;
use crate::triage::Triage;

/// Scans, prints, saves if asked to, and returns the exit code.
pub fn finish(triage: &Triage<'_>, collected: &Collected, view: &View, save: Option<(Archive, &Path)>) -> Result<u8> {
    // Ctrl-C has ended the collecting. It must not end the scan of what was collected too.
    let interrupted = triage.interruption.take();
    // Masking the logs takes longer than scanning them, so the report comes first.
    let code = view.present(triage, vec![collected.input()]);
    if let Some((archive, path)) = save {
        let redact = !triage.common.no_redact;
        archive.write(collected, redact)?;
        let masking = if redact { "secrets in it are masked" } else { "secrets in it are not masked" };
        output::complain(&format!("saved {}; {masking}", path.display()));
    }
    Ok(interrupted.unwrap_or(code?))
}

pub struct Progress<'a> {
    /// Drawn only on a terminal.
    bar: ProgressBar,
    interruption: &'a Interruption,
}

impl<'a> Progress<'a> {
    pub fn new(interruption: &'a Interruption) -> Self {
        let style = ProgressStyle::with_template("{spinner} {msg} {wide_bar} {pos}/{len} · Ctrl-C for the report");
        let bar = ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.enable_steady_tick(Duration::from_millis(200));
        Self { bar: bar.with_message("Connecting").with_finish(ProgressFinish::AndClear), interruption }
    }
}

impl CollectObserver for Progress<'_> {
    fn progress(&self, stage: &'static str, done: usize, total: usize) {
        self.bar.set_message(stage);
        self.bar.set_length(total as u64);
        self.bar.set_position(done as u64);
    }

    fn should_stop(&self) -> bool {
        self.interruption.exit_code().is_some()
    }
}
