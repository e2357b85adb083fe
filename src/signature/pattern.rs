//! A signature's regex: its shorthand expanded and its literals derived. The build script reads this file too.

use std::sync::OnceLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Compiled;
use super::literals::{Clause, required_literals, weight};

/// One word, less a final `.` or `:`.
const WORD: &str = r#"[^\s"'`,;()\[\]{}]*[^\s"'`,;()\[\]{}.:]"#;
const ANY_QUOTE: &str = r#"(?:["'`]?)"#;
const LONGEST_PATTERN: usize = 4096;

#[derive(Clone, Debug, Default)]
pub(crate) struct Pattern {
    /// As its author wrote it.
    pub source: String,
    /// Each clause holds a literal that every match contains, the most telling clause first.
    pub needs: Vec<Clause>,
    /// How much literal text a match must hold, which says how specific the pattern is.
    pub weight: usize,
    /// Why it is not a valid regex.
    pub problem: Option<String>,
    pub(super) compiled: OnceLock<Compiled>,
}

impl Pattern {
    pub fn new(source: &str) -> Self {
        let mut pattern = Self { source: source.to_owned(), ..Self::default() };
        if source.len() > LONGEST_PATTERN {
            pattern.problem = Some(format!("it is longer than {LONGEST_PATTERN} bytes"));
            return pattern;
        }
        let mut parser = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build();
        match parser.parse(&pattern.expanded()) {
            Ok(parsed) => (pattern.needs, pattern.weight) = (required_literals(&parsed), weight(&parsed)),
            Err(error) => {
                let message = error.to_string();
                pattern.problem = Some(message.rsplit("error: ").next().unwrap_or_default().to_owned());
            }
        }
        pattern
    }

    /// The regex, with `{name}` and `"` written out.
    pub fn expanded(&self) -> String {
        let mut regex = String::with_capacity(self.source.len() * 2);
        let mut class_depth = 0_usize;
        let mut rest = self.source.as_str();
        while let Some(c) = rest.chars().next() {
            let mut length = c.len_utf8();
            match c {
                '\\' => {
                    length += rest[1..].chars().next().map_or(0, char::len_utf8);
                    regex.push_str(&rest[..length]);
                }
                '"' if class_depth == 0 => regex.push_str(ANY_QUOTE),
                '{' if class_depth == 0 && word_capture(rest).is_some() => {
                    let name = word_capture(rest).unwrap_or_default();
                    regex.extend(["(?P<", name, ">", WORD, ")"]);
                    length = name.len() + 2;
                }
                _ => {
                    class_depth = (class_depth + usize::from(c == '[')).saturating_sub(usize::from(c == ']'));
                    regex.push(c);
                }
            }
            rest = &rest[length..];
        }
        regex
    }

    pub fn capture_names(&self) -> impl Iterator<Item = &str> {
        let source = self.source.as_str();
        source.match_indices(['{', '(']).filter_map(move |(at, _)| {
            let rest = &source[at..];
            let named_group = || Some(rest.strip_prefix("(?P<").or(rest.strip_prefix("(?<"))?.split_once('>')?.0);
            word_capture(rest).or_else(named_group)
        })
    }
}

/// The name in a leading `{name}`.
fn word_capture(text: &str) -> Option<&str> {
    let (name, _) = text.strip_prefix('{')?.split_once('}')?;
    is_value_name(name).then_some(name)
}

pub(crate) fn is_value_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// TOML holds the source alone; the embedded form holds what was derived from it too.
impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { source, needs, weight, problem, .. } = self;
        (source, needs, weight, problem).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return Ok(Self::new(&String::deserialize(deserializer)?));
        }
        let (source, needs, weight, problem) = Deserialize::deserialize(deserializer)?;
        Ok(Self { source, needs, weight, problem, compiled: OnceLock::new() })
    }
}
