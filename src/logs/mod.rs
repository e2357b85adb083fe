//! Turns lines of text into records and facts.

mod assemble;
pub(crate) mod bytes;
pub(crate) mod clock;
pub(crate) mod command;
pub(crate) mod continuation;
pub(crate) mod line;
mod parser;
mod section;

use std::sync::Arc;

pub(crate) use assemble::LONGEST_RECORD;
pub(crate) use parser::Parser;
pub(crate) use section::Section;

use crate::cluster::Inventory;
use crate::model::{Location, Origin, Record, Stamp};

/// Receives what the parsers find.
pub(crate) trait Sink {
    fn record(&mut self, record: &Record);
    /// Instead of a record that says nothing, or only gives help. It still shows that its writer is alive.
    fn pass_over(&mut self, _origin: &Arc<Origin>) {}
    /// Comes before a record whose middle is left out.
    fn note_cut_record(&mut self, _at: Location) {}
    fn inventory(&mut self) -> &mut Inventory;
    /// Notes that evidence may be missing from this source, and why.
    fn incomplete(&mut self, reason: &str);
}

/// Also follows the sections of a source, and how far their clocks have run.
pub(crate) trait SectionSink: Sink {
    /// Later records belong to `section`.
    fn enter(&mut self, section: &Section);
    /// The section has a log line at `line`.
    fn tick(&mut self, line: u64, time: Option<Stamp>);
}
