//! `-n`, `--since` and `--until`, and the times that they go by.

use logtriage::TimePart;

use crate::support::*;

fn stamped(time: &str, message: &str) -> String {
    format!("{time}Z ERROR {message}\n")
}

fn sorted_ids(sandbox: &Sandbox, args: &[&str], stdin: &str) -> String {
    let report = sandbox.report(args, stdin).1;
    let mut ids = ids(&report);
    ids.sort_unstable();
    ids.join(" ").replace("ledger-", "")
}

#[test]
fn a_namespace_keeps_its_own_records_and_those_with_none() {
    let sandbox = Sandbox::with_ledger();
    let transcript = |namespace, message| format!("$ kubectl -n {namespace} logs ledger-0\n{}", error_at(0, message));
    let log = error_at(0, CORRUPT) + &transcript("shop", LOCKED) + &transcript("search", LAGGING);
    assert_eq!(sorted_ids(&sandbox, &["-n", "shop"], &log), "corrupt locked");
    assert_eq!(sorted_ids(&sandbox, &["--namespace", "search"], &log), "corrupt lagging");
    assert_eq!(sandbox.report(&["-n", "other"], log).1.coverage.out_of_scope, 2);
}

#[test]
fn times_and_durations_bound_files_and_pipes_alike() {
    let sandbox = Sandbox::with_ledger();
    let log = stamped("2021-03-01T09:00:00", CORRUPT)
        + &stamped("2021-03-01T09:50:00", LOCKED)
        + &stamped("2021-03-01T10:00:00", LAGGING);
    sandbox.write("app.log", &log);
    for (args, kept) in [
        (&["--since", "2021-03-01T09:50:00Z"][..], "lagging locked"),
        (&["--since", "2021-03-01T10:55:00+01:00"], "lagging"),
        (&["--until", "2021-03-01 09:50"], "corrupt locked"),
        (&["--since", "15m"], "lagging locked"),
        (&["--until", "30m"], "corrupt"),
        (&["--since", "30m", "--until", "5m"], "locked"),
    ] {
        assert_eq!(sorted_ids(&sandbox, args, &log), kept, "{args:?} on a pipe");
        assert_eq!(sorted_ids(&sandbox, &[args, &["app.log"]].concat(), ""), kept, "{args:?} on a file");
    }
}

#[test]
fn records_without_a_time_are_kept() {
    let sandbox = Sandbox::with_ledger();
    sandbox.write("old.log", stamped("2021-03-01T09:00:00", LOCKED));
    assert_eq!(sorted_ids(&sandbox, &["--since", "2022-01-01", "old.log", "-"], CORRUPT), "corrupt");
}

#[test]
fn a_log_without_years_runs_on_through_new_year() {
    let sandbox = Sandbox::with_ledger();
    let klog = |time: &str, message: &str| format!("E{time}.000001 1 ledger.go:7] {message}\n");
    let log = klog("1231 22:00:00", CORRUPT) + &klog("1231 23:59:00", LOCKED) + &klog("0101 00:01:00", LOCKED);
    let report = sandbox.report(&["--since", "10m"], &*log).1;
    let incident = &report.incidents[0];
    assert_eq!(diagnosis(&report), ["ledger-locked/- x2"]);
    assert!(
        incident.first_seen < incident.last_seen && incident.first_seen.unwrap().to_string().contains("-12-31T23:59")
    );
    assert_eq!(incident.time_assumed, [TimePart::Year, TimePart::Zone]);

    let dated = log + "2022-01-01T00:02:00Z INFO served a request\n";
    let report = sandbox.report(&["--since", "2021-12-31T23:00:00Z"], dated).1;
    assert_eq!(diagnosis(&report), ["ledger-locked/- x2"]);
    assert_eq!(report.incidents[0].first_seen.unwrap().to_string(), "2021-12-31T23:59:00Z");
}

