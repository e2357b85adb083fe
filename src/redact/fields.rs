//! Finds the value that belongs to a secret-like name, in any syntax, and tells it from the rest of an error message.

use std::ops::Range;

use super::names::{KEY_PURPOSES, Kind};
use super::shapes;
use super::syntax::{QUOTES, Word, bare, follows_closing_quote, quoted, rest_of_line};

/// Words that make what follows a colon the next part of an error.
const FAILURES: &[&str] =
    &["bad", "can't", "cannot", "could not", "couldn't", "error", "fail", "invalid", "missing", "unable", "wrong"];
/// Keys with these in their name look something up, so a UUID or a hash in one is no secret.
const LOOKUP_KEYS: &[&str] =
    &["cache", "dedup", "group", "idempoten", "lock", "object", "partition", "primary", "row", "snapshot"];
const AUTHORIZATION_SCHEMES: &[&str] = &["apikey", "basic", "bearer", "negotiate", "token"];

pub(super) fn find(word: Word, found: &mut Vec<Range<usize>>) {
    let Some(secret) = secret_named_by(word).map(|secret| word.at(secret)) else { return };
    // A change is printed as `password = "old" -> "new"`.
    let after = secret.after().trim_start_matches(QUOTES);
    let new = after.strip_prefix(" -> ").map(|rest| quoted(rest).unwrap_or_else(|| bare(rest)));
    found.push(secret.range());
    found.extend(
        new.filter(|new| !shapes::is_placeholder(new) && !new.starts_with('(')).map(|new| word.at(new).range()),
    );
}

fn secret_named_by(word: Word<'_>) -> Option<&str> {
    if word.ends_with_any(&["value"]) {
        value_of_pair(word).or_else(|| Field::new(word)?.secret())
    } else if let Some((name, value)) = word.text().split_once("....") {
        // HikariCP lines its settings up with dots.
        let value = Word { end: word.at(value.trim_start_matches('.')).start, ..word }.after();
        let (field, value) = (Field::new(word.at(name))?, quoted(value).unwrap_or_else(|| bare(value)));
        field.is_secret(value).then_some(value)
    } else if word.text() == "IDENTIFIED" || (word.text() == "identified" && word.before().contains("user ")) {
        // SQL: `IDENTIFIED BY 'x'` or `IDENTIFIED WITH plugin BY 'x'`.
        let by = [word.next(), word.next().next().next()].into_iter().find(|word| word.is_any(&["by"]))?;
        let is_quoted = by.after().trim_start().starts_with(QUOTES);
        let is_secret = |value: &&str| is_quoted || Kind::Password.is_secret_in_prose(value);
        by.next_argument().filter(is_secret).filter(|value| !shapes::is_placeholder(value))
    } else {
        Field::new(word)?.secret()
    }
}

/// A secret-like name.
#[derive(Clone, Copy)]
struct Field<'a> {
    name: Word<'a>,
    kind: Kind,
}

impl<'a> Field<'a> {
    fn new(name: Word<'a>) -> Option<Self> {
        let kind = match Kind::of(name.text()) {
            Some(Kind::Key)
                if name.is_any(&["key"]) && name.before().ends_with(' ') && name.previous().is_any(KEY_PURPOSES) =>
            {
                Kind::Token
            }

            // A parser's token.
            Some(Kind::Token) if name.previous().is_any(&["unexpected"]) => Kind::Key,
            Some(Kind::Secret) if is_in_query(name) => Kind::Password,
            Some(Kind::Key) if is_in_query(name) && name.ends_with_any(&["sig", "signature", "credential"]) => {
                Kind::Token
            }
            Some(kind) => kind,
            // InfluxDB's `u=name&p=password`, and OAuth's `code`.
            None if name.is_any(&["p"]) && is_in_query(name) && name.previous().previous().is_any(&["u"]) => {
                Kind::Password
            }
            None if name.is_any(&["p", "code"]) && is_in_query(name) => Kind::Key,
            None => return None,
        };
        Some(Self { name, kind })
    }

