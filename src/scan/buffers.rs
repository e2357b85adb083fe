//! Hands the buffers of scanned chunks back to the threads that read.

use crossbeam_channel::{Receiver, Sender, bounded};

use super::chunker::READ_SIZE;

/// A thread keeps this many for itself, since they are in its core's cache.
const MOST_OWN: usize = 3;

/// One thread's supply.
pub(super) struct Buffers {
    home: Sender<Vec<u8>>,
    own: Receiver<Vec<u8>>,
    common: Receiver<Vec<u8>>,
    chunk_size: usize,
}

impl Buffers {
    pub fn new(common: Receiver<Vec<u8>>, chunk_size: usize) -> Self {
        let (home, own) = bounded(MOST_OWN);
        Self { home, own, common, chunk_size }
    }

    /// Where to send one back.
    pub fn home(&self) -> Sender<Vec<u8>> {
        self.home.clone()
    }

    /// Large enough never to grow, unless a line is very long.
    pub fn take(&self) -> Vec<u8> {
        let new = |_| Vec::with_capacity(self.chunk_size + READ_SIZE.min(self.chunk_size));
        self.own.try_recv().or_else(|_| self.common.try_recv()).unwrap_or_else(new)
    }
}
