//! Follows the nesting of JSON a byte at a time, in fixed memory.

const MAX_DEPTH: usize = 256;
const MAX_KEY: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token {
    Open,
    Close,
    /// The colon after a key.
    Key,
    Space,
    Other,
    Invalid,
}

#[derive(Default)]
pub(super) struct Lexer {
    /// For each open object its current key; for each array, `[`.
    path: Vec<Vec<u8>>,
    last_string: Vec<u8>,
    in_string: bool,
    escaped: bool,
}

impl Lexer {
    pub fn push(&mut self, byte: u8) -> Token {
        if self.in_string {
            match byte {
                b'\n' => return Token::Invalid,
                b'"' if !self.escaped => self.in_string = false,
                _ if self.last_string.len() < MAX_KEY => self.last_string.push(byte),
                _ => {}
            }
            self.escaped = byte == b'\\' && !self.escaped;
            return Token::Other;
        }
        match byte {
            b' ' | b'\t' | b'\r' | b'\n' => Token::Space,
            b'{' | b'[' if self.path.len() < MAX_DEPTH => {
                self.path.push(if byte == b'[' { vec![byte] } else { Vec::new() });
                Token::Open
            }
            _ if self.path.is_empty() => Token::Invalid,
            b'}' | b']' => {
                self.path.pop();
                Token::Close
            }
            b'"' => {
                self.in_string = true;
                self.last_string.clear();
                Token::Other
            }
            b':' => match self.path.last_mut() {
                Some(key) if key != b"[" => {
                    key.clone_from(&self.last_string);
                    Token::Key
                }
                _ => Token::Invalid,
            },
            _ if b",0123456789+-.Etruefalsn".contains(&byte) => Token::Other,
            _ => Token::Invalid,
        }
    }

    pub fn depth(&self) -> usize {
        self.path.len()
    }

    /// The key at the innermost level.
    pub fn key(&self) -> &[u8] {
        self.path.last().map_or(&[], Vec::as_slice)
    }

    /// Whether the innermost object or array is the one at `path`.
    pub fn is_in(&self, path: &[&str]) -> bool {
        self.depth() == path.len() + 1 && path.iter().zip(&self.path).all(|(wanted, key)| wanted.as_bytes() == key)
    }
}
