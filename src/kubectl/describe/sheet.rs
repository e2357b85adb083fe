//! What the keys of a description mean.

use super::values;
use crate::cluster::Detail;
use crate::cluster::container::{Container, Role};
use crate::cluster::fields::Fields;
use crate::cluster::kinds::Format;
use crate::cluster::kinds::quota::Usage;
use crate::cluster::printed::Printed;
use crate::kubectl::condition::{Condition, is_status};
use crate::kubectl::state::{ContainerState, Stage, State, is_suspended};
use crate::kubectl::text::{key_value, labels, owned, word};
use crate::logs::clock;
use crate::model::{Location, ObjectRef};

/// Keys that only one kind has.
const KINDS: &[(&str, &[&str])] = &[
    ("Pod", &["Node", "QoS Class"]),
    ("Deployment", &["StrategyType", "NewReplicaSet", "OldReplicaSets"]),
    ("StatefulSet", &["Update Strategy"]),
    ("DaemonSet", &["Desired Number of Nodes Scheduled"]),
    ("CronJob", &["Schedule"]),
    ("Job", &["Parallelism", "Pods Statuses"]),
    ("Service", &["TargetPort", "Session Affinity", "IP Families"]),
    ("Endpoints", &["Subsets"]),
    ("Node", &["Roles", "Taints"]),
    ("PersistentVolume", &["Claim", "Reclaim Policy"]),
    ("PersistentVolumeClaim", &["Volume", "Used By", "Mounted By"]),
    ("StorageClass", &["IsDefaultClass"]),
    ("ServiceAccount", &["Image pull secrets", "Mountable secrets"]),
    ("HorizontalPodAutoscaler", &["Reference", "Min replicas"]),
    ("Ingress", &["Ingress Class", "Default backend"]),
    ("EndpointSlice", &["AddressType"]),
    ("PodDisruptionBudget", &["Min available", "Max unavailable"]),
];

/// What the lines under a key are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Section {
    /// More keys.
    #[default]
    Keys,
    Labels,
    Taints,
    Limits,
    Requests,
    Allocatable,
    Script,
    Environment,
    Volumes,
    ClaimTemplates,
    Quota,
    Message,
    /// Of no interest.
    Other,
    /// A custom resource's spec, which may hold anything.
    Spec,
    /// What a ConfigMap or Secret holds.
    Data,
}

/// What a key such as `Reason` or `Port` belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Place {
    #[default]
    Object,
    Container,
    ContainerNow,
    ContainerLast,
    Conditions,
    /// A custom resource's status.
    Status,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Sheet {
    pub state: State,
    pub place: Place,
    pub in_template: bool,
    is_past_template: bool,
    /// Of the containers that are being listed.
    role: Role,
    /// Every key outside the containers and the status, with the lines under it.
    printed: Printed,
    key: String,
}

impl Sheet {
    pub fn new(at: Location) -> Self {
        let mut sheet = Self::default();
        (sheet.state.object.at, sheet.state.object.detail) = (at, Detail::Description);
        sheet
    }

    pub fn in_container(&self) -> bool {
        matches!(self.place, Place::Container | Place::ContainerNow | Place::ContainerLast)
    }

    pub fn start_container(&mut self, name: &str) {
        let spec = Container { name: name.to_owned(), role: self.role, ..Container::default() };
        self.state.containers.push(ContainerState { spec, ..ContainerState::default() });
        self.place = Place::Container;
    }

    /// Files the lines that follow under `key`.
    pub fn start_key(&mut self, key: &str, value: &str) {
        let is_repeated = self.in_template && matches!(key, "Labels" | "Annotations");
        self.key = if is_repeated { format!("Pod Template {key}") } else { key.to_owned() };
        self.printed.push(&self.key, value);
    }

