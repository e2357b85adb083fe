//! All the groups of hits, up to a limit.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{HitGroup, Sample, Topic};

/// Kubernetes supports 150,000 pods, and each makes about four groups: the events of its start, or else its trouble.
pub(crate) const MOST_HIT_GROUPS: usize = 1_000_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct HitGroups {
    /// Each with its key, a hash of what identifies it, in the order that they were added.
    groups: Vec<(u64, HitGroup)>,
    index_by_key: HashMap<u64, usize>,
    /// The groups that came past the limit, added up by topic.
    overflow: BTreeMap<Topic, HitGroup>,
}

impl HitGroups {
    /// In the order of the input.
    pub fn sorted(&self) -> Vec<&HitGroup> {
        let mut groups: Vec<_> = self.groups.iter().collect();
        groups.sort_unstable_by_key(|(key, group)| (group.first_at, *key));
        groups.into_iter().map(|(_, group)| group).chain(self.overflow.values()).collect()
    }

    pub(super) fn samples(&self) -> impl Iterator<Item = &Sample> {
        let groups = self.groups.iter().map(|(_, group)| group).chain(self.overflow.values());
        groups.flat_map(|group| group.first.iter().chain(group.latest.as_ref().map(|latest| &latest.0)))
    }

    pub fn overflowed(&self) -> bool {
        !self.overflow.is_empty()
    }

    /// For the hits of one chunk of input. The limit applies when they are merged.
    pub(super) fn get_or_insert_with(&mut self, key: u64, new: impl FnOnce() -> HitGroup) -> &mut HitGroup {
        let index = *self.index_by_key.entry(key).or_insert_with(|| {
            self.groups.push((key, HitGroup { key, ..new() }));
            self.groups.len() - 1
        });
        &mut self.groups[index].1
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.merge_up_to(MOST_HIT_GROUPS, later);
    }

    fn merge_up_to(&mut self, limit: usize, later: Self) {
        for (key, group) in later.groups {
            match self.index_by_key.get(&key) {
                Some(&index) => {
                    let known = &mut self.groups[index].1;
                    known.merge(group);
                    known.shorten_samples();
                }
                None if self.groups.len() < limit => self.get_or_insert_with(key, || group).shorten_samples(),
                None => self.add_to_overflow(group),
            }
        }
        later.overflow.into_values().for_each(|group| self.add_to_overflow(group));
        self.overflow.values_mut().for_each(HitGroup::shorten_samples);
    }

    fn add_to_overflow(&mut self, group: HitGroup) {
        match self.overflow.get_mut(&group.topic) {
            Some(overflow) => overflow.absorb(group),
            None => drop(self.overflow.insert(group.topic, HitGroup { is_overflow: true, ..group })),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Location, Record};

    #[test]
    fn hits_past_the_limit_are_counted_together_by_signature() {
        let (mut all, mut chunk) = (HitGroups::default(), HitGroups::default());
        for (key, signature) in [(1, 7), (2, 7), (3, 7), (4, 7), (1, 7), (5, 8), (6, 7)] {
            let record = Record::default();
            let new = || HitGroup::new(Topic::Fault(signature, None), Location::default(), &record);
            chunk.get_or_insert_with(key, new).add(&record);
        }
        all.merge_up_to(2, chunk);
        let counts: Vec<_> = all.sorted().iter().map(|group| (group.count, group.is_overflow)).collect();
        assert_eq!(counts, [(2, false), (1, false), (3, true), (1, true)]);
        assert!(all.overflowed());
    }
}
