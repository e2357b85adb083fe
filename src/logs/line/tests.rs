use super::*;

fn decode(lines: &str) -> Decoded {
    let (mut decoder, mut decoded) = (Decoder::default(), Decoded::default());
    lines.lines().for_each(|line| decoder.decode(line, &Banners::default(), &mut decoded));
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
