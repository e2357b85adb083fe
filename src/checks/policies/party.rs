//! One end of a call, as far as the input shows it, and whether a policy's words fit it.

use std::net::Ipv4Addr;

use crate::cluster::kinds::network_policy::{Peer, PolicyPort};
use crate::cluster::kinds::service::Address;
use crate::cluster::pod_spec::{PodSpec, Requirement};
use crate::cluster::selector::Selector;
use crate::cluster::{Cluster, Known, Labels};
use crate::model::ObjectRef;

/// Labels that usually hold a workload's name.
const NAME_LABELS: [&str; 4] = ["app", "app.kubernetes.io/name", "k8s-app", "name"];

#[derive(Clone, Default)]
pub(super) struct Party<'a> {
    /// Or the Service in front of it, if that is all that is known.
    pub workload: Option<ObjectRef>,
    pub namespace: Option<String>,
    labels: Labels,
    /// Otherwise it may have more.
    has_all_labels: bool,
    spec: Option<&'a PodSpec>,
    address: Option<Ipv4Addr>,
    /// It is known to be no pod.
    is_outside: bool,
}

/// The port of the pod, which is what policies name, and not that of its Service.
#[derive(Clone, Default)]
pub(super) struct TargetPort<'a> {
    is_udp: bool,
    number: Option<u16>,
    /// Which gives the names of ports.
    spec: Option<&'a PodSpec>,
}

fn port_named(spec: Option<&PodSpec>, name: &str) -> Option<u16> {
    let mut ports = spec?.running().flat_map(|container| &container.ports);
    Some(ports.find(|port| port.name.as_deref() == Some(name))?.number)
}

impl TargetPort<'_> {
    pub fn may_be(&self, admitted: &PolicyPort) -> bool {
        let first = admitted.port.as_deref().and_then(|port| port.parse().ok().or_else(|| port_named(self.spec, port)));
        let fits = |(number, first): (u16, u16)| (first..=admitted.end.unwrap_or(first)).contains(&number);
        admitted.protocol == if self.is_udp { "UDP" } else { "TCP" } && self.number.zip(first).is_none_or(fits)
    }
}

impl<'a> Party<'a> {
    /// A pod or workload.
    pub fn of(cluster: &'a Cluster, id: &ObjectRef) -> Self {
        let workload = cluster.workload_of(id);
        let mut alike = cluster.find(id).into_iter().chain(cluster.pods_of(&workload)).chain(cluster.find(&workload));
        let labels = alike.find_map(Known::pod_labels);
        Self {
            namespace: workload.namespace.clone(),
            labels: labels.cloned().unwrap_or_default(),
            has_all_labels: labels.is_some(),
            spec: cluster.spec_of(id),
            address: cluster.find(id).and_then(|pod| pod.pod().address.as_ref()?.parse().ok()),
            workload: Some(workload),
            is_outside: false,
        }
    }

