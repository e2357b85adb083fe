//! JSON lines: a shipper's envelope around another line, or a program's own structured entry.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::clean::{straighten, strip_terminal_codes, unescape_into};
use super::fields::{Role, flatten, role};
use super::{Decoded, Piece, envelope};
use crate::logs::clock;
use crate::model::Level;

pub(super) enum Entry<'a> {
    /// It has been flattened into the output.
    Log,
    Envelope {
        inner: Cow<'a, str>,
        piece: Option<Piece>,
    },
    /// Not JSON, or not a log entry.
    Other,
}

/// An object's members in order, with their values unparsed.
struct Object<'a>(Vec<(&'a str, &'a str)>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object<'de>, A::Error> {
                let mut members = Vec::with_capacity(8);
                while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                    members.push((unquoted(key.get()), value.get()));
                }
                Ok(Object(members))
            }
        }
        deserializer.deserialize_map(Members)
    }
}

fn unquoted(raw: &str) -> &str {
    raw.strip_prefix('"').and_then(|inside| inside.strip_suffix('"')).unwrap_or(raw)
}

/// A string's text. journald writes text with control characters as an array of bytes.
fn text_of(raw: &str) -> Cow<'_, str> {
    if raw.starts_with('[') {
        return serde_json::from_str::<Vec<u8>>(raw)
            .map_or(raw.into(), |bytes| String::from_utf8_lossy(&bytes).into_owned().into());
    }
    if raw.starts_with('"') && raw.contains('\\') {
        return serde_json::from_str::<String>(raw).map_or(unquoted(raw).into(), Cow::Owned);
    }
    unquoted(raw).into()
}

