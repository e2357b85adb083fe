//! The command line. The exit codes are in `docs/cli.md`.

mod args;
mod baseline;
mod collecting;
mod commands;
mod exit_code;
mod inputs;
mod interruption;
mod mcp;
mod monitor;
mod output;
mod pager;
mod settings;
mod show_command;
mod signature_files;
mod store_access;
mod triage;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use args::Args;

/// Workers allocate what the collecting thread frees, which makes the system's allocator take locks.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Freed pages wait a few times this long to go back to the system. The default second lets them pile up by tens of MiB.
const PURGE_DELAY_MS: std::ffi::c_long = 3;

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    let args = match Args::from_arg_matches(&Args::command().get_matches_from(args::command_line())) {
        Ok(args) => args,
        Err(error) => error.exit(),
    };
    ExitCode::from(commands::run(&args).unwrap_or_else(|error| {
        output::complain(&format!("{error:#}"));
        exit_code::FAILURE
    }))
}