    fn secret(self) -> Option<&'a str> {
        let after = self.name.after();
        if let Some((separator, rest)) = separator(after) {
            self.assigned(separator, rest)
        } else if self.is_tag() {
            element_text(after).filter(|value| self.is_secret(value))
        } else if after.starts_with('(') {
            quoted(after).filter(|value| self.kind.is_secret_in_prose(value))
        } else if let Some(rest) = after.strip_prefix(',')
            && self.name.before().ends_with('{')
        {
            // Erlang: `{password,<<"x">>}`.
            quoted(rest.trim_start()).filter(|value| self.is_secret(value))
        } else {
            self.listed().or_else(|| self.announced())
        }
    }

    /// `<password>` or `<wsse:Password Type="...">`.
    fn is_tag(self) -> bool {
        let before = self.name.before();
        let before = if before.ends_with(':') { self.name.previous().before() } else { before };
        before.ends_with('<') && self.name.after().starts_with(['>', ' '])
    }

    fn is_secret(self, value: &str) -> bool {
        let name = self.name.text();
        let is_credential = match self.kind {
            // `oidc.secret` is a setting, so one word is its value. Names of Secrets are seldom one word.
            Kind::Secret => name.contains(['.', '_']) && !value.contains(['-', '/']) && !name.contains("tls"),
            // Elsewhere a UUID under a `key` is a UID.
            Kind::Key => {
                let is_qualified = name.len() > 3
                    && self.name.ends_with_any(&["key"])
                    && !LOOKUP_KEYS.iter().any(|known| name.to_ascii_lowercase().contains(known));
                let is_for_a_service = is_qualified || shapes::is_variable_name(name) || is_in_query(self.name);
                is_for_a_service
                    && value.len() >= 32
                    && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
                    || self.name.ends_with_any(&["auth", "credentials", "creds"])
                        && value.split(':').any(shapes::is_like_a_password)
            }
            Kind::Password | Kind::Token => false,
        };
        self.kind.is_secret(value) || (is_credential && !shapes::is_placeholder(value))
    }

    /// `name=value`, `name: value`, `"name" => "value"` and the like.
    fn assigned(self, separator: &str, after: &'a str) -> Option<&'a str> {
        let (name, is_colon) = (self.name, separator == ":");
        let is_name_quoted = name.after().starts_with(QUOTES);
        // The end of a path, an image, an ARN or `system:serviceaccount:...`.
        let is_in_path = is_colon && name.before().ends_with(['/', ':']) && !is_name_quoted;
        let rest = after.trim_start_matches([' ', '\t']);
        let is_spaced = rest.len() < after.len();
        // In `msg="no password: " user=ana`, the quote ends the message.
        let is_empty = !is_name_quoted
            && rest.strip_prefix(QUOTES).is_some_and(follows_closing_quote)
            && !rest[1..].starts_with('/');
        if is_in_path || is_empty || (is_spaced && separator == "=" && !name.after().starts_with([' ', '"', '\'', ']']))
        {
            return None;
        }
        let enclosed = quoted(rest).or_else(|| bracketed(rest));
        if enclosed.is_some_and(|value| name.at(value).is_key()) {
            return None;
        }
        if name.ends_with_any(&["authorization"]) {
            return authorization(name.at(enclosed.unwrap_or_else(|| rest_of_line(rest))));
        }
        if name.is_any(&["cookie", "set-cookie", "http_cookie"])
            && let Some(cookies) = cookies(enclosed.unwrap_or(rest))
        {
            return Some(cookies);
        }
        if let Some(value) = enclosed {
            // `volume "db-password": "reason"` and `Get "https://host/token": "reason"` are no fields.
            let is_field = !is_name_quoted || !name.before().ends_with('/');
            return Some(value).filter(|value| is_field && self.is_secret(value));
        }
        let word = bare(rest);
        let word = if is_in_query(name) { word.split(['&', '#']).next()? } else { word };
        let is_structure = word.starts_with(['{', '['])
            || word.contains("map[")
            || (is_colon && (word.starts_with('&') || word.contains('{')));
        if matches!(word, "|" | "|-" | ">" | ">-") {
            let line = rest[word.len()..].strip_prefix('\n')?.trim_start();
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
        let starts_line =
            before.is_empty() || before.ends_with('\n') || before.ends_with(":\"") || before.ends_with(": \"");
        let line = rest_of_line(rest);
        // Go prints an empty field as `Password: Port:5432`.
        let is_next_field = word.split_once([':', '=']).is_some_and(|(name, value)| {
            name.bytes().all(|byte| byte.is_ascii_alphabetic()) && !value.trim_matches('=').is_empty()
        });
        if self.kind == Kind::Key || self.kind.is_secret_in_prose(word) && !(starts_line && self.kind == Kind::Password)
        {
            Some(word)
        } else if rest[word.len()..].starts_with(':') || (is_next_field && line != word) {
            None
        } else if starts_line && (line == word || (self.kind == Kind::Password && !line.contains([':', '=']))) {
            Some(line)
        } else {
            let is_setting = self.name.text().contains(['_', '-', '.']) && line == word && self.kind != Kind::Secret;
            let is_field = before.ends_with(['{', ',', '\'', '"', '(']) && !rest[word.len()..].starts_with(' ');
            let is_value = self.kind == Kind::Password
                && (line == word || before.ends_with("with") || word.contains(|c: char| c.is_ascii_digit()))
                || is_setting
                || is_field;
            (is_value && !tells_of_failure(before) || self.kind.is_secret_in_prose(word)).then_some(word)
        }
    }

    /// `The password for the admin user is: x`, or `SET PASSWORD FOR ana = 'x'`.
    fn announced(self) -> Option<&'a str> {
        const LONGEST_CLAUSE: usize = 60;
        let after = self.name.after();
        if !after.starts_with(' ')
            || self.kind == Kind::Key
            || !self.name.next().is_any(&["for", "is", "of", "provided", "to", "used"])
        {
            return None;
        }
        let end = after.bytes().take(LONGEST_CLAUSE).position(|byte| b":=,;\n\"".contains(&byte))?;
        let rest = after[end..].strip_prefix([':', '='])?.strip_prefix(' ')?;
        let value = quoted(rest).unwrap_or_else(|| bare(rest));
        let kind = if self.kind == Kind::Password { Kind::Password } else { Kind::Key };
        (kind.is_secret_in_prose(value) && !self.name.at(value).after().starts_with(':')).then_some(value)
    }

    /// Whether the name is a flag or a line of a configuration file, so that the next word is surely its value.
    fn is_option(self, next: &'a str) -> bool {
        let name = self.name;
        let is_last = rest_of_line(name.at(next).after()).is_empty();
        let is_setting = self.kind == Kind::Password && name.text().contains('_') && is_last;
        let is_netrc = name.text() == "password"
            && name.previous().previous().text() == "login"
            && name.before().contains("machine ");
        let is_set = name.text().contains(['_', '.']) && name.previous().is_any(&["set", "setenv", "env"]) && is_last;
        name.text().starts_with('-')
            || name.is_any(&["requirepass", "masterauth", "rootpw", "bindpw"])
            || is_setting
            || is_netrc
            || is_set
            || matches!(next, "-v" | "--value") && self.kind == Kind::Password
    }

    /// The value is the next argument, the next item of a list, or a later word of a sentence.
    fn listed(self) -> Option<&'a str> {
        let (name, text) = (self.name, self.name.text());
        let value = name.next_argument()?;
        if self.is_option(value) {
            let value = if matches!(value, "-v" | "--value") { name.at(value).next_argument()? } else { value };
            let is_word = value.len() < 4 && value.bytes().all(|byte| byte.is_ascii_lowercase());
            return Some(value).filter(|value| {
                !is_word && !value.starts_with('-') && !text.starts_with("--no-") && self.is_secret(value)
            });
        }
        if name.before().ends_with('/') || text.ends_with('.') {
            return None;
        }
        // Redis: `AUTH password` or `AUTH user password`.
        let kind = if text == "AUTH" { Kind::Password } else { self.kind };
        let is_in_sentence = name.after().starts_with(' ');
        let mut value = name.at(value);
        while is_in_sentence
            && value.is_any(&["is", "was", "to", "set", "now", "value"])
            && value.after().starts_with(' ')
            && value.start < name.end + 16
        {
            value = name.at(value.next_argument()?);
        }
        let is_quoted_password = is_in_sentence
            && name.is_any(&["password", "passphrase"])
            && value.before().ends_with(QUOTES)
            && !follows_closing_quote(value.text());
        Some(value.text())
            .filter(|value| if is_quoted_password { kind.is_secret(value) } else { kind.is_secret_in_prose(value) })
    }
}

