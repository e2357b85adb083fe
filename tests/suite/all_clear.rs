//! Inputs that look like a recovery, or like noise, and are neither.

use logtriage::{Format, Observer, RenderOptions, Report, ScanOptions, Severity, Status};

use crate::support::{BUILT_IN, Sandbox, error_at, from_pod, info_at, input, scan};

const REFUSED: &str = "query failed: dial tcp 10.4.2.9:5432: connect: connection refused";
const PANIC: &str = "panic: runtime error: index out of range [3] with length 2\n";

fn lines(seconds: impl IntoIterator<Item = u32>, line: impl Fn(u32) -> String) -> String {
    seconds.into_iter().map(line).collect()
}

fn refusals(seconds: impl IntoIterator<Item = u32>) -> String {
    lines(seconds, |second| error_at(second, REFUSED))
}

fn is_open(report: &Report) -> bool {
    report.incidents.first().is_some_and(|incident| incident.is_open())
}

#[test]
fn real_quiet_is_a_recovery() {
    let report = scan(refusals(0..100) + &lines(100..900, info_at));
    assert_eq!(report.incidents[0].status, Status::Recovered);
}

#[test]
fn other_pods_logging_on_do_not_end_a_crash() {
    let crash = from_pod("api-0", &error_at(0, PANIC.trim_end()).replacen('E', "F", 1));
    assert!(is_open(&scan(crash.clone() + &from_pod("web-0", &lines(1..900, info_at)))));
    assert!(!is_open(&scan(crash + &from_pod("api-0", &lines(1..900, info_at)))));
}

#[test]
fn a_burst_at_the_end_of_a_long_log_has_not_passed() {
    let burst = refusals((600..610).flat_map(|second| [second; 20]));
    assert!(is_open(&scan(lines(0..600, info_at) + &burst + &lines([610; 12], info_at))));
}

#[test]
fn failing_in_other_words_is_not_quiet() {
    assert!(is_open(&scan(refusals(0..100) + &lines(100..900, |second| error_at(second, "gave up on the order")))));
}

#[test]
fn the_next_pause_of_a_back_off_is_not_quiet() {
    let mut log: Vec<_> =
        [0, 20, 40, 60, 100, 180, 340, 660, 1300].map(|second| (second, error_at(second, REFUSED))).into();
    log.extend((0..2100).step_by(3).map(|second| (second, info_at(second))));
    log.sort();
    assert!(is_open(&scan(log.into_iter().map(|(_, line)| line).collect::<String>())));
}

#[test]
fn a_pipeline_that_carries_on_does_not_undo_a_rejected_deploy() {
    let rejection = r#"Error: UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress"#;
    let step =
        |second: u32, text: &str| format!("2026-03-01T10:{:02}:{:02}.0000000Z {text}\n", second / 60, second % 60);
    assert!(is_open(&scan(step(0, rejection) + &lines(1..900, |second| step(second, "Uploaded a part")))));
}

#[test]
fn a_mild_cause_takes_the_severity_of_its_symptom() {
    let sandbox = Sandbox::new();
    sandbox.write("mild.toml", "format = 1\n[[signature]]\nid = 'mild'\nseverity = 'warning'\ntitle = 'T'\nsummary = 'S'\nmatch = ['cache is lukewarm']\ncauses = ['crash']\n");
    let (_, report) = sandbox.report(&["--signatures", "mild.toml"], format!("cache is lukewarm\n{PANIC}"));
    assert_eq!((report.incidents[0].id.as_str(), report.incidents[0].severity), ("mild", Severity::Error));
}

#[test]
fn a_failed_logs_command_is_missing_data() {
    assert_eq!(Sandbox::new().report(&[], "Error from server (NotFound): pods \"web-0\" not found\n").0, 3);
}

#[test]
fn a_secret_stays_masked_when_its_name_has_become_a_wildcard() {
    let report = scan(error_at(0, "odd setting s3_secret_access_key: wJalrXUtnFEMIKMDENGbPxRfiCYEXAMPLEKEY"));
    assert_eq!(report.unexplained[0].template, "odd setting <*> <*>");
}

#[test]
fn a_fix_carries_the_context_that_the_transcript_named() {
    let report = scan(
        "$ helm --kube-context prod -n shop upgrade web .\nError: UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress\n",
    );
    let command = report.incidents[0].remediation.iter().find_map(|step| step.command.as_deref()).unwrap();
    assert!(command.starts_with("helm --kube-context=prod "), "{command}");
}

#[test]
fn a_stopped_scan_says_how_far_it_got_in_every_format() {
    struct Stopped;
    impl Observer for Stopped {
        fn should_stop(&self) -> bool {
            true
        }
    }
    // With a duration, the report comes from a second reading.
    let mut options = ScanOptions::default();
    options.since = "1h".parse().ok();
    let report = logtriage::scan(&BUILT_IN, vec![input("-", lines(0..3, info_at))], &options, &mut Stopped).unwrap();
    assert!(!report.coverage.is_complete());
    use Format::*;
    for format in [Text, Chat, Markdown, Slack, Html, Json, Jsonl, Junit] {
        let (mut options, mut out) = (RenderOptions::default(), Vec::new());
        options.format = format;
        logtriage::render(&report, &options, &mut out).unwrap();
        let out = String::from_utf8(out).unwrap();
        assert!(out.contains(&format!("stopped after {} lines", report.coverage.lines)), "{out}");
        assert!(!out.contains("No known incident") && (format != Junit || out.contains("errors=\"1\"")), "{out}");
    }
}

#[test]
fn a_command_that_gave_no_logs_says_what_it_gave() {
    let sandbox = Sandbox::new();
    for (input, said) in [
        ("No resources found in shpo namespace.\n", "No resources found in shpo"),
        ("$ journalctl -u kublet\n-- Logs begin at Sat 2025-03-01 10:00:00 UTC. --\n-- No entries --\n", "No entries"),
        ("zsh: command not found: kubectl\n", "kubectl is not installed"),
        ("[]\n", "no log lines and no objects"),
        ("{\n  \"apiVersion\": \"v1\",\n  \"items\": [],\n  \"kind\": \"List\"\n}\n", "no log lines and no objects"),
        ("timestamp,message\n", "no log lines and no objects"),
        ("{\"status\":\"success\",\"data\":{\"resultType\":\"streams\",\"result\":[]}}", "Loki's reply holds no"),
        (&(info_at(0) + &info_at(1) + "bash: stern: command not found\n"), "stern is not installed"),
    ] {
        let (code, report) = sandbox.report(&[], input);
        assert!(code == 3 && report.coverage.skipped.len() == 1, "{input}: {code}, {:?}", report.coverage.skipped);
        assert!(report.coverage.skipped[0].reason.contains(said), "{input}: {:?}", report.coverage.skipped);
    }
}

#[test]
fn a_quoted_error_or_one_empty_list_is_no_gap() {
    let pods =
        "$ kubectl get pods\nNAME    READY   STATUS    RESTARTS   AGE\nweb-0   1/1     Running   0          2d\n";
    for input in [
        format!("{pods}$ kubectl get jobs\nNo resources found in shop namespace.\n"),
        format!("$ kubectl logs tests-0 -c runner\n{}bash: kubectl: command not found\n", "step passed\n".repeat(9)),
        format!("{}-- No entries --\n", info_at(0)),
        format!("{}Error from server (NotFound): pods \"probe-0\" not found\n{}", info_at(0), info_at(1)),
        format!("{}bash: kubectl: command not found\n{}", info_at(0), info_at(1)),
    ] {
        assert_eq!(Sandbox::new().report(&[], input.as_str()).0, 0, "{input}");
    }
}
