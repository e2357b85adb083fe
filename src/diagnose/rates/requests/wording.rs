//! Turns an outage into the fact that `signatures/network/traffic.toml` words.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Display;

use super::outage::Outage;
use super::upstream::Upstream;
use super::{Found, Traffic};
use crate::diagnose::policy::*;
use crate::diagnose::{Case, Measurement};
use crate::evidence::requests::{Counted, Example, Server, Test};
use crate::evidence::{Bucket, Span};
use crate::logs::access::{self, Outcome};
use crate::model::Timestamp;
use crate::model::report::{Confidence, Status};

const MOST_ROUTES_NAMED: usize = 3;

struct Fact(String);

impl Fact {
    /// An empty value is left out.
    fn add(&mut self, key: &str, value: impl Display) {
        let value = value.to_string().replace(char::is_control, " ");
        if !value.is_empty() {
            self.0.extend(["\t", key, "=", &value]);
        }
    }
}

/// `all` are the routes of the upstream, affected or not.
pub(super) fn measurement(
    found: &Found<'_>,
    upstream: &Upstream,
    all: &[&Traffic<'_>],
    case: Case<'_>,
) -> Option<Measurement> {
    let Found { outage, routes } = found;
    let errors = errors_during(found, case);
    let commonest = commonest(&errors);
    let example = example(found, commonest, case)?;
    let request = access::read(&example.sample.text).unwrap_or_default();
    let (status, flags) = commonest.map(|(status, flags)| (*status, flags.as_str())).unzip();
    let upstream = match upstream {
        // Any other status may well be the server's own.
        Upstream::Guessed(_) if !status.is_some_and(|it| matches!(it.as_http(), 502..=504)) => Upstream::Unknown,
        Upstream::Named(_) => Upstream::at_address(request.address, case.cluster).unwrap_or_else(|| upstream.clone()),
        _ => upstream.clone(),
    };

    let side = if upstream == Upstream::Unknown { "server" } else { "upstream" };
    let mut fact = Fact(match outage.test {
        Test::Failed => format!("fact {side}-requests-failing"),
        Test::Rejected => "fact requests-rejected".to_owned(),
        Test::SlowerThan(_) => format!("fact {side}-requests-slow"),
    });
    add_parties(&mut fact, &upstream, &request, &routes[0].route.id.server, case);
    let paths = paths_by_harm(found);
    let in_all = outage.among(all).filter(|it| paths.len() > MOST_ROUTES_NAMED && outage.during.lines * 2 >= it.lines);
    let counted = in_all.filter(|_| outage.test == Test::Failed).unwrap_or(outage.during);
    let counted_all = in_all.is_some() && outage.test == Test::Failed;
    if !counted_all {
        fact.add("routes", listed(&paths));
    }
    fact.add("share", format!("{} of {}", counted.hits, counted.lines));
    fact.add("before", outage.before.map(|it| format!("{} of {}", it.hits, it.lines)).unwrap_or_default());
    fact.add("status", status.map(|status| status.to_string()).unwrap_or_default());
    fact.add("flags", flags.unwrap_or_default());
    let lacks_unit = routes.iter().any(|traffic| traffic.route.lacks_unit);
    match outage.test {
        Test::SlowerThan(bin) if lacks_unit => fact.add("factor", outage.slow_latency(bin) / outage.usual_latency()),
        Test::SlowerThan(bin) => {
            fact.add("took", in_units(outage.slow_latency(bin)));
            fact.add("usual", in_units(outage.usual_latency()));
        }
        Test::Failed | Test::Rejected => {}
    }

    let span = span(found, &errors);
    let ended_early =
        |span: &Span| case.timeline.newest.is_some_and(|it| it.seconds_since(span.last) > COLLECTING_SECONDS);
    let is_stale = span.as_ref().is_some_and(|span| !span.zone_assumed && ended_early(span));
    let is_slow = matches!(outage.test, Test::SlowerThan(_));
    Some(Measurement {
        fact: fact.0,
        section: example.section,
        sample: example.sample.clone(),
        count: counted.hits,
        span,
        status: Some(course(outage, is_stale)),
        confidence: match upstream {
            _ if is_slow && lacks_unit => Confidence::Possible,
            _ if outage.during.hits < BAD_REQUESTS => Confidence::Possible,
            // That requests go wrong is sure, but not that the trouble starts here.
            _ => Confidence::Likely,
        },
        is_effect: !is_stale && outage.during.hits >= BAD_REQUESTS && outage.during.seconds() >= REPEATING_SECONDS,
        is_unexplained: upstream == Upstream::Unknown && outage.test != Test::Rejected,
        counted: Some(counted_requests(outage, if counted_all { all } else { routes })),
        requests: (!is_slow).then_some((counted.hits, counted.lines)),
    })
}

fn counted_requests(outage: &Outage, routes: &[&Traffic<'_>]) -> Counted {
    let stretch =
        |traffic: &&Traffic<'_>| outage.among(&[traffic]).map(|it| (traffic.route.id.clone(), (it.first, it.last)));
    Counted { test: outage.test, routes: routes.iter().filter_map(stretch).collect() }
}

fn add_parties(fact: &mut Fact, upstream: &Upstream, request: &access::Request<'_>, server: &Server, case: Case<'_>) {
    let log = match server {
        Server::Named { name, .. } => name.clone(),
        Server::Unnamed(section) => {
            let source = case.scanned.sources.name(section.source);
            source.rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
        }
    };
    let name = match upstream {
        Upstream::Service(service) | Upstream::Guessed(service) => {
            fact.add("service", &service.name);
            fact.add("namespace", service.namespace.as_deref().unwrap_or_default());
            &service.name
        }
        Upstream::Named(name) => name,
        Upstream::Addresses => request.address,
        Upstream::Unknown => "",
    };
    fact.add("upstream", name);
    // Pods' addresses come and go, and the incident stays the same.
    fact.add("target", if matches!(upstream, Upstream::Unknown | Upstream::Addresses) { &log } else { name });
    fact.add("log", &log);
    if *upstream == Upstream::Unknown {
        fact.add("site", request.host);
    } else {
        fact.add("address", request.address);
    }
    if matches!(upstream, Upstream::Guessed(_)) {
        fact.add("guessed", "going by the path");
    }
}

/// A status with its flags.
type Answer = (access::Status, String);

/// When each kind of error was given, as far as that overlaps the outage.
fn errors_during<'a>(found: &Found<'a>, case: Case<'_>) -> Vec<(&'a Answer, Bucket<u64>)> {
    let Outage { test, during, .. } = &found.outage;
    let wanted = match test {
        Test::Failed => Outcome::Failed,
        Test::Rejected => Outcome::Rejected,
        Test::SlowerThan(_) => return Vec::new(),
    };
    let mut errors = Vec::new();
    for route in found.routes.iter().map(|traffic| traffic.route) {
        for (key, answer) in route.answers.iter().filter(|(_, answer)| answer.outcome == wanted) {
            let buckets = answer.times.spans(case.timeline.anchor(route.source)).flat_map(|span| span.buckets);
            errors.extend(buckets.filter(|it| it.last >= during.first && it.first <= during.last).map(|it| (key, it)));
        }
    }
    errors
}

fn commonest<'a>(errors: &[(&'a Answer, Bucket<u64>)]) -> Option<&'a Answer> {
    let mut counts = BTreeMap::<_, u64>::new();
    errors.iter().for_each(|(answer, bucket)| *counts.entry(*answer).or_default() += bucket.value);
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(answer, _)| answer)
}

