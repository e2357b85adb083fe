//! `--baseline`: what a change broke, made worse or mended.

use logtriage::{Change, Report};

use crate::support::*;

/// `hits` errors spread over a log of `seconds`.
fn log(message: &str, hits: u32, seconds: u32) -> String {
    info_at(0) + &(1..=hits).map(|hit| error_at(hit * seconds / hits, message)).collect::<String>()
}

/// Compares with `before` as logs, and as each kind of saved report, which must all agree.
fn compare(before: &str, after: &str) -> (i32, Report) {
    let sandbox = Sandbox::with_ledger();
    sandbox.write("before/app.log", before);
    let from_logs = sandbox.report(&["--baseline", "before"], after);
    for format in ["json", "jsonl"] {
        sandbox.write("saved", sandbox.run(&["-o", format, "before"], "").stdout);
        assert_eq!(sandbox.report(&["--baseline", "saved"], after), from_logs, "{format}");
    }
    from_logs
}

fn changes(report: &Report) -> Vec<(&str, Change)> {
    report.incidents.iter().map(|incident| (incident.id.as_str(), incident.change.unwrap())).collect()
}

#[test]
fn a_new_incident_comes_first_and_fails() {
    let (code, report) = compare(&error_at(0, CORRUPT), &(error_at(0, CORRUPT) + &error_at(1, LAGGING)));
    assert_eq!((code, changes(&report)), (1, vec![("ledger-lagging", Change::New), ("ledger-corrupt", Change::Same)]));
}

#[test]
fn worse_goes_by_rate_and_the_same_does_not_fail() {
    let before = log(LOCKED, 10, 600);
    for (after, code, change) in [(log(LOCKED, 10, 60), 1, Change::Worse), (log(LOCKED, 60, 3600), 0, Change::Same)] {
        let (exit, report) = compare(&before, &after);
        assert_eq!((exit, changes(&report)), (code, vec![("ledger-locked", change)]));
    }
}

#[test]
fn a_rollout_does_not_make_an_old_incident_new() {
    let refused = |pod, address| {
        let message = format!("dial tcp {address}:5432: connect: connection refused");
        from_pod(pod, &log(&message, 10, 600))
    };
    let before = refused("web-7d4b9c8f6-x2k4p", "10.244.1.7");
    let (code, report) = compare(&before, &refused("web-5c6f8d7b9-q7tzn", "10.244.3.21"));
    assert_eq!((code, changes(&report).len(), report.incidents[0].change), (0, 1, Some(Change::Same)));
    assert_eq!(report.gone, Some(Vec::new()));
    assert_eq!(compare(&before, &refused("billing-5c6f8d7b9-q7tzn", "10.244.1.7")).0, 1);
}

#[test]
fn another_host_on_the_same_port_is_new_unless_a_rollout_explains_it() {
    let refused = |host: &str| match host.split_once(' ') {
        Some((url, ip)) => log(&format!("Get \"{url}\": dial tcp {ip}:8080: connect: connection refused"), 10, 600),
        None => log(&format!("dial tcp {host}:5432: connect: connection refused"), 10, 600),
    };
    for (before, after, change) in [
        ("orders-db", "billing-db", Change::New),
        ("db-1.example.com", "db-2.example.com", Change::New),
        ("10.96.4.10", "10.96.7.31", Change::New),
        ("203.0.113.7", "203.0.113.8", Change::New),
        ("10.244.1.7", "192.168.4.2", Change::New),
        ("10.244.1.7", "orders-db", Change::New),
        ("http://cart:8080/a 10.0.0.4", "http://till:8080/a 10.0.0.5", Change::New),
        ("http://cart:8080/a 203.0.113.7", "http://cart:8080/b 203.0.113.8", Change::Same),
        ("10.128.2.7", "10.131.0.9", Change::Same),
        ("[fd00:10:244:1::7]", "[fd00:10:244:3::2]", Change::Same),
        ("db-7d4b9c8f6-x2k4p.db", "db-5c6f8d7b9-qmtzn.db", Change::Same),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("before/app.log", refused(before));
        let report = sandbox.report(&["--baseline", "before"], refused(after)).1;
        assert_eq!(report.incidents[0].change, Some(change), "{before} then {after}");
    }
}

