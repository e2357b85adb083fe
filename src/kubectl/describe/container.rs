//! The keys that describe a container.

use super::sheet::{Place, Section, Sheet};
use super::values;
use crate::cluster::container::{Port, ProbeRole};
use crate::kubectl::state::{ContainerState, RunState, Stage};
use crate::kubectl::text::owned;
use crate::model::Location;

impl Sheet {
    fn container(&mut self) -> Option<&mut ContainerState> {
        if self.state.containers.is_empty() {
            self.start_container("");
        }
        self.state.containers.last_mut()
    }

    pub fn run(&mut self) -> Option<&mut RunState> {
        let container = self.state.containers.last_mut()?;
        match self.place {
            Place::ContainerNow => container.now.as_mut(),
            Place::ContainerLast => container.last.as_mut(),
            _ => None,
        }
    }

    /// A container's last words run on, unindented, until `Exit Code:`.
    pub fn in_termination_message(&self) -> bool {
        let Some(container) = self.state.containers.last() else { return false };
        let run = if self.place == Place::ContainerLast { &container.last } else { &container.now };
        self.in_container() && run.as_ref().is_some_and(|run| run.stage == Stage::Terminated && run.exit_code.is_none())
    }

    pub fn read_container(&mut self, key: &str, value: &str, at: Location) -> Option<Section> {
        let stage = match value {
            "Waiting" => Some(Stage::Waiting),
            "Running" => Some(Stage::Running),
            "Terminated" => Some(Stage::Terminated),
            _ => None,
        };
        if let ("State" | "Last State", Some(stage)) = (key, stage) {
            if key == "State" && self.container()?.now.is_some() {
                self.start_container("");
            }
            let (container, run) = (self.container()?, Some(RunState { stage, at, ..RunState::default() }));
            self.place = if key == "State" {
                container.now = run;
                Place::ContainerNow
            } else {
                container.last = run;
                Place::ContainerLast
            };
            return Some(Section::Keys);
        }
        if let Some(run) = self.run() {
            match key {
                "Reason" => run.reason = value.to_owned(),
                "Message" => run.message = value.to_owned(),
                "Exit Code" => run.exit_code = value.parse().ok(),
                "Started" => run.started = values::time(value),
                "Finished" => run.finished = values::time(value),
                "Signal" => {}
                _ => return self.read_container_spec(key, value),
            }
            return Some(if key == "Message" { Section::Message } else { Section::Keys });
        }
        if self.place == Place::Object
            && matches!(key, "Container ID" | "Image" | "Exit Code" | "Restart Count" | "Liveness" | "Readiness")
        {
            self.place = Place::Container;
        }
        self.read_container_spec(key, value)
    }

    fn read_container_spec(&mut self, key: &str, value: &str) -> Option<Section> {
        if !self.in_container() {
            return None;
        }
        let section = match key {
            "Command" | "Args" => Section::Script,
            "Limits" => Section::Limits,
            "Requests" => Section::Requests,
            "Environment" | "Environment Variables" => Section::Environment,
            "Mounts" | "Volume Mounts" | "Devices" | "Environment Variables from" => Section::Other,
            "Container ID" | "Image" | "Image ID" | "Port" | "Ports" | "Host Port" | "Host Ports" | "Ready" => {
                Section::Keys
            }
            "Restart Count" | "Liveness" | "Readiness" | "Startup" | "SeccompProfile" => Section::Keys,
            "Exit Code" | "Started" | "Finished" => Section::Keys,
            _ => return None,
        };
        let ContainerState { spec, ready, restarts, .. } = self.container()?;
        match key {
            "Image" => spec.image = owned(value),
            "Port" | "Ports" => spec.ports = value.split(',').filter_map(Port::parse).collect(),
            "Ready" => *ready = Some(value == "True"),
            "Restart Count" => *restarts = value.parse().unwrap_or(0),
            "Environment Variables from" => spec.has_hidden_variables = true,
            _ => {
                let role = ProbeRole::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(key));
                spec.probes.extend(role.and_then(|role| values::probe(role, value)));
            }
        }
        Some(section)
    }
}
