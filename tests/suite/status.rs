//! Whether a fault goes on, is over or is only a note: one test for each rule of `docs/diagnosis.md`.

use logtriage::{Confidence, Report, Status};
use serde_json::json;

use crate::support::*;

const DENIED: &str = "ERROR query failed: FATAL: password authentication failed for user \"shop\"";
const REFUSED: &str = "ERROR cannot price: dial tcp rates:8080: connect: connection refused";
const SERVED: &str = "INFO served a request";
const WEB: &str = "web-7d4b9c8f6-x2k4p";

fn lines(seconds: impl IntoIterator<Item = u32>, text: &str) -> String {
    seconds.into_iter().map(|second| format!("{} {text}\n", time_at(second))).collect()
}

fn every(step: usize, seconds: std::ops::Range<u32>, text: &str) -> String {
    lines(seconds.step_by(step), text)
}

fn statuses(report: &Report) -> Vec<Status> {
    report.incidents.iter().map(|incident| incident.status).collect()
}

fn open(report: &Report) -> Vec<&str> {
    report.incidents.iter().filter(|incident| incident.is_open()).map(|incident| incident.id.as_str()).collect()
}

/// A `cluster-info dump` of one pod with one container, whose last sign of life is at `captured`.
fn dump(is_ready: bool, log: &str, captured: u32) -> Report {
    let ready = if is_ready { "True" } else { "False" };
    let pod = json!({
        "metadata": {"name": WEB, "namespace": "shop", "creationTimestamp": time_at(0)},
        "spec": {"containers": [{"name": "app", "image": "web:1"}]},
        "status": {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": time_at(0)}],
            "containerStatuses": [{"name": "app", "ready": is_ready, "state": {"running": {"startedAt": time_at(0)}}}],
        },
    });
    let list = serde_json::to_string_pretty(&json!({"kind": "PodList", "apiVersion": "v1", "items": [pod]})).unwrap();
    let part = |name: &str, log: &str| {
        format!("==== START logs for container {name} ====\n{log}==== END logs for container {name} ====\n")
    };
    let clock = part(&format!("clock of pod shop/{WEB}"), &lines([captured], SERVED));
    scan(format!("{list}\n{}{clock}", part(&format!("app of pod shop/{WEB}"), log)))
}

#[test]
fn a_log_that_goes_on_without_a_fault_shows_recovery() {
    let outage = every(5, 0..60, DENIED);
    assert_eq!(statuses(&scan(&*outage)), [Status::Ongoing]);
    assert_eq!(statuses(&scan(outage.clone() + &every(5, 60..100, SERVED))), [Status::Unknown]);
    assert_eq!(statuses(&scan(outage + &every(5, 60..400, SERVED))), [Status::Recovered]);
}

#[test]
fn a_few_lines_from_a_later_hour_show_no_recovery() {
    assert_eq!(statuses(&scan(every(5, 0..60, DENIED) + &lines([4000, 4001], SERVED))), [Status::Unknown]);
}

#[test]
fn one_line_out_of_order_changes_no_status() {
    let log = every(5, 100..160, DENIED) + &every(5, 160..900, SERVED) + &lines([0], SERVED);
    assert_eq!(statuses(&scan(log)), [Status::Recovered]);
}

#[test]
fn only_the_same_container_shows_recovery() {
    let with = |container: &str| {
        let later = every(5, 60..900, SERVED)
            .lines()
            .map(|line| format!("[pod/{WEB}/{container}] {line}\n"))
            .collect::<String>();
        statuses(&scan(from_pod(WEB, &every(5, 0..60, DENIED)) + &later))
    };
    assert_eq!((with("app"), with("proxy")), (vec![Status::Recovered], vec![Status::Ongoing]));
}

#[test]
fn a_periodic_fault_is_open_between_its_bursts_and_two_bursts_are_not() {
    let with_bursts_at = |starts: &[u32]| {
        let mut log: Vec<_> = every(10, 0..4200, SERVED).lines().map(|line| format!("{line}\n")).collect();
        log.extend(starts.iter().flat_map(|start| (0..9).map(move |n| lines([start + 10 * n], DENIED))));
        log.sort();
        scan(log.concat())
    };
    assert_eq!(statuses(&with_bursts_at(&[1800, 2400, 3000, 3600])), [Status::Ongoing]);
    assert_eq!(statuses(&with_bursts_at(&[1800, 3600])), [Status::Recovered]);
}

