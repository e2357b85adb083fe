//! Hits that are so far the only one of their cell, packed end to end.
//!
//! In a storm about thousands of pods most of a chunk's cells would hold one hit, and be freed on another thread as soon
//! as they are merged. Making them would cost more than matching their lines.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Cell, Sample, Topic};
use crate::matching::{Hit, Values};
use crate::memory::Weigh;
use crate::model::{Level, Location, Origin, Record, RecordKind, Stamp};

#[derive(Clone, Debug)]
pub(super) struct LoneHit {
    pub key: u64,
    /// It has had company since, and is counted in a cell.
    is_taken: bool,
    hit: Hit,
    stream: Location,
    at: Location,
    time: Option<Stamp>,
    level: Option<Level>,
    origin: usize,
    text: Range<usize>,
    /// Their text follows the record's.
    values_end: usize,
    value_places: Range<usize>,
}

/// One hit's record and values. Its buffers are reused from hit to hit.
#[derive(Default)]
pub(super) struct Unpacked {
    record: Record,
    values: Values,
}

impl LoneHit {
    pub fn empty_cell(&self, unpacked: &Unpacked) -> Cell {
        Cell::new(Topic::Fault(self.hit.signature, self.hit.reason), self.stream, &unpacked.record)
    }

    pub fn add_to(&self, cell: &mut Cell, Unpacked { record, values }: &Unpacked) {
        cell.add(record);
        if cell.wants_row(values) {
            cell.add_row(values.clone());
        }
        cell.add_sample(&self.hit, || Sample::whole(record, self.hit.span.clone(), self.hit.reason_span.clone()));
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct LoneHits {
    hits: Vec<LoneHit>,
    /// Those that are not taken.
    by_key: HashMap<u64, usize>,
    origins: Vec<Arc<Origin>>,
    text: String,
    value_places: Vec<[u32; 3]>,
}

impl Weigh for LoneHits {
    fn weight(&self) -> usize {
        self.hits.len() * (size_of::<LoneHit>() + size_of::<(u64, usize)>())
            + self.origins.len() * size_of::<Origin>()
            + self.text.len()
            + size_of_val(&self.value_places[..])
    }
}

impl LoneHits {
    pub fn len(&self) -> usize {
        self.by_key.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &LoneHit> {
        self.hits.iter().filter(|hit| !hit.is_taken)
    }

    /// False if its key is known, or it is more than a short log line. The values must need no shortening.
    pub fn add(&mut self, key: u64, stream: Location, record: &Record, values: &Values, hit: &Hit) -> bool {
        let &Record {
            kind: RecordKind::Log,
            object: None,
            age: None,
            first_time: None,
            repeats: 0,
            at,
            time,
            level,
            ..
        } = record
        else {
            return false;
        };
        let (Entry::Vacant(place), true) = (self.by_key.entry(key), Sample::can_be_whole(record)) else { return false };
        place.insert(self.hits.len());
        if self.origins.last().is_none_or(|last| !Arc::ptr_eq(last, &record.origin)) {
            self.origins.push(record.origin.clone());
        }
        let (text_start, places_start) = (self.text.len(), self.value_places.len());
        let (value_text, value_places) = values.as_parts();
        self.text.extend([&record.text, value_text]);
        self.value_places.extend_from_slice(value_places);
        self.hits.push(LoneHit {
            key,
            is_taken: false,
            hit: hit.clone(),
            stream,
            at,
            time,
            level,
            origin: self.origins.len() - 1,
            text: text_start..text_start + record.text.len(),
            values_end: self.text.len(),
            value_places: places_start..self.value_places.len(),
        });
        true
    }

    pub fn unpack(&self, hit: &LoneHit, Unpacked { record, values }: &mut Unpacked) {
        (record.at, record.time, record.level) = (hit.at, hit.time, hit.level);
        if !Arc::ptr_eq(&record.origin, &self.origins[hit.origin]) {
            record.origin = self.origins[hit.origin].clone();
        }
        self.text[hit.text.clone()].clone_into(&mut record.text);
        values.set_parts(&self.text[hit.text.end..hit.values_end], &self.value_places[hit.value_places.clone()]);
    }

    pub fn take_as_cell(&mut self, key: u64) -> Option<Cell> {
        let (place, mut unpacked) = (self.by_key.remove(&key)?, Unpacked::default());
        self.hits[place].is_taken = true;
        let hit = &self.hits[place];
        self.unpack(hit, &mut unpacked);
        let mut cell = hit.empty_cell(&unpacked);
        hit.add_to(&mut cell, &unpacked);
        Some(cell)
    }
}
