//! A record kept as evidence.

use std::ops::Range;
use std::sync::Arc;

use crate::model::{Age, Location, Origin, Record, RecordKind, Stamp};
use crate::redact::Redactor;

/// A longer record is reduced to its excerpt, to bound memory.
const LONGEST_KEPT: usize = 1500;
/// A record up to this long is quoted whole.
const LONGEST_WHOLE: usize = 360;

#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub at: Location,
    /// A line of a log or of a command's output, as opposed to an event or a state.
    pub is_line: bool,
    pub origin: Arc<Origin>,
    pub time: Option<Stamp>,
    pub age: Option<Age>,
    pub text: String,
    pub span: Range<usize>,
    pub reason_span: Option<Range<usize>>,
    /// How to mask it before it is cut, while it is still too long.
    to_shorten: Option<Redactor>,
}

impl Sample {
    pub fn new(record: &Record, span: Range<usize>, reason_span: Option<Range<usize>>, redactor: Redactor) -> Self {
        let (text, span, reason_span) = match &record.shown {
            Some(shown) => (shown, 0..shown.len(), None),
            None => (&record.text, span, reason_span),
        };
        let to_shorten = (text.len() > LONGEST_KEPT).then_some(Redactor { anonymize: false, ..redactor });
        Self {
            at: record.at,
            is_line: matches!(record.kind, RecordKind::Log | RecordKind::Command),
            time: record.time,
            age: record.age,
            origin: record.origin.clone(),
            text: text.clone(),
            span,
            reason_span,
            to_shorten,
        }
    }

    /// Called when a merge keeps it. Most of a chunk's samples are dropped there, as their group has enough.
    pub(super) fn shorten(&mut self) {
        if let Some(redactor) = self.to_shorten.take() {
            (self.text, self.span) = self.excerpt(redactor);
            self.reason_span = None;
        }
    }

    /// The end of the chain `operation: wrapper: error` after the match, if that is a short sentence.
    pub fn innermost_error(&self, redactor: Redactor) -> Option<String> {
        const LENGTHS: Range<usize> = 12..120;
        let matched = redactor.text(self.text.get(..self.span.end)?).len();
        let text = redactor.text(&self.text);
        let rest = text.get(matched..)?.split(['\t', '\n']).next()?.trim_end_matches([' ', '.', ':']);
        let starts = rest.rmatch_indices(": ").map(|(at, _)| at + 2);
        let error = starts
            .map(|at| rest[at..].rsplit("desc = ").next().unwrap_or_default())
            .find(|error| error.len() >= LENGTHS.start)?;
        (LENGTHS.contains(&error.len()) && error.contains(' ') && !error.contains('…')).then(|| error.replace('"', ""))
    }

    /// The text around the match, on one line, and where the match is in it. Secrets are masked before anything is cut.
    pub fn excerpt(&self, redactor: Redactor) -> (String, Range<usize>) {
        let text = redactor.text(&self.text);
        let moved = |at: usize| {
            let at = floor(&self.text, at);
            floor(&text, if text == self.text { at } else { redactor.text(&self.text[..at]).len() })
        };
        let span = moved(self.span.start)..moved(self.span.end);
        let mut wanted = Vec::from_iter(Some(0..text.len()));
        if text.len() > LONGEST_WHOLE {
            wanted = vec![span.start.saturating_sub(60)..span.start + 180, span.end.saturating_sub(60)..span.end + 60];
            wanted.extend(
                self.reason_span.iter().map(|reason| moved(reason.start)).map(|at| at.saturating_sub(50)..at + 90),
            );
            wanted.sort_by_key(|range| range.start);
        }
        let (mut out, mut highlight, mut done) = (String::new(), 0..0, 0);
        for range in wanted {
            // Skipping a few bytes would save nothing.
            let start = if range.start <= done + 40 { done } else { word_start(&text, range.start) };
            let end = if range.end + 20 >= text.len() { text.len() } else { word_start(&text, range.end).max(start) };
            out.push_str(if start > done { "… " } else { "" });
            for (from, to) in [(span.start, &mut highlight.start), (span.end, &mut highlight.end)] {
                if (start..=end).contains(&from) {
                    *to = out.len() + from - start;
                }
            }
            out.extend(text[start..end].chars().map(|c| if c.is_ascii_whitespace() { ' ' } else { c }));
            done = end;
        }
        out.push_str(if done < text.len() { "…" } else { "" });
        let lead = out.len() - out.trim_start_matches(' ').len();
        (out.split_off(lead), highlight.start.saturating_sub(lead)..highlight.end.saturating_sub(lead))
    }
}

/// The start of the word that `at` is in, if that is close.
fn word_start(text: &str, at: usize) -> usize {
    let at = floor(text, at);
    text[..at].bytes().rev().take(24).position(|byte| byte == b' ').map_or(at, |back| at - back)
}

/// The character boundary at or before `at`.
pub(super) fn floor(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REDACTOR: Redactor = Redactor { mask_secrets: true, anonymize: false };

    #[test]
    fn a_dump_inside_the_match_is_left_out() {
        let text = format!("{}Job is invalid: {}: field is immutable", "é".repeat(900), "界".repeat(900));
        let record = Record { text: text.clone(), ..Record::default() };
        let (excerpt, span) = Sample::new(&record, 1800..text.len(), None, REDACTOR).excerpt(REDACTOR);
        assert!(excerpt.len() < LONGEST_WHOLE);
        assert!(excerpt[span.clone()].starts_with("Job is invalid") && excerpt[span].ends_with("field is immutable"));
    }

    #[test]
    fn the_innermost_error_is_the_last_link_that_says_something() {
        let innermost =
            |text: &str| Sample { text: text.into(), span: 0..11, ..Sample::default() }.innermost_error(REDACTOR);
        assert_eq!(
            innermost("sync failed: rpc error: code = Unknown desc = shard is sealed\tid=1").as_deref(),
            Some("shard is sealed")
        );
        assert_eq!(innermost("sync failed: read the index: EOF").as_deref(), Some("read the index: EOF"));
        assert_eq!(innermost("sync failed for good"), None);
    }

    #[test]
    fn a_secret_is_masked_before_the_cut_can_part_it_from_its_key() {
        let text = format!("password={} login failed {}", "s3cr".repeat(100), "x ".repeat(900));
        let record = Record { text, ..Record::default() };
        let (excerpt, span) = Sample::new(&record, 410..422, None, REDACTOR).excerpt(REDACTOR);
        assert!(!excerpt.contains("s3cr"), "{excerpt}");
        assert_eq!(&excerpt[span], "login failed");
    }
}
