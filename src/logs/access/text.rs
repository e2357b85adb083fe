//! The formats that quote the request line, as in `"GET /cart HTTP/1.1"`. What stands around it tells them apart.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use smallvec::SmallVec;

use super::duration::{Duration, MILLISECOND, SECOND};
use super::{NO_BACKEND, Request, Status, given, http_status, is_inbound, split_url, upstream_in};
use crate::logs::clock;
use crate::model::Stamp;

/// No format has anything of use further from the request line.
const MOST_COLUMNS: usize = 20;

type Columns<'a> = SmallVec<[&'a str; MOST_COLUMNS]>;

pub(super) fn read(record: &str) -> Option<Request<'_>> {
    static PROTOCOL: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(" HTTP/"));
    let (start, rest) = record.split_at(PROTOCOL.find(record.as_bytes())?);
    let after = rest[PROTOCOL.needle().len()..].trim_start_matches(['0', '1', '2', '3', '.', '9']).strip_prefix('"')?;
    let (before, request_line) = start.rsplit_once('"')?;
    let (host, path) = split_url(request_line.split_once(' ')?.1);
    let (time, after_time) = bracketed_time(before).unzip();
    let request = Request { path, host, time, ..Request::default() };
    let after = columns(after);
    match after.first().and_then(|word| http_status(word)) {
        Some(status) => {
            let request = Request { status: Some(status), ..request };
            envoy(request, &after)
                .or_else(|| ingress_nginx(request, &after))
                .or_else(|| traefik(request, &after))
                .or_else(|| Some(common(request, before, &after)))
        }
        None => haproxy(request, after_time.unwrap_or_default()).or_else(|| load_balancer(request, before, &after)),
    }
}

/// Words, and quoted strings with their quotes, up to the end of the line.
fn columns(text: &str) -> Columns<'_> {
    let mut rest = text[..memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len())].trim_ascii_start();
    let mut columns = Columns::new();
    while !rest.is_empty() && columns.len() < MOST_COLUMNS {
        let end = match rest.as_bytes() {
            [b'"', inside @ ..] => memchr::memchr(b'"', inside).map(|at| at + 2),
            word => memchr::memchr2(b' ', b'\t', word),
        };
        let (column, after) = rest.split_at(end.unwrap_or(rest.len()));
        columns.push(column);
        rest = after.trim_ascii_start();
    }
    columns
}

/// The first time in brackets, and what follows them.
fn bracketed_time(text: &str) -> Option<(Stamp, &str)> {
    memchr::memchr_iter(b'[', text.as_bytes()).find_map(|at| {
        let inside = &text[at + 1..];
        let (time, rest) = clock::common_log(inside).or_else(|| clock::iso(inside))?;
        Some((time, rest.strip_prefix(']')?))
    })
}

fn is_quoted(column: &str) -> bool {
    column.starts_with('"')
}

fn is_integer(column: &str) -> bool {
    column.parse::<u64>().is_ok()
}

