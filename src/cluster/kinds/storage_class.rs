//! How the claims of a class get their volumes.

use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StorageClass {
    pub provisioner: Option<String>,
    /// Whether it binds a claim before any pod mounts it.
    pub binds_at_once: Option<bool>,
}

impl Typed for StorageClass {
    const KINDS: &[&str] = &["StorageClass"];

    fn read(format: Format<'_>) -> Self {
        let (provisioner, mode) = match format {
            Format::Document(item) => (item.scalar("provisioner"), item.scalar("volumeBindingMode")),
            Format::Description(lines) => (lines.text("Provisioner"), lines.text("VolumeBindingMode")),
            Format::Row(row) => (row.text("PROVISIONER"), row.text("VOLUMEBINDINGMODE")),
        };
        Self { provisioner, binds_at_once: mode.map(|mode| mode == "Immediate") }
    }

    fn merge(self, later: Self, _: Fuller) -> Self {
        Self {
            provisioner: later.provisioner.or(self.provisioner),
            binds_at_once: later.binds_at_once.or(self.binds_at_once),
        }
    }
}
