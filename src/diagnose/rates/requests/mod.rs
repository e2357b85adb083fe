//! Finds the upstreams and routes whose requests fail, are rejected or have become slow.

mod changes;
mod outage;
mod upstream;
mod wording;

use std::collections::BTreeMap;

use super::Measurement;
use crate::diagnose::Case;
use crate::evidence::Span;
use crate::evidence::requests::{Counts, Route, Server};
use crate::model::report::Status;
use outage::{Outage, Trouble};
use upstream::Upstream;

/// A route, with its times settled.
struct Traffic<'a> {
    route: &'a Route,
    span: Span<Counts>,
}

/// An outage, and the routes that it is counted over.
struct Found<'a> {
    outage: Outage,
    routes: Vec<&'a Traffic<'a>>,
}

pub(super) fn measure(case: Case<'_>) -> Vec<Measurement> {
    let settled = |route| Some(Traffic { route, span: Route::span(route, case.timeline.anchor(route.source))? });
    let traffic: Vec<_> = case.scanned.tally.requests.sorted().into_iter().filter_map(settled).collect();
    let mut by_upstream = BTreeMap::<_, Vec<&Traffic<'_>>>::new();
    for traffic in &traffic {
        let (id, upstream) = (&traffic.route.id, Upstream::of(&traffic.route.id, case.cluster));
        // Files that do not say whose they are, and name the same upstream, are replicas or rotations of one log.
        let server = Some(&id.server).filter(|it| matches!(it, Server::Named { .. }) || !upstream.is_in_log());
        by_upstream.entry((upstream, server, id.is_timed)).or_default().push(traffic);
    }
    let mut measurements = Vec::new();
    for ((upstream, ..), routes) in &by_upstream {
        let failing = find(Trouble::Failing, routes);
        // A backend that times out is slow as well, and that is one incident.
        let is_failing = failing.as_ref().is_some_and(|found| found.outage.status() != Status::Recovered);
        let slow = if is_failing { None } else { find(Trouble::Slow, routes) };
        let rejected = find(Trouble::Rejected, &with_unrouted(routes, &traffic));
        let found = [failing, slow, rejected].into_iter().flatten();
        measurements.extend(found.filter_map(|found| wording::measurement(&found, upstream, routes, case)));
    }
    measurements
}

/// When a route is deleted, the proxy answers for it, and its lines no longer name the upstream.
fn with_unrouted<'a>(routes: &[&'a Traffic<'a>], all: &'a [Traffic<'a>]) -> Vec<&'a Traffic<'a>> {
    let is_heir = |other: &&Traffic<'_>| {
        let theirs = &other.route.id;
        theirs.upstream.is_empty()
            && routes.iter().any(|ours| {
                let (id, began_later) = (&ours.route.id, other.span.first > ours.span.first);
                began_later && id.path == theirs.path && id.server == theirs.server && !id.upstream.is_empty()
            })
    };
    routes.iter().copied().chain(all.iter().filter(is_heir)).collect()
}

/// One outage at most. An open one comes first, whether it is of the whole upstream or of a few of its routes.
fn find<'a>(trouble: Trouble, all: &[&'a Traffic<'a>]) -> Option<Found<'a>> {
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    all.iter().for_each(|&traffic| by_path.entry(&traffic.route.id.path).or_default().push(traffic));
    let judge = |routes: Vec<&'a Traffic<'a>>, is_all| Some(Found { outage: trouble.outage(&routes, is_all)?, routes });

    // It is judged again on the routes that suffered, since only those can show that it is over.
    let of_upstream = trouble.outage(all, true).and_then(|outage| {
        judge(by_path.values().filter(|routes| outage.affects(routes)).flatten().copied().collect(), true)
    });
    let of_routes: Vec<_> = by_path.into_values().filter_map(|routes| judge(routes, false)).collect();
    let worst = of_routes.iter().map(|found| found.outage.status()).max();
    let goes_on_in_part =
        |found: &Found<'_>| found.outage.status() != Status::Ongoing && worst == Some(Status::Ongoing);
    if let Some(found) = of_upstream.filter(|found| !goes_on_in_part(found)) {
        return Some(found);
    }
    let worst: Vec<_> = of_routes.into_iter().filter(|found| Some(found.outage.status()) == worst).collect();
    let together = judge(worst.iter().flat_map(|found| found.routes.clone()).collect(), false);
    let largest = worst.into_iter().max_by_key(|found| found.outage.during.hits)?;
    together.filter(|found| found.outage.status() == largest.outage.status()).or(Some(largest))
}
