//! What the requests in access logs add up to.

use logtriage::{Incident, Report};

use crate::support::{BUILT_IN, from_pod, ids, input, pick, scan, scan_with, word};

fn clock(second: usize) -> String {
    format!("{:02}:{:02}:{:02}", second / 3600 % 24, second / 60 % 60, second % 60)
}

fn combined(second: usize, path: &str, status: u16) -> String {
    let (day, clock) = (1 + second / 86_400, clock(second));
    format!("10.0.0.7 - - [{day:02}/Mar/2026:{clock} +0000] \"GET {path} HTTP/1.1\" {status} 81 \"-\" \"tug\"\n")
}

fn ingress(second: usize, service: &str, path: &str, status: u16, took: f64) -> String {
    let line = combined(second, path, status);
    format!("{} 90 {took:.3} [port-{service}-80] [] 10.2.0.4:80 81 {took:.3} {status} ab12\n", line.trim_end())
}

/// `answer` is the status, the flags and their details.
fn istio(second: usize, cluster: &str, answer: &str) -> String {
    let cluster = if cluster.is_empty() { "inbound|80||".into() } else { format!("outbound|80||{cluster}.port.svc") };
    let columns = format!(r#"- "-" 0 19 3 2 "-" "tug" "ab12" "-" "-" {cluster}"#);
    format!("[2026-03-01T{}.000Z] \"GET /quote HTTP/1.1\" {answer} {columns}\n", clock(second))
}

fn log(seconds: usize, line: impl Fn(usize) -> String) -> String {
    (0..seconds).map(line).collect()
}

#[track_caller]
fn only<'a>(report: &'a Report, id: &str) -> &'a Incident {
    assert_eq!(ids(report), [id]);
    &report.incidents[0]
}

fn symptoms(incident: &Incident) -> Vec<&str> {
    incident.symptoms.iter().map(|symptom| symptom.id.as_str()).collect()
}

#[test]
fn a_failing_upstream_is_one_incident_with_its_counts_and_its_start() {
    let report = scan(log(600, |n| {
        let failing = ingress(n, "tides", &format!("/{}/{n}", word(n % 5)), if n < 400 { 200 } else { 500 }, 0.01);
        failing + &ingress(n, "berths", "/berths", 200, 0.01)
    }));
    let incident = only(&report, "upstream-requests-failing");
    assert!(incident.is_open());
    assert!(incident.summary.starts_with("200 of 200 requests to tides fail with 500, against 0 of 400 before"));
    assert_eq!(incident.first_seen.unwrap().to_string(), "2026-03-01T00:06:40Z");
    assert_eq!((incident.impact.failed_requests, incident.impact.requests), (Some(200), Some(200)));
}

#[test]
fn one_failing_route_is_found_among_busy_ones() {
    let line = |n| if n % 100 == 0 { combined(n, &format!("/export/{n}"), 500) } else { combined(n, "/tides", 200) };
    let report = scan(log(3000, line));
    assert!(only(&report, "server-requests-failing").summary.starts_with("30 of 30 requests for /export/* fail"));
}

#[test]
fn only_the_same_requests_show_recovery() {
    let status = |n| if (200..500).contains(&n) { 503 } else { 200 };
    let recovered = scan(log(1500, |n| combined(n, "/tides", status(n))));
    assert!(!only(&recovered, "server-requests-failing").is_open());
    let abandoned = scan(log(1500, |n| combined(n, if n < 500 { "/tides" } else { "/berths" }, status(n))));
    assert!(only(&abandoned, "server-requests-failing").is_open());
    let too_soon = scan(log(530, |n| combined(n, "/tides", status(n))));
    assert!(only(&too_soon, "server-requests-failing").is_open());
}

#[test]
fn an_outage_in_the_last_minutes_of_a_week_is_found() {
    let week = 7 * 86_400;
    let calm: String = (0..week).step_by(30).map(|n| combined(n, "/tides", 200)).collect();
    let report = scan(calm + &log(15, |n| combined(week + n * 10, "/tides", 502)));
    assert_eq!(only(&report, "server-requests-failing").first_seen.unwrap().to_string(), "2026-03-08T00:00:00Z");
}

