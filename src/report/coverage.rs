//! What was read, what was not, and which limits were reached.

use super::{Builder, MOST_INCIDENTS};
use crate::diagnose::Group;
use crate::evidence::{MOST_HIT_GROUPS, Scanned, Span};
use crate::model::report::{Coverage, Report, SCHEMA, Skipped, TimePart};

impl Builder<'_> {
    pub(super) fn coverage(&self, span: Option<&Span<()>>, unlisted: &[&Group]) -> Coverage {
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
            objects: self.scanned.cluster.counts().into_iter().map(|(kind, n)| (self.redact(&kind), n)).collect(),
            snapshot: sources.has_snapshot() || self.scanned.cluster.is_snapshot(None),
            first_seen: span.map(|span| span.first),
            last_seen: span.map(|span| span.last),
            time_assumed: assumed(span),
            has_year: self.timeline.has_year,
            skipped: gaps
                .chain(self.limits_reached(unlisted))
                .chain(self.scanned.skipped.iter().map(redacted))
                .collect(),
            skipped_more: self.scanned.skipped_more,
            unexplained_more: tally.templates.dropped,
            out_of_scope: tally.out_of_scope,
            capped: Vec::new(),
        }
    }

    fn limits_reached(&self, unlisted: &[&Group]) -> impl Iterator<Item = Skipped> {
        let tally = &self.scanned.tally;
        let (members, more) = (unlisted.iter().flat_map(|group| &group.members), unlisted.len());
        let hits: u64 = members.map(|&index| self.diagnosis.findings[index].hits.count).sum();
        let too_many_incidents = format!(
            "only {MOST_INCIDENTS} incidents are listed, not {more} more with {hits} hits; narrow with -n or --since"
        );
        let too_many_groups = format!(
            "over {MOST_HIT_GROUPS} groups of hits; the rest are counted without their subjects; narrow with -n or --since"
        );
        let limits = [(tally.hit_groups.overflowed(), too_many_groups), (more > 0, too_many_incidents)];
        let reached = limits.into_iter().filter(|(is_reached, _)| *is_reached);
        reached.map(|(_, reason)| Skipped { source: Skipped::ALL_INPUT.to_owned(), reason, incomplete: true })
    }
}

impl Coverage {
    /// Adds a reason why the scan as a whole is no all-clear.
    pub(crate) fn add_general_gap(&mut self, reason: String) {
        self.skipped.insert(0, Skipped { source: Skipped::ALL_INPUT.to_owned(), reason, incomplete: true });
    }
}

impl Report {
    /// What to show for a scan that was given up before its diagnosis, after this many lines.
    pub fn abandoned(lines: u64) -> Self {
        let mut coverage = Coverage { lines, ..Coverage::default() };
        coverage.add_general_gap(format!("stopped after {lines} lines, before they were diagnosed"));
        Self { schema: SCHEMA, coverage, ..Self::default() }
    }
}

pub(super) fn assumed<T>(span: Option<&Span<T>>) -> Vec<TimePart> {
    let parts =
        span.into_iter().flat_map(|span| [(span.year_assumed, TimePart::Year), (span.zone_assumed, TimePart::Zone)]);
    parts.filter(|(is_assumed, _)| *is_assumed).map(|(_, part)| part).collect()
}
