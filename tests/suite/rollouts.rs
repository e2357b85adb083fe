//! What a rollout changed, when it is blamed, and how to undo it.

use logtriage::{Incident, Report, Rollout, RolloutKind};
use serde_json::{Value, json};

use crate::support::{BUILT_IN, from_pod, input, scan, scan_with, time_at};

const OLD: &str = "5cc6847b8c";
const NEW: &str = "7f5bf6cc7c";
const LAST_WEEK: &str = "2026-02-22T08:00:00Z";
const UNDO: &str = "kubectl -n port rollout undo deployment/tides --to-revision=11";

fn container(changes: Value) -> Value {
    let mut container = json!({"name": "tides", "image": "example.com/port/tides:1.4.0"});
    container.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    container
}

fn replica_set(hash: &str, revision: u32, created: &str, ready: u32, container: Value) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "ReplicaSet",
        "metadata": {
            "name": format!("tides-{hash}"), "namespace": "port", "creationTimestamp": created,
            "annotations": {"deployment.kubernetes.io/revision": revision.to_string()},
            "ownerReferences": [{"kind": "Deployment", "name": "tides"}],
        },
        "spec": {"replicas": ready, "template": {"metadata": {"labels": {"app": "tides"}}, "spec": {"containers": [container]}}},
        "status": {"replicas": ready, "readyReplicas": ready},
    })
}

/// Ready, or else crashing since `broken`.
fn pod(hash: &str, created: &str, broken: Option<&str>) -> Value {
    let state = broken.map_or(json!({"running": {}}), |_| json!({"waiting": {"reason": "CrashLoopBackOff"}}));
    let status = if broken.is_some() { "False" } else { "True" };
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {
            "name": format!("tides-{hash}-x2k4p"), "namespace": "port", "creationTimestamp": created,
            "ownerReferences": [{"kind": "ReplicaSet", "name": format!("tides-{hash}")}],
        },
        "status": {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": status, "lastTransitionTime": broken.unwrap_or(created)}],
            "containerStatuses": [{"name": "tides", "ready": broken.is_none(), "state": state}],
        },
    })
}

/// The old pod serves, and the new one crashes.
fn stuck(old: Value, new: Value) -> Vec<Value> {
    vec![
        replica_set(OLD, 11, LAST_WEEK, 1, container(old)),
        replica_set(NEW, 12, &time_at(60), 0, container(new)),
        pod(OLD, LAST_WEEK, None),
        pod(NEW, &time_at(60), Some(&time_at(70))),
    ]
}

/// Only the new pod is left.
fn finished(at: &str, broken: Option<&str>, new: Value) -> Vec<Value> {
    let old = replica_set(OLD, 11, "2026-01-05T08:00:00Z", 0, container(json!({})));
    vec![old, replica_set(NEW, 12, at, broken.is_none().into(), container(new)), pod(NEW, at, broken)]
}

fn new_image() -> Value {
    json!({"image": "example.com/port/tides:1.5.0"})
}

fn list(items: &[Value]) -> String {
    serde_json::to_string_pretty(&json!({"apiVersion": "v1", "items": items, "kind": "List"})).unwrap() + "\n"
}

fn with_log(items: &[Value], log: &str) -> Report {
    scan_with(&BUILT_IN, vec![input("objects.json", list(items)), input("all.log", log)])
}

#[track_caller]
fn blamed(report: &Report) -> &Rollout {
    report.incidents[0].rollout.as_ref().unwrap_or_else(|| panic!("{:#?}", report.incidents))
}

#[track_caller]
fn assert_not_blamed(report: &Report) {
    assert!(report.incidents.iter().any(Incident::is_open), "{report:#?}");
    assert!(report.incidents.iter().all(|incident| incident.rollout.is_none()), "{:#?}", report.incidents);
}

fn changes(rollout: &Rollout) -> Vec<String> {
    let value = |value: &Option<String>| value.clone().unwrap_or("-".to_owned());
    rollout.changes.iter().map(|it| format!("{}: {} > {}", it.field, value(&it.old), value(&it.new))).collect()
}

