//! The values that `kubectl describe` prints in a form of its own.

use crate::cluster::container::{Probe, ProbeMethod, ProbeRole};
use crate::kubectl::condition::{Condition, is_status};
use crate::kubectl::text::{is_camel_case, word};
use crate::logs::clock;
use crate::model::Stamp;

pub(super) fn time(value: &str) -> Option<Stamp> {
    clock::dated(value).map(|(time, _)| time)
}

/// `http-get http://:8080/healthz delay=0s timeout=1s period=10s #success=1 #failure=3`
pub(super) fn probe(role: ProbeRole, value: &str) -> Option<Probe> {
    let (action, rest) = word(value);
    let (target, _) = word(rest);
    let method = match action {
        "http-get" if target.starts_with("https") => ProbeMethod::Https,
        "http-get" => ProbeMethod::Http,
        "tcp-socket" => ProbeMethod::Tcp,
        "grpc" => ProbeMethod::Grpc,
        "exec" => ProbeMethod::Exec,
        _ => return None,
    };
    let authority = target.split_once("://").map_or(target, |(_, rest)| rest);
    let port = authority.split('/').next()?.rsplit(':').next().filter(|_| method != ProbeMethod::Exec);
    let setting =
        |name: &str| rest.rsplit(' ').find_map(|word| word.strip_prefix(name)?.trim_end_matches('s').parse().ok());
    Some(Probe {
        role,
        method,
        port: port.unwrap_or_default().to_owned(),
        delay: setting("delay=")?,
        period: setting("period=")?,
        failures: setting("#failure=").or_else(|| setting("failureThreshold="))?,
    })
}

/// `Ready  False  [times]  [Reason  message]`, or cmctl's `Ready: False, Reason: X, Message: y`.
pub(super) fn condition(row: &str) -> Option<Condition> {
    let (name, rest) = word(row);
    let (status, mut rest) = word(rest);
    let is_type =
        name.starts_with(char::is_alphabetic) && (is_camel_case(name.trim_end_matches(':')) || name.contains('/'));
    if !is_type || !is_status(status.trim_end_matches(',')) || name.ends_with(':') != status.ends_with(',') {
        return None;
    }
    let mut since = None;
    // The heartbeat or probe time comes first, and may be in the year 1.
    while let Some((before, _)) = rest.trim_start().split_at_checked("Mon, 01 Jan 0001 00:00:00 +0000".len())
        && before.get(3..5) == Some(", ")
    {
        since = time(before);
        rest = rest.trim_start().get(before.len()..)?;
    }
    let (reason, message) = match rest.strip_prefix(" Reason:") {
        Some(rest) => rest.split_once(", Message:").unwrap_or((rest, "")),
        None if is_camel_case(word(rest).0) => word(rest),
        None if since.is_some() || rest.trim().is_empty() => ("", rest),
        None => return None,
    };
    Some(Condition {
        name: name.trim_end_matches(':').to_owned(),
        status: status.trim_end_matches(',').to_owned(),
        reason: reason.trim().to_owned(),
        message: message.trim().to_owned(),
        since,
        ..Condition::default()
    })
}
