//! Streaming decoders, with their output counted and their errors put plainly.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::rc::Rc;

use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};

use super::limits::{Budget, Limits};
use crate::memory::Window;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Codec {
    /// Whether its decoder takes megabytes.
    pub fn has_window(self) -> bool {
        self != Self::Gzip
    }

    /// A size that the window of the stream that starts with `head` does not exceed.
    pub fn window_bound(self, head: &[u8]) -> u64 {
        let exceeds = |size: &u64| {
            let first_byte = || decoder(self, head, size.ilog2())?.read(&mut [0]);
            matches!(self, Self::Xz | Self::Zstd) && first_byte().is_err_and(|error| lacks_memory(&error))
        };
        Window::BOUNDS.into_iter().find(|size| !exceeds(size)).unwrap_or(u64::MAX)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
        }
    }
}

pub(super) fn open<'a>(
    codec: Codec,
    stored: impl Read + 'a,
    limits: &Limits,
    budget: Rc<Budget>,
) -> io::Result<Expanded<Box<dyn Read + 'a>>> {
    let decoder = decoder(codec, BufReader::with_capacity(64 << 10, stored), limits.window_log)?;
    Ok(Expanded::new(codec.name(), decoder, budget))
}

fn decoder<'a>(codec: Codec, stored: impl BufRead + 'a, window_log: u32) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match codec {
        Codec::Gzip => Box::new(GzipMembers(Some(GzDecoder::new(stored)))),
        Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(stored)),
        Codec::Xz => {
            let window_and_state = (1 << window_log) + (256 << 10);
            Box::new(Xz(XzDecoder::new_stream(stored, Stream::new_stream_decoder(window_and_state, CONCATENATED)?)))
        }
        Codec::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(stored)?;
            decoder.window_log_max(window_log)?;
            Box::new(decoder)
        }
    })
}

fn lacks_memory(error: &io::Error) -> bool {
    error.kind() == ErrorKind::OutOfMemory || error.to_string().contains("memory")
}

/// A decoder's output. Its first error is final.
pub(super) struct Expanded<R> {
    format: &'static str,
    decoder: R,
    budget: Rc<Budget>,
    failure: Option<(ErrorKind, String)>,
}

impl<R: Read> Expanded<R> {
    pub fn new(format: &'static str, decoder: R, budget: Rc<Budget>) -> Self {
        Self { format, decoder, budget, failure: None }
    }

    fn explain(&self, error: &io::Error) -> (ErrorKind, String) {
        let (format, text) = (self.format, error.to_string());
        // An outer layer's error, or the disk's, is already the cause.
        let passed_on = error.raw_os_error().is_some() || text.ends_with("read in part");
        match error.kind() {
            kind if passed_on || kind == ErrorKind::UnexpectedEof => (kind, text),
            _ if lacks_memory(error) => {
                (ErrorKind::Other, format!("needs too much memory to decompress; unpack it with {format} first"))
            }
            _ => (ErrorKind::Other, format!("damaged {format} data; read in part")),
        }
    }
}

impl<R: Read> Read for Expanded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some((kind, text)) = &self.failure {
                return Err(io::Error::new(*kind, text.clone()));
            }
            match self.decoder.read(out).and_then(|count| self.budget.expand(count as u64).map(|()| count)) {
                Ok(count) => return Ok(count),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => self.failure = Some(self.explain(&error)),
            }
        }
    }
}

/// Hands on what was decoded just before damage, which liblzma's reader drops. The next read still fails.
struct Xz<R>(XzDecoder<R>);

impl<R: BufRead> Read for Xz<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let earlier = self.0.total_out();
        self.0.read(out).or_else(|error| match self.0.total_out() - earlier {
            0 => Err(error),
            count => Ok(count as usize),
        })
    }
}

/// Unlike flate2's `MultiGzDecoder`, accepts the NULs that BSD tar pads its output with.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(out)?;
            if count > 0 || out.is_empty() {
                return Ok(count);
            }
            let rest = member.get_mut().fill_buf()?;
            match rest.iter().take_while(|byte| **byte == 0).count() {
                _ if rest.is_empty() => self.0 = None,
                0 => self.0 = self.0.take().map(|member| GzDecoder::new(member.into_inner())),
                padding => member.get_mut().consume(padding),
            }
        }
        Ok(0)
    }
}
