//! A stretch of a source with one writer: a whole log, a command's output, or a marked part of a dump.

use std::sync::{Arc, LazyLock};

use super::command::{Command, is_name, title};
use super::line::{AnnouncedPods, looks_like_pod};
use crate::model::object::known_kind;
use crate::model::{Location, Origin};

/// The state that a worker needs to start parsing at a record in the middle of a source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Section {
    /// Line 0 for the start of the source.
    pub start: Location,
    pub origin: Arc<Origin>,
    pub(crate) command: Option<Arc<Command>>,
    pub(crate) announced_pods: Arc<AnnouncedPods>,
    /// From the source's path. It applies again after a dump's END marker.
    source_origin: Arc<Origin>,
    /// The source holds objects or metrics, so a line without a header is not log text.
    pub(crate) structured: bool,
}

impl Section {
    pub fn of_source(source: u32, origin: Origin, structured: bool) -> Self {
        // A bundle may hold a great many files that say nothing of who wrote them.
        static UNKNOWN: LazyLock<Arc<Origin>> = LazyLock::new(Arc::default);
        let origin = if origin == **UNKNOWN { UNKNOWN.clone() } else { origin.shared() };
        let start = Location { source, line: 0 };
        Self { start, source_origin: origin.clone(), origin, command: None, announced_pods: Arc::default(), structured }
    }

    /// A file whose path says who wrote it was collected by a tool.
    pub(crate) fn may_be_pasted(&self) -> bool {
        !self.structured && *self.source_origin == Origin::default()
    }

    /// Whether it is known to be one container's log, in which a printed object is not the cluster's present state.
    pub(crate) fn is_container_log(&self) -> bool {
        self.origin.pod.is_some() && self.origin.container.is_some() && self.command.is_none()
    }

    /// The section that `text` opens, if it is a marker or a command line.
    pub(crate) fn opened_by(&self, text: &str, start: Location) -> Option<Self> {
        if let Some(origin) = self.marked_origin(text.trim()) {
            return Some(Self { start, origin: origin.shared(), command: None, ..self.clone() });
        }
        // A traced shell script in a container is still that container's log.
        if self.structured || self.is_container_log() {
            return None;
        }
        let command = Command::parse(text)?;
        Some(Self { start, origin: command.origin().shared(), command: Some(Arc::new(command)), ..self.clone() })
    }

    fn marked_origin(&self, text: &str) -> Option<Origin> {
        let owned = |name: &str| Some(name.to_owned());
        if let Some(names) = text.strip_prefix("==== START logs for container ") {
            let (container, path) = names.strip_suffix(" ====")?.split_once(" of pod ")?;
            let (namespace, pod) = path.split_once('/')?;
            return Some(Origin {
                namespace: owned(namespace),
                pod: owned(pod),
                container: owned(container),
                ..Origin::default()
            });
        }
        if text.starts_with(END_MARKER) {
            return Some(Origin::clone(&self.source_origin));
        }
        if text == "========= Previous log =========" {
            return Some(Origin { previous: true, ..Origin::clone(&self.source_origin) });
        }
        // `minikube logs`, and `tail` of several files.
        let Some(title) = text.strip_prefix("==> ").and_then(|title| title.strip_suffix(" <==")) else {
            return title(text)
                .filter(|_| !self.is_container_log() && Command::parse(text).is_none())
                .and_then(writer_in_title);
        };
        let name = title.split(" [").next().filter(|name| is_name(name));
        Some(Origin { component: name.and_then(owned), ..Origin::default() })
    }
}

/// `Logs for pod shop/web-0`, `logs: web` or just a pod's name.
fn writer_in_title(title: &str) -> Option<Origin> {
    const FILLERS: [&str; 9] = ["log", "logs", "for", "of", "from", "pod", "service", "deployment", "previous"];
    let words = || title.split([' ', ':']).filter(|word| !word.is_empty());
    let says = |wanted: &str| words().any(|word| word.eq_ignore_ascii_case(wanted));
    let mut names = words().filter(|word| !FILLERS.iter().any(|filler| word.eq_ignore_ascii_case(filler)));
    let (Some(path), None) = (names.next(), names.next()) else { return None };
    let (namespace, name) = path.split_once('/').map_or((None, path), |(namespace, name)| (Some(namespace), name));
    let namespace =
        namespace.filter(|namespace| is_name(namespace) && known_kind(namespace).is_none()).map(str::to_owned);
    let origin = Origin { namespace, previous: says("previous"), ..Origin::default() };
    if looks_like_pod(name) {
        return Some(Origin { pod: Some(name.to_owned()), ..origin });
    }
    (is_name(name) && (says("logs") || says("log"))).then(|| Origin { component: Some(name.to_owned()), ..origin })
}

/// `cluster-info dump` writes this even in the middle of a line.
pub(crate) const END_MARKER: &str = "==== END logs for container ";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_names_the_writer_only_if_it_is_about_a_log() {
        let opened = |text| {
            Section::of_source(0, Origin::default(), false)
                .opened_by(text, Location::default())
                .map(|section| section.origin)
        };
        let of_pod = opened("--- Logs for pod shop/web-0 ---").unwrap();
        assert_eq!((of_pod.namespace.as_deref(), of_pod.pod.as_deref()), (Some("shop"), Some("web-0")));
        assert_eq!(opened("### logs: cart").unwrap().component.as_deref(), Some("cart"));
        assert_eq!(opened("### environment"), None);
        assert_eq!(opened("### Logs"), None);
    }
}
