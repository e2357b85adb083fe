//! The hits of one signature about one thing in one log.

use std::sync::Arc;

use super::{Sample, Series};
use crate::matching::{Hit, Recovers, Values};
use crate::model::{Age, Level, Location, ObjectRef, Origin, Record, RecordKind};
use crate::signature::{ReasonId, SignatureId};

const ROWS_PER_GROUP: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Topic {
    Fault(SignatureId, Option<ReasonId>),
    Recovery(Recovers),
}

#[derive(Clone, Debug)]
pub(crate) struct HitGroup {
    /// A hash of what identifies it.
    pub key: u64,
    pub topic: Topic,
    /// Where its section starts.
    pub section: Location,
    pub kind: RecordKind,
    pub origin: Arc<Origin>,
    pub object: Option<ObjectRef>,
    /// Records.
    pub count: u64,
    /// Occurrences, counting those that an event sums up.
    pub repeats: u64,
    pub times: Series<u64>,
    pub age: Option<Age>,
    pub first_at: Location,
    pub last_at: Location,
    /// The first few distinct sets of values. They all agree on the values that identify the group.
    pub rows: Vec<Values>,
    /// Its first record, whose values are the first row. Recoveries keep none.
    pub first: Option<Sample>,
    /// Its last record with its values, if there is more than one.
    pub latest: Option<Box<(Sample, Values)>>,
    /// The other signatures that matched its first record.
    pub superseded: Vec<SignatureId>,
    /// One of its records was logged at fatal level.
    pub is_fatal: bool,
    /// It stands for many groups, whose subjects are no longer known.
    pub is_overflow: bool,
}

impl HitGroup {
    pub fn new(topic: Topic, section: Location, record: &Record) -> Self {
        Self {
            key: 0,
            topic,
            section,
            kind: record.kind,
            origin: record.origin.clone(),
            object: record.object.clone(),
            count: 0,
            repeats: 0,
            times: Series::default(),
            age: None,
            first_at: record.at,
            last_at: record.at,
            rows: Vec::new(),
            first: None,
            latest: None,
            superseded: Vec::new(),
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
        self.rows.len() < ROWS_PER_GROUP && self.rows.iter().all(|known| known != row)
    }

    pub(super) fn add_row(&mut self, row: Values) {
        if self.wants_row(&row) {
            // Most groups hold one row, and `push` would make room for four.
            self.rows.reserve_exact(1);
            self.rows.push(row);
        }
    }

    pub(super) fn add_sample(&mut self, hit: &Hit, sample: Sample, values: Values) {
        if self.first.is_none() {
            (self.first, self.superseded) = (Some(sample), hit.superseded.clone());
        } else {
            self.latest = Some(Box::new((sample, values)));
        }
    }

    pub(super) fn shorten_samples(&mut self) {
        self.first.iter_mut().chain(self.latest.as_mut().map(|latest| &mut latest.0)).for_each(Sample::shorten);
    }

    /// Merges a group about something else, keeping only the names that are true of both.
    pub(super) fn absorb(&mut self, mut other: Self) {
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

    pub(super) fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.is_fatal |= later.is_fatal;
        self.repeats = self.repeats.saturating_add(later.repeats);
        self.times.merge(&later.times);
        self.add_age(later.age);
        (self.first_at, self.last_at) = (self.first_at.min(later.first_at), self.last_at.max(later.last_at));
        let only = || Some(Box::new((later.first?, later.rows.first()?.clone())));
        self.latest = later.latest.or_else(only).or(self.latest.take());
        later.rows.into_iter().for_each(|row| self.add_row(row));
    }
}
