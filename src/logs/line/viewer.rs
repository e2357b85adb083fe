//! What grep and log viewers put around a line. Prose has the same shapes, so most count only before a log header.

use super::envelope::Peeled;
use super::header::{self, Header};
use crate::logs::bytes::head;
use crate::logs::clock;

const LONGEST_PATH: usize = 300;
const LONGEST_TIME_COLUMN: usize = 48;

pub(super) fn peel(text: &str) -> Option<Peeled<'_>> {
    framed(text).or_else(|| after_time_column(text)).or_else(|| grepped(text))
}

/// Whether `text` starts with a header that no message would.
pub(super) fn starts_entry(text: &str) -> bool {
    (header::starts_like_klog(text) || text.starts_with(['{', 't', 'l']))
        && matches!(header::classify(text), Some(Header::Klog { .. } | Header::Json | Header::Logfmt))
}

/// `│ text │`, copied from k9s or from Terraform's errors.
fn framed(text: &str) -> Option<Peeled<'_>> {
    let inside = text.strip_prefix('│')?.trim_end().trim_end_matches('│').trim_end();
    Some(Peeled::around(inside.strip_prefix(' ').unwrap_or(inside)))
}

/// Grafana's downloads and dashboards start with the time in a form of their own.
fn after_time_column(text: &str) -> Option<Peeled<'_>> {
    if let Some((time, rest)) = header::leading_time(text).filter(|(_, rest)| starts_entry(rest)) {
        return Some(Peeled::around(rest).at(time));
    }
    let tab = memchr::memchr(b'\t', head(text, LONGEST_TIME_COLUMN))?;
    let (column, rest) = (text.get(..tab)?, text.get(tab + 1..)?);
    let is_time = clock::epoch(column).is_some() && clock::iso(rest).is_some();
    (is_time || (column.contains(char::is_numeric) && starts_entry(rest))).then(|| Peeled::around(rest))
}

/// `path:`, `path:12:` and `12:` from grep, and talosctl's `10.0.0.1: `.
fn grepped(text: &str) -> Option<Peeled<'_>> {
    let end = memchr::memchr3(b':', b' ', b'"', head(text, LONGEST_PATH))?;
    let (place, rest) = (text.get(..end)?, text.get(end..)?.strip_prefix(':')?);
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if !place.contains(['.', '/']) && !is_number(place) {
        return None;
    }
    let number = rest.bytes().take_while(u8::is_ascii_digit).count();
    let rest = rest.get(number..)?.strip_prefix(':').unwrap_or(rest);
    let rest = rest.strip_prefix(' ').filter(|_| place.split('.').all(is_number)).unwrap_or(rest);
    let has_time = header::leading_time(rest).or_else(|| clock::iso(rest)).or_else(|| clock::syslog(rest)).is_some();
    (has_time || starts_entry(rest)).then(|| Peeled::around(rest))
}
