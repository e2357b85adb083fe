//! Secrets are masked wherever log text reaches a report.

use crate::support::*;

const SECRET: &str = "Zq7xKp2mVw";
const HOLDER: &str = "postgres://ledger:Zq7xKp2mVw@10.4.7.19:5432/main";

fn log() -> String {
    error_at(0, &format!("{LOCKED}, held through {HOLDER}"))
        + &error_at(1, &format!("{REJECTED} token={SECRET}"))
        + &error_at(2, &format!("the courier was refused with password={SECRET}"))
}

/// Everything that quotes the log: evidence, a value, a command, a symptom's evidence and an unexplained example.
fn quotations(args: &[&str]) -> [String; 5] {
    let report = Sandbox::with_ledger().report(args, log()).1;
    let incident = &report.incidents[0];
    [
        incident.evidence[0].text.clone(),
        incident.values["holder"][0].clone(),
        incident.remediation[0].command.clone().unwrap(),
        incident.symptoms[0].evidence.clone().unwrap().text,
        report.unexplained[0].example.text.clone(),
    ]
}

#[test]
fn no_format_shows_a_secret() {
    let sandbox = Sandbox::with_ledger();
    for format in ["text", "chat", "markdown", "slack", "html", "json", "jsonl", "junit"] {
        let output = sandbox.run(&["-v", "-o", format], log()).stdout;
        assert!(output.contains("The ledger is locked") && !output.contains(SECRET), "{format}: {output}");
    }
}

#[test]
fn only_the_secret_is_masked_and_no_redact_keeps_it() {
    assert!(quotations(&[])[..3].iter().all(|text| text.contains("@10.4.7.19:5432/main")));
    assert!(quotations(&["--no-redact"]).iter().all(|text| text.contains(SECRET)));
}

#[test]
fn a_template_does_not_keep_a_secret_that_looks_like_a_word() {
    let log = error_at(0, "the courier was refused with password=swordfish");
    let template = |args: &[&str]| Sandbox::new().report(args, &*log).1.unexplained.remove(0).template;
    assert!(template(&[]).contains("courier") && !template(&[]).contains("swordfish"));
}

#[test]
fn anonymize_gives_an_address_one_alias_everywhere() {
    let texts = quotations(&["--anonymize"]);
    let alias = texts[1].rsplit_once('@').unwrap().1;
    assert!(texts.iter().all(|text| !text.contains("10.4.7.19") && !text.contains(SECRET)), "{texts:?}");
    assert!(texts[0].contains(alias) && texts[2].contains(alias), "{texts:?}");
}

#[test]
fn a_captured_value_is_one_quoted_word_in_a_command() {
    let log = error_at(0, &format!("{LOCKED}, held through a;b$(c)"));
    let report = Sandbox::with_ledger().report(&[], log).1;
    assert_eq!(report.incidents[0].remediation[0].command.as_deref(), Some("ledgerctl locks eu 'a;b$(c)'"));
}

#[test]
fn formats_for_sharing_do_not_show_where_the_input_is_kept() {
    let folder = tempfile::Builder::new().prefix("anas-home").tempdir().unwrap();
    let path = folder.path().join("ledger.log");
    std::fs::write(&path, log()).unwrap();
    let output = |format| Sandbox::with_ledger().run(&["-v", "-o", format, path.to_str().unwrap()], "").stdout;
    for format in ["chat", "markdown", "slack", "html", "junit"] {
        let output = output(format);
        assert!(output.contains("The ledger is locked") && !output.contains("anas-home"), "{format}: {output}");
    }
    assert!(output("html").contains("ledger.log:1") && output("json").contains("anas-home"));
}
