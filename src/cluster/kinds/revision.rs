//! One version of a workload's template: a ControllerRevision, or the same part of a ReplicaSet.

use serde_json::Value;

use super::{Format, Fuller, Typed};
use crate::cluster::Labels;
use crate::cluster::fields::Fields;
use crate::cluster::printed::Printed;
use crate::cluster::rollout::Template;

const NUMBER: &str = "deployment.kubernetes.io/revision";
const EARLIER_NUMBERS: &str = "deployment.kubernetes.io/revision-history";
const CAUSE: &str = "kubernetes.io/change-cause";
const RELEASE: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
const ARGO_CD: &str = "argocd.argoproj.io/tracking-id";

/// The only annotations of an object that are read.
pub(crate) const ANNOTATIONS: [&str; 6] = [NUMBER, EARLIER_NUMBERS, CAUSE, RELEASE, RELEASE_NAMESPACE, ARGO_CD];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Revision {
    pub number: Option<u64>,
    /// It had another number before. Going back to a template renumbers its revision, and leaves its creation time.
    pub is_reused: bool,
    pub cause: Option<String>,
    pub template: Option<Template>,
    /// The Helm release that deployed it, and that release's namespace.
    pub release: Option<(String, Option<String>)>,
    /// The tool that keeps it as Git has it.
    pub git_ops: Option<&'static str>,
}

impl Revision {
    pub(super) fn from_document(item: &Value, template: Option<&Value>) -> Self {
        let metadata = item.at("metadata");
        let marked = Self::marked(&metadata.map("annotations"), &metadata.map("labels"));
        Self {
            number: item.number("revision").or(marked.number),
            template: template.and_then(Template::from_document),
            ..marked
        }
    }

    pub(super) fn from_description(lines: &Printed) -> Self {
        let mut annotations = Labels::default();
        let mut entries = lines.lines("Annotations").peekable();
        while let Some(line) = entries.next() {
            // A long value is printed on the line below its key.
            let pair = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, *entries.peek()?)));
            annotations.extend(pair.map(|(key, value)| (key.to_owned(), value.trim().to_owned())));
        }
        let marked = Self::marked(&annotations, &lines.labels("Labels").unwrap_or_default());
        Self {
            number: lines.number("Revision").or(marked.number),
            template: Template::from_description(lines),
            ..marked
        }
    }

    pub(super) fn from_row(row: &Printed) -> Self {
        let names = row.get("CONTAINERS").unwrap_or_default().split(',');
        let template = row.get("IMAGES").and_then(|images| Template::of_images(names.zip(images.split(','))));
        let marked = Self::marked(&Labels::default(), &row.labels("LABELS").unwrap_or_default());
        Self { number: row.number("REVISION"), template, ..marked }
    }

    fn marked(annotations: &Labels, labels: &Labels) -> Self {
        let is_argo_cd = annotations.get(ARGO_CD).or(labels.get("argocd.argoproj.io/instance")).is_some();
        let is_flux = labels.iter().any(|(key, _)| key.ends_with(".toolkit.fluxcd.io/name"));
        Self {
            number: annotations.get(NUMBER).and_then(|number| number.parse().ok()),
            is_reused: annotations.get(EARLIER_NUMBERS).is_some(),
            cause: annotations.get(CAUSE).cloned(),
            template: None,
            release: annotations.get(RELEASE).map(|name| (name.clone(), annotations.get(RELEASE_NAMESPACE).cloned())),
            git_ops: is_argo_cd.then_some("Argo CD").or(is_flux.then_some("Flux")),
        }
    }
}

impl Typed for Revision {
    const KINDS: &[&str] = &["ControllerRevision"];

    fn read(format: Format<'_>) -> Self {
        let with_data = |item: &Value| Self::from_document(item, item.pointer("/data/spec/template"));
        match format {
            Format::Document(item) => with_data(item),
            Format::Description(lines) => {
                Self { template: with_data(&lines.document()).template, ..Self::from_description(lines) }
            }
            Format::Row(row) => Self::from_row(row),
        }
    }

    fn merge(self, later: Self, fuller: Fuller) -> Self {
        Self {
            number: later.number.max(self.number),
            is_reused: self.is_reused || later.is_reused,
            cause: later.cause.or(self.cause),
            template: fuller.pick(self.template, later.template),
            release: later.release.or(self.release),
            git_ops: later.git_ops.or(self.git_ops),
        }
    }
}
