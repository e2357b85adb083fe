//! Ingresses and routes that lead nowhere, or that hang on no Gateway.

use super::{Fault, list};
use crate::cluster::kinds::route::{self, Backend};
use crate::cluster::kinds::service::ServicePort;
use crate::cluster::{Basis, Cluster, Detail, Known};

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    let mut faults = Vec::new();
    for route in route::KINDS.iter().flat_map(|kind| cluster.all(kind)) {
        let of_backends = route.route().backends().iter().filter_map(|backend| {
            let fault = missing_service(cluster, route, backend).or_else(|| missing_port(cluster, route, backend))?;
            let service = backend.service.resolve("Service", &route.id);
            let fault = fault.affecting(Some(&service)).with("service", service.name);
            Some(fault.with("requests", format!("{}{}", backend.host, backend.path)))
        });
        faults.extend(of_backends.chain(missing_gateway(cluster, route)).map(|fault| {
            let namespace = route.id.namespace.as_deref().unwrap_or_default();
            fault.with("route_kind", &route.id.kind).with("route", &route.id.name).with("route_namespace", namespace)
        }));
    }
    faults
}

fn fault<'a>(name: &str, route: &'a Known, backend: &Backend) -> Fault<'a> {
    let port = backend.port.as_ref().map(|port| format!(":{port}")).unwrap_or_default();
    Fault::new(route, name, "backend", backend.service.resolve("Service", &route.id).name + &port)
}

fn missing_service<'a>(cluster: &Cluster, route: &'a Known, backend: &Backend) -> Option<Fault<'a>> {
    let service = backend.service.resolve("Service", &route.id);
    // Older kubectl says the same of an ExternalName Service, which has no Endpoints.
    let is_reported = backend.is_reported_missing && cluster.find(&service).is_none();
    let absence = is_reported.then_some(Basis::Stated).or(cluster.absence(&service))?;
    Some(fault("route-service-missing", route, backend).resting_on(absence))
}

fn missing_port<'a>(cluster: &Cluster, route: &'a Known, backend: &Backend) -> Option<Fault<'a>> {
    let (known, wanted) = (cluster.find(&backend.service.resolve("Service", &route.id))?, backend.port.as_ref()?);
    let (ports, number) = (known.service().ports(), wanted.parse::<u16>().ok());
    let is_wanted = |it: &ServicePort| Some(it.port.number) == number || it.port.name.as_ref() == Some(wanted);
    // A table shows no port's name.
    let is_shown = !ports.is_empty() && (number.is_some() || known.detail > Detail::Row);
    if !is_shown || known.service().is_alias() || ports.iter().any(is_wanted) {
        return None;
    }
    // ingress-nginx also takes a Service's target port for its port.
    let may_be_target =
        route.id.is("Ingress") && ports.iter().any(|it| it.target.as_ref().is_none_or(|to| to == wanted));
    let served = list(ports.iter().map(|ServicePort { port, .. }| match &port.name {
        Some(name) => format!("{} ({name})", port.number),
        None => port.number.to_string(),
    }));
    let fault = fault("route-port-missing", route, backend).against(known, "spec.ports", &served);
    Some(fault.with("wanted", wanted).with("served", served).confirmed_if(!may_be_target))
}

/// No controller writes a status for a Gateway that does not exist.
fn missing_gateway<'a>(cluster: &Cluster, route: &'a Known) -> Option<Fault<'a>> {
    let gateways = route.route().gateways().iter().map(|gateway| gateway.resolve("Gateway", &route.id));
    let absence = gateways.clone().map(|gateway| cluster.absence(&gateway)).min()??;
    let names = list(gateways.map(|gateway| gateway.name));
    let fault = Fault::new(route, "route-gateway-missing", "spec.parentRefs", &names);
    Some(fault.with("gateway", names).resting_on(absence))
}
