//! What the objects around a finding show: that it belongs to the past, or that nothing needs what failed.

use super::Finding;
use crate::cluster::{Cluster, Health};
use crate::model::RecordKind;
use crate::model::report::Severity;
use crate::signature::schema::Kind;

/// `is_old`: it last happened well before a whole dump was taken.
pub(super) fn why_past(finding: &Finding<'_>, is_old: bool, cluster: &Cluster) -> Option<&'static str> {
    let (object, signature) = (finding.who.about.as_ref()?, finding.signature);
    match finding.hits.kind {
        RecordKind::LastState if cluster.is_replaced(object) => Some("its pod has been replaced"),
        RecordKind::LastState => {
            let container = cluster.pod_details(object, finding.hits.origin.container.as_deref());
            // The pod may be unready for another reason, such as a lost node.
            let is_up = (container.is_running && is_old) || (container.is_ready && signature.kind == Kind::Symptom);
            (is_up && cluster.health(object) != Health::Ready).then_some("its container has been running since")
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

pub(super) fn why_unneeded(finding: &Finding<'_>, cluster: &Cluster) -> Option<&'static str> {
    let signature = finding.signature;
    if signature.severity != Severity::Warning {
        return None;
    }
    if let Some(claim) = &finding.who.about {
        let is_idle = signature.kind == Kind::Symptom && cluster.is_idle_claim(claim);
        return is_idle.then_some("it is bound only once a pod mounts it, and none does");
    }
    // An optional feature, such as tracing, that is left pointing at nothing.
    let caller = finding.who.writer.as_ref().filter(|_| signature.causes.is_empty())?;
    let mut hosts: Vec<&str> = finding.values("host").collect();
    if hosts.is_empty() {
        hosts = cluster.hosts_called_on(caller, finding.values("port").find_map(|port| port.parse().ok())?);
    }
    let is_undeployed =
        !hosts.is_empty() && hosts.iter().all(|host| cluster.is_undeployed(host, caller.namespace.as_deref()));
    (is_undeployed && cluster.health(caller) != Health::Unknown)
        .then_some("what it calls is optional, and not deployed")
}
