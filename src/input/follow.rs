//! Tails files and folders through rotation and truncation.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::layout::Neighbours;
use super::limits::Limits;
use super::listing::{FileId, Listed, Listing};
use super::peek::Peek;
use super::sniff::{self, Content};
use super::walker::{self, Item, Walker};
use super::{SourceInfo, Visitor, cause, export, relevance};
use crate::model::report::Skipped;

/// What one file may hand over in one poll, so that a busy one cannot starve the rest.
const BYTES_PER_POLL: u64 = 1 << 20;
/// The first bytes of a file, by which it is known again after truncation or copying.
const FINGERPRINT: u64 = 256;
/// Polls for which a file that has gone is still read, since its writer may not have let go of it.
const GRACE_POLLS: u32 = 10;

/// Receives what a [`Follower`] finds. Files that cannot be tailed, such as compressed ones, go to the [`Visitor`].
pub(crate) trait Sink: Visitor {
    /// Comes before any bytes of this index. Indexes count up from 0 and are not reused.
    fn opened(&mut self, index: usize, info: SourceInfo);
    /// New bytes, which may end within a line or character.
    fn appended(&mut self, index: usize, bytes: &[u8]);
    /// The file was rotated or truncated: its last line is over, and the next bytes are line 1.
    fn restarted(&mut self, index: usize);
    /// The file was removed: its last line is over, and the index will not come again.
    fn closed(&mut self, index: usize);
}

/// Reads files from their start, then whatever is added to them.
pub(crate) struct Follower {
    paths: Vec<PathBuf>,
    tails: BTreeMap<PathBuf, Tail>,
    /// Files that need no more reading, for as long as they exist.
    finished: HashSet<FileId>,
    /// The last size of files that are read once, when they have stopped growing.
    waiting: HashMap<FileId, u64>,
    reported: Vec<Skipped>,
    next_index: usize,
    started: bool,
}

struct Tail {
    index: usize,
    file: File,
    id: FileId,
    offset: u64,
    head: Vec<u8>,
    /// The head before the last restart.
    former_head: Vec<u8>,
    polls_gone: u32,
}

