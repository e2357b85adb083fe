//! stern's prefix is bare words, so it is believed only with some other sign.

use std::collections::BTreeSet;

use super::envelope::{Peeled, word};
use super::header;
use crate::logs::clock;
use crate::logs::command::is_name;
use crate::model::object::is_generated;

/// The pods that stern has announced with `+ pod › container`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct AnnouncedPods(BTreeSet<String>);

impl AnnouncedPods {
    /// The pod that a banner line names.
    pub fn pod_in(line: &str) -> Option<&str> {
        let (names, _) = line.strip_prefix("+ ").or(line.strip_prefix("- "))?.split_once(" › ")?;
        names.rsplit(' ').next()
    }

    pub fn add(&mut self, pod: &str) {
        // Generated names are recognised without a banner.
        if is_name(pod) && !has_generated_suffix(pod) {
            self.0.insert(pod.to_owned());
        }
    }
}

/// Ends in the five characters that Kubernetes adds.
fn has_generated_suffix(name: &str) -> bool {
    let suffix = name.rsplit_once('-').map_or("", |(_, suffix)| suffix);
    is_name(name) && suffix.len() == 5 && is_generated(suffix)
}

pub(crate) fn looks_like_pod(name: &str) -> bool {
    let is_numbered = name.rsplit_once('-').is_some_and(|(_, ordinal)| ordinal.parse::<u16>().is_ok());
    let is_thread = ["thread", "exec-", "pool-", "worker-"].iter().any(|word| name.contains(word));
    has_generated_suffix(name) || (is_name(name) && is_numbered && !is_thread)
}

pub(super) fn peel<'a>(text: &'a str, announced_pods: &AnnouncedPods) -> Option<Peeled<'a>> {
    let (first, after_first) = word(text).filter(|(first, _)| is_word(first))?;
    let split = |namespace: &'a str, text: &'a str| {
        let (pod, rest) = word(text)?;
        let (container, rest) = word(rest).filter(|(container, _)| is_word(pod) && is_word(container))?;
        let peeled = Peeled { namespace, pod, container, ..Peeled::around(rest) };
        Some(match clock::month_day(rest).and_then(|(time, rest)| Some((time, rest.strip_prefix(' ')?))) {
            Some((time, rest)) => Peeled { rest, ..peeled }.at(time),
            None => peeled,
        })
    };
    let readings = [split("", text), split(first, after_first)];
    let is_log = |peeled: &&Peeled<'_>| {
        let has_time = peeled.time.is_some() || clock::iso(peeled.rest).is_some();
        let has_header = header::classify(peeled.rest).is_some();
        (has_time && peeled.pod.contains('-')) || has_header
    };
    let is_known = |peeled: &&Peeled<'_>| {
        let is_ordinal_of_container = looks_like_pod(peeled.pod) && peeled.pod.starts_with(peeled.container);
        (has_generated_suffix(peeled.pod) || is_ordinal_of_container || announced_pods.0.contains(peeled.pod))
            && !is_verb(peeled.container)
    };
    let readings = || readings.iter().flatten().filter(|peeled| !is_verb(peeled.namespace));
    readings().find(is_log).or_else(|| readings().find(is_known)).copied()
}

fn is_word(text: &str) -> bool {
    // A name may start with a digit, as `3scale` does. So do dates, addresses and an event's age.
    let is_quantity =
        || !text.contains(|c: char| c.is_ascii_lowercase()) || clock::duration(text).is_some() || text.ends_with("ms");
    is_name(text) && (text.starts_with(|c: char| c.is_ascii_lowercase()) || !is_quantity())
}

/// Sentences about a pod have the same shape as the prefix: "pod web-x7k2p is not ready".
fn is_verb(word: &str) -> bool {
    ["pod", "pods", "is", "was", "has", "in", "on", "to", "not", "failed", "exited", "deleted", "logs"].contains(&word)
}
