//! Every known object, found by its name, kind, namespace or address.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::graph::Graph;
use super::inventory::add_clue;
use super::lists::{self, Lists};
use super::pods::PodIndex;
use super::rollout::Releases;
use super::services::{HostIndex, LabelIndex};
use super::sightings::{self, Namespaces};
use super::{Basis, Clue, Health, Inventory, Known, Object, Scope};
use crate::model::{ObjectRef, Stamp};

/// The indexes hold places in `objects`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cluster {
    /// Sorted by kind, namespace and name.
    objects: Vec<Known>,
    by_name: HashMap<String, Vec<usize>>,
    by_address: HashMap<String, Vec<usize>>,
    /// By workload, and then by the object that they are about.
    clues: HashMap<ObjectRef, BTreeMap<ObjectRef, Vec<Clue>>>,
    lists: Lists,
    /// Those that some object is in.
    pub(super) namespaces: BTreeSet<String>,
    pub(super) pods: PodIndex,
    pub(super) unready_pods: Vec<usize>,
    pub(super) labels: LabelIndex,
    pub(super) hosts: HostIndex,
    pub(super) graph: Graph,
    pub(super) releases: Releases,
    newest: Option<Stamp>,
}

impl Cluster {
    /// Each step uses only what the steps before it have built.
    pub fn new(inventory: &Inventory) -> Self {
        let inferred = Namespaces::new(inventory);
        let objects = sightings::combine_all(inventory, &inferred);
        let mut cluster =
            Self { objects, newest: inventory.newest, releases: inventory.releases.clone(), ..Self::default() };
        for (place, known) in cluster.objects.iter().enumerate() {
            cluster.by_name.entry(known.id.name.clone()).or_default().push(place);
            cluster.namespaces.extend(known.id.namespace.clone());
            if let Some(address) = known.pod().address.as_deref().or(known.service().cluster_ip()) {
                cluster.by_address.entry(address.to_owned()).or_default().push(place);
            }
        }
        cluster.lists = lists::judge(inventory, &inferred, &cluster.namespaces);
        cluster.pods = PodIndex::new(&cluster);
        for (id, clues) in &inventory.clues {
            let id = cluster.find(id).map_or_else(|| inferred.locate(id.clone(), None), |known| known.id.clone());
            let workload = cluster.workload_of(&id);
            let known = cluster.clues.entry(workload).or_default().entry(id).or_default();
            clues.iter().for_each(|clue| add_clue(known, clue.clone()));
        }
        cluster.inherit_labels();
        cluster.mark_stranded_pods();
        cluster.mark_retried_runs();
        cluster.unready_pods =
            cluster.places_of("Pod").filter(|place| cluster.objects[*place].health == Health::NotReady).collect();
        cluster.labels = LabelIndex::new(&cluster);
        cluster.hosts = HostIndex::new(&cluster);
        cluster.graph = Graph::new(&cluster);
        cluster
    }

    pub(super) fn object_mut(&mut self, place: usize) -> &mut Object {
        Arc::make_mut(&mut self.objects[place].object)
    }

    pub(super) fn objects(&self) -> &[Known] {
        &self.objects
    }

    pub(super) fn at_places<'a>(&'a self, places: Option<&'a Vec<usize>>) -> impl Iterator<Item = &'a Known> + Clone {
        places.into_iter().flatten().map(|place| &self.objects[*place])
    }

    pub(super) fn has_name(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The object, or the only one that it may be.
    pub fn find(&self, id: &ObjectRef) -> Option<&Known> {
        match self.candidates(id) {
            [only] => self.objects.get(*only),
            several => self.objects.get(*several.first()?).filter(|known| known.id == *id),
        }
    }

    /// The places of the objects that `id` may be. If it has a namespace, only the best of them.
    fn candidates(&self, id: &ObjectRef) -> &[usize] {
        let named = self.by_name.get(&id.name).map_or(&[][..], Vec::as_slice);
        let of_kind = &named[named.partition_point(|&place| self.objects[place].id.kind < id.kind)..];
        let of_kind = &of_kind[..of_kind.partition_point(|&place| self.objects[place].id.kind == id.kind)];
        let within = |namespace: &Option<String>| {
            let at = of_kind.binary_search_by(|&place| self.objects[place].id.namespace.cmp(namespace)).ok()?;
            of_kind.get(at..=at)
        };
        if id.namespace.is_none() {
            of_kind
        } else {
            within(&id.namespace).or_else(|| within(&None)).unwrap_or_default()
        }
    }

    /// Fills in a missing namespace, if only one known object has that kind and name.
    pub fn locate(&self, id: &ObjectRef) -> ObjectRef {
        self.find(id).filter(|_| id.namespace.is_none()).map_or(id, |known| &known.id).clone()
    }

    /// An object in the same namespace as `neighbour`.
    pub fn beside(&self, neighbour: &ObjectRef, kind: &str, name: &str) -> Option<&Known> {
        self.find(&ObjectRef::new(kind, neighbour.namespace.as_deref(), name))
    }

    pub(super) fn places_of(&self, kind: &str) -> Range<usize> {
        let start = self.objects.partition_point(|known| *known.id.kind < *kind);
        start..self.objects.partition_point(|known| *known.id.kind <= *kind)
    }

    pub fn all(&self, kind: &str) -> &[Known] {
        self.objects.get(self.places_of(kind)).unwrap_or_default()
    }

    /// The places of the objects that [`Self::near`] gives.
    pub(super) fn places_near(&self, neighbour: &ObjectRef, kind: &str) -> [Range<usize>; 2] {
        let places = self.places_of(kind);
        let all = self.objects.get(places.clone()).unwrap_or_default();
        let from = |namespace: &Option<String>| places.start + all.partition_point(|k| k.id.namespace < *namespace);
        let up_to = |namespace: &Option<String>| places.start + all.partition_point(|k| k.id.namespace <= *namespace);
        match &neighbour.namespace {
            None => [places.clone(), 0..0],
            namespace => [places.start..up_to(&None), from(namespace)..up_to(namespace)],
        }
    }

    /// The objects of a kind that may be in the same namespace as `neighbour`.
    pub fn near(&self, neighbour: &ObjectRef, kind: &str) -> impl Iterator<Item = &Known> + Clone + use<'_> {
        let [first, second] =
            self.places_near(neighbour, kind).map(|places| self.objects.get(places).unwrap_or_default());
        first.iter().chain(second)
    }