impl Follower {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self {
            paths,
            tails: BTreeMap::new(),
            finished: HashSet::new(),
            waiting: HashMap::new(),
            reported: Vec::new(),
            next_index: 0,
            started: false,
        }
    }

    /// Hands over what is new. True if more is waiting, so that the caller should poll again without a pause.
    pub fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        let Listing { files, mut skipped } = Listing::of(&self.paths, Limits::default().files);
        skipped.sort();
        // A path is missing for a moment in every rotation.
        skipped.retain(|skipped| !self.tails.contains_key(Path::new(&skipped.source)));
        for new in skipped.iter().filter(|skipped| self.reported.binary_search(skipped).is_err()) {
            sink.skipped(new.clone());
        }
        self.reported = skipped;

        let present: HashSet<_> = files.iter().map(|file| file.id).collect();
        // A file in a folder that could not be listed may still be there, and must not be read a second time.
        let is_cut = self.reported.iter().any(|skipped| skipped.incomplete && Path::new(&skipped.source).is_dir());
        self.finished.retain(|id| is_cut || present.contains(id));
        self.waiting.retain(|id, _| present.contains(id));
        let mut more = self.read_tails(&files, &present, is_cut, sink);

        let tailed: HashSet<_> = self.tails.values().map(|tail| tail.id).collect();
        let mut neighbours = None;
        let is_known = |file: &Listed| {
            tailed.contains(&file.id) || self.finished.contains(&file.id) || self.tails.contains_key(&file.path)
        };
        let new: Vec<_> = files.iter().filter(|file| !is_known(file) && (!file.regular || file.size > 0)).collect();
        for file in new {
            if sink.cancelled() {
                break;
            }
            let neighbours = neighbours.get_or_insert_with(|| walker::neighbours(&files));
            match self.start_reading(file, neighbours, sink) {
                Ok(behind) => more |= behind,
                Err(error) => {
                    self.finished.insert(file.id);
                    report(&file.path, &error, sink);
                }
            }
        }
        self.started = true;
        more
    }

    fn read_tails(&mut self, files: &[Listed], present: &HashSet<FileId>, is_cut: bool, sink: &mut dyn Sink) -> bool {
        let mut more = false;
        let tailed: HashMap<_, _> = self.tails.iter().map(|(path, tail)| (tail.id, path.clone())).collect();
        self.tails.retain(|path, tail| {
            let at_path = files.binary_search_by(|file| file.path.cmp(path)).ok().and_then(|at| files.get(at));
            // Until the new file has something in it, the writer may still be on the old one.
            let successor = at_path.filter(|file| file.id != tail.id && file.size > 0 && file.regular);
            // What arrives at `app.log.1` is the old `app.log`, not new text.
            let retired = successor.is_some_and(|file| {
                tailed.contains_key(&file.id)
                    || self.finished.contains(&file.id)
                    || tailed.values().any(|original| is_rotated_name(path, original))
            });
            let result = tail.read(sink).and_then(|behind| match successor {
                Some(successor) if !behind && !retired => {
                    self.finished.insert(tail.id);
                    (tail.file, tail.id) = (File::open(path)?, successor.id);
                    tail.restart(sink);
                    tail.read(sink)
                }
                _ => Ok(behind),
            });
            let behind = matches!(result, Ok(true));
            more |= behind;
            let exists = at_path.is_some() || present.contains(&tail.id) || (is_cut && path.exists());
            tail.polls_gone = if exists || behind { 0 } else { tail.polls_gone + 1 };
            if let Err(error) = &result {
                report(path, error, sink);
            }
            let keep = behind || (result.is_ok() && !retired && tail.polls_gone <= GRACE_POLLS);
            if !keep {
                self.finished.insert(tail.id);
                sink.closed(tail.index);
            }
            keep
        });
        more
    }

    /// Starts on a file that has not been seen before. True if more of it is waiting.
    fn start_reading(&mut self, listed: &Listed, neighbours: &Neighbours, sink: &mut dyn Sink) -> io::Result<bool> {
        if !listed.regular {
            return Err(io::Error::other("a pipe cannot be followed; it is read live without --follow"));
        }
        let item = Item::of(listed);
        if let Some(why) = item.passed_over(neighbours) {
            self.finished.insert(listed.id);
            sink.skipped(Skipped { source: item.name, reason: why.reason.into(), incomplete: why.incomplete });
            return Ok(false);
        }
        let file = File::open(&listed.path)?;
        let mut peek = Peek::new(&file);
        peek.fill_until(|head| head.len() >= sniff::HEAD);
        let content = sniff::content(peek.head());
        if self.started && self.is_rotated_copy(&listed.path, peek.head(), content) {
            self.finished.insert(listed.id);
            return Ok(false);
        }
        let info = item.info(peek.head(), neighbours);
        let is_log = listed.named || relevance::by_content(&item.path, peek.head()).is_none();
        let is_tailable =
            content == Content::Text && is_log && !info.structured && export::detect(&mut peek, &info).is_none();
        if is_tailable {
            let (index, id) = (self.next_index, listed.id);
            self.next_index += 1;
            sink.opened(index, info);
            let tail = Tail { index, file, id, offset: 0, head: Vec::new(), former_head: Vec::new(), polls_gone: 0 };
            // An error comes again, and is reported, at the next poll.
            return Ok(self.tails.entry(listed.path.clone()).or_insert(tail).read(sink).unwrap_or(false));
        }
        if !self.started || self.waiting.insert(listed.id, listed.size) == Some(listed.size) {
            self.finished.insert(listed.id);
            Walker::new(Limits::default(), sink, None, Neighbours::default()).file(listed);
        }
        Ok(false)
    }

    /// Whether rotation made this file out of one that is being tailed, by compressing or copying it.
    fn is_rotated_copy(&self, path: &Path, head: &[u8], content: Content) -> bool {
        self.tails.iter().any(|(tailed, tail)| {
            let same = |known: &[u8]| !known.is_empty() && known.iter().zip(head).all(|(a, b)| a == b);
            is_rotated_name(path, tailed)
                && (matches!(content, Content::Compressed(_)) || same(&tail.head) || same(&tail.former_head))
        })
    }
}

impl Tail {
    /// True if there is more than one poll may take.
    fn read(&mut self, sink: &mut dyn Sink) -> io::Result<bool> {
        let size = self.file.metadata()?.len();
        let head = self.bytes(0, FINGERPRINT)?;
        // A file can be truncated and grow past its old size between two polls.
        if size < self.offset || !head.starts_with(&self.head) {
            self.restart(sink);
        }
        self.head = head;
        let bytes = self.bytes(self.offset, size.saturating_sub(self.offset).min(BYTES_PER_POLL))?;
        let text = bytes.strip_prefix(sniff::UTF8_BOM).filter(|_| self.offset == 0).unwrap_or(&bytes);
        // A writer that does not append leaves a hole where the truncated text was.
        let text = &text[text.iter().take_while(|byte| **byte == 0).count()..];
        if !text.is_empty() {
            sink.appended(self.index, text);
        }
        self.offset += bytes.len() as u64;
        Ok(!bytes.is_empty() && self.offset < size)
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

/// Whether `path` is `original` with a number or date after it.
fn is_rotated_name(path: &Path, original: &Path) -> bool {
    let suffix = path.as_os_str().as_encoded_bytes().strip_prefix(original.as_os_str().as_encoded_bytes());
    matches!(suffix, Some([b'.' | b'-' | b'_', b'0'..=b'9', ..]))
}

fn report(path: &Path, error: &io::Error, sink: &mut dyn Sink) {
    sink.skipped(Skipped { source: path.display().to_string(), reason: cause(error), incomplete: true });
}
