//! Pods and the workloads that they belong to.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::container::Role;
use super::pod_spec::PodSpec;
use super::{Cluster, Detail, Known, Labels, names};
use crate::model::ObjectRef;

/// The places of each workload's pods.
#[derive(Clone, Debug, Default)]
pub(super) struct PodIndex {
    all: HashMap<ObjectRef, Vec<usize>>,
    /// Those whose spec is known, which may be a few among thousands.
    with_spec: HashMap<ObjectRef, Vec<usize>>,
    /// The namespaces that have a workload with pods, by its name.
    namespaces: HashMap<String, BTreeSet<String>>,
}

impl PodIndex {
    pub fn new(cluster: &Cluster) -> Self {
        let mut index = Self::default();
        for (place, pod) in cluster.places_of("Pod").zip(cluster.all("Pod")) {
            let workload = cluster.workload_of(&pod.id);
            index.namespaces.entry(workload.name.clone()).or_default().extend(workload.namespace.clone());
            if pod.pod().spec.is_some() {
                index.with_spec.entry(workload.clone()).or_default().push(place);
            }
            index.all.entry(workload).or_default().push(place);
        }
        index
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct PodDetails {
    pub node: Option<String>,
    pub container: Option<String>,
    pub image: Option<String>,
    pub memory_limit: Option<String>,
    pub cpu_limit: Option<String>,
    /// Seconds from its last restart to the capture, where a table says so.
    pub restarted_ago: Option<u64>,
    /// The container is up, whatever became of its earlier runs.
    pub is_running: bool,
    pub is_ready: bool,
}

impl Known {
    /// A pod's spec, or a workload's template.
    pub fn spec(&self) -> Option<&PodSpec> {
        self.pod().spec.as_deref().or(self.workload().template.as_deref())
    }

    /// The labels of a pod, or of the pods of a workload.
    pub fn pod_labels(&self) -> Option<&Labels> {
        if self.id.is("Pod") { self.labels.as_ref() } else { self.workload().pod_labels.as_ref() }
    }
}

impl Cluster {
    /// A table shows no labels, but a pod has those of its template.
    pub(super) fn inherit_labels(&mut self) {
        for place in self.places_of("Pod") {
            let pod = &self.objects()[place];
            if pod.labels.is_none()
                && let Some(labels) = self.find(&self.workload_of(&pod.id)).and_then(Known::pod_labels).cloned()
            {
                self.object_mut(place).labels = Some(labels);
            }
        }
    }

    /// The top owner of a pod or ReplicaSet, from owner data or else from its name. Anything else is its own.
    pub fn workload_of(&self, id: &ObjectRef) -> ObjectRef {
        const LONGEST_CHAIN: usize = 4;
        let id = &self.locate(id);
        let mut top = id.clone();
        for _ in 0..LONGEST_CHAIN {
            match self.owner_of(&top, top != *id) {
                Some(owner) => top = owner,
                None => break,
            }
        }
        top
    }

    fn owner_of(&self, id: &ObjectRef, reached_from_pod: bool) -> Option<ObjectRef> {
        if !(id.is("Pod") || id.is("ReplicaSet") || (id.is("Job") && reached_from_pod)) {
            return None;
        }
        let beside = |(kind, name): (&str, &str)| ObjectRef::new(kind, id.namespace.as_deref(), name);
        let known = self.find(id);
        if let Some(owner) = known.and_then(|object| object.owner.as_ref()) {
            // A static pod is owned by its node, and a Job is its own workload unless a CronJob made it.
            let counts = !owner.is("Node") && (!id.is("Job") || owner.is("CronJob"));
            return counts.then(|| beside((&owner.kind, &owner.name)));
        }
        if known.is_some_and(|object| object.detail == Detail::Document && object.created.is_some()) {
            return None;
        }
        let guesses = match &*id.kind {
            "Pod" => names::owners_of(&id.name),
            "Job" => Vec::from_iter(names::cron_job_of(&id.name).map(|name| ("CronJob", name))),
            _ => Vec::from_iter(names::deployment_of(&id.name).map(|name| ("Deployment", name))),
        };
        let mut guesses = guesses.into_iter().map(beside);
        guesses.clone().find(|owner| self.find(owner).is_some()).or_else(|| guesses.next())
    }

    pub fn pods_of(&self, workload: &ObjectRef) -> impl Iterator<Item = &Known> + Clone + use<'_> {
        self.listed_under(workload, &self.pods.all)
    }

    fn listed_under<'a>(
        &'a self,
        workload: &ObjectRef,
        index: &'a HashMap<ObjectRef, Vec<usize>>,
    ) -> impl Iterator<Item = &'a Known> + Clone + use<'a> {
        let unplaced = workload.namespace.is_some().then(|| ObjectRef { namespace: None, ..workload.clone() });
        self.at_places(index.get(workload)).chain(self.at_places(unplaced.and_then(|id| index.get(&id))))
    }

