//! Everything that a scan gathered, and the one timeline that its times are put on.

use std::collections::BTreeMap;

use super::{Bucket, Sources, Span, Surroundings, Tally};
use crate::cluster::Cluster;
use crate::input::{CountedMinute, SourceInfo};
use crate::model::Timestamp;
use crate::model::report::Skipped;

#[derive(Clone, Debug, Default)]
pub(crate) struct Scanned {
    pub tally: Tally,
    pub surroundings: Surroundings,
    /// Built from the tally's inventory, once the scan is complete.
    pub cluster: Cluster,
    pub sources: Sources,
    pub skipped: Vec<Skipped>,
    pub skipped_more: u64,
    /// In all sources so far, copies included.
    pub lines: u64,
    /// The time that was asked about. Its end stands in for the capture.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub(crate) struct Timeline {
    /// The newest time with a year in each source.
    anchors: BTreeMap<u32, Timestamp>,
    default_anchor: Timestamp,
    /// Whether any time came with a year.
    pub has_year: bool,
    /// The time that the logs and events cover.
    pub span: Option<Span<()>>,
    /// The closest that the input comes to saying when it was captured.
    pub newest: Option<Timestamp>,
}

impl Timeline {
    /// What a source's times without a year are put close to.
    pub fn anchor(&self, source: u32) -> Timestamp {
        self.anchors.get(&source).copied().unwrap_or(self.default_anchor)
    }
}

impl Scanned {
    /// Adds the quiet lines that a store only counted to the logs that they are from.
    pub fn add_counted(&mut self, counted: &[(SourceInfo, Vec<CountedMinute>)]) {
        let mut numbers = if counted.is_empty() { return } else { self.sources.numbers_by_name() };
        for (info, minutes) in counted {
            let source = *numbers.entry(info.name.replace('\\', "/")).or_insert_with(|| {
                self.sources.add(info.name.clone(), None, info.in_snapshot);
                self.sources.last_number()
            });
            let lines = self.tally.logs.add_counted(source, info.origin.clone().shared(), minutes);
            self.sources.count(source, lines, 0);
            self.lines += lines;
        }
    }

    pub fn timeline(&self, now: Timestamp) -> Timeline {
        // Only a log's first and last lines count, so that one wrong date in the middle does not move the capture.
        let ends = self.tally.logs.iter().filter_map(|(section, _, log)| Some((section.source, log.times.0?)));
        let ends = ends.flat_map(|(source, (first, last))| [(source, first), (source, last)]);
        let hit_groups = self.tally.hit_groups.sorted();
        let of_objects = self.cluster.newest_time().map(|time| Timestamp(time.seconds));

        let of_logs = ends.clone().filter(|(_, time)| time.has_year).map(|(at, time)| (at, Timestamp(time.seconds)));
        let of_hits = hit_groups.iter().filter_map(|hits| Some((hits.section.source, hits.times.newest_dated()?)));
        let mut anchors = BTreeMap::new();
        for (source, time) in of_logs.chain(of_hits) {
            anchors.entry(source).and_modify(|anchor| *anchor = time.max(*anchor)).or_insert(time);
        }
        let newest_dated = anchors.values().copied().chain(of_objects).max();
        let default_anchor = newest_dated.or(self.sources.modified).unwrap_or(now);
        let timeline = Timeline { anchors, default_anchor, has_year: newest_dated.is_some(), span: None, newest: None };

        let outline = |first, last, year_assumed, zone_assumed| {
            Span::new(vec![Bucket { first, last, value: () }], year_assumed, zone_assumed)
        };
        let log_ends = self.tally.logs.iter().filter_map(|(section, _, log)| {
            let (first, last) = log.times.0?;
            [first, last].map(|time| (time.resolve(timeline.anchor(section.source)), time.has_zone)).into_iter().max()
        });
        let behind_local_clock = end_behind_local_clock(log_ends.chain(of_objects.map(|time| (time, true))).collect());
        let of_logs = ends.filter_map(|(source, time)| {
            let dated = time.resolve(timeline.anchor(source));
            outline(dated, dated, !time.has_year, !time.has_zone)
        });
        let of_hits = hit_groups.iter().filter_map(|hits| {
            let span = hits.times.resolve(timeline.anchor(hits.section.source))?;
            outline(span.first, span.last, span.year_assumed, span.zone_assumed)
        });
        let mut span = Span::union(of_logs.chain(of_hits));
        if let Some(span) = &mut span {
            span.last = self.until.filter(|until| *until >= span.first).map_or(span.last, |until| span.last.min(until));
            span.first = self.since.filter(|since| *since <= span.last).map_or(span.first, |it| span.first.max(it));
        }
        let newest = behind_local_clock.or(span.as_ref().map(|span| span.last).max(of_objects));
        Timeline { newest: newest.map(|newest| self.until.map_or(newest, |until| newest.min(until))), span, ..timeline }
    }
}

/// If the latest log has no zone and is alone ahead of the rest, as the laptop's in `minikube logs` is, when the rest end.
/// Taking it for the capture would make every fault look hours old. Each end comes with whether it has a zone.
fn end_behind_local_clock(mut ends: Vec<(Timestamp, bool)>) -> Option<Timestamp> {
    /// In seconds: from a little under the smallest difference between zones to the largest.
    const ZONE_OFFSETS: std::ops::RangeInclusive<u64> = 15 * 60..=14 * 3600;
    ends.sort_unstable();
    let [.., (rest, _), (latest, false)] = ends[..] else { return None };
    let is_borne_out = ends.iter().any(|&(end, has_zone)| has_zone && rest.seconds_since(end) < *ZONE_OFFSETS.start());
    (is_borne_out && ZONE_OFFSETS.contains(&latest.seconds_since(rest))).then_some(rest)
}
