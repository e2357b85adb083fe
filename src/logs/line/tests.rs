use super::*;

fn decode(lines: &str) -> Decoded {
    let (mut decoder, mut decoded) = (Decoder::default(), Decoded::default());
    lines.lines().for_each(|line| decoder.decode(line, &AnnouncedPods::default(), &mut decoded));
    decoded
}

#[test]
fn every_structured_format_flattens_alike() {
    for line in [
        r#"E0301 10:00:00.123456       7 a.go:42] "Sync failed" err="get \"x\": EOF" pod="shop/web-1""#,
        r#"E0301 10:00:00.123456 7 a.go:42] “Sync failed” err=“get \"x\": EOF” pod=“shop/web-1”"#,
        r#"{"ts":1740823200123.4,"caller":"a.go:42","msg":"Sync failed","pod":"shop/web-1","err":"get \"x\": EOF"}"#,
        r#"{"level":"error","ts":1740823200.12,"msg":"Sync failed","error":"get \"x\": EOF","pod":"shop/web-1"}"#,
        r#"{"timestamp":"2025-03-01T10:00:00Z","severity":"ERROR","message":"Sync failed","error":"get \u0022x\u0022: EOF","pod":"shop\/web-1"}"#,
        r#"time="2025-03-01T10:00:00Z" level=error msg="Sync failed" error="get \"x\": EOF" pod=shop/web-1"#,
    ] {
        let decoded = decode(line);
        assert_eq!(decoded.text, "Sync failed: get \"x\": EOF\tpod=shop/web-1", "{line}");
        assert_eq!(decoded.level, Some(Level::Error), "{line}");
        assert_eq!(decoded.time.unwrap().seconds % 86_400, 36_000, "{line}");
    }
}

