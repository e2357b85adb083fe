//! Finds which signature explains a record.

mod index;
mod literal_set;
mod matcher;
mod prefilter;
#[cfg(test)]
mod tests;
mod values;
mod verdict;

pub(crate) use index::{Index, Recovers};
pub(crate) use matcher::Matcher;
pub(crate) use values::Values;
pub(crate) use verdict::{Hit, Verdict};
