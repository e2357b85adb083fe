//! Helm's view of a release.

use super::context::Context;
use super::text::{Held, join_parts, key_value, owned};
use super::{Block, Output, Step, TextLine};
use crate::cluster::rollout::ReleaseRevision;
use crate::logs::clock;
use crate::model::{Level, Location, Origin, Record, RecordKind, Stamp};

/// One revision of a release.
#[derive(Clone, Debug, Default)]
pub(super) struct Release {
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub status: String,
    pub description: String,
    pub revision: Option<u64>,
    pub chart: Option<String>,
    pub app_version: Option<String>,
    pub updated: Option<Stamp>,
    pub at: Location,
}

/// Helm 3's spelling of a status; Helm 2 printed `PENDING_UPGRADE`.
pub(super) fn status_named(word: &str) -> Option<&'static str> {
    const STATUSES: [&str; 10] = [
        "deployed",
        "superseded",
        "failed",
        "pending-install",
        "pending-upgrade",
        "pending-rollback",
        "uninstalling",
        "uninstalled",
        "deleted",
        "unknown",
    ];
    let word = word.replace('_', "-");
    STATUSES.into_iter().find(|status| status.eq_ignore_ascii_case(&word))
}

impl Release {
    /// Adds it to its release's history.
    pub fn keep(&self, context: &Context, out: &mut dyn Output) {
        let Self { name, namespace, status, description, revision, chart, app_version, updated, .. } = self.clone();
        if let Some(number) = revision {
            let revision = ReleaseRevision { number, chart, app_version, description, status, updated };
            out.inventory().add_release(
                namespace.or(context.namespace.clone()),
                name.or(context.release.clone()),
                revision,
            );
        }
    }

    /// For the latest revision.
    pub fn emit(self, context: &Context, out: &mut dyn Output) {
        self.keep(context, out);
        let mut text = join_parts(&["helm release", &self.status, &self.description]);
        if let Some(revision) = self.revision {
            text.push_str(&format!("\trevision={revision}"));
        }
        let settled = matches!(&*self.status, "deployed" | "superseded" | "uninstalled" | "deleted");
        let origin = Origin {
            namespace: self.namespace.or(context.namespace.clone()),
            release: self.name.or(context.release.clone()),
            ..Origin::default()
        };
        out.record(&Record {
            text,
            kind: RecordKind::State,
            level: Some(if settled { Level::Info } else { Level::Warning }),
            time: self.updated,
            at: self.at,
            origin: origin.shared(),
            ..Record::default()
        });
    }
}

/// What `helm status`, `install` and `upgrade` print.
#[derive(Clone, Debug, Default)]
pub(super) struct HelmStatus {
    context: Context,
    release: Release,
    held: Held,
}

impl HelmStatus {
    pub fn starts(text: &str) -> bool {
        text.starts_with("NAME: ") || text.starts_with("LAST DEPLOYED: ")
    }

    pub fn new(context: Context) -> Self {
        Self { context, ..Self::default() }
    }
}

impl Block for HelmStatus {
    fn read(&mut self, line: TextLine<'_>, _out: &mut dyn Output) -> Step {
        const MOST_LINES: usize = 12;
        let release = &mut self.release;
        match key_value(line.text.trim()).filter(|_| !self.held.is_full(MOST_LINES)) {
            Some(("NAME", name)) if self.held.is_empty() => release.name = owned(name),
            Some(("LAST DEPLOYED", time)) => release.updated = clock::dated(time).map(|(time, _)| time),
            Some(("NAMESPACE", namespace)) => release.namespace = owned(namespace),
            Some(("STATUS", status)) => {
                (release.status, release.at) = (status_named(status).unwrap_or_default().into(), line.at)
            }
            Some(("REVISION", revision)) => release.revision = revision.parse().ok(),
            Some(("DESCRIPTION", description)) => release.description = description.to_owned(),
            Some(("CHART" | "VERSION" | "APP_VERSION" | "TEST SUITE", _)) => {}
            _ => return Step::Refused,
        }
        self.held.push(line);
        Step::Taken
    }

    fn close(mut self: Box<Self>, _at_end: bool, out: &mut dyn Output) {
        if self.release.status.is_empty() {
            self.held.hand_back(out);
        } else {
            self.release.emit(&self.context, out);
        }
    }
}
