use super::*;
use crate::logs::line::Decoded;
use crate::model::Timestamp;

/// Route, status, flags, microseconds, upstream, address and time, with `-` for what is missing.
fn describe(line: &str) -> Option<String> {
    let decoded = Decoded::of(line);
    let (request, mut route) = (read(&decoded.text)?, String::new());
    mask_route(&request, &mut route);
    let took = request.latency().map(|it| format!("{}{}", it.microseconds, if it.has_unit { "" } else { "?" }));
    let time = decoded.time.or(request.time).map(|time| Timestamp(time.seconds).format("%T"));
    let status = request.status.map(|status| status.to_string());
    let [status, took, time] = [status, took, time].map(Option::unwrap_or_default);
    let parts = [&route, &status, request.flags, &took, request.upstream, request.address, &time];
    Some(parts.map(|part| if part.is_empty() { "-" } else { part }).join(" "))
}

/// Lines in pairs: a log line, and what it says.
const FORMATS: &str = r#"
10.0.0.7 - ada [01/Mar/2026:11:00:05 +0100] "GET /berths/12?full=1 HTTP/1.0" 200 81
/berths/* 200 - - - - 10:00:05
10.0.0.7 - - [01/Mar/2026:10:00:05 +0000] "POST /berths HTTP/1.1" 502 81 "-" "tug/1.2 (linux)" "-" 0.250
/berths 502 - 250000 - - 10:00:05
10.0.0.7 - - [01/Mar/2026:10:00:05 +0000] "GET / HTTP/1.1" 200 81 "-" "tug" rt=1.500 uct="0.001" ua="10.2.0.4:80"
/ 200 - 1500000 - 10.2.0.4:80 10:00:05
10.0.0.7 - - [01/Mar/2026:10:00:05 +0000] "GET / HTTP/1.1" 200 81 "-" "tug" 5120
/ 200 - 5120? - - 10:00:05
10.0.0.7 - - [01/Mar/2026 10:00:05] "GET /tides HTTP/1.1" 500 -
/tides 500 - - - - 10:00:05
INFO:     10.0.0.7:5120 - "GET /tides HTTP/1.1" 500 Internal Server Error
/tides 500 - - - - -
10.0.0.7 - - [01/Mar/2026:10:00:05 +0000] "GET /v2/tides HTTP/2.0" 502 81 "-" "tug" 90 0.031 [port-tides-80] [] 10.2.0.4:80, 10.2.0.5:80 0, 0 0.010, 0.020 502, 502 ab12
/v2/tides 502 - 31000 port-tides-80 10.2.0.4:80 10:00:05
10.0.0.7 - - [01/Mar/2026:10:00:05 +0000] "GET /tides HTTP/2.0" 503 81 "-" "tug" 90 0.000 [port-tides-80] [] - - - - ab12
/tides 503 no-backend 0 port-tides-80 - 10:00:05
10.0.0.7 - - [01/Mar/2026:10:00:05 +0000] "GET /feed HTTP/1.1" 101 81 "-" "tug" 90 600.000 [port-tides-80] [port-next-80] 10.2.0.4:80 0 600.000 101 ab12
/feed 101 - - port-next-80 10.2.0.4:80 10:00:05
[2026-03-01T10:00:05.120Z] "GET /tides HTTP/1.1" 503 UF 0 91 30 - "-" "tug" "ab12" "tides:80" "10.2.0.4:80"
/tides 503 UF 30000 tides:80 10.2.0.4:80 10:00:05
[2026-03-01T10:00:05.120Z] "GET /tides HTTP/1.1" 504 UT response_timeout - "-" 0 24 15000 - "-" "tug" "ab12" "tides" "10.2.0.4:80" outbound|80|v1|tides.port.svc.cluster.local 10.2.0.9:4100 10.96.0.4:80 10.2.0.9:4102 - default
/tides 504 UT 15000000 tides.port.svc.cluster.local 10.2.0.4:80 10:00:05
[2026-03-01T10:00:05.120Z] "GET /tides HTTP/1.1" 200 - via_upstream - "-" 0 24 3 2 "-" "tug" "ab12" "tides" "10.2.0.4:80" inbound|80|| 127.0.0.6:4100 10.2.0.4:80 10.2.0.9:4102 - default
/tides 200 - 3000 - - 10:00:05
{"duration":7,"upstream_host":null,"start_time":"2026-03-01T10:00:05.120Z","response_flags":"UH","path":"/tides","method":"GET","response_code":503,"upstream_cluster":"outbound|80||tides.port.svc.cluster.local"}
/tides 503 UH 7000 tides.port.svc.cluster.local - 10:00:05
10.0.0.7 - - [01/Mar/2026:10:00:05 +0000] "GET /tides HTTP/1.1" 502 11 "-" "-" 412 "port-tides@kubernetes" "http://10.2.0.4:80" 4ms
/tides 502 - 4000 port-tides 10.2.0.4:80 10:00:05
{"DownstreamStatus":500,"Duration":2500000,"RequestMethod":"GET","RequestPath":"/tides","ServiceAddr":"10.2.0.4:80","ServiceName":"port-tides-80@kubernetes","level":"info","msg":"","time":"2026-03-01T10:00:05Z"}
/tides 500 - 2500 port-tides-80 10.2.0.4:80 10:00:05
10.0.0.7:5120 [01/Mar/2026:10:00:05.120] web~ tides/one 0/0/1/-1/30001 504 194 - - sH-- 4/4/0/0/0 0/0 {tug} "GET /tides HTTP/1.1"
/tides 504 sH 30001000 tides - 10:00:05
Mar  1 10:00:05 edge-1 haproxy[7]: 10.0.0.7:5120 [01/Mar/2026:10:00:05.120] web tides/<NOSRV> 0/-1/-1/-1/0 503 217 - - SC-- 1/1/0/0/0 0/0 "GET /tides HTTP/1.1"
/tides 503 no-backend 0 tides - 10:00:05
h2 2026-03-01T10:00:05.120000Z app/port/0a1b 10.0.0.7:5120 10.2.0.4:80 0.000 0.120 0.000 502 - 34 366 "GET https://port.example:443/tides HTTP/2.0" "tug" - - arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/k8s-port-tides-0a1b/2c3d "Root=1-0"
/tides 502 - 120000 k8s-port-tides-0a1b 10.2.0.4:80 10:00:05
{"time":"01/Mar/2026:10:00:05 +0000","request":"GET /tides/7 HTTP/1.1","status":"500","request_time":"0.004"}
/tides/* 500 - 4000 - - 10:00:05
{"level":30,"time":1772359205000,"req":{"method":"GET","url":"/tides"},"res":{"statusCode":503},"responseTime":12,"msg":"request completed"}
/tides 503 - 12000 - - 10:00:05
ts=2026-03-01T10:00:05Z level=info msg=served method=GET path=/tides status=200 duration=1m2.5s
/tides 200 - 62500000 - - 10:00:05
2026-03-01T10:00:05Z INFO served method=GET path="/tides" status=500 latency_ms=8
/tides 500 - 8000 - - 10:00:05
{"level":"info","msg":"served","method":"GET","path":"/tides","duration":0.25}
/tides - - 250? - - -
{"level":"info","msg":"finished call","grpc.service":"port.v1.Tides","grpc.method":"Get","grpc.code":"Unavailable","grpc.time_ms":"1.5"}
/port.v1.Tides/Get gRPC Unavailable - 1500 - - -
level=info msg=done method=/port.v1.Tides/Get code=DEADLINE_EXCEEDED took=2s
/port.v1.Tides/Get gRPC DeadlineExceeded - 2000000 - - -
"#;

#[test]
fn each_format_gives_its_fields() {
    let lines: Vec<_> = FORMATS.trim().lines().collect();
    for [line, expected] in lines.as_chunks().0 {
        assert_eq!(describe(line).as_deref(), Some(*expected), "{line}");
    }
}

#[test]
fn a_line_that_is_cut_anywhere_is_read_without_a_panic() {
    for line in FORMATS.lines() {
        for (at, _) in line.char_indices() {
            describe(&format!("{}é", &line[..at]));
            describe(&line[at..]);
        }
    }
}

#[test]
fn other_lines_that_mention_requests_are_none() {
    for line in [
        r#"2026/03/01 10:00:05 [error] 7#7: *9 upstream timed out, request: "GET / HTTP/1.1", host: "port.example""#,
        r#"I0301 10:00:05.000001 1 httplog.go:134] "HTTP" verb="GET" URI="/api/v1/pods" latency="2ms" resp=500"#,
        r#"I0301 10:00:05.000001 1 round_trippers.go:632] "Response" verb="GET" url="https://10.96.0.1/api" status="500 Internal Server Error" milliseconds=2"#,
        r#"level=info msg="compacted" path=/data/wal duration=3s"#,
        r#"level=info msg="hook ended" status=0 duration=3s"#,
        r#"level=info msg="sync" status=Unknown code=2"#,
        r#"{"kind":"Status","status":"Failure","code":500}"#,
    ] {
        assert_eq!(describe(line), None, "{line}");
    }
}

#[test]
fn ids_are_masked_and_versions_are_not() {
    for (path, expected) in [
        ("/api/v1beta1/oauth2/token", "/api/v1beta1/oauth2/token"),
        ("/users/ada@port.example/keys/f3a91c07", "/users/*/keys/*"),
        ("/news/how-to-moor-a-tug;jsessionid=ab", "/news/*"),
        ("//a/b/c/d/e/f", "/a/b/c/d"),
    ] {
        let mut route = String::new();
        mask_route(&Request { path, ..Request::default() }, &mut route);
        assert_eq!(route, expected);
    }
}