#[test]
fn a_fault_that_came_back_is_dated_and_shown_by_its_last_episode() {
    let report = scan(every(5, 0..60, DENIED) + &every(5, 60..2000, SERVED) + &every(5, 2000..2060, DENIED));
    let incident = &report.incidents[0];
    let times = [incident.first_seen, incident.since, incident.evidence[0].time].map(|time| time.unwrap().to_string());
    assert_eq!(times, [time_at(0), time_at(2000), time_at(2055)]);
}

#[test]
fn a_blip_is_a_note_once_it_has_passed_and_possible_until_then() {
    let passed = scan(lines([0], REFUSED) + &every(5, 5..60, SERVED));
    assert_eq!((passed.incidents.len(), passed.notes[0].id.as_str()), (0, "dependency-unreachable"));
    assert_eq!(scan(lines([0], REFUSED)).incidents[0].confidence, Confidence::Possible);
}

#[test]
fn a_ready_pod_makes_old_hits_history_even_if_its_log_says_no_more() {
    assert_eq!(statuses(&dump(true, &every(5, 0..90, DENIED), 1500)), [Status::Recovered]);
    assert!(open(&dump(false, &every(5, 0..90, DENIED), 1500))[0].contains("postgres"));
}

#[test]
fn being_ready_does_not_clear_work_that_fails_up_to_the_capture() {
    assert_eq!(statuses(&dump(true, &every(5, 1000..1500, DENIED), 1500)), [Status::Ongoing]);
}

#[test]
fn a_log_in_local_time_is_not_taken_for_history() {
    let local = every(5, 1000..1500, DENIED).replace('T', " ").replace("Z ", " ").replace("FA AL", "FATAL");
    assert_eq!(statuses(&dump(true, &local, 1500 + 5 * 3600)), [Status::Ongoing]);
}

#[test]
fn a_clock_that_runs_hours_ahead_makes_no_fault_look_old() {
    let pods = format!(
        "$ kubectl -n shop get pods\nNAME{:20}READY   STATUS    RESTARTS   AGE\n{WEB:24}1/1     Running   0          2d\n",
        ""
    );
    let log = format!("{pods}$ kubectl -n shop logs {WEB}\n{}", every(5, 0..300, DENIED));
    let laptop = input("laptop.log", "2026-03-01 13:02:11 INFO collecting\n");
    assert_eq!(statuses(&scan_with(&BUILT_IN, vec![input("pod.txt", log), laptop])), [Status::Ongoing]);
}

#[test]
fn a_log_without_a_zone_dates_its_own_faults() {
    let burst: String = (600..605).map(|second| error_at(second, &DENIED[6..])).collect();
    let later: String = (1..12).map(|step| error_at(600 + 400 * step, "the clock went backwards")).collect();
    assert!(!open(&dump(true, &(burst + &later), 0)).contains(&"postgres-login-rejected"));
}

#[test]
fn in_a_snapshot_a_warning_without_effect_is_a_note_and_in_an_excerpt_an_incident() {
    let log = every(
        5,
        1000..1500,
        "ERROR cannot price: read tcp 10.0.0.4:41872->10.96.3.9:8080: read: connection reset by peer",
    );
    let report = dump(true, &log, 1500);
    assert_eq!((open(&report), report.notes[0].status), (vec![], Status::Ongoing));
    assert_eq!(open(&scan(log)), ["dependency-drops-calls"]);
}

#[test]
fn the_error_that_a_process_died_of_comes_before_one_that_it_got_over() {
    let log =
        every(2, 0..20, DENIED) + &every(2, 20..80, SERVED) + "2026-03-01T10:01:20Z FATAL shard 7 has two owners\n";
    assert_eq!(open(&scan(log))[0], "fatal-exit");
}

#[test]
fn callers_are_folded_under_the_deepest_failure() {
    let panic = "PANIC:  could not write to file \"pg_wal/xlogtemp.27\": No space left on device";
    let calls = |pod: &str, error: &str| from_pod(pod, &every(20, 5..200, &format!("ERROR {error}")));
    let log = calls("gateway-5c6f8d7b9-q7tzn", "GET http://orders:8080/v1: 503 Service Unavailable")
        + &calls("orders-5c6f8d7b9-q7tzn", "dial tcp postgres:5432: connect: connection refused")
        + &calls(
            "mailer-5c6f8d7b9-q7tzn",
            "HikariPool-1 - Connection is not available, request timed out after 30000ms",
        )
        + &from_pod("postgres-0", &lines([0], panic));
    let report = scan(log);
    assert_eq!(open(&report), ["postgres-out-of-disk"]);
    assert_eq!((report.incidents[0].impact.workloads, report.incidents[0].confidence), (4, Confidence::Likely));
}

