//! The prefixes that runtimes, journals, CI systems and people put before a line.

use super::{Piece, fields, header, level};
use crate::logs::bytes::{ByteSet, head};
use crate::logs::clock;
use crate::logs::command::is_name;
use crate::model::{Level, Stamp};

const LONGEST_WORD: usize = 300;

/// What one envelope said, and what was inside it. Empty names are unknown.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Peeled<'a> {
    pub rest: &'a str,
    pub time: Option<Stamp>,
    pub level: Option<Level>,
    pub piece: Option<Piece>,
    pub namespace: &'a str,
    pub pod: &'a str,
    pub container: &'a str,
    pub node: &'a str,
    pub component: &'a str,
}

impl<'a> Peeled<'a> {
    pub fn around(rest: &'a str) -> Self {
        Self { rest, ..Self::default() }
    }

    pub fn at(self, time: Stamp) -> Self {
        Self { time: Some(time), ..self }
    }

    fn with_level(self, level: Option<Level>) -> Self {
        Self { level, ..self }
    }

    /// The name that a shipper's label or field holds: `pod`, `pod_name`, `k8s.pod.name`, `kubernetes_pod_name`...
    pub fn name_for(&mut self, key: &str) -> Option<&mut &'a str> {
        let key = kubernetes_key(key).unwrap_or(key);
        match ["_name", ".name", "Name"].iter().find_map(|suffix| key.strip_suffix(suffix)).unwrap_or(key) {
            "namespace" | "pod_namespace" => Some(&mut self.namespace),
            "pod" => Some(&mut self.pod),
            "container" => Some(&mut self.container),
            "node" | "pod_node" => Some(&mut self.node),
            _ => None,
        }
    }
}

/// What follows `k8s.` or `kubernetes_` and the like in a key.
pub(super) fn kubernetes_key(key: &str) -> Option<&str> {
    key.strip_prefix("k8s").or_else(|| key.strip_prefix("kubernetes"))?.strip_prefix(['.', '_'])
}

pub(super) fn peel(text: &str) -> Option<Peeled<'_>> {
    match text.as_bytes().first()? {
        b'0'..=b'9' => {
            timestamped(text).or_else(|| syslog(text)).or_else(|| short_unix(text)).or_else(|| compose(text))
        }
        b'[' => bracketed(text),
        b'<' => with_priority(text),
        b'>' => text.strip_prefix("> ").or((text == ">").then_some("")).map(Peeled::around),
        b'*' => minikube_bullet(text),
        b'#' => github_annotation(text),
        b' ' | b'\t' | b'{' | b'"' | b'-' => None,
        _ => syslog(text)
            .or_else(|| short_full(text))
            .or_else(|| compose(text))
            .or_else(|| github_step(text))
            .or_else(|| dmesg_decoded(text))
            .or_else(|| tagged(text).filter(|(has_pid, _)| *has_pid).map(|(_, peeled)| peeled)),
    }
}

/// The word at the start of `text`, and what follows its one space.
pub(super) fn word(text: &str) -> Option<(&str, &str)> {
    let end = memchr::memchr(b' ', head(text, LONGEST_WORD)).or((text.len() < LONGEST_WORD).then_some(text.len()))?;
    Some((text.get(..end).filter(|word| !word.is_empty())?, text.get(end + 1..).unwrap_or_default()))
}

/// An RFC 3339 time, and whichever producer's fields follow it.
fn timestamped(text: &str) -> Option<Peeled<'_>> {
    if let Some(rest) = klog_after_time(text) {
        return Some(Peeled { time: clock::iso(text).map(|(time, _)| time), ..Peeled::around(rest) });
    }
    let (time, rest) = clock::iso(text).filter(|_| text.as_bytes().get(10) == Some(&b'T'))?;
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix([' ', '\t'])? };
    let inner = if header::starts_like_klog(rest) {
        None
    } else {
        cri(rest)
            .or_else(|| gitlab(rest))
            .or_else(|| loki_labels(rest))
            .or_else(|| cloudwatch_stream(rest))
            .or_else(|| short_iso(rest))
    };
    Some(inner.unwrap_or(Peeled::around(rest)).at(time))
}

