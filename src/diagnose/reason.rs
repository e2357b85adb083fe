//! Gives all hits of one signature about one subject the same reason, since retries word one fault in many ways.

use std::collections::BTreeMap;

use super::Finding;
use super::policy::RAREST_REASON;
use crate::signature::{Database, ReasonId};

/// What is over does not lend its reason to what goes on.
pub(super) fn settle(findings: &mut [Finding<'_>], database: &Database) {
    let mut families = BTreeMap::<_, Vec<usize>>::new();
    for (index, finding) in findings.iter().enumerate() {
        let family = (finding.id, finding.grouped_by.clone(), finding.parties.subject().cloned());
        families.entry(family).or_default().push(index);
    }
    for members in families.into_values() {
        let of_open = best_reason(members.iter().map(|&index| &findings[index]).filter(|it| it.is_open()), database);
        let is_any_open = members.iter().any(|&index| findings[index].is_open());
        let reason = if is_any_open { of_open } else { best_reason(members.iter().map(|&it| &findings[it]), database) };
        members.into_iter().for_each(|index| findings[index].reason = reason);
    }
}

/// The first in the signature's order that is not rare.
fn best_reason<'a>(findings: impl Iterator<Item = &'a Finding<'a>>, database: &Database) -> Option<ReasonId> {
    let mut counts = BTreeMap::<&str, (ReasonId, u64)>::new();
    for finding in findings {
        if let Some(reason) = finding.reason {
            let entry = counts.entry(database.reason_name(finding.id, reason)).or_insert((reason, 0));
            *entry = (entry.0.min(reason), entry.1 + finding.hits.count);
        }
    }
    let commonest = counts.values().map(|(_, count)| *count).max()?;
    counts.values().filter(|(_, count)| count * RAREST_REASON >= commonest).map(|(reason, _)| *reason).min()
}
