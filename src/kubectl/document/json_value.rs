//! Parses one JSON value, without the parts that are skipped, and mends one that a paste has cut.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{exceptions_under, is_inventory, is_skipped};

/// Builds a value as serde_json does, but passes over the large and secret keys.
#[derive(Clone, Copy, Default)]
struct Pruned {
    in_status: bool,
    /// Revisions are compared in all that their templates have.
    in_template: bool,
    /// The only keys to keep.
    only: Option<&'static [&'static str]>,
}

impl<'de> DeserializeSeed<'de> for Pruned {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident($scalar:ty),)*) => {
        $(fn $visit<E: Error>(self, value: $scalar) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for Pruned {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    scalars! { visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str), }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            let is_pruned = !self.in_template && is_skipped(&key);
            let only = exceptions_under(&key).filter(|_| is_pruned);
            let is_unwanted = self.only.is_some_and(|wanted| !wanted.contains(&&*key));
            if (is_pruned && only.is_none()) || is_unwanted || (self.in_status && is_inventory(&key)) {
                entries.next_value::<IgnoredAny>()?;
                continue;
            }
            let (in_status, in_template) = (self.in_status || key == "status", self.in_template || key == "template");
            let value = entries.next_value_seed(Self { in_status, in_template, only })?;
            if only.is_none() || value.as_object().is_some_and(|kept| !kept.is_empty()) {
                fields.insert(key, value);
            }
        }
        Ok(Value::Object(fields))
    }
}

fn parse_whole(text: &str) -> Option<Value> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    Pruned::default().deserialize(&mut deserializer).ok().filter(|_| deserializer.end().is_ok())
}

/// The brackets, commas and colons of `text` that are outside its strings, with their places.
pub(super) fn punctuation(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (bytes, mut next) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        loop {
            let (at, byte) = (next, *bytes.get(next)?);
            next += 1;
            match byte {
                b'{' | b'}' | b'[' | b']' | b',' | b':' => return Some((at, byte)),
                b'"' => loop {
                    next += memchr::memchr2(b'"', b'\\', bytes.get(next..)?)? + 1;
                    if bytes[next - 1] == b'"' {
                        break;
                    }
                    next += 1;
                },
                _ => {}
            }
        }
    })
}

/// A value that stops early is closed where it stops, or else after its last whole member.
pub(super) fn parse(text: &str) -> Option<Value> {
    parse_whole(text).or_else(|| {
        let (mut closers, mut whole) = (String::new(), 0);
        for (at, byte) in punctuation(text).filter(|(_, byte)| *byte != b':') {
            match byte {
                b'{' => closers.push('}'),
                b'[' => closers.push(']'),
                b'}' | b']' => drop(closers.pop()),
                _ => {}
            }
            whole = if byte == b',' { at } else { at + 1 };
        }
        let closers: String = closers.chars().rev().collect();
        let endings = [(text, ""), (text.trim_end_matches('\\'), "\""), (&text[..whole], "")];
        endings.into_iter().find_map(|(start, quote)| parse_whole(&format!("{start}{quote}{closers}")))
    })
}

/// Before Kubernetes 1.14, `cluster-info dump` wrote Go's field names, and the metadata without its key.
pub(super) fn with_api_names(item: Value) -> Value {
    let mut item = lower_keys(item);
    if item.get("name").is_some() && item.get("metadata").is_none() {
        let keys = ["name", "namespace", "uid", "creationTimestamp", "deletionTimestamp", "labels", "ownerReferences"];
        let metadata = keys.into_iter().filter_map(|key| Some((key, item.get_mut(key)?.take()))).collect();
        item["metadata"] = metadata;
    }
    item
}

/// `PodIP` becomes `podIP`, and `HTTPGet` becomes `httpGet`.
fn lower_keys(value: Value) -> Value {
    let lower = |mut key: String| {
        let capitals = key.bytes().take_while(u8::is_ascii_uppercase).count();
        let first_word = if capitals > 1 && capitals < key.len() { capitals - 1 } else { capitals };
        key[..first_word].make_ascii_lowercase();
        key
    };
    match value {
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (lower(key), lower_keys(value))).collect(),
        Value::Array(items) => items.into_iter().map(lower_keys).collect(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cut_anywhere_gives_what_came_before() {
        let text = r#"{"a":"x\"]","data":{"k":"v"},"b":[1,{"c":true}],"d":"é"}"#;
        assert_eq!(parse(text), Some(serde_json::json!({"a": "x\"]", "b": [1, {"c": true}], "d": "é"})));
        for end in (11..text.len()).filter(|end| text.is_char_boundary(*end)) {
            assert_eq!(parse(&text[..end]).unwrap()["a"], "x\"]", "{}", &text[..end]);
        }
        assert_eq!(parse(r#"{"a":"no such ima"#).unwrap()["a"], "no such ima");
        assert_eq!(parse(r#"{"a" "b","c":1}"#), None);
    }
}
