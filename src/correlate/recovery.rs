//! Lines that show a fault to be over.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::finding::{Finding, Who};
use super::{Scanned, Timeline};
use crate::evidence::{HitGroup, Span, Topic};
use crate::matching::Recovers;
use crate::model::Timestamp;
use crate::signature::Database;

const MOST_RECOVERIES_COMPARED: usize = 2000;

/// Most are never compared with a finding, so whom and when they are about is worked out on demand.
type Recovery<'a> = (&'a HitGroup, OnceCell<Box<(Who, Option<Span>)>>);

pub(super) struct Recoveries<'a> {
    by_topic: BTreeMap<Recovers, Vec<Recovery<'a>>>,
    scanned: &'a Scanned,
    timeline: &'a Timeline,
}

impl<'a> Recoveries<'a> {
    pub fn new(hit_groups: &[&'a HitGroup], scanned: &'a Scanned, timeline: &'a Timeline) -> Self {
        let mut by_topic = BTreeMap::<_, Vec<_>>::new();
        for &hits in hit_groups {
            if let Topic::Recovery(recovers) = hits.topic {
                by_topic.entry(recovers).or_default().push((hits, OnceCell::new()));
            }
        }
        Self { by_topic, scanned, timeline }
    }

    /// Whether a recovery line follows the finding, and when if that is known.
    pub fn after(&self, finding: &Finding<'_>, database: &Database) -> Option<Option<Timestamp>> {
        let effects = database.consequences(finding.id).effects.iter().map(|&effect| Recovers::Effect(effect));
        let candidates = effects
            .chain([Recovers::Signature(finding.id)])
            .filter_map(|recovers| self.by_topic.get(&recovers))
            .flatten();
        let described = candidates.take(MOST_RECOVERIES_COMPARED).map(|(hits, description)| {
            let (who, span) = &**description.get_or_init(|| {
                let span = hits.times.resolve(self.timeline.anchor(hits.stream.source));
                Box::new((Who::of(hits, None, self.scanned), span))
            });
            (hits, who, span)
        });
        let times = described.filter(|(hits, who, span)| {
            is_about_the_same(finding, hits, who) && comes_after(finding, hits, span.as_ref())
        });
        let last = finding.span.as_ref().map(|span| span.last);
        let first_after = |span: &Span| {
            span.buckets.iter().map(|(start, ..)| *start).find(|start| Some(*start) >= last).unwrap_or(span.last)
        };
        times.map(|(.., span)| span.as_ref().map(first_after)).min()
    }
}

fn is_about_the_same(finding: &Finding<'_>, recovery: &HitGroup, who: &Who) -> bool {
    let (ours, theirs) = (finding.hits.rows.first(), recovery.rows.first());
    // Addresses and ports differ between the two ends of a connection.
    let named = theirs
        .iter()
        .flat_map(|row| row.iter())
        .filter(|(name, _)| !matches!(*name, "address" | "port" | "url" | "host" | "peer"));
    let shared: Vec<bool> = named.filter_map(|(name, value)| Some(ours?.get(name)? == value)).collect();
    let is_same_witness = match (&finding.who.about, &who.about) {
        (Some(ours), Some(theirs)) if !ours.may_be(theirs) => return false,
        (Some(_), Some(_)) => true,
        _ if finding.who.writer.is_some() => {
            finding.who.writer == who.writer && finding.hits.origin.node == recovery.origin.node
        }
        _ => finding.hits.stream == recovery.stream,
    };
    shared.iter().all(|agrees| *agrees) && (is_same_witness || !shared.is_empty())
}

fn comes_after(finding: &Finding<'_>, recovery: &HitGroup, span: Option<&Span>) -> bool {
    let by_age = finding.hits.age.zip(recovery.age).map(|(fault, recovery)| fault.last.cmp(&recovery.last));
    let by_clock = finding.span.as_ref().zip(span).map(|(fault, recovery)| recovery.last.cmp(&fault.last));
    let by_line =
        (recovery.stream.source == finding.hits.stream.source).then(|| recovery.last_at.cmp(&finding.hits.last_at));
    [by_age, by_clock, by_line].into_iter().flatten().find(|order| order.is_ne()).is_some_and(std::cmp::Ordering::is_gt)
}
