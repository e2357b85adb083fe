//! Where a route's requests go: the Service behind a proxy's name for it, an address or a path.

use std::net::IpAddr;

use crate::cluster::{Cluster, Relation};
use crate::evidence::requests::{RouteId, Server};
use crate::model::ObjectRef;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Upstream {
    /// The log names none, so its writer is all that is known to answer.
    Unknown,
    Service(ObjectRef),
    /// Only the path suggests it, by an Ingress rule or by a segment with its name.
    Guessed(ObjectRef),
    /// A host outside the cluster, or a name that fits no Service.
    Named(String),
    /// Addresses that no object has. They are judged together, as they are usually the replicas of one backend.
    Addresses,
}

impl Upstream {
    pub fn of(id: &RouteId, cluster: &Cluster) -> Self {
        let (namespace, server) = match &id.server {
            Server::Named { namespace, name } => (namespace.as_deref(), name.as_str()),
            Server::Unnamed(_) => (None, ""),
        };
        let host = host_of(&id.upstream);
        if host.is_empty() {
            let routed = cluster.service_routed_at(&id.path).filter(|service| !is_own(service, server, cluster));
            let service = routed.or_else(|| named_in_path(&id.path, server, namespace, cluster));
            return service.map_or(Self::Unknown, Self::Guessed);
        }
        if host.parse::<IpAddr>().is_ok() {
            return Self::at_address(host, cluster).unwrap_or(Self::Addresses);
        }
        let service = if host.contains('.') || host != id.upstream {
            cluster.service_at(host, namespace).filter(|it| host.contains(".svc") || is_known(it, cluster))
        } else {
            in_joined_name(host, namespace, cluster)
        };
        service.map_or_else(|| Self::Named(host.to_owned()), |service| Self::Service(cluster.locate(&service)))
    }

    pub fn at_address(address: &str, cluster: &Cluster) -> Option<Self> {
        let known = cluster.at_address(host_of(address)).next()?;
        let workload = cluster.workload_of(&known.id);
        let selecting = cluster.sources(&workload, Relation::Selects);
        let service = if known.id.is("Service") { Some(&known.id) } else { selecting.first().copied() };
        Some(service.map_or_else(|| Self::Named(workload.name.clone()), |service| Self::Service(service.clone())))
    }

    pub fn is_in_log(&self) -> bool {
        matches!(self, Self::Service(_) | Self::Named(_))
    }
}

pub(super) fn host_of(authority: &str) -> &str {
    let with_port = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    with_port.map_or(authority, |(host, _)| host).trim_matches(['[', ']'])
}

fn is_known(service: &ObjectRef, cluster: &Cluster) -> bool {
    cluster.find(service).is_some() || cluster.namesake(service).is_some()
}

/// Proxies join a namespace, a Service and a port: `shop-cart-8080`, `shop_cart_http`, `shop/cart/80/a1b2` or
/// `k8s-shop-cart-a1b2`. Names have hyphens of their own, so only the cluster can tell where a longer one splits.
fn in_joined_name(name: &str, own_namespace: Option<&str>, cluster: &Cluster) -> Option<ObjectRef> {
    const MOST_WORDS: usize = 16;
    let words: Vec<_> = name.split(['-', '_', '/']).take(MOST_WORDS).collect();
    let service =
        |namespace: &[&str], name: &[&str]| ObjectRef::new("Service", Some(&namespace.join("-")), &name.join("-"));
    let mut readings = vec![ObjectRef::new("Service", own_namespace, name)];
    for start in 0..2 {
        for split in start + 1..words.len() {
            let ends = (split + 1..=words.len()).rev().take(3);
            readings.extend(ends.map(|end| service(&words[start..split], &words[split..end])));
        }
    }
    let is_port = |word: &str| word.parse::<u16>().is_ok() || matches!(word, "http" | "https" | "grpc");
    readings.into_iter().find(|reading| is_known(reading, cluster)).or_else(|| match words[..] {
        [namespace, name, port] if is_port(port) => Some(service(&[namespace], &[name])),
        _ => None,
    })
}

/// The last segment that is the name of a Service, other than the server's own.
fn named_in_path(path: &str, server: &str, namespace: Option<&str>, cluster: &Cluster) -> Option<ObjectRef> {
    let named = |name| [namespace, None].into_iter().find_map(|it| cluster.find(&ObjectRef::new("Service", it, name)));
    let services = path.rsplit('/').filter_map(named).map(|known| known.id.clone());
    services.into_iter().find(|service| !is_own(service, server, cluster))
}

fn is_own(service: &ObjectRef, server: &str, cluster: &Cluster) -> bool {
    service.name == server || cluster.workloads_behind(service).iter().any(|workload| workload.name == server)
}
