//! Masks the value of a setting, such as an environment variable.
//!
//! A log is masked where it looks secret. Settings are where secrets live, so here only what looks harmless is kept:
//! words, numbers, paths and hosts, under a name that does not suggest a secret.

use super::{MASK, Redactor};

/// How many earlier arguments can show that one is a secret, as `redis-cli -h db -p 6379 -a` does.
const ARGUMENTS_BEFORE: usize = 12;

/// Anywhere in a name.
const SECRET_PARTS: [&str; 17] = [
    "pass", "pwd", "secret", "token", "key", "auth", "cred", "salt", "pepper", "cookie", "licen", "private", "sign",
    "webhook", "hmac", "jwt", "crypt",
];
/// As a whole word of a name.
const SECRET_WORDS: [&str; 9] = ["pin", "pw", "psk", "sk", "otp", "seed", "code", "login", "session"];
/// At the end of a name.
const ADDRESS_ENDINGS: [&str; 17] = [
    "addr",
    "address",
    "host",
    "hosts",
    "endpoint",
    "endpoints",
    "url",
    "uri",
    "server",
    "servers",
    "brokers",
    "service",
    "svc",
    "upstream",
    "backend",
    "listen",
    "bind",
];
/// At the end of a name that says something about a secret without holding one: `TOKEN_FILE`, `AUTH_MODE`.
const HARMLESS_ENDINGS: [&str; 12] =
    ["name", "namespace", "file", "path", "dir", "mode", "type", "enabled", "timeout", "ttl", "size", "port"];