#[test]
fn a_time_range_that_misses_the_input_is_no_all_clear() {
    let log = "2021-03-01T09:00:00Z INFO served a request\n2021-03-01T09:30:00Z INFO served a request\n";
    for args in [&["--since", "2030-01-01"][..], &["--until", "2h"], &["--since", "5m", "--until", "2021-03-01 09:10"]]
    {
        let (code, report) = Sandbox::new().report(args, log);
        let gaps = gaps(&report);
        assert!(code == 3 && gaps.contains(args[0]), "{args:?}: {gaps}");
        assert!(gaps.contains("covers 2021-03-01T09:00:00Z to 2021-03-01T09:30:00Z"), "{gaps}");
    }
    let newest_first: String = log.lines().rev().map(|line| format!("{line}\n")).collect();
    for log in [log, &newest_first] {
        assert_eq!(Sandbox::new().run(&["--since", "2021-03-01 09:20"], log).code, 0);
    }
}

#[test]
fn since_after_until_is_bad_usage() {
    for [since, until] in [["2021-03-02", "2021-03-01"], ["5m", "1h"]] {
        let run = Sandbox::new().run(&["--since", since, "--until", until], info_at(0));
        assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains("--since is later"), "{run:?}");
    }
}

#[test]
fn a_namespace_that_the_input_lacks_is_no_all_clear() {
    let pods = "NAMESPACE   NAME    READY   STATUS    RESTARTS   AGE\n\
                auth        sso-0   1/1     Running   0          9d\n\
                shop        web-0   1/1     Running   0          9d\n";
    let services = "$ kubectl get services -A\n\
                    NAMESPACE   NAME   TYPE        CLUSTER-IP   EXTERNAL-IP   PORT(S)   AGE\n\
                    shop        web    ClusterIP   10.96.0.20   <none>        80/TCP    9d\n";
    let log = format!("$ kubectl -n shop logs web-0\n{}", info_at(0));
    let sandbox = Sandbox::new();
    for (input, covered) in [(pods, "shop, auth"), (services, "shop"), (&log, "shop")] {
        assert_eq!(sandbox.run(&["-n", "shop"], input).code, 0, "{input}");
        let (code, report) = sandbox.report(&["-n", "shpo"], input);
        let expected = format!("-n shpo matches no log or object; the input covers {covered}\n");
        assert_eq!((code, gaps(&report)), (3, expected), "{input}");
    }
    assert!(sandbox.run(&["-n", "shpo", "-o", "chat"], pods).stdout.contains("covers shop"));
    assert_eq!(sandbox.run(&["-n", "shop"], info_at(0)).code, 0, "a log that names no namespace is kept");
}

#[test]
fn a_duration_keeps_the_end_of_a_log_in_another_zone() {
    let sandbox = Sandbox::with_ledger();
    sandbox.write("logs/utc.log", stamped("2021-03-02T10:00:00", LAGGING));
    for (day_and_hour, kept) in [("02 05", "lagging locked"), ("02 19", "lagging locked"), ("01 10", "lagging")] {
        let local = format!("2021-02-27 03:00:00 ERROR {CORRUPT}\n2021-03-{day_and_hour}:00:00 ERROR {LOCKED}\n");
        sandbox.write("logs/local.log", local);
        assert_eq!(sorted_ids(&sandbox, &["--since", "1h", "logs"], ""), kept, "{day_and_hour}");
    }
}

#[test]
fn a_state_that_began_before_since_still_counts() {
    let ready = serde_json::json!({"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown",
        "message": "Kubelet stopped posting node status.", "lastTransitionTime": "2021-03-01T09:00:00Z"});
    let node = serde_json::json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-2", "uid": "n"},
        "status": {"conditions": [ready]}});
    assert_eq!(Sandbox::new().run(&["--since", "2021-03-02"], format!("{node:#}")).code, 1);
}

#[test]
fn a_window_before_all_the_events_of_a_description_is_no_all_clear() {
    let run = Sandbox::new().run(&["--until", "2026-02-01T10:00:00Z"], sample("oom-kill.txt"));
    assert!(run.code == 3 && run.stdout.contains("--until leaves out"), "{run:?}");
    assert!(!run.stdout.contains("check the command"), "{run:?}");
}