#[test]
fn a_denial_of_something_else_is_new_and_one_more_denial_is_worse() {
    let denied = |verb: &str, resource: &str| {
        let message = format!(
            "{resource} is forbidden: User \"system:serviceaccount:shop:till\" cannot {verb} resource \"{resource}\" \
             in API group \"\" in the namespace \"shop\""
        );
        log(&message, 3, 600)
    };
    let before = denied("list", "pods").repeat(2);
    for (after, code, change) in [
        (denied("list", "pods"), 0, Change::Same),
        (denied("delete", "pods"), 1, Change::New),
        (denied("list", "services"), 1, Change::New),
        (denied("list", "pods") + &denied("patch", "services"), 1, Change::Worse),
    ] {
        let (exit, report) = compare(&before, &after);
        assert_eq!((exit, changes(&report)), (code, vec![("rbac-forbidden", change)]), "{after}");
    }
}

#[test]
fn a_value_that_differs_only_by_a_generated_part_is_the_same() {
    let held = |holder: &str| error_at(0, &format!("{LOCKED}, held through {holder}"));
    assert_eq!(compare(&held("sync-29513520-x2k4p"), &held("sync-29513580-qmtzn")).0, 0);
    assert_eq!(compare(&held("sync-29513520-x2k4p"), &held("audit-29513580-qmtzn")).0, 1);
}

#[test]
fn another_value_is_another_incident_and_the_old_one_is_gone() {
    let (code, report) = compare(&error_at(0, LOCKED), &error_at(0, &LOCKED.replace(" eu ", " us ")));
    assert_eq!((code, changes(&report)), (1, vec![("ledger-locked", Change::New)]));
    assert_eq!(report.gone.unwrap()[0].values["ledger"], ["eu"]);
}

#[test]
fn what_is_mended_is_listed_and_passes() {
    let (code, report) = compare(&error_at(0, LOCKED), &info_at(0));
    assert_eq!((code, report.incidents.len()), (0, 0));
    assert_eq!(report.gone.unwrap()[0].id, "ledger-locked");
}

#[test]
fn unexplained_templates_are_compared_too() {
    let (old, rising, new) =
        ("courier 17 lost parcel 4411", "the abacus dropped a bead", "no ink is left in the quill");
    let before = log(old, 5, 600) + &log(rising, 2, 600);
    let after = log("courier 23 lost parcel 9120", 5, 600) + &log(rising, 20, 600) + &log(new, 1, 600);
    let (code, report) = compare(&before, &after);
    let changes: Vec<_> = report.unexplained.iter().map(|it| (it.count, it.change.unwrap())).collect();
    assert_eq!((code, changes), (1, vec![(1, Change::New), (20, Change::Worse), (5, Change::Same)]));
}

#[test]
fn an_unusable_baseline_gives_no_report() {
    let sandbox = Sandbox::with_ledger();
    sandbox.write("empty.log", "");
    sandbox.write("cut.json", r#"{"schema": 1, "incidents": [{"id""#);
    sandbox.write("future.json", r#"{"schema": 99}"#);
    sandbox.write("fenced.json", "```json\n{\"schema\": 1}\n```\n");
    for name in ["gone.json", "fenced.json", "empty.log", "cut.json", "future.json"] {
        let run = sandbox.run(&["--baseline", name], error_at(0, LOCKED));
        assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains(name), "{run:?}");
    }
}

#[test]
fn a_report_saved_with_a_byte_order_mark_is_a_baseline() {
    let (sandbox, log) = (Sandbox::with_ledger(), error_at(0, LOCKED));
    let saved = format!("\u{feff}{}", sandbox.run(&["-o", "json"], log.clone()).stdout);
    for bytes in [saved.encode_utf16().flat_map(u16::to_le_bytes).collect(), saved.into_bytes()] {
        sandbox.write("saved", bytes);
        assert_eq!(
            changes(&sandbox.report(&["--baseline", "saved"], log.clone()).1),
            [("ledger-locked", Change::Same)]
        );
    }
}

#[test]
fn a_report_is_a_baseline_whichever_key_comes_first() {
    let (sandbox, log) = (Sandbox::with_ledger(), error_at(0, LOCKED));
    let (_, expected) = compare(&log, &log);
    let saved = serde_json::to_value(&expected).unwrap();
    for first in saved.as_object().unwrap().keys() {
        let mut entries: Vec<_> = saved.as_object().unwrap().iter().collect();
        entries.sort_by_key(|(key, _)| *key != first);
        let entries: Vec<_> = entries.iter().map(|(key, value)| format!("{key:?}: {value}")).collect();
        sandbox.write("saved", format!("{{{}}}", entries.join(",")));
        assert_eq!(sandbox.report(&["--baseline", "saved"], log.clone()).1, expected, "{first}");
    }
}
