//! What a workload needs in its namespace and does not find: room in a quota, a ServiceAccount, a pull Secret.
//!
//! Events say the same in their own words, but expire after an hour. These checks speak where no event says enough.

use super::{Fault, in_spec, quantity};
use crate::cluster::kinds::quota::Usage;
use crate::cluster::pod_spec::{PodSpec, Requirement};
use crate::cluster::{Basis, Cluster, Health, Known};
use crate::model::ObjectRef;

/// A quota, and its resource that has no room.
type Full<'a> = (&'a Known, &'a Usage);

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    let workloads = ["Deployment", "StatefulSet", "DaemonSet"].into_iter().flat_map(|kind| cluster.all(kind));
    let of_workloads = workloads.filter_map(|workload| {
        let shortage = unexplained_shortage(cluster, workload)?;
        let fault = missing_account(cluster, workload).or_else(|| no_room(cluster, workload))?;
        Some(fault.resting_on(shortage))
    });
    let of_pods = cluster
        .all("Pod")
        .iter()
        .filter_map(|pod| missing_pull_secret(cluster, pod).or_else(|| no_room_for_claim(cluster, pod)));
    of_workloads.chain(of_pods).collect()
}

/// Whether pods that the workload wants were never created, and no event says why.
fn unexplained_shortage(cluster: &Cluster, workload: &Known) -> Option<Basis> {
    if workload.health != Health::NotReady {
        return None;
    }
    let refusals: Vec<_> =
        cluster.clues_of_workload(&workload.id).filter(|clue| clue.reason == "FailedCreate").collect();
    if !refusals.is_empty() {
        return refusals.iter().all(|clue| clue.message.is_empty()).then_some(Basis::Stated);
    }
    let mut pods = cluster.pods_of(&workload.id);
    // A StatefulSet makes its next pod only when the last is ready.
    let is_short =
        (pods.clone().count() as u64) < workload.workload().wanted? && pods.all(|pod| pod.health == Health::Ready);
    cluster.completeness("Pod", workload.id.namespace.as_deref()).filter(|_| is_short)
}

fn missing_account<'a>(cluster: &Cluster, workload: &'a Known) -> Option<Fault<'a>> {
    let name = cluster.spec_of(&workload.id)?.service_account.as_deref()?;
    let absence = cluster.absence(&ObjectRef::new("ServiceAccount", workload.id.namespace.as_deref(), name))?;
    let fault = Fault::new(workload, "service-account-missing", &in_spec(workload, "serviceAccountName"), name);
    Some(fault.with("service_account", name).resting_on(absence))
}

fn missing_pull_secret<'a>(cluster: &Cluster, pod: &'a Known) -> Option<Fault<'a>> {
    const REFUSALS: [&str; 4] = ["authoriz", "denied", "Forbidden", "no basic auth"];
    pod.status.as_ref().filter(|status| status.contains("ImagePull"))?;
    let clues = cluster.clues_of(&pod.id);
    let mut failures = clues.iter().filter(|clue| clue.reason == "Failed");
    let is_refused = failures.clone().any(|clue| REFUSALS.iter().any(|word| clue.message.contains(word)));
    // Many pulls need no credentials, so one that fails on a wrong tag or a timeout has nothing to do with the Secret.
    if !is_refused && failures.next().is_some() {
        return None;
    }
    let reported = clues.iter().filter(|clue| is_refused && clue.reason == "FailedToRetrieveImagePullSecret");
    let reported =
        reported.filter_map(|clue| Some((clue.message.split_once('(')?.1.split([')', ',']).next()?, Basis::Stated)));
    let absent = cluster.spec_of(&pod.id).into_iter().flat_map(|spec| &spec.pull_secrets).filter_map(|name| {
        Some((&**name, cluster.absence(&ObjectRef::new("Secret", pod.id.namespace.as_deref(), name))?))
    });
    let (secret, absence) = reported.chain(absent).next()?;
    let fault = Fault::new(pod, "pull-secret-missing", "spec.imagePullSecrets[].name", secret);
    Some(fault.with("secret", secret).resting_on(absence))
}

/// How much of a quota's resource one more pod takes.
fn need(resource: &str, spec: Option<&PodSpec>) -> f64 {
    match (resource, resource.strip_prefix("limits."), spec) {
        ("pods" | "count/pods", ..) => quantity::ONE,
        (_, Some(limited), Some(spec)) => quantity::of_containers(spec, limited, |container| &container.limits),
        (_, None, Some(spec)) => quantity::requested(spec, resource.trim_start_matches("requests.")),
        // A quota on these admits no pod that asks for none.
        _ if resource.ends_with("cpu") || resource.ends_with("memory") => 1.0,
        _ => 0.0,
    }
}

/// Whether a pod counts under a quota's scope. `false` if the input does not show that it does.
fn is_in_scope(scope: &Requirement, spec: &PodSpec) -> bool {
    let mut amounts =
        spec.containers.iter().flat_map(|container| [&container.requests, &container.limits]).chain([&spec.requests]);
    let is_best_effort = amounts.all(|amounts| amounts.get("cpu").or(amounts.get("memory")).is_none());
    match &*scope.key {
        "PriorityClass" => scope.accepts(spec.priority_class.as_ref()),
        "BestEffort" => is_best_effort,
        "NotBestEffort" => !is_best_effort,
        "Terminating" => spec.has_deadline == Some(true),
        // The templates of Deployments, StatefulSets and DaemonSets may not have a deadline.
        "NotTerminating" => spec.has_deadline != Some(true),
        _ => false,
    }
}