fn undos(report: &Report) -> Vec<&str> {
    let commands = report.incidents[0].remediation.iter().filter_map(|step| step.command.as_deref());
    commands.filter(|command| command.contains("rollout undo") || command.contains(" rollback ")).collect()
}

#[test]
fn each_changed_setting_is_given_old_and_new_with_secrets_masked() {
    let settings = |size: &str, path: &str, password: &str, source: &str| {
        json!({
            "args": ["--verbose", "--workers", size, "--token", password],
            "env": [
                {"name": "DB_PASSWORD", "value": password},
                {"name": "DB_URL", "value": format!("postgres://app:{password}@{source}/tides")},
                {"name": "API_KEY", "valueFrom": {"secretKeyRef": {"name": source, "key": "key"}}},
            ],
            "resources": {"limits": {"memory": format!("{size}Gi")}},
            "livenessProbe": {"httpGet": {"path": path, "port": 80, "httpHeaders": [{"name": "X-Door", "value": password}]}},
            "volumeMounts": [{"name": source, "mountPath": "/data"}],
        })
    };
    let mut items = stuck(settings("4", "/ok", "marigold", "db"), settings("1", "/up", "snapdragon", "pg"));
    items[1]["spec"]["template"]["spec"]["volumes"] = json!([{"name": "pg", "secret": {"secretName": "pg-tls"}}]);
    let report = scan(list(&items));
    let expected = [
        "memory limit: 4Gi > 1Gi",
        "variable API_KEY: from Secret db (key) > from Secret pg (key)",
        "variable DB_PASSWORD: [REDACTED] > [REDACTED]",
        "variable DB_URL: postgres://[REDACTED]@db/tides > postgres://[REDACTED]@pg/tides",
        "arguments: --workers 4 --token [REDACTED] > --workers 1 --token [REDACTED]",
        "liveness probe: httpGet.path=/ok > httpGet.path=/up",
        "volume pg: - > secret.secretName=pg-tls",
        "mount /data: name=db > name=pg",
    ];
    assert_eq!(changes(blamed(&report)), expected);
    assert_eq!((blamed(&report).revision, blamed(&report).old_pods_ready), (Some(12), Some(1)));
    assert_eq!(report.incidents[0].remediation[0].command.as_deref(), Some(UNDO));
    assert_eq!(undos(&report), [UNDO]);
    let json = serde_json::to_string(&report).unwrap();
    assert!(!json.contains("marigold") && !json.contains("snapdragon"));
}

#[test]
fn yaml_gives_annotations_scripts_and_controller_revisions() {
    let revision = |number: u32, hash: &str, created: &str, script: &str| {
        format!(
            "- apiVersion: apps/v1\n  data:\n    spec:\n      template:\n        $patch: replace\n        spec:\n          \
             containers:\n          - args:\n            - |\n              {script}\n            image: ledger:1\n            \
             name: ledger\n  kind: ControllerRevision\n  metadata:\n    annotations:\n      last-applied: |\n        {{}}\n      \
             kubernetes.io/change-cause: try {script}\n    creationTimestamp: \"{created}\"\n    name: ledger-{hash}\n    \
             namespace: port\n  revision: {number}\n"
        )
    };
    let revisions = revision(1, OLD, LAST_WEEK, "serve") + &revision(2, NEW, &time_at(60), "migrate");
    let pods =
        "NAME       READY   STATUS             RESTARTS   AGE\nledger-0   0/1     CrashLoopBackOff   4          3m\n";
    let mut pod = pod(NEW, &time_at(61), Some(&time_at(70)));
    pod["metadata"] = json!({"name": "ledger-0", "namespace": "port", "labels": {"controller-revision-hash": format!("ledger-{NEW}")}});
    let report = scan(format!("apiVersion: v1\nitems:\n{revisions}kind: List\n---\n{}{pods}", list(&[pod])));
    assert_eq!(changes(blamed(&report)), ["arguments: serve  > migrate "]);
    assert_eq!(blamed(&report).cause.as_deref(), Some("try migrate"));
    assert_eq!(undos(&report), ["kubectl -n port rollout undo statefulset/ledger --to-revision=1"]);
    let steps = &report.incidents[0].remediation;
    assert_eq!(
        steps.iter().filter(|it| it.command.as_deref() == Some("kubectl -n port delete pod ledger-0")).count(),
        1
    );
}

