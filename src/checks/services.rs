//! Services that do not lead to the pods meant for them.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::addresses::Callers;
use super::spelling::is_misspelt;
use super::{Conclusion, Joins, list, selector_text};
use crate::cluster::Health;
use crate::cluster::index::{Cluster, Known};
use crate::cluster::object::{Container, Detail, Labels, PodSpec, Port, ServicePort};
use crate::cluster::relations::SELECTABLE;
use crate::model::ObjectRef;

/// Found when first needed.
type Unselected<'a> = OnceCell<BTreeMap<Option<&'a str>, Vec<&'a Known>>>;

pub(super) fn join<'a>(joins: &mut Joins<'a>, callers: &Callers<'a>) {
    let (cluster, unselected) = (joins.cluster, Unselected::new());
    let conclude = |service: &'a Known| {
        let called_by = list(callers.of(service).map(|caller| &caller.workload.name));
        let behind = cluster.workloads_behind(&service.id);
        let found = scaled_to_zero(cluster, service, &behind)
            .or_else(|| deserted(cluster, service, &unselected).filter(|_| behind.is_empty()))
            .map(|found| if called_by.is_empty() { found.unconfirmed() } else { found })
            .or_else(|| selects_nothing(cluster, service, &unselected, !called_by.is_empty()))
            .or_else(|| {
                let specs: Option<Vec<_>> = behind.iter().map(|workload| cluster.spec_of(workload)).collect();
                let backends =
                    Backends { cluster, service, workloads: &behind, specs: specs.filter(|specs| !specs.is_empty())? };
                backends.wrong_protocol().or_else(|| backends.wrong_target())
            });
        Some(found?.with("service", &service.id.name).with("callers", called_by))
    };
    joins.each(cluster.all("Service"), conclude);
}

fn scaled_to_zero<'a>(cluster: &'a Cluster, service: &Known, behind: &[ObjectRef]) -> Option<Conclusion<'a>> {
    let is_at_zero = |workload: &ObjectRef| {
        cluster.find(workload).is_some_and(|known| known.object.replicas == Some(0) && !known.id.is("DaemonSet"))
    };
    let is_unserved = behind.iter().all(is_at_zero) && cluster.has_endpoints(service) != Some(true);
    Some(Conclusion::new(cluster.find(behind.first().filter(|_| is_unserved)?)?, "workload-scaled-to-zero"))
}

/// Without the list of Deployments, one at zero replicas leaves only an empty Service behind.
fn deserted<'a>(cluster: &'a Cluster, service: &'a Known, unselected: &Unselected<'a>) -> Option<Conclusion<'a>> {
    let namespace = service.id.namespace.as_deref();
    let selector = service.object.selector.as_ref().filter(|selector| !selector.is_empty())?;
    let may_be_selected = |pod: &Known| pod.object.health == Health::NotReady && cluster.pod_labels(pod).is_none();
    let is_deserted = cluster.has_endpoints(service) == Some(false)
        && cluster.has_all("Pod", namespace)
        && !cluster.has_all("Deployment", namespace)
        && !cluster.near(&service.id, "Pod").any(may_be_selected)
        && meant_for(cluster, service, selector, unselected).is_none();
    is_deserted.then(|| Conclusion::new(service, "service-without-pods").with("selector", selector_text(selector)))
}

fn selects_nothing<'a>(
    cluster: &'a Cluster,
    service: &'a Known,
    unselected: &Unselected<'a>,
    is_called: bool,
) -> Option<Conclusion<'a>> {
    let selector = service.object.selector.as_ref().filter(|selector| !selector.is_empty())?;
    let has_endpoints = cluster.has_endpoints(service);
    if has_endpoints == Some(true) || SELECTABLE.iter().any(|kind| cluster.selected(service, kind).next().is_some()) {
        return None;
    }
    let pods = cluster.near(&service.id, "Pod").filter(|pod| pod.object.health != Health::Finished);
    let knows_all = || {
        cluster.has_all("Pod", service.id.namespace.as_deref())
            && pods.clone().all(|pod| cluster.pod_labels(pod).is_some())
    };
    // Many clusters have Services for what they do not run, so a pod must be there that it was meant for.
    let meant = meant_for(cluster, service, selector, unselected);
    let is_up = |known: &Known| known.object.health == Health::Ready;
    let is_sure = match meant {
        Some(meant) => knows_all() || (has_endpoints == Some(false) && is_up(meant)),
        None => is_called && knows_all(),
    };
    let labels = meant.and_then(|meant| cluster.pod_labels(meant));
    let shown = labels.map(|labels| match labels.filtered(|key, _| selector.get(key).is_some()) {
        same_keys if same_keys.is_empty() => labels
            .iter()
            .filter(|(key, _)| !key.contains("hash"))
            .take(3)
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect(),
        same_keys => same_keys,
    });
    is_sure.then(|| {
        Conclusion::new(service, "service-selects-nothing")
            .with("selector", selector_text(selector))
            .with("backend", meant.map(|meant| cluster.workload_of(&meant.id).name).unwrap_or_default())
            .with("labels", shown.as_ref().map(selector_text).unwrap_or_default())
    })
}

