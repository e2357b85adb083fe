//! Finds the stretch of a log in which some kind of line makes up more of it than elsewhere.

use std::ops::Range;

use crate::model::Timestamp;

/// A stretch of one log.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub first: Timestamp,
    pub last: Timestamp,
    pub lines: u64,
    /// Those of its lines that are of the kind in question.
    pub hits: u64,
}

impl Slot {
    pub fn sum(slots: &[Self]) -> Option<Self> {
        slots.iter().copied().reduce(|a, b| Self {
            first: a.first.min(b.first),
            last: a.last.max(b.last),
            lines: a.lines + b.lines,
            hits: a.hits + b.hits,
        })
    }

    pub fn seconds(&self) -> u64 {
        self.last.seconds_since(self.first) + 1
    }

    pub fn share(&self) -> f64 {
        self.hits as f64 / self.lines.max(1) as f64
    }
}

/// The share that half of the slots reach. One busy second does not move it.
pub(super) fn usual_share(slots: &[Slot]) -> f64 {
    let mut shares: Vec<_> = slots.iter().map(Slot::share).collect();
    shares.sort_by(f64::total_cmp);
    shares.get(shares.len() / 2).copied().unwrap_or(0.0)
}

/// The run of slots whose shares most exceed the mean. `slots` are in order of time.
pub(super) fn highest_stretch(slots: &[Slot]) -> Range<usize> {
    let mean = slots.iter().map(Slot::share).sum::<f64>() / slots.len().max(1) as f64;
    let (mut best, mut best_excess, mut start, mut excess) = (0..0, 0.0, 0, 0.0);
    for (index, slot) in slots.iter().enumerate() {
        if excess <= 0.0 {
            (start, excess) = (index, 0.0);
        }
        excess += slot.share() - mean;
        if excess > best_excess {
            (best, best_excess) = (start..index + 1, excess);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_surge_is_found_through_a_lull_and_apart_from_stray_hits() {
        let slot = |hits| Slot { first: Timestamp(0), last: Timestamp(0), lines: 10, hits };
        assert_eq!(highest_stretch(&[0, 1, 0, 0, 8, 9, 1, 8, 0, 0, 1].map(slot)), 4..8);
    }
}