#[test]
fn replicas_are_added_up() {
    let pod = |n: usize| format!("edge-7d4b9c8f6-x2k4{}", ["p", "q", "r", "s"][n % 4]);
    let line = |n| ingress(n, "tides", "/tides", if n < 100 { 200 } else { 502 }, 0.01);
    let by_prefix = scan(log(124, |n| from_pod(&pod(n), &line(n))));
    let file = |replica| input(&format!("{replica}.log"), log(31, |n| line(n * 4 + replica)));
    for report in [by_prefix, scan_with(&BUILT_IN, (0..4).map(file).collect())] {
        assert!(only(&report, "upstream-requests-failing").summary.starts_with("24 of 24 requests to tides"));
    }
}

#[test]
fn a_log_without_times_is_judged_by_its_order() {
    let line = |status| format!("INFO:     10.0.0.7:5120 - \"GET /tides HTTP/1.1\" {status}\n");
    let (good, bad) = (line("200 OK"), line("500 Internal Server Error"));
    let report = scan(good.repeat(200) + &bad.repeat(30));
    assert_eq!(only(&report, "server-requests-failing").first_seen, None);
    assert!(!only(&scan(bad.repeat(30) + &good.repeat(200)), "server-requests-failing").is_open());
}

#[test]
fn a_route_that_worked_and_is_now_rejected_is_named() {
    let report = scan(log(300, |n| combined(n, "/keys", if n < 200 { 200 } else { 401 }) + &combined(n, "/.env", 404)));
    let incident = only(&report, "requests-rejected");
    assert_eq!(incident.reason.as_deref(), Some("credentials-refused"));
    assert!(incident.summary.starts_with("100 of 100 requests for /keys get 401"), "{}", incident.summary);
}

#[test]
fn a_deleted_ingress_rule_is_followed_to_the_default_backend() {
    let gone = |n| ingress(n, "tides", "/tides", 404, 0.0).replace("port-tides-80", "upstream-default-backend");
    let gone = |n| gone(n).replace("10.2.0.4:80", "127.0.0.1:8181");
    let report = scan(log(300, |n| if n < 200 { ingress(n, "tides", "/tides", 200, 0.01) } else { gone(n) }));
    assert!(only(&report, "requests-rejected").summary.contains("to tides for /tides get 404"));
}

#[test]
fn guessing_passwords_does_not_make_a_route_broken() {
    let guesses = |n| combined(n, "/login", 401).repeat(if n < 200 { 0 } else { 20 });
    assert_eq!(ids(&scan(log(300, |n| combined(n, "/login", 200) + &guesses(n)))), [""; 0]);
}

#[test]
fn a_jump_in_latency_is_reported_and_a_route_that_was_always_slow_is_not() {
    let report = scan(log(300, |n| ingress(n, "tides", "/tides", 200, if n < 200 { 0.018 } else { 3.5 })));
    let summary = &only(&report, "upstream-requests-slow").summary;
    assert!(summary.contains("100 of 100") && summary.contains("over 2 s") && summary.contains("20 ms"), "{summary}");
    let export = |n| ingress(n, "tides", "/export", 200, 9.0).repeat(usize::from(n >= 200));
    assert_eq!(ids(&scan(log(300, |n| ingress(n, "tides", "/tides", 200, 0.018) + &export(n)))), [""; 0]);
}

