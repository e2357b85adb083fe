//! A HorizontalPodAutoscaler.

use serde_json::Value;

use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::model::{ObjectRef, Stamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Autoscaler {
    /// What it scales, without its namespace.
    pub target: Option<ObjectRef>,
    pub min: Option<u64>,
    pub max: Option<u64>,
    pub replicas: Option<u64>,
    pub metrics: Vec<Metric>,
    /// Whether its ScalingLimited condition says that it wants more than its maximum, and since when.
    pub is_capped: Option<bool>,
    pub capped_since: Option<Stamp>,
}

/// The values are quantities or percentages, as written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Metric {
    /// Empty where a table leaves it out.
    pub name: String,
    pub current: String,
    pub target: String,
}

impl Metric {
    /// `cpu: 190%/70%` or `500m/10 (avg)` in a table, and `resource cpu on pods (...):  190% (190m) / 70%` described.
    fn parse(text: &str) -> Option<Self> {
        let (label, values) = text.rsplit_once(':').unwrap_or(("", text));
        let (current, target) = values.split_once('/')?;
        let first_word =
            |text: &str| text.split_ascii_whitespace().next().map(|word| word.trim_matches('"').to_owned());
        let name = first_word(label.trim_start_matches("resource ")).unwrap_or_default();
        Some(Self { name, current: first_word(current)?, target: first_word(target)? })
    }

    /// Its name and what it measures, in `spec.metrics` or `status.currentMetrics`.
    fn source(metric: &Value) -> Option<(&str, &Value)> {
        let keys = ["resource", "containerResource", "pods", "object", "external"];
        let source = keys.into_iter().find_map(|key| metric.get(key))?;
        Some((source.get("metric").unwrap_or(source).text("name"), source))
    }

    fn all_in(spec: &Value, status: &Value) -> Vec<Self> {
        let of_v2 = spec.list("metrics").iter().filter_map(Self::source).filter_map(|(name, wanted)| {
            let (_, measured) =
                status.list("currentMetrics").iter().filter_map(Self::source).find(|it| it.0 == name)?;
            let units = [("averageUtilization", "%"), ("averageValue", ""), ("value", "")];
            let (key, unit) = units.into_iter().find(|(key, _)| wanted.at("target").has(key))?;
            let (current, target) = (measured.at("current").scalar(key)?, wanted.at("target").scalar(key)?);
            Some(Self { name: name.to_owned(), current: current + unit, target: target + unit })
        });
        let of_v1 = status.scalar("currentCPUUtilizationPercentage").zip(spec.scalar("targetCPUUtilizationPercentage"));
        let of_v1 =
            of_v1.map(|(current, target)| Self { name: "cpu".into(), current: current + "%", target: target + "%" });
        of_v2.chain(of_v1).collect()
    }
}

impl Typed for Autoscaler {
    const KINDS: &[&str] = &["HorizontalPodAutoscaler"];

    /// The condition is added by the reader, which has it in one form for every format.
    fn read(format: Format<'_>) -> Self {
        let target = |text: &str| text.split_once('/').map(|(kind, name)| ObjectRef::new(kind, None, name));
        match format {
            Format::Document(item) => {
                let (spec, status) = (item.at("spec"), item.at("status"));
                Self {
                    target: spec.reference("scaleTargetRef", spec.at("scaleTargetRef").text("kind")),
                    min: spec.number("minReplicas"),
                    max: spec.number("maxReplicas"),
                    replicas: status.number("currentReplicas"),
                    metrics: Metric::all_in(spec, status),
                    ..Self::default()
                }
            }
            Format::Description(lines) => {
                // `Deployment pods:  4 current / 4 desired`
                let pods = lines.iter().find(|(key, _)| key.ends_with(" pods"));
                Self {
                    target: lines.get("Reference").and_then(target),
                    min: lines.number("Min replicas"),
                    max: lines.number("Max replicas"),
                    replicas: pods.and_then(|(_, counts)| counts.split(' ').next()?.parse().ok()),
                    metrics: lines.lines("Metrics").skip(1).filter_map(Metric::parse).collect(),
                    ..Self::default()
                }
            }
            Format::Row(row) => Self {
                target: row.get("REFERENCE").and_then(target),
                min: row.number("MINPODS"),
                max: row.number("MAXPODS"),
                replicas: row.number("REPLICAS"),
                metrics: row.lines("TARGETS").flat_map(|cell| cell.split(',')).filter_map(Metric::parse).collect(),
                ..Self::default()
            },
        }
    }

    fn merge(self, later: Self, _: Fuller) -> Self {
        Self {
            target: later.target.or(self.target),
            min: later.min.or(self.min),
            max: later.max.or(self.max),
            replicas: later.replicas.or(self.replicas),
            metrics: if later.metrics.is_empty() { self.metrics } else { later.metrics },
            is_capped: later.is_capped.or(self.is_capped),
            capped_since: later.capped_since.or(self.capped_since),
        }
    }
}