    /// Where the cluster's DNS runs in Kubernetes, and in OpenShift.
    pub fn resolvers() -> [(Self, TargetPort<'a>); 2] {
        [("kube-system", 53), ("openshift-dns", 5353)].map(|(namespace, port)| {
            let resolver = Self { namespace: Some(namespace.to_owned()), ..Self::default() };
            (resolver, TargetPort { is_udp: true, number: Some(port), spec: None })
        })
    }

    /// What to call whatever answers at `host`, and each kind of pod that does.
    pub fn answering(
        cluster: &'a Cluster,
        host: &str,
        port: Option<u16>,
        caller_namespace: Option<&str>,
    ) -> (String, Vec<(Self, TargetPort<'a>)>) {
        let named = cluster.service_at(host, caller_namespace);
        let direct = |party: Self| vec![(party.clone(), TargetPort { number: port, spec: party.spec, is_udp: false })];
        match cluster.at_address(host).next().or_else(|| cluster.find(named.as_ref()?)) {
            Some(pod) if pod.id.is("Pod") => (cluster.workload_of(&pod.id).name, direct(Self::of(cluster, &pod.id))),
            Some(service) => (service.id.name.clone(), Self::behind(cluster, service, port)),
            None if named.is_some() => {
                let workload = named.as_ref().and_then(|service| cluster.namesake(service));
                let by_name = || Self {
                    namespace: named.clone().and_then(|it| it.namespace),
                    workload: named.clone(),
                    ..Self::default()
                };
                (
                    host.to_owned(),
                    vec![(workload.map_or_else(by_name, |id| Self::of(cluster, &id)), TargetPort::default())],
                )
            }
            None => match host.parse::<Ipv4Addr>() {
                // It may be a Service's, which stands for other addresses and ports.
                Ok(address) if address.is_private() && cluster.completeness("Service", None).is_none() => {
                    (host.to_owned(), vec![Default::default()])
                }
                address => {
                    let is_outside = !address.as_ref().is_ok_and(Ipv4Addr::is_private) && !host.contains(':');
                    (host.to_owned(), direct(Self { address: address.ok(), is_outside, ..Self::default() }))
                }
            },
        }
    }

    fn behind(cluster: &'a Cluster, known: &'a Known, port: Option<u16>) -> Vec<(Self, TargetPort<'a>)> {
        let service = known.service();
        if service.leads_elsewhere() {
            return vec![Default::default()];
        }
        let mut parties: Vec<_> = cluster.selected(known).map(|pod| Self::of(cluster, &pod.id)).collect();
        if parties.is_empty() {
            let (namespace, labels) = (known.id.namespace.clone(), service.selector().cloned().unwrap_or_default());
            parties.push(Self { workload: Some(known.id.clone()), namespace, labels, ..Self::default() });
        }
        let exposed = service.ports().iter().find(|exposed| Some(exposed.port.number) == port);
        let with_port = |party: Self| {
            let target = exposed.and_then(|exposed| exposed.target.as_deref());
            let forwarded = target.and_then(|target| target.parse().ok().or_else(|| port_named(party.spec, target)));
            let number = if service.address == Some(Address::Headless) { port } else { forwarded };
            let port = TargetPort { number, spec: party.spec, is_udp: false };
            (party, port)
        };
        parties.into_iter().map(with_port).collect()
    }

    pub fn is_on_host_network(&self) -> bool {
        self.spec.is_some_and(|spec| spec.is_on_host_network)
    }

    pub fn may_be_in(&self, namespace: Option<&str>) -> bool {
        self.namespace.as_deref().zip(namespace).is_none_or(|(ours, theirs)| ours == theirs)
    }

    /// `None` if that depends on labels that are not shown.
    pub fn meets(&self, selector: &Selector) -> Option<bool> {
        let is_by_name = |Requirement { key, operator, values }: &Requirement| {
            let is_named = self.workload.as_ref().is_some_and(|workload| values.contains(&workload.name));
            is_named && operator == "In" && NAME_LABELS.contains(&&**key)
        };
        all(selector, |requirement| match self.labels.get(&requirement.key) {
            None if !self.has_all_labels => is_by_name(requirement).then_some(true),
            value => Some(requirement.accepts(value)),
        })
    }

    /// Whether it may be a peer that a rule of `policy` admits.
    pub fn may_be(&self, peer: &Peer, policy: &Known, cluster: &Cluster) -> bool {
        if let Some(cidr) = &peer.cidr {
            let is_in = |cidr: &String| contains(cidr, self.address?);
            return is_in(cidr) != Some(false) && !peer.except.iter().any(|cidr| is_in(cidr) == Some(true));
        }
        let is_in_namespace = match (&peer.namespaces, &self.namespace) {
            (Some(selector), Some(name)) => namespace_meets(cluster, name, selector) != Some(false),
            (Some(_), None) => true,
            (None, _) => self.may_be_in(policy.id.namespace.as_deref()),
        };
        !self.is_outside && is_in_namespace && peer.pods.as_ref().is_none_or(|pods| self.meets(pods) != Some(false))
    }
}

/// One requirement that is not met settles it, whatever else is unknown.
fn all(selector: &Selector, is_met: impl Fn(&Requirement) -> Option<bool>) -> Option<bool> {
    let answers: Vec<_> = selector.0.iter().map(is_met).collect();
    if answers.contains(&Some(false)) { Some(false) } else { (!answers.contains(&None)).then_some(true) }
}

fn namespace_meets(cluster: &Cluster, name: &str, selector: &Selector) -> Option<bool> {
    let labels = cluster.find(&ObjectRef::new("Namespace", None, name)).and_then(|known| known.labels.as_ref());
    all(selector, |requirement| match &*requirement.key {
        "kubernetes.io/metadata.name" => Some(requirement.accepts(Some(&name.to_owned()))),
        key => Some(requirement.accepts(labels?.get(key))),
    })
}

/// `None` for an IPv6 block, as a pod may have an address of each family.
fn contains(cidr: &str, address: Ipv4Addr) -> Option<bool> {
    let (network, length) = cidr.split_once('/')?;
    let host_bits = 32_u32.checked_sub(length.parse().ok()?)?;
    let differing = network.parse::<Ipv4Addr>().ok()?.to_bits() ^ address.to_bits();
    Some(differing.checked_shr(host_bits).unwrap_or(0) == 0)
}
