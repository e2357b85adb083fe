//! Finds long random strings that nothing names, unless they have the shape or the label of an identifier.

use std::ops::Range;

use super::names::labels_an_identifier;
use super::shapes;
use super::syntax::{Word, bare, is_word_byte, runs};

/// In bytes. The random suffixes of names are shorter.
const SHORTEST: usize = 20;
/// For a word by itself that has both cases and digits strewn through it, as generated passwords do.
const SHORTEST_ALONE: usize = 10;
/// For a string in one case only, which could also be the name of an object or a ULID.
const SHORTEST_IN_ONE_CASE: usize = 32;
/// A UUID in base64, as Kafka and Elasticsearch name clusters, nodes and topics.
const ENCODED_UUID: usize = 22;
/// How tokens start that randomness alone would miss, or that are secret under any label: JSON and PEM in base64,
/// and vendors' tokens in one case.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "eyJ", "LS0tLS1CRUdJTi", "AKIA", "ASIA", "AIza", "LTAI", "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_",
    "glpat-", "hvs.", "sk-proj-", "sk-ant-", "sk_live_", "rk_live_", "xoxb-", "xoxp-", "xapp-",
];
/// These are tokens only before hexadecimal.
const HEX_PREFIXES: &[&str] = &["sk-", "key-", "dapi", "pul-", "SK"];

pub(super) fn find(text: &str, part: Range<usize>, found: &mut Vec<Range<usize>>) {
    let is_part = |byte| is_word_byte(byte) || byte == b'+' || byte == b'/';
    for run in runs(text, part, is_part).filter(|run| run.len() >= SHORTEST_ALONE) {
        let has_digit = text[run.clone()].bytes().any(|byte| byte.is_ascii_digit());
        if run.len() < SHORTEST {
            found.extend(has_digit.then(|| generated_password(Word::new(text, run))).flatten());
            continue;
        }
        let run = Word::new(text, run.clone()).at(text[run].trim_end_matches('.'));
        // Base64 has slashes of its own, so the run is tried whole before it is tried as a path.
        match secret_in(run) {
            Some(secret) => found.push(secret),
            None if run.text().contains('/') && (run.text().starts_with('/') || !has_harmless_label(run)) => {
                let segments = run.text().split('/').filter(|segment| segment.len() >= SHORTEST);
                found.extend(segments.filter_map(|segment| secret_in(run.at(segment))));
            }
            None => {}
        }
    }
}

fn generated_password(run: Word) -> Option<Range<usize>> {
    let word = run.at(run.text().trim_end_matches('.'));
    let text = word.text();
    let is_mixed = text.contains(char::is_uppercase) && text.contains(char::is_lowercase);
    let is_random = is_mixed
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && shapes::is_generated(text)
        && shapes::is_scrambled(text);
    (is_random && !word.after().starts_with('(') && !word.before().ends_with(['%', '$']) && !has_harmless_label(word))
        .then(|| with_padding(word))
}

fn secret_in(run: Word) -> Option<Range<usize>> {
    let text = run.text();
    let secret = if text.len() == 67 && text.starts_with("K10") {
        // k3s: the hash of the CA, which is public, then `::server:PASSWORD`.
        run.at(bare(run.after().strip_prefix("::")?.split_once(':')?.1))
    } else if PREFIXES.iter().any(|prefix| text.starts_with(prefix)) && !shapes::is_variable_name(text) {
        // The API server's place in a list is JSON in base64 too.
        Some(run).filter(|run| !run.previous().is_any(&["continue"]))?
    } else {
        let random = if is_prefixed_hex(text) || is_random_in_one_case(run) { run } else { random_in_mixed_case(run)? };
        let is_labelled = has_harmless_label(random) || (!text.starts_with('/') && has_harmless_label(run));
        (!is_labelled).then_some(random)?
    };
    Some(with_padding(secret))
}

