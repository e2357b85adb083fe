//! Holds everything that is tallied to one budget: past it, the heaviest part gives way.

use super::Tally;
use crate::memory::Weigh;

#[derive(Clone, Copy)]
enum Part {
    Cells,
    Templates,
    Streams,
    LastErrors,
    Facts,
}

impl Part {
    const ALL: [Self; 5] = [Self::Cells, Self::Templates, Self::Streams, Self::LastErrors, Self::Facts];
}

impl Tally {
    /// Of what it could give up.
    fn weight_of(&self, part: Part) -> usize {
        match part {
            Part::Cells => self.cells.weight(),
            Part::Templates => self.templates.weight(),
            Part::Streams => self.streams.weight(),
            Part::LastErrors => self.last_errors.weight(),
            Part::Facts => self.facts.weight(),
        }
    }

    /// Each does what it would past its own limit.
    fn shrink(&mut self, part: Part) {
        match part {
            Part::Cells => self.cells.shrink(),
            Part::Templates => self.templates.shrink(),
            Part::Streams => self.streams.shrink(),
            Part::LastErrors => {
                (0..self.last_errors.len().div_ceil(4)).for_each(|_| drop(self.last_errors.pop_first()))
            }
            Part::Facts => self.facts.shrink(),
        }
    }
}

impl Weigh for Tally {
    fn weight(&self) -> usize {
        Part::ALL.into_iter().map(|part| self.weight_of(part)).sum::<usize>() + self.cells.folded_weight()
    }
}

/// Shrinks the tallies until together they weigh no more than `room`, or have nothing left to give.
/// Returns whether any had to.
pub(crate) fn fit(tallies: &mut [&mut Tally], room: usize) -> bool {
    let mut has_shrunk = false;
    while tallies.iter().map(|tally| tally.weight()).sum::<usize>() > room {
        let parts = (0..tallies.len()).flat_map(|index| Part::ALL.map(|part| (index, part)));
        let weighed = parts.map(|(index, part)| (tallies[index].weight_of(part), index, part));
        let Some((1.., index, part)) = weighed.max_by_key(|(weight, ..)| *weight) else { break };
        tallies[index].shrink(part);
        has_shrunk = true;
    }
    has_shrunk
}
