//! Tells from a file's place whether a collector took it, along with the rest of a cluster or node.

use super::layout;

/// Folders that only a collector makes.
const COLLECTOR_FOLDERS: [&str; 16] = [
    // must-gather
    "cluster-scoped-resources",
    "host_service_logs",
    "audit_logs",
    // troubleshoot.sh
    "cluster-resources",
    "host-collectors",
    // Sonobuoy, Rancher and sosreport
    "podlogs",
    // Rancher
    "journald",
    "systemlogs",
    "systeminfo",
    // sosreport
    "sos_commands",
    "sos_strings",
    // talosctl support
    "service-logs",
    "kubernetes-logs",
    "kubernetesResources",
    // MicroK8s
    "inspection-report",
    // The EKS collector
    "var_log",
];
/// How collectors name their archive or its top folder.
const BUNDLE_PREFIXES: [&str; 5] = ["must-gather", "support-bundle", "sosreport-", "eks_i-", "cilium-sysdump-"];
/// The lists that `kubectl cluster-info dump` writes for each namespace.
const DUMP_LISTS: [&str; 7] =
    ["events", "replication-controllers", "services", "daemonsets", "deployments", "replicasets", "pods"];

/// `has_beside` says whether a file of that name is in the same folder.
pub(super) fn holds(path: &str, head: &[u8], has_beside: impl Fn(&str) -> bool) -> bool {
    let parts = layout::parts(path);
    let Some((file, folders)) = parts.split_last() else { return false };
    let file = layout::uncompressed(file);
    let is_marker = |folder: &&str| {
        COLLECTOR_FOLDERS.contains(folder)
            || BUNDLE_PREFIXES.iter().any(|prefix| folder.starts_with(prefix))
            || folder.contains("_sonobuoy_")
    };
    folders.iter().any(is_marker)
        || is_collected_object(folders, file, has_beside)
        || layout::is_collected_log(folders, file, head)
}

fn is_collected_object(folders: &[&str], file: &str, has_beside: impl Fn(&str) -> bool) -> bool {
    let (stem, extension) = file.rsplit_once('.').unwrap_or((file, ""));
    match (folders, extension) {
        // logtriage cluster
        ([.., "objects"], "txt") => true,
        // must-gather
        ([.., "namespaces", _, _] | [.., "namespaces", _, _, _], "yaml") => true,
        // Sonobuoy
        ([.., "resources", "ns", _] | [.., "resources", "cluster"], "json") => true,
        // Rancher
        ([.., "rke2" | "k3s", "kubectl"], _) => true,
        // istioctl bug-report
        ([.., "bug-report", "cluster"], _) => true,
        // No person names a file so: it marks the folders of `kubectl cluster-info dump`.
        _ => DUMP_LISTS.contains(&stem) && has_beside(&format!("replication-controllers.{extension}")),
    }
}
