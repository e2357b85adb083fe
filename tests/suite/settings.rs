//! `.logtriage.toml`.

use logtriage::{IgnoreState, Report, ScanOptions, Settings, Signatures};

use crate::support::*;

const FILE: &str = ".logtriage.toml";

fn ignore(id: &str, more: &str) -> String {
    format!("[[ignore]]\nid = \"ledger-{id}\"\nreason = \"it is being moved\"\n{more}\n")
}

fn logs(namespace: &str, pod: &str, message: &str) -> String {
    format!("$ kubectl -n {namespace} logs {pod}\n{}", error_at(0, message))
}

fn subjects(report: &Report) -> Vec<String> {
    let all = report.incidents.iter().flat_map(|incident| &incident.subjects);
    let mut all: Vec<_> = all.map(|it| format!("{}/{}", it.namespace.as_deref().unwrap_or("-"), it.name)).collect();
    all.sort();
    all
}

#[test]
fn flags_win_over_the_nearest_file_and_that_over_the_users() {
    let sandbox = Sandbox::with_ledger();
    sandbox.write("team/deep/keep", "");
    let code = |args: &[&str]| {
        let mut command = sandbox.command(args);
        command.current_dir(sandbox.path("team/deep"));
        Run::of(command, error_at(0, LOCKED)).code
    };
    sandbox.write("config/logtriage/config.toml", "fail_on = \"never\"");
    assert_eq!([code(&[]), code(&["--no-config"])], [0, 1]);
    sandbox.write(FILE, "fail_on = \"critical\"");
    sandbox.write("team/.logtriage.toml", "fail_on = \"error\"");
    assert_eq!([code(&[]), code(&["--fail-on", "critical"]), code(&["--config", "../../.logtriage.toml"])], [1, 0, 0]);
    assert_eq!([code(&["--config", "missing.toml"]), code(&["--config", "keep", "--no-config"])], [2, 2]);
}

#[test]
fn signatures_are_relative_to_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write("team/ops/ledger.toml", LEDGER);
    sandbox.write("team/settings.toml", "signatures = [\"ops\"]");
    assert_eq!(ids(&sandbox.report(&["--config", "team/settings.toml"], error_at(0, LOCKED)).1), ["ledger-locked"]);
    assert_eq!(sandbox.run(&["explain", "ledger-locked", "--config", "team/settings.toml"], "").code, 0);
}

#[test]
fn a_file_inside_the_input_is_not_obeyed() {
    let sandbox = Sandbox::with_ledger();
    sandbox.write(FILE, "fail_on = \"never\"\n".to_owned() + &ignore("locked", ""));
    sandbox.write("logs/app.log", error_at(0, LOCKED));
    let run = sandbox.run(&["."], "");
    assert!(run.code == 1 && run.stderr.contains("is part of the input"), "{run:?}");
    assert_eq!([sandbox.run(&["logs"], "").code, sandbox.run(&["logs", ".", "--config", FILE], "").code], [0, 0]);
}

#[test]
fn an_ignore_hides_nothing_in_another_namespace_or_workload() {
    let sandbox = Sandbox::with_ledger();
    let log = logs("staging", "web-0", LAGGING) + &logs("staging", "cart-0", LAGGING) + &logs("shop", "web-0", LAGGING);
    assert_eq!(sandbox.report(&[], &*log).1.incidents.len(), 1);
    for (scope, left) in [
        ("namespace = \"staging\"", &["shop/web"][..]),
        ("workload = \"web\"", &["staging/cart"]),
        ("workload = \"sts/web\"\nnamespace = \"staging\"", &["shop/web", "staging/cart"]),
        ("", &[]),
    ] {
        sandbox.write(FILE, ignore("lagging", scope));
        let (code, report) = sandbox.report(&[], &*log);
        assert_eq!(subjects(&report), left, "{scope}");
        assert_eq!((code, report.hidden), (i32::from(!left.is_empty()), 1), "{scope}");
    }
    sandbox.write(FILE, ignore("lagging", "namespace = \"staging\""));
    assert_eq!(sandbox.run(&[], error_at(0, LAGGING)).code, 1, "a log that names no namespace");
}

#[test]
fn a_symptom_in_another_namespace_overrules_an_ignore() {
    let sandbox = Sandbox::new();
    sandbox.write(FILE, ignore("", "namespace = \"policy\"").replace("ledger-", "webhook-call-failed"));
    // The webhook in `policy` blocks the pods of `orders`.
    let (code, report) = sandbox.report(&[sample_path("lab-webhook-down").to_str().unwrap()], "");
    assert_eq!((code, ids(&report)[0], report.ignores[0].state), (1, "webhook-call-failed", IgnoreState::Overruled));
}