/// What follows the time that `kubectl logs --timestamps` writes, which is known by its shape alone.
pub(crate) fn after_time(text: &str) -> Option<&str> {
    let &[b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', _, _, b'.', .., b'Z', b' '] =
        text.as_bytes().first_chunk::<31>()?
    else {
        return None;
    };
    text.get(31..)
}

/// The commonest line of all.
pub(super) fn klog_after_time(text: &str) -> Option<&str> {
    after_time(text).filter(|rest| header::starts_like_klog(rest))
}

fn cri(text: &str) -> Option<Peeled<'_>> {
    let stderr = text.starts_with("stderr ");
    let (tags, rest) = word(text.strip_prefix(if stderr { "stderr " } else { "stdout " })?)?;
    let is_last = match tags.split(':').next()? {
        "F" => true,
        "P" => false,
        _ => return None,
    };
    Some(Peeled { piece: Some(Piece { stderr, is_last }), ..Peeled::around(rest) })
}

/// `01O text`; a `+` for the space continues the line before, which indenting achieves here.
fn gitlab(text: &str) -> Option<Peeled<'_>> {
    match text.as_bytes() {
        [a, b, b'O' | b'E', rest @ ..] if a.is_ascii_digit() && b.is_ascii_hexdigit() => match rest.first() {
            None | Some(b' ' | b'+') => Some(Peeled::around(text.get(4..).unwrap_or_default())),
            Some(_) => None,
        },
        _ => None,
    }
}

/// logcli's `{namespace="shop", pod="web-0"}`, which it pads to the longest set. It trims each line's indentation.
fn loki_labels(text: &str) -> Option<Peeled<'_>> {
    let (mut peeled, mut rest) = (Peeled::default(), text.strip_prefix('{')?);
    while !rest.starts_with('}') {
        static LABEL: ByteSet = ByteSet::with(b"_.");
        let (key, after_key) = LABEL.split(rest);
        let (value, after_value) = fields::quoted(after_key.strip_prefix('=')?)?;
        if let Some(name) = peeled.name_for(key) {
            *name = value;
        } else if matches!(key, "level" | "detected_level" | "severity_text") {
            peeled.level = peeled.level.or(level::in_field(value));
        }
        rest = after_value.trim_start_matches([',', ' ']);
    }
    Some(Peeled { rest: rest.get(1..)?.trim_start_matches(' '), ..peeled })
}

/// Unlike a syslog time, an ISO time also starts ordinary logs, so the tag must be unmistakable.
fn short_iso(text: &str) -> Option<Peeled<'_>> {
    let (has_pid, peeled) = host_and_tag(text)?;
    let is_host = peeled.node.bytes().any(|byte| byte.is_ascii_digit() || byte == b'-') && is_name(peeled.node);
    (has_pid || peeled.component == "kernel" || (is_host && is_name(peeled.component))).then_some(peeled)
}

/// `Sat 2025-03-01 10:00:00 UTC node-1 kubelet[7]: text`
fn short_full(text: &str) -> Option<Peeled<'_>> {
    let (time, rest) = clock::journal_full(text)?;
    Some(host_and_tag(rest.strip_prefix(' ')?)?.1.at(time))
}

/// `1740823200.123456 node-1 kubelet[7]: text`
fn short_unix(text: &str) -> Option<Peeled<'_>> {
    let (seconds, rest) = word(text).filter(|(seconds, _)| seconds.as_bytes().get(10) == Some(&b'.'))?;
    Some(host_and_tag(rest)?.1.at(clock::epoch(seconds)?))
}

