//! The hits of one signature about one thing in one log.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Sample, Times};
use crate::cache::prefetch;
use crate::matching::{Recovers, Values};
use crate::model::{Age, Level, Location, ObjectRef, Origin, Record, RecordKind};
use crate::signature::{ReasonId, SignatureId};

pub(super) const SAMPLES_PER_CELL: usize = 2;
const ROWS_PER_CELL: usize = 6;
/// Past this many cells, the crowded signatures have their oldest folded together.
const MOST_CELLS: usize = 8_000;
/// Cells lie scattered, and often in another core's cache, so this many are fetched together.
const BATCH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Topic {
    Fault(SignatureId, Option<ReasonId>),
    Recovery(Recovers),
}

#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub topic: Topic,
    /// Where its section starts.
    pub stream: Location,
    pub kind: RecordKind,
    pub origin: Arc<Origin>,
    pub object: Option<ObjectRef>,
    /// Records.
    pub count: u64,
    /// Occurrences, counting those that an event sums up.
    pub repeats: u64,
    pub times: Times,
    pub age: Option<Age>,
    pub first_at: Location,
    pub last_at: Location,
    /// The first few distinct sets of values. They all agree on the values that identify the cell.
    pub rows: SmallVec<[Values; 1]>,
    pub samples: SmallVec<[Sample; 1]>,
    /// The other signatures that matched its first record.
    pub outdone: SmallVec<[SignatureId; 2]>,
    /// One of its records was logged at fatal level.
    pub is_fatal: bool,
    /// It stands for many cells, whose subjects are no longer known.
    pub is_overflow: bool,
}

impl Cell {
    pub(super) fn new(topic: Topic, stream: Location, record: &Record) -> Self {
        Self {
            topic,
            stream,
            kind: record.kind,
            origin: record.origin.clone(),
            object: record.object.clone(),
            count: 0,
            repeats: 0,
            times: Times::default(),
            age: None,
            first_at: record.at,
            last_at: record.at,
            rows: SmallVec::new(),
            samples: SmallVec::new(),
            outdone: SmallVec::new(),
            is_fatal: false,
            is_overflow: false,
        }
    }

    pub(super) fn add(&mut self, record: &Record) {
        self.count += 1;
        self.is_fatal |= record.level == Some(Level::Fatal);
        self.repeats = self.repeats.saturating_add(record.repeats.max(1));
        record.first_time.into_iter().for_each(|time| self.times.add(time, 0));
        record.time.into_iter().for_each(|time| self.times.add(time, 1));
        self.add_age(record.age);
        (self.first_at, self.last_at) = (self.first_at.min(record.at), self.last_at.max(record.at));
    }

    fn add_age(&mut self, age: Option<Age>) {
        self.age = self
            .age
            .into_iter()
            .chain(age)
            .reduce(|a, b| Age { first: a.first.max(b.first), last: a.last.min(b.last) });
    }

    pub(super) fn wants_row(&self, row: &Values) -> bool {
        self.rows.len() < ROWS_PER_CELL && self.rows.iter().all(|known| known != row)
    }

    /// Merges a cell about something else, keeping only the names that are true of both.
    fn absorb(&mut self, other: &mut Self) {
        self.object.take_if(|object| other.object.as_ref() != Some(object));
        if self.origin != other.origin && *self.origin != Origin::default() {
            self.origin = Arc::default();
        }
        self.rows.truncate(1);
        if let (Some(ours), Some(theirs)) = (self.rows.first_mut(), other.rows.first()) {
            ours.keep_shared_with(theirs);
        }
        other.rows.clear();
        self.merge(other);
    }

    fn merge(&mut self, later: &mut Self) {
        self.count += later.count;
        self.is_fatal |= later.is_fatal;
        self.repeats = self.repeats.saturating_add(later.repeats);
        self.times.merge(&later.times);
        self.add_age(later.age);
        (self.first_at, self.last_at) = (self.first_at.min(later.first_at), self.last_at.max(later.last_at));
        for row in later.rows.drain(..) {
            if self.wants_row(&row) {
                self.rows.push(row);
            }
        }
        let room = SAMPLES_PER_CELL.saturating_sub(self.samples.len());
        self.samples.extend(later.samples.drain(..).take(room));
    }
}

