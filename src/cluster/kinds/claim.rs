//! A PersistentVolumeClaim.

use super::volume::Storage;
use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::cluster::graph::Edge;
use crate::cluster::{Cluster, Known, Labels, Relation};
use crate::model::ObjectRef;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Claim {
    pub storage: Storage,
    pub selector: Option<Labels>,
    /// The volume that it is bound to, or asks for by name.
    pub volume: Option<String>,
}

impl Typed for Claim {
    const KINDS: &[&str] = &["PersistentVolumeClaim"];

    fn read(format: Format<'_>) -> Self {
        let (volume, selector) = match format {
            Format::Document(item) => {
                let spec = item.at("spec");
                (spec.scalar("volumeName"), Some(spec.at("selector").map("matchLabels")))
            }
            Format::Description(lines) => (lines.text("Volume"), None),
            Format::Row(row) => (row.text("VOLUME"), None),
        };
        Self { storage: Storage::read(format), selector, volume }
    }

    fn merge(self, later: Self, fuller: Fuller) -> Self {
        Self {
            storage: self.storage.merge(later.storage, fuller),
            selector: later.selector.or(self.selector),
            volume: later.volume.or(self.volume),
        }
    }

    fn edges(&self, _: &Known, _: &Cluster) -> Vec<Edge> {
        let volume = self.volume.iter().map(|name| ObjectRef::new("PersistentVolume", None, name));
        volume.map(|volume| Edge::new(Relation::Mounts, volume)).collect()
    }
}