fn is_in_query(name: Word) -> bool {
    name.after().starts_with('=') && (name.before().ends_with(['?', '&']) || name.before().ends_with("&amp;"))
}

/// The sign between a name and its value, and what follows it.
fn separator(after_name: &str) -> Option<(&'static str, &str)> {
    let rest = after_name.strip_prefix(QUOTES).unwrap_or(after_name);
    let rest = rest
        .strip_prefix(']')
        .or(rest.strip_prefix(')').filter(|rest| rest.starts_with('=')))
        .unwrap_or(rest)
        .trim_start_matches(' ');
    let sign = ["=>", ":=", "->", "==", "::", "=", ":"].into_iter().find(|sign| rest.starts_with(sign))?;
    (!["==", "::"].contains(&sign)).then(|| (sign, &rest[sign.len()..]))
}

/// Go's `[value]`, ODBC's `{value}` or PostgreSQL's `(value)`, but not a nested structure.
fn bracketed(text: &str) -> Option<&str> {
    let close = [('[', ']'), ('{', '}'), ('(', ')')].into_iter().find(|(open, _)| text.starts_with(*open))?.1;
    let inside = &text[1..text.find(close)?];
    (!inside.contains(['"', ':', '{', '[', '(', '*', '\n']) && (close == ']' || !inside.contains(['=', ' '])))
        .then_some(inside)
}

