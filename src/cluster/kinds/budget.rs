//! A PodDisruptionBudget.

use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::cluster::selector::Selector;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Budget {
    pub pods: Option<Selector>,
    /// How many of its pods may be evicted now.
    pub allowed: Option<u64>,
    /// How many must stay healthy, and how many there should be.
    pub needed: Option<u64>,
    pub expected: Option<u64>,
}

impl Typed for Budget {
    const KINDS: &[&str] = &["PodDisruptionBudget"];

    fn read(format: Format<'_>) -> Self {
        match format {
            Format::Document(item) => Self {
                pods: Selector::from_document(item.at("spec").at("selector")),
                allowed: item.at("status").number("disruptionsAllowed"),
                needed: item.at("status").number("desiredHealthy"),
                expected: item.at("status").number("expectedPods"),
            },
            Format::Description(lines) => Self {
                pods: lines.get("Selector").and_then(Selector::parse),
                allowed: lines.number("Allowed disruptions"),
                needed: lines.number("Desired"),
                expected: lines.number("Total"),
            },
            Format::Row(row) => Self {
                allowed: row.number("ALLOWED DISRUPTIONS"),
                needed: row.number("MIN AVAILABLE"),
                ..Self::default()
            },
        }
    }

    fn merge(self, later: Self, _: Fuller) -> Self {
        Self {
            pods: later.pods.or(self.pods),
            allowed: later.allowed.or(self.allowed),
            needed: later.needed.or(self.needed),
            expected: later.expected.or(self.expected),
        }
    }
}
