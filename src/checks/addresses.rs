//! Addresses in environment variables, and whether anything answers at them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::spelling::is_misspelt;
use super::{Conclusion, Joins, admission, list};
use crate::cluster::index::{Cluster, Known};
use crate::cluster::object::{Call, Container, is_literal};
use crate::cluster::relations::SELECTABLE;
use crate::cluster::{Health, names};
use crate::model::ObjectRef;

pub(super) struct Caller<'a> {
    pub workload: Rc<ObjectRef>,
    /// The pod or workload whose spec has the variable.
    holder: &'a Known,
    container: &'a Container,
    call: &'a Call,
}

#[derive(Default)]
pub(super) struct Callers<'a> {
    by_service: BTreeMap<&'a ObjectRef, Vec<Caller<'a>>>,
    unresolved: Vec<Caller<'a>>,
}

impl<'a> Callers<'a> {
    pub fn of(&self, service: &Known) -> impl Iterator<Item = &Caller<'a>> + Clone + use<'_, 'a> {
        self.by_service.get(&service.id).into_iter().flatten()
    }
}

/// The calls of every workload that runs, each once.
pub(super) fn callers(cluster: &Cluster) -> Callers<'_> {
    let mut callers = Callers::default();
    let mut seen = BTreeSet::new();
    let holders = SELECTABLE.into_iter().flat_map(|kind| cluster.all(kind));
    for holder in holders.filter(|known| known.object.health != Health::Finished && known.object.replicas != Some(0)) {
        let workload = Rc::new(cluster.workload_of(&holder.id));
        for container in holder.object.pod.iter().flat_map(|spec| &spec.containers) {
            for call in container.calls.iter().filter(|call| seen.insert((workload.clone(), *call))) {
                let caller = Caller { workload: workload.clone(), holder, container, call };
                match cluster.service_named(&call.host, holder.id.namespace.as_deref()) {
                    Some(service) => callers.by_service.entry(&service.id).or_default().push(caller),
                    None => callers.unresolved.push(caller),
                }
            }
        }
    }
    callers
}

pub(super) fn join<'a>(joins: &mut Joins<'a>, callers: &Callers<'a>) {
    let cluster = joins.cluster;
    let resolved = (cluster.all("Service").iter())
        .flat_map(|service| callers.of(service).map(move |caller| (caller.holder, (service, caller))));
    // A workload that also has a good address for the Service may not use the bad one.
    let good =
        resolved.clone().filter(|(_, (service, caller))| caller.call.port.is_some_and(|port| service.has_port(port)));
    let served: BTreeSet<_> = good.map(|(_, (service, caller))| (&service.id, &caller.workload)).collect();
    joins.run(resolved.clone(), |_, (service, caller)| {
        wrong_port(service, caller).filter(|_| !served.contains(&(&service.id, &caller.workload)))
    });
    // Many workloads name the same thing that is not deployed.
    let mut meant = BTreeMap::new();
    joins.run(callers.unresolved.iter().map(|caller| (caller.holder, caller)), |_, caller| {
        let search = |name: &str| {
            let key = (&caller.holder.id.namespace, caller.call);
            *meant.entry(key).or_insert_with(|| service_meant(cluster, name, caller, callers))
        };
        (missing_service(cluster, caller, search))
            .or_else(|| bypassed_service(cluster, caller))
            .or_else(|| misdirected(cluster, caller, None))
    });
    joins.run(resolved, |_, (service, caller)| misdirected(cluster, caller, Some(&service.id)));
}

impl<'a> Caller<'a> {
    fn start(&self, name: &str) -> Conclusion<'a> {
        let found = Conclusion::new(self.holder, name).in_container(&self.container.name);
        found.with("variable", &self.call.variable).with("host", &self.call.host)
    }
}

fn wrong_port<'a>(service: &Known, caller: &Caller<'a>) -> Option<Conclusion<'a>> {
    // A headless Service has no address of its own, and so passes any port.
    let (address, ports) = (service.object.address.as_ref()?, &service.object.ports);
    let number = caller.call.port.filter(|number| !ports.is_empty() && !service.has_port(*number))?;
    let found = caller.start("address-wrong-port").with("called_port", number).with("service", &service.id.name);
    Some(
        found
            .with("address", format!("{address}:{number}"))
            .with("served", list(ports.iter().map(|port| port.port.number))),
    )
}

