//! The cluster's own programs and nodes, whose absence shows only in other pods' troubles.

use std::collections::BTreeSet;

use super::{Conclusion, Joins};
use crate::cluster::Health;
use crate::cluster::index::{Cluster, Known};

const PROXY: &str = "kube-proxy";
const SCHEDULER: &str = "kube-scheduler";

pub(super) fn join(joins: &mut Joins<'_>) {
    let cluster = joins.cluster;
    let pods_of = |program: &'static str| {
        let is_named = move |pod: &&Known| pod.id.name.strip_prefix(program).is_some_and(|rest| rest.starts_with('-'));
        cluster.all("Pod").iter().filter(is_named)
    };
    let is_down = |pod: &Known| pod.object.health == Health::NotReady && !cluster.is_replaced(&pod.id);
    let down = |pod, program| Conclusion::new(pod, "system-pod-down").with("program", program).unconfirmed();
    joins.each(pods_of(PROXY), |pod| is_down(pod).then(|| down(pod, PROXY)));
    let before = joins.found.len();
    joins.each(pods_of(SCHEDULER), |pod| is_down(pod).then(|| down(pod, SCHEDULER)));
    let found = &mut joins.found;
    // One scheduler is enough.
    if found.len() - before < pods_of(SCHEDULER).count() {
        found.truncate(before);
    }
    found.extend(node_without(cluster, pods_of(PROXY)).map(|node| down(node, PROXY)));
    let is_stranded =
        |pod: &&Known| pod.object.health == Health::NotReady && pod.object.status.as_deref() == Some("Running");
    found.extend(cluster.all("Pod").iter().filter(is_stranded).map(|pod| Conclusion::new(pod, "pod-on-lost-node")));
}

/// The one ready node that lacks a pod that all the others have.
fn node_without<'a>(cluster: &'a Cluster, pods: impl Iterator<Item = &'a Known>) -> Option<&'a Known> {
    let served: BTreeSet<&str> = pods.map(|pod| pod.object.node.as_deref()).collect::<Option<_>>()?;
    let is_unserved = |node: &&Known| node.object.health == Health::Ready && !served.contains(&*node.id.name);
    let mut unserved = cluster.all("Node").iter().filter(is_unserved);
    unserved.next().filter(|_| served.len() >= 2 && unserved.next().is_none())
}
