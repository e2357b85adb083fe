//! What each container or program logged over time, whether or not a signature matched it.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;

use super::{Sample, Series};
use crate::input::CountedMinute;
use crate::model::{Location, Origin, Stamp};

/// Verdicts rest on seconds rather than lines, so that a chatty log proves no more than a terse one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Activity {
    pub lines: u64,
    /// Errors, and hits of any level.
    pub errors: u64,
    /// Seconds in which there was a line.
    pub seconds: i64,
    /// Seconds in which there was an error.
    pub troubled_seconds: i64,
}

impl AddAssign for Activity {
    fn add_assign(&mut self, more: Self) {
        self.lines += more.lines;
        self.errors += more.errors;
        self.seconds += more.seconds;
        self.troubled_seconds += more.troubled_seconds;
    }
}

impl Activity {
    /// Seconds in which there were lines, and none was an error.
    pub fn calm_seconds(&self) -> i64 {
        self.seconds - self.troubled_seconds
    }
}

/// The times of the first and the last of some lines, in written order.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FirstAndLast(pub Option<(Stamp, Stamp)>);

impl FirstAndLast {
    /// Returns whether a new second has begun.
    fn add(&mut self, time: Stamp) -> bool {
        self.append(Self(Some((time, time)))).is_none()
    }

    /// Returns the second that both have a part of, if there is one.
    fn append(&mut self, later: Self) -> Option<Stamp> {
        let (start, end) = later.0?;
        let earlier = self.0.replace((self.0.map_or(start, |(first, _)| first), end));
        earlier.map(|(_, last)| last).filter(|last| *last == start)
    }
}

/// The lines of one writer in one section of a source.
#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    pub activity: Series<Activity>,
    pub times: FirstAndLast,
    error_times: FirstAndLast,
    pub records: u64,
    pub last_line: u64,
    pub last_timed_line: u64,
    /// Its last error that no signature explains.
    pub last_unexplained: Option<Sample>,
}

impl Log {
    pub(super) fn add_line(&mut self, line: u64, time: Option<Stamp>) {
        self.records += 1;
        self.last_line = self.last_line.max(line);
        if let Some(time) = time {
            self.last_timed_line = line;
            let seconds = self.times.add(time).into();
            self.activity.add(time, Activity { lines: 1, seconds, ..Activity::default() });
        }
    }

    /// For a line that has been added.
    pub(super) fn mark_error(&mut self, time: Option<Stamp>) {
        if let Some(time) = time {
            let troubled_seconds = self.error_times.add(time).into();
            self.activity.add(time, Activity { errors: 1, troubled_seconds, ..Activity::default() });
        }
    }

    /// Spreads the lines evenly over the seconds that had some, and returns how many there are.
    fn add_counted(&mut self, minute: &CountedMinute) -> u64 {
        let times = (0..60).filter(|second| minute.seconds >> second & 1 == 1);
        let times = times.filter_map(|second| Some((second, Stamp::unix(minute.start.checked_add(second)?)?)));
        // No container logs more, and sums of such numbers cannot overflow.
        let (all, parts) = (minute.lines.min(u32::MAX.into()), times.clone().count() as u64);
        for ((second, time), part) in times.zip(0..) {
            let lines = all * (part + 1) / parts - all * part / parts;
            let seconds = (minute.fetched_seconds >> second & 1 == 0).into();
            self.activity.add(time, Activity { lines, seconds, ..Activity::default() });
            self.times.0 = Some(self.times.0.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
        }
        self.records += all;
        all
    }

    fn merge(&mut self, later: Self) {
        self.activity.merge(&later.activity);
        if let Some(counted_twice) = self.times.append(later.times) {
            self.activity.add(counted_twice, Activity { seconds: -1, ..Activity::default() });
        }
        if let Some(counted_twice) = self.error_times.append(later.error_times) {
            self.activity.add(counted_twice, Activity { troubled_seconds: -1, ..Activity::default() });
        }
        self.records += later.records;
        self.last_line = self.last_line.max(later.last_line);
        self.last_timed_line = self.last_timed_line.max(later.last_timed_line);
        self.last_unexplained = later.last_unexplained.or(self.last_unexplained.take());
    }
}

/// A whole file, the output of one command in a transcript, or one marked part of a dump.
#[derive(Clone, Debug, Default)]
pub(crate) struct SectionLogs {
    pub origin: Arc<Origin>,
    /// It follows a command line, so a person asked for it.
    pub is_command_output: bool,
    pub by_writer: BTreeMap<Arc<Origin>, Log>,
}

/// By where each section starts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Logs(BTreeMap<Location, SectionLogs>);

impl Logs {
    pub fn section(&self, start: Location) -> Option<&SectionLogs> {
        self.0.get(&start)
    }

