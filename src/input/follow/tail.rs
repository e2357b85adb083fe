//! Reads what is added to one file, and what `copytruncate` moves out of it before it could be read.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::Sink;
use crate::input::decompress;
use crate::input::limits::{Limits, Stored, Usage};
use crate::input::listing::FileId;
use crate::input::peek::Peek;
use crate::input::sniff::{self, Content};
use crate::model::report::Skipped;

/// What one file may hand over in one poll, so that a busy one cannot starve the rest.
const BYTES_PER_POLL: u64 = 1 << 20;
/// The first bytes of a file, by which it is known again after truncation or copying.
const FINGERPRINT: usize = 256;
const LINES_MAY_BE_LOST: &str =
    "truncated while it was followed, and no whole copy lies beside it; lines written just before may be missing";

pub(super) struct Tail {
    pub index: usize,
    pub id: FileId,
    /// For how many polls its path has been missing.
    pub polls_gone: u32,
    /// Copies that were read in its place, which the follower takes so as not to read them again.
    pub copies_read: Vec<FileId>,
    file: File,
    offset: u64,
    head: Vec<u8>,
    /// The head before the last restart.
    former_head: Vec<u8>,
    /// As of the last read.
    modified: Option<SystemTime>,
}

impl Tail {
    pub fn new(index: usize, file: File, id: FileId) -> Self {
        let (copies_read, head, former_head) = Default::default();
        Self { index, id, polls_gone: 0, copies_read, file, offset: 0, head, former_head, modified: None }
    }

    /// Goes on with the file that has taken this one's path.
    pub fn switch_to(&mut self, file: File, id: FileId, sink: &mut dyn Sink) {
        (self.file, self.id, self.modified) = (file, id, None);
        self.restart(sink);
    }

    /// Whether a file that starts so is a copy of this one, as it is or was before its last restart.
    pub fn is_copied_in(&self, head: &[u8]) -> bool {
        starts_alike(&self.head, head) || starts_alike(&self.former_head, head)
    }

    /// True if there is more than one poll may take.
    pub fn read(&mut self, path: &Path, sink: &mut dyn Sink) -> io::Result<bool> {
        let metadata = self.file.metadata()?;
        let (size, modified) = (metadata.len(), metadata.modified().ok());
        let head = self.bytes(0, FINGERPRINT as u64)?;
        // A file can be truncated and grow past its old size between two polls.
        let is_truncated = size < self.offset || !head.starts_with(&self.head);
        // An empty one can be filled, copied and truncated between two polls.
        if is_truncated || (self.offset == 0 && self.modified.is_some_and(|seen| Some(seen) != modified)) {
            self.read_copies(path, &head, sink);
        }
        (self.head, self.modified) = (head, modified);
        let bytes = self.bytes(self.offset, size.saturating_sub(self.offset).min(BYTES_PER_POLL))?;
        self.append(&bytes, sink);
        Ok(!bytes.is_empty() && self.offset < size)
    }

    /// Reads the rest of the text from the copies made since the last read, and leaves the tail at a new start.
    fn read_copies(&mut self, path: &Path, new_head: &[u8], sink: &mut dyn Sink) {
        let mut is_whole = true;
        for (_, copy) in copies_since(path, self.modified) {
            is_whole &= self.read_copy(&copy, new_head, sink).is_ok();
        }
        if self.offset > 0 || !is_whole {
            let source = path.display().to_string();
            sink.skipped(Skipped { source, reason: LINES_MAY_BE_LOST.into(), incomplete: true });
        }
        if self.offset > 0 {
            self.restart(sink);
        }
    }

    fn read_copy(&mut self, path: &Path, new_head: &[u8], sink: &mut dyn Sink) -> io::Result<()> {
        let file = File::open(path)?;
        let id = FileId::of(path, &file.metadata()?);
        let mut copy = Peek::new(decompressed(file)?);
        copy.fill_until(|head| head.len() >= FINGERPRINT);
        let head = copy.head().get(..FINGERPRINT).unwrap_or(copy.head()).to_vec();
        let is_unread = match self.offset {
            // Neither the copy from last time, nor one of a file that has yet to be truncated.
            0 => !head.is_empty() && !starts_alike(&self.former_head, &head) && !starts_alike(new_head, &head),
            _ => starts_alike(&self.head, &head),
        };
        if !is_unread {
            return copy.check();
        }
        self.copies_read.push(id);
        self.head = head;
        io::copy(&mut copy.by_ref().take(self.offset), &mut io::sink())?;
        while !sink.cancelled() && (!copy.head().is_empty() || copy.more()) {
            self.append(copy.consume(usize::MAX), sink);
        }
        self.restart(sink);
        copy.check()
    }

    fn append(&mut self, bytes: &[u8], sink: &mut dyn Sink) {
        let text = bytes.strip_prefix(sniff::UTF8_BOM).filter(|_| self.offset == 0).unwrap_or(bytes);
        // A writer that does not append leaves a hole where the truncated text was.
        let text = &text[text.iter().take_while(|byte| **byte == 0).count()..];
        if !text.is_empty() {
            sink.appended(self.index, text);
        }
        self.offset += bytes.len() as u64;
    }

    fn bytes(&mut self, from: u64, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count as usize);
        self.file.seek(SeekFrom::Start(from))?;
        (&self.file).take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn restart(&mut self, sink: &mut dyn Sink) {
        self.offset = 0;
        self.former_head = std::mem::take(&mut self.head);
        sink.restarted(self.index);
    }
}

fn starts_alike(known: &[u8], head: &[u8]) -> bool {
    !known.is_empty() && known.iter().zip(head).all(|(a, b)| a == b)
}

/// Whether `path` is `original` with a number or date after it.
pub(super) fn is_rotated_name(path: &Path, original: &Path) -> bool {
    let suffix = path.as_os_str().as_encoded_bytes().strip_prefix(original.as_os_str().as_encoded_bytes());
    matches!(suffix, Some([b'.' | b'-' | b'_', b'0'..=b'9', ..]))
}

/// Oldest first. They are looked for on disk, since the user may have named the log and not its folder.
fn copies_since(log: &Path, since: Option<SystemTime>) -> Vec<(SystemTime, PathBuf)> {
    let Ok(log) = log.canonicalize() else { return Vec::new() };
    let beside = log.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let rotated = beside.map(|entry| entry.path()).filter(|path| is_rotated_name(path, &log) && path.is_file());
    let dated = rotated.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
    let mut copies: Vec<_> = dated.filter(|(modified, _)| Some(*modified) >= since).collect();
    // Within one tick of the clock, `app.log.2` is older than `app.log.1`.
    copies.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.cmp(&a.1)));
    copies
}

fn decompressed(file: File) -> io::Result<Box<dyn Read>> {
    let usage = Usage::new(Limits::default(), None, Arc::default());
    let mut stored = Peek::new(Stored(file, usage.clone()));
    stored.more();
    Ok(match sniff::content(stored.head()) {
        Content::Compressed(codec) => Box::new(decompress::open(codec, stored, usage)?),
        _ => Box::new(stored),
    })
}
