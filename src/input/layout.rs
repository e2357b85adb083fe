//! Reads who wrote a log from where a collector put it.

use std::borrow::Cow;
use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use super::bundle::{Bundles, Collector};
use crate::model::Origin;
use crate::model::object::is_generated;

/// Words that name a file without naming a program.
const GENERIC: &str = "all app application bundle capture case cluster combined console container containers crash \
    current data debug describe dump err error errors event events example export failure file full healthy incident \
    info input issue job journal journalctl k8s kubectl kubernetes latest log logs main messages minikube my new node \
    old out output page paste pod pods prev previous raw result run sample serial server service session stderr \
    stdin stdout stern syslog system temp terminal test tmp trace transcript untitled";
/// Namespaces that Rancher's collector reads and that do not end in `-system`.
const RANCHER_NAMESPACES: &str = "cattle-alerting cattle-global-data cattle-logging cattle-pipeline cattle-prometheus \
    cert-manager default fleet-default fleet-local ingress-nginx kube-public suse-observability tigera-operator";

/// Stands in a saved path for a name that a log store does not have.
pub(crate) const UNNAMED: &str = "_";

/// The non-empty files known to be in the input: all of a folder or zip, and a tar as far as it has been read.
#[derive(Default)]
pub(super) struct Neighbours {
    /// Hashes of their paths, and of the containers whose logs the kubelet wrote.
    keys: HashSet<u64>,
    pub bundles: Bundles,
}

impl Neighbours {
    pub fn add(&mut self, path: &str) {
        self.bundles.learn_from(path);
        self.keys.insert(xxh3_64(path.as_bytes()));
        if let [root @ .., pod, container, _] = parts(path).as_slice()
            && let Some((namespace, pod)) = pod_folder(pod)
        {
            self.keys.insert(container_key(root.strip_suffix(&["pods"]).unwrap_or(root), namespace, pod, container));
        }
    }

    /// Whether `name` is in the same folder as `path`.
    pub fn beside(&self, path: &str, name: &str) -> bool {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        self.keys.contains(&xxh3_64(format!("{folder}/{name}").as_bytes()))
    }

    /// Whether this is a copy from `/var/log/containers` of a log that is also there from `/var/log/pods`.
    pub fn has_original_of(&self, path: &str) -> bool {
        let parts = parts(path);
        let Some((file, root)) = parts.split_last() else { return false };
        container_link(file).is_some_and(|(namespace, pod, container)| {
            let root = root.strip_suffix(&["containers"]).unwrap_or(root);
            self.keys.contains(&container_key(root, namespace, pod, container))
        })
    }
}

fn container_key(root: &[&str], namespace: &str, pod: &str, container: &str) -> u64 {
    xxh3_64(format!("{}\0{namespace}\0{pod}\0{container}", root.join("/")).as_bytes())
}

pub(super) fn parts(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !part.is_empty()).collect()
}

pub(super) fn uncompressed(file: &str) -> &str {
    [".gz", ".zst", ".xz", ".bz2"].iter().find_map(|end| file.strip_suffix(end)).unwrap_or(file)
}

/// `kubelet` for `kubelet.log`, `kubelet.log.1` and `kubelet.log-20250301.gz`.
pub(super) fn log_stem(file: &str) -> Option<&str> {
    let (stem, rotation) = uncompressed(file).rsplit_once(".log")?;
    rotation.bytes().all(|byte| byte.is_ascii_digit() || b".-_".contains(&byte)).then_some(stem)
}

pub(super) fn origin(path: &str, head: &[u8], neighbours: &Neighbours) -> Origin {
    let path = &*untailed(path);
    let parts = parts(path);
    let Some((file, folders)) = parts.split_last() else { return Origin::default() };
    let file = uncompressed(file);
    let mut origin = node_pod_log(path, folders, file, neighbours)
        .or_else(|| collected_pod_log(folders, file, head))
        .or_else(|| host_log(folders, file))
        .or_else(|| named_collectors_log(path, neighbours))
        .or_else(|| saved_pod_log(folders, file))
        .unwrap_or_else(|| from_file_name(file));
    origin.node = node(folders, file).map(str::to_owned);
    origin
}

