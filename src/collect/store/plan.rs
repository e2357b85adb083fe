//! Chooses from a store's counts which lines to fetch, and cuts them into slices of time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Content, Count, Writer};
use crate::cluster::names::owners_of;

/// A slice is worth a request, and not much to lose.
const SLICE_LINES: u64 = 50_000;
/// Naming more would make a ClickHouse query too long.
const SLICE_NAMES: usize = 4_000;
const UNCOUNTED_SLICES: i64 = 12;
/// So few lines come in a moment, and then `show` has them all.
const FEW_LINES: u64 = 20_000;
/// Whole minutes around suspects give context rather than verdicts, so they stop at this many lines.
const CONTEXT_LINES: u64 = 100_000;
/// Access logs up to this size are read whole.
const FEW_REQUEST_LINES: u64 = 100_000;
/// Larger ones are read for this many minutes at the end, and as many spread over the time before, to compare with.
const SAMPLED_MINUTES: i64 = 3;
/// Around a burst of bad requests: enough to see it begin, and to call it recovered.
const MINUTES_AROUND_BURST: i64 = 3;

/// Some minutes of the query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Slice {
    pub minutes: Range<i64>,
    pub lines: Lines,
    /// How many the store counted.
    pub expected: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Lines {
    All,
    Of(Vec<Writer>),
    /// Every suspect, and all lines of these writers in these minutes.
    SuspectsAnd(Vec<(i64, Writer)>),
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// In order of time.
    pub slices: Vec<Slice>,
    /// Where the quiet lines are taken as counts.
    pub counted: Vec<Count>,
    pub total: u64,
    /// Lines that are neither fetched nor known to be quiet.
    pub unread: u64,
}

type Cell<'a> = (&'a Writer, i64);

impl Count {
    fn cell(&self) -> Cell<'_> {
        (&self.writer, self.minute)
    }

    fn of_content(&self, part: impl Fn(&Content) -> u64) -> u64 {
        self.content.as_ref().map_or(0, part)
    }
}

impl Plan {
    /// `count_errors` is called only if the job is too large, and the counts do not tell.
    pub fn new(
        mut counts: Vec<Count>,
        minutes: Range<i64>,
        max_lines: u64,
        count_errors: impl FnOnce() -> Vec<Count>,
    ) -> Self {
        counts.sort_by(|a, b| (a.minute, &a.writer).cmp(&(b.minute, &b.writer)));
        let total = sum(&counts);
        let knows_content = counts.iter().all(|count| count.content.is_some());
        let plan = if total <= max_lines && (total <= FEW_LINES || !knows_content) {
            everything(&counts, minutes)
        } else if knows_content {
            let errors = |count: &Count| count.of_content(|content| content.suspects + content.bad_requests);
            Some(filtered(&counts)).filter(|plan| plan.expected() <= max_lines).unwrap_or_else(|| {
                narrowed(&counts, &counts.iter().map(|it| (it.cell(), errors(it))).collect(), max_lines)
            })
        } else {
            narrowed(&counts, &count_errors().iter().map(|count| (count.cell(), count.lines)).collect(), max_lines)
        };
        Self { total, ..plan }
    }

    pub fn uncounted(minutes: Range<i64>) -> Self {
        let length = (minutes.end - minutes.start) / UNCOUNTED_SLICES + 1;
        let end = |start: i64| minutes.end.min(start + length);
        let slice = |start| Slice { minutes: start..end(start), lines: Lines::All, expected: 0 };
        Self { slices: minutes.clone().step_by(length as usize).map(slice).collect(), ..Self::default() }
    }

    pub fn expected(&self) -> u64 {
        self.slices.iter().fold(0, |sum, slice| sum.saturating_add(slice.expected))
    }
}

fn sum<'a>(counts: impl IntoIterator<Item = &'a Count>) -> u64 {
    counts.into_iter().fold(0, |sum, count| sum.saturating_add(count.lines))
}

fn by_minute(counts: &[Count]) -> impl Iterator<Item = (i64, &[Count])> {
    counts.chunk_by(|a, b| a.minute == b.minute).map(|counts| (counts[0].minute, counts))
}

