//! Finds which signature explains a record.

mod index;
mod knowledge;
mod literal_set;
mod matcher;
mod prefilter;
mod reading;
mod routine;
mod shape;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use index::{Index, Recovers};
pub(crate) use knowledge::Knowledge;
pub(crate) use matcher::{Matcher, Verdict};
pub(crate) use reading::Hit;
pub(crate) use routine::Routine;
pub(crate) use shape::Shape;
pub(crate) use values::Values;
