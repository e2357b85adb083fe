//! The built-in steps that once failed or did harm: which commands they give, and in what order.

use crate::support::{ids, scan};

/// The first incident's steps, one to a line, each ending in `!` if it is destructive.
fn steps(input: &str) -> String {
    let report = scan(input);
    let lines = report.incidents[0].remediation.iter().map(|step| {
        let mark = if step.destructive { "!" } else { "" };
        format!("{} {}{mark}\n", step.text, step.command.as_deref().unwrap_or_default())
    });
    lines.collect()
}

#[track_caller]
fn assert_in_order(steps: &str, parts: &[&str]) {
    let mut rest = steps;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is missing or too early in:\n{steps}")).1;
    }
}

fn pod_with_container(status: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: ledger, namespace: shop}}\n\
         status:\n  phase: Running\n  containerStatuses:\n  - {{name: api, ready: false, {status}}}\n"
    )
}

#[test]
fn the_log_of_a_crash_is_read_from_the_run_that_ended() {
    let looping = pod_with_container("restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}}");
    assert_in_order(&steps(&looping), &["logs ledger -c api --previous |"]);

    let ended = pod_with_container("restartCount: 0, state: {terminated: {reason: Error, exitCode: 1}}");
    assert_in_order(&steps(&ended), &["logs ledger -c api |"]);

    let row = "ledger-0   0/2   CrashLoopBackOff   7 (2m ago)   14m\n";
    assert_in_order(&steps(row), &["--all-containers --prefix --previous --ignore-errors", "rollout undo"]);
}

#[test]
fn etcd_is_saved_first_and_its_alarm_cleared_last() {
    let steps = steps("Error from server: etcdserver: mvcc: database space exceeded\n");
    assert_in_order(&steps, &["snapshot save", "etcdctl compaction", "defrag --cluster", "!\n", "alarm disarm"]);
}

#[test]
fn a_volume_is_retained_before_a_release_adopts_its_claim() {
    let steps = steps(
        "Error: INSTALLATION FAILED: PersistentVolumeClaim \"ledger\" in namespace \"shop\" exists and cannot be \
         imported into the current release: invalid ownership metadata\n",
    );
    assert_in_order(&steps, &["\"Retain\"", "annotate --overwrite", "release-namespace=shop!"]);
}

#[test]
fn only_a_deployment_leaves_a_replica_set_to_delete() {
    let of = |kind: &str| {
        steps(&format!("The {kind} \"ledger\" is invalid: spec.selector: Invalid value: null: field is immutable\n"))
    };
    assert_in_order(&of("Deployment"), &["> ledger.yaml", "--cascade=orphan!", "delete replicaset"]);
    assert!(!of("DaemonSet").contains("replicaset"));
}

#[test]
fn pods_are_forced_off_a_node_only_if_its_kubelet_may_be_gone() {
    assert_in_order(&steps("worker-3   NotReady   <none>   41d   v1.31.2\n"), &["powered off", "NoExecute!"]);

    let reporting = "apiVersion: v1\nkind: Node\nmetadata: {name: worker-3}\nstatus:\n  conditions:\n  \
                     - {type: Ready, status: \"False\", reason: KubeletNotReady}\n";
    assert_eq!(ids(&scan(reporting)), ["node-unready"]);
    assert!(!steps(reporting).contains("out-of-service"));
}

#[test]
fn a_container_that_fills_the_disk_comes_before_pruning_images() {
    let evicted = |usage: &str| {
        steps(&format!(
            "Warning  Evicted  9s  kubelet  The node was low on resource: ephemeral-storage. \
             Container proxy was using 28Ki, request is 0. Container api was using {usage}, request is 0.\n"
        ))
    };
    assert_in_order(&evicted("37Gi"), &["container api, which used 37Gi", "rmi --prune!"]);
    assert!(!evicted("96Ki").contains("Start with container"));
}

#[test]
fn anonymous_users_are_never_given_the_kubelet_api() {
    let refused = |user: &str| {
        steps(&format!(
            "Error from server (Forbidden): Forbidden (user={user}, verb=get, resource=nodes, subresource=proxy)\n"
        ))
    };
    assert!(refused("kube-apiserver").contains("create clusterrolebinding"));
    assert!(!refused("system:anonymous").contains("create clusterrolebinding"));
}
