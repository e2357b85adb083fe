//! Everything known about each object, put together from all sources and indexed.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::inventory::{Clues, Inventory};
use super::object::{Detail, Object, PodSpec};
use super::postings::Postings;
use super::sightings::{self, Namespaces};
use super::{Health, Listing, Scope, names};
use crate::model::{ObjectRef, Stamp};

pub(crate) const WORKLOAD_KINDS: [&str; 4] = ["Deployment", "StatefulSet", "DaemonSet", "Job"];

#[derive(Clone, Debug)]
pub(crate) struct Known {
    pub id: ObjectRef,
    pub object: Arc<Object>,
}

impl Known {
    /// Whether it is a Service that takes calls on this port.
    pub fn has_port(&self, number: u16) -> bool {
        self.object.ports.iter().any(|open| open.port.number == number)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clue<'a> {
    pub reason: &'a str,
    pub message: &'a str,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cluster {
    /// Sorted by kind, namespace and name.
    objects: Vec<Known>,
    by_name: BTreeMap<String, Vec<usize>>,
    by_address: BTreeMap<String, Vec<usize>>,
    /// The pods of each workload.
    pods: BTreeMap<ObjectRef, Vec<usize>>,
    /// The names of those workloads, to rule most others out at once.
    pod_owners: BTreeSet<String>,
    /// The pods whose spec is known, which may be a few among thousands.
    pods_with_spec: BTreeMap<ObjectRef, Vec<usize>>,
    /// The events of each workload, its ReplicaSets and its pods, by the object that they are about.
    clues: BTreeMap<ObjectRef, BTreeMap<ObjectRef, Clues>>,
    complete: BTreeSet<(String, Scope)>,
    namespaces: BTreeSet<String>,
    pub postings: Postings,
    /// The static pods of each control-plane program.
    static_pods: BTreeMap<String, Vec<usize>>,
    /// The workloads whose variables name each Service.
    pub service_callers: BTreeMap<ObjectRef, BTreeSet<ObjectRef>>,
    by_node: BTreeMap<String, Vec<usize>>,
    /// For the Services asked about so far, the place of one object of each workload behind them.
    pub behind: RefCell<BTreeMap<ObjectRef, Vec<usize>>>,
    pub newest: Option<Stamp>,
}

impl Cluster {
    pub fn new(store: &Inventory) -> Self {
        let newest = store.newest;
        let namespaces = Namespaces::new(store);
        let mut cluster = Self { objects: sightings::unpack(store, &namespaces), newest, ..Self::default() };
        for (index, Known { id, object }) in cluster.objects.iter().enumerate() {
            cluster.by_name.entry(id.name.clone()).or_default().push(index);
            cluster.namespaces.extend(id.namespace.clone());
            if let Some(address) = &object.address {
                cluster.by_address.entry(address.clone()).or_default().push(index);
            }
        }
        let mut pods: BTreeMap<ObjectRef, Vec<usize>> = BTreeMap::new();
        for (index, pod) in cluster.objects.iter().enumerate().filter(|(_, known)| known.id.is("Pod")) {
            let workload = cluster.workload_of(&pod.id);
            if pod.object.pod.is_some() {
                cluster.pods_with_spec.entry(workload.clone()).or_default().push(index);
            }
            pods.entry(workload).or_default().push(index);
        }
        for (workload, indexes) in &pods {
            // A table shows no labels, but a pod has those of its template.
            let labels = cluster.find(workload).and_then(|known| cluster.pod_labels(known)).cloned();
            for index in indexes.iter().filter(|_| labels.is_some()) {
                if let Some(pod) = cluster.objects.get_mut(*index).filter(|pod| pod.object.labels.is_none()) {
                    Arc::make_mut(&mut pod.object).labels.clone_from(&labels);
                }
            }
        }
        cluster.pod_owners = pods.keys().map(|workload| workload.name.clone()).collect();
        cluster.pods = pods;
        for (id, clues) in store.clues.clone() {
            let id = cluster.find(&id).map_or_else(|| namespaces.locate(id, None), |known| known.id.clone());
            let workload = cluster.workload_of(&id);
            cluster.clues.entry(workload).or_default().entry(id).or_default().extend(clues);
        }
        for (id, node) in cluster.stranded_pods() {
            let index = cluster.objects.binary_search_by(|known| known.id.cmp(&id));
            if let Some(pod) = index.ok().and_then(|index| cluster.objects.get_mut(index)) {
                let pod = Arc::make_mut(&mut pod.object);
                (pod.health, pod.node) = (Health::NotReady, Some(node));
            }
        }
        for (index, Known { id, object }) in cluster.objects.iter().enumerate().filter(|(_, known)| known.id.is("Pod"))
        {
            if let Some(node) = &object.node {
                cluster.by_node.entry(node.clone()).or_default().push(index);
            }
            if let Some(program) = names::static_pod_program(id, object.node.as_deref()) {
                cluster.static_pods.entry(program.to_owned()).or_default().push(index);
            }
        }
        cluster.accept_listings(store, &namespaces);
        cluster.postings = cluster.index_relations();
        cluster.service_callers = cluster.index_callers();
        cluster
    }

