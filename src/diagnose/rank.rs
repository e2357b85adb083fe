//! The one ranking: status, impact, severity, confidence, onset.

use std::cmp::Reverse;

use super::onset::was_outlived;
use super::policy::MOST_COMPARED;
use super::{Finding, Group};
use crate::cluster::Health;
use crate::model::report::{Severity, Status};
use crate::signature::Database;
use crate::signature::schema::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Impact {
    NotShown,
    /// Something is down, or a person picked it out.
    Shown,
    /// Several workloads are down.
    Spread,
    /// The cluster, or data, is at stake.
    Cluster,
}

/// How near a finding comes to the root of its trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    /// Any signature that matched says more.
    UnknownError,
    Symptom,
    /// It could not connect, so the root lies at the other end or on the way there.
    FailedConnection,
    /// A process died of an error that no signature knows.
    UnknownDeath,
    Reason,
}

pub(super) fn sort(groups: &mut [Group], findings: &[Finding<'_>], database: &Database) {
    let leads = groups.iter().map(|group| &findings[group.members[0]]);
    let exits: Vec<_> =
        leads.filter(|lead| lead.is_open() && lead.is_log() && lead.exits()).take(MOST_COMPARED).collect();
    let key = |group: &Group| {
        let lead = &findings[group.members[0]];
        // The error that a process died of comes before one that it got over.
        let has_cleared = group.members.len() == 1 && exits.iter().any(|exit| was_outlived(lead, exit));
        let explained = group.symptoms.iter().filter(|branch| !findings[branch.members[0]].is_note()).count();
        let hits: u64 = group.members.iter().map(|&index| findings[index].hits.count).sum();
        let impact = if has_cleared { Impact::NotShown } else { impact(group, findings) };
        let confidence = (depth(lead, database), explained, lead.signature.kind.specificity(), lead.confidence());
        let onset = lead.span.as_ref().map(|span| span.first);
        let weight = (
            group.status != Status::Recovered,
            impact,
            group.severity,
            confidence,
            hits.max(1).ilog2() / 3,
            lead.measurement.map(|_| hits),
        );
        (Reverse(weight), onset.is_none(), onset, lead.hits.first_at)
    };
    groups.sort_by_cached_key(key);
    for group in groups {
        let (Reverse((is_open, impact, severity, (depth, explained, ..), ..)), ..) = key(group);
        let status = if is_open { "open" } else { "recovered" };
        let impact = match impact {
            Impact::NotShown => "no outage shown",
            Impact::Spread => "several workloads are down",
            Impact::Shown => "something is down",
            Impact::Cluster => "the cluster or data is at stake",
        };
        let depth = match depth {
            Depth::UnknownError => "no signature knows it",
            Depth::Symptom => "does not say why",
            Depth::FailedConnection => "a failed connection",
            Depth::UnknownDeath => "a death by an unknown error",
            Depth::Reason => "says why",
        };
        let explains = format!("explains {explained} more");
        group.ranked_by = [status, impact, &severity.to_string(), depth, &explains].map(str::to_owned).into();
    }
}

fn depth(finding: &Finding<'_>, database: &Database) -> Depth {
    let kind = finding.signature.kind;
    match kind {
        _ if database.is_connection_failure(finding.id, finding.reason) => Depth::FailedConnection,
        _ if finding.says_why() => Depth::Reason,
        Kind::Fallback if finding.hits.is_fatal => Depth::UnknownDeath,
        _ if finding.is_unexplained() => Depth::UnknownError,
        _ => Depth::Symptom,
    }
}

fn impact(group: &Group, findings: &[Finding<'_>]) -> Impact {
    let is_down = |finding: &Finding<'_>| {
        !finding.in_snapshot || finding.is_state() || finding.presence.health == Health::NotReady
    };
    let down = group.all().map(|index| &findings[index]).filter(|finding| finding.is_open() && is_down(finding));
    let mut unhealthy = down.clone().filter(|finding| finding.is_state()).filter_map(Finding::workload);
    let is_spread = unhealthy.next().is_some_and(|first| unhealthy.any(|other| !other.may_be(first)));
    match group.severity {
        Severity::Critical => Impact::Cluster,
        Severity::Error if is_spread && findings[group.members[0]].signature.kind != Kind::Symptom => Impact::Spread,
        Severity::Error if down.count() > 0 => Impact::Shown,
        _ => Impact::NotShown,
    }
}