    /// The pods and Services that have an IP address. A finished pod has given its address back.
    pub fn at_address(&self, address: &str) -> impl Iterator<Item = &Known> {
        self.at_places(self.by_address.get(address)).filter(|known| known.health != Health::Finished)
    }

    /// Whether the input holds every object of a kind in a namespace, and how that is known.
    pub fn completeness(&self, kind: &str, namespace: Option<&str>) -> Option<Basis> {
        let lists = self.lists.get(kind)?;
        let sole = self.namespaces.first().filter(|_| self.namespaces.len() == 1).map(String::as_str);
        let named = namespace.or(sole).map(|namespace| Scope::Namespace(namespace.to_owned()));
        let unnamed = (namespace.is_none() || namespace == sole).then_some(Scope::Unnamed);
        [Some(Scope::Everywhere), named, unnamed].iter().flatten().filter_map(|scope| lists.get(scope)).max().copied()
    }

    /// Whether the list that should have an object lacks it, and how sure it is that the list is complete.
    pub fn absence(&self, id: &ObjectRef) -> Option<Basis> {
        let is_known = !self.candidates(id).is_empty() || (id.is("Namespace") && self.namespaces.contains(&id.name));
        self.completeness(&id.kind, id.namespace.as_deref()).filter(|_| !is_known)
    }

    /// Whether a list that is known to be complete lacks the object.
    pub fn lacks(&self, id: &ObjectRef) -> bool {
        self.absence(id) == Some(Basis::Stated)
    }

    /// Whether a complete list of the pods of a namespace is known; for `None`, of any namespace.
    pub fn is_snapshot(&self, namespace: Option<&str>) -> bool {
        match namespace {
            Some(_) => self.completeness("Pod", namespace) == Some(Basis::Stated),
            None => self.lists.get("Pod").is_some_and(|lists| lists.values().any(|basis| *basis == Basis::Stated)),
        }
    }

    /// The events of a workload and of all that it owns.
    pub fn clues_of_workload(&self, workload: &ObjectRef) -> impl Iterator<Item = &Clue> + use<'_> {
        let unplaced = workload.namespace.is_some().then(|| ObjectRef { namespace: None, ..workload.clone() });
        let objects = self.clues.get(workload).into_iter().chain(unplaced.and_then(|id| self.clues.get(&id)));
        objects.flat_map(BTreeMap::values).flatten()
    }

    pub fn clues_of(&self, id: &ObjectRef) -> &[Clue] {
        self.clues.get(&self.workload_of(id)).and_then(|objects| objects.get(id)).map_or(&[], Vec::as_slice)
    }

    /// The latest time that any object mentions as past.
    pub fn newest_time(&self) -> Option<Stamp> {
        self.newest
    }

    /// Seconds from `time` to the latest time that the input mentions.
    pub fn seconds_since(&self, time: Stamp) -> Option<u64> {
        (self.newest?.seconds - time.seconds).try_into().ok()
    }

    /// Seconds from its creation to the capture, or at least to the latest time that the input mentions.
    pub fn age_of(&self, known: &Known) -> Option<u64> {
        let since_creation = || self.seconds_since(known.created?);
        // The newest object shows only that nothing was written after it.
        known.age.or_else(|| since_creation().filter(|age| *age > 0))
    }

    /// How many objects of each kind are known.
    pub fn counts(&self) -> BTreeMap<String, u64> {
        let kinds = self.objects.chunk_by(|a, b| a.id.kind == b.id.kind);
        kinds.map(|objects| (objects[0].id.kind.clone(), objects.len() as u64)).collect()
    }
}
