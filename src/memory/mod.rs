//! Keeps what a scan gathers in little memory, and says how much that is.
//!
//! Weights are worked out from lengths, never asked of the allocator, so they are the same on every run.

mod budget;
mod packed;
mod shelf;
mod weighed_map;

use std::sync::Arc;

pub(crate) use budget::Window;
pub(crate) use packed::Packed;
pub(crate) use shelf::Shelf;
pub(crate) use weighed_map::WeighedMap;

use crate::model::{Location, ObjectRef, Origin};

pub(crate) trait Weigh {
    /// The bytes that it holds beyond its own size.
    fn weight(&self) -> usize;
}

/// What the allocator sets aside for so many bytes.
pub(crate) fn allocation(bytes: usize) -> usize {
    (bytes + bytes / 8).next_multiple_of(16)
}

impl Weigh for () {
    fn weight(&self) -> usize {
        0
    }
}

impl Weigh for u32 {
    fn weight(&self) -> usize {
        0
    }
}

impl Weigh for Location {
    fn weight(&self) -> usize {
        0
    }
}

impl Weigh for String {
    fn weight(&self) -> usize {
        allocation(self.len())
    }
}

impl Weigh for ObjectRef {
    fn weight(&self) -> usize {
        self.kind.weight() + self.namespace.weight() + self.name.weight()
    }
}

impl Weigh for Origin {
    fn weight(&self) -> usize {
        let Self { namespace, pod, container, node, component, release, context, previous: _ } = self;
        [namespace, pod, container, node, component, release, context].into_iter().map(Weigh::weight).sum()
    }
}

impl<T: Weigh> Weigh for Option<T> {
    fn weight(&self) -> usize {
        self.as_ref().map_or(0, T::weight)
    }
}

/// As if nothing else shared it.
impl<T: Weigh> Weigh for Arc<T> {
    fn weight(&self) -> usize {
        allocation(size_of::<T>()) + T::weight(self)
    }
}

impl<A: Weigh, B: Weigh> Weigh for (A, B) {
    fn weight(&self) -> usize {
        self.0.weight() + self.1.weight()
    }
}