/// `aws logs tail` names the stream, which is the pod's log file or the control-plane component.
fn cloudwatch_stream(text: &str) -> Option<Peeled<'_>> {
    let (stream, rest) = word(text)?;
    if stream.contains(".containers.")
        && let Some((_, file)) = stream.rsplit_once(".containers.")
    {
        let mut parts = file.split('_');
        let (pod, namespace, (container, _)) = (parts.next()?, parts.next()?, parts.next()?.rsplit_once('-')?);
        return Some(Peeled { pod, namespace, container, ..Peeled::around(rest) });
    }
    let (component, id) = stream.split_at_checked(stream.len().checked_sub(32)?)?;
    let component = component.strip_suffix('-')?;
    id.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| Peeled { component, ..Peeled::around(rest) })
}

#[inline(always)]
fn syslog(text: &str) -> Option<Peeled<'_>> {
    let (time, rest) = clock::syslog(text)?;
    let rest = rest.strip_prefix(' ')?;
    let tagged = host_and_tag(rest).or_else(|| tagged(rest));
    Some(tagged.map_or(Peeled::around(rest), |(_, peeled)| peeled).at(time))
}

#[inline(always)]
fn host_and_tag(text: &str) -> Option<(bool, Peeled<'_>)> {
    static HOST: ByteSet = ByteSet::with(b"-._");
    let (node, rest) = HOST.split(text);
    let rest = rest.strip_prefix(' ').filter(|_| (1..LONGEST_WORD).contains(&node.len()))?;
    // `panic:` and `error:` belong to the message.
    let is_program = |(has_pid, peeled): &(bool, Peeled<'_>)| *has_pid || level::named(peeled.component).is_none();
    let (has_pid, peeled) = tagged(rest).filter(is_program)?;
    Some((has_pid, Peeled { node, ..peeled }))
}

/// `tag[pid]: text` or `tag: text`, and whether it had the pid.
#[inline(always)]
fn tagged(text: &str) -> Option<(bool, Peeled<'_>)> {
    static PROGRAM: ByteSet = ByteSet::with(b"-._/()@");
    let (program, rest) = PROGRAM.split(text);
    let after_pid =
        rest.strip_prefix('[').and_then(|pid| pid.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(']'));
    let (has_pid, rest) = (after_pid.is_some(), after_pid.unwrap_or(rest).strip_prefix(':')?);
    if text.len() - rest.len() >= LONGEST_WORD || program.starts_with(|c: char| c.is_ascii_uppercase()) {
        return None;
    }
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix(' ')? };
    let repeated = rest.strip_prefix("message repeated ").and_then(|rest| rest.split_once(": [")?.1.strip_suffix(']'));
    let rest = repeated.map_or(rest, str::trim_start);
    Some((has_pid, Peeled { component: component_of(program, rest), ..Peeled::around(rest) }))
}

/// systemd's lines about a unit belong with that unit's own.
pub(super) fn component_of<'a>(program: &'a str, message: &'a str) -> &'a str {
    let unit =
        (program == "systemd").then(|| word(message)).flatten().and_then(|(unit, _)| unit.strip_suffix(".service:"));
    unit.map_or(program, |unit| unit.trim_start_matches("snap."))
}

/// `<30>1 T host app 7 - - text`, or a priority before an older syslog or dmesg line.
fn with_priority(text: &str) -> Option<Peeled<'_>> {
    let (priority, rest) = text.get(1..)?.split_once('>')?;
    let level = Some(level::of_priority(priority)?);
    let Some((time, rest)) = rest.strip_prefix("1 ").and_then(clock::iso) else {
        return Some(Peeled::around(rest).with_level(level));
    };
    let (node, rest) = word(rest.strip_prefix(' ')?)?;
    let (program, rest) = word(rest)?;
    let rest = word(word(rest)?.1)?.1;
    let rest = rest.strip_prefix('-').or_else(|| Some(rest.split_once("\"]")?.1))?;
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    Some(Peeled { node, level, component: component_of(program, rest), ..Peeled::around(rest) }.at(time))
}