    /// Keeps a line, if it is of a pod template, or of a kind that kubectl prints field by field.
    pub fn outline(&mut self, indent: usize, text: &str) {
        if !self.printed.outline.is_empty() || text.starts_with("API Version:") {
            self.printed.outline.push((indent, text.to_owned()));
        }
        let template = &mut self.printed.template;
        self.is_past_template |= template.first().is_some_and(|(margin, _)| indent <= *margin);
        if self.in_template && !self.is_past_template {
            template.push((indent, text.to_owned()));
        }
    }

    /// Reads what is particular to the object's kind, which must be known by now.
    pub fn into_state(mut self) -> State {
        let containers = &mut self.state.containers;
        containers.retain(|container| container.spec.role != Role::Ephemeral);
        // `describe` does not print `restartPolicy`, but only a sidecar runs on once a main container has started.
        let stage = |container: &ContainerState| container.now.as_ref().map(|now| now.stage);
        if containers
            .iter()
            .any(|container| container.spec.role == Role::Main && stage(container) == Some(Stage::Running))
        {
            let unfinished =
                |container: &&mut ContainerState| stage(container).is_some_and(|stage| stage != Stage::Terminated);
            let sidecars =
                containers.iter_mut().filter(|container| container.spec.role == Role::Init).filter(unfinished);
            sidecars.for_each(|container| container.spec.role = Role::Sidecar);
        }
        self.printed.containers = containers.iter().map(|container| container.spec.clone()).collect();
        self.state.object.labels = self.printed.labels("Labels");
        let document = self.printed.document();
        self.state.is_suspended = is_suspended(&document);
        // Its `Health:` and `Sync:` each have a `Status:`, which only the outline tells apart.
        if let Some(health) = document.at("status").at("health").scalar("status") {
            self.state.phase = health;
        }
        if self.state.kind.as_deref() == Some("ControllerRevision") {
            self.state.object.created = clock::iso(document.at("metadata").text("creationTimestamp")).map(|it| it.0);
        }
        self.state.read(Format::Description(&self.printed));
        self.state
    }

    /// The message that was read last.
    pub fn message(&mut self) -> Option<&mut String> {
        match self.place {
            Place::Conditions => self.state.conditions.last_mut().map(|condition| &mut condition.message),
            Place::Object | Place::Status => Some(&mut self.state.message),
            _ => self.run().map(|run| &mut run.message),
        }
    }

    /// Returns what the lines under the key are, or `None` for a key that it does not know.
    pub fn read(&mut self, key: &str, value: &str, at: Location) -> Option<Section> {
        let kind = KINDS.iter().find(|(_, keys)| keys.contains(&key)).filter(|_| self.place != Place::Status);
        if let Some((kind, _)) = kind {
            self.state.kind.get_or_insert_with(|| (*kind).to_owned());
        }
        let of_part = (self.read_condition(key, value, at))
            .or_else(|| self.read_status(key, value, at))
            .or_else(|| self.read_container(key, value, at));
        if of_part.is_some() {
            self.key.clear();
            return of_part;
        }
        self.start_key(key, value);
        self.read_structure(key, value).or_else(|| self.read_field(key, value, at)).or(kind.map(|_| Section::Other))
    }

    /// A custom resource's conditions, one key a line in alphabetical order.
    fn read_condition(&mut self, key: &str, value: &str, at: Location) -> Option<Section> {
        let is_condition_key = matches!(key, "Message" | "Reason" | "Type" | "Severity" | "Observed Generation")
            || (key == "Status" && is_status(value));
        let is_time = key.starts_with("Last ") && key.ends_with(" Time") && self.place != Place::Object;
        if !(key == "Last Transition Time" || (self.place == Place::Conditions && (is_condition_key || is_time))) {
            return None;
        }
        self.place = Place::Conditions;
        if self.state.conditions.last().is_none_or(|last| !last.name.is_empty()) {
            self.state.conditions.push(Condition { status: "True".into(), at, ..Condition::default() });
        }
        let condition = self.state.conditions.last_mut()?;
        match key {
            "Last Transition Time" => condition.since = values::time(value),
            "Message" => (condition.message, condition.at) = (value.to_owned(), at),
            "Reason" => condition.reason = value.to_owned(),
            "Status" => condition.status = value.to_owned(),
            "Type" => condition.name = value.to_owned(),
            _ => {}
        }
        Some(if key == "Message" { Section::Message } else { Section::Keys })
    }

