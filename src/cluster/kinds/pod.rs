//! A pod, and the state of its containers.

use super::{Format, Fuller, Typed};
use crate::cluster::container::Role;
use crate::cluster::fields::Fields;
use crate::cluster::graph::Edge;
use crate::cluster::pod_spec::PodSpec;
use crate::cluster::{Cluster, Known, Relation, names};
use crate::model::object::COMPONENT;
use crate::model::{ObjectRef, Stamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pod {
    pub spec: Option<Box<PodSpec>>,
    pub node: Option<String>,
    pub address: Option<String>,
    /// The PodScheduled condition.
    pub is_scheduled: Option<bool>,
    /// Of all its containers together, as a table gives them.
    pub restarts: Option<u64>,
    /// Seconds from its last restart to the capture.
    pub restarted_ago: Option<u64>,
    pub statuses: Option<Vec<ContainerStatus>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ContainerStatus {
    pub name: String,
    pub role: Role,
    pub is_ready: Option<bool>,
    pub restarts: u64,
    /// It waits or has ended for a reason of its own.
    pub is_failing: bool,
    pub has_succeeded: bool,
    pub is_running: bool,
    pub running_since: Option<Stamp>,
    /// The latest run that has ended.
    pub last_run: Option<Run>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Run {
    pub reason: String,
    pub exit_code: Option<i64>,
    pub seconds: Option<u64>,
    pub finished: Option<Stamp>,
}

impl Pod {
    pub fn statuses(&self) -> &[ContainerStatus] {
        self.statuses.as_deref().unwrap_or_default()
    }

    pub fn status_of(&self, container: &str) -> Option<&ContainerStatus> {
        self.statuses().iter().find(|status| status.name == container)
    }

    /// Of the container that has restarted most, or else of all together.
    pub fn restart_count(&self) -> u64 {
        self.statuses().iter().map(|status| status.restarts).chain(self.restarts).max().unwrap_or(0)
    }
}

impl Typed for Pod {
    const KINDS: &[&str] = &["Pod"];

    /// The node and the statuses are added by the reader, which needs them for its records too.
    fn read(format: Format<'_>) -> Self {
        let (spec, address) = match format {
            Format::Document(item) => {
                let spec = item.at("spec");
                // A pod on the host's network has its node's address.
                let address = item.at("status").scalar("podIP").filter(|_| spec.at("hostNetwork") != true);
                (spec.has("containers").then(|| PodSpec::from_document(spec)), address)
            }
            Format::Description(lines) => (PodSpec::from_description(lines), lines.text("IP")),
            Format::Row(row) => (None, row.text("IP")),
        };
        Self { spec: spec.map(Box::new), address, ..Self::default() }
    }

    fn merge(self, later: Self, fuller: Fuller) -> Self {
        Self {
            spec: fuller.pick(self.spec, later.spec),
            node: later.node.or(self.node),
            address: later.address.or(self.address),
            is_scheduled: later.is_scheduled.or(self.is_scheduled),
            restarts: later.restarts.or(self.restarts),
            restarted_ago: later.restarted_ago.or(self.restarted_ago),
            statuses: fuller.pick(self.statuses, later.statuses),
        }
    }

    fn edges(&self, own: &Known, cluster: &Cluster) -> Vec<Edge> {
        let mut edges = self.spec.as_ref().map(|spec| spec.edges(&own.id, cluster)).unwrap_or_default();
        edges.extend(self.node.iter().map(|node| Edge::new(Relation::RunsOn, ObjectRef::new("Node", None, node))));
        if let Some(program) = names::static_pod_program(&own.id, self.node.as_deref()) {
            edges.push(Edge::new(Relation::Serves, ObjectRef::new(COMPONENT, None, program)));
        }
        edges
    }
}
