//! Why no volume fits a pending claim.

use super::{Fault, list, quantity};
use crate::cluster::kinds::volume::Storage;
use crate::cluster::{Basis, Cluster, Detail, Known, Labels};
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

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    // A provisioner names its volumes `pvc-...`, and makes each for one claim.
    let volumes: Vec<_> =
        cluster.all("PersistentVolume").iter().filter(|volume| !volume.id.name.starts_with("pvc-")).collect();
    let is_stuck =
        |claim: &&Known| claim.has_status("Pending") && cluster.age_of(claim).is_none_or(|age| age >= SECONDS_TO_BIND);
    let claims = cluster.all("PersistentVolumeClaim").iter().filter(is_stuck);
    claims.filter_map(|claim| Some(explain(cluster, claim, &volumes)?.with("claim", &claim.id.name))).collect()
}

/// A table or description leaves out what a pending claim asks for, but its StatefulSet's template has it.
fn request_of(cluster: &Cluster, claim: &Known) -> Storage {
    let own = &claim.claim().storage;
    // It is named TEMPLATE-SET-ORDINAL, and both names may have dashes.
    let stem = claim.id.name.rsplit_once('-').map_or("", |(stem, _)| stem);
    let template = stem.match_indices('-').find_map(|(at, _)| {
        let set = cluster.beside(&claim.id, "StatefulSet", &stem[at + 1..])?;
        set.workload().claim_templates.iter().flatten().find(|(name, _)| *name == stem[..at])
    });
    match template.filter(|_| claim.detail < Detail::Document) {
        Some((_, template)) => Storage { class: own.class.clone(), ..template.clone() },
        None => own.clone(),
    }
}

fn misfits(claim: &Known, wanted: &Storage, volume: &Known) -> Vec<Misfit> {
    fn differ<T>(wanted: Option<T>, offered: Option<T>, differ: impl Fn(T, T) -> bool) -> bool {
        wanted.zip(offered).is_some_and(|(wanted, offered)| differ(wanted, offered))
    }
    let offered = &volume.volume().storage;
    let size = |storage: &Storage| quantity::parse(storage.size.as_deref()?);
    let lacks_mode = |wanted: &Vec<String>, offered: &Vec<String>| !wanted.iter().all(|mode| offered.contains(mode));
    let is_held = volume.volume().claim.as_ref().is_some_and(|holder| !holder.may_be(&claim.id));
    let checks = [
        (Misfit::Size, differ(size(wanted), size(offered), |wanted, offered| wanted > offered)),
        (Misfit::AccessMode, differ(wanted.access_modes.as_ref(), offered.access_modes.as_ref(), lacks_mode)),
        (
            Misfit::Selector,
            differ(claim.claim().selector.as_ref(), volume.labels.as_ref(), |wanted, has| !wanted.selects(has)),
        ),
        (Misfit::Taken, is_held || volume.has_status("Released") || volume.has_status("Failed")),
        (Misfit::Class, differ(wanted.class.as_ref(), offered.class.as_ref(), |wanted, offered| wanted != offered)),
    ];
    checks.into_iter().filter(|(_, applies)| *applies).map(|(misfit, _)| misfit).collect()
}

