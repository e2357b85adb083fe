//! Decodes one line: peels its envelopes, reads its header and undoes its escapes.

mod clean;
mod envelope;
mod fields;
mod header;
mod json;
mod level;
mod otlp;
mod stern;
mod viewer;

use std::borrow::Cow;

pub(crate) use clean::unescape_into;
pub(crate) use header::{guess_level, is_exception, starts_with_any_case};
pub(crate) use level::in_field as level_in_field;
pub(crate) use otlp::otlp_rows;
pub(crate) use stern::{AnnouncedPods, looks_like_pod};

use super::bytes::is_plain_ascii;
use super::continuation::is_known_continuation;
use super::{LONGEST_RECORD, clock};
use crate::model::{Level, Stamp};
use envelope::Peeled;
use header::Header;

/// More envelopes than this on one line are left in its text.
const DEEPEST_NESTING: usize = 12;

/// Who wrote a line, according to its envelopes. Empty means unknown.
#[derive(Clone, Debug, Default)]
pub(crate) struct Writer {
    pub namespace: String,
    pub pod: String,
    pub container: String,
    pub node: String,
    pub component: String,
}

impl PartialEq for Writer {
    fn eq(&self, other: &Self) -> bool {
        // `memcmp` on a string that never allocated costs hundreds of cycles on processors with AVX-512.
        let same = |ours: &str, theirs: &str| ours.len() == theirs.len() && (ours.is_empty() || ours == theirs);
        same(&self.pod, &other.pod)
            && same(&self.container, &other.container)
            && same(&self.namespace, &other.namespace)
            && same(&self.component, &other.component)
            && same(&self.node, &other.node)
    }
}

impl Writer {
    fn fields(&mut self) -> [&mut String; 5] {
        [&mut self.namespace, &mut self.pod, &mut self.container, &mut self.node, &mut self.component]
    }

    fn learn(&mut self, peeled: &Peeled<'_>) {
        let names = [peeled.namespace, peeled.pod, peeled.container, peeled.node, peeled.component];
        for (field, name) in self.fields().into_iter().zip(names).filter(|(_, name)| !name.is_empty()) {
            name.clone_into(field);
        }
    }
}

/// The buffers are reused from line to line.
#[derive(Clone, Debug, Default)]
pub(crate) struct Decoded {
    /// The message if the line has a header; otherwise the line, with its indentation and escapes.
    pub text: String,
    /// It starts with a log header, so it begins a record and is no part of kubectl output.
    pub has_header: bool,
    pub has_envelope: bool,
    /// It ends in klog's `key=<`, so the value follows on the next lines.
    pub opens_block: bool,
    /// It is one piece of a longer line, kept until the last piece comes.
    pub is_partial: bool,
    /// From the header; without one, from an envelope.
    pub level: Option<Level>,
    pub time: Option<Stamp>,
    pub writer: Writer,
}

impl Decoded {
    /// A line by itself, whatever came before it.
    pub fn of(line: &str) -> Self {
        let mut decoded = Self::default();
        Decoder::default().decode(line, &AnnouncedPods::default(), &mut decoded);
        decoded
    }

    /// Whether a logger or a shipper wrote it, as opposed to a person.
    pub fn is_log_line(&self) -> bool {
        self.has_header || self.time.is_some()
    }

    fn clear(&mut self) {
        self.text.clear();
        self.writer.fields().into_iter().for_each(String::clear);
        (self.has_header, self.has_envelope, self.opens_block, self.is_partial) = (false, false, false, false);
        (self.level, self.time) = (None, None);
    }

    /// An envelope's level counts only where the line has none: GKE calls all of stderr `ERROR`, and the journal calls
    /// all of a service's output `info`.
    fn learn_outer_level(&mut self, level: Option<Level>) {
        self.level = self.level.or(level.filter(|level| *level > Level::Info).min(Some(Level::Error)));
    }

    /// Keeps the outermost time among those that say the most.
    fn learn_time(&mut self, time: Option<Stamp>) {
        let completeness = |time: Option<Stamp>| time.map(|time| (time.has_year, time.has_zone));
        if completeness(time) > completeness(self.time) {
            self.time = time;
        }
    }
}

/// Holds the pieces of split lines, for stdout and stderr.
#[derive(Clone, Debug, Default)]
pub(crate) struct Decoder {
    pieces: [String; 2],
}

impl Decoder {
    pub fn is_idle(&self) -> bool {
        self.pieces.iter().all(String::is_empty)
    }

