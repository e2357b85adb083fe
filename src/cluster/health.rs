//! Whether an object is well now, from its own state or from that of the objects around it.

use foldhash::HashMap;

use super::kinds::Kind;
use super::{Cluster, Health, Known, Lull, Relation, names};
use crate::model::object::COMPONENT;
use crate::model::{ObjectRef, Stamp};

/// Whether a pod is one that its workload no longer counts on.
fn has_left(pod: &Known) -> bool {
    matches!(pod.status.as_deref(), Some("Terminating" | "Evicted" | "Error" | "ContainerStatusUnknown"))
}

/// `Ready` if there are some and all are ready.
fn worst<'a>(mut pods: impl Iterator<Item = &'a Known> + Clone) -> Health {
    if pods.clone().any(|pod| pod.health == Health::NotReady) {
        Health::NotReady
    } else if pods.clone().next().is_some() && pods.all(|pod| pod.health == Health::Ready) {
        Health::Ready
    } else {
        Health::Unknown
    }
}

impl Cluster {
    pub fn health(&self, id: &ObjectRef) -> Health {
        if id.is(COMPONENT) {
            return worst(self.static_pods_of(id).into_iter());
        }
        if self.lacks(id)
            || id.namespace.as_ref().is_some_and(|name| self.lacks(&ObjectRef::new("Namespace", None, name)))
        {
            return Health::Gone;
        }
        let Some(known) = self.find(id) else { return self.health_by_pods(id) };
        let is_failing = |pod: &Known| pod.health == Health::NotReady && !has_left(pod);
        match known.health {
            // A rollout keeps the old pods, and so all its replicas, while the new ones fail.
            Health::Ready if id.is("Deployment") && self.pods_of(&known.id).any(is_failing) => Health::NotReady,
            Health::Unknown if id.is("Service") => match self.has_endpoints(known) {
                Some(true) if known.service().publishes_unready == Some(true) => {
                    worst(self.selected(known).filter(|pod| pod.id.is("Pod")).collect::<Vec<_>>().into_iter())
                }
                Some(true) => Health::Ready,
                Some(false) => Health::NotReady,
                None if self.is_scaled_to_zero(known) => Health::NotReady,
                None => Health::Unknown,
            },
            Health::Unknown if !id.is("Pod") => self.health_by_pods(&known.id),
            stated => stated,
        }
    }

    fn static_pods_of(&self, program: &ObjectRef) -> Vec<&Known> {
        self.sources(program, Relation::Serves).into_iter().filter_map(|pod| self.find(pod)).collect()
    }

    /// The pods of a workload, or of one of its ReplicaSets.
    fn pods_made_by<'a>(&'a self, id: &'a ObjectRef) -> impl Iterator<Item = &'a Known> + Clone {
        let workload = if id.is("ReplicaSet") { self.workload_of(id) } else { id.clone() };
        self.pods_of(&workload).filter(move |pod| !id.is("ReplicaSet") || pod.id.name.starts_with(&id.name))
    }

    fn health_by_pods(&self, id: &ObjectRef) -> Health {
        let deployment = id.is("ReplicaSet").then(|| self.workload_of(id)).filter(|owner| owner.is("Deployment"));
        if deployment.is_some_and(|owner| self.find(&owner).is_some() && self.health(&owner) == Health::Ready) {
            return Health::Ready;
        }
        let pods = self.pods_made_by(id);
        // Ready pods do not show that a workload has all that it wants, if more were refused.
        let was_refused = || self.clues_of_workload(&self.workload_of(id)).any(|clue| clue.reason == "FailedCreate");
        match worst(pods.clone()) {
            Health::Ready if was_refused() => Health::Unknown,
            Health::Unknown if pods.map(|pod| pod.health).min() == Some(Health::Finished) => Health::Finished,
            health => health,
        }
    }

