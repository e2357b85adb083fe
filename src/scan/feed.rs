//! The reading thread: walks the inputs and queues their chunks in order.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::chunker::{Chunk, Chunker, READ_SIZE, Totals};
use super::worker::{Job, Outcome};
use crate::input::follow::{self, Follower};
use crate::input::{self, CountedMinute, Input, SourceInfo, Visitor};
use crate::logs::Section;
use crate::model::report::Skipped;

/// Between looks at followed files.
const PAUSE: Duration = Duration::from_millis(200);

/// The section that a source was last known to be in, which a worker assumes is still true.
pub(super) type LatestSection = Arc<Mutex<Section>>;

pub(super) enum Message {
    Open {
        source: u32,
        info: SourceInfo,
        section: LatestSection,
        is_followed: bool,
    },
    /// For the collector to scan itself.
    Chunk(u32, Chunk),
    /// A worker scans it, and will reply here.
    WithWorker(u32, Receiver<Outcome>),
    Close(u32, Totals),
    Skipped(Skipped),
    Counted(SourceInfo, Vec<CountedMinute>),
}

/// What the reading thread and the collector both use.
#[derive(Default)]
pub(super) struct Shared {
    /// The source being read. It is unlocked while a live read blocks, so that the collector can take what has come.
    pub reading: Mutex<Option<(u32, Chunker)>>,
    pub cancelled: AtomicBool,
    pub stored_bytes_read: OnceLock<Arc<AtomicU64>>,
    pub stored_bytes: AtomicU64,
}

/// Ignores poisoning: no update under these locks can be left half done.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Feed {
    pub shared: Arc<Shared>,
    pub ordered: Sender<Message>,
    /// `None` when there are no workers.
    pub jobs: Option<Sender<Job>>,
    pub chunk_size: usize,
    pub sources: u32,
    pub followed: BTreeMap<usize, (u32, SourceInfo, Chunker)>,
    pub scratch: Vec<u8>,
}

impl Feed {
    pub fn run(mut self, inputs: Vec<Input>, follow: bool) {
        let (mut paths, mut others) = (Vec::<PathBuf>::new(), Vec::new());
        for input in inputs {
            match input {
                Input::Path(path) if follow && (path.is_file() || path.is_dir() || !path.exists()) => paths.push(path),
                other => others.push(other),
            }
        }
        input::walk(others, &mut self);
        let mut follower = (!paths.is_empty()).then(|| Follower::new(paths));
        while let Some(follower) = follower.as_mut().filter(|_| !self.cancelled()) {
            let is_behind = follower.poll(&mut self);
            if !is_behind {
                std::thread::sleep(PAUSE);
            }
        }
    }

    /// The collector has gone only if the scan was stopped.
    fn send(&self, message: Message) {
        if self.ordered.send(message).is_err() {
            self.shared.cancelled.store(true, Ordering::Relaxed);
        }
    }

    fn open(&mut self, info: SourceInfo, is_followed: bool) -> (u32, LatestSection) {
        let source = self.sources;
        self.sources = source.saturating_add(1);
        let section = Arc::new(Mutex::new(Section::of_source(source, info.origin.clone(), info.structured)));
        self.send(Message::Open { source, info, section: section.clone(), is_followed });
        (source, section)
    }

    fn hand_out(&self, source: u32, section: &LatestSection, chunk: Chunk) {
        let Some(jobs) = self.jobs.as_ref().filter(|_| chunk.may_stand_alone()) else {
            return self.send(Message::Chunk(source, chunk));
        };
        let (reply, outcome) = crossbeam_channel::bounded(1);
        if jobs.send(Job { chunk, section: section.clone(), reply }).is_ok() {
            self.send(Message::WithWorker(source, outcome));
        }
    }

