//! What to read from a log store, and how to reach it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::collect::cluster::{Workload, is_name};
use crate::model::Timestamp;
use crate::model::store::Fields;

/// The kinds of log store that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreKind {
    Loki,
    OpenSearch,
    Elasticsearch,
    ClickHouse,
}

impl fmt::Display for StoreKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Loki => "Loki",
            Self::OpenSearch => "OpenSearch",
            Self::Elasticsearch => "Elasticsearch",
            Self::ClickHouse => "ClickHouse",
        })
    }
}

/// What to read, and from where.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QueryOptions {
    pub kind: StoreKind,
    /// `http://` or `https://`, with any path that a proxy puts before the store's own.
    pub url: String,
    pub credentials: Credentials,
    /// PEM certificates to trust instead of the system's.
    pub ca: Option<Vec<u8>>,
    /// The index pattern, or the table as `NAME` or `DATABASE.NAME`.
    pub index: Option<String>,
    pub fields: Fields,
    /// Both ends are included.
    pub since: Timestamp,
    pub until: Timestamp,
    pub namespace: Option<String>,
    pub workload: Option<Workload>,
    pub labels: Vec<Label>,
    /// A further condition in the store's own language, which is passed on as it is.
    pub filter: Option<String>,
    /// Past this many lines, only the minutes with most errors are fetched, and the rest is a gap.
    pub max_lines: u64,
    /// Fetch the quiet lines too, where the store could give them as counts.
    pub all_lines: bool,
    /// How long the store may stay silent during a request.
    pub timeout: Duration,
}

impl QueryOptions {
    pub const DEFAULT_MAX_LINES: u64 = 5_000_000;

    pub fn new(kind: StoreKind, url: String, since: Timestamp, until: Timestamp) -> Self {
        Self {
            kind,
            url,
            credentials: Credentials::default(),
            ca: None,
            index: None,
            fields: Fields::default(),
            since,
            until,
            namespace: None,
            workload: None,
            labels: Vec::new(),
            filter: None,
            max_lines: Self::DEFAULT_MAX_LINES,
            all_lines: false,
            timeout: Duration::from_secs(60),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(self.since <= self.until, "--since is later than --until");
        ensure!(self.since.0 > 0 && self.until.0 < i64::from(u32::MAX), "no store holds logs of such a time");
        if let Some(namespace) = &self.namespace {
            ensure!(is_name(namespace), "{namespace:?} is not the name of a namespace");
        }
        Ok(())
    }

    /// Matches the whole name of the workload's pods, in RE2 and in Lucene. The pods may be gone, so names must do.
    pub(super) fn pod_pattern(&self) -> Option<String> {
        /// Kubernetes cuts a name to this length before it appends five random characters.
        const LONGEST_STEM: usize = 58;
        const LONGEST_HASH: usize = 10;
        let Workload { resource, name } = self.workload.as_ref()?;
        let literal = |name: &str| name.replace('.', "[.]");
        let rest = match *resource {
            "statefulsets" => "-[0-9]+",
            _ if name.len() >= LONGEST_STEM => return Some(literal(&name[..LONGEST_STEM]) + "[a-z0-9]{5}"),
            _ if name.len() + LONGEST_HASH + 2 > LONGEST_STEM => "-([a-z0-9]+-)?[a-z0-9]{5,15}",
            // A hash has no vowels, which keeps `web-cache-x2x9k` out of `deploy/web`.
            "deployments" => "-[b-df-hj-np-tv-z0-9]{1,10}-[a-z0-9]{5}",
            "jobs" => "(-[0-9]+)?-[a-z0-9]{5}",
            _ => "-[a-z0-9]{5}",
        };
        Some(literal(name) + rest)
    }
}

/// Who is asking. Its `Debug` shows nothing.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credentials {
    pub username: Option<String>,
    pub password: Option<String>,
    pub bearer_token: Option<String>,
    /// Elasticsearch's, in its encoded form.
    pub api_key: Option<String>,
    /// Loki's `X-Scope-OrgID`.
    pub tenant: Option<String>,
    /// A certificate chain and its key, in PEM.
    pub client_certificate: Option<(Vec<u8>, Vec<u8>)>,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

/// `app=web` or `app!=web`, of the pod's labels that the shipper has stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub(super) key: String,
    pub(super) value: String,
    pub(super) is_equal: bool,
}

impl Label {
    /// As shippers write it where dots and slashes mean something else.
    pub(super) fn key_with_underscores(&self) -> String {
        self.key.replace(['.', '/', '-'], "_")
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.key, if self.is_equal { "=" } else { "!=" }, self.value)
    }
}

impl FromStr for Label {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected KEY=VALUE or KEY!=VALUE";
        let (key, value) = text.split_once("==").or(text.split_once('=')).ok_or(EXPECTED)?;
        let (key, is_equal) = key.strip_suffix('!').map_or((key.trim(), true), |key| (key.trim(), false));
        let is_key = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
        is_key.then(|| Self { key: key.to_owned(), value: value.trim().to_owned(), is_equal }).ok_or(EXPECTED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workload_selects_its_own_pods_by_name() {
        let selects = |workload: &str, pod: &str| {
            let mut options = QueryOptions::new(StoreKind::Loki, String::new(), Timestamp(1), Timestamp(2));
            options.workload = workload.parse().ok();
            regex::Regex::new(&format!("^(?:{})$", options.pod_pattern().unwrap())).unwrap().is_match(pod)
        };
        assert!(selects("deploy/web", "web-6d4cf56db6-x2x9k"));
        assert!(!selects("deploy/web", "web-cache-x2x9k") && !selects("deploy/web", "web-api-6d4cf56db6-x2x9k"));
        assert!(selects("sts/db", "db-12") && !selects("sts/db", "db-backup-0"));
        assert!(selects("job/v1.2", "v1.2-3-x2x9k") && !selects("job/v1.2", "v1x2-x2x9k"));
        for length in 40..=63 {
            let name = "a".repeat(length);
            let stem: String = format!("{name}-6d4cf56db6-").chars().take(58).collect();
            assert!(selects(&format!("deploy/{name}"), &format!("{stem}x2x9k")), "{length}");
        }
    }
}
