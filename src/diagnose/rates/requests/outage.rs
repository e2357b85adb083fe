//! The last stretch of time in which too many of some requests went wrong.

use std::ops::Range;

use super::Traffic;
use super::changes::steady_parts;
use crate::diagnose::policy::*;
use crate::diagnose::rates::surge::Slot;
use crate::evidence::Bucket;
use crate::evidence::requests::{Counts, LATENCY_BINS, Test, end_of_bin};
use crate::model::report::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trouble {
    Failing,
    Rejected,
    Slow,
}

/// In each slot, the lines are requests and the hits are the bad ones.
#[derive(Clone, Debug)]
pub(super) struct Outage {
    pub test: Test,
    pub slots: Vec<Slot>,
    pub during: Slot,
    /// Without any earlier outage.
    pub before: Option<Slot>,
    pub after: Option<Slot>,
    pub counts_during: Counts,
    pub counts_before: Counts,
}

impl Trouble {
    /// `is_all`: the routes stand for a whole upstream, and are not a few that were picked out of it.
    pub fn outage(self, routes: &[&Traffic<'_>], is_all: bool) -> Option<Outage> {
        let buckets = added_up(routes);
        match self {
            Self::Failing => Test::Failed.outages(&buckets).find(|outage| outage.is_high_share(is_all)),
            Self::Rejected => Test::Rejected.outages(&buckets).find(Outage::replaced_success),
            Self::Slow => {
                let lacks_unit = routes.iter().any(|traffic| traffic.route.lacks_unit);
                let least_jump = if lacks_unit { UNITLESS_LATENCY_JUMP } else { LATENCY_JUMP };
                let bins = (0..LATENCY_BINS).filter(|&bin| lacks_unit || end_of_bin(bin) >= NOTICEABLE_MICROSECONDS);
                bins.into_iter().find_map(|bin| {
                    let is_jump = |outage: &Outage| end_of_bin(bin) >= least_jump * outage.usual_latency();
                    Test::SlowerThan(bin).outages(&buckets).find(|outage| outage.is_lasting_rise() && is_jump(outage))
                })
            }
        }
    }
}

/// In order, and without overlaps.
fn added_up(routes: &[&Traffic<'_>]) -> Vec<Bucket<Counts>> {
    let mut buckets: Vec<_> = routes.iter().flat_map(|traffic| &traffic.span.buckets).copied().collect();
    buckets.sort_by_key(|bucket| bucket.first);
    buckets.dedup_by(|later, kept| {
        let overlaps = later.first <= kept.last;
        if overlaps {
            kept.last = kept.last.max(later.last);
            kept.value += later.value;
        }
        overlaps
    });
    buckets
}

impl Test {
    fn slot(self, bucket: &Bucket<Counts>) -> Slot {
        let Counts { served, rejected, failed, by_latency } = &bucket.value;
        let sum = |bins: &[u32]| bins.iter().copied().map(u64::from).sum();
        let (hits, lines) = match self {
            Self::Failed => (*failed, served + rejected + failed),
            Self::Rejected => (*rejected, served + rejected),
            Self::SlowerThan(bin) => (sum(&by_latency[bin + 1..]), sum(by_latency)),
        };
        Slot { first: bucket.first, last: bucket.last, lines, hits }
    }

    fn least_share(self) -> f64 {
        match self {
            Self::Failed => RISEN_FAILURE_SHARE,
            Self::Rejected => REJECTED_SHARE,
            Self::SlowerThan(_) => SLOW_SHARE,
        }
    }

    /// The latest first. One that was over in seconds is a blip, and is left out.
    fn outages(self, buckets: &[Bucket<Counts>]) -> impl Iterator<Item = Outage> {
        let (slots, counts): (Vec<Slot>, Vec<&Counts>) =
            buckets.iter().map(|it| (self.slot(it), &it.value)).filter(|(slot, _)| slot.lines > 0).unzip();
        let is_bad =
            |part: &Range<usize>| Slot::sum(&slots[part.clone()]).is_some_and(|it| it.share() >= self.least_share());
        let mut bad: Vec<_> = steady_parts(&slots).into_iter().filter(is_bad).collect();
        // The slot in which it began is partly good, so the split may have left it on the other side.
        for part in &mut bad {
            let start = part.start.saturating_sub(1);
            if slots[start].hits > 1 && is_bad(&(start..start + 1)) {
                part.start = start;
            }
        }
        bad.dedup_by(|later, kept| {
            let calm = slots.get(kept.end..later.start).and_then(Slot::sum);
            let is_same = calm.is_none_or(|calm| calm.seconds() < QUIET_SECONDS);
            if is_same {
                kept.end = later.end;
            }
            is_same
        });
        let outage = move |(number, part): (usize, Range<usize>), earlier: &[Range<usize>]| {
            let calm = (0..part.start).filter(|at| !earlier[..number].iter().any(|outage| outage.contains(at)));
            let total = |mut total: Counts, at: usize| {
                total += *counts[at];
                total
            };
            Some(Outage {
                test: self,
                slots: slots[part.clone()].to_vec(),
                during: Slot::sum(&slots[part.clone()])?,
                before: Slot::sum(&Vec::from_iter(calm.clone().map(|at| slots[at]))),
                after: Slot::sum(&slots[part.end..]),
                counts_during: part.fold(Counts::default(), total),
                counts_before: calm.fold(Counts::default(), total),
            })
        };
        let is_blip = |it: &Outage| it.status() == Status::Recovered && it.during.seconds() < REPEATING_SECONDS;
        let latest_first = bad.clone().into_iter().enumerate().rev();
        latest_first.filter_map(move |part| outage(part, &bad)).filter(move |outage| !is_blip(outage))
    }
}

impl Outage {
    fn has_risen(&self) -> bool {
        let was_better = |before: Slot| before.lines >= BAD_REQUESTS && before.share() * RISE <= self.during.share();
        self.during.hits >= BAD_REQUESTS && self.before.is_some_and(was_better)
    }

    fn is_lasting_rise(&self) -> bool {
        self.has_risen() && self.during.seconds() >= REPEATING_SECONDS
    }

    fn is_high_share(&self, is_all: bool) -> bool {
        let Slot { hits, .. } = self.during;
        let least = if is_all { STEADY_FAILURE_SHARE } else { MOST_OF_A_LOG };
        let is_all_there_is = is_all && self.before.is_none() && self.after.is_none();
        self.has_risen()
            || (hits >= BAD_REQUESTS && self.during.share() >= least)
            || (hits >= REPEATING_HITS && self.during.share() >= MOST_OF_A_LOG && is_all_there_is)
    }

    /// Someone who guesses ids or passwords adds rejections, but the route goes on serving the others.
    fn replaced_success(&self) -> bool {
        let served_each_second = |slot: Slot| (slot.lines - slot.hits) as f64 / slot.seconds() as f64;
        let has_fallen = |before| served_each_second(self.during) * RISE <= served_each_second(before);
        self.is_lasting_rise() && self.before.is_some_and(has_fallen)
    }

    /// What nine in ten requests stayed within before it, in microseconds.
    pub fn usual_latency(&self) -> u64 {
        end_of_bin(quantile(&self.counts_before.by_latency, 0.9))
    }

    /// What half of the slow requests exceeded, in microseconds.
    pub fn slow_latency(&self, slower_than: usize) -> u64 {
        end_of_bin(slower_than + quantile(&self.counts_during.by_latency[slower_than + 1..], 0.5))
    }

    /// The requests of some routes while it lasted.
    pub fn among(&self, routes: &[&Traffic<'_>]) -> Option<Slot> {
        self.sum_of(routes, |slot| slot.last >= self.during.first && slot.first <= self.during.last)
    }

    fn sum_of(&self, routes: &[&Traffic<'_>], is_wanted: impl Fn(&Slot) -> bool) -> Option<Slot> {
        let slots = routes.iter().flat_map(|traffic| &traffic.span.buckets).map(|bucket| self.test.slot(bucket));
        Slot::sum(&Vec::from_iter(slots.filter(|slot| slot.lines > 0 && is_wanted(slot))))
    }

    /// A path that only scanners ask for, or an export that is always slow, has not got worse.
    pub fn affects(&self, routes: &[&Traffic<'_>]) -> bool {
        let is_bad = |slot: Option<Slot>| slot.map(|slot| slot.share() >= self.test.least_share());
        let worked_before = || is_bad(self.sum_of(routes, |slot| slot.last < self.during.first)) == Some(false);
        is_bad(self.among(routes)) == Some(true) && (self.test == Test::Failed || worked_before())
    }

    /// It is over once the same requests have worked for as long as it lasted, or for two minutes.
    pub fn status(&self) -> Status {
        let needed = self.during.seconds().clamp(REPEATING_SECONDS, QUIET_SECONDS);
        match self.after {
            None => Status::Ongoing,
            Some(after) if after.lines >= BAD_REQUESTS && after.seconds() >= needed => Status::Recovered,
            Some(_) => Status::Unknown,
        }
    }
}

/// The first bin up to which `share` of the requests lie.
fn quantile(bins: &[u32], share: f64) -> usize {
    let mut left = bins.iter().copied().map(f64::from).sum::<f64>() * share;
    let reaches = |&count: &u32| {
        left -= f64::from(count);
        left <= 0.0
    };
    bins.iter().position(reaches).unwrap_or(0)
}
