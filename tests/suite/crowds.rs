//! Comparing thousands of objects.

use logtriage::Report;
use serde_json::{Value, json};

use crate::support::{gaps, ids, scan, word};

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
fn a_flood_of_pending_pods_hides_no_other_fault() {
    let rule = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}});
    let affinity = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [rule]}});
    let waiting = json!({"containers": [{"name": "web"}], "affinity": affinity});
    let status = json!({"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False"}]});
    let full_nodes = (0..1100).map(word).flat_map(|name| {
        let pending = object("Pod", &format!("next{name}"), "next", waiting.clone(), status.clone());
        [object("Node", &name, "", json!({}), ready()), web_pod(&name, "web"), pending]
    });
    let report = scan_list(full_nodes.chain([web_pod("cart", "cart"), service("cart", 81)]));
    assert!(!gaps(&report).contains("objects"), "{}", gaps(&report));
    for id in ["pod-anti-affinity-conflict", "service-target-port-mismatch"] {
        assert!(ids(&report).contains(&id), "{id}");
    }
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
    assert_eq!((ids(&report), gaps(&report)), (vec![], String::new()));
}