    pub fn has_command_output(&self) -> bool {
        self.0.values().any(|section| section.is_command_output)
    }

    pub fn get(&self, start: Location, writer: &Origin) -> Option<&Log> {
        self.section(start)?.by_writer.get(writer)
    }

    /// Each log, after the start of its section and its writer.
    pub fn iter(&self) -> impl Iterator<Item = (Location, &Origin, &Log)> + Clone {
        self.0.iter().flat_map(|(&start, section)| {
            section.by_writer.iter().map(move |(writer, log)| (start, writer.as_ref(), log))
        })
    }

    /// Where the section starts that `line` is in.
    pub fn start_of(&self, line: Location) -> Location {
        let first = Location { line: 0, ..line };
        self.0.range(first..=line).next_back().map_or(first, |(start, _)| *start)
    }

    /// Adds quiet lines to the first section of a source, and returns how many there are.
    pub(super) fn add_counted(&mut self, source: u32, origin: Arc<Origin>, minutes: &[CountedMinute]) -> u64 {
        let new = || SectionLogs { origin: origin.clone(), ..SectionLogs::default() };
        let section = self.0.entry(Location { source, line: 0 }).or_insert_with(new);
        let log = section.by_writer.entry(origin).or_default();
        minutes.iter().map(|minute| log.add_counted(minute)).sum()
    }

    pub(super) fn add(&mut self, start: Location, later: SectionLogs) {
        let Some(section) = self.0.get_mut(&start) else {
            self.0.insert(start, later);
            return;
        };
        for (writer, log) in later.by_writer {
            section.by_writer.entry(writer).or_default().merge(log);
        }
    }

    pub(super) fn merge(&mut self, later: Self) {
        for (start, mut section) in later.0 {
            section.by_writer.values_mut().flat_map(|log| &mut log.last_unexplained).for_each(Sample::shorten);
            self.add(start, section);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Timestamp;

    #[test]
    fn counted_lines_add_only_the_seconds_that_no_fetched_line_has() {
        let (start, mut log) = (1_772_359_200, Log::default());
        log.add_line(1, Stamp::unix(start + 1));
        log.mark_error(Stamp::unix(start + 1));
        log.add_counted(&CountedMinute { start, lines: 100, seconds: 0b1011, fetched_seconds: 0b10 });
        let mut total = Activity::default();
        log.activity.resolve(Timestamp(0)).unwrap().buckets.iter().for_each(|bucket| total += bucket.value);
        assert_eq!(total, Activity { lines: 101, errors: 1, seconds: 3, troubled_seconds: 1 });
        assert_eq!(log.times.0, Stamp::unix(start).zip(Stamp::unix(start + 3)));
    }

    #[test]
    fn a_second_that_two_chunks_share_counts_once() {
        let chunk = |lines: &[(i64, bool)]| {
            let mut log = Log::default();
            for &(second, is_error) in lines {
                let time = Stamp::unix(1_772_359_200 + second);
                log.add_line(1, time);
                if is_error {
                    log.mark_error(time);
                }
            }
            log
        };
        let mut log = chunk(&[(0, false), (1, true), (1, false)]);
        log.merge(chunk(&[(1, true), (2, false), (2, false)]));
        let mut total = Activity::default();
        log.activity.resolve(Timestamp(0)).unwrap().buckets.iter().for_each(|bucket| total += bucket.value);
        assert_eq!(total, Activity { lines: 6, errors: 2, seconds: 3, troubled_seconds: 1 });
    }
}