fn pod_table(old_status: &str) -> String {
    format!(
        "$ kubectl -n port get pods\nNAME                     READY   STATUS             RESTARTS   AGE\n\
         tides-{OLD}-9n9cg   {old_status}   0          9d\n\
         tides-{NEW}-ml9p2   0/1     CrashLoopBackOff   4          3m\n"
    )
}
const SERVING: &str = "1/1     Running         ";

#[test]
fn descriptions_are_compared_too() {
    let described = |hash: &str, revision: u32, limit: &str, path: &str, password: &str| {
        format!(
            "Name:           tides-{hash}\nNamespace:      port\nAnnotations:    deployment.kubernetes.io/revision: {revision}\n\
             Controlled By:  Deployment/tides\nReplicas:       1 current / 1 desired\nPod Template:\n  Labels:  app=tides\n           \
             pod-template-hash={hash}\n  Containers:\n   tides:\n    Image:      tides:1\n    Limits:\n      memory:   {limit}\n    \
             Readiness:  http-get http://:80{path} delay=0s timeout=1s period=10s #success=1 #failure=3\n    Environment:\n      \
             PASSWORD:  {password}\n    Mounts:  <none>\n  Volumes:   <none>\nEvents:      <none>\n\n\n"
        )
    };
    let both = described(OLD, 11, "2Gi", "/ok", "marigold") + &described(NEW, 12, "200Mi", "/up", "snapdragon");
    let report = scan(format!("$ kubectl -n port describe rs\n{both}{}", pod_table(SERVING)));
    let expected = [
        "memory limit: 2Gi > 200Mi",
        "variable PASSWORD: [REDACTED] > [REDACTED]",
        "readiness probe: http://:80/ok > http://:80/up",
    ];
    assert_eq!(changes(blamed(&report)), expected);
    assert_eq!((undos(&report), blamed(&report).age_seconds), (vec![UNDO], Some(180)));
}

#[test]
fn a_described_controller_revision_gives_its_template() {
    let described = |hash: &str, revision: u32, created: &str, tag: &str| {
        format!(
            "Name:         ledger-{hash}\nNamespace:    port\nAPI Version:  apps/v1\nData:\n  Spec:\n    Template:\n      Spec:\n        \
             Containers:\n          Image:  ledger:{tag}\n          Name:   ledger\nKind:         ControllerRevision\nMetadata:\n  \
             Creation Timestamp:  {created}\nRevision:     {revision}\nEvents:       <none>\n\n\n"
        )
    };
    let both = described(OLD, 1, LAST_WEEK, "1") + &described(NEW, 2, &time_at(0), "2");
    let report = scan(format!("{both}$ kubectl -n port get sts\nNAME     READY   AGE\nledger   1/1     9d\n"));
    assert_eq!(changes(&report.rollouts[0]), ["image: ledger:1 > ledger:2"]);
    assert_eq!(report.rollouts[0].time, time_at(0).parse().ok());
}

fn replica_set_table(rows: &[(&str, u32, &str, &str)]) -> String {
    let row = |(hash, ready, age, tag): &(&str, u32, &str, &str)| {
        format!("tides-{hash}   1         1         {ready}       {age}    tides        tides:{tag}   app=tides\n")
    };
    "$ kubectl -n port get rs -o wide\nNAME               DESIRED   CURRENT   READY   AGE   CONTAINERS   IMAGES      SELECTOR\n".to_owned()
        + &rows.iter().map(row).collect::<String>()
}

#[test]
fn a_table_gives_images_and_an_undo_without_a_number() {
    let report = scan(replica_set_table(&[(OLD, 1, "9d", "1.4"), (NEW, 0, "3m", "1.5")]) + &pod_table(SERVING));
    assert_eq!(changes(blamed(&report)), ["image: tides:1.4 > tides:1.5"]);
    assert_eq!(undos(&report), ["kubectl -n port rollout undo deployment/tides"]);
    assert_eq!(blamed(&scan(pod_table(SERVING))).old_pods_ready, Some(1));
    assert_not_blamed(&scan(pod_table("0/1     CrashLoopBackOff")));
}

