//! Counts what an incident affects now.

use std::collections::BTreeSet;

use crate::cluster::Cluster;
use crate::diagnose::Finding;
use crate::model::report::Impact;

/// `findings` are the open ones of an incident, its symptoms included.
pub(super) fn impact<'a>(findings: impl Iterator<Item = &'a Finding<'a>> + Clone, cluster: &Cluster) -> Impact {
    // The same object may be known with its namespace in one place and without in another.
    let workloads: BTreeSet<_> = findings.clone().filter_map(Finding::workload).map(|it| cluster.locate(it)).collect();
    // A request that fails deep down is counted again by each proxy in front, so the largest count stands for all.
    let (failed_requests, requests) = findings.clone().filter_map(|it| it.measurement?.requests).max().unzip();
    let pods: BTreeSet<_> = findings.filter_map(Finding::pod).map(|pod| cluster.locate(pod)).collect();
    // A caller's ready pods would hide that none of the broken workload's are.
    let replicas = workloads.iter().filter_map(|workload| cluster.pods_ready(workload));
    let replicas = replicas.filter(|(ready, wanted)| ready < wanted || workloads.len() == 1);
    let (pods_ready, pods_wanted) = replicas.reduce(|a, b| (a.0.saturating_add(b.0), a.1.saturating_add(b.1))).unzip();
    let callers: BTreeSet<_> = workloads.iter().flat_map(|workload| cluster.callers_of(workload)).collect();
    Impact {
        workloads: workloads.len() as u64,
        pods: pods.len() as u64,
        pods_ready,
        pods_wanted,
        callers: callers.len() as u64,
        failed_requests,
        requests,
    }
}
