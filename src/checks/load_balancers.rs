//! Load balancers that have been given no address.

use super::Fault;
use crate::cluster::kinds::service::LoadBalancer;
use crate::cluster::{Cluster, Known};

/// The slowest clouds take about five minutes.
const SECONDS_TO_PROVISION: u64 = 10 * 60;

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    let services = cluster.all("Service");
    // On kind, minikube and bare metal none ever gets an address, and their users go by node ports. Services that
    // come without any pod were picked out by someone who expected one.
    let is_address_expected = cluster.all("Pod").is_empty()
        || services.iter().any(|service| service.service().load_balancer > Some(LoadBalancer::Pending));
    let is_waiting = |service: &&Known| {
        service.service().load_balancer.is_some_and(|state| state != LoadBalancer::Assigned)
            && cluster.age_of(service).is_none_or(|age| age >= SECONDS_TO_PROVISION)
    };
    let faults = services.iter().filter(is_waiting).map(|service| {
        let fault =
            Fault::new(service, "load-balancer-pending", "EXTERNAL-IP", "<pending>").with("service", &service.id.name);
        fault.confirmed_if(is_address_expected && cluster.age_of(service).is_some())
    });
    faults.collect()
}