/// sosreport keeps the end of a long file as `sos_strings/PLUGIN/var.log.pods.N_P_UID.C.0.log.tailed`.
fn untailed(path: &str) -> Cow<'_, str> {
    let Some(path) = path.strip_suffix(".tailed") else { return path.into() };
    let Some((folder, file)) = path.rsplit_once("/var.log.") else { return path.into() };
    let in_pods = file.strip_prefix("pods.").and_then(|file| {
        let (namespace_and_pod, rest) = file.rsplit_once('_')?;
        Some(format!("{namespace_and_pod}_{}", rest.replacen('.', "/", 2)))
    });
    format!("{folder}/{}", in_pods.as_deref().unwrap_or(file.trim_start_matches("containers."))).into()
}

/// Whether the path shows that the kubelet or a collector wrote the file, along with the rest of a node or cluster.
pub(super) fn is_collected(path: &str, head: &[u8], neighbours: &Neighbours) -> bool {
    let parts = parts(path);
    let Some((file, folders)) = parts.split_last() else { return false };
    let file = uncompressed(file);
    // A tar may give a bundle's landmarks last, and people pass on parts of bundles.
    let holds_objects = match folders {
        [.., "objects"] => head.starts_with(b"$ kubectl "),
        [.., "namespaces", _, _] | [.., "namespaces", _, "pods", _] => file.ends_with(".yaml"),
        [.., "resources", "ns", _] | [.., "resources", "cluster"] => file.ends_with(".json"),
        _ => ["json", "yaml"].iter().any(|end| neighbours.beside(path, &format!("replication-controllers.{end}"))),
    };
    holds_objects
        || neighbours.bundles.place_of(path).is_some_and(|place| place.is_collected())
        || container_link(file).is_some()
        || matches!(folders, [.., pod, _] if pod_folder(pod).is_some())
        || collected_pod_log(folders, file, head).is_some()
        || saved_pod_log(folders, file).is_some()
        || node(folders, file).is_some()
}

/// Whether the file is all that `minikube logs` printed, which starts with this heading.
pub(super) fn is_whole_node(head: &[u8]) -> bool {
    let start = head.iter().position(|byte| !b"* \r\n".contains(byte)).unwrap_or(0);
    head[start..].starts_with(b"==> Audit <==")
}

fn of_pod(namespace: Option<&str>, pod: Option<&str>, container: Option<&str>, previous: bool) -> Origin {
    let [namespace, pod, container] = [namespace, pod, container].map(|name| name.map(str::to_owned));
    Origin { namespace, pod, container, previous, ..Origin::default() }
}

fn of_component(name: &str) -> Origin {
    let name = if name.starts_with("dmesg") || name == "kern" { "kernel" } else { name };
    let generic = |word: &str| {
        let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
        word.len() < 2 || GENERIC.split(' ').any(|generic| generic.eq_ignore_ascii_case(word))
    };
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let named = plain && name.len() < 64 && (name == "k3s" || !name.split(['-', '_', '.']).all(generic));
    Origin { component: named.then(|| name.to_owned()), ..Origin::default() }
}

/// The kubelet's own files, wherever they were copied to.
fn node_pod_log(path: &str, folders: &[&str], file: &str, neighbours: &Neighbours) -> Option<Origin> {
    if let Some((namespace, pod, container)) = container_link(file) {
        return Some(of_pod(Some(namespace), Some(pod), Some(container), false));
    }
    let [.., pod, container] = folders else { return None };
    let (namespace, pod) = pod_folder(pod)?;
    let restarts = log_stem(file).and_then(|stem| stem.parse::<u32>().ok()).map(u64::from);
    let previous = restarts.is_some_and(|run| (1..=4).any(|n| neighbours.beside(path, &format!("{}.log", run + n))));
    Some(of_pod(Some(namespace), Some(pod), Some(container), previous))
}

