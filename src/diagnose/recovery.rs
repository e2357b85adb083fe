//! Lines that say that a fault is over.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::parties::Parties;
use super::{Case, Finding, onset};
use crate::evidence::{HitGroup, Span, Topic};
use crate::matching::Recovers;
use crate::model::report::Status;
use crate::model::{RecordKind, Timestamp};

struct Recovery<'a> {
    hits: &'a HitGroup,
    parties: Parties,
    span: Option<Span>,
}

/// By what they end, and then by the name of the object that they are about, if any.
pub(super) struct Recoveries<'a>(BTreeMap<Recovers, BTreeMap<Option<String>, Vec<Recovery<'a>>>>);

impl<'a> Recoveries<'a> {
    /// Every healthy pod has events that end faults, so only those about an object with a finding are kept.
    pub fn new(all: &[&'a HitGroup], findings: &[Finding<'_>], case: Case<'_>) -> Self {
        let parties = findings.iter().map(|finding| &finding.parties);
        let troubled: HashSet<_> =
            parties.flat_map(|it| [&it.about, &it.named, &it.witness]).flatten().map(|it| &it.name).collect();
        let may_matter = |hits: &&&HitGroup| hits.object.as_ref().is_none_or(|it| troubled.contains(&it.name));
        let mut index = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for &hits in all.iter().filter(may_matter) {
            if let Topic::Recovery(recovers) = hits.topic {
                let parties = Parties::of(hits, None, case);
                let span = hits.times.resolve(case.timeline.anchor(hits.section.source));
                let about = parties.about.as_ref().map(|object| object.name.clone());
                index.entry(recovers).or_default().entry(about).or_default().push(Recovery { hits, parties, span });
            }
        }
        Self(index)
    }

    /// Whether a recovery line follows the finding, and when if that is known.
    pub fn after(&self, finding: &Finding<'_>) -> Option<Option<Timestamp>> {
        let effects = finding.consequences.effects.iter().map(|&effect| Recovers::Effect(effect));
        let parties = &finding.parties;
        let names = [&parties.about, &parties.named, &parties.witness].map(|it| it.as_ref().map(|it| it.name.clone()));
        let names: std::collections::BTreeSet<_> = names.into_iter().chain([None]).collect();
        effects
            .chain([Recovers::Signature(finding.id)])
            .filter_map(|recovers| self.0.get(&recovers))
            .flat_map(|by_name| names.iter().filter_map(|name| by_name.get(name)).flatten())
            .filter(|recovery| recovery.is_about(finding) && recovery.comes_after(finding))
            .map(|recovery| recovery.first_after(finding))
            .min()
    }
}

/// When the scheduler, say, gives a new message for a pod and drops the old one, what the old one said is over.
pub(super) fn end_replaced_events(findings: &mut [Finding<'_>]) {
    let mut by_kind = BTreeMap::<_, Vec<usize>>::new();
    for (index, finding) in findings.iter().enumerate().filter(|(_, it)| it.hits.kind == RecordKind::Event) {
        let reason = finding.samples.first().and_then(|sample| sample.text.split_once(": ")).map(|(reason, _)| reason);
        if let Some(kind) = finding.parties.about.clone().zip(reason) {
            by_kind.entry(kind).or_default().push(index);
        }
    }
    for alike in by_kind.into_values() {
        let is_replaced = |&old: &usize| alike.iter().any(|&new| onset::replaces(&findings[new], &findings[old]));
        for old in Vec::from_iter(alike.iter().copied().filter(is_replaced)) {
            let verdict = &mut findings[old].verdict;
            if verdict.status != Status::Recovered {
                (verdict.status, verdict.because) = (Status::Recovered, Some("later events say otherwise".to_owned()));
            }
        }
    }
}

impl Recovery<'_> {
    fn is_about(&self, finding: &Finding<'_>) -> bool {
        let fault = finding.hits;
        // Addresses and ports differ between the two ends of a connection.
        let values = self.hits.rows.iter().take(1).flat_map(|row| row.iter());
        let names = values.filter(|(name, _)| !matches!(*name, "address" | "port" | "url" | "host" | "peer"));
        let agreements: Vec<_> =
            names.filter_map(|(name, value)| Some(fault.rows.first()?.get(name)? == value)).collect();
        let is_same_witness = match (&finding.parties.about, &self.parties.about) {
            (Some(ours), Some(theirs)) if !ours.may_be(theirs) => return false,
            (Some(_), Some(_)) => true,
            _ if finding.parties.witness.is_some() => {
                finding.parties.witness == self.parties.witness && fault.origin.node == self.hits.origin.node
            }
            _ => fault.section == self.hits.section,
        };
        agreements.iter().all(|agrees| *agrees) && (is_same_witness || !agreements.is_empty())
    }

    fn comes_after(&self, finding: &Finding<'_>) -> bool {
        let fault = finding.hits;
        let by_age = fault.age.zip(self.hits.age).map(|(fault, recovery)| fault.last.cmp(&recovery.last));
        let by_clock = finding.span.as_ref().zip(self.span.as_ref()).map(|(fault, ours)| ours.last.cmp(&fault.last));
        let by_line = (self.hits.section.source == fault.section.source).then(|| self.hits.last_at.cmp(&fault.last_at));
        [by_age, by_clock, by_line].into_iter().flatten().find(|order| order.is_ne()).is_some_and(|it| it.is_gt())
    }

    fn first_after(&self, finding: &Finding<'_>) -> Option<Timestamp> {
        let (span, last_hit) = (self.span.as_ref()?, finding.span.as_ref().map(|span| span.last));
        let mut times = span.buckets.iter().flat_map(|bucket| [bucket.first, bucket.last]);
        times.find(|time| Some(*time) >= last_hit).or(Some(span.last))
    }
}