/// A pod or workload that has the Service's name, or no Service and nearly the labels that it asks for.
fn meant_for<'a>(
    cluster: &'a Cluster,
    service: &'a Known,
    selector: &Labels,
    unselected: &Unselected<'a>,
) -> Option<&'a Known> {
    if let Some(workload) = cluster.namesake(&service.id) {
        let running = cluster.pods_of(&workload).filter(|pod| pod.object.health == Health::Ready);
        return running.chain(cluster.find(&workload)).find(|known| cluster.pod_labels(known).is_some());
    }
    let is_close = |labels: &Labels| {
        let mut wrong = selector.iter().filter(|(key, value)| labels.get(key) != Some(value));
        let (Some((key, value)), None) = (wrong.next(), wrong.next()) else { return false };
        let is_near = |actual: &String| is_misspelt(value, actual, 2);
        labels.get(key).map_or_else(|| labels.iter().any(|(_, actual)| actual == value), is_near)
    };
    let pods = unselected.get_or_init(|| cluster.unselected_pods());
    let near: Vec<_> = match service.id.namespace.as_deref() {
        None => pods.values().collect(),
        namespace => [None, namespace].iter().filter_map(|namespace| pods.get(namespace)).collect(),
    };
    (near.into_iter().flatten().copied()).find(|pod| cluster.pod_labels(pod).is_some_and(is_close))
}

struct Backends<'a, 'b> {
    cluster: &'a Cluster,
    service: &'a Known,
    workloads: &'b [ObjectRef],
    specs: Vec<&'a PodSpec>,
}

impl<'a> Backends<'a, '_> {
    fn containers(&self) -> impl Iterator<Item = &'a Container> + Clone {
        self.specs.iter().flat_map(|spec| &spec.containers)
    }

    fn declared(&self) -> impl Iterator<Item = &'a Port> + Clone {
        self.containers().flat_map(|container| &container.ports)
    }

    /// The number that a Service's port leads to, if it is known.
    fn target(&self, port: &ServicePort) -> Option<u16> {
        let mut declared = self.declared();
        match &port.target {
            Some(target) => {
                target.parse().ok().or_else(|| declared.find(|p| p.name.as_ref() == Some(target)).map(|p| p.number))
            }
            None => declared.find(|declared| declared.number == port.port.number).map(|declared| declared.number),
        }
    }

    fn is_probed(&self, number: u16) -> bool {
        self.containers().any(|container| {
            let name = container.ports.iter().find(|port| port.number == number).and_then(|port| port.name.as_ref());
            container.probes.iter().any(|probe| probe.port.parse() == Ok(number) || Some(&probe.port) == name)
        })
    }

    fn start(&self, name: &str) -> Conclusion<'a> {
        Conclusion::new(self.service, name).with("backend", list(self.workloads.iter().map(|workload| &workload.name)))
    }

    fn wrong_protocol(&self) -> Option<Conclusion<'a>> {
        let ports = &self.service.object.ports;
        ports.iter().find_map(|exposed| {
            let number = self.target(exposed)?;
            let mut declared = self.declared().filter(|port| port.number == number);
            let served = &declared.clone().next()?.protocol;
            let is_reachable =
                ports.iter().any(|other| self.target(other) == Some(number) && other.port.protocol == *served);
            // TCP is also what a container's port is called when nobody said.
            let name = exposed.port.name.as_deref().unwrap_or_default();
            let is_sure =
                served != "TCP" || self.is_probed(number) || name.starts_with("http") || name.starts_with("grpc");
            (is_sure && !is_reachable && declared.all(|port| port.protocol != exposed.port.protocol)).then(|| {
                let found = self.start("service-wrong-protocol").with("service_port", exposed.port.number);
                found.with("forwards", &exposed.port.protocol).with("serves", served)
            })
        })
    }

    /// Whether any Service in front of the same workloads leads to a port.
    fn is_exposed(&self, number: u16) -> bool {
        let leads_there = |service: &&Known| service.object.ports.iter().any(|port| self.target(port) == Some(number));
        (self.cluster.near(&self.service.id, "Service")).filter(leads_there).any(|service| {
            let is_ours = |workload: &ObjectRef| self.workloads.contains(workload);
            self.cluster.workloads_behind(&service.id).iter().any(is_ours)
        })
    }

    fn wrong_target(&self) -> Option<Conclusion<'a>> {
        let service = &self.service.object;
        let declared = self.declared().map(|port| port.number);
        let is_mentioned = |number| self.containers().any(|container| container.mentioned_ports.contains(&number));
        let is_served =
            |number| declared.clone().any(|port| port == number) || is_mentioned(number) || self.is_probed(number);
        let misses = |port: &ServicePort| match (&port.target, self.target(port)) {
            (Some(_), Some(number)) => !is_served(number),
            // A name that no pod has gives no endpoints. Only a document shows every port's name.
            (Some(_), None) => self.names_are_known() || self.is_empty_though_ready(),
            (None, _) => false,
        };
        let first =
            service.ports.first().filter(|_| service.selector.as_ref().is_some_and(|selector| !selector.is_empty()))?;
        if !service.ports.iter().all(misses) {
            return None;
        }
        // A port that is surely served but that no Service leads to is the one that was meant.
        let is_surely_served =
            |number: u16| self.is_probed(number) || is_mentioned(number) || self.service.has_port(number);
        let is_borne_out = match self.target(first) {
            Some(_) => declared.clone().any(|number| is_surely_served(number) && !self.is_exposed(number)),
            None => self.is_empty_though_ready() || declared.clone().any(|number| !self.is_exposed(number)),
        };
        is_borne_out.then(|| {
            let found =
                self.start("service-wrong-target-port").with("target", first.target.as_deref().unwrap_or_default());
            found.with("served", list(declared))
        })
    }

    fn names_are_known(&self) -> bool {
        let is_document = |known: &Known| known.object.detail == Detail::Document;
        let is_documented = |id| self.cluster.find(id).into_iter().chain(self.cluster.pods_of(id)).any(is_document);
        self.cluster.has_endpoints(self.service) != Some(true) && self.workloads.iter().all(is_documented)
    }

    fn is_empty_though_ready(&self) -> bool {
        self.cluster.has_endpoints(self.service) == Some(false)
            && self.cluster.selected(self.service, "Pod").any(|pod| pod.object.health == Health::Ready)
    }
}
