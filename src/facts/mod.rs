//! What kubectl output says about objects, and what follows from it.

mod cluster;
mod effort;
mod health;
mod joins;
mod labels;
mod masking;
mod names;
pub(crate) mod object;
mod postings;
mod relations;
mod sightings;
mod store;
mod weight;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use cluster::{Cluster, Known};
pub use masking::mask_variable;
pub(crate) use object::Health;
use object::{Call, Object};
use store::Store;
pub(crate) use store::{Listing, Scope};

use crate::memory::{Packed, Weigh};
use crate::model::{ObjectRef, Record, Stamp};

const LONGEST_DETAIL: usize = 512;

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    store: Store,
    newest: Option<Stamp>,
    /// Made from the store when it is first asked about.
    cluster: OnceCell<Box<Cluster>>,
}

impl Weigh for Facts {
    fn weight(&self) -> usize {
        self.store.weight()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct PodDetails {
    pub node: Option<String>,
    pub container: Option<String>,
    pub image: Option<String>,
    pub memory_limit: Option<String>,
    pub cpu_limit: Option<String>,
    /// Seconds from its last restart to the capture, where a table says so.
    pub restarted_ago: Option<u64>,
    /// The container is up, whatever became of its earlier runs.
    pub is_running: bool,
    pub is_ready: bool,
}

impl Facts {
    fn store_mut(&mut self) -> &mut Store {
        self.cluster.take();
        &mut self.store
    }

    pub fn add(&mut self, id: &ObjectRef, object: &Object) {
        self.store_mut().add(id, object);
    }

    pub fn add_listing(&mut self, listing: &Listing) {
        self.store_mut().add_listing(Packed::new(listing));
    }

    /// Keeps an event if a conclusion may rest on it.
    pub fn add_event(&mut self, id: &ObjectRef, reason: &str, message: &str) {
        const LONGEST_CLUE: usize = 600;
        if joins::is_clue(reason, message) {
            let clue = (reason.to_owned(), message.chars().take(LONGEST_CLUE).collect());
            self.store_mut().add_clues(id.clone(), Packed::new(&[clue].into()));
        }
    }

    /// Notes a time that an object mentions as past.
    pub fn add_time(&mut self, time: Option<Stamp>) {
        self.newest = self.newest.max(time);
    }

    /// Adds facts from later in the scan.
    pub fn merge(&mut self, later: Self) {
        if later.weight() > 0 || later.overflowed() || later.has_dropped_events() {
            self.store_mut().merge(later.store);
        }
        self.add_time(later.newest);
    }

    /// Gives up a quarter of its weight.
    pub fn shrink(&mut self) {
        self.store_mut().shrink();
    }

    /// Whether objects were dropped for want of memory.
    pub fn overflowed(&self) -> bool {
        self.store.overflowed
    }

    /// Whether events that may bear out a conclusion were dropped.
    pub fn has_dropped_events(&self) -> bool {
        self.store.has_dropped_clues
    }

    fn cluster(&self) -> &Cluster {
        self.cluster.get_or_init(|| Box::new(Cluster::new(&self.store, self.newest)))
    }

    /// Fills in a missing namespace, if only one known object has that kind and name.
    pub fn locate(&self, object: &ObjectRef) -> ObjectRef {
        match self.cluster().find(object) {
            Some(known) if object.namespace.is_none() => known.id.clone(),
            _ => object.clone(),
        }
    }

    /// The top owner of a pod or ReplicaSet, from owner data or else from its name. Anything else is its own.
    pub fn workload_of(&self, object: &ObjectRef) -> ObjectRef {
        self.cluster().workload_of(&self.locate(object))
    }

    /// What is known of a pod, or of its siblings for what they share. Without a container's name, the
    /// only container or else the failing one.
    pub fn pod_details(&self, pod: &ObjectRef, container: Option<&str>) -> PodDetails {
        let cluster = self.cluster();
        let known = cluster.find(pod).map(|known| &known.object);
        let spec = cluster.spec_of(&self.locate(pod));
        let containers = spec.map_or(&[][..], |spec| &spec.containers);
        let chosen = match (container, containers) {
            (Some(name), _) => containers.iter().find(|container| container.name == name),
            (None, [only]) => Some(only),
            (None, _) => {
                let mut main = containers.iter().filter(|container| !container.init);
                (containers.iter().find(|container| container.failing))
                    .or_else(|| main.clone().find(|container| container.ready == Some(false)))
                    .or_else(|| main.next().filter(|_| main.next().is_none()))
            }
        };
        let own = chosen.filter(|_| known.is_some_and(|pod| pod.pod.is_some()));
        // Every finding about the pod copies these.
        let short = |text: Option<&String>| text.filter(|text| text.len() <= LONGEST_DETAIL).cloned();
        let limit = |resource| short(chosen?.limits.get(resource));
        PodDetails {
            node: known.and_then(|pod| pod.node.clone()),
            container: container
                .map(str::to_owned)
                .or_else(|| short(Some(&chosen?.name)))
                .filter(|name| !name.is_empty()),
            image: short(chosen.and_then(|chosen| chosen.image.as_ref())),
            memory_limit: limit("memory"),
            cpu_limit: limit("cpu"),
            restarted_ago: known.and_then(|pod| pod.restarted_ago),
            is_running: own.is_some_and(|container| container.running_since.is_some()),
            is_ready: own.is_some_and(|container| container.ready == Some(true)),
        }
    }

    /// The claims that a pod mounts.
    pub fn claims_of(&self, pod: &ObjectRef) -> &[String] {
        self.cluster().spec_of(&self.locate(pod)).map_or(&[], |spec| &spec.claims)
    }

    pub fn health(&self, object: &ObjectRef) -> Health {
        self.cluster().health(object)
    }

    /// The age of a workload's youngest pod, if all its pods are ready.
    pub fn youngest_ready_pod(&self, workload: &ObjectRef) -> Option<u64> {
        self.cluster().youngest_ready_pod(workload)
    }

    /// Whether a pod is on its way out, and its workload is whole without it.
    pub fn is_replaced(&self, pod: &ObjectRef) -> bool {
        self.cluster().is_replaced(pod)
    }

    /// Whether a claim is Pending only because no pod has asked for it.
    pub fn is_idle_claim(&self, claim: &ObjectRef) -> bool {
        self.cluster().is_idle_claim(claim)
    }

    /// The known pod or workload that a program or its log file is named after.
    pub fn runner_named(&self, name: &str, namespace: Option<&str>) -> Option<ObjectRef> {
        self.cluster().runner_named(name, namespace)
    }

    /// Whether the full list of Services shows that nothing is deployed at a name inside the cluster.
    pub fn is_undeployed(&self, host: &str, caller_namespace: Option<&str>) -> bool {
        let cluster = self.cluster();
        if matches!(host, "localhost" | "127.0.0.1" | "::1" | "[::1]") {
            return cluster.has_all("Service", caller_namespace);
        }
        let service = names::service_at(host, caller_namespace);
        service.is_some_and(|service| cluster.lacks(&service) && cluster.namesake(&service).is_none())
    }

    fn calls_of(&self, caller: &ObjectRef) -> impl Iterator<Item = &Call> {
        let containers = self.cluster().spec_of(caller).into_iter().flat_map(|spec| &spec.containers);
        containers.flat_map(|container| &container.calls)
    }

    /// The hosts that a pod's or workload's variables name with a port.
    pub fn hosts_called_on(&self, caller: &ObjectRef, port: u16) -> Vec<&str> {
        self.calls_of(caller).filter(|call| call.port == Some(port)).map(|call| &*call.host).collect()
    }

    /// The Services that a failed call naming no host may have gone to: those in the caller's variables, and else
    /// the only one with that port.
    pub fn likely_callees(&self, caller: &ObjectRef, port: Option<u16>) -> Vec<ObjectRef> {
        let cluster = self.cluster();
        let has_port = |service: &&Known| port.is_none_or(|port| service.has_port(port));
        let calls = self.calls_of(caller);
        let called = calls.filter_map(|call| cluster.service_named(&call.host, caller.namespace.as_deref()));
        let mut found: Vec<_> = called.filter(has_port).collect();
        if found.is_empty() && port.is_some() {
            let mut serving = cluster.near(caller, "Service").filter(has_port);
            found.extend(serving.next().filter(|_| serving.next().is_none()));
        }
        found.into_iter().map(|service| service.id.clone()).collect()
    }

    /// What answers at an IP address or cluster DNS name: Services, and the workloads behind them.
    pub fn answering_at(&self, host: &str, caller_namespace: Option<&str>) -> Vec<ObjectRef> {
        let cluster = self.cluster();
        let mut found = BTreeSet::new();
        for known in
            cluster.at_address(host).take(relations::MOST_BEHIND).chain(cluster.service_named(host, caller_namespace))
        {
            found.insert(cluster.workload_of(&known.id));
            found.extend(self.backends_of(&known.id));
        }
        found.into_iter().collect()
    }

    /// The workloads behind a Service, or the Service of an APIService and the workloads behind that.
    pub fn backends_of(&self, object: &ObjectRef) -> Vec<ObjectRef> {
        let cluster = self.cluster();
        if object.is("Service") {
            return cluster.workloads_behind(&self.locate(object));
        }
        let api = cluster.find(object).filter(|_| object.is("APIService"));
        let Some(service) = api.and_then(|api| api.object.refers_to.as_ref()) else { return Vec::new() };
        [vec![service.clone()], cluster.workloads_behind(service)].concat()
    }

    /// The latest time that any object mentions as past.
    pub fn newest_time(&self) -> Option<Stamp> {
        self.newest
    }

    /// `fact ...` records: faults that only show when objects are compared.
    pub fn conclusions(&self) -> joins::Concluded<impl Iterator<Item = Record>> {
        joins::conclusions(self.cluster())
    }
}
