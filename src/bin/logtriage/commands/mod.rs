//! One file for each subcommand. Each returns the exit code.

mod cluster;
mod completions;
mod explain;
mod man;
mod mcp;
mod query;
mod scan;
mod show;
mod signatures;
mod timeline;
mod view;

use anyhow::Result;

use crate::args::{Args, Command};

pub fn run(args: &Args) -> Result<u8> {
    match &args.command {
        None => scan::run(args),
        Some(Command::Cluster(cluster)) => cluster::run(&args.common, cluster),
        Some(Command::Query(query)) => query::run(&args.common, query),
        Some(Command::Show(show)) => show::run(&args.common, show),
        Some(Command::Timeline { paths }) => timeline::run(&args.common, paths),
        Some(Command::Mcp { roots }) => mcp::run(&args.common, roots),
        Some(Command::Explain { id }) => explain::run(&args.common, id),
        Some(Command::Signatures(command)) => signatures::run(&args.common, command),
        Some(Command::Completions { shell }) => completions::run(*shell),
        Some(Command::Man) => man::run(),
    }
}
