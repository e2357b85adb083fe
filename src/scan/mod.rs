//! Runs the stages over the inputs: one thread walks them, workers match, and the caller's collects.

mod bounds;
mod chunker;
mod collector;
mod copies;
mod feed;
mod lines;
mod live;
mod options;
mod recent;
mod replay;
mod reread;
#[cfg(test)]
mod tests;
mod watch;
mod worker;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};

pub use options::{Observer, Progress, ScanOptions, TimeBound};
pub(crate) use replay::twice;
pub(crate) use reread::{Rereader, reread};

use crate::evidence::Scanned;
use crate::evidence::{Recorder, Scope};
use crate::input::Input;
use crate::matching::{Index, Signatures};
use crate::model::report::Report;
use crate::redact::Redactor;
use crate::report::{self, Presentation, Visit};
use collector::Collector;
use feed::{Feed, Message, Shared};
use watch::Watch;

const MOST_DEFAULT_THREADS: usize = 8;
const MOST_THREADS: usize = 64;
/// How often the observer is consulted.
const TICK: Duration = Duration::from_millis(100);
/// Input that ends sooner than this gives no live events, just the report.
const EVENT_INTERVAL: Duration = Duration::from_millis(500);

/// Scans the inputs and reports what they show.
///
/// Input that cannot be read is listed in the report's coverage. It is an error only if a thread or a temporary file
/// cannot be had.
pub fn scan(
    signatures: &Signatures,
    inputs: Vec<Input>,
    options: &ScanOptions,
    observer: &mut dyn Observer,
) -> io::Result<Report> {
    Ok(examine(signatures, inputs, options, observer, &mut |_, _, _| {})?.report)
}

/// A report, with what it was made from.
pub(crate) struct Examined {
    pub report: Report,
    pub scanned: Scanned,
    pub scope: Scope,
}

pub(crate) fn examine(
    signatures: &Signatures,
    inputs: Vec<Input>,
    options: &ScanOptions,
    observer: &mut dyn Observer,
    visit: Visit<'_>,
) -> io::Result<Examined> {
    let pass = Pass { index: &signatures.index, options };
    let mut watch = Watch::new(observer);
    let (inputs, scope, whole) = if bounds::need_first_reading(options) {
        let (first, second) = replay::twice(inputs)?;
        let whole = pass.run(first, &Scope { namespace: options.namespace.clone(), ..Scope::default() }, &mut watch)?;
        watch.start_second_pass();
        (second, bounds::scope_ending_with(&whole, options), Some(whole))
    } else {
        (inputs, bounds::scope(options), None)
    };
    let mut scanned = pass.run(inputs, &scope, &mut watch)?;
    watch.progress_at_end(scanned.lines);
    let mismatch = bounds::namespace_mismatch(&scope, &scanned).or_else(|| {
        bounds::time_mismatch(&scope, whole.as_ref().unwrap_or(&scanned), scanned.tally.out_of_scope, options)
    });
    drop(whole);
    (scanned.since, scanned.until) = bounds::window(&scope);
    let mut report = pass.report_to(&scanned, visit);
    if let Some(reason) = watch.how_far(report.coverage.lines).or(mismatch) {
        report.coverage.add_general_gap(pass.redactor().text(&reason).into_owned());
    }
    Ok(Examined { report, scanned, scope })
}

/// One reading of the inputs.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    pub index: &'a Index,
    pub options: &'a ScanOptions,
}