    /// A pod's spec, or else the nearest thing to it: a sibling's, its ReplicaSet's or its workload's.
    pub fn spec_of(&self, id: &ObjectRef) -> Option<&PodSpec> {
        let own = |id: &ObjectRef| self.find(id)?.spec();
        own(id).or_else(|| {
            let workload = self.workload_of(id);
            let stem = id.name.rsplit_once('-').map_or("", |(stem, _)| stem);
            let mut siblings = self.listed_under(&workload, &self.pods.with_spec);
            (siblings.clone().find(|pod| id.is("Pod") && pod.id.name.starts_with(stem)).and_then(Known::spec))
                .or_else(|| own(&ObjectRef::new("ReplicaSet", id.namespace.as_deref(), stem)))
                .or_else(|| own(&workload))
                .or_else(|| siblings.next()?.spec())
        })
    }

    /// What is known of a pod, or of its siblings for what they share. Without a container's name, the
    /// only container or else the failing one.
    pub fn pod_details(&self, pod: &ObjectRef, container: Option<&str>) -> PodDetails {
        const LONGEST_DETAIL: usize = 512;
        let known = self.find(pod).map(|known| known.pod());
        let statuses = known.map_or(&[][..], |pod| pod.statuses());
        let containers = self.spec_of(pod).map_or(&[][..], |spec| &spec.containers);
        let name = container.or_else(|| {
            let unready =
                || statuses.iter().find(|status| status.role.keeps_running() && status.is_ready == Some(false));
            let troubled =
                statuses.iter().find(|status| status.is_failing).or_else(unready).map(|status| &*status.name);
            let of_spec = containers.iter().map(|container| (container.role, &*container.name));
            let all = of_spec.chain(statuses.iter().map(|status| (status.role, &*status.name)));
            let main: BTreeSet<_> = all.filter(|(role, _)| *role == Role::Main).map(|(_, name)| name).collect();
            troubled.or(main.first().copied().filter(|_| main.len() == 1))
        });
        let spec = containers.iter().find(|container| Some(&*container.name) == name);
        let status = known.zip(name).and_then(|(pod, name)| pod.status_of(name));
        // Every finding about the pod copies these.
        let short = |text: &str| (1..=LONGEST_DETAIL).contains(&text.len()).then(|| text.to_owned());
        let limit = |resource| short(spec?.limits.get(resource)?);
        PodDetails {
            node: known.and_then(|pod| pod.node.clone()),
            container: name.and_then(short),
            image: spec.and_then(|spec| short(spec.image.as_ref()?)),
            memory_limit: limit("memory"),
            cpu_limit: limit("cpu"),
            restarted_ago: known.and_then(|pod| pod.restarted_ago),
            is_running: status.is_some_and(|status| status.is_running),
            is_ready: status.is_some_and(|status| status.is_ready == Some(true)),
        }
    }

    /// The claims that a pod mounts.
    pub fn claims_of(&self, pod: &ObjectRef) -> &[String] {
        self.spec_of(pod).map_or(&[], |spec| &spec.claims)
    }

    /// The pod of that name, else the only pod of the workload of that name, else the workload.
    pub fn runner_named(&self, name: &str, namespace: Option<&str>) -> Option<ObjectRef> {
        if let Some(pod) = self.find(&ObjectRef::new("Pod", namespace, name)) {
            return Some(pod.id.clone());
        }
        let workload = self.workload_named(name, namespace)?;
        let mut pods = self.pods_of(&workload);
        let only = pods.next().filter(|_| pods.next().is_none());
        Some(only.map_or(workload, |pod| pod.id.clone()))
    }

    fn workload_named(&self, name: &str, namespace: Option<&str>) -> Option<ObjectRef> {
        let with_pods = self.pods.namespaces.get(name);
        if !self.has_name(name) && with_pods.is_none() {
            return None;
        }
        ["Deployment", "StatefulSet", "DaemonSet", "Job"].into_iter().find_map(|kind| {
            let id = ObjectRef::new(kind, namespace, name);
            let by_pod = || {
                let anywhere = with_pods.filter(|_| namespace.is_none()).into_iter().flatten();
                let ids = anywhere.map(|namespace| ObjectRef::new(kind, Some(namespace), name)).chain([id.clone()]);
                let mut found = ids.filter_map(|id| self.pods_of(&id).next()).map(|pod| self.workload_of(&pod.id));
                found.next().filter(|first| found.all(|other| other == *first))
            };
            self.find(&id).map(|known| known.id.clone()).or_else(by_pod)
        })
    }

    /// The workload that a Service is named after.
    pub fn namesake(&self, service: &ObjectRef) -> Option<ObjectRef> {
        let stem = ["-service", "-svc", "-headless"].iter().find_map(|suffix| service.name.strip_suffix(suffix));
        let mut names = [Some(&*service.name), stem].into_iter().flatten();
        names.find_map(|name| self.workload_named(name, service.namespace.as_deref()))
    }
}
