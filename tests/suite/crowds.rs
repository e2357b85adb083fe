//! Comparing thousands of objects: it is either whole, or says where it stopped.

use logtriage::Report;
use serde_json::{Value, json};

use crate::support::{Sandbox, gaps, ids, scan, word};

fn object(kind: &str, name: &str, app: &str, spec: Value, status: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "shop", "resourceVersion": "1", "labels": {"app": app}});
    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec, "status": status})
}

fn ready() -> Value {
    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})
}

fn web_pod(name: &str, app: &str) -> Value {
    let container = json!({"name": "web", "ports": [{"containerPort": 80}]});
    object("Pod", name, app, json!({"nodeName": name, "containers": [container]}), ready())
}

fn service(app: &str, target: u16) -> Value {
    object(
        "Service",
        app,
        app,
        json!({"selector": {"app": app}, "ports": [{"port": 80, "targetPort": target}]}),
        json!({}),
    )
}

fn listing(items: impl Iterator<Item = Value>) -> String {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items.collect::<Vec<_>>()});
    format!("$ kubectl get nodes,pods,services -A -o json\n{list:#}")
}

fn scan_list(items: impl Iterator<Item = Value>) -> Report {
    scan(listing(items))
}

#[test]
fn thousands_of_services_are_all_compared_with_their_pods() {
    let apps = (0..3000).map(|number| (word(number), if number % 300 == 0 { 81 } else { 80 }));
    let report = scan_list(apps.flat_map(|(app, target)| [web_pod(&app, &app), service(&app, target)]));
    assert_eq!(gaps(&report), "");
    assert_eq!(ids(&report), ["service-target-port-mismatch"; 10]);
}

#[test]
fn a_service_before_more_workloads_than_are_known_is_not_blamed() {
    for (pods, target, incidents, is_incomplete) in [(32, 81, 1, false), (33, 81, 0, true), (33, 80, 0, false)] {
        let report = scan_list((0..pods).map(|number| web_pod(&word(number), "web")).chain([service("web", target)]));
        assert_eq!(report.incidents.len(), incidents);
        let gap = "Service web may be faulty, but has over 32 workloads to compare with\n";
        assert_eq!(gaps(&report), if is_incomplete { gap } else { "" });
    }
}

#[test]
fn a_crowded_service_leaves_other_namespaces_an_all_clear() {
    let list = listing((0..33).map(|number| web_pod(&word(number), "web")).chain([service("web", 81)]));
    assert_eq!(["shop", "other"].map(|namespace| Sandbox::new().report(&["-n", namespace], list.clone()).0), [3, 0]);
}

#[test]
fn finished_pods_do_not_crowd_out_what_runs_behind_a_service() {
    let finished = |number| {
        let spec = json!({"containers": [{"name": "migrate"}]});
        object("Pod", &word(number), "web", spec, json!({"phase": "Succeeded"}))
    };
    let report = scan_list((0..40).map(finished).chain([web_pod("web", "web"), service("web", 81)]));
    assert_eq!(ids(&report), ["service-target-port-mismatch"]);
}

#[test]
fn thousands_of_namespaces_with_the_same_names_are_an_all_clear() {
    let tenants = (0..3000).flat_map(|number| {
        [web_pod("web", "web"), service("web", 80), service("unused", 80)].map(|mut object| {
            object["metadata"]["namespace"] = word(number).into();
            object
        })
    });
    let report = scan_list(tenants);
    assert_eq!((gaps(&report), ids(&report)), (String::new(), vec![]));
}

#[test]
fn leftover_services_and_unused_addresses_in_a_large_namespace_are_an_all_clear() {
    let unused =
        ["jaeger", "statsd", "otel"].map(|host| json!({"name": "EXPORT_URL", "value": format!("http://{host}:9")}));
    let previews = (1000..3500).flat_map(|number| {
        let app = format!("preview-{number}");
        let mut pod = web_pod(&app, &app);
        pod["spec"]["containers"][0]["env"] = json!(unused);
        (number % 5 > 0).then_some(pod).into_iter().chain([service(&app, 80)])
    });
    let report = scan_list(previews);
    assert_eq!((gaps(&report), ids(&report)), (String::new(), vec![]));
}

