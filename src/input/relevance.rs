//! Decides which files of a folder or archive are not logs, or repeat one.
//!
//! A name counts only when it is exact or lies in a known bundle: reading too much is better than losing a log.

use super::layout::{self, Neighbours};
use super::{SourceInfo, export};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct PassedOver {
    pub reason: &'static str,
    pub incomplete: bool,
}

const fn harmless(reason: &'static str) -> PassedOver {
    PassedOver { reason, incomplete: false }
}

const REPEAT: PassedOver = harmless("repeats another file");
const CREDENTIALS: PassedOver = harmless("not a log: may hold credentials");
const CONFIGURATION: PassedOver = harmless("not a log: configuration");
const METRICS: PassedOver = harmless("not a log: metrics");
const SOURCE: PassedOver = harmless("not a log: a script or web page");
const BUNDLE_DATA: PassedOver = harmless("not a log: other data of the bundle");
const NOTHING_TO_COLLECT: PassedOver = harmless("the collector asked for a kind or a previous run that does not exist");
const COLLECTOR_ERROR: PassedOver =
    PassedOver { reason: "the collector saved an error in place of this data", incomplete: true };

const SECRET_KINDS: &str = "secrets image-pull-secrets kubeconfig machineconfigs controllerconfigs";
const CONFIG_KINDS: &str = "configmaps customresourcedefinitions custom-resource-definitions crds prometheusrules \
    alertingrules config_dump";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|item| item == word)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn stem_and_extension(path: &str) -> (&str, &str) {
    let file = layout::uncompressed(file_name(path));
    file.rsplit_once('.').unwrap_or((file, ""))
}

pub(super) fn by_path(path: &str, neighbours: &Neighbours) -> Option<PassedOver> {
    let parts = layout::parts(path);
    let (file, folders) = parts.split_last()?;
    let (stem, extension) = stem_and_extension(path);
    let is_log = layout::log_stem(file).is_some();
    // Sonobuoy puts the API group and version first, as in `core_v1_secrets.json`.
    let kind = stem.rsplit_once("_v1_").map_or(stem, |(_, kind)| kind);
    let holds = |kinds| {
        listed("json yaml yml", extension)
            && (listed(kinds, kind) || folders.last().is_some_and(|folder| listed(kinds, folder) && in_dump(folders)))
    };
    let is_other_data = || neighbours.bundles.place_of(path).is_some_and(|place| place.is_other_data());
    if repeats(path, folders, file, neighbours) {
        Some(REPEAT)
    } else if file.ends_with("-logs-errors.log") && folders.contains(&"cluster-resources") {
        Some(COLLECTOR_ERROR)
    } else if is_log {
        (is_listing(folders, file) || is_other_data()).then_some(BUNDLE_DATA)
    } else if holds(SECRET_KINDS) || listed("key pem crt p12 pfx jks kubeconfig env", extension) {
        Some(CREDENTIALS)
    } else if holds(CONFIG_KINDS) || listed("conf toml ini cfg service tpl tf", extension) && !is_unit_log(folders) {
        Some(CONFIGURATION)
    } else if listed("html htm css js sh py go rs ps1", extension) {
        Some(SOURCE)
    } else {
        let metadata = file.starts_with("._") || folders.contains(&"__MACOSX");
        (metadata || is_bundle_data(folders, file) || is_other_data()).then_some(BUNDLE_DATA)
    }
}

fn in_dump(folders: &[&str]) -> bool {
    folders.iter().any(|folder| listed("namespaces cluster-scoped-resources cluster-resources", folder))
}

/// Collectors save a unit's journal under the unit's name, `.service` and all.
fn is_unit_log(folders: &[&str]) -> bool {
    matches!(folders, [.., "journald" | "logs" | "log"] | [.., "sos_commands", _])
}

fn repeats(path: &str, folders: &[&str], file: &str, neighbours: &Neighbours) -> bool {
    let beside = |name| neighbours.beside(path, name);
    let folder = folders.last().copied().unwrap_or_default();
    match file {
        "kubelet.log" | "containerd.log" => layout::is_kind_node(folder) && beside("journal.log"),
        "systemctl.log" => folder.starts_with("snap.microk8s.") && beside("journal.log"),
        "dmesg.current" => beside("dmesg.human.current"),
        // The kubelet compresses `0.log.DATE` by way of a `.tmp` file.
        _ if file.split_once(".log.").is_some_and(|(run, _)| run.parse::<u32>().is_ok()) => {
            file.strip_suffix(".tmp").map_or_else(|| neighbours.beside(path, &format!("{file}.gz")), beside)
        }
        _ => neighbours.has_original_of(path),
    }
}

