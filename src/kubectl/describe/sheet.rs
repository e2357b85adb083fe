//! What the keys of a description mean.

use super::values;
use crate::cluster::object::{Container, Detail, PodSpec, ServicePort};
use crate::kubectl::condition::{Condition, is_status};
use crate::kubectl::state::{ContainerState, State};
use crate::kubectl::text::{access_mode, given, labels, owned, word};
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
];

/// What the lines under a key are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Section {
    /// More keys.
    #[default]
    Keys,
    Labels,
    NodeSelector,
    Tolerations,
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
    in_init_containers: bool,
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
        let spec = Container { name: name.to_owned(), init: self.in_init_containers, ..Container::default() };
        self.state.containers.push(ContainerState { spec, ..ContainerState::default() });
        self.place = Place::Container;
    }

    pub fn pod(&mut self) -> &mut PodSpec {
        self.state.object.pod.get_or_insert_default()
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
        (self.read_condition(key, value, at))
            .or_else(|| self.read_status(key, value, at))
            .or_else(|| self.read_container(key, value, at))
            .or_else(|| self.read_structure(key, value))
            .or_else(|| self.read_field(key, value, at))
            .or(kind.map(|_| Section::Other))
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
            "History" | "Resources" | "Inventory" => return Some(Section::Other),
            _ => return None,
        }
        Some(Section::Keys)
    }

    /// Keys that start another part of the description.
    fn read_structure(&mut self, key: &str, value: &str) -> Option<Section> {
        let (place, section) = match key {
            "Containers" | "Init Containers" | "Ephemeral Containers" => {
                self.in_init_containers = key == "Init Containers";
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
            "Labels" => (Place::Object, Section::Labels),
            "Node-Selectors" => (Place::Object, Section::NodeSelector),
            "Tolerations" => (Place::Object, Section::Tolerations),
            "Taints" => (Place::Object, Section::Taints),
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
        self.read_entry(section, value);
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
            "Node" => object.node = value.split('/').next().and_then(owned),
            "Status" => {
                (state.phase, state.phase_at) = (word(value).0.to_owned(), Some(at));
                state.deleting = state.phase == "Terminating";
            }
            "Reason" if !value.contains(' ') => state.reason = value.to_owned(),
            "Message" | "Reason" => {
                state.message = value.to_owned();
                return Some(Section::Message);
            }
            "IP" => object.address = owned(value),
            "Controlled By" => object.owner = slashed.map(|(kind, name)| ObjectRef::new(kind, None, name)),
            "CreationTimestamp" => object.created = values::time(value),
            "Service Account" => self.pod().service_account = owned(value),
            "Selector" => object.selector = labels(value),
            "Replicas" => {
                object.replicas = values::count_of(value, "desired");
                state.ready = values::count_of(value, "available");
                state.updated = values::count_of(value, "updated");
                if value.contains("current") {
                    state.kind.get_or_insert_with(|| "ReplicaSet".to_owned());
                }
            }
            "Desired Number of Nodes Scheduled" => object.replicas = value.parse().ok(),
            "Number of Nodes Scheduled with Available Pods" => state.ready = value.parse().ok(),
            "Port" => object.ports.extend(values::port(value).map(|port| ServicePort { port, target: None })),
            "TargetPort" => {
                object.ports.last_mut().into_iter().for_each(|p| p.target = slashed.and_then(|(n, _)| owned(n)))
            }
            "Endpoints" => {
                // An address is shown without a port when no pod has the target port's name.
                let is_usable = given(value).is_some() && (value.contains(':') || object.ports.is_empty());
                object.has_endpoints = Some(object.has_endpoints == Some(true) || is_usable);
            }
            "Unschedulable" => object.cordoned = Some(value == "true"),
            "StorageClass" => object.class = Some(given(value).unwrap_or_default().to_owned()),
            "Volume" => object.volume = owned(value),
            "Claim" => {
                object.refers_to = slashed.map(|(ns, name)| ObjectRef::new("PersistentVolumeClaim", Some(ns), name))
            }
            "Capacity" if value.is_empty() => return Some(Section::Other),
            "Capacity" => object.size = owned(value).filter(|size| size != "0"),
            "Access Modes" => object.access_modes = value.split_terminator(',').map(access_mode).collect(),
            "Provisioner" => object.provisioner = owned(value),
            "VolumeBindingMode" => object.binds_at_once = Some(value == "Immediate"),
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
        let label = labels(text).filter(|_| !text.contains(' '));
        let amount = pair.filter(|(_, amount)| amount.starts_with(|c: char| c.is_ascii_digit()));
        let amount = amount.map(|(resource, amount)| (resource.to_owned(), amount.to_owned()));
        let is_taint =
            text.contains(":No") || text.contains(":Prefer") || text.contains("op=Exists") || label.is_some();
        let taint = values::taint(text).filter(|_| is_taint);
        let container = self.state.containers.last_mut().map(|container| &mut container.spec);
        match (section, container) {
            (Section::Labels, _) if label.is_some() => {
                let known = if self.in_template { &mut self.pod().labels } else { &mut self.state.object.labels };
                known.get_or_insert_default().extend(label.into_iter().flatten());
            }
            (Section::NodeSelector, _) if label.is_some() => {
                self.pod().node_selector.extend(label.into_iter().flatten())
            }
            (Section::Tolerations, _) if is_taint => self.pod().tolerations.get_or_insert_default().extend(taint),
            (Section::Taints, _) if is_taint => self.state.object.taints.get_or_insert_default().extend(taint),
            (Section::Allocatable, _) if amount.is_some() => self.state.object.allocatable.extend(amount),
            (Section::Limits, Some(container)) if amount.is_some() => container.limits.extend(amount),
            (Section::Requests, Some(container)) if amount.is_some() => container.requests.extend(amount),
            (Section::Script, Some(container)) => {
                container.note_argument(text);
                return text.starts_with('-');
            }
            (Section::Environment, Some(container)) => match pair.filter(|(key, _)| !matches!(*key, "Error" | "error"))
            {
                Some((variable, value)) => container.note_variable(variable, value),
                None => return false,
            },
            (Section::Volumes, _) => match pair {
                Some(("ClaimName", claim)) => self.pod().claims.push(claim.to_owned()),
                Some(("Addresses", addresses)) => {
                    let ready = &mut self.state.object.has_endpoints;
                    *ready = Some(*ready == Some(true) || given(addresses).is_some());
                }
                _ => return false,
            },
            (Section::ClaimTemplates, _) => {
                return values::add_to_claim_templates(&mut self.state.object.claim_templates, text).is_some();
            }
            (Section::Quota, _) => match values::quota_use(text) {
                Some(used) => self.state.object.quota.push(used),
                None => return false,
            },
            _ => return false,
        }
        true
    }
}
