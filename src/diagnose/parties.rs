//! Who logged a finding, what it is about, and whom it called. A webhook error in the API server's log has the API
//! server as its witness only.

use super::{Case, Finding};
use crate::evidence::HitGroup;
use crate::logs::command::is_name;
use crate::model::object::COMPONENT;
use crate::model::{ObjectRef, RecordKind};
use crate::signature::schema::Signature;
use crate::signature::template;

const WORKLOAD_KINDS: [&str; 7] = ["Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob"];

/// Each part is `None` where the input does not say.
#[derive(Clone, Debug, Default)]
pub(super) struct Parties {
    /// The pod or program that logged it.
    pub witness: Option<ObjectRef>,
    /// What the signature says is broken.
    pub named: Option<ObjectRef>,
    /// The object of an event or state, or the pod that a log line names.
    pub about: Option<ObjectRef>,
    /// Of the first of `named`, `about` and `witness` that has one.
    pub workload: Option<ObjectRef>,
    pub node: Option<String>,
}

/// A Service, workload or program that a failed call went to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub object: ObjectRef,
    /// Only a name or a well-known port suggests it; no object states it.
    pub is_guess: bool,
}

pub(super) fn is_workload(object: &ObjectRef) -> bool {
    WORKLOAD_KINDS.contains(&object.kind.as_str())
}

impl Parties {
    pub fn of(hits: &HitGroup, signature: Option<&Signature>, case: Case<'_>) -> Self {
        let (origin, cluster) = (&hits.origin, case.cluster);
        let value = |name: &str| hits.rows.first()?.get(name);
        let own_namespace =
            hits.object.as_ref().and_then(|object| object.namespace.as_deref()).or(origin.namespace.as_deref());
        // A pod's log may speak of objects in any namespace.
        let namespace = value("namespace").or(own_namespace.filter(|_| origin.pod.is_none() || hits.object.is_some()));
        let object =
            |kind: &str, namespace: Option<&str>, name: &str| cluster.locate(&ObjectRef::new(kind, namespace, name));

        let named = signature.and_then(|signature| signature.subject.as_ref()).and_then(|rule| {
            let value = |name: &str| value(name).or_else(|| given(hits, name));
            let (kind, name) = (template::exact(&rule.kind, value)?, template::exact(&rule.name, value)?);
            Some(match name.split_once('/').filter(|(namespace, name)| is_name(namespace) && is_name(name)) {
                Some((namespace, name)) => object(&kind, Some(namespace), name),
                None => object(&kind, namespace.filter(|_| kind != COMPONENT), &name),
            })
        });
        let mentioned_pod = value("pod").filter(|pod| is_name(pod) && origin.pod.as_deref() != Some(pod));
        let about = match &hits.object {
            Some(about) => Some(cluster.locate(about)),
            None => mentioned_pod.map(|pod| object("Pod", namespace, pod)),
        };
        let witness = match (&origin.pod, &origin.component) {
            _ if hits.object.is_some() => None,
            (Some(pod), _) => Some(object("Pod", origin.namespace.as_deref(), pod)),
            (None, component) => named_by_log(hits, case).or_else(|| {
                component.as_deref().map(|name| ObjectRef::new(COMPONENT, origin.namespace.as_deref(), name))
            }),
        };
        let worker = [&named, &about, &witness].into_iter().flatten().find(|object| is_workload(object));
        let as_node = [&named, &about].into_iter().flatten().find(|object| object.is("Node"));
        let node = (as_node.map(|node| node.name.clone()))
            .or_else(|| value("node").map(str::to_owned))
            .or_else(|| cluster.pod_details(worker.filter(|pod| pod.is("Pod"))?, None).node)
            .or_else(|| origin.node.clone());
        Self { workload: worker.map(|worker| cluster.workload_of(worker)), witness, named, about, node }
    }

    /// The very object that is in trouble.
    pub fn object(&self) -> Option<&ObjectRef> {
        self.named.as_ref().or(self.about.as_ref()).or(self.witness.as_ref())
    }

    /// The same, with a pod standing for its workload.
    pub fn subject(&self) -> Option<&ObjectRef> {
        self.object().map(|object| self.workload.as_ref().filter(|_| is_workload(object)).unwrap_or(object))
    }

    pub fn pod(&self) -> Option<&ObjectRef> {
        let witness = self.witness.iter().filter(|_| self.about.is_none());
        self.named.iter().chain(&self.about).chain(witness).find(|object| object.is("Pod"))
    }

    pub fn node_ref(&self) -> Option<ObjectRef> {
        Some(ObjectRef::new("Node", None, self.node.as_deref()?))
    }
}

/// The known pod or workload that a log, or its file, is named after.
fn named_by_log(hits: &HitGroup, case: Case<'_>) -> Option<ObjectRef> {
    let origin = &hits.origin;
    let runner = |name: &str| case.cluster.runner_named(name, origin.namespace.as_deref());
    let source = (hits.kind == RecordKind::Log).then(|| case.scanned.sources.name(hits.section.source))?;
    // A line that names its own program says more than the name of its file.
    let names_itself = origin.component.as_ref().is_some_and(|program| !source.contains(program));
    let in_path = || names_in_path(&source).find_map(runner).filter(|_| !names_itself);
    origin.component.as_deref().and_then(runner).or_else(in_path)
}

