//! `logtriage [PATH]...`: scans files, folders, archives and standard input.

use std::mem::ManuallyDrop;

use anyhow::Result;

use crate::args::Args;
use crate::exit_code::FAILURE;
use crate::triage::{Triage, scan_options};
use crate::{inputs, show_command};

pub fn run(args: &Args) -> Result<u8> {
    let inputs = inputs::of(&args.paths)?;
    let mut options = scan_options(&args.common);
    options.follow = args.follow;
    if args.follow {
        // Each file is held open, and shells allow as few as 256. If this fails, the coverage names the files left out.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
    }
    let command = show_command::for_paths(&args.paths, &args.common, &options);
    // Exiting frees the signatures much faster than dropping them does.
    let mut triage = ManuallyDrop::new(Triage::prepare_for(&args.paths, &args.common, options)?);
    triage.show_command = Some(command);
    let report = triage.scan(inputs)?;
    if inputs::are_unreadable(&args.paths, &report.coverage, triage.interruption.exit_code().is_some()) {
        return Ok(FAILURE);
    }
    triage.finish(&report)
}