    fn accept_listings(&mut self, store: &Inventory, namespaces: &Namespaces) {
        /// Nobody pastes excerpts of this many kinds.
        const KINDS_IN_A_SNAPSHOT: usize = 6;
        let kinds: BTreeSet<String> = store.listings.iter().cloned().map(|listing| listing.kind).collect();
        // One table on its own is as likely to be a pasted excerpt as a snapshot.
        let is_complete = |listing: &Listing| {
            !listing.presumed
                || (listing.opens_source && store.has_several_sources())
                || kinds.len() >= KINDS_IN_A_SNAPSHOT
        };
        for Listing { kind, scope, source, .. } in store.listings.iter().cloned().filter(is_complete) {
            let scope = match (scope, namespaces.of_source(source)) {
                (Scope::Unnamed, Some(namespace)) => Scope::Namespace(namespace.to_owned()),
                (scope, _) => scope,
            };
            self.complete.insert((kind, scope));
        }
    }

    /// Whether the input holds every object of a kind in a namespace.
    pub fn has_all(&self, kind: &str, namespace: Option<&str>) -> bool {
        let has = |scope| self.complete.contains(&(kind.to_owned(), scope));
        let sole = self.namespaces.first().filter(|_| self.namespaces.len() == 1).map(String::as_str);
        has(Scope::Everywhere)
            || namespace.or(sole).is_some_and(|namespace| has(Scope::Namespace(namespace.to_owned())))
            || (has(Scope::Unnamed) && (namespace.is_none() || namespace == sole))
    }

    /// Whether a complete list of the pods of a namespace is known; for `None`, of any namespace.
    pub fn is_snapshot(&self, namespace: Option<&str>) -> bool {
        self.has_all("Pod", namespace) || (namespace.is_none() && self.complete.iter().any(|(kind, _)| kind == "Pod"))
    }

    pub fn pods_on(&self, node: &str) -> Vec<ObjectRef> {
        self.indexed(self.by_node.get(node)).map(|pod| pod.id.clone()).collect()
    }

    pub fn static_pods_of(&self, program: &str) -> impl Iterator<Item = &Known> + Clone {
        self.indexed(self.static_pods.get(program))
    }