    /// A container that the input does not show apart has its pod's health, unless that is bad.
    pub fn container_health(&self, pod: &ObjectRef, container: &str) -> Health {
        match (self.health(pod), self.find(pod).and_then(|pod| pod.pod().status_of(container))) {
            (health @ (Health::Gone | Health::Finished), _) => health,
            (_, Some(own)) if own.has_succeeded && !own.role.keeps_running() => Health::Finished,
            (Health::Ready, _) => Health::Ready,
            (_, Some(own)) if own.is_failing || own.is_ready == Some(false) => Health::NotReady,
            (_, Some(own)) if own.is_ready == Some(true) => Health::Ready,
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
        if self.health(&id) != health {
            return Vec::new();
        }
        let behind = if id.is("Service") { self.workloads_behind(&id) } else { Vec::new() };
        let pods = behind.iter().chain([&id]).flat_map(|workload| self.pods_made_by(workload));
        let parts = self.find(&id).into_iter().chain(pods).chain(self.static_pods_of(&id));
        parts.filter(|part| part.health == health).filter_map(|part| part.since).collect()
    }

    /// How many of a workload's pods are ready, and how many it wants.
    pub fn pods_ready(&self, workload: &ObjectRef) -> Option<(u64, u64)> {
        let workload = self.locate(workload);
        self.find(&workload).and_then(|known| known.workload().ready.zip(known.workload().wanted)).or_else(|| {
            let pods = self.pods_made_by(&workload).chain(self.static_pods_of(&workload));
            let is_leaving = |pod: &Known| pod.has_status("Terminating") || pod.has_status("Evicted");
            let pods = pods.filter(|pod| pod.health != Health::Finished && !is_leaving(pod));
            let ready = pods.clone().filter(|pod| pod.health == Health::Ready).count() as u64;
            Some((ready, pods.count() as u64)).filter(|(_, wanted)| *wanted > 0)
        })
    }

    /// The age of a workload's youngest pod, if all its pods are ready.
    pub fn youngest_ready_pod(&self, id: &ObjectRef) -> Option<u64> {
        let age = |pod: &Known| self.age_of(pod).filter(|_| pod.health == Health::Ready);
        self.pods_made_by(id).map(age).min().flatten()
    }

    /// Whether a pod is on its way out, and its workload is whole without it.
    pub fn is_replaced(&self, pod: &ObjectRef) -> bool {
        let is_leaving = |pod: &Known| pod.has_status("Terminating");
        let Some(pod) = self.find(pod).filter(|pod| pod.id.is("Pod") && is_leaving(pod)) else { return false };
        let workload = self.workload_of(&pod.id);
        match self.find(&workload) {
            Some(_) => self.health(&workload) == Health::Ready,
            None => worst(self.pods_of(&workload).filter(|pod| !is_leaving(pod))) == Health::Ready,
        }
    }

    /// Why it is no fault that a custom resource is not ready.
    pub fn excuse_for(&self, id: &ObjectRef) -> Option<&'static str> {
        /// Cloud databases, load balancers and ACME certificates take minutes.
        const SECONDS_TO_SETTLE: u64 = 15 * 60;
        let known = self.find(id)?;
        match known.lull? {
            Lull::Suspended => Some("it is suspended or paused"),
            Lull::Progressing => (known.since.and_then(|since| self.seconds_since(since)).or(self.age_of(known)))
                .is_none_or(|seconds| seconds < SECONDS_TO_SETTLE)
                .then_some("its controller is still at work on it"),
        }
    }

    /// Whether a claim's class binds it only once a pod mounts it.
    pub fn waits_for_pod(&self, claim: &Known) -> bool {
        let class =
            claim.claim().storage.class.as_deref().and_then(|name| self.beside(&claim.id, "StorageClass", name));
        class.is_some_and(|class| class.storage_class().binds_at_once == Some(false))
            || self.clues_of(&claim.id).iter().any(|clue| clue.reason.starts_with("WaitFor"))
    }

