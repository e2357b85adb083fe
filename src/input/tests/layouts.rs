use super::*;

/// `path = namespace pod container node component [previous]`, with `-` for unknown.
const LAYOUTS: &str = "
var/log/pods/shop_web-0_0a1b2c3d-11/app/3.log = shop web-0 app - -
var/log/pods/shop_web-0_0a1b2c3d-11/app/2.log.20250301-100000.gz = shop web-0 app - - previous
var/log/containers/db-0_shop_pg-main-0123456789abcdef.log = shop db-0 pg-main - -
logs/kind-worker2/pods/shop_web-0_0a1b2c3d/app/0.log = shop web-0 app kind-worker2 -
logs/out/kind-control-plane/kubelet.log = - - - kind-control-plane kubelet
kind-worker/journal.log = - - - kind-worker -
img/namespaces/shop/pods/web-0/app/app/logs/current.log = shop web-0 app - -
img/namespaces/shop/pods/web-0/app/app/logs/previous.insecure.log = shop web-0 app - - previous
img/host_service_logs/masters/crio_service.log = - - - - crio
must-gather/img/nodes/n1/n1_logs_kubelet.gz = - - - n1 kubelet
cluster-resources/pods/logs/shop/web-0/app-previous.log = shop web-0 app - - previous
inspection-report/snap.microk8s.daemon-kubelite/journal.log = - - - - kubelite
n1-2025/rke2/podlogs/kube-system-etcd-n1-previous = kube-system etcd-n1 - - - previous
n1-2025/rke2/podlogs/my-shop-web = - - - - -
n1-2025/journald/rke2-server = - - - - rke2-server
eks_i-01/containerd/containerd-log.txt = - - - - containerd
eks_i-01/kernel/dmesg.boot = - - - - kernel
sos_commands/kubernetes/cluster-info/shop/podlogs/web-0/kubectl_logs_web-0_-c_app = shop web-0 app - -
sos_commands/kubernetes/kubectl_--kubeconfig_.etc.admin.conf_--namespace_shop_logs_web-0_-c_app = shop web-0 app - -
sos_commands/openshift/namespaces/shop/pods/podlogs/oc_logs_--namespace_shop_web-0_-p = shop web-0 - - - previous
sos_commands/microk8s/microk8s_kubectl_logs_-n_shop_--tail_500_web-0 = shop web-0 - - -
sos_strings/kubernetes/kubectl_--namespace_shop_logs_web-0_-c_app.tailed = shop web-0 app - -
sos_strings/logs/var.log.pods.shop_etcd-n1.lan_0a1b2c3d-11.app.0.log.tailed = shop etcd-n1.lan app - -
sos_commands/kernel/dmesg_-T = - - - - kernel
results/podlogs/shop/web-0/logs/app.txt = shop web-0 app - -
results/plugins/systemd-logs/results/n1/systemd_logs = - - - n1 -
n1-2025/rke2/podlogs/cattle-logging-system-fluentd-0 = cattle-logging-system fluentd-0 - - -
n1-2025/k8s/podlogs/k8s_app_web-0_shop_0a1b2c3d_0 = shop web-0 app - -
n1-2025/k8s/containerlogs/kubelet = - - - - kubelet
support-bundle/app-logs/web-0/app-previous.log = - web-0 app - - previous
sos_commands/crio/journalctl_--no-pager_--unit_crio = - - - - crio
10.0.0.5/service-logs/etcd.log = - - - 10.0.0.5 etcd
n1/kubernetes-logs/kube-system/kube-apiserver-exited.log = kube-system - kube-apiserver n1 kube-apiserver previous
logs-cilium-x7k2p-cilium-agent-20250301-100000-prev.log = - cilium-x7k2p cilium-agent - - previous
bug-report/proxies/shop/web-0/istio-proxy.log = shop web-0 istio-proxy - -
dump/shop/web-0/logs.txt = shop web-0 - - -
logs/shop/web-0/app.previous.log = shop web-0 app - - previous
logs/shop/queue-worker/app.log = shop queue-worker app - -
logs/2025/03/app.log = - - - - -
web-7d4b9c8f6-x2k4p.txt = - web-7d4b9c8f6-x2k4p - - -
describe-web-7d4b9c8f6-x2k4p.txt = - - - - -
proxy-https.log = - - - - proxy-https
kube-apiserver.log.1.gz = - - - - kube-apiserver
app-output-2.log = - - - - -
terminal.log = - - - - -
notes.txt = - - - - -";