impl<'a> Object<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        // serde_json words an error about any other value, which is slow.
        text.starts_with('{').then(|| Self::of_plain_strings(text).or_else(|| serde_json::from_str(text).ok()))?
    }

    /// Many entries are only strings with no escapes, which can be cut at their quotes.
    fn of_plain_strings(text: &'a str) -> Option<Self> {
        if text.bytes().fold(false, |is_odd, byte| is_odd | (byte < b' ') | (byte == b'\\')) {
            return None;
        }
        let (mut quotes, mut members) = (memchr::memchr_iter(b'"', text.as_bytes()), Vec::with_capacity(8));
        let mut end = 0;
        loop {
            let [key, key_end, value, value_end] = [quotes.next()?, quotes.next()?, quotes.next()?, quotes.next()?];
            (key == end + 1 && text.get(key_end + 1..value)? == ":").then_some(())?;
            end = value_end + 1;
            members.push((text.get(key + 1..key_end)?, text.get(value..end)?));
            match text.as_bytes().get(end..)? {
                b"}" => return Some(Self(members)),
                [b',', ..] => {}
                _ => return None,
            }
        }
    }

    fn get(&self, keys: &[&str]) -> Option<&'a str> {
        keys.iter()
            .find_map(|wanted| self.0.iter().find(|(key, value)| key == wanted && *value != "null"))
            .map(|(_, value)| *value)
    }

    fn name(&self, keys: &[&str]) -> &'a str {
        self.get(keys).filter(|raw| raw.starts_with('"')).map_or("", unquoted)
    }

    fn child(&self, keys: &[&str]) -> Option<Self> {
        Self::parse(self.get(keys)?)
    }

    fn has(&self, wanted: Role) -> bool {
        self.0.iter().any(|(key, _)| role(key) == wanted)
    }

    /// Filebeat nests `{"pod": {"name": ...}}` where Fluent Bit has `pod_name`.
    fn flat_or_nested_name(&self, keys: &[&str]) -> &'a str {
        match self.name(keys) {
            "" => self.child(keys).map_or("", |child| child.name(&["name"])),
            name => name,
        }
    }

    fn learn_writer(&self, out: &mut Decoded) {
        let labels = self.child(&["resource"]).and_then(|resource| resource.child(&["labels"]));
        let nested = labels.or_else(|| self.child(&["kubernetes"]));
        let nested = nested.or_else(|| self.child(&["labels"]).filter(|_| self.get(&["line"]).is_some()));
        let names = nested.as_ref().unwrap_or(self);
        let program = self.name(&["SYSLOG_IDENTIFIER", "_SYSTEMD_UNIT"]).trim_end_matches(".service");
        out.writer.learn(&envelope::Peeled {
            namespace: names.flat_or_nested_name(&["namespace_name", "namespace"]),
            pod: names.flat_or_nested_name(&["pod_name", "podName", "pod"]),
            container: names.flat_or_nested_name(&["container_name", "containerName", "container"]),
            node: names.flat_or_nested_name(&["node_name", "nodeName", "node", "_HOSTNAME", "host"]),
            component: envelope::speaking_for(program, self.name(&["MESSAGE"])),
            ..envelope::Peeled::default()
        });
    }

    fn learn_time(&self, out: &mut Decoded) {
        for (_, raw) in self.0.iter().filter(|(key, _)| role(key) == Role::Time) {
            // MongoDB writes {"$date": "..."}.
            let value = Self::parse(raw).map_or(unquoted(raw), |date| date.name(&["$date"]));
            out.learn_time(clock::iso(value).map(|(time, _)| time).or_else(|| clock::epoch(value)));
        }
    }

    /// docker ends every last piece with a newline; Fluent Bit passes on CRI's tag.
    fn piece(&self, inner: &str) -> Option<Piece> {
        let stderr = self.name(&["stream"]) == "stderr";
        let is_docker = self.0.iter().all(|(key, _)| matches!(*key, "log" | "stream" | "time" | "attrs"));
        match self.name(&["_p", "logtag"]) {
            "" => (is_docker && self.0.len() >= 3).then(|| Piece { stderr, is_last: inner.ends_with('\n') }),
            tag => Some(Piece { stderr, is_last: tag != "P" }),
        }
    }

    fn flatten(&self, message: &str, out: &mut Decoded) {
        let is_metadata = |key: &str| matches!(key, "kubernetes" | "stream" | "_p");
        let fields = self.0.iter().filter(|(key, _)| !is_metadata(key)).map(|(key, raw)| (*key, unquoted(raw)));
        flatten(message, fields, out);
        if let Cow::Owned(plain) = strip_terminal_codes(&out.text) {
            out.text = plain;
        }
        if let Cow::Owned(plain) = straighten(&out.text) {
            out.text = plain;
        }
    }

    /// Levels that are not words: pino's numbers, MongoDB's letters, and klog's lack of a `v` on errors.
    fn unworded_level(&self) -> Option<Level> {
        match self.0.first().filter(|(key, _)| *key == "level").map(|(_, raw)| *raw).or(self.get(&["s"])) {
            Some("60" | "\"F\"") => Some(Level::Fatal),
            Some("50" | "\"E\"") => Some(Level::Error),
            Some("40" | "\"W\"") => Some(Level::Warning),
            Some(_) => Some(Level::Info),
            None if self.get(&["v"]).is_some() => Some(Level::Info),
            None => self.get(&["err", "error"]).map(|_| Level::Error),
        }
    }
}

/// `is_entry`: its first key shows that a program wrote it, not a shipper.
pub(super) fn read<'a>(text: &'a str, is_entry: bool, out: &mut Decoded) -> Entry<'a> {
    if let Some(entry) = read_docker(text, out) {
        return entry;
    }
    let Some(object) = Object::parse(text) else { return Entry::Other };
    if !is_entry {
        if object.get(&["auditID"]).is_some() && object.get(&["stage"]).is_some() {
            return read_audit(&object, out);
        }
        if object.get(&["apiVersion", "items", "involvedObject"]).is_some() {
            return Entry::Other;
        }
        if let Some(entry) = read_envelope(&object, out) {
            return entry;
        }
        if !object.has(Role::Message) && !object.has(Role::Level) {
            return Entry::Other;
        }
    }
    out.has_header = true;
    object.learn_time(out);
    object.flatten("", out);
    out.level = out.level.or_else(|| object.unworded_level());
    Entry::Log
}

