//! Finds the values of sensitive fields in any syntax, and tells them from the colons in error messages.

use std::ops::Range;

use serde::Deserialize;
use smallvec::SmallVec;

/// How far back a name, or the clause around it, is looked for. Keeps the work linear.
const LOOK_BACK: usize = 80;
const PUNCTUATION: [char; 5] = ['.', ',', ')', ':', ';'];

/// The word lists, which `rules.toml` explains.
#[derive(Deserialize)]
pub(super) struct Fields {
    passwords: Vec<String>,
    tokens: Vec<String>,
    secrets: Vec<String>,
    keys: Vec<String>,
    plain: Vec<String>,
    failures: Vec<String>,
    #[cfg(test)]
    pub masks: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Password,
    Token,
    Secret,
    Key,
}

/// The name before a `:` or `=`.
struct Name<'a> {
    text: &'a str,
    before: &'a str,
    quoted: bool,
}

impl Fields {
    /// Where the secrets are.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        for at in memchr::memchr2_iter(b':', b'=', text.as_bytes()) {
            if found.last().is_none_or(|last| last.end <= at) {
                found.extend(self.secret_after(text, at));
            }
        }
        found
    }

    /// Whether a value that is known to belong to this name is a secret.
    pub fn is_secret(&self, name: &str, value: &str) -> bool {
        self.class(name).is_some_and(|class| self.is_secret_of(class, value))
    }

    fn class(&self, name: &str) -> Option<Class> {
        let letters: SmallVec<[u8; LOOK_BACK]> =
            name.bytes().filter(u8::is_ascii_alphabetic).map(|byte| byte.to_ascii_lowercase()).collect();
        let ends_in = |words: &[String]| {
            words.iter().map(String::as_bytes).any(|word| word.last() == letters.last() && letters.ends_with(word))
        };
        let is_variable = name.contains('_') && !name.contains(|c: char| c.is_ascii_lowercase());
        if matches!(name, "PWD" | "OLDPWD") {
            None
        } else if ends_in(&self.passwords) || (is_variable && (name.ends_with("_PASS") || ends_in(&self.secrets))) {
            Some(Class::Password)
        } else if ends_in(&self.tokens) {
            Some(Class::Token)
        } else if ends_in(&self.secrets) {
            Some(Class::Secret)
        } else {
            ends_in(&self.keys).then_some(Class::Key)
        }
    }

    /// Whether a value is a word of a sentence, is masked already, or only says where the secret is.
    pub fn is_plain(&self, value: &str) -> bool {
        let word = value.trim_end_matches(PUNCTUATION);
        ["${", "$(", "{{", "(*", "/var/", "/etc/", "/run/"].iter().any(|start| value.starts_with(start))
            || value.strip_prefix('<').is_some_and(|rest| rest.chars().all(|c| c.is_lowercase() || "-_>".contains(c)))
            || !value.contains(char::is_alphanumeric)
            || self.plain.iter().any(|plain| word.eq_ignore_ascii_case(plain))
    }

    fn is_secret_of(&self, class: Class, value: &str) -> bool {
        if self.is_plain(value) {
            return false;
        }
        let word = value.trim_end_matches(PUNCTUATION);
        match class {
            Class::Password | Class::Token => true,
            Class::Secret => !is_object_name(word),
            Class::Key => looks_random(word),
        }
    }

    fn secret_after(&self, text: &str, separator: usize) -> Option<Range<usize>> {
        let (head, tail) = text.split_at_checked(separator)?;
        let name = name_ending(head)?;
        let class = self.class(name.text)?;
        let is_colon = tail.starts_with(':');
        // A path, an image or `system:serviceaccount:...`.
        if is_colon && name.before.ends_with(['/', ':']) {
            return None;
        }
        let after = tail.strip_prefix("=>").or(tail.strip_prefix(":=")).or(tail.get(1..))?;
        let rest = after.trim_start_matches([' ', '\t']);
        let spaced = rest.len() < after.len();
        let start = text.len() - rest.len();
        if let Some(inner) = enclosed(rest, !spaced) {
            return self.is_secret_of(class, rest.get(inner.clone())?).then(|| start + inner.start..start + inner.end);
        }
        if rest.starts_with(['{', '[', '=', '&']) || (spaced && !is_colon && !head.ends_with(' ')) {
            return None;
        }
        let word = bare_word(rest, is_colon, name.before.ends_with(['?', '&']));
        if !self.is_secret_of(class, word) {
            return None;
        }
        let digits = word.trim_end_matches(':');
        let is_number = digits.bytes().all(|byte| byte.is_ascii_digit());
        let starts_line = name.before.trim_end_matches([' ', '\t', '-']).chars().next_back().is_none_or(|c| c == '\n');
        let line = if starts_line { rest.lines().next().unwrap_or(rest).trim_end() } else { word };
        let length = match (is_colon, spaced) {
            (false, _) => Some(word.len()),
            (true, _) if name.quoted => (is_number || looks_generated(word)).then_some(word.len()),
            (true, false) => (!(is_number && digits.len() <= 5 && name.text.contains('-'))).then_some(word.len()),
            _ if word.ends_with(':') => None,
            _ if starts_line && (line == word || (class == Class::Password && !line.contains([':', '=']))) => {
                Some(line.len())
            }
            _ if class == Class::Password => {
                (!word.chars().all(char::is_alphabetic) || !self.tells_of_failure(name.before)).then_some(word.len())
            }
            _ => (looks_generated(word) || name.before.trim_end().ends_with(['{', ','])).then_some(word.len()),
        };
        length.map(|length| start..start + length)
    }

    fn tells_of_failure(&self, before: &str) -> bool {
        let clause = before.rsplit([':', '"', ',', '\n']).next().unwrap_or(before).to_ascii_lowercase();
        self.failures.iter().any(|word| clause.contains(word))
    }
}

