//! Some of the addresses behind a Service.

use serde_json::Value;

use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::cluster::graph::Edge;
use crate::cluster::printed::given;
use crate::cluster::{Cluster, Known, Relation};
use crate::model::ObjectRef;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EndpointSlice {
    pub addresses: Vec<String>,
    pub has_ready_address: Option<bool>,
}

impl Typed for EndpointSlice {
    const KINDS: &[&str] = &["EndpointSlice"];

    /// An endpoint that does not say whether it is ready counts as ready.
    fn read(format: Format<'_>) -> Self {
        let listed = |text: &str| {
            let words = text.split([',', ' ']).filter(|word| word.parse::<std::net::IpAddr>().is_ok());
            words.map(str::to_owned).collect::<Vec<_>>()
        };
        match format {
            Format::Document(item) => {
                let endpoints = item.list("endpoints");
                let is_ready = |endpoint: &Value| endpoint.at("conditions").at("ready") != false;
                Self {
                    addresses: endpoints.iter().flat_map(|endpoint| endpoint.strings("addresses")).collect(),
                    has_ready_address: Some(endpoints.iter().any(is_ready)),
                }
            }
            Format::Description(lines) => {
                let under = |key| lines.pairs("Endpoints").filter(move |(name, _)| *name == key).map(|pair| pair.1);
                Self {
                    addresses: under("- Addresses").flat_map(listed).collect(),
                    has_ready_address: lines.get("Endpoints").map(|_| under("Ready").any(|ready| ready != "false")),
                }
            }
            // A table lists the addresses that are not ready too.
            Format::Row(row) => Self {
                addresses: row.lines("ENDPOINTS").flat_map(listed).collect(),
                has_ready_address: row.get("ENDPOINTS").filter(|cell| given(cell).is_none()).map(|_| false),
            },
        }
    }

    fn merge(self, later: Self, fuller: Fuller) -> Self {
        let addresses = if fuller == Fuller::Earlier { self.addresses } else { later.addresses };
        Self { addresses, has_ready_address: later.has_ready_address.or(self.has_ready_address) }
    }

    fn edges(&self, own: &Known, _: &Cluster) -> Vec<Edge> {
        let name = match own.labels.as_ref() {
            Some(labels) => labels.get("kubernetes.io/service-name").map(String::as_str),
            None => own.id.name.rsplit_once('-').map(|(stem, _)| stem),
        };
        let service = name.map(|name| ObjectRef::new("Service", own.id.namespace.as_deref(), name));
        service.map(|service| Edge::new(Relation::RoutesTo, service)).into_iter().collect()
    }
}
