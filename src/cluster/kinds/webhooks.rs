//! A configuration of admission webhooks.

use serde_json::Value;

use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::cluster::graph::Edge;
use crate::cluster::{Cluster, Known, Relation};
use crate::model::ObjectRef;

pub(crate) const KINDS: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/// Those that a Service answers for, and not a URL. A table shows none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Webhooks(pub Vec<Webhook>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Webhook {
    pub name: String,
    pub service: ObjectRef,
    /// `failurePolicy: Fail`: a write is rejected if the webhook cannot be called.
    pub fails_closed: bool,
    /// What its rules cover.
    pub resources: Vec<String>,
    /// Whether some of that is Kubernetes' own, and not a custom resource.
    pub covers_built_ins: bool,
}

impl Webhook {
    fn from_document(webhook: &Value) -> Option<Self> {
        let rules = webhook.items("rules");
        // The core group's name is empty, so it is not among the strings.
        let is_built_in = |rule: &Value| {
            let groups = rule.strings("apiGroups");
            groups.len() < rule.list("apiGroups").len().max(1)
                || groups.iter().any(|group| !group.contains('.') || group.ends_with(".k8s.io"))
        };
        Some(Self {
            name: webhook.scalar("name")?,
            service: webhook.at("clientConfig").reference("service", "Service")?,
            fails_closed: webhook.text("failurePolicy") == "Fail",
            resources: rules.iter().flat_map(|rule| rule.strings("resources")).collect(),
            covers_built_ins: rules.iter().any(is_built_in),
        })
    }
}

impl Typed for Webhooks {
    const KINDS: &[&str] = KINDS;

    fn read(format: Format<'_>) -> Self {
        match format {
            Format::Document(item) => Self(item.items("webhooks").iter().filter_map(Webhook::from_document).collect()),
            Format::Description(lines) => Self::read(Format::Document(&lines.document())),
            Format::Row(_) => Self::default(),
        }
    }

    fn merge(self, later: Self, fuller: Fuller) -> Self {
        if fuller == Fuller::Earlier { self } else { later }
    }

    fn edges(&self, _: &Known, _: &Cluster) -> Vec<Edge> {
        self.0.iter().map(|webhook| Edge::new(Relation::RoutesTo, webhook.service.clone())).collect()
    }
}
