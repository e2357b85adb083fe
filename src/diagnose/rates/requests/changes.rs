//! Splits a series where the share of its hits changes by more than chance.

use std::ops::Range;

use crate::diagnose::policy::CHANGE_EVIDENCE;
use crate::diagnose::rates::surge::Slot;

/// Consecutive ranges that cover `slots`, each with a steady share. This is binary segmentation.
pub(super) fn steady_parts(slots: &[Slot]) -> Vec<Range<usize>> {
    let (mut parts, mut pending) = (Vec::new(), Vec::from_iter(Some(0..slots.len())));
    while let Some(part) = pending.pop() {
        match clearest_change(&slots[part.clone()]) {
            Some(at) => pending.extend([part.start + at..part.end, part.start..part.start + at]),
            None => parts.push(part),
        }
    }
    parts
}

fn clearest_change(slots: &[Slot]) -> Option<usize> {
    let all = Slot::sum(slots)?;
    let (mut hits, mut lines, unsplit) = (0, 0, log_likelihood(all.hits, all.lines));
    let gains = (1..slots.len()).map(|at| {
        (hits, lines) = (hits + slots[at - 1].hits, lines + slots[at - 1].lines);
        (log_likelihood(hits, lines) + log_likelihood(all.hits - hits, all.lines - lines) - unsplit, at)
    });
    gains.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(gain, _)| *gain >= CHANGE_EVIDENCE).map(|(_, at)| at)
}

/// Of these hits, if each line is one with the same chance.
fn log_likelihood(hits: u64, lines: u64) -> f64 {
    let term = |count: u64| if count == 0 { 0.0 } else { count as f64 * (count as f64 / lines as f64).ln() };
    term(hits) + term(lines - hits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Timestamp;

    fn parts(hits: &[u64]) -> Vec<Range<usize>> {
        let slot = |&hits| Slot { first: Timestamp(0), last: Timestamp(0), lines: 100, hits };
        steady_parts(&Vec::from_iter(hits.iter().map(slot)))
    }

    #[test]
    fn a_surge_is_cut_out_and_noise_is_not() {
        assert_eq!(parts(&[1, 0, 2, 60, 70, 64, 1, 3]), [0..3, 3..6, 6..8]);
        assert_eq!(parts(&[1, 0, 2, 5, 4, 0, 1, 3]).len(), 1);
    }
}
