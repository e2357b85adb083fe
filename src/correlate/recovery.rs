//! Lines that show a fault to be over.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::finding::{Finding, Who};
use super::{Scanned, Timeline};
use crate::evidence::{Cell, Span, Topic};
use crate::matching::Recovers;
use crate::model::Timestamp;
use crate::signature::Database;

const MOST_RECOVERIES_COMPARED: usize = 2000;

/// Most are never compared with a finding, so whom and when they are about is worked out on demand.
type Recovery<'a> = (&'a Cell, OnceCell<Box<(Who, Option<Span>)>>);

pub(super) struct Recoveries<'a> {
    by_topic: BTreeMap<Recovers, Vec<Recovery<'a>>>,
    scanned: &'a Scanned,
    timeline: &'a Timeline,
}

impl<'a> Recoveries<'a> {
    pub fn new(cells: &[&'a Cell], scanned: &'a Scanned, timeline: &'a Timeline) -> Self {
        let mut by_topic = BTreeMap::<_, Vec<_>>::new();
        for &cell in cells {
            if let Topic::Recovery(recovers) = cell.topic {
                by_topic.entry(recovers).or_default().push((cell, OnceCell::new()));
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
        let described = candidates.take(MOST_RECOVERIES_COMPARED).map(|(cell, description)| {
            let (who, span) = &**description.get_or_init(|| {
                let span = cell.times.resolve(self.timeline.anchor(cell.stream.source));
                Box::new((Who::of(cell, None, self.scanned), span))
            });
            (cell, who, span)
        });
        let times = described.filter(|(cell, who, span)| {
            is_about_the_same(finding, cell, who) && comes_after(finding, cell, span.as_ref())
        });
        let last = finding.span.as_ref().map(|span| span.last);
        let first_after = |span: &Span| {
            span.buckets.iter().map(|(start, ..)| *start).find(|start| Some(*start) >= last).unwrap_or(span.last)
        };
        times.map(|(.., span)| span.as_ref().map(first_after)).min()
    }
}

fn is_about_the_same(finding: &Finding<'_>, recovery: &Cell, who: &Who) -> bool {
    let (ours, theirs) = (finding.cell.rows.first(), recovery.rows.first());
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
            finding.who.writer == who.writer && finding.cell.origin.node == recovery.origin.node
        }
        _ => finding.cell.stream == recovery.stream,
    };
    shared.iter().all(|agrees| *agrees) && (is_same_witness || !shared.is_empty())
}

fn comes_after(finding: &Finding<'_>, recovery: &Cell, span: Option<&Span>) -> bool {
    let by_age = finding.cell.age.zip(recovery.age).map(|(fault, recovery)| fault.last.cmp(&recovery.last));
    let by_clock = finding.span.as_ref().zip(span).map(|(fault, recovery)| recovery.last.cmp(&fault.last));
    let by_line =
        (recovery.stream.source == finding.cell.stream.source).then(|| recovery.last_at.cmp(&finding.cell.last_at));
    [by_age, by_clock, by_line].into_iter().flatten().find(|order| order.is_ne()).is_some_and(std::cmp::Ordering::is_gt)
}
