//! An event in whatever format it came, and the record that it gives.

use super::Output;
use super::state::origin_of;
use super::text::{join_parts, word};
use crate::logs::command::is_name;
use crate::model::{Age, Level, Location, ObjectRef, Origin, Record, RecordKind, Stamp};

#[derive(Clone, Debug, Default)]
pub(super) struct Event {
    pub warning: bool,
    pub reason: String,
    pub message: String,
    pub object: Option<ObjectRef>,
    /// The kind, where a table gives it without the name.
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub node: Option<String>,
    pub container: Option<String>,
    pub from_kubelet: bool,
    pub time: Option<Stamp>,
    pub first_time: Option<Stamp>,
    pub age: Option<Age>,
    pub repeats: u64,
    pub at: Location,
}

/// The container in `spec.containers{web}`.
pub(super) fn container_in(field_path: &str) -> Option<String> {
    let (_, name) = field_path.strip_prefix("spec.")?.strip_suffix('}')?.split_once('{')?;
    Some(name.to_owned())
}

/// The object in an event's own name, such as `web-1.17a2b3c4d5e6f708`.
pub(super) fn object_in(event_name: &str) -> Option<&str> {
    let (object, suffix) = event_name.rsplit_once('.')?;
    (suffix.len() >= 14 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(object)
}

impl Event {
    /// The pod and node that a Scheduled event names.
    pub fn assignment(&self) -> Option<(ObjectRef, &str)> {
        let (pod, node) = self.message.strip_prefix("Successfully assigned ")?.split_once(" to ")?;
        let (namespace, name) = pod.split_once('/').map_or((None, pod), |(namespace, name)| (Some(namespace), name));
        is_name(name).then(|| (ObjectRef::new("Pod", namespace, name), word(node).0))
    }

    /// The pod that the kubelet names in a message, as `web-1_shop(uid)`.
    pub fn pod_in_message(&self) -> Option<ObjectRef> {
        self.message.split([' ', '"', '=']).find_map(|word| {
            let (name, namespace) = word.split_once('(')?.0.split_once('_')?;
            (is_name(name) && is_name(namespace)).then(|| ObjectRef::new("Pod", Some(namespace), name))
        })
    }

    /// The node in `Node n1 status is now: ...`.
    pub fn node_in_message(&self) -> Option<ObjectRef> {
        let (name, rest) = word(self.message.strip_prefix("Node ")?);
        (is_name(name) && (rest.starts_with(" status is now") || rest.starts_with(" event:")))
            .then(|| ObjectRef::new("Node", None, name))
    }

    fn container_in_message(&self) -> Option<String> {
        const LEADS: [&str; 6] = [
            "Back-off restarting failed container ",
            "Created container: ",
            "Created container ",
            "Started container ",
            "Stopping container ",
            "Container ",
        ];
        let (name, rest) = word(LEADS.iter().find_map(|lead| self.message.strip_prefix(lead))?);
        let named = rest.is_empty() || rest.starts_with(" in pod") || rest.starts_with(" failed ");
        (named && is_name(name)).then(|| name.to_owned())
    }

    pub fn emit(mut self, out: &mut dyn Output) {
        if let Some(object) = &mut self.object {
            *object =
                ObjectRef::new(&object.kind, object.namespace.as_deref().or(self.namespace.as_deref()), &object.name);
            out.inventory().add_event(object, &self.reason, &self.message, self.repeats);
        }
        out.inventory().add_time(self.time);
        let node = self.node.as_deref().or(self.assignment().map(|(_, node)| node));
        let origin = Origin {
            container: self.container.clone().or_else(|| self.container_in_message()),
            ..origin_of(self.object.as_ref(), self.namespace.as_deref(), node)
        };
        out.record(&Record {
            text: join_parts(&[&self.reason, &self.message]),
            kind: RecordKind::Event,
            level: Some(if self.warning { Level::Warning } else { Level::Info }),
            time: self.time,
            first_time: self.first_time,
            age: self.age,
            repeats: self.repeats,
            at: self.at,
            origin: origin.shared(),
            object: self.object,
            ..Record::default()
        });
    }
}
