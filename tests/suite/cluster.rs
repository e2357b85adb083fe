//! `logtriage cluster` against a fake kubectl. `tests/cluster/run` tries it against a real API server.
#![cfg(unix)]

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, SystemTime};

use logtriage::{Report, Timestamp};
use serde_json::{Value, json};
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_logtriage");
const BAD_FLAG: &str = "flag provided but not defined: -metrics-path";
const FORBIDDEN: &str = "Error from server (Forbidden): nodes is forbidden: \
    User \"ana\" cannot list resource \"nodes\" in API group \"\" at the cluster scope";

/// A namespace `shop`, where `web` crashes on a bad flag and `cart` is well.
struct Cluster(TempDir);

fn ago(seconds: u64) -> String {
    Timestamp::from(SystemTime::now() - Duration::from_secs(seconds)).to_string()
}

fn pod(name: &str, is_crashing: bool) -> Value {
    let state = match is_crashing {
        true => json!({"name": "app", "ready": false, "restartCount": 6,
            "state": {"waiting": {"reason": "CrashLoopBackOff"}},
            "lastState": {"terminated": {"reason": "Error", "exitCode": 2, "finishedAt": ago(20)}}}),
        false => json!({"name": "app", "ready": true, "restartCount": 0, "state": {"running": {}}}),
    };
    let env = json!([{"name": "DB_URL", "value": "postgres://ana:hunter2@db.example.com/shop"},
        {"name": "SALT", "value": "hunter3"}]);
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": env.to_string()});
    json!({"apiVersion": "v1", "kind": "Pod",
        "metadata": {"namespace": "shop", "name": name, "uid": name, "labels": {"app": name}, "annotations": annotations},
        "spec": {"nodeName": "node-1", "containers": [{"name": "app", "env": env}]},
        "status": {"phase": "Running", "containerStatuses": [state]}})
}

fn failed_mount(pod: &str, seconds_ago: u64) -> Value {
    json!({"apiVersion": "v1", "kind": "Event", "metadata": {"namespace": "shop", "name": "e"}, "type": "Warning",
        "involvedObject": {"kind": "Pod", "namespace": "shop", "name": pod}, "lastTimestamp": ago(seconds_ago),
        "reason": "FailedMount", "message": "MountVolume.SetUp failed for volume \"tls\" : secret \"tls\" not found"})
}

fn report(output: &Output) -> Report {
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no report: {output:?}"))
}

fn open_ids(report: &Report) -> Vec<&str> {
    report.incidents.iter().filter(|incident| incident.is_open()).map(|incident| &*incident.id).collect()
}

fn gaps(report: &Report) -> Vec<String> {
    let incomplete = report.coverage.skipped.iter().filter(|skipped| skipped.incomplete);
    incomplete.map(|skipped| format!("{}: {}", skipped.source, skipped.reason)).collect()
}

fn names_the_bad_flag(report: &Report) -> bool {
    report.incidents.first().is_some_and(|incident| incident.summary.contains("-metrics-path"))
}

