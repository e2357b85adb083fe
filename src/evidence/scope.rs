//! Which records the user asked about.

use crate::matching::Values;
use crate::model::{Record, Stamp, Timestamp};

/// Records with no namespace or no time are kept.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub namespace: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// When the input was captured, which is what an event's age counts back from.
    pub captured: Option<Timestamp>,
}

impl Scope {
    pub fn includes_all(&self) -> bool {
        self.namespace.is_none() && self.since.is_none() && self.until.is_none()
    }

    /// `values` tell the namespace that a record is about, which may not be its writer's.
    pub fn includes(&self, record: &Record, values: &Values) -> bool {
        let in_namespace = self.namespace.as_deref().is_none_or(|wanted| {
            let of_object = record.object.as_ref().and_then(|object| object.namespace.as_deref());
            let named = [of_object, values.get("namespace"), record.origin.namespace.as_deref()];
            named.contains(&Some(wanted)) || named == [None; 3]
        });
        let by_age = |seconds: u64| Stamp::unix(self.captured?.0.checked_sub_unsigned(seconds)?);
        let last = record.time.or_else(|| by_age(record.age?.last));
        let first = record.first_time.or_else(|| by_age(record.age?.first)).or(last);
        in_namespace
            && self.since.zip(last).is_none_or(|(since, last)| nearest(last, since) >= since)
            && self.until.zip(first).is_none_or(|(until, first)| nearest(first, until) <= until)
    }
}

/// A time without a year is taken to be within half a year of the bound.
fn nearest(time: Stamp, bound: Timestamp) -> Timestamp {
    time.resolve(Timestamp(bound.0 + 150 * 86_400))
}
