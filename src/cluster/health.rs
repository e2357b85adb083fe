//! Whether an object is well now, from its own state or from that of the objects around it.

use std::collections::BTreeSet;

use super::Health;
use super::index::{Cluster, Known};
use crate::model::object::COMPONENT;
use crate::model::{ObjectRef, Stamp};

impl Cluster {
    pub fn health(&self, id: &ObjectRef) -> Health {
        if id.is(COMPONENT) {
            let pods = self.static_pods_of(&id.name).map(|pod| pod.object.health);
            return match (pods.clone().min(), pods.max()) {
                (_, Some(Health::NotReady)) => Health::NotReady,
                (Some(Health::Ready), _) => Health::Ready,
                _ => Health::Unknown,
            };
        }
        if id.namespace.as_ref().is_some_and(|name| self.lacks(&ObjectRef::new("Namespace", None, name))) {
            return Health::Gone;
        }
        let known = self.find(id);
        let stated = known.map_or(Health::Unknown, |known| known.object.health);
        // A rollout keeps the old pods, and so all its replicas, while the new ones fail.
        let is_failing = |pod: &Known| {
            let has_left = matches!(
                pod.object.status.as_deref(),
                Some("Terminating" | "Evicted" | "Error" | "ContainerStatusUnknown")
            );
            pod.object.health == Health::NotReady && !has_left
        };
        if stated == Health::Ready
            && id.is("Deployment")
            && self.pods_of(known.map_or(id, |known| &known.id)).any(is_failing)
        {
            return Health::NotReady;
        }
        if stated != Health::Unknown {
            return stated;
        }
        if self.lacks(id) {
            return Health::Gone;
        }
        if id.is("Service") {
            return match known.and_then(|service| self.has_endpoints(service)) {
                Some(true) => Health::Ready,
                Some(false) => Health::NotReady,
                None => Health::Unknown,
            };
        }
        self.health_by_pods(known.map_or(id, |known| &known.id))
    }

    /// A container that the input does not show apart has its pod's health, unless that is bad.
    pub fn container_health(&self, pod: &ObjectRef, container: &str) -> Health {
        let containers = self.find(pod).into_iter().flat_map(|pod| &pod.object.pod).flat_map(|spec| &spec.containers);
        match (self.health(pod), containers.into_iter().find(|known| known.name == container)) {
            (health @ (Health::Gone | Health::Finished), _) => health,
            (_, Some(own)) if own.failing => Health::NotReady,
            (_, Some(own)) if own.init && own.running_since.is_none() && own.last_run.is_some() => Health::Finished,
            (_, Some(own)) if own.ready == Some(true) => Health::Ready,
            (_, Some(own)) if own.ready == Some(false) => Health::NotReady,
            (Health::Ready, _) => Health::Ready,
            _ => Health::Unknown,
        }
    }

    /// Since when it has been ready without a break.
    pub fn ready_since(&self, id: &ObjectRef) -> Option<Stamp> {
        self.changes_to(id, Health::Ready).into_iter().max()
    }

    pub fn unhealthy_since(&self, id: &ObjectRef) -> Option<Stamp> {
        self.changes_to(id, Health::NotReady).into_iter().min()
    }

    /// When it and its pods took on `health`, if that is how it is now.
    fn changes_to(&self, id: &ObjectRef, health: Health) -> Vec<Stamp> {
        let id = self.locate(id);
        let static_pods = self.static_pods_of(&id.name).filter(|_| id.is(COMPONENT));
        let parts = self.find(&id).into_iter().chain(self.pods_made_by(&id)).chain(static_pods);
        let times = parts.filter(|part| part.object.health == health).filter_map(|part| part.object.since);
        if self.health(&id) == health { times.collect() } else { Vec::new() }
    }

    /// How many of a workload's pods are ready, and how many it wants.
    pub fn pods_ready(&self, workload: &ObjectRef) -> Option<(u64, u64)> {
        let workload = self.locate(workload);
        let stated = self.find(&workload).and_then(|known| known.object.ready.zip(known.object.replicas));
        stated.or_else(|| {
            let pods = self.pods_made_by(&workload).filter(|pod| {
                pod.object.health != Health::Finished
                    && !matches!(pod.object.status.as_deref(), Some("Terminating" | "Evicted"))
            });
            let ready = pods.clone().filter(|pod| pod.object.health == Health::Ready).count() as u64;
            Some((ready, pods.count() as u64)).filter(|(_, wanted)| *wanted > 0)
        })
    }

