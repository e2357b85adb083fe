//! A node, as the scheduler sees it.

use super::{Format, Fuller, Typed};
use crate::cluster::Labels;
use crate::cluster::fields::Fields;
use crate::cluster::pod_spec::Taint;

const CONTROL_PLANE_ROLES: [&str; 3] = ["control-plane", "controlplane", "master"];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Node {
    pub is_cordoned: Option<bool>,
    pub is_control_plane: Option<bool>,
    pub taints: Option<Vec<Taint>>,
    /// Quantities by resource name.
    pub allocatable: Option<Labels>,
}

impl Node {
    /// From the STATUS and ROLES columns.
    pub fn from_cells(status: Option<&str>, roles: Option<&str>) -> Self {
        Self {
            is_cordoned: status.map(|status| status.contains("SchedulingDisabled")),
            is_control_plane: roles.map(|roles| roles.split(',').any(|role| CONTROL_PLANE_ROLES.contains(&role))),
            ..Self::default()
        }
    }
}

impl Typed for Node {
    const KINDS: &[&str] = &["Node"];

    fn read(format: Format<'_>) -> Self {
        match format {
            Format::Document(item) => {
                let (spec, labels) = (item.at("spec"), item.at("metadata").at("labels"));
                let has_role = |role: &&str| labels.has(&format!("node-role.kubernetes.io/{role}"));
                Self {
                    is_cordoned: Some(spec.at("unschedulable") == true),
                    is_control_plane: Some(CONTROL_PLANE_ROLES.iter().any(has_role)),
                    taints: Some(spec.list("taints").iter().map(Taint::from_document).collect()),
                    allocatable: Some(item.at("status").map("allocatable")),
                }
            }
            Format::Description(lines) => {
                let amounts = lines.pairs("Allocatable").map(|(name, amount)| (name.to_owned(), amount.to_owned()));
                Self {
                    is_cordoned: lines.get("Unschedulable").map(|value| value == "true"),
                    taints: lines.get("Taints").map(|_| lines.lines("Taints").map(Taint::parse).collect()),
                    allocatable: lines.get("Allocatable").map(|_| amounts.collect()),
                    ..Self::from_cells(None, lines.get("Roles"))
                }
            }
            Format::Row(row) => Self::from_cells(row.get("STATUS"), row.get("ROLES")),
        }
    }

    fn merge(self, later: Self, _: Fuller) -> Self {
        Self {
            is_cordoned: later.is_cordoned.or(self.is_cordoned),
            is_control_plane: later.is_control_plane.or(self.is_control_plane),
            taints: later.taints.or(self.taints),
            allocatable: later.allocatable.or(self.allocatable),
        }
    }
}
