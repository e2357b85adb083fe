//! Turns hits into incidents: what is broken now, why, and what it led to. `docs/diagnosis.md` gives the rules.

mod aftermath;
mod episode;
mod finding;
mod group;
mod link;
mod onset;
mod parties;
mod policy;
mod present;
mod rank;
mod rates;
mod reason;
mod recovery;
mod relation;
mod rollout;
mod status;
mod values;

pub(crate) use finding::Finding;
pub(crate) use group::{Branch, Group};
pub(crate) use rates::{Measurement, measure};
pub(crate) use rollout::{Blame, Change, Changes, Tie};

use crate::cluster::Cluster;
use crate::evidence::{HitGroup, Scanned, Timeline};
use crate::signature::Database;

/// All that a diagnosis rests on.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub database: &'a Database,
    pub scanned: &'a Scanned,
    pub cluster: &'a Cluster,
    pub timeline: &'a Timeline,
    /// It has a complete list of pods and no command that a person typed, so a collector made it.
    is_dump: bool,
}

impl<'a> Case<'a> {
    pub fn new(database: &'a Database, scanned: &'a Scanned, timeline: &'a Timeline) -> Self {
        let is_dump = scanned.cluster.is_snapshot(None) && !scanned.tally.logs.has_command_output();
        Self { database, scanned, cluster: &scanned.cluster, timeline, is_dump }
    }
}

pub(crate) struct Diagnosis<'a> {
    pub findings: Vec<Finding<'a>>,
    /// Incidents and notes, the one to look at first coming first.
    pub groups: Vec<Group>,
}

/// Findings for which this differs are never one incident.
type Side<'a> = &'a dyn Fn(&Finding<'_>) -> Option<usize>;

pub(crate) fn diagnose<'a>(case: Case<'a>, measured: &'a [(HitGroup, Measurement)], side: Side<'_>) -> Diagnosis<'a> {
    let mut findings = judge(&case.scanned.tally.hit_groups.sorted(), measured, case);
    reason::settle(&mut findings, case.database);
    let links = link::link(&mut findings, case);
    let mut groups = group::group(&findings, &links, case.database, side);
    rank::sort(&mut groups, &findings, case.database);
    Diagnosis { findings, groups }
}

/// A finding for each group of hits, with its own status.
fn judge<'a>(hits: &[&'a HitGroup], measured: &'a [(HitGroup, Measurement)], case: Case<'a>) -> Vec<Finding<'a>> {
    let all = hits.iter().map(|&hits| (hits, None)).chain(measured.iter().map(|(hits, it)| (hits, Some(it))));
    let mut findings: Vec<_> = all.filter_map(|(hits, measurement)| Finding::new(hits, measurement, case)).collect();
    episode::assign(&mut findings);
    findings.iter_mut().for_each(|finding| finding.lead_with_last_episode(case));
    aftermath::assign(&mut findings, case);
    let recoveries = recovery::Recoveries::new(hits, &findings, case);
    status::assign(&mut findings, &recoveries, case);
    recovery::end_replaced_events(&mut findings);
    findings
}