/// `cart` in `cart.txt`, `shop_cart.log`, `cart-logs.txt` or `cart/logs.txt`; and a pod's name that is followed by its
/// container and a date, as in `logs-cart-7d4b9c8f6-x2k4p-app-20260301.log`. Longer names come first.
fn names_in_path(path: &str) -> impl Iterator<Item = &str> {
    let mut parts = path.rsplit(['/', '\\']);
    let file = parts.next().unwrap_or_default();
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let folder = parts.next().filter(|_| matches!(stem, "log" | "logs" | "current" | "previous" | "stdout"));
    let words = stem.split(['_', '.']).map(|word| word.trim_start_matches("logs-").trim_end_matches("-logs")).rev();
    let starts = words.clone().flat_map(|word| word.rmatch_indices('-').map(move |(at, _)| &word[..at]));
    folder.into_iter().chain(words).chain(starts.filter(|name| crate::logs::line::looks_like_pod(name)))
}

/// The values that a subject's name may be made of without a capture.
pub(super) fn given<'a>(hits: &'a HitGroup, name: &str) -> Option<&'a str> {
    let of_kind = |kind: &str| hits.object.as_ref().filter(|object| object.is(kind)).map(|object| object.name.as_str());
    match name {
        "object" => hits.object.as_ref().map(|object| object.name.as_str()),
        "kind" => hits.object.as_ref().map(|object| object.kind.as_str()),
        "node" => of_kind("Node").or(hits.origin.node.as_deref()),
        "pod" => of_kind("Pod").or(hits.origin.pod.as_deref()),
        "claim" => of_kind("PersistentVolumeClaim"),
        "service" => of_kind("Service"),
        "namespace" => of_kind("Namespace"),
        "release" => hits.origin.release.as_deref(),
        _ => None,
    }
}

impl Target {
    /// What a finding called, each followed by the workloads behind it.
    pub fn all_of(finding: &Finding<'_>, case: Case<'_>) -> Vec<Self> {
        let mut called = Self::named_by(finding, case);
        if called.is_empty() {
            called = Self::guessed_for(finding, case);
        }
        let mut all = Vec::new();
        for Self { object, is_guess } in called {
            let behind = case.cluster.backends_of(&object);
            for target in [object].into_iter().chain(behind).map(|object| Self { object, is_guess }) {
                all.extend((!all.contains(&target)).then_some(target));
            }
        }
        all
    }

    fn named_by(finding: &Finding<'_>, case: Case<'_>) -> Vec<Self> {
        let (parties, namespace) = (&finding.parties, finding.values("namespace").next());
        let is_served = |object: &&ObjectRef| object.is("Service") || object.is("APIService");
        let mut called: Vec<_> = parties.named.iter().chain(&parties.about).filter(is_served).cloned().collect();
        for service in finding.values("service") {
            let (namespace, name) = service.split_once('/').map_or((namespace, service), |(ns, name)| (Some(ns), name));
            let is_well_known = finding.signature.set.contains_key("service");
            let name = name.split([':', '.']).next().unwrap_or(name);
            called.push(ObjectRef::new("Service", namespace.filter(|_| !is_well_known), name));
        }
        for host in finding.values("host") {
            let known = case.cluster.answering_at(host, namespace);
            called.extend(known.is_empty().then(|| case.cluster.service_at(host, namespace)).flatten());
            called.extend(known);
        }
        called.into_iter().map(|object| Self { object, is_guess: false }).collect()
    }

    /// By the caller's variables, and by who usually listens on the port.
    fn guessed_for(finding: &Finding<'_>, case: Case<'_>) -> Vec<Self> {
        let (parties, database) = (&finding.parties, case.database);
        // A crash that names no host may have nothing to do with a call.
        let is_crash = |id: &String| database.effect(id).is_some_and(|(_, effect)| effect.exits);
        let names_no_host = finding.values("host").next().is_none() && !finding.signature.is.iter().any(is_crash);
        let port = finding.values("port").find_map(|port| port.parse().ok());
        let caller = parties.witness.iter().filter(|_| names_no_host && parties.about.is_none());
        let peers = database.peers.iter().filter(|peer| finding.values("peer").any(|name| name == peer.name));
        caller
            .flat_map(|caller| case.cluster.likely_callees(caller, port))
            .chain(peers.map(|peer| ObjectRef::new("Service", None, &peer.service)))
            .map(|object| Self { object, is_guess: true })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gives_a_pod_name_before_its_container_but_no_bare_prefix() {
        let names: Vec<_> = names_in_path("dump/logs-mesh-operator-7d4b9c8f6-x2k4p-main-20260301.log").collect();
        assert!(names.contains(&"mesh-operator-7d4b9c8f6-x2k4p") && !names.contains(&"mesh"), "{names:?}");
    }
}
