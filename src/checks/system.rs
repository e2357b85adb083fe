//! The cluster's own programs and nodes, whose absence shows only in other pods' troubles.

use std::collections::BTreeSet;

use super::Fault;
use crate::cluster::{Cluster, Health, Known};

const PROXY: &str = "kube-proxy";
const SCHEDULER: &str = "kube-scheduler";

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    let pods_of = |program: &'static str| {
        let is_named = move |pod: &&Known| pod.id.name.strip_prefix(program).is_some_and(|rest| rest.starts_with('-'));
        cluster.all("Pod").iter().filter(is_named)
    };
    let is_down = |pod: &&Known| pod.health == Health::NotReady && !cluster.is_replaced(&pod.id);
    // One scheduler is enough.
    let has_scheduler = pods_of(SCHEDULER).any(|pod| !is_down(&pod));
    let proxies = pods_of(PROXY).filter(is_down).map(|pod| pod_down(pod, PROXY));
    let schedulers = pods_of(SCHEDULER).filter(|_| !has_scheduler).map(|pod| pod_down(pod, SCHEDULER));
    let unserved = node_without(cluster, pods_of(PROXY)).map(|node| down(node, PROXY, "kube-proxy pod", ""));
    proxies
        .chain(schedulers)
        .chain(unserved)
        .chain(cluster.all("Pod").iter().filter_map(|pod| stranded(cluster, pod)))
        .collect()
}

fn down<'a>(about: &'a Known, program: &str, path: &str, value: &str) -> Fault<'a> {
    Fault::new(about, "system-pod-down", path, value).with("program", program).confirmed_if(false)
}

fn pod_down<'a>(pod: &'a Known, program: &str) -> Fault<'a> {
    down(pod, program, "STATUS", pod.status.as_deref().unwrap_or_default())
}

/// A pod that is Running and yet not ready was marked so for being on a lost node.
fn stranded<'a>(cluster: &Cluster, pod: &'a Known) -> Option<Fault<'a>> {
    let name = pod.pod().node.as_ref().filter(|_| pod.health == Health::NotReady && pod.has_status("Running"))?;
    let node = cluster.beside(&pod.id, "Node", name)?;
    Some(Fault::new(pod, "pod-on-lost-node", "spec.nodeName", name).against(node, "STATUS", "NotReady"))
}

/// The one ready node that lacks a pod that all the others have.
fn node_without<'a>(cluster: &'a Cluster, pods: impl Iterator<Item = &'a Known>) -> Option<&'a Known> {
    let served: BTreeSet<&str> = pods.map(|pod| pod.pod().node.as_deref()).collect::<Option<_>>()?;
    let is_unserved = |node: &&Known| node.health == Health::Ready && !served.contains(&*node.id.name);
    let mut unserved = cluster.all("Node").iter().filter(is_unserved);
    unserved.next().filter(|_| served.len() >= 2 && unserved.next().is_none())
}
