//! The spec of a pod, or of a workload's template.

use std::fmt;

use serde_json::Value;

use super::container::{Call, Container, Role};
use super::fields::Fields;
use super::graph::Edge;
use super::printed::Printed;
use super::{Cluster, Labels, Relation};
use crate::model::ObjectRef;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PodSpec {
    /// Init containers first, in the order in which they start.
    pub containers: Vec<Container>,
    /// Requests for the pod as a whole, which replace those of its containers.
    pub requests: Labels,
    /// What its RuntimeClass adds to the requests.
    pub overhead: Labels,
    pub node_selector: Labels,
    /// Required node affinity: a node must meet all the requirements of one term.
    pub node_affinity: Vec<Vec<Requirement>>,
    /// Required anti-affinity to pods in its own namespace.
    pub anti_affinity: Vec<AntiAffinity>,
    pub tolerations: Option<Vec<Taint>>,
    pub scheduling_gates: Vec<String>,
    pub scheduler: Option<String>,
    pub priority_class: Option<String>,
    /// Whether it has `activeDeadlineSeconds`.
    pub has_deadline: Option<bool>,
    /// It has search domains or name servers of its own, so a short name need not be a Service.
    pub has_own_dns: bool,
    /// Network policies do not apply to it.
    pub is_on_host_network: bool,
    pub claims: Vec<String>,
    pub service_account: Option<String>,
    pub pull_secrets: Vec<String>,
}

