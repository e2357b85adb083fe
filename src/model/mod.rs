//! What the stages hand to each other.

pub(crate) mod excerpt;
pub(crate) mod history;
pub(crate) mod ignore;
pub(crate) mod object;
pub(crate) mod record;
pub(crate) mod report;
pub(crate) mod severity;
pub(crate) mod store;
pub(crate) mod time;

pub(crate) use object::ObjectRef;
pub(crate) use record::{Age, Level, Location, Origin, Record, RecordKind};
pub(crate) use time::{Stamp, Timestamp};
