//! Feeds a chunk's lines to the parser.

use super::chunker::{Chunk, text_of};
use crate::evidence::Recorder;
use crate::logs::SectionSink;
use crate::logs::bytes::split;
use crate::parse::Parser;

pub(super) fn scan_lines(bytes: &[u8], first_line: u64, parser: &mut Parser, recorder: &mut Recorder<'_>) {
    recorder.enter(parser.section());
    for (number, line) in (first_line..).zip(split(&text_of(bytes), b'\n')) {
        parser.feed(line, number, recorder);
    }
}

/// Feeds the first line of a chunk that is not a source's first. Returns whether that line ended all that came before
/// it, as a worker assumes, and the rest of the chunk.
pub(super) fn scan_first_line<'a>(
    chunk: &'a Chunk,
    parser: &mut Parser,
    recorder: &mut Recorder<'_>,
) -> (bool, &'a [u8]) {
    let (line, rest) = chunk.split_first_line();
    recorder.enter(parser.section());
    (parser.starts_afresh_with(&text_of(line), chunk.first_line, recorder), rest)
}
