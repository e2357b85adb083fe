//! What a row says about an object.

use super::bare::node_readiness;
use super::header::{Header, Row};
use crate::cluster::kinds::Format;
use crate::kubectl::condition::{Condition, is_status};
use crate::kubectl::context::kind_named;
use crate::kubectl::event::{Event, object_in};
use crate::kubectl::state::State;
use crate::kubectl::text::{fraction, given, labels, owned, word};
use crate::logs::clock;
use crate::logs::command::is_name;
use crate::model::{Age, ObjectRef};

/// The columns that only one kind has.
const KINDS: &[(&str, &[&str])] = &[
    ("Pod", &["READY", "STATUS", "RESTARTS"]),
    ("DaemonSet", &["DESIRED", "CURRENT", "READY", "NODE SELECTOR"]),
    ("Deployment", &["UP-TO-DATE", "AVAILABLE"]),
    ("ReplicaSet", &["DESIRED", "CURRENT", "READY"]),
    ("ControllerRevision", &["CONTROLLER", "REVISION"]),
    ("Job", &["COMPLETIONS"]),
    ("CronJob", &["SCHEDULE", "SUSPEND"]),
    ("Service", &["CLUSTER-IP", "PORT(S)"]),
    ("EndpointSlice", &["ADDRESSTYPE", "ENDPOINTS"]),
    ("Endpoints", &["ENDPOINTS"]),
    ("Node", &["STATUS", "ROLES", "VERSION"]),
    ("PersistentVolume", &["RECLAIM POLICY", "CLAIM"]),
    ("PersistentVolumeClaim", &["STATUS", "VOLUME", "CAPACITY"]),
    ("StorageClass", &["PROVISIONER"]),
    ("ResourceQuota", &["REQUEST", "LIMIT"]),
    ("ServiceAccount", &["SECRETS"]),
    ("Secret", &["TYPE", "DATA"]),
    ("ConfigMap", &["DATA", "AGE"]),
    ("APIService", &["SERVICE", "AVAILABLE"]),
    ("HorizontalPodAutoscaler", &["REFERENCE", "TARGETS"]),
    ("PodDisruptionBudget", &["ALLOWED DISRUPTIONS"]),
    ("NetworkPolicy", &["POD-SELECTOR"]),
    ("Ingress", &["HOSTS", "ADDRESS", "PORTS"]),
    ("HTTPRoute", &["HOSTNAMES"]),
    ("Gateway", &["CLASS", "ADDRESS", "PROGRAMMED"]),
    ("Application", &["SYNC STATUS", "HEALTH STATUS"]),
    ("ComponentStatus", &["STATUS", "MESSAGE", "ERROR"]),
    ("ClusterOperator", &["AVAILABLE", "PROGRESSING", "DEGRADED", "SINCE"]),
    ("Certificate", &["READY", "SECRET"]),
];

/// Columns that hold the status of a condition.
const CONDITIONS: &[(&str, &str)] = &[
    ("READY", "Ready"),
    ("AVAILABLE", "Available"),
    ("SYNCED", "Synced"),
    ("HEALTHY", "Healthy"),
    ("DEGRADED", "Degraded"),
    ("PROGRAMMED", "Programmed"),
    ("ACCEPTED", "Accepted"),
    ("INSTALLED", "Installed"),
    ("DENIED", "Denied"),
];
const PHASES: &[&str] = &["STATUS", "PHASE", "STATE", "HEALTH STATUS", "HEALTH"];

pub(super) fn kind_of(header: &Header) -> Option<&'static str> {
    KINDS.iter().find(|(_, titles)| header.has_all(titles)).map(|(kind, _)| *kind)
}

/// Whether the table says anything about the state of its objects.
pub(super) fn has_state(header: &Header) -> bool {
    PHASES.iter().chain(CONDITIONS.iter().map(|(title, _)| title)).any(|title| header.has(title))
}