/// `NAMESPACE_POD_UID`
fn pod_folder(folder: &str) -> Option<(&str, &str)> {
    let (namespace, rest) = folder.split_once('_')?;
    let (pod, uid) = rest.split_once('_')?;
    let is_uid = uid.len() >= 8 && uid.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    (is_name(namespace) && is_name(pod) && is_uid).then_some((namespace, pod))
}

/// `POD_NAMESPACE_CONTAINER-ID.log`, where a long name cuts the id short.
fn container_link(file: &str) -> Option<(&str, &str, &str)> {
    let (pod, rest) = log_stem(file)?.split_once('_')?;
    let (namespace, rest) = rest.split_once('_')?;
    let (container, id) = rest.rsplit_once('-')?;
    let is_id = (id.len() >= 12 || file.len() >= 255) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id && [namespace, pod, container].into_iter().all(is_name)).then_some((namespace, pod, container))
}

fn collected_pod_log(folders: &[&str], file: &str, head: &[u8]) -> Option<Origin> {
    let stem = log_stem(file);
    let (name, previous) = without_previous(stem.unwrap_or(file));
    Some(match folders {
        // must-gather
        [.., "namespaces", namespace, "pods", pod, container, _, "logs"]
        | [.., "namespaces", namespace, "pods", pod, container, _, "logs", "rotated"] => {
            of_pod(Some(namespace), Some(pod), Some(container), file.starts_with("previous"))
        }
        // troubleshoot.sh
        [.., "cluster-resources", "pods", "logs", namespace, pod] => {
            of_pod(Some(namespace), Some(pod), Some(name), previous)
        }
        _ if folders.iter().any(|folder| matches!(*folder, "sos_commands" | "sos_strings")) => {
            return sos_pod_log(folders, file);
        }
        // Sonobuoy, whose documentation gives the second form
        [.., "podlogs", namespace, pod, "logs"] | [.., "podlogs", namespace, pod] => {
            of_pod(Some(namespace), Some(pod), Some(name.trim_end_matches(".txt")), previous)
        }
        [.., "podlogs"] => rancher_pod_log(name, previous),
        // talosctl support
        [.., "kubernetes-logs", namespace] => {
            Origin { component: Some(name.into()), ..of_pod(Some(namespace), None, Some(name), previous) }
        }
        // istioctl bug-report
        [.., "proxies", namespace, pod] | [.., "bug-report", "istio" | "operator", namespace, pod]
            if stem.is_some() =>
        {
            of_pod(Some(namespace), Some(pod), Some(name).filter(|name| *name != "operator"), false)
        }
        [.., "bug-report", "cni", pod] => of_pod(None, Some(pod), None, false),
        // kubectl cluster-info dump, whose file name alone is too common to go by
        [.., namespace, pod] if file == "logs.txt" && head.starts_with(b"==== START logs for ") => {
            of_pod(Some(namespace), Some(pod), None, false)
        }
        _ => return cilium_log(name, previous),
    })
}

/// The file is named after the command, as in `kubectl_--namespace_shop_logs_web-0_-c_app`.
fn sos_pod_log(folders: &[&str], file: &str) -> Option<Origin> {
    let mut words = file.split('_').skip_while(|word| !matches!(*word, "kubectl" | "oc" | "microk8s.kubectl"));
    let (mut origin, mut is_log) = (Origin::default(), false);
    while let Some(word) = words.next() {
        match word {
            "--namespace" | "-n" => origin.namespace = words.next().map(str::to_owned),
            "--container" | "-c" => origin.container = words.next().map(str::to_owned),
            "--previous" | "-p" => origin.previous = true,
            "--tail" | "--since" => drop(words.next()),
            "logs" if !is_log => is_log = true,
            _ if is_log && origin.pod.is_none() && !word.starts_with('-') && is_name(word) => {
                origin.pod = Some(word.to_owned());
            }
            _ => {}
        }
    }
    // A name is cut at 255 bytes, but the folders are whole.
    if let [.., namespace, "podlogs", pod] = folders {
        (origin.namespace, origin.pod) = (Some((*namespace).to_owned()), Some((*pod).to_owned()));
    }
    origin.pod.is_some().then_some(origin)
}

