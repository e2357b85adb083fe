//! Turns `-n`, `--since` and `--until` into a scope, and tells when that scope misses the input.

use super::options::{ScanOptions, TimeBound};
use crate::evidence::{Clock, Scanned, Scope};
use crate::model::{Stamp, Timestamp};

/// No zone is further from UTC, in seconds.
const WIDEST_ZONE_OFFSET: i64 = 14 * 3600;
const NAMESPACES_SHOWN: usize = 5;

/// Whether a bound is a duration before the newest record, which only a first reading can find.
pub(super) fn count_back_from_input(options: &ScanOptions) -> bool {
    !options.follow && [options.since, options.until].iter().any(|bound| matches!(bound, Some(TimeBound::Ago(_))))
}

/// With durations counted back from now.
pub(super) fn scope(options: &ScanOptions) -> Scope {
    Scope { captured: options.follow.then_some(options.now), ..counted_from([options.now; 3], options) }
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
    counted_from(Clock::ALL.map(end_on), options)
}

fn counted_from(ends: [Timestamp; 3], options: &ScanOptions) -> Scope {
    let on_each_clock = |bound: TimeBound| ends.map(|end| bound.counted_from(end));
    Scope {
        namespace: options.namespace.clone(),
        since: options.since.map(on_each_clock),
        until: options.until.map(on_each_clock),
        captured: Some(ends[Clock::Zoned as usize]),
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

/// Why the scope has nothing in common with the input, if it has not.
pub(super) fn mismatch(scope: &Scope, scanned: &Scanned, options: &ScanOptions) -> Option<String> {
    namespace_mismatch(scope, scanned).or_else(|| time_mismatch(scope, scanned, options))
}

fn namespace_mismatch(scope: &Scope, scanned: &Scanned) -> Option<String> {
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

fn time_mismatch(scope: &Scope, scanned: &Scanned, options: &ScanOptions) -> Option<String> {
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
        (None, None, Some(newest)) if scanned.tally.out_of_scope > 0 && !is_within(scope, newest) => {
            format!("the time up to {newest}")
        }
        _ => return None,
    };
    Some(format!("{flags} out every record that has a time; the input covers {covered}"))
}

fn is_within(scope: &Scope, time: Timestamp) -> bool {
    Stamp::unix(time.0).is_some_and(|time| !scope.is_too_early(time) && !scope.is_too_late(time))
}
