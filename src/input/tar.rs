//! Walks the files of a tar without unpacking them.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read};

use super::decompress::Expanded;
use super::limits::LONGEST_ENTRY;
use super::walker::{Item, LINK, Walker};
use crate::model::{Stamp, Timestamp};

const BLOCK: u64 = 512;

impl Walker<'_> {
    pub(super) fn tar(&mut self, item: &Item, stream: &mut dyn Read) -> io::Result<()> {
        let (allowance, failed) = (Cell::new(LONGEST_ENTRY), Cell::new(false));
        let mut archive = tar::Archive::new(TarStream { stream, allowance: &allowance, failed: &failed });
        // Reads on through joined archives, and up to the compressor's checksum.
        archive.set_ignore_zeros(true);
        for entry in archive.entries()? {
            let damaged = |error| if failed.get() { error } else { io::Error::other("damaged tar data; read in part") };
            let entry = entry.map_err(damaged)?;
            self.usage.count_member()?;
            allowance.set(u64::MAX);
            let (kind, size) = (entry.header().entry_type(), entry.size());
            let seconds = entry.header().mtime().ok().and_then(|seconds| i64::try_from(seconds).ok());
            let modified = seconds.and_then(Stamp::unix).map(|stamp| Timestamp(stamp.seconds));
            let member = item.member(&entry.path_bytes(), modified);
            let mut content = Whole(entry.take(size));
            if kind.is_gnu_sparse() {
                // Its holes come from nowhere, so they count as expansion.
                let mut content = Expanded::new("tar", &mut content, self.usage.clone());
                self.member(&member, &mut content);
                self.drain(&mut content)?;
            } else if kind.is_symlink() || kind.is_hard_link() {
                self.skip(&member, LINK, false);
            } else if size > 0 && (kind.is_file() || kind.is_contiguous()) {
                self.neighbours.add(&member.path);
                self.member(&member, &mut content);
            }
            self.drain(&mut content)?;
            if self.visitor.cancelled() {
                return Ok(());
            }
            allowance.set(LONGEST_ENTRY);
        }
        // A whole tar ends with blocks of zeros. The padding of its last file is less than a block.
        if LONGEST_ENTRY - allowance.get() < BLOCK {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(())
    }

    pub(super) fn drain(&self, stream: &mut dyn Read) -> io::Result<()> {
        while !self.visitor.cancelled() && io::copy(&mut stream.take(1 << 20), &mut io::sink())? > 0 {}
        Ok(())
    }
}

/// Fails if the stream ends before its stated size.
pub(super) struct Whole<R>(pub io::Take<R>);

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.0.read(out)? {
            0 if self.0.limit() > 0 && !out.is_empty() => Err(ErrorKind::UnexpectedEof.into()),
            count => Ok(count),
        }
    }
}

/// Bounds what the tar crate reads between files, since it keeps extended headers in memory however long they are.
/// Also tells the stream's errors from the crate's.
struct TarStream<'a> {
    stream: &'a mut dyn Read,
    allowance: &'a Cell<u64>,
    failed: &'a Cell<bool>,
}

impl Read for TarStream<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(out).inspect_err(|_| self.failed.set(true))?;
        let left = self.allowance.get().checked_sub(count as u64).ok_or(ErrorKind::InvalidData)?;
        self.allowance.set(left);
        Ok(count)
    }
}
