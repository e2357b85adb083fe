//! One row of events. Columns are told apart by their shape, since headers and alignment are often lost.

use super::context::kind_named;
use super::event::{Event, container_in, object_in};
use super::text::{is_camel_case, starts_with_gap, word};
use crate::logs::clock;
use crate::logs::command::is_name;
use crate::model::object::known_kind;
use crate::model::{Age, ObjectRef, Stamp};

/// The columns other than type, reason and message.
#[derive(Clone, Debug, Default)]
struct Columns<'a> {
    ages: [Option<u64>; 2],
    times: [Option<Stamp>; 2],
    /// There is a time column, even if it says `<unknown>`.
    timed: bool,
    repeats: Option<u64>,
    namespace: Option<&'a str>,
    kind: Option<&'a str>,
    name: Option<&'a str>,
    field_path: Option<&'a str>,
    source: Option<&'a str>,
    node: Option<&'a str>,
}

fn fill<T>(slots: &mut [Option<T>; 2], value: T) -> Option<()> {
    *slots.iter_mut().find(|slot| slot.is_none())? = Some(value);
    Some(())
}

/// Whether a word that is followed by a single space can only be the name of a component.
fn is_component(word: &str) -> bool {
    let plain =
        word.starts_with(|c: char| c.is_ascii_lowercase()) && !word.ends_with([':', '.']) && !word.contains('=');
    plain
        && (matches!(word, "kubelet" | "karpenter" | "multus")
            || word.contains(['-', '_'])
            || word.ends_with("controller"))
}

