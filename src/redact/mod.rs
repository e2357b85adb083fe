//! Masks secrets, and optionally gives addresses and hosts stable aliases.

mod aliases;
mod fields;
mod rules;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use rules::RULES;

/// What stands for a secret.
const MASK: &str = "[REDACTED]";
/// One replacement can uncover another, so passes repeat until nothing changes.
const MAX_PASSES: usize = 6;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Redactor {
    pub mask_secrets: bool,
    pub anonymize: bool,
}

impl Redactor {
    /// Applying it twice gives the same as once.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for _ in 0..MAX_PASSES {
            let masked = self.mask_secrets.then(|| mask(&text)).flatten();
            let changed = masked.or_else(|| self.anonymize.then(|| replace(&text, aliases::find(&text))).flatten());
            let Some(changed) = changed else { break };
            text = Cow::Owned(changed);
        }
        text
    }

    /// A captured value, whose name may say what it is (`group`, `node`, `password`). For a subject, pass its kind.
    pub fn value<'a>(&self, name: &str, value: &'a str) -> Cow<'a, str> {
        // A captured `secret`, `key` or `secret_key` is the name of a Secret or of one of its entries.
        let is_reference = ["secret", "key"].iter().any(|end| name.to_ascii_lowercase().ends_with(end))
            && !["client_secret", "api_key"].contains(&name);
        if self.mask_secrets && !is_reference && RULES.fields.is_secret(name, value) {
            return Cow::Borrowed(MASK);
        }
        if self.anonymize
            && name.eq_ignore_ascii_case("node")
            && let Some(alias) = aliases::node(value)
        {
            return Cow::Owned(alias);
        }
        Self { anonymize: self.anonymize && !aliases::names_an_api(name), ..*self }.text(value)
    }
}

/// `None` if there is nothing to mask.
fn mask(text: &str) -> Option<String> {
    let mut secrets = RULES.fields.find(text);
    let matches = RULES.called_for(text).flat_map(|rule| rule.find(text));
    secrets.extend(matches.filter(|found| !text.get(found.clone()).is_some_and(|value| RULES.fields.is_plain(value))));
    secrets.retain(|secret| !text.get(secret.start..).is_some_and(|rest| rest.starts_with(MASK)));
    secrets.sort_by_key(|secret| secret.start);
    replace(text, secrets.into_iter().map(|secret| (secret, MASK)).collect())
}

/// Applies edits that are sorted by their start. One that overlaps the one before it extends that one.
fn replace(text: &str, edits: Vec<(Range<usize>, impl AsRef<str>)>) -> Option<String> {
    if edits.is_empty() {
        return None;
    }
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, replacement) in edits {
        if range.start >= copied {
            result.push_str(text.get(copied..range.start).unwrap_or_default());
            result.push_str(replacement.as_ref());
        }
        copied = copied.max(range.end);
    }
    result.push_str(text.get(copied..).unwrap_or_default());
    Some(result)
}
