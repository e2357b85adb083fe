//! Reads some of a scan's sources again, on the caller's thread, line by line.

use std::io::{self, Read};

use super::chunker::{Chunk, Chunker, READ_SIZE, text_of};
use crate::input::{self, Input, SourceInfo, Visitor};
use crate::logs::bytes::split;
use crate::logs::{Section, SectionSink};
use crate::model::report::Skipped;
use crate::parse::Parser;

pub(crate) trait Rereader: SectionSink {
    /// Whether to read a source. Sources are numbered as in the scan, if the input has not changed.
    fn open(&mut self, source: u32, name: &str) -> bool;
    fn close(&mut self);
    fn is_done(&self) -> bool;
}

/// What cannot be read is passed over, since the scan has already reported it.
pub(crate) fn reread(inputs: Vec<Input>, reader: &mut impl Rereader) {
    input::walk(inputs, &mut Visit { reader, sources: 0 });
}

struct Visit<'a, R> {
    reader: &'a mut R,
    sources: u32,
}

impl<R: Rereader> Visit<'_, R> {
    fn feed(&mut self, chunk: Option<Chunk>, parser: &mut Parser) {
        let Some(chunk) = chunk else { return };
        for (number, line) in (chunk.first_line..).zip(split(&text_of(&chunk.bytes), b'\n')) {
            parser.feed(line, number, self.reader);
        }
    }
}

impl<R: Rereader> Visitor for Visit<'_, R> {
    fn read(&mut self, info: SourceInfo, text: &mut dyn Read) -> io::Result<()> {
        let source = self.sources;
        self.sources = source.saturating_add(1);
        if !self.reader.open(source, &info.name) {
            return Ok(());
        }
        let mut parser = Parser::new(Section::of_source(source, info.origin, info.structured));
        let mut chunker = Chunker::new(false);
        self.reader.enter(parser.section());
        while !self.reader.is_done() {
            match chunker.read_from(text, READ_SIZE) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => break,
                Ok(_) if chunker.len() < READ_SIZE => {}
                Ok(_) => self.feed(chunker.take_records(), &mut parser),
            }
        }
        self.feed(chunker.finish().0, &mut parser);
        parser.finish(self.reader);
        self.reader.close();
        Ok(())
    }

    fn skipped(&mut self, _skipped: Skipped) {}

    fn progress(&mut self, _done: u64, _total: Option<u64>) {}

    fn cancelled(&self) -> bool {
        self.reader.is_done()
    }
}
