//! Which revision each workload runs, since when, and what it replaced.

mod described;
mod release;
mod template;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub(super) use release::Releases;
pub(crate) use release::{ReleaseRevision, Upgrade};
pub(crate) use template::{Content, Difference, Setting, Template};

use super::kinds::revision::Revision;
use super::{Cluster, Health, Known, names};
use crate::model::{ObjectRef, Timestamp};

/// A document gives a time, and a table an age.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Moment {
    pub time: Option<Timestamp>,
    /// Seconds before the capture.
    pub age: Option<u64>,
}

impl Moment {
    fn creation_of(known: &Known) -> Self {
        Self { time: known.created.map(|time| Timestamp(time.seconds)), age: known.age }
    }

    /// Negative if it came first. `None` if they are not on one scale.
    pub fn seconds_after(self, other: Self) -> Option<i64> {
        let by_age = || Some(i64::try_from(other.age?).ok()? - i64::try_from(self.age?).ok()?);
        self.time.zip(other.time).map(|(ours, theirs)| ours.0 - theirs.0).or_else(by_age)
    }

    fn is_after(self, other: Self) -> bool {
        self.seconds_after(other).is_some_and(|seconds| seconds > 0)
    }

    /// Larger for a later moment on the same scale.
    fn order(self) -> impl Ord {
        (self.time, self.age.map(Reverse))
    }
}

/// A revision of a workload, with its pods.
#[derive(Clone, Debug)]
pub(crate) struct Generation<'a> {
    name: &'a str,
    /// Its ReplicaSet or ControllerRevision. Without one, only the names of its pods show it.
    object: Option<&'a Known>,
    pub revision: Cow<'a, Revision>,
    /// Sorted by name.
    pub pods: Vec<&'a Known>,
}

impl Generation<'_> {
    fn created(&self) -> Moment {
        let first_pod = || self.pods.iter().map(|pod| Moment::creation_of(pod)).min_by_key(|it| it.order());
        let own = self.object.map(Moment::creation_of).filter(|moment| *moment != Moment::default());
        own.or_else(first_pod).unwrap_or_default()
    }

    /// `None` if the input shows neither its pods nor their number.
    pub fn ready(&self) -> Option<u64> {
        let counted = || self.pods.iter().filter(|pod| pod.health == Health::Ready).count() as u64;
        self.object.and_then(|it| it.workload().ready).or_else(|| (!self.pods.is_empty()).then(counted))
    }

    fn is_wanted(&self) -> bool {
        self.object.and_then(|it| it.workload().wanted) != Some(0)
    }
}

/// A workload's move to its current revision.
#[derive(Clone, Debug)]
pub(crate) struct Rollout<'a> {
    pub workload: ObjectRef,
    /// The workload's own marks.
    own: Option<&'a Revision>,
    pub current: Generation<'a>,
    /// The latest first.
    pub earlier: Vec<Generation<'a>>,
    pub began: Moment,
    pub is_rollback: bool,
}