/// The first quota beside `within` that has no room for a pod with `spec`, or else for an object that no scope covers.
fn exceeded<'a>(
    cluster: &'a Cluster,
    within: &ObjectRef,
    spec: Option<&PodSpec>,
    need: impl Fn(&str) -> f64,
) -> Option<Full<'a>> {
    let is_exceeded = |usage: &&Usage| {
        let (need, amounts) = (need(&usage.resource), quantity::parse(&usage.used).zip(quantity::parse(&usage.hard)));
        need > 0.0 && amounts.is_some_and(|(used, hard)| used + need > hard)
    };
    let applies = |quota: &&Known| {
        quota.quota().scopes.iter().flatten().all(|scope| spec.is_some_and(|spec| is_in_scope(scope, spec)))
    };
    let mut quotas = cluster.near(within, "ResourceQuota").filter(applies);
    quotas.find_map(|quota| Some((quota, quota.quota().usage.iter().flatten().find(is_exceeded)?)))
}

/// A quota that is used up in one of `resources`, and so has no room for `missing`.
pub(super) fn full_quota<'a>(cluster: &'a Cluster, missing: &ObjectRef, resources: &[&str]) -> Option<Full<'a>> {
    exceeded(cluster, missing, None, |resource| if resources.contains(&resource) { 1.0 } else { 0.0 })
}

/// Adds the quota to a `quota-exhausted` fault. `missing` is what it refuses, unless that is a pod.
pub(super) fn blame<'a>(fault: Fault<'a>, (quota, usage): Full<'_>, missing: Option<&ObjectRef>) -> Fault<'a> {
    let Usage { resource, used, hard } = usage;
    let missing = missing.map(|missing| format!("{} {}", missing.kind, missing.name)).unwrap_or_default();
    let fault = fault.against(quota, resource, format!("used {used}, hard {hard}")).with("quota", &quota.id.name);
    fault.with("resource", resource).with("used", used).with("hard", hard).with("missing", missing)
}

fn no_room<'a>(cluster: &Cluster, workload: &'a Known) -> Option<Fault<'a>> {
    let (spec, pods) = (cluster.spec_of(&workload.id), cluster.pods_of(&workload.id).count());
    let fault = Fault::new(workload, "quota-exhausted", "status.readyReplicas", workload.workload().ready.unwrap_or(0));
    // A table shows no scopes, but a quota that counts none of the workload's running pods must have some.
    let counts_them = |(_, usage): &Full<'_>| pods == 0 || quantity::parse(&usage.used) != Some(0.0);
    if let Some(full) = exceeded(cluster, &workload.id, spec, |resource| need(resource, spec)).filter(counts_them) {
        return Some(blame(fault, full, None));
    }
    let templates = workload.workload().claim_templates.as_ref()?;
    let name = format!("{}-{}-{pods}", templates.first()?.0, workload.id.name);
    let claim = ObjectRef::new("PersistentVolumeClaim", workload.id.namespace.as_deref(), &name);
    let need = |resource: &str| {
        let (class, resource) = match resource.split_once(".storageclass.storage.k8s.io/") {
            Some((class, resource)) => (Some(class), resource),
            None => (None, resource),
        };
        let claims =
            templates.iter().map(|(_, claim)| claim).filter(|claim| class.is_none() || class == claim.class.as_deref());
        match resource.trim_start_matches("count/") {
            "requests.storage" => claims.filter_map(|claim| quantity::parse(claim.size.as_deref()?)).sum(),
            "persistentvolumeclaims" => claims.count() as f64 * quantity::ONE,
            _ => 0.0,
        }
    };
    let full = exceeded(cluster, &claim, None, need).filter(|_| cluster.find(&claim).is_none())?;
    Some(blame(fault, full, Some(&claim)))
}

fn no_room_for_claim<'a>(cluster: &Cluster, pod: &'a Known) -> Option<Fault<'a>> {
    const RESOURCES: [&str; 3] = ["persistentvolumeclaims", "count/persistentvolumeclaims", "requests.storage"];
    if !pod.has_status("Pending") {
        return None;
    }
    cluster.claims_of(&pod.id).iter().find_map(|name| {
        let claim = ObjectRef::new("PersistentVolumeClaim", pod.id.namespace.as_deref(), name);
        let verdict = format!("persistentvolumeclaim \"{name}\" not found");
        let is_reported = cluster.clues_of(&pod.id).iter().any(|clue| clue.message.contains(&verdict));
        let absence = is_reported.then_some(Basis::Stated).or(cluster.absence(&claim))?;
        let fault = Fault::new(pod, "quota-exhausted", "spec.volumes[].persistentVolumeClaim.claimName", name);
        Some(blame(fault, full_quota(cluster, &claim, &RESOURCES)?, Some(&claim)).resting_on(absence))
    })
}
