//! `logtriage timeline`, and reports about a window of time.

use serde_json::{Value, json};

use crate::support::*;

fn entries(sandbox: &Sandbox, args: &[&str], stdin: &str) -> Vec<String> {
    let run = sandbox.run(&[&["timeline", "-o", "json"], args].concat(), stdin);
    let history: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"));
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let brief = |it: &Value| format!("{} {}", text(&it["time"]).get(11..19).unwrap_or("-"), text(&it["kind"]));
    history["entries"].as_array().unwrap().iter().map(brief).collect()
}

/// `web` is rolled out at 10:01, and killed at 10:30. Its node becomes ready at 09:58.
fn objects() -> String {
    let at = |time: &str| format!("2026-03-01T{time}Z");
    let owner = |kind: &str, name: &str| json!([{"kind": kind, "name": name, "controller": true}]);
    let items = json!([
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"namespace": "shop", "name": "web-7d4b9c8f6",
            "creationTimestamp": at("10:01:00"), "ownerReferences": owner("Deployment", "web")}},
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-1", "creationTimestamp": "2025-01-01T00:00:00Z"},
            "status": {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": at("09:58:00")}]}},
        {"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e"}, "type": "Normal", "reason": "NodeNotSchedulable",
            "involvedObject": {"kind": "Node", "name": "node-1"}, "lastTimestamp": at("10:20:00"),
            "message": "Node node-1 status is now: NodeNotSchedulable"},
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "shop", "name": "web-7d4b9c8f6-x2k4p"},
            "status": {"phase": "Running",
                "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": at("10:30:00")}],
                "containerStatuses": [{"name": "app", "ready": false, "restartCount": 1,
                    "state": {"waiting": {"reason": "CrashLoopBackOff"}},
                    "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": at("10:30:00")}}}]}},
    ]);
    serde_json::to_string_pretty(&json!({"apiVersion": "v1", "kind": "List", "items": items})).unwrap()
}

/// Locked from 10:02 to 10:03, and calm until 10:31.
fn outage() -> Sandbox {
    let line = |second| match second {
        150 => error_at(second, REJECTED),
        120..180 => error_at(second, LOCKED),
        180 => error_at(second, UNLOCKED).replacen('E', "I", 1),
        _ => info_at(second),
    };
    let sandbox = Sandbox::with_ledger();
    sandbox.write("ledger.log", (0..1860).step_by(5).map(line).collect::<String>());
    sandbox
}

#[test]
fn incidents_and_changes_come_in_order() {
    let (sandbox, objects) = (outage(), objects());
    let all = entries(&sandbox, &["ledger.log", "-"], &objects);
    let until_the_kill = [
        "09:58:00 node",
        "10:01:00 rollout",
        "10:02:00 onset",
        "10:02:30 symptom",
        "10:03:00 recovery",
        "10:20:00 node",
    ];
    assert_eq!(all[..6], until_the_kill);
    assert!(all.contains(&"10:30:00 onset".to_owned()) && all.contains(&"10:30:00 restart".to_owned()), "{all:?}");
    let window = entries(&sandbox, &["ledger.log", "-", "--since", "10:00", "--until", "10:10"], &objects);
    assert_eq!(window, until_the_kill[1..5]);

    let text = sandbox.run(&["timeline", "ledger.log", "-"], objects).stdout;
    for expected in
        ["\n2026-03-01\n", "█", "node node-1: was cordoned", "after OOMKilled, exit code 137", "1 change from"]
    {
        assert!(text.contains(expected), "{expected} in {text}");
    }
}

#[test]
fn a_fault_that_pauses_comes_back() {
    let is_locked = |second: u32| !(60..=900).contains(&second);
    let log: String =
        (0..1000).step_by(5).map(|it| if is_locked(it) { error_at(it, LOCKED) } else { info_at(it) }).collect();
    assert_eq!(entries(&Sandbox::with_ledger(), &[], &log), ["10:00:00 onset", "10:00:55 pause", "10:15:05 relapse"]);
}

#[test]
fn a_panic_is_dated_by_the_line_before_it() {
    assert_eq!(entries(&Sandbox::new(), &[], &sample("go-panic.log")), ["10:00:07 onset"]);
}

#[test]
fn a_window_leaves_out_what_broke_later() {
    let (sandbox, objects) = (outage(), objects());
    sandbox.write(
        "late.log",
        info_at(0) + &info_at(1700) + "panic: runtime error: index out of range [3] with length 3\n",
    );
    let args = ["ledger.log", "late.log", "-"];
    assert!(sandbox.report(&args, &*objects).1.incidents[..2].iter().all(|it| it.id != "ledger-locked"));
    let (_, report) = sandbox.report(&[&args[..], &["--since", "10:01", "--until", "10:05"]].concat(), objects);
    assert_eq!(ids(&report), ["ledger-locked"]);
    let covered = [report.coverage.first_seen, report.coverage.last_seen].map(|time| time.unwrap().to_string());
    assert_eq!(covered, ["2026-03-01T10:01:00Z", "2026-03-01T10:05:00Z"]);
}

#[test]
fn a_fault_that_outlasts_the_window_has_not_recovered() {
    let log: String = (0..1800).step_by(5).map(|second| info_at(second) + &error_at(second, LOCKED)).collect();
    let (code, report) = Sandbox::with_ledger().report(&["--until", "10:05"], log);
    assert_eq!((code, report.incidents[0].status), (1, logtriage::Status::Ongoing));
}

#[test]
fn a_time_of_day_is_the_last_one_that_the_input_covers() {
    let times = ["01T09:30", "01T10:05", "01T23:55", "02T00:05", "02T09:30", "02T10:05"];
    let log: String = times.iter().map(|time| format!("2026-03-{time}:00Z ERROR {CORRUPT}\n")).collect();
    let sandbox = Sandbox::with_ledger();
    for (args, first, count) in [
        (&["--since", "9:00"][..], "02T09:30", 2),
        (&["--since", "11:00"], "01T23:55", 4),
        (&["--since", "11:00+01:00"], "02T10:05", 1),
        (&["--until", "10:00:30"], "01T09:30", 5),
        (&["--since", "10:02", "--until", "10:10"], "02T10:05", 1),
        (&["--since", "23:50", "--until", "00:10"], "01T23:55", 2),
    ] {
        let report = sandbox.report(args, &*log).1;
        let found = (report.incidents[0].first_seen.unwrap().to_string(), report.incidents[0].count);
        assert_eq!(found, (format!("2026-03-{first}:00Z"), count), "{args:?}");
    }
    // Neither may be taken for yesterday's, which would keep everything.
    let morning = error_at(0, CORRUPT) + &error_at(900, CORRUPT);
    for args in [&["--since", "11:00"][..], &["--since", "10:10", "--until", "10:02"]] {
        let (code, report) = sandbox.report(args, &*morning);
        assert!(code == 3 && gaps(&report).contains("the input covers"), "{args:?}");
    }
    for bad in ["24:00", "10:2", "1002", "10:02pm"] {
        assert_eq!(sandbox.run(&["--since", bad], &*morning).code, 2, "{bad}");
    }
}