impl<'a> Rollout<'a> {
    /// The revision to go back to: the latest that still serves, or else the one before.
    pub fn previous(&self) -> Option<&Generation<'a>> {
        self.earlier.iter().find(|generation| generation.ready() > Some(0)).or(self.earlier.first())
    }

    /// Whether `kubectl rollout undo` without a number is sure to go to [`Self::previous`].
    pub fn previous_is_last(&self) -> bool {
        self.earlier.first().map(|it| it.name) == self.previous().map(|it| it.name)
            && (!self.is_rollback || self.earlier.len() == 1)
    }

    pub fn number(&self) -> Option<u64> {
        self.current.revision.number.or_else(|| self.own?.number)
    }

    pub fn old_pods_ready(&self) -> Option<u64> {
        let shown = self.earlier.iter().filter_map(Generation::ready).reduce(u64::saturating_add);
        shown.or((!self.current.pods.is_empty()).then_some(0))
    }

    /// Whether a pod is of the current revision. One that is gone is known only by its name.
    pub fn is_new(&self, pod: &ObjectRef) -> Option<bool> {
        let has =
            |generation: &Generation<'_>| generation.pods.binary_search_by(|it| it.id.name.cmp(&pod.name)).is_ok();
        let by_name = replica_set_of(&pod.name).filter(|_| self.workload.is("Deployment"));
        let listed = || has(&self.current).then_some(true).or(self.earlier.iter().any(has).then_some(false));
        by_name.map(|name| name == self.current.name).or_else(listed)
    }

    fn all_differences(&self) -> Vec<Difference<'_>> {
        let old = self.previous().and_then(|previous| previous.revision.template.as_ref());
        self.current.revision.template.as_ref().zip(old).map(|(new, old)| new.differences_from(old)).unwrap_or_default()
    }

    pub fn differences(&self) -> Vec<Difference<'_>> {
        self.all_differences().into_iter().filter(|it| it.field != template::RESTARTED_AT).collect()
    }

    pub fn is_restart(&self) -> bool {
        !self.is_rollback && matches!(self.all_differences()[..], [only] if only.field == template::RESTARTED_AT)
    }

    /// Kubernetes copies the annotation to each new revision, so one that is unchanged is about an earlier rollout.
    pub fn cause(&self) -> Option<&str> {
        let cause = &self.current.revision.cause;
        cause
            .as_deref()
            .filter(|_| !self.is_rollback && self.earlier.iter().take(1).all(|it| it.revision.cause != *cause))
    }

    pub fn release(&self) -> Option<&(String, Option<String>)> {
        self.own.and_then(|own| own.release.as_ref()).or(self.current.revision.release.as_ref())
    }

    pub fn git_ops(&self) -> Option<&'static str> {
        self.own.and_then(|own| own.git_ops).or(self.current.revision.git_ops)
    }
}

fn replica_set_of(pod: &str) -> Option<&str> {
    Some(pod.rsplit_once('-')?.0).filter(|stem| names::deployment_of(stem).is_some())
}

impl Cluster {
    /// One for each workload whose current revision the input shows, sorted by workload.
    pub fn rollouts(&self) -> Vec<Rollout<'_>> {
        let mut by_workload = BTreeMap::<ObjectRef, Vec<Generation<'_>>>::new();
        for known in self.all("ReplicaSet").iter().chain(self.all("ControllerRevision")) {
            let revision = if known.id.is("ReplicaSet") { &*known.workload().revision } else { known.revision() };
            let (name, revision) = (&*known.id.name, Cow::Borrowed(revision));
            if let Some(workload) = self.controller_of(known) {
                by_workload.entry(workload).or_default().push(Generation {
                    name,
                    object: Some(known),
                    revision,
                    pods: Vec::new(),
                });
            }
        }
        for pod in self.all("Pod").iter().filter(|pod| !pod.has_status("Terminating") && !pod.has_status("Evicted")) {
            let workload = self.workload_of(&pod.id);
            if workload.is("Deployment") {
                add_to_replica_set(pod, by_workload.entry(workload).or_default());
            } else if let Some(generations) = by_workload.get_mut(&workload) {
                add_to_controller_revision(pod, generations);
            }
        }
        by_workload.into_iter().filter_map(|(workload, generations)| self.rollout(workload, generations)).collect()
    }

    pub fn upgrades(&self) -> impl Iterator<Item = Upgrade<'_>> {
        release::upgrades(&self.releases)
    }

    /// Only the kinds that `kubectl rollout` works on.
    fn controller_of(&self, revision: &Known) -> Option<ObjectRef> {
        if revision.id.is("ReplicaSet") {
            return Some(self.workload_of(&revision.id)).filter(|workload| workload.is("Deployment"));
        }
        let (stem, _) = revision.id.name.rsplit_once('-')?;
        let named =
            ["StatefulSet", "DaemonSet"].map(|kind| ObjectRef::new(kind, revision.id.namespace.as_deref(), stem));
        named.into_iter().find(|workload| match &revision.owner {
            Some(owner) => owner.kind == workload.kind,
            None => self.find(workload).is_some() || self.pods_of(workload).next().is_some(),
        })
    }

    fn rollout<'a>(&'a self, workload: ObjectRef, mut earlier: Vec<Generation<'a>>) -> Option<Rollout<'a>> {
        let known = self.find(&workload).map(|known| known.workload());
        let own = known.map(|workload| &*workload.revision);
        let is_numbered = earlier.iter().all(|it| it.revision.number.is_some());
        earlier.sort_by_key(|it| Reverse((it.revision.number.filter(|_| is_numbered), it.created().order())));
        let place = if is_numbered { 0 } else { current_without_numbers(&earlier, own)? };
        let current = (place < earlier.len()).then(|| earlier.remove(place))?;
        if current.revision.number.is_some_and(|number| own.and_then(|own| own.number) > Some(number)) {
            return None;
        }
        let created = current.created();
        let is_rollback = current.revision.is_reused
            || (current.object.is_some() && earlier.iter().any(|it| it.created().is_after(created)));
        let began = match is_rollback {
            true => rollback_time(&current, &earlier, known.and_then(|it| it.progressed)),
            false => created,
        };
        Some(Rollout { workload, own, current, earlier, began, is_rollback })
    }
}

