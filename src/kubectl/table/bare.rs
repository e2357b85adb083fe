//! Rows whose shape is enough to know them without a header.

use crate::cluster::Object;
use crate::cluster::kinds::Kind;
use crate::cluster::kinds::api_service::ApiService;
use crate::cluster::kinds::node::Node;
use crate::cluster::kinds::pod::Pod;
use crate::cluster::printed::reference;
use crate::kubectl::condition::Condition;
use crate::kubectl::state::State;
use crate::kubectl::text::{fraction, is_camel_case, owned, word};
use crate::logs::clock;
use crate::logs::command::is_name;

/// The name, and the rest of the row.
fn named<'a>(text: &'a str, prefix: &str) -> Option<(&'a str, &'a str)> {
    let (name, rest) = word(text);
    let name = name.strip_prefix(prefix).unwrap_or(name);
    is_name(name).then_some((name, rest))
}

fn state(kind: &str, namespace: Option<&str>, name: &str) -> State {
    State {
        kind: Some(kind.to_owned()),
        namespace: namespace.map(str::to_owned),
        name: Some(name.to_owned()),
        ..State::default()
    }
}

/// Allocates only for a row that it knows.
pub(super) fn parse(text: &str) -> Option<State> {
    let (first, rest) = word(text);
    if rest.is_empty() || !first.starts_with(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit()) {
        return None;
    }
    let in_namespace = || {
        named(text, "")
            .and_then(|(namespace, rest)| pod(Some(namespace), rest).or_else(|| claim(Some(namespace), rest)))
    };
    pod(None, text)
        .or_else(in_namespace)
        .or_else(|| api_service(text))
        .or_else(|| node(text))
        .or_else(|| claim(None, text))
}

/// `web-1 0/1 CrashLoopBackOff 8 (60s ago) 16m [10.1.2.3 n1 ...]`
fn pod(namespace: Option<&str>, text: &str) -> Option<State> {
    let (name, rest) = named(text, "pod/")?;
    let (ready, rest) = word(rest);
    let (ready, wanted) = fraction(ready)?;
    let (status, rest) = word(rest);
    let (restarts, mut rest) = word(rest);
    if !is_camel_case(status.split(':').next()?) {
        return None;
    }
    let mut pod = Pod { restarts: restarts.parse().ok(), ..Pod::default() };
    // `Complete 1/1` is a Job's row, and a row may be cut after its status, but prose is not a pod.
    if ready > wanted || (pod.restarts.is_none() && !restarts.is_empty()) {
        return None;
    }
    if let Some((ago, after)) = rest.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(" ago)")) {
        (pod.restarted_ago, rest) = (clock::duration(ago), after);
    }
    let (age, rest) = word(rest);
    let (address, rest) = word(rest);
    let mut node = None;
    if address == "<none>" || address.parse::<std::net::IpAddr>().is_ok() {
        pod.address = owned(address);
        node = owned(word(rest).0);
    }
    let phase = if status == "Running" && ready < wanted { "NotReady" } else { status };
    let object = Object { age: clock::duration(age), kind: Kind::Pod(pod), ..Object::default() };
    Some(State { object, node, phase: phase.to_owned(), shows_readiness: true, ..state("Pod", namespace, name) })
}

/// `v1beta1.metrics.k8s.io kube-system/metrics-server False (MissingEndpoints) 3d`
fn api_service(text: &str) -> Option<State> {
    let (name, rest) = named(text, "apiservice.apiregistration.k8s.io/")?;
    let (service, rest) = word(rest);
    let (status, rest) = word(rest);
    let is_api = name.starts_with('v') && name.contains('.') && (service == "Local" || service.contains('/'));
    if !is_api || !matches!(status, "True" | "False" | "Unknown") {
        return None;
    }
    let reason = word(rest).0.strip_prefix('(').unwrap_or_default().trim_end_matches(')');
    let mut state = state("APIService", None, name);
    state.object.kind = Kind::ApiService(ApiService { service: reference("Service", service) });
    state.conditions.push(Condition {
        name: "Available".into(),
        status: status.into(),
        reason: reason.into(),
        ..Condition::default()
    });
    Some(state)
}

/// `n1 NotReady,SchedulingDisabled <none> 12d v1.31.2`
fn node(text: &str) -> Option<State> {
    let (name, rest) = named(text, "node/")?;
    let (status, rest) = word(rest);
    let ready = node_readiness(status)?;
    rest.split_ascii_whitespace().skip(1).take(2).find(|version| version.starts_with("v1."))?;
    let mut state = state("Node", None, name);
    state.object.kind = Kind::Node(Node::from_cells(Some(status), Some(word(rest).0)));
    state.conditions.push(Condition { name: "Ready".into(), status: ready.into(), ..Condition::default() });
    Some(state)
}

/// The Ready condition behind a node's STATUS.
pub(super) fn node_readiness(status: &str) -> Option<&'static str> {
    match status.split(',').next()? {
        "Ready" => Some("True"),
        "NotReady" => Some("False"),
        "Unknown" => Some("Unknown"),
        _ => None,
    }
}

/// `persistentvolumeclaim/data Pending fast 5m`
fn claim(namespace: Option<&str>, text: &str) -> Option<State> {
    let (name, rest) = named(text.trim_start().strip_prefix("persistentvolumeclaim/")?, "")?;
    let (phase, _) = word(rest);
    matches!(phase, "Pending" | "Bound" | "Lost" | "Terminating")
        .then(|| State { phase: phase.to_owned(), ..state("PersistentVolumeClaim", namespace, name) })
}
