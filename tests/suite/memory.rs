//! What is kept shares one budget of memory, whatever the count of each thing.

use std::io::Write;

use logtriage::Report;
use serde_json::{Value, json};

use crate::support::{CORRUPT, LOCKED, Sandbox, ids, scan};

const OVER_BUDGET: &str = "too much was found to keep it all";

fn is_over_budget(report: &Report) -> bool {
    report.coverage.skipped.iter().any(|skipped| skipped.incomplete && skipped.reason.starts_with(OVER_BUDGET))
}

/// Pods that take about a MiB each to keep.
fn heavy_pods(count: usize) -> String {
    let pod = |number| {
        let metadata = json!({"name": format!("web{number}"), "namespace": "shop", "uid": "1"});
        let spec = json!({"containers": [], "nodeSelector": {"pool": "x".repeat(900_000)}});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    };
    format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": (0..count).map(pod).collect::<Value>()}))
}

#[test]
fn past_the_budget_the_heaviest_part_gives_way_at_any_thread_count() {
    let text = format!("{LOCKED}\n{}{CORRUPT}\n", heavy_pods(40));
    let [alone, together] = ["1", "4"].map(|threads| Sandbox::with_ledger().report(&["-j", threads], &*text).1);
    assert_eq!(alone, together);
    assert!(is_over_budget(&alone));
    assert_eq!(alone.coverage.lines, text.lines().count() as u64);
    assert_eq!(alone.incidents.iter().filter(|incident| !incident.subjects_at_least).count(), 2);
}

#[test]
fn names_too_long_to_be_real_are_shortened_and_stay_apart() {
    let mut dump = Vec::new();
    for end in ["a", "b"] {
        let pod = "x".repeat(10_000) + end;
        writeln!(dump, "==== START logs for container app of pod shop/{pod} ====\n{CORRUPT}").unwrap();
    }
    let (_, report) = Sandbox::with_ledger().report(&[], dump);
    assert_eq!(ids(&report), ["ledger-corrupt"]);
    assert_eq!(report.incidents[0].subject_count, 2);
    assert!(report.incidents[0].subjects.iter().all(|subject| subject.name.len() < 64));
}
