//! What the input has said about objects so far.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::object::Object;
use crate::model::{ObjectRef, Stamp};

/// The reasons and messages of an object's events that a check may rest on.
pub(crate) type Clues = BTreeSet<(String, String)>;

/// A list that holds every object of a kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Listing {
    pub kind: String,
    pub scope: Scope,
    /// No command vouches for it: it is only a table.
    pub presumed: bool,
    /// It starts on the first line.
    pub opens_source: bool,
    pub source: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Everywhere,
    Namespace(String),
    /// One namespace, which the output does not name.
    Unnamed,
}

/// The inventories of consecutive stretches of input merge into that of the whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inventory {
    /// By source and object. Sources stay apart, so that their order does not matter.
    pub(super) sightings: BTreeMap<(u32, ObjectRef), Arc<Object>>,
    pub(super) clues: BTreeMap<ObjectRef, Clues>,
    pub(super) listings: BTreeSet<Listing>,
    pub newest: Option<Stamp>,
}

impl Inventory {
    pub fn add(&mut self, id: &ObjectRef, object: &Object) {
        self.add_sighting((object.at.source, id.clone()), Arc::new(object.clone()));
    }

    fn add_sighting(&mut self, key: (u32, ObjectRef), object: Arc<Object>) {
        match self.sightings.get_mut(&key) {
            Some(known) => Arc::make_mut(known).update(Arc::unwrap_or_clone(object)),
            None => drop(self.sightings.insert(key, object)),
        }
    }

    pub fn add_listing(&mut self, listing: &Listing) {
        self.listings.insert(listing.clone());
    }

    /// Keeps an event if a check may rest on it.
    pub fn add_event(&mut self, id: &ObjectRef, reason: &str, message: &str) {
        const LONGEST_MESSAGE: usize = 600;
        let is_clue = match reason {
            "Unhealthy" | "NodeNotReady" | "FailedScheduling" | "FailedCreate" | "FailedToRetrieveImagePullSecret" => {
                true
            }
            "ProvisioningFailed" | "ExternalProvisioning" | "WaitForFirstConsumer" | "WaitForPodScheduled" => true,
            "Failed" => ["authoriz", "access denied", "Forbidden"].iter().any(|words| message.contains(words)),
            "Killing" => message.contains("probe"),
            _ => false,
        };
        if is_clue {
            self.add_clues(id.clone(), [(reason.to_owned(), message.chars().take(LONGEST_MESSAGE).collect())].into());
        }
    }

    fn add_clues(&mut self, id: ObjectRef, clues: Clues) {
        const MOST_PER_OBJECT: usize = 12;
        let known = self.clues.entry(id).or_default();
        known.extend(clues);
        while known.len() > MOST_PER_OBJECT {
            known.pop_last();
        }
    }

    /// Notes a time that an object mentions as past.
    /// The namespace of each object that has one.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.sightings.keys().filter_map(|(_, id)| id.namespace.as_deref())
    }

    pub fn add_time(&mut self, time: Option<Stamp>) {
        self.newest = self.newest.max(time);
    }

    pub fn merge(&mut self, later: Self) {
        later.sightings.into_iter().for_each(|(key, object)| self.add_sighting(key, object));
        later.clues.into_iter().for_each(|(id, clues)| self.add_clues(id, clues));
        self.listings.extend(later.listings);
        self.add_time(later.newest);
    }

    pub(super) fn has_several_sources(&self) -> bool {
        let mut sources = self.sightings.keys().map(|(source, _)| source);
        sources.next().zip(sources.next_back()).is_some_and(|(first, last)| first != last)
    }
}