/// Optional features are often left pointing at nothing, so something must show what was meant.
fn missing_service<'a>(
    cluster: &'a Cluster,
    caller: &Caller<'a>,
    meant_by: impl FnOnce(&str) -> Option<&'a Known>,
) -> Option<Conclusion<'a>> {
    let wanted = cluster.service_at(&caller.call.host, caller.holder.id.namespace.as_deref())?;
    let (name, namespace) = (&*wanted.name, wanted.namespace.as_deref());
    let has_no_namespace = namespace.is_some_and(|name| cluster.lacks(&ObjectRef::new("Namespace", None, name)));
    if !cluster.lacks(&wanted) && !has_no_namespace {
        return None;
    }
    if let Some(backend) = cluster.namesake(&wanted).filter(|workload| *workload != *caller.workload) {
        let quota = admission::full_quota(cluster, caller.holder, &wanted, &["services", "count/services"]);
        let quota = quota.map(|found| found.with("host", &caller.call.host));
        return Some(quota.unwrap_or_else(|| caller.start("service-missing").with("backend", backend.name)));
    }
    Some(caller.start("address-wrong-host").with("service", &meant_by(name)?.id.name))
}

/// The Service that a call to the missing `name` was meant for.
fn service_meant<'a>(
    cluster: &'a Cluster,
    name: &str,
    caller: &Caller<'a>,
    callers: &Callers<'a>,
) -> Option<&'a Known> {
    let named_after = cluster.service_for_variable(&caller.holder.id, &caller.call.variable);
    let is_meant = |service: &&Known| {
        let differs_by_number =
            || name.trim_end_matches(char::is_numeric) == service.id.name.trim_end_matches(char::is_numeric);
        service.id.name == name
            || (is_misspelt(name, &service.id.name, 1 + name.len() / 10) && !differs_by_number())
            || named_after.is_some_and(|named| named.id == service.id)
    };
    let variable = caller.call.variable.to_ascii_lowercase();
    let words: Vec<_> = variable.split('_').filter(|word| word.len() > 3 && *word != "service").collect();
    let is_left_without_callers = |service: &&Known| {
        caller.call.port.is_some_and(|port| service.has_port(port))
            && service.id.name.split('-').any(|part| words.contains(&part))
            && callers.of(service).next().is_none()
    };
    let services = cluster.near(&caller.holder.id, "Service");
    services.clone().find(is_meant).or_else(|| services.clone().find(is_left_without_callers))
}

/// A variable named after a Service holds localhost or a stray IP address. That may be meant for a browser or a sidecar.
fn bypassed_service<'a>(cluster: &'a Cluster, caller: &Caller<'a>) -> Option<Conclusion<'a>> {
    let Call { variable, host, port } = caller.call;
    let port = port.filter(|_| is_literal(host) && cluster.at_address(host).next().is_none())?;
    let meant = cluster.service_for_variable(&caller.holder.id, variable)?;
    let is_local = host == "localhost" || host.starts_with("127.");
    let has_sidecar = caller
        .holder
        .object
        .pod
        .as_ref()
        .is_some_and(|spec| spec.containers.iter().any(|other| other.name != caller.container.name && !other.init));
    let is_own = cluster.workloads_behind(&meant.id).contains(&caller.workload);
    let is_meant = is_own || (is_local && has_sidecar);
    (!is_meant).then(|| {
        let found = caller.start("address-bypasses-service").with("port", port);
        found.with("service", &meant.id.name).unconfirmed()
    })
}

/// A variable named after one Service names another, which `reached` is, or a host that the input does not show.
fn misdirected<'a>(cluster: &'a Cluster, caller: &Caller<'a>, reached: Option<&ObjectRef>) -> Option<Conclusion<'a>> {
    let Call { variable, host, port } = caller.call;
    let is_as_named =
        |service: &ObjectRef| names::stem_of_variable(variable) == Some(names::stem_of_service(&service.name));
    if is_literal(host) || reached.is_some_and(is_as_named) {
        return None;
    }
    let meant = cluster.service_for_variable(&caller.holder.id, variable)?;
    let is_likely = reached.is_some() || port.is_some_and(|port| meant.has_port(port));
    is_likely.then(|| caller.start("address-misdirected").with("service", &meant.id.name).unconfirmed())
}
