//! Text gives the same diagnosis however it was copied.

use logtriage::Report;
use serde_json::json;

use crate::support::{diagnosis, ids, scan, single_file_samples};

const HELM: &str = "Error: UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress";
const TABLE: &str =
    "NAME                  READY   STATUS             RESTARTS      AGE   IP           NODE       NOMINATED NODE
web-7d4b9c8f6-x2k4p   0/1     CrashLoopBackOff   7 (20s ago)   15m   10.0.3.17    worker-1   <none>
db-0                  1/1     Running            0             3d    10.0.4.200   worker-2   <none>
";

fn each_line(text: &str, rewrite: impl Fn(usize, &str) -> String) -> String {
    (1..).zip(text.lines()).map(|(number, line)| rewrite(number, line) + "\n").collect()
}

fn wrapped(text: &str, width: usize, trims: bool) -> String {
    each_line(text, |_, line| {
        let pieces: Vec<String> = line.chars().collect::<Vec<_>>().chunks(width).map(String::from_iter).collect();
        pieces.iter().map(|piece| if trims { piece.trim_end() } else { piece }).collect::<Vec<_>>().join("\n")
    })
}

fn first_evidence(report: &Report) -> (u64, u64) {
    (report.incidents[0].count, report.incidents[0].evidence[0].line)
}

#[test]
fn every_sample_keeps_its_diagnosis_in_every_form() {
    let forms: [fn(&str) -> String; 8] = [
        |text| wrapped(text, 80, false),
        |text| wrapped(text, 93, false),
        |text| wrapped(text, 120, true),
        |text| format!("ana  10:42 AM\n```{}```\n", text.trim()),
        |text| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&#34;"),
        |text| each_line(text, |number, line| format!("{number}:{line}")),
        |text| each_line(text, |number, line| format!("{number:6}\t{line}")),
        |text| each_line(text, |_, line| format!("10:42:07  {line}")),
    ];
    let mut changed = Vec::new();
    for (name, text) in single_file_samples().filter(|(_, text)| !text.starts_with(['{', '['])) {
        let expected = diagnosis(&scan(text.as_str()));
        let differs = |(_, form): &(usize, &fn(&str) -> String)| diagnosis(&scan(form(&text))) != expected;
        changed.extend(forms.iter().enumerate().filter(differs).map(|(form, _)| format!("{name} in form {form}")));
    }
    assert_eq!(changed, [""; 0]);
}

#[test]
fn a_single_cut_is_found_at_any_width() {
    let expected = diagnosis(&scan(HELM));
    for (width, trims) in (42..HELM.len() - 8).flat_map(|width| [(width, false), (width, true)]) {
        assert_eq!(diagnosis(&scan(wrapped(HELM, width, trims))), expected, "at {width}");
    }
}

#[test]
fn a_wrapped_table_keeps_its_columns() {
    let expected = scan(TABLE).incidents.remove(0);
    for (width, trims) in (45..100).step_by(3).flat_map(|width| [(width, false), (width, true)]) {
        let report = scan(wrapped(TABLE, width, trims));
        assert_eq!(
            (&report.incidents[0].subjects, first_evidence(&report)),
            (&expected.subjects, (1, 2 + (TABLE.find('\n').unwrap() - 1) as u64 / width as u64)),
            "at {width}"
        );
    }
}

#[test]
fn a_long_wrapped_log_is_joined_to_its_end() {
    let text = format!("E0301 10:00:00.000001 1 deploy.go:7] {HELM}\nI0301 10:00:00.000002 1 deploy.go:9] idle\n")
        .repeat(1500);
    assert_eq!(diagnosis(&scan(wrapped(&text, 80, false))), diagnosis(&scan(text)));
}

#[test]
fn ansible_output_is_read_once_from_whichever_field_holds_it() {
    let helm = scan(HELM).incidents.remove(0).id;
    for result in [
        json!({"rc": 1, "stderr": HELM, "stderr_lines": [HELM], "stdout": "", "msg": "non-zero return code"}),
        json!({"stdout_lines": ["starting", HELM]}),
        json!({"msg": HELM}),
        json!({"stderr": HELM, "msg": format!("Failure when executing Helm command. Exited 1.\nstdout: \nstderr: {HELM}")}),
        json!({"out": {"stdout": HELM, "stdout_lines": [HELM]}}),
    ] {
        for result in [result.to_string(), format!("{result:#}").replace("  ", "    ")] {
            let text = format!("TASK [deploy] ***\nfatal: [n1]: FAILED! => {result}\n");
            let line = (1..)
                .zip(text.lines())
                .find(|(_, line)| line.contains(HELM) && !line.contains("Exited"))
                .map_or(2, |(number, _)| number);
            let report = scan(text.as_str());
            assert_eq!((ids(&report)[0], first_evidence(&report)), (helm.as_str(), (1, line)), "{text}");
        }
    }
    let report = scan(format!("[2026-03-01T10:00:00.123Z] ok: [n1] => {}\n", json!({"stdout": TABLE})));
    assert_eq!(ids(&report), ids(&scan(TABLE)));
}

#[test]
fn an_unfinished_ansible_result_is_still_read() {
    let report = scan("fatal: [n1]: FAILED! => {\n    \"stderr\": \"write /data/x: no space left on device\",\n");
    assert!(!report.incidents.is_empty());
}

#[test]
fn an_error_is_found_anywhere_in_a_long_record() {
    for lines in [3_000, 40_000] {
        let steps = "    step finished in 12 ms, all ok\n".repeat(lines);
        let text = format!(
            "2026-03-01T10:00:00Z INFO output:\n{steps}    java.lang.OutOfMemoryError: Java heap space\n{steps}"
        );
        assert_eq!(diagnosis(&scan(text)), diagnosis(&scan("java.lang.OutOfMemoryError: Java heap space")));
    }
}
