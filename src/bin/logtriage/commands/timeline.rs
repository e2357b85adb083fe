//! `logtriage timeline`: what began, ended and changed, in order.

use std::io;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use logtriage::Input;

use crate::args::{Common, Output};
use crate::exit_code::{CLEAN, FAILURE, INCOMPLETE};
use crate::triage::{Triage, scan_options};
use crate::{inputs, output, pager};

pub fn run(common: &Common, paths: &[PathBuf]) -> Result<u8> {
    let inputs = inputs::of(paths)?;
    timeline(&Triage::prepare_for(paths, common, scan_options(common))?, inputs)
}

/// Prints the timeline, and returns the exit code.
pub fn timeline(triage: &Triage<'_>, inputs: Vec<Input>) -> Result<u8> {
    ensure!(triage.common.output != Output::Junit, "-o junit is for reports only");
    let history =
        triage.explore(|signatures, options, monitor| logtriage::history(signatures, inputs, options, monitor))?;
    let interrupted = triage.interruption.exit_code();
    if inputs::are_unreadable(&[], &history.coverage, interrupted.is_some()) {
        return Ok(FAILURE);
    }
    pager::page(|out| logtriage::render_history(&history, &output::render_options(triage.common, &io::stdout()), out))?;
    Ok(interrupted.unwrap_or(if history.coverage.is_complete() { CLEAN } else { INCOMPLETE }))
}
