//! `signatures check` and `signatures new`. They run examples through a whole scan, so they sit above `scan/`.

mod check;
mod draft;

pub use check::{Check, check_signatures, check_signatures_alone};
pub use draft::draft_signature;