#[test]
fn a_caller_that_failed_before_the_cause_began_is_not_folded_under_it() {
    let full = "ERROR:  could not extend file \"base/16384/2619\": No space left on device";
    let refused = |from| every(20, from..2000, "ERROR dial tcp postgres:5432: connect: connection refused");
    let database = from_pod("postgres-0", &(every(10, 0..1500, SERVED) + &every(20, 1500..2000, full)));
    let count = |from| {
        open(&scan_with(&BUILT_IN, vec![input("a", &*database), input("b", from_pod(WEB, &refused(from)))])).len()
    };
    assert_eq!((count(1505), count(600)), (1, 2));
}

#[test]
fn a_client_is_not_told_to_restart_itself_as_the_server() {
    let report = scan(from_pod(WEB, &every(5, 0..90, "ERROR OOM command not allowed when used memory > 'maxmemory'.")));
    let commands: Vec<_> = report.incidents[0].remediation.iter().filter_map(|step| step.command.as_deref()).collect();
    assert!(!commands.is_empty() && commands.iter().all(|command| !command.contains(WEB)), "{commands:?}");
}

#[test]
fn what_a_piped_list_lacks_is_the_cause_once_a_pod_waits_for_it() {
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1", "labels": {"disk": "hdd"}}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": WEB, "namespace": "shop"},
        "spec": {"nodeSelector": {"disk": "ssd"}, "containers": [{"name": "app"}]},
        "status": {"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]},
    });
    let list = json!({"apiVersion": "v1", "items": [node, pod], "kind": "List", "metadata": {"resourceVersion": ""}});
    let report = scan(serde_json::to_string_pretty(&list).unwrap());
    assert!(report.incidents[0].summary.contains("disk=ssd"), "{report:#?}");
}

mod unknown_errors {
    use super::*;

    const NO_PRICE: &str = "ERROR basket 311 has no price list";

    fn among_traffic(errors: &str) -> Report {
        let log = every(1, 0..900, SERVED) + errors;
        let mut lines: Vec<_> = log.split_inclusive('\n').collect();
        lines.sort_by_key(|line| &line[..20]);
        scan(lines.concat())
    }

    #[test]
    fn a_steady_error_stays_unexplained() {
        let report = among_traffic(&every(10, 0..900, NO_PRICE));
        assert_eq!((report.incidents.len(), report.unexplained[0].count), (0, 90));
    }

    #[test]
    fn a_new_error_is_an_incident_since_its_first_line() {
        let incident = among_traffic(&every(2, 600..900, NO_PRICE)).incidents.remove(0);
        assert_eq!((incident.id.as_str(), incident.status), ("unknown-errors", Status::Ongoing));
        assert_eq!(incident.since.unwrap().to_string(), time_at(600));
        assert!(incident.summary.contains("has no price list") && incident.summary.contains("not known"));
    }

    #[test]
    fn a_surge_over_a_steady_rate_ends_when_the_rate_falls_back() {
        let with_surge =
            |seconds| statuses(&among_traffic(&(every(30, 0..900, NO_PRICE) + &every(1, seconds, NO_PRICE))));
        assert_eq!((with_surge(700..900), with_surge(300..450)), (vec![Status::Ongoing], vec![Status::Recovered]));
    }

    #[test]
    fn a_warning_must_flood_the_log() {
        let ids_at = |step| open(&among_traffic(&every(step, 600..900, "WARN parcel 42 is skipped"))).join(" ");
        assert_eq!([ids_at(1), ids_at(10)], ["unknown-warnings", ""]);
    }

    #[test]
    fn one_that_the_baseline_lacks_fails_the_comparison() {
        let sandbox = Sandbox::new();
        let steady = every(1, 0..300, SERVED) + &every(10, 0..300, NO_PRICE);
        sandbox.write("before.log", &steady);
        let code = |log: String| sandbox.run(&["--baseline", "before.log"], log).code;
        let worse = every(1, 0..300, SERVED) + &every(10, 0..300, "ERROR the coupon store is sealed");
        assert_eq!((code(steady.clone()), code(worse)), (0, 1));
    }

