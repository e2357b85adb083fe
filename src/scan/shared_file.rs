//! A large file that the workers read in turns, so that each chunk is scanned by the core that read it.
//!
//! Moving a chunk between the caches of two cores can cost twice as much as reading it.

use std::convert::Infallible;
use std::io::{self, Read};
use std::sync::Mutex;

use crossbeam_channel::{Receiver, Sender, TryRecvError, bounded, select};

use super::buffers::Buffers;
use super::chunker::{Chunk, Chunker};
use super::feed::{LatestSection, Message, lock};
use super::worker::Job;

/// `None` once reading has ended.
pub(super) struct SharedFile(Mutex<Option<OpenFile>>);

pub(super) struct OpenFile {
    pub text: Box<dyn Read + Send>,
    pub chunker: Chunker,
    pub chunk_size: usize,
    pub source: u32,
    pub section: LatestSection,
    pub ordered: Sender<Message>,
    /// Takes back what is left at the end, and how reading ended.
    pub ended: Sender<(Chunker, io::Result<()>)>,
}

impl OpenFile {
    /// `None` at the end of the file, or after a stop.
    fn next_chunk(&mut self, buffers: &Buffers, stopped: &Receiver<Infallible>) -> io::Result<Option<Chunk>> {
        let mut spare = self.chunker.move_into(buffers.take());
        // One line may go on for gigabytes.
        while stopped.try_recv() == Err(TryRecvError::Empty) {
            match self.chunker.read_from(&mut self.text, self.chunker.next_read(self.chunk_size)) {
                Ok(0) => return Ok(None),
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ if self.chunker.len() < self.chunk_size => {}
                _ => {
                    if let Some(chunk) = self.chunker.take_records(std::mem::take(&mut spare)) {
                        return Ok(Some(Chunk { home: Some(buffers.home()), ..chunk }));
                    }
                }
            }
        }
        Ok(None)
    }
}

impl SharedFile {
    pub fn new(file: OpenFile) -> Self {
        Self(Mutex::new(Some(file)))
    }

    /// Reads on to the next chunk that a worker can scan, and keeps its place in the collector's queue.
    pub fn next_job(&self, buffers: &Buffers, stopped: &Receiver<Infallible>) -> Option<Job> {
        let mut open = lock(&self.0);
        let ending = loop {
            let file = open.as_mut()?;
            let chunk = match file.next_chunk(buffers, stopped) {
                Ok(Some(chunk)) => chunk,
                other => break other.map(drop),
            };
            let (message, job) = if chunk.stands_alone() {
                let (reply, outcome) = bounded(1);
                (Message::Dealt(file.source, outcome), Some(Job { chunk, section: file.section.clone(), reply }))
            } else {
                (Message::Chunk(file.source, chunk), None)
            };
            let send =
                |message| select! { send(file.ordered, message) -> sent => sent.is_ok(), recv(stopped) -> _ => false };
            if !send(message) {
                break Ok(());
            }
            if job.is_some() {
                return job;
            }
        };
        let OpenFile { chunker, ended, .. } = open.take()?;
        // Nobody waits for it after a stop.
        let _ = ended.send((chunker, ending));
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::logs::Section;
    use crate::model::Origin;

    /// A line that is still going on when the scan is stopped.
    struct Stopping(Option<Sender<Infallible>>);

    impl Read for Stopping {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            self.0.take().ok_or_else(|| io::Error::other("read after the stop"))?;
            out.fill(b'x');
            Ok(out.len())
        }
    }

    #[test]
    fn a_stop_does_not_wait_for_the_end_of_a_line() {
        let ((running, stopped), (ordered, _messages), (ended, ending)) = (bounded(0), bounded(1), bounded(1));
        let section = Arc::new(Mutex::new(Section::of_source(0, Origin::default(), false)));
        let (text, chunker) = (Box::new(Stopping(Some(running))), Chunker::new(false));
        let file = SharedFile::new(OpenFile { text, chunker, chunk_size: 64, source: 0, section, ordered, ended });
        assert!(file.next_job(&Buffers::new(bounded(0).1, 64), &stopped).is_none());
        ending.recv().unwrap().1.unwrap();
    }
}