    /// A live source may block, so it is read with the chunker unlocked. Any other keeps the lock, so that where its
    /// chunks are cut never depends on timing.
    fn read_once(&mut self, text: &mut dyn Read, is_live: bool) -> io::Result<usize> {
        let mut reading = lock(&self.shared.reading);
        let Some((_, chunker)) = reading.as_mut() else { return Ok(0) };
        let most = chunker.next_read(self.chunk_size);
        if !is_live {
            return chunker.read_from(text, most);
        }
        drop(reading);
        self.scratch.resize(READ_SIZE, 0);
        let count = text.read(&mut self.scratch[..most])?;
        lock(&self.shared.reading).iter_mut().for_each(|(_, chunker)| chunker.append(&self.scratch[..count]));
        Ok(count)
    }

    fn close(&self, source: u32, section: &LatestSection, chunker: Chunker) {
        let (rest, totals) = chunker.finish();
        rest.into_iter().for_each(|chunk| self.hand_out(source, section, chunk));
        self.send(Message::Close(source, totals));
    }

    fn close_followed(&mut self, index: usize) -> Option<SourceInfo> {
        let (source, info, chunker) = self.followed.remove(&index)?;
        let (rest, totals) = chunker.finish();
        rest.into_iter().for_each(|chunk| self.send(Message::Chunk(source, chunk)));
        self.send(Message::Close(source, totals));
        Some(info)
    }
}

impl Visitor for Feed {
    fn read(&mut self, info: SourceInfo, text: &mut dyn Read) -> io::Result<()> {
        let (chunker, is_live) = (Chunker::new(!info.is_whole_input), info.is_live);
        let (source, section) = self.open(info, false);
        *lock(&self.shared.reading) = Some((source, chunker));
        let outcome = loop {
            match self.read_once(text, is_live) {
                _ if self.cancelled() => break Ok(()),
                Ok(0) => break Ok(()),
                Err(error) if error.kind() != io::ErrorKind::Interrupted => break Err(error),
                _ => {}
            }
            if let Some((_, chunker)) =
                lock(&self.shared.reading).as_mut().filter(|(_, chunker)| chunker.len() >= self.chunk_size)
            {
                let chunk = chunker.take_records();
                chunk.into_iter().for_each(|chunk| self.hand_out(source, &section, chunk));
            }
        };
        let mut reading = lock(&self.shared.reading);
        reading.take().into_iter().for_each(|(_, chunker)| self.close(source, &section, chunker));
        outcome
    }

    fn skipped(&mut self, skipped: Skipped) {
        self.send(Message::Skipped(skipped));
    }

    fn counted(&mut self, info: SourceInfo, minutes: Vec<CountedMinute>) {
        self.send(Message::Counted(info, minutes));
    }

    fn progress(&mut self, _done: u64, total: Option<u64>) {
        self.shared.stored_bytes.store(total.unwrap_or(0), Ordering::Relaxed);
    }

    fn progress_counter(&mut self, done: Arc<AtomicU64>) {
        self.shared.stored_bytes_read.get_or_init(|| done);
    }

    fn cancelled(&self) -> bool {
        self.shared.cancelled.load(Ordering::Relaxed)
    }
}

impl follow::Sink for Feed {
    fn opened(&mut self, index: usize, info: SourceInfo) {
        let (source, _) = self.open(info.clone(), true);
        self.followed.insert(index, (source, info, Chunker::new(false)));
    }

    fn appended(&mut self, index: usize, bytes: &[u8]) {
        for piece in bytes.chunks(READ_SIZE) {
            let chunk = self.followed.get_mut(&index).and_then(|(source, _, chunker)| {
                chunker.append(piece);
                Some(Message::Chunk(*source, chunker.take_lines()?))
            });
            chunk.into_iter().for_each(|message| self.send(message));
        }
    }

    fn restarted(&mut self, index: usize) {
        if let Some(info) = self.close_followed(index) {
            self.opened(index, info);
        }
    }

    fn closed(&mut self, index: usize) {
        self.close_followed(index);
    }
}