/// The slices leave no minute out, in case lines have come since they were counted.
fn everything(counts: &[Count], minutes: Range<i64>) -> Plan {
    let mut slices = Vec::new();
    let mut last = Slice { minutes: minutes.clone(), lines: Lines::All, expected: 0 };
    for (minute, counts) in by_minute(counts) {
        if last.expected > 0 && last.expected + sum(counts) > SLICE_LINES && minutes.contains(&minute) {
            slices.push(Slice { minutes: last.minutes.start..minute, ..last.clone() });
            (last.minutes.start, last.expected) = (minute, 0);
        }
        last.expected += sum(counts);
    }
    slices.push(last);
    Plan { slices, ..Plan::default() }
}

/// Every suspect line, the minutes that matter whole, and the rest as counts.
fn filtered(counts: &[Count]) -> Plan {
    let mut whole = unusual_minutes(counts);
    whole.extend(minutes_of_requests(counts));
    let mut plan = Plan::default();
    for (minute, counts) in by_minute(counts) {
        let (mut named, mut expected) = (Vec::new(), 0_u64);
        let is_whole = |count: &&Count| whole.contains(&count.cell());
        if counts.iter().filter(is_whole).count() > SLICE_NAMES {
            plan.slices.push(Slice { minutes: minute..minute + 1, lines: Lines::All, expected: sum(counts) });
            continue;
        }
        for count in counts {
            if is_whole(&count) {
                named.push((minute, count.writer.clone()));
                expected = expected.saturating_add(count.lines);
            } else {
                plan.counted.push(count.clone());
                expected = expected.saturating_add(count.of_content(|content| content.suspects));
            }
        }
        match plan.slices.last_mut() {
            _ if expected == 0 => {}
            Some(Slice { minutes, lines: Lines::SuspectsAnd(earlier), expected: so_far })
                if so_far.saturating_add(expected) <= SLICE_LINES && earlier.len() + named.len() <= SLICE_NAMES =>
            {
                (minutes.end, *so_far) = (minute + 1, *so_far + expected);
                earlier.append(&mut named);
            }
            _ => plan.slices.push(Slice { minutes: minute..minute + 1, lines: Lines::SuspectsAnd(named), expected }),
        }
    }
    plan
}

/// The first and the last minute of counts that are in order of time.
fn ends(counts: &[Count]) -> (i64, i64) {
    counts.first().zip(counts.last()).map_or((0, 0), |(first, last)| (first.minute, last.minute))
}

/// The minutes with a kind of suspect that is not background. Background recurs from the first quarter of the time to
/// the last. Where a kind begins and ends in a log comes first, and then the latest.
fn unusual_minutes(counts: &[Count]) -> BTreeSet<Cell<'_>> {
    let mut by_shape = BTreeMap::<u32, Vec<&Count>>::new();
    for count in counts {
        for &shape in count.content.iter().flat_map(|content| &content.shapes) {
            by_shape.entry(shape).or_default().push(count);
        }
    }
    let (first, last) = ends(counts);
    let quarter = (last - first) / 4;
    let mut ranked = Vec::new();
    for mut seen in by_shape.into_values() {
        if seen.len() > 2 && seen[0].minute <= first + quarter && seen[seen.len() - 1].minute >= last - quarter {
            continue;
        }
        seen.sort_by_key(|count| count.cell());
        for log in seen.chunk_by(|a, b| a.writer == b.writer) {
            ranked.extend(log.iter().enumerate().map(|(place, &count)| (place > 0 && place + 1 < log.len(), count)));
        }
    }
    ranked.sort_by_key(|&(is_inner, count)| (is_inner, Reverse(count.minute)));
    within(CONTEXT_LINES, ranked.into_iter().map(|(_, count)| count))
}

/// As many as fit in the number of lines, in order.
fn within<'a>(mut room: u64, ranked: impl Iterator<Item = &'a Count>) -> BTreeSet<Cell<'a>> {
    let mut chosen = BTreeSet::new();
    for count in ranked {
        if count.lines <= room && chosen.insert(count.cell()) {
            room -= count.lines;
        }
    }
    chosen
}

