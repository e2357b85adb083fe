//! Failed calls that share nothing but the node that they come from point at that node's network.

use std::collections::{BTreeMap, BTreeSet};

use super::Measurement;
use crate::cluster::Health;
use crate::diagnose::policy::{CALLERS_ON_ONE_NODE, TARGETS_FROM_ONE_NODE};
use crate::diagnose::{Case, Finding, judge};
use crate::evidence::{Span, Topic};
use crate::model::report::Confidence;
use crate::model::{ObjectRef, RecordKind};

pub(super) fn measure(case: Case<'_>) -> Option<Measurement> {
    let mut hits = case.scanned.tally.hit_groups.sorted();
    hits.retain(|hits| match hits.topic {
        Topic::Fault(id, reason) => hits.kind == RecordKind::Log && case.database.is_connection_failure(id, reason),
        Topic::Recovery(_) => true,
    });
    let findings = judge(&hits, &[], case);
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    for finding in findings.iter().filter(|finding| is_unaccounted_for(finding)) {
        by_node.entry(finding.parties.node.as_deref()?).or_default().push(finding);
    }
    // A target that also fails from another node is the one at fault.
    let hosts = |calls: &[&Finding<'_>]| -> BTreeSet<String> {
        calls.iter().flat_map(|call| call.values("host")).map(str::to_owned).collect()
    };
    let mut nodes_by_host = BTreeMap::<String, usize>::new();
    by_node.values().flat_map(|calls| hosts(calls)).for_each(|host| *nodes_by_host.entry(host).or_default() += 1);
    let (node, mut calls) = by_node.into_iter().max_by_key(|(_, calls)| calls.len())?;
    calls.retain(|call| call.values("host").all(|host| nodes_by_host[host] == 1));

    let (workloads, targets) = (BTreeSet::from_iter(calls.iter().filter_map(|call| call.workload())), hosts(&calls));
    let pod_is_elsewhere = |(_, origin, _): (_, &crate::model::Origin, _)| {
        let pod = origin.pod.as_ref().map(|pod| ObjectRef::new("Pod", origin.namespace.as_deref(), pod));
        let known = pod.and_then(|pod| case.cluster.pod_details(&pod, None).node);
        known.or(origin.node.clone()).is_some_and(|other| other != node)
    };
    let stands_out = workloads.len() >= CALLERS_ON_ONE_NODE
        && targets.len() >= TARGETS_FROM_ONE_NODE
        && case.scanned.tally.logs.iter().any(pod_is_elsewhere);
    let first = calls.first().filter(|_| stands_out)?;
    let deciding = calls.iter().max_by_key(|call| call.verdict.status)?;
    Some(Measurement {
        fact: format!(
            "fact calls-fail-from-one-node\tnode={node}\tcallers={}\ttargets={}",
            workloads.len(),
            targets.len()
        ),
        section: first.hits.section,
        sample: (*first.samples.first()?).clone(),
        count: calls.iter().map(|call| call.hits.count).sum(),
        span: Span::union(calls.iter().filter_map(|call| call.span.as_ref())),
        status: Some((deciding.verdict.status, "calls from it still fail".to_owned())),
        confidence: Confidence::Likely,
        is_effect: true,
        is_unexplained: false,
        requests: None,
        counted: None,
    })
}

/// An open failure of a pod's call to another host, which is not known to be down.
fn is_unaccounted_for(call: &Finding<'_>) -> bool {
    let is_remote = |host: &str| !matches!(host, "localhost" | "127.0.0.1" | "::1" | "[::1]");
    call.is_open()
        && call.parties.about.is_none()
        && call.parties.node.is_some()
        && call.workload().is_some()
        && call.values("host").any(is_remote)
        && !matches!(call.presence.target, Some((_, Health::NotReady)))
}
