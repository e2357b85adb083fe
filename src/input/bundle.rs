//! Knows the bundles that collectors make of a whole cluster or node: where one starts, and what in it is no log.

use std::collections::HashMap;

use super::layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Collector {
    Cilium,
    ClusterInfoDump,
    Eks,
    Istio,
    Kind,
    Logtriage,
    MicroK8s,
    MustGather,
    Rancher,
    Sonobuoy,
    Sos,
    Talos,
    Troubleshoot,
}

/// Paths that only a collector makes, from the top of its bundle. People rename that folder, and the archives of
/// Sonobuoy and EKS have none.
const LANDMARKS: [(&str, Collector); 20] = [
    ("/kube-system/replication-controllers.", Collector::ClusterInfoDump),
    ("/system/instance-id.txt", Collector::Eks),
    ("/var_log/", Collector::Eks),
    ("/cluster/k8s-resources", Collector::Istio),
    ("/kind-version.txt", Collector::Kind),
    ("/objects/pods.txt", Collector::Logtriage),
    ("/snap.microk8s.daemon-", Collector::MicroK8s),
    ("/cluster-scoped-resources/", Collector::MustGather),
    ("/host_service_logs/", Collector::MustGather),
    ("/systeminfo/", Collector::Rancher),
    ("/rke2/podlogs/", Collector::Rancher),
    ("/k3s/podlogs/", Collector::Rancher),
    ("/meta/query-time.json", Collector::Sonobuoy),
    ("/resources/cluster/core_v1_", Collector::Sonobuoy),
    ("/sos_commands/", Collector::Sos),
    ("/sos_logs/", Collector::Sos),
    ("/sos_strings/", Collector::Sos),
    ("/kubernetesResources/", Collector::Talos),
    ("/cluster-resources/", Collector::Troubleshoot),
    ("/host-collectors/", Collector::Troubleshoot),
];

const MUST_GATHER_NAMESPACE: &str = "openshift-must-gather-";

/// By the name that the collector gives to its archive or top folder.
fn named_by(folder: &str) -> Option<Collector> {
    Some(match folder {
        "bug-report" => Collector::Istio,
        "inspection-report" => Collector::MicroK8s,
        _ if folder.starts_with("cilium-sysdump-") => Collector::Cilium,
        _ if folder.starts_with("eks_i-") => Collector::Eks,
        _ if folder.starts_with("must-gather") => Collector::MustGather,
        _ if folder.starts_with("sosreport-") => Collector::Sos,
        _ if folder.starts_with("support-bundle") => Collector::Troubleshoot,
        _ if folder.contains("_sonobuoy_") => Collector::Sonobuoy,
        _ => return None,
    })
}

/// The top folders of the bundles whose landmarks have been seen.
#[derive(Default)]
pub(super) struct Bundles(HashMap<String, Collector>);

/// A file in a bundle.
pub(super) struct Place<'a> {
    pub collector: Collector,
    /// Below the top of the bundle.
    pub folders: Vec<&'a str>,
    pub file: &'a str,
}

impl Bundles {
    pub fn learn_from(&mut self, path: &str) {
        for (landmark, collector) in LANDMARKS {
            if let Some((top, _)) = path.rsplit_once(landmark).filter(|(top, _)| !self.0.contains_key(*top)) {
                self.0.insert(top.to_owned(), collector);
            }
        }
    }

    /// In the innermost bundle around it.
    pub fn place_of<'a>(&self, path: &'a str) -> Option<Place<'a>> {
        path.rmatch_indices('/').find_map(|(at, _)| {
            let (top, inside) = path.split_at(at);
            let collector = self.0.get(top).copied().or_else(|| named_by(top.rsplit('/').next()?))?;
            let mut folders = layout::parts(inside);
            folders.pop().map(|file| Place { collector, folders, file })
        })
    }
}

