use super::*;

/// The lines that are not empty, each after its number.
fn lines(export: impl AsRef<[u8]>) -> Vec<String> {
    let found = pipe(export);
    let lines = found.text().lines().zip(1..).filter(|(line, _)| !line.is_empty());
    lines.map(|(line, number)| format!("{number} {line}")).collect()
}

#[test]
fn cloudwatch_csv() {
    assert_eq!(
        lines("timestamp,message\r\n1740823200123,\"say \"\"hi\"\"\n again\"\r\n1740823201000,a,b\r\n"),
        [
            r#"2 {"message":"say \"hi\"\n again","timestamp":1740823200123}"#,
            r#"4 {"message":"a,b","timestamp":1740823201000}"#
        ]
    );
    assert_eq!(
        lines("@timestamp,@message,pod\n2025-03-01 10:00:00.123,down,web\n"),
        [r#"2 {"message":"down","pod":"web","timestamp":"2025-03-01T10:00:00.123Z"}"#]
    );
    let unclosed = format!("timestamp,message\n1,\"{}", "text\n".repeat(1 << 20));
    assert_eq!(pipe(unclosed).missing(), ["a CSV row is over 2 MiB; read in part"]);
}

#[test]
fn cloudwatch_json() {
    let page =
        "{\n \"events\": [\n  {\n   \"timestamp\": 5,\n   \"message\": \"a } b\"\n  }\n ],\n \"nextToken\": \"x\"\n}\n";
    let entry = r#"{"timestamp":5,"message":"a } b"}"#;
    assert_eq!(lines(page.repeat(2)), [format!("3 {entry}"), format!("12 {entry}")]);
    assert_eq!(
        lines(
            r#"{"results":[[{"field":"@message","value":"down"},{"field":"@ptr","value":"x"}]],"status":"Complete"}"#
        ),
        [r#"1 {"message":"down"}"#]
    );
}

#[test]
fn gcloud_elasticsearch_and_loki() {
    assert_eq!(
        lines("[\n  {\n    \"textPayload\": \"a\\\\\"\n  },\n  {\n    \"textPayload\": \"b\"\n  }\n]\n"),
        [r#"2 {"textPayload":"a\\"}"#, r#"5 {"textPayload":"b"}"#]
    );
    assert_eq!(
        lines(
            r#"{"took":1,"hits":{"total":{"value":2},"hits":[{"_id":"1","_source":{"log":"a"}},{"_source":{"log":"b"}}]}}"#
        ),
        [r#"1 {"log":"a"}"#, r#"2 {"log":"b"}"#]
    );
    assert_eq!(
        lines(
            r#"{"status":"success","data":{"result":[{"stream":{"pod":"web"},"values":[["1740823200000000000","a"]]}]}}"#
        ),
        [r#"1 {"labels":{"pod":"web"},"line":"a","timestamp":"2025-03-01T10:00:00Z"}"#]
    );
}

#[test]
fn pretty_entries_keep_the_text_between_them() {
    let entry = "{\n  \"pod\": \"web\",\n  \"message\": {\"msg\": \"a\"}\n}\n";
    let compact = r#"{"pod":"web","message":{"msg":"a"}}"#;
    assert_eq!(
        lines(format!("+ web › app\n{entry}{{ oops\n{entry}")),
        ["1 + web › app".into(), format!("2 {compact}"), "6 { oops".into(), format!("7 {compact}")]
    );
    let cut = pipe(format!("{entry}{{\n  \"message\": \"last wor"));
    assert!(cut.texts[0].1.ends_with("last wor"));
    assert_eq!(cut.missing(), ["cut short; read as far as it goes"]);
}

#[test]
fn journal_formats() {
    assert_eq!(
        lines("{\n\t\"__CURSOR\" : \"s\",\n\t\"MESSAGE\" : \"a\"\n}\n"),
        [r#"1 {"__CURSOR":"s","MESSAGE":"a"}"#]
    );
    assert_eq!(
        lines(b"__CURSOR=s\nMESSAGE\n\x03\0\0\0\0\0\0\0a\nb\n\n__CURSOR=t\nMESSAGE=x=y\n"),
        [r#"1 {"MESSAGE":"a\nb","__CURSOR":"s"}"#, r#"6 {"MESSAGE":"x=y","__CURSOR":"t"}"#]
    );
}

#[test]
fn objects_and_ordinary_logs_pass_untouched() {
    for text in [
        "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"Event\",\n  \"message\": \"a\",\n  \"time\": \"b\"\n}\n",
        "[\n  {\"lastTransitionTime\": \"t\", \"message\": \"a\", \"severity\": \"Error\"}\n]\n",
        "{\"apiVersion\":\"v1\",\"items\":[{\"kind\":\"Pod\"}]}\n",
        "{\"level\":\"info\",\"events\":[{\"timestamp\":1,\"message\":\"a\"}]}\n{ \"msg\": \"b\" }\n",
        "[2025-03-01 10:00:00] text\n",
        &"[".repeat(1_000_000),
    ] {
        assert_eq!(pipe(text).text(), text);
    }
}

#[test]
fn a_huge_one_line_list_is_broken_up_and_stays_the_same_json() {
    let item = format!(r#"{{"kind":"Pod","metadata":{{"name":"{}"}}}}"#, "a".repeat(1000));
    let list = format!(r#"{{"apiVersion":"v1","items":[{}],"kind":"List"}}"#, vec![item; 1100].join(","));
    let found = pipe(&list);
    assert!(found.text().lines().all(|line| line.len() < 1100));
    assert_eq!(found.text().replace(['\n', ' '], ""), list);
}
