//! JSON lines: a shipper's envelope around another line, or a program's own structured entry.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::clean::{straighten, strip_terminal_codes, unescape_into};
use super::fields::{Role, flatten, role};
use super::{Decoded, Piece, envelope, level};
use crate::logs::clock;
use crate::model::Level;

pub(super) enum Entry<'a> {
    /// It has been flattened into the output.
    Log,
    Envelope {
        inner: Cow<'a, str>,
        piece: Option<Piece>,
        level: Option<Level>,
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

    /// Adds the names among its members, where `names` has none yet.
    fn find_names(&self, names: &mut envelope::Peeled<'a>) {
        for (key, raw) in &self.0 {
            if let Some(name) = names.name_for(key).filter(|name| name.is_empty()) {
                // Filebeat nests `{"pod": {"name": ...}}` where Fluent Bit has `pod_name`.
                let nested = || Self::parse(raw).map_or("", |child| child.name(&["name"]));
                *name = if raw.starts_with('"') { unquoted(raw) } else { nested() };
            }
        }
    }

    /// The member in which a shipper says who wrote the line.
    fn resource(&self) -> Option<Self> {
        let resource = self.child(&["kubernetes", "ResourceAttributes", "resource", "resources"]);
        resource
            .map(|resource| {
                resource
                    .child(&["labels", "attributes"])
                    .filter(|_| self.get(&["kubernetes"]).is_none())
                    .unwrap_or(resource)
            })
            .or_else(|| self.child(&["labels"]).filter(|_| self.get(&["line"]).is_some()))
    }

    fn has_kubernetes_keys(&self) -> bool {
        self.0.iter().any(|(key, _)| envelope::kubernetes_key(key).is_some())
    }

    fn learn_writer(&self, resource: Option<&Self>, out: &mut Decoded) {
        let (object, mut names) = (resource.unwrap_or(self), envelope::Peeled::default());
        object.find_names(&mut names);
        if names.node.is_empty() {
            names.node = object.name(&["_HOSTNAME", "host"]);
        }
        let program = self.name(&["SYSLOG_IDENTIFIER", "_SYSTEMD_UNIT"]).trim_end_matches(".service");
        names.component = envelope::component_of(program, self.name(&["MESSAGE"]));
        if names.pod.is_empty() && names.component.is_empty() {
            // OpenTelemetry outside Kubernetes knows only the service.
            names.component = self.get(&["ServiceName"]).or(object.get(&["service.name"])).map_or("", unquoted);
        }
        out.writer.learn(&names);
    }

    /// What a shipper's fields say of the line's level.
    fn shipped_level(&self) -> Option<Level> {
        let value = |keys| self.get(keys).map(unquoted);
        value(&["severity", "SeverityText", "severityText", "severity_text", "level", "detected_level"])
            .and_then(level::in_field)
            .or_else(|| level::of_priority(value(&["PRIORITY"])?))
            .or_else(|| level::of_severity_number(value(&["SeverityNumber", "severityNumber", "severity_number"])?))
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

    fn mongodb_level(&self) -> Option<Level> {
        Some(match self.get(&["s"]).map(unquoted).filter(|letter| letter.len() <= 2)? {
            "F" => Level::Fatal,
            "E" => Level::Error,
            "W" => Level::Warning,
            _ => Level::Info,
        })
    }

    /// Serilog's `Order {Id} failed` with its properties filled in, unless the entry has the finished message too.
    fn rendered_template(&self) -> Option<String> {
        let template = self.get(&["@mt", "MessageTemplate"]).filter(|_| !self.has(Role::Message))?;
        let properties = self.child(&["Properties"]);
        let mut pieces = unquoted(template).split('{');
        let start = pieces.next()?.to_owned();
        Some(pieces.fold(start, |message, piece| {
            let filled = piece.split_once('}').and_then(|(hole, rest)| {
                let name = hole.trim_start_matches(['@', '$']).split([':', ',']).next()?;
                Some((unquoted(properties.as_ref().unwrap_or(self).get(&[name])?), rest))
            });
            let (value, rest) = filled.unwrap_or(("{", piece));
            message + value + rest
        }))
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
        let is_timed_error = object.has(Role::Error) && object.has(Role::Time);
        if ![Role::Message, Role::Template, Role::Level].into_iter().any(|role| object.has(role)) && !is_timed_error {
            return Entry::Other;
        }
    }
    out.has_header = true;
    object.learn_time(out);
    out.level = object.mongodb_level();
    object.flatten(&object.rendered_template().unwrap_or_default(), out);
    Entry::Log
}

/// The commonest envelope exactly as docker writes it, which needs no search for keys.
fn read_docker<'a>(text: &str, out: &mut Decoded) -> Option<Entry<'a>> {
    let (line, stderr, time) = docker_parts(text)?;
    let (time, "") = clock::iso(time)? else { return None };
    let inner: String = serde_json::from_str(line).ok()?;
    out.learn_time(Some(time));
    Some(Entry::Envelope {
        piece: Some(Piece { stderr, is_last: inner.ends_with('\n') }),
        inner: inner.into(),
        level: None,
    })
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
        "ResourceAttributes",
        "_msg",
    ];
    let resource = object.resource();
    let is_stern = object.get(&["pod"]).is_some() && object.get(&["container"]).is_some() && !object.has(Role::Level);
    let is_shipped = is_stern
        || object.get(SHIPPERS_KEYS).is_some()
        || object.has_kubernetes_keys()
        || resource.as_ref().is_some_and(Object::has_kubernetes_keys);
    if is_shipped {
        object.learn_writer(resource.as_ref(), out);
    }
    let is_bare = object.0.iter().all(|(key, _)| matches!(role(key), Role::Message | Role::Time));
    let message = object.get(&["message", "@message"]).filter(|_| is_bare || (is_shipped && !object.has(Role::Level)));
    let payload = object.get(&["textPayload", "jsonPayload", "protoPayload", "_source", "MESSAGE", "_msg"]);
    let line = object.get(&["log", "line"]).filter(|raw| raw.starts_with('"'));
    let is_opentelemetry = is_shipped || object.get(&["SeverityText"]).is_some();
    let line = line.or_else(|| object.get(&["Body", "body"]).filter(|_| is_opentelemetry));
    let inner = text_of(payload.or(line.filter(|_| !object.has(Role::Message))).or(message)?);
    object.learn_time(out);
    let level = object.shipped_level().or_else(|| resource?.shipped_level());
    Some(Entry::Envelope { piece: object.piece(&inner), inner, level })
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
