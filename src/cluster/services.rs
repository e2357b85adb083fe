//! From a host name to its Service, and from a Service to what answers there.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::kinds::route;
use super::{Basis, Cluster, Known, Relation, names};
use crate::model::ObjectRef;

/// What has pod labels that a selector may match.
const SELECTABLE: [&str; 4] = ["Pod", "Deployment", "StatefulSet", "DaemonSet"];

/// The places of the pods and workloads that have a label, by its key and value.
///
/// One pod stands for all of its workload that have its labels and health.
#[derive(Clone, Debug, Default)]
pub(super) struct LabelIndex(HashMap<String, HashMap<String, Vec<usize>>>);

impl LabelIndex {
    pub fn new(cluster: &Cluster) -> Self {
        let (mut index, mut seen) = (Self::default(), BTreeSet::new());
        for (place, known) in cluster.objects().iter().enumerate() {
            if let Some(labels) = known.pod_labels().filter(|_| SELECTABLE.contains(&&*known.id.kind))
                && seen.insert((known.id.is("Pod"), cluster.workload_of(&known.id), known.health, labels))
            {
                for (key, value) in labels.iter() {
                    index.0.entry(key.clone()).or_default().entry(value.clone()).or_default().push(place);
                }
            }
        }
        index
    }

    fn places(&self, (key, value): (&String, &String)) -> &[usize] {
        self.0.get(key).and_then(|values| values.get(value)).map_or(&[], Vec::as_slice)
    }
}

/// The places of the routes by their hosts, and of the EndpointSlices by their addresses.
#[derive(Clone, Debug, Default)]
pub(super) struct HostIndex(HashMap<String, Vec<usize>>);

impl HostIndex {
    pub fn new(cluster: &Cluster) -> Self {
        let mut index = Self::default();
        for (place, known) in cluster.objects().iter().enumerate() {
            for host in known.route().hosts().iter().chain(&known.endpoint_slice().addresses) {
                index.0.entry(host.clone()).or_default().push(place);
            }
        }
        index
    }
}