/// Whether a name's last word is one of these, as in `DB_HOST` and `dbHost`, but not `PASSPORT`.
fn ends_with(name: &str, endings: &[&str]) -> bool {
    let last = name.rsplit(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or(name);
    let is_camel_case = last.contains(|c: char| c.is_ascii_lowercase());
    let last = last.rfind(|c: char| c.is_ascii_uppercase() && is_camel_case).map_or(last, |start| &last[start..]);
    endings.iter().any(|ending| last.eq_ignore_ascii_case(ending))
}

fn suggests_secret(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let is_suspect = SECRET_PARTS.iter().any(|part| lower.contains(part))
        || lower.split(|c: char| !c.is_ascii_alphabetic()).any(|word| SECRET_WORDS.contains(&word));
    is_suspect && !ends_with(name, &HARMLESS_ENDINGS)
}

/// `AUTH_URL` holds an address, not a secret.
fn holds_secret(name: &str) -> bool {
    suggests_secret(name) && !ends_with(name, &ADDRESS_ENDINGS)
}

/// Whether the next argument is a secret.
fn is_secret_flag(argument: &str) -> bool {
    argument.starts_with('-') && !argument.contains(['=', ' ']) && holds_secret(argument)
}

/// Masks each word of a command line.
pub(crate) fn mask_arguments(redactor: Redactor, words: &[String]) -> Vec<String> {
    let mask = |(index, word): (usize, &String)| {
        let before = &words[index.saturating_sub(ARGUMENTS_BEFORE)..index];
        let alone = redactor.text(word);
        let in_context = redactor.text(&format!("{} {word}", before.join(" "))).into_owned();
        let follows_secret_flag = before.last().is_some_and(|flag| is_secret_flag(flag));
        if (follows_secret_flag && !word.starts_with('-')) || !in_context.ends_with(&*alone) {
            return MASK.to_owned();
        }
        mask_assignments(&alone)
    };
    words.iter().enumerate().map(mask).collect()
}

pub(crate) fn mask(name: &str, value: &str) -> String {
    if says_nothing(value) {
        return value.to_owned();
    }
    if holds_secret(name) {
        return MASK.to_owned();
    }
    let value = mask_pieces(value, |before, _, piece| holds_secret(before) && !says_nothing(piece));
    value.split_inclusive(char::is_whitespace).map(|word| mask_word(name, word)).collect()
}

/// Masks the values in text such as `username=ana,salt=fine`, by their names.
pub(crate) fn mask_assignments(text: &str) -> String {
    mask_pieces(text, |name, between, value| between.starts_with('=') && holds_secret(name) && !says_nothing(value))
}

fn says_nothing(value: &str) -> bool {
    ["", "true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// Keeps the host of an address, however odd it looks, since that tells who calls whom.
fn mask_word(name: &str, word: &str) -> String {
    let plain = |text: &str| mask_pieces(text, |_, _, piece| !is_plain(piece));
    let (scheme, rest) = word.split_at(word.find("://").map_or(0, |at| at + 3));
    let (user, rest) = rest.rsplit_once('@').map_or(("", rest), |(_, rest)| ("[REDACTED]@", rest));
    let is_host_char = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-_:,[]".contains(c);
    let (host, path) = rest.split_at(rest.find(|c| !is_host_char(c)).unwrap_or(rest.len()));
    let is_address = (!scheme.is_empty() || ends_with(name, &ADDRESS_ENDINGS))
        && (path.trim().is_empty() || path.starts_with(['/', '?', ';']));
    match is_address {
        // The path of a webhook's URL is its secret.
        true if suggests_secret(name) && path.trim().len() > 1 => format!("{}{user}{host}/{MASK}", plain(scheme)),
        true => format!("{}{user}{host}{}", plain(scheme), plain(path)),
        false => format!("{}{user}{}", plain(scheme), plain(rest)),
    }
}

/// Splits text at spaces, quotes and the like. `is_secret` gets the piece before, what lies between, and the piece.
fn mask_pieces(text: &str, is_secret: impl Fn(&str, &str, &str) -> bool) -> String {
    let is_separator = |c: char| c.is_whitespace() || "=,;&\"'".contains(c);
    let (mut masked, mut before, mut rest) = (String::new(), "", text);
    while let Some(start) = rest.find(|c| !is_separator(c)) {
        let (between, tail) = rest.split_at(start);
        let (piece, tail) = tail.split_at(tail.find(is_separator).unwrap_or(tail.len()));
        // Punctuation alone, as between a JSON key and its value, is neither a name nor a secret.
        let is_word = piece.contains(char::is_alphanumeric);
        masked.extend([between, if is_word && is_secret(before, between, piece) { MASK } else { piece }]);
        // A URL is no name, though it may have `auth` in it.
        before = if is_word { piece.rsplit_once("://").map_or(piece, |_| "") } else { before };
        rest = tail;
    }
    masked + rest
}

/// Whether it is made only of words and quantities: `debug`, `/etc/app.yaml`, `eu-west-1`, `-Xmx512m`.
fn is_plain(piece: &str) -> bool {
    let is_quantity = |run: &str| {
        let run = ["Xmx", "Xms", "Xss"].iter().find_map(|flag| run.strip_prefix(flag)).unwrap_or(run);
        let unit = run.trim_start_matches(|c: char| c.is_ascii_digit());
        (1..=10).contains(&(run.len() - unit.len())) && unit.len() <= 3 && unit.chars().all(char::is_alphabetic)
    };
    let is_word = |run: &str| {
        let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
        let is_cased_like_a_word = capitals == run.len() || capitals * 3 <= run.len() + 2;
        run.len() <= 20 && is_cased_like_a_word && run.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    piece.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:+*?$(){}[]".contains(c))
        && piece.split(|c: char| !c.is_alphanumeric()).all(|run| run.len() <= 3 || is_word(run) || is_quantity(run))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn harmless_values_are_kept() {
        for (name, value) in [
            ("LOG_LEVEL", "debug"),
            ("AWS_REGION", "eu-west-1"),
            ("AUTH_REQUIRED", "true"),
            ("AUTH_ADDR", "auth:7070"),
            ("AUTH_URL", "http://auth.shop.svc:8080"),
            ("TOKEN_FILE", "/var/run/app/token"),
            ("DB_HOST", "orders.c9akciq32.eu-west-1.rds.example.com"),
            ("BROKERS", "kafka-0.kafka:9092,kafka-1.kafka:9092"),
            ("CART", "http://cart:8080/api/v2?retries=3"),
            ("JAVA_OPTS", "-Xmx512m -Dserver.port=8081 -XX:MaxRAMPercentage=75"),
            ("DEADLINE", "1500ms"),
        ] {
            assert_eq!(mask(name, value), value);
        }
    }

    #[test]
    fn what_may_be_secret_is_masked() {
        for (name, value, masked) in [
            ("SALT", "fine", "…"),
            ("PIN", "4821", "…"),
            ("PASSPORT", "swordfish", "…"),
            ("SMTP", "hunter2", "…"),
            ("SMTP", "Winter!day", "…"),
            ("TENANT", "5b0c7e1a-93d4-4f6b-8a21-0c9d7e6f5a43", "…"),
            ("API_TOKEN", "https://abc.example.com", "…"),
            ("DB", "postgres://ana:sword/fish@db:5432/shop", "postgres://…@db:5432/shop"),
            ("DB", "ana:swordfish@tcp(db:3306)/shop", "…@tcp(db:3306)/shop"),
            ("DB_URL", "postgres://ana:sword,fish@db:5432/shop", "postgres://…@db:5432/shop"),
            ("ALERT_WEBHOOK_URL", "https://hooks.example.com/my/room", "https://hooks.example.com/…"),
            ("OPTS", "--salt fine --workers 4", "--salt … --workers 4"),
            ("CONFIG", r#"{"pin": "4821", "workers": 4}"#, r#"{"pin": "…", "workers": 4}"#),
        ] {
            assert_eq!(mask(name, value).replace(MASK, "…"), masked, "{name}={value}");
        }
    }
}
