//! Addresses in environment variables, and whether anything answers at them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::spelling::is_misspelt;
use super::{Fault, admission, list};
use crate::cluster::container::{Call, Container, is_literal};
use crate::cluster::{Cluster, Health, Known, Relation, names};
use crate::model::ObjectRef;

/// One variable of one workload.
struct Caller<'a> {
    workload: ObjectRef,
    /// The pod or workload whose spec has the variable.
    holder: &'a Known,
    container: &'a Container,
    call: &'a Call,
    /// The Service that its host name means, and that Service if it is known.
    wanted: Option<ObjectRef>,
    reached: Option<&'a Known>,
}

struct Addresses<'a> {
    cluster: &'a Cluster,
    /// Services by the stem of their names, which a variable's name may share.
    by_stem: HashMap<String, Vec<&'a Known>>,
}

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    let mut addresses = Addresses { cluster, by_stem: HashMap::default() };
    for service in cluster.all("Service") {
        addresses.by_stem.entry(names::stem_of_service(&service.id.name)).or_default().push(service);
    }
    let callers = callers(cluster);
    // A workload that also has a good address for the Service may not use the bad one.
    let served: BTreeSet<_> = (callers.iter())
        .filter_map(|caller| {
            caller.reached?.service().has_port(caller.call.port?).then_some((&caller.wanted, &caller.workload))
        })
        .collect();
    // Many workloads name the same thing that is not deployed.
    let mut meant = BTreeMap::new();
    let faults = callers.iter().filter_map(|caller| {
        let key = (&caller.holder.id.namespace, caller.call);
        let search = |name: &str| *meant.entry(key).or_insert_with(|| addresses.service_meant(name, caller));
        (wrong_port(caller).filter(|_| !served.contains(&(&caller.wanted, &caller.workload))))
            .or_else(|| missing_service(cluster, caller, search))
            .or_else(|| addresses.bypassed_service(caller))
            .or_else(|| addresses.misdirected(caller))
    });
    faults.collect()
}

/// The calls of every workload that runs, each once.
fn callers(cluster: &Cluster) -> Vec<Caller<'_>> {
    let (mut callers, mut seen) = (Vec::new(), HashMap::<_, BTreeSet<_>>::default());
    let holders = ["Pod", "Deployment", "StatefulSet", "DaemonSet"].into_iter().flat_map(|kind| cluster.all(kind));
    for holder in holders.filter(|known| known.health != Health::Finished && known.workload().wanted != Some(0)) {
        let workload = cluster.workload_of(&holder.id);
        let seen = seen.entry(workload.clone()).or_default();
        for container in holder.spec().iter().flat_map(|spec| &spec.containers) {
            for call in container.calls.iter().filter(|call| seen.insert(*call)) {
                let wanted = cluster.service_at(&call.host, holder.id.namespace.as_deref());
                let reached = wanted.as_ref().and_then(|service| cluster.find(service));
                callers.push(Caller { workload: workload.clone(), holder, container, call, wanted, reached });
            }
        }
    }
    callers
}

impl<'a> Caller<'a> {
    fn fault(&self, name: &str) -> Fault<'a> {
        let Call { variable, host, port } = self.call;
        let address = port.map_or(host.clone(), |port| format!("{host}:{port}"));
        let fault = Fault::new(self.holder, name, &format!("env {variable}"), address);
        fault.in_container(&self.container.name).with("variable", variable).with("host", host)
    }
}

fn wrong_port<'a>(caller: &Caller<'a>) -> Option<Fault<'a>> {
    let known = caller.reached?;
    // Without a cluster IP, the name leads straight to a pod or another host, on any port.
    let (service, address) = (known.service(), known.service().cluster_ip()?);
    let number = caller.call.port.filter(|number| !service.ports().is_empty() && !service.has_port(*number))?;
    let served = list(service.ports().iter().map(|exposed| exposed.port.number));
    let fault = caller.fault("address-wrong-port").against(known, "spec.ports[].port", &served);
    let fault = fault.with("called_port", number).with("service", &known.id.name);
    Some(fault.with("address", format!("{address}:{number}")).with("served", served))
}