/// `NAMESPACE-POD`, which splits only where the namespace is known, or Docker's `k8s_CONTAINER_POD_NAMESPACE_UID_0`.
fn rancher_pod_log(name: &str, previous: bool) -> Origin {
    if let ["k8s", container, pod, namespace, ..] = *name.split('_').collect::<Vec<_>>() {
        return of_pod(Some(namespace), Some(pod), Some(container), previous);
    }
    let after = |namespace: &str| name.strip_prefix(namespace)?.strip_prefix('-');
    let system = name.find("-system-").and_then(|at| name.get(..at + "-system".len()));
    // `cattle-logging` and `cattle-logging-system` both exist.
    let mut known = RANCHER_NAMESPACES.split(' ');
    let namespace = known.find(|known| after(known).is_some_and(|pod| !pod.starts_with("system-"))).or(system);
    of_pod(namespace, namespace.and_then(after), None, previous)
}

/// troubleshoot.sh's `COLLECTOR/POD/CONTAINER.log`, whose first folder has whatever name the bundle's author chose.
fn named_collectors_log(path: &str, neighbours: &Neighbours) -> Option<Origin> {
    let place = neighbours.bundles.place_of(path).filter(|place| place.collector == Collector::Troubleshoot)?;
    let [_, .., pod] = *place.folders else { return None };
    let (container, previous) = without_previous(place.file.strip_suffix(".log")?);
    let is_pod = pod.rsplit_once('-').is_some_and(|(_, end)| is_pod_suffix(end) || is_number(end));
    is_pod.then(|| of_pod(None, Some(pod), Some(container), previous))
}

/// `logs-POD-CONTAINER-DATE-TIME`, which splits only where the pod's name has a generated end.
fn cilium_log(name: &str, previous: bool) -> Option<Origin> {
    let words: Vec<_> = name.strip_prefix("logs-")?.split('-').collect();
    let [words @ .., date, time] = words.as_slice() else { return None };
    if !(date.len() == 8 && time.len() == 6 && is_number(date) && is_number(time)) {
        return None;
    }
    let Some(last) = words.iter().rposition(|word| is_pod_suffix(word)) else {
        return Some(of_pod(None, None, None, previous));
    };
    let (pod, container) = words.split_at_checked(last + 1)?;
    let container = Some(container.join("-")).filter(|container| !container.is_empty());
    Some(of_pod(None, Some(&pod.join("-")), container.as_deref(), previous))
}

/// `logs/NAMESPACE/POD/CONTAINER.log`, as `--save` writes it.
fn saved_pod_log(folders: &[&str], file: &str) -> Option<Origin> {
    let [.., "logs", namespace, pod] = folders else { return None };
    let (container, previous) = without_previous(file.strip_suffix(".log")?);
    let [namespace, pod, container] = [*namespace, *pod, container].map(|name| Some(name).filter(|it| *it != UNNAMED));
    let fits = [namespace, pod, container].into_iter().flatten().all(is_name) && node(folders, file).is_none();
    fits.then(|| match pod {
        Some(_) => of_pod(namespace, pod, container, previous),
        None => Origin { component: container.map(str::to_owned), ..of_pod(namespace, None, None, previous) },
    })
}

