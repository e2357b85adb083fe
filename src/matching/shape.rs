//! A text's shape is the text with every digit made zero. Logs repeat their shapes far more than their lines.

use std::hash::{BuildHasher, Hasher};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::quality::RandomState;
use prefetch_index::prefetch_index;

const BLOCK: usize = 32;
const WAYS: usize = 4;
/// These take 2 MiB.
const BUCKETS: usize = 1 << 16;

/// Stands for a shape and a question about it. The seed is random, so no input can aim at a collision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape(u64);

impl Shape {
    /// Another, whose answer is kept beside this one's.
    pub(super) fn tagged(self, tag: u8) -> Self {
        Self(self.0 ^ u64::from(tag) << 1)
    }
}

/// Answers of yes or no, which all threads share. Newer ones push out older ones.
#[derive(Debug, Default)]
pub(super) struct Shapes {
    seed: RandomState,
    /// Each slot is a shape with the answer for its lowest bit.
    buckets: OnceLock<Box<[Bucket]>>,
}

#[derive(Debug, Default)]
#[repr(align(32))]
struct Bucket([AtomicU64; WAYS]);

/// Gives all digits one value, and every other byte a value of its own, in two SIMD instructions.
fn without_digits(block: &[u8; BLOCK]) -> [u8; BLOCK] {
    let mut masked = *block;
    for byte in &mut masked {
        *byte = byte.wrapping_sub(b'0').max(9);
    }
    masked
}

impl Shapes {
    pub fn of(&self, text: &str, question: u8, buffer: &mut Vec<[u8; BLOCK]>) -> Shape {
        let bytes = text.as_bytes();
        // Only whole blocks compile to SIMD, so the last one overlaps the one before it.
        let last = bytes.last_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; BLOCK];
            padded[..bytes.len()].copy_from_slice(bytes);
            padded
        });
        let blocks = bytes.as_chunks().0;
        if buffer.len() <= blocks.len() {
            buffer.resize(blocks.len() + 1, last);
        }
        for (masked, block) in buffer.iter_mut().zip(blocks) {
            *masked = without_digits(block);
        }
        buffer[blocks.len()] = without_digits(&last);
        self.of_masked(buffer[..=blocks.len()].as_flattened(), bytes.len(), question)
    }

    /// Of a text of this `length`, whose digits have been made alike already.
    #[inline]
    pub fn of_masked(&self, masked: &[u8], length: usize, question: u8) -> Shape {
        let mut hasher = self.seed.build_hasher();
        hasher.write(masked);
        hasher.write_usize(length << 8 | usize::from(question));
        Shape(hasher.finish())
    }

    pub fn of_exactly(&self, text: &str) -> Shape {
        Shape(self.seed.hash_one(text))
    }

    /// Starts remembering answers, which short input is quicker without.
    pub fn start_remembering(&self) {
        // Fresh pages that are read before they are written fault twice, and the second time interrupts every core.
        let written = || std::hint::black_box(Bucket::default());
        self.buckets.get_or_init(|| std::iter::repeat_with(written).take(BUCKETS).collect());
    }

    fn bucket(&self, shape: Shape) -> Option<&[AtomicU64; WAYS]> {
        Some(&self.buckets.get()?.get((shape.0 >> 32) as usize % BUCKETS)?.0)
    }

    /// Brings the answer into the processor's cache.
    #[inline]
    pub fn prefetch(&self, shape: Shape) {
        self.bucket(shape).inspect(|slots| prefetch_index(slots, 0));
    }

    #[inline]
    pub fn answer(&self, shape: Shape) -> Option<bool> {
        // Which slot holds it cannot be predicted, so all are compared without a branch.
        let differences = self.bucket(shape)?.iter().map(|slot| slot.load(Ordering::Relaxed) ^ (shape.0 & !1));
        differences.min().filter(|&least| least <= 1).map(|answer| answer == 1)
    }

    pub fn remember(&self, shape: Shape, answer: bool) {
        let Some(slots) = self.bucket(shape) else { return };
        let free = slots.iter().find(|slot| slot.load(Ordering::Relaxed) == 0);
        let slot = free.unwrap_or(&slots[(shape.0 >> 1) as usize % WAYS]);
        slot.store(shape.0 & !1 | u64::from(answer), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_digits_are_ignored_wherever_they_stand() {
        let shapes = Shapes::default();
        let shape = |text: &[u8]| shapes.of(std::str::from_utf8(text).unwrap(), 0, &mut Vec::new());
        for length in 1..4 * BLOCK {
            let text = vec![b'7'; length];
            assert_ne!(shape(&text), shape(&text[1..]));
            for (at, byte) in (0..length).flat_map(|at| b"/09:\0".map(|byte| (at, byte))) {
                let mut other = text.clone();
                other[at] = byte;
                assert_eq!(shape(&text) == shape(&other), byte.is_ascii_digit(), "{other:?}");
            }
        }
    }
}
