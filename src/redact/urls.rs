//! Finds credentials before the `@` of an address, and tokens in the paths of webhooks.

use std::ops::Range;

use super::shapes;
use super::syntax::{Word, is_word_byte};

/// Hosts and path segments after which a generated segment is all that a caller needs.
const WEBHOOK_ENDINGS: &[&str] = &["hook", "hooks", "webhookb2", "hc-ping.com"];
const WEBHOOK_SEGMENTS: &[&str] = &["import", "integration", "integrations", "ping", "push", "key", "token", "trigger"];

pub(super) fn find_user_info(text: &str, part: Range<usize>, found: &mut Vec<Range<usize>>) {
    for at in memchr::memchr_iter(b'@', text[part.clone()].as_bytes()) {
        let sign = Word::new(text, part.start + at..part.start + at + 1);
        let secrets = credentials(sign).into_iter().flatten().filter(|secret| !shapes::is_placeholder(secret));
        found.extend(secrets.map(|secret| sign.at(secret).range()));
    }
}

/// A token in the user's place, and the password.
fn credentials(sign: Word<'_>) -> [Option<&str>; 2] {
    let is_digest = ["sha1:", "sha256:", "sha512:"].iter().any(|start| sign.after().starts_with(start));
    if is_digest || !sign.after().starts_with(|c: char| c.is_alphanumeric() || "[(/".contains(c)) {
        return [None, None];
    }
    let before = sign.before().rsplit(|c: char| c.is_whitespace() || c == '"').next().unwrap_or_default();
    let host = sign.next();
    let before = if has_port(host) { with_start_of_url(sign.at(before)) } else { before };
    let Some((_, user_info)) = before.rsplit_once("://").or_else(|| before.split_once("//")) else {
        return [None, password_without_scheme(before, host)];
    };
    let (user, password) = user_info.split_once(':').unwrap_or((user_info, ""));
    // The `@` is in the path of `host:5000/a@b` and of `user:password@host/a@b`.
    let is_port = password.split_once(['/', '?', ',']).is_some_and(|(port, _)| shapes::is_number(port));
    let is_past_host = password.split_once('@').is_some_and(|(_, rest)| rest.contains('/'));
    if user.contains(['/', '[']) || is_port || is_past_host {
        return [None, None];
    }
    let is_token = shapes::is_generated(user) && (password.is_empty() || user.len() >= 32)
        || password.is_empty() && shapes::is_uuid(user);
    [is_token.then_some(user), Some(password)]
}

/// `amqp://user:two words` for its last word. A space in the password is often why an address was refused.
fn with_start_of_url(last: Word<'_>) -> &str {
    let earlier = last.before().strip_suffix(' ').and_then(|before| before.rsplit([' ', '\n', '"']).next());
    let ends_in_password = |url: &&str| {
        let password = url.split_once("://").and_then(|(_, user_info)| user_info.split_once(':'));
        password.is_some_and(|(_, start)| start.starts_with(char::is_alphabetic) && !start.contains(['@', '/']))
    };
    let start = earlier.filter(|_| !last.text().contains([':', '/'])).filter(ends_in_password);
    &last.whole[start.map_or(last.start, |url| last.at(url).start)..last.end]
}

/// `user:password@host:3128`, Go's `user:password@tcp(host)` and Oracle's `user/password@host:1521`.
fn password_without_scheme<'a>(before: &'a str, host: Word) -> Option<&'a str> {
    let is_address = has_port(host) || (host.is_any(&["tcp", "unix"]) && host.after().starts_with('('));
    if let Some((_, oracle)) = before.split_once(":oracle:") {
        return Some(oracle.split_once('/')?.1);
    }
    // With a dot in the host, `User:Ana2@example.com` is a mailbox.
    let is_hardened = |password: &str| {
        !host.text().contains('.') && password.contains(char::is_uppercase) && shapes::is_like_a_password(password)
    };
    // PgBouncer prints `database/user@host:port`, but no service after it.
    let names_a_service = has_port(host) && host.next().after().starts_with('/');
    let (user, password) = before
        .split_once(':')
        .or_else(|| before.split_once('/').filter(|(_, password)| names_a_service || is_hardened(password)))?;
    let is_path = before.matches('/').count() > 1 || user.contains('/');
    let is_secret =
        is_address || is_hardened(password) || (shapes::is_generated(password) && !password.contains([':', '/']));
    (user.bytes().next_back().is_some_and(is_word_byte) && !is_path && is_secret).then_some(password)
}

fn has_port(host: Word) -> bool {
    host.after().strip_prefix(':').is_some_and(|port| port.starts_with(|c: char| c.is_ascii_digit()))
}

pub(super) fn find_in_webhook(word: Word, found: &mut Vec<Range<usize>>) {
    if !word.whole[word.end..].starts_with('/') || !word.before().ends_with('/') {
        return;
    }
    if word.text().starts_with("hooks.") || word.ends_with_any(WEBHOOK_ENDINGS) || word.is_any(WEBHOOK_SEGMENTS) {
        let after = word.after();
        let path = &after[..after.bytes().take_while(|&byte| is_word_byte(byte) || b"/@".contains(&byte)).count()];
        let is_token = |part: &&str| part.len() >= 12 && (shapes::is_generated(part) || shapes::is_uuid(part));
        for segment in path.split(['/', '@', '.']) {
            // Rancher's is `TOKEN_CLUSTER.yaml`.
            let token = [segment].into_iter().chain(segment.split('_')).find(is_token);
            found.extend(token.map(|token| word.at(token).range()));
        }
    }
}