/// Requests are judged by shares, so a minute of an access log is read whole or not at all, in all replicas alike.
fn minutes_of_requests(counts: &[Count]) -> Vec<Cell<'_>> {
    let with_requests = counts.iter().filter(|count| count.of_content(|content| content.requests) > 0);
    if sum(with_requests.clone()) <= FEW_REQUEST_LINES {
        return with_requests.map(Count::cell).collect();
    }
    let mut servers = BTreeMap::<_, Vec<&Count>>::new();
    for count in with_requests {
        let Writer { namespace, pod, .. } = &count.writer;
        let workload = owners_of(pod).first().map_or(pod.as_str(), |(_, owner)| owner);
        servers.entry((namespace, workload)).or_default().push(count);
    }
    let of_server = |counts| {
        let counts: Vec<&Count> = counts;
        let minutes = telling_minutes(&counts);
        counts.into_iter().filter(move |count| minutes.contains(&count.minute)).map(Count::cell)
    };
    servers.into_values().flat_map(of_server).collect()
}

/// Of one server's access log, in order of time. The store cannot read latencies, so the end is always compared with
/// earlier minutes.
fn telling_minutes(counts: &[&Count]) -> BTreeSet<i64> {
    /// The least share of failures that the diagnosis takes for an outage.
    const HIGH_SHARE: u64 = 20;
    let of_minute = |counts: &[&Count]| {
        let total = |part: fn(&Content) -> u64| counts.iter().map(|count| count.of_content(part)).sum::<u64>();
        (counts[0].minute, total(|content| content.bad_requests), total(|content| content.requests))
    };
    let minutes: Vec<_> = counts.chunk_by(|a, b| a.minute == b.minute).map(of_minute).collect();
    let mut bad: Vec<_> = minutes.iter().map(|&(_, bad, _)| bad).collect();
    bad.sort_unstable();
    // The lower quartile, since an outage may fill most of the time. Chance stays within a few square roots of it.
    let usual = bad[bad.len() / 4];
    let is_burst = |bad: u64, all: u64| bad >= usual + 4 + 5 * usual.isqrt() || (bad >= 4 && bad * HIGH_SHARE >= all);
    let bursts = minutes.iter().filter(|&&(_, bad, all)| is_burst(bad, all));
    let around_bursts = bursts.flat_map(|&(minute, ..)| minute - MINUTES_AROUND_BURST..=minute + MINUTES_AROUND_BURST);
    let (first, last) = (minutes[0].0, minutes[minutes.len() - 1].0);
    let sampled = (0..SAMPLED_MINUTES).flat_map(|n| [last - n, first + n * (last - first) / SAMPLED_MINUTES]);
    // Fetched without the rest of its minute, a failed request would seem to be all that there was.
    let with_suspects = counts.iter().filter(|count| count.content.as_ref().is_some_and(|it| it.has_suspect_request));
    around_bursts.chain(sampled).chain(with_suspects.map(|count| count.minute)).collect()
}

