//! Turns aggregated hits into root causes. `docs/correlation.md` gives the rules.

mod callees;
mod ends;
mod finding;
mod group;
mod link;
mod present;
mod recovery;
mod run;
mod scanned;
mod status;

pub(crate) use finding::Finding;
pub(crate) use group::{Branch, Group};
pub(crate) use scanned::{Scanned, Timeline};

use crate::signature::Database;

pub(crate) struct Correlation<'a> {
    pub findings: Vec<Finding<'a>>,
    /// The incidents, the one to look at first coming first.
    pub groups: Vec<Group>,
    /// Findings that passed below their threshold and belong to no incident.
    pub noise: Vec<usize>,
}

pub(crate) fn correlate<'a>(database: &'a Database, scanned: &'a Scanned, timeline: &Timeline) -> Correlation<'a> {
    let hit_groups = scanned.tally.hit_groups.sorted();
    let mut findings: Vec<_> =
        hit_groups.iter().filter_map(|hits| Finding::new(hits, database, scanned, timeline)).collect();
    finding::settle_reasons(&mut findings, database);
    status::judge(&mut findings, &hit_groups, database, scanned, timeline);
    link::drop_unconfirmed(&mut findings, database, scanned);
    let parents = link::link(&mut findings, database, scanned);
    let (groups, noise) = group::group(&findings, &parents, database);
    Correlation { findings, groups, noise }
}
