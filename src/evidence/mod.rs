//! Folds hits into bounded aggregates. Tallies of consecutive stretches of input merge into that of the whole.

mod changes;
mod hit_group;
mod hit_groups;
mod log;
mod masking;
mod missing;
mod recorder;
pub(crate) mod requests;
mod sample;
mod scanned;
mod scope;
mod series;
mod sources;
mod surroundings;
mod templates;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use changes::Change;
pub(crate) use hit_group::{HitGroup, Topic};
pub(crate) use hit_groups::{HitGroups, MOST_HIT_GROUPS};
pub(crate) use log::{Activity, Logs};
pub(crate) use recorder::{Class, Recorder};
pub(crate) use sample::Sample;
pub(crate) use scanned::{Scanned, Timeline};
pub(crate) use scope::{Clock, Namespaces, Scope};
pub(crate) use series::{Bucket, Series, Span};
pub(crate) use sources::Sources;
pub(crate) use surroundings::{LINES_AROUND, Surroundings};
pub(crate) use templates::{Occurrences, Template, Templates};

use crate::cluster::Inventory;
use crate::matching::Values;
use crate::model::Location;
use crate::signature::SignatureId;

const MOST_GAPS: usize = 1_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub hit_groups: HitGroups,
    pub harmless: BTreeMap<SignatureId, Harmless>,
    /// Of errors.
    pub templates: Templates,
    pub warnings: Templates,
    pub logs: Logs,
    pub requests: requests::Requests,
    pub inventory: Inventory,
    pub changes: changes::Changes,
    /// Sources from which evidence may be missing, and why.
    pub gaps: BTreeSet<(u32, String)>,
    missing: missing::MissingData,
    pub out_of_scope: u64,
    pub namespaces: Namespaces,
}

#[derive(Clone, Debug)]
pub(crate) struct Harmless {
    pub count: u64,
    pub values: Values,
}

impl Tally {
    pub fn merge(&mut self, later: Self) {
        self.hit_groups.merge(later.hit_groups);
        for (signature, more) in later.harmless {
            self.harmless.entry(signature).and_modify(|known| known.count += more.count).or_insert(more);
        }
        self.templates.merge(later.templates);
        self.warnings.merge(later.warnings);
        self.logs.merge(later.logs);
        self.requests.merge(later.requests);
        self.inventory.merge(later.inventory);
        self.changes.merge(later.changes);
        later.gaps.into_iter().for_each(|(source, reason)| self.add_gap(source, reason));
        self.missing.merge(later.missing);
        self.out_of_scope += later.out_of_scope;
        self.namespaces.merge(later.namespaces);
    }

    /// Once all is merged. `has_more` says that the input has objects, or a gap that is already explained.
    pub fn add_missing_data(&mut self, has_more: bool) {
        for (source, reason) in self.missing.gaps(has_more || !self.gaps.is_empty() || self.out_of_scope > 0) {
            self.add_gap(source, reason);
        }
    }

    /// Where the lines of logs are that it holds as evidence, in no order.
    fn quoted_lines(&self) -> impl Iterator<Item = Location> {
        let last_errors = self.logs.iter().filter_map(|(.., log)| log.last_unexplained.as_ref());
        let unknown = self.templates.samples().chain(self.warnings.samples()).chain(self.requests.samples());
        self.hit_groups.samples().chain(unknown).chain(last_errors).filter(|it| it.is_line).map(|sample| sample.at)
    }

    fn add_gap(&mut self, source: u32, reason: String) {
        if self.gaps.len() < MOST_GAPS {
            self.gaps.insert((source, reason));
        }
    }
}
