//! Holds everything that is tallied to one budget: past it, the heaviest part gives way.

use super::Tally;
use crate::memory::Weigh;

#[derive(Clone, Copy)]
enum Part {
    Cells,
    Templates,
    Streams,
    LastErrors,
}

impl Part {
    const ALL: [Self; 4] = [Self::Cells, Self::Templates, Self::Streams, Self::LastErrors];
}

impl Tally {
    /// Of what it could give up.
    fn weight_of(&self, part: Part) -> usize {
        match part {
            Part::Cells => self.cells.weight(),
            Part::Templates => self.templates.weight(),
            Part::Streams => self.streams.weight(),
            Part::LastErrors => self.last_errors.weight(),
        }
    }

    fn shrink(&mut self, part: Part) {
        match part {
            Part::Cells => self.cells.shrink(),
            Part::Templates => self.templates.shrink(),
            Part::Streams => self.streams.shrink(),
            Part::LastErrors => {
                (0..self.last_errors.len().div_ceil(4)).for_each(|_| drop(self.last_errors.pop_first()))
            }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::correlate::Scanned;
    use crate::evidence::Scope;
    use crate::scan::Pass;
    use crate::{Input, ScanOptions, Signatures};

    fn counts(tally: &Tally) -> [u64; 2] {
        let of_templates: u64 = tally.templates.clustered().iter().map(|(_, template)| template.count).sum();
        [tally.cells.sorted().iter().map(|cell| cell.count).sum(), of_templates + tally.templates.dropped]
    }

    #[test]
    fn every_part_gives_way_in_turn_and_counts_stay_exact() {
        let output = |number: u32| {
            let word: String = number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a')).collect();
            format!(
                "$ kubectl logs {word}\nflag provided but not defined: -x\nERROR {word} {word} {word} is odd\n\
                 $ kubectl get pods\nNAME   READY   STATUS    RESTARTS   AGE\n{word}   1/1     Running   0   3h\n"
            )
        };
        let text: String = (100..400).map(output).collect();
        let input = Input::Reader { name: "-".into(), reader: Box::new(std::io::Cursor::new(text)) };
        let pass = Pass { index: &Signatures::built_in().index, options: &ScanOptions::default() };
        let Scanned { mut tally, .. } = pass.run(vec![input], &Scope::default(), &mut ()).unwrap();
        assert!(Part::ALL.into_iter().all(|part| tally.weight_of(part) > 0));
        let whole = tally.weight();
        assert!(!fit(&mut [&mut tally], whole));
        for room in [whole - 1, whole / 2, whole / 20] {
            assert!(fit(&mut [&mut tally], room));
            assert!((room / 2..=room).contains(&tally.weight()), "{} of {room}", tally.weight());
            assert_eq!(counts(&tally), [300, 300]);
        }
        fit(&mut [&mut tally], 0);
        assert_eq!((tally.weight(), counts(&tally)), (tally.cells.folded_weight(), [300, 300]));
    }
}