fn name_ending(head: &str) -> Option<Name<'_>> {
    let head = (head.len().saturating_sub(LOOK_BACK)..head.len()).find_map(|start| head.get(start..))?;
    let unspaced = head.trim_end_matches(' ');
    let unquoted = unspaced.trim_end_matches(['"', '\'', '\\']);
    let before = unquoted.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'));
    let text = unquoted.get(before.len()..).filter(|text| !text.is_empty())?;
    Some(Name { text, before, quoted: unquoted.len() < unspaced.len() })
}

/// What is inside the quotes, escaped to any depth, that `text` starts with. An open quote runs to the line's end.
fn enclosed(text: &str, or_brackets: bool) -> Option<Range<usize>> {
    let unescaped = text.trim_start_matches('\\');
    let depth = text.len() - unescaped.len();
    let closing = match unescaped.bytes().next()? {
        quote @ (b'"' | b'\'' | b'`') => quote,
        b'[' if or_brackets => b']',
        _ => return None,
    };
    let start = depth + 1;
    let mut backslashes = 0;
    for (at, byte) in text.bytes().enumerate().skip(start) {
        if byte == closing && backslashes % (2 * start) == depth {
            return Some(start..at - depth);
        } else if byte == b'\n' {
            return Some(start..at);
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Some(start..text.len())
}

/// An unquoted value. Punctuation ends it only where the next field starts, since passwords hold punctuation too.
fn bare_word(text: &str, after_colon: bool, in_query: bool) -> &str {
    let starts_field = |rest: &str| {
        let after_name = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
        after_name.len() < rest.len() && after_name.starts_with(if after_colon { ':' } else { '=' })
    };
    let end = text.char_indices().find(|&(at, c)| match c {
        '"' | '\'' => true,
        '&' if in_query => true,
        ',' | ';' | '&' => text.get(at + 1..).is_some_and(starts_field),
        _ => c.is_whitespace(),
    });
    let word = end.and_then(|(at, _)| text.get(..at)).unwrap_or(text);
    word.trim_end_matches([',', ';', ')', '}', ']', '\\'])
}

/// `name` or `namespace/name`, unless digits are strewn through it as in a password.
fn is_object_name(value: &str) -> bool {
    let digit_runs = value.as_bytes().windows(2).filter(|pair| matches!(pair, [b'0'..=b'9', b'a'..=b'z'])).count();
    value.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'/'))
        && (value.contains(['-', '/']) || digit_runs < 2)
}

/// Not a word of a sentence.
fn looks_generated(word: &str) -> bool {
    word.len() >= 24 || (word.len() >= 6 && word.contains(|c: char| c.is_ascii_digit()))
}

/// Base64 or hexadecimal, but not a digest, container id or UID.
fn looks_random(word: &str) -> bool {
    let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
    let is_base64 = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte));
    let is_hex = word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    // `Kind/namespace/name` is mixed too, but has few capitals.
    let many_capitals = word.bytes().filter(u8::is_ascii_uppercase).count() * 5 >= word.len();
    (is_hex && (32..=40).contains(&word.len())) || (is_base64 && word.len() >= 16 && is_mixed && many_capitals)
}