#[test]
fn comparing_too_many_objects_stops_with_a_gap_and_hides_no_other_fault() {
    let rule = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}});
    let affinity = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [rule]}});
    let waiting = json!({"containers": [{"name": "web"}], "affinity": affinity});
    let status = json!({"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False"}]});
    let full_nodes = (0..1100).map(word).flat_map(|name| {
        let pending = object("Pod", &format!("next{name}"), "next", waiting.clone(), status.clone());
        [object("Node", &name, "", json!({}), ready()), web_pod(&name, "web"), pending]
    });
    let report = scan_list(full_nodes.chain([web_pod("cart", "cart"), service("cart", 81)]));
    assert!(gaps(&report).contains("too many objects to compare; from Pod next"), "{}", gaps(&report));
    for id in ["pod-anti-affinity-conflict", "service-target-port-mismatch"] {
        assert!(ids(&report).contains(&id), "{id}");
    }
}

#[test]
fn one_comparison_that_is_too_long_is_given_up() {
    let declared: Vec<_> = (0..1000).map(|port| json!({"name": word(port), "containerPort": port + 1})).collect();
    let exposed: Vec<_> = (0..1000).map(|port| json!({"port": port + 1, "targetPort": word(port)})).collect();
    let pod = object("Pod", "web", "web", json!({"containers": [{"name": "web", "ports": declared}]}), ready());
    let service = object("Service", "web", "web", json!({"selector": {"app": "web"}, "ports": exposed}), json!({}));
    let report = scan_list([pod, service].into_iter());
    assert!(gaps(&report).contains("from Service web on"), "{}", gaps(&report));
    assert_eq!(ids(&report), [""; 0]);
}

fn many_labels(count: usize) -> Value {
    (0..count).map(|number| (word(number), "x")).collect()
}

/// A Deployment with this template, and a table of its Pending pods.
fn pending_replicas(spec: Value, replicas: usize, others: Vec<Value>) -> Report {
    let deployment = object("Deployment", "web", "web", json!({"template": {"spec": spec}}), json!({}));
    let row = |number: usize| {
        let suffix: String =
            format!("{number:05}").bytes().map(|digit| char::from(b"bcdfghjklm"[usize::from(digit - b'0')])).collect();
        format!("web-6d5f7c9b8d-{suffix}   0/1     Pending   0          3h\n")
    };
    let rows: String = (0..replicas).map(row).collect();
    let table = format!("$ kubectl -n shop get pods\n{:23}READY   STATUS    RESTARTS   AGE\n{rows}", "NAME");
    scan(format!("{}\n{table}", listing(others.into_iter().chain([deployment]))))
}

#[test]
fn replicas_that_share_many_claims_are_indexed_once() {
    let volume = |number| json!({"name": "data", "persistentVolumeClaim": {"claimName": word(number)}});
    let spec = json!({"containers": [{"name": "web"}], "volumes": (0..1000).map(volume).collect::<Value>()});
    let report = pending_replicas(spec, 600, vec![web_pod("cart", "cart"), service("cart", 81)]);
    assert_eq!(gaps(&report), "");
    assert!(ids(&report).contains(&"service-target-port-mismatch"));
}

#[test]
fn long_conclusions_about_many_replicas_stop_with_a_gap() {
    let spec = json!({"containers": [{"name": "web"}], "nodeSelector": {"pool": "x".repeat(100_000)}});
    let report = pending_replicas(spec, 200, vec![object("Node", "a", "", json!({}), ready())]);
    assert!(gaps(&report).contains("too many objects to compare; from Pod web-"), "{}", gaps(&report));
}

#[test]
fn nothing_is_concluded_from_an_index_of_labels_that_is_full() {
    let labelled = |number| {
        let mut pod = web_pod(&word(number), "other");
        pod["metadata"]["labels"] = many_labels(2000);
        pod
    };
    let report = scan_list((0..270).map(labelled).chain([web_pod("zzzzz", "web"), service("web", 80)]));
    assert_eq!((ids(&report), gaps(&report).contains("too many objects to compare")), (vec![], true));
}

#[test]
fn the_events_of_many_pods_do_not_crowd_out_that_of_a_claim() {
    let event = |kind: &str, name: &str, reason: &str, message: &str| {
        let about = json!({"kind": kind, "name": name, "namespace": "shop"});
        json!({"apiVersion": "v1", "kind": "Event", "involvedObject": about, "type": "Normal", "reason": reason, "message": message})
    };
    let waiting = "waiting for first consumer to be created before binding";
    let claim = object("PersistentVolumeClaim", "data", "", json!({}), json!({"phase": "Pending"}));
    let idle = [web_pod("web", "web"), claim, event("PersistentVolumeClaim", "data", "WaitForFirstConsumer", waiting)];
    let restarts = (0..5001).map(|number| event("Pod", &word(number), "Killing", "a probe"));
    let report = scan_list(idle.into_iter().chain(restarts));
    assert_eq!((ids(&report), gaps(&report).starts_with("too many events to keep")), (vec![], true));
}
