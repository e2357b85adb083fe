//! What a parsed object, or a fragment of one, says.

use serde_json::{Value, json};

use super::{containers, time};
use crate::cluster::fields::Fields;
use crate::cluster::kinds::Format;
use crate::cluster::{Detail, Object};
use crate::kubectl::Output;
use crate::kubectl::condition::Condition;
use crate::kubectl::context::Context;
use crate::kubectl::event::{Event, container_in};
use crate::kubectl::state::{State, is_suspended};
use crate::model::{Location, ObjectRef};

/// The kind and namespace of what was read.
#[derive(Default)]
pub(super) struct Found {
    pub kind: Option<String>,
    pub namespace: Option<String>,
}

/// The items of a typed list have no `kind`, and in YAML the list's own comes last.
fn kind_by_shape(item: &Value) -> Option<&'static str> {
    let (spec, status) = (item.at("spec"), item.at("status"));
    let shapes = [
        ("Event", item.has("involvedObject") || item.has("regarding")),
        ("Pod", spec.has("containers")),
        ("Node", status.has("allocatable") || status.has("daemonEndpoints")),
        ("Service", spec.has("clusterIP") || spec.has("externalName")),
        ("Deployment", spec.has("template") && spec.has("strategy")),
        ("StatefulSet", spec.has("podManagementPolicy")),
        ("DaemonSet", status.has("desiredNumberScheduled")),
        ("Job", spec.has("template") && spec.has("backoffLimit")),
        ("CronJob", spec.has("jobTemplate")),
        ("ReplicaSet", spec.has("template") && spec.at("selector").has("matchLabels")),
        ("ControllerRevision", item.has("revision") && item.at("data").has("spec")),
        ("PersistentVolume", spec.has("persistentVolumeReclaimPolicy")),
        ("PersistentVolumeClaim", spec.has("accessModes")),
        ("StorageClass", item.has("provisioner")),
        ("Endpoints", item.has("subsets")),
        ("EndpointSlice", item.has("addressType")),
        ("Ingress", spec.has("defaultBackend") || spec.list("rules").iter().any(|rule| rule.has("http"))),
        ("NetworkPolicy", spec.has("policyTypes")),
        ("PodDisruptionBudget", status.has("disruptionsAllowed")),
        ("HorizontalPodAutoscaler", spec.has("scaleTargetRef") && spec.has("maxReplicas")),
        ("ResourceQuota", spec.has("hard")),
        ("APIService", spec.has("groupPriorityMinimum")),
        ("CustomResourceDefinition", status.has("acceptedNames")),
        ("Namespace", spec.has("finalizers")),
    ];
    shapes.into_iter().find(|(_, fits)| *fits).map(|(kind, _)| kind)
}

/// Puts a fragment where it belongs in a status. `None` if it is no part of one.
fn as_status(fragment: &Value) -> Option<Value> {
    let has_any = |value: &Value, keys: &[&str]| keys.iter().any(|key| value.has(key));
    let is_container = |value: &Value| {
        ["state", "lastState"].iter().any(|key| has_any(value.at(key), &["waiting", "running", "terminated"]))
    };
    let is_condition =
        |value: &Value| value.has("type") && (value.has("lastTransitionTime") || !condition_status(value).is_empty());
    let items = fragment.as_array().map_or(std::slice::from_ref(fragment), Vec::as_slice);
    if fragment.at("status").is_object() {
        Some(fragment.at("status").clone())
    } else if items.iter().any(is_container) {
        Some(json!({ "containerStatuses": items }))
    } else if items.iter().any(is_condition) {
        Some(json!({ "conditions": items }))
    } else if fragment.at("waiting").has("reason") || fragment.at("terminated").has("exitCode") {
        Some(json!({ "containerStatuses": [{ "state": fragment }] }))
    } else {
        has_any(fragment, &["conditions", "containerStatuses", "initContainerStatuses", "phase"])
            .then(|| fragment.clone())
    }
}

