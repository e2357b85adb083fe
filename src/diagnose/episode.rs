//! Splits hits at their gaps. Only the last episode decides a status.

use std::collections::BTreeMap;

use super::Finding;
use super::policy::*;
use crate::evidence::{Bucket, Span};
use crate::model::Timestamp;
use crate::model::report::Severity;
use crate::signature::schema::Threshold;

/// The last unbroken run of a fault, as one witness saw it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Episode {
    /// `None` if all the hits are one episode.
    pub began: Option<Timestamp>,
    pub hits: u64,
    /// From its first hit to its last, if the input gives times or ages.
    pub seconds: Option<u64>,
    /// The usual time between its hits, or between its bursts if they have a period.
    pub pause: u64,
    /// Its bursts come at any time, so none is ever due.
    is_irregular: bool,
    /// No part of it reaches its signature's threshold.
    pub is_below_threshold: bool,
    /// Nor does any part of an earlier episode.
    pub was_always_brief: bool,
}

/// The findings of one signature that one witness gave share an episode, whatever their reasons and addresses.
pub(super) fn assign(findings: &mut [Finding<'_>]) {
    let mut runs = BTreeMap::<_, Vec<usize>>::new();
    for (index, finding) in findings.iter().enumerate() {
        let parties = &finding.parties;
        let witness = if finding.is_log() { parties.witness.as_ref() } else { parties.about.as_ref() };
        let section = (finding.is_log() || witness.is_none()).then_some(finding.hits.section);
        runs.entry((finding.id, finding.grouped_by.clone(), witness.cloned(), section)).or_default().push(index);
    }
    for run in runs.into_values() {
        let members: Vec<_> = run.iter().map(|&index| &findings[index]).collect();
        let threshold = members[0].signature.threshold;
        let episode = match Span::union(members.iter().filter_map(|finding| finding.span.as_ref())) {
            Some(span) if members.iter().all(|finding| finding.is_log()) => Episode::last_of(&span.buckets, threshold),
            span => Episode::whole(&members, span, threshold),
        };
        run.into_iter().for_each(|index| findings[index].episode = episode);
    }
}

impl Episode {
    fn last_of(buckets: &[Bucket<u64>], threshold: Option<Threshold>) -> Self {
        let between_bursts: Vec<_> = gaps(buckets).filter(|&gap| gap > BURST_GAP).collect();
        let period = Some(usual_gap(&between_bursts))
            .filter(|&period| between_bursts.len() + 1 >= BURSTS_FOR_PERIOD && period <= LONGEST_PERIOD);
        let longest_gap = period.map_or(BURST_GAP, |period| period * QUIET_PAUSES);
        let episode = split(buckets, longest_gap).next_back().unwrap_or_default();
        let last_burst = split(episode, BURST_GAP).next_back().unwrap_or_default();
        // A burst that has outlasted the period is no longer one of a series.
        let period = period.filter(|&period| episode.len() > last_burst.len() && seconds(last_burst) < period);
        let reaches = |part: &[Bucket<u64>]| {
            threshold.is_none_or(|least| hits(part) >= least.count && seconds(part) >= least.seconds)
        };
        // Retries every few minutes count together even before they are enough for a period.
        let last_run = split(buckets, THRESHOLD_GAP).next_back().unwrap_or_default();
        let counted = if last_run.len() > episode.len() { last_run } else { episode };
        Self {
            began: episode.first().map(|bucket| bucket.first),
            hits: hits(episode),
            seconds: Some(seconds(episode)),
            pause: period.unwrap_or_else(|| usual_gap(&Vec::from_iter(gaps(last_burst)))),
            is_irregular: period.is_some_and(|period| !is_regular(&between_bursts, period)),
            is_below_threshold: !split(counted, THRESHOLD_GAP).any(reaches),
            was_always_brief: !split(buckets, THRESHOLD_GAP).any(reaches),
        }
    }

    /// Events and states give only their ends and a count, and some logs have no times.
    fn whole(members: &[&Finding<'_>], span: Option<Span>, threshold: Option<Threshold>) -> Self {
        let hits = members.iter().fold(0_u64, |sum, finding| sum.saturating_add(finding.hits.repeats));
        let ages = members.iter().filter_map(|finding| finding.hits.age);
        let (oldest, youngest) = (ages.clone().map(|age| age.first).max(), ages.map(|age| age.last).min());
        let by_age = oldest.zip(youngest).map(|(first, last)| first.saturating_sub(last));
        let seconds = span.as_ref().map(Span::seconds).max(by_age);
        let is_below_threshold = threshold.is_some_and(|least| {
            if !members.iter().any(|finding| finding.is_state()) {
                return hits < least.count || seconds.is_some_and(|seconds| seconds < least.seconds);
            }
            // A state is seen once and lasts to the capture. A mild one of unknown age may have just begun.
            oldest.map_or(members[0].signature.severity == Severity::Warning, |age| age < least.seconds)
        });
        let pause = seconds.unwrap_or(0) / hits.saturating_sub(1).max(1);
        let was_always_brief = is_below_threshold;
        let whole = Self { hits, seconds, is_below_threshold, was_always_brief, ..Self::default() };
        if pause <= LONGEST_PERIOD {
            // A longer mean comes of quiet hours between runs, and does not say when the next hit is due.
            return Self { pause: pause.min(EVENT_UPDATE_SECONDS), ..whole };
        }
        // An event that counts a few hits over days sums up separate episodes.
        Self { began: span.map(|span| span.last), hits: 1, seconds: Some(0), ..whole }
    }

    pub fn is_repeating(&self) -> bool {
        self.hits >= REPEATING_HITS && self.seconds >= Some(REPEATING_SECONDS)
    }

    /// Whether it has failed for so long, or so often, that its work evidently does not get done.
    pub fn is_persistent(&self) -> bool {
        self.hits >= PERSISTENT_HITS || (self.hits >= REPEATING_HITS && self.seconds >= Some(PERSISTENT_SECONDS))
    }

    /// How long after its last hit the next one is overdue.
    pub fn overdue_after(&self) -> u64 {
        if self.is_irregular { BURST_GAP } else { self.pause.saturating_mul(PAUSES_ON_SCHEDULE) }
    }

    /// How much quiet shows that it is over.
    pub fn over_after(&self) -> u64 {
        self.pause.saturating_mul(QUIET_PAUSES).max(QUIET_SECONDS)
    }
}

fn split(buckets: &[Bucket<u64>], longest_gap: u64) -> impl DoubleEndedIterator<Item = &[Bucket<u64>]> {
    buckets.chunk_by(move |earlier, later| later.first.seconds_since(earlier.last) <= longest_gap)
}

fn gaps(buckets: &[Bucket<u64>]) -> impl Iterator<Item = u64> {
    buckets.windows(2).map(|pair| pair[1].first.seconds_since(pair[0].last)).filter(|&gap| gap > 0)
}

/// The median, or half the last if that is longer: retries that back off have their longest pause last.
fn usual_gap(gaps: &[u64]) -> u64 {
    let mut sorted = gaps.to_vec();
    sorted.sort_unstable();
    sorted.get(sorted.len() / 2).zip(gaps.last()).map_or(0, |(median, last)| (last / 2).max(*median))
}

/// Whether the latest gaps are nearly all about the period, or grow as those of a back-off do.
fn is_regular(gaps: &[u64], period: u64) -> bool {
    let latest = &gaps[gaps.len().saturating_sub(2 * BURSTS_FOR_PERIOD)..];
    let strays = latest.iter().filter(|&&gap| 2 * gap < period || 2 * gap > 3 * period).count();
    latest.is_sorted() || strays <= latest.len() / BURSTS_FOR_PERIOD
}

fn hits(buckets: &[Bucket<u64>]) -> u64 {
    buckets.iter().map(|bucket| bucket.value).sum()
}

fn seconds(buckets: &[Bucket<u64>]) -> u64 {
    let last = buckets.iter().map(|bucket| bucket.last).max();
    buckets.first().zip(last).map_or(0, |(first, last)| last.seconds_since(first.first))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_episode(seconds: impl IntoIterator<Item = i64>) -> Episode {
        let hit = |second| Bucket { first: Timestamp(second), last: Timestamp(second), value: 1 };
        let buckets: Vec<_> = seconds.into_iter().map(hit).collect();
        Episode::last_of(&buckets, Some(Threshold { count: 5, seconds: 60 }))
    }

    #[test]
    fn two_bursts_are_no_rhythm() {
        let episode = last_episode((0..10).chain(1800..1810));
        assert_eq!((episode.began, episode.hits, episode.pause), (Some(Timestamp(1800)), 10, 1));
    }

    #[test]
    fn four_bursts_give_a_period() {
        let episode = last_episode([0, 1, 300, 301, 600, 601, 900, 901]);
        assert_eq!((episode.began, episode.pause), (Some(Timestamp(0)), 299));
        assert!(!episode.is_below_threshold);
    }

    #[test]
    fn bursts_at_odd_times_are_never_due() {
        let overdue_after = |seconds: [i64; 6]| last_episode(seconds).overdue_after();
        assert_eq!(overdue_after([0, 600, 1200, 1800, 2400, 3000]), 1200);
        assert_eq!(overdue_after([0, 1500, 1650, 2250, 2400, 3900]), BURST_GAP);
    }

    #[test]
    fn rare_hits_never_add_up_to_a_threshold() {
        assert!(last_episode((0..12).map(|n| n * 1100)).was_always_brief);
    }

    #[test]
    fn retries_that_back_off_are_one_episode() {
        let episode = last_episode((0..11).map(|n| 1 << n).chain([2024, 3024]));
        assert_eq!((episode.began, episode.is_below_threshold), (Some(Timestamp(1)), false));
        assert!(episode.pause >= 500);
    }

    #[test]
    fn a_blip_long_after_an_outage_is_judged_alone() {
        let episode = last_episode((0..100).step_by(5).chain([4000]));
        assert_eq!((episode.hits, episode.is_below_threshold, episode.was_always_brief), (1, true, false));
    }
}
