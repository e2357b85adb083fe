//! A pod's spec and the states of its containers.

use serde_json::Value;

use super::value::{Fields, scalar};
use crate::cluster::object::{
    AntiAffinity, Container, PodSpec, Port, Probe, ProbeMethod, ProbeRole, Requirement, Taint,
};
use crate::kubectl::state::{ContainerState, RunState, Stage};
use crate::model::Location;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// Everything but the containers.
pub(super) fn spec(spec: &Value) -> PodSpec {
    let affinity = spec.at("affinity");
    let node_terms = affinity.at("nodeAffinity").at(REQUIRED).list("nodeSelectorTerms");
    let anti_affinity = |term: &Value| AntiAffinity {
        pods: requirements(term.at("labelSelector")),
        topology: term.text("topologyKey").to_owned(),
    };
    PodSpec {
        node_selector: spec.map("nodeSelector"),
        node_affinity: node_terms.iter().map(requirements).collect(),
        anti_affinity: affinity.at("podAntiAffinity").list(REQUIRED).iter().map(anti_affinity).collect(),
        tolerations: Some(spec.list("tolerations").iter().map(taint).collect()),
        claims: spec.list("volumes").iter().filter_map(|v| v.at("persistentVolumeClaim").scalar("claimName")).collect(),
        service_account: spec.scalar("serviceAccountName"),
        pull_secrets: spec.list("imagePullSecrets").iter().filter_map(|secret| secret.scalar("name")).collect(),
        scheduler: spec.scalar("schedulerName"),
        ..PodSpec::default()
    }
}

fn requirements(selector: &Value) -> Vec<Requirement> {
    let labels = selector.map("matchLabels").into_iter();
    let equal = labels.map(|(key, value)| Requirement { key, operator: "In".to_owned(), values: vec![value] });
    let expressions = selector.list("matchExpressions").iter().map(|expression| Requirement {
        key: expression.text("key").to_owned(),
        operator: expression.text("operator").to_owned(),
        values: expression.list("values").iter().filter_map(scalar).collect(),
    });
    equal.chain(expressions).collect()
}

pub(super) fn taint(taint: &Value) -> Taint {
    Taint {
        key: taint.text("key").to_owned(),
        value: (taint.text("operator") != "Exists").then(|| taint.scalar("value").unwrap_or_default()),
        effect: taint.text("effect").to_owned(),
    }
}

pub(super) fn port(port: &Value, key: &str) -> Option<Port> {
    Some(Port {
        number: port.number(key)?.try_into().ok()?,
        protocol: port.scalar("protocol").unwrap_or_else(|| "TCP".to_owned()),
        name: port.scalar("name"),
    })
}

fn probe(container: &Value, role: ProbeRole) -> Option<Probe> {
    let probe = container.get(match role {
        ProbeRole::Startup => "startupProbe",
        ProbeRole::Liveness => "livenessProbe",
        ProbeRole::Readiness => "readinessProbe",
    })?;
    let http = if probe.at("httpGet").text("scheme") == "HTTPS" { ProbeMethod::Https } else { ProbeMethod::Http };
    let actions =
        [("httpGet", http), ("grpc", ProbeMethod::Grpc), ("tcpSocket", ProbeMethod::Tcp), ("exec", ProbeMethod::Exec)];
    let (action, method) = actions.into_iter().find(|(action, _)| probe.has(action))?;
    Some(Probe {
        role,
        method,
        port: probe.at(action).scalar("port").unwrap_or_default(),
        delay: probe.number("initialDelaySeconds").unwrap_or(0),
        period: probe.number("periodSeconds").unwrap_or(10),
        failures: probe.number("failureThreshold").unwrap_or(3),
    })
}

fn container(value: &Value, init: bool) -> Container {
    let mut container = Container {
        name: value.text("name").to_owned(),
        init,
        image: value.scalar("image"),
        ports: value.list("ports").iter().filter_map(|declared| port(declared, "containerPort")).collect(),
        probes: ProbeRole::ALL.into_iter().filter_map(|role| probe(value, role)).collect(),
        limits: value.at("resources").map("limits"),
        requests: value.at("resources").map("requests"),
        ..Container::default()
    };
    for argument in value.list("command").iter().chain(value.list("args")).filter_map(scalar) {
        container.note_argument(&argument);
    }
    for variable in value.list("env") {
        container.note_variable(variable.text("name"), &variable.scalar("value").unwrap_or_default());
    }
    container
}

fn run(state: &Value, at: Location) -> Option<RunState> {
    let stages = [("waiting", Stage::Waiting), ("terminated", Stage::Terminated), ("running", Stage::Running)];
    let (details, stage) =
        stages.into_iter().find_map(|(key, stage)| Some((state.get(key).filter(|v| v.is_object())?, stage)))?;
    Some(RunState {
        stage,
        reason: details.text("reason").to_owned(),
        message: details.text("message").to_owned(),
        exit_code: details.at("exitCode").as_i64(),
        started: details.time("startedAt"),
        finished: details.time("finishedAt"),
        at,
    })
}

/// Either argument may be missing.
pub(super) fn containers(spec: &Value, status: &Value, at: Location) -> Vec<ContainerState> {
    let mut all = Vec::new();
    for (init, specs, statuses) in
        [(true, "initContainers", "initContainerStatuses"), (false, "containers", "containerStatuses")]
    {
        let (specs, statuses) = (spec.list(specs), status.list(statuses));
        let with_status = |spec: &Value, status: &Value| ContainerState {
            spec: Container {
                ready: status.at("ready").as_bool(),
                restarts: status.number("restartCount").unwrap_or(0),
                ..container(spec, init)
            },
            now: run(status.at("state"), at),
            last: run(status.at("lastState"), at),
        };
        if specs.is_empty() {
            all.extend(statuses.iter().map(|status| with_status(status, status)));
        }
        for spec in specs {
            let status = statuses.iter().find(|status| status.at("name") == spec.at("name"));
            all.push(with_status(spec, status.unwrap_or(&Value::Null)));
        }
    }
    all
}
