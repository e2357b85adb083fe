//! Compares a report with one from before a change.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use crate::evidence::Templates;
use crate::model::report::{Change, Coverage, Incident, Report, Subject};

/// Something is worse at this many times the rate, and this many more hits.
const WORSE_FACTOR: f64 = 2.0;
const WORSE_HITS: u64 = 5;
/// A shorter capture says too little about a rate.
const SHORTEST_SECONDS: u64 = 60;
/// A list of this many values may be only a sample, so a value that it lacks need not be new.
const SAMPLED_VALUES: usize = 6;
/// Linux picks a client's own port from here up, anew for each connection.
const FIRST_CLIENT_PORT: u16 = 32_768;

pub(crate) fn compare(report: &mut Report, baseline: &Report) {
    let (now, then) = (&report.coverage, &baseline.coverage);
    // A longer capture has more of everything.
    let longer_by = match (seconds(now), seconds(then)) {
        (Some(now), Some(then)) => now as f64 / then as f64,
        _ => 1.0,
    };
    let is_worse =
        |count: u64, before: u64| count >= WORSE_HITS && count as f64 >= WORSE_FACTOR * before as f64 * longer_by;
    let mut remaining = vec![false; baseline.incidents.len()];
    for incident in &mut report.incidents {
        let earlier: Vec<_> =
            baseline.incidents.iter().enumerate().filter(|(_, earlier)| is_same(incident, earlier)).collect();
        earlier.iter().for_each(|(index, _)| remaining[*index] |= incident.is_open());
        let known: Vec<_> = earlier.iter().flat_map(|(_, earlier)| lasting_subjects(earlier)).collect();
        let pods = earlier.iter().fold(0_u64, |sum, (_, earlier)| sum.saturating_add(earlier.pod_count));
        let has_new_subject = !known.is_empty()
            && lasting_subjects(incident).any(|subject| !known.iter().any(|known| may_be(known, subject)));
        let has_new_value = has_new_value(incident, &earlier.iter().map(|(_, earlier)| *earlier).collect::<Vec<_>>());
        let has_spread = has_new_subject || has_new_value || (pods > 0 && incident.pod_count / 3 >= pods);
        let has_returned = incident.is_open() && earlier.iter().all(|(_, earlier)| !earlier.is_open());
        let before = earlier.iter().fold(0_u64, |sum, (_, earlier)| sum.saturating_add(earlier.count));
        incident.change = Some(match earlier.is_empty() {
            true => Change::New,
            false if has_spread || has_returned || is_worse(incident.count, before) => Change::Worse,
            false => Change::Same,
        });
    }
    for unexplained in &mut report.unexplained {
        let earlier =
            baseline.unexplained.iter().filter(|earlier| Templates::are_same(&earlier.template, &unexplained.template));
        unexplained.change = Some(match earlier.map(|earlier| earlier.count).reduce(u64::saturating_add) {
            None => Change::New,
            Some(before) if is_worse(unexplained.count, before) => Change::Worse,
            Some(_) => Change::Same,
        });
    }
    report.incidents.sort_by_key(|incident| (!incident.is_open(), incident.change));
    report.unexplained.sort_by_key(|unexplained| unexplained.change);
    let gone = baseline.incidents.iter().zip(remaining).filter(|(earlier, remains)| earlier.is_open() && !remains);
    report.gone = Some(gone.map(|(earlier, _)| Incident { change: None, ..earlier.clone() }).collect());
}

fn seconds(coverage: &Coverage) -> Option<u64> {
    Some(coverage.last_seen?.0.abs_diff(coverage.first_seen?.0).max(SHORTEST_SECONDS))
}

/// The subjects that keep their names through a rollout.
fn lasting_subjects(incident: &Incident) -> impl Iterator<Item = &Subject> {
    incident.subjects.iter().filter(|subject| !is_address(&subject.name))
}

fn may_be(a: &Subject, b: &Subject) -> bool {
    a.name == b.name && (a.namespace.is_none() || b.namespace.is_none() || a.namespace == b.namespace)
}

fn is_address(value: &str) -> bool {
    Host::of(split_port(value).0).is_ip()
}

fn is_same(now: &Incident, then: &Incident) -> bool {
    let (ours, theirs): (Vec<_>, Vec<_>) = (lasting_subjects(now).collect(), lasting_subjects(then).collect());
    let subjects_agree = ours.is_empty()
        || theirs.is_empty()
        || ours.iter().any(|ours| theirs.iter().any(|theirs| may_be(ours, theirs)));
    let reasons_agree = now.reason.is_none() || then.reason.is_none() || now.reason == then.reason;
    let shares_values = || compared_values(now, then).all(|(_, known)| known.contains(&true));
    now.id == then.id && subjects_agree && reasons_agree && shares_values()
}