/// The commonest envelope exactly as docker writes it, which needs no search for keys.
fn read_docker<'a>(text: &str, out: &mut Decoded) -> Option<Entry<'a>> {
    let (line, stderr, time) = docker_parts(text)?;
    let (time, "") = clock::iso(time)? else { return None };
    let inner: String = serde_json::from_str(line).ok()?;
    out.learn_time(Some(time));
    Some(Entry::Envelope { piece: Some(Piece { stderr, is_last: inner.ends_with('\n') }), inner: inner.into() })
}

/// The still quoted line, whether it is from stderr, and the time.
pub(super) fn docker_parts(text: &str) -> Option<(&str, bool, &str)> {
    let rest = text.strip_prefix("{\"log\":")?.strip_suffix("\"}")?;
    let (rest, time) = rest.split_at_checked(memchr::memrchr(b'"', rest.as_bytes())? + 1)?;
    let before = |tail: &str| rest.strip_suffix(tail).filter(|line| line.starts_with('"'));
    match before(r#","stream":"stderr","time":""#) {
        Some(line) => Some((line, true, time)),
        None => Some((before(r#","stream":"stdout","time":""#)?, false, time)),
    }
}

fn read_envelope<'a>(object: &Object<'a>, out: &mut Decoded) -> Option<Entry<'a>> {
    const SHIPPERS_KEYS: &[&str] = &[
        "podName",
        "kubernetes",
        "logStreamName",
        "@logStream",
        "ingestionTime",
        "insertId",
        "_HOSTNAME",
        "textPayload",
        "labels",
    ];
    let is_stern = object.get(&["pod"]).is_some() && object.get(&["container"]).is_some() && !object.has(Role::Level);
    let is_shipped = is_stern || object.get(SHIPPERS_KEYS).is_some();
    if is_shipped {
        object.learn_writer(out);
    }
    let is_bare = object.0.iter().all(|(key, _)| matches!(role(key), Role::Message | Role::Time));
    let message = object.get(&["message", "@message"]).filter(|_| is_bare || (is_shipped && !object.has(Role::Level)));
    let payload = object.get(&["textPayload", "jsonPayload", "protoPayload", "_source", "MESSAGE"]);
    let line = object.get(&["log", "line"]).filter(|raw| raw.starts_with('"') && !object.has(Role::Message));
    let inner = text_of(payload.or(line).or(message)?);
    object.learn_time(out);
    Some(Entry::Envelope { piece: object.piece(&inner), inner })
}

/// Only a finished request's error is log text; the objects that it carried are not.
fn read_audit<'a>(event: &Object<'_>, out: &mut Decoded) -> Entry<'a> {
    out.has_header = true;
    out.level = Some(Level::Info);
    out.learn_time(clock::iso(event.name(&["stageTimestamp"])).map(|(time, _)| time));
    if let Some(status) = event.child(&["responseStatus"]).filter(|_| event.name(&["stage"]) == "ResponseComplete") {
        unescape_into(status.name(&["message"]), &mut out.text);
    }
    Entry::Log
}

/// zap's console format ends with its fields as JSON.
pub(super) fn read_console(message: &str, out: &mut Decoded) {
    let fields =
        message.ends_with('}').then(|| message.find("{\"")).flatten().and_then(|at| message.split_at_checked(at));
    match fields.and_then(|(words, json)| Some((words, Object::parse(json).filter(|_| words.ends_with(['\t', ' ']))?)))
    {
        Some((words, object)) => object.flatten(words.trim_end(), out),
        None => unescape_into(message, &mut out.text),
    }
}
