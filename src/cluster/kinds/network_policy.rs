//! A NetworkPolicy.

use serde_json::Value;

use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::cluster::printed::{Printed, owned};
use crate::cluster::selector::Selector;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NetworkPolicy {
    pub pods: Option<Selector>,
    /// Tables do not show them.
    pub rules: Option<Rules>,
}

/// `None` for a direction that the policy leaves alone. With no rule, it admits nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rules {
    pub ingress: Option<Vec<Rule>>,
    pub egress: Option<Vec<Rule>>,
}

/// It admits any of its peers on any of its ports. An empty list stands for all.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rule {
    pub peers: Vec<Peer>,
    pub ports: Vec<PolicyPort>,
}

/// Either a block of addresses, or the pods that meet both selectors.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Peer {
    pub pods: Option<Selector>,
    /// Without it, the policy's own namespace.
    pub namespaces: Option<Selector>,
    pub cidr: Option<String>,
    pub except: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PolicyPort {
    pub protocol: String,
    /// A number or the name of a container's port. Without it, every port.
    pub port: Option<String>,
    pub end: Option<u16>,
}

impl Rule {
    fn from_document(rule: &Value, peers: &str) -> Self {
        let peer = |peer: &Value| Peer {
            pods: Selector::from_document(peer.at("podSelector")),
            namespaces: Selector::from_document(peer.at("namespaceSelector")),
            cidr: peer.at("ipBlock").scalar("cidr"),
            except: peer.at("ipBlock").strings("except"),
        };
        let port = |port: &Value| PolicyPort {
            protocol: port.scalar("protocol").unwrap_or_else(|| "TCP".to_owned()),
            port: port.scalar("port"),
            end: port.number("endPort").and_then(|end| end.try_into().ok()),
        };
        Self {
            peers: rule.list(peers).iter().map(peer).collect(),
            ports: rule.list("ports").iter().map(port).collect(),
        }
    }

    /// Takes in one line of a described rule.
    fn read(&mut self, key: &str, value: &str) {
        match (key, self.peers.last_mut()) {
            ("To Port" | "To Port Range", _) => self.ports.extend(value.split_once('/').map(|(port, protocol)| {
                let range = port.split_once('-').filter(|_| key == "To Port Range");
                PolicyPort {
                    protocol: protocol.to_owned(),
                    port: owned(range.map_or(port, |(first, _)| first)),
                    end: range.and_then(|(_, last)| last.parse().ok()),
                }
            })),
            ("From" | "To", _) if value.is_empty() => self.peers.push(Peer::default()),
            ("PodSelector", Some(peer)) => peer.pods = Selector::parse(value),
            ("NamespaceSelector", Some(peer)) => peer.namespaces = Selector::parse(value),
            ("CIDR", Some(peer)) => peer.cidr = Some(value.to_owned()),
            ("Except", Some(peer)) => peer.except = value.split_terminator(", ").map(str::to_owned).collect(),
            _ => {}
        }
    }
}

impl NetworkPolicy {
    fn from_spec(spec: &Value) -> Self {
        // The API server fills in `policyTypes`. Calico's kind of the same name has none.
        let types = spec.strings("policyTypes");
        let rules = |name: &str, key, peers| {
            let rules = spec.list(key).iter().map(|rule| Rule::from_document(rule, peers));
            types.iter().any(|listed| listed == name).then(|| rules.collect())
        };
        let rules = Rules { ingress: rules("Ingress", "ingress", "from"), egress: rules("Egress", "egress", "to") };
        let pods = Selector::from_document(spec.at("podSelector")).unwrap_or_default();
        if types.is_empty() { Self::default() } else { Self { pods: Some(pods), rules: Some(rules) } }
    }

    fn from_description(lines: &Printed) -> Self {
        let (mut policy, mut ingress, mut egress) = (Self::default(), Vec::new(), Vec::new());
        let mut is_egress = None;
        for line in lines.lines("Spec") {
            let (key, value) = line.split_once(':').map_or((line, ""), |(key, value)| (key, value.trim()));
            let rules: &mut Vec<Rule> = if is_egress == Some(true) { &mut egress } else { &mut ingress };
            match key {
                "PodSelector" if is_egress.is_none() => policy.pods = Selector::parse(value),
                "Allowing ingress traffic" => is_egress = Some(false),
                "Allowing egress traffic" => is_egress = Some(true),
                // It comes last, so a paste that is cut short shows no rules.
                "Policy Types" => {
                    let (ingress, egress) =
                        (value.contains("Ingress").then_some(ingress), value.contains("Egress").then_some(egress));
                    return Self { rules: Some(Rules { ingress, egress }), ..policy };
                }
                _ => {
                    let is_first = rules.is_empty() && key.starts_with("To Port");
                    rules.extend((is_first || key.starts_with("---")).then(Rule::default));
                    rules.last_mut().into_iter().for_each(|rule| rule.read(key, value));
                }
            }
        }
        policy
    }
}

impl Typed for NetworkPolicy {
    const KINDS: &[&str] = &["NetworkPolicy"];

    fn read(format: Format<'_>) -> Self {
        match format {
            Format::Document(item) => Self::from_spec(item.at("spec")),
            Format::Description(lines) => Self::from_description(lines),
            Format::Row(row) => Self { pods: row.get("POD-SELECTOR").and_then(Selector::parse), rules: None },
        }
    }

    fn merge(self, later: Self, _: Fuller) -> Self {
        Self { pods: later.pods.or(self.pods), rules: later.rules.or(self.rules) }
    }
}
