//! What makes pods from a template.

use serde_json::Value;

use super::revision::Revision;
use super::volume::{Storage, access_modes};
use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::cluster::graph::Edge;
use crate::cluster::pod_spec::PodSpec;
use crate::cluster::printed::{Printed, fraction};
use crate::cluster::{Cluster, Known, Labels};
use crate::model::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Workload {
    pub template: Option<Box<PodSpec>>,
    pub pod_labels: Option<Labels>,
    /// How many pods it wants. A Job has no such number.
    pub wanted: Option<u64>,
    pub ready: Option<u64>,
    /// How many of its pods are of its latest revision.
    pub updated: Option<u64>,
    /// A StatefulSet's, by name.
    pub claim_templates: Option<Vec<(String, Storage)>>,
    pub revision: Box<Revision>,
    /// When a Deployment's rollout last moved on, or ended.
    pub progressed: Option<Timestamp>,
}

impl Workload {
    fn from_document(item: &Value) -> Self {
        let (spec, status) = (item.at("spec"), item.at("status"));
        let template = spec.get("template");
        let claim =
            |claim: &Value| (claim.at("metadata").text("name").to_owned(), Storage::read(Format::Document(claim)));
        // A status leaves out the counts that are zero.
        let has_status = status.as_object().is_some_and(|fields| !fields.is_empty());
        let wanted = spec.number("replicas").or(status.number("desiredNumberScheduled")).filter(|_| has_status);
        // Only a ReplicaSet's template is compared with others, and it has none of these.
        let is_replica_set = !["strategy", "updateStrategy", "backoffLimit"].iter().any(|key| spec.has(key));
        let progress = status.list("conditions").iter().find(|condition| condition.text("type") == "Progressing");
        let progressed = progress.and_then(|condition| condition.text("lastUpdateTime").parse::<Timestamp>().ok());
        Self {
            revision: Box::new(Revision::from_document(item, template.filter(|_| is_replica_set))),
            progressed,
            template: template.map(|template| Box::new(PodSpec::from_document(template.at("spec")))),
            pod_labels: template.map(|template| template.at("metadata").map("labels")),
            wanted,
            ready: wanted.map(|_| status.number("readyReplicas").or(status.number("numberReady")).unwrap_or(0)),
            updated: wanted.map(|_| status.number("updatedReplicas").unwrap_or(0)),
            claim_templates: Some(spec.list("volumeClaimTemplates").iter().map(claim).collect()),
        }
    }

    fn from_description(lines: &Printed) -> Self {
        // `2 desired | 2 updated | 3 total | 1 available`
        let count = |what| {
            let mut parts = lines.get("Replicas")?.split(['|', '/']);
            parts.find_map(|part| part.trim().strip_suffix(what)?.trim().parse().ok())
        };
        let mut claims = Vec::<(String, Storage)>::new();
        for (key, value) in lines.pairs("Volume Claims") {
            match (key, claims.last_mut()) {
                ("Name", _) => claims.push((value.to_owned(), Storage::default())),
                ("StorageClass", Some((_, claim))) => claim.class = Some(value.to_owned()),
                ("Capacity", Some((_, claim))) => claim.size = Some(value.to_owned()),
                ("Access Modes", Some((_, claim))) => claim.access_modes = access_modes(value.split(['[', ']', ' '])),
                _ => {}
            }
        }
        Self {
            revision: Box::new(Revision::from_description(lines)),
            progressed: None,
            template: PodSpec::from_description(lines).map(Box::new),
            pod_labels: lines.labels("Pod Template Labels"),
            wanted: count("desired").or(lines.number("Desired Number of Nodes Scheduled")),
            ready: count("available").or(lines.number("Number of Nodes Scheduled with Available Pods")),
            updated: count("updated"),
            claim_templates: Some(claims).filter(|claims| !claims.is_empty()),
        }
    }
}

impl Typed for Workload {
    const KINDS: &[&str] = &["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"];

    fn read(format: Format<'_>) -> Self {
        match format {
            Format::Document(item) => Self::from_document(item),
            Format::Description(lines) => Self::from_description(lines),
            Format::Row(row) => {
                let counted = row.number("READY").or(row.number("AVAILABLE")).zip(row.number("DESIRED"));
                let (ready, wanted) = row.get("READY").and_then(fraction).or(counted).unzip();
                let revision = Box::new(Revision::from_row(row));
                Self { wanted, ready, updated: row.number("UP-TO-DATE"), revision, ..Self::default() }
            }
        }
    }

    fn merge(self, later: Self, fuller: Fuller) -> Self {
        Self {
            template: fuller.pick(self.template, later.template),
            pod_labels: fuller.pick(self.pod_labels, later.pod_labels),
            wanted: later.wanted.or(self.wanted),
            ready: later.ready.or(self.ready),
            updated: later.updated.or(self.updated),
            claim_templates: fuller.pick(self.claim_templates, later.claim_templates),
            revision: Box::new(self.revision.merge(*later.revision, fuller)),
            progressed: later.progressed.max(self.progressed),
        }
    }

    fn edges(&self, own: &Known, cluster: &Cluster) -> Vec<Edge> {
        // An old ReplicaSet keeps a template that nothing runs any more.
        let template = self.template.as_ref().filter(|_| self.wanted != Some(0));
        template.map(|template| template.edges(&own.id, cluster)).unwrap_or_default()
    }
}
