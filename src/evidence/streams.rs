//! How far each section of the input runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::memory::{Packed, Weigh, WeighedMap};
use crate::model::{Location, Origin, Stamp};

pub(crate) const MOST_STREAMS: usize = 50_000;

/// A line, and its time if it has one.
pub(crate) type Tick = (u64, Option<Stamp>);

/// How far one section of a source runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    fn followed_by(self, later: Self) -> Self {
        Self {
            origin: self.origin,
            first: self.first.or(later.first),
            last: later.last.or(self.last),
            last_trouble: later.last_trouble.or(self.last_trouble),
            last_writer: later.last_writer.or(self.last_writer),
            unexplained: self.unexplained + later.unexplained,
        }
    }
}

/// By where each section starts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Streams {
    by_start: WeighedMap<Location, Packed<Stream>>,
    /// There were too many, and the oldest are gone.
    pub overflowed: bool,
}

impl Streams {
    pub fn len(&self) -> usize {
        self.by_start.len()
    }

    pub fn get(&self, start: Location) -> Option<Stream> {
        self.by_start.get(&start).map(Packed::unpack)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Location, Stream)> + Clone {
        self.by_start.iter().map(|(start, stream)| (*start, stream.unpack()))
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

    pub(super) fn add(&mut self, start: Location, stream: Packed<Stream>) {
        let whole = self.get(start).map(|known| Packed::new(&known.followed_by(stream.unpack())));
        self.by_start.insert(start, whole.unwrap_or(stream));
        if self.by_start.len() > MOST_STREAMS {
            self.overflowed = true;
            self.by_start.pop_first();
        }
    }

    pub(super) fn merge(&mut self, later: Self) {
        later.by_start.into_iter().for_each(|(start, stream)| self.add(start, stream));
        self.overflowed |= later.overflowed;
    }

    /// Drops the oldest quarter.
    pub(super) fn shrink(&mut self) {
        for _ in 0..self.by_start.len().div_ceil(4) {
            self.by_start.pop_first();
        }
    }
}

impl Weigh for Streams {
    fn weight(&self) -> usize {
        self.by_start.weight()
    }
}