impl Cluster {
    fn new() -> Self {
        let cluster = Self(TempDir::new().unwrap());
        ["bin", "tmp"].iter().for_each(|folder| fs::create_dir(cluster.path(folder)).unwrap());
        symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cluster/fake-kubectl"), cluster.path("bin/kubectl"))
            .unwrap();
        cluster.answer("config-view.out", "staging\nshop");
        cluster.list("pods", &[pod("cart", false), pod("web", true)]);
        cluster.answer("logs-web-app-previous.out", &format!("{} {BAD_FLAG}\n", ago(20)));
        cluster.answer("logs-cart-app.out", &format!("{} listening\n", ago(30)));
        cluster
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn answer(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn list(&self, resource: &str, items: &[Value]) {
        self.answer(&format!("get-{resource}.out"), &json!({"kind": "List", "items": items}).to_string());
    }

    /// With an environment of its own, so that no real kubectl or kubeconfig can be reached.
    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().current_dir(self.0.path()).stdin(Stdio::null());
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command.env("FAKE", self.0.path()).env("HOME", self.0.path()).env("TMPDIR", self.path("tmp"));
        command
    }

    fn run(&self, args: &[&str]) -> Output {
        self.command(BINARY).args(["cluster", "-o", "json"]).args(args).output().unwrap()
    }

    fn calls(&self) -> Vec<Vec<String>> {
        let calls = fs::read_to_string(self.path("calls")).unwrap_or_default();
        calls.lines().map(|call| call.split('\t').map(str::to_owned).collect()).collect()
    }

    fn calls_to(&self, verb: &str) -> Vec<String> {
        self.calls().iter().filter(|call| call[0] == verb).map(|call| call.join(" ")).collect()
    }

    fn saved(&self, name: &str) -> String {
        let mut bytes = Vec::new();
        flate2::read::GzDecoder::new(File::open(self.path(name)).unwrap()).read_to_end(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[test]
fn a_crash_is_explained_by_its_previous_log_and_nothing_is_left_behind() {
    let cluster = Cluster::new();
    let output = cluster.run(&[]);
    let report = report(&output);
    assert!(names_the_bad_flag(&report), "{report:#?}");
    assert_eq!((output.status.code(), open_ids(&report).len(), gaps(&report)), (Some(1), 1, vec![]));
    assert!(report.incidents[0].evidence.iter().any(|line| line.source == "logs/shop/web/app.previous.log"));
    assert_eq!(fs::read_dir(cluster.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_healthy_namespace_is_clear_but_an_empty_one_is_not() {
    let cluster = Cluster::new();
    cluster.list("pods", &[pod("cart", false)]);
    assert_eq!(cluster.run(&[]).status.code(), Some(0));
    cluster.list("pods", &[]);
    let output = cluster.run(&["-n", "shpo"]);
    assert_eq!(output.status.code(), Some(3));
    assert_eq!(gaps(&report(&output)), ["objects: there are no pods or workloads in namespace shpo"]);
}

#[test]
fn it_only_reads_and_never_secrets_and_always_in_one_context() {
    let cluster = Cluster::new();
    cluster.run(&["-A"]);
    let calls = cluster.calls();
    assert_eq!(calls[0][..2], ["config", "view"]);
    assert!(calls.len() > 15);
    for call in &calls[1..] {
        assert!(["get", "logs"].contains(&&*call[0]) && call.contains(&"--context=staging".into()), "{call:?}");
        assert!(!call[1].contains("secret") && !call[1].contains("configmap"), "{call:?}");
    }
}

#[test]
fn suggested_commands_are_aimed_at_the_cluster_that_was_read() {
    let cluster = Cluster::new();
    let commands = |kubeconfig: &str, args: &[&str]| {
        let mut command = cluster.command(BINARY);
        let report =
            report(&command.env("KUBECONFIG", kubeconfig).args(["cluster", "-ojson"]).args(args).output().unwrap());
        let steps = serde_json::to_value(&report.incidents[0]).unwrap()["remediation"].take();
        let commands = steps.as_array().unwrap().iter().filter_map(|step| step["command"].as_str());
        commands.map(str::to_owned).find(|command| command.starts_with("kubectl")).unwrap()
    };
    assert!(commands("/a/one", &[]).starts_with("kubectl --kubeconfig=/a/one --context=staging "));
    assert!(commands("/a/one:/a/two", &[]).starts_with("kubectl --context=staging "));
    let flags = ["--kubeconfig", "/a/three", "--context", "prod"];
    assert!(commands("/a/one", &flags).starts_with("kubectl --kubeconfig=/a/three --context=prod "));
}

#[test]
fn odd_text_stays_one_argument_and_odd_names_are_refused() {
    let cluster = Cluster::new();
    let mut escaping = pod("../../up", false);
    escaping["status"]["containerStatuses"][0]["name"] = "--follow".into();
    cluster.list("pods", &[escaping, pod("--all-pods", false)]);
    let output = cluster.run(&["--selector=a in (b, c); touch made", "--context=$(touch made) x"]);
    assert_eq!((cluster.calls_to("logs"), gaps(&report(&output)).len()), (vec![], 2));
    let pods = cluster.calls().into_iter().find(|call| call[1] == "pods").unwrap();
    assert!(
        pods.contains(&"--selector=a in (b, c); touch made".into())
            && pods.contains(&"--context=$(touch made) x".into())
    );
    assert!(!cluster.path("made").exists());

    let before = cluster.calls().len();
    for args in [
        &["--namespace=--all"][..],
        &["deploy/--all"],
        &["secret/tls"],
        &["-l", ""],
        &["--save", "no/such.tgz"],
        &["--since=5m", "--until=1h"],
    ] {
        assert_eq!(cluster.run(args).status.code(), Some(2), "{args:?}");
    }
    assert_eq!(cluster.calls().len(), before);
}

#[test]
fn what_fails_is_a_gap_and_a_saved_file_has_the_same_gaps_and_incidents() {
    let cluster = Cluster::new();
    cluster.list("pods", &[pod("web", true), pod("gone", false), pod("slow", false)]);
    cluster.answer("get-nodes.err", FORBIDDEN);
    cluster.answer("get-services.out", "<html>Sign in</html>");
    cluster.answer("logs-gone-app.err", "Error from server (NotFound): pods \"gone\" not found");
    cluster.answer("logs-slow-app.hang", "");
    let live = report(&cluster.run(&["--timeout", "3", "--save", "saved.tar.gz"]));
    assert!(names_the_bad_flag(&live) && live.incidents.len() == 1, "{live:#?}");
    let expected =
        ["gone/app.log: Error from server (NotFound)", "slow/app.log: timed out", "nodes.txt: forbidden", "JSON list"];
    assert_eq!(gaps(&live).len(), expected.len());
    assert!(gaps(&live).iter().zip(expected).all(|(gap, part)| gap.contains(part)), "{:?}", gaps(&live));

    let saved = report(&cluster.command(BINARY).args(["-ojson", "saved.tar.gz"]).output().unwrap());
    let summaries = |report: &Report| Vec::from_iter(report.incidents.iter().map(|incident| incident.summary.clone()));
    assert_eq!(summaries(&saved), summaries(&live));
    assert_eq!(gaps(&saved), Vec::from_iter(gaps(&live).iter().map(|gap| format!("saved.tar.gz/{gap}"))));
    let text = cluster.saved("saved.tar.gz");
    assert!(text.contains("SALT") && text.contains(BAD_FLAG) && !text.contains("hunter"));
    assert_eq!(fs::metadata(cluster.path("saved.tar.gz")).unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn a_failure_to_connect_is_the_diagnosis() {
    for (error, id) in [
        (
            "The connection to the server 10.20.1.10:6443 was refused - did you specify the right host or port?",
            "apiserver-unreachable",
        ),
        ("error: You must be logged in to the server (Unauthorized)", "api-credentials-rejected"),
    ] {
        let cluster = Cluster::new();
        cluster.answer("get---raw=-api.err", error);
        let output = cluster.run(&[]);
        assert_eq!((output.status.code(), open_ids(&report(&output))), (Some(1), vec![id]));
        assert_eq!(cluster.calls_to("get").len(), 1);
    }
}

#[test]
fn a_missing_kubectl_is_one_line() {
    let cluster = Cluster::new();
    let output = cluster.command(BINARY).env("PATH", cluster.path("tmp")).arg("cluster").output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), error.lines().count(), output.stdout.len()), (Some(2), 1, 0));
    assert!(error.contains("kubectl is not on PATH"));
}

#[test]
fn the_logs_of_failing_pods_and_their_init_containers_come_first() {
    let cluster = Cluster::new();
    let mut web = pod("web", true);
    web["status"]["initContainerStatuses"] = json!([{"name": "migrate", "state": {"terminated": {"exitCode": 0}}}]);
    cluster.list("pods", &[pod("cart", false), web]);
    let report = report(&cluster.run(&["--max-logs", "2"]));
    let calls = cluster.calls_to("logs");
    assert!(calls.len() == 2 && calls.iter().all(|call| call.starts_with("logs web ")), "{calls:?}");
    assert!(gaps(&report)[0].starts_with("logs: 1 more were not read, 0 of failing pods"));
}

#[test]
fn since_counts_back_from_now_and_a_log_that_falls_short_of_it_is_a_gap() {
    let cluster = Cluster::new();
    cluster.list("events", &[failed_mount("old", 7200), failed_mount("new", 60)]);
    let earliest = ago(3600);
    assert_eq!(gaps(&report(&cluster.run(&["--since", "1h", "--tail", "1", "--save", "s.tgz"]))).len(), 2);
    let call = &cluster.calls_to("logs")[0];
    let since = call.split(' ').find_map(|word| word.strip_prefix("--since-time=")).unwrap();
    assert!((earliest..=ago(3600)).contains(&since.to_owned()));
    assert!(cluster.saved("s.tgz").contains("\"new\"") && !cluster.saved("s.tgz").contains("\"old\""));
}

/// `count` lines, the first of them `seconds_ago` and the rest just now.
fn busy_log(seconds_ago: u64, count: usize) -> String {
    format!("{} served\n", ago(seconds_ago)) + &format!("{} served\n", ago(1)).repeat(count - 1)
}

fn busy_cart() -> Cluster {
    let (cluster, mut cart) = (Cluster::new(), pod("cart", false));
    cart["status"]["containerStatuses"][0]["state"]["running"]["startedAt"] = ago(86_400).into();
    cluster.list("pods", &[cart]);
    cluster.answer("logs-cart-app.out", &busy_log(15, 5000));
    cluster
}

#[test]
fn a_busy_log_is_read_again_by_time() {
    let cluster = busy_cart();
    let failure = |seconds| format!("{} FATAL: password authentication failed for user \"shop\"\n", ago(seconds));
    let failures: String = (20..220).rev().map(failure).collect();
    cluster.answer("logs-cart-app-by-time.out", &(busy_log(899, 1) + &failures + &busy_log(15, 5000)));
    let earliest = ago(16 * 60);
    let report = report(&cluster.run(&[]));
    assert_eq!((report.incidents[0].count, gaps(&report)), (200, vec![]));
    let call = &cluster.calls_to("logs")[1];
    let since = call.split(' ').find_map(|word| word.strip_prefix("--since-time=")).unwrap();
    assert!((earliest..=ago(15 * 60)).contains(&since.to_owned()), "{call}");
}

#[test]
fn last_lines_that_reach_back_far_enough_are_read_once() {
    let cluster = busy_cart();
    for (log, args) in [(busy_log(3600, 5000), &[][..]), (busy_log(3600, 10), &["--tail=10"]), (busy_log(5, 9), &[])] {
        cluster.answer("logs-cart-app.out", &log);
        assert_eq!(cluster.run(args).status.code(), Some(0));
    }
    assert_eq!(cluster.calls_to("logs").len(), 3);
}

#[test]
fn a_log_that_is_cut_short_of_the_last_minutes_is_a_gap() {
    let cluster = busy_cart();
    let expect = |args: &[&str], why: &str| {
        let output = cluster.run(args);
        let report = report(&output);
        assert!(output.status.code() == Some(3) && gaps(&report)[0].contains(why), "{:?}", gaps(&report));
        assert!(report.coverage.lines > 5000, "its end is still scanned");
    };
    expect(&["--tail=5000"], "raise or drop --tail");

    cluster.answer("logs-cart-app-by-time.out", &busy_log(120, 6000));
    cluster.answer("logs-cart-app-start.out", &busy_log(120, 1));
    expect(&[], "the node has rotated it");
    cluster.answer("logs-cart-app-start.out", &busy_log(86_400, 1));
    assert_eq!(cluster.run(&[]).status.code(), Some(0), "it was only quiet before");

    cluster.answer("logs-cart-app-by-time.err", "error: unexpected EOF");
    expect(&[], "unexpected EOF");
}

#[test]
fn the_kubelet_refusing_the_api_server_is_an_incident_and_a_user_without_rights_is_not() {
    let cluster = busy_cart();
    cluster.answer("logs-cart-app.out", "");
    cluster.answer(
        "logs-cart-app.err",
        "Error from server (Forbidden): Forbidden (user=apiserver, verb=get, resource=nodes, subresource=proxy) ( pods/log cart)",
    );
    let refused = report(&cluster.run(&[]));
    assert_eq!(open_ids(&refused), ["kubelet-api-forbidden"]);
    assert!(!gaps(&refused)[0].contains("this user"));

    cluster.answer("logs-cart-app.err", FORBIDDEN);
    let denied = report(&cluster.run(&[]));
    assert_eq!(
        (open_ids(&denied), gaps(&denied)),
        (vec![], vec!["logs/shop/cart/app.log: forbidden to this user".into()])
    );
}

#[test]
fn a_viewer_of_a_healthy_namespace_gets_an_all_clear_that_names_what_was_not_checked() {
    let cluster = Cluster::new();
    cluster.answer("get-nodes.err", FORBIDDEN);
    cluster.answer("get-ingresses.networking.k8s.io.err", FORBIDDEN);
    assert_eq!(gaps(&report(&cluster.run(&[]))), ["objects/nodes.txt: forbidden to this user"], "while web fails");

    cluster.list("pods", &[pod("cart", false)]);
    let output = cluster.command(BINARY).arg("cluster").env("COLUMNS", "200").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.code() == Some(0) && text.contains("cannot list them: ingresses, nodes"), "{text}");
    assert_eq!(cluster.run(&["-A"]).status.code(), Some(3));
    cluster.answer("get-ingresses.networking.k8s.io.err", "error: unexpected EOF");
    assert_eq!(cluster.run(&[]).status.code(), Some(3));
}

#[test]
fn a_saved_file_is_masked_throughout_unless_asked_not_to_be() {
    let cluster = Cluster::new();
    let mut web = pod("web", true);
    web["metadata"]["annotations"]["kubernetes.io/change-cause"] = "kubectl set env deploy/web SALT=hunter1".into();
    web["metadata"]["annotations"]["meta.helm.sh/release-name"] = "storefront".into();
    web["spec"]["containers"][0] = json!({"name": "app", "args": ["--password", "hunter2", "--token=hunter3"],
        "env": [{"name": "LOG_LEVEL", "value": "debug"}, {"name": "SMTP", "value": "hunter4"}],
        "livenessProbe": {"exec": {"command": ["sh", "-c", "PGPASSWORD=hunter5 psql -c 'select 1'"]}},
        "readinessProbe": {"httpGet": {"port": 80, "httpHeaders": [{"name": "Cookie", "value": "hunter6"}]}}});
    cluster.list("pods", &[web]);
    let object =
        |kind: &str, key: &str, value| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "a"}, key: value});
    let volume =
        json!({"mountOptions": ["vers=3", "password=hunter7"], "csi": {"volumeAttributes": {"sas": "hunter8"}}});
    cluster.list("persistentvolumes", &[object("PersistentVolume", "spec", volume)]);
    let class = object("StorageClass", "parameters", json!({"restuserkey": "hunter9", "type": "gp3"}));
    cluster.list("storageclasses.storage.k8s.io", &[class]);
    let mut event = failed_mount("web", 5);
    (event["type"], event["message"]) = ("Normal".into(), "Pulled with password=hunter10".into());
    cluster.list("events", &[event]);
    let log = format!("{} opening postgres://ana:hunter11@db/shop\n{} {BAD_FLAG}\n", ago(21), ago(20));
    cluster.answer("logs-web-app-previous.out", &log);

    let live = report(&cluster.run(&["--save", "masked.tgz"]));
    let text = cluster.saved("masked.tgz");
    assert!(!text.contains("hunter"), "{:?}", text.lines().filter(|line| line.contains("hunter")).collect::<Vec<_>>());
    for kept in ["\"debug\"", "vers=3", "gp3", "storefront", "kubectl set env", "select 1"] {
        assert!(text.contains(kept), "{kept}");
    }
    let saved = report(&cluster.command(BINARY).args(["-ojson", "masked.tgz"]).output().unwrap());
    let keys = |report: &Report| Vec::from_iter(report.incidents.iter().map(|incident| incident.key.clone()));
    assert!(names_the_bad_flag(&saved) && keys(&saved) == keys(&live));

    cluster.run(&["--save", "plain.tgz", "--no-redact"]);
    let text = cluster.saved("plain.tgz");
    assert!((1..=11).all(|number| text.contains(&format!("hunter{number}"))));
}

#[test]
fn custom_resources_are_discovered_and_only_their_metadata_and_status_are_saved() {
    let cluster = Cluster::new();
    let group = |name: &str| json!({"name": name, "versions": [{"version": "v1"}]});
    let names = ["apps", "metrics.k8s.io", "gateway.networking.k8s.io", "db.example.com", "usage.example.com"];
    cluster.answer("get---raw=-apis.out", &json!({"groups": names.map(group)}).to_string());
    let serves = |group: &str, plurals: &[&str]| {
        let resource = |name: &&str| json!({"name": name, "namespaced": *name != "regions", "verbs": ["get", "list"]});
        let resources = json!({"resources": plurals.iter().map(resource).collect::<Vec<_>>()});
        cluster.answer(&format!("get---raw=-apis-{group}-v1.out"), &resources.to_string());
    };
    serves("gateway.networking.k8s.io", &["httproutes"]);
    serves("db.example.com", &["backups", "databases", "databases/status", "regions", "secrets"]);
    serves("usage.example.com", &["meters"]);
    let object = |kind: &str, name: &str, spec: Value| json!({"apiVersion": "example.com/v1", "kind": kind, "metadata": {"namespace": "shop", "name": name}, "spec": spec});
    let aggregated = object("APIService", "usage", json!({"group": "usage.example.com", "service": {}}));
    cluster.list("apiservices.apiregistration.k8s.io", &[aggregated]);
    let route = object("HTTPRoute", "front", json!({"hostnames": ["shop.example.com"]}));
    cluster.list("httproutes.gateway.networking.k8s.io", &[route]);
    let mut database = object("Database", "orders", json!({"owner": "in-the-spec"}));
    database["status"] = json!({"phase": "Healthy", "password": "hunter2"});
    let kinds = "backups.db.example.com,databases.db.example.com";
    cluster.list(kinds, &[database, object("Database", "has-no-status", json!({}))]);
    cluster.answer(&format!("get-{kinds}.err"), FORBIDDEN);

    let report = report(&cluster.run(&["--save", "s.tgz"]));
    assert_eq!(gaps(&report), [""; 0]);
    assert!(report.coverage.skipped[0].reason.ends_with("list them: custom/db.example.com"));
    let text = cluster.saved("s.tgz");
    assert!(["shop.example.com", "\"orders\"", "Healthy"].iter().all(|kept| text.contains(kept)));
    assert!(["in-the-spec", "has-no-status", "hunter"].iter().all(|dropped| !text.contains(dropped)));
    let calls = cluster.calls_to("get").join("\n");
    assert!(["metrics.k8s.io", "usage", "secrets", "regions"].iter().all(|word| !calls.contains(word)), "{calls}");
}

#[test]
fn a_workload_brings_the_routes_and_budgets_that_are_its_own() {
    let cluster = Cluster::new();
    cluster.list("pods", &[pod("cart", false)]);
    let object = |kind: &str, name: &str, spec: Value| json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": "shop", "name": name}, "spec": spec});
    let for_both = |make: &dyn Fn(&str) -> Value| ["cart", "web"].map(make);
    cluster.list("services", &for_both(&|app| object("Service", app, json!({"selector": {"app": app}}))));
    let ingress = |app: &str| {
        let rule = json!({"http": {"paths": [{"backend": {"service": {"name": app}}}]}});
        object("Ingress", &format!("{app}-ingress"), json!({"rules": [rule]}))
    };
    cluster.list("ingresses.networking.k8s.io", &for_both(&ingress));
    let budget = |app: &str| {
        object("PodDisruptionBudget", &format!("{app}-budget"), json!({"selector": {"matchLabels": {"app": app}}}))
    };
    cluster.list("poddisruptionbudgets.policy", &for_both(&budget));
    cluster.run(&["-l", "app=cart", "--save", "s.tgz"]);
    let text = cluster.saved("s.tgz");
    assert!(text.contains("cart-ingress") && text.contains("cart-budget") && !text.contains("web-"));
}

#[test]
fn a_workload_narrows_the_report_and_its_lists_are_not_taken_for_complete() {
    let cluster = Cluster::new();
    let deployment = |name: &str| {
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "shop", "name": name, "uid": name},
            "spec": {"selector": {"matchLabels": {"app": name}}, "template": {"metadata": {"labels": {"app": name}}}}})
    };
    // It calls a Service that the narrowed list leaves out, and whose name is nearly that of one left in.
    let mut cart = pod("cart", false);
    cart["spec"]["containers"][0]["env"] = json!([{"name": "CART_ADDR", "value": "carts-db:5432"}]);
    let service = |name: &str| {
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "shop", "name": name, "uid": name},
            "spec": {"selector": {"app": name}}})
    };
    cluster.answer("get-deployments-cart.out", &deployment("cart").to_string());
    cluster.list("deployments.apps", &[deployment("cart"), deployment("web")]);
    cluster.list("pods", &[cart]);
    cluster.list("services", &[service("cart")]);
    assert_eq!(open_ids(&report(&cluster.run(&[]))).len(), 1, "the Service is missing from a complete list");

    cluster.list("services", &[service("cart"), service("carts-db")]);
    cluster.list("events", &[failed_mount("web", 5)]);
    let output = cluster.run(&["deploy/cart", "--save", "s.tgz"]);
    assert_eq!((output.status.code(), report(&output).incidents), (Some(0), vec![]));
    assert!(
        cluster.calls_to("get").iter().any(|call| call.starts_with("get pods --namespace=shop --selector=app=cart "))
    );
    let text = cluster.saved("s.tgz");
    assert!(text.contains("\"Deployment\"") && text.contains("\"Service\"") && !text.contains("\"web\""));
}

