//! `logtriage mcp`: serves tools to a chat assistant over standard input and output.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::args::Common;
use crate::exit_code::CLEAN;
use crate::mcp::{self, Roots, Tools};

pub fn run(common: &Common, roots: &[PathBuf]) -> Result<u8> {
    ensure!(!common.no_redact, "mcp always masks secrets, so it does not take --no-redact");
    ensure!(common.baseline.is_none(), "mcp does not take --baseline");
    mcp::serve(&Tools { common, roots: Roots::new(roots)? })?;
    Ok(CLEAN)
}
