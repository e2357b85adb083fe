//! The main job: scan, print the report, and choose the exit code.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::path::Path;

use anyhow::{Context, Result, bail};
use logtriage::{Change, Input, Report, ScanOptions};

use crate::args::{Args, Common, EXAMPLES};
use crate::monitor::{Interruption, Monitor};
use crate::{FAILURE, baseline, output, signatures};

const CLEAN: u8 = 0;
const INCIDENT: u8 = 1;
const INCOMPLETE: u8 = 3;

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

pub fn scan_options(common: &Common) -> ScanOptions {
    let mut options = ScanOptions::default();
    options.threads = common.threads;
    options.namespace.clone_from(&common.namespace);
    (options.since, options.until) = (common.since, common.until);
    options.min_severity = common.min_severity.into();
    options.ignore.clone_from(&common.ignore);
    (options.redact, options.anonymize) = (!common.no_redact, common.anonymize);
    options
}

/// A scan that is ready to run: whatever can fail before reading has been tried.
pub struct Triage<'a> {
    common: &'a Common,
    signatures: logtriage::Signatures,
    options: ScanOptions,
    pub interruption: Interruption,
}

impl<'a> Triage<'a> {
    pub fn prepare(common: &'a Common, mut options: ScanOptions) -> Result<Self> {
        anyhow::ensure!(!options.has_empty_time_range(), "--since is later than --until, so no time is left");
        let signatures = signatures::load(common)?;
        signatures::warn_of_unknown(&signatures, &common.ignore);
        let interruption = Interruption::watch()?;
        if let Some(path) = &common.baseline {
            let mut monitor = Monitor::new(common, interruption.clone()).without_events();
            let baseline = baseline::load(path, &signatures, &options, &mut monitor);
            options.baseline = Some(baseline.with_context(|| format!("baseline {}", path.display()))?);
        }
        Ok(Self { common, signatures, options, interruption })
    }

    pub fn scan(&self, inputs: Vec<Input>) -> Result<Report> {
        let mut monitor = Monitor::new(self.common, self.interruption.clone());
        logtriage::scan(&self.signatures, inputs, &self.options, &mut monitor).context("cannot scan")
    }

    /// Prints the report, and returns the exit code.
    pub fn finish(&self, report: &Report) -> Result<u8> {
        output::print(|out| logtriage::render(report, &output::render_options(self.common, &io::stdout()), out))?;
        let mut counted =
            report.incidents.iter().filter(|incident| incident.is_open() && incident.change != Some(Change::Same));
        Ok(match self.interruption.exit_code() {
            Some(code) => code,
            None if counted.any(|incident| self.common.fail_on.is_reached_by(incident.severity)) => INCIDENT,
            None if report.coverage.is_complete() => CLEAN,
            None => INCOMPLETE,
        })
    }
}