/// What follows an XML tag's name.
fn element_text(after_name: &str) -> Option<&str> {
    let (_, text) = after_name
        .split_once('>')
        .filter(|(attributes, _)| !attributes.ends_with('/') && !attributes.contains([',', '<']))?;
    let text = &text[..text.find("</")?];
    let text = text.strip_prefix("<![CDATA[").and_then(|data| data.strip_suffix("]]>")).unwrap_or(text);
    (!text.contains(['<', '"'])).then(|| text.trim())
}

/// `{"name": "DB_PASSWORD", "value": "x"}`, in either order and in any syntax. `label` is the word `value`.
fn value_of_pair(label: Word<'_>) -> Option<&str> {
    let value = match separator(label.after()) {
        Some((_, rest)) => {
            let rest = rest.trim_start_matches(' ');
            quoted(rest).unwrap_or_else(|| bare(rest))
        }
        None if label.after().starts_with('>') => element_text(label.after())?,
        None => return None,
    };
    let is_name_label =
        |word: Word| word.ends_with_any(&["name", "key", "header", "parameter", "property", "variable"]);
    let is_same_item = |gap: Range<usize>| !label.whole[gap].contains(['}', '{', '-']);
    // XML has the name's closing tag in between.
    let earlier = Some(label.previous()).map(|word| if word.before().ends_with("</") { word.previous() } else { word });
    let earlier = earlier.filter(|name| is_name_label(name.previous()) && is_same_item(name.end..label.start));
    // The API server's `data[password]: Invalid value: "x"`.
    let is_credential = |path: &Word| matches!(Kind::of(path.text()), Some(Kind::Password | Kind::Token));
    let rejected = || label.before().ends_with(": Invalid ").then(|| label.previous().previous()).filter(is_credential);
    let later = || {
        let (value, next) = (label.at(value), label.at(value).next());
        (is_name_label(next) && is_same_item(value.end..next.end)).then(|| next.next())
    };
    Field::new(earlier.or_else(rejected).or_else(later)?)?.is_secret(value).then_some(value)
}

/// The credentials of an `Authorization` header, with or without a scheme before them.
fn authorization(header: Word<'_>) -> Option<&str> {
    let first = header.at(bare(header.text()));
    let second = header.text()[first.text().len()..].strip_prefix(' ').map_or(&header.text()[..0], bare);
    if first.is_any(AUTHORIZATION_SCHEMES) {
        return Some(second).filter(|second| !shapes::is_placeholder(second));
    }
    [second, first.text()].into_iter().find(|word| Kind::Token.is_secret_in_prose(word))
}

/// Everything after the first name in `name=value; name=value`.
fn cookies(header: &str) -> Option<&str> {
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

fn tells_of_failure(before: &str) -> bool {
    let clause = before.rsplit([':', '"', ',', '\n']).next().unwrap_or(before).to_ascii_lowercase();
    !clause.ends_with("with") && FAILURES.iter().any(|word| clause.contains(word))
}
