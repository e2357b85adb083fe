//! What a value looks like.

/// Words that say something about a secret without being one, or that carry a sentence on.
#[rustfmt::skip]
const PLAIN_WORDS: &[&str] = &[
    "and", "argument", "auth", "authentication", "basic", "bearer", "can't", "cannot", "could", "data+omitted",
    "denied", "disabled", "does", "empty", "enabled", "eof", "error", "expired", "failed", "false", "filtered", "flag",
    "for", "forbidden", "from", "has", "hidden", "in", "incorrect", "instead", "invalid", "is", "masked", "may",
    "missing", "must", "nil", "no", "none", "not", "null", "of", "off", "on", "option", "optional", "or", "parameter",
    "permission", "redacted", "required", "requires", "should", "string", "the", "to", "too", "true", "unable",
    "unauthorized", "undefined", "unknown", "unset", "value", "via", "was", "when", "with", "without", "yes",
];
/// With a number after them, these are formats and algorithms: `base64`, `pbkdf2`.
#[rustfmt::skip]
const NUMBERED_TERMS: &[&str] = &[
    "aes", "argon", "base", "ecdsa", "ed", "http", "int", "ipv", "krb", "md", "oauth", "pbkdf", "pkcs", "rsa", "sha",
    "tls", "tlsv", "uint", "utf",
];
/// Pairs of consonants that words often have side by side.
const CLUSTERS: &[u8] = b"blbrchckclcrctdldrffflfrghglgrksldlllslt\
                          mbmmmpncndnfngnnnsntnvphplppprptrcrdrgrkrmrnrrrsrtrvscshspsssttcthtptrtsttwnxcxt";

/// Whether a value is a word of a sentence, is masked already, or only says where the secret is.
pub(super) fn is_placeholder(value: &str) -> bool {
    let first = value.split(' ').next().unwrap_or(value).trim_matches(['.', ',', ':', ';', '(', ')', '[', ']']);
    let is_variable = |name: &str| is_variable_name(name) || name.bytes().all(|byte| byte.is_ascii_uppercase());
    ["${", "$(", "{{", "(*", "%!", super::MASK].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(is_variable)
        || value.strip_prefix('<').is_some_and(|rest| rest.chars().all(|c| c.is_alphabetic() || "-_.> ".contains(c)))
        || matches!(value, "%s" | "%v" | "%q")
        || !value.contains(char::is_alphanumeric)
        || is_path(value)
        || PLAIN_WORDS.iter().any(|plain| first.eq_ignore_ascii_case(plain))
}

/// Base64 can start with a slash too.
fn is_path(value: &str) -> bool {
    let first = value.trim_start_matches(['.', '~']).strip_prefix('/').and_then(|path| path.split('/').next());
    first.is_some_and(|first| {
        first == "Users" || first.bytes().all(|byte| byte.is_ascii_lowercase() || b"._-".contains(&byte))
    })
}

pub(super) fn is_url(value: &str) -> bool {
    value.split_once("://").is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_lowercase()))
}

pub(super) fn is_number(value: &str) -> bool {
    !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit())
}

/// A count, port, duration or version: `8200`, `10m`, `v1.4.2`.
pub(super) fn is_quantity(value: &str) -> bool {
    let mut numbers = value.trim_start_matches('v').split(['.', 'h', 'm', 's']);
    value.contains(|c: char| c.is_ascii_digit())
        && numbers.all(|number| number.len() <= 5 && number.bytes().all(|byte| byte.is_ascii_digit()))
}

pub(super) fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// A UUID, or a hash of 128 bits or more.
pub(super) fn is_long_hex(value: &str) -> bool {
    value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// `DB_PASSWORD`
pub(super) fn is_variable_name(value: &str) -> bool {
    value.contains('_') && value.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

/// `name` or `namespace/name`, unless digits are strewn through a single word as in a password.
pub(super) fn is_object_name(value: &str) -> bool {
    value.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'/'))
        && !is_uuid(value)
        && (value.contains(['-', '/', '.']) || digit_boundaries(value) < 3)
}

