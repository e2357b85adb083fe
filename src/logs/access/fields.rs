//! Requests that are logged as named fields: by Envoy, Traefik or nginx as JSON, and by applications as JSON or logfmt.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::duration::{Duration, MICROSECOND, MILLISECOND, NANOSECOND, SECOND};
use super::{Request, Status, given, grpc, http_status, is_inbound, split_url, upstream_in};
use crate::logs::{bytes, clock};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// The first value for each meaning. Empty means not given.
#[derive(Default)]
struct Fields<'a> {
    status: &'a str,
    grpc_code: &'a str,
    grpc_service: &'a str,
    grpc_type: &'a str,
    method: &'a str,
    target: &'a str,
    duration: &'a str,
    unit: Option<f64>,
    flags: &'a str,
    upstream: &'a str,
    address: &'a str,
    host: &'a str,
    agent: &'a str,
    time: &'a str,
    is_envoy: bool,
}

pub(super) fn read(record: &str) -> Option<Request<'_>> {
    static STATUS: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(" status="));
    let mut fields = Fields::default();
    let line = &record[..memchr::memchr(b'\n', record.as_bytes()).unwrap_or(record.len())];
    if let Some(tab) = memchr::memchr(b'\t', line.as_bytes()) {
        // The decoder has flattened the entry.
        for field in bytes::split(&line[tab + 1..], b'\t') {
            if let Some(equals) = field.bytes().position(|byte| byte == b'=') {
                fields.add(&field[..equals], &field[equals + 1..]);
            }
        }
    } else if line.starts_with(['{', '[']) && line.ends_with('}') {
        fields.add_json(line);
    } else if STATUS.find(line.as_bytes()).is_some() {
        // A quoted value with a space in it, such as client-go's `status="200 OK"`, is none that is wanted.
        let is_whole = |(_, value): &(&str, &str)| value.starts_with('"') == value.ends_with('"');
        line.split(' ').filter_map(|field| field.split_once('=')).filter(is_whole).for_each(|(k, v)| fields.add(k, v));
    }
    fields.request()
}

impl<'a> Fields<'a> {
    /// The API server's own `verb`, `URI` and `resp` are left out on purpose: it answers 404, 409 and 429 in normal
    /// work, and signatures know its real errors.
    fn add(&mut self, key: &str, value: &'a str) {
        let field = match key {
            "req" | "res" | "request" | "response" | "http" | "httpRequest" if value.starts_with('{') => {
                return self.add_json(value);
            }
            "status"
            | "status_code"
            | "statusCode"
            | "StatusCode"
            | "code"
            | "http_status"
            | "response_code"
            | "response_status"
            | "DownstreamStatus"
            | "http.status"
            | "http.status_code"
            | "http.resp.status"
            | "http.response.status_code" => &mut self.status,
            "grpc.code" | "grpc_code" | "grpc_status" | "grpc.status" | "rpc.grpc.status_code" => &mut self.grpc_code,
            "grpc.service" | "grpc_service" | "rpc.service" => &mut self.grpc_service,
            "grpc.method_type" | "grpc_type" => &mut self.grpc_type,
            "method"
            | "Method"
            | "request_method"
            | "requestMethod"
            | "RequestMethod"
            | "http_method"
            | "http.method"
            | "http.req.method"
            | "http.request.method"
            | "grpc.method"
            | "grpc_method"
            | "rpc.method" => &mut self.method,
            "path"
            | "Path"
            | "uri"
            | "url"
            | "route"
            | "endpoint"
            | "request"
            | "request_uri"
            | "request_path"
            | "requestUrl"
            | "RequestPath"
            | "x-envoy-origin-path"
            | "http.path"
            | "http.route"
            | "http.target"
            | "http.url"
            | "http.req.path"
            | "url.path" => &mut self.target,
            "response_flags" => {
                self.is_envoy = true;
                &mut self.flags
            }
            "upstream_cluster" | "upstream" | "proxy_upstream_name" | "ServiceName" => &mut self.upstream,
            "upstream_host" | "upstream_addr" | "ServiceAddr" => &mut self.address,
            "authority" | ":authority" | "vhost" | "http_host" | "RequestHost" => &mut self.host,
            "user_agent" | "user-agent" | "userAgent" | "http_user_agent" | "request_User-Agent" => &mut self.agent,
            "start_time" | "StartUTC" | "time_local" | "time_iso8601" | "time" | "timestamp" | "@timestamp" | "ts" => {
                &mut self.time
            }
            _ => match unit_of_duration(key) {
                Some(unit) if self.duration.is_empty() => {
                    self.unit = unit;
                    &mut self.duration
                }
                _ => return,
            },
        };
        if field.is_empty() {
            *field = given(value);
        }
    }

