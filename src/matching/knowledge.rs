//! What the threads of one scan learn about its input, shared so that none repeats another's work.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::{HashMap, HashSet};

use super::Index;
use super::prefilter::Tuning;
use super::reading::Reading;
use super::shape::{Shape, Shapes};

/// At most about this much memory goes to one set of readings.
const MOST_BYTES: usize = 8 << 20;

/// A reading, and the last exact texts that it was true of if other digits could change it.
pub(super) type Remembered<'a> = (Arc<Reading<'a>>, Option<Box<[Shape; 4]>>);

/// All are forgotten when there are too many.
#[derive(Debug, Default)]
pub(super) struct Readings<'a> {
    pub by_shape: HashMap<Shape, Remembered<'a>>,
    /// Shapes that differ only in a name have equal readings. One serves them all, and so stays in the cache.
    distinct: HashSet<Arc<Reading<'a>>>,
    bytes: usize,
    /// How many times they have been forgotten.
    pub era: u64,
}

impl<'a> Readings<'a> {
    pub fn add(&mut self, shape: Shape, remembered: Remembered<'a>) {
        self.bytes += remembered.0.bytes();
        if self.bytes >= MOST_BYTES {
            *self = Self { era: self.era + 1, ..Self::default() };
        }
        self.by_shape.insert(shape, remembered);
    }

    pub fn share(&mut self, shape: Shape, reading: Reading<'a>, confirmed: Option<Shape>) -> Remembered<'a> {
        let reading = self.distinct.get(&reading).cloned().unwrap_or_else(|| {
            let new = Arc::new(reading);
            self.distinct.insert(new.clone());
            new
        });
        let remembered = (reading, confirmed.map(|text| Box::new([text; 4])));
        self.add(shape, remembered.clone());
        remembered
    }

    /// A thread forgets its own when the shared ones begin a new era, or it would keep a set of its own alive.
    pub fn enter(&mut self, era: u64) {
        if self.era < era {
            *self = Self { era, ..Self::default() };
        }
    }
}

#[derive(Debug)]
pub(crate) struct Knowledge<'a> {
    pub index: &'a Index,
    /// Without shortcuts every line is decoded and no reading is reused, which must give the same result.
    pub takes_shortcuts: bool,
    pub(super) shapes: Shapes,
    pub(super) tuning: Mutex<Tuning>,
    readings: Mutex<Readings<'a>>,
}

impl<'a> Knowledge<'a> {
    pub fn new(index: &'a Index, takes_shortcuts: bool) -> Self {
        let (shapes, tuning, readings) = Default::default();
        Self { index, takes_shortcuts, shapes, tuning, readings }
    }

    pub fn forget_readings(&self) {
        *self.readings() = Readings::default();
    }

    pub(super) fn readings(&self) -> MutexGuard<'_, Readings<'a>> {
        self.readings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
