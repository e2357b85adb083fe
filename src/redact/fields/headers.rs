//! HTTP headers whose values have a syntax of their own.

use crate::redact::names::Kind;
use crate::redact::shapes;
use crate::redact::syntax::{QUOTES, Word, bare, rest_of_line};

const AUTHORIZATION_SCHEMES: &[&str] = &["apikey", "basic", "bearer", "negotiate", "token"];

/// The credentials of an `Authorization` header, with or without a scheme before them.
pub(super) fn authorization(header: Word<'_>) -> Option<&str> {
    let first = header.at(bare(header.text()));
    let second = header.text()[first.text().len()..].strip_prefix(' ').map_or(&header.text()[..0], bare);
    if first.is_any(AUTHORIZATION_SCHEMES) {
        return Some(second).filter(|second| !shapes::is_placeholder(second));
    }
    [second, first.text()].into_iter().find(|word| Kind::Token.is_secret_in_prose(word))
}

/// Everything after the first name in `name=value; name=value`.
pub(super) fn cookies(header: &str) -> Option<&str> {
    let pairs = header.split_inclusive(' ').take_while(|pair| pair.contains('='));
    let mut length = 0;
    for pair in pairs {
        length += pair.find(QUOTES).unwrap_or(pair.len());
        if !pair.ends_with("; ") || pair.contains(QUOTES) {
            break;
        }
    }
    let (_, values) = rest_of_line(&header[..length]).split_once('=')?;
    Some(values.trim_end_matches([';', ',', ']', '}'])).filter(|values| values.contains(char::is_alphanumeric))
}