#[test]
fn grpc_codes_count_as_statuses() {
    let line = |n, code| {
        let call = format!(r#""grpc.service":"port.Tides","grpc.method":"Get","grpc.code":"{code}""#);
        format!("{{\"level\":\"info\",\"ts\":\"2026-03-01T{}Z\",\"msg\":\"finished\",{call}}}\n", clock(n))
    };
    let report = scan(log(60, |n| line(n, "Unavailable")));
    assert!(only(&report, "server-requests-failing").summary.contains("/port.Tides/Get fail with gRPC Unavailable"));
    assert_eq!(ids(&scan(log(60, |n| line(n, "NotFound")))), [""; 0]);
}

#[test]
fn a_request_that_is_logged_as_an_error_or_a_warning_is_judged_as_a_request() {
    let line = |n, level, path, status| {
        format!("ts=2026-03-01T{}Z level={level} msg=done method=GET path={path} status={status}\n", clock(n))
    };
    let served = |n| line(n, "info", "/tides", 200);
    only(
        &scan(log(400, |n| if n < 250 { served(n) } else { line(n, "error", "/tides", 500) })),
        "server-requests-failing",
    );
    let scanned = log(400, |n| served(n) + &line(n, "warn", "/.env", 404).repeat(usize::from(n >= 250)));
    assert_eq!(ids(&scan(scanned)), [""; 0]);
}

#[test]
fn envoys_flags_give_the_reason_and_its_signatures_keep_their_ids() {
    let json = |n| {
        let fields = r#""response_code":503,"response_flags":"UO","path":"/quote","upstream_cluster":"tides""#;
        format!("{{\"start_time\":\"2026-03-01T{}.000Z\",{fields}}}\n", clock(n))
    };
    assert_eq!(only(&scan(log(60, json)), "upstream-requests-failing").reason.as_deref(), Some("proxy-limit"));
    let report = scan(log(60, |n| istio(n, "tides", "503 UH no_healthy_upstream")));
    let incident = only(&report, "envoy-no-healthy-upstream");
    assert_eq!((symptoms(incident), incident.impact.failed_requests), (vec!["upstream-requests-failing"], Some(60)));
}

#[test]
fn the_deepest_failing_service_comes_first() {
    let report = scan(log(60, |n| {
        let sidecar = istio(n, "", "500 - via_upstream") + &istio(n, "tariffs", "500 - via_upstream");
        from_pod("edge-7d4b9c8f6-x2k4p", &ingress(n, "quotes", "/quote", 500, 0.01).repeat(3))
            + &from_pod("quotes-7d4b9c8f6-x2k4p", &sidecar)
    }));
    let incident = only(&report, "upstream-requests-failing");
    assert!(incident.summary.contains("requests to tariffs"), "{}", incident.summary);
}

#[test]
fn a_workload_at_zero_is_reported_once_its_route_is_called() {
    let cluster = "\
$ kubectl -n port get deployments
NAME        READY   UP-TO-DATE   AVAILABLE   AGE
tide-maps   0/0     0            0           9d
$ kubectl -n port get services
NAME        TYPE        CLUSTER-IP   EXTERNAL-IP   PORT(S)   AGE
tide-maps   ClusterIP   10.96.0.21   <none>        80/TCP    9d
$ kubectl -n port describe ingress edge
Name:             edge
Namespace:        port
Rules:
  Host        Path  Backends
  ----        ----  --------
  *
              /charts   tide-maps:80 ()
$ kubectl -n port logs deploy/edge
";
    let with = |line: &dyn Fn(usize) -> String| scan(cluster.to_owned() + &log(60, line));
    only(&with(&|n| ingress(n, "tide-maps", "/", 503, 0.0)), "workload-scaled-to-zero");
    only(&with(&|n| combined(n, "/api/tide-maps/7", 503)), "workload-scaled-to-zero");
    only(&with(&|n| combined(n, "/charts/7", 503)), "workload-scaled-to-zero");
    assert_eq!(ids(&with(&|n| combined(n, "/api/berths", 200))), [""; 0]);
}

#[test]
fn steady_noisy_traffic_raises_nothing() {
    for seed in 0..40 {
        let (requests, failures_in_1000) = ([150, 600, 2500][seed as usize % 3], pick(seed, 0, 21));
        let text = log(requests, |n| {
            let draw = |which, limit| pick(seed, 1 + n * 8 + which, limit);
            let (route, second) = (draw(0, 4), n * (1 + seed as usize % 5) / 2);
            let (path, status) = match (draw(1, 1000), draw(2, 100)) {
                (failure, _) if failure < failures_in_1000 => (word(route), 500),
                (_, 0..8) => (format!("{}.php", word(draw(3, 9000))), 404),
                (_, 8..14) => (word(route), [400, 401, 404, 499][draw(3, 4)]),
                _ => (word(route), 200),
            };
            // Each route has its own pace, and one request in twelve misses the cache.
            let took = 0.004 * 4_f64.powi(route as i32) * (1.0 + draw(4, 30) as f64 / 10.0);
            let took = if draw(5, 12) == 0 { took * 40.0 } else { took };
            ingress(second, ["tides", "berths"][route % 2], &format!("/{path}"), status, took)
        });
        assert_eq!(ids(&scan(text)), [""; 0], "seed {seed}");
    }
}

#[test]
fn probes_watches_and_a_rollouts_blip_raise_nothing() {
    let probes = log(300, |n| combined(n, "/readyz", 503) + &combined(n, "/", 500).replace("tug", "kube-probe/1.34"));
    let watches = log(300, |n| ingress(n, "tides", "/tides?watch=true", 200, if n < 200 { 0.01 } else { 300.0 }));
    let blip = log(60, |n| combined(n, "/tides", if n == 20 { 502 } else { 200 }).repeat(30));
    for text in [probes, watches, blip] {
        assert_eq!(ids(&scan(text)), [""; 0]);
    }
}
