//! The requests in access logs, counted over time by upstream and route, in bounded memory.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::AddAssign;

use foldhash::HashMap;

use super::sample::floor;
use super::{Bucket, Sample, Series, Span};
use crate::cluster::names::owners_of;
use crate::logs::access::{self, Outcome, Request, Status};
use crate::model::{Location, Origin, Record, Stamp, Timestamp};
use crate::redact::Redactor;

/// Past this many, the least used routes are counted together.
const MOST_ROUTES: usize = 1024;
const MOST_ANSWERS: usize = 8;
const LONGEST_NAME: usize = 200;
/// A series' buckets are hours wide in a long log, which would hide an outage that has just begun. So this many of
/// the latest seconds are kept apart.
const RECENT_SECONDS: usize = 60;

pub(crate) const LATENCY_BINS: usize = 24;

/// The latency at which a bin ends, in microseconds: 10, 20, 50, 100 and so on.
pub(crate) fn end_of_bin(bin: usize) -> u64 {
    [10, 20, 50][bin % 3] * 10_u64.pow((bin / 3) as u32)
}

fn bin_of(microseconds: u64) -> usize {
    (0..LATENCY_BINS - 1).take_while(|&bin| end_of_bin(bin) < microseconds).count()
}

/// Which requests count as bad.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Failed,
    Rejected,
    /// In a later bin of latency than this.
    SlowerThan(usize),
}

impl Test {
    pub fn is_met_by(self, request: &Request<'_>) -> bool {
        match (self, request.outcome()) {
            (Self::Failed, Outcome::Failed) | (Self::Rejected, Outcome::Rejected) => true,
            (Self::SlowerThan(bin), Outcome::Served | Outcome::Abandoned) => {
                request.latency().is_some_and(|latency| bin_of(latency.microseconds) > bin)
            }
            _ => false,
        }
    }
}

/// The requests that an outage counts, so that their lines can be found again.
#[derive(Clone, Debug)]
pub(crate) struct Counted {
    pub test: Test,
    /// Each with the first and the last time that counts.
    pub routes: BTreeMap<RouteId, (Timestamp, Timestamp)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub served: u64,
    pub rejected: u64,
    pub failed: u64,
    /// Of the requests that were served, or that the client gave up on. An error is often quick, and proves nothing.
    pub by_latency: [u32; LATENCY_BINS],
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.served += more.served;
        self.rejected += more.rejected;
        self.failed += more.failed;
        self.by_latency.iter_mut().zip(more.by_latency).for_each(|(ours, more)| *ours = ours.saturating_add(more));
    }
}

/// Whose log it is. The replicas of a workload are one server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Server<S = String> {
    Named { namespace: Option<S>, name: S },
    Unnamed(Location),
}

impl<'a> Server<&'a str> {
    fn of(origin: &'a Origin, section: Location) -> Self {
        let workload = origin.pod.as_deref().map(|pod| owners_of(pod).first().map_or(pod, |(_, owner)| owner));
        match workload.or(origin.component.as_deref()) {
            Some(name) => Self::Named { namespace: origin.namespace.as_deref(), name },
            None => Self::Unnamed(section),
        }
    }

    fn owned(&self) -> Server {
        match *self {
            Self::Named { namespace, name } => {
                Server::Named { namespace: namespace.map(str::to_owned), name: name.to_owned() }
            }
            Self::Unnamed(section) => Server::Unnamed(section),
        }
    }
}

/// An empty name stands for an unknown one, or for many.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RouteId {
    pub server: Server,
    /// Without times, line numbers stand in for seconds, so that the order still tells.
    pub is_timed: bool,
    /// The proxy's name for it, or else the backend's address.
    pub upstream: String,
    pub path: String,
}

/// A line to quote, and where its section starts.
#[derive(Clone, Debug)]
pub(crate) struct Example {
    pub section: Location,
    pub sample: Sample,
}

/// The requests that got one kind of error.
#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub outcome: Outcome,
    pub times: Series<u64>,
    pub first: Example,
    pub last: Example,
}

#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub id: RouteId,
    /// Of its first request.
    pub source: u32,
    requests: u64,
    recent: BTreeMap<Stamp, Counts>,
    older: Series<Counts>,
    /// By status and flags.
    pub answers: BTreeMap<(Status, String), Answer>,
    /// By bin of latency, the last few requests that were slower than all before them.
    pub slowest: BTreeMap<usize, Example>,
    /// Some of its durations came without a unit.
    pub lacks_unit: bool,
}

impl Route {
    fn new(id: RouteId, source: u32) -> Self {
        let (recent, older, answers, slowest) = Default::default();
        Self { id, source, requests: 0, recent, older, answers, slowest, lacks_unit: false }
    }