/// `STATUS FLAGS ... RECEIVED SENT MS UPSTREAM_MS "FORWARDED_FOR" "AGENT" "ID" "AUTHORITY" "ADDRESS"`, and Istio's `CLUSTER`.
fn envoy<'a>(request: Request<'a>, after: &[&'a str]) -> Option<Request<'a>> {
    let fits = |run: &[&str]| run[..3].iter().all(|it| is_integer(it)) && run[4..].iter().all(|it| is_quoted(it));
    let start = 2 + after.get(2..)?.windows(9).position(fits)?;
    let &[_, _, milliseconds, _, _, agent, _, authority, address, ref rest @ ..] = &after[start..] else { return None };
    let is_inbound = rest.first().is_some_and(|cluster| is_inbound(cluster));
    Some(Request {
        flags: given(after[1]),
        duration: Duration::parse(milliseconds, Some(MILLISECOND)),
        agent: given(agent),
        host: given(authority),
        address: if is_inbound { "" } else { given(address).trim_start_matches("tcp://") },
        upstream: match rest.first() {
            Some(&"PassthroughCluster") | None => given(authority),
            Some(cluster) => upstream_in(cluster),
        },
        ..request
    })
}

/// `STATUS BYTES "REFERER" "AGENT" LENGTH SECONDS [UPSTREAM] [CANARY] ADDRESS ...`. Old versions have no `[CANARY]`.
fn ingress_nginx<'a>(request: Request<'a>, after: &[&'a str]) -> Option<Request<'a>> {
    let bracketed = |column: &'a str| column.strip_prefix('[')?.strip_suffix(']');
    let start = after.iter().position(|column| bracketed(column).is_some())?;
    let &[agent, _, seconds, upstream, ref rest @ ..] = &after[start.checked_sub(3)?..] else { return None };
    let canary = rest.first().and_then(|column| bracketed(column));
    let address = rest.get(usize::from(canary.is_some())).map(|address| given(address.trim_end_matches(',')));
    let had_no_backend = address == Some("") && request.status == Some(Status::Http(503));
    let upstream = upstream_in(canary.filter(|name| !given(name).is_empty()).or(bracketed(upstream))?);
    Some(Request {
        duration: Some(Duration::parse(seconds, Some(SECOND))?),
        upstream,
        flags: if had_no_backend { NO_BACKEND } else { "" },
        // The default backend's address is the controller's own.
        address: address.filter(|_| !upstream.is_empty()).unwrap_or_default(),
        agent: given(agent),
        ..request
    })
}

/// `STATUS BYTES "REFERER" "AGENT" COUNT "ROUTER" "URL" 3ms`
fn traefik<'a>(request: Request<'a>, after: &[&'a str]) -> Option<Request<'a>> {
    let &[_, _, _, agent, count, router, url, took, ..] = after else { return None };
    (is_integer(count) && took.ends_with("ms")).then(|| Request {
        duration: Duration::parse(took, None),
        upstream: upstream_in(router),
        address: split_url(given(url)).0,
        agent: given(agent),
        ..request
    })
}

/// `STATUS BYTES`, perhaps `"REFERER" "AGENT"`, and whatever a site has added.
fn common<'a>(mut request: Request<'a>, before: &'a str, after: &[&'a str]) -> Request<'a> {
    // Python's urllib3 logs the calls that it makes in this form, after the server's URL.
    request.upstream = split_url(before.trim_end().rsplit(' ').next().unwrap_or_default()).0;
    let mut added = after.get(2..).unwrap_or_default();
    if let &[referer, agent, ref rest @ ..] = added
        && is_quoted(referer)
    {
        (request.agent, added) = (given(agent), rest);
    }
    for column in added {
        let (key, value) = column.split_once('=').unwrap_or(("", column));
        let value = given(value).trim_end_matches(',');
        if value.parse::<std::net::SocketAddr>().is_ok() {
            request.address = value;
        } else if request.duration.is_none() && matches!(key, "" | "rt" | "request_time") && !is_integer(value) {
            request.duration = Duration::parse(value, Some(SECOND));
        }
    }
    // Apache's `%D` is in microseconds, and Tomcat's was in milliseconds.
    if let (None, [only]) = (request.duration, added) {
        request.duration = only.parse().ok().map(|microseconds| Duration { microseconds, has_unit: false });
    }
    request
}

/// `FRONTEND BACKEND/SERVER 0/0/1/2/MS STATUS BYTES - - STATE ...`, between the time and the request line.
fn haproxy<'a>(request: Request<'a>, after_time: &'a str) -> Option<Request<'a>> {
    let &[frontend, route, timers, status, _, _, _, state, ..] = &columns(after_time)[..] else { return None };
    let ((backend, server), (_, total)) = (route.split_once('/')?, timers.rsplit_once('/')?);
    let status = if status == "-1" { Status::Http(0) } else { http_status(status)? };
    let had_no_backend = server == "<NOSRV>" && state.starts_with("SC");
    Some(Request {
        status: Some(status),
        duration: Duration::parse(total, Some(MILLISECOND)),
        upstream: if backend == frontend.trim_end_matches('~') { "" } else { backend },
        flags: if had_no_backend { NO_BACKEND } else { state.get(..2)?.trim_matches('-') },
        ..request
    })
}

/// AWS: `TYPE TIME BALANCER CLIENT TARGET S S S STATUS TARGET_STATUS RECEIVED SENT`, and later the target group.
fn load_balancer<'a>(request: Request<'a>, before: &'a str, after: &[&'a str]) -> Option<Request<'a>> {
    let &[ref start @ .., _, _, target, _, seconds, _, status, _, received, sent] = &columns(before)[..] else {
        return None;
    };
    let status = http_status(status).filter(|_| is_integer(received) && is_integer(sent))?;
    let group = after.iter().find_map(|column| column.split_once(":targetgroup/")?.1.split('/').next());
    let address = given(target);
    Some(Request {
        status: Some(status),
        duration: Duration::parse(seconds, Some(SECOND)),
        upstream: group.unwrap_or_default(),
        flags: if address.is_empty() && status == Status::Http(503) { NO_BACKEND } else { "" },
        address,
        agent: given(after.first()?),
        time: start.last().and_then(|time| clock::iso(time)).map(|(time, _)| time),
        ..request
    })
}