pub(super) fn state(row: &Row<'_>, kind: Option<&str>) -> Option<State> {
    let name = row.text(&["NAME", "POD", "NODE"]);
    let (kind, name) = match name.split_once('/') {
        Some((kind, name)) => (kind_named(kind), name),
        None => (kind.map(str::to_owned), name),
    };
    let name = name.trim_end_matches(" (default)");
    let age = row.cell("AGE").filter(|age| !age.starts_with('<'));
    if !name.split(':').all(is_name) || age.is_some_and(|age| clock::duration(age).is_none()) {
        return None;
    }
    let namespace = row.cell("NAMESPACE").and_then(owned);
    let mut state = State { kind, namespace, name: Some(name.to_owned()), ..State::default() };
    state.object.age = age.and_then(clock::duration);
    state.object.labels = row.cell("LABELS").and_then(labels);
    state.phase = row.text(PHASES).to_owned();
    state.is_suspended = ["SUSPENDED", "PAUSED"].iter().any(|title| row.text(&[title]).eq_ignore_ascii_case("true"));
    add_conditions(row, &mut state);
    state.read(Format::Row(&row.printed()));
    match &*state.kind.clone().unwrap_or_default() {
        "Pod" => state.node = row.cell("NODE").and_then(owned),
        "Job" => add_job(row, &mut state),
        "Node" => {
            let status = std::mem::take(&mut state.phase);
            state.conditions.extend(node_readiness(&status).map(|ready| condition("Ready", ready)));
        }
        "HorizontalPodAutoscaler" if row.text(&["TARGETS"]).contains("<unknown>") => {
            state.message = format!("cannot read its metrics: {}", row.text(&["TARGETS"]));
        }
        _ => {}
    }
    Some(state)
}

fn condition(name: &str, status: &str) -> Condition {
    Condition { name: name.to_owned(), status: status.to_owned(), ..Condition::default() }
}

fn add_conditions(row: &Row<'_>, state: &mut State) {
    let (reason, message) = (row.text(&["REASON"]), row.text(&["MESSAGE", "ERROR"]));
    for (title, name) in CONDITIONS {
        let (status, detail) = word(row.text(&[title]));
        let status = match status {
            "true" => "True",
            "false" => "False",
            other => other,
        };
        if is_status(status) {
            let detail = given(detail.trim().trim_matches(['(', ')'])).unwrap_or(reason);
            // Beside a READY column, STATUS is the condition's message.
            let message = given(message).unwrap_or(row.text(&["STATUS"]));
            state.conditions.push(Condition {
                reason: detail.into(),
                message: message.into(),
                ..condition(name, status)
            });
        }
    }
    if state.conditions.is_empty() {
        (state.reason, state.message) = (reason.to_owned(), message.to_owned());
        if state.phase.contains(' ') && message.is_empty() {
            state.message = std::mem::take(&mut state.phase);
        }
    } else {
        state.phase.clear();
    }
}

fn add_job(row: &Row<'_>, state: &mut State) {
    let done = row.cell("COMPLETIONS").and_then(fraction).is_some_and(|(done, wanted)| done >= wanted);
    match &*std::mem::take(&mut state.phase) {
        "Failed" | "FailureTarget" => state.conditions.push(condition("Failed", "True")),
        status if done || status == "Complete" => state.conditions.push(condition("Complete", "True")),
        _ => {}
    }
}

/// An event in columns of the user's choosing.
pub(super) fn event(row: &Row<'_>) -> Option<Event> {
    let reason = row.cell("REASON").filter(|reason| !reason.is_empty() && !reason.contains(' '))?;
    let name = row.text(&["OBJECT", "POD", "NAME"]);
    let (kind, name) = name.split_once('/').unwrap_or((row.text(&["KIND"]), object_in(name).unwrap_or(name)));
    let kind = kind_named(kind).unwrap_or_else(|| if row.cell("POD").is_some() { "Pod" } else { "Object" }.to_owned());
    let when = row.text(&["LAST SEEN", "LASTSEEN", "LAST", "TIME", "TIMESTAMP", "AGE"]);
    Some(Event {
        warning: row.cell("TYPE") != Some("Normal"),
        reason: reason.to_owned(),
        message: row.text(&["MESSAGE"]).to_owned(),
        object: is_name(name).then(|| ObjectRef::new(&kind, None, name)),
        namespace: row.cell("NAMESPACE").and_then(owned),
        node: row.cell("NODE").and_then(owned),
        time: clock::iso(when).map(|(time, _)| time),
        age: clock::duration(when).map(|age| Age { first: age, last: age }),
        repeats: row.number("COUNT").unwrap_or(0),
        ..Event::default()
    })
}
