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
        [r#"2 {"labels":{"pod":"web"},"line":"down","timestamp":"2025-03-01T10:00:00.123Z"}"#]
    );
    let unclosed = format!("timestamp,message\n1,\"{}", "text\n".repeat(4 << 20));
    assert_eq!(pipe(unclosed).missing(), ["an entry is over 16 MiB; read in part"]);
}

#[test]
fn cloudwatch_json() {
    let page =
        "{\n \"events\": [\n  {\n   \"timestamp\": 5,\n   \"message\": \"a } b\"\n  }\n ],\n \"nextToken\": \"x\"\n}\n";
    let entry = r#"{"timestamp":5,"message":"a } b"}"#;
    assert_eq!(lines(page.to_owned() + &page.replace("\"x\"", "null")), [format!("3 {entry}"), format!("12 {entry}")]);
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
    assert!(cut.texts[0].1.ends_with("last wor\n"));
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
        "{\"error\":\"no such user\",\"status\":404}\n{\"msg\":\"next request\"}\n",
        "{\"results\":[1,2],\"status\":\"ok\"}\n",
        "{\"events\":[],\"msg\":\"polled\"}\n",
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

#[test]
fn every_store_gives_the_workload_and_time() {
    let exports = [
        r#"{"status":"success","data":{"resultType":"streams","result":[{"stream":{"k8s_namespace_name":"shop",
            "k8s_pod_name":"web-0","k8s_container_name":"app"},"values":[["1740823200000000000","down"]]}]}}"#,
        r#"{"data":{"result":[{"stream":{"k8s_namespace_name":"shop"},"values":[["1740823200000000000","down",
            {"structuredMetadata":{"k8s_pod_name":"web-0","k8s_container_name":"app"}}]]}]}}"#,
        r#"{"resourceLogs":[{"resource":{"attributes":[{"key":"k8s.namespace.name","value":{"stringValue":"shop"}},
            {"key":"k8s.pod.name","value":{"stringValue":"web-0"}}]},"scopeLogs":[{"logRecords":[{"timeUnixNano":"0",
            "observedTimeUnixNano":"1740823200000000000","body":{"stringValue":"down"},
            "attributes":[{"key":"k8s.container.name","value":{"stringValue":"app"}}]}]}]}]}"#,
        r#"{"meta":[{"name":"Body","type":"String"}],"data":[{"Timestamp":"2025-03-01 10:00:00.000000000","Body":"down",
            "ResourceAttributes":{"k8s.namespace.name":"shop","k8s.pod.name":"web-0","k8s.container.name":"app"}}],"rows":1}"#,
        r#"{"meta":[{"name":"time","type":"DateTime"},{"name":"namespace"},{"name":"pod"},{"name":"container"},
            {"name":"log"}],"data":[["2025-03-01 10:00:00","shop","web-0","app","down"]]}"#,
        "\"Timestamp\",\"Body\",\"ResourceAttributes\"\n\"2025-03-01 10:00:00.000\",\"down\",\
         \"{'k8s.namespace.name':'shop','k8s.pod.name':'web-0','k8s.container.name':'app'}\"\n",
        "_time;_msg;kubernetes.pod_namespace;kubernetes.pod_name;kubernetes.container_name\n\
         2025-03-01T10:00:00Z;down;shop;web-0;app\n",
        r#"{"results":[[{"field":"@timestamp","value":"2025-03-01 10:00:00.000"},{"field":"log","value":"down"},
            {"field":"kubernetes.namespace_name","value":"shop"},{"field":"kubernetes.pod_name","value":"web-0"},
            {"field":"kubernetes.container_name","value":"app"}]],"status":"Complete"}"#,
    ];
    for export in exports {
        let entry: serde_json::Value = serde_json::from_str(pipe(export).text()).unwrap();
        let writer = ["namespace", "pod", "container"].map(|label| &entry["labels"][label]);
        assert!(writer == ["shop", "web-0", "app"] && entry["line"] == "down", "{entry} from {export}");
        assert!(entry["timestamp"].as_str().unwrap().replace(' ', "T").starts_with("2025-03-01T10:00:00"), "{entry}");
    }
}

