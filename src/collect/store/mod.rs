//! Collects logs from Loki, OpenSearch, Elasticsearch or ClickHouse. `docs/stores.md` says which lines, and why.

mod clickhouse;
mod fetch;
mod fields;
mod http;
mod loki;
mod opensearch;
mod options;
mod plan;
mod spool;
mod suspects;

use std::ops::Range;

use anyhow::{Context, Result};

pub use crate::model::store::Fields;
pub use options::{Credentials, Label, QueryOptions, StoreKind};

use super::bundle::{Bundle, Collected};
use super::observer::CollectObserver;
use crate::input::CountedMinute;
use crate::matching::Signatures;
use crate::model::report::Skipped;
use http::{Failure, Http};
use plan::{Plan, Slice};

const NANOSECONDS: i64 = 1_000_000_000;

/// One query to a store whose fields have been found. Minutes are numbered from 1970.
trait Store: Sync {
    /// The minutes that hold the query's time.
    fn minutes(&self) -> Range<i64>;

    /// Each writer's lines in each minute.
    fn count(&self) -> Result<Vec<Count>, Failure>;

    /// The same for lines that look like errors, if [`Self::count`] does not give them.
    fn count_errors(&self) -> Result<Vec<Count>, Failure> {
        Ok(Vec::new())
    }

    /// Gives each line of the slice once, and those of one writer in written order. It may add other writers' lines.
    fn read(&self, slice: &Slice, each: &mut EachLine<'_>) -> Result<(), Failure>;
}

type EachLine<'a> = dyn FnMut(Line<'_>) -> Result<(), Failure> + 'a;

/// A container. A name is empty if the store has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Writer {
    namespace: String,
    pod: String,
    container: String,
}

impl Writer {
    /// Stands for all pods of a namespace, where there are too many to count apart.
    const ANY_POD: &str = "*";

    fn includes(&self, other: &Self) -> bool {
        self == other || (self.pod == Self::ANY_POD && self.namespace == other.namespace)
    }
}

struct Line<'a> {
    writer: &'a Writer,
    /// In nanoseconds.
    time: i64,
    /// What the store says of it, if anything.
    level: &'a str,
    text: &'a str,
}

/// What one writer logged in one minute.
#[derive(Clone, Debug, Default)]
struct Count {
    writer: Writer,
    minute: i64,
    lines: u64,
    /// From a store that can tell suspect lines from quiet ones.
    content: Option<Content>,
}

#[derive(Clone, Debug, Default)]
struct Content {
    suspects: u64,
    /// Hashes of some of the suspects, without their numbers.
    shapes: Vec<u32>,
    /// The other lines.
    quiet: CountedMinute,
    requests: u64,
    bad_requests: u64,
    has_suspect_request: bool,
}

/// Reads from the store. It is an error if the store cannot be reached, refuses, or lacks the fields. Whatever else
/// goes wrong is listed in the coverage of a scan of the result.
pub fn collect(options: &QueryOptions, signatures: &Signatures, observer: &dyn CollectObserver) -> Result<Collected> {
    options.check()?;
    let (http, bundle) = (Http::new(options, observer)?, Bundle::new()?);
    let outcome = open(options, signatures, &http).and_then(|store| read(&*store, options, &bundle, observer));
    match outcome {
        _ if observer.should_stop() => bundle.gap(Skipped::ALL_INPUT, "stopped while collecting"),
        Err(error) if matches!(error.downcast_ref(), Some(Failure::TimedOut(_))) => {
            bundle.gap(Skipped::ALL_INPUT, format_args!("nothing was read from {}: {error}", options.kind));
        }
        outcome => outcome.with_context(|| format!("{} at {}", options.kind, options.url))?,
    }
    bundle.finish()
}

/// Whether the address can be used, and is safe to print.
pub fn check_url(url: &str) -> Result<()> {
    http::checked_url(url).map(drop)
}

fn open<'a>(options: &'a QueryOptions, signatures: &Signatures, http: &'a Http<'a>) -> Result<Box<dyn Store + 'a>> {
    Ok(match options.kind {
        StoreKind::Loki => Box::new(loki::Loki::open(options, http)?),
        StoreKind::OpenSearch | StoreKind::Elasticsearch => Box::new(opensearch::OpenSearch::open(options, http)?),
        StoreKind::ClickHouse => Box::new(clickhouse::ClickHouse::open(options, signatures, http)?),
    })
}

fn read(store: &dyn Store, options: &QueryOptions, bundle: &Bundle, observer: &dyn CollectObserver) -> Result<()> {
    let QueryOptions { kind, since, until, max_lines, .. } = *options;
    observer.progress("Counting", 0, 1);
    let plan = match store.count() {
        Ok(counts) => {
            if counts.is_empty() {
                let reason = format!("{kind} has no lines that match the query from {since} to {until}");
                bundle.gap(Skipped::ALL_INPUT, reason);
                return Ok(());
            }
            // Without the counts of errors, the latest minutes are read.
            Plan::new(counts, store.minutes(), max_lines, || store.count_errors().unwrap_or_default())
        }
        Err(failure @ (Failure::Status(..=428 | 430..=499, _) | Failure::Stopped)) => return Err(failure.into()),
        // Counting is the heaviest request, and a store that fails at it may still give lines.
        Err(failure) => {
            let reason = format!("{kind} could not count its lines, so some may be missing: {failure}");
            bundle.gap(Skipped::ALL_INPUT, reason);
            Plan::uncounted(store.minutes())
        }
    };
    fetch::fetch(store, &plan, options, bundle, observer)
}

/// The minutes that hold the query's time, for a store whose minutes start on the minute.
fn minutes_of(options: &QueryOptions) -> Range<i64> {
    options.since.0 / 60..options.until.0 / 60 + 1
}

/// The query's time within some minutes, in seconds.
fn seconds_of(options: &QueryOptions, minutes: &Range<i64>) -> Range<i64> {
    options.since.0.max(minutes.start * 60)..(options.until.0 + 1).min(minutes.end * 60)
}
