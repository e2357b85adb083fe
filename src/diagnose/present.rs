//! What the objects say of a finding's subject and target now.

use super::policy::*;
use super::{Case, Finding};
use crate::cluster::{Cluster, Health};
use crate::model::report::Severity;
use crate::model::{ObjectRef, RecordKind};
use crate::signature::schema::Kind;

#[derive(Clone, Debug, Default)]
pub(super) struct Presence {
    /// The subject, or else the witness, whichever is first to be known; and its health.
    pub object: Option<ObjectRef>,
    pub health: Health,
    /// A target that is known, an unhealthy one first; and its health.
    pub target: Option<(ObjectRef, Health)>,
    /// Seconds from the last hit to the capture.
    pub ago: Option<u64>,
}

pub(super) fn presence(finding: &Finding<'_>, case: Case<'_>) -> Presence {
    let by_clock = || Some(case.timeline.newest?.seconds_since(finding.span.as_ref()?.last));
    let ago = finding.hits.age.map(|age| age.last).or_else(by_clock);
    let (object, health) = subject_health(finding, ago, case.cluster).unzip();
    let targets = finding.targets.iter().filter(|target| !target.is_guess);
    let known = targets.map(|target| (target.object.clone(), case.cluster.health(&target.object)));
    let target = known.filter(|(_, health)| *health != Health::Unknown).min_by_key(|(_, it)| *it != Health::NotReady);
    Presence { object, health: health.unwrap_or_default(), target, ago }
}

fn subject_health(finding: &Finding<'_>, ago: Option<u64>, cluster: &Cluster) -> Option<(ObjectRef, Health)> {
    let parties = &finding.parties;
    // A node's own programs, such as the kubelet, are as well as the node.
    let node = parties.node_ref().filter(|_| parties.about.is_none() && parties.workload.is_none());
    for object in parties.about.iter().chain(&parties.named).chain(&parties.witness).chain(&node) {
        let is_witness = parties.witness.as_ref() == Some(object);
        let health = match (cluster.health(object), &parties.workload) {
            (Health::Unknown, _) => continue,
            // A controller's log names the pods that it failed to create.
            (Health::Gone, Some(workload))
                if finding.is_log() && ago <= Some(HISTORY_SECONDS) && cluster.health(workload) == Health::NotReady =>
            {
                return Some((workload.clone(), Health::NotReady));
            }
            // Its absence may be the very fault, as with a webhook's Service.
            (Health::Gone, _)
                if parties.named.as_ref() == Some(object) && parties.about.is_none() && !object.is("Namespace") =>
            {
                continue;
            }
            // A pod that logs up to the capture came after the list.
            (Health::Gone, _) if is_witness && ago <= Some(QUIET_SECONDS) => return None,
            // A container that is up is not why its pod is unready: a sibling or the node is.
            (Health::NotReady, _) if is_own_container_up(finding, object, cluster) => Health::Ready,
            (health, _) => health,
        };
        return Some((object.clone(), health));
    }
    None
}

fn is_own_container_up(finding: &Finding<'_>, pod: &ObjectRef, cluster: &Cluster) -> bool {
    let origin = &finding.hits.origin;
    let is_its_own = !finding.is_state() && (finding.hits.object.is_some() || origin.pod.as_ref() == Some(&pod.name));
    let container = origin.container.as_deref().filter(|_| is_its_own);
    container.is_some_and(|name| matches!(cluster.container_health(pod, name), Health::Ready | Health::Finished))
}

/// Why the objects show that it belongs to the past, although its subject as a whole may not be healthy.
pub(super) fn why_past(finding: &Finding<'_>, cluster: &Cluster) -> Option<&'static str> {
    let (object, signature) = (finding.parties.about.as_ref()?, finding.signature);
    match finding.hits.kind {
        RecordKind::LastState if cluster.is_replaced(object) => Some("its pod has been replaced"),
        RecordKind::LastState => {
            let container = cluster.pod_details(object, finding.hits.origin.container.as_deref());
            let is_old = finding.in_snapshot && finding.presence.ago > Some(RECENT_RESTART);
            // The pod may be unready for another reason, such as a lost node.
            let is_up = (container.is_running && is_old) || (container.is_ready && signature.kind == Kind::Symptom);
            (is_up && finding.presence.health != Health::Ready).then_some("its container has been running since")
        }
        // A state with a threshold, such as being stuck in Terminating, is judged by that.
        RecordKind::State if signature.kind == Kind::Symptom && signature.threshold.is_none() => {
            cluster.is_replaced(object).then_some("its pod has been replaced")
        }
        RecordKind::Event if !object.is("Pod") && cluster.health(object) == Health::Unknown => {
            let has_started_since = cluster.youngest_ready_pod(object)? <= finding.hits.age?.last;
            has_started_since.then_some("it has made a pod since, and its pods are ready")
        }
        _ => None,
    }
}

/// Whether its subject was well after the last hit, so that what ails it now is something else.
pub(super) fn was_well_in_between(finding: &Finding<'_>, cluster: &Cluster) -> bool {
    let fell_ill = finding.presence.object.as_ref().and_then(|object| cluster.unhealthy_since(object));
    let last = finding.span.as_ref().filter(|span| !span.zone_assumed).map(|span| span.last);
    fell_ill.zip(last).is_some_and(|(ill, last)| ill.resolve(last).seconds_since(last) > WELL_IN_BETWEEN)
}

/// Whether what it could not reach became ready after the last hit.
pub(super) fn has_target_come_up(finding: &Finding<'_>, cluster: &Cluster) -> bool {
    let Some((target, Health::Ready)) = &finding.presence.target else { return false };
    let last = finding.span.as_ref().filter(|span| !span.zone_assumed).map(|span| span.last);
    cluster.ready_since(target).zip(last).is_some_and(|(ready, last)| ready.resolve(last) >= last)
}

/// Why it matters to nobody.
pub(super) fn why_unneeded(finding: &Finding<'_>, cluster: &Cluster) -> Option<&'static str> {
    let signature = finding.signature;
    let about = finding.parties.about.as_ref().filter(|_| finding.in_snapshot && finding.is_state());
    if let Some(excuse) = about.and_then(|object| cluster.excuse_for(object)) {
        return Some(excuse);
    }
    if signature.severity != Severity::Warning {
        return None;
    }
    if let Some(claim) = &finding.parties.about {
        let is_idle = signature.kind == Kind::Symptom && cluster.is_idle_claim(claim);
        return is_idle.then_some("it is bound only once a pod mounts it, and none does");
    }
    // An optional feature, such as tracing, that is left pointing at nothing.
    let caller = finding.parties.witness.as_ref().filter(|_| signature.causes.is_empty())?;
    let mut hosts: Vec<&str> = finding.values("host").collect();
    if hosts.is_empty() {
        hosts = cluster.hosts_called_on(caller, finding.values("port").find_map(|port| port.parse().ok())?);
    }
    let is_undeployed =
        !hosts.is_empty() && hosts.iter().all(|host| cluster.is_undeployed(host, caller.namespace.as_deref()));
    (is_undeployed && cluster.health(caller) != Health::Unknown)
        .then_some("what it calls is optional, and not deployed")
}
