//! A PersistentVolume, and the terms on which it is matched with a claim.

use serde_json::Value;

use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::cluster::printed::{given, reference};
use crate::model::ObjectRef;

/// What a volume offers, or a claim asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Storage {
    /// Empty for "no class".
    pub class: Option<String>,
    pub size: Option<String>,
    /// In their short form, such as `RWO`.
    pub access_modes: Option<Vec<String>>,
}

pub(super) fn access_modes<'a>(modes: impl Iterator<Item = &'a str>) -> Option<Vec<String>> {
    let short = |mode| match mode {
        "ReadWriteOnce" => "RWO",
        "ReadOnlyMany" => "ROX",
        "ReadWriteMany" => "RWX",
        "ReadWriteOncePod" => "RWOP",
        short => short,
    };
    let modes: Vec<_> = modes.filter_map(|mode| given(mode.trim())).map(|mode| short(mode).to_owned()).collect();
    Some(modes).filter(|modes| !modes.is_empty())
}

impl Storage {
    pub(super) fn read(format: Format<'_>) -> Self {
        let (printed, [class, size, modes]) = match format {
            Format::Document(item) => return Self::from_spec(item.at("spec")),
            Format::Description(lines) => (lines, ["StorageClass", "Capacity", "Access Modes"]),
            Format::Row(row) => (row, ["STORAGECLASS", "CAPACITY", "ACCESS MODES"]),
        };
        Self {
            class: printed.get(class).map(|class| given(class).unwrap_or_default().to_owned()),
            // A pending claim that names its volume is printed with a capacity of 0.
            size: printed.text(size).filter(|size| size != "0"),
            access_modes: printed.get(modes).and_then(|modes| access_modes(modes.split(','))),
        }
    }

    fn from_spec(spec: &Value) -> Self {
        Self {
            class: Some(spec.text("storageClassName").to_owned()),
            size: spec.at("capacity").scalar("storage").or(spec.at("resources").at("requests").scalar("storage")),
            access_modes: access_modes(spec.list("accessModes").iter().filter_map(Value::as_str)),
        }
    }

    pub(super) fn merge(self, later: Self, fuller: Fuller) -> Self {
        Self {
            class: later.class.or(self.class),
            size: fuller.pick(self.size, later.size),
            access_modes: fuller.pick(self.access_modes, later.access_modes),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Volume {
    pub storage: Storage,
    /// The claim that it is bound to or reserved for.
    pub claim: Option<ObjectRef>,
}

impl Typed for Volume {
    const KINDS: &[&str] = &["PersistentVolume"];

    fn read(format: Format<'_>) -> Self {
        const CLAIM: &str = "PersistentVolumeClaim";
        let claim = match format {
            Format::Document(item) => item.at("spec").reference("claimRef", CLAIM),
            Format::Description(lines) => lines.get("Claim").and_then(|text| reference(CLAIM, text)),
            Format::Row(row) => row.get("CLAIM").and_then(|text| reference(CLAIM, text)),
        };
        Self { storage: Storage::read(format), claim }
    }

    fn merge(self, later: Self, fuller: Fuller) -> Self {
        Self { storage: self.storage.merge(later.storage, fuller), claim: later.claim.or(self.claim) }
    }
}
