//! Autoscalers that want more replicas than they may have.

use super::{Fault, list, quantity};
use crate::cluster::kinds::autoscaler::Metric;
use crate::cluster::{Cluster, Known};
use crate::model::ObjectRef;

/// Kubernetes scales once a metric is this far above its target.
const TOLERANCE: f64 = 1.1;
/// Targets leave headroom, so a little above one nothing suffers.
const OVERLOAD: f64 = 1.25;
/// A shorter stay at the maximum is a peak.
const SECONDS_STUCK: u64 = 10 * 60;

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    cluster.all("HorizontalPodAutoscaler").iter().filter_map(|known| at_maximum(cluster, known)).collect()
}

/// The current value over the target.
fn load(metric: &Metric) -> Option<f64> {
    let amount = |text: &str| quantity::parse(text.trim_end_matches('%'));
    Some(amount(&metric.current)? / amount(&metric.target).filter(|target| *target > 0.0)?)
}

fn at_maximum<'a>(cluster: &Cluster, known: &'a Known) -> Option<Fault<'a>> {
    let autoscaler = known.autoscaler();
    let above = |limit: f64| autoscaler.metrics.iter().filter(move |metric| load(metric) > Some(limit));
    let max = autoscaler.max.filter(|max| autoscaler.replicas.is_none_or(|replicas| replicas >= *max))?;
    if !autoscaler.is_capped.unwrap_or_else(|| autoscaler.replicas.is_some() && above(TOLERANCE).next().is_some()) {
        return None;
    }
    // Runtimes keep the memory that they have taken, so it stays above its target with no load at all.
    let is_overloaded = autoscaler.metrics.is_empty() || above(OVERLOAD).any(|metric| metric.name != "memory");
    // In a paste, the condition's own time is the latest there is.
    let lasted = autoscaler.capped_since.and_then(|since| cluster.seconds_since(since)).filter(|seconds| *seconds > 0);
    let is_stuck = lasted.or(cluster.age_of(known)).is_none_or(|seconds| seconds >= SECONDS_STUCK);
    let is_pinned = autoscaler.min.unwrap_or(1) >= max;

    let in_words = |Metric { name, current, target }: &Metric| {
        format!("{} at {current} against a target of {target}", if name.is_empty() { "a metric" } else { name })
    };
    let target = autoscaler.target.as_ref().map(|it| ObjectRef::new(&it.kind, known.id.namespace.as_deref(), &it.name));
    let fault = Fault::new(known, "autoscaler-at-maximum", "spec.maxReplicas", max).affecting(target.as_ref());
    let fault =
        fault.with("autoscaler", &known.id.name).with("max", max).with("load", list(above(TOLERANCE).map(in_words)));
    Some(fault.confirmed_if(is_overloaded && is_stuck && !is_pinned))
}
