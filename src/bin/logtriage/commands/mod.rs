//! One file for each subcommand. Each returns the exit code.

mod cluster;
mod completions;
mod explain;
mod man;
mod scan;
mod signatures;

use anyhow::Result;

use crate::args::{Args, Command};

pub fn run(args: &Args) -> Result<u8> {
    match &args.command {
        None => scan::run(args),
        Some(Command::Cluster(cluster)) => cluster::run(&args.common, cluster),
        Some(Command::Explain { id }) => explain::run(&args.common, id),
        Some(Command::Signatures(command)) => signatures::run(&args.common, command),
        Some(Command::Completions { shell }) => completions::run(*shell),
        Some(Command::Man) => man::run(),
    }
}
