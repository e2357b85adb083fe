//! A namespace saved as a folder of tables, descriptions and logs, with no command lines.

use logtriage::{Incident, Report, Status};

use crate::support::{BUILT_IN, error_at, info_at, input, scan_with};

const PODS: &str = "\
NAME                    READY   STATUS    RESTARTS   AGE
web-6d4cf56db6-x2x9k    1/1     Running   0          9m
cart-5b8d7c9f64-q7w2z   1/1     Running   0          9m
";
const DEPLOYMENTS: &str = "\
NAME   READY   UP-TO-DATE   AVAILABLE   AGE
web    1/1     1            1           9m
cart   1/1     1            1           9m
pay    0/0     0            0           9m
";
const SERVICES: &str = "\
NAME   TYPE        CLUSTER-IP   EXTERNAL-IP   PORT(S)    AGE
web    ClusterIP   10.96.0.6    <none>        80/TCP     9m
cart   ClusterIP   10.96.0.7    <none>        7070/TCP   9m
pay    ClusterIP   10.96.0.8    <none>        5050/TCP   9m
";
const CLAIMS: &str = "\
NAME        STATUS    VOLUME   CAPACITY   ACCESS MODES   STORAGECLASS   AGE
data-db-0   Pending                                      disk           9m
";
const VOLUMES: &str = "\
NAME   CAPACITY   ACCESS MODES   RECLAIM POLICY   STATUS      CLAIM   STORAGECLASS   AGE
pv-1   5Gi        RWO            Retain           Available           disk           9m
";
const NONE: [&str; 0] = [];

/// `files` replace those of the same name.
fn report(files: &[(&str, &str)]) -> Report {
    let base = [("pods.txt", PODS), ("deployments.txt", DEPLOYMENTS), ("services.txt", SERVICES)];
    let kept = base.iter().filter(|(name, _)| files.iter().all(|(other, _)| other != name));
    scan_with(&BUILT_IN, kept.chain(files).map(|(name, text)| input(name, *text)).collect())
}

/// The id and summary of each open incident.
fn open(files: &[(&str, &str)]) -> Vec<String> {
    let report = report(files);
    let open = report.incidents.iter().filter(|incident| incident.is_open());
    open.map(|incident| format!("{}: {}", incident.id, incident.summary)).collect()
}

fn note(log_of_web: &str, id: &str) -> Incident {
    report(&[("web.txt", log_of_web)]).notes.into_iter().find(|note| note.id == id).unwrap()
}

#[track_caller]
fn assert_only(files: &[(&str, &str)], start: &str) {
    let found = open(files);
    assert!(found.len() == 1 && found[0].starts_with(start), "{found:#?}");
}

fn repeated(message: &str) -> String {
    (0..12).map(|step| error_at(step * 20, message)).collect()
}

fn refused(address: &str) -> String {
    repeated(&format!("call failed: dial tcp {address}: connect: connection refused"))
}

fn web_with(variable: &str) -> String {
    format!("Name: web-6d4cf56db6-x2x9k\nContainers:\n  web:\n    Environment:\n      {variable}\n")
}

#[test]
fn a_log_belongs_to_the_workload_that_its_file_is_named_after() {
    for name in ["logs/web.txt", "shop_web.log", "web-logs.txt", "web/logs.txt"] {
        assert_only(&[(name, &refused("10.9.9.9:81"))], "dependency-unreachable: web cannot");
    }
    assert_only(&[("web/notes.txt", &refused("10.9.9.9:81"))], "dependency-unreachable: The program");
}

#[test]
fn zero_replicas_are_a_fault_once_calls_fail() {
    assert_eq!(open(&[]), NONE);
    assert_only(&[("web.txt", &refused("10.96.0.8:5050"))], "workload-scaled-to-zero: pay is");
}

#[test]
fn a_failed_call_that_names_no_host_goes_by_the_callers_variables() {
    let (web, log) = (web_with("PAY_ADDR: pay:5050"), repeated("charge failed: Connection refused"));
    assert_only(&[("describe.txt", &web), ("web.txt", &log)], "workload-scaled-to-zero");
}

#[test]
fn failures_along_a_chain_of_services_are_one_incident() {
    let pods = PODS.replace("q7w2z   1/1", "q7w2z   0/1");
    let (cart, web) = (refused("10.96.0.8:5050"), refused("10.96.0.7:7070"));
    assert_only(&[("pods.txt", &pods), ("cart.txt", &cart), ("web.txt", &web)], "workload-scaled-to-zero");
}

#[test]
fn localhost_in_a_variable_is_a_fault_only_once_calls_fail() {
    let (web, log) = (web_with("CART_ADDR: localhost:7070"), refused("127.0.0.1:7070"));
    assert_eq!(open(&[("describe.txt", &web)]), NONE);
    assert_only(&[("describe.txt", &web), ("web.txt", &log)], "env-address-bypasses-service");
}

