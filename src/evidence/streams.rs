//! How far each section of the input runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{Location, Origin, Stamp};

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
    fn merge(&mut self, later: &Self) {
        self.first = self.first.or(later.first);
        self.last = later.last.or(self.last);
        self.last_trouble = later.last_trouble.or(self.last_trouble);
        self.last_writer = later.last_writer.clone().or(self.last_writer.take());
        self.unexplained += later.unexplained;
    }
}

/// By where each section starts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Streams {
    by_start: BTreeMap<Location, Stream>,
}

impl Streams {
    pub fn get(&self, start: Location) -> Option<&Stream> {
        self.by_start.get(&start)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Location, &Stream)> + Clone {
        self.by_start.iter().map(|(start, stream)| (*start, stream))
    }

    /// Where the section starts that `line` is in.
    pub fn start_of(&self, line: Location) -> Location {
        let first = Location { line: 0, ..line };
        self.by_start.range(first..=line).next_back().map_or(first, |(start, _)| *start)
    }

    /// Where the next section of the same source starts.
    pub fn start_after(&self, start: Location) -> Option<Location> {
        let later = self.by_start.range(Location { line: start.line + 1, ..start }..);
        later.map(|(next, _)| *next).next().filter(|next| next.source == start.source)
    }

    pub(super) fn add(&mut self, start: Location, stream: Stream) {
        self.by_start.entry(start).and_modify(|known| known.merge(&stream)).or_insert(stream);
    }

    pub(super) fn merge(&mut self, later: Self) {
        later.by_start.into_iter().for_each(|(start, stream)| self.add(start, stream));
    }
}