/// Optional features are often left pointing at nothing, so something must show what was meant.
fn missing_service<'a>(
    cluster: &'a Cluster,
    caller: &Caller<'a>,
    meant_by: impl FnOnce(&str) -> Option<&'a Known>,
) -> Option<Fault<'a>> {
    let has_own_dns = caller.holder.spec()?.has_own_dns && !caller.call.host.contains(".svc");
    let wanted = caller.wanted.as_ref().filter(|_| caller.reached.is_none() && !has_own_dns)?;
    let namespace = wanted.namespace.as_ref().map(|name| ObjectRef::new("Namespace", None, name));
    let absence = cluster.absence(wanted).max(namespace.and_then(|namespace| cluster.absence(&namespace)))?;
    let fault = match cluster.namesake(wanted).filter(|workload| *workload != caller.workload) {
        Some(backend) => match admission::full_quota(cluster, wanted, &["services", "count/services"]) {
            Some(full) => admission::blame(caller.fault("quota-exhausted"), full, Some(wanted)),
            None => caller.fault("service-missing").with("backend", backend.name),
        },
        None => caller.fault("address-wrong-host").with("service", &meant_by(&wanted.name)?.id.name),
    };
    Some(fault.resting_on(absence))
}

impl<'a> Addresses<'a> {
    /// The Service that the variable is named after, such as `cart` for `CART_ADDR`.
    fn named_by(&self, caller: &Caller<'a>) -> Option<&'a Known> {
        let services = self.by_stem.get(&names::stem_of_variable(&caller.call.variable)?)?;
        services.iter().copied().find(|service| service.id.may_share_namespace(&caller.holder.id))
    }

    /// The Service that a call to the missing `name` was meant for.
    fn service_meant(&self, name: &str, caller: &Caller<'a>) -> Option<&'a Known> {
        let named = self.named_by(caller);
        let is_meant = |service: &&Known| {
            service.id.name == name
                || is_misspelt(name, &service.id.name, 1 + name.len() / 10)
                || named.is_some_and(|named| named.id == service.id)
        };
        let variable = caller.call.variable.to_ascii_lowercase();
        let words: Vec<_> = variable.split('_').filter(|word| word.len() > 3 && *word != "service").collect();
        let is_left_without_callers = |service: &&Known| {
            caller.call.port.is_some_and(|port| service.service().has_port(port))
                && service.id.name.split('-').any(|part| words.contains(&part))
                && self.cluster.sources(&service.id, Relation::Calls).is_empty()
        };
        let services = self.cluster.near(&caller.holder.id, "Service");
        services.clone().find(is_meant).or_else(|| services.clone().find(is_left_without_callers))
    }

    /// A variable named after a Service holds localhost or a stray IP address. That may be meant for a browser.
    fn bypassed_service(&self, caller: &Caller<'a>) -> Option<Fault<'a>> {
        let Call { host, port, .. } = caller.call;
        let port = port.filter(|_| is_literal(host) && self.cluster.at_address(host).next().is_none())?;
        let meant = self.named_by(caller)?;
        let is_local = host == "localhost" || host.starts_with("127.");
        let has_sidecar = caller.holder.spec()?.running().any(|other| other.name != caller.container.name);
        let is_own = self.cluster.workloads_behind(&meant.id).contains(&caller.workload);
        let fault = caller.fault("address-bypasses-service").with("port", port).with("service", &meant.id.name);
        (!(is_own || (is_local && has_sidecar))).then(|| fault.confirmed_if(false))
    }

    /// A variable named after one Service names another, or a host that the input does not show.
    fn misdirected(&self, caller: &Caller<'a>) -> Option<Fault<'a>> {
        let Call { variable, host, port } = caller.call;
        let is_as_named =
            |service: &Known| names::stem_of_variable(variable) == Some(names::stem_of_service(&service.id.name));
        if is_literal(host) || caller.reached.is_some_and(is_as_named) {
            return None;
        }
        let meant = self.named_by(caller)?;
        let is_likely = caller.reached.is_some() || port.is_some_and(|port| meant.service().has_port(port));
        is_likely.then(|| caller.fault("address-misdirected").with("service", &meant.id.name).confirmed_if(false))
    }
}
