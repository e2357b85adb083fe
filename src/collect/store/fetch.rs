//! Reads a plan's slices side by side, checks each against its count, and says what is missing.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use anyhow::Result;

use super::http::Failure;
use super::options::QueryOptions;
use super::plan::{Lines, Plan, Slice};
use super::spool::{self, Spool};
use super::{Count, Line, NANOSECONDS, Store, seconds_of};
use crate::collect::CollectObserver;
use crate::collect::bundle::Bundle;
use crate::collect::parallel;
use crate::input::{COUNTS_FILE, CountedLog};
use crate::model::Timestamp;
use crate::model::report::Skipped;

/// Others need the store during an outage too.
const CONCURRENCY: usize = 4;
/// After this many slices in a row have failed, the store is left alone.
const MOST_FAILURES: usize = 8;

pub(super) fn fetch(
    store: &dyn Store,
    plan: &Plan,
    options: &QueryOptions,
    bundle: &Bundle,
    observer: &dyn CollectObserver,
) -> Result<()> {
    let (arrived, failures) = Default::default();
    let reader = Reader { store, options, observer, expected: plan.expected(), arrived, failures };
    // The latest minutes come first, in case the user stops it.
    let slices: Vec<_> = plan.slices.iter().rev().collect();
    let outcomes = parallel::map(CONCURRENCY, &slices, |slice| {
        let mut spool = Spool::new()?;
        let outcome = reader.read(slice, &mut spool);
        anyhow::Ok((spool.close()?, outcome))
    });
    let (mut spools, mut missing) = (Vec::new(), Vec::<(Range<i64>, Failure)>::new());
    for (slice, outcome) in slices.iter().zip(outcomes).rev() {
        let (spool, outcome) = outcome?;
        spools.push(spool);
        match (outcome, missing.last_mut()) {
            (Ok(()), _) => {}
            (Err(failure), Some((minutes, same))) if *same == failure && minutes.end == slice.minutes.start => {
                minutes.end = slice.minutes.end;
            }
            (Err(failure), _) => missing.push((slice.minutes.clone(), failure)),
        }
    }
    spool::distribute(spools, bundle)?;
    for (minutes, failure) in &missing {
        let seconds = seconds_of(options, minutes);
        bundle.gap(&format!("{}, {} to {}", options.kind, Timestamp(seconds.start), Timestamp(seconds.end)), failure);
    }
    // Without its errors, a minute's quiet lines would pass for a recovery.
    let is_sound = |count: &&Count| !missing.iter().any(|(minutes, _)| minutes.contains(&count.minute));
    save_counts(plan, plan.counted.iter().filter(is_sound), options, bundle)?;
    if plan.unread > 0 {
        let reason = format!(
            "{} of {} lines were not read, only the containers and minutes with most errors; narrow the query or raise \
             --max-lines",
            plan.unread, plan.total
        );
        bundle.gap(Skipped::ALL_INPUT, reason);
    }
    Ok(())
}

struct Reader<'a> {
    store: &'a dyn Store,
    options: &'a QueryOptions,
    observer: &'a dyn CollectObserver,
    expected: u64,
    arrived: AtomicU64,
    /// Of the latest slices in a row.
    failures: AtomicUsize,
}

impl Reader<'_> {
    fn read(&self, slice: &Slice, spool: &mut Spool) -> Result<(), Failure> {
        if self.observer.should_stop() {
            return Err(Failure::Stopped);
        }
        if self.failures.load(Relaxed) >= MOST_FAILURES {
            return Err(Failure::Broken(format!("not tried after {MOST_FAILURES} requests had failed")));
        }
        let QueryOptions { since, until, max_lines, .. } = *self.options;
        let mut lines = 0;
        let outcome = self.store.read(slice, &mut |line: Line<'_>| {
            if matches!(&slice.lines, Lines::Of(writers) if !writers.iter().any(|it| it.includes(line.writer))) {
                return Ok(());
            }
            lines += 1;
            let arrived = self.arrived.fetch_add(1, Relaxed);
            if arrived.is_multiple_of(1000) {
                self.observer.progress("Reading lines", arrived as usize, self.expected.max(arrived) as usize);
            }
            if lines > slice.expected && arrived > max_lines.saturating_add(self.expected) {
                return Err(Failure::Broken("more lines than --max-lines allows".to_owned()));
            }
            let is_in_time = (since.0..=until.0).contains(&line.time.div_euclid(NANOSECONDS));
            Ok(if is_in_time { spool.add(&line) } else { Ok(()) }?)
        });
        match outcome {
            Ok(()) => self.failures.store(0, Relaxed),
            Err(_) => drop(self.failures.fetch_add(1, Relaxed)),
        }
        // More is no fault: lines go on arriving after they were counted.
        match outcome {
            Ok(()) if lines < slice.expected => {
                Err(Failure::Broken(format!("{} lines were counted, but only {lines} came", slice.expected)))
            }
            outcome => outcome,
        }
    }
}

fn save_counts<'a>(
    plan: &Plan,
    counts: impl Iterator<Item = &'a Count>,
    options: &QueryOptions,
    bundle: &Bundle,
) -> Result<()> {
    let (mut logs, mut lines, mut requests) = (BTreeMap::<_, Vec<_>>::new(), 0_u64, 0_u64);
    for (count, content) in counts.filter_map(|count| Some((count, count.content.as_ref()?))) {
        (lines, requests) = (lines.saturating_add(content.quiet.lines), requests.saturating_add(content.requests));
        if content.quiet.lines > 0 {
            logs.entry(spool::path_of(&count.writer)).or_default().push(content.quiet);
        }
    }
    if logs.is_empty() {
        return Ok(());
    }
    bundle.write(COUNTS_FILE, |out| {
        let mut logs = logs.into_iter().map(|(log, minutes)| CountedLog { log, minutes });
        logs.try_for_each(|log| writeln!(out, "{}", serde_json::to_string(&log)?))
    })?;
    let of_requests = if requests > 0 { format!(", {requests} of them requests") } else { String::new() };
    let reason = format!(
        "the text of {lines} quiet lines out of {}{of_requests}, which {} only counted (--all-lines fetches them)",
        plan.total, options.kind
    );
    bundle.note(Skipped::ALL_INPUT, reason);
    Ok(())
}
