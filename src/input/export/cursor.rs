//! Steps through JSON of any size. serde_json reads each key and value; only the levels around them are kept here.

use std::io::Read;

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::input::limits::LONGEST_ENTRY;
use crate::input::peek::Peek;

pub(super) enum Step {
    /// A value comes next, at [`Cursor::path`].
    Value,
    /// An object or array has ended.
    Close,
}

/// Why a value could not be read. None of it has been consumed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Broken {
    Cut,
    Invalid,
    TooLong,
}

struct Level {
    is_array: bool,
    /// The length of its own path.
    path_length: usize,
}

pub(super) struct Cursor<R> {
    pub text: Peek<R>,
    /// Counted from 0.
    pub line: u64,
    /// Such as `/hits/hits/*`, where `*` is any item of an array. Empty at the top.
    pub path: String,
    open: Vec<Level>,
}

impl<R: Read> Cursor<R> {
    pub fn new(text: R) -> Self {
        Self { text: Peek::new(text), line: 0, path: String::new(), open: Vec::new() }
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The last part of the path.
    pub fn key(&self) -> &str {
        self.open.last().and_then(|level| self.path.get(level.path_length + 1..)).unwrap_or_default()
    }

    /// Moves to the next value, or out of the innermost object or array.
    pub fn step(&mut self) -> Result<Step, Broken> {
        let next = self.skip(b", \t\r\n")?;
        let Some(&Level { is_array, path_length }) = self.open.last() else { return Ok(Step::Value) };
        self.path.truncate(path_length);
        if next == if is_array { b']' } else { b'}' } {
            self.take(1);
            self.open.pop();
            return Ok(Step::Close);
        }
        if is_array {
            self.path.push_str("/*");
            return Ok(Step::Value);
        }
        let (key, length) = self.parse::<String>()?;
        self.take(length);
        self.path.extend(["/", &key]);
        if self.skip(b" \t\r\n")? != b':' {
            return Err(Broken::Invalid);
        }
        self.take(1);
        self.skip(b" \t\r\n").map(|_| Step::Value)
    }

    pub fn is_at(&self, byte: u8) -> bool {
        self.text.head().first() == Some(&byte)
    }

    /// Moves into the next value, if it is an object or array.
    pub fn enter(&mut self) -> bool {
        let is_array = self.is_at(b'[');
        let opens = is_array || self.is_at(b'{');
        if opens {
            self.take(1);
            self.open.push(Level { is_array, path_length: self.path.len() });
        }
        opens
    }

    /// The text of the next value.
    pub fn value(&mut self) -> Result<String, Broken> {
        let (IgnoredAny, length) = self.parse()?;
        Ok(String::from_utf8_lossy(self.take(length)).into_owned())
    }

    /// Forgets what is open, after JSON that broke off.
    pub fn reset(&mut self) {
        self.open.clear();
        self.path.clear();
    }

    pub fn take(&mut self, count: usize) -> &[u8] {
        let taken = self.text.consume(count);
        self.line += memchr::memchr_iter(b'\n', taken).count() as u64;
        taken
    }

    /// Returns the first byte that is not one of `filler`.
    fn skip(&mut self, filler: &[u8]) -> Result<u8, Broken> {
        loop {
            self.take(self.text.head().iter().take_while(|byte| filler.contains(byte)).count());
            if let Some(&byte) = self.text.head().first() {
                return Ok(byte);
            }
            if !self.text.more() {
                return Err(Broken::Cut);
            }
        }
    }

    /// Reads until the next value is whole, and returns it with its length.
    fn parse<T: DeserializeOwned>(&mut self) -> Result<(T, usize), Broken> {
        loop {
            let head = self.text.head();
            let mut values = serde_json::Deserializer::from_slice(head).into_iter::<T>();
            match values.next() {
                // A number may go on in the next read.
                Some(Ok(_)) if values.byte_offset() == head.len() && head.last().is_some_and(u8::is_ascii_digit) => {}
                Some(Ok(value)) => return Ok((value, values.byte_offset())),
                // serde_json calls `1.` and `-` invalid at the end of its input.
                Some(Err(error)) if !error.is_eof() && !is_start_of_number(head, &error) => {
                    return Err(Broken::Invalid);
                }
                _ => {}
            }
            if head.len() as u64 > LONGEST_ENTRY {
                return Err(Broken::TooLong);
            }
            if !self.text.more() {
                return Err(Broken::Cut);
            }
        }
    }
}

/// Whether the error lies in a number at the very end of `head`.
fn is_start_of_number(head: &[u8], error: &serde_json::Error) -> bool {
    let line = head.split(|byte| *byte == b'\n').enumerate().last();
    line.is_some_and(|(index, line)| {
        (index + 1, line.len()) == (error.line(), error.column())
            && line.last().is_some_and(|end| b"-+.eE".contains(end))
    })
}
