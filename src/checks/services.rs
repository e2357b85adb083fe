//! Services that do not lead to the pods meant for them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::spelling::is_misspelt;
use super::{Fault, list};
use crate::cluster::container::{Container, Port};
use crate::cluster::kinds::service::{Address, ServicePort};
use crate::cluster::pod_spec::PodSpec;
use crate::cluster::{Basis, Cluster, Detail, Health, Known, Labels, Relation};
use crate::model::ObjectRef;

struct Services<'a> {
    cluster: &'a Cluster,
    /// By namespace, the pods that no Service is known to select: one for each set of labels and health.
    unselected: OnceCell<BTreeMap<Option<&'a str>, Vec<&'a Known>>>,
}

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    let services = Services { cluster, unselected: OnceCell::new() };
    let with_pods = cluster.all("Service").iter().filter(|service| !service.service().leads_elsewhere());
    let faults = with_pods.filter_map(|service| {
        let is_running = |caller: &&&ObjectRef| {
            cluster
                .find(caller)
                .is_none_or(|known| known.health != Health::Finished && known.workload().wanted != Some(0))
        };
        let callers =
            list(cluster.sources(&service.id, Relation::Calls).iter().filter(is_running).map(|caller| &caller.name));
        let (behind, is_called) = (cluster.workloads_behind(&service.id), !callers.is_empty());
        let fault = scaled_to_zero(cluster, service, &behind)
            .or_else(|| behind.is_empty().then(|| services.deserted(service)).flatten())
            .map(|fault| fault.confirmed_if(is_called))
            .or_else(|| services.selects_nothing(service, is_called))
            .or_else(|| {
                let backends = Backends::of(cluster, service, &behind)?;
                backends.wrong_protocol().or_else(|| backends.wrong_target(is_called))
            })?;
        let routes = list(cluster.routes_to(&service.id).map(|route| format!("{} {}", route.kind, route.name)));
        Some(fault.with("service", &service.id.name).with("callers", callers).with("routes", routes))
    });
    faults.collect()
}

fn scaled_to_zero<'a>(cluster: &'a Cluster, service: &Known, behind: &[ObjectRef]) -> Option<Fault<'a>> {
    let is_unserved = cluster.is_scaled_to_zero(service) && cluster.has_endpoints(service) != Some(true);
    let workload = cluster.find(behind.first().filter(|_| is_unserved)?)?;
    Some(Fault::new(workload, "workload-scaled-to-zero", "spec.replicas", 0))
}

/// Whether labels miss a selector by one mistyped key or value.
fn is_near_miss(selector: &Labels, labels: &Labels) -> bool {
    let mut wrong = selector.iter().filter(|(key, value)| labels.get(key) != Some(value));
    let (Some((key, value)), None) = (wrong.next(), wrong.next()) else { return false };
    match labels.get(key) {
        Some(actual) => is_misspelt(value, actual, 2),
        None => labels.iter().any(|(_, actual)| actual == value),
    }
}

impl<'a> Services<'a> {
    fn unselected_near<'s>(&'s self, service: &'s Known) -> impl Iterator<Item = &'a Known> + use<'a, 's> {
        let by_namespace = self.unselected.get_or_init(|| {
            let selected = self.cluster.all("Service").iter().flat_map(|service| self.cluster.selected(service));
            let served: BTreeSet<_> = selected.map(|known| (&known.id.namespace, known.pod_labels())).collect();
            let (mut seen, mut unselected) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
            for pod in self.cluster.all("Pod").iter().filter(|pod| pod.health != Health::Finished) {
                let key = (&pod.id.namespace, pod.pod_labels());
                if !served.contains(&key) && seen.insert((key, pod.health)) {
                    unselected.entry(pod.id.namespace.as_deref()).or_default().push(pod);
                }
            }
            unselected
        });
        let near: Vec<_> = match service.id.namespace.as_deref() {
            None => by_namespace.values().collect(),
            namespace => [None, namespace].iter().filter_map(|namespace| by_namespace.get(namespace)).collect(),
        };
        near.into_iter().flatten().copied()
    }

