//! The states of a pod's containers.

use serde_json::Value;

use super::time;
use crate::cluster::container::{Container, Role};
use crate::cluster::fields::Fields;
use crate::kubectl::state::{ContainerState, RunState, Stage};
use crate::model::Location;

fn run(state: &Value, at: Location) -> Option<RunState> {
    let stages = [("waiting", Stage::Waiting), ("terminated", Stage::Terminated), ("running", Stage::Running)];
    let (details, stage) =
        stages.into_iter().find_map(|(key, stage)| Some((state.get(key).filter(|v| v.is_object())?, stage)))?;
    Some(RunState {
        stage,
        reason: details.text("reason").to_owned(),
        message: details.text("message").to_owned(),
        exit_code: details.at("exitCode").as_i64(),
        started: time(details, "startedAt"),
        finished: time(details, "finishedAt"),
        at,
    })
}

/// Ephemeral containers are left out. `spec` may be missing.
pub(super) fn read(spec: &Value, status: &Value, at: Location) -> Vec<ContainerState> {
    let is_sidecar = |container: &&Value| container.text("restartPolicy") == "Always";
    let sidecars: Vec<_> =
        spec.list("initContainers").iter().filter(is_sidecar).map(|sidecar| sidecar.text("name")).collect();
    let state = |status: &Value, role| ContainerState {
        spec: Container {
            name: status.text("name").to_owned(),
            role: if sidecars.contains(&status.text("name")) { Role::Sidecar } else { role },
            ..Container::default()
        },
        ready: status.at("ready").as_bool(),
        restarts: status.number("restartCount").unwrap_or(0),
        now: run(status.at("state"), at),
        last: run(status.at("lastState"), at),
    };
    let init = status.list("initContainerStatuses").iter().map(|status| state(status, Role::Init));
    init.chain(status.list("containerStatuses").iter().map(|status| state(status, Role::Main))).collect()
}