#[test]
fn trouble_outside_any_namespace_shows_with_a_namespace() {
    let cluster = Cluster::new();
    cluster.list("pods", &[pod("cart", false)]);
    let ready = json!({"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown",
        "message": "Kubelet stopped posting node status.", "lastTransitionTime": ago(86_400)});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-2", "uid": "n"}, "status": {"conditions": [ready]}});
    cluster.list("nodes", &[node]);
    let report = report(&cluster.run(&["-n", "shop", "--since", "10m"]));
    assert!(
        report.incidents.iter().any(|incident| incident.is_open() && incident.summary.contains("node-2")),
        "{report:#?}"
    );
}

#[test]
fn ctrl_c_stops_kubectl_and_reports_what_was_collected() {
    let cluster = Cluster::new();
    cluster.answer("logs-web-app-previous.hang", "");
    let mut command = cluster.command(BINARY);
    let mut child = command.args(["cluster", "-ojson", "--timeout=100"]).stdout(Stdio::piped()).spawn().unwrap();
    while !cluster.path("hanging").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let kill = |signal: &str, pid: &str| {
        cluster.command("sh").args(["-c", "kill \"$@\"", "sh", signal, pid]).output().unwrap().status.success()
    };
    assert!(kill("-INT", &child.id().to_string()));
    let output = child.wait_with_output().unwrap();
    let report = report(&output);
    assert_eq!((output.status.code(), names_the_bad_flag(&report)), (Some(130), true));
    assert!(gaps(&report).contains(&"logs/shop/web/app.previous.log: interrupted".into()));
    assert!(gaps(&report)[0].starts_with("all input: stopped while collecting"));
    assert!(!kill("-0", fs::read_to_string(cluster.path("hanging")).unwrap().trim()));
    assert_eq!(fs::read_dir(cluster.path("tmp")).unwrap().count(), 0);
}