    /// The pods of a workload, or of one of its ReplicaSets.
    fn pods_made_by<'a>(&'a self, id: &'a ObjectRef) -> impl Iterator<Item = &'a Known> + Clone {
        let workload = if id.is("ReplicaSet") { self.workload_of(id) } else { id.clone() };
        self.pods_of(&workload).filter(move |pod| !id.is("ReplicaSet") || pod.id.name.starts_with(&id.name))
    }

    fn health_by_pods(&self, id: &ObjectRef) -> Health {
        let deployment = id.is("ReplicaSet").then(|| self.workload_of(id)).filter(|owner| owner != id);
        if deployment.is_some_and(|owner| self.find(&owner).is_some() && self.health(&owner) == Health::Ready) {
            return Health::Ready;
        }
        let mut pods = self.pods_made_by(id);
        if pods.clone().any(|pod| pod.object.health == Health::NotReady) {
            return Health::NotReady;
        }
        // Ready pods do not show that a workload has all that it wants, if more were refused.
        let was_refused =
            || self.clues_of_workload(&self.workload_of(id)).any(|(_, clue)| clue.reason == "FailedCreate");
        let are_ready = pods.clone().next().is_some() && pods.all(|pod| pod.object.health == Health::Ready);
        if are_ready && !was_refused() { Health::Ready } else { Health::Unknown }
    }

    /// Pods that a table still shows as ready, because only their lost node would say otherwise, with that node.
    pub fn stranded_pods(&self) -> Vec<(ObjectRef, String)> {
        let nodes = self.all("Node").iter().filter(|node| node.object.health == Health::NotReady);
        let lost: BTreeSet<&String> = nodes.map(|node| &node.id.name).collect();
        let node_of = |pod: &Known| {
            let is_told = || self.clues_of(&pod.id).iter().any(|clue| clue.reason == "NodeNotReady");
            let by_event = || lost.first().copied().filter(|_| lost.len() == 1 && is_told());
            let node = pod.object.node.as_ref().or_else(by_event).filter(|node| lost.contains(node))?;
            let workload = self.find(&self.workload_of(&pod.id))?;
            (workload.object.health == Health::NotReady).then(|| (pod.id.clone(), node.clone()))
        };
        self.all("Pod").iter().filter(|pod| pod.object.health == Health::Ready).filter_map(node_of).collect()
    }

    /// The age of a workload's youngest pod, if all its pods are ready.
    pub fn youngest_ready_pod(&self, id: &ObjectRef) -> Option<u64> {
        let age = |pod: &Known| self.age_of(pod).filter(|_| pod.object.health == Health::Ready);
        self.pods_made_by(id).map(age).min().flatten()
    }

    /// Whether a pod is on its way out, and its workload is whole without it.
    pub fn is_replaced(&self, pod: &ObjectRef) -> bool {
        let is_leaving = |pod: &Known| pod.object.status.as_deref() == Some("Terminating");
        let Some(pod) = self.find(pod).filter(|pod| pod.id.is("Pod") && is_leaving(pod)) else { return false };
        let workload = self.workload_of(&pod.id);
        if self.find(&workload).is_some() {
            return self.health(&workload) == Health::Ready;
        }
        let mut staying = self.pods_of(&workload).filter(|pod| !is_leaving(pod)).peekable();
        staying.peek().is_some() && staying.all(|pod| pod.object.health == Health::Ready)
    }

    /// Whether a claim's class binds it only once a pod mounts it.
    pub fn waits_for_pod(&self, claim: &Known) -> bool {
        let class = claim.object.class.as_deref().and_then(|name| self.beside(&claim.id, "StorageClass", name));
        class.is_some_and(|class| class.object.binds_at_once == Some(false))
            || self.clues_of(&claim.id).iter().any(|clue| clue.reason.starts_with("WaitFor"))
    }

    /// Whether a claim is Pending only because no pod has asked for it.
    pub fn is_idle_claim(&self, id: &ObjectRef) -> bool {
        let Some(claim) = self.find(id).filter(|claim| claim.id.is("PersistentVolumeClaim")) else { return false };
        let mut may_mount = self.pods_awaiting(&claim.id).chain(self.pods_perhaps_awaiting(&claim.id));
        self.waits_for_pod(claim)
            && self.has_all("Pod", claim.id.namespace.as_deref())
            && !may_mount.any(|pod| pod.object.health == Health::NotReady)
    }
}