    pub fn decode(&mut self, line: &str, announced_pods: &AnnouncedPods, out: &mut Decoded) {
        out.clear();
        // The commonest line of all needs none of the search for envelopes.
        if let Some(inner) = envelope::klog_after_time(line)
            && let Some((level, message)) = header::klog_parts(inner)
            && !line.ends_with(['\r', '\n'])
            && is_plain_ascii(line.as_bytes())
        {
            (out.has_envelope, out.time) = (true, clock::iso(line).map(|(time, _)| time));
            return read_header(Header::Klog { level, message }, inner, out);
        }
        self.unwrap(&clean::strip_terminal_codes(line), announced_pods, 0, out);
    }

    /// A line whose last piece never came.
    pub fn take_unfinished(&mut self) -> Option<String> {
        self.pieces.iter_mut().find(|piece| !piece.is_empty()).map(std::mem::take)
    }

    fn unwrap(&mut self, text: &str, announced_pods: &AnnouncedPods, depth: usize, out: &mut Decoded) {
        if depth > DEEPEST_NESTING {
            return out.text.push_str(text);
        }
        let header = header::classify(text);
        if text.starts_with("{\"") {
            match json::read(text, header.is_some(), out) {
                json::Entry::Log => return,
                json::Entry::Envelope { inner, piece, level } => {
                    self.open(&inner, piece, announced_pods, depth, out);
                    return out.learn_outer_level(level);
                }
                json::Entry::Other => {}
            }
        }
        // JSON further in may hold curly quotes as data, so it is parsed before they are straightened.
        if !is_plain_ascii(text.as_bytes())
            && (header.is_some() || !text.contains("{\""))
            && let Cow::Owned(plain) = clean::straighten(text)
        {
            return self.unwrap(&plain, announced_pods, depth + 1, out);
        }
        if let Some(header) = header {
            return read_header(header, text, out);
        }
        match envelope::peel(text).or_else(|| viewer::peel(text)).or_else(|| stern::peel(text, announced_pods)) {
            Some(peeled) => {
                out.learn_time(peeled.time);
                out.writer.learn(&peeled);
                self.open(peeled.rest, peeled.piece, announced_pods, depth, out);
                out.learn_outer_level(peeled.level);
            }
            None => out.text.push_str(&clean::straighten(text)),
        }
    }

    fn open(
        &mut self,
        inner: &str,
        piece: Option<Piece>,
        announced_pods: &AnnouncedPods,
        depth: usize,
        out: &mut Decoded,
    ) {
        out.has_envelope = true;
        let mut inner = Cow::Borrowed(inner);
        if let Some(piece) = piece {
            let [stdout, stderr] = &mut self.pieces;
            let earlier = if piece.stderr { stderr } else { stdout };
            if !piece.is_last && earlier.len() < LONGEST_RECORD {
                out.is_partial = true;
                return earlier.push_str(&inner);
            }
            if !earlier.is_empty() {
                inner = Cow::Owned(std::mem::take(earlier) + &inner);
            }
        }
        self.unwrap(&clean::strip_terminal_codes(&inner), announced_pods, depth + 1, out);
    }
}

/// A container runtime's note on whether more of the line follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Piece {
    stderr: bool,
    is_last: bool,
}

fn read_header(header: Header<'_>, text: &str, out: &mut Decoded) {
    out.has_header = true;
    match header {
        Header::Klog { level, message } => {
            out.level = Some(level);
            if !out.time.is_some_and(|outer| outer.has_year) {
                out.learn_time(text.get(1..).and_then(clock::month_day).map(|(time, _)| time));
            }
            fields::read_klog(message, out);
        }
        Header::Levelled { level, time, message } => {
            out.level = Some(level);
            out.learn_time(time);
            json::read_console(message, out);
        }
        Header::Logfmt => fields::read_logfmt(text, out),
        // Cut short or mangled, so it did not parse.
        Header::Json => {
            out.level = header::level_in_broken_json(text);
            unescape_into(text, &mut out.text);
        }
    }
}

/// Whether `line` looks like the start of a record, rather than a later line of one or kubectl's output.
pub(crate) fn may_start_record(line: &str) -> bool {
    const SHORTEST_LOG_LINE: usize = 30;
    let Decoded { has_header, text, .. } = Decoded::of(line);
    let is_row_or_frame = || text.starts_with([' ', '\t', '-']) || text.contains("   ") || is_known_continuation(&text);
    has_header || (text.len() >= SHORTEST_LOG_LINE && !is_row_or_frame())
}

#[cfg(test)]
mod tests;
