//! Which records the user asked about.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::cluster::Cluster;
use crate::matching::Values;
use crate::model::{Location, Origin, Record, RecordKind, Stamp, Timestamp};

/// How many namespaces are remembered, to tell the user which ones the input has.
const MOST_NAMESPACES: usize = 1_000;

/// How a log writes its times. Logs that write them differently may be in different zones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clock {
    Zoned,
    /// `2026-03-01 05:00:00`, which is often an application's local time.
    Zoneless,
    /// klog and syslog.
    Yearless,
}

impl Clock {
    pub const ALL: [Self; 3] = [Self::Zoned, Self::Zoneless, Self::Yearless];

    pub fn of(time: Stamp) -> Self {
        match (time.has_zone, time.has_year) {
            (true, _) => Self::Zoned,
            (false, true) => Self::Zoneless,
            (false, false) => Self::Yearless,
        }
    }
}

/// Records with no namespace are kept, and so are those with no time unless something else dates them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub namespace: Option<String>,
    /// On each of [`Clock::ALL`].
    pub since: Option<[Timestamp; 3]>,
    pub until: Option<[Timestamp; 3]>,
    /// When the input was captured, which is what an event's age counts back from.
    pub captured: Option<Timestamp>,
    /// The objects as they were captured, if that was after `until`.
    pub later_cluster: Option<Arc<Cluster>>,
    /// Stretches of logs that are known to have been written after `until`: the last line of each, by its first.
    pub overrunning_logs: Arc<BTreeMap<Location, u64>>,
}

impl Scope {
    /// `values` tell the namespace that a record is about, which may not be its writer's.
    pub fn includes(&self, record: &Record, values: &Values) -> bool {
        let in_namespace = self.namespace.as_deref().is_none_or(|wanted| {
            let named = [namespace_of_object(record), values.get("namespace"), record.origin.namespace.as_deref()];
            named.contains(&Some(wanted)) || named == [None; 3]
        });
        let last = record.time.or_else(|| self.time_of_age(record.age?.last));
        // A state's time is when it began: a node that was lost yesterday is still lost in the last hour.
        let has_ended = record.kind != RecordKind::State && last.is_some_and(|last| self.is_too_early(last));
        in_namespace && !has_ended && !self.comes_after(record)
    }

    /// Whether a record began after `until`.
    pub fn comes_after(&self, record: &Record) -> bool {
        if self.until.is_none() {
            return false;
        }
        let began = record.first_time.or_else(|| self.time_of_age(record.age?.first)).or(record.time);
        match (began, &self.later_cluster) {
            (Some(began), _) => self.is_too_late(began),
            // A state without a time is that of the capture, unless its object was already unwell.
            (None, Some(cluster)) if record.kind == RecordKind::State => {
                let since = record.object.as_ref().and_then(|object| cluster.unhealthy_since(object));
                since.is_none_or(|since| self.is_too_late(since))
            }
            // A panic has no time of its own, but was written after the lines before it.
            (None, _) if record.kind == RecordKind::Log => {
                let log = self.overrunning_logs.range(..=record.at).next_back();
                log.is_some_and(|(first, end)| first.source == record.at.source && record.at.line <= *end)
            }
            (None, _) => false,
        }
    }

    pub fn time_of_age(&self, seconds: u64) -> Option<Stamp> {
        Stamp::unix(self.captured?.0.checked_sub_unsigned(seconds)?)
    }

    pub fn is_too_early(&self, time: Stamp) -> bool {
        self.since.map(|since| since[Clock::of(time) as usize]).is_some_and(|since| nearest(time, since) < since)
    }

    pub fn is_too_late(&self, time: Stamp) -> bool {
        self.until.map(|until| until[Clock::of(time) as usize]).is_some_and(|until| nearest(time, until) > until)
    }
}

/// A time without a year is taken to be within half a year of the bound.
fn nearest(time: Stamp, bound: Timestamp) -> Timestamp {
    time.resolve(Timestamp(bound.0 + 150 * 86_400))
}

fn namespace_of_object(record: &Record) -> Option<&str> {
    record.object.as_ref()?.namespace.as_deref()
}

/// The namespaces of the input's logs and objects. They are noted only when the scope names one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Namespaces {
    pub has_wanted: bool,
    pub others: BTreeSet<String>,
}

impl Namespaces {
    pub(super) fn note_origin(&mut self, scope: &Scope, origin: &Origin) {
        self.note(scope, origin.namespace.as_deref());
    }

    pub(super) fn note_record(&mut self, scope: &Scope, record: &Record, values: &Values) {
        self.note(scope, namespace_of_object(record));
        // A control plane's log covers every namespace, so the others that it mentions are not noted.
        self.has_wanted |= scope.namespace.as_deref().is_some_and(|wanted| values.get("namespace") == Some(wanted));
    }

    fn note(&mut self, scope: &Scope, namespace: Option<&str>) {
        let Some((wanted, namespace)) = scope.namespace.as_deref().zip(namespace) else { return };
        if namespace == wanted {
            self.has_wanted = true;
        } else if !self.others.contains(namespace) {
            self.add_other(namespace.to_owned());
        }
    }

    fn add_other(&mut self, namespace: String) {
        self.others.insert(namespace);
        if self.others.len() > MOST_NAMESPACES {
            self.others.pop_last();
        }
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.has_wanted |= later.has_wanted;
        later.others.into_iter().for_each(|namespace| self.add_other(namespace));
    }
}