impl Cluster {
    /// The routes that serve a host name: those that name it, or else those with the nearest wildcard over it.
    pub fn routes_for(&self, host: &str) -> impl Iterator<Item = &Known> + use<'_> {
        let mut wildcards = host.match_indices('.').map(|(dot, _)| format!("*{}", &host[dot..]));
        let places = self.hosts.0.get(host).or_else(|| wildcards.find_map(|wildcard| self.hosts.0.get(&wildcard)));
        self.at_places(places).filter(|known| !known.id.is("EndpointSlice"))
    }

    /// The Service of the longest rule that a path falls under, unless rules as long lead elsewhere.
    pub fn service_routed_at(&self, path: &str) -> Option<ObjectRef> {
        let routes = route::KINDS.iter().flat_map(|kind| self.all(kind));
        let rules = routes.flat_map(|route| route.route().backends().iter().map(move |backend| (route, backend)));
        let fitting = rules.filter_map(|(route, backend)| {
            let prefix = backend.path.trim_end_matches('/');
            let rest = path.strip_prefix(prefix)?;
            (rest.is_empty() || rest.starts_with('/'))
                .then(|| (prefix.len(), backend.service.resolve("Service", &route.id)))
        });
        let mut fitting: BTreeSet<_> = fitting.collect();
        let (length, service) = fitting.pop_last()?;
        fitting.last().is_none_or(|(next, _)| *next < length).then_some(service)
    }

    /// The routes that lead to a Service.
    pub fn routes_to(&self, service: &ObjectRef) -> impl Iterator<Item = &ObjectRef> + use<'_> {
        self.sources(service, Relation::RoutesTo).into_iter().filter(|id| route::KINDS.contains(&&*id.kind))
    }

    /// The Service that a host name means, whether or not it exists: `web`, `web.shop`, `web.shop.svc...`,
    /// `web-0.web` or `web-0.web.shop.svc...`. `None` for an IP address or a name outside the cluster.
    pub fn service_at(&self, host: &str, caller_namespace: Option<&str>) -> Option<ObjectRef> {
        /// Endings that are taken for a domain unless a namespace of that name is known.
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

    /// The pods and workloads that a Service's selector matches. One pod stands for all that are like it.
    pub fn selected<'a>(&'a self, service: &'a Known) -> impl Iterator<Item = &'a Known> + use<'a> {
        let selector = service.service().selector();
        let ranges = SELECTABLE.into_iter().flat_map(|kind| self.places_near(&service.id, kind));
        let with_rarest_label = ranges.filter_map(move |range| {
            let within = |places: &'a [usize]| {
                &places[places.partition_point(|place| *place < range.start)
                    ..places.partition_point(|place| *place < range.end)]
            };
            selector?.iter().map(|label| within(self.labels.places(label))).min_by_key(|places| places.len())
        });
        let candidates = with_rarest_label.flatten().map(|place| &self.objects()[*place]);
        candidates
            .filter(move |known| selector.zip(known.pod_labels()).is_some_and(|(wanted, has)| wanted.selects(has)))
    }

    /// By selector, or else by name.
    pub fn workloads_behind(&self, service: &ObjectRef) -> Vec<ObjectRef> {
        match self.find(service) {
            Some(known) => self.targets(&known.id, Relation::Selects).into_iter().cloned().collect(),
            None => self.namesake(service).into_iter().collect(),
        }
    }

    /// The Services that a route, webhook, APIService or alias leads to, and then the workloads behind those or behind a Service.
    pub fn backends_of(&self, object: &ObjectRef) -> Vec<ObjectRef> {
        let services = self.targets(object, Relation::RoutesTo);
        let fronts = services.iter().copied().chain(Some(object).filter(|object| object.is("Service")));
        services.iter().copied().cloned().chain(fronts.flat_map(|service| self.workloads_behind(service))).collect()
    }

    /// The workloads whose variables name a Service, a Service in front of a workload or pod, or a route to one.
    pub fn callers_of(&self, object: &ObjectRef) -> Vec<ObjectRef> {
        let called = self.workload_of(object);
        let services = self.sources(&called, Relation::Selects).into_iter().chain([&called]);
        let fronts =
            services.flat_map(|service| self.sources(service, Relation::RoutesTo).into_iter().chain([service]));
        let callers: BTreeSet<_> = fronts.flat_map(|front| self.sources(front, Relation::Calls)).collect();
        callers.into_iter().filter(|caller| **caller != called).cloned().collect()
    }

    /// Whether a Service has an endpoint, going by its description, its Endpoints or its EndpointSlices.
    pub fn has_endpoints(&self, service: &Known) -> Option<bool> {
        let listed = || self.beside(&service.id, "Endpoints", &service.id.name)?.endpoints().has_ready_address;
        let sliced = || {
            let slices = self.sources(&service.id, Relation::RoutesTo).into_iter().filter(|id| id.is("EndpointSlice"));
            let shown: BTreeSet<_> = slices.map(|id| self.find(id)?.endpoint_slice().has_ready_address).collect();
            if shown.contains(&Some(true)) { Some(true) } else { *shown.first()? }
        };
        service.service().has_endpoints.or_else(listed).or_else(sliced).filter(|_| !service.service().is_alias())
    }

    /// Whether all the workloads that a Service relies on want no pods.
    pub fn is_scaled_to_zero(&self, service: &Known) -> bool {
        let behind = self.targets(&service.id, Relation::Selects);
        let is_at_zero = |id: &&ObjectRef| {
            self.find(id).is_some_and(|known| known.workload().wanted == Some(0) && !known.id.is("DaemonSet"))
        };
        !service.service().leads_elsewhere() && !behind.is_empty() && behind.iter().all(is_at_zero)
    }

    /// What answers at an IP address or host name: routes, Services, and the workloads behind them.
    pub fn answering_at(&self, host: &str, caller_namespace: Option<&str>) -> Vec<ObjectRef> {
        let service = self.service_at(host, caller_namespace).and_then(|service| self.find(&service));
        let mut found = BTreeSet::new();
        for known in self.at_address(host).chain(service).chain(self.routes_for(host)) {
            found.insert(self.workload_of(&known.id));
            found.extend(self.backends_of(&known.id));
        }
        if found.is_empty() {
            // The address of a pod that is not in the input.
            found.extend(self.at_places(self.hosts.0.get(host)).flat_map(|slice| self.backends_of(&slice.id)));
        }
        found.into_iter().collect()
    }

    /// Whether the complete list of Services shows that nothing is deployed at a name inside the cluster.
    pub fn is_undeployed(&self, host: &str, caller_namespace: Option<&str>) -> bool {
        if matches!(host, "localhost" | "127.0.0.1" | "::1" | "[::1]") {
            return self.completeness("Service", caller_namespace) == Some(Basis::Stated);
        }
        let service = self.service_at(host, caller_namespace);
        service.is_some_and(|service| self.lacks(&service) && self.namesake(&service).is_none())
    }

    /// The hosts that a pod's or workload's variables name with a port.
    pub fn hosts_called_on(&self, caller: &ObjectRef, port: u16) -> Vec<&str> {
        let calls = self.spec_of(caller).into_iter().flat_map(|spec| spec.calls());
        calls.filter(|call| call.port == Some(port)).map(|call| &*call.host).collect()
    }

    /// The Services that a failed call naming no host may have gone to: those in the caller's variables, and else
    /// the only one with that port.
    pub fn likely_callees(&self, caller: &ObjectRef, port: Option<u16>) -> Vec<ObjectRef> {
        let has_port = |service: &&Known| port.is_none_or(|port| service.service().has_port(port));
        let calls = self.spec_of(caller).into_iter().flat_map(|spec| spec.calls());
        let called = calls.filter_map(|call| self.find(&self.service_at(&call.host, caller.namespace.as_deref())?));
        let mut found: Vec<_> = called.filter(has_port).collect();
        if found.is_empty() && port.is_some() {
            let mut serving = self.near(caller, "Service").filter(has_port);
            found.extend(serving.next().filter(|_| serving.next().is_none()));
        }
        found.into_iter().map(|service| service.id.clone()).collect()
    }
}
