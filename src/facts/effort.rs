//! Bounds the work of comparing objects, which can grow with the square of their number.
//!
//! It counts steps rather than time, so that the result is the same on every machine.

use std::cell::Cell;

/// What each kind of comparison may take, which is a few seconds at most.
const MOST_STEPS: usize = 20_000_000;
/// A step is one look at an object. Finding one by name takes about this many.
pub(super) const LOOKUP: usize = 8;

#[derive(Clone, Debug, Default)]
pub(super) struct Effort {
    steps: Cell<usize>,
}

impl Effort {
    pub fn restart(&self) {
        self.steps.set(0);
    }

    pub fn spend(&self, steps: usize) {
        self.steps.update(|spent| spent.saturating_add(steps));
    }

    /// Spends a step on each item, and ends early when none are left. Only for joins, which then discard their result.
    pub fn limit<I: Iterator + Clone>(&self, items: I) -> impl Iterator<Item = I::Item> + Clone {
        items.inspect(|_| self.spend(1)).take_while(|_| !self.is_spent())
    }

    pub fn is_spent(&self) -> bool {
        self.steps.get() > MOST_STEPS
    }
}