    pub fn span(&self, anchor: Timestamp) -> Option<Span<Counts>> {
        let recent = self.recent.iter().filter_map(|(time, &value)| {
            let dated = time.resolve(anchor);
            Span::new(vec![Bucket { first: dated, last: dated, value }], !time.has_year, !time.has_zone)
        });
        Span::union(self.older.spans(anchor).chain(recent))
    }

    fn count(&mut self, time: Stamp, counts: Counts) {
        *self.recent.entry(time).or_default() += counts;
        if self.recent.len() > RECENT_SECONDS
            && let Some((time, counts)) = self.recent.pop_first()
        {
            self.older.add(time, counts);
        }
    }

    fn add(&mut self, request: &Request<'_>, time: Stamp, example: impl Fn() -> Example) {
        let (outcome, mut counts) = (request.outcome(), Counts::default());
        match outcome {
            Outcome::Served => counts.served = 1,
            Outcome::Rejected => counts.rejected = 1,
            Outcome::Failed => counts.failed = 1,
            Outcome::Abandoned => {}
        }
        if let (Outcome::Rejected | Outcome::Failed, Some(status)) = (outcome, request.status) {
            let key = (status, bounded(request.flags).to_owned());
            let new = || Answer { outcome, times: Series::default(), first: example(), last: example() };
            let answer = self.answers.entry(key).and_modify(|known| known.last = example()).or_insert_with(new);
            answer.times.add(time, 1);
            self.limit_answers();
        } else if let Some(latency) = request.latency() {
            let bin = bin_of(latency.microseconds);
            counts.by_latency[bin] = 1;
            self.lacks_unit |= !latency.has_unit;
            self.add_slowest(bin, example);
        }
        self.requests += 1;
        self.count(time, counts);
    }

    fn add_slowest(&mut self, bin: usize, example: impl FnOnce() -> Example) {
        const MOST_KEPT: usize = 3;
        if self.slowest.last_key_value().is_none_or(|(&slowest, _)| slowest < bin) {
            self.slowest.insert(bin, example());
            if self.slowest.len() > MOST_KEPT {
                self.slowest.pop_first();
            }
        }
    }

    fn add_answer(&mut self, key: (Status, String), later: Answer) {
        if let Some(known) = self.answers.get_mut(&key) {
            known.times.merge(&later.times);
            known.last = later.last;
        } else {
            self.answers.insert(key, later);
            self.limit_answers();
        }
    }

    /// The lowest status goes, so that scanners' 4xx cannot crowd out a 5xx.
    fn limit_answers(&mut self) {
        if self.answers.len() > MOST_ANSWERS {
            self.answers.pop_first();
        }
    }

    fn merge(&mut self, later: Self) {
        self.requests += later.requests;
        self.lacks_unit |= later.lacks_unit;
        self.older.merge(&later.older);
        later.recent.into_iter().for_each(|(time, counts)| self.count(time, counts));
        later.answers.into_iter().for_each(|(key, answer)| self.add_answer(key, answer));
        later.slowest.into_iter().for_each(|(bin, example)| self.add_slowest(bin, || example));
    }

