//! Argo CD Applications that are Degraded, and the workloads that make them so.

use super::Fault;
use crate::cluster::{Cluster, Health, Known};

/// Where Argo CD, or the chart that it installs, puts the Application's name.
const INSTANCE_LABELS: [&str; 2] = ["argocd.argoproj.io/instance", "app.kubernetes.io/instance"];

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    let degraded: Vec<_> = cluster.all("Application").iter().filter(|known| known.has_status("Degraded")).collect();
    let workloads = ["Deployment", "StatefulSet", "DaemonSet", "Job"].into_iter().flat_map(|kind| cluster.all(kind));
    let is_ailing = |known: &&Known| !degraded.is_empty() && cluster.health(&known.id) == Health::NotReady;
    let ailing: Vec<_> = workloads.filter(is_ailing).collect();
    let faults = degraded.iter().map(|application| {
        let name = &application.id.name;
        let is_labelled =
            |known: &Known| known.labels.iter().any(|has| INSTANCE_LABELS.iter().any(|key| has.get(key) == Some(name)));
        let workload = ailing.iter().find(|known| is_labelled(known) || known.id.name == *name);
        let fault = Fault::new(application, "application-degraded", "status.health.status", "Degraded");
        let fault = fault.with("application", name);
        fault.affecting(workload.map(|known| &known.id))
    });
    faults.collect()
}
