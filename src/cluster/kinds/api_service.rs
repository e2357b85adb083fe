//! An API that the API server passes on to a Service.

use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::cluster::graph::Edge;
use crate::cluster::printed::reference;
use crate::cluster::{Cluster, Known, Relation};
use crate::model::ObjectRef;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ApiService {
    pub service: Option<ObjectRef>,
}

impl Typed for ApiService {
    const KINDS: &[&str] = &["APIService"];

    fn read(format: Format<'_>) -> Self {
        let service = match format {
            Format::Document(item) => item.at("spec").reference("service", "Service"),
            Format::Row(row) => row.get("SERVICE").and_then(|cell| reference("Service", cell)),
            Format::Description(_) => None,
        };
        Self { service }
    }

    fn merge(self, later: Self, _: Fuller) -> Self {
        Self { service: later.service.or(self.service) }
    }

    fn edges(&self, _: &Known, _: &Cluster) -> Vec<Edge> {
        self.service.iter().map(|service| Edge::new(Relation::RoutesTo, service.clone())).collect()
    }
}
