//! The values that `kubectl describe` prints in a form of its own.

use crate::cluster::object::{ClaimTemplate, Port, Probe, ProbeMethod, ProbeRole, QuotaUse, Taint};
use crate::kubectl::condition::{Condition, is_status};
use crate::kubectl::text::{access_mode, given, is_camel_case, key_value, owned, word};
use crate::logs::clock;
use crate::model::Stamp;

pub(super) fn time(value: &str) -> Option<Stamp> {
    clock::dated(value).map(|(time, _)| time)
}

/// `8080/TCP`, `8080/TCP (http)` or `http  80/TCP`.
pub(super) fn port(value: &str) -> Option<Port> {
    let words = || value.split_ascii_whitespace();
    let (number, protocol) = words().find_map(|word| word.split_once('/'))?;
    let name = words().find(|word| !word.contains('/')).and_then(|name| owned(name.trim_matches(['(', ')'])));
    Some(Port { number: number.parse().ok()?, protocol: protocol.to_owned(), name })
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

/// `key=value:NoSchedule`, or a toleration such as `key:NoExecute op=Exists for 300s`.
pub(super) fn taint(value: &str) -> Option<Taint> {
    let (first, _) = word(given(value)?);
    let first = if first == "op=Exists" { "" } else { first };
    let (pair, effect) = first.split_once(':').unwrap_or((first, ""));
    let (key, wanted) = pair.split_once('=').unwrap_or((pair, ""));
    let value = (!value.contains("op=Exists")).then(|| wanted.to_owned());
    Some(Taint { key: key.to_owned(), value, effect: effect.to_owned() })
}

/// `2 desired | 2 updated | 3 total | 1 available`: the number before a word.
pub(super) fn count_of(value: &str, what: &str) -> Option<u64> {
    value.split(['|', '/']).find_map(|part| part.trim().strip_suffix(what)?.trim().parse().ok())
}

/// `pods  2  2`
pub(super) fn quota_use(row: &str) -> Option<QuotaUse> {
    let [resource, used, hard] = row.split_ascii_whitespace().collect::<Vec<_>>()[..] else { return None };
    let are_amounts = [used, hard].iter().all(|amount| amount.starts_with(|c: char| c.is_ascii_digit()));
    are_amounts.then(|| QuotaUse { resource: resource.to_owned(), used: used.to_owned(), hard: hard.to_owned() })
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

/// Takes in a line under a StatefulSet's `Volume Claims`.
pub(super) fn add_to_claim_templates(templates: &mut Vec<ClaimTemplate>, text: &str) -> Option<()> {
    match key_value(text)? {
        ("Name", name) => templates.push(ClaimTemplate { name: name.to_owned(), ..ClaimTemplate::default() }),
        ("Capacity", size) => templates.last_mut()?.size = Some(size.to_owned()),
        ("Access Modes", modes) => {
            templates.last_mut()?.access_modes = modes.trim_matches(['[', ']']).split(' ').map(access_mode).collect();
        }
        _ => return None,
    }
    Some(())
}
