//! Pages long output on a terminal.

use std::env;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use crate::output;

/// What a shell exits with if it cannot find the program.
const NOT_FOUND: i32 = 127;

/// Writes to the pager, or to standard output if that is no terminal or there is no pager.
pub fn page(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let Some(mut pager) = start() else { return output::print(write) };
    let mut out = BufWriter::new(pager.stdin.take().context("cannot write to the pager")?);
    let written = write(&mut out).and_then(|()| out.flush());
    drop(out);
    let status = pager.wait().context("cannot wait for the pager")?;
    anyhow::ensure!(status.code() != Some(NOT_FOUND), "cannot run PAGER; set it to nothing for no pager");
    match written {
        // The user left before the end.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to the pager"),
    }
}

fn start() -> Option<Child> {
    if !io::stdout().is_terminal() || env::var_os("TERM").is_some_and(|term| term == "dumb") {
        return None;
    }
    let (program, args) = match env::var_os("PAGER") {
        Some(pager) if pager.is_empty() => return None,
        Some(pager) if cfg!(windows) => ("cmd", vec!["/C".into(), pager]),
        Some(pager) => ("sh", vec!["-c".into(), pager]),
        None => ("less", vec!["-FRX".into()]),
    };
    // As git does, so that PAGER=less shows colours.
    let less = env::var_os("LESS").unwrap_or_else(|| "FRX".into());
    Command::new(program).args(args).env("LESS", less).stdin(Stdio::piped()).spawn().ok()
}
