//! Finds objects by something other than their name, in little memory.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use foldhash::quality::RandomState;

#[derive(Clone, Copy, Debug, Hash)]
pub(crate) enum Key<'a> {
    /// Of a pod, or of a workload's pods.
    Label(&'a str, &'a str),
    /// Of a Service's name.
    Stem(&'a str),
    /// That a pod mounts; `None` if its spec is unknown.
    Claim(Option<&'a str>),
}

/// Each key's hash with the place of an object that has it. The seed is random, so no input can aim at a collision.
#[derive(Clone, Debug, Default)]
pub(crate) struct Postings {
    seed: RandomState,
    entries: Vec<(u64, usize)>,
}

impl Postings {
    pub fn add(&mut self, key: Key<'_>, place: usize) {
        self.entries.push((self.seed.hash_one(key), place));
    }

    /// Must come between the last `add` and the first `places`.
    pub fn sort(&mut self) {
        self.entries.sort_unstable();
    }

    /// In rising order.
    pub fn places(&self, key: Key<'_>, within: Range<usize>) -> impl ExactSizeIterator<Item = usize> + use<'_> {
        let hash = self.seed.hash_one(key);
        let from = |place| self.entries.partition_point(|entry| *entry < (hash, place));
        self.entries.get(from(within.start)..from(within.end)).unwrap_or_default().iter().map(|(_, place)| *place)
    }
}
