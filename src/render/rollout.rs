//! Words what a rollout changed.

use super::clock::{Clock, duration};
use super::words::{self, counted};
use crate::model::report::{FieldChange, Rollout, RolloutKind, TimePart};

/// "revision 12 of deployment shop/checkout", or "a restart of ...".
pub(super) fn name(rollout: &Rollout) -> String {
    let revision = rollout.revision.map(|revision| format!("revision {revision}"));
    let what = match (rollout.kind, revision) {
        (RolloutKind::Update, revision) => revision.unwrap_or_else(|| "a rollout".to_owned()),
        (RolloutKind::Rollback, None) => "a rollback".to_owned(),
        (RolloutKind::Rollback, Some(revision)) => format!("a rollback ({revision})"),
        (RolloutKind::Restart, _) => "a restart".to_owned(),
    };
    format!("{what} of {}", words::subject(&rollout.workload))
}

/// "10:01:00, revision 12 of deployment shop/checkout: memory limit 2Gi -> 200Mi; 3 old pods still serve".
pub(super) fn in_words(rollout: &Rollout, clock: Clock, most_changes: usize) -> String {
    let time = rollout.time.map(|time| clock.bare(time, &[TimePart::Year]));
    let time = time.or_else(|| rollout.age_seconds.map(|age| format!("{} ago", duration(age))));
    let mut text = time.map(|time| time + ", ").unwrap_or_default() + &name(rollout);
    let names_containers =
        rollout.changes.iter().filter_map(|it| it.container.as_ref()).any(|it| *it != rollout.workload.name);
    let mut changes: Vec<_> =
        rollout.changes.iter().take(most_changes).map(|it| change(it, names_containers)).collect();
    let more = rollout.change_count.max(rollout.changes.len() as u64) - changes.len() as u64;
    changes.extend((more > 0).then(|| format!("and {}", counted(more, "more change"))));
    if !changes.is_empty() {
        text += &format!(": {}", changes.join(", "));
    }
    let old_pods = rollout.old_pods_ready.map(|ready| match ready {
        0 => "no old pod still serves".to_owned(),
        1 => "1 old pod still serves".to_owned(),
        _ => format!("{} still serve", counted(ready, "old pod")),
    });
    let cause = rollout.cause.as_ref().map(|cause| format!("its note says \"{cause}\""));
    text.extend([rollout.because.clone(), old_pods, cause].into_iter().flatten().map(|clause| format!("; {clause}")));
    text
}

fn change(change: &FieldChange, names_container: bool) -> String {
    let container = change.container.as_ref().filter(|_| names_container);
    let field = container.map_or_else(|| change.field.clone(), |container| format!("{container}'s {}", change.field));
    match (&change.old, &change.new) {
        (Some(old), Some(new)) if old != new => format!("{field} {old} -> {new}"),
        (None, Some(new)) => format!("{field} added ({new})"),
        (Some(old), None) => format!("{field} removed (was {old})"),
        // Both are masked.
        _ => format!("{field} changed"),
    }
}
