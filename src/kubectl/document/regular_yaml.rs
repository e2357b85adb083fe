//! The regular YAML that kubectl writes, read several times faster than a full parser can.
//!
//! Anything else gives `None`, and is left to the full parser.

use serde_json::{Map, Value};

use super::yaml::{after_dash, entry};
use crate::kubectl::text::indent;

const DEEPEST: usize = 32;

struct Lines<'a> {
    rest: std::str::Lines<'a>,
    /// The next line's indentation and text. An item's dash counts as indentation once it is read.
    next: Option<(usize, &'a str)>,
    /// That line as it stands.
    whole: &'a str,
}

pub(super) fn parse(text: &str) -> Option<Value> {
    let mut lines = Lines { rest: text.lines(), next: None, whole: "" };
    lines.advance();
    let value = lines.collection(0)?;
    (lines.next.is_none() && !text.contains('\t')).then_some(value)
}

impl<'a> Lines<'a> {
    fn advance(&mut self) {
        let line = self.rest.next();
        self.whole = line.unwrap_or_default();
        self.next = line.map(|line| (indent(line), line.trim_ascii()));
    }

    fn at(&self, column: usize) -> Option<&'a str> {
        self.next.filter(|(next, _)| *next == column).map(|(_, text)| text)
    }

    fn collection(&mut self, depth: usize) -> Option<Value> {
        let (column, text) = self.next.filter(|_| depth < DEEPEST)?;
        if after_dash(text).is_some() { self.sequence(column, depth) } else { self.mapping(column, depth) }
    }

    fn sequence(&mut self, column: usize, depth: usize) -> Option<Value> {
        let mut items = Vec::new();
        while let Some((text, item)) = self.at(column).and_then(|text| Some((text, after_dash(text)?))) {
            items.push(if entry(item).is_some() {
                self.next = Some((column + text.len() - item.len(), item));
                self.collection(depth + 1)?
            } else {
                self.scalar(column, item)?
            });
        }
        Some(Value::Array(items))
    }

    fn mapping(&mut self, column: usize, depth: usize) -> Option<Value> {
        let mut fields = Map::new();
        while let Some(text) = self.at(column) {
            let (key, value) = entry(text)?;
            let value = if value.is_empty() {
                self.advance();
                match self.next {
                    Some((next, text)) if next > column || (next == column && after_dash(text).is_some()) => {
                        self.collection(depth + 1)?
                    }
                    _ => Value::Null,
                }
            } else if value == "|-" {
                self.literal_block(column)?
            } else {
                self.scalar(column, value)?
            };
            fields.insert(key.to_owned(), value);
        }
        Some(Value::Object(fields))
    }

    /// The lines that are indented past `column`, kept apart.
    fn literal_block(&mut self, column: usize) -> Option<Value> {
        self.advance();
        let (margin, _) = self.next.filter(|(next, text)| *next > column && !text.is_empty())?;
        let mut text = String::new();
        while self.next.is_some_and(|(next, _)| next >= margin || self.whole.is_empty()) {
            text.extend([self.whole.get(margin..).unwrap_or_default(), "\n"]);
            self.advance();
        }
        text.truncate(text.trim_end_matches('\n').len());
        (!text.contains(|c: char| c.is_control() && c != '\n')).then_some(Value::String(text))
    }

    /// `first` and the lines that are indented past `column`, folded into one.
    fn scalar(&mut self, column: usize, first: &str) -> Option<Value> {
        let mut text = first.to_owned();
        self.advance();
        while let Some((_, more)) = self.next.filter(|(next, _)| *next > column) {
            if more.is_empty() || text.ends_with('\\') {
                return None;
            }
            text.push(' ');
            text.push_str(more);
            self.advance();
        }
        if text.starts_with('"') {
            return serde_json::from_str(&text).ok();
        }
        if let Some(quoted) = text.strip_prefix('\'') {
            let inside =
                quoted.strip_suffix('\'').filter(|inside| inside.split("''").all(|part| !part.contains('\'')))?;
            return Some(Value::String(inside.replace("''", "'")));
        }
        unquoted(text)
    }
}

fn unquoted(text: String) -> Option<Value> {
    let may_be_number = text.parse::<f64>().is_ok() || text.starts_with("0x") || text.starts_with("0o");
    if may_be_number || matches!(&*text, "null" | "true" | "false" | "{}" | "[]") {
        return serde_json::from_str(&text).ok();
    }
    let starts_plainly = text.starts_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, '/' | '(' | '$'))
        || text.strip_prefix('-').is_some_and(|flag| flag.starts_with(|c: char| c == '-' || c.is_ascii_alphabetic()));
    let is_keyword = ["null", "true", "false"].iter().any(|keyword| keyword.eq_ignore_ascii_case(&text));
    let has_syntax = text.ends_with(':') || text.as_bytes().windows(2).any(|pair| pair == b": " || pair == b" #");
    (starts_plainly && !is_keyword && !has_syntax).then_some(Value::String(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_full_parser_or_declines() {
        let regular = "- a: 1\n  b:\n  - c: 'it''s: one\n      line'\n    d: {}\n  - -v=2\n  e:\n    f: \"x\\ny\"\n    g:\n  h: two\n    words\n  i: |-\n    x: 1 \n\n      # y\n\n  j: |-\n    2";
        assert_eq!(parse(regular), Some(serde_saphyr::from_str(regular).unwrap()));
        for other in
            ["a: |\n  x", "a: &b x", "a: x # note", "a: [x]", "a: 'cut", "a: x\n\n  y", "a: 0x1f", "a:\n  b: 1\n c: 2"]
        {
            assert_eq!(parse(other), None, "{other}");
        }
    }
}