/// As many whole minutes as fit: those with more errors than is usual for their writer, then those next to them and
/// at that writer's end, then those with any error, and then the latest.
fn narrowed(counts: &[Count], errors: &BTreeMap<Cell<'_>, u64>, max_lines: u64) -> Plan {
    let errors_in = |count: &Count| errors.get(&count.cell()).copied().unwrap_or(0);
    let mut logs = BTreeMap::<_, Vec<&Count>>::new();
    counts.iter().for_each(|count| logs.entry(&count.writer).or_default().push(count));
    let mut ranked = Vec::new();
    for log in logs.into_values() {
        let mut sorted: Vec<_> = log.iter().map(|count| errors_in(count)).collect();
        sorted.sort_unstable();
        let usual = sorted[sorted.len() / 4];
        let is_unusual = |count: &&Count| errors_in(count) > usual.saturating_add(3 * usual.isqrt());
        let has_unusual = log.iter().any(is_unusual);
        for (place, &count) in log.iter().enumerate() {
            let is_near = log[place.saturating_sub(2)..log.len().min(place + 3)].iter().any(is_unusual);
            let reasons =
                (is_unusual(&count), is_near || (has_unusual && place + 1 == log.len()), errors_in(count) > 0);
            ranked.push((Reverse((reasons, errors_in(count).checked_ilog2(), count.minute)), count));
        }
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    let chosen = within(max_lines, ranked.into_iter().map(|(_, count)| count));
    let mut plan = Plan::default();
    for (minute, counts) in by_minute(counts) {
        let (read, left): (Vec<_>, Vec<_>) = counts.iter().partition(|count| chosen.contains(&count.cell()));
        let writers = read.iter().map(|count| count.writer.clone()).collect();
        let lines = if left.is_empty() { Lines::All } else { Lines::Of(writers) };
        plan.slices.extend((!read.is_empty()).then(|| Slice {
            minutes: minute..minute + 1,
            lines,
            expected: sum(read),
        }));
        for count in left {
            match &count.content {
                Some(Content { suspects: 0, requests: 0, .. }) => plan.counted.push(count.clone()),
                _ => plan.unread = plan.unread.saturating_add(count.lines),
            }
        }
    }
    plan
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An hour of ten pods with 1,000 lines a minute each.
    fn hour(content: impl Fn(usize, i64) -> Option<Content>) -> Vec<Count> {
        let count = |pod: usize, minute| {
            let writer = Writer { pod: format!("app{pod}-0"), ..Writer::default() };
            Count { writer, minute, lines: 1000, content: content(pod, minute) }
        };
        (0..10)
            .flat_map(|pod| (0..60).map(move |minute| (pod, minute)))
            .map(|(pod, minute)| count(pod, minute))
            .collect()
    }

    fn whole(plan: &Plan, pod: &str) -> Vec<i64> {
        let of_slice = |slice: &Slice| match &slice.lines {
            Lines::All => slice.minutes.clone().collect(),
            Lines::Of(writers) => slice.minutes.clone().filter(|_| writers.iter().any(|it| it.pod == pod)).collect(),
            Lines::SuspectsAnd(named) => Vec::from_iter(named.iter().filter(|it| it.1.pod == pod).map(|it| it.0)),
        };
        plan.slices.iter().flat_map(of_slice).collect()
    }

    #[test]
    fn slices_cover_every_minute_once() {
        let plan = Plan::new(hour(|_, _| None), -3..70, u64::MAX, || unreachable!());
        assert!(plan.slices.len() > 1 && plan.expected() == 600_000);
        assert_eq!(whole(&plan, ""), Vec::from_iter(-3..70));
    }

    #[test]
    fn a_steady_error_is_fetched_without_its_minutes_and_a_new_one_with_them() {
        let content = |pod, minute| {
            let shapes = if pod == 3 && (40..43).contains(&minute) { vec![1, 2] } else { vec![1] };
            Some(Content { suspects: 2, shapes, ..Content::default() })
        };
        let plan = Plan::new(hour(content), 0..60, u64::MAX, || unreachable!());
        assert_eq!((whole(&plan, "app3-0"), whole(&plan, "app4-0")), (vec![40, 41, 42], vec![]));
        assert_eq!((plan.expected(), plan.counted.len(), plan.unread), (3 * 1000 + 597 * 2, 597, 0));
    }

    #[test]
    fn a_large_access_log_is_read_at_its_end_at_earlier_times_and_around_bursts() {
        let content = |pod, minute| {
            let bad_requests = if (pod, minute) == (3, 30) { 40 } else { 5 + minute as u64 % 3 };
            Some(Content { requests: 1000, bad_requests, ..Content::default() })
        };
        let plan = Plan::new(hour(content), 0..60, u64::MAX, || unreachable!());
        assert_eq!(whole(&plan, "app4-0"), [0, 19, 39, 57, 58, 59]);
        assert_eq!(whole(&plan, "app3-0"), [0, 19, 27, 28, 29, 30, 31, 32, 33, 39, 57, 58, 59]);
    }

    #[test]
    fn too_large_a_job_keeps_the_burst_of_errors_over_the_background() {
        let with_errors = |count: Count| {
            let is_burst = count.writer.pod == "app3-0" && count.minute == 20;
            Count { lines: if is_burst { 30 } else { 4 }, ..count }
        };
        let errors = || hour(|_, _| None).into_iter().map(with_errors).collect();
        let plan = Plan::new(hour(|_, _| None), 0..60, 6000, errors);
        assert_eq!((whole(&plan, "app3-0"), plan.unread), (vec![18, 19, 20, 21, 22, 59], 594_000));
    }
}
