//! A long list that only grows, kept compressed. The paths in a bundle shrink to about a tenth.

use std::cell::RefCell;
use std::io::Read;
use std::sync::Arc;

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::packed::{pack, unpack};
use super::{Weigh, allocation};

const PER_BLOCK: usize = 128;

#[derive(Clone, Debug)]
pub(crate) struct Shelf<T> {
    blocks: Vec<Arc<[u8]>>,
    weight: usize,
    /// Too few to fill a block.
    newest: Vec<T>,
    /// The block that was read last, with its number.
    opened: RefCell<Option<(usize, Vec<T>)>>,
}

fn read_all(mut coder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    coder.read_to_end(&mut bytes).expect("deflate cannot fail in memory, on its own output");
    bytes
}

fn open<T: DeserializeOwned>(block: &[u8]) -> Vec<T> {
    unpack(&read_all(DeflateDecoder::new(block)))
}

impl<T: Clone + Serialize + DeserializeOwned> Shelf<T> {
    pub fn push(&mut self, item: T) {
        self.newest.push(item);
        if self.newest.len() == PER_BLOCK {
            let block = read_all(DeflateEncoder::new(&pack(&self.newest)[..], Compression::new(2)));
            self.weight += allocation(block.len());
            self.blocks.push(block.into());
            self.newest.clear();
        }
    }

    /// Quick if the last one asked for was near.
    pub fn get(&self, index: usize) -> Option<T> {
        let number = index / PER_BLOCK;
        let Some(block) = self.blocks.get(number) else {
            return self.newest.get(index - self.blocks.len() * PER_BLOCK).cloned();
        };
        let mut opened = self.opened.borrow_mut();
        opened.take_if(|(known, _)| *known != number);
        opened.get_or_insert_with(|| (number, open(block))).1.get(index % PER_BLOCK).cloned()
    }

    pub fn iter(&self) -> impl Iterator<Item = T> {
        self.blocks.iter().flat_map(|block| open(block)).chain(self.newest.iter().cloned())
    }
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { blocks: Vec::new(), weight: 0, newest: Vec::new(), opened: RefCell::default() }
    }
}

impl<T: Clone + Serialize + DeserializeOwned> FromIterator<T> for Shelf<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut shelf = Self::default();
        items.into_iter().for_each(|item| shelf.push(item));
        shelf
    }
}

/// Of its full blocks.
impl<T> Weigh for Shelf<T> {
    fn weight(&self) -> usize {
        self.weight
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_come_back_in_any_order_from_a_fraction_of_their_size() {
        for count in [0, 1, PER_BLOCK, 5 * PER_BLOCK + 1] {
            let paths: Vec<_> = (0..count).map(|n| format!("bundle/namespaces/shop/pods/web-{n}/app/logs")).collect();
            let shelf: Shelf<String> = paths.iter().cloned().collect();
            assert_eq!(shelf.iter().collect::<Vec<_>>(), paths);
            for index in (0..count + 2 * PER_BLOCK).flat_map(|index| [index, index / 3]) {
                assert_eq!(shelf.get(index).as_ref(), paths.get(index));
            }
            assert!(shelf.weight() <= paths.concat().len() / 8);
        }
    }
}
