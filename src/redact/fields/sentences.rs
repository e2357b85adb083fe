//! A name with no sign after it: a flag, an item of a list, or a word of a sentence.

use super::Field;
use crate::redact::names::Kind;
use crate::redact::shapes;
use crate::redact::syntax::{QUOTES, Word, bare, follows_closing_quote, quoted, rest_of_line};

impl<'a> Field<'a> {
    /// The value is the next argument, the next item of a list, or a later word of a sentence.
    pub(super) fn listed(self) -> Option<&'a str> {
        let (name, text) = (self.name, self.name.text());
        let value = name.next_argument()?;
        if self.is_option(value) {
            let value = if matches!(value, "-v" | "--value") { name.at(value).next_argument()? } else { value };
            let is_word = value.len() < 4 && value.bytes().all(|byte| byte.is_ascii_lowercase());
            return Some(value).filter(|value| {
                !is_word && !value.starts_with(['-', '(']) && !text.starts_with("--no-") && self.is_secret(value)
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
        let is_pair = name.before().trim_end_matches(QUOTES).trim_end_matches('b').ends_with('(')
            && value.after().trim_start_matches(QUOTES).starts_with(')')
            && !is_in_sentence
            && Kind::of(value.text()).is_none();
        let is_header = text == "Bearer"
            && (name.start == 0 || name.before().ends_with(QUOTES))
            && rest_of_line(value.after()).is_empty();
        let is_quoted_password = is_in_sentence
            && name.is_any(&["password", "passphrase"])
            && value.before().ends_with(QUOTES)
            && !follows_closing_quote(value.text());
        Some(value.text()).filter(|value| {
            if is_pair || is_header || is_quoted_password {
                kind.is_secret(value)
            } else {
                kind.is_secret_in_prose(value)
            }
        })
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

    /// `The password for the admin user is: x`, or `SET PASSWORD FOR ana = 'x'`.
    pub(super) fn announced(self) -> Option<&'a str> {
        const LONGEST_CLAUSE: usize = 60;
        let after = self.name.after();
        if !after.starts_with(' ')
            || self.kind == Kind::Key
            || !self.name.next().is_any(&["for", "is", "of", "provided", "to", "used"])
        {
            return None;
        }
        let mut clause = after.char_indices().take(LONGEST_CLAUSE).take_while(|(_, c)| !",;\n\"".contains(*c));
        let rest = clause
            .find_map(|(at, _)| [": ", "= ", " is ", " was "].iter().find_map(|sign| after[at..].strip_prefix(sign)))?;
        let value = quoted(rest).unwrap_or_else(|| bare(rest));
        let kind = if self.kind == Kind::Password { Kind::Password } else { Kind::Key };
        (kind.is_secret_in_prose(value) && !self.name.at(value).after().starts_with(':')).then_some(value)
    }
}

/// SQL's `IDENTIFIED BY 'x'` and `IDENTIFIED WITH plugin BY 'x'`.
pub(super) fn identified_by(identified: Word<'_>) -> Option<&str> {
    let by = [identified.next(), identified.next().next().next()].into_iter().find(|word| word.is_any(&["by"]))?;
    let is_quoted = by.after().trim_start().starts_with(QUOTES);
    by.next_argument().filter(|value| {
        if is_quoted { !shapes::is_placeholder(value) } else { Kind::Password.is_secret_in_prose(value) }
    })
}
