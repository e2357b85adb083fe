//! Chooses which followed file lets go of its unfinished text, when all of them hold too much.

use std::collections::VecDeque;

/// A file may hold this much whatever the others do.
pub(super) const FREE_SHARE: usize = 2 << 10;
const MOST_HELD: usize = 8 << 20;

/// Files that hold more than their free share, and how much. The one that has been quiet for longest is first.
#[derive(Default)]
pub(super) struct Holders<F>(VecDeque<(F, usize)>);

impl<F: PartialEq> Holders<F> {
    pub fn written(&mut self, file: F, held: usize) {
        self.remove(&file);
        if held > FREE_SHARE {
            self.0.push_back((file, held));
        }
    }

    pub fn remove(&mut self, file: &F) {
        self.0.retain(|(holder, _)| holder != file);
    }

    /// What a quiet file holds is the likeliest to be whole.
    pub fn next_to_let_go(&mut self) -> Option<F> {
        let is_too_much = self.0.iter().map(|(_, held)| held).sum::<usize>() > MOST_HELD;
        is_too_much.then(|| self.0.pop_front()).flatten().map(|(file, _)| file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quietest_of_the_large_holders_lets_go() {
        let mut holders = Holders::default();
        for (file, held) in [("small", FREE_SHARE), ("busy", MOST_HELD), ("quiet", 5000), ("busy", MOST_HELD)] {
            holders.written(file, held);
        }
        assert_eq!([holders.next_to_let_go(), holders.next_to_let_go()], [Some("quiet"), None]);
    }
}
