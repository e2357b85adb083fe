//! Tails files and folders through rotation and truncation.

mod tail;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::layout::Neighbours;
use super::limits::Limits;
use super::listing::{FileId, Listed, Listing};
use super::peek::Peek;
use super::sniff::{self, Content};
use super::walker::{self, Item, Walker};
use super::{SourceInfo, Visitor, cause, export, relevance};
use crate::model::report::Skipped;
use tail::{Tail, is_rotated_name};

/// Polls for which a file that has gone is still read, since its writer may not have let go of it.
const GRACE_POLLS: u32 = 10;
const GREW_AFTER_READING: &str =
    "changed after it was read, but an export or UTF-16 file cannot be followed; pipe it in instead";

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
    /// The size at which a log that cannot be tailed, such as an export, was read.
    read_once: HashMap<FileId, u64>,
    reported: Vec<Skipped>,
    next_index: usize,
    started: bool,
}

impl Follower {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self {
            paths,
            tails: BTreeMap::new(),
            finished: HashSet::new(),
            waiting: HashMap::new(),
            read_once: HashMap::new(),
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
        self.read_once.retain(|id, _| present.contains(id));
        for file in &files {
            if self.read_once.get(&file.id).is_some_and(|size| *size != file.size) {
                self.read_once.remove(&file.id);
                report(&file.path, &io::Error::other(GREW_AFTER_READING), sink);
            }
        }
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
            let result = tail.read(path, sink).and_then(|behind| match successor {
                Some(successor) if !behind && !retired => {
                    self.finished.insert(tail.id);
                    tail.switch_to(File::open(path)?, successor.id, sink);
                    tail.read(path, sink)
                }
                _ => Ok(behind),
            });
            self.finished.extend(tail.copies_read.drain(..));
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
        let is_log = listed.named || relevance::by_content(&item.path, peek.head(), &info).is_none();
        let is_export = content == Content::Text && export::detect(&mut peek, &info).is_some();
        if content == Content::Text && is_log && !info.structured && !is_export {
            let (index, id) = (self.next_index, listed.id);
            self.next_index += 1;
            sink.opened(index, info);
            let tail = Tail::new(index, file, id);
            // An error comes again, and is reported, at the next poll.
            return Ok(self.tails.entry(listed.path.clone()).or_insert(tail).read(&listed.path, sink).unwrap_or(false));
        }
        if !self.started || self.waiting.insert(listed.id, listed.size) == Some(listed.size) {
            self.finished.insert(listed.id);
            if is_export || matches!(content, Content::Utf16(_)) {
                self.read_once.insert(listed.id, listed.size);
            }
            Walker::new(Limits::default(), sink, None, Neighbours::default()).file(listed);
        }
        Ok(false)
    }

    /// Whether rotation made this file out of one that is being tailed, by compressing or copying it.
    fn is_rotated_copy(&self, path: &Path, head: &[u8], content: Content) -> bool {
        self.tails.iter().any(|(tailed, tail)| {
            is_rotated_name(path, tailed) && (matches!(content, Content::Compressed(_)) || tail.is_copied_in(head))
        })
    }
}

fn report(path: &Path, error: &io::Error, sink: &mut dyn Sink) {
    sink.skipped(Skipped { source: path.display().to_string(), reason: cause(error), incomplete: true });
}