#[test]
fn envelopes_name_the_pod_and_give_klog_its_year() {
    let klog = "W0301 10:00:00.1 7 a.go:1] slow";
    let t = "2025-03-01T10:00:00Z";
    for line in [
        format!("[pod/web-1/app] {t} {klog}"),
        format!("[web-1 app] {t} {klog}"),
        format!("shop web-1 app {t} {klog}"),
        format!(r#"{t} {{container="app", pod="web-1"}} {klog}"#),
        format!("{t} n1-application.var.log.containers.web-1_shop_app-0a1b.log {klog}"),
        format!(r#"{{"message":"{t} {klog}","podName":"web-1","containerName":"app"}}"#),
        format!(r#"{{"pod":"web-1","container":"app","message":"{t} {klog}"}}"#),
        format!(r#"{{"date":1740823200.5,"log":"{klog}","kubernetes":{{"pod_name":"web-1","container_name":"app"}}}}"#),
        format!(
            r#"{{"_source":{{"@timestamp":"{t}","message":"{klog}","kubernetes":{{"pod":{{"name":"web-1"}},"container":{{"name":"app"}}}}}}}}"#
        ),
        format!(
            r#"{{"textPayload":"{klog}","timestamp":"{t}","severity":"ERROR","resource":{{"labels":{{"pod_name":"web-1","container_name":"app"}}}}}}"#
        ),
        format!(r#"{{"labels":{{"pod":"web-1","container":"app"}},"line":"{klog}","timestamp":"{t}"}}"#),
    ] {
        let decoded = decode(&line);
        assert_eq!(
            (&*decoded.text, &*decoded.writer.pod, &*decoded.writer.container),
            ("slow", "web-1", "app"),
            "{line}"
        );
        assert_eq!((decoded.time.unwrap().seconds, decoded.level), (1_740_823_200, Some(Level::Warning)), "{line}");
    }
}

#[test]
fn journals_name_the_node_and_unit() {
    for line in [
        "Mar 01 10:00:00 n1 kubelet[7]: stopping",
        " 3月 01 10:00:00 n1 kubelet: stopping".trim_start(),
        "2025-03-01T10:00:00+0100 n1 kubelet[7]: stopping",
        "<30>1 2025-03-01T10:00:00Z n1 kubelet 7 - - stopping",
        "Mar  1 10:00:00 n1 kubelet[7]: message repeated 5 times: [ stopping]",
        r#"{"MESSAGE":[115,116,111,112,112,105,110,103],"_HOSTNAME":"n1","SYSLOG_IDENTIFIER":"kubelet"}"#,
    ] {
        let decoded = decode(line);
        assert_eq!(
            (&*decoded.text, &*decoded.writer.node, &*decoded.writer.component),
            ("stopping", "n1", "kubelet"),
            "{line}"
        );
    }
    assert_eq!(decode("Mar 01 10:00:00 n1 systemd[1]: kubelet.service: Failed").writer.component, "kubelet");
}

#[test]
fn partial_lines_join_per_stream() {
    let t = "2025-03-01T10:00:00Z";
    let cri = format!("{t} stderr P conn\n{t} stdout F other\n{t} stderr P ection re\n{t} stderr F fused");
    assert_eq!(decode(&cri).text, "connection refused");
    let docker = |piece: &str| format!(r#"{{"log":"{piece}","stream":"stdout","time":"{t}"}}"#);
    assert_eq!(decode(&format!("{}\n{}", docker("conn"), docker("ected\\n"))).text, "connected");
}

#[test]
fn sentences_about_pods_are_not_stern_prefixes() {
    for line in ["pod web-6d4b9-x7k2p is not ready", "web-6d4b9-x7k2p 0/1 Pending 0 5m", "error creating client: EOF"] {
        assert_eq!(decode(line).text, line);
    }
}

#[test]
fn an_audit_event_yields_only_its_error() {
    let event = r#"{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a1","stage":"ResponseComplete","responseStatus":{"message":"denied"},"requestObject":{"x":"OOMKilled"}}"#;
    assert_eq!(decode(event).text, "denied");
    assert_eq!(decode(&event.replace("ResponseComplete", "ResponseStarted")).text, "");
}

#[test]
fn what_grep_and_viewers_add_is_removed_before_a_header() {
    let entries = [
        r#"E0301 10:00:00.1 7 a.go:1] "Sync failed" err="EOF""#,
        r#"{"level":"error","msg":"Sync failed","error":"EOF"}"#,
        r#"level=error msg="Sync failed" err=EOF"#,
    ];
    for prefix in [
        "12:",
        "app.log:",
        "./logs/app.log:12:",
        "pods/0.log:2025-03-01T10:00:00Z stderr F ",
        "syslog.1:Mar  1 10:00:00 node-1 kubelet[8]: ",
        "10.0.0.1: ",
        "2025-03-01 10:00:00.123\t",
        "Sat, Mar 1 2025 10:00:00 am\t",
        "1740823200123\t2025-03-01T10:00:00.123Z\t",
        "│ ",
    ] {
        for line in entries.map(|entry| format!("{prefix}{entry}")) {
            let decoded = decode(&line);
            assert_eq!((decoded.text.as_str(), decoded.level), ("Sync failed: EOF", Some(Level::Error)), "{line}");
        }
    }
    for line in ["main.go:12: no such file", "10:00:00 started", "values.yaml: level=3 is too high", "1\tTue Apr 8"] {
        assert_eq!(decode(line).text, line);
    }
}

#[test]
fn a_level_word_is_not_a_syslog_tag() {
    assert_eq!(decode("2025-03-01T10:00:00Z web-1 panic: boom").text, "web-1 panic: boom");
}

#[test]
fn every_way_to_state_an_error_is_read() {
    for line in [
        r#"{"name":"app","hostname":"h","pid":1,"level":50,"msg":"belt jammed","v":0}"#,
        r#"{"msg":"belt jammed","level":50}"#,
        r#"{"insertId":"a","severity":"ERROR","textPayload":"belt jammed"}"#,
        r#"{"insertId":"a","severity":"EMERGENCY","jsonPayload":{"message":"belt jammed","bay":7}}"#,
        r#"{"MESSAGE":"belt jammed","PRIORITY":"3","_HOSTNAME":"n1"}"#,
        "<27>Mar  1 10:00:00 n1 mill[7]: belt jammed",
        r#"{"@t":"2025-03-01T10:00:00Z","@mt":"{Part} jammed {{twice}}","@l":"Error","Part":"belt"}"#,
        r#"{"Timestamp":"2025-03-01T10:00:00Z","Level":"Error","MessageTemplate":"{@Part:l} jammed","Properties":{"Part":"belt"}}"#,
        "[10:00:00 ERR] belt jammed",
        "2025-03-01 10:00:00.123 +00:00 [ERR] belt jammed",
        r#"{"message":"belt jammed","context":{},"level":550,"level_name":"ALERT","channel":"app"}"#,
        "[2025-03-01T10:00:00.123456+00:00] app.CRITICAL: belt jammed [] []",
        "[2025-03-01 10:00:00] production.ERROR: belt jammed",
        r#"2025-03-01T10:00:00Z {detected_level="error", path="/{id}, x"}     belt jammed"#,
        r#"ts=2025-03-01T10:00:00Z caller=a.go:1 err="belt jammed""#,
        r#"{"time":"2025-03-01T10:00:00Z","error":"belt jammed"}"#,
    ] {
        let decoded = decode(line);
        assert!(decoded.text.contains("belt jammed"), "{line}");
        assert_eq!(decoded.level, Some(Level::Error), "{line}");
    }
    assert_eq!(guess_level(r#"component=sync err="belt jammed""#).0, Some(Level::Error));
}

#[test]
fn an_error_field_or_an_envelope_does_not_overrule_the_lines_own_level() {
    for line in [
        r#"ts=2025-03-01T10:00:00Z msg=done err=null"#,
        r#"ts=2025-03-01T10:00:00Z level=info msg=retrying err=EOF"#,
        r#"{"ts":1740823200123.4,"msg":"retrying","v":2,"err":"EOF"}"#,
        r#"{"msg":"done","error":""}"#,
        r#"{"insertId":"a","severity":"ERROR","textPayload":"I0301 10:00:00.1 7 a.go:1] ready"}"#,
    ] {
        assert!(decode(line).level < Some(Level::Warning), "{line}");
    }
}

#[test]
fn a_padded_level_starts_a_record() {
    let decoded = decode("2025-03-01T10:00:00.100Z  WARN 1 --- [main] a.B : slow");
    assert_eq!((decoded.has_header, decoded.level), (true, Some(Level::Warning)));
}

#[test]
fn every_journal_format_gives_the_time() {
    for time in [
        "Sat 2025-03-01 10:00:00 UTC",
        "Sat 2025-03-01 11:00:00 CET",
        "Sat 2025-03-01 13:00:00 +03",
        "1740823200.123456",
    ] {
        let decoded = decode(&format!("{time} n1 kubelet[7]: stopping"));
        assert_eq!(
            (&*decoded.text, &*decoded.writer.node, decoded.time),
            ("stopping", "n1", Stamp::unix(1_740_823_200))
        );
    }
    assert!(!decode("Sat 2025-03-01 10:00:00 CST n1 kubelet[7]: stopping").time.unwrap().has_zone);
}

#[test]
fn rows_of_log_stores_keep_their_workload_and_time() {
    let attribute = |key, value| format!(r#"{{"key":"k8s.{key}.name","value":{{"stringValue":"{value}"}}}}"#);
    let attributes =
        [attribute("namespace", "3scale"), attribute("pod", "web-1"), attribute("container", "app")].join(",");
    let record = r#"{"timeUnixNano":"1740823200000000000","severityNumber":17,"body":{"stringValue":"jammed"}}"#;
    let batch = format!(
        r#"{{"resourceLogs":[{{"resource":{{"attributes":[{attributes}]}},"scopeLogs":[{{"logRecords":[{record},{record}]}}]}}]}}"#
    );
    let rows = otlp_rows(&batch).unwrap();
    assert_eq!(rows.len(), 2);
    for line in [
        &rows[1],
        "3scale web-1 app 2025-03-01T10:00:00Z jammed",
        r#"2025-03-01T10:00:00Z {k8s_container_name="app", k8s_namespace_name="3scale", k8s_pod_name="web-1"}   jammed"#,
        r#"{"labels":{"k8s_container_name":"app","k8s_namespace_name":"3scale","k8s_pod_name":"web-1"},"line":"jammed","timestamp":"2025-03-01T10:00:00Z"}"#,
        r#"{"Timestamp":"2025-03-01 10:00:00.000000000","Body":"jammed","ResourceAttributes":{"k8s.namespace.name":"3scale","k8s.pod.name":"web-1","k8s.container.name":"app"}}"#,
        r#"{"_time":"2025-03-01T10:00:00Z","_msg":"jammed","kubernetes.pod_namespace":"3scale","kubernetes.pod_name":"web-1","kubernetes.container_name":"app"}"#,
    ] {
        let Decoded { text, writer, time, .. } = decode(line);
        assert_eq!(
            [text, writer.namespace, writer.pod, writer.container],
            ["jammed", "3scale", "web-1", "app"],
            "{line}"
        );
        assert_eq!(time.unwrap().seconds, 1_740_823_200, "{line}");
    }
}
