//! Bounds on what an archive may cost, and the counting that enforces them.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Bombs that one input may hold before the rest of it is given up.
const MAX_BOMBS: u64 = 4;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// Layers of compression and archives; a `.tar.gz` is two.
    pub depth: usize,
    /// Bytes that any input may expand to.
    pub free_expansion: u64,
    /// Further bytes for each stored byte.
    pub ratio: u64,
    /// Files in one input's archives, and in all folders.
    pub files: usize,
    /// Memory for the names in folders that wait to be looked at. The files that were found may take a third as much.
    pub names: usize,
    /// Bytes in the paths of those files, for whoever holds them unpacked.
    pub paths: usize,
    /// Files that are tailed at once.
    pub tails: usize,
    /// The size of a temporary file, for a zip or for files that are set aside.
    pub spool: u64,
    /// Base-2 logarithm of a decoder's window.
    pub window_log: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            depth: 12,
            free_expansion: 1 << 30,
            ratio: 2000,
            files: 250_000,
            names: 48 << 20,
            paths: usize::MAX,
            tails: 4_000,
            spool: 4 << 30,
            window_log: 26,
        }
    }
}

impl Limits {
    /// Followed folders are listed five times a second.
    pub fn for_following() -> Self {
        Self { files: 20_000, names: 12 << 20, paths: 5 << 20, ..Self::default() }
    }
}

/// What one input has used of its limits.
pub(super) struct Budget {
    limits: Limits,
    size: Option<u64>,
    /// Stored bytes read of all inputs.
    done: Arc<AtomicU64>,
    stored: Cell<u64>,
    expanded: Cell<u64>,
    members: Cell<usize>,
    bombs: Cell<u64>,
}

impl Budget {
    pub fn new(limits: Limits, size: Option<u64>, done: Arc<AtomicU64>) -> Rc<Self> {
        let (stored, expanded, members, bombs) = Default::default();
        Rc::new(Self { limits, size, done, stored, expanded, members, bombs })
    }

    /// Never counts past the file's size, since a zip can have the same bytes read many times.
    fn store(&self, count: u64) {
        let count = count.min(self.size.map_or(u64::MAX, |size| size - self.stored.get()));
        self.stored.set(self.stored.get() + count);
        self.done.fetch_add(count, Ordering::Relaxed);
    }

    /// Counts what was left unread as done.
    pub fn finish(&self) {
        self.store(self.size.unwrap_or(0));
    }

    /// Hands the counting of the whole input to a reader that any thread may use.
    pub fn read_again<R>(&self, reader: R) -> Counted<R> {
        let size = self.size.unwrap_or(0);
        Counted { reader, done: self.done.clone(), uncounted: size.saturating_sub(self.stored.replace(size)) }
    }

    pub fn expand(&self, count: u64) -> io::Result<()> {
        let Limits { free_expansion, ratio, .. } = self.limits;
        let allowed = self.stored.get().saturating_mul(ratio).saturating_add(free_expansion);
        self.expanded.set(self.expanded.get().saturating_add(count));
        if self.expanded.get() <= allowed {
            return Ok(());
        }
        // Leaves room for the files that follow the bomb.
        self.expanded.set(allowed - free_expansion / 4);
        self.bombs.set(self.bombs.get() + 1);
        Err(io::Error::other(format!("expands over {ratio} times, like a decompression bomb; read in part")))
    }

    /// Summed over the layers.
    pub fn expanded(&self) -> u64 {
        self.expanded.get()
    }

    pub fn admit_member(&self) -> io::Result<()> {
        self.members.set(self.members.get() + 1);
        if self.members.get() > self.limits.files {
            return Err(io::Error::other(format!("holds over {} files; read in part", self.limits.files)));
        }
        self.check_bombs()
    }

    pub fn check_bombs(&self) -> io::Result<()> {
        if self.bombs.get() >= MAX_BOMBS {
            Err(io::Error::other("holds several decompression bombs; read in part"))
        } else {
            Ok(())
        }
    }
}

/// Adds what it reads to the progress, up to what was still uncounted.
pub(super) struct Counted<R> {
    reader: R,
    done: Arc<AtomicU64>,
    uncounted: u64,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(out)?;
        let new = self.uncounted.min(count as u64);
        self.uncounted -= new;
        self.done.fetch_add(new, Ordering::Relaxed);
        Ok(count)
    }
}

/// An input as stored, counted as it is read.
pub(super) struct Stored<R>(pub R, pub Rc<Budget>);

impl<R: Read> Read for Stored<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).inspect(|count| self.1.store(*count as u64))
    }
}

impl<R: Seek> Seek for Stored<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
