use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SECRETS: Redactor = Redactor { mask_secrets: true, anonymize: false };
const EVERYTHING: Redactor = Redactor { mask_secrets: true, anonymize: true };

/// An example's input and expected output.
fn unmark(example: &str) -> (String, String) {
    let parts = example.split(['«', '»']).enumerate();
    (example.replace(['«', '»'], ""), parts.map(|(index, part)| if index % 2 == 1 { MASK } else { part }).collect())
}

fn examples() -> Vec<(String, String)> {
    let groups: BTreeMap<String, Vec<String>> = toml::from_str(include_str!("examples.toml")).unwrap();
    let examples: Vec<_> = groups.values().flatten().map(|example| unmark(example)).collect();
    assert!(examples.len() > 300);
    examples
}

#[test]
fn every_example_is_masked_exactly_and_only_once() {
    let wrong: Vec<_> = examples()
        .into_iter()
        .flat_map(|(input, expected)| [(input, expected.clone()), (expected.clone(), expected)])
        .map(|(input, expected)| (SECRETS.text(&input).into_owned(), expected))
        .filter(|(actual, expected)| actual != expected)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_example_is_masked_alike_inside_json_to_any_depth() {
    let wrap = |text: &str| serde_json::json!({ "log": text, "stream": "stderr" }).to_string();
    for (mut input, mut expected) in examples() {
        for _ in 0..3 {
            (input, expected) = (wrap(&input), wrap(&expected));
            assert_eq!(SECRETS.text(&input), expected);
        }
    }
}

#[test]
fn a_masked_number_leaves_valid_json() {
    assert_eq!(SECRETS.text(r#"{"password": 123456, "port": 1}"#), r#"{"password": "[REDACTED]", "port": 1}"#);
    assert_eq!(SECRETS.text(r#""{\"password\":123456}""#), r#""{\"password\":\"[REDACTED]\"}""#);
}

#[test]
fn nothing_changes_when_both_are_off() {
    let line = "password=hunter2 at 10.0.1.2";
    assert_eq!(Redactor { mask_secrets: false, anonymize: false }.text(line), line);
}

#[test]
fn a_value_is_judged_by_its_name() {
    assert_eq!(SECRETS.value("password", "swordfish"), MASK);
    assert_eq!(SECRETS.value("Secret", "s3cr3t"), "s3cr3t");
    assert_eq!(SECRETS.value("key", "DB_PASSWORD"), "DB_PASSWORD");
    assert_eq!(EVERYTHING.value("group", "inventory.acme.com"), "inventory.acme.com");
    assert_eq!(format!("node/{}", EVERYTHING.value("Node", "worker-2")), EVERYTHING.text("node/worker-2"));
    assert_ne!(EVERYTHING.value("node", "worker-2"), "worker-2");
}

#[test]
fn an_address_has_one_alias_in_every_spelling() {
    let alias = EVERYTHING.text("10.0.1.2");
    assert!(alias.starts_with("ip-") && !alias.contains("10.0"));
    assert_ne!(alias, EVERYTHING.text("10.0.1.3"));
    assert_eq!(EVERYTHING.text("dial tcp 10.0.1.2:443."), format!("dial tcp {alias}:443."));
    assert_eq!(EVERYTHING.text("ip-10-0-1-2.ec2.internal"), alias);
    assert_eq!(EVERYTHING.text("pod etcd-ip-10-0-1-2"), format!("pod etcd-{alias}"));
    assert_eq!(EVERYTHING.value("node", "ip-10-0-1-2"), alias);
}

#[test]
fn hosts_and_mailboxes_get_aliases() {
    for (line, hidden, kept) in [
        ("https://db.acme.consul:8200/v1/sys", "acme", ":8200/v1/sys"),
        ("pull registry.acme.com/shop/web:1.2", "acme", "/shop/web:1.2"),
        ("User \"jo.lee@acme.com\" cannot list", "lee", "\" cannot list"),
        ("dial [fd00:12::7]:6443: refused", "fd00", "]:6443: refused"),
        ("read 10.0.1.2:5310->10.0.1.9:53", "10.0", ":53"),
    ] {
        let output = EVERYTHING.text(line);
        assert!(!output.contains(hidden) && output.ends_with(kept), "{output}");
    }
}

#[test]
fn what_identifies_nobody_keeps_its_name() {
    for line in [
        "127.0.0.1:2379 [::1]:80 0.0.0.0:443 localhost:8080 169.254.169.254",
        "names the same API group, inventory.acme.com",
        "v1alpha1.inventory.acme.com inventory.acme.com/v1alpha1 /apis/inventory.acme.com",
        "widgets.acme.com \"blue\" in API group \"inventory.acme.com\"",
        "node.kubernetes.io/not-ready registry.k8s.io/pause:3.9 db.shop.svc.cluster.local",
        "controller.go:146 at 02:56:07.123 v1.30.2.1 std::io::Error node is not ready",
    ] {
        assert_eq!(EVERYTHING.text(line), line);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn redacting_twice_changes_nothing(
        text in r#"(password|token|secret|key|Bearer |node |://|acme\.com|10\.0\.1\.2|ip-10-0-1-2|a1B2c3|[=:@ "'\\\[\],\n界-]){0,24}"#
    ) {
        let once = EVERYTHING.text(&text);
        prop_assert_eq!(EVERYTHING.text(&once), once.as_ref());
    }

    #[test]
    fn masked_json_still_parses_and_keeps_its_other_fields(
        parts in prop::array::uniform3(
            r#"(password|token|--password |Cookie: |Authorization: |name|value|stringData|mysql -p|://|a1B2c3|%3D|[=:@ "'\\\[\]{}<>,\n界]){0,10}"#
        )
    ) {
        let line = serde_json::json!({ "a": parts[0], "b": [parts[1], parts[2]], "c": "kept" }).to_string();
        let masked = SECRETS.text(&line);
        let parsed = serde_json::from_str::<serde_json::Value>(&masked);
        prop_assert!(parsed.is_ok_and(|parsed| parsed["c"] == "kept" && parsed["b"][1].is_string()), "{masked}");
    }

    #[test]
    fn a_password_is_masked_in_any_syntax(secret in "[A-Za-z]{3}[0-9][A-Za-z0-9!#%*+._-]{4,20}", syntax in 0..6usize) {
        let lines = ["password=@", "db_password: @", r#"{"password":"@"}"#, r#"\"token\":\"@\""#, "--password @", "a://u:@\0h"];
        let line = format!("connecting {} now", lines[syntax].replace('@', &secret).replace('\0', "@"));
        prop_assert!(!SECRETS.text(&line).contains(&secret[..6]), "{}", SECRETS.text(&line));
    }
}
