//! `logtriage completions`.

use anyhow::Result;
use clap::CommandFactory;

use crate::args::Args;
use crate::{exit_code, output};

pub fn run(shell: clap_complete::Shell) -> Result<u8> {
    // The generator panics on a failed write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "logtriage", &mut script);
    output::print(|out| out.write_all(&script))?;
    Ok(exit_code::CLEAN)
}
