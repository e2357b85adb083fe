//! What was read, what was not, and which limits were reached.

use super::{Builder, MOST_INCIDENTS};
use crate::correlate::{Group, Scanned};
use crate::model::report::{Coverage, Skipped, TimePart};
use crate::tally::{MEMORY_FOR_NAMES, MOST_STREAMS, Span};

const TOO_MANY_OBJECTS: &str = "too many objects to keep; the rest were matched, but not compared";
const TOO_MANY_EVENTS: &str = "too many events to keep; the rest were matched, but not compared with their objects";
const OVER_BUDGET: &str =
    "too much was found to keep it all, so some is only counted; unpack any archive, and scan a part at a time";

impl Builder<'_> {
    pub(super) fn coverage(&self, span: Option<&Span>, unlisted: &[&Group]) -> Coverage {
        let Scanned { tally, sources, .. } = self.scanned;
        let gaps = tally.gaps.iter().map(|(source, reason)| Skipped {
            source: self.source_name(*source),
            reason: self.redact(reason),
            incomplete: true,
        });
        let redacted = |skipped: &Skipped| Skipped {
            source: self.redact(&skipped.source),
            reason: self.redact(&skipped.reason),
            ..*skipped
        };
        Coverage {
            files: sources.total_files(),
            lines: sources.total_lines(),
            bytes: sources.total_bytes(),
            first_seen: span.map(|span| span.first),
            last_seen: span.map(|span| span.last),
            time_assumed: assumed(span),
            skipped: gaps
                .chain(self.limits_reached(unlisted))
                .chain(self.scanned.skipped.iter().map(redacted))
                .collect(),
            skipped_more: self.scanned.skipped_more,
            unexplained_more: tally.templates.dropped,
            out_of_scope: tally.out_of_scope,
        }
    }

    fn limits_reached(&self, unlisted: &[&Group]) -> impl Iterator<Item = Skipped> {
        let Scanned { tally, sources, was_over_budget, .. } = self.scanned;
        let (members, more) = (unlisted.iter().flat_map(|group| &group.members), unlisted.len());
        let hits: u64 = members.map(|&index| self.correlation.findings[index].cell.count).sum();
        let too_many_incidents = format!(
            "only {MOST_INCIDENTS} incidents are listed, not {more} more with {hits} hits; narrow with -n or --since"
        );
        let too_many_names =
            format!("the names of its files fill {} MiB; the later ones are given by number", MEMORY_FOR_NAMES >> 20);
        let too_many_logs =
            format!("over {MOST_STREAMS} files and commands; silence in the first ones shows no recovery");
        let limits = [
            (tally.facts.overflowed(), TOO_MANY_OBJECTS.to_owned(), true),
            (tally.facts.has_dropped_events(), TOO_MANY_EVENTS.to_owned(), true),
            (*was_over_budget, OVER_BUDGET.to_owned(), true),
            (sources.has_unnamed, too_many_names, true),
            (more > 0, too_many_incidents, true),
            (tally.streams.overflowed, too_many_logs, false),
        ];
        let reached = limits.into_iter().filter(|(is_reached, ..)| *is_reached);
        reached.map(|(_, reason, incomplete)| Skipped { source: "all input".to_owned(), reason, incomplete })
    }
}

pub(super) fn assumed(span: Option<&Span>) -> Vec<TimePart> {
    let parts =
        span.into_iter().flat_map(|span| [(span.year_assumed, TimePart::Year), (span.zone_assumed, TimePart::Zone)]);
    parts.filter(|(is_assumed, _)| *is_assumed).map(|(_, part)| part).collect()
}
