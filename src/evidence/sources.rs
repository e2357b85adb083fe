//! The files and pipes that were read.

use foldhash::{HashMap, HashSet};

use crate::model::{Stamp, Timestamp};

#[derive(Clone, Debug)]
struct Source {
    name: String,
    lines: u64,
    bytes: u64,
    is_copy: bool,
    in_snapshot: bool,
}

/// Sources are numbered from 0, in the order that they are added.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources {
    all: Vec<Source>,
    /// The latest time at which a file was modified.
    pub modified: Option<Timestamp>,
}

impl Sources {
    pub fn add(&mut self, name: String, modified: Option<Timestamp>, in_snapshot: bool) {
        self.all.push(Source { name, lines: 0, bytes: 0, is_copy: false, in_snapshot });
        self.modified = self.modified.max(modified.filter(|time| Stamp::unix(time.0).is_some()));
    }

    pub fn count(&mut self, source: u32, lines: u64, bytes: u64) {
        if let Some(source) = self.all.get_mut(source as usize) {
            source.lines += lines;
            source.bytes += bytes;
        }
    }

    /// Takes it out of the totals.
    pub fn mark_as_copy(&mut self, source: u32) {
        if let Some(source) = self.all.get_mut(source as usize) {
            source.is_copy = true;
        }
    }

    /// Whether it was read, and is no copy.
    pub fn counts(&self, source: u32) -> bool {
        self.all.get(source as usize).is_some_and(|source| !source.is_copy)
    }

    pub fn last_number(&self) -> u32 {
        self.all.len().saturating_sub(1) as u32
    }

    /// With `/` between the parts of each name, on any system.
    pub fn numbers_by_name(&self) -> HashMap<String, u32> {
        self.all.iter().map(|source| source.name.replace('\\', "/")).zip(0..).collect()
    }

    pub fn name(&self, source: u32) -> String {
        self.all.get(source as usize).map(|source| source.name.clone()).unwrap_or_default()
    }

    /// Whether its place shows it to be part of a collector's bundle.
    pub fn in_snapshot(&self, source: u32) -> bool {
        self.all.get(source as usize).is_some_and(|source| source.in_snapshot)
    }

    pub fn has_snapshot(&self) -> bool {
        self.all.iter().any(|source| source.in_snapshot)
    }

    fn originals(&self) -> impl Iterator<Item = &Source> {
        self.all.iter().filter(|source| !source.is_copy)
    }

    pub fn total_bytes(&self) -> u64 {
        self.originals().map(|source| source.bytes).sum()
    }

    pub fn total_lines(&self) -> u64 {
        self.originals().map(|source| source.lines).sum()
    }

    /// A followed file is a new source after each rotation, and still one file.
    pub fn total_files(&self) -> u64 {
        self.originals().map(|source| &source.name).collect::<HashSet<_>>().len() as u64
    }
}
