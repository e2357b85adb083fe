//! Finds the sources that are copies of earlier ones.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use xxhash_rust::xxh3::xxh3_64;

use crate::model::Origin;

/// Thousands of replicas may log the same text, so a source is compared with only this many of the latest.
const MOST_COMPARED: usize = 64;

/// Hashes of the names that a source's path gives.
#[derive(Clone, Copy)]
pub(super) struct Writer([Option<NonZeroU32>; 4]);

impl Writer {
    pub fn of(origin: &Origin) -> Self {
        let names = [&origin.pod, &origin.namespace, &origin.container, &origin.node];
        Self(names.map(|name| NonZeroU32::new(xxh3_64(name.as_ref()?.as_bytes()) as u32 | 1)))
    }

    fn may_be(self, other: Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a.is_none() || b.is_none() || a == b)
    }
}

/// By the digest of their content, and their number.
#[derive(Default)]
pub(super) struct Originals(BTreeMap<(u64, u32), Writer>);

impl Originals {
    /// Returns the source that this is a copy of, or else adds it. Two pods that logged the same thing are not copies.
    pub fn find_or_add(&mut self, source: u32, digest: u64, writer: Writer) -> Option<u32> {
        let mut alike = self.0.range((digest, 0)..=(digest, u32::MAX)).rev().take(MOST_COMPARED);
        let original = alike.find(|(_, earlier)| earlier.may_be(writer)).map(|((_, earlier), _)| *earlier);
        if original.is_none() {
            self.0.insert((digest, source), writer);
        }
        original
    }
}
