//! The command line. The exit codes are in `docs/cli.md`.

mod args;
mod baseline;
mod cluster;
mod monitor;
mod output;
mod signatures;
mod triage;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches};

use args::{Args, Command};

/// Workers allocate what the collecting thread frees, which makes the system's allocator take locks.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Freed pages wait a few times this long to go back to the system. The default second lets them pile up by tens of MiB.
const PURGE_DELAY_MS: std::ffi::c_long = 3;

/// No report was made.
const FAILURE: u8 = 2;

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    let args = match Args::from_arg_matches(&Args::command().get_matches_from(cluster::command_line())) {
        Ok(args) => args,
        Err(error) => error.exit(),
    };
    ExitCode::from(run(&args).unwrap_or_else(|error| {
        output::complain(&format!("{error:#}"));
        FAILURE
    }))
}

fn run(args: &Args) -> Result<u8> {
    match &args.command {
        None => triage::run(args),
        Some(Command::Cluster(cluster)) => cluster::run(&args.common, cluster),
        Some(Command::Explain { id }) => signatures::explain(&args.common, id),
        Some(Command::Signatures(command)) => signatures::run(&args.common, command),
        Some(Command::Completions { shell }) => output::print(|out| {
            // The generator panics on a failed write, so it gets a buffer.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "logtriage", &mut script);
            out.write_all(&script)
        })
        .map(|()| 0),
        Some(Command::Man) => output::print(|out| clap_mangen::Man::new(Args::command()).render(out)).map(|()| 0),
    }
}
