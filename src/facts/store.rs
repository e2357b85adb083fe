//! What the input has said about objects so far, packed until it is compared.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::object::Object;
use super::weight::weight;
use crate::memory::{Packed, Weigh, WeighedMap};
use crate::model::ObjectRef;

/// What the objects may take once they are unpacked and indexed, from all sources together.
const MEMORY_FOR_OBJECTS: usize = 64 << 20;
/// What the indexes spend on each object.
const INDEX_WEIGHT: usize = 740;
const MOST_LISTINGS: usize = 50_000;
const MOST_CLUES_PER_OBJECT: usize = 12;
const MOST_OBJECTS_WITH_CLUES: usize = 5_000;
const MEMORY_FOR_CLUES: usize = 8 << 20;

/// The reasons and messages of an object's events that may bear out a conclusion.
pub(super) type Clues = BTreeSet<(String, String)>;

/// A list that holds every object of a kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub kind: String,
    pub scope: Scope,
    /// No command vouches for it: it is only a table.
    pub presumed: bool,
    /// It starts on the first line.
    pub opens_source: bool,
    pub source: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Scope {
    Everywhere,
    Namespace(String),
    /// One namespace, which the output does not name.
    Unnamed,
}

/// What one source says about one object.
#[derive(Clone, Debug)]
pub(super) struct Sighting {
    pub object: Packed<Object>,
    /// Its share of [`MEMORY_FOR_OBJECTS`].
    unpacked_weight: usize,
}

impl Sighting {
    fn new(id: &ObjectRef, object: &Object) -> Self {
        // Each index holds a copy of the name.
        Self { object: Packed::new(object), unpacked_weight: INDEX_WEIGHT + 4 * id.weight() + weight(object) }
    }
}

impl Weigh for Sighting {
    fn weight(&self) -> usize {
        self.object.weight()
    }
}

/// A source and an object. Sources stay apart until they are compared, so that their order does not matter.
type Seen = (u32, Packed<ObjectRef>);

#[derive(Clone, Debug, Default)]
pub(super) struct Store {
    sightings: WeighedMap<Seen, Sighting>,
    unpacked_weight: usize,
    clues: WeighedMap<ObjectRef, Packed<Clues>>,
    listings: WeighedMap<Packed<Listing>, ()>,
    /// Objects were dropped, so nothing follows from absence.
    pub overflowed: bool,
    pub has_dropped_clues: bool,
}

impl Store {
    pub fn sightings(&self) -> impl Iterator<Item = (ObjectRef, u32, &Packed<Object>)> {
        self.sightings.iter().map(|((source, id), sighting)| (id.unpack(), *source, &sighting.object))
    }

    pub fn has_several_sources(&self) -> bool {
        let mut sources = self.sightings.keys().map(|(source, _)| source);
        sources.next().zip(sources.next_back()).is_some_and(|(first, last)| first != last)
    }

    pub fn clues(&self) -> impl Iterator<Item = (ObjectRef, &Packed<Clues>)> {
        self.clues.iter().map(|(id, clues)| (id.clone(), clues))
    }

    pub fn listings(&self) -> impl Iterator<Item = Listing> {
        self.listings.keys().map(Packed::unpack)
    }

    pub fn add(&mut self, id: &ObjectRef, object: &Object) {
        self.add_sighting((object.at.source, Packed::new(id)), Sighting::new(id, object));
    }

    fn add_sighting(&mut self, seen: Seen, mut sighting: Sighting) {
        let mut replaced = 0;
        if let Some(known) = self.sightings.get(&seen) {
            let mut object = known.object.unpack();
            object.update(sighting.object.unpack());
            (sighting, replaced) = (Sighting::new(&seen.1.unpack(), &object), known.unpacked_weight);
        }
        if self.unpacked_weight >= MEMORY_FOR_OBJECTS && sighting.unpacked_weight > replaced {
            // What was known is out of date.
            self.sightings.remove(&seen);
            self.unpacked_weight -= replaced;
            self.overflowed = true;
        } else {
            self.unpacked_weight = self.unpacked_weight + sighting.unpacked_weight - replaced;
            self.sightings.insert(seen, sighting);
        }
    }

    pub fn add_listing(&mut self, listing: Packed<Listing>) {
        if self.listings.len() < MOST_LISTINGS {
            self.listings.insert(listing, ());
        }
    }

    /// Dropping the last by kind and name keeps the same ones in any order, and those of nodes and claims before pods'.
    pub fn add_clues(&mut self, id: ObjectRef, mut clues: Packed<Clues>) {
        if let Some(known) = self.clues.get(&id) {
            let mut all = known.unpack();
            all.extend(clues.unpack());
            clues = Packed::new(&all.into_iter().take(MOST_CLUES_PER_OBJECT).collect());
        }
        self.clues.insert(id, clues);
        while self.clues.len() > MOST_OBJECTS_WITH_CLUES || self.clues.weight() > MEMORY_FOR_CLUES {
            self.drop_last_clues();
        }
    }

    fn drop_last_clues(&mut self) {
        self.clues.pop_last();
        self.has_dropped_clues = true;
    }

    pub fn merge(&mut self, later: Self) {
        later.sightings.into_iter().for_each(|(seen, sighting)| self.add_sighting(seen, sighting));
        later.clues.into_iter().for_each(|(id, clues)| self.add_clues(id, clues));
        later.listings.into_iter().for_each(|(listing, ())| self.add_listing(listing));
        self.overflowed |= later.overflowed;
        self.has_dropped_clues |= later.has_dropped_clues;
    }

    /// Gives up a quarter of its weight, from the heaviest part. The objects that go are those of the latest sources.
    pub fn shrink(&mut self) {
        let target = self.weight() / 4 * 3;
        while self.weight() > target {
            if self.sightings.weight() >= self.clues.weight().max(self.listings.weight()) {
                self.unpacked_weight -= self.sightings.pop_last().map_or(0, |(_, dropped)| dropped.unpacked_weight);
                self.overflowed = true;
            } else if self.clues.weight() >= self.listings.weight() {
                self.drop_last_clues();
            } else {
                self.listings.pop_last();
            }
        }
    }
}

impl Weigh for Store {
    fn weight(&self) -> usize {
        self.sightings.weight() + self.clues.weight() + self.listings.weight()
    }
}
