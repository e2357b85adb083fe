//! Adds the values that a signature's templates may use without capturing them.

use super::parties::{Parties, given};
use crate::cluster::Cluster;
use crate::evidence::HitGroup;
use crate::matching::Values;
use crate::model::ObjectRef;
use crate::model::object::COMPONENT;

/// A value that the row already has is kept.
pub(super) fn complete(mut row: Values, hits: &HitGroup, parties: &Parties, cluster: &Cluster) -> Values {
    add_subject(&mut row, parties, cluster);
    for name in ["claim", "service", "namespace", "release"] {
        row.add_some(name, given(hits, name));
    }
    add_workload(&mut row, hits, parties, cluster);
    row.add_some("node", parties.node.as_deref());
    if let Some(witness) = parties.witness.as_ref().filter(|witness| witness.is("Pod")) {
        row.add("from_pod", &witness.name);
        row.add_some("from_namespace", witness.namespace.as_deref());
    }
    row
}

fn add_subject(row: &mut Values, parties: &Parties, cluster: &Cluster) {
    if let Some(object) = parties.object() {
        row.add("object", &object.name);
        row.add("kind", if object.is(COMPONENT) { String::new() } else { object.kind.to_lowercase() }.as_str());
        row.add_some("namespace", object.namespace.as_deref());
    }
    let Some(object) = parties.named.as_ref().or(parties.about.as_ref()) else { return };
    // So that a signature's `{{apiservice}}` or `{{job}}` serves for an event or state too.
    row.add(&object.kind.to_lowercase(), &object.name);
    if object.is("APIService") {
        row.add_some("group", object.name.split_once('.').map(|(_, group)| group));
        if let Some(service) = cluster.backends_of(object).first() {
            row.add("service", &service.name);
            row.add_some("namespace", service.namespace.as_deref());
        }
    }
}

fn add_workload(row: &mut Values, hits: &HitGroup, parties: &Parties, cluster: &Cluster) {
    // A command that has a pod's name with another object's namespace would be wrong.
    let lacks_namespace = parties.named.as_ref().is_some_and(|named| named.lacks_namespace() && !named.is(COMPONENT));
    let in_row_namespace = |object: &&ObjectRef| match (row.get("namespace"), object.namespace.as_deref()) {
        (Some(ours), Some(theirs)) => ours == theirs,
        (None, Some(_)) => !lacks_namespace,
        (_, None) => true,
    };
    let (pod, workload) = (parties.pod().filter(in_row_namespace), parties.workload.as_ref().filter(in_row_namespace));
    if let Some(workload) = workload {
        row.add_some("namespace", workload.namespace.as_deref());
        row.add("workload", &workload.name);
        row.add("owner", &format!("{}/{}", workload.kind.to_lowercase(), workload.name));
    }
    // Not so when the kubelet, say, logs about a pod.
    let origin_is_subject = hits.object.is_some() || parties.about.is_none();
    if origin_is_subject && (pod.is_some() || parties.witness.is_none()) {
        row.add_some("container", hits.origin.container.as_deref());
    }
    if let Some(pod) = pod {
        row.add("pod", &pod.name);
        let details = cluster.pod_details(pod, row.get("container"));
        row.add_some("container", details.container.as_deref());
        row.add_some("image", details.image.as_deref());
        row.add_some("memory_limit", details.memory_limit.as_deref());
        row.add_some("cpu_limit", details.cpu_limit.as_deref());
    }
    if origin_is_subject && hits.origin.pod.is_none() && parties.named.is_none() {
        row.add_some("namespace", hits.origin.namespace.as_deref());
    }
}
