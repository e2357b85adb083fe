//! Counts over time, in a bounded number of buckets that widen as more are needed.

use std::ops::AddAssign;

use smallvec::SmallVec;

use crate::model::{Stamp, Timestamp};

const MOST_BUCKETS: usize = 64;

/// What happened between two times, both of which had a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bucket<T> {
    pub first: Timestamp,
    pub last: Timestamp,
    pub value: T,
}

/// The result depends neither on the order of the records nor on how series were merged.
#[derive(Clone, Debug)]
pub(crate) struct Series<T>(SmallVec<[Histogram<T>; 1]>);

/// Years are settled only when the scan ends, so times are kept apart by what they lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Clock {
    has_year: bool,
    has_zone: bool,
    /// Of a time without a year, in case the log runs through New Year.
    is_second_half: bool,
}

#[derive(Clone, Debug)]
struct Histogram<T> {
    clock: Clock,
    /// A bucket holds the times that are equal but for this many low bits.
    shift: u32,
    buckets: Vec<Bucket<T>>,
}

/// A series with its years settled. It has at least one bucket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Span<T = u64> {
    pub first: Timestamp,
    pub last: Timestamp,
    pub year_assumed: bool,
    pub zone_assumed: bool,
    /// By their first time. Those of a union may overlap.
    pub buckets: Vec<Bucket<T>>,
}

impl<T: Copy + AddAssign> Bucket<T> {
    fn absorb(&mut self, other: &Self) {
        (self.first, self.last) = (self.first.min(other.first), self.last.max(other.last));
        self.value += other.value;
    }
}

impl<T: Copy + AddAssign> Histogram<T> {
    fn add(&mut self, new: Bucket<T>) {
        let number = |bucket: &Bucket<T>| bucket.first.0 >> self.shift;
        // Logs run forward, so the last bucket is nearly always the one.
        let place = match self.buckets.last() {
            Some(last) if number(last) == number(&new) => Ok(self.buckets.len() - 1),
            _ => self.buckets.binary_search_by_key(&number(&new), number),
        };
        match place {
            Ok(place) => self.buckets[place].absorb(&new),
            Err(place) => self.buckets.insert(place, new),
        }
        while self.buckets.len() > MOST_BUCKETS {
            self.widen_to(self.shift + 1);
        }
    }

    fn widen_to(&mut self, shift: u32) {
        self.shift = shift;
        self.buckets.dedup_by(|later, kept| {
            let is_same = later.first.0 >> shift == kept.first.0 >> shift;
            if is_same {
                kept.absorb(later);
            }
            is_same
        });
    }

    fn resolve(&self, anchor: Timestamp) -> Option<Span<T>> {
        let Clock { has_year, has_zone, .. } = self.clock;
        let dated = |time: Timestamp| Stamp { seconds: time.0, has_year, has_zone }.resolve(anchor);
        let settle = |bucket: &Bucket<T>| {
            let (first, last) = (dated(bucket.first), dated(bucket.last));
            Bucket { first: first.min(last), last: first.max(last), value: bucket.value }
        };
        Span::new(self.buckets.iter().map(settle).collect(), !has_year, !has_zone)
    }
}

impl<T> Default for Series<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T: Copy + AddAssign> Series<T> {
    fn histogram(&mut self, clock: Clock) -> &mut Histogram<T> {
        let place = self.0.binary_search_by_key(&clock, |histogram| histogram.clock).unwrap_or_else(|place| {
            self.0.insert(place, Histogram { clock, shift: 0, buckets: Vec::with_capacity(1) });
            place
        });
        &mut self.0[place]
    }

    pub fn add(&mut self, time: Stamp, value: T) {
        let Stamp { seconds, has_year, has_zone } = time;
        let clock = Clock { has_year, has_zone, is_second_half: !has_year && time.in_second_half() };
        self.histogram(clock).add(Bucket { first: Timestamp(seconds), last: Timestamp(seconds), value });
    }

    pub fn merge(&mut self, other: &Self) {
        for theirs in &other.0 {
            let ours = self.histogram(theirs.clock);
            ours.widen_to(ours.shift.max(theirs.shift));
            theirs.buckets.iter().for_each(|&bucket| ours.add(bucket));
        }
    }

    /// The latest time that came with a year.
    pub fn newest_dated(&self) -> Option<Timestamp> {
        let dated = self.0.iter().filter(|histogram| histogram.clock.has_year);
        dated.filter_map(|histogram| Some(histogram.buckets.last()?.last)).max()
    }

    /// One span for each kind of time that was added: with or without a year, and with or without a zone.
    pub fn spans(&self, anchor: Timestamp) -> impl Iterator<Item = Span<T>> {
        self.0.iter().filter_map(move |histogram| histogram.resolve(anchor))
    }

    /// Times without a year get the one that puts them closest to `anchor`.
    pub fn resolve(&self, anchor: Timestamp) -> Option<Span<T>> {
        Span::union(self.spans(anchor))
    }
}

impl<T: Copy> Span<T> {
    pub fn new(mut buckets: Vec<Bucket<T>>, year_assumed: bool, zone_assumed: bool) -> Option<Self> {
        buckets.sort_by_key(|bucket| bucket.first);
        let (first, last) = (buckets.first()?.first, buckets.iter().map(|bucket| bucket.last).max()?);
        Some(Self { first, last, year_assumed, zone_assumed, buckets })
    }

    pub fn union<S: std::borrow::Borrow<Self>>(spans: impl IntoIterator<Item = S>) -> Option<Self> {
        let (mut buckets, mut year_assumed, mut zone_assumed) = (Vec::new(), false, false);
        for span in spans {
            let span = span.borrow();
            buckets.extend(&span.buckets);
            year_assumed |= span.year_assumed;
            zone_assumed |= span.zone_assumed;
        }
        Self::new(buckets, year_assumed, zone_assumed)
    }

    pub fn seconds(&self) -> u64 {
        self.last.seconds_since(self.first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(seconds: impl Iterator<Item = i64>) -> Series<u64> {
        let mut series = Series::default();
        seconds.for_each(|second| series.add(Stamp::unix(1_772_359_200 + second).unwrap(), 1));
        series
    }

    #[test]
    fn neither_order_nor_merging_changes_a_series() {
        let seconds: Vec<i64> = (0..900).map(|n| n * n % 7919).collect();
        let whole = series(seconds.iter().copied()).resolve(Timestamp(0)).unwrap();
        assert!(whole.buckets.len() <= MOST_BUCKETS);
        assert_eq!(whole.buckets.iter().map(|bucket| bucket.value).sum::<u64>(), 900);
        for size in [1, 7, 100] {
            let mut merged = Series::default();
            seconds.rchunks(size).for_each(|part| merged.merge(&series(part.iter().copied())));
            assert_eq!(merged.resolve(Timestamp(0)).unwrap(), whole);
        }
    }

    #[test]
    fn two_bursts_days_apart_keep_their_exact_ends() {
        let span = series((0..100).chain(500_000..500_100)).resolve(Timestamp(0)).unwrap();
        let gaps = span.buckets.windows(2).map(|pair| pair[1].first.seconds_since(pair[0].last));
        assert_eq!(gaps.max(), Some(500_000 - 99));
    }
}
