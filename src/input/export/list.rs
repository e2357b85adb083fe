//! Breaks a one-line Kubernetes list into one item a line. It stays the same JSON.

use std::io::{self, BufRead, BufReader, Read};

use super::lexer::{Lexer, Token};
use super::{CHUNK, Converter, Output};

pub(super) struct LongList<R> {
    text: BufReader<R>,
    /// `None` once the list has ended.
    lexer: Option<Lexer>,
}

impl<R: Read> LongList<R> {
    pub fn new(text: R) -> Self {
        Self { text: BufReader::with_capacity(CHUNK, text), lexer: Some(Lexer::default()) }
    }
}

impl<R: Read> Converter for LongList<R> {
    fn step(&mut self, out: &mut Output) -> io::Result<bool> {
        let chunk = self.text.fill_buf()?;
        for &byte in chunk {
            let step = self.lexer.as_mut().map(|lexer| (lexer.push(byte), lexer.depth()));
            match step {
                Some((Token::Open, 1)) => out.bytes.extend([byte, b'\n', b' ', b' ']),
                Some((Token::Open, 3)) if byte == b'{' => out.bytes.extend(b"\n    {"),
                Some((Token::Close, 0)) => out.bytes.extend([b'\n', byte]),
                _ => out.bytes.push(byte),
            }
            if matches!(step, Some((Token::Invalid, _) | (Token::Close, 0))) {
                self.lexer = None;
            }
        }
        let count = chunk.len();
        self.text.consume(count);
        Ok(count > 0)
    }
}
