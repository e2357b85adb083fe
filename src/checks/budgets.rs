//! Disruption budgets that hold pods on a node that is being drained.

use std::collections::BTreeSet;

use super::Fault;
use crate::cluster::{Basis, Cluster, Health, Known};
use crate::model::ObjectRef;

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    let is_spent = |known: &&Known| known.budget().allowed == Some(0) && known.budget().expected != Some(0);
    let budgets = cluster.all("PodDisruptionBudget").iter().filter(is_spent);
    let guarded: Vec<_> = budgets.map(|budget| (budget, pods_of(cluster, budget))).collect();
    let held: BTreeSet<_> = guarded.iter().flat_map(|(_, pods)| pods).map(|pod| &pod.id).collect();
    let mut faults = Vec::new();
    for (budget, pods) in &guarded {
        let fault =
            Fault::new(budget, "budget-holds-pod", "status.disruptionsAllowed", 0).with("budget", &budget.id.name);
        // Without the nodes, only what `kubectl drain` printed can show that it is in the way.
        if cluster.all("Node").is_empty() {
            let named = pods.iter().map(|pod| fault.clone().with("pod", &pod.id.name));
            faults.extend(named.chain(pods.is_empty().then(|| fault.clone())).map(|fault| fault.confirmed_if(false)));
        }
        // Any drain spends a budget until the evicted pod's replacement is ready.
        let counts = budget.budget().needed.zip(budget.budget().expected);
        let is_lasting = counts.is_some_and(|(needed, expected)| needed >= expected);
        for pod in pods {
            let node = pod.pod().node.as_ref().and_then(|name| cluster.beside(&pod.id, "Node", name));
            let Some(node) = node.filter(|node| node.node().is_cordoned == Some(true)) else { continue };
            let fault = fault.clone().against(node, "spec.unschedulable", true).with("pod", &pod.id.name);
            let fault = fault
                .with("node", &node.id.name)
                .with("needed", counts.map_or(String::new(), |(needed, expected)| format!("{needed} of {expected}")));
            faults.push(fault.confirmed_if(is_lasting && is_otherwise_drained(cluster, node, &held)));
        }
    }
    faults
}

/// By its selector, or else, as a table shows none, by its name.
fn pods_of<'a>(cluster: &'a Cluster, budget: &Known) -> Vec<&'a Known> {
    let is_ready = |pod: &&Known| pod.health == Health::Ready;
    if let Some(selector) = &budget.budget().pods {
        let is_selected = |pod: &&Known| pod.labels.as_ref().is_some_and(|labels| selector.selects(labels));
        return cluster.near(&budget.id, "Pod").filter(is_ready).filter(is_selected).collect();
    }
    let named = ObjectRef { name: budget.id.name.trim_end_matches("-pdb").to_owned(), ..budget.id.clone() };
    cluster.namesake(&named).iter().flat_map(|workload| cluster.pods_of(workload)).filter(is_ready).collect()
}

/// A cordon alone is no drain. After one, only the pods that it skips or cannot evict are left.
fn is_otherwise_drained(cluster: &Cluster, node: &Known, held: &BTreeSet<&ObjectRef>) -> bool {
    let may_stay = |pod: &Known| {
        held.contains(&pod.id)
            || pod.health == Health::Finished
            || pod.has_status("Terminating")
            || pod.owner.as_ref().is_some_and(|owner| owner.is("Node"))
            || cluster.workload_of(&pod.id).is("DaemonSet")
    };
    cluster.completeness("Pod", None) == Some(Basis::Stated)
        && cluster.pods_on(&node.id.name).iter().filter_map(|id| cluster.find(id)).all(may_stay)
}
