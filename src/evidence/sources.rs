//! The files and pipes that were read. Every one is kept until the end, so each takes only a few bytes.

use xxhash_rust::xxh3::xxh3_64;

use crate::memory::{Shelf, Weigh};
use crate::model::{Stamp, Timestamp};

/// Compressed, which holds the paths of some 300,000 logs.
pub(crate) const MEMORY_FOR_NAMES: usize = 8 << 20;

/// Sources are numbered from 0, in the order that they are added.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources {
    names: Shelf<String>,
    /// Some came after the names had filled their memory, and are known by number.
    pub has_unnamed: bool,
    lines: Vec<u64>,
    is_copy: Vec<bool>,
    /// Copies excluded.
    bytes: u64,
    /// The latest that a file was.
    pub modified: Option<Timestamp>,
}

impl Sources {
    pub fn add(&mut self, name: String, modified: Option<Timestamp>) {
        if self.names.weight() < MEMORY_FOR_NAMES {
            self.names.push(name);
        } else {
            self.has_unnamed = true;
        }
        self.lines.push(0);
        self.is_copy.push(false);
        self.modified = self.modified.max(modified.filter(|time| Stamp::unix(time.0).is_some()));
    }

    pub fn count(&mut self, source: u32, lines: u64, bytes: u64) {
        self.lines.get_mut(source as usize).into_iter().for_each(|known| *known += lines);
        self.bytes += bytes;
    }

    /// Takes it out of the totals. `bytes` are all that were counted for it.
    pub fn mark_as_copy(&mut self, source: u32, bytes: u64) {
        self.is_copy.get_mut(source as usize).into_iter().for_each(|is_copy| *is_copy = true);
        self.bytes -= bytes;
    }

    pub fn name(&self, source: u32) -> String {
        self.names.get(source as usize).unwrap_or_else(|| format!("file {}", u64::from(source) + 1))
    }

    pub fn lines_in(&self, source: u32) -> u64 {
        self.lines.get(source as usize).copied().unwrap_or(0)
    }

    pub fn total_bytes(&self) -> u64 {
        self.bytes
    }

    pub fn total_lines(&self) -> u64 {
        self.lines.iter().zip(&self.is_copy).filter(|(_, is_copy)| !**is_copy).map(|(lines, _)| lines).sum()
    }

    /// A followed file is a new source after each rotation, and still one file.
    pub fn total_files(&self) -> u64 {
        let mut are_copies = self.is_copy.iter();
        let named = self.names.iter().zip(&mut are_copies).filter(|(_, is_copy)| !**is_copy);
        let mut hashes: Vec<_> = named.map(|(name, _)| xxh3_64(name.as_bytes())).collect();
        hashes.sort_unstable();
        hashes.dedup();
        (hashes.len() + are_copies.filter(|is_copy| !**is_copy).count()) as u64
    }
}

impl Weigh for Sources {
    fn weight(&self) -> usize {
        self.names.weight() + size_of_val(&self.lines[..]) + size_of_val(&self.is_copy[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_past_the_memory_for_names_are_numbered_and_still_counted() {
        let (mut sources, mut count) = (Sources::default(), 0);
        let noise = |seed: u32| -> String {
            (0..256_u32)
                .map(|part| format!("{:x}", xxh3_64([seed, part].map(u32::to_le_bytes).as_flattened())))
                .collect()
        };
        while !sources.has_unnamed {
            sources.add(noise(count), None);
            sources.count(count, 2, 10);
            count += 1;
        }
        sources.mark_as_copy(1, 10);
        assert_eq!([sources.name(0), sources.name(count - 1)], [noise(0), format!("file {count}")]);
        let originals = u64::from(count - 1);
        assert_eq!(
            [sources.total_files(), sources.total_lines(), sources.total_bytes()],
            [1, 2, 10].map(|n| n * originals)
        );
    }
}
