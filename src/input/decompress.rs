//! Streaming decoders, with their output counted and their errors put plainly.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::rc::Rc;

use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};

use super::Refusal;
use super::limits::Usage;

/// That of `zstd --long=31`, which is the most that zstd can write. A window takes memory only as it fills.
const ZSTD_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Codec {
    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
        }
    }
}

pub(super) fn open<'a>(codec: Codec, stored: impl Read + 'a, usage: Rc<Usage>) -> io::Result<impl Read + 'a> {
    let stored = BufReader::with_capacity(64 << 10, stored);
    let decoder: Box<dyn Read> = match codec {
        Codec::Gzip => Box::new(GzipMembers(Some(GzDecoder::new(stored)))),
        Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(stored)),
        Codec::Xz => {
            let decoder = XzDecoder::new_stream(stored, Stream::new_stream_decoder(u64::MAX, CONCATENATED)?);
            Box::new(Xz { decoder, failure: None })
        }
        Codec::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(stored)?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            Box::new(decoder)
        }
    };
    Ok(Expanded::new(codec.name(), decoder, usage))
}

/// A decoder's output. Its first error is final.
pub(super) struct Expanded<R> {
    format: &'static str,
    decoder: R,
    usage: Rc<Usage>,
    failure: Option<(ErrorKind, String)>,
}

impl<R: Read> Expanded<R> {
    pub fn new(format: &'static str, decoder: R, usage: Rc<Usage>) -> Self {
        Self { format, decoder, usage, failure: None }
    }

    fn explain(&self, error: &io::Error) -> (ErrorKind, String) {
        // An outer layer's error, or the disk's, is already the cause.
        let is_explained = error.raw_os_error().is_some() || error.get_ref().is_some_and(|inner| inner.is::<Refusal>());
        let (format, kind) = (self.format, error.kind());
        match kind {
            _ if is_explained || kind == ErrorKind::UnexpectedEof => (kind, error.to_string()),
            ErrorKind::InvalidData | ErrorKind::InvalidInput => (kind, format!("damaged {format} data; read in part")),
            _ => (kind, format!("{format} failed ({error}); read in part")),
        }
    }
}

impl<R: Read> Read for Expanded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some((kind, text)) = &self.failure {
                return Err(io::Error::new(*kind, Refusal(text.clone())));
            }
            match self.decoder.read(out).and_then(|count| self.usage.count_expanded(count as u64).map(|()| count)) {
                Ok(count) => return Ok(count),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => self.failure = Some(self.explain(&error)),
            }
        }
    }
}

/// Hands on what was decoded just before damage, which liblzma's reader drops, and fails at the next read.
struct Xz<R> {
    decoder: XzDecoder<R>,
    failure: Option<io::Error>,
}

impl<R: BufRead> Read for Xz<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.failure.take().map_or(Ok(()), Err)?;
        let earlier = self.decoder.total_out();
        self.decoder.read(out).or_else(|error| match self.decoder.total_out() - earlier {
            0 => Err(error),
            count => {
                self.failure = Some(error);
                Ok(count as usize)
            }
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
