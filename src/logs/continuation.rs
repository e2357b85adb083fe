//! Whether a line without a header belongs to the record before it.

use super::line::{is_exception, starts_with_any_case};
use crate::model::{Level, Record};

/// What the open record is in the middle of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum RecordPart {
    #[default]
    Message,
    /// The value of klog's `key=<`.
    Block,
    /// A Python traceback; its source lines look like anything.
    Traceback { source_line_next: bool },
    /// A program's help, which is dropped.
    Usage { description_next: bool },
}

/// Openings that never start a message of their own, with or without their indentation.
pub(crate) const CONTINUATIONS: &[&str] = &[
    // Stack traces.
    "Caused by: ",
    "Suppressed: ",
    "---> ",
    "--- End of ",
    "goroutine ",
    "created by ",
    "[signal ",
    "runtime stack:",
    "File \"",
    "During handling of the above",
    "The above exception was",
    "stack backtrace:",
    // kubectl apply, the kubelet's mounter, PostgreSQL, and errors wrapped at a newline.
    "{\"metadata\":",
    "Resource: \"",
    "Name: \"",
    "Object: &{",
    "for: \"",
    "Mounting command: ",
    "Mounting arguments: ",
    "Output: ",
    "Trying to reach: ",
    "ensure CRDs are installed",
    "DETAIL: ",
    "HINT: ",
    ": ",
    ", ",
];

impl RecordPart {
    pub fn opened_by(text: &str) -> Self {
        let is_usage = ["Usage:", "usage:", "USAGE:"].iter().any(|opening| text.starts_with(opening))
            || (text.starts_with("Usage of ") && text.ends_with(':'));
        if is_usage {
            Self::Usage { description_next: true }
        } else if text.ends_with("Traceback (most recent call last):") {
            Self::Traceback { source_line_next: false }
        } else {
            Self::Message
        }
    }

    /// The part that `record` is in once `text` has joined it, or `None` if `text` starts another record.
    /// `indented` compares it with the record's first line; `after_blank` is whether a blank line came between.
    pub fn continued_by(self, text: &str, indented: bool, after_blank: bool, record: &Record) -> Option<Self> {
        match self {
            Self::Block => Some(if text.starts_with('>') && !text.ends_with("=<") { Self::Message } else { self }),
            Self::Usage { description_next } => {
                let is_flag = text.starts_with('-');
                let is_error = ["error", "panic:", "flag "].iter().any(|word| starts_with_any_case(text, word));
                let is_help =
                    indented || is_flag || (!is_error && (text.ends_with(':') || (description_next && !after_blank)));
                is_help.then_some(Self::Usage { description_next: is_flag })
            }
            Self::Traceback { source_line_next } => {
                let is_frame = text.starts_with("File \"");
                let is_source = (indented || source_line_next || text.starts_with(['^', '~'])) && !is_exception(text);
                // Anything else is the exception, which ends the traceback.
                Some(if is_frame || is_source { Self::Traceback { source_line_next: is_frame } } else { Self::Message })
            }
            Self::Message => match Self::opened_by(text) {
                traceback @ Self::Traceback { .. } => (record.level >= Some(Level::Warning)).then_some(traceback),
                Self::Usage { .. } => None,
                _ if text.starts_with("File \"") => Some(Self::Traceback { source_line_next: true }),
                _ => ((indented && !after_blank) || continues_message(text, after_blank, record))
                    .then_some(Self::Message),
            },
        }
    }
}

/// Whether `next` carries on a sentence that was wrapped by hand or by a terminal.
pub(crate) fn is_wrapped(before: &str, next: &str) -> bool {
    const SHORTEST_WRAPPED: usize = 60;
    const CONNECTIVES: [&str; 16] =
        ["a", "an", "and", "because", "by", "for", "from", "in", "is", "not", "of", "on", "or", "the", "to", "with"];
    let is_connective = |word: Option<&str>| word.is_some_and(|word| CONNECTIVES.contains(&word));
    let last_word = memchr::memrchr(b' ', before.as_bytes()).and_then(|space| before.get(space + 1..));
    let is_unfinished = before.ends_with([',', '=']) || is_connective(last_word);
    let is_unbegun = next.starts_with("desc = ") || is_connective(Some(up_to_space(next)));
    before.len() >= SHORTEST_WRAPPED && (is_unfinished || is_unbegun) && !next.starts_with(['{', '"'])
}

fn up_to_space(text: &str) -> &str {
    memchr::memchr(b' ', text.as_bytes()).and_then(|space| text.get(..space)).unwrap_or(text)
}

fn continues_message(text: &str, after_blank: bool, record: &Record) -> bool {
    let is_error = record.level >= Some(Level::Error);
    let is_logged_exception = is_exception(text)
        && record.level >= Some(Level::Warning)
        && !record.text.contains('\n')
        && !is_exception(&record.text);
    let is_rethrown = text.starts_with("panic: ") && record.text.contains("[recovered");
    // A webhook's denial comes in paragraphs.
    let is_announced = is_error
        && (record.text.ends_with(':') || record.text.ends_with("following policies"))
        && (!after_blank || text.starts_with(char::is_lowercase));
    text == "to:"
        || is_logged_exception
        || is_rethrown
        || is_announced
        || (!after_blank && is_wrapped(&record.text, text))
        || is_frame(text)
        || CONTINUATIONS.iter().any(|opening| text.starts_with(opening))
}

/// Whether a program starts a later line of a record with these words.
pub(super) fn is_known_continuation(text: &str) -> bool {
    let is_worded =
        text.starts_with(char::is_alphabetic) && CONTINUATIONS.iter().any(|opening| text.starts_with(opening));
    is_worded || (text.starts_with("at ") && is_frame(text))
}

/// A frame of a Java, Node, .NET or Go stack.
fn is_frame(text: &str) -> bool {
    if let Some(frame) = text.strip_prefix("at ") {
        return frame.contains(['(', ':']);
    }
    let first_word = up_to_space(text);
    let is_go_call = text.ends_with(')')
        && first_word.split_once('(').is_some_and(|(name, _)| name.contains('.') || name == "panic");
    let is_go_name = first_word == text && text.contains('/') && text.contains('.') && !text.contains(':');
    let is_go_file =
        first_word.rsplit_once(':').is_some_and(|(file, line)| file.ends_with(".go") && line.parse::<u32>().is_ok());
    is_go_call || is_go_name || is_go_file || (text.starts_with("... ") && text.contains(char::is_numeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_programs_help_is_usage() {
        assert_eq!(RecordPart::opened_by("Usage of /bin/app:"), RecordPart::Usage { description_next: true });
        assert_eq!(RecordPart::opened_by("Usage of EmptyDir volume exceeds the limit."), RecordPart::Message);
    }

    #[test]
    fn only_a_broken_sentence_is_wrapped() {
        let long = "x".repeat(60);
        assert!(is_wrapped(&format!("{long} had a taint,"), "that the pod does not tolerate"));
        assert!(is_wrapped(&format!("{long} code = Unknown"), "desc = failed"));
        assert!(!is_wrapped(&format!("{long} refused"), "dial tcp: refused"));
        assert!(!is_wrapped("short,", "line"));
    }
}