/// A word that someone has hardened with digits or symbols, unlike an error code, a name or an address.
pub(super) fn is_like_a_password(word: &str) -> bool {
    let letters = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_term = NUMBERED_TERMS.iter().any(|term| letters.eq_ignore_ascii_case(term));
    let is_name = word.contains(['-', '.', '/', '_']) && !word.contains(char::is_uppercase);
    word.len() >= 6
        && word.contains(char::is_lowercase)
        && word.trim_end_matches(['!', '?']).contains(|c: char| c.is_ascii_digit() || "!#$%^&*".contains(c))
        && !word.contains([':', '=', '(', '[', '{', ' '])
        && !(is_term || is_name)
}

/// Like a password even with no name beside it: it has both cases, and no
/// number that is part of a term, as in `Http2Stream` and `Route53`.
pub(super) fn is_much_like_a_password(word: &str) -> bool {
    let ends_hardened = word.bytes().rev().take_while(|byte| !byte.is_ascii_alphabetic()).count() >= 2;
    (8..20).contains(&word.len())
        && word.contains(char::is_uppercase)
        && !word.contains(['-', '.', '/', '_', ',', '@', '"', '\''])
        && !["32", "64", "128", "256", "384", "512", "509", "519"].iter().any(|bits| word.ends_with(bits))
        && is_like_a_password(word)
        && (ends_hardened && word.starts_with(char::is_alphabetic) || is_generated(word))
}

/// Made by a machine, but not a name with a random suffix, a UID or a container id.
pub(super) fn is_generated(value: &str) -> bool {
    let value = value.trim_end_matches('=');
    if value.contains([' ', '=', '{', '(', '['])
        || value.starts_with("0x")
        || is_url(value)
        || is_uuid(value)
        || is_quantity(value)
    {
        return false;
    }
    if value.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return value.len() != 64 && value.len() >= 12 && digit_boundaries(value) > 0;
    }
    let is_mixed = |part: &str| part.contains(char::is_uppercase) && part.contains(char::is_lowercase);
    let is_one_word = !value.contains(['-', '_', '.', '/', ':']);
    value.split(['-', '_', '.', '/', ':']).filter(|part| is_one_word || is_mixed(part)).any(|part| {
        let has_strewn_digits = part.len() >= 8 && digit_boundaries(part) >= 3 && naturalness(part) < 0.7;
        has_strewn_digits || (part.len() >= 12 && is_scrambled(part))
    }) || is_join_token(value)
}

/// kubeadm's `abcdef.0123456789abcdef`.
fn is_join_token(value: &str) -> bool {
    value.split('.').map(str::len).eq([6, 16])
        && value.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.'))
        && digit_boundaries(&value[7..]) > 0
}

pub(super) fn is_scrambled(value: &str) -> bool {
    naturalness(value) < 0.5
}

/// The share of neighbouring characters that could stand together in a word or a number.
///
/// It is about a quarter in random base64, and about three quarters in a name in camel case.
fn naturalness(value: &str) -> f32 {
    let pairs = value.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    let is_natural = |pair: &[u8]| {
        let lowercase = [pair[0].to_ascii_lowercase(), pair[1].to_ascii_lowercase()];
        if pair.iter().any(u8::is_ascii_digit) {
            return pair.iter().all(u8::is_ascii_digit);
        }
        !(pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
            && (lowercase.iter().any(|letter| b"aeiouy".contains(letter))
                || CLUSTERS.as_chunks().0.contains(&lowercase))
    };
    let (natural, all) = pairs.fold((0, 0), |(natural, all), pair| (natural + u32::from(is_natural(pair)), all + 1));
    if all == 0 { 1.0 } else { natural as f32 / all as f32 }
}

/// How often a letter and a digit stand side by side.
fn digit_boundaries(value: &str) -> usize {
    let is_boundary = |pair: &&[u8]| pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic);
    value.as_bytes().windows(2).filter(is_boundary).count()
}