#[test]
fn a_reply_that_is_not_the_whole_answer_says_why() {
    let hits = |rest: &str| format!(r#"{{"took":1,{rest}"hits":[{{"_source":{{"log":"a"}}}}]}}}}"#);
    let insights = |rest: &str| format!(r#"{{"results":[[{{"field":"@message","value":"a"}}]],{rest}}}"#);
    let loki = |count| {
        let values = vec![r#"["1740823200000000000","a"]"#; count].join(",");
        format!(r#"{{"data":{{"resultType":"streams","result":[{{"stream":{{}},"values":[{values}]}}]}}}}"#)
    };
    let table = |rest: &str| format!(r#"{{"meta":[{{"name":"Body","type":"String"}}],"data":[["a"]],{rest}}}"#);
    let cases = [
        (hits(r#""timed_out":true,"hits":{"#), "the search timed out"),
        (hits(r#""timed_out":true,"hits":{"#) + &hits(r#""hits":{"#), "the search timed out"),
        (hits(r#""_shards":{"total":3,"failed":1},"hits":{"#), "some shards failed"),
        (hits(r#""hits":{"total":{"value":7,"relation":"eq"},"#), "only 1 of 7 matching lines"),
        (hits(r#""hits":{"total":{"value":1,"relation":"gte"},"#), "one page of more"),
        (format!(r#"{{"id":"x","is_running":true,"response":{}}}"#, hits(r#""hits":{"#)), "still running"),
        (r#"{"took":1,"hits":{"total":0,"hits":[]}}"#.into(), "OpenSearch reply holds no log lines"),
        (r#"{"error":{"root_cause":[],"reason":"no such index"},"status":404}"#.into(), "is an error: no such index"),
        (r#"{"status":"error","errorType":"timeout","error":"too slow"}"#.into(), "is an error: too slow"),
        (loki(0), "Loki's reply holds no log lines"),
        (loki(100), "exactly 100 lines"),
        (r#"{"data":{"resultType":"matrix","result":[{"metric":{},"values":[[1,"2"]]}]}}"#.into(), "no log lines"),
        ("$ aws logs filter-log-events\n{\n \"events\": []\n}\n".into(), "CloudWatch's reply holds no log lines"),
        (r#"{"events":[{"timestamp":5,"message":"a"}],"NextToken":"x"}"#.into(), "one page of more"),
        (r#"{"entries":[{"textPayload":"a"}],"nextPageToken":"x"}"#.into(), "one page of more"),
        (insights(r#""status":"Running""#), "status is Running"),
        (insights(r#""statistics":{"recordsMatched":9.0},"status":"Complete""#), "only 1 of 9"),
        (r#"{"results":[],"status":"Timeout"}"#.into(), "status is Timeout"),
        (table(r#""rows":1,"rows_before_limit_at_least":4"#), "only 1 of 4"),
        (table(r#""exception":"Code: 241""#), "is an error: Code: 241"),
        ("[{\"textPayload\":\"a\"},\ncurl: (18) transfer closed\n".into(), "cut or damaged at line 2"),
    ];
    for (reply, reason) in cases {
        let found = pipe(&reply);
        assert!(matches!(found.missing()[..], [gap] if gap.contains(reason)), "{:?} for {reply}", found.skipped);
    }
    for whole in [loki(101), loki(100) + &loki(3), hits(r#""hits":{"total":2,"#).repeat(2)] {
        assert_eq!(pipe(whole).skipped, []);
    }
    assert_eq!(pipe(tar(&[("a.json", loki(0).as_bytes()), ("b.json", loki(1).as_bytes())])).skipped, []);
}

#[test]
fn an_export_gives_the_same_text_however_it_is_cut_into_reads() {
    let export = "{\"took\": 12, \"hits\": {\"max_score\": -1.5e+3, \"hits\": [\n\
                  {\"_source\": {\"log\": \"é \\u00e9\", \"n\": -0.25E-2, \"ok\": true}}]}}\ntext\n";
    let whole = pipe(export);
    assert_eq!(whole.text(), "\n{\"log\":\"é \\u00e9\",\"n\":-0.25E-2,\"ok\":true}\ntext\n");
    for at in 1..export.len() {
        let (first, second) = export.as_bytes().split_at(at);
        let (mut head, mut converted) = (peek::Peek::new(first.chain(second)), String::new());
        head.more();
        let format = export::detect(&mut head, &SourceInfo::default()).unwrap();
        export::convert(format, first.chain(second), true).read_to_string(&mut converted).unwrap();
        assert_eq!(converted, whole.text(), "cut at {at}");
    }
}

#[test]
fn a_title_or_an_extra_key_does_not_hide_an_export() {
    let row = r#"3 {"message":"down","timestamp":5}"#;
    assert_eq!(lines("Logs of Monday\ntimestamp,message\n5,down\n"), ["1 Logs of Monday", row]);
    let reply =
        "{\"note\": \"Monday\",\n\"hits\": {\"hits\": [\n{\"_source\": {\"message\": \"down\", \"timestamp\": 5}}]}}";
    assert_eq!(lines(reply), [row]);
}
