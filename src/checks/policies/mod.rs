//! The NetworkPolicies that block a call that timed out.
//!
//! Policies only ever admit. A call is blocked if one of its ends is isolated by some policy and no policy that may
//! select that end may admit it. Whatever the input does not show counts as admitting.

mod party;

use party::{Party, TargetPort};

use super::{Fault, Timeout, list};
use crate::cluster::kinds::network_policy::{Rule, Rules};
use crate::cluster::{Cluster, Known};

/// These can admit what no NetworkPolicy does.
const OTHER_POLICIES: [&str; 5] = [
    "AdminNetworkPolicy",
    "CiliumClusterwideNetworkPolicy",
    "CiliumNetworkPolicy",
    "ClusterNetworkPolicy",
    "GlobalNetworkPolicy",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Ingress,
    Egress,
}

impl Direction {
    fn name(self) -> &'static str {
        if self == Self::Ingress { "ingress" } else { "egress" }
    }

    fn rules(self, rules: &Rules) -> Option<&[Rule]> {
        if self == Self::Ingress { rules.ingress.as_deref() } else { rules.egress.as_deref() }
    }
}

pub(super) fn check<'a>(cluster: &'a Cluster, timeouts: &[Timeout]) -> Vec<Fault<'a>> {
    if OTHER_POLICIES.iter().any(|kind| !cluster.all(kind).is_empty()) {
        return Vec::new();
    }
    let faults = timeouts.iter().filter_map(|timeout| {
        let caller = timeout.caller.as_ref().map_or_else(Party::default, |id| Party::of(cluster, id));
        let fault = if timeout.is_lookup {
            blocked_lookup(cluster, &caller)?.affecting(caller.workload.as_ref())
        } else {
            blocked_call(cluster, &caller, timeout.host.as_deref()?, timeout.port)?
        };
        let fault = fault.with("caller", caller.workload.as_ref().map_or("", |workload| &workload.name));
        // The network plugin may not enforce policies at all, so it stands only as long as the call keeps failing.
        Some(fault.with("host", timeout.host.as_deref().unwrap_or_default()).confirmed_if(false))
    });
    faults.collect()
}

fn blocked_lookup<'a>(cluster: &'a Cluster, caller: &Party<'_>) -> Option<Fault<'a>> {
    let mut blocked = Party::resolvers()
        .into_iter()
        .map(|(resolver, port)| isolating(cluster, Direction::Egress, caller, &resolver, &port));
    let policies = blocked.next()??;
    blocked.all(|policies| policies.is_some()).then(|| fault("policy-blocks-dns", Direction::Egress, &policies))
}

fn blocked_call<'a>(cluster: &'a Cluster, caller: &Party<'_>, host: &str, port: Option<u16>) -> Option<Fault<'a>> {
    // No policy stands between a pod and itself.
    if matches!(host, "localhost" | "::1" | "[::1]") || host.starts_with("127.") {
        return None;
    }
    let (callee_name, callees) = Party::answering(cluster, host, port, caller.namespace.as_deref());
    let mut blocked = callees.iter().map(|(callee, port)| {
        let on = |direction, own, peer| Some((direction, isolating(cluster, direction, own, peer, port)?));
        on(Direction::Egress, caller, callee)
            .or_else(|| callee.workload.as_ref().and_then(|_| on(Direction::Ingress, callee, caller)))
    });
    let (direction, policies) = blocked.next()??;
    let called = port.map_or(callee_name.clone(), |port| format!("{callee_name} on port {port}"));
    blocked
        .all(|found| found.is_some())
        .then(|| fault("policy-blocks-call", direction, &policies).with("called", called))
}

/// The policies that isolate `own` in one direction, if there are any and none admits `peer`.
fn isolating<'a>(
    cluster: &'a Cluster,
    direction: Direction,
    own: &Party<'_>,
    peer: &Party<'_>,
    port: &TargetPort<'_>,
) -> Option<Vec<&'a Known>> {
    let mut isolating = Vec::new();
    for known in cluster.all("NetworkPolicy").iter().filter(|known| own.may_be_in(known.id.namespace.as_deref())) {
        let policy = known.network_policy();
        let is_selected = policy.pods.as_ref().and_then(|selector| own.meets(selector));
        if is_selected == Some(false) {
            continue;
        }
        let Some(rules) = direction.rules(policy.rules.as_ref()?) else { continue };
        let may_admit = |rule: &Rule| {
            (rule.ports.is_empty() || rule.ports.iter().any(|admitted| port.may_be(admitted)))
                && (rule.peers.is_empty() || rule.peers.iter().any(|admitted| peer.may_be(admitted, known, cluster)))
        };
        if rules.iter().any(may_admit) {
            return None;
        }
        isolating.extend((is_selected == Some(true)).then_some(known));
    }
    Some(isolating).filter(|policies| !policies.is_empty() && !own.is_on_host_network())
}

/// It is about the narrowest policy, which is the one to add a rule to.
fn fault<'a>(name: &str, direction: Direction, policies: &[&'a Known]) -> Fault<'a> {
    let terms = |known: &&&Known| known.network_policy().pods.as_ref().map_or(0, |selector| selector.0.len());
    let narrowest = *policies.iter().max_by_key(terms).unwrap_or(&policies[0]);
    let policy = narrowest.network_policy();
    let rules = match policy.rules.as_ref().and_then(|rules| direction.rules(rules)).map_or(0, <[_]>::len) {
        0 => "none".to_owned(),
        count => format!("{count}, of which none matches"),
    };
    let shown = format!("{}; {} rules: {rules}", policy.pods.clone().unwrap_or_default(), direction.name());
    let others = policies.iter().filter(|known| known.id != narrowest.id).map(|known| &known.id.name);
    let fault = Fault::new(narrowest, name, "spec.podSelector", shown).with("policy", &narrowest.id.name);
    fault.with("direction", direction.name()).with("others", list(others))
}