#[test]
fn it_is_a_kubectl_plugin_under_that_name() {
    let cluster = Cluster::new();
    symlink(BINARY, cluster.path("bin/kubectl-triage")).unwrap();
    let output =
        cluster.command(cluster.path("bin/kubectl-triage")).args(["-n", "shop", "-o", "json"]).output().unwrap();
    assert!(names_the_bad_flag(&report(&output)));
}

#[test]
fn the_report_gives_a_command_that_shows_the_lines() {
    let cluster = Cluster::new();
    let text = |args: &[&str]| String::from_utf8(cluster.command(BINARY).args(args).output().unwrap().stdout).unwrap();
    for (args, start) in [
        (&["cluster", "-n", "shop"][..], "cluster -n shop --show "),
        (&["cluster", "--save", "a.tar.gz"], "show 1 a.tar.gz"),
    ] {
        let report = text(args);
        let command =
            report.lines().find_map(|line| line.trim().strip_prefix("More")?.trim().strip_prefix("logtriage "));
        assert!(command.is_some_and(|command| command.starts_with(start)), "{report}");
        let lines = text(&command.unwrap().split(' ').collect::<Vec<_>>());
        assert!(lines.contains(&format!("> {BAD_FLAG}")), "{lines}");
    }
    assert!(text(&["cluster", "--timeline"]).contains("container app restarted after Error, exit code 2"));
}
