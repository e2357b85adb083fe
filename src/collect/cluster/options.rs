//! What to collect.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};

use crate::model::Timestamp;

/// Kinds that own pods through a selector: the plural, then the other spellings.
const WORKLOADS: [(&str, [&str; 2]); 5] = [
    ("deployments", ["deployment", "deploy"]),
    ("statefulsets", ["statefulset", "sts"]),
    ("daemonsets", ["daemonset", "ds"]),
    ("replicasets", ["replicaset", "rs"]),
    ("jobs", ["job", "job"]),
];

/// What to collect, and how to reach the cluster.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClusterOptions {
    /// By default, the context's.
    pub namespace: Option<String>,
    pub all_namespaces: bool,
    /// Only pods and workloads with these labels, and what relates to them.
    pub selector: Option<String>,
    /// Only this workload, and what relates to it.
    pub workload: Option<Workload>,
    pub context: Option<String>,
    pub kubeconfig: Option<PathBuf>,
    /// Logs and events from this time on. By default, all events and the recent part of each log.
    pub since: Option<Timestamp>,
    /// The most lines to read from the end of each log. By default, as many as the time asked for holds.
    pub tail: Option<u32>,
    pub max_logs: usize,
    /// Leave the logs out, as they come from elsewhere.
    pub objects_only: bool,
    /// For each kubectl call.
    pub timeout: Duration,
    /// Mask secrets in objects and in kubectl's errors. On by default.
    pub redact: bool,
    pub now: Timestamp,
}

impl Default for ClusterOptions {
    fn default() -> Self {
        Self {
            namespace: None,
            all_namespaces: false,
            selector: None,
            workload: None,
            context: None,
            kubeconfig: None,
            since: None,
            tail: None,
            max_logs: 500,
            objects_only: false,
            timeout: Duration::from_secs(30),
            redact: true,
            now: SystemTime::now().into(),
        }
    }
}

impl ClusterOptions {
    pub(super) fn check(&self) -> Result<()> {
        if let Some(namespace) = &self.namespace {
            ensure!(is_name(namespace), "{namespace:?} is not the name of a namespace");
        }
        if let Some(selector) = &self.selector {
            ensure!(!selector.trim().is_empty(), "the selector is empty");
            ensure!(!selector.contains(char::is_control), "{selector:?} is not a label selector");
        }
        Ok(())
    }
}

/// A workload as kubectl names it, such as `deploy/web`.
#[derive(Clone, Debug)]
pub struct Workload {
    pub(in crate::collect) resource: &'static str,
    pub(in crate::collect) name: String,
}

impl FromStr for Workload {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (kind, name) = text.split_once('/').filter(|(_, name)| is_name(name))?;
            let kind = kind.split('.').next()?.to_ascii_lowercase();
            let (resource, _) =
                WORKLOADS.iter().find(|(plural, others)| *plural == kind || others.contains(&&*kind))?;
            Some(Self { resource, name: name.to_owned() })
        };
        parse().ok_or("expected deploy/NAME, sts/NAME, ds/NAME, rs/NAME or job/NAME")
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.resource, self.name)
    }
}

/// Whether it is a Kubernetes name, and so safe as an argument and as part of a path.
pub(in crate::collect) fn is_name(text: &str) -> bool {
    text.len() <= 253
        && text.starts_with(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}
