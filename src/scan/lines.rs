//! Feeds a chunk's lines to the parser.

use crate::evidence::Recorder;
use crate::logs::SectionSink;
use crate::parse::Parser;

pub(super) fn scan_lines(bytes: &[u8], first_line: u64, parser: &mut Parser, recorder: &mut Recorder<'_>) {
    let (text, _) = encoding_rs::UTF_8.decode_without_bom_handling(bytes);
    recorder.enter(parser.section());
    for (number, line) in (first_line..).zip(text.split_terminator('\n')) {
        parser.feed(line, number, recorder);
    }
}
