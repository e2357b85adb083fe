//! What Helm's history says about a release.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{ObjectRef, Stamp};

/// By namespace and name, where the input gives them.
pub(in crate::cluster) type Releases = BTreeMap<(Option<String>, Option<String>), BTreeSet<ReleaseRevision>>;

/// One row of `helm history` or `helm list`, or what `helm status` prints.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ReleaseRevision {
    pub number: u64,
    pub chart: Option<String>,
    pub app_version: Option<String>,
    pub description: String,
    pub status: String,
    pub updated: Option<Stamp>,
}

/// A release's latest revision, after its first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Upgrade<'a> {
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
    pub current: &'a ReleaseRevision,
    /// The last one before it that was deployed.
    pub previous: Option<&'a ReleaseRevision>,
}

impl Upgrade<'_> {
    pub fn is_unfinished(&self) -> bool {
        self.current.status == "failed" || self.current.status.starts_with("pending")
    }

    pub fn is_of(&self, name: Option<&str>, namespace: Option<&str>) -> bool {
        self.name == name && self.namespace.zip(namespace).is_none_or(|(ours, theirs)| ours == theirs)
    }

    /// Charts name their workloads after the release.
    pub fn may_deploy(&self, workload: &ObjectRef) -> bool {
        let rest = self.name.and_then(|name| workload.name.strip_prefix(name));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
            && self.is_of(self.name, workload.namespace.as_deref())
    }
}

pub(super) fn upgrades(releases: &Releases) -> impl Iterator<Item = Upgrade<'_>> {
    releases.iter().filter_map(|((namespace, name), history)| {
        let current = history.last().filter(|current| current.number > 1)?;
        let was_deployed = |it: &&ReleaseRevision| matches!(&*it.status, "deployed" | "superseded");
        let previous = history.iter().filter(was_deployed).rfind(|it| it.number < current.number);
        Some(Upgrade { namespace: namespace.as_deref(), name: name.as_deref(), current, previous })
    })
}
