//! The objects that the input shows, how they relate, and how they are now.
//!
//! A scan fills an [`Inventory`]. A report builds one [`Cluster`] from it, and asks that.

mod health;
pub(crate) mod index;
mod inventory;
mod labels;
pub(crate) mod names;
pub(crate) mod object;
mod postings;
mod queries;
pub(crate) mod relations;
mod sightings;

pub(crate) use index::Cluster;
pub(crate) use inventory::{Inventory, Listing, Scope};
pub(crate) use object::Health;
