//! `logtriage [PATH]...`: scans files, folders, archives and standard input.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::path::Path;

use anyhow::{Result, bail};
use logtriage::Input;

use crate::args::{Args, EXAMPLES};
use crate::exit_code::FAILURE;
use crate::output;
use crate::triage::{Triage, scan_options};

pub fn run(args: &Args) -> Result<u8> {
    if args.paths.is_empty() && io::stdin().is_terminal() {
        bail!(
            "nothing to read: pipe logs in, or name a file (\"-\" waits for a paste)\n\n{EXAMPLES}\n\nlogtriage --help lists the options."
        );
    }
    let is_stdin = |path: &Path| path == Path::new("-");
    let mut inputs: Vec<_> = args.paths.iter().filter(|path| !is_stdin(path)).cloned().map(Input::Path).collect();
    if inputs.len() < args.paths.len().max(1) {
        inputs.push(Input::Reader { name: "-".to_owned(), reader: Box::new(io::stdin()) });
    }
    let mut options = scan_options(&args.common);
    options.follow = args.follow;
    if args.follow {
        // Each file is held open, and shells allow as few as 256. If this fails, the coverage names the files left out.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
    }
    // Exiting frees the signatures much faster than dropping them does.
    let triage = ManuallyDrop::new(Triage::prepare(&args.common, options)?);
    let report = triage.scan(inputs)?;

    let is_argument = |source: &str| args.paths.iter().any(|path| path == Path::new(source));
    for skipped in report.coverage.skipped.iter().filter(|skipped| skipped.incomplete && is_argument(&skipped.source)) {
        output::complain(&format!("{}: {}", skipped.source, skipped.reason));
    }
    if report.coverage.files == 0
        && report.coverage.skipped.iter().any(|skipped| skipped.incomplete)
        && triage.interruption.exit_code().is_none()
    {
        let unreported =
            report.coverage.skipped.iter().filter(|skipped| skipped.incomplete && !is_argument(&skipped.source));
        unreported.for_each(|skipped| output::complain(&format!("{}: {}", skipped.source, skipped.reason)));
        return Ok(FAILURE);
    }
    triage.finish(&report)
}
