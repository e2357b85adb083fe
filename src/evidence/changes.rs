//! The events that say that a node or a workload changed. They are no faults, and only the timeline lists them.

use std::collections::BTreeSet;

use crate::model::history::EntryKind;
use crate::model::{ObjectRef, Record, RecordKind, Stamp};

/// The newest are kept.
const MOST_CHANGES: usize = 10_000;
const LONGEST_MESSAGE: usize = 1_000;

/// The reasons that the kubelet and the node controller give, with what each means.
const NODE_REASONS: [(&str, &str); 12] = [
    ("RegisteredNode", "registered with the controller"),
    ("Starting", "its kubelet started"),
    ("Rebooted", "rebooted"),
    ("NodeReady", "became ready"),
    ("NodeNotReady", "became not ready"),
    ("NodeNotSchedulable", "was cordoned"),
    ("NodeSchedulable", "was uncordoned"),
    ("NodeHasDiskPressure", "ran short of disk"),
    ("NodeHasInsufficientMemory", "ran short of memory"),
    ("NodeHasInsufficientPID", "ran short of process ids"),
    ("RemovingNode", "was removed"),
    ("DeletingNode", "was deleted, as its machine is gone"),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Change {
    pub time: Option<Stamp>,
    /// Seconds before the capture.
    pub age: Option<u64>,
    pub kind: EntryKind,
    pub object: Option<ObjectRef>,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    pub kept: BTreeSet<Change>,
    pub dropped: u64,
}

impl Change {
    pub(super) fn of(record: &Record) -> Option<Self> {
        let (reason, message) = (record.kind == RecordKind::Event).then(|| record.text.split_once(": "))??;
        let is_node = record.object.as_ref().is_some_and(|object| object.is("Node"));
        let (kind, text) = match reason {
            _ if message.len() > LONGEST_MESSAGE => return None,
            "ScalingReplicaSet" | "SuccessfulRescale" => (EntryKind::Scaling, message),
            "Killing" if message.contains("will be restarted") => (EntryKind::Restart, message),
            // kube-proxy announces itself on the node with the same reason.
            "Starting" if !message.contains("kubelet") => return None,
            _ => (EntryKind::Node, NODE_REASONS.iter().find(|(known, _)| is_node && *known == reason)?.1),
        };
        let age = record.age.map(|age| age.last);
        Some(Self { time: record.time, age, kind, object: record.object.clone(), text: text.to_owned() })
    }
}

impl Changes {
    pub(super) fn add(&mut self, change: Change) {
        self.kept.insert(change);
        if self.kept.len() > MOST_CHANGES {
            self.kept.pop_first();
            self.dropped += 1;
        }
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.dropped += later.dropped;
        later.kept.into_iter().for_each(|change| self.add(change));
    }
}
