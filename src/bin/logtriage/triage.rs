//! What every command that scans shares: scan, print the report, and choose the exit code.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, bail, ensure};
use logtriage::{Change, FailOn, Input, Report, ScanOptions, ShowCommand, Signatures, StoreSettings};

use crate::args::Common;
use crate::exit_code::{CLEAN, INCIDENT, INCOMPLETE};
use crate::interruption::Interruption;
use crate::monitor::{Monitor, Status};
use crate::{baseline, output, settings, signature_files};

const POLL: Duration = Duration::from_millis(50);
/// A signal during reading asks for the diagnosis of what was read, which gets this long.
const WAIT_AFTER_READING: Duration = Duration::from_secs(20);
/// A signal during the diagnosis asks for that to end.
const WAIT_FOR_DIAGNOSIS: Duration = Duration::from_secs(2);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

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
    pub common: &'a Common,
    fail_on: FailOn,
    pub signatures: Signatures,
    pub stores: BTreeMap<&'static str, StoreSettings>,
    options: ScanOptions,
    /// What the text report ends each incident with.
    pub show_command: Option<ShowCommand>,
    pub interruption: Interruption,
}

impl<'a> Triage<'a> {
    /// For input that is collected, not named.
    pub fn prepare(common: &'a Common, options: ScanOptions) -> Result<Self> {
        Self::prepare_for(&[], common, options)
    }

    /// A settings file that lies in one of `paths` is not obeyed.
    pub fn prepare_for(paths: &[PathBuf], common: &'a Common, mut options: ScanOptions) -> Result<Self> {
        ensure!(!options.has_empty_time_range(), "--since is later than --until, so no time is left");
        let settings = settings::load(common, paths)?;
        let signatures = signature_files::load(common, &settings)?;
        signature_files::warn_of_unknown(&signatures, common, &settings);
        let fail_on = common.fail_on.map(FailOn::from).or(settings.fail_on).unwrap_or_default();
        options.ignores = settings.ignores;
        let interruption = Interruption::watch()?;
        if let Some(path) = &common.baseline {
            let monitor = Monitor::new(common, interruption.clone()).without_events();
            let baseline =
                baseline::load(path, &options, |input, options| scan(&signatures, vec![input], options, monitor));
            options.baseline = Some(baseline.with_context(|| format!("baseline {}", path.display()))?);
        }
        Ok(Self { common, fail_on, signatures, stores: settings.stores, options, show_command: None, interruption })
    }

    /// Takes what was collected as the baseline.
    pub fn compare_with(&mut self, earlier: Input) -> Result<()> {
        let monitor = Monitor::new(self.common, self.interruption.clone()).without_events();
        let scan = |input, options| scan(&self.signatures, vec![input], options, monitor);
        self.options.baseline = Some(baseline::of_logs(earlier, &self.options, scan)?);
        Ok(())
    }

    pub fn scan(&self, inputs: Vec<Input>) -> Result<Report> {
        scan(&self.signatures, inputs, self.options.clone(), Monitor::new(self.common, self.interruption.clone()))
    }

    /// Runs something that scans but gives no report, so it has progress and no live events.
    pub fn explore<T>(&self, work: impl FnOnce(&Signatures, &ScanOptions, &mut Monitor) -> T) -> T {
        let mut monitor = Monitor::new(self.common, self.interruption.clone()).without_events();
        let outcome = work(&self.signatures, &self.options, &mut monitor);
        monitor.status.clear_progress();
        outcome
    }

    /// Prints the report, and returns the exit code.
    pub fn finish(&self, report: &Report) -> Result<u8> {
        let mut options = output::render_options(self.common, &io::stdout());
        options.show_command.clone_from(&self.show_command);
        output::print(|out| logtriage::render(report, &options, out))?;
        let mut counted =
            report.incidents.iter().filter(|incident| incident.is_open() && incident.change != Some(Change::Same));
        Ok(match self.interruption.exit_code() {
            Some(code) => code,
            None if counted.any(|incident| self.fail_on.is_reached_by(incident.severity)) => INCIDENT,
            None if report.coverage.is_complete() => CLEAN,
            None => INCOMPLETE,
        })
    }
}

/// Scans on another thread, which can be left behind if a signal comes while it diagnoses.
fn scan(signatures: &Signatures, inputs: Vec<Input>, options: ScanOptions, mut monitor: Monitor) -> Result<Report> {
    let (signatures, status, interruption) = (signatures.clone(), monitor.status.clone(), monitor.interruption.clone());
    let (sender, outcome) = mpsc::channel();
    let work = move || sender.send(logtriage::scan(&signatures, inputs, &options, &mut monitor)).is_ok();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).context("cannot scan")?;
    let report = wait(&outcome, &status, || interruption.exit_code().is_some());
    status.clear_progress();
    report
}

fn wait(outcome: &Receiver<io::Result<Report>>, status: &Status, is_signalled: impl Fn() -> bool) -> Result<Report> {
    let mut signalled_at = None;
    loop {
        match outcome.recv_timeout(POLL) {
            Ok(report) => return report.context("cannot scan"),
            Err(RecvTimeoutError::Disconnected) => bail!("the scan ended early, which is a bug in logtriage"),
            Err(RecvTimeoutError::Timeout) => signalled_at = signalled_at.or(is_signalled().then(Instant::now)),
        }
        let patience = if status.is_stopping.load(Ordering::Relaxed) { WAIT_AFTER_READING } else { WAIT_FOR_DIAGNOSIS };
        if signalled_at.is_some_and(|at| at.elapsed() > patience) {
            return Ok(Report::abandoned(status.lines.load(Ordering::Relaxed)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_ends_the_wait_for_a_diagnosis_that_does_not_come() {
        let ((_scan, outcome), status) = (mpsc::channel(), Status::default());
        status.lines.store(12, Ordering::Relaxed);
        let coverage = wait(&outcome, &status, || true).unwrap().coverage;
        assert!(!coverage.is_complete() && coverage.skipped[0].reason.starts_with("stopped after 12 lines"));
    }
}
