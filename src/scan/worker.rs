//! Scans chunks ahead of the collector, on the guess that their section has not changed.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, select};

use super::buffers::Buffers;
use super::chunker::Chunk;
use super::feed::{LatestSection, lock};
use super::lines::scan_lines;
use super::shared_file::SharedFile;
use crate::evidence::{Recorder, Tally};
use crate::logs::{Parser, Section};
use crate::model::Origin;

pub(super) enum Task {
    Chunk(Job),
    /// To be read in turns with the other workers, until it ends.
    File(Arc<SharedFile>),
}

pub(super) struct Job {
    pub chunk: Chunk,
    pub section: LatestSection,
    pub reply: Sender<Outcome>,
}

pub(super) struct Outcome {
    /// Returned so that it can be scanned again if the guess was wrong.
    pub chunk: Chunk,
    pub assumed: Section,
    pub parser: Parser,
    pub tally: Tally,
}

/// Returns when the tasks run out, or `stopped` loses its sender.
pub(super) fn work(tasks: &Receiver<Task>, stopped: &Receiver<Infallible>, buffers: &Buffers, recorder: Recorder<'_>) {
    let mut reading = None::<Arc<SharedFile>>;
    let next = || loop {
        if let Some(job) = reading.as_ref().and_then(|file| file.next_job(buffers, stopped)) {
            return Some(job);
        }
        match select! { recv(tasks) -> task => task.ok(), recv(stopped) -> _ => None }? {
            Task::Chunk(job) => return Some(job),
            Task::File(file) => reading = Some(file),
        }
    };
    // The collector reports a chunk that gets no reply, and the rest of the scan still stands.
    let _ = catch_unwind(AssertUnwindSafe(|| scan_ahead(std::iter::from_fn(next), recorder)));
}

fn scan_ahead(jobs: impl Iterator<Item = Job>, mut recorder: Recorder<'_>) {
    for Job { chunk, section, reply } in jobs {
        let assumed = lock(&section).clone();
        let mut own = assumed.clone();
        if chunk.first_line > 1 {
            // Every group and sample holds its origin, and cores would fight over one shared count.
            own.origin = Arc::new(Origin::clone(&own.origin));
        }
        let mut parser = Parser::new(own);
        scan_lines(&chunk.bytes, chunk.first_line, &mut parser, &mut recorder);
        let mut latest = lock(&section);
        if parser.section().start > latest.start {
            latest.clone_from(parser.section());
        }
        drop(latest);
        let tally = recorder.take();
        // Nobody waits for it after a stop.
        let _ = reply.send(Outcome { chunk, assumed, parser, tally });
    }
}
