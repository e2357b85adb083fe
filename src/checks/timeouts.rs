//! The calls that logs show to go unanswered, which is how a network policy's refusal looks.

use std::collections::BTreeSet;

use crate::evidence::{HitGroup, Scanned, Topic};
use crate::model::{ObjectRef, RecordKind};
use crate::signature::Database;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timeout {
    /// A pod or workload. `None` for a log that was pasted without its command.
    pub caller: Option<ObjectRef>,
    pub host: Option<String>,
    pub port: Option<u16>,
    /// It is the lookup of `host` that got no answer.
    pub is_lookup: bool,
}

/// These show that the other end was reached.
const SIGNS_OF_CONTACT: [&str; 6] =
    ["read timed out", "read tcp", "while reading", "handshake", "server misbehaving", "connection refused"];

pub(crate) fn timeouts(scanned: &Scanned, database: &Database) -> Vec<Timeout> {
    if scanned.cluster.all("NetworkPolicy").is_empty() {
        return Vec::new();
    }
    let mut found = BTreeSet::new();
    for hits in scanned.tally.hit_groups.sorted() {
        let Topic::Fault(signature, Some(reason)) = hits.topic else { continue };
        let reason = database.reason_name(signature, reason);
        let text = hits.first.as_ref().map(|sample| sample.text.to_ascii_lowercase()).unwrap_or_default();
        let is_unanswered = matches!(reason, "timeout" | "dns-failed")
            && matches!(hits.kind, RecordKind::Log | RecordKind::Command)
            && !SIGNS_OF_CONTACT.iter().any(|sign| text.contains(sign));
        let caller = caller_of(hits, scanned);
        // A node's own programs are subject to no policy.
        let is_of_node =
            caller.is_none() && (hits.origin.node.is_some() || scanned.sources.in_snapshot(hits.section.source));
        found.extend(hits.rows.iter().filter(|_| is_unanswered && !is_of_node).map(|row| Timeout {
            caller: caller.clone(),
            host: row.get("host").map(str::to_owned),
            port: row.get("port").and_then(|port| port.parse().ok()),
            is_lookup: reason == "dns-failed",
        }));
    }
    found.into_iter().collect()
}

fn caller_of(hits: &HitGroup, scanned: &Scanned) -> Option<ObjectRef> {
    let (origin, cluster) = (&hits.origin, &scanned.cluster);
    let namespace = origin.namespace.as_deref();
    let by_name = || {
        let source = scanned.sources.name(hits.section.source);
        let file = source.rsplit(['/', '\\']).next().and_then(|file| file.split('.').next());
        origin.component.as_deref().into_iter().chain(file).find_map(|name| cluster.runner_named(name, namespace))
    };
    origin.pod.as_ref().map(|pod| cluster.locate(&ObjectRef::new("Pod", namespace, pod))).or_else(by_name)
}