#[test]
fn an_ignore_holds_through_its_last_day() {
    let sandbox = Sandbox::with_ledger();
    sandbox.write(FILE, ignore("locked", "until = 2026-03-01"));
    let signatures = Signatures::load(&[sandbox.path("config")]).unwrap();
    let outcome = |now: &str| {
        let mut options = ScanOptions::default();
        (options.ignores, options.now) = (Settings::read(&sandbox.path(FILE)).unwrap().ignores, now.parse().unwrap());
        let report = logtriage::scan(&signatures, vec![input("-", error_at(0, LOCKED))], &options, &mut ()).unwrap();
        (report.incidents.len(), report.ignores[0].state)
    };
    assert_eq!(outcome("2026-03-01T23:59:59Z"), (0, IgnoreState::Applied));
    assert_eq!(outcome("2026-03-02T00:00:00Z"), (1, IgnoreState::Expired));
}

#[test]
fn every_format_says_what_was_hidden_expired_or_unmatched() {
    let sandbox = Sandbox::with_ledger();
    let hostile = ignore("locked", "").replace("moved", r"moved <script> \u001b[2J password=hunter2secret");
    sandbox.write(FILE, hostile + &ignore("lagging", "until = \"2020-01-01\"") + &ignore("corrupt", ""));
    for format in ["text", "chat", "markdown", "slack", "html", "junit", "json", "jsonl"] {
        let out = sandbox.run(&["-o", format], error_at(0, LOCKED) + &error_at(0, LAGGING)).stdout;
        let out = out.split_whitespace().collect::<Vec<_>>().join(" ");
        let unmatched = if format.starts_with("json") { "unmatched" } else { "matches nothing" };
        for expected in ["it is being moved", "expired", unmatched] {
            assert!(out.contains(expected), "{expected} in {format}: {out}");
        }
        assert!(
            !out.contains("hunter2") && !out.contains('\x1b') && !out.contains("--min-severity"),
            "{format}: {out}"
        );
        assert!(
            !["html", "slack", "junit", "markdown"].contains(&format) || !out.contains("moved <script>"),
            "{format}: {out}"
        );
    }
}

#[test]
fn what_is_ignored_has_not_gone_since_the_baseline() {
    let sandbox = Sandbox::with_ledger();
    sandbox.write("before.json", sandbox.run(&["-o", "json"], error_at(0, LOCKED)).stdout);
    sandbox.write(FILE, ignore("locked", ""));
    assert_eq!(sandbox.report(&["--baseline", "before.json"], error_at(0, LOCKED)).1.gone, Some(Vec::new()));
}

#[test]
fn a_mistake_gets_its_file_and_line() {
    let sandbox = Sandbox::with_ledger();
    for (text, expected) in [
        ("\nfail-on = \"error\"".to_owned(), ":2: unknown key `fail-on`\n  hint: did you mean `fail_on`?"),
        ("fail_on = \"fatal\"".to_owned(), ":1: unknown value `fatal`"),
        ("signatures = [\"nowhere\"]".to_owned(), ":1: no such file or folder"),
        ("\n[[ignore]]\nid = \"a\"".to_owned(), ":2: missing key `reason`"),
        ("[ignore]\nid = \"a\"".to_owned(), "start each ignore with [[ignore]]"),
        (ignore("locked", "namspace = \"a\""), ":4: unknown key `namspace`"),
        (ignore("locked", "namespace = \"\""), ":4: \"\" is not a name"),
        (ignore("locked", "workload = \"shop/web\""), ":4: \"shop\" is not a kind"),
        (ignore("locked", "until = \"01/03/2027\""), ":4: `until` is not a date"),
        (ignore("locked", "fail_on = \"error\""), "move it above the first [[ignore]]"),
    ] {
        sandbox.write(FILE, text);
        let run = sandbox.run(&[], error_at(0, LOCKED));
        assert!(run.code == 2 && run.stderr.contains(FILE) && run.stderr.contains(expected), "{expected}: {run:?}");
    }
    sandbox.write(FILE, ignore("lockd", ""));
    assert!(sandbox.run(&[], error_at(0, LOCKED)).stderr.contains(":1: ignore ledger-lockd: no signature has that id"));
}