impl<'a> Columns<'a> {
    /// Each `take_` method reads one column from the start of `text`, and returns the rest.
    fn take_time(&mut self, text: &'a str) -> Option<&'a str> {
        let (first, mut rest) = word(text);
        if let Some(age) = clock::duration(first) {
            fill(&mut self.ages, age)?;
        } else if !matches!(first, "<unknown>" | "<invalid>") {
            let (time, after) = clock::iso(text.trim_ascii_start())?;
            fill(&mut self.times, time)?;
            let (zone, after_zone) = word(after);
            let is_zone = (3..=5).contains(&zone.len()) && zone.bytes().all(|byte| byte.is_ascii_uppercase());
            rest = if is_zone || zone.starts_with(['+', '-']) { after_zone } else { after };
        }
        self.timed = true;
        let Some((series, after)) = rest.strip_prefix(" (x").and_then(|series| series.split_once(')')) else {
            return Some(rest);
        };
        let (count, span) = series.split_once(" over ")?;
        self.repeats = count.parse().ok();
        if let Some(span) = clock::duration(span) {
            fill(&mut self.ages, span)?;
        }
        Some(after)
    }

    /// `pod/web-1`, or its container as `spec.containers{web}`.
    fn take_object(&mut self, text: &'a str) -> Option<&'a str> {
        let (first, rest) = word(text);
        if first.starts_with("spec.") && first.ends_with('}') {
            self.field_path = Some(first);
            return Some(rest);
        }
        let (kind, name) = first.split_once('/').filter(|_| self.kind.is_none())?;
        let is_kind = kind.len() > 1 && kind.bytes().all(|byte| byte.is_ascii_alphabetic());
        let is_object = name.is_empty() || name.split(':').all(is_name);
        (is_kind && is_object).then(|| {
            (self.kind, self.name) = (Some(kind), Some(name).filter(|name| !name.is_empty()));
            rest
        })
    }

    /// `kubelet`, `kubelet, n1` or `{kubelet n1}`.
    fn take_source(&mut self, text: &'a str, aligned: bool) -> Option<&'a str> {
        if let Some(braced) = text.trim_ascii_start().strip_prefix('{') {
            let (inside, rest) = braced.split_once('}').filter(|(inside, _)| !inside.contains('"'))?;
            let (source, node) = word(inside);
            (self.source, self.node) = (Some(source), Some(node.trim()));
            return Some(rest);
        }
        let (first, rest) = word(text);
        if let Some(source) = first.strip_suffix(',').filter(|source| is_component(source)) {
            let (node, rest) = word(rest);
            (self.source, self.node) = (Some(source), Some(node));
            return Some(rest);
        }
        let stands_alone = starts_with_gap(rest) && !first.ends_with([':', '.']);
        let is_source = !rest.trim().is_empty() && if aligned { stands_alone } else { is_component(first) };
        is_source.then(|| {
            self.source = Some(first);
            rest
        })
    }

    /// Any column that may come before the type.
    fn take_leading(&mut self, text: &'a str) -> Option<&'a str> {
        if let Some(rest) = self.take_time(text).or_else(|| self.take_object(text)) {
            return Some(rest);
        }
        let (first, rest) = word(text);
        if !self.timed && self.namespace.is_none() && is_name(first) {
            self.namespace = Some(first);
        } else if !self.timed && self.kind.is_none() {
            self.kind = Some(first).filter(|kind| self.namespace.is_some() && is_camel_case(kind));
            self.name = self.namespace.take();
            self.kind?;
        } else if let Some(count) = first.parse().ok().filter(|_| self.repeats.is_none()) {
            self.repeats = Some(count);
        } else if self.name.is_none() && is_name(first) && is_kind_column(word(rest).0) {
            self.name = Some(object_in(first).unwrap_or(first));
        } else if self.kind.is_none() && is_kind_column(first) {
            self.kind = Some(first);
        } else if self.source.is_none() {
            return self.take_source(text, starts_with_gap(text));
        } else {
            return None;
        }
        Some(rest)
    }

    /// The columns between the reason and the message.
    fn take_middle(&mut self, mut text: &'a str) -> &'a str {
        let aligned = starts_with_gap(text);
        if !self.timed {
            text = self.take_time(text).unwrap_or(text);
        }
        let described = self.timed && self.kind.is_none() && self.namespace.is_none();
        while let Some(rest) = self.take_object(text) {
            text = rest;
        }
        let (first, rest) = word(text);
        if self.kind.is_none() && starts_with_gap(rest) && known_kind(first) == Some(first) {
            self.kind = Some(first);
            return rest;
        }
        // Without alignment, `get events` has no source to be told from the message's first word.
        let may_have_source =
            aligned || first.starts_with("kubelet") || self.repeats.is_some() || (described && self.kind.is_none());
        let has_wide_tail = || text.trim_end().rsplit(' ').next().and_then(object_in).is_some();
        if self.source.is_none() && (may_have_source || has_wide_tail()) {
            text = self
                .take_source(text, aligned)
                .or_else(|| self.take_source(text, false).filter(|_| first == "kubelet"))
                .unwrap_or(text);
        }
        text
    }

    /// Takes FIRST SEEN, COUNT and NAME from the end of a wide row, and returns the message.
    fn take_trailing(&mut self, text: &'a str) -> Option<&'a str> {
        let last = |text: &'a str| text.trim_end().rsplit_once([' ', '\t']);
        let (text, name) = last(text)?;
        let is_own_name =
            self.name.is_some_and(|object| name.strip_prefix(object).is_some_and(|rest| rest.starts_with('.')));
        (is_own_name || object_in(name).is_some()).then_some(())?;
        let (text, count) = last(text)?;
        let (message, first_seen) = last(text)?;
        self.repeats = Some(count.parse().ok()?);
        if let Some(age) = clock::duration(first_seen) {
            fill(&mut self.ages, age);
        }
        Some(message)
    }
}

fn is_type(word: &str) -> bool {
    matches!(word, "Normal" | "Warning")
}

fn is_kind_column(word: &str) -> bool {
    is_camel_case(word) && !is_type(word)
}

/// Finds the columns, type, reason and message, without allocating.
fn split(row: &str) -> Option<(Columns<'_>, &str, &str, &str)> {
    const MOST_LEADING_COLUMNS: usize = 9;
    let mut columns = Columns::default();
    let mut text = row;
    for _ in 0..MOST_LEADING_COLUMNS {
        if is_type(word(text).0) {
            break;
        }
        text = columns.take_leading(text)?;
    }
    let (kind, text) = word(text);
    let (reason, text) = word(text);
    let leads = row.trim_ascii_start().starts_with(kind);
    let is_reason = is_camel_case(reason)
        || (reason.starts_with(char::is_alphabetic) && !reason.ends_with(':') && (starts_with_gap(text) || leads));
    if !is_type(kind) || !is_reason {
        return None;
    }
    // A log line may start with a time and `Warning` too, so something else must show that this is an event.
    let has_humps =
        reason.bytes().filter(u8::is_ascii_uppercase).count() > 1 && reason.bytes().any(|b| b.is_ascii_lowercase());
    let stands_alone = is_camel_case(reason) && (has_humps || starts_with_gap(text));
    let message = columns.take_middle(text);
    let message = columns.take_trailing(message).unwrap_or(message).trim();
    let has_age = columns.timed && columns.times[0].is_none();
    let is_event = (has_age && (leads || is_camel_case(reason))) || columns.kind.is_some() || stands_alone;
    is_event.then_some((columns, kind, reason, message))
}

pub(super) fn is_row(row: &str) -> bool {
    (row.contains("Normal") || row.contains("Warning")) && split(row).is_some()
}

pub(super) fn parse(row: &str) -> Option<Event> {
    let (columns, event_type, reason, message) = split(row)?;
    let kind = columns.kind.and_then(kind_named);
    let ages = columns.ages.iter().flatten().copied();
    let times = columns.times.iter().flatten().copied();
    let from_kubelet = columns.source == Some("kubelet");
    Some(Event {
        warning: event_type == "Warning",
        reason: reason.to_owned(),
        message: message.to_owned(),
        object: kind.as_deref().zip(columns.name).map(|(kind, name)| ObjectRef::new(kind, columns.namespace, name)),
        kind,
        namespace: columns.namespace.map(str::to_owned),
        node: columns.node.filter(|node| from_kubelet && !node.is_empty()).map(str::to_owned),
        container: columns.field_path.and_then(container_in),
        from_kubelet,
        time: times.clone().max(),
        first_time: times.min().filter(|_| columns.times[1].is_some()),
        age: ages.clone().max().zip(ages.min()).map(|(first, last)| Age { first, last }),
        // `describe` leaves the count out only when it is one.
        repeats: columns.repeats.unwrap_or(u64::from(columns.kind.is_none() && columns.source.is_some())),
        ..Event::default()
    })
}
