//! Finds a store's fields under the names that shippers give them.

use anyhow::{Result, anyhow};

const MOST_LISTED: usize = 80;

/// What a field holds, and its usual names, the likeliest first.
#[derive(Clone, Copy)]
pub(super) struct Role {
    pub name: &'static str,
    usual: &'static str,
}

pub(super) const TIME: Role = Role { name: "time", usual: "@timestamp Timestamp timestamp time event_time" };
pub(super) const TEXT: Role = Role { name: "text", usual: "log message Body body body.text msg line" };
pub(super) const LEVEL: Role =
    Role { name: "level", usual: "SeverityText severity_text severityText severity.text log.level level severity" };
pub(super) const ORDER: Role = Role { name: "order", usual: "log.offset offset" };
pub(super) const NAMESPACE: Role = Role {
    name: "namespace",
    usual: "namespace k8s.namespace.name kubernetes.namespace_name kubernetes.namespace kubernetes.pod_namespace \
            namespace_name",
};
pub(super) const POD: Role =
    Role { name: "pod", usual: "pod k8s.pod.name kubernetes.pod_name kubernetes.pod.name pod_name" };
pub(super) const CONTAINER: Role = Role {
    name: "container",
    usual: "container k8s.container.name kubernetes.container_name kubernetes.container.name container_name",
};

impl Role {
    /// The name that the user gave, or else the usual ones.
    pub fn names(self, given: &Option<String>) -> Vec<String> {
        given.clone().map_or_else(|| self.usual.split_whitespace().map(str::to_owned).collect(), |name| vec![name])
    }

    pub fn not_found(self, given: &Option<String>, mut existing: Vec<String>) -> anyhow::Error {
        existing.sort();
        existing.dedup();
        let more = existing.split_off(MOST_LISTED.min(existing.len())).len();
        existing.extend((more > 0).then(|| format!("and {more} more")));
        let listed = if existing.is_empty() { "none".to_owned() } else { existing.join(", ") };
        let (role, listed) = (self.name, listed.replace(char::is_control, " "));
        match given {
            Some(name) => anyhow!("no {role} field {name:?} was found. The fields are: {listed}"),
            None => anyhow!("no {role} field was found; name it with --{role}-field. The fields are: {listed}"),
        }
    }

    /// Fails if a field that is needed, or that the user named, is missing.
    pub fn check(
        self,
        is_found: bool,
        is_needed: bool,
        given: &Option<String>,
        existing: impl FnOnce() -> Result<Vec<String>>,
    ) -> Result<()> {
        if is_found || (!is_needed && given.is_none()) { Ok(()) } else { Err(self.not_found(given, existing()?)) }
    }
}
