//! References to Kubernetes objects.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// Kubernetes allows no more.
pub(crate) const LONGEST_NAME: usize = 253;

/// Shortens a name that is too long to be real, since names are copied many times. A hash keeps it apart from others.
pub(crate) fn bound_name(name: &mut String) {
    if name.len() > LONGEST_NAME {
        let start: String = name.chars().take(32).collect();
        *name = format!("{start}…{:08x}", xxh3_64(name.as_bytes()) as u32);
    }
}

/// An object by kind and name. The namespace is `None` when it has none, or the input does not say.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ObjectRef {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

/// The kind of a program that is known only by name.
pub(crate) const COMPONENT: &str = "Component";

/// Kinds with their short name, and whether they live in a namespace.
const KINDS: &[(&str, &str, bool)] = &[
    ("Pod", "po", true),
    ("Deployment", "deploy", true),
    ("ReplicaSet", "rs", true),
    ("StatefulSet", "sts", true),
    ("DaemonSet", "ds", true),
    ("ReplicationController", "rc", true),
    ("ControllerRevision", "", true),
    ("Job", "", true),
    ("CronJob", "cj", true),
    ("Service", "svc", true),
    ("Endpoints", "ep", true),
    ("EndpointSlice", "", true),
    ("Ingress", "ing", true),
    ("NetworkPolicy", "netpol", true),
    ("ConfigMap", "cm", true),
    ("Secret", "", true),
    ("ServiceAccount", "sa", true),
    ("PersistentVolumeClaim", "pvc", true),
    ("ResourceQuota", "quota", true),
    ("LimitRange", "limits", true),
    ("HorizontalPodAutoscaler", "hpa", true),
    ("PodDisruptionBudget", "pdb", true),
    ("Event", "ev", true),
    ("Lease", "", true),
    ("Role", "", true),
    ("RoleBinding", "", true),
    ("Certificate", "cert", true),
    ("Node", "no", false),
    ("Namespace", "ns", false),
    ("PersistentVolume", "pv", false),
    ("StorageClass", "sc", false),
    ("APIService", "", false),
    ("ClusterRole", "", false),
    ("ClusterRoleBinding", "", false),
    ("CustomResourceDefinition", "crd", false),
    ("MutatingWebhookConfiguration", "", false),
    ("ValidatingWebhookConfiguration", "", false),
];

/// The proper spelling of a well-known kind, from any of kubectl's (`deploy`, `deployments.apps`).
pub(crate) fn known_kind(spelling: &str) -> Option<&'static str> {
    let word = spelling.split('.').next().unwrap_or(spelling);
    let is_spelling_of = |kind: &str| {
        let stem = kind.strip_suffix('y').unwrap_or(kind);
        word.eq_ignore_ascii_case(kind)
            || word
                .split_at_checked(stem.len())
                .is_some_and(|(head, plural)| head.eq_ignore_ascii_case(stem) && matches!(plural, "s" | "es" | "ies"))
    };
    let initial = word.bytes().next()?;
    KINDS
        .iter()
        .filter(|(kind, short, _)| {
            [kind, short]
                .iter()
                .any(|name| name.bytes().next().is_some_and(|first| first.eq_ignore_ascii_case(&initial)))
        })
        .find(|(kind, short, _)| word == *short || is_spelling_of(kind))
        .map(|(kind, ..)| *kind)
}

/// Kubernetes leaves vowels and look-alike digits out of the parts of names that it generates.
pub(crate) fn is_generated(text: &str) -> bool {
    text.bytes().all(|byte| b"bcdfghjklmnpqrstvwxz2456789".contains(&byte))
}

fn is_namespaced(kind: &str) -> bool {
    KINDS.iter().all(|(known, _, namespaced)| *known != kind || *namespaced)
}

impl ObjectRef {
    pub fn new(kind: &str, namespace: Option<&str>, name: &str) -> Self {
        let kind = known_kind(kind).unwrap_or(kind);
        let bounded = |name: &str| {
            let mut name = name.to_owned();
            bound_name(&mut name);
            name
        };
        let namespace = namespace.filter(|n| is_namespaced(kind) && !n.is_empty()).map(bounded);
        Self { kind: bounded(kind), namespace, name: bounded(name) }
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kind == kind
    }

    /// Whether it may be in a namespace that is not known.
    pub fn lacks_namespace(&self) -> bool {
        self.namespace.is_none() && is_namespaced(&self.kind)
    }

    /// Equal, allowing for a namespace that one side does not know.
    pub fn may_be(&self, other: &Self) -> bool {
        self.kind == other.kind && self.name == other.name && self.may_share_namespace(other)
    }

    pub fn may_share_namespace(&self, other: &Self) -> bool {
        self.namespace.is_none() || other.namespace.is_none() || self.namespace == other.namespace
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_are_known_in_every_kubectl_spelling() {
        for spelling in ["deploy", "deployment", "deployments.apps", "Deployment"] {
            assert_eq!(known_kind(spelling), Some("Deployment"));
        }
        assert_eq!(known_kind("networkpolicies"), Some("NetworkPolicy"));
        assert_eq!(known_kind("ingresses"), Some("Ingress"));
        assert_eq!(known_kind("widgets"), None);
        assert_eq!(ObjectRef::new("no", Some("shop"), "n1").namespace, None);
    }
}