#[test]
fn the_path_says_who_wrote_a_log() {
    let cases: Vec<_> = LAYOUTS.trim().lines().map(|line| line.split_once(" = ").unwrap()).collect();
    let text = b"==== START logs for container app of pod shop/web-0 ====\n".as_slice();
    for (path, expected) in cases {
        let beside = path.replace("2.log.20250301-100000.gz", "3.log");
        let found = pipe(tar(&[(beside.as_str(), text), (path, text)]));
        assert_eq!(found.skipped, [], "{path}");
        let (info, _) = found.texts.into_iter().last().unwrap();
        let Origin { namespace, pod, container, node, component, previous, .. } = info.origin;
        let names = [namespace, pod, container, node, component].map(|name| name.unwrap_or("-".into())).join(" ");
        assert_eq!(names + if previous { " previous" } else { "" }, expected, "{path}");
    }
    assert_eq!(pipe(tar(&[("monday/outage/logs.txt", b"text\n")])).texts[0].0.origin, Origin::default());
}

#[test]
fn a_collectors_files_are_in_a_snapshot_unless_a_person_chose_them() {
    let collected = [
        "var/log/pods/shop_web-0_0a1b2c3d-11/app/3.log",
        "kind-worker/journal.log",
        "image/namespaces/shop/core/events.yaml",
        "renamed/cluster-resources/nodes.json",
        "sosreport-n1-2025/var/log/messages",
        "resources/ns/shop/core_v1_pods.json",
        "dump/shop/replication-controllers.json",
        "dump/shop/pods.json",
        "saved/objects/pods.txt",
        "logs/shop/web-0/app.log",
    ];
    let chosen = [
        "renamed/paste.txt",
        "outage/pods.json",
        "outage/kubelet.log",
        "outage/web-7d4b9c8f6-x2k4p.txt",
        "logs/app.log",
    ];
    let files: Vec<_> = collected.iter().chain(&chosen).map(|path| (*path, b"text\n".as_slice())).collect();
    let root = folder(&files);
    for found in [pipe(tar(&files)), scan(&[root.path()])] {
        assert_eq!(found.texts.len(), files.len());
        for (info, _) in found.texts {
            assert_eq!(info.in_snapshot, collected.iter().any(|path| info.name.ends_with(path)), "{}", info.name);
        }
    }
    for (path, expected) in [("logs/shop", true), ("logs/shop/web-0", false), ("saved/objects/pods.txt", false)] {
        assert_eq!(scan(&[&root.path().join(path)]).texts[0].0.in_snapshot, expected, "{path}");
    }
}

#[test]
fn a_collectors_own_output_is_not_scanned_whatever_its_folder_is_called() {
    let read = [
        "a/sos_commands/kubernetes/cluster-info/kubectl_get_--all-namespaces_true_pods",
        "a/sos_commands/logs/journalctl_--no-pager",
        "a/var/log/messages",
        "b/podlogs/shop/web-0/logs/app.txt",
        "c/containerd/containerd-log.txt",
        "d/rke2/kubectl/pods",
    ];
    let passed_over = [
        "a/etc/hosts",
        "a/sos_commands/kubernetes/cluster-info/kubectl_get_--raw_.metrics",
        "a/sos_commands/storage/dump/dump.log",
        "a/sos_commands/storage/showdisks_--all",
        "a/sos_logs/sos.log",
        "b/meta/query-time.json",
        "b/meta/run.log",
        "b/plugins/e2e/results/global/e2e.log",
        "b/podlogs/sonobuoy/sonobuoy/logs/kube-sonobuoy.txt",
        "b/resources/ns/shop/core_v1_secrets.json",
        "c/networking/curl_api_server.txt",
        "c/system/instance-id.txt",
        "d/collector-output.log",
        "d/rke2/crictl/psa",
        "d/systeminfo/ps",
    ];
    let root = folder(&read.iter().chain(&passed_over).map(|path| (*path, b"text\n".as_slice())).collect::<Vec<_>>());
    let found = scan(&[root.path()]);
    assert_eq!(found.names(), read.map(|path| path.rsplit('/').next().unwrap()));
    assert_eq!((found.skipped.len(), found.missing()), (passed_over.len(), vec![]));
}

#[test]
fn a_collectors_failed_kubectl_is_scanned_only_if_it_tells_of_the_cluster() {
    for (text, expected) in [
        ("Error from server (BadRequest): previous terminated container \"app\" in pod \"web-0\" not found\n", (0, 0)),
        ("The connection to the server localhost:8080 was refused - did you specify the right host or port?\n", (0, 1)),
        ("The connection to the server 10.0.0.1:6443 was refused - did you specify the right host or port?\n", (1, 0)),
    ] {
        let found = pipe(tar(&[("n1/rke2/podlogs/kube-system-web-0-previous", text.as_bytes())]));
        assert_eq!((found.texts.len(), found.missing().len()), expected, "{text}");
        assert_eq!(pipe(tar(&[("paste.txt", text.as_bytes())])).text(), text);
    }
}
