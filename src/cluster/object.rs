//! What the input says about one object, whatever its kind. `None` means that it does not say.

use std::ops::Deref;
use std::sync::Arc;

use super::Labels;
use super::kinds::{Fuller, Kind};
use crate::model::{Location, ObjectRef, Stamp};

/// An object's present state, as far as the input shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Health {
    #[default]
    Unknown,
    /// Ready, Available or Bound.
    Ready,
    NotReady,
    /// A pod, container or Job that succeeded, or whose work a later run has done.
    Finished,
    /// Absent from a list that is known to be complete.
    Gone,
}

/// Why a custom resource may be unready with nothing wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lull {
    Suspended,
    /// Its controller is at work on it.
    Progressing,
}

/// How much of an object a format shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    #[default]
    Row,
    Description,
    Document,
}

/// The order of the fields decides between sources that disagree, so `at` comes last.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Object {
    pub detail: Detail,
    pub health: Health,
    /// When its health last changed.
    pub since: Option<Stamp>,
    pub lull: Option<Lull>,
    /// The STATUS column or phase.
    pub status: Option<String>,
    /// Seconds from its creation to the capture.
    pub age: Option<u64>,
    pub created: Option<Stamp>,
    pub owner: Option<ObjectRef>,
    pub labels: Option<Labels>,
    pub kind: Kind,
    pub at: Location,
}

impl Object {
    pub fn has_status(&self, status: &str) -> bool {
        self.status.as_deref() == Some(status)
    }

    /// Takes the state from `later`, and the rest from whichever shows more.
    pub fn update(&mut self, later: Self) {
        let earlier = std::mem::take(self);
        let fuller = if later.detail < earlier.detail { Fuller::Earlier } else { Fuller::Later };
        let health = if later.health == Health::Unknown { earlier.health } else { later.health };
        *self = Self {
            detail: earlier.detail.max(later.detail),
            health,
            since: later.since.or(earlier.since.filter(|_| earlier.health == health)),
            lull: later.lull.or(earlier.lull.filter(|_| earlier.health == health && fuller == Fuller::Earlier)),
            status: later.status.or(earlier.status),
            age: later.age.or(earlier.age),
            created: later.created.or(earlier.created),
            owner: later.owner.or(earlier.owner),
            labels: fuller.pick(earlier.labels, later.labels),
            kind: earlier.kind.merge(later.kind, fuller),
            at: if fuller == Fuller::Earlier { earlier.at } else { later.at },
        };
    }
}

/// An object with all that every source says about it.
#[derive(Clone, Debug)]
pub(crate) struct Known {
    pub id: ObjectRef,
    pub(super) object: Arc<Object>,
}

impl Deref for Known {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}