    /// A pod or workload that has the Service's name, or no Service and nearly the labels that it asks for.
    fn meant_for(&self, service: &Known, selector: &Labels) -> Option<&'a Known> {
        if let Some(workload) = self.cluster.namesake(&service.id) {
            let running = self.cluster.pods_of(&workload).filter(|pod| pod.health == Health::Ready);
            return running.chain(self.cluster.find(&workload)).find(|known| known.pod_labels().is_some());
        }
        self.unselected_near(service).find(|pod| pod.pod_labels().is_some_and(|labels| is_near_miss(selector, labels)))
    }

    /// Without the list of Deployments, one at zero replicas leaves only an empty Service behind.
    fn deserted(&self, service: &'a Known) -> Option<Fault<'a>> {
        let (namespace, selector) = (service.id.namespace.as_deref(), service.service().selector()?);
        let pods = self.cluster.completeness("Pod", namespace)?;
        let is_deserted = self.cluster.has_endpoints(service) == Some(false)
            && self.cluster.completeness("Deployment", namespace).is_none()
            && !self.unselected_near(service).any(|pod| pod.health == Health::NotReady && pod.labels.is_none())
            && self.meant_for(service, selector).is_none();
        let fault = || Fault::new(service, "service-without-pods", "Endpoints", "").with("selector", selector);
        is_deserted.then(|| fault().resting_on(pods))
    }

    fn selects_nothing(&self, service: &'a Known, is_called: bool) -> Option<Fault<'a>> {
        let (selector, has_endpoints) = (service.service().selector()?, self.cluster.has_endpoints(service));
        if has_endpoints == Some(true) || self.cluster.selected(service).next().is_some() {
            return None;
        }
        // Many clusters have Services for what they do not run, so a pod must be there that it was meant for.
        let meant = self.meant_for(service, selector);
        let labels = meant.and_then(Known::pod_labels);
        let basis = if has_endpoints == Some(false) && meant.is_some_and(|meant| meant.health == Health::Ready) {
            Basis::Stated
        } else {
            let knows_labels = || self.unselected_near(service).all(|pod| pod.labels.is_some());
            let pods = self.cluster.completeness("Pod", service.id.namespace.as_deref());
            let pods = pods.filter(|_| (meant.is_some() || is_called) && knows_labels())?;
            // No filter on a list makes a selector look mistyped, or miss the workload that has the Service's name.
            let is_named_alike = meant.is_some_and(|meant| {
                let workload = self.cluster.workload_of(&meant.id);
                workload.name == service.id.name && self.cluster.find(&workload).is_some()
            });
            let is_mistyped = labels.is_some_and(|labels| is_near_miss(selector, labels));
            if is_mistyped || is_named_alike { Basis::Stated } else { pods }
        };
        let fault = Fault::new(service, "service-selects-nothing", "spec.selector", selector);
        let fault = fault.with("selector", selector).resting_on(basis);
        let Some((meant, labels)) = meant.zip(labels) else { return Some(fault) };
        let mut shown = labels.filtered(|key, _| selector.get(key).is_some());
        if shown.is_empty() {
            shown = labels.filtered(|key, _| !key.contains("hash")).into_iter().take(3).collect();
        }
        let path = if meant.id.is("Pod") { "metadata.labels" } else { "spec.template.metadata.labels" };
        Some(
            fault
                .against(meant, path, &shown)
                .with("backend", self.cluster.workload_of(&meant.id).name)
                .with("labels", shown),
        )
    }
}

/// The containers behind one Service.
struct Backends<'a, 'b> {
    cluster: &'a Cluster,
    service: &'a Known,
    workloads: &'b [ObjectRef],
    containers: Vec<&'a Container>,
    declared: BTreeSet<&'a Port>,
}

impl<'a, 'b> Backends<'a, 'b> {
    /// `None` if any is unknown, or if the Service is headless, when its ports forward nothing.
    fn of(cluster: &'a Cluster, service: &'a Known, workloads: &'b [ObjectRef]) -> Option<Self> {
        let specs: Vec<_> = workloads.iter().map(|workload| cluster.spec_of(workload)).collect::<Option<_>>()?;
        let containers: Vec<_> = specs.into_iter().flat_map(PodSpec::running).collect();
        let declared = containers.iter().flat_map(|container| &container.ports).collect();
        let forwards = !containers.is_empty() && service.service().address != Some(Address::Headless);
        forwards.then_some(Self { cluster, service, workloads, containers, declared })
    }

    /// The number that a Service's port leads to, if it is known.
    fn target(&self, exposed: &ServicePort) -> Option<u16> {
        let mut declared = self.declared.iter();
        match &exposed.target {
            Some(target) => {
                target.parse().ok().or_else(|| Some(declared.find(|port| port.name.as_ref() == Some(target))?.number))
            }
            None => declared.map(|port| port.number).find(|number| *number == exposed.port.number),
        }
    }

    fn is_probed(&self, number: u16) -> bool {
        self.containers.iter().any(|container| {
            let name = container.ports.iter().find(|port| port.number == number).and_then(|port| port.name.as_ref());
            container.probes.iter().any(|probe| probe.port.parse() == Ok(number) || Some(&probe.port) == name)
        })
    }

    fn fault(&self, name: &str, path: &str, value: &str) -> Fault<'a> {
        Fault::new(self.service, name, path, value)
            .with("backend", list(self.workloads.iter().map(|workload| &workload.name)))
    }

    fn wrong_protocol(&self) -> Option<Fault<'a>> {
        let ports = self.service.service().ports();
        ports.iter().find_map(|exposed| {
            let number = self.target(exposed)?;
            let mut declared = self.declared.iter().filter(|port| port.number == number);
            let served = &declared.clone().next()?.protocol;
            if declared.any(|port| port.protocol == exposed.port.protocol) {
                return None;
            }
            let is_reachable =
                ports.iter().any(|other| other.port.protocol == *served && self.target(other) == Some(number));
            // TCP is also what a container's port is called when nobody said.
            let name = exposed.port.name.as_deref().unwrap_or_default();
            let is_sure =
                served != "TCP" || self.is_probed(number) || name.starts_with("http") || name.starts_with("grpc");
            (is_sure && !is_reachable).then(|| {
                let Port { number, protocol, .. } = &exposed.port;
                let fault = self.fault("service-wrong-protocol", "spec.ports", &format!("{number}/{protocol}"));
                fault.with("service_port", number).with("forwards", protocol).with("serves", served)
            })
        })
    }

    /// The ports to which any Service in front of the same workloads leads.
    fn exposed(&self) -> BTreeSet<u16> {
        let services: BTreeSet<_> =
            self.workloads.iter().flat_map(|workload| self.cluster.sources(workload, Relation::Selects)).collect();
        let ports =
            services.into_iter().filter_map(|id| self.cluster.find(id)).flat_map(|known| known.service().ports());
        ports.filter_map(|port| self.target(port)).collect()
    }

    /// A container may listen on a port that it does not declare, so a number alone is only a suspicion.
    fn wrong_target(&self, is_called: bool) -> Option<Fault<'a>> {
        let service = self.service.service();
        let declared = self.declared.iter().map(|port| port.number);
        let is_mentioned = |number| self.containers.iter().any(|container| container.mentioned_ports.contains(&number));
        let is_served =
            |number| declared.clone().any(|port| port == number) || is_mentioned(number) || self.is_probed(number);
        let misses = |port: &ServicePort| match (&port.target, self.target(port)) {
            (Some(_), Some(number)) => !is_served(number),
            // A name that no pod has gives no endpoints. Only a document shows every port's name.
            (Some(_), None) => self.names_are_known() || self.is_empty_though_ready(),
            (None, _) => false,
        };
        let first =
            service.ports().first().filter(|_| service.selector().is_some() && service.ports().iter().all(misses))?;
        // A declared port that no Service leads to is the one that was meant.
        let exposed = self.exposed();
        let mut unexposed = declared.clone().filter(|number| !exposed.contains(number));
        let is_named = self.target(first).is_none();
        let is_suspect = unexposed.clone().next().is_some() || (is_named && self.is_empty_though_ready());
        let target = first.target.as_deref().filter(|_| is_suspect)?;
        let is_surely_meant =
            |number| service.has_port(number) || (is_called && (self.is_probed(number) || is_mentioned(number)));
        let fault = self.fault("service-wrong-target-port", "spec.ports[].targetPort", target).with("target", target);
        Some(fault.with("served", list(declared.clone())).confirmed_if(is_named || unexposed.any(is_surely_meant)))
    }

    fn names_are_known(&self) -> bool {
        let is_document = |known: &Known| known.detail == Detail::Document;
        let is_documented = |id| self.cluster.find(id).into_iter().chain(self.cluster.pods_of(id)).any(is_document);
        self.cluster.has_endpoints(self.service) != Some(true) && self.workloads.iter().all(is_documented)
    }

    fn is_empty_though_ready(&self) -> bool {
        self.cluster.has_endpoints(self.service) == Some(false)
            && self.cluster.selected(self.service).any(|pod| pod.id.is("Pod") && pod.health == Health::Ready)
    }
}
