//! An object's state in whatever format it came, and the records that it gives.

use serde_json::Value;

use super::Output;
use super::bad_states::STATES;
use super::condition::Condition;
use super::context::Context;
use super::text::join_parts;
use crate::cluster::container::{Container, Role};
use crate::cluster::fields::Fields;
use crate::cluster::kinds::pod::{ContainerStatus, Run};
use crate::cluster::kinds::{Format, Kind};
use crate::cluster::{Health, Lull, Object};
use crate::model::object::bound_name;
use crate::model::{Age, Level, Location, ObjectRef, Origin, Record, RecordKind, Stamp};

#[derive(Clone, Debug, Default)]
pub(super) struct State {
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub object: Object,
    pub phase: String,
    pub reason: String,
    pub message: String,
    /// Where the phase is, if not on the object's first line.
    pub phase_at: Option<Location>,
    pub deleting: bool,
    pub is_suspended: bool,
    pub node: Option<String>,
    /// It is a pod's row, whose STATUS already takes its READY column into account.
    pub shows_readiness: bool,
    pub containers: Vec<ContainerState>,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ContainerState {
    pub spec: Container,
    pub ready: Option<bool>,
    pub restarts: u64,
    pub now: Option<RunState>,
    pub last: Option<RunState>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stage {
    Waiting,
    #[default]
    Running,
    Terminated,
}

#[derive(Clone, Debug, Default)]
pub(super) struct RunState {
    pub stage: Stage,
    pub reason: String,
    pub message: String,
    pub exit_code: Option<i64>,
    pub started: Option<Stamp>,
    pub finished: Option<Stamp>,
    pub at: Location,
}

impl RunState {
    fn is_bad(&self) -> bool {
        match self.stage {
            Stage::Waiting => self.reason != "PodInitializing",
            Stage::Running => false,
            Stage::Terminated => self.exit_code.unwrap_or(0) != 0 || !matches!(&*self.reason, "" | "Completed"),
        }
    }

    fn text(&self, label: &str) -> String {
        let mut text = join_parts(&[label, &self.reason, &self.message]);
        if let Some(code) = self.exit_code {
            text.push_str(&format!("\texitCode={code}"));
        }
        text
    }

    fn run(&self) -> Run {
        let seconds =
            self.started.zip(self.finished).and_then(|(from, to)| (to.seconds - from.seconds).try_into().ok());
        Run { reason: self.reason.clone(), exit_code: self.exit_code, seconds, finished: self.finished }
    }
}

/// Whether an object's spec tells its controller to leave it alone.
pub(super) fn is_suspended(item: &Value) -> bool {
    ["suspend", "paused"].iter().any(|key| item.at("spec").at(key) == true)
}

/// Where the records about an object come from.
pub(super) fn origin_of(id: Option<&ObjectRef>, namespace: Option<&str>, node: Option<&str>) -> Origin {
    let name_if = |kind| id.filter(|id| id.is(kind)).map(|id| id.name.clone());
    Origin {
        namespace: id.map_or(namespace, |id| id.namespace.as_deref()).map(str::to_owned),
        pod: name_if("Pod"),
        node: name_if("Node").or(node.map(str::to_owned)),
        ..Origin::default()
    }
}

impl State {
    /// Fills in what the output left out, from its shape and from the command.
    pub fn identify(&mut self, context: &Context) {
        if self.kind.is_none() {
            let is_pod = self.containers.iter().any(|container| container.now.is_some() || container.last.is_some())
                || self.reason == "Evicted";
            let shape = if is_pod { Some("Pod") } else { self.conditions.iter().find_map(Condition::kind) };
            self.kind = shape.map(str::to_owned).or(context.kind.clone().filter(|kind| kind != "Event"));
        }
        if self.name.is_none() && self.kind == context.kind {
            self.name.clone_from(&context.name);
        }
        if self.namespace.is_none() {
            self.namespace.clone_from(&context.namespace);
        }
    }

    /// Reads what is particular to its kind, once that is known.
    pub fn read(&mut self, format: Format<'_>) {
        self.object.kind = Kind::read(self.kind.as_deref().unwrap_or_default(), format);
    }

    /// How many of a workload's pods are ready, and how many it wants.
    fn replicas(&self) -> Option<(u64, u64)> {
        self.object.workload().ready.zip(self.object.workload().wanted)
    }

    pub fn id(&self) -> Option<ObjectRef> {
        Some(ObjectRef::new(self.kind.as_deref().unwrap_or("Object"), self.namespace.as_deref(), self.name.as_deref()?))
    }

    fn is(&self, kind: &str) -> bool {
        self.kind.as_deref() == Some(kind)
    }

    fn has(&self, name: &str, status: &str) -> bool {
        self.conditions.iter().any(|condition| condition.is(name, status))
    }

    /// The STATUS column of `kubectl get pods`, with `NotReady` for a running pod that is not ready.
    fn pod_status(&self) -> String {
        let trouble = |container: &ContainerState| {
            let state = container.now.as_ref().filter(|state| state.is_bad())?;
            let reason = if state.reason.is_empty() { "Error" } else { &state.reason };
            Some(if container.spec.role != Role::Main { format!("Init:{reason}") } else { reason.to_owned() })
        };
        let unready = self.has("Ready", "False")
            || (self.containers.iter())
                .any(|container| container.spec.role.keeps_running() && container.ready == Some(false));
        match &*self.phase {
            "Succeeded" | "Completed" => "Completed".to_owned(),
            _ if !self.reason.is_empty() => self.reason.clone(),
            _ if self.deleting => "Terminating".to_owned(),
            phase => self.containers.iter().find_map(trouble).unwrap_or_else(|| match phase {
                "Pending" if self.conditions.iter().any(|condition| condition.reason == "SchedulingGated") => {
                    "SchedulingGated".to_owned()
                }
                "Running" if unready => "NotReady".to_owned(),
                "" if self.has("Ready", "True") => "Running".to_owned(),
                phase => phase.to_owned(),
            }),
        }
    }

    fn health(&self) -> Health {
        let of = |good: bool| if good { Health::Ready } else { Health::NotReady };
        if self.is("Pod") {
            return match &*self.pod_status() {
                "" => Health::Unknown,
                "Completed" => Health::Finished,
                // A description that stops early does not show whether a running pod is ready.
                "Running" if !self.shows_readiness && !self.has("Ready", "True") && !self.all_ready() => {
                    Health::Unknown
                }
                status => of(status == "Running"),
            };
        }
        if self.is("Job") && self.has("Complete", "True") {
            return Health::Finished;
        }
        let failed = self.has("Failed", "True") || self.has("Progressing", "False") && self.is("Deployment");
        if failed || self.has("ReplicaFailure", "True") || self.has_bad_phase() {
            return Health::NotReady;
        }
        if let Some((ready, wanted)) = self.replicas() {
            // A Deployment's old pods stay ready while its new ones fail.
            let updated = self.object.workload().updated.filter(|_| self.is("Deployment")).unwrap_or(ready);
            return if wanted == 0 { Health::Unknown } else { of(ready.min(updated) >= wanted) };
        }
        match self.conditions.iter().find(|condition| condition.is_readiness()) {
            Some(condition) => of(condition.status == "True"),
            None if STATES.is_ready_phase(&self.phase) => Health::Ready,
            None => Health::Unknown,
        }
    }

    fn lull(&self) -> Option<Lull> {
        // A paused Deployment still needs its pods, and a Pending claim has checks of its own.
        if self.object.kind != Kind::Other || self.is("Namespace") {
            return None;
        }
        if self.is_suspended || STATES.is_pause(&self.phase) || self.conditions.iter().any(Condition::is_pause) {
            return Some(Lull::Suspended);
        }
        let mut bad = self.conditions.iter().filter(|condition| condition.is_bad()).peekable();
        let is_at_work = bad.peek().is_some() && bad.all(|condition| STATES.is_progress(&condition.reason));
        (!self.has_bad_phase() && (is_at_work || STATES.is_progress(&self.phase))).then_some(Lull::Progressing)
    }

    fn all_ready(&self) -> bool {
        let mut main = self.containers.iter().filter(|container| container.spec.role.keeps_running()).peekable();
        main.peek().is_some() && main.all(|container| container.ready == Some(true))
    }

    fn has_bad_phase(&self) -> bool {
        STATES.is_bad_phase(self.kind.as_deref().unwrap_or_default(), &self.phase)
    }

    /// The record for the phase and its message, if they mean trouble.
    fn status_text(&self) -> Option<String> {
        if self.is("Pod") && !self.pod_status().is_empty() {
            let status = self.pod_status();
            let healthy = matches!(&*status, "Running" | "Completed");
            return (!healthy).then(|| join_parts(&["pod status", &status, &self.message]));
        }
        let label = format!("status {}", self.kind.as_deref().unwrap_or("Object"));
        if let Some((ready, wanted)) = self.replicas().filter(|(ready, wanted)| ready < wanted) {
            // The Deployment says the same of its ReplicaSet.
            return (!self.is("ReplicaSet")).then(|| format!("{label}: {ready} of {wanted} replicas are ready"));
        }
        let complains = STATES.is_complaint(&format!("{} {}", self.reason, self.message));
        let is_well = STATES.is_good_phase(&self.phase) || self.has("Ready", "True");
        // A check reports an Application, with the workloads that ail it.
        let is_checked = self.is("Application") && self.name.is_some() && self.phase == "Degraded";
        let phase = if self.has_bad_phase() && !is_checked { &*self.phase } else { "" };
        (!phase.is_empty() || (complains && !is_well))
            .then(|| join_parts(&[&label, phase, &self.reason, &self.message]))
    }

    /// Gives the records, and adds the object to the inventory. Returns whether there was any record.
    pub fn emit(mut self, out: &mut dyn Output) -> bool {
        self.kind.iter_mut().for_each(bound_name);
        let id = self.id();
        let origin = origin_of(id.as_ref(), self.namespace.as_deref(), self.node.as_deref()).shared();
        let base = Record {
            kind: RecordKind::State,
            level: Some(Level::Warning),
            origin,
            object: id.clone(),
            ..Record::default()
        };
        let mut records = Vec::new();
        if let Some(text) = self.status_text() {
            // A pod that has never started has been so for all its life.
            let never_started = matches!(&*self.phase, "Pending" | "ContainerCreating" | "PodInitializing")
                || self.phase.strip_prefix("Init:").is_some_and(|rest| rest.contains('/'));
            let age = self.object.age.filter(|_| never_started).map(|first| Age { first, last: 0 });
            records.push(Record { text, age, at: self.phase_at.unwrap_or(self.object.at), ..base.clone() });
        }
        let finished = self.is("Pod") && self.phase == "Succeeded";
        for container in self.containers.iter().filter(|_| !finished) {
            container.add_records(&base, &mut records);
        }
        // A check judges whether an autoscaler is stuck, if there is an object to check.
        let is_checked = |condition: &Condition| condition.is_capped() && id.is_some();
        for condition in self.conditions.iter().filter(|it| !finished && it.is_bad() && !is_checked(it)) {
            let Condition { name, status, reason, message, since, at } = condition;
            let label = format!("condition {} {name}={status}", self.kind.as_deref().unwrap_or("Object"));
            records.push(Record {
                text: join_parts(&[&label, reason, message]),
                time: *since,
                at: *at,
                ..base.clone()
            });
        }
        records.sort_by_key(|record| record.at);
        records.iter().for_each(|record| out.record(record));

        let runs = self.containers.iter().flat_map(|container| container.now.iter().chain(&container.last));
        let times = runs.flat_map(|run| [run.started, run.finished]).chain(self.conditions.iter().map(|c| c.since));
        out.inventory().add_time(times.chain([self.object.created]).max().flatten());
        if let Some(id) = id {
            self.keep(id, out);
        }
        !records.is_empty()
    }

    fn keep(mut self, id: ObjectRef, out: &mut dyn Output) {
        let status = if self.is("Pod") { self.pod_status() } else { self.phase.clone() };
        self.object.status = Some(status).filter(|status| !status.is_empty());
        self.object.health = self.health();
        self.object.since = self.last_change(self.object.health);
        self.object.lull = self.lull();
        if let Kind::Autoscaler(autoscaler) = &mut self.object.kind {
            let limited = self.conditions.iter().find(|condition| condition.name == "ScalingLimited");
            autoscaler.is_capped = limited.map(Condition::is_capped);
            autoscaler.capped_since = limited.and_then(|limited| limited.since);
        }
        let scheduled = self.conditions.iter().find(|condition| condition.name == "PodScheduled");
        // These repeat what an event said, and outlive it.
        if let Some(refusal) =
            scheduled.filter(|scheduled| scheduled.status == "False" && !scheduled.message.is_empty())
        {
            out.inventory().add_event(&id, "FailedScheduling", &refusal.message, 0);
        }
        if let Some(failure) = self.conditions.iter().find(|condition| condition.is("ReplicaFailure", "True")) {
            out.inventory().add_event(&id, &failure.reason, &failure.message, 0);
        }
        let waiting = self.containers.iter().filter_map(|container| container.now.as_ref());
        // A back-off's message gives the cause after the image's name, or not at all.
        for pull in waiting.filter(|now| now.reason == "ErrImagePull" || now.message.contains("ErrImagePull: ")) {
            out.inventory().add_event(&id, "Failed", &pull.message, 0);
        }
        if let Kind::Pod(pod) = &mut self.object.kind {
            self.node.iter_mut().for_each(bound_name);
            (pod.node, pod.is_scheduled) = (self.node, scheduled.map(|scheduled| scheduled.status == "True"));
            pod.statuses =
                (!self.containers.is_empty()).then(|| self.containers.iter().map(ContainerState::status).collect());
        }
        out.inventory().add(id, self.object);
    }

    /// When it took on `health`, from the conditions that show it or else from its containers.
    fn last_change(&self, health: Health) -> Option<Stamp> {
        let conditions = self.conditions.iter();
        let runs = || self.containers.iter().filter_map(|container| container.now.as_ref());
        match health {
            Health::Ready => {
                let ready = conditions.filter(|condition| condition.is_readiness() && condition.status == "True");
                ready.filter_map(|condition| condition.since).chain(runs().filter_map(|run| run.started)).max()
            }
            Health::NotReady => {
                let ended = || runs().filter(|run| run.is_bad()).filter_map(|run| run.finished).min();
                conditions
                    .filter(|condition| condition.is_bad())
                    .filter_map(|condition| condition.since)
                    .min()
                    .or_else(ended)
            }
            _ => None,
        }
    }
}

impl ContainerState {
    fn add_records(&self, base: &Record, records: &mut Vec<Record>) {
        let mut add = |state: &RunState, label, kind| {
            let container = Some(self.spec.name.clone()).filter(|name| !name.is_empty());
            let origin = Origin { container, ..Origin::clone(&base.origin) }.shared();
            records.push(Record {
                text: state.text(label),
                kind,
                time: state.finished,
                at: state.at,
                origin,
                ..base.clone()
            });
        };
        let now = self.now.as_ref().filter(|state| state.is_bad());
        if let Some(state) = now {
            let label = if state.stage == Stage::Waiting { "container waiting" } else { "container terminated" };
            add(state, label, RecordKind::State);
        }
        // A clean exit is news only when it is what the container keeps being restarted for.
        let looping = now.is_some_and(|state| state.reason == "CrashLoopBackOff");
        if let Some(state) =
            self.last.as_ref().filter(|state| state.stage == Stage::Terminated && (looping || state.is_bad()))
        {
            add(state, "container last terminated", RecordKind::LastState);
        }
    }

    fn status(&self) -> ContainerStatus {
        let now = |stage| self.now.as_ref().filter(|now| now.stage == stage);
        let ended = now(Stage::Terminated).or(self.last.as_ref().filter(|last| last.stage == Stage::Terminated));
        ContainerStatus {
            name: self.spec.name.clone(),
            role: self.spec.role,
            is_ready: self.ready,
            restarts: self.restarts,
            is_failing: self.now.as_ref().is_some_and(RunState::is_bad),
            has_succeeded: now(Stage::Terminated).is_some_and(|run| !run.is_bad()),
            is_running: now(Stage::Running).is_some(),
            running_since: now(Stage::Running).and_then(|run| run.started),
            last_run: ended.map(RunState::run),
        }
    }
}
