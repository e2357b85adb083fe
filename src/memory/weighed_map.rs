//! A sorted map that knows its weight.

use std::collections::{BTreeMap, btree_map};
use std::ops::Deref;

use super::Weigh;

#[derive(Clone, Debug)]
pub(crate) struct WeighedMap<K, V> {
    entries: BTreeMap<K, V>,
    weight: usize,
}

impl<K: Ord + Weigh, V: Weigh> WeighedMap<K, V> {
    /// Keys that come in order leave the tree's nodes half empty.
    const PER_ENTRY: usize = 2 * size_of::<(K, V)>();

    pub fn insert(&mut self, key: K, value: V) {
        let of_key = Self::PER_ENTRY + key.weight();
        self.weight += of_key + value.weight();
        if let Some(replaced) = self.entries.insert(key, value) {
            self.weight -= of_key + replaced.weight();
        }
    }

    pub fn remove(&mut self, key: &K) {
        self.weight -= self.entries.remove_entry(key).map_or(0, |entry| Self::PER_ENTRY + entry.weight());
    }

    pub fn pop_first(&mut self) -> Option<(K, V)> {
        self.entries.pop_first().inspect(|entry| self.weight -= Self::PER_ENTRY + entry.weight())
    }

    pub fn pop_last(&mut self) -> Option<(K, V)> {
        self.entries.pop_last().inspect(|entry| self.weight -= Self::PER_ENTRY + entry.weight())
    }
}

impl<K, V> Default for WeighedMap<K, V> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), weight: 0 }
    }
}

impl<K, V> Deref for WeighedMap<K, V> {
    type Target = BTreeMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

impl<K, V> IntoIterator for WeighedMap<K, V> {
    type Item = (K, V);
    type IntoIter = btree_map::IntoIter<K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl<K, V> Weigh for WeighedMap<K, V> {
    fn weight(&self) -> usize {
        self.weight
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_weight_is_that_of_what_it_holds_now() {
        let (mut map, mut fresh) = (WeighedMap::default(), WeighedMap::default());
        for (key, length) in [("a", 9), ("b", 5000), ("c", 70), ("b", 300), ("d", 1)] {
            map.insert(key.to_owned(), "x".repeat(length));
        }
        map.remove(&"c".to_owned());
        map.pop_first();
        map.pop_last();
        fresh.insert("b".to_owned(), "x".repeat(300));
        assert_eq!(map.weight(), fresh.weight());
        assert!((300..600).contains(&map.weight()));
    }
}
