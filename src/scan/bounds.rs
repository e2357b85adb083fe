//! Turns `-n`, `--since` and `--until` into a scope, and tells when that scope misses the input.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::options::{DAY, ScanOptions, TimeBound};
use crate::evidence::{Clock, Scanned, Scope};
use crate::model::{Location, Stamp, Timestamp};

/// No zone is further from UTC, in seconds.
const WIDEST_ZONE_OFFSET: i64 = 14 * 3600;
/// A window that ends this many seconds before the capture, or fewer, is about the present.
const ABOUT_NOW: u64 = 60;
const NAMESPACES_SHOWN: usize = 5;

/// Whether the scope depends on when the input ends, which only a first reading can find.
pub(super) fn need_first_reading(options: &ScanOptions) -> bool {
    !options.follow && (options.until.is_some() || !matches!(options.since, None | Some(TimeBound::At(_))))
}

/// With durations counted back from now.
pub(super) fn scope(options: &ScanOptions) -> Scope {
    Scope {
        captured: options.follow.then_some(options.now),
        ..counted_from([options.now; 3], [options.since, options.until], options)
    }
}

/// With durations counted back from the end of `whole`.
///
/// A log in New York time that ends at 05:10 is as recent as one in UTC that ends at 10:10. So each clock counts back
/// from its own newest time, unless that is too old for a zone to explain.
pub(super) fn scope_ending_with(whole: &Scanned, options: &ScanOptions) -> Scope {
    let timeline = whole.timeline(options.now);
    let newest = timeline.newest.unwrap_or(options.now);
    let end_on = |clock| {
        let times = log_spans(whole).map(|(source, _, last)| (source, last));
        let times = times.chain(whole.tally.inventory.newest.map(|time| (u32::MAX, time)));
        let own = times.filter(|(_, time)| Clock::of(*time) == clock);
        let end = own.map(|(source, time)| time.resolve(timeline.anchor(source))).max();
        end.filter(|end| newest.0 - end.0 <= WIDEST_ZONE_OFFSET).unwrap_or(newest)
    };
    let bounds =
        on_covered_days([options.since, options.until], timeline.span.as_ref().map_or(newest, |it| it.first), newest);
    let mut scope = counted_from(Clock::ALL.map(end_on), bounds, options);
    let (until, captured) =
        (scope.until.map(|until| until[Clock::Zoned as usize]), scope.captured.max(timeline.newest));
    if timeline.newest.is_none() {
        // Nothing says when the ages in a table count back from, so they can be compared only with durations.
        let is_duration = |bound: &Option<TimeBound>| matches!(bound, None | Some(TimeBound::Ago(_)));
        scope.captured = scope.captured.filter(|_| bounds.iter().all(is_duration));
    } else if until.zip(captured).is_some_and(|(until, captured)| captured.seconds_since(until) > ABOUT_NOW) {
        scope.later_cluster = Some(Arc::new(whole.cluster.clone()));
    }
    Scope { overrunning_logs: Arc::new(overrunning_logs(whole, &scope)), ..scope }
}

/// Gives each time of day its date: the last on which the input covers it, or else the nearest to the input.
fn on_covered_days(bounds: [Option<TimeBound>; 2], first: Timestamp, last: Timestamp) -> [Option<TimeBound>; 2] {
    let dated = |bound: TimeBound| {
        let before = bound.counted_from(last).0;
        if first.0 - before <= before + DAY - last.0 { before } else { before + DAY }
    };
    let at = |seconds| Some(TimeBound::At(Timestamp(seconds)));
    match bounds {
        [Some(since @ TimeBound::TimeOfDay(from)), Some(until @ TimeBound::TimeOfDay(to))] => {
            // In several days of logs that end at 10:05, 10:02 to 10:10 is on the last day, though it never gets to 10:10.
            let (start, end) = (dated(since), dated(until));
            let length = (i64::from(to) - i64::from(from)).rem_euclid(DAY);
            // 10:10 to 10:02 is a slip, unless the input reaches the second 10:02. It leaves an empty window.
            let is_swapped = from > to && length > DAY * 3 / 4 && last.0 - first.0 < DAY;
            let start = if start > last.0 && end - length <= last.0 && !is_swapped { end - length } else { start };
            [at(start), at(if is_swapped { end } else { start + length })]
        }
        _ => bounds
            .map(|bound| bound.and_then(|it| if let TimeBound::TimeOfDay(_) = it { at(dated(it)) } else { bound })),
    }
}