/// Gives the records of an item, and adds it to the inventory. `None` if it is not Kubernetes' and said nothing.
pub(super) fn read(
    item: &Value,
    kind: Option<&str>,
    context: &Context,
    at: Location,
    out: &mut dyn Output,
) -> Option<Found> {
    let metadata = item.at("metadata");
    let kind = Some(item.text("kind")).filter(|kind| !kind.is_empty()).or(kind).or_else(|| kind_by_shape(item));
    // An error body and an audit event look like objects, but are log text.
    if kind == Some("Status") || item.has("auditID") {
        return None;
    }
    if item.has("involvedObject") || item.has("regarding") {
        event(item, at).emit(out);
        return Some(Found::default());
    }
    let is_object = item.has("apiVersion") && item.has("kind") && !item.has("msg")
        || (metadata.has("name") && (item.has("spec") || metadata.has("uid") || metadata.has("creationTimestamp")));
    if is_object && kind == Some("CustomResourceDefinition") {
        return Some(Found::default());
    }
    let fragment = if is_object { None } else { Some(as_status(item)?) };
    let status = fragment.as_ref().unwrap_or(item.at("status"));
    let owners = metadata.list("ownerReferences");
    let owner = owners.iter().find(|owner| owner.at("controller") == true).or(owners.first());
    let mut state = State {
        kind: kind.map(str::to_owned),
        namespace: metadata.scalar("namespace"),
        name: metadata.scalar("name"),
        deleting: metadata.has("deletionTimestamp"),
        is_suspended: is_suspended(item),
        object: Object {
            detail: Detail::Document,
            created: time(metadata, "creationTimestamp"),
            owner: owner.map(|owner| ObjectRef::new(owner.text("kind"), None, owner.text("name"))),
            labels: is_object.then(|| metadata.map("labels")),
            at,
            ..Object::default()
        },
        ..State::default()
    };
    add_status(status, at, &mut state);
    if matches!(kind, Some("Pod") | None) {
        (state.node, state.containers) =
            (item.at("spec").scalar("nodeName"), containers::read(item.at("spec"), status, at));
    }
    state.identify(context);
    // Its phase stays Bound, and only kubectl calls it Terminating.
    if state.deleting && state.kind.as_deref() == Some("PersistentVolumeClaim") {
        state.phase = "Terminating".to_owned();
    }
    state.read(Format::Document(item));
    let found = Found { kind: state.kind.clone(), namespace: state.namespace.clone() };
    let is_recognised = is_object || !state.conditions.is_empty() || !state.containers.is_empty();
    // A manifest is what someone wants to exist, which is not evidence that it does.
    if is_object
        && !metadata.has("uid")
        && !metadata.has("resourceVersion")
        && state.object.created.is_none()
        && is_blank(status)
    {
        return Some(Found::default());
    }
    (state.emit(out) || is_recognised).then_some(found)
}

fn is_blank(status: &Value) -> bool {
    status.as_object().is_none_or(|fields| fields.is_empty())
}

fn event(item: &Value, at: Location) -> Event {
    let about = item.get("involvedObject").unwrap_or(item.at("regarding"));
    let source = item.get("source").unwrap_or(item.at("deprecatedSource"));
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| time(item, key));
    let first_time = first_of(&["firstTimestamp", "deprecatedFirstTimestamp", "eventTime"]);
    let last_time =
        time(item.at("series"), "lastObservedTime").or(first_of(&["lastTimestamp", "deprecatedLastTimestamp"]));
    let namespace = about.scalar("namespace");
    Event {
        warning: item.text("type") != "Normal",
        reason: item.text("reason").to_owned(),
        message: item.first_text(&["message", "note"]).to_owned(),
        object: about.scalar("name").map(|name| ObjectRef::new(about.text("kind"), namespace.as_deref(), &name)),
        namespace,
        node: source.scalar("host"),
        container: container_in(about.text("fieldPath")),
        time: last_time.or(first_time).or(time(item.at("metadata"), "creationTimestamp")),
        first_time,
        // Which of these counts the repeats depends on the API that wrote the event; the others are absent, 0 or stale.
        repeats: [item.at("series").number("count"), item.number("count"), item.number("deprecatedCount")]
            .into_iter()
            .flatten()
            .fold(1, u64::max),
        at,
        ..Event::default()
    }
}

fn condition_status(condition: &Value) -> &str {
    match condition.at("status") {
        Value::Bool(true) => "True",
        Value::Bool(false) => "False",
        Value::String(status) if matches!(&**status, "True" | "False" | "Unknown") => status,
        _ => "",
    }
}

fn add_status(status: &Value, at: Location, state: &mut State) {
    // Gateway API routes keep their conditions by parent.
    let nested = status.list("parents").iter().chain(status.list("listeners")).flat_map(|part| part.list("conditions"));
    for condition in status.list("conditions").iter().chain(nested).filter(|condition| condition.is_object()) {
        if !condition.has("type") {
            // The paste stops before the last key.
            (state.reason, state.message) = (condition.text("reason").to_owned(), condition.text("message").to_owned());
            continue;
        }
        state.conditions.push(Condition {
            name: condition.text("type").to_owned(),
            // Argo CD lists only the conditions that hold.
            status: if condition.has("status") { condition_status(condition) } else { "True" }.to_owned(),
            reason: condition.text("reason").to_owned(),
            message: condition.text("message").to_owned(),
            since: time(condition, "lastTransitionTime"),
            at,
        });
    }
    let message = status.first_text(&["message", "errorMessage", "failureMessage", "failureReason", "error"]);
    let mut nested = ["error", "attachError", "operationState"].into_iter().map(|key| status.at(key).text("message"));
    let message = if message.is_empty() { nested.find(|text| !text.is_empty()).unwrap_or_default() } else { message };
    state.phase = status.first_text(&["phase", "state"]).to_owned();
    // Argo CD's health stands for a phase.
    if let Some(health) = status.at("health").scalar("status") {
        state.phase = health;
    }
    if !message.is_empty() || status.has("reason") {
        (state.reason, state.message) = (status.text("reason").to_owned(), message.to_owned());
    }
}
