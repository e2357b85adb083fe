//! Turns log lines into records: envelopes, headers, records of several lines, and what pasting does to them.

pub(crate) mod assemble;
pub(crate) mod bytes;
pub(crate) mod clock;
pub(crate) mod command;
pub(crate) mod continuation;
pub(crate) mod line;
pub(crate) mod paste;
mod section;

use std::sync::Arc;

pub(crate) use assemble::LONGEST_RECORD;
pub(crate) use section::{END_MARKER, Section};

use crate::cluster::Inventory;
use crate::model::{Origin, Record, Stamp};

/// Receives what the parsers find.
pub(crate) trait Sink {
    fn record(&mut self, record: &Record);
    /// Called for an empty record or a usage text, which is not matched but shows that its writer is alive.
    fn pass_over(&mut self, _origin: &Arc<Origin>) {}
    fn inventory(&mut self) -> &mut Inventory;
    /// Notes that evidence may be missing from this source, and why.
    fn incomplete(&mut self, reason: &str);
}

/// A sink that also tracks the sections of a source, and the first and last line of each.
pub(crate) trait SectionSink: Sink {
    /// Later records belong to `section`.
    fn enter(&mut self, section: &Section);
    /// The section has a log line at `line`.
    fn tick(&mut self, line: u64, time: Option<Stamp>);
    /// The signature that a record would match. Nothing is recorded.
    fn signature_of(&mut self, _record: &Record) -> Option<usize> {
        None
    }
}
