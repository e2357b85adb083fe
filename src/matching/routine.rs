//! Remembers, by a raw message's shape, that it holds a pattern's literals and yet needs no record.

use foldhash::HashMap;

use super::shape::Shape;
use crate::signature::SignatureId;

/// All are forgotten when there are more.
const MOST_SHAPES: usize = 14_000;

/// What a record below error level comes to, when that does not depend on its time or writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Routine {
    Nothing,
    Harmless(SignatureId),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Known {
    /// Seen once, which does not repay looking, or decided by its digits.
    Unsettled,
    Settled(Option<Routine>),
}

/// One thread's.
#[derive(Debug, Default)]
pub(super) struct Routines(HashMap<Shape, Known>);

impl Routines {
    /// `None` the first time.
    pub fn meet(&mut self, shape: Shape) -> Option<Known> {
        self.0.get(&shape).copied().or_else(|| {
            if self.0.len() >= MOST_SHAPES {
                self.0.clear();
            }
            self.0.insert(shape, Known::Unsettled)
        })
    }

    pub fn settle(&mut self, shape: Shape, routine: Option<Routine>) {
        self.0.insert(shape, Known::Settled(routine));
    }
}