/// A taint, or a toleration, where an empty key or effect and a missing value match any.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Taint {
    pub key: String,
    pub value: Option<String>,
    pub effect: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Requirement {
    pub key: String,
    pub operator: String,
    pub values: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AntiAffinity {
    pub pods: Vec<Requirement>,
    pub topology: String,
}

impl PodSpec {
    pub fn from_document(spec: &Value) -> Self {
        const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
        let names = |key| spec.list(key).iter().filter_map(|item| item.scalar("name")).collect();
        let of_role = |key, role| spec.list(key).iter().map(move |container| Container::from_document(container, role));
        let mut containers: Vec<_> =
            of_role("initContainers", Role::Init).chain(of_role("containers", Role::Main)).collect();
        // These names are in the pod's hosts file, and never reach DNS.
        let aliases: Vec<_> = spec.list("hostAliases").iter().flat_map(|alias| alias.strings("hostnames")).collect();
        containers.iter_mut().for_each(|container| container.calls.retain(|call| !aliases.contains(&call.host)));
        containers.shrink_to_fit();
        let affinity = spec.at("affinity");
        let node_terms = affinity.at("nodeAffinity").at(REQUIRED).list("nodeSelectorTerms");
        let avoided = (affinity.at("podAntiAffinity").list(REQUIRED).iter())
            .filter(|term| term.list("namespaces").is_empty() && !term.has("namespaceSelector"))
            .map(|term| AntiAffinity {
                pods: requirements(term.at("labelSelector")),
                topology: term.text("topologyKey").to_owned(),
            });
        Self {
            containers,
            requests: spec.at("resources").map("requests"),
            overhead: spec.map("overhead"),
            node_selector: spec.map("nodeSelector"),
            node_affinity: node_terms.iter().map(requirements).collect(),
            anti_affinity: avoided.collect(),
            tolerations: Some(spec.list("tolerations").iter().map(Taint::from_document).collect()),
            scheduling_gates: names("schedulingGates"),
            scheduler: spec.scalar("schedulerName"),
            priority_class: spec.scalar("priorityClassName"),
            has_deadline: Some(spec.has("activeDeadlineSeconds")),
            has_own_dns: !spec.at("dnsConfig").list("searches").is_empty() || spec.text("dnsPolicy") == "None",
            is_on_host_network: spec.at("hostNetwork") == true,
            claims: spec
                .list("volumes")
                .iter()
                .filter_map(|v| v.at("persistentVolumeClaim").scalar("claimName"))
                .collect(),
            service_account: spec.scalar("serviceAccountName"),
            pull_secrets: names("imagePullSecrets"),
        }
    }

    /// `None` if the description shows no part of a spec.
    pub fn from_description(lines: &Printed) -> Option<Self> {
        let claims = lines.pairs("Volumes").filter(|(key, _)| *key == "ClaimName");
        let spec = Self {
            containers: lines.containers.clone(),
            node_selector: lines.labels("Node-Selectors").unwrap_or_default(),
            tolerations: lines.get("Tolerations").map(|_| lines.lines("Tolerations").map(Taint::parse).collect()),
            priority_class: lines.text("Priority Class Name"),
            claims: claims.map(|(_, claim)| claim.to_owned()).collect(),
            service_account: lines.text("Service Account"),
            ..Self::default()
        };
        (spec != Self::default()).then_some(spec)
    }

    /// The main containers and the sidecars.
    pub fn running(&self) -> impl Iterator<Item = &Container> + Clone {
        self.containers.iter().filter(|container| container.role.keeps_running())
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.containers.iter().flat_map(|container| &container.calls)
    }

    pub(super) fn edges(&self, holder: &ObjectRef, cluster: &Cluster) -> Vec<Edge> {
        let namespace = holder.namespace.as_deref();
        let claims = self.claims.iter().map(|name| ObjectRef::new("PersistentVolumeClaim", namespace, name));
        let services = self.calls().filter_map(|call| {
            let by_address = || cluster.at_address(&call.host).find(|known| known.id.is("Service"));
            cluster.service_at(&call.host, namespace).or_else(|| Some(by_address()?.id.clone()))
        });
        let services =
            services.chain(self.calls().flat_map(|call| cluster.routes_for(&call.host)).map(|it| it.id.clone()));
        let mounts = claims.map(|claim| Edge::new(Relation::Mounts, claim));
        mounts.chain(services.map(|service| Edge::new(Relation::Calls, service))).collect()
    }
}

pub(super) fn requirements(selector: &Value) -> Vec<Requirement> {
    let labels = selector.map("matchLabels").into_iter();
    let equal = labels.map(|(key, value)| Requirement { key, operator: "In".to_owned(), values: vec![value] });
    let expressions = selector.list("matchExpressions").iter().chain(selector.list("matchFields"));
    equal.chain(expressions.map(|expression| Requirement::from_document(expression, "key"))).collect()
}

impl Requirement {
    pub fn from_document(expression: &Value, key: &str) -> Self {
        let operator = expression.text("operator").to_owned();
        Self { key: expression.text(key).to_owned(), operator, values: expression.strings("values") }
    }

    /// `value` is what the object has under the requirement's key.
    pub fn accepts(&self, value: Option<&String>) -> bool {
        let is_listed = value.is_some_and(|value| self.values.contains(value));
        let number = |text: Option<&String>| text?.parse::<i64>().ok();
        let numbers = || number(value).zip(number(self.values.first()));
        match &*self.operator {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
            "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
            _ => value.is_some(),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&*self.operator, self.values.join("|")) {
            ("In", values) => write!(f, "{}={values}", self.key),
            (operator, values) => f.write_str(format!("{} {operator} {values}", self.key).trim_end()),
        }
    }
}

impl Taint {
    /// The rare `Lt` and `Gt` are taken to match any value, so that no pod is wrongly blamed.
    pub fn from_document(taint: &Value) -> Self {
        Self {
            key: taint.text("key").to_owned(),
            value: matches!(taint.text("operator"), "" | "Equal").then(|| taint.scalar("value").unwrap_or_default()),
            effect: taint.text("effect").to_owned(),
        }
    }

    /// `key=value:NoSchedule`, or a toleration such as `key:NoExecute op=Exists for 300s`.
    pub fn parse(text: &str) -> Self {
        let first = text.split_ascii_whitespace().next().filter(|first| *first != "op=Exists").unwrap_or_default();
        let (pair, effect) = first.split_once(':').unwrap_or((first, ""));
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let value = (!text.contains("op=Exists")).then(|| value.to_owned());
        Self { key: key.to_owned(), value, effect: effect.to_owned() }
    }

    pub fn tolerates(&self, taint: &Self) -> bool {
        (self.key.is_empty() || self.key == taint.key)
            && (self.effect.is_empty() || self.effect == taint.effect)
            && (self.value.is_none() || self.value == taint.value)
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value.as_deref().filter(|value| !value.is_empty()) {
            Some(value) => write!(f, "{}={value}:{}", self.key, self.effect),
            None => write!(f, "{}:{}", self.key, self.effect),
        }
    }
}
