//! Admission webhooks that fail closed, and have nothing behind them.

use super::{Fault, list};
use crate::cluster::kinds::webhooks::{self, Webhook};
use crate::cluster::{Basis, Cluster, Known};
use crate::model::ObjectRef;

/// A pod younger than this may simply be starting.
const SECONDS_TO_START: u64 = 120;

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    let configurations = webhooks::KINDS.iter().flat_map(|kind| cluster.all(kind));
    let all = configurations.flat_map(|known| known.webhooks().0.iter().map(move |webhook| (known, webhook)));
    let blocking = all.filter(|(_, webhook)| webhook.fails_closed && !webhook.resources.is_empty());
    blocking.filter_map(|(configuration, webhook)| unserved(cluster, configuration, webhook)).collect()
}

fn unserved<'a>(cluster: &Cluster, configuration: &'a Known, webhook: &Webhook) -> Option<Fault<'a>> {
    let (problem, is_sure) = match cluster.find(&webhook.service) {
        Some(service) => {
            let has_none =
                cluster.has_endpoints(service).map_or_else(|| cluster.is_scaled_to_zero(service), |has| !has);
            let is_starting = |pod: &Known| cluster.age_of(pod).is_some_and(|age| age < SECONDS_TO_START);
            has_none.then(|| ("has no ready endpoints", !cluster.selected(service).any(is_starting)))?
        }
        None => {
            let namespace = ObjectRef::new("Namespace", None, webhook.service.namespace.as_deref()?);
            let absence = cluster.absence(&webhook.service).max(cluster.absence(&namespace))?;
            // What an uninstalled operator leaves behind for its own kinds is in nobody's way.
            ("does not exist", absence == Basis::Stated && webhook.covers_built_ins)
        }
    };
    let field = format!("webhook {}", webhook.name);
    let shown = format!("failurePolicy Fail, service {}", webhook.service.name);
    let fault = Fault::new(configuration, "webhook-unserved", &field, shown).affecting(Some(&webhook.service));
    let fault = fault.with("webhook", &webhook.name).with("service", &webhook.service.name).with("problem", problem);
    let fault =
        fault.with("configuration", format!("{}/{}", configuration.id.kind.to_lowercase(), configuration.id.name));
    let resources =
        webhook.resources.iter().map(|name| if name.starts_with('*') { "all that it covers" } else { name });
    Some(fault.with("resources", list(resources)).confirmed_if(is_sure))
}
