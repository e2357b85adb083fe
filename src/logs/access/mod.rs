//! Reads the request that an access log's record describes. `docs/traffic.md` lists the formats.

mod duration;
mod fields;
mod grpc;
mod route;
mod text;

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

pub(crate) use duration::Duration;
pub(crate) use route::mask as mask_route;

use crate::model::Stamp;

/// Stands in for flags where a proxy shows that it had no backend to try.
const NO_BACKEND: &str = "no-backend";

/// One finished request. An empty text is one that the log does not give.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Request<'a> {
    pub path: &'a str,
    /// With gRPC, `path` may be the service alone.
    pub grpc_method: &'a str,
    pub status: Option<Status>,
    /// The proxy's own account of a failure: Envoy's response flags, or HAProxy's termination state.
    pub flags: &'a str,
    pub duration: Option<Duration>,
    /// The proxy's name for where it sent the request: a host, a cluster, a backend or a target group.
    pub upstream: &'a str,
    /// The backend that was tried.
    pub address: &'a str,
    /// The host that the client asked for.
    pub host: &'a str,
    pub agent: &'a str,
    pub time: Option<Stamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    /// 0 if no response was sent.
    Http(u16),
    Grpc(grpc::Code),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Served,
    /// The client is told that the request was wrong.
    Rejected,
    Failed,
    /// The client left before the answer.
    Abandoned,
}

impl Status {
    pub fn as_http(self) -> u16 {
        match self {
            Self::Http(status) => status,
            Self::Grpc(code) => code.as_http(),
        }
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Http(0) => f.write_str("no response"),
            Self::Http(status) => write!(f, "{status}"),
            Self::Grpc(code) => write!(f, "gRPC {}", code.name()),
        }
    }
}

impl Request<'_> {
    pub fn outcome(&self) -> Outcome {
        match self.status.map(Status::as_http) {
            // Envoy's flags for trouble upstream start with U.
            Some(0) if self.flags.starts_with('U') => Outcome::Failed,
            // 499 is nginx's, and 460 an AWS load balancer's.
            Some(0 | 460 | 499) => Outcome::Abandoned,
            // Scanners draw 501 and 505 with odd methods and versions.
            Some(400..=498 | 501 | 505) => Outcome::Rejected,
            Some(500..) => Outcome::Failed,
            _ => Outcome::Served,
        }
    }

    /// A probe or a scrape. These fail by design while a pod starts, and would hide the users' share of the traffic.
    pub fn is_health_check(&self) -> bool {
        const AGENTS: [&str; 5] = ["kube-probe/", "ELB-HealthChecker/", "GoogleHC/", "Envoy/HC", "Prometheus/"];
        AGENTS.iter().any(|agent| self.agent.starts_with(agent)) || route::is_health_check(self.path)
    }

    /// Whether the upstream's name says so, as `shop-cart-80` and `cart.shop.svc` do of `shop`.
    pub fn goes_to_namespace(&self, namespace: &str) -> bool {
        let joined = self.upstream.trim_start_matches("k8s-").strip_prefix(namespace);
        joined.is_some_and(|rest| rest.starts_with(['-', '_', '/']))
            || self.upstream.split('.').nth(1) == Some(namespace)
    }

    /// How long the client waited. A WebSocket or a watch lasts as long as the client likes, so it has no latency.
    pub fn latency(&self) -> Option<Duration> {
        let query = self.path.split_once('?').map_or("", |(_, query)| query);
        let is_stream = self.status == Some(Status::Http(101))
            || query.split('&').any(|pair| matches!(pair, "watch=true" | "watch=1" | "follow=true"));
        self.duration.filter(|_| !is_stream)
    }
}

/// `None` for nearly every record of other logs, after one search.
pub(crate) fn read(record: &str) -> Option<Request<'_>> {
    // A request line, or the end of the name of a field for a status, code or method.
    const SIGNS: [&str; 8] = [" HTTP/", "tatus=", "tatus\":", "code=", "Code=", "ode\":", "ethod=", "ethod\":"];
    // Only leftmost matching gets the library's SIMD search.
    static SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(SIGNS).expect("a few short words")
    });
    SEARCH.find(record)?;
    text::read(record).or_else(|| fields::read(record))
}

/// `-` and `null` stand for a missing value.
fn given(value: &str) -> &str {
    match value.trim_matches('"') {
        "-" | "null" => "",
        value => value,
    }
}

fn http_status(word: &str) -> Option<Status> {
    word.parse().ok().filter(|status| matches!(status, 0 | 100..=599)).map(Status::Http)
}

/// The host and path of a URL. A bare path has no host.
fn split_url(target: &str) -> (&str, &str) {
    let Some(rest) = target.strip_prefix("http://").or_else(|| target.strip_prefix("https://")) else {
        return ("", target);
    };
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    (authority.rsplit('@').next().unwrap_or_default(), if path.is_empty() { "/" } else { path })
}

/// The upstream in a proxy's name for it. Empty where the name means the proxy itself, or the app beside it.
fn upstream_in(name: &str) -> &str {
    match given(name).trim_end_matches(';') {
        "upstream-default-backend" | "PassthroughCluster" | "BlackHoleCluster" => "",
        name if is_inbound(name) => "",
        // Istio's `outbound|8080|v2|cart.shop.svc.cluster.local`, and Traefik's `shop-cart-8080@kubernetes`.
        name => name.rsplit('|').next().and_then(|name| name.split('@').next()).unwrap_or_default(),
    }
}

/// Whether an Istio cluster leads to the application in the sidecar's own pod.
fn is_inbound(cluster: &str) -> bool {
    cluster.starts_with("inbound|") || cluster.starts_with("InboundPassthrough")
}

#[cfg(test)]
mod tests;
