//! What the objects and their events say has changed: restarts, rollouts and nodes.

use crate::cluster::{Cluster, Health, Known};
use crate::evidence::{Change, Scanned};
use crate::model::history::{Entry, EntryKind};
use crate::model::report::Rollout;
use crate::model::{ObjectRef, Stamp};

pub(super) fn all(scanned: &Scanned) -> Vec<Change> {
    let cluster = &scanned.cluster;
    let of_events = scanned.tally.changes.kept.iter().map(|change| Change {
        object: change.object.as_ref().map(|object| cluster.workload_of(&cluster.locate(object))),
        ..change.clone()
    });
    let restarts = cluster.all("Pod").iter().flat_map(|pod| restarts(pod, cluster));
    let nodes = cluster.all("Node").iter().flat_map(node_changes);
    of_events.chain(restarts).chain(revisions(cluster)).chain(nodes).collect()
}

/// `None` if it has neither a time nor an age.
fn change(kind: EntryKind, object: &ObjectRef, time: Option<Stamp>, age: Option<u64>, text: String) -> Option<Change> {
    let age = age.filter(|_| time.is_none());
    (time.is_some() || age.is_some()).then(|| Change { time, age, kind, object: Some(object.clone()), text })
}

/// Kubernetes keeps the time of a container's latest restart only.
fn restarts(known: &Known, cluster: &Cluster) -> Vec<Change> {
    let (pod, workload) = (known.pod(), cluster.workload_of(&known.id));
    let restart = |time, age, text| change(EntryKind::Restart, &workload, time, age, text);
    let of_containers = pod.statuses().iter().filter(|status| status.restarts > 0).filter_map(|status| {
        let run = status.last_run.as_ref();
        let mut text = format!("container {} restarted", status.name);
        text.extend(run.filter(|run| !run.reason.is_empty()).map(|run| format!(" after {}", run.reason)));
        text.extend(run.and_then(|run| run.exit_code).map(|code| format!(", exit code {code}")));
        let time = status.running_since.or(run.and_then(|run| run.finished));
        restart(time, None, format!("{text} ({} in all)", status.restarts))
    });
    let mut all: Vec<_> = of_containers.collect();
    if all.is_empty() {
        all.extend(restart(None, pod.restarted_ago, format!("a pod restarted ({} in all)", pod.restart_count())));
    }
    all
}

/// A rollout as the report has it, so already masked.
pub(super) fn rollout(rollout: &Rollout) -> Entry {
    Entry {
        time: rollout.time,
        is_estimate: false,
        age_seconds: rollout.age_seconds,
        kind: EntryKind::Rollout,
        text: rollout.revision.map_or_else(|| "a new revision".to_owned(), |number| format!("revision {number}")),
        subject: Some(rollout.workload.clone()),
        count: 1,
        incident: None,
        rollout: Some(rollout.clone()),
    }
}

fn revisions(cluster: &Cluster) -> impl Iterator<Item = Change> {
    ["ReplicaSet", "ControllerRevision"].into_iter().flat_map(|kind| cluster.all(kind)).filter_map(|revision| {
        let text = format!("new {} {}", revision.id.kind, revision.id.name);
        change(EntryKind::Rollout, &cluster.workload_of(&revision.id), revision.created, revision.age, text)
    })
}

fn node_changes(node: &Known) -> impl Iterator<Item = Change> {
    let state = if node.health == Health::Ready { "became ready" } else { "became not ready" };
    let joined = change(EntryKind::Node, &node.id, node.created, node.age, "joined the cluster".to_owned());
    joined.into_iter().chain(change(EntryKind::Node, &node.id, node.since, None, state.to_owned()))
}