#[test]
fn failed_tracing_is_a_note_that_says_whether_the_collector_is_deployed() {
    let export = |host| repeated(&format!("traces export: dial tcp {host}:4317: connect: connection refused"));
    let because = |host| note(&export(host), "otel-export-failed").status_because.unwrap();
    assert!(because("collector").contains("not deployed") && !because("cart").contains("not deployed"));
}

#[test]
fn an_untimed_exception_at_the_start_of_a_ready_pods_log_is_over() {
    let exception = "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\nKeyError: 'x'\n";
    let served = "served a page\n".repeat(60);
    assert_eq!(open(&[("web.txt", &format!("{exception}{served}"))]), NONE);
    assert_eq!(note(&format!("{served}{exception}"), "python-exception").status, Status::Unknown);
    assert_only(&[("web.txt", &format!("served a page\n{exception}").repeat(30))], "python-exception");
}

#[test]
fn a_pod_that_has_been_replaced_may_fail_its_probes() {
    let pods = format!("{PODS}cart-7f6b5d4c8b-m4n5p   0/1     Terminating   0          9d\n");
    let events = "LAST SEEN   TYPE      REASON      OBJECT                      MESSAGE\n\
        3s          Warning   Unhealthy   pod/cart-7f6b5d4c8b-m4n5p   Readiness probe failed: EOF\n";
    let log: String = (0..80).map(info_at).collect();
    assert_eq!(open(&[("pods.txt", &pods), ("events.txt", events), ("web.txt", &log)]), NONE);
}

#[test]
fn a_refusal_is_over_once_a_later_pod_is_ready() {
    let refusal = |age| {
        format!(
            "LAST SEEN           TYPE      REASON         OBJECT                       MESSAGE\n\
            {age:20}Warning   FailedCreate   replicaset/cart-5b8d7c9f64   Error creating: pods \"cart-\" is \
            forbidden: error looking up service account shop/cart: serviceaccount \"cart\" not found\n"
        )
    };
    assert_eq!(open(&[("deployments.txt", ""), ("events.txt", &refusal("10m"))]), NONE);
    assert_eq!(open(&[("deployments.txt", ""), ("events.txt", &refusal("20s (x9 over 2m)"))]).len(), 1);
}

#[test]
fn a_claim_that_no_pod_mounts_is_judged_by_its_template_and_binding_mode() {
    let set = "Name: db\nUpdate Strategy: RollingUpdate\nVolume Claims:\n  Name:  data\n  Capacity:  50Gi\n";
    let class = |mode| {
        format!(
            "NAME   PROVISIONER                    RECLAIMPOLICY   VOLUMEBINDINGMODE      AGE\n\
            disk   kubernetes.io/no-provisioner   Delete          {mode:23}9d\n"
        )
    };
    let (at_once, later) = (class("Immediate"), class("WaitForFirstConsumer"));
    let files = |class| [("pvc.txt", CLAIMS), ("pv.txt", VOLUMES), ("set.txt", set), ("sc.txt", class)];
    assert_only(&files(&at_once), "claim-larger-than-volume");
    assert_eq!(open(&files(&later)), NONE);
}

#[test]
fn a_short_tail_that_fails_to_its_end_is_not_brief() {
    let failures: String = (0..8).map(|second| error_at(second, "dial tcp 10.96.0.8:5050: i/o timeout")).collect();
    assert_only(&[("web.txt", &failures)], "workload-scaled-to-zero");
    assert_eq!(open(&[("web.txt", &(failures + &(9..40).map(info_at).collect::<String>()))]), NONE);
}

#[test]
fn an_event_ties_a_pod_to_a_lost_node_that_no_table_names() {
    let deployments = DEPLOYMENTS.replace("cart   1/1", "cart   0/1");
    let nodes = "NAME     STATUS     ROLES    AGE   VERSION\nnode-1   NotReady   <none>   9d    v1.31.2\n";
    let events = "LAST SEEN   TYPE      REASON         OBJECT                      MESSAGE\n\
        2m          Warning   NodeNotReady   pod/cart-5b8d7c9f64-q7w2z   Node is not ready\n";
    assert_only(
        &[("deployments.txt", &deployments), ("nodes.txt", nodes), ("events.txt", events)],
        "node-unready: node-1",
    );
}

#[test]
fn only_a_folder_with_a_file_for_each_kind_shows_that_a_pod_is_gone() {
    let events = "LAST SEEN   TYPE      REASON        OBJECT      MESSAGE\n\
        9s          Warning   FailedMount   pod/old-0   MountVolume.SetUp failed for volume \"c\" : secret \"db\" not found\n";
    assert_eq!(open(&[("events.txt", events)]), NONE);
    assert_eq!(open(&[("events.txt", events), ("pods.txt", ""), ("running-pods.txt", PODS)]).len(), 1);
    assert_eq!(open(&[("events.txt", events), ("deployments.txt", ""), ("services.txt", "")]).len(), 1);
}
