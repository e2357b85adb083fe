//! What a report gives besides the evidence itself: the lines around it, its namespace, and all errors over time.

use crate::support::*;

const FAULT: &str = "flag provided but not defined: -metrics-path\n";

#[test]
fn secrets_around_evidence_are_masked_even_where_another_line_names_them() {
    let before =
        "- name: DB_PASSWORD\n  value: harbour-lights\nconnecting to postgres://ana:tin-whistle@db\nstarting\n";
    let long = format!("{} redis://ana:{}@cache\n", "word ".repeat(115), "plumcake".repeat(20));
    let report = scan(format!("{before}{FAULT}token=\x1b[1mgreen-kettle\x1b[0m\n{long}"));
    let evidence = &report.incidents[0].evidence[0];
    assert_eq!((evidence.before.len(), evidence.after.len()), (3, 2), "{evidence:?}");
    assert_eq!(evidence.before[2], "starting");
    for secret in ["harbour-lights", "tin-whistle", "green-kettle", "plumcake"] {
        assert!(!format!("{report:?}").contains(secret), "{evidence:?}");
    }
}

#[test]
fn another_commands_output_is_not_around_a_line() {
    let report = scan(format!("$ cat /run/secrets/db\nharbour-lights\n$ kubectl logs web-0\nstarting\n{FAULT}"));
    let before = &report.incidents[0].evidence[0].before;
    assert!(before.contains(&"starting".to_owned()) && !before.concat().contains("harbour"), "{before:?}");
}

#[test]
fn a_command_gets_the_namespace_that_the_evidence_gives() {
    let error = r#"Job.batch "migrate" is invalid: spec.template: Invalid value: "": field is immutable"#;
    let first_command = |text: String| scan(text).incidents[0].remediation[0].command.clone().unwrap();
    assert!(first_command(format!("{error}\n")).contains("-n <namespace>"));
    assert!(first_command(format!("PUT /apis/batch/v1/namespaces/shop/jobs/migrate: {error}\n")).contains("-n shop"));
}

#[test]
fn activity_counts_requests_only_where_there_is_an_access_log() {
    let line = |second: u32| {
        let status = if second >= 45 { 502 } else { 200 };
        format!(
            "10.0.0.7 - - [01/Mar/2026:10:00:{second:02} +0000] \"GET /cart HTTP/1.1\" {status} 12 \"-\" \"curl/8\"\n"
        )
    };
    let activity = scan((0..60).map(line).collect::<String>()).activity;
    let counts: Vec<_> = activity.iter().map(|step| step.requests.zip(step.failed_requests)).collect();
    assert_eq!(counts, [vec![Some((1, 0)); 45], vec![Some((1, 1)); 15]].concat());
    assert_eq!(scan(sample("healthy.log")).activity[0].requests, None);
}

#[test]
fn activity_counts_each_line_and_error_where_it_happened() {
    let line = |second: u32| {
        let level = if second >= 480 { "error" } else { "info" };
        format!("time=2026-03-01T10:{:02}:{:02}Z level={level} msg=\"the ledger is odd\"\n", second / 60, second % 60)
    };
    let activity = scan((0..600).map(line).collect::<String>()).activity;
    assert_eq!((activity.len(), activity.iter().map(|step| step.lines).sum::<u64>()), (60, 600));
    assert_eq!(activity.iter().map(|step| step.errors).sum::<u64>(), 120);
    assert!(activity[..46].iter().all(|step| step.errors == 0) && activity[50..].iter().all(|step| step.errors == 10));
}
