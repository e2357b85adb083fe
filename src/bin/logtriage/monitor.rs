//! What the user sees while a scan runs, and how they stop it.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use logtriage::{Format, LiveEvent, Observer, Progress, RenderOptions};

use crate::args::{Common, Output};
use crate::interruption::Interruption;
use crate::output;

/// A quicker scan shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);

/// What another thread can know of a scan.
#[derive(Default)]
pub struct Status {
    pub lines: AtomicU64,
    /// The scan has been told of the signal. It asks only while it reads, not while it diagnoses.
    pub is_stopping: AtomicBool,
    bar: OnceLock<ProgressBar>,
}

impl Status {
    pub fn clear_progress(&self) {
        self.bar.get().into_iter().for_each(ProgressBar::finish_and_clear);
    }
}

pub struct Monitor {
    pub interruption: Interruption,
    /// How to write live events, if they are wanted: JSON lines to standard output, or text to the terminal.
    events: Option<RenderOptions>,
    /// When to show progress; never, unless standard error is a terminal.
    show_at: Option<Instant>,
    pub status: Arc<Status>,
    open: BTreeSet<String>,
    is_output_closed: bool,
}

impl Monitor {
    pub fn new(common: &Common, interruption: Interruption) -> Self {
        let on_terminal = io::stderr().is_terminal();
        let wants_events = common.output == Output::Jsonl || (common.output == Output::Text && on_terminal);
        Self {
            interruption,
            events: wants_events.then(|| output::render_options(common, &io::stderr())),
            show_at: on_terminal.then(|| Instant::now() + PATIENCE),
            status: Arc::default(),
            open: BTreeSet::new(),
            is_output_closed: false,
        }
    }

    pub fn without_events(mut self) -> Self {
        self.events = None;
        self
    }
}

fn new_bar(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {bytes}/{total_bytes} {msg}"),
        None => (ProgressBar::new_spinner(), "{spinner} {wide_msg}"),
    };
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

impl Observer for Monitor {
    fn progress(&mut self, progress: Progress) {
        self.status.lines.store(progress.lines, Ordering::Relaxed);
        if self.wants_events() && progress.bytes_total.is_none() {
            // What working out the last events has freed would otherwise stay, beside whatever a decoder takes next.
            mimalloc::collect(true);
        }
        if self.show_at.is_none_or(|at| Instant::now() < at) {
            return;
        }
        let bar = self.status.bar.get_or_init(|| new_bar(progress.bytes_total));
        let lines = HumanCount(progress.lines);
        bar.set_position(progress.bytes_read);
        bar.set_message(match (progress.bytes_total, &self.events) {
            (Some(_), _) => format!("{lines} lines"),
            (None, Some(_)) => format!("{lines} lines · {} open · Ctrl-C for the report", self.open.len()),
            (None, None) => format!("{lines} lines · Ctrl-C for the report"),
        });
    }

    fn wants_events(&self) -> bool {
        self.events.is_some()
    }

    fn event(&mut self, event: &LiveEvent) {
        let (Some(options), incident) = (&self.events, &event.incident) else { return };
        // An incident that was announced by itself may now be this one's symptom.
        self.open.retain(|open| incident.symptoms.iter().all(|symptom| !open.starts_with(&format!("{} ", symptom.id))));
        let name = format!("{} {}", incident.id, incident.key);
        if incident.is_open() {
            self.open.insert(name)
        } else {
            self.open.remove(&name)
        };
        let write = || match options.format {
            Format::Jsonl => {
                logtriage::render_event(event, options, &mut io::stdout()).and_then(|()| io::stdout().flush())
            }
            _ => logtriage::render_event(event, options, &mut io::stderr()),
        };
        self.is_output_closed |= self.status.bar.get().map_or_else(write, |bar| bar.suspend(write)).is_err();
    }

    fn should_stop(&self) -> bool {
        let should_stop = self.is_output_closed || self.interruption.exit_code().is_some();
        self.status.is_stopping.store(should_stop, Ordering::Relaxed);
        should_stop
    }
}
