//! What every stage of collecting shares: kubectl, the bundle, and running requests side by side.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::kubectl::{Call, Failure, Kubectl};
use super::options::ClusterOptions;
use crate::collect::bundle::{Bundle, Collected};
use crate::collect::observer::CollectObserver;
use crate::collect::parallel;
use crate::redact::Redactor;

/// The most kubectl processes at once.
const CONCURRENCY: usize = 8;
const ERRORS_FILE: &str = "kubectl-errors.txt";

pub(super) struct Session<'a> {
    pub options: &'a ClusterOptions,
    pub kubectl: Kubectl<'a>,
    pub bundle: Bundle,
    pub observer: &'a dyn CollectObserver,
    /// A set, so that the order in which calls end changes nothing.
    errors: Mutex<BTreeSet<String>>,
}

impl<'a> Session<'a> {
    pub fn new(options: &'a ClusterOptions, observer: &'a dyn CollectObserver) -> Result<Self> {
        let kubectl = Kubectl::new(options, observer);
        Ok(Self { options, kubectl, bundle: Bundle::new()?, observer, errors: Mutex::default() })
    }

    pub fn in_scope(&self, call: Call) -> Call {
        let ClusterOptions { namespace, all_namespaces, .. } = self.options;
        call.optional("namespace", namespace.as_ref()).switch("all-namespaces", *all_namespaces)
    }

    fn masked(&self, text: impl Display) -> String {
        Redactor { mask_secrets: self.options.redact, anonymize: false }.text(&text.to_string()).into_owned()
    }

    /// For a reason that quotes kubectl, whose errors may quote a credential.
    pub fn gap(&self, source: &str, reason: impl Display) {
        self.bundle.gap(source, self.masked(reason));
    }

    /// Records the gap that a call left. An error that tells of a fault in the cluster is kept as evidence too.
    pub fn failed(&self, source: &str, call: &Call, failure: &Failure) {
        self.gap(source, failure);
        if !failure.is_refusal() {
            self.keep_error(call, failure);
        }
    }

    pub fn keep_error(&self, call: &Call, failure: &Failure) {
        if let Failure::Error(text) = failure {
            let transcript = format!("{call}\n{}\n", self.masked(text.trim_end()));
            self.errors.lock().unwrap_or_else(PoisonError::into_inner).insert(transcript);
        }
    }

    /// Starts the jobs in order, a few at a time, and returns their results in that order.
    pub fn each<J: Sync, R: Send>(&self, stage: &'static str, jobs: &[J], work: impl Fn(&J) -> R + Sync) -> Vec<R> {
        self.observer.progress(stage, 0, jobs.len());
        let done = AtomicUsize::new(0);
        parallel::map(CONCURRENCY, jobs, |job| {
            let result = work(job);
            self.observer.progress(stage, done.fetch_add(1, Ordering::Relaxed) + 1, jobs.len());
            result
        })
    }

    pub fn finish(self) -> Result<Collected> {
        let errors = self.errors.into_inner().unwrap_or_else(PoisonError::into_inner);
        if !errors.is_empty() {
            self.bundle
                .write(ERRORS_FILE, |out| errors.iter().try_for_each(|error| out.write_all(error.as_bytes())))?;
        }
        self.bundle.finish()
    }
}