fn add_to_replica_set<'a>(pod: &'a Known, generations: &mut Vec<Generation<'a>>) {
    let Some(name) = pod.owner.as_ref().map(|owner| &*owner.name).or(replica_set_of(&pod.id.name)) else { return };
    match generations.iter_mut().find(|generation| generation.name == name) {
        Some(generation) => generation.pods.push(pod),
        None => {
            let containers = pod.spec().into_iter().flat_map(|spec| &spec.containers);
            let template = Template::of_images(containers.filter_map(|it| Some((&*it.name, it.image.as_deref()?))));
            let revision = Cow::Owned(Revision { template, ..Revision::default() });
            generations.push(Generation { name, object: None, revision, pods: vec![pod] });
        }
    }
}

/// By its label, or else to the last revision that was made before it.
fn add_to_controller_revision<'a>(pod: &'a Known, generations: &mut [Generation<'a>]) {
    let hash = pod.labels.as_ref().and_then(|labels| labels.get("controller-revision-hash"));
    let fitting = generations.iter_mut().filter(|generation| match hash {
        // A StatefulSet's pod has the revision's whole name there, and a DaemonSet's only the hash.
        Some(hash) => generation.name.ends_with(hash),
        None => generation
            .object
            .is_some_and(|it| Moment::creation_of(pod).seconds_after(Moment::creation_of(it)) >= Some(0)),
    });
    if let Some(generation) = fitting.max_by_key(|generation| generation.revision.number) {
        generation.pods.push(pod);
    }
}

/// Of revisions sorted from the youngest: the first that is not scaled down, and has the workload's images.
fn current_without_numbers(generations: &[Generation<'_>], own: Option<&Revision>) -> Option<usize> {
    let fits = |generation: &Generation<'_>| {
        let templates = own.and_then(|own| own.template.as_ref()).zip(generation.revision.template.as_ref());
        templates.is_none_or(|(own, its)| own.images().all(|image| its.images().any(|other| other == image)))
    };
    let mut candidates = generations.iter().enumerate().filter(|(_, it)| it.is_wanted() && fits(it));
    let (place, youngest) = candidates.next()?;
    candidates.next().is_none_or(|(_, next)| youngest.created().is_after(next.created())).then_some(place)
}

/// No field holds it. The first pod that the revision has made since the others were created comes closest, unless
/// the Deployment last progressed before that pod, which then only replaced another.
fn rollback_time(current: &Generation<'_>, earlier: &[Generation<'_>], progressed: Option<Timestamp>) -> Moment {
    let pods = current.pods.iter().map(|pod| Moment::creation_of(pod));
    let first_pod = pods.filter(|pod| earlier.iter().all(|it| pod.is_after(it.created()))).min_by_key(|it| it.order());
    let progressed = Moment { time: progressed, age: None };
    first_pod.filter(|pod| !pod.is_after(progressed)).unwrap_or(progressed)
}
