//! A reader whose first bytes can be looked at before they are read.

use std::io::{self, Read};

const CHUNK: usize = 8 << 10;

/// Once the head has been handed on, reads go straight to the caller's buffer.
pub(super) struct Peek<R> {
    inner: R,
    buffer: Vec<u8>,
    consumed: usize,
    ended: bool,
    /// Held back until the bytes before it have been read.
    error: Option<io::Error>,
}

impl<R: Read> Peek<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, buffer: Vec::new(), consumed: 0, ended: false, error: None }
    }

    pub fn head(&self) -> &[u8] {
        self.buffer.get(self.consumed..).unwrap_or_default()
    }

    /// Grows the head with one read. False at the end of the stream.
    pub fn more(&mut self) -> bool {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        let filled = self.buffer.len();
        while !self.ended && self.buffer.len() == filled {
            self.buffer.resize(filled + filled.max(CHUNK), 0);
            let result = self.inner.read(&mut self.buffer[filled..]);
            self.buffer.truncate(filled + result.as_ref().map_or(0, |count| *count));
            match result {
                Ok(count) => self.ended = count == 0,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => (self.ended, self.error) = (true, Some(error)),
            }
        }
        !self.ended
    }

    pub fn fill_until(&mut self, enough: impl Fn(&[u8]) -> bool) {
        while !enough(self.head()) && self.more() {}
    }

    /// Takes up to `count` bytes off the front of the head.
    pub fn consume(&mut self, count: usize) -> &[u8] {
        let start = self.consumed;
        self.consumed = self.buffer.len().min(start.saturating_add(count));
        &self.buffer[start..self.consumed]
    }

    /// The error that ended the head, if one did.
    pub fn check(&mut self) -> io::Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }
}

impl<R: Read> Read for Peek<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if !self.head().is_empty() {
            let count = self.head().read(out)?;
            self.consumed += count;
            Ok(count)
        } else if self.ended {
            self.check().map(|()| 0)
        } else {
            self.inner.read(out)
        }
    }
}