/// Files named `.log` that are no log.
fn is_listing(folders: &[&str], file: &str) -> bool {
    match (folders, file) {
        ([.., node], "images.log" | "alternatives.log") => layout::is_kind_node(node),
        ([.., "kubelet"], "svc.log") => true,
        _ => false,
    }
}

/// Names that say enough without the bundle around them.
fn is_bundle_data(folders: &[&str], file: &str) -> bool {
    let known = match folders {
        [.., "etcd_info" | "podinspect"] | [.., "monitoring", "prometheus" | "alertmanager"] => true,
        [.., "monitoring", "prometheus", _] | [.., "cluster-resources", "auth-cani-list"] => !file.ends_with(".txt"),
        [.., "cluster-resources"] => listed("groups.json resources.json", file),
        [.., "systeminfo"] => !file.starts_with("dmesg"),
        [.., "systemlogs", data] => data.ends_with("-data"),
        [.., node] if layout::is_kind_node(node) => listed("inspect.json kubernetes-version.txt", file),
        _ => false,
    };
    known || listed("must-gather.logs docker-info.txt podman-info.txt kind-version.txt dependencies.dot", file)
}

/// What a collector saved when its own kubectl could not ask. Other errors, such as a refused connection to the API
/// server, tell of the cluster and are scanned.
fn collectors_failure(text: &str) -> Option<PassedOver> {
    const HAD_NOTHING_TO_GET: [&str; 3] = [
        "Error from server (BadRequest): previous terminated container",
        "error: the server doesn't have a resource type",
        "Error from server (NotFound): the server could not find the requested resource",
    ];
    const COULD_NOT_ASK: [&str; 5] = [
        "The connection to the server localhost:8080 was refused",
        "Error from server (Forbidden): ",
        "error: unknown flag",
        "error: error loading config file",
        "error: Missing or incomplete configuration info",
    ];
    // kubectl logs a line for each failed attempt at discovery before its error.
    let mut lines = text.lines().filter(|line| !line.trim().is_empty() && !line.contains(" memcache.go:"));
    let first = lines.next().filter(|_| lines.all(|line| line.starts_with("See '")))?;
    let is_one_of = |errors: &[&str]| errors.iter().any(|error| first.starts_with(error));
    is_one_of(&HAD_NOTHING_TO_GET)
        .then_some(NOTHING_TO_COLLECT)
        .or(is_one_of(&COULD_NOT_ASK).then_some(COLLECTOR_ERROR))
}

pub(super) fn by_content(path: &str, head: &[u8], info: &SourceInfo) -> Option<PassedOver> {
    let file = file_name(path);
    if layout::log_stem(file).is_some() {
        return None;
    }
    let text = String::from_utf8_lossy(head);
    let text = text.trim_start();
    let starts = |start: &str| text.get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start));
    let has_line = |start| text.lines().any(|line| line.starts_with(start));
    if let Some(failure) = collectors_failure(text).filter(|_| info.in_snapshot) {
        Some(failure)
    } else if file == "errors.json" || file.ends_with("-errors.json") {
        // troubleshoot.sh writes a list of messages, or a map of them by namespace.
        let messages = text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('"'));
        let by_namespace = path.contains("/cluster-resources/") && text.contains('"');
        (messages || by_namespace).then_some(COLLECTOR_ERROR)
    } else if starts("# HELP ") || starts("# TYPE ") {
        Some(METRICS)
    } else if starts("#!/") || starts("<!doctype html") || starts("<html") {
        Some(SOURCE)
    } else if starts("-----BEGIN ") || starts("apiVersion:") && has_line("clusters:") {
        Some(CREDENTIALS)
    } else {
        (starts("{") && text.contains("\"type.googleapis.com/envoy.admin.") && has_line(" \"configs\""))
            .then_some(CONFIGURATION)
    }
}

/// Whether a file is a JSON or YAML document, as opposed to a log that has such a name.
pub(super) fn is_structured(path: &str, head: &[u8]) -> bool {
    match stem_and_extension(path).1 {
        "yaml" | "yml" => true,
        "json" => export::is_json_document(head),
        _ => false,
    }
}

/// Whether binary content under this name means that logs were lost.
pub(super) fn promises_logs(path: &str) -> bool {
    [".log.gz", ".tar.gz", ".tgz", ".tar.xz", ".tar.zst", ".tar.bz2"].iter().any(|end| path.ends_with(end))
        && !path.contains("/._")
}
