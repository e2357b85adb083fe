//! When hits happened: a histogram whose buckets widen as its range grows.

use smallvec::SmallVec;

use crate::model::{Stamp, Timestamp};

const MOST_BUCKETS: i64 = 32;
const INLINE_BUCKETS: usize = 2;

/// Years are only settled at the end, so times without one are kept apart, by half-year in case they span New Year.
#[derive(Clone, Debug, Default)]
pub(crate) struct Times(SmallVec<[Histogram; 1]>);

#[derive(Clone, Debug)]
struct Histogram {
    /// 0 for times with a year, or else the half of the year.
    era: u8,
    first: Stamp,
    last: Stamp,
    /// Buckets are `1 << shift` seconds wide, and sorted by their number.
    shift: u32,
    buckets: SmallVec<[(i64, u64); INLINE_BUCKETS]>,
}

/// Times with their years settled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub first: Timestamp,
    pub last: Timestamp,
    pub year_assumed: bool,
    pub zone_assumed: bool,
    /// Start, width in seconds and count, in order.
    pub buckets: Vec<(Timestamp, u64, u64)>,
}

impl Histogram {
    fn cover(&mut self, first: Stamp, last: Stamp) {
        (self.first, self.last) = (self.first.min(first), self.last.max(last));
        let earlier_shift = self.shift;
        while (self.last.seconds >> self.shift) - (self.first.seconds >> self.shift) >= MOST_BUCKETS {
            self.shift += 1;
        }
        if self.shift > earlier_shift {
            self.buckets.iter_mut().for_each(|(number, _)| *number >>= self.shift - earlier_shift);
            self.buckets.dedup_by(|later, kept| {
                kept.1 += if later.0 == kept.0 { later.1 } else { 0 };
                later.0 == kept.0
            });
        }
    }

    fn count(&mut self, bucket: i64, count: u64) {
        match self.buckets.binary_search_by_key(&bucket, |(number, _)| *number) {
            Ok(index) => self.buckets[index].1 += count,
            Err(index) => self.buckets.insert(index, (bucket, count)),
        }
    }
}

impl Times {
    /// The one that `time` belongs in, which is empty if it is new.
    fn histogram(&mut self, time: Stamp) -> &mut Histogram {
        let era = if time.has_year { 0 } else { 1 + u8::from(time.in_second_half()) };
        let place = self.0.binary_search_by_key(&era, |histogram| histogram.era).unwrap_or_else(|place| {
            self.0.insert(place, Histogram { era, first: time, last: time, shift: 0, buckets: SmallVec::new() });
            place
        });
        &mut self.0[place]
    }

    pub fn add(&mut self, time: Stamp, count: u64) {
        let histogram = self.histogram(time);
        histogram.cover(time, time);
        histogram.count(time.seconds >> histogram.shift, count);
    }

    pub fn merge(&mut self, other: &Self) {
        for theirs in &other.0 {
            let ours = self.histogram(theirs.first);
            ours.cover(theirs.first, theirs.last);
            for (number, count) in &theirs.buckets {
                ours.count((number << theirs.shift) >> ours.shift, *count);
            }
        }
    }

    /// The latest time that came with a year.
    pub fn newest_dated(&self) -> Option<Stamp> {
        self.0.first().map(|histogram| histogram.last).filter(|last| last.has_year)
    }

    pub fn resolve(&self, anchor: Timestamp) -> Option<Span> {
        let spans = self.0.iter().map(|histogram| {
            let (first, last, shift) = (histogram.first, histogram.last, histogram.shift);
            let start = |number: i64| Stamp { seconds: (number << shift).max(first.seconds), ..first }.resolve(anchor);
            let ends = [first.resolve(anchor), last.resolve(anchor)];
            Span {
                first: ends[0].min(ends[1]),
                last: ends[0].max(ends[1]),
                year_assumed: !first.has_year,
                zone_assumed: !first.has_zone || !last.has_zone,
                buckets: histogram.buckets.iter().map(|&(number, count)| (start(number), 1 << shift, count)).collect(),
            }
        });
        let mut span = spans.reduce(Span::union)?;
        span.buckets.sort_unstable();
        Some(span)
    }
}

impl Span {
    pub fn union(mut self, other: Self) -> Self {
        (self.first, self.last) = (self.first.min(other.first), self.last.max(other.last));
        self.year_assumed |= other.year_assumed;
        self.zone_assumed |= other.zone_assumed;
        self.buckets.extend(other.buckets);
        self
    }

    pub fn seconds(&self) -> u64 {
        self.last.0.abs_diff(self.first.0)
    }

    /// The usual pause between bursts of hits, in seconds: the median gap between buckets.
    pub fn rhythm(&self) -> u64 {
        let mut gaps: Vec<u64> = self.buckets.windows(2).map(|pair| pair[1].0.0.abs_diff(pair[0].0.0)).collect();
        // Retries that back off have their longest pause last.
        let backing_off = gaps.last().map_or(0, |last| last / 2);
        gaps.sort_unstable();
        gaps.get(gaps.len() / 2).map_or(0, |median| backing_off.max(*median))
    }
}