    fn indexed<'a>(&'a self, indexes: Option<&'a Vec<usize>>) -> impl Iterator<Item = &'a Known> + Clone {
        indexes.into_iter().flatten().filter_map(|index| self.objects.get(*index))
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

    /// An object in the same namespace as `neighbour`.
    pub fn beside(&self, neighbour: &ObjectRef, kind: &str, name: &str) -> Option<&Known> {
        self.find(&ObjectRef::new(kind, neighbour.namespace.as_deref(), name))
    }

    /// Whether a complete list lacks the object.
    pub fn lacks(&self, id: &ObjectRef) -> bool {
        self.has_all(&id.kind, id.namespace.as_deref())
            && !(id.is("Namespace") && self.namespaces.contains(&id.name))
            && self.candidates(id).is_empty()
    }

    pub fn objects(&self) -> &[Known] {
        &self.objects
    }

    fn places_of(&self, kind: &str) -> Range<usize> {
        let start = self.objects.partition_point(|known| *known.id.kind < *kind);
        start..self.objects.partition_point(|known| *known.id.kind <= *kind)
    }

    pub fn all(&self, kind: &str) -> &[Known] {
        self.objects.get(self.places_of(kind)).unwrap_or_default()
    }

    /// Where the objects of `near` stand.
    pub fn places_near(&self, neighbour: &ObjectRef, kind: &str) -> [Range<usize>; 2] {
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

    pub fn at_address(&self, address: &str) -> impl Iterator<Item = &Known> {
        self.indexed(self.by_address.get(address)).filter(|known| known.object.health != Health::Finished)
    }

    /// The Service that a host name means, whether or not it exists: `web`, `web.shop`, `web.shop.svc...`,
    /// `web-0.web` or `web-0.web.shop.svc...`. `None` for an IP address or a name outside the cluster.
    pub fn service_at(&self, host: &str, caller_namespace: Option<&str>) -> Option<ObjectRef> {
        const DOMAINS: [&str; 12] =
            ["com", "org", "net", "io", "co", "ai", "gov", "edu", "local", "internal", "localdomain", "lan"];
        let service = |name, namespace| ObjectRef::new("Service", namespace, name);
        let exists = |id: &ObjectRef| self.find(id).is_some();
        let labels: Vec<&str> = host.trim_end_matches('.').split('.').collect();
        let id = match labels[..] {
            [name] if name != "localhost" && !name.is_empty() && !name.contains(':') => service(name, caller_namespace),
            [name, namespace, "svc", ..] | [_, name, namespace, "svc", ..] => service(name, Some(namespace)),
            [name, namespace] if caller_namespace == Some(namespace) || self.namespaces.contains(namespace) => {
                Some(service(name, Some(namespace)))
                    .filter(|id| exists(id) || !exists(&service(namespace, caller_namespace)))
                    .unwrap_or_else(|| service(namespace, caller_namespace))
            }
            [pod, name] if !names::owners_of(pod).is_empty() && exists(&service(name, caller_namespace)) => {
                service(name, caller_namespace)
            }
            [name, namespace] if !DOMAINS.contains(&namespace) => {
                let id = service(name, Some(namespace));
                let is_no_namespace = self.lacks(&id) || self.lacks(&ObjectRef::new("Namespace", None, namespace));
                // A table without namespaces does not show that `db.corp` is its `db`.
                return (!is_no_namespace && !exists(&id)).then_some(id);
            }
            _ => return None,
        };
        Some(self.find(&id).map_or(id, |known| known.id.clone()))
    }

    pub fn service_named(&self, host: &str, caller_namespace: Option<&str>) -> Option<&Known> {
        self.find(&self.service_at(host, caller_namespace)?)
    }

    /// The top owner of a pod or ReplicaSet, from owner data or else from its name. Anything else is its own.
    pub fn workload_of(&self, id: &ObjectRef) -> ObjectRef {
        const LONGEST_CHAIN: usize = 4;
        let id = &self.locate(id);
        let mut top = id.clone();
        for _ in 0..LONGEST_CHAIN {
            match self.owner_of(&top, top != *id) {
                Some(owner) => top = owner,
                None => break,
            }
        }
        top
    }

    fn owner_of(&self, id: &ObjectRef, reached_from_pod: bool) -> Option<ObjectRef> {
        if !(id.is("Pod") || id.is("ReplicaSet") || (id.is("Job") && reached_from_pod)) {
            return None;
        }
        let beside = |(kind, name): (&str, &str)| ObjectRef::new(kind, id.namespace.as_deref(), name);
        let known = self.find(id).map(|known| &known.object);
        if let Some(owner) = known.and_then(|object| object.owner.as_ref()) {
            // A static pod is owned by its node, and a Job is its own workload unless a CronJob made it.
            let counts = !owner.is("Node") && (!id.is("Job") || owner.is("CronJob"));
            return counts.then(|| beside((&owner.kind, &owner.name)));
        }
        if known.is_some_and(|object| object.detail == Detail::Document && object.created.is_some()) {
            return None;
        }
        let guesses = match &*id.kind {
            "Pod" => names::owners_of(&id.name),
            "Job" => Vec::from_iter(names::cron_job_of(&id.name).map(|name| ("CronJob", name))),
            _ => Vec::from_iter(names::deployment_of(&id.name).map(|name| ("Deployment", name))),
        };
        let mut guesses = guesses.into_iter().map(beside);
        guesses.clone().find(|owner| self.find(owner).is_some()).or_else(|| guesses.next())
    }

    pub fn pods_of(&self, workload: &ObjectRef) -> impl Iterator<Item = &Known> + Clone + use<'_> {
        self.listed_under(workload, &self.pods)
    }

    fn listed_under<'a>(
        &'a self,
        workload: &ObjectRef,
        index: &'a BTreeMap<ObjectRef, Vec<usize>>,
    ) -> impl Iterator<Item = &'a Known> + Clone + use<'a> {
        let unplaced = workload.namespace.is_some().then(|| ObjectRef { namespace: None, ..workload.clone() });
        self.indexed(index.get(workload)).chain(self.indexed(unplaced.and_then(|id| index.get(&id))))
    }

