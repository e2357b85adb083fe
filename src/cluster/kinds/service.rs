//! A Service, and the workloads that it leads to.

use serde_json::Value;

use super::{Format, Fuller, Typed};
use crate::cluster::container::Port;
use crate::cluster::fields::Fields;
use crate::cluster::graph::Edge;
use crate::cluster::printed::{Printed, given, labels, owned};
use crate::cluster::{Cluster, Known, Labels, Relation};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Service {
    pub address: Option<Address>,
    selector: Option<Labels>,
    ports: Option<Vec<ServicePort>>,
    /// Whether it has a ready endpoint, which a description shows.
    pub has_endpoints: Option<bool>,
    /// `publishNotReadyAddresses`: its endpoints count as ready even when their pods are not.
    pub publishes_unready: Option<bool>,
    /// Only for a Service of type LoadBalancer.
    pub load_balancer: Option<LoadBalancer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LoadBalancer {
    Pending,
    /// It has no address, although a controller has put its finalizer on it.
    Claimed,
    Assigned,
}

impl LoadBalancer {
    fn read(format: Format<'_>) -> Option<Self> {
        let (kind, has_address, is_claimed) = match format {
            Format::Document(item) => {
                let (spec, assigned) = (item.at("spec"), item.at("status").get("loadBalancer")?.list("ingress"));
                let is_claimed = !item.at("metadata").list("finalizers").is_empty();
                (spec.text("type"), !assigned.is_empty() || !spec.list("externalIPs").is_empty(), is_claimed)
            }
            Format::Description(lines) => {
                // The addresses come before the ports, so a paste with a port would have them.
                lines.get("Port")?;
                (lines.get("Type")?, lines.text("LoadBalancer Ingress").or(lines.text("External IPs")).is_some(), false)
            }
            Format::Row(row) => (row.get("TYPE")?, row.get("EXTERNAL-IP")? != "<pending>", false),
        };
        let waiting = if is_claimed { Self::Claimed } else { Self::Pending };
        (kind == "LoadBalancer").then_some(if has_address { Self::Assigned } else { waiting })
    }
}

/// What a Service's name resolves to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Address {
    ClusterIp(String),
    /// The pods' own addresses, so that its ports restrict and redirect nothing.
    Headless,
    /// An alias of another host, with no selector, ports or endpoints that count.
    ExternalName(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ServicePort {
    pub port: Port,
    /// A number or a name.
    pub target: Option<String>,
}

impl Address {
    fn read(kind: Option<&str>, cluster_ip: Option<&str>, external_name: Option<&str>) -> Option<Self> {
        match (kind, cluster_ip) {
            (Some("ExternalName"), _) => Some(Self::ExternalName(external_name.unwrap_or_default().to_owned())),
            (_, Some("None")) => Some(Self::Headless),
            (_, address) => address.and_then(owned).map(Self::ClusterIp),
        }
    }
}

impl Service {
    pub fn is_alias(&self) -> bool {
        matches!(self.address, Some(Address::ExternalName(_)))
    }

    pub fn cluster_ip(&self) -> Option<&str> {
        if let Some(Address::ClusterIp(address)) = &self.address { Some(address) } else { None }
    }

    /// The selector, if it is shown and Kubernetes chooses the endpoints by it.
    pub fn selector(&self) -> Option<&Labels> {
        self.selector.as_ref().filter(|selector| !selector.is_empty() && !self.is_alias())
    }

    /// Whether something other than a selector is known to decide where it leads.
    pub fn leads_elsewhere(&self) -> bool {
        self.is_alias() || self.selector.as_ref().is_some_and(Labels::is_empty)
    }

    pub fn ports(&self) -> &[ServicePort] {
        self.ports.as_deref().unwrap_or_default()
    }

    pub fn has_port(&self, number: u16) -> bool {
        self.ports().iter().any(|exposed| exposed.port.number == number)
    }

    fn from_spec(spec: &Value) -> Self {
        let port = |port: &Value| {
            let target = port.scalar("targetPort").or(port.scalar("port"));
            Some(ServicePort { port: Port::from_document(port, "port")?, target })
        };
        let text = |key| spec.at(key).as_str();
        Self {
            address: Address::read(text("type"), text("clusterIP"), text("externalName")),
            selector: spec.is_object().then(|| spec.map("selector")),
            ports: spec.is_object().then(|| spec.list("ports").iter().filter_map(port).collect()),
            has_endpoints: None,
            publishes_unready: spec.at("publishNotReadyAddresses").as_bool(),
            load_balancer: None,
        }
    }

    fn from_description(lines: &Printed) -> Self {
        let (mut ports, mut has_endpoints) = (Vec::new(), None);
        for (key, value) in lines.iter() {
            match (key, ports.last_mut()) {
                ("Port", _) => ports.extend(Port::parse(value).map(|port| ServicePort { port, target: None })),
                ("TargetPort", Some(last)) => last.target = value.split('/').next().and_then(owned),
                // An address is shown without a port when no pod has the target port's name.
                ("Endpoints", last) => {
                    let is_usable = given(value).is_some() && (value.contains(':') || last.is_none());
                    has_endpoints = has_endpoints.max(Some(is_usable));
                }
                _ => {}
            }
        }
        Self {
            address: Address::read(lines.get("Type"), lines.get("IP"), lines.get("External Name")),
            selector: lines.get("Selector").and_then(labels),
            ports: Some(ports).filter(|ports| !ports.is_empty()),
            has_endpoints,
            publishes_unready: None,
            load_balancer: None,
        }
    }
}

impl Typed for Service {
    const KINDS: &[&str] = &["Service"];

    fn read(format: Format<'_>) -> Self {
        let port = |text| Some(ServicePort { port: Port::parse(text)?, target: None });
        let service = match format {
            Format::Document(item) => Self::from_spec(item.at("spec")),
            Format::Description(lines) => Self::from_description(lines),
            Format::Row(row) => Self {
                address: Address::read(row.get("TYPE"), row.get("CLUSTER-IP"), row.get("EXTERNAL-IP")),
                selector: row.get("SELECTOR").and_then(labels),
                ports: row.get("PORT(S)").map(|cell| cell.split(',').filter_map(port).collect()),
                ..Self::default()
            },
        };
        Self { load_balancer: LoadBalancer::read(format), ..service }
    }

    fn merge(self, later: Self, fuller: Fuller) -> Self {
        Self {
            address: later.address.or(self.address),
            selector: fuller.pick(self.selector, later.selector),
            ports: fuller.pick(self.ports, later.ports),
            has_endpoints: later.has_endpoints.or(self.has_endpoints),
            publishes_unready: later.publishes_unready.or(self.publishes_unready),
            load_balancer: later.load_balancer.or(self.load_balancer),
        }
    }

    fn edges(&self, own: &Known, cluster: &Cluster) -> Vec<Edge> {
        if let Some(Address::ExternalName(host)) = &self.address {
            // The alias is an absolute name, so only the full form is inside the cluster.
            let service = cluster.service_at(host, None).filter(|_| host.contains(".svc"));
            return service.map(|service| Edge::new(Relation::RoutesTo, service)).into_iter().collect();
        }
        let workloads = cluster.selected(own).map(|known| cluster.workload_of(&known.id));
        let mut edges: Vec<_> = workloads.map(|workload| Edge::new(Relation::Selects, workload)).collect();
        if edges.is_empty() {
            edges.extend(cluster.namesake(&own.id).map(|workload| Edge::new(Relation::Selects, workload)));
        }
        edges
    }
}
