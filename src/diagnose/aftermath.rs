//! What a finding's own container logged before and after it. A sidecar keeps logging after the app dies, so no other
//! container's lines count.

use foldhash::HashMap;

use super::{Case, Finding};
use crate::evidence::{Activity, Span};
use crate::model::{Location, Origin, Timestamp};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Aftermath {
    /// From its last hit to the end of the log. `None` without times.
    pub seconds: Option<u64>,
    pub after: Activity,
    /// Up to its first hit.
    pub before: Activity,
    /// When the log starts.
    pub start: Option<Timestamp>,
    pub lines_before: u64,
    pub lines_after: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Writer<'a> {
    /// A container or program, over all its files and runs.
    Named([Option<&'a str>; 4]),
    /// Whatever is not from a pod in one section, such as a whole journal.
    Section(Location),
}

fn named(origin: &Origin) -> Option<Writer<'_>> {
    let names = [&origin.pod, &origin.container, &origin.component, &origin.node].map(Option::as_deref);
    (origin.pod.is_some() || origin.component.is_some()).then_some(Writer::Named(names))
}

fn writers<'a>(finding: &Finding<'a>) -> impl Iterator<Item = Writer<'a>> + use<'a> {
    let origin = &*finding.hits.origin;
    // The kernel speaks rarely, so the rest of its journal shows that time passed. It does not show that a program restarted.
    let counts_section = origin.pod.is_none() && (origin.component.is_none() || !finding.exits());
    named(origin).into_iter().chain(counts_section.then_some(Writer::Section(finding.hits.section)))
}

pub(super) fn assign<'a>(findings: &mut [Finding<'a>], case: Case<'a>) {
    let logs = &case.scanned.tally.logs;
    let wanted = findings.iter().filter(|finding| finding.is_log()).flat_map(writers);
    let mut spans: HashMap<Writer<'_>, Vec<Span<Activity>>> = wanted.map(|writer| (writer, Vec::new())).collect();
    for (section, origin, log) in logs.iter() {
        for writer in named(origin).into_iter().chain(origin.pod.is_none().then_some(Writer::Section(section))) {
            if let Some(spans) = spans.get_mut(&writer) {
                spans.extend(log.activity.spans(case.timeline.anchor(section.source)));
            }
        }
    }
    for finding in findings.iter_mut().filter(|finding| finding.is_log()) {
        let hits = finding.hits;
        let timed = finding.span.as_ref().and_then(|span| {
            let of_each = writers(finding).map(|writer| Aftermath::around(span, &spans[&writer]));
            of_each.max_by_key(|aftermath| (aftermath.after.seconds, aftermath.seconds))
        });
        let last_line = logs.get(hits.section, &hits.origin).map_or(0, |log| log.last_line);
        finding.aftermath = Aftermath {
            lines_before: hits.last_at.line.saturating_sub(hits.section.line),
            lines_after: last_line.saturating_sub(hits.last_at.line),
            ..timed.unwrap_or_default()
        };
        // Whatever the other clocks say, the capture came after the end of this log.
        finding.presence.ago = finding.presence.ago.max(finding.aftermath.seconds);
    }
}

impl Aftermath {
    fn around(hits: &Span, log: &[Span<Activity>]) -> Self {
        let mut aftermath = Self { seconds: Some(0), ..Self::default() };
        // A line in local time after lines in UTC seems hours later, unless the two kinds of line alternate.
        let is_same_clock = |span: &&Span<Activity>| span.zone_assumed == hits.zone_assumed;
        let alternates = |span: &Span<Activity>| {
            log.iter().filter(is_same_clock).any(|ours| ours.first <= span.last && span.first <= ours.last)
        };
        for span in log.iter().filter(|span| is_same_clock(span) || alternates(span)) {
            aftermath.seconds = aftermath.seconds.max(Some(span.last.seconds_since(hits.last)));
            aftermath.start = Some(aftermath.start.map_or(span.first, |start| start.min(span.first)));
            for bucket in &span.buckets {
                aftermath.after += part(bucket.value, bucket.last.seconds_since(hits.last), bucket.first, bucket.last);
                aftermath.before +=
                    part(bucket.value, hits.first.seconds_since(bucket.first), bucket.first, bucket.last);
            }
        }
        aftermath
    }
}

/// What falls in `seconds` of a bucket, taking its lines to be evenly spread.
fn part(whole: Activity, seconds: u64, first: Timestamp, last: Timestamp) -> Activity {
    let width = last.seconds_since(first) + 1;
    // Nearly every bucket is wholly inside or outside, and dividing is slow.
    let share = |count: i64| match seconds {
        0 => 0,
        _ if seconds >= width => count,
        _ => (i128::from(count) * i128::from(seconds) / i128::from(width)) as i64,
    };
    Activity { seconds: share(whole.seconds), troubled_seconds: share(whole.troubled_seconds), ..Activity::default() }
}
