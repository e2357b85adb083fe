//! What users stored with an earlier release still opens whole. The files are in `tests/released/`.

use logtriage::{Change, Report};
use serde_json::Value;

use crate::support::*;

const REPORT: &str = include_str!("../released/report-1.json");

fn path(name: &str) -> String {
    format!("{}/tests/released/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn scan_harbour_log(args: &[&str]) -> Report {
    let (signatures, log) = (path("signatures-1.toml"), path("harbour.log"));
    Sandbox::new().report(&[&["--signatures", &signatures, &log], args].concat(), "").1
}

/// Later versions may add fields, and must keep these.
fn assert_contains(new: &Value, old: &Value, at: &str) {
    match old {
        Value::Object(fields) => {
            for (name, old) in fields {
                let at = format!("{at}.{name}");
                assert_contains(new.get(name).unwrap_or_else(|| panic!("{at} is lost")), old, &at);
            }
        }
        Value::Array(items) => {
            assert_eq!(new.as_array().map(Vec::len), Some(items.len()), "{at}");
            items.iter().enumerate().for_each(|(index, old)| assert_contains(&new[index], old, at));
        }
        _ => assert_eq!(new, old, "{at}"),
    }
}

#[test]
fn a_report_is_read_with_every_field() {
    let report: Report = serde_json::from_str(REPORT).unwrap();
    assert_contains(&serde_json::to_value(report).unwrap(), &serde_json::from_str(REPORT).unwrap(), "report");
}

#[test]
fn a_report_is_still_a_baseline() {
    let report = scan_harbour_log(&["--baseline", &path("report-1.json")]);
    assert_eq!(report.incidents.iter().map(|incident| incident.change).collect::<Vec<_>>(), [Some(Change::Same); 3]);
    assert_eq!(report.gone, Some(Vec::new()));
}

#[test]
fn a_signature_file_passes_its_check_and_means_the_same() {
    let check = Sandbox::new().run(&["signatures", "check", &path("signatures-1.toml")], "");
    assert_eq!((check.code, check.stdout.as_str()), (0, "6 signature(s) checked, 0 problem(s)\n"));

    let meaning = |report: &Report| {
        let describe = |it: &logtriage::Incident| {
            let symptoms: Vec<_> = it.symptoms.iter().map(|symptom| &symptom.id).collect();
            format!("{:?}", (&it.id, &it.key, &it.reason, it.severity, it.is_open(), &it.summary, symptoms))
        };
        let mut incidents: Vec<_> = report.incidents.iter().map(describe).collect();
        incidents.sort();
        (incidents, report.harmless.iter().map(|it| it.id.clone()).collect::<Vec<_>>(), gaps(report))
    };
    let (now, then): (_, Report) = (scan_harbour_log(&[]), serde_json::from_str(REPORT).unwrap());
    assert_eq!(meaning(&now), meaning(&then));
    for old in &then.incidents {
        let new = now.incidents.iter().find(|new| new.key == old.key).unwrap();
        assert!(old.remediation.iter().all(|step| new.remediation.contains(step)), "{:#?}", new.remediation);
    }
}

#[test]
fn a_saved_cluster_gives_its_incidents_and_gaps() {
    let (code, report) = Sandbox::new().report(&[&path("cluster.tar.gz")], "");
    assert_eq!((code, report.coverage.files, report.coverage.lines), (1, 22, 387));
    // From a container's log, and from comparing two lists of objects.
    for (id, key) in [("unknown-flag", "813648bdd845"), ("service-target-port-mismatch", "b36d74cecbe2")] {
        assert!(report.incidents.iter().any(|it| it.id == id && it.key == key && it.is_open()), "{:?}", ids(&report));
    }
    assert!(gaps(&report).starts_with("forbidden to this user\nError from server (InternalError)"));
    assert_eq!(gaps(&report).lines().count(), 2);
}
