//! What one piece of output says about one object. `None` and empty mean that it does not say.

use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

pub(crate) use super::labels::Labels;
use crate::model::{Location, ObjectRef, Stamp};

/// Quantities by resource name, as written.
pub(crate) type Resources = Labels;

/// An object's present state, as far as the input shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Health {
    #[default]
    Unknown,
    /// Ready, Available or Bound.
    Ready,
    NotReady,
    /// A pod or Job that succeeded.
    Finished,
    /// Absent from a list that is known to be complete.
    Gone,
}

/// How much of an object a format shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Detail {
    #[default]
    Row,
    Description,
    Document,
}

/// The order of the fields decides between sources that disagree, so `at` comes last.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Object {
    pub detail: Detail,
    pub health: Health,
    /// The STATUS column or phase.
    pub status: Option<String>,
    /// Seconds from its creation to the capture.
    pub age: Option<u64>,
    pub created: Option<Stamp>,
    pub owner: Option<ObjectRef>,
    pub labels: Option<Labels>,
    /// A pod's IP, or a Service's cluster IP.
    pub address: Option<String>,
    pub node: Option<String>,
    pub restarts: Option<u64>,
    pub restarted_ago: Option<u64>,
    /// The PodScheduled condition.
    pub scheduled: Option<bool>,
    /// A pod's spec, or a workload's template.
    pub pod: Option<Box<PodSpec>>,
    /// How many replicas are wanted.
    pub replicas: Option<u64>,
    /// How many replicas are ready.
    pub ready: Option<u64>,
    /// When its health last changed.
    pub since: Option<Stamp>,
    /// Of a Service or claim.
    pub selector: Option<Labels>,
    pub ports: Vec<ServicePort>,
    /// Whether a Service or Endpoints has a ready address.
    pub has_endpoints: Option<bool>,
    /// The Service of an APIService, or the claim that holds a volume.
    pub refers_to: Option<ObjectRef>,
    pub cordoned: Option<bool>,
    pub taints: Option<Vec<Taint>>,
    pub allocatable: Resources,
    /// Of a claim or volume; empty for "no class".
    pub class: Option<String>,
    pub size: Option<String>,
    /// In their short form, such as `RWO`.
    pub access_modes: Vec<String>,
    /// The volume that a claim asks for by name.
    pub volume: Option<String>,
    /// Of a StorageClass.
    pub provisioner: Option<String>,
    /// Whether a StorageClass binds claims before any pod mounts them.
    pub binds_at_once: Option<bool>,
    /// Of a StatefulSet.
    pub claim_templates: Vec<ClaimTemplate>,
    pub quota: Vec<QuotaUse>,
    pub at: Location,
}

macro_rules! overlay {
    ($base:ident, $top:ident, options: $($option:ident)*, lists: $($list:ident)*) => {
        $(if $top.$option.is_some() { $base.$option = $top.$option; })*
        $(if !$top.$list.is_empty() { $base.$list = $top.$list; })*
    };
}

