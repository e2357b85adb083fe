//! Faults that show in how often or where something is logged, and not in any one line.

mod errors;
mod nodes;
mod requests;
mod surge;

use super::Case;
use crate::evidence::requests::Counted;
use crate::evidence::{HitGroup, Sample, Span, Topic};
use crate::matching::{Index, Matcher, Verdict};
use crate::model::report::{Confidence, Report, Status};
use crate::model::{Level, Location, Record};
use crate::redact::Redactor;

/// What was measured in one log. It enters the diagnosis as the hits of whichever signature words its `fact`.
#[derive(Clone, Debug)]
pub(crate) struct Measurement {
    /// `fact NAME`, and then each value as a tab and `key=value`.
    pub fact: String,
    /// Where the section of the log starts.
    pub section: Location,
    /// A real line that shows it. Its writer is the witness.
    pub sample: Sample,
    /// How many lines show it, and when they were written.
    pub count: u64,
    pub span: Option<Span>,
    /// A status with what shows it. Without one, it is judged as hits are.
    pub status: Option<(Status, String)>,
    /// The diagnosis is no surer than this.
    pub confidence: Confidence,
    /// It is an effect in itself, so it is an incident even in a snapshot where its pod is ready.
    pub is_effect: bool,
    /// It says only that something is logged, so any known fault of the same workload explains it.
    pub is_unexplained: bool,
    /// Failed requests, and all requests.
    pub requests: Option<(u64, u64)>,
    /// Set if its lines are requests, and not those of a template.
    pub counted: Option<Counted>,
}

/// Each measurement, with the hits that stand for it.
pub(crate) fn measure(
    case: Case<'_>,
    index: &Index,
    baseline: Option<&Report>,
    redactor: Redactor,
) -> Vec<(HitGroup, Measurement)> {
    let mut measurements = errors::measure(case, baseline, redactor);
    measurements.extend(requests::measure(case));
    measurements.extend(nodes::measure(case));
    let (mut matcher, mut verdict) = (Matcher::new(index), Verdict::default());
    let with_hits = |measurement: Measurement| {
        let Measurement { fact, section, sample, count, .. } = &measurement;
        let (text, origin) = (fact.clone(), sample.origin.clone());
        let record = Record { text, origin, level: Some(Level::Error), at: sample.at, ..Record::default() };
        matcher.judge(&record, &mut verdict);
        let hit = verdict.hit.as_ref()?;
        let empty = HitGroup::new(Topic::Fault(hit.signature, hit.reason), *section, &record);
        let (rows, first) = (vec![verdict.values.clone()], Some(sample.clone()));
        Some((HitGroup { count: *count, repeats: *count, rows, first, ..empty }, measurement))
    };
    measurements.into_iter().filter_map(with_hits).collect()
}
