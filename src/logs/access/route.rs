//! Turns a path into a route, which is the same for every id.

use super::Request;

/// Deeper segments seldom tell one handler from another, and would multiply the routes.
const MOST_SEGMENTS: usize = 4;
const LONGEST_SEGMENT: usize = 64;

/// Writes `/api/orders/*` for `/api/orders/8841?full=1`.
pub(crate) fn mask(request: &Request<'_>, out: &mut String) {
    out.clear();
    for segment in segments(request.path).chain(segments(request.grpc_method)).take(MOST_SEGMENTS) {
        out.extend(["/", if is_id(segment) { "*" } else { segment }]);
    }
    if out.is_empty() && !request.path.is_empty() {
        out.push('/');
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    let end = path.bytes().position(|byte| matches!(byte, b'?' | b'#' | b';')).unwrap_or(path.len());
    path[..end].split('/').filter(|segment| !segment.is_empty())
}

/// A number, hash, slug, address or token. `v2`, `oauth2` and `shop.v1.Cart` are names.
fn is_id(segment: &str) -> bool {
    let count = |wanted: fn(&u8) -> bool| segment.bytes().filter(wanted).count();
    segment.len() > LONGEST_SEGMENT
        || segment.starts_with(|c: char| c.is_ascii_digit())
        || count(u8::is_ascii_digit) > 2
        || count(|byte| *byte == b'-') > 2
        || count(|byte| !byte.is_ascii_alphanumeric() && !b"-_.:{}".contains(byte)) > 0
}

pub(super) fn is_health_check(path: &str) -> bool {
    const ANYWHERE: [&str; 7] =
        ["healthz", "readyz", "livez", "healthcheck", "actuator", "app-health", "grpc.health.v1.Health"];
    // Further in, these words name an application's own data, as in `/orders/7/ready`.
    const NEAR_THE_ROOT: [&str; 8] = ["health", "healthy", "ready", "readiness", "live", "liveness", "ping", "metrics"];
    let (mut depth, mut last) = (0, "");
    for segment in segments(path) {
        if ANYWHERE.contains(&segment) {
            return true;
        }
        (depth, last) = (depth + 1, segment);
    }
    depth <= 2 && NEAR_THE_ROOT.contains(&last.trim_start_matches('_'))
}