fn with_padding(base64: Word) -> Range<usize> {
    base64.start..base64.end + base64.after().bytes().take(2).take_while(|&byte| byte == b'=').count()
}

/// Bare hexadecimal is a digest or an id, but `shpat_0a1b…` is a vendor's token.
fn is_prefixed_hex(text: &str) -> bool {
    let is_vendor = |prefix: &str| {
        prefix.len() <= 8
            && !["req", "k8s", "txn", "job", "run", "msg"].contains(&prefix)
            && !labels_an_identifier(prefix)
    };
    let after_vendor =
        text.rsplit_once('_').filter(|(prefix, _)| is_vendor(prefix) && !prefix.contains('/')).map(|(_, hex)| hex);
    let hex = HEX_PREFIXES.iter().find_map(|prefix| text.strip_prefix(prefix)).or(after_vendor);
    hex.is_some_and(|hex| hex.len() >= SHORTEST_IN_ONE_CASE && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn is_random_in_one_case(run: Word) -> bool {
    // In lowercase, what has a hyphen is the name of an object.
    let text = run.text();
    let text = if text.contains(char::is_lowercase) { text } else { text.rsplit(['-', '_']).next().unwrap_or(text) };
    text.len() >= SHORTEST_IN_ONE_CASE
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && !text.trim_start_matches("0x").bytes().all(|byte| byte.is_ascii_hexdigit())
        && !run.before().ends_with('/')
        && shapes::is_scrambled(text)
}

/// The run without the words at its ends, such as a host or a vendor's prefix, if the rest is random.
fn random_in_mixed_case(run: Word<'_>) -> Option<Word<'_>> {
    let is_word = |part: &str| {
        let capitals = part.bytes().filter(u8::is_ascii_uppercase).count();
        capitals == 0
            || (capitals * 4 <= part.len()
                && !part.contains(|c: char| c.is_ascii_digit())
                && !shapes::is_scrambled(part))
    };
    let mut parts = run.text().split(['/', '.', '-', '_']).filter(|part| !is_word(part)).map(|part| run.at(part));
    let first = parts.next()?;
    let core = Word { end: parts.next_back().unwrap_or(first).end, ..first };
    // In plain base64, a few letters beside a slash are no word.
    let is_base64 = !run.text().contains(['.', '-', '_']) && !run.text().starts_with('/');
    let core = if is_base64 && run.text().len() - core.text().len() <= 5 { run } else { core };
    let (text, length) = (core.text(), core.text().len());
    let is_common = |test: fn(&u8) -> bool| text.bytes().filter(test).count() * 7 >= length;
    // A key of 128 bits is as long as a UUID, but is padded or assigned to something.
    let is_assigned = run.before().trim_end_matches([' ', '"']).ends_with('=') || run.after().starts_with('=');
    let is_uuid = run.text().rsplit('/').next()?.len() == ENCODED_UUID && length <= ENCODED_UUID && !is_assigned;
    // C++ and Rust symbols start with `_Z`.
    let is_harmless = is_uuid || run.text().starts_with("_Z");
    let has_long_part = text.split(['/', '.', '-', '_']).any(|part| part.len() >= 12);
    (length >= SHORTEST
        && has_long_part
        && is_common(u8::is_ascii_uppercase)
        && is_common(u8::is_ascii_lowercase)
        && !is_harmless
        && shapes::is_scrambled(text))
    .then_some(core)
}

fn has_harmless_label(random: Word) -> bool {
    let label = random.previous();
    // Scala prints `clusterId Some(x)`.
    let label = if label.is_any(&["some", "is"]) { label.previous() } else { label };
    let is_public_key = label.text().starts_with("ssh-") || label.text().starts_with("ecdsa-");
    // AWS's "Encoded authorization failure message" is what its owner needs to see why a call was denied.
    labels_an_identifier(label.text())
        || is_public_key
        || (label.is_any(&["message"]) && label.previous().is_any(&["failure"]))
}