fn explain<'a>(cluster: &'a Cluster, claim: &'a Known, static_volumes: &[&'a Known]) -> Option<Fault<'a>> {
    let clues = cluster.clues_of(&claim.id);
    let has_clue = |reason: &str| clues.iter().any(|clue| clue.reason == reason);
    let class = claim.claim().storage.class.as_deref()?;
    let class_id = ObjectRef::new("StorageClass", None, class);
    let is_reported_missing =
        clues.iter().any(|clue| clue.message.starts_with("storageclass") && clue.message.ends_with("not found"));
    let class_absence = cluster.absence(&class_id).filter(|_| !class.is_empty());
    let known_class = cluster.find(&class_id).map(|class| class.storage_class());
    let provisioner = known_class.and_then(|class| class.provisioner.as_deref());
    let is_static = class.is_empty()
        || is_reported_missing
        || class_absence.is_some()
        || provisioner == Some("kubernetes.io/no-provisioner");
    let waits_for_pod = cluster.waits_for_pod(claim);
    let may_wait = known_class.is_some_and(|class| class.binds_at_once.is_none()) && !has_clue("ProvisioningFailed");
    if (waits_for_pod || may_wait) && !cluster.pods_mounting(&claim.id).any(|pod| pod.has_status("Pending")) {
        return None;
    }

    let (volumes, completeness) = match &claim.claim().volume {
        Some(name) => (&[cluster.beside(&claim.id, "PersistentVolume", name)?][..], Some(Basis::Stated)),
        None if !is_static && (provisioner.is_some() || has_clue("ExternalProvisioning")) => return None,
        None => (static_volumes, cluster.completeness("PersistentVolume", None)),
    };
    let wanted = request_of(cluster, claim);
    let judged = volumes.iter().map(|volume| (misfits(claim, &wanted, volume), *volume));
    let nearest =
        judged.filter(|(misfits, _)| misfits.len() <= 1).map(|(misfits, volume)| (misfits.first().copied(), volume));
    let nearest =
        nearest.min_by_key(|(misfit, _)| *misfit).filter(|(misfit, _)| is_static || *misfit != Some(Misfit::Class));
    match nearest.zip(completeness) {
        Some(((Some(misfit), volume), basis)) => Some(near_miss(claim, &wanted, volume, misfit).resting_on(basis)),
        // Only a document shows what a pending claim asks for.
        Some(((None, volume), basis)) => (claim.detail < Detail::Document && !waits_for_pod && is_static).then(|| {
            let offered = &volume.volume().storage;
            let has = format!(
                "{} {}",
                offered.size.as_deref().unwrap_or_default(),
                list(offered.access_modes.iter().flatten())
            );
            let fault = Fault::new(claim, "claim-unmatched", "status.phase", "Pending");
            let fault = fault.against(volume, "status.phase", volume.status.as_deref().unwrap_or_default());
            fault.with("volume", &volume.id.name).with("has", has).resting_on(basis)
        }),
        None => {
            let is_unused = !volumes.iter().any(|volume| volume.volume().storage.class.as_deref() == Some(class));
            // The event says as much, when there is one.
            let absence = class_absence.filter(|_| is_unused && !is_reported_missing)?;
            let fault = Fault::new(claim, "claim-class-missing", "spec.storageClassName", class).with("class", class);
            Some(
                fault
                    .with("classes", list(cluster.all("StorageClass").iter().map(|class| &class.id.name)))
                    .resting_on(absence),
            )
        }
    }
}

fn near_miss<'a>(claim: &'a Known, wanted: &Storage, volume: &Known, misfit: Misfit) -> Fault<'a> {
    let offered = &volume.volume().storage;
    let text = |value: Option<String>| value.filter(|value| !value.is_empty()).unwrap_or_else(|| "(none)".to_owned());
    let both = |field: fn(&Storage) -> Option<String>| [wanted, offered].map(|storage| text(field(storage)));
    let (name, [claim_path, volume_path], [wants, has]) = match misfit {
        Misfit::Size => (
            "claim-too-large",
            ["spec.resources.requests.storage", "spec.capacity.storage"],
            both(|of| of.size.clone()),
        ),
        Misfit::AccessMode => {
            ("claim-access-mode", ["spec.accessModes"; 2], both(|of| of.access_modes.as_ref().map(list)))
        }
        Misfit::Class => ("claim-class-differs", ["spec.storageClassName"; 2], both(|of| of.class.clone())),
        Misfit::Selector => {
            let labels =
                [&claim.claim().selector, &volume.labels].map(|labels| text(labels.as_ref().map(Labels::to_string)));
            ("claim-selector", ["spec.selector", "metadata.labels"], labels)
        }
        Misfit::Taken => {
            let holder = volume.volume().claim.as_ref().map(|holder| holder.name.clone());
            (
                "claim-volume-taken",
                ["status.phase", "spec.claimRef.name"],
                ["Pending".to_owned(), holder.unwrap_or_default()],
            )
        }
    };
    let fault = Fault::new(claim, name, claim_path, &wants).against(volume, volume_path, &has);
    fault
        .with("volume", &volume.id.name)
        .with("wants", if misfit == Misfit::Taken { "" } else { &wants })
        .with("has", has)
}
