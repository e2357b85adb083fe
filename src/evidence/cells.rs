//! A bounded set of cells.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::lone::{LoneHits, Unpacked};
use super::{Cell, Sample, Topic};
use crate::cache::prefetch;
use crate::matching::{Hit, Values};
use crate::memory::Weigh;
use crate::model::{Location, Record};

/// Past this many cells, the crowded signatures have their oldest folded together.
const MOST_CELLS: usize = 8_000;
/// Cells lie scattered, and often in another core's cache, so this many are fetched together.
const BATCH: usize = 16;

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
    /// By a hash of what identifies each. A snapshot of the scan shares them.
    by_key: HashMap<u64, Arc<Cell>>,
    /// Those of other keys. Merging makes cells of them, so only a recorder's tally has any.
    lone: LoneHits,
    overflow: BTreeMap<Topic, Cell>,
    /// Of `by_key`.
    weight: usize,
    /// Of `overflow`.
    folded_weight: usize,
}

/// Less those that are folded already.
impl Weigh for Cells {
    fn weight(&self) -> usize {
        self.weight + self.lone.weight()
    }
}

/// Changes a cell, and the total that its weight is part of.
fn update(cell: &mut Cell, total: &mut usize, change: impl FnOnce(&mut Cell)) {
    *total -= cell.weight();
    change(cell);
    *total += cell.weight();
}

fn counted(cell: Cell, total: &mut usize) -> Arc<Cell> {
    *total += cell.weight();
    Arc::new(cell)
}

impl Cells {
    pub fn len(&self) -> usize {
        self.by_key.len() + self.lone.len()
    }

    /// In the order of the input.
    pub fn sorted(&self) -> Vec<&Cell> {
        let mut cells: Vec<_> = self.by_key.iter().map(|(key, cell)| (cell.first_at, *key, &**cell)).collect();
        cells.sort_unstable_by_key(|(at, key, _)| (*at, *key));
        cells.into_iter().map(|(.., cell)| cell).chain(self.overflow.values()).collect()
    }

    pub fn has_folded(&self) -> bool {
        !self.overflow.is_empty()
    }

    pub(super) fn folded_weight(&self) -> usize {
        self.folded_weight
    }

    pub(super) fn add(&mut self, key: u64, new: impl FnOnce() -> Cell, add: impl FnOnce(&mut Cell)) {
        self.make_room();
        let new = || counted(self.lone.take_as_cell(key).unwrap_or_else(new), &mut self.weight);
        update(Arc::make_mut(self.by_key.entry(key).or_insert_with(new)), &mut self.weight, add);
    }

    /// Does nothing, and returns false, unless the hit is an ordinary one and the first with its key.
    pub(super) fn add_lone(&mut self, key: u64, stream: Location, record: &Record, values: &Values, hit: &Hit) -> bool {
        self.make_room();
        !self.by_key.contains_key(&key) && self.lone.add(key, stream, record, values, hit)
    }

    pub(super) fn merge(&mut self, later: Self) {
        let mut cells = later.by_key.into_iter();
        while cells.len() > 0 {
            let batch: SmallVec<[_; BATCH]> = cells.by_ref().take(BATCH).collect();
            let pairs = batch.iter().flat_map(|(key, cell)| self.by_key.get(key).into_iter().chain([cell]));
            prefetch_all(pairs.map(Arc::as_ref).collect());
            batch.into_iter().for_each(|(key, cell)| self.merge_one(key, cell));
        }
        self.merge_lone(&later.lone);
        later.overflow.into_values().for_each(|mut cell| self.fold(&mut cell));
        self.overflow.values_mut().flat_map(|cell| &mut cell.samples).for_each(Sample::shorten);
        self.make_room();
    }

    fn merge_lone(&mut self, lone: &LoneHits) {
        let (mut hits, mut unpacked) = (lone.iter().peekable(), Unpacked::default());
        while hits.peek().is_some() {
            let batch: SmallVec<[_; BATCH]> = hits.by_ref().take(BATCH).collect();
            prefetch_all(batch.iter().filter_map(|hit| self.by_key.get(&hit.key)).map(Arc::as_ref).collect());
            for hit in batch {
                lone.unpack(hit, &mut unpacked);
                let new = || counted(hit.empty_cell(&unpacked), &mut self.weight);
                let cell = Arc::make_mut(self.by_key.entry(hit.key).or_insert_with(new));
                update(cell, &mut self.weight, |cell| hit.add_to(cell, &unpacked));
            }
        }
    }

    fn merge_one(&mut self, key: u64, mut cell: Arc<Cell>) {
        let kept = match self.by_key.entry(key) {
            Entry::Occupied(known) => {
                let known = known.into_mut();
                update(Arc::make_mut(known), &mut self.weight, |known| known.merge(Arc::make_mut(&mut cell)));
                known
            }
            Entry::Vacant(place) => {
                self.weight += Cell::weight(&cell);
                place.insert(cell)
            }
        };
        if kept.samples.iter().any(Sample::is_too_long) {
            Arc::make_mut(kept).samples.iter_mut().for_each(Sample::shorten);
        }
    }

    /// Keeps the newest cells of every topic, so that a new fault is still seen whole after days of old ones.
    fn make_room(&mut self) {
        if self.len() > MOST_CELLS {
            self.fold_all_but(MOST_CELLS / 2);
        }
    }

    /// Folds a quarter.
    pub(super) fn shrink(&mut self) {
        self.fold_all_but(self.len() / 4 * 3);
    }

    fn fold_all_but(&mut self, kept: usize) {
        let lone = std::mem::take(&mut self.lone);
        self.merge_lone(&lone);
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
        for oldest in by_age[kept..].rchunks(BATCH) {
            let batch: SmallVec<[_; BATCH]> =
                oldest.iter().rev().filter_map(|(_, key)| self.by_key.remove(key)).collect();
            prefetch_all(batch.iter().map(Arc::as_ref).collect());
            for mut cell in batch {
                self.weight -= Cell::weight(&cell);
                self.fold(Arc::make_mut(&mut cell));
            }
        }
    }

    fn fold(&mut self, cell: &mut Cell) {
        match self.overflow.get_mut(&cell.topic) {
            Some(overflow) => update(overflow, &mut self.folded_weight, |overflow| overflow.absorb(cell)),
            None => {
                cell.is_overflow = true;
                self.folded_weight += cell.weight();
                self.overflow.insert(cell.topic, cell.clone());
            }
        }
    }
}