    fn shorten_examples(&mut self) {
        let of_answers = self.answers.values_mut().flat_map(|answer| [&mut answer.first, &mut answer.last]);
        of_answers.chain(self.slowest.values_mut()).for_each(|example| example.sample.shorten());
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Requests {
    /// By a hash of the id, so that a known route is found without building its id.
    routes: HashMap<u64, Route>,
    /// How many entries stand for all that a server logged. Those grow with the workloads, and are not capped.
    catch_alls: usize,
    path: String,
}

impl Requests {
    pub(super) fn add(&mut self, request: &Request<'_>, record: &Record, section: Location, redactor: Redactor) {
        access::mask_route(request, &mut self.path);
        let (server, is_timed) = (Server::of(&record.origin, section), record.time.is_some());
        let upstream = upstream_of(request);
        let id = || RouteId { server: server.owned(), is_timed, upstream: upstream.into(), path: self.path.clone() };
        let key = hash(&server, is_timed, upstream, &self.path);
        let route = self.routes.entry(key).or_insert_with(|| Route::new(id(), section.source));
        let by_line = Stamp { seconds: record.at.line.cast_signed(), has_year: true, has_zone: true };
        let example = || Example { section, sample: Sample::new(record, 0..0, None, redactor) };
        route.add(request, record.time.unwrap_or(by_line), example);
        self.make_room();
    }

    pub(super) fn merge(&mut self, later: Self) {
        for mut route in later.routes.into_values() {
            route.shorten_examples();
            self.insert(route);
        }
        self.make_room();
    }

    fn insert(&mut self, route: Route) {
        let key = route.id.hash();
        match self.routes.get_mut(&key) {
            Some(known) => known.merge(route),
            None => drop(self.routes.insert(key, route)),
        }
    }

    /// Keeps the busier half. The others lose their path and, if there are too many upstreams, their upstream.
    fn make_room(&mut self) {
        if self.routes.len() <= MOST_ROUTES + self.catch_alls {
            return;
        }
        let mut all: Vec<_> = self.routes.drain().map(|(_, route)| route).collect();
        all.sort_unstable_by(|a, b| (b.requests, &a.id).cmp(&(a.requests, &b.id)));
        for (rank, mut route) in all.into_iter().enumerate() {
            if rank >= MOST_ROUTES / 2 {
                route.id.path.clear();
                if self.routes.len() >= MOST_ROUTES * 3 / 4 && !self.routes.contains_key(&route.id.hash()) {
                    route.id.upstream.clear();
                }
            }
            self.insert(route);
        }
        self.catch_alls = self.routes.values().filter(|it| it.id.upstream.is_empty() && it.id.path.is_empty()).count();
    }

    /// Of requests that got an error.
    pub(super) fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.routes.values().flat_map(|route| route.answers.values()).flat_map(|it| [&it.first.sample, &it.last.sample])
    }

    /// The route that a request was counted under, which has lost its path or its upstream if there were too many.
    pub fn route_of(&self, request: &Request<'_>, record: &Record, section: Location) -> Option<&Route> {
        let mut path = String::new();
        access::mask_route(request, &mut path);
        let (server, upstream) = (Server::of(&record.origin, section), upstream_of(request));
        let names = [(upstream, path.as_str()), (upstream, ""), ("", "")];
        names.iter().find_map(|(upstream, path)| self.routes.get(&hash(&server, record.time.is_some(), upstream, path)))
    }

    pub fn sorted(&self) -> Vec<&Route> {
        let mut routes: Vec<_> = self.routes.values().collect();
        routes.sort_unstable_by_key(|route| &route.id);
        routes
    }
}

impl RouteId {
    fn hash(&self) -> u64 {
        hash(&self.server, self.is_timed, &self.upstream, &self.path)
    }
}

fn hash(server: &Server<impl std::hash::Hash>, is_timed: bool, upstream: &str, path: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one((server, is_timed, upstream, path))
}

fn upstream_of<'a>(request: &Request<'a>) -> &'a str {
    bounded(if request.upstream.is_empty() { request.address } else { request.upstream })
}

fn bounded(name: &str) -> &str {
    &name[..floor(name, LONGEST_NAME)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requests<'a>(lines: impl IntoIterator<Item = &'a (i64, String, String)>) -> Requests {
        let mut requests = Requests::default();
        for (second, upstream, path) in lines {
            let record = Record { time: Stamp::unix(1_772_359_200 + second), ..Record::default() };
            let request = Request { upstream, path, status: Some(Status::Http(500)), ..Request::default() };
            requests.add(&request, &record, Location::default(), Redactor { mask_secrets: true, anonymize: false });
        }
        requests
    }

    fn spans(requests: &Requests) -> Vec<Span<Counts>> {
        requests.sorted().iter().filter_map(|route| route.span(Timestamp(0))).collect()
    }

    #[test]
    fn chunks_of_any_size_merge_into_the_same_counts() {
        let lines: Vec<_> = (0..900).map(|n| (n * n % 7919, String::new(), format!("/v{}", n % 3))).collect();
        for size in [1, 7, 100] {
            let mut merged = Requests::default();
            lines.chunks(size).for_each(|chunk| merged.merge(requests(chunk)));
            assert_eq!(spans(&merged), spans(&requests(&lines)));
        }
    }

    #[test]
    fn endless_names_are_capped_and_every_request_is_still_counted() {
        let letters = |n: i64| n.to_string().bytes().map(|digit| char::from(digit + 49)).collect::<String>();
        let line = |n| match n % 3 {
            0 => (n, "tides".to_owned(), "/busy".to_owned()),
            1 => (n, "tides".to_owned(), format!("/{}", letters(n))),
            _ => (n, letters(n), "/".to_owned()),
        };
        let requests = requests(&Vec::from_iter((0..9000).map(line)));
        assert!(requests.routes.len() <= MOST_ROUTES + 1);
        assert_eq!(spans(&requests).iter().flat_map(|it| &it.buckets).map(|it| it.value.failed).sum::<u64>(), 9000);
        assert!(requests.sorted().iter().any(|route| route.id.path == "/busy" && route.requests == 3000));
    }
}
