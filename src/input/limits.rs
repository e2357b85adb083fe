//! The limits on input, and the counting of bytes for them and for the progress bar.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::refusal;

/// One entry of an export, or the headers of one file in a tar. Either is held in memory whole.
pub(super) const LONGEST_ENTRY: u64 = 16 << 20;
/// Logs compress some 10 to 100 times.
const MOST_EXPANSION: u64 = 2000;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// Layers of compression and archives; a `.tar.gz` is two.
    pub depth: usize,
    /// Bytes that any input may expand to, before [`MOST_EXPANSION`] applies.
    pub free_expansion: u64,
    /// Files and folders in all folders, and files in one input's archives.
    pub files: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 12, free_expansion: 1 << 30, files: 1_000_000 }
    }
}

/// What has been read of one file on disk or one pipe, with all that is inside it.
pub(super) struct Usage {
    limits: Limits,
    size: Option<u64>,
    /// Stored bytes read of all inputs.
    done: Arc<AtomicU64>,
    stored: Cell<u64>,
    /// Summed over the layers.
    expanded: Cell<u64>,
    members: Cell<usize>,
}

impl Usage {
    pub fn new(limits: Limits, size: Option<u64>, done: Arc<AtomicU64>) -> Rc<Self> {
        let (stored, expanded, members) = Default::default();
        Rc::new(Self { limits, size, done, stored, expanded, members })
    }

    /// Never counts past the file's size, since a zip can have the same bytes read many times.
    fn count_stored(&self, count: u64) {
        let count = count.min(self.size.map_or(u64::MAX, |size| size - self.stored.get()));
        self.stored.set(self.stored.get() + count);
        self.done.fetch_add(count, Ordering::Relaxed);
    }

    /// Counts what was left unread as done.
    pub fn finish(&self) {
        self.count_stored(self.size.unwrap_or(0));
    }

    pub fn count_expanded(&self, count: u64) -> io::Result<()> {
        let allowed = self.stored.get().saturating_mul(MOST_EXPANSION).saturating_add(self.limits.free_expansion);
        self.expanded.set(self.expanded.get().saturating_add(count));
        if self.expanded.get() > allowed {
            return Err(refusal(format!(
                "expands over {MOST_EXPANSION} times, like a decompression bomb; read in part"
            )));
        }
        Ok(())
    }

    /// Fails when the archive should end here.
    pub fn count_member(&self) -> io::Result<()> {
        self.members.set(self.members.get() + 1);
        if self.members.get() > self.limits.files {
            return Err(refusal(format!("holds over {} files; read in part", self.limits.files)));
        }
        self.count_expanded(0)
    }
}

/// An input as stored, counted as it is read.
pub(super) struct Stored<R>(pub R, pub Rc<Usage>);

impl<R: Read> Read for Stored<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).inspect(|count| self.1.count_stored(*count as u64))
    }
}

impl<R: Seek> Seek for Stored<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
