//! Puts together what several sources say about one object.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Inventory;
use super::{Known, Object};
use crate::model::ObjectRef;

/// Works out the namespace that tables leave out, from the sources that name it. `None` stands for several.
#[derive(Default)]
pub(crate) struct Namespaces {
    /// By kind and name, for the objects that lack one somewhere.
    of_object: BTreeMap<ObjectRef, Option<String>>,
    /// Where the rows of a source that were seen elsewhere are.
    of_source: BTreeMap<u32, Option<String>>,
}

fn note<K: Ord>(known: &mut BTreeMap<K, Option<String>>, key: K, namespace: String) {
    known.entry(key).and_modify(|sole| drop(sole.take_if(|sole| *sole != namespace))).or_insert(Some(namespace));
}

impl Namespaces {
    pub fn new(inventory: &Inventory) -> Self {
        let ids = || inventory.sightings.keys().map(|(_, id)| id).chain(inventory.clues.keys()).cloned();
        let mut unplaced: Vec<_> = ids().filter(ObjectRef::lacks_namespace).collect();
        let mut found = Self::default();
        if unplaced.is_empty() {
            return found;
        }
        unplaced.sort_unstable();
        for mut id in ids() {
            if let Some(namespace) = id.namespace.take().filter(|_| unplaced.binary_search(&id).is_ok()) {
                note(&mut found.of_object, id, namespace);
            }
        }
        for (source, id) in inventory.sightings.keys() {
            if let Some(Some(namespace)) = found.of_object.get(id) {
                note(&mut found.of_source, *source, namespace.clone());
            }
        }
        found
    }

    pub fn of_source(&self, source: u32) -> Option<&str> {
        self.of_source.get(&source)?.as_deref()
    }

    pub fn locate(&self, id: ObjectRef, source: Option<u32>) -> ObjectRef {
        if !id.lacks_namespace() {
            return id;
        }
        let namespace = self.of_object.get(&id).and_then(Option::as_deref).or_else(|| self.of_source(source?));
        ObjectRef { namespace: namespace.map(str::to_owned), ..id }
    }
}

/// Each object once, sorted by kind, namespace and name.
pub(crate) fn combine_all(inventory: &Inventory, namespaces: &Namespaces) -> Vec<Known> {
    let located =
        inventory.sightings.iter().map(|((source, id), object)| (namespaces.locate(id.clone(), Some(*source)), object));
    let mut located: Vec<_> = located.collect();
    located.sort_by(|a, b| a.0.cmp(&b.0));
    let mut known = Vec::with_capacity(located.len());
    let mut located = located.into_iter().peekable();
    while let Some((id, first)) = located.next() {
        let more =
            std::iter::from_fn(|| located.next_if(|(next, _)| *next == id)).map(|(_, object)| Object::clone(object));
        let object = combine(first, more.collect());
        known.push(Known { id, object });
    }
    known
}

/// Within a source the later line wins. Sources have no order, so between them the worse state wins.
fn combine(first: &Arc<Object>, mut sightings: Vec<Object>) -> Arc<Object> {
    if sightings.is_empty() {
        return first.clone();
    }
    sightings.insert(0, Object::clone(first));
    sightings.sort_by_key(|object| object.at);
    sightings.dedup_by(|later, earlier| {
        let is_same_source = earlier.at.source == later.at.source;
        if is_same_source {
            earlier.update(std::mem::take(later));
        }
        is_same_source
    });
    sightings.sort_unstable_by(|a, b| a.health.cmp(&b.health).then_with(|| a.cmp(b)));
    let mut whole = Object::default();
    sightings.into_iter().for_each(|object| whole.update(object));
    Arc::new(whole)
}