/// The cells, and then what merging or freeing them touches.
fn prefetch_all(cells: SmallVec<[&Cell; 2 * BATCH]>) {
    cells.iter().for_each(|&cell| prefetch(cell));
    for cell in cells {
        cell.times.prefetch();
        cell.rows.iter().take(1).for_each(Values::prefetch);
        cell.samples.iter().take(1).filter_map(|sample| sample.text.as_bytes().first()).for_each(prefetch);
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cells {
    /// By a hash of what identifies each.
    by_key: HashMap<u64, Box<Cell>>,
    overflow: BTreeMap<Topic, Cell>,
}

impl Cells {
    pub fn len(&self) -> usize {
        self.by_key.len()
    }

    /// In the order of the input.
    pub fn sorted(&self) -> Vec<&Cell> {
        let mut cells: Vec<_> = self.by_key.iter().map(|(key, cell)| (cell.first_at, *key, &**cell)).collect();
        cells.sort_unstable_by_key(|(at, key, _)| (*at, *key));
        cells.into_iter().map(|(.., cell)| cell).chain(self.overflow.values()).collect()
    }

    pub(super) fn get_or_add(&mut self, key: u64, new: impl FnOnce() -> Cell) -> &mut Cell {
        self.make_room();
        self.by_key.entry(key).or_insert_with(|| Box::new(new()))
    }

    pub(super) fn merge(&mut self, later: Self) {
        let mut cells = later.by_key.into_iter();
        while cells.len() > 0 {
            let batch: SmallVec<[_; BATCH]> = cells.by_ref().take(BATCH).collect();
            let pairs = batch.iter().flat_map(|(key, cell)| self.by_key.get(key).into_iter().chain([cell]));
            prefetch_all(pairs.map(Box::as_ref).collect());
            batch.into_iter().for_each(|(key, cell)| self.merge_one(key, cell));
        }
        later.overflow.into_values().for_each(|mut cell| self.fold(&mut cell));
        self.overflow.values_mut().flat_map(|cell| &mut cell.samples).for_each(Sample::shorten);
        self.make_room();
    }

    fn merge_one(&mut self, key: u64, mut cell: Box<Cell>) {
        let kept = match self.by_key.entry(key) {
            Entry::Occupied(known) => {
                let known = known.into_mut();
                known.merge(&mut cell);
                known
            }
            Entry::Vacant(place) => place.insert(cell),
        };
        kept.samples.iter_mut().for_each(Sample::shorten);
    }

    /// Keeps the newest cells of every topic, so that a new fault is still seen whole after days of old ones.
    fn make_room(&mut self) {
        if self.by_key.len() <= MOST_CELLS {
            return;
        }
        let mut by_topic = HashMap::<Topic, Vec<_>>::default();
        for (key, cell) in &self.by_key {
            by_topic.entry(cell.topic).or_default().push((std::cmp::Reverse(cell.last_at), *key));
        }
        let mut by_age = Vec::with_capacity(self.by_key.len());
        for mut cells in by_topic.into_values() {
            cells.sort_unstable();
            by_age.extend(cells.into_iter().enumerate().map(|(rank, (_, key))| (rank, key)));
        }
        by_age.sort_unstable();
        for oldest in by_age[MOST_CELLS / 2..].rchunks(BATCH) {
            let batch: SmallVec<[_; BATCH]> =
                oldest.iter().rev().filter_map(|(_, key)| self.by_key.remove(key)).collect();
            prefetch_all(batch.iter().map(Box::as_ref).collect());
            batch.into_iter().for_each(|mut cell| self.fold(&mut cell));
        }
    }

    fn fold(&mut self, cell: &mut Cell) {
        match self.overflow.get_mut(&cell.topic) {
            Some(overflow) => overflow.absorb(cell),
            None => drop(self.overflow.insert(cell.topic, Cell { is_overflow: true, ..cell.clone() })),
        }
    }
}