    #[test]
    fn a_last_trace_quotes_its_innermost_cause() {
        let trace = "shop.LoadException: unusable\n\tat shop.Loader.load(Loader.java:31)\nCaused by: shop.GapException: a day is missing\n";
        let log = lines([0], "ERROR cannot load the rates") + trace;
        assert!(scan(&*log).incidents[0].summary.contains("GapException: a day is missing"));
        assert_eq!(scan(log + &every(1, 1..30, SERVED)).incidents.len(), 0);
    }
}

mod properties {
    use super::*;

    /// A few workloads that each fail in some way for some time, among healthy lines.
    fn random_logs(seed: u64) -> Vec<(String, Vec<String>)> {
        let faults = [
            DENIED,
            "ERROR dial tcp postgres:5432: connect: connection refused",
            "ERROR GET http://orders:8080/v1: 503 Service Unavailable",
            "ERROR:  could not extend file \"base/16384/2619\": No space left on device",
            "ERROR etcdserver: request timed out",
            "ERROR failed to renew lease shop/leader: timed out waiting for the condition",
            "ERROR basket 311 has no price list",
        ];
        let log = |(place, pod): (usize, &str)| {
            let draw = |what: usize, limit: usize| pick(seed, 10 * place + what, limit);
            let (start, step) = (100 + draw(0, 1400) as u32, [2, 20, 200][draw(1, 3)]);
            let fault = every(step, start..(start + 1 + draw(2, 900) as u32).min(1800), faults[draw(3, faults.len())]);
            let text = from_pod(pod, &(every([15, 400][draw(4, 2)], 0..1800, SERVED) + &fault));
            let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
            lines.sort();
            (pod.to_owned(), lines)
        };
        ["postgres-0", "orders-5c6f8d7b9-q7tzn", WEB].into_iter().enumerate().map(log).collect()
    }

    fn scan_logs(logs: &[(String, Vec<String>)]) -> Report {
        scan_with(&BUILT_IN, logs.iter().map(|(pod, lines)| input(pod, lines.concat())).collect())
    }

    fn verdict(report: &Report) -> (Vec<String>, Vec<Status>, Vec<&str>) {
        (diagnosis(report), statuses(report), report.notes.iter().map(|note| note.id.as_str()).collect())
    }

    #[test]
    fn healthy_lines_and_files_in_which_no_time_passes_change_no_verdict() {
        for seed in 0..25 {
            let mut logs = random_logs(seed);
            let before = scan_logs(&logs);
            for (place, (_, lines)) in logs.iter_mut().enumerate() {
                let at = pick(seed, 100 + place, lines.len());
                let stamp = &lines[at][..lines[at].find("Z ").unwrap() + 2];
                let chatter = format!("{stamp}{SERVED}\n").repeat(500);
                lines.insert(at, chatter);
            }
            logs.push(("idle".to_owned(), vec![from_pod("idle-0", &lines([0], SERVED)).repeat(500)]));
            assert_eq!(verdict(&scan_logs(&logs)), verdict(&before), "seed {seed}");
        }
    }

    #[test]
    fn healthy_rows_change_no_verdict() {
        for status in ["Terminating", "Pending", "CrashLoopBackOff", "ContainerCreating"] {
            let table = |healthy: usize| {
                let row = |name: &str, ready, status| {
                    format!("{:<24}{ready:<8}{status:<20}0          3h\n", format!("{name}-7d4b9c8f6-x2k4p"))
                };
                let rows: String = (0..healthy).map(|number| row(&word(number), "1/1", "Running")).collect();
                scan(format!(
                    "NAME                    READY   STATUS              RESTARTS   AGE\n{rows}{}",
                    row("cart", "0/1", status)
                ))
            };
            let few = table(1);
            assert!(!open(&few).is_empty(), "{status}");
            assert_eq!(verdict(&table(500)), verdict(&few), "{status}");
        }
    }

    #[test]
    fn no_symptom_begins_well_before_its_root() {
        let mut links = 0;
        for seed in 0..60 {
            for incident in scan_logs(&random_logs(seed)).incidents {
                // Every log starts at the same time, so the root's own first hit is its onset.
                let root = incident.timeline[0].start.unix_seconds();
                for symptom in &incident.symptoms {
                    links += 1;
                    assert!(symptom.first_seen.unwrap().unix_seconds() >= root - 90, "seed {seed}: {incident:#?}");
                    assert!(symptom.first_seen >= incident.first_seen, "seed {seed}");
                }
            }
        }
        assert!(links >= 10, "only {links} links were tried");
    }
}