    /// A pod's spec, or else the nearest thing to it: its ReplicaSet's, a sibling's or its workload's.
    pub fn spec_of(&self, id: &ObjectRef) -> Option<&PodSpec> {
        let own = |id: &ObjectRef| self.find(id)?.object.pod.as_deref();
        own(id).or_else(|| {
            let workload = self.workload_of(id);
            let stem = id.name.rsplit_once('-').map_or("", |(stem, _)| stem);
            let siblings = self.listed_under(&workload, &self.pods_with_spec);
            let mut siblings = siblings.filter_map(|pod| Some((pod, pod.object.pod.as_deref()?)));
            (siblings.clone().find(|(pod, _)| id.is("Pod") && pod.id.name.starts_with(stem)).map(|(_, spec)| spec))
                .or_else(|| own(&ObjectRef::new("ReplicaSet", id.namespace.as_deref(), stem)))
                .or_else(|| own(&workload))
                .or_else(|| siblings.next().map(|(_, spec)| spec))
        })
    }

    /// Seconds from its creation to the capture, or at least to the latest time that the input mentions.
    pub fn age_of(&self, known: &Known) -> Option<u64> {
        let since_creation = || (self.newest?.seconds - known.object.created?.seconds).try_into().ok();
        // The newest object shows only that nothing was written after it.
        known.object.age.or_else(|| since_creation().filter(|age| *age > 0))
    }

    /// The pod of that name, else the only pod of the workload of that name, else the workload.
    pub fn runner_named(&self, name: &str, namespace: Option<&str>) -> Option<ObjectRef> {
        if let Some(pod) = self.find(&ObjectRef::new("Pod", namespace, name)) {
            return Some(pod.id.clone());
        }
        let workload = self.workload_named(name, namespace)?;
        let mut pods = self.pods_of(&workload);
        let only = pods.next().filter(|_| pods.next().is_none());
        Some(only.map_or(workload, |pod| pod.id.clone()))
    }

    fn workload_named(&self, name: &str, namespace: Option<&str>) -> Option<ObjectRef> {
        if !self.by_name.contains_key(name) && !self.pod_owners.contains(name) {
            return None;
        }
        WORKLOAD_KINDS.into_iter().find_map(|kind| {
            let id = ObjectRef::new(kind, namespace, name);
            let placed = |namespace: &String| ObjectRef::new(kind, Some(namespace), name);
            let by_pod = || {
                let ids = self.namespaces.iter().take_while(|_| namespace.is_none()).map(placed).chain([id.clone()]);
                let found: BTreeSet<_> =
                    ids.filter_map(|id| self.pods_of(&id).next()).map(|pod| self.workload_of(&pod.id)).collect();
                found.first().filter(|_| found.len() == 1).cloned()
            };
            self.find(&id).map(|known| known.id.clone()).or_else(by_pod)
        })
    }

    /// The workload that a Service is named after.
    pub fn namesake(&self, service: &ObjectRef) -> Option<ObjectRef> {
        let stem = ["-service", "-svc", "-headless"].iter().find_map(|suffix| service.name.strip_suffix(suffix));
        let mut names = [Some(&*service.name), stem].into_iter().flatten();
        names.find_map(|name| self.workload_named(name, service.namespace.as_deref()))
    }

    /// The events of a workload and of all that it owns.
    pub fn clues_of_workload(&self, workload: &ObjectRef) -> impl Iterator<Item = (&ObjectRef, Clue<'_>)> + use<'_> {
        let unplaced = workload.namespace.is_some().then(|| ObjectRef { namespace: None, ..workload.clone() });
        let objects = self.clues.get(workload).into_iter().chain(unplaced.and_then(|id| self.clues.get(&id)));
        objects
            .flatten()
            .flat_map(|(id, clues)| clues.iter().map(move |(reason, message)| (id, Clue { reason, message })))
    }

    pub fn clues_of(&self, id: &ObjectRef) -> Vec<Clue<'_>> {
        let clues = self.clues.get(&self.workload_of(id)).and_then(|objects| objects.get(id));
        clues.into_iter().flatten().map(|(reason, message)| Clue { reason, message }).collect()
    }

    pub fn has_endpoints(&self, service: &Known) -> Option<bool> {
        let endpoints = || self.beside(&service.id, "Endpoints", &service.id.name)?.object.has_endpoints;
        service.object.has_endpoints.or_else(endpoints)
    }
}
