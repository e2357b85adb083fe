//! A container's spec: what it serves, how it is probed, and what its variables call.

use std::net::Ipv4Addr;

use serde_json::Value;

use super::Labels;
use super::fields::{Fields, scalar};
use super::printed::owned;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Container {
    pub name: String,
    pub role: Role,
    pub image: Option<String>,
    pub ports: Vec<Port>,
    /// Numbers in its arguments and environment that may be ports it serves without declaring them.
    pub mentioned_ports: Vec<u16>,
    /// It takes variables from a ConfigMap or Secret, which may set any port.
    pub has_hidden_variables: bool,
    pub probes: Vec<Probe>,
    /// Quantities by resource name, as written.
    pub limits: Labels,
    pub requests: Labels,
    pub calls: Vec<Call>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    #[default]
    Main,
    /// Runs to its end before the main containers start.
    Init,
    /// An init container with `restartPolicy: Always`, which runs beside the main ones.
    Sidecar,
    /// Added by `kubectl debug`. How it ends says nothing about the pod.
    Ephemeral,
}

impl Role {
    /// Whether it runs for as long as the pod does, and so counts for its readiness.
    pub fn keeps_running(self) -> bool {
        matches!(self, Self::Main | Self::Sidecar)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Port {
    pub number: u16,
    pub protocol: String,
    pub name: Option<String>,
}

impl Port {
    pub fn from_document(port: &Value, number_key: &str) -> Option<Self> {
        Some(Self {
            number: port.number(number_key)?.try_into().ok()?,
            protocol: port.scalar("protocol").unwrap_or_else(|| "TCP".to_owned()),
            name: port.scalar("name"),
        })
    }

    /// `8080/TCP`, `8080/TCP (http)`, `http  80/TCP`, or `80:31234/TCP` with a node port.
    pub fn parse(text: &str) -> Option<Self> {
        let words = || text.split_ascii_whitespace();
        let (numbers, protocol) = words().find_map(|word| word.split_once('/'))?;
        let name = words().find(|word| !word.contains('/')).and_then(|name| owned(name.trim_matches(['(', ')'])));
        Some(Self { number: numbers.split(':').next()?.parse().ok()?, protocol: protocol.to_owned(), name })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ProbeMethod {
    Http,
    Https,
    Grpc,
    Tcp,
    Exec,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Call {
    pub variable: String,
    pub host: String,
    pub port: Option<u16>,
}

impl Probe {
    fn from_document(container: &Value, role: ProbeRole) -> Option<Self> {
        let probe = container.get(format!("{}Probe", role.name()))?;
        let http = if probe.at("httpGet").text("scheme") == "HTTPS" { ProbeMethod::Https } else { ProbeMethod::Http };
        let actions = [
            ("httpGet", http),
            ("grpc", ProbeMethod::Grpc),
            ("tcpSocket", ProbeMethod::Tcp),
            ("exec", ProbeMethod::Exec),
        ];
        let (action, method) = actions.into_iter().find(|(action, _)| probe.has(action))?;
        Some(Self {
            role,
            method,
            port: probe.at(action).scalar("port").unwrap_or_default(),
            delay: probe.number("initialDelaySeconds").unwrap_or(0),
            period: probe.number("periodSeconds").unwrap_or(10),
            failures: probe.number("failureThreshold").unwrap_or(3),
        })
    }
}

impl Container {
    pub fn from_document(value: &Value, role: Role) -> Self {
        let is_sidecar = role == Role::Init && value.text("restartPolicy") == "Always";
        let mut container = Self {
            name: value.text("name").to_owned(),
            role: if is_sidecar { Role::Sidecar } else { role },
            image: value.scalar("image"),
            ports: value.list("ports").iter().filter_map(|port| Port::from_document(port, "containerPort")).collect(),
            has_hidden_variables: !value.list("envFrom").is_empty(),
            probes: ProbeRole::ALL.into_iter().filter_map(|role| Probe::from_document(value, role)).collect(),
            limits: value.at("resources").map("limits"),
            requests: value.at("resources").map("requests"),
            ..Self::default()
        };
        for argument in value.list("command").iter().chain(value.list("args")).filter_map(scalar) {
            container.note_argument(&argument);
        }
        for variable in value.list("env") {
            container.note_variable(variable.text("name"), &variable.scalar("value").unwrap_or_default());
        }
        container
    }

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
        match Call::parse(variable, value) {
            Some(call) => {
                if is_literal(&call.host) {
                    // It may as well be where the program listens.
                    self.note_argument(value);
                }
                self.calls.push(call);
            }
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
