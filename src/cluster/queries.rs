//! What a diagnosis asks about the cluster.

use std::collections::{BTreeMap, BTreeSet};

use super::index::{Cluster, Known};
use super::object::Call;
use crate::model::{ObjectRef, Stamp};

const LONGEST_DETAIL: usize = 512;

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

impl Cluster {
    /// Fills in a missing namespace, if only one known object has that kind and name.
    pub fn locate(&self, object: &ObjectRef) -> ObjectRef {
        match self.find(object) {
            Some(known) if object.namespace.is_none() => known.id.clone(),
            _ => object.clone(),
        }
    }

    /// What is known of a pod, or of its siblings for what they share. Without a container's name, the
    /// only container or else the failing one.
    pub fn pod_details(&self, pod: &ObjectRef, container: Option<&str>) -> PodDetails {
        let known = self.find(pod).map(|known| &known.object);
        let spec = self.spec_of(&self.locate(pod));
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
        self.spec_of(&self.locate(pod)).map_or(&[], |spec| &spec.claims)
    }

    /// Whether the full list of Services shows that nothing is deployed at a name inside the cluster.
    pub fn is_undeployed(&self, host: &str, caller_namespace: Option<&str>) -> bool {
        if matches!(host, "localhost" | "127.0.0.1" | "::1" | "[::1]") {
            return self.has_all("Service", caller_namespace);
        }
        let service = self.service_at(host, caller_namespace);
        service.is_some_and(|service| self.lacks(&service) && self.namesake(&service).is_none())
    }

    fn calls_of(&self, caller: &ObjectRef) -> impl Iterator<Item = &Call> {
        let containers = self.spec_of(caller).into_iter().flat_map(|spec| &spec.containers);
        containers.flat_map(|container| &container.calls)
    }

    /// The hosts that a pod's or workload's variables name with a port.
    pub fn hosts_called_on(&self, caller: &ObjectRef, port: u16) -> Vec<&str> {
        self.calls_of(caller).filter(|call| call.port == Some(port)).map(|call| &*call.host).collect()
    }

    /// The Services that a failed call naming no host may have gone to: those in the caller's variables, and else
    /// the only one with that port.
    pub fn likely_callees(&self, caller: &ObjectRef, port: Option<u16>) -> Vec<ObjectRef> {
        let has_port = |service: &&Known| port.is_none_or(|port| service.has_port(port));
        let calls = self.calls_of(caller);
        let called = calls.filter_map(|call| self.service_named(&call.host, caller.namespace.as_deref()));
        let mut found: Vec<_> = called.filter(has_port).collect();
        if found.is_empty() && port.is_some() {
            let mut serving = self.near(caller, "Service").filter(has_port);
            found.extend(serving.next().filter(|_| serving.next().is_none()));
        }
        found.into_iter().map(|service| service.id.clone()).collect()
    }

    /// What answers at an IP address or cluster DNS name: Services, and the workloads behind them.
    pub fn answering_at(&self, host: &str, caller_namespace: Option<&str>) -> Vec<ObjectRef> {
        let mut found = BTreeSet::new();
        for known in self.at_address(host).chain(self.service_named(host, caller_namespace)) {
            found.insert(self.workload_of(&known.id));
            found.extend(self.backends_of(&known.id));
        }
        found.into_iter().collect()
    }

    /// The workloads behind a Service, or the Service of an APIService and the workloads behind that.
    pub fn backends_of(&self, object: &ObjectRef) -> Vec<ObjectRef> {
        if object.is("Service") {
            return self.workloads_behind(&self.locate(object));
        }
        let api = self.find(object).filter(|_| object.is("APIService"));
        let Some(service) = api.and_then(|api| api.object.refers_to.as_ref()) else { return Vec::new() };
        [vec![service.clone()], self.workloads_behind(service)].concat()
    }

    /// The latest time that any object mentions as past.
    pub fn newest_time(&self) -> Option<Stamp> {
        self.newest
    }

    /// The workloads whose variables name a Service, or a Service in front of a workload or pod.
    pub fn callers_of(&self, object: &ObjectRef) -> Vec<ObjectRef> {
        self.service_callers.get(&self.workload_of(object)).into_iter().flatten().cloned().collect()
    }

    /// How many objects of each kind are known.
    pub fn counts(&self) -> BTreeMap<String, u64> {
        let kinds = self.objects().chunk_by(|a, b| a.id.kind == b.id.kind);
        kinds.map(|objects| (objects[0].id.kind.clone(), objects.len() as u64)).collect()
    }
}
