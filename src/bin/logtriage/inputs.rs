//! Turns the paths on the command line into inputs.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use logtriage::{Coverage, Input};

use crate::args::EXAMPLES;
use crate::output;

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// With no path, standard input.
pub fn of(paths: &[PathBuf]) -> Result<Vec<Input>> {
    if paths.is_empty() && io::stdin().is_terminal() {
        bail!(
            "nothing to read: pipe logs in, or name a file (\"-\" waits for a paste)\n\n{EXAMPLES}\n\nlogtriage --help lists the options."
        );
    }
    let mut inputs: Vec<_> = paths.iter().filter(|path| !is_stdin(path)).cloned().map(Input::Path).collect();
    if inputs.len() < paths.len().max(1) {
        inputs.push(Input::Reader { name: "-".to_owned(), reader: Box::new(io::stdin()) });
    }
    Ok(inputs)
}

/// Complains of each argument that could not be read. Returns whether nothing at all could, unless `was_stopped`.
pub fn are_unreadable(paths: &[PathBuf], coverage: &Coverage, was_stopped: bool) -> bool {
    let gaps = coverage.skipped.iter().filter(|skipped| skipped.incomplete);
    let has_failed = coverage.files == 0 && gaps.clone().next().is_some() && !was_stopped;
    for gap in gaps.filter(|gap| has_failed || paths.iter().any(|path| path == Path::new(&gap.source))) {
        output::complain(&format!("{}: {}", gap.source, gap.reason));
    }
    has_failed
}
