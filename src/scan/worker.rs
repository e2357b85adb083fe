//! Scans chunks ahead of the collector, on the guess that each starts a record and that its section has not changed.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crossbeam_channel::{Receiver, Sender, select};

use super::chunker::Chunk;
use super::feed::{LatestSection, lock};
use super::lines::scan_lines;
use crate::evidence::{Recorder, Tally};
use crate::logs::Section;
use crate::parse::Parser;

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

/// Returns when the jobs run out, or `stopped` loses its sender.
pub(super) fn work(jobs: &Receiver<Job>, stopped: &Receiver<Infallible>, mut recorder: Recorder<'_>) {
    // After a panic, the collector reports the chunk that got no reply, and the rest of the scan still stands.
    let _ = catch_unwind(AssertUnwindSafe(|| {
        while let Some(job) = select! { recv(jobs) -> job => job.ok(), recv(stopped) -> _ => None } {
            scan_ahead(job, &mut recorder);
        }
    }));
}

fn scan_ahead(Job { chunk, section, reply }: Job, recorder: &mut Recorder<'_>) {
    let assumed = lock(&section).clone();
    let mut parser = Parser::new(assumed.clone());
    scan_lines(&chunk.bytes, chunk.first_line, &mut parser, recorder);
    let mut latest = lock(&section);
    if parser.section().start > latest.start {
        latest.clone_from(parser.section());
    }
    drop(latest);
    // Nobody waits for the reply after a stop.
    let _ = reply.send(Outcome { chunk, assumed, parser, tally: recorder.take() });
}
