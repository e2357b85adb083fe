//! A name, a sign such as `=` or `:`, and a value.

use super::{Field, headers, is_in_query};
use crate::redact::names::Kind;
use crate::redact::shapes;
use crate::redact::syntax::{QUOTES, bare, follows_closing_quote, quoted, rest_of_line};

/// Words that make what follows a colon the next part of an error.
const FAILURES: &[&str] =
    &["bad", "can't", "cannot", "could not", "couldn't", "error", "fail", "invalid", "missing", "unable", "wrong"];

impl<'a> Field<'a> {
    /// `name=value`, `name: value`, `"name" => "value"` and the like.
    pub(super) fn assigned(self, separator: &str, after: &'a str) -> Option<&'a str> {
        let (name, is_colon) = (self.name, separator == ":");
        let is_name_quoted = name.after().starts_with(QUOTES);
        // The end of a path, an image, an ARN or `system:serviceaccount:...`.
        let is_in_path = is_colon && name.before().ends_with(['/', ':']) && !is_name_quoted;
        let rest = after.trim_start_matches([' ', '\t']);
        let is_spaced = rest.len() < after.len();
        // In `msg="no password: " user=ana`, the quote ends the message.
        let is_empty = !is_name_quoted && rest.strip_prefix(QUOTES).is_some_and(ends_a_message);
        // `password= user=ana`, unlike `password = x`.
        let is_unset = is_spaced && separator == "=" && name.after().starts_with('=');
        if is_in_path || is_empty || is_unset {
            return None;
        }
        let enclosed = quoted(without_type(rest)).or_else(|| bracketed(rest));
        if enclosed.is_some_and(|value| name.at(value).is_key()) {
            return None;
        }
        if name.ends_with_any(&["authorization"]) {
            return headers::authorization(name.at(enclosed.unwrap_or_else(|| rest_of_line(rest))));
        }
        if name.is_any(&["cookie", "set-cookie", "http_cookie"])
            && let Some(cookies) = headers::cookies(enclosed.unwrap_or(rest))
        {
            return Some(cookies);
        }
        if let Some(value) = enclosed {
            // `Get "https://host/token": "reason"` is no field.
            let is_field = !is_name_quoted || !name.before().ends_with('/');
            return Some(value).filter(|value| is_field && self.is_secret(value));
        }
        let word = bare(rest);
        let word = if is_in_query(name) { word.split(['&', '#']).next()? } else { word };
        let is_structure = word.starts_with(['{', '['])
            || word.contains("map[")
            || (is_colon && (word.starts_with('&') || word.contains('{')));
        if let Some(block) = ["|\n", "|-\n", ">\n", ">-\n"].iter().find_map(|start| rest.strip_prefix(start)) {
            let line = block.trim_start();
            return Some(rest_of_line(line)).filter(|line| self.is_secret(line));
        }
        if is_structure || !self.is_secret(word) {
            return None;
        }
        match (is_colon, is_spaced) {
            (false, _) => Some(word),
            _ if is_name_quoted => {
                let is_json_number = shapes::is_number(word) && rest[word.len()..].trim_start().starts_with([',', '}']);
                (is_json_number || self.kind.is_secret_in_prose(word)).then_some(word)
            }
            // `vault-token:8200` is a host, and `reset-password:1.4` an image.
            (true, false) => (!(shapes::is_quantity(word) && name.text().contains('-'))).then_some(word),
            (true, true) => self.after_colon(word, rest),
        }
    }

    /// `name: word` is a field of YAML or a header, or else two links in a chain of errors.
    fn after_colon(self, word: &'a str, rest: &'a str) -> Option<&'a str> {
        let before = self.name.before().trim_end_matches([' ', '\t', '-', '>']);
        // A message in a JSON log starts after its own name.
        let starts_line =
            before.is_empty() || before.ends_with('\n') || before.ends_with(":\"") || before.ends_with(": \"");
        let line = rest_of_line(rest);
        // Go prints an empty field as `Password: Port:5432`.
        let is_next_field = word.split_once([':', '=']).is_some_and(|(name, value)| {
            name.bytes().all(|byte| byte.is_ascii_alphabetic()) && !value.trim_matches('=').is_empty()
        });
        let (is_password, is_last) = (self.kind == Kind::Password, line == word);
        let is_link = rest[word.len()..].starts_with(':') || (is_next_field && !is_last);
        if starts_line && is_password && !line.contains([':', '=']) {
            return Some(line);
        }
        let is_setting = is_last && self.name.text().contains(['_', '-', '.']) && self.kind != Kind::Secret;
        let is_in_map = before.ends_with(['{', ',', '\'', '"', '(']) && !rest[word.len()..].starts_with(' ');
        let is_told =
            is_password && (is_last || before.ends_with("with") || word.contains(|c: char| c.is_ascii_digit()));
        let is_field = (starts_line && is_last) || ((is_setting || is_in_map || is_told) && !tells_of_failure(before));
        (self.kind == Kind::Key || self.kind.is_secret_in_prose(word) || (is_field && !is_link)).then_some(word)
    }
}

/// The sign between a name and its value, and what follows it.
pub(super) fn separator(after_name: &str) -> Option<(&'static str, &str)> {
    let rest = after_name.strip_prefix(QUOTES).unwrap_or(after_name);
    let rest = rest
        .strip_prefix(']')
        .or(rest.strip_prefix(')').filter(|rest| rest.starts_with('=')))
        .unwrap_or(rest)
        .trim_start_matches(' ');
    let sign = ["=>", ":=", "->", "==", "::", "=", ":"].into_iter().find(|sign| rest.starts_with(sign))?;
    (!["==", "::"].contains(&sign)).then(|| (sign, &rest[sign.len()..]))
}

/// Debuggers print a type first: PHP's `string(6) "x"`, and Go's `(string) (len=6) "x"`.
fn without_type(text: &str) -> &str {
    let is_typed = text.starts_with("string(") || text.starts_with("(string) ");
    text.bytes().take(24).position(|byte| byte == b'"').filter(|_| is_typed).map_or(text, |quote| &text[quote..])
}

/// Go's `[value]`, ODBC's `{value}` or PostgreSQL's `(value)`, but not a nested structure.
fn bracketed(text: &str) -> Option<&str> {
    let close = [('[', ']'), ('{', '}'), ('(', ')')].into_iter().find(|(open, _)| text.starts_with(*open))?.1;
    let inside = &text[1..text.find(close)?];
    (!inside.contains(['"', ':', '{', '[', '(', '*', '\n']) && (close == ']' || !inside.contains(['=', ' '])))
        .then_some(inside)
}

/// Whether a quote that `rest` follows closes a string. In `password=";abc"` it does not.
fn ends_a_message(rest: &str) -> bool {
    let next = rest.trim_start_matches([',', ':', ';', ')', ']', '}', '>', '/']);
    follows_closing_quote(rest)
        && (!next.starts_with(char::is_alphabetic)
            || ["true", "false", "null"].iter().any(|word| next.starts_with(word)))
}

fn tells_of_failure(before: &str) -> bool {
    let clause = before.rsplit([':', '"', ',', '\n']).next().unwrap_or(before).to_ascii_lowercase();
    !clause.ends_with("with") && FAILURES.iter().any(|word| clause.contains(word))
}