    fn read_status(&mut self, key: &str, value: &str, at: Location) -> Option<Section> {
        if self.place != Place::Status || matches!(key, "Conditions" | "Events") {
            return None;
        }
        let state = &mut self.state;
        match key {
            "Reason" if !value.contains(' ') => state.reason = value.to_owned(),
            "Message" | "Reason" | "Error" | "Error Message" | "Failure Message" | "Failure Reason"
                if !value.is_empty() =>
            {
                (state.message, state.phase_at) = (value.to_owned(), Some(at));
                return Some(Section::Message);
            }
            "Phase" | "State" if !value.is_empty() => state.phase = value.to_owned(),
            // These are of another object, such as a route's Gateway.
            "Name" | "Namespace" | "Kind" => {}
            "History" | "Resources" | "Inventory" => return Some(Section::Other),
            _ => return None,
        }
        Some(Section::Keys)
    }

    /// Keys that start another part of the description.
    fn read_structure(&mut self, key: &str, value: &str) -> Option<Section> {
        let (place, section) = match key {
            "Containers" | "Init Containers" | "Ephemeral Containers" => {
                self.role = match key {
                    "Init Containers" => Role::Init,
                    "Ephemeral Containers" => Role::Ephemeral,
                    _ => Role::Main,
                };
                if !self.in_template {
                    self.state.kind.get_or_insert_with(|| "Pod".to_owned());
                }
                (Place::Container, Section::Keys)
            }
            "Pod Template" => {
                self.in_template = true;
                (Place::Object, Section::Keys)
            }
            "Conditions" => (Place::Conditions, Section::Keys),
            "Status" if value.is_empty() => (Place::Status, Section::Keys),
            "Spec" => (Place::Object, Section::Spec),
            "Volume Claims" => (Place::Object, Section::ClaimTemplates),
            "Volumes" | "Metadata" | "Source" | "Subsets" => (Place::Object, Section::Volumes),
            "Labels" | "Node-Selectors" => (Place::Object, Section::Labels),
            "Taints" | "Tolerations" => (Place::Object, Section::Taints),
            "Endpoints" if self.state.kind.as_deref() == Some("EndpointSlice") => (Place::Object, Section::Other),
            "Allocatable" => (Place::Object, Section::Allocatable),
            "Annotations"
            | "Addresses"
            | "Lease"
            | "System Info"
            | "Non-terminated Pods"
            | "Allocated resources"
            | "IPs"
            | "QoS Class"
            | "OldReplicaSets"
            | "NewReplicaSet"
            | "Readiness Gates"
            | "Rules"
            | "Metrics"
            | "DNS Names" => (Place::Object, Section::Other),
            _ => return None,
        };
        self.place = place;
        Some(section)
    }