/// The earliest line at hand that is from the outage.
fn example<'a>(found: &Found<'a>, answer: Option<&Answer>, case: Case<'_>) -> Option<&'a Example> {
    let routes = found.routes.iter().map(|traffic| traffic.route);
    let examples: Vec<_> = match found.outage.test {
        Test::SlowerThan(bin) => routes.flat_map(|route| route.slowest.range(bin + 1..).map(|(_, it)| it)).collect(),
        _ => routes.filter_map(|route| route.answers.get(answer?)).flat_map(|it| [&it.first, &it.last]).collect(),
    };
    let during = found.outage.during.first..=found.outage.during.last;
    examples.into_iter().min_by_key(|Example { sample, .. }| {
        let time = sample.time.map(|time| time.resolve(case.timeline.anchor(sample.at.source)));
        let time = time.unwrap_or(Timestamp(sample.at.line.cast_signed()));
        (!during.contains(&time), time, sample.at)
    })
}

fn paths_by_harm<'a>(found: &Found<'a>) -> Vec<&'a str> {
    let mut harm = BTreeMap::<&str, u64>::new();
    for &traffic in found.routes.iter().filter(|traffic| !traffic.route.id.path.is_empty()) {
        *harm.entry(&traffic.route.id.path).or_default() += found.outage.among(&[traffic]).map_or(0, |it| it.hits);
    }
    let mut paths: Vec<_> = harm.keys().copied().collect();
    paths.sort_by_key(|path| Reverse(harm[path]));
    paths
}

fn listed(paths: &[&str]) -> String {
    match paths {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [most @ .., last] if paths.len() <= MOST_ROUTES_NAMED => format!("{} and {last}", most.join(", ")),
        [first, second, rest @ ..] => format!("{first}, {second} and {} other routes", rest.len()),
    }
}

fn in_units(microseconds: u64) -> String {
    match microseconds {
        ..1_000_000 => format!("{} ms", microseconds.div_ceil(1000)),
        _ => format!("{} s", microseconds / 1_000_000),
    }
}

/// A bucket starts with its first request, so the times of the errors tell more closely when it began and ended.
fn span(found: &Found<'_>, errors: &[(&Answer, Bucket<u64>)]) -> Option<Span> {
    let like = found.routes.first().filter(|traffic| traffic.route.id.is_timed)?;
    let bad = found.outage.slots.iter().filter(|slot| slot.hits > 0);
    let mut buckets: Vec<_> = bad.map(|slot| Bucket { first: slot.first, last: slot.last, value: slot.hits }).collect();
    if let (Some(bucket), Some(first)) = (buckets.first_mut(), errors.iter().map(|(_, it)| it.first).min()) {
        bucket.first = first.clamp(bucket.first, bucket.last);
    }
    if let (Some(bucket), Some(last)) = (buckets.last_mut(), errors.iter().map(|(_, it)| it.last).max()) {
        bucket.last = last.clamp(bucket.first, bucket.last);
    }
    Span::new(buckets, like.span.year_assumed, like.span.zone_assumed)
}

fn course(outage: &Outage, is_stale: bool) -> (Status, String) {
    let since =
        outage.after.map(|after| format!("{} of {}", after.lines - after.hits, after.lines)).unwrap_or_default();
    match outage.status() {
        Status::Recovered => (Status::Recovered, format!("{since} such requests have gone well since")),
        Status::Ongoing if is_stale => (Status::Unknown, "no such request has been logged since".to_owned()),
        Status::Ongoing => (Status::Ongoing, "it lasts up to the latest of these requests".to_owned()),
        Status::Unknown => (Status::Unknown, format!("{since} have gone well since, which is too little to tell")),
    }
}
