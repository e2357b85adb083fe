//! Turns log lines into records: envelopes, headers, records of several lines, and what pasting does to them.

pub(crate) mod access;
pub(crate) mod assemble;
pub(crate) mod bytes;
pub(crate) mod clock;
pub(crate) mod command;
pub(crate) mod continuation;
pub(crate) mod line;
pub(crate) mod paste;
mod section;

pub(crate) use assemble::LONGEST_RECORD;
pub(crate) use section::{END_MARKER, Section};

use crate::cluster::Inventory;
use crate::model::{Location, Record};

/// Receives what the parsers find.
pub(crate) trait Sink {
    fn record(&mut self, record: &Record);
    fn inventory(&mut self) -> &mut Inventory;
    /// Notes that evidence may be missing from this source, and why.
    fn incomplete(&mut self, reason: &str);
}

/// A sink that also tracks the sections of a source.
pub(crate) trait SectionSink: Sink {
    /// Later records belong to `section`.
    fn enter(&mut self, section: &Section);
    /// Hears of each line before the record that it is part of. A line that came in pieces has no `raw`.
    fn line(&mut self, _raw: Option<&str>, _decoded: &line::Decoded, _at: Location) {}
    /// The signature that a record would match. Nothing is recorded.
    fn signature_of(&mut self, _record: &Record) -> Option<usize> {
        None
    }
}
