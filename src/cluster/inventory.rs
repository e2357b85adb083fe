//! What the input has said about objects so far.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::rollout::{ReleaseRevision, Releases};
use super::{Listing, Object};
use crate::model::{ObjectRef, Stamp};

/// An event that a check may rest on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Clue {
    pub reason: &'static str,
    pub message: String,
    /// How often it happened; 0 if the format does not say.
    pub count: u64,
}

const CLUE_REASONS: [&str; 11] = [
    "ExternalProvisioning",
    "Failed",
    "FailedCreate",
    "FailedScheduling",
    "FailedToRetrieveImagePullSecret",
    "Killing",
    "NodeNotReady",
    "ProvisioningFailed",
    "Unhealthy",
    "WaitForFirstConsumer",
    "WaitForPodScheduled",
];

/// The inventories of consecutive stretches of input merge into that of the whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inventory {
    /// By source and object. Sources stay apart, so that their order does not matter.
    pub(super) sightings: BTreeMap<(u32, ObjectRef), Arc<Object>>,
    /// Each object's, sorted by reason and message.
    pub(super) clues: BTreeMap<ObjectRef, Vec<Clue>>,
    pub(super) listings: BTreeSet<Listing>,
    /// Of the sources that hold a listing.
    pub(super) paths: BTreeMap<u32, String>,
    pub(super) releases: Releases,
    pub newest: Option<Stamp>,
}

impl Inventory {
    pub fn add(&mut self, id: ObjectRef, object: Object) {
        self.add_sighting((object.at.source, id), Arc::new(object));
    }

    fn add_sighting(&mut self, key: (u32, ObjectRef), object: Arc<Object>) {
        match self.sightings.get_mut(&key) {
            Some(known) => Arc::make_mut(known).update(Arc::unwrap_or_clone(object)),
            None => drop(self.sightings.insert(key, object)),
        }
    }

    pub fn add_release(&mut self, namespace: Option<String>, name: Option<String>, revision: ReleaseRevision) {
        self.releases.entry((namespace, name)).or_default().insert(revision);
    }

    pub fn add_listing(&mut self, listing: Listing) {
        self.listings.insert(listing);
    }

    /// Keeps an event if a check may rest on it.
    pub fn add_event(&mut self, id: &ObjectRef, reason: &str, message: &str, count: u64) {
        const LONGEST_MESSAGE: usize = 600;
        let is_clue = match reason {
            "Failed" => message.contains("pull"),
            "Killing" => message.contains("probe"),
            _ => true,
        };
        if let Some(reason) = CLUE_REASONS.into_iter().find(|known| is_clue && *known == reason) {
            let clue = Clue { reason, message: message.chars().take(LONGEST_MESSAGE).collect(), count };
            add_clue(self.clues.entry(id.clone()).or_default(), clue);
        }
    }

    /// The namespace of each object that has one.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.sightings.keys().filter_map(|(_, id)| id.namespace.as_deref())
    }

    /// Notes a time that an object mentions as past.
    pub fn add_time(&mut self, time: Option<Stamp>) {
        self.newest = self.newest.max(time);
    }

    /// Notes where each list was found, since a bundle's layout may show that it is complete.
    pub fn add_paths(&mut self, path_of: impl Fn(u32) -> String) {
        for Listing { source, .. } in &self.listings {
            self.paths.entry(*source).or_insert_with(|| path_of(*source));
        }
    }

    pub fn merge(&mut self, later: Self) {
        later.sightings.into_iter().for_each(|(key, object)| self.add_sighting(key, object));
        for (id, clues) in later.clues {
            let known = self.clues.entry(id).or_default();
            clues.into_iter().for_each(|clue| add_clue(known, clue));
        }
        for (release, history) in later.releases {
            self.releases.entry(release).or_default().extend(history);
        }
        self.listings.extend(later.listings);
        self.paths.extend(later.paths);
        self.add_time(later.newest);
    }
}

/// Messages may differ in a port or a pod's name, so only the first few by spelling are kept, in any order of arrival.
pub(super) fn add_clue(clues: &mut Vec<Clue>, clue: Clue) {
    const MOST_PER_REASON: usize = 12;
    let reason = clue.reason;
    match clues.binary_search_by(|known| (known.reason, &known.message).cmp(&(reason, &clue.message))) {
        // A description and a list of events show the same event, so counts do not add up.
        Ok(place) => clues[place].count = clues[place].count.max(clue.count),
        Err(place) => clues.insert(place, clue),
    }
    let surplus = clues.partition_point(|known| known.reason < reason) + MOST_PER_REASON;
    if clues.get(surplus).is_some_and(|known| known.reason == reason) {
        clues.remove(surplus);
    }
}
