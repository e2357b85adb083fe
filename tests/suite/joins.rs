//! Faults that show only when the files of a namespace's snapshot are compared.

use std::fs;

use assert_cmd::Command;
use serde_json::Value;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/service-wrong-port");
const REPAIR: (&str, &str) = ("7007", "7070");

/// The incidents in the sample, after replacing text in all its files. `order` numbers the copies, and so orders them.
fn incidents(edits: &[(&str, &str)], order: fn(usize) -> usize) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    for (index, file) in fs::read_dir(SAMPLE).unwrap().enumerate() {
        let file = file.unwrap();
        let text = fs::read_to_string(file.path()).unwrap();
        let text = edits.iter().fold(text, |text, (old, new)| text.replace(old, new));
        fs::write(folder.path().join(format!("{}-{}", order(index), file.file_name().display())), text).unwrap();
    }
    let output =
        Command::new(env!("CARGO_BIN_EXE_logtriage")).args(["-o", "json"]).arg(folder.path()).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let describe =
        |incident: &Value| format!("{} {}", incident["id"], incident["subjects"][0]["name"]).replace('"', "");
    report["incidents"].as_array().unwrap().iter().map(describe).collect()
}

fn after_repair(edits: &[(&str, &str)]) -> Vec<String> {
    incidents(&[&[REPAIR], edits].concat(), |index| index)
}

#[test]
fn the_sample_is_diagnosed_in_any_file_order() {
    for order in [|index| index, |index| 9 - index] {
        assert_eq!(incidents(&[], order), ["service-target-port-mismatch cart"]);
    }
}

#[test]
fn a_healthy_namespace_is_quiet_despite_an_unused_address() {
    assert!(fs::read_to_string(format!("{SAMPLE}/describe-deployments.txt")).unwrap().contains("assistant:80"));
    assert_eq!(after_repair(&[]), [""; 0]);
}

#[test]
fn one_changed_setting_gives_one_incident() {
    let selector = [
        ("Selector:                 app=cart", "Selector:                 app=basket"),
        ("10.244.", "<none>\nIgnored:  "),
    ];
    assert_eq!(after_repair(&selector), ["service-selector-mismatch cart"]);
    assert_eq!(after_repair(&[("cart:7070", "cart:7171")]), ["env-address-wrong-port storefront"]);
    assert_eq!(after_repair(&[("catalog:3550", "katalog:3550")]), ["env-address-wrong-host storefront"]);
    assert_eq!(after_repair(&[("grpc  3550/TCP", "grpc  3550/UDP")]), ["service-protocol-mismatch catalog"]);
}

#[test]
fn nothing_follows_from_absence_in_a_filtered_list() {
    let filtered = ("NAME         TYPE", "$ kubectl get services -l tier=web\nNAME         TYPE");
    assert_eq!(after_repair(&[("catalog:3550", "katalog:3550"), filtered]), [""; 0]);
}

#[test]
fn an_undeclared_port_alone_is_no_fault() {
    assert_eq!(after_repair(&[("<pod>:3550", "<pod>:9555")]), [""; 0]);
}

#[test]
fn evidence_is_the_field_that_shows_the_fault() {
    let output = Command::new(env!("CARGO_BIN_EXE_logtriage")).args(["-o", "json", SAMPLE]).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.contains("service cart: spec.ports[].targetPort: 7007") && !report.contains("fact "), "{report}");
}