impl Object {
    /// Takes the state from `later`, and the rest from whichever shows more.
    pub fn update(&mut self, mut later: Self) {
        if later.health != Health::Unknown {
            self.health = later.health;
        }
        overlay!(self, later, options: status age restarts restarted_ago scheduled replicas ready since has_endpoints cordoned node,
            lists: quota);
        if later.detail < self.detail {
            macro_rules! keep {
                ($($field:ident)*) => { $(std::mem::swap(&mut self.$field, &mut later.$field);)* };
            }
            keep!(detail at pod ports labels selector size);
        }
        (self.detail, self.at) = (later.detail, later.at);
        overlay!(self, later,
            options: created owner labels address pod selector refers_to taints class size volume provisioner binds_at_once,
            lists: ports allocatable access_modes claim_templates);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct ClaimTemplate {
    pub name: String,
    pub size: Option<String>,
    pub access_modes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct PodSpec {
    /// Of a template; a pod's own are in [`Object::labels`].
    pub labels: Option<Labels>,
    pub containers: Vec<Container>,
    pub node_selector: Labels,
    /// Required node affinity: a node must meet all the requirements of one term.
    pub node_affinity: Vec<Vec<Requirement>>,
    pub anti_affinity: Vec<AntiAffinity>,
    pub tolerations: Option<Vec<Taint>>,
    pub claims: Vec<String>,
    pub service_account: Option<String>,
    pub pull_secrets: Vec<String>,
    pub scheduler: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Container {
    pub name: String,
    pub init: bool,
    pub image: Option<String>,
    pub ports: Vec<Port>,
    /// Numbers in its arguments and environment that may be ports it serves without declaring them.
    pub mentioned_ports: Vec<u16>,
    pub probes: Vec<Probe>,
    pub limits: Resources,
    pub requests: Resources,
    pub calls: Vec<Call>,
    pub ready: Option<bool>,
    pub restarts: u64,
    /// It waits or has ended for a reason of its own.
    pub failing: bool,
    pub running_since: Option<Stamp>,
    pub last_run: Option<Run>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Run {
    pub reason: String,
    pub exit_code: Option<i64>,
    pub seconds: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Port {
    pub number: u16,
    pub protocol: String,
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct ServicePort {
    pub port: Port,
    /// A number or a name.
    pub target: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum ProbeRole {
    Startup,
    Liveness,
    Readiness,
}

impl ProbeRole {
    pub const ALL: [Self; 3] = [Self::Startup, Self::Liveness, Self::Readiness];

    pub fn name(self) -> &'static str {
        match self {
            Self::Startup => "startup",
            Self::Liveness => "liveness",
            Self::Readiness => "readiness",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum ProbeMethod {
    Http,
    Https,
    Grpc,
    Tcp,
    Exec,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Probe {
    pub role: ProbeRole,
    pub method: ProbeMethod,
    /// A number or a name; empty for `Exec`.
    pub port: String,
    pub delay: u64,
    pub period: u64,
    pub failures: u64,
}

/// An address in an environment variable. The value itself is not kept, as it may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Call {
    pub variable: String,
    pub host: String,
    pub port: Option<u16>,
}

/// A taint, or a toleration, where an empty key or effect and a missing value match any.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Taint {
    pub key: String,
    pub value: Option<String>,
    pub effect: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Requirement {
    pub key: String,
    pub operator: String,
    pub values: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct AntiAffinity {
    pub pods: Vec<Requirement>,
    pub topology: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct QuotaUse {
    pub resource: String,
    pub used: String,
    pub hard: String,
}

impl Container {
    /// Notes the ports that an argument or variable may set: `8080`, `:8080`, `--listen=0.0.0.0:8080`.
    pub fn note_argument(&mut self, text: &str) {
        const MOST: usize = 32;
        let numbers = text.split([' ', '=', ':', ',', '"', '\'', '/']).filter_map(|word| word.parse::<u16>().ok());
        for number in numbers.filter(|number| *number >= 80) {
            if self.mentioned_ports.len() < MOST && !self.mentioned_ports.contains(&number) {
                self.mentioned_ports.push(number);
            }
        }
    }

    pub fn note_variable(&mut self, variable: &str, value: &str) {
        const MOST: usize = 64;
        match Call::parse(variable, value) {
            Some(call) if self.calls.len() < MOST => {
                if is_literal(&call.host) {
                    // It may as well be where the program listens.
                    self.note_argument(value);
                }
                self.calls.push(call);
            }
            Some(_) => {}
            None => self.note_argument(value),
        }
    }
}

/// Whether a host is reached without asking DNS.
pub(crate) fn is_literal(host: &str) -> bool {
    host == "localhost" || host.parse::<Ipv4Addr>().is_ok()
}

impl Call {
    fn parse(variable: &str, value: &str) -> Option<Self> {
        let upper = variable.to_ascii_uppercase();
        let named = |words: &[&str]| upper.split(['_', '.', '-']).any(|part| words.contains(&part));
        if named(&["PASSWORD", "PASS", "SECRET", "TOKEN", "KEY", "IMAGE", "LISTEN", "BIND", "ADVERTISE", "PUBLIC"]) {
            return None;
        }
        let after_scheme = value.split_once("://").map(|(_, rest)| rest.trim_start_matches('/'));
        let after_user = after_scheme.unwrap_or(value).rsplit('@').next()?;
        let authority = after_user.split(['/', '?', ',']).next()?;
        let (host, port) = match authority.split_once(':') {
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (authority, None),
        };
        let is_host = host.len() <= 253
            && (host.starts_with(|c: char| c.is_ascii_lowercase()) || (port.is_some() && is_literal(host)))
            && host.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
        let is_address = after_scheme.is_some()
            || named(&["ADDR", "ADDRESS", "HOST", "ENDPOINT", "URL", "URI", "SERVER", "SERVERS", "BROKERS"])
            || (port.is_some() && named(&["SERVICE", "SVC", "UPSTREAM", "BACKEND"]));
        let is_bare_word = after_scheme.is_none() && port.is_none() && !upper.ends_with("HOST");
        let is_own = host == "0.0.0.0" || (host == "localhost" && port.is_none());
        (is_host && is_address && !is_bare_word && !is_own).then(|| Self {
            variable: variable.to_owned(),
            host: host.to_owned(),
            port,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_address_of_a_variable_is_kept() {
        let address = |variable, value| Call::parse(variable, value).map(|call| (call.host, call.port));
        assert_eq!(address("DB_URL", "postgres://app:p/w@db.shop:5432/app"), Some(("db.shop".into(), Some(5432))));
        assert_eq!(address("CART_ADDR", "cart:7070"), Some(("cart".into(), Some(7070))));
        assert_eq!(address("REDIS_HOST", "redis"), Some(("redis".into(), None)));
        assert_eq!(address("DB_PASSWORD", "abc:123"), None);
        assert_eq!(address("ENABLE_SERVER", "true"), None);
    }
}
