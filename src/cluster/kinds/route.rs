//! An Ingress, a Gateway API route or an OpenShift Route: the Services that requests for its hosts go to.

use serde_json::Value;

use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::cluster::graph::Edge;
use crate::cluster::printed::{Printed, given};
use crate::cluster::{Cluster, Known, Relation};
use crate::model::ObjectRef;

pub(crate) const KINDS: &[&str] = &["Ingress", "HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute", "Route"];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Route {
    hosts: Option<Vec<String>>,
    backends: Option<Vec<Backend>>,
    /// The Gateways that it attaches to.
    gateways: Option<Vec<Reference>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Backend {
    pub service: Reference,
    /// A number or a name.
    pub port: Option<String>,
    /// Empty if its rule names none.
    pub host: String,
    pub path: String,
    /// kubectl looked for the Service, and did not find it.
    pub is_reported_missing: bool,
}

/// An object in the route's own namespace, unless it names another.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reference {
    namespace: Option<String>,
    name: String,
}

impl Reference {
    /// `None` if it refers to anything but a `kind` of `group`, which are the defaults.
    fn read(reference: &Value, group: &str, kind: &str) -> Option<Self> {
        let is = |key, default| reference.scalar(key).is_none_or(|value| value == default);
        let name = reference.scalar("name").filter(|_| is("group", group) && is("kind", kind))?;
        Some(Self { namespace: reference.scalar("namespace"), name })
    }

    pub fn resolve(&self, kind: &str, route: &ObjectRef) -> ObjectRef {
        ObjectRef::new(kind, self.namespace.as_deref().or(route.namespace.as_deref()), &self.name)
    }
}

impl Backend {
    fn of_ingress(backend: &Value, host: &str, path: &str) -> Option<Self> {
        let (service, port) = (backend.at("service"), backend.at("service").at("port"));
        // Before networking.k8s.io/v1, they were `serviceName` and `servicePort`.
        let name = service.scalar("name").or(backend.scalar("serviceName"))?;
        let port = port.scalar("name").or(port.scalar("number")).or(backend.scalar("servicePort"));
        Self::named(name, port, host, path)
    }

    /// `/cart   cart:http (10.244.0.6:8080)`
    fn parse(line: &str, host: &str) -> Option<Self> {
        let (rule, endpoints) = line.split_once(" (").unwrap_or((line, ""));
        let mut words = rule.split_ascii_whitespace().rev();
        let (name, port) = words.next()?.split_once(':')?;
        let path = words.find(|word| word.starts_with('/')).unwrap_or_default();
        let backend = Self::named(name.to_owned(), Some(port.to_owned()), host, path)?;
        // Before 1.31, kubectl looked for the Endpoints, and made up this backend for an Ingress with no default.
        let is_reported_missing = endpoints.starts_with("<error: ") && endpoints.contains("not found");
        (name != "default-http-backend").then_some(Self { is_reported_missing, ..backend })
    }

    fn named(name: String, port: Option<String>, host: &str, path: &str) -> Option<Self> {
        // For the AWS load balancer controller, the name is then that of an action in an annotation.
        let is_service = port.as_deref() != Some("use-annotation");
        let (service, host, path) = (Reference { namespace: None, name }, host.to_owned(), path.to_owned());
        is_service.then_some(Self { service, port, host, path, is_reported_missing: false })
    }

    /// A weight of zero sends it nothing.
    fn of_route(reference: &Value, host: &str, path: &str) -> Option<Self> {
        let service = Reference::read(reference, "", "Service").filter(|_| reference.number("weight") != Some(0))?;
        Some(Self { service, port: reference.scalar("port"), host: host.into(), path: path.into(), ..Self::default() })
    }
}

impl Route {
    pub fn hosts(&self) -> &[String] {
        self.hosts.as_deref().unwrap_or_default()
    }

    pub fn backends(&self) -> &[Backend] {
        self.backends.as_deref().unwrap_or_default()
    }

    pub fn gateways(&self) -> &[Reference] {
        self.gateways.as_deref().unwrap_or_default()
    }

    /// The kinds share no field that leads to a Service, so one reader serves for all.
    fn from_spec(spec: &Value) -> Self {
        let mut hosts: Vec<_> = spec.strings("hostnames").into_iter().chain(spec.scalar("host")).collect();
        let first_host = hosts.first().cloned().unwrap_or_default();
        let defaults = ["defaultBackend", "backend"].map(|key| Backend::of_ingress(spec.at(key), "", ""));
        let mut backends: Vec<_> = defaults.into_iter().flatten().collect();
        backends.extend(Backend::of_route(spec.at("to"), &first_host, spec.text("path")));
        for rule in spec.items("rules") {
            hosts.extend(rule.scalar("host"));
            for path in rule.at("http").items("paths") {
                backends.extend(Backend::of_ingress(path.at("backend"), rule.text("host"), path.text("path")));
            }
            let path = rule.items("matches").first().map_or("", |matched| matched.at("path").text("value"));
            backends.extend(rule.items("backendRefs").iter().filter_map(|to| Backend::of_route(to, &first_host, path)));
        }
        // A route that a mesh serves has a Service for a parent, and needs no Gateway.
        let gateway = |parent| Reference::read(parent, "gateway.networking.k8s.io", "Gateway");
        let gateways = spec.items("parentRefs").iter().map(gateway).collect();
        Self { hosts: Some(hosts), backends: Some(backends), gateways }
    }

    fn from_described_ingress(lines: &Printed) -> Self {
        let mut hosts = Vec::<String>::new();
        let mut backends = Vec::from_iter(lines.get("Default backend").and_then(|line| Backend::parse(line, "")));
        for line in lines.lines("Rules") {
            let first = line.split_ascii_whitespace().next().unwrap_or_default();
            if first == "*" || (first.contains('.') && !first.contains(['/', ':'])) {
                hosts.push(first.to_owned());
            }
            backends.extend(Backend::parse(line, hosts.last().filter(|host| *host != "*").map_or("", String::as_str)));
        }
        Self { hosts: Some(hosts), backends: Some(backends), gateways: None }
    }
}

impl Typed for Route {
    const KINDS: &[&str] = KINDS;

    fn read(format: Format<'_>) -> Self {
        match format {
            Format::Document(item) if item.has("spec") => Self::from_spec(item.at("spec")),
            Format::Document(_) => Self::default(),
            Format::Description(lines) if lines.get("Rules").is_some() => Self::from_described_ingress(lines),
            Format::Description(lines) => Self::read(Format::Document(&lines.document())),
            Format::Row(row) => {
                // `a.example.com,b.example.com + 2 more...` or `["a.example.com"]`
                let cell = row.get("HOSTS").or(row.get("HOSTNAMES")).and_then(given);
                let hosts = |cell: &str| {
                    let words = cell.split([',', ' ', '[', ']', '"']);
                    words.filter(|word| word.contains('.') && !word.ends_with('.')).map(str::to_owned).collect()
                };
                Self { hosts: cell.map(hosts), ..Self::default() }
            }
        }
    }

    fn merge(self, later: Self, fuller: Fuller) -> Self {
        Self {
            hosts: fuller.pick(self.hosts, later.hosts),
            backends: fuller.pick(self.backends, later.backends),
            gateways: later.gateways.or(self.gateways),
        }
    }

    fn edges(&self, own: &Known, _: &Cluster) -> Vec<Edge> {
        let services = self.backends().iter().map(|backend| backend.service.resolve("Service", &own.id));
        services.map(|service| Edge::new(Relation::RoutesTo, service)).collect()
    }
}