/// Whether the incident names something, such as one more host, that none of the earlier ones did.
fn has_new_value(now: &Incident, earlier: &[&Incident]) -> bool {
    let mut known_anywhere: BTreeMap<(&str, usize), bool> = BTreeMap::new();
    for (name, known) in earlier.iter().flat_map(|then| compared_values(now, then)) {
        for (index, is_known) in known.into_iter().enumerate() {
            *known_anywhere.entry((name, index)).or_default() |= is_known;
        }
    }
    known_anywhere.values().any(|is_known| !is_known)
}

/// For each value that tells one fault from another: its name, and which of the present ones `then` had too.
fn compared_values<'a>(now: &'a Incident, then: &'a Incident) -> impl Iterator<Item = (&'a str, Vec<bool>)> {
    // The name in a URL outlasts the addresses that it resolves to.
    let has_named_url = |incident: &Incident| {
        incident.values.get("url").is_some_and(|urls| urls.iter().all(|url| !is_address(authority(url))))
    };
    let goes_by_url = has_named_url(now) && has_named_url(then);
    // Different keys mean that the signature groups by one of the values, and so wants it compared exactly.
    let is_exact = now.key != then.key;
    now.values.iter().filter_map(move |(name, ours)| {
        let theirs = then.values.get(name).filter(|theirs| is_exact || theirs.len() < SAMPLED_VALUES)?;
        let agree: fn(&str, &str) -> bool = match name.as_str() {
            "pod" | "from_pod" | "node" | "image" | "last_error" => return None,
            "url" if goes_by_url => |a, b| is_same_endpoint(authority(a), authority(b)),
            "url" => return None,
            "host" | "address" if goes_by_url => return None,
            "host" | "address" => is_same_endpoint,
            _ if ours.iter().all(|value| is_address(value)) => is_same_endpoint,
            _ if is_exact => |a, b| a == b,
            _ => is_same_name,
        };
        Some((name.as_str(), ours.iter().map(|ours| theirs.iter().any(|theirs| agree(ours, theirs))).collect()))
    })
}

/// Sentences, numbers, ids and the generated parts of names differ from run to run, and so tell nothing apart.
fn is_same_name(a: &str, b: &str) -> bool {
    let lasting = |word: &&str| !word.contains(|c: char| c.is_ascii_digit()) && !is_generated(word);
    a.contains(' ') || b.contains(' ') || words(a).filter(lasting).eq(words(b).filter(lasting))
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Kubernetes makes the suffixes of pods and ReplicaSets from these characters.
fn is_generated(word: &str) -> bool {
    word.len() >= 5 && word.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c))
}

fn authority(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    rest.split(['/', '?']).next().unwrap_or(rest)
}

fn split_port(endpoint: &str) -> (&str, Option<u16>) {
    match endpoint.rsplit_once(':').filter(|_| endpoint.parse::<IpAddr>().is_err()) {
        Some((host, port)) => port.parse().map_or((endpoint, None), |port| (host, Some(port))),
        None => (endpoint, None),
    }
}

fn is_same_endpoint(a: &str, b: &str) -> bool {
    let identity = |endpoint| {
        let (host, port) = split_port(endpoint);
        (Host::of(host), port.filter(|port| *port < FIRST_CLIENT_PORT))
    };
    identity(a) == identity(b)
}

/// What stays of a host through a rollout.
#[derive(PartialEq)]
enum Host<'a> {
    /// Its words, less those of a pod's suffix.
    Name(Vec<&'a str>),
    /// A Service, or something outside the cluster.
    Fixed(IpAddr),
    /// The private network that a pod's next address will be in too.
    PodNetwork(u128),
}

impl<'a> Host<'a> {
    fn of(host: &'a str) -> Self {
        // A pod's DNS name starts with its address: 10-244-1-7.shop.pod.cluster.local.
        let dashed = || host.split('.').next()?.replace('-', ".").parse().ok();
        match host.trim_matches(['[', ']']).parse().ok().or_else(dashed) {
            // GKE and OpenShift give pods a /14, and most others less.
            Some(IpAddr::V4(ip)) if may_be_pod(ip) => Self::PodNetwork((ip.to_bits() >> 18).into()),
            Some(IpAddr::V6(ip)) if !ip.is_loopback() => Self::PodNetwork(ip.to_bits() >> 80 << 80),
            Some(ip) => Self::Fixed(ip),
            None => Self::Name(words(host).filter(|word| !is_generated(word)).collect()),
        }
    }

    fn is_ip(&self) -> bool {
        !matches!(self, Self::Name(_))
    }
}

fn may_be_pod(ip: Ipv4Addr) -> bool {
    match ip.octets() {
        // The default Service ranges of kubeadm, k3s, EKS and OpenShift.
        [10, 96..=111 | 43, ..] | [172, 20 | 30, ..] => false,
        // Carrier-grade NAT space, which kOps and EKS give to pods.
        [100, 64..=127, ..] => true,
        _ => ip.is_private(),
    }
}