#[test]
fn the_undo_skips_an_earlier_attempt_that_failed_too() {
    let mut items = stuck(json!({}), new_image());
    items[1]["metadata"]["annotations"]["deployment.kubernetes.io/revision"] = json!("13");
    items.push(replica_set("6d4cf56db6", 12, &time_at(0), 0, container(json!({"image": "typo"}))));
    assert_eq!(undos(&scan(list(&items))), [UNDO]);

    let rows = [(OLD, 1, "9d", "1.4"), ("6d4cf56db6", 0, "9m", "1.x"), (NEW, 0, "3m", "1.5")];
    let report = scan(replica_set_table(&rows) + &pod_table(SERVING));
    assert_eq!(undos(&report), ["kubectl -n port rollout undo deployment/tides --to-revision=<revision>"]);
}

#[test]
fn an_old_rollout_is_not_blamed_unless_it_is_stuck() {
    let report = scan(list(&finished(LAST_WEEK, Some(&time_at(0)), new_image())));
    assert_not_blamed(&report);
    assert!(undos(&report).is_empty() && report.rollouts.is_empty());

    let mut items = stuck(json!({}), new_image());
    items[1]["metadata"]["creationTimestamp"] = json!("2026-02-25T08:00:00Z");
    assert_eq!(undos(&scan(list(&items))), [UNDO]);
}

#[test]
fn trouble_must_follow_a_finished_rollout_closely() {
    let report = scan(list(&finished(&time_at(0), Some(&time_at(200)), new_image())));
    assert_eq!(blamed(&report).old_pods_ready, Some(0));
    let report = scan(list(&finished(&time_at(0), Some(&time_at(3 * 3600)), new_image())));
    assert_not_blamed(&report);
    assert_eq!(report.rollouts.len(), 1);
}

#[test]
fn a_lowered_limit_is_blamed_for_a_kill_hours_later() {
    let limit = json!({"resources": {"limits": {"memory": "200Mi"}}});
    let mut items = finished(&time_at(0), Some(&time_at(3 * 3600)), limit);
    let killed = json!({"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": time_at(3 * 3600)}});
    items[2]["status"]["containerStatuses"][0]["lastState"] = killed;
    assert_eq!(changes(blamed(&scan(list(&items)))), ["memory limit: - > 200Mi"]);
}

#[test]
fn a_rollout_is_not_blamed_for_trouble_that_it_was_meant_to_end() {
    let mut items = finished(&time_at(3000), Some(&time_at(3010)), new_image());
    let unavailable = json!({"type": "Available", "status": "False", "lastTransitionTime": time_at(0)});
    items.push(json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "tides", "namespace": "port"},
        "spec": {"replicas": 1}, "status": {"replicas": 1, "conditions": [unavailable]},
    }));
    assert_not_blamed(&scan(list(&items)));
}

#[test]
fn a_rollback_is_dated_by_its_first_pod() {
    let mut items = finished(&time_at(0), None, new_image());
    items[0]["metadata"]["annotations"] =
        json!({"deployment.kubernetes.io/revision": "13", "deployment.kubernetes.io/revision-history": "11"});
    items[2] = pod(OLD, &time_at(600), None);
    let report = scan(list(&items));
    let rollout = &report.rollouts[0];
    assert_eq!(
        (rollout.kind, rollout.revision, rollout.time),
        (RolloutKind::Rollback, Some(13), time_at(600).parse().ok())
    );
}

#[test]
fn a_restart_says_so_and_offers_no_undo() {
    let mut items = stuck(json!({}), json!({}));
    items[1]["spec"]["template"]["metadata"]["annotations"] = json!({"kubectl.kubernetes.io/restartedAt": time_at(60)});
    let report = scan(list(&items));
    assert_eq!((blamed(&report).kind, undos(&report)), (RolloutKind::Restart, vec![]));
}

