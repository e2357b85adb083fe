//! Which objects refer to which: Services to pods by their labels, variables to Services, and pods to claims.

use std::collections::{BTreeMap, BTreeSet};

use super::index::{Cluster, Known};
use super::object::Labels;
use super::postings::{Key, Postings};
use super::{Health, names};
use crate::model::ObjectRef;

pub(crate) const SELECTABLE: [&str; 4] = ["Pod", "Deployment", "StatefulSet", "DaemonSet"];

impl Cluster {
    pub fn index_relations(&self) -> Postings {
        let (mut postings, mut alike, mut mounts) = (Postings::default(), BTreeSet::new(), BTreeSet::new());
        for (place, known) in self.objects().iter().enumerate() {
            let Known { id, object } = known;
            if let Some(labels) = self.pod_labels(known)
                && (!id.is("Pod") || alike.insert((self.workload_of(id), object.health, labels)))
            {
                labels.iter().for_each(|(key, value)| postings.add(Key::Label(key, value), place));
            }
            if id.is("Service") {
                postings.add(Key::Stem(&names::stem_of_service(&id.name)), place);
            }
            let trouble = [object.health == Health::NotReady, object.status.as_deref() == Some("Pending")];
            if id.is("Pod") && trouble.contains(&true) {
                match self.spec_of(id) {
                    Some(spec) if !mounts.insert((std::ptr::from_ref(spec), &id.namespace, trouble)) => {}
                    Some(spec) => spec.claims.iter().for_each(|claim| postings.add(Key::Claim(Some(claim)), place)),
                    None => postings.add(Key::Claim(None), place),
                }
            }
        }
        postings.sort();
        postings
    }

    pub fn index_callers(&self) -> BTreeMap<ObjectRef, BTreeSet<ObjectRef>> {
        let mut callers = BTreeMap::<_, BTreeSet<_>>::new();
        for holder in SELECTABLE.into_iter().flat_map(|kind| self.all(kind)) {
            let containers = holder.object.pod.iter().flat_map(|spec| &spec.containers);
            for call in containers.flat_map(|container| &container.calls) {
                let Some(service) = self.service_at(&call.host, holder.id.namespace.as_deref()) else { continue };
                let caller = self.workload_of(&holder.id);
                for called in
                    self.workloads_behind(&service).into_iter().chain([service]).filter(|called| *called != caller)
                {
                    callers.entry(called).or_default().insert(caller.clone());
                }
            }
        }
        callers
    }

    /// Those of `near` that have the rarest of some keys, with their places.
    fn having<'a, 'k, K: Iterator<Item = Key<'k>> + Clone>(
        &'a self,
        keys: K,
        neighbour: &ObjectRef,
        kind: &str,
    ) -> impl Iterator<Item = (usize, &'a Known)> + use<'a, K> {
        let rarest = |within: std::ops::Range<usize>| {
            keys.clone().map(|key| self.postings.places(key, within.clone())).min_by_key(ExactSizeIterator::len)
        };
        let places = self.places_near(neighbour, kind).map(rarest).into_iter().flatten().flatten();
        places.filter_map(|place| Some((place, self.objects().get(place)?)))
    }

    /// The labels of a pod, or of the pods of a workload.
    pub fn pod_labels<'a>(&self, known: &'a Known) -> Option<&'a Labels> {
        if known.id.is("Pod") { known.object.labels.as_ref() } else { known.object.pod.as_ref()?.labels.as_ref() }
    }

    /// Whether a Service selects a pod, or the pods of a workload.
    pub fn selects(&self, service: &Known, known: &Known) -> bool {
        let selector = service.object.selector.as_ref().filter(|selector| !selector.is_empty());
        selector.is_some_and(|selector| self.pod_labels(known).is_some_and(|labels| selects(selector, labels)))
    }

    /// One pod stands for all of its workload that have its labels and health.
    pub fn selected<'a>(&'a self, service: &'a Known, kind: &str) -> impl Iterator<Item = &'a Known> + use<'a> {
        self.selected_with_places(service, kind).map(|(_, known)| known)
    }

    fn selected_with_places<'a>(
        &'a self,
        service: &'a Known,
        kind: &str,
    ) -> impl Iterator<Item = (usize, &'a Known)> + use<'a> {
        let labels = service.object.selector.iter().flat_map(Labels::iter).map(|(key, value)| Key::Label(key, value));
        self.having(labels, &service.id, kind).filter(move |(_, known)| self.selects(service, known))
    }

    /// By selector, or else by name.
    pub fn workloads_behind(&self, service: &ObjectRef) -> Vec<ObjectRef> {
        let mut found = Vec::new();
        if let Some(known) = self.find(service) {
            let mut behind = self.behind.borrow_mut();
            let places = behind.entry(known.id.clone()).or_insert_with(|| self.one_of_each_workload(known));
            found.extend(
                places.iter().filter_map(|&place| self.objects().get(place)).map(|one| self.workload_of(&one.id)),
            );
        }
        if found.is_empty() {
            found.extend(self.namesake(service));
        }
        found
    }

    fn one_of_each_workload(&self, service: &Known) -> Vec<usize> {
        let mut found = BTreeMap::new();
        for (place, known) in SELECTABLE.into_iter().flat_map(|kind| self.selected_with_places(service, kind)) {
            found.entry(self.workload_of(&known.id)).or_insert(place);
        }
        found.into_values().collect()
    }

    /// The pods with labels that no Service selects, by namespace.
    pub fn unselected_pods(&self) -> BTreeMap<Option<&str>, Vec<&Known>> {
        let (mut selectors, mut served, mut unselected) =
            (BTreeSet::new(), BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
        let services = self.all("Service").iter();
        for service in services.filter(|service| selectors.insert((&service.id.namespace, &service.object.selector))) {
            served.extend(self.selected(service, "Pod").map(|pod| (&pod.id.namespace, &pod.object.labels)));
        }
        for pod in self.all("Pod").iter().filter(|pod| pod.object.labels.is_some()) {
            if !served.contains(&(&pod.id.namespace, &pod.object.labels)) {
                unselected.entry(pod.id.namespace.as_deref()).or_default().push(pod);
            }
        }
        unselected
    }

    /// The first Service that a variable of `holder` is named after.
    pub fn service_for_variable(&self, holder: &ObjectRef, variable: &str) -> Option<&Known> {
        let stem = names::stem_of_variable(variable)?;
        self.having([Key::Stem(&stem)].into_iter(), holder, "Service").next().map(|(_, service)| service)
    }

    /// The pending or unready pods that mount a claim. One stands for all that share its spec and its trouble.
    pub fn pods_awaiting<'a>(&'a self, claim: &'a ObjectRef) -> impl Iterator<Item = &'a Known> {
        self.having([Key::Claim(Some(&claim.name))].into_iter(), claim, "Pod").map(|(_, pod)| pod)
    }

    /// The pending or unready pods near a claim whose mounts are unknown.
    pub fn pods_perhaps_awaiting(&self, claim: &ObjectRef) -> impl Iterator<Item = &Known> {
        self.having([Key::Claim(None)].into_iter(), claim, "Pod").map(|(_, pod)| pod)
    }
}

pub(crate) fn selects(selector: &Labels, labels: &Labels) -> bool {
    selector.iter().all(|(key, value)| labels.get(key) == Some(value))
}
