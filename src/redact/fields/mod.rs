//! Finds the value that belongs to a secret-like name, in any syntax, and tells it from the rest of an error message.

mod assignments;
mod headers;
mod pairs;
mod sentences;

use std::ops::Range;

use super::names::{KEY_PURPOSES, Kind};
use super::shapes;
use super::syntax::{QUOTES, Word, bare, quoted};

/// Keys with these in their name look something up, so a UUID or a hash in one is no secret.
const LOOKUP_KEYS: &[&str] =
    &["cache", "dedup", "group", "idempoten", "lock", "object", "partition", "primary", "row", "snapshot"];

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
        pairs::value_of_pair(word).or_else(|| Field::new(word)?.secret())
    } else if let Some((name, value)) = word.text().split_once("....") {
        // HikariCP lines its settings up with dots.
        let value = Word { end: word.at(value.trim_start_matches('.')).start, ..word }.after();
        let (field, value) = (Field::new(word.at(name))?, quoted(value).unwrap_or_else(|| bare(value)));
        field.is_secret(value).then_some(value)
    } else if word.text() == "IDENTIFIED" || (word.text() == "identified" && word.before().contains("user ")) {
        // Alembic's "revision identified by" is no SQL.
        sentences::identified_by(word)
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
        if let Some((separator, rest)) = assignments::separator(after) {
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
            Kind::Key if self.name.ends_with_any(&["auth", "credentials", "creds"]) => {
                value.split(':').any(shapes::is_like_a_password)
            }
            Kind::Key => shapes::is_long_hex(value) && self.is_key_to_a_service(),
            Kind::Password | Kind::Token => false,
        };
        // `secretKey: password` names an entry of a Secret.
        let is_entry =
            name == "secretKey" && Kind::of(value).is_some() && !value.contains(|c: char| c.is_ascii_digit());
        !is_entry && (self.kind.is_secret(value) || (is_credential && !shapes::is_placeholder(value)))
    }

    /// Under any other `key`, a UUID or a hash is the id of something.
    fn is_key_to_a_service(self) -> bool {
        let name = self.name.text();
        let is_lookup = LOOKUP_KEYS.iter().any(|known| name.to_ascii_lowercase().contains(known));
        let is_qualified = name.len() > "key".len() && self.name.ends_with_any(&["key"]);
        !is_lookup
            && (is_qualified
                || self.name.is_any(&["signature", "hmac"])
                || shapes::is_variable_name(name)
                || is_in_query(self.name))
    }
}

fn is_in_query(name: Word) -> bool {
    name.after().starts_with('=') && (name.before().ends_with(['?', '&']) || name.before().ends_with("&amp;"))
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