#[test]
fn under_git_ops_the_revert_belongs_in_git() {
    for (part, key, tool) in [
        ("annotations", "argocd.argoproj.io/tracking-id", "Argo CD"),
        ("labels", "kustomize.toolkit.fluxcd.io/name", "Flux"),
    ] {
        let mut items = stuck(json!({}), new_image());
        let metadata =
            json!({"name": "tides", "namespace": "port", "creationTimestamp": LAST_WEEK, part: {key: "port"}});
        items.push(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata}));
        let report = scan(list(&items));
        assert_eq!((blamed(&report).managed_by.as_deref(), undos(&report)), (Some(tool), vec![]));
        assert!(report.incidents[0].remediation[0].text.contains("in Git"));
    }
}

fn helm_history(status: &str, updated: &str) -> String {
    format!(
        "$ helm -n port history tides\nREVISION\tUPDATED                 \tSTATUS    \tCHART      \tAPP VERSION\tDESCRIPTION\n\
         6       \tSun Feb 22 08:00:00 2026\tsuperseded\ttides-2.0.0\t1.4.0      \tUpgrade complete\n\
         7       \tSat Feb 28 08:00:00 2026\tfailed    \ttides-2.0.1\t1.4.1      \tUpgrade failed\n\
         8       \t{updated}\t{status}\ttides-2.1.0\t1.5.0      \tUpgrade\n"
    )
}

#[test]
fn helm_rolls_back_to_its_last_deployed_revision_if_it_made_the_change() {
    let rollback = "helm -n port rollback tides 6";
    let mut items = stuck(json!({}), new_image());
    items[1]["metadata"]["annotations"]["meta.helm.sh/release-name"] = json!("tides");
    // An hour east of UTC.
    assert_eq!(undos(&scan(list(&items) + &helm_history("deployed", "Sun Mar  1 11:00:58 2026"))), [rollback]);
    assert_eq!(undos(&scan(list(&items) + &helm_history("deployed", "Sat Feb 28 09:00:00 2026")))[0], UNDO);

    let report = scan(helm_history("failed", "Sun Mar  1 10:00:58 2026"));
    assert_eq!(changes(blamed(&report)), ["chart: tides-2.0.0 > tides-2.1.0", "app version: 1.4.0 > 1.5.0"]);
    assert_eq!(undos(&report), [rollback]);
}

fn new_pod_logs(from: u32, line: &str) -> String {
    let lines: String = (from..from + 300).map(|second| format!("{} {line}\n", time_at(second))).collect();
    from_pod(&format!("tides-{NEW}-x2k4p"), &lines)
}

#[test]
fn a_caller_is_blamed_only_if_its_rollout_changed_the_address() {
    let log = new_pod_logs(70, "ERROR dial tcp berths:5432: connect: connection refused");
    assert_not_blamed(&with_log(&finished(&time_at(60), None, new_image()), &log));
    let address = json!({"env": [{"name": "DB_HOST", "value": "berths"}]});
    assert_eq!(undos(&with_log(&finished(&time_at(60), None, address), &log)), [UNDO]);
}

#[test]
fn unknown_errors_and_failing_requests_are_tied_to_a_rollout() {
    let items = finished(&time_at(300), None, new_image());
    let surge = new_pod_logs(300, "INFO served") + &new_pod_logs(600, "ERROR the moon table has no row");
    assert_eq!(undos(&with_log(&items, &surge)), [UNDO]);

    let requests = |failing_from: u32| -> String {
        let line = |n: u32| {
            let (status, clock) = (if n < failing_from { 200 } else { 500 }, &time_at(n)[11..19]);
            format!(
                "10.0.0.7 - - [01/Mar/2026:{clock} +0000] \"GET /t HTTP/1.1\" {status} 81 \"-\" \"tug\" 90 0.010 \
                 [port-tides-80] [] 10.2.0.4:80 81 0.010 {status} ab12\n"
            )
        };
        (0..600).map(line).collect()
    };
    assert_eq!(undos(&with_log(&items, &requests(320))), [UNDO]);
    assert_not_blamed(&with_log(&items, &requests(100)));
}
