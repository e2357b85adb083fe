//! Everything that a scan gathered, and the one timeline that its times are put on.

use std::collections::BTreeMap;

use crate::cluster::Cluster;
use crate::evidence::{Sources, Span, Tally, Times};
use crate::model::report::Skipped;
use crate::model::{Location, Stamp, Timestamp};

/// A source up to this long is taken for something that a person chose and pasted.
pub(super) const LONGEST_PASTE: u64 = 400;

#[derive(Clone, Debug, Default)]
pub(crate) struct Scanned {
    pub tally: Tally,
    /// Built from the tally's inventory, once the scan is complete.
    pub cluster: Cluster,
    pub sources: Sources,
    pub skipped: Vec<Skipped>,
    pub skipped_more: u64,
    /// In all sources so far, copies included.
    pub lines: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Timeline {
    /// What times without a year are put close to: in their own source, and otherwise.
    anchors: BTreeMap<u32, Timestamp>,
    default_anchor: Timestamp,
    pub span: Option<Span>,
    /// The closest that the input comes to saying when it was captured.
    pub newest: Option<Timestamp>,
}

impl Timeline {
    pub fn anchor(&self, source: u32) -> Timestamp {
        self.anchors.get(&source).copied().unwrap_or(self.default_anchor)
    }

    pub fn resolve(&self, source: u32, time: Stamp) -> Timestamp {
        time.resolve(self.anchor(source))
    }
}

impl Scanned {
    pub fn timeline(&self, now: Timestamp) -> Timeline {
        let streams = self.tally.streams.iter();
        let ticks = streams.flat_map(|(start, stream)| {
            [stream.first, stream.last, stream.last_trouble].map(|tick| (start.source, tick))
        });
        let stamps = ticks.filter_map(|(source, tick)| Some((source, tick?.1?)));
        let of_objects = self.cluster.newest_time().map(|time| (u32::MAX, time));
        let hit_groups = self.tally.hit_groups.sorted();
        let of_hits = hit_groups.iter().filter_map(|hits| Some((hits.stream.source, hits.times.newest_dated()?)));
        let mut anchors = BTreeMap::new();
        for (source, time) in stamps.clone().chain(of_hits).chain(of_objects).filter(|(_, time)| time.has_year) {
            let anchor = anchors.entry(source).or_insert(Timestamp(time.seconds));
            *anchor = Timestamp(time.seconds.max(anchor.0));
        }
        let default_anchor = anchors.values().max().copied().or(self.sources.modified).unwrap_or(now);
        let mut timeline = Timeline { anchors, default_anchor, span: None, newest: None };
        let spans = stamps.filter_map(|(source, time)| {
            let mut times = Times::default();
            times.add(time, 0);
            Some(Span { buckets: Vec::new(), ..times.resolve(timeline.anchor(source))? })
        });
        let of_hits = hit_groups.iter().filter_map(|hits| {
            Some(Span { buckets: Vec::new(), ..hits.times.resolve(timeline.anchor(hits.stream.source))? })
        });
        let span = spans.chain(of_hits).reduce(Span::union);
        timeline.newest =
            span.iter().map(|span| span.last).chain(of_objects.map(|(_, time)| Timestamp(time.seconds))).max();
        Timeline { span, ..timeline }
    }

    pub fn is_paste(&self, source: u32) -> bool {
        self.sources.lines_in(source) <= LONGEST_PASTE
    }

    /// The last line of the section that starts at `start`.
    pub fn end_of(&self, start: Location) -> u64 {
        self.tally.streams.start_after(start).map_or(self.sources.lines_in(start.source), |next| next.line - 1)
    }
}