impl Pass<'_> {
    fn redactor(self) -> Redactor {
        self.options.redactor()
    }

    pub fn report(self, scanned: &Scanned) -> Report {
        self.report_to(scanned, &mut |_, _, _| {})
    }

    fn report_to(self, scanned: &Scanned, visit: Visit<'_>) -> Report {
        let options = self.options;
        let presentation = Presentation {
            redactor: self.redactor(),
            now: options.now,
            ignores: &options.ignores,
            context: options.context.as_deref(),
            kubeconfig: options.kubeconfig.as_deref(),
        };
        let mut report = report::build(self.index, scanned, options.baseline.as_ref(), presentation, visit);
        if let Some(baseline) = &options.baseline {
            report::compare(&mut report, baseline);
        }
        report::hide(&mut report, |incident| {
            incident.severity < options.min_severity || options.ignore.contains(&incident.id)
        });
        report
    }

    pub fn run(self, inputs: Vec<Input>, scope: &Scope, observer: &mut dyn Observer) -> io::Result<Scanned> {
        let &ScanOptions { follow, chunk_size, .. } = self.options;
        let threads = match self.options.threads {
            0 => thread::available_parallelism().map_or(1, usize::from).min(MOST_DEFAULT_THREADS),
            threads => threads.min(MOST_THREADS),
        };
        // Enough to keep the workers busy while the collector scans a chunk again.
        let (ordered, messages) = bounded(threads + 14);
        // And while the reader waits for a core.
        let (jobs, work) = bounded(threads + 6);
        let shared = Arc::new(Shared::default());
        let (followed, scratch) = Default::default();
        let jobs = (threads > 1).then_some(jobs);
        let feed = Feed { shared: shared.clone(), ordered, jobs, chunk_size, sources: 0, followed, scratch };
        let recorder = || Recorder::new(self.index, scope.clone(), self.redactor());
        thread::scope(|workers| {
            let (_running, stopped) = bounded(0);
            for _ in (0..threads).filter(|_| threads > 1) {
                let (work, stopped) = (work.clone(), stopped.clone());
                thread::Builder::new().spawn_scoped(workers, move || worker::work(&work, &stopped, recorder()))?;
            }
            drop(work);
            // Not always joined: after a stop it may be blocked on a pipe for ever.
            let reader = thread::Builder::new().spawn(move || feed.run(inputs, follow))?;
            let mut collector = Collector::new(recorder());
            let has_ended = self.collect(&mut collector, &messages, &shared, observer);
            shared.cancelled.store(true, Ordering::Relaxed);
            if has_ended && reader.join().is_err() {
                return Err(io::Error::other("reading stopped early, which is a bug in logtriage"));
            }
            Ok(collector.finish())
        })
    }

    /// Returns whether the input ended, rather than the observer stopping it.
    fn collect(
        self,
        collector: &mut Collector<'_>,
        messages: &Receiver<Message>,
        shared: &Shared,
        observer: &mut dyn Observer,
    ) -> bool {
        let mut announced = live::Announced::default();
        let (mut next_tick, mut next_events) = (Instant::now() + TICK, Instant::now() + EVENT_INTERVAL);
        let mut lines_announced = 0;
        loop {
            match messages.recv_deadline(next_tick) {
                Ok(message) => collector.handle(message),
                Err(RecvTimeoutError::Disconnected) => return true,
                Err(RecvTimeoutError::Timeout) => take_waiting_lines(collector, messages, shared),
            }
            let now = Instant::now();
            if now < next_tick {
                continue;
            }
            next_tick = now + TICK;
            if observer.should_stop() {
                messages.try_iter().take(messages.len()).for_each(|message| collector.handle(message));
                take_waiting_lines(collector, messages, shared);
                return false;
            }
            let progress = Progress {
                lines: collector.scanned.lines,
                bytes_read: shared.stored_bytes_read.get().map_or(0, |read| read.load(Ordering::Relaxed)),
                bytes_total: Some(shared.stored_bytes.load(Ordering::Relaxed))
                    .filter(|&total| total > 0 && !self.options.follow),
            };
            observer.progress(progress);
            if now >= next_events
                && progress.lines > lines_announced
                && progress.bytes_total.is_none()
                && observer.wants_events()
            {
                announced
                    .changes(self.report(&collector.snapshot()).incidents)
                    .iter()
                    .for_each(|event| observer.event(event));
                lines_announced = progress.lines;
                // Reports must not take most of the time of a busy scan.
                next_events = now + EVENT_INTERVAL.max(4 * now.elapsed());
            }
        }
    }
}

/// Scans the lines that have come while a read blocks, unless older ones are still queued.
fn take_waiting_lines(collector: &mut Collector<'_>, messages: &Receiver<Message>, shared: &Shared) {
    let waiting = shared.reading.try_lock().ok().filter(|_| messages.is_empty()).and_then(|mut reading| {
        let (source, chunker) = reading.as_mut()?;
        Some(Message::Chunk(*source, chunker.take_lines()?))
    });
    waiting.into_iter().for_each(|message| collector.handle(message));
}
