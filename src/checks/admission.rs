//! What a workload needs in its namespace and does not find: room in a quota, a ServiceAccount, a pull Secret.
//!
//! Events say the same in their own words, but expire after an hour. These joins speak where no event says enough.

use super::{Conclusion, Joins, quantity};
use crate::cluster::Health;
use crate::cluster::index::{Cluster, Known};
use crate::cluster::object::{PodSpec, QuotaUse};
use crate::model::ObjectRef;

pub(super) fn join(joins: &mut Joins<'_>) {
    let cluster = joins.cluster;
    let workloads = ["Deployment", "StatefulSet", "DaemonSet"].into_iter().flat_map(|kind| cluster.all(kind));
    joins.each(workloads.filter(|workload| lacks_pods_unexplained(cluster, workload)), |workload| {
        let spec = workload.object.pod.as_deref().or_else(|| cluster.spec_of(&workload.id));
        spec.and_then(|spec| missing_account(cluster, workload, spec)).or_else(|| no_room(cluster, workload, spec))
    });
    joins.each(cluster.all("Pod"), |pod| missing_pull_secret(cluster, pod).or_else(|| no_room_for_claim(cluster, pod)));
}

fn lacks_pods_unexplained(cluster: &Cluster, workload: &Known) -> bool {
    if workload.object.health != Health::NotReady {
        return false;
    }
    let refusals: Vec<_> =
        cluster.clues_of_workload(&workload.id).filter(|(_, clue)| clue.reason == "FailedCreate").collect();
    let pods = cluster.pods_of(&workload.id);
    // A StatefulSet makes its next pod only when the last is ready.
    let is_waiting = pods.clone().any(|pod| pod.object.health != Health::Ready);
    let is_short = cluster.has_all("Pod", workload.id.namespace.as_deref())
        && !is_waiting
        && workload.object.replicas.is_some_and(|wanted| u64::try_from(pods.count()).is_ok_and(|count| count < wanted));
    (is_short || !refusals.is_empty()) && refusals.iter().all(|(_, clue)| clue.message.is_empty())
}

fn missing_account<'a>(cluster: &Cluster, workload: &'a Known, spec: &PodSpec) -> Option<Conclusion<'a>> {
    let name = spec.service_account.as_deref()?;
    (cluster.lacks(&ObjectRef::new("ServiceAccount", workload.id.namespace.as_deref(), name)))
        .then(|| Conclusion::new(workload, "service-account-missing").with("service_account", name))
}

fn missing_pull_secret<'a>(cluster: &Cluster, pod: &'a Known) -> Option<Conclusion<'a>> {
    pod.object.status.as_ref().filter(|status| status.contains("ImagePull"))?;
    let is_missing = |name: &&String| cluster.lacks(&ObjectRef::new("Secret", pod.id.namespace.as_deref(), name));
    // The event alone is only a warning, since many pulls need no credentials.
    let reported = || {
        let clues = cluster.clues_of(&pod.id);
        let clue = clues.iter().find(|clue| clue.reason == "FailedToRetrieveImagePullSecret")?;
        let is_refused = clues.iter().any(|clue| clue.reason == "Failed");
        Some(clue.message.split_once('(')?.1.split([')', ',']).next()?).filter(|_| is_refused)
    };
    let listed = cluster.spec_of(&pod.id).and_then(|spec| spec.pull_secrets.iter().find(is_missing));
    let secret = listed.map(String::as_str).or_else(reported)?;
    Some(Conclusion::new(pod, "pull-secret-missing").with("secret", secret))
}

/// How much of a quota's resource one more pod takes.
fn need(resource: &str, spec: Option<&PodSpec>) -> f64 {
    match (resource, resource.strip_prefix("limits."), spec) {
        ("pods" | "count/pods", ..) => quantity::ONE,
        (_, Some(limited), Some(spec)) => quantity::of_pod(spec, limited, |container| &container.limits),
        (_, None, Some(spec)) => {
            quantity::of_pod(spec, resource.trim_start_matches("requests."), |container| &container.requests)
        }
        // A quota on these admits no pod that asks for none.
        _ if resource.ends_with("cpu") || resource.ends_with("memory") => 1.0,
        _ => 0.0,
    }
}

fn exceeded<'a>(
    cluster: &Cluster,
    about: &'a Known,
    within: &ObjectRef,
    need: impl Fn(&str) -> f64,
) -> Option<Conclusion<'a>> {
    let is_exceeded = |usage: &&QuotaUse| {
        let amounts = quantity::parse(&usage.used).zip(quantity::parse(&usage.hard));
        amounts.is_some_and(|(used, hard)| need(&usage.resource) > 0.0 && used + need(&usage.resource) > hard)
    };
    cluster.near(within, "ResourceQuota").find_map(|quota| {
        let QuotaUse { resource, used, hard } = quota.object.quota.iter().find(is_exceeded)?;
        let found = Conclusion::new(about, "quota-exhausted").with("quota", &quota.id.name);
        Some(found.with("resource", resource).with("used", used).with("hard", hard))
    })
}

fn no_room<'a>(cluster: &Cluster, workload: &'a Known, spec: Option<&PodSpec>) -> Option<Conclusion<'a>> {
    exceeded(cluster, workload, &workload.id, |resource| need(resource, spec)).or_else(|| {
        let templates = &workload.object.claim_templates;
        let next_pod = cluster.pods_of(&workload.id).count();
        let claim = format!("{}-{}-{next_pod}", templates.first()?.name, workload.id.name);
        let sizes = templates.iter().filter_map(|template| quantity::parse(template.size.as_deref()?));
        let need = |resource: &str| match resource {
            _ if resource.ends_with("requests.storage") => sizes.clone().sum(),
            _ if resource.ends_with("persistentvolumeclaims") => quantity::ONE,
            _ => 0.0,
        };
        let exists = cluster.beside(&workload.id, "PersistentVolumeClaim", &claim).is_some();
        let found = exceeded(cluster, workload, &workload.id, need).filter(|_| !exists)?;
        Some(found.with("missing", format!("PersistentVolumeClaim {claim}")))
    })
}

/// Blames a quota that is used up in one of `resources` for an object that `about` needs and that does not exist.
pub(super) fn full_quota<'a>(
    cluster: &Cluster,
    about: &'a Known,
    missing: &ObjectRef,
    resources: &[&str],
) -> Option<Conclusion<'a>> {
    let found = exceeded(cluster, about, missing, |resource| if resources.contains(&resource) { 1.0 } else { 0.0 })?;
    Some(found.with("missing", format!("{} {}", missing.kind, missing.name)))
}

fn no_room_for_claim<'a>(cluster: &Cluster, pod: &'a Known) -> Option<Conclusion<'a>> {
    pod.object.status.as_ref().filter(|status| *status == "Pending")?;
    let is_reported_missing = |claim: &ObjectRef| {
        let verdict = format!("persistentvolumeclaim \"{}\" not found", claim.name);
        cluster.clues_of(&pod.id).iter().any(|clue| clue.message.contains(&verdict))
    };
    let claims = cluster.spec_of(&pod.id)?.claims.iter();
    let mut claims = claims.map(|name| ObjectRef::new("PersistentVolumeClaim", pod.id.namespace.as_deref(), name));
    let missing = claims.find(|claim| cluster.lacks(claim) || is_reported_missing(claim))?;
    full_quota(cluster, pod, &missing, &["persistentvolumeclaims", "count/persistentvolumeclaims", "requests.storage"])
}
