//! Finds which signature explains a record.

mod index;
mod literal_set;
mod matcher;
mod prefilter;
mod signatures;
#[cfg(test)]
mod tests;
mod values;
mod verdict;

pub(crate) use index::{Index, Recovers};
pub(crate) use matcher::Matcher;
pub use signatures::{LoadError, SignatureInfo, Signatures};
pub(crate) use values::Values;
pub(crate) use verdict::{Hit, Verdict};
