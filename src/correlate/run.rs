//! How often, how long and how regularly something happened, and whether that reaches its threshold.

use std::collections::BTreeMap;

use super::Finding;
use crate::evidence::Span;
use crate::model::RecordKind;
use crate::model::report::Severity;

/// The findings that count together towards a threshold: one signature, as one writer or object saw it.
pub(super) fn runs(findings: &[Finding<'_>]) -> impl Iterator<Item = Vec<usize>> + use<> {
    let mut runs = BTreeMap::<_, Vec<usize>>::new();
    for (index, finding) in findings.iter().enumerate() {
        let witness = if finding.is_log() { finding.who.writer.as_ref() } else { finding.who.about.as_ref() };
        let stream = (finding.is_log() || witness.is_none()).then_some(finding.hits.stream);
        runs.entry((finding.id, finding.group.clone(), witness.cloned(), stream)).or_default().push(index);
    }
    runs.into_values()
}

pub(super) struct Run {
    pub repeats: u64,
    pub seconds: Option<u64>,
    pub rhythm: u64,
    pub is_below_threshold: bool,
}

impl Run {
    pub fn of<'a>(members: impl Iterator<Item = &'a Finding<'a>> + Clone) -> Self {
        let repeats = members.clone().fold(0_u64, |sum, finding| sum.saturating_add(finding.hits.repeats));
        let span = members.clone().filter_map(|finding| finding.span.clone()).reduce(Span::union);
        let ages = members.clone().filter_map(|finding| finding.hits.age);
        let aged = ages.clone().map(|age| age.first).max().zip(ages.map(|age| age.last).min());
        let seconds = span.as_ref().map(Span::seconds).max(aged.map(|(first, last)| first.saturating_sub(last)));
        let is_log = members.clone().all(Finding::is_log);
        let rhythm = match span.filter(|_| is_log) {
            Some(mut span) => {
                span.buckets.sort_unstable();
                span.buckets.dedup_by_key(|(start, ..)| *start);
                span.rhythm()
            }
            None => seconds.unwrap_or(0) / repeats.saturating_sub(1).max(1),
        };
        let is_state = members.clone().any(|finding| finding.hits.kind == RecordKind::State);
        let is_warning = members.clone().all(|finding| finding.signature.severity == Severity::Warning);
        // A state is seen once and lasts to the capture. If nothing says since when, only a mild one gets the benefit of the doubt.
        let lasted = if is_state { aged.map(|(first, _)| first).or(is_warning.then_some(0)) } else { seconds };
        let threshold = members.filter_map(|finding| finding.signature.threshold).next();
        let is_below_threshold = threshold.is_some_and(|least| {
            (repeats < least.count && !is_state) || lasted.is_some_and(|seconds| seconds < least.seconds)
        });
        Self { repeats, seconds, rhythm, is_below_threshold }
    }
}