/// What follows `[2025-03-01T10:00:00.123Z] `, which Jenkins puts before each line of a pipeline's log.
pub(super) fn after_jenkins_time(text: &str) -> Option<&str> {
    let (_, rest) = clock::iso(text.strip_prefix('[').filter(|time| time.as_bytes().get(10) == Some(&b'T'))?)?;
    let rest = rest.strip_prefix(']')?;
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix(' ')? };
    // In Envoy's access log the same time is the first field: `[T] "GET / HTTP/1.1" 503`.
    (!matches!(rest.as_bytes(), [b'"', b'A'..=b'Z', b'A'..=b'Z', ..] | [b'"', b'-', ..])).then_some(rest)
}

/// `kubectl logs --prefix`, kubetail, dmesg and Jenkins.
fn bracketed(text: &str) -> Option<Peeled<'_>> {
    if let Some(rest) = after_jenkins_time(text) {
        return Some(Peeled::around(rest).at(clock::iso(text.get(1..)?)?.0));
    }
    let (label, rest) = text.get(1..)?.split_once(']')?;
    let inside = Peeled::around(if rest.is_empty() { rest } else { rest.strip_prefix(' ')? });
    if let Some((pod, container)) = label.strip_prefix("pod/").and_then(|path| path.split_once('/')) {
        return Some(Peeled { pod, container, ..inside });
    }
    if let Some((time, "")) = clock::ctime(label) {
        return Some(inside.at(time));
    }
    let uptime = label.trim_start_matches([' ', '+']);
    let is_uptime =
        uptime.split_once('.').is_some_and(|(_, micros)| micros.len() == 6) && uptime.parse::<f64>().is_ok();
    if is_uptime || is_short_date(label) {
        // `journalctl -o short-monotonic` goes on as the other short formats do.
        let journal = host_and_tag(inside.rest).filter(|(has_pid, peeled)| *has_pid || peeled.component == "kernel");
        return Some(journal.map_or(inside, |(_, peeled)| peeled));
    }
    let (pod, container) = label.split_once(' ').unwrap_or((label, ""));
    (super::stern::looks_like_pod(pod) && (container.is_empty() || is_name(container))).then_some(Peeled {
        pod,
        container,
        ..inside
    })
}

/// `dmesg -H` writes `Mar 1 10:00` or `Mar12 10:00`.
fn is_short_date(label: &str) -> bool {
    matches!(label.as_bytes(), [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', _, b'0'..=b'9', b' ', _, _, b':', _, _])
}

/// `kern  :err   : [12.3] text`, from `dmesg -x`.
fn dmesg_decoded(text: &str) -> Option<Peeled<'_>> {
    let (word, rest) = text.strip_prefix("kern  :")?.split_once(": ")?;
    Some(Peeled::around(rest).with_level(level::in_field(word.trim_end())))
}

/// `##[error]text`
fn github_annotation(text: &str) -> Option<Peeled<'_>> {
    let (word, rest) = text.strip_prefix("##[")?.split_once(']')?;
    level::named(word).map(|_| Peeled::around(rest))
}

/// `web-1   | text`
fn compose(text: &str) -> Option<Peeled<'_>> {
    let (name, rest) = word(text)?;
    let rest = rest.trim_start_matches(' ').strip_prefix('|')?;
    let (service, replica) = name.rsplit_once(['-', '_'])?;
    replica.parse::<u16>().ok()?;
    Some(Peeled { component: service, ..Peeled::around(rest.strip_prefix(' ').unwrap_or(rest)) })
}

/// `gh run view --log` puts the job and step before the time.
fn github_step(text: &str) -> Option<Peeled<'_>> {
    let second_tab = memchr::memchr_iter(b'\t', text.as_bytes()).nth(1)?;
    let rest = text.get(second_tab + 1..)?.trim_start_matches('\u{feff}');
    clock::iso(rest).is_some_and(|(_, after)| after.is_empty() || after.starts_with(' ')).then(|| Peeled::around(rest))
}

fn minikube_bullet(text: &str) -> Option<Peeled<'_>> {
    let rest = text.strip_prefix("* ")?;
    let is_log = rest.starts_with("==> ") || header::classify(rest).is_some() || clock::syslog(rest).is_some();
    is_log.then(|| Peeled::around(rest))
}