fn host_log(folders: &[&str], file: &str) -> Option<Origin> {
    let stem = log_stem(file).or(file.strip_suffix(".txt")).unwrap_or(file);
    let name = match folders {
        [.., "host_service_logs", _] => stem.trim_end_matches("_service"),
        [.., "nodes", _] if file.contains("_logs_") => stem.rsplit_once("_logs_")?.1,
        [.., "audit_logs", server] => server,
        [.., "journald" | "service-logs"] => stem.trim_end_matches(".service"),
        [.., "containerd" | "soci-snapshotter" | "sandbox-image"] => {
            file.strip_suffix("-log.txt").or(log_stem(file))?
        }
        [.., "rancher", "containerlogs"] => "rancher",
        [.., "containerlogs"] => file,
        [.., unit] if unit.starts_with("snap.microk8s.daemon-") => unit.strip_prefix("snap.microk8s.daemon-")?,
        [.., "sos_commands", _] if file.starts_with("dmesg") => "kernel",
        [.., "sos_commands" | "sos_strings", _] if file.starts_with("journalctl_") => {
            file.split_once("--unit_").and_then(|(_, unit)| unit.split('_').next()).unwrap_or_default()
        }
        _ if file == "dmesg" || file.starts_with("dmesg.") => "kernel",
        _ => return None,
    };
    Some(of_component(name))
}

fn node<'a>(folders: &[&'a str], file: &str) -> Option<&'a str> {
    let of_host = matches!(file, "journal.log" | "kubelet.log" | "containerd.log" | "serial.log");
    match folders {
        [.., node, "service-logs"] | [.., node, "kubernetes-logs", _] if !node.ends_with(".zip") => Some(node),
        [.., "plugins", "systemd-logs" | "systemd_logs", "results", node] => Some(node),
        [before @ .., "nodes", node] if before.iter().any(|folder| folder.contains("must-gather")) => Some(node),
        [.., node] if of_host && is_kind_node(node) => Some(node),
        [.., node, "containers"] | [.., node, "pods", _, _] if is_kind_node(node) => Some(node),
        _ => None,
    }
}

/// kind names a node after its cluster and role.
pub(super) fn is_kind_node(folder: &str) -> bool {
    let role = folder.trim_end_matches(|c: char| c.is_ascii_digit());
    role.ends_with("-control-plane") || role.ends_with("-worker")
}

fn from_file_name(file: &str) -> Origin {
    let log = log_stem(file);
    let (stem, previous) = without_previous(log.or(file.strip_suffix(".txt")).unwrap_or(file));
    let name = ["kubectl-logs-", "logs-", "log-"].iter().find_map(|start| stem.strip_prefix(start)).unwrap_or(stem);
    let name = ["-logs", "-log"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
    let other_output = ["describe-", "get-", "events-", "kubectl-"].iter().any(|start| name.starts_with(start));
    match name.rsplit_once('-') {
        _ if other_output => Origin::default(),
        Some((_, suffix)) if is_pod_suffix(suffix) && is_name(name) => of_pod(None, Some(name), None, previous),
        // docker names a log after the container's id.
        Some((id, "json")) if id.len() == 64 => Origin::default(),
        _ if log.is_some() => Origin { previous, ..of_component(name) },
        _ => Origin::default(),
    }
}

fn without_previous(stem: &str) -> (&str, bool) {
    let name = [".previous", "-previous", "-prev", "-exited"].iter().find_map(|end| stem.strip_suffix(end));
    (name.unwrap_or(stem), name.is_some())
}

/// The five characters that Kubernetes appends, from an alphabet chosen not to spell words.
fn is_pod_suffix(word: &str) -> bool {
    let generated = word.len() == 5 && is_generated(word);
    generated && !is_number(word) && !["http", "nfsv", "smtp"].iter().any(|protocol| word.starts_with(protocol))
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// A Kubernetes name that is not just a date or number.
fn is_name(name: &str) -> bool {
    let valid = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
    valid && name.bytes().any(|byte| byte.is_ascii_lowercase())
}
