//! Folds hits into bounded aggregates. Tallies of consecutive stretches of input merge into that of the whole.

mod cell;
mod cells;
mod lone;
mod recorder;
mod sample;
mod scope;
mod templates;
mod times;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use cell::{Cell, Topic};
pub(crate) use cells::Cells;
pub(crate) use recorder::Recorder;
pub(crate) use sample::Sample;
pub(crate) use scope::Scope;
pub(crate) use templates::Templates;
pub(crate) use times::{Span, Times};

use crate::facts::Facts;
use crate::matching::Values;
use crate::model::{Location, Origin, Stamp};
use crate::signature::SignatureId;

const MOST_STREAMS: usize = 50_000;
const MOST_LAST_ERRORS: usize = 5_000;
const MOST_GAPS: usize = 1_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub cells: Cells,
    pub harmless: BTreeMap<SignatureId, Harmless>,
    pub templates: Templates,
    /// By where each section starts.
    pub streams: BTreeMap<Location, Stream>,
    /// The last unexplained error of each writer in each section.
    pub last_errors: BTreeMap<(Location, Arc<Origin>), Sample>,
    pub facts: Facts,
    /// Sources from which evidence may be missing, and why.
    pub gaps: BTreeSet<(u32, String)>,
    pub out_of_scope: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Harmless {
    pub count: u64,
    pub values: Values,
}

/// A line, and its time if it has one.
pub(crate) type Tick = (u64, Option<Stamp>);

/// How far one section of a source runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stream {
    pub origin: Arc<Origin>,
    pub first: Option<Tick>,
    pub last: Option<Tick>,
    /// Its last error or hit.
    pub last_trouble: Option<Tick>,
    /// The last pod to write a record in it.
    pub last_writer: Option<Arc<Origin>>,
    /// How many of its records are unexplained errors.
    pub unexplained: u64,
}

impl Stream {
    fn merge(&mut self, later: Self) {
        self.first = self.first.or(later.first);
        self.last = later.last.or(self.last);
        self.unexplained += later.unexplained;
        self.last_writer = later.last_writer.or(self.last_writer.take());
        self.last_trouble = later.last_trouble.or(self.last_trouble);
    }
}

impl Tally {
    pub fn merge(&mut self, mut later: Self) {
        self.cells.merge(later.cells);
        for (signature, more) in later.harmless {
            self.harmless.entry(signature).and_modify(|known| known.count += more.count).or_insert(more);
        }
        self.templates.merge(later.templates);
        for (start, stream) in later.streams {
            self.add_stream(start, stream);
        }
        later.last_errors.values_mut().for_each(Sample::shorten);
        self.last_errors.extend(later.last_errors);
        while self.last_errors.len() > MOST_LAST_ERRORS {
            self.last_errors.pop_first();
        }
        self.facts.merge(later.facts);
        later.gaps.into_iter().for_each(|(source, reason)| self.add_gap(source, reason));
        self.out_of_scope += later.out_of_scope;
    }

    fn add_stream(&mut self, start: Location, stream: Stream) {
        match self.streams.get_mut(&start) {
            Some(known) => known.merge(stream),
            None => drop(self.streams.insert(start, stream)),
        }
        if self.streams.len() > MOST_STREAMS {
            self.streams.pop_first();
        }
    }

    fn add_gap(&mut self, source: u32, reason: String) {
        if self.gaps.len() < MOST_GAPS {
            self.gaps.insert((source, reason));
        }
    }
}
