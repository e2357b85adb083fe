//! The objects at either end of a link: what a finding is about, and what it calls.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::Scanned;
use super::callees::{Callees, KnownCallees};
use super::finding::{Finding, is_workload};
use crate::model::ObjectRef;
use crate::model::object::COMPONENT;
use crate::signature::Database;

/// What links are judged by, worked out once for each finding.
pub(super) struct Ends<'a> {
    /// The objects that it is about.
    pub objects: Vec<ObjectRef>,
    /// A bit for each of their names. Findings that share no bit share no object.
    pub object_bits: u64,
    /// What it depends on, as a caller.
    pub callees: Callees,
    /// The claims that it names, and those that its pod mounts.
    claims: (Vec<&'a str>, &'a [String]),
}

impl<'a> Ends<'a> {
    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.claims.0.iter().copied().chain(self.claims.1.iter().map(String::as_str))
    }

    pub fn of_all(findings: &'a [Finding<'_>], database: &Database, scanned: &'a Scanned) -> Vec<Self> {
        let mut known_callees = KnownCallees::default();
        findings.iter().map(|finding| Self::of(finding, database, scanned, &mut known_callees)).collect()
    }

    fn of(
        finding: &'a Finding<'_>,
        database: &Database,
        scanned: &'a Scanned,
        known_callees: &mut KnownCallees,
    ) -> Self {
        let (who, cluster) = (&finding.who, &scanned.cluster);
        let is_about_a_workload = who.named.iter().chain(&who.about).any(is_workload);
        let writer = who.writer.iter().filter(|_| !is_about_a_workload);
        let mut objects: Vec<_> =
            who.workload.iter().chain(&who.named).chain(&who.about).chain(writer).cloned().collect();
        // A static pod is named for its node too, so its container says better what it is.
        let container =
            finding.hits.origin.container.as_ref().filter(|container| {
                !is_about_a_workload && database.peers.iter().any(|peer| peer.service == **container)
            });
        objects.extend(container.map(|container| ObjectRef::new(COMPONENT, None, container)));

        let namespace = finding.values("namespace").next();
        let mut callees: Vec<_> = who
            .named
            .iter()
            .chain(&who.about)
            .filter(|object| object.is("Service") || object.is("APIService"))
            .cloned()
            .collect();
        for service in finding.values("service") {
            let (namespace, name) =
                service.split_once('/').map_or((namespace, service), |(namespace, name)| (Some(namespace), name));
            let is_well_known = finding.signature.set.contains_key("service");
            callees.push(ObjectRef::new(
                "Service",
                namespace.filter(|_| !is_well_known),
                name.split([':', '.']).next().unwrap_or(name),
            ));
        }
        for host in finding.values("host") {
            let known = cluster.answering_at(host, namespace);
            callees.extend(if known.is_empty() {
                cluster.service_at(host, namespace).into_iter().collect()
            } else {
                known
            });
        }
        if callees.is_empty() {
            // A crash that names no host may have nothing to do with a call.
            let is_crash = |id: &String| database.effect(id).is_some_and(|(_, effect)| effect.exits);
            let names_no_host = finding.values("host").next().is_none() && !finding.signature.is.iter().any(is_crash);
            let port = finding.values("port").find_map(|port| port.parse().ok());
            let caller = who.writer.iter().filter(|_| names_no_host && who.about.is_none());
            callees.extend(caller.flat_map(|caller| cluster.likely_callees(caller, port)));
            let peers = database.peers.iter().filter(|peer| finding.values("peer").any(|name| name == peer.name));
            callees.extend(peers.map(|peer| ObjectRef::new("Service", None, &peer.service)));
        }
        let callees = known_callees.among(&callees, cluster);

        let claims = (finding.values("claim").collect(), who.pod().map_or(&[][..], |pod| cluster.claims_of(pod)));
        let bit = |object: &ObjectRef| 1 << (FixedState::default().hash_one(&object.name) % 64);
        let object_bits = objects.iter().map(bit).fold(0, |bits, bit| bits | bit);
        Self { objects, object_bits, callees, claims }
    }
}

/// A Service, its workload and its log file usually share a name.
pub(super) fn is_same(a: &ObjectRef, b: &ObjectRef) -> bool {
    let is_loose = |object: &ObjectRef| object.is(COMPONENT) || object.is("Service");
    let is_served = |object: &ObjectRef| is_loose(object) || is_workload(object);
    a.name == b.name && a.may_share_namespace(b) && (a.kind == b.kind || (is_served(a) && is_served(b)))
}

/// A journal gives the short host name where the API has the full one.
pub(super) fn is_same_node(a: &str, b: &str) -> bool {
    let extends =
        |long: &str, short: &str| long.split_once('.').is_some_and(|(host, _)| host.eq_ignore_ascii_case(short));
    a.eq_ignore_ascii_case(b) || extends(a, b) || extends(b, a)
}
