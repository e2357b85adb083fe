//! `logtriage show`: the lines of one incident.

use std::io;
use std::path::Path;

use anyhow::{Result, ensure};
use logtriage::{ExcerptOptions, Input};

use crate::args::{Common, Output, ShowArgs};
use crate::exit_code::{CLEAN, INCOMPLETE};
use crate::triage::{Triage, scan_options};
use crate::{inputs, output, pager};

pub fn run(common: &Common, args: &ShowArgs) -> Result<u8> {
    let incident = &args.incident;
    let is_path = args.paths.is_empty() && incident.contains(['.', '/']) && Path::new(incident).exists();
    ensure!(!is_path, "name the incident before the path, as in: logtriage show 1 {incident}");
    let mut wanted = ExcerptOptions::new(incident);
    (wanted.context, wanted.symptoms) = (args.context.into(), !args.no_symptoms);
    let inputs = inputs::of(&args.paths)?;
    show(&Triage::prepare_for(&args.paths, common, scan_options(common))?, inputs, &wanted)
}

/// Prints the lines, and returns the exit code.
pub fn show(triage: &Triage<'_>, inputs: Vec<Input>, wanted: &ExcerptOptions) -> Result<u8> {
    ensure!(triage.common.output != Output::Junit, "-o junit is for reports only");
    let excerpt = triage
        .explore(|signatures, options, monitor| logtriage::excerpt(signatures, inputs, options, wanted, monitor))?;
    let code =
        triage.interruption.exit_code().unwrap_or(if excerpt.heading.gaps.is_empty() { CLEAN } else { INCOMPLETE });
    pager::page(|out| logtriage::render_excerpt(excerpt, &output::render_options(triage.common, &io::stdout()), out))?;
    Ok(code)
}
