//! Stands between a scan and its observer, to know how far a stopped scan got.

use std::time::{Duration, Instant};

use super::options::{Observer, Progress};
use crate::model::report::LiveEvent;

/// How long the second reading of the input may take, once the first was stopped.
const SECOND_PASS_AFTER_STOP: Duration = Duration::from_secs(5);

pub(super) struct Watch<'a> {
    observer: &'a mut dyn Observer,
    latest: Progress,
    is_second_pass: bool,
    runs_until: Option<Instant>,
}

impl<'a> Watch<'a> {
    pub fn new(observer: &'a mut dyn Observer) -> Self {
        Self { observer, latest: Progress::default(), is_second_pass: false, runs_until: None }
    }

    /// The report comes from the second pass, so a stop during the first must not end it at once.
    pub fn start_second_pass(&mut self) {
        (self.is_second_pass, self.latest) = (true, Progress::default());
        self.runs_until = self.observer.should_stop().then(|| Instant::now() + SECOND_PASS_AFTER_STOP);
    }

    pub fn progress_at_end(&mut self, lines: u64) {
        self.observer.progress(Progress { lines, ..self.latest });
    }

    /// How far the scan got, if it was told to stop.
    ///
    /// That counts even if the input ended first, since Ctrl-C also ends the `kubectl logs` before the pipe.
    pub fn how_far(&self, lines: u64) -> Option<String> {
        let Progress { bytes_read, bytes_total, .. } = self.latest;
        let percent = bytes_total.and_then(|total| bytes_read.saturating_mul(100).checked_div(total));
        let share = percent.filter(|percent| *percent < 100).map(|percent| format!(", about {percent}% of the input"));
        self.observer.should_stop().then(|| format!("stopped after {lines} lines{}", share.unwrap_or_default()))
    }
}

impl Observer for Watch<'_> {
    fn progress(&mut self, progress: Progress) {
        self.latest = progress;
        self.observer.progress(progress);
    }

    /// The first pass has announced them.
    fn wants_events(&self) -> bool {
        !self.is_second_pass && self.observer.wants_events()
    }

    fn event(&mut self, event: &LiveEvent) {
        self.observer.event(event);
    }

    fn should_stop(&self) -> bool {
        self.runs_until.is_none_or(|until| Instant::now() >= until) && self.observer.should_stop()
    }
}
