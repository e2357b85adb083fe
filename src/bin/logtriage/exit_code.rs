//! The exit codes, which `docs/cli.md` explains. A signal gives 128 plus its number.

pub const CLEAN: u8 = 0;
pub const INCIDENT: u8 = 1;
/// No report was made.
pub const FAILURE: u8 = 2;
pub const INCOMPLETE: u8 = 3;
