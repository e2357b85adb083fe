//! The objects that the input shows, how they depend on each other, and how they are now.
//!
//! A scan fills an [`Inventory`]. A report builds one [`Cluster`] from it, and asks that.

pub(crate) mod container;
pub(crate) mod fields;
mod graph;
mod health;
mod index;
mod inventory;
pub(crate) mod kinds;
mod labels;
mod lists;
pub(crate) mod names;
mod object;
mod outline;
pub(crate) mod pod_spec;
mod pods;
pub(crate) mod printed;
pub(crate) mod rollout;
pub(crate) mod selector;
mod services;
mod sightings;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use graph::{Basis, Relation};
pub(crate) use index::Cluster;
pub(crate) use inventory::{Clue, Inventory};
pub(crate) use labels::Labels;
pub(crate) use lists::{Form, Listing, Scope};
pub(crate) use object::{Detail, Health, Known, Lull, Object};
