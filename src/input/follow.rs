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
const WINDOWED: [&str; 4] = ["xz", "txz", "zst", "tzst"];
/// Of a decoder beside tailed files: 8 MiB, as for plain `xz`.
const WINDOW_LOG_BESIDE_TAILS: u32 = 23;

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
    pub(super) limits: Limits,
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
            limits: Limits::for_following(),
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
        let listing = Listing::of(&self.paths, &self.limits);
        let (mut files, mut skipped) = (Vec::from_iter(listing.files.iter()), Vec::from_iter(listing.skipped.iter()));
        files.sort_by(|a, b| a.path().cmp(b.path()));
        skipped.sort();
        // A path is missing for a moment in every rotation.
        skipped.retain(|skipped| !self.tails.contains_key(Path::new(&skipped.source)));
        for new in skipped.iter().filter(|skipped| self.reported.binary_search(skipped).is_err()) {
            sink.skipped(new.clone());
        }
        self.reported = skipped;

        let present: HashSet<_> = files.iter().map(|file| file.id).collect();
        // A file that a cut listing leaves out may still be there, and must not be read again when it comes back in.
        self.finished.retain(|id| listing.is_cut || present.contains(id));
        self.waiting.retain(|id, _| present.contains(id));
        let mut more = self.read_tails(&files, &present, listing.is_cut, sink);
        // In a rollout, the logs of new pods come while those of the old ones are in their grace.
        let leaving = self.tails.values().filter(|tail| tail.polls_gone > 0).count();
        let most_tails = self.limits.tails + leaving.min(self.limits.tails.div_ceil(4));

        let tailed: HashSet<_> = self.tails.values().map(|tail| tail.id).collect();
        let mut neighbours = None;
        let is_known = |file: &Listed| {
            tailed.contains(&file.id) || self.finished.contains(&file.id) || self.tails.contains_key(file.path())
        };
        let new = files.iter().filter(|file| !is_known(file) && (!file.regular || file.size > 0));
        // There is room for a wide window only while nothing is tailed, so those that may need one go first.
        let (windowed, others): (Vec<_>, Vec<_>) =
            new.partition(|file| file.path().extension().is_some_and(|end| WINDOWED.iter().any(|known| end == *known)));
        for file in windowed.into_iter().chain(others) {
            if sink.cancelled() {
                break;
            }
            let neighbours = neighbours.get_or_insert_with(|| walker::neighbours(files.iter().cloned()));
            match self.take_up(file, neighbours, self.tails.len() < most_tails, sink) {
                Ok(behind) => more |= behind,
                Err(error) => {
                    self.finished.insert(file.id);
                    report(file.path(), &error, sink);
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
            let at_path = files.binary_search_by(|file| file.path().cmp(path)).ok().and_then(|at| files.get(at));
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
    fn take_up(
        &mut self,
        listed: &Listed,
        neighbours: &Neighbours,
        has_room: bool,
        sink: &mut dyn Sink,
    ) -> io::Result<bool> {
        if !listed.regular {
            return Err(io::Error::other("a pipe cannot be followed; it is read live without --follow"));
        }
        let item = Item::of(listed);
        if let Some(why) = item.passed_over(neighbours) {
            self.finished.insert(listed.id);
            sink.skipped(Skipped { source: item.name, reason: why.reason.into(), incomplete: why.incomplete });
            return Ok(false);
        }
        let file = File::open(listed.path())?;
        let mut peek = Peek::new(&file);
        peek.fill_until(|head| head.len() >= sniff::HEAD);
        let content = sniff::content(peek.head());
        if self.started && self.is_rotated_copy(listed.path(), peek.head(), content) {
            self.finished.insert(listed.id);
            return Ok(false);
        }
        let info = item.info(peek.head(), neighbours);
        let is_log = listed.named || relevance::by_content(&item.path, peek.head()).is_none();
        let is_tailable = content == Content::Text && is_log && !info.structured && export::detect(&mut peek).is_none();
        if is_tailable && has_room {
            let (index, id) = (self.next_index, listed.id);
            self.next_index += 1;
            sink.opened(index, info);
            let tail = Tail { index, file, id, offset: 0, head: Vec::new(), former_head: Vec::new(), polls_gone: 0 };
            // An error comes again, and is reported, at the next poll.
            return Ok(self.tails.entry(listed.path().into()).or_insert(tail).read(sink).unwrap_or(false));
        }
        // A log may never stop growing.
        if is_tailable || !self.started || self.waiting.insert(listed.id, listed.size) == Some(listed.size) {
            self.finished.insert(listed.id);
            let mut limits = Limits::default();
            if !self.tails.is_empty() {
                limits.window_log = WINDOW_LOG_BESIDE_TAILS;
            }
            Walker::new(limits, sink, None, Neighbours::default()).file(listed);
            if is_tailable {
                let reason = format!("{} files are followed already; this one was read once", self.limits.tails);
                sink.skipped(Skipped { source: info.name, reason, incomplete: true });
            }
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