    /// Every `"key":value` at any depth. A parser would refuse the text, as its escapes have been undone.
    fn add_json(&mut self, mut rest: &'a str) {
        while let Some((before, after)) = rest.split_once("\":") {
            let (key, after) = (before.rsplit('"').next().unwrap_or_default(), after.trim_start());
            let value;
            (value, rest) = match after.strip_prefix('"') {
                Some(inside) => inside.split_once('"').unwrap_or((inside, "")),
                None => after.split_at(after.find([',', '{', '}', '[']).unwrap_or(after.len())),
            };
            self.add(key, value.trim_end());
        }
    }

    fn request(&self) -> Option<Request<'a>> {
        if self.status.is_empty() && self.grpc_code.is_empty() && self.method.is_empty() {
            return None;
        }
        // nginx's `$request` is the whole request line.
        let mut words = self.target.split(' ');
        let (host, path) = split_url(words.find(|word| !METHODS.contains(word)).unwrap_or_default());
        let path = if path.starts_with('/') { path } else { "" };
        let unit = self.unit.or(self.is_envoy.then_some(MILLISECOND));
        let has_method = METHODS.contains(&self.method);
        let is_stream = self.grpc_type.contains("stream");
        let upstream = match self.upstream {
            "" if self.is_envoy && !self.address.is_empty() => self.host,
            "PassthroughCluster" => self.host,
            "" => host,
            name => upstream_in(name),
        };
        let request = Request {
            path,
            // Only Envoy means a request by status 0; to others it is an exit code.
            status: http_status(self.status).filter(|status| self.is_envoy || *status != Status::Http(0)),
            duration: Duration::parse(self.duration, unit).filter(|_| !is_stream),
            flags: self.flags,
            upstream,
            address: self.address.split(',').next().filter(|_| !is_inbound(self.upstream)).unwrap_or_default(),
            host: self.host,
            agent: self.agent,
            time: clock::iso(self.time).or_else(|| clock::common_log(self.time)).map(|(time, _)| time),
            ..Request::default()
        };
        let is_rpc = self.method.starts_with('/') || !self.grpc_service.is_empty();
        let code = grpc::Code::parse(if self.grpc_code.is_empty() && is_rpc { self.status } else { self.grpc_code });
        if let Some(code) = code.filter(|_| request.status.is_none_or(|status| status == Status::Http(200))) {
            let status = Some(Status::Grpc(code));
            return Some(match (path, self.grpc_service) {
                ("", "") => Request { status, path: self.method, ..request },
                ("", service) => Request { status, path: service, grpc_method: self.method, ..request },
                _ => Request { status, ..request },
            });
        }
        // A status, a path or a duration alone may be about anything.
        let is_request = match request.status {
            Some(_) => has_method || !path.is_empty() || (request.duration.is_some() && !self.is_envoy),
            None => has_method && !path.is_empty() && request.duration.is_some(),
        };
        is_request.then_some(request)
    }
}

/// For a key that names a request's duration: its unit, if the key or its usual writer settles that.
fn unit_of_duration(key: &str) -> Option<Option<f64>> {
    const NAMES: [&str; 9] = [
        "duration",
        "latency",
        "elapsed",
        "took",
        "response_time",
        "request_time",
        "responseTime",
        "grpc.time",
        "http.resp.took",
    ];
    match key {
        // nginx
        "request_time" => return Some(Some(SECOND)),
        // pino and Serilog
        "responseTime" | "Elapsed" | "ElapsedMilliseconds" => return Some(Some(MILLISECOND)),
        // Traefik and Elastic's common schema
        "Duration" | "event.duration" => return Some(Some(NANOSECOND)),
        _ => {}
    }
    // Every unknown key of every structured line comes here, and its first letter rules out most.
    let mut names = NAMES.iter().filter(|name| name.bytes().next() == key.bytes().next());
    Some(match names.find_map(|name| key.strip_prefix(name))?.trim_start_matches('_') {
        "" => None,
        "s" | "sec" | "secs" | "seconds" | "Seconds" => Some(SECOND),
        "ms" | "Ms" | "millis" | "Millis" => Some(MILLISECOND),
        "us" | "micros" => Some(MICROSECOND),
        "ns" | "nanos" => Some(NANOSECOND),
        _ => return None,
    })
}