    fn read_field(&mut self, key: &str, value: &str, at: Location) -> Option<Section> {
        let state = &mut self.state;
        let object = &mut state.object;
        let slashed = value.split_once('/');
        match key {
            "Name" => state.name = owned(value),
            "Namespace" => state.namespace = owned(value),
            // `describe events` gives an event's own name, which is no object's.
            "Kind" if value == "Event" => state.name = None,
            "Kind" => state.kind = owned(value),
            "Node" => state.node = value.split('/').next().and_then(owned),
            "Status" => {
                (state.phase, state.phase_at) = (word(value).0.to_owned(), Some(at));
                state.deleting = state.phase == "Terminating";
            }
            "Reason" if !value.contains(' ') => state.reason = value.to_owned(),
            "Message" | "Reason" => {
                state.message = value.to_owned();
                return Some(Section::Message);
            }
            "Controlled By" => object.owner = slashed.map(|(kind, name)| ObjectRef::new(kind, None, name)),
            "CreationTimestamp" => object.created = values::time(value),
            "Replicas" => {
                let kinds = [("updated", "Deployment"), ("current", "ReplicaSet"), ("total", "StatefulSet")];
                let kind = kinds.into_iter().find(|(word, _)| value.contains(word));
                state.kind = state.kind.take().or(kind.map(|(_, kind)| kind.to_owned()));
            }
            "Capacity" if value.is_empty() => return Some(Section::Other),
            // These are known to have no lines under them. Each kind takes its own from `printed`.
            "IP" | "Service Account" | "Selector" | "Port" | "TargetPort" | "Endpoints" | "Unschedulable" => {}
            "LoadBalancer Ingress" | "External IPs" | "Created on" => {}
            "StorageClass" | "Volume" | "Claim" | "Capacity" | "Access Modes" | "Provisioner" | "VolumeBindingMode" => {
            }
            "Priority"
            | "Priority Class Name"
            | "Start Time"
            | "API Version"
            | "Type"
            | "Finalizers"
            | "Pods Status"
            | "MinReadySeconds"
            | "RollingUpdateStrategy"
            | "NodePort"
            | "VolumeMode"
            | "Created at"
            | "PodCIDR"
            | "PodCIDRs"
            | "ProviderID"
            | "Termination Grace Period"
            | "Nominated Node Name" => {}
            _ if key.contains("Number of Nodes") => {}
            _ => return None,
        }
        Some(Section::Keys)
    }

    /// Takes in a line of a section. Returns whether it has the shape of that section's lines.
    pub fn read_entry(&mut self, section: Section, text: &str) -> bool {
        let pair = text.split_once(':').filter(|(key, _)| !key.contains(' ')).map(|(key, value)| (key, value.trim()));
        let amount = pair.filter(|(_, amount)| amount.starts_with(|c: char| c.is_ascii_digit()));
        let owned_amount = || amount.map(|(resource, amount)| (resource.to_owned(), amount.to_owned()));
        let is_label = || !text.contains(' ') && labels(text).is_some();
        let container = self.state.containers.last_mut().map(|container| &mut container.spec);
        let fits = match (section, container) {
            (Section::Limits, Some(container)) => {
                container.limits.extend(owned_amount());
                amount.is_some()
            }
            (Section::Requests, Some(container)) => {
                container.requests.extend(owned_amount());
                amount.is_some()
            }
            (Section::Script, Some(container)) => {
                container.note_argument(text);
                text.starts_with('-')
            }
            (Section::Environment, Some(container)) => {
                let variable = pair.filter(|(key, _)| !matches!(*key, "Error" | "error"));
                variable.inspect(|(name, value)| container.note_variable(name, value)).is_some()
            }
            (Section::Labels, _) => is_label(),
            (Section::Taints, _) => {
                [":No", ":Prefer", "op=Exists"].iter().any(|part| text.contains(part)) || is_label()
            }
            (Section::Allocatable, _) => amount.is_some(),
            (Section::Volumes, _) => matches!(pair, Some(("ClaimName" | "Addresses", _))),
            (Section::ClaimTemplates, _) => {
                matches!(key_value(text), Some(("Name" | "StorageClass" | "Capacity" | "Access Modes", _)))
            }
            (Section::Quota, _) => Usage::parse(text).is_some(),
            _ => false,
        };
        if section == Section::Spec && text.starts_with("PodSelector:") {
            self.state.kind.get_or_insert_with(|| "NetworkPolicy".to_owned());
        }
        let is_policy = section == Section::Spec && self.state.kind.as_deref() == Some("NetworkPolicy");
        if !self.key.is_empty() && (fits || section == Section::Other || is_policy) {
            self.printed.push(&self.key, text);
        }
        fits
    }
}