    /// The pods that mount a claim, by their own spec or their workload's.
    pub fn pods_mounting(&self, claim: &ObjectRef) -> impl Iterator<Item = &Known> + use<'_> {
        let mounters = self.sources(claim, Relation::Mounts).into_iter().filter_map(|id| self.find(id));
        mounters
            .flat_map(|known| Some(known).filter(|known| known.id.is("Pod")).into_iter().chain(self.pods_of(&known.id)))
    }

    /// Whether a claim is Pending only because no pod has asked for it.
    pub fn is_idle_claim(&self, id: &ObjectRef) -> bool {
        let Some(claim) = self.find(id).filter(|claim| claim.id.is("PersistentVolumeClaim")) else { return false };
        let may_mount = |pod: &Known| self.spec_of(&pod.id).is_none_or(|spec| spec.claims.contains(&claim.id.name));
        self.waits_for_pod(claim)
            && self.completeness("Pod", claim.id.namespace.as_deref()).is_some()
            && !self
                .at_places(Some(&self.unready_pods))
                .any(|pod| pod.id.may_share_namespace(&claim.id) && may_mount(pod))
    }

    /// A table still shows a pod on a lost node as ready, because only that node would say otherwise.
    pub(super) fn mark_stranded_pods(&mut self) {
        let nodes = self.all("Node").iter().filter(|node| node.health == Health::NotReady);
        let lost: HashMap<String, Option<Stamp>> = nodes.map(|node| (node.id.name.clone(), node.since)).collect();
        for place in self.places_of("Pod").filter(|_| !lost.is_empty()) {
            let pod = &self.objects()[place];
            let is_told = || self.clues_of(&pod.id).iter().any(|clue| clue.reason == "NodeNotReady");
            let by_event = || lost.keys().next().filter(|_| lost.len() == 1 && is_told());
            if pod.health == Health::Ready
                && let Some((node, since)) =
                    pod.pod().node.as_ref().or_else(by_event).and_then(|node| lost.get_key_value(node))
                && self.find(&self.workload_of(&pod.id)).is_some_and(|workload| workload.health == Health::NotReady)
            {
                let object = self.object_mut(place);
                (object.health, object.since) = (Health::NotReady, *since);
                if let Kind::Pod(pod) = &mut object.kind {
                    pod.node = Some(node.clone());
                }
            }
        }
    }

    /// A Job keeps the pods that failed before one succeeded, and a CronJob keeps its last failed Job.
    pub(super) fn mark_retried_runs(&mut self) {
        // The later a run began, the larger.
        let start = |run: &Known| (run.created.map(|time| time.seconds), run.age.map(std::cmp::Reverse));
        for kind in ["Job", "Pod"] {
            let mut last_success = HashMap::<ObjectRef, _>::default();
            for run in self.all(kind).iter().filter(|run| run.health == Health::Finished) {
                let latest = last_success.entry(self.schedule_of(run)).or_insert(start(run));
                *latest = start(run).max(*latest);
            }
            for place in self.places_of(kind) {
                let run = &self.objects()[place];
                let has_failed = || {
                    kind == "Job"
                        || matches!(run.status.as_deref(), Some("Error" | "Failed" | "OOMKilled" | "Init:Error"))
                };
                if run.health != Health::NotReady || !has_failed() {
                    continue;
                }
                let stem = run.id.name.rsplit_once('-').map_or("", |(stem, _)| stem);
                let job = run.owner.as_ref().map_or(stem, |owner| &owner.name);
                let is_done = match self.beside(&run.id, "Job", job).filter(|_| kind == "Pod") {
                    Some(job) => job.health == Health::Finished,
                    None => {
                        let schedule = self.schedule_of(run);
                        let is_batch = !schedule.is("Deployment") && !schedule.is("StatefulSet");
                        is_batch && last_success.get(&schedule).is_some_and(|success| *success > start(run))
                    }
                };
                if is_done {
                    self.object_mut(place).health = Health::Finished;
                }
            }
        }
    }

    /// What all the runs of the same work have in common: their CronJob, or else their workload.
    fn schedule_of(&self, run: &Known) -> ObjectRef {
        let cron_job = match &run.owner {
            Some(owner) => owner.is("CronJob").then_some(&*owner.name),
            None => names::cron_job_of(&run.id.name).filter(|_| run.id.is("Job")),
        };
        cron_job.map_or_else(
            || self.workload_of(&run.id),
            |name| ObjectRef::new("CronJob", run.id.namespace.as_deref(), name),
        )
    }
}
