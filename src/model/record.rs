//! A record: one decoded message, with when and where it came from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::object::bound_name;
use super::{ObjectRef, Stamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Level {
    Info,
    Warning,
    Error,
    Fatal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum RecordKind {
    #[default]
    Log,
    /// What a command in a transcript printed.
    Command,
    Event,
    /// An object's present state.
    State,
    /// How a container's previous run ended.
    LastState,
}

/// Who wrote a log, as far as the input says.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub namespace: Option<String>,
    pub pod: Option<String>,
    pub container: Option<String>,
    pub node: Option<String>,
    /// The program or systemd unit, when there is no pod.
    pub component: Option<String>,
    /// The Helm release that a command acted on.
    pub release: Option<String>,
    /// The kubeconfig context that a command named.
    pub context: Option<String>,
    /// From a run of the container that has since ended.
    pub previous: bool,
}

impl Origin {
    /// For records to hold, so with no name longer than a real one.
    pub fn shared(mut self) -> Arc<Self> {
        let Self { namespace, pod, container, node, component, release, context, previous: _ } = &mut self;
        [namespace, pod, container, node, component, release, context].into_iter().flatten().for_each(bound_name);
        Arc::new(self)
    }
}

/// Seconds before the capture, which is all that kubectl's tables give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Age {
    pub first: u64,
    pub last: u64,
}

/// A line of a source, which is numbered in the order of the scan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Location {
    pub source: u32,
    pub line: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// As `docs/signatures.md` describes it.
    pub text: String,
    /// What to quote as evidence instead of `text`: for a check's finding, the fields that show it.
    pub shown: Option<String>,
    pub kind: RecordKind,
    /// A Warning event or a bad state is `Warning`; a Normal event or a good state is `Info`.
    pub level: Option<Level>,
    /// When it (last) happened.
    pub time: Option<Stamp>,
    /// When a repeated event first happened.
    pub first_time: Option<Stamp>,
    pub age: Option<Age>,
    /// How often an event says that it happened; 0 if it does not say.
    pub repeats: u64,
    pub at: Location,
    /// For an event or state: the namespace, container and node, where known.
    pub origin: Arc<Origin>,
    /// What an event or state is about.
    pub object: Option<ObjectRef>,
}