impl Place<'_> {
    /// Whether the collector wrote it. People keep notes and pastes at the top of a folder that they unpacked into.
    pub fn is_collected(&self) -> bool {
        match (self.collector, self.folders.as_slice()) {
            (Collector::ClusterInfoDump, []) => self.file.starts_with("nodes."),
            (Collector::Istio, [first, ..]) => ["cluster", "proxies", "istio", "operator", "cni"].contains(first),
            (Collector::Logtriage, [first, ..]) => ["objects", "logs"].contains(first),
            (Collector::Cilium, []) => true,
            (_, folders) => !folders.is_empty(),
        }
    }

    /// Whether it holds neither a log nor objects: the collector's account of its own run, or a listing.
    pub fn is_other_data(&self) -> bool {
        let (folders, file) = (self.folders.as_slice(), self.file);
        let is_log = layout::log_stem(file).is_some();
        let starts = |starts: &[&str]| starts.iter().any(|start| file.starts_with(start));
        match self.collector {
            Collector::Cilium => {
                let in_bugtool = folders.iter().any(|folder| folder.starts_with("cilium-bugtool-"));
                let is_config = file.contains("configmap") && file.ends_with(".yaml");
                !is_log
                    && (in_bugtool || is_config || starts(&["metrics-", "gops-", "hubble-flows-", "cilium-bugtool-"]))
            }
            Collector::Eks => match folders {
                ["system" | "networking" | "ipamd" | "sysctls" | "storage" | "modinfo" | "cni", ..] => !is_log,
                ["containerd" | "docker" | "kubelet", ..] => !is_log && !file.ends_with("-log.txt"),
                _ => false,
            },
            Collector::Istio => match folders {
                ["cluster"] => matches!(file, "crs" | "secrets"),
                ["analyze", ..] | ["proxies" | "istio", _, _, ..] => !is_log,
                _ => folders.is_empty() && file == "bug-report.log",
            },
            Collector::MicroK8s => match folders {
                ["args" | "sys" | "network" | "dqlite", ..] => !is_log,
                ["apparmor"] => file != "dmesg",
                _ => file == "snapctl.log",
            },
            Collector::MustGather => match folders {
                // The temporary pods that did the collecting.
                _ if folders
                    .windows(2)
                    .any(|pair| pair[0] == "namespaces" && pair[1].starts_with(MUST_GATHER_NAMESPACE)) =>
                {
                    true
                }
                ["nodes", _, ..] => !is_log && file != "dmesg" && !file.contains("_logs_"),
                ["network_logs" | "ingress_controllers" | "machine_config_ondisk" | "virt_info", ..] => !is_log,
                _ => file.ends_with(".stderr") || file == "must-gather.log",
            },
            Collector::Rancher => match folders {
                [] => matches!(file, "collector-output.log" | "summary.txt" | "versions"),
                ["networking" | "docker" | "etcd", ..] => !is_log,
                [_, "crictl" | "certs" | "directories" | "containerinspect" | "pod-manifests", ..] => true,
                [_] => file == "check-config",
                _ => false,
            },
            Collector::Sonobuoy => match folders {
                ["plugins", plugin, ..] => !plugin.starts_with("systemd"),
                // The conformance tests break things on purpose, and log it.
                ["meta" | "hosts", ..] | ["podlogs", "sonobuoy", ..] => true,
                _ => false,
            },
            Collector::Sos => match folders {
                ["sos_logs" | "sos_reports", ..] => true,
                ["sos_commands", ..] => !prints_logs_or_objects(file),
                // The ends of files and outputs that were too long, named after their paths and commands.
                ["sos_strings", ..] => !starts(&["var.log.", "var.snap."]) && !prints_logs_or_objects(file),
                ["etc" | "proc" | "sys" | "usr" | "lib" | "boot" | "run", ..] | ["var", "lib", ..] => !is_log,
                _ => false,
            },
            Collector::Troubleshoot => matches!((folders, file), ([], "analysis.json") | (["execution-data"], _)),
            Collector::ClusterInfoDump | Collector::Kind | Collector::Logtriage | Collector::Talos => false,
        }
    }
}

/// sosreport names a file after its command, with `_` between the words.
fn prints_logs_or_objects(command: &str) -> bool {
    let has = |wanted: &[&str]| command.trim_end_matches(".tailed").split('_').any(|word| wanted.contains(&word));
    let is_kubectl = has(&["kubectl", "oc", "microk8s.kubectl"]);
    has(&["journalctl", "dmesg"])
        || (has(&["logs"]) && (is_kubectl || has(&["crictl", "docker", "podman"])))
        || (is_kubectl && has(&["get", "describe"]) && !has(&["--raw", "secrets", "configmaps"]))
}
