//! Why no volume fits a pending claim.

use super::{Conclusion, Joins, list, quantity, selector_text};
use crate::cluster::index::{Cluster, Known};
use crate::cluster::object::{Detail, Object};
use crate::cluster::relations::selects;
use crate::model::ObjectRef;

/// A claim younger than this may simply not have been looked at yet.
const SECONDS_TO_BIND: u64 = 20;

/// The nearer misses come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Misfit {
    Size,
    AccessMode,
    Selector,
    Taken,
    Class,
}

pub(super) fn join(joins: &mut Joins<'_>) {
    let cluster = joins.cluster;
    let is_stuck = |claim: &&Known| {
        claim.object.status.as_deref() == Some("Pending")
            && cluster.age_of(claim).is_none_or(|age| age >= SECONDS_TO_BIND)
    };
    let claims = cluster.all("PersistentVolumeClaim").iter().filter(is_stuck);
    joins.each(claims, |claim| Some(explain(cluster, claim)?.with("claim", &claim.id.name)));
}

/// A table or description leaves out what a pending claim asks for, but its StatefulSet's template has it.
fn request_of(cluster: &Cluster, claim: &Known) -> Object {
    let mut wanted = Object::clone(&claim.object);
    let stem = claim.id.name.rsplit_once('-').map_or("", |(stem, _)| stem);
    let template = cluster.near(&claim.id, "StatefulSet").find_map(|set| {
        let name = stem.strip_suffix(&set.id.name)?.strip_suffix('-')?;
        set.object.claim_templates.iter().find(|template| template.name == name)
    });
    if let Some(template) = template.filter(|_| wanted.detail < Detail::Document) {
        wanted.size.clone_from(&template.size);
        wanted.access_modes.clone_from(&template.access_modes);
    }
    wanted
}

fn misfits(claim: &Known, wanted: &Object, volume: &Object) -> Vec<Misfit> {
    let size = |object: &Object| quantity::parse(object.size.as_deref()?);
    let lacks_mode =
        !volume.access_modes.is_empty() && !wanted.access_modes.iter().all(|mode| volume.access_modes.contains(mode));
    let is_held = volume.refers_to.as_ref().is_some_and(|holder| !holder.may_be(&claim.id));
    let checks = [
        (Misfit::Size, size(wanted).zip(size(volume)).is_some_and(|(wanted, offered)| wanted > offered)),
        (Misfit::AccessMode, lacks_mode),
        (
            Misfit::Selector,
            wanted.selector.as_ref().zip(volume.labels.as_ref()).is_some_and(|(s, labels)| !selects(s, labels)),
        ),
        (Misfit::Taken, is_held || matches!(volume.status.as_deref(), Some("Released" | "Failed"))),
        (
            Misfit::Class,
            wanted.class.as_ref().zip(volume.class.as_ref()).is_some_and(|(wanted, offered)| wanted != offered),
        ),
    ];
    checks.into_iter().filter(|(_, applies)| *applies).map(|(misfit, _)| misfit).collect()
}

fn explain<'a>(cluster: &'a Cluster, claim: &'a Known) -> Option<Conclusion<'a>> {
    let clues = cluster.clues_of(&claim.id);
    let has_clue = |reason: &str| clues.iter().any(|clue| clue.reason == reason);
    let class = claim.object.class.as_deref()?;
    let class_id = ObjectRef::new("StorageClass", None, class);
    let is_reported_missing =
        clues.iter().any(|clue| clue.message.starts_with("storageclass") && clue.message.ends_with("not found"));
    let is_missing = !class.is_empty() && (is_reported_missing || cluster.lacks(&class_id));
    let known_class = cluster.find(&class_id).map(|class| &class.object);
    let provisioner = known_class.and_then(|class| class.provisioner.as_deref());
    let is_static = class.is_empty() || is_missing || provisioner == Some("kubernetes.io/no-provisioner");
    let waits_for_pod = cluster.waits_for_pod(claim);
    let may_wait = known_class.is_some_and(|class| class.binds_at_once.is_none()) && !has_clue("ProvisioningFailed");
    let is_wanted = || cluster.pods_awaiting(&claim.id).any(|pod| pod.object.status.as_deref() == Some("Pending"));
    if (waits_for_pod || may_wait) && !is_wanted() {
        return None;
    }

    let volumes: Vec<&Known> = match &claim.object.volume {
        Some(name) => vec![cluster.find(&ObjectRef::new("PersistentVolume", None, name))?],
        None if !is_static && (provisioner.is_some() || has_clue("ExternalProvisioning")) => return None,
        None => {
            let all = cluster.all("PersistentVolume");
            // A provisioner names its volumes `pvc-...`, and makes each for one claim.
            all.iter().filter(|volume| !volume.id.name.starts_with("pvc-")).collect()
        }
    };
    let knows_all = claim.object.volume.is_some() || cluster.has_all("PersistentVolume", None);
    let wanted = request_of(cluster, claim);
    let judged = volumes.iter().map(|volume| (misfits(claim, &wanted, &volume.object), *volume));
    let nearest = judged
        .filter(|(misfits, _)| knows_all && misfits.len() <= 1)
        .min_by_key(|(misfits, _)| misfits.first().copied());
    let Some((misfits, volume)) = nearest.filter(|(misfits, _)| is_static || misfits != &[Misfit::Class]) else {
        let classes = list(cluster.all("StorageClass").iter().map(|class| &class.id.name));
        let is_unused = !volumes.iter().any(|volume| volume.object.class.as_deref() == Some(class));
        // The event says as much, when there is one.
        return (is_missing && is_unused && !is_reported_missing)
            .then(|| Conclusion::new(claim, "claim-class-missing").with("class", class).with("classes", classes));
    };
    let offered = &volume.object;
    let text =
        |value: &Option<String>| value.clone().filter(|value| !value.is_empty()).unwrap_or_else(|| "(none)".to_owned());
    let (name, wants, has) = match misfits.first() {
        Some(Misfit::Size) => ("claim-too-large", text(&wanted.size), text(&offered.size)),
        Some(Misfit::AccessMode) => ("claim-access-mode", list(&wanted.access_modes), list(&offered.access_modes)),
        Some(Misfit::Selector) => {
            let [wants, has] =
                [&wanted.selector, &offered.labels].map(|labels| text(&labels.as_ref().map(selector_text)));
            ("claim-selector", wants, has)
        }
        Some(Misfit::Taken) => {
            let holder = offered.refers_to.as_ref().map(|holder| holder.name.clone());
            ("claim-volume-taken", String::new(), holder.unwrap_or_default())
        }
        Some(Misfit::Class) => ("claim-class-differs", text(&wanted.class), text(&offered.class)),
        // Only a document shows what a pending claim asks for.
        None if wanted.detail < Detail::Document && !waits_for_pod && is_static => {
            ("claim-unmatched", String::new(), format!("{} {}", text(&offered.size), list(&offered.access_modes)))
        }
        None => return None,
    };
    Some(Conclusion::new(claim, name).with("volume", &volume.id.name).with("wants", wants).with("has", has))
}