/// Of a log that ends after `until`: what follows its last timed line, or all of it if it also begins after `until`.
fn overrunning_logs(whole: &Scanned, scope: &Scope) -> BTreeMap<Location, u64> {
    let logs = whole.tally.logs.iter().filter_map(|(start, _, log)| {
        let (first, last) = log.times.0?;
        let is_alone = whole.tally.logs.section(start)?.by_writer.len() == 1;
        let line = if is_alone && scope.is_too_late(first) { start.line } else { log.last_timed_line };
        (is_alone && scope.is_too_late(last)).then_some((Location { line, ..start }, log.last_line))
    });
    logs.collect()
}

fn counted_from(ends: [Timestamp; 3], [since, until]: [Option<TimeBound>; 2], options: &ScanOptions) -> Scope {
    let on_each_clock = |bound: TimeBound| ends.map(|end| bound.counted_from(end));
    Scope {
        namespace: options.namespace.clone(),
        since: since.map(on_each_clock),
        until: until.map(on_each_clock),
        captured: Some(ends[Clock::Zoned as usize]),
        ..Scope::default()
    }
}

/// The source, first time and last time of each log that has times.
fn log_spans(scanned: &Scanned) -> impl Iterator<Item = (u32, Stamp, Stamp)> {
    scanned.tally.logs.iter().filter_map(|(start, _, log)| {
        let (first, last) = log.times.0?;
        // A log store's export has its newest line first. Without years, the same look means that New Year came between.
        let is_reversed = first.has_year && last.has_year && first > last;
        Some(if is_reversed { (start.source, last, first) } else { (start.source, first, last) })
    })
}

/// The earliest and the latest time of the scope, on any clock.
pub(super) fn window(scope: &Scope) -> (Option<Timestamp>, Option<Timestamp>) {
    (scope.since.and_then(|since| since.into_iter().min()), scope.until.and_then(|until| until.into_iter().max()))
}

/// Why the scope has no namespace in common with the input, if it has not.
pub(super) fn namespace_mismatch(scope: &Scope, scanned: &Scanned) -> Option<String> {
    let of_records = &scanned.tally.namespaces;
    let wanted = scope.namespace.as_deref().filter(|_| !of_records.has_wanted)?;
    // A healthy object gives no record.
    let mut seen = of_records.others.clone();
    seen.extend(scanned.tally.inventory.namespaces().map(str::to_owned));
    if seen.is_empty() || seen.contains(wanted) {
        return None;
    }
    let mut others: Vec<_> = seen.iter().map(String::as_str).collect();
    others.sort_by_cached_key(|other| strsim::damerau_levenshtein(wanted, other));
    let more = if others.len() > NAMESPACES_SHOWN { " and others" } else { "" };
    others.truncate(NAMESPACES_SHOWN);
    Some(format!("-n {wanted} matches no log or object; the input covers {}{more}", others.join(", ")))
}

/// Why the scope has no time in common with the input, if it has not. `scanned` must not have been cut at `until`.
pub(super) fn time_mismatch(scope: &Scope, scanned: &Scanned, left_out: u64, options: &ScanOptions) -> Option<String> {
    let flags = match (scope.since, scope.until) {
        (None, None) => return None,
        (Some(_), None) => "--since leaves",
        (None, Some(_)) => "--until leaves",
        (Some(_), Some(_)) => "--since and --until leave",
    };
    // A duration and a time can cross, which is only known once the input has been read.
    let is_empty = scope.since.zip(scope.until).is_some_and(|(since, until)| since[0] > until[0]);
    let overlaps = |first, last| !is_empty && !scope.is_too_early(last) && !scope.is_too_late(first);
    if log_spans(scanned).any(|(_, first, last)| overlaps(first, last)) {
        return None;
    }
    let timeline = scanned.timeline(options.now);
    let covered = match (log_spans(scanned).next(), timeline.span, timeline.newest) {
        (Some(_), Some(span), _) => format!("{} to {}", span.first, span.last),
        // With no log, it is events and states that were left out.
        (None, Some(span), Some(newest))
            if left_out > 0
                && !Stamp::unix(span.first.0)
                    .zip(Stamp::unix(newest.0))
                    .is_some_and(|(first, last)| overlaps(first, last)) =>
        {
            format!("{} to {newest}", span.first)
        }
        (None, None, Some(newest)) if left_out > 0 && !is_within(scope, newest) => {
            format!("the time up to {newest}")
        }
        _ => return None,
    };
    Some(format!("{flags} out every record that has a time; the input covers {covered}"))
}

fn is_within(scope: &Scope, time: Timestamp) -> bool {
    Stamp::unix(time.0).is_some_and(|time| !scope.is_too_early(time) && !scope.is_too_late(time))
}
