//! Masks secrets, and optionally gives addresses and hosts stable aliases.
//!
//! Secrets are found by structure: a telling name beside a value (`fields`), a place in a URL (`urls`) or a command
//! (`commands`), a block that holds nothing else (`blocks`), or randomness (`random`). Escaped text is decoded and
//! searched again (`escapes`), so none of those needs to know about escapes.

mod aliases;
mod blocks;
mod commands;
mod escapes;
mod fields;
mod names;
mod random;
pub(crate) mod settings;
mod shapes;
mod syntax;
#[cfg(test)]
mod tests;
mod urls;

use std::borrow::Cow;
use std::ops::Range;

use names::Kind;
use syntax::Word;

/// What stands for a secret.
pub(crate) const MASK: &str = "[REDACTED]";
/// One replacement can uncover another, so passes repeat until nothing changes.
const MAX_PASSES: usize = 6;
/// JSON in a message in a JSON log line in a store's reply is four deep.
const MAX_ESCAPE_DEPTH: usize = 6;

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

    /// Masks what is a secret only with the lines around it, such as a private key. Every line keeps its place, and
    /// still needs [`Self::text`].
    pub fn blocks<'a>(&self, lines: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
        let text = lines.clone().collect::<Vec<_>>().join("\n");
        let mut secrets = if self.mask_secrets { find(&text, MAX_ESCAPE_DEPTH) } else { Vec::new() };
        secrets.retain(|secret| !secret.is_empty() && !text[secret.start..].starts_with(MASK));
        secrets.sort_by_key(|secret| secret.start);
        let (mut start, mut rest) = (0, &secrets[..]);
        let mask_line = |line: &str| {
            let (from, to) = (start, start + line.len());
            start = to + 1;
            rest = &rest[rest.iter().take_while(|secret| secret.end <= from).count()..];
            let here = rest.iter().take_while(|secret| secret.start < to).filter(|secret| secret.end > from);
            let parts = here.map(|secret| secret.start.max(from) - from..secret.end.min(to) - from);
            let edits = parts.filter(|part| !part.is_empty()).map(|part| (part.clone(), mask_for(line, part)));
            replace(line, edits.collect()).unwrap_or_else(|| line.to_owned())
        };
        lines.map(mask_line).collect()
    }

    /// A captured value, whose name may say what it is (`group`, `node`, `password`). For a subject, pass its kind.
    pub fn value<'a>(&self, name: &str, value: &'a str) -> Cow<'a, str> {
        // These capture the name of a Secret or of one of its entries.
        let is_reference = ["secret", "key", "secret_key"].iter().any(|known| name.eq_ignore_ascii_case(known));
        if self.mask_secrets && !is_reference && Kind::of(name).is_some_and(|kind| kind.is_secret(value)) {
            return Cow::Borrowed(MASK);
        }
        if self.anonymize
            && name.eq_ignore_ascii_case("node")
            && let Some(alias) = aliases::node(value)
        {
            return Cow::Owned(alias);
        }
        let is_identifier = names::labels_an_identifier(name) && value.bytes().all(syntax::is_word_byte);
        let (mask_secrets, anonymize) =
            (self.mask_secrets && !is_identifier, self.anonymize && !aliases::names_an_api(name));
        Self { mask_secrets, anonymize }.text(value)
    }
}

/// `None` if there is nothing to mask.
fn mask(text: &str) -> Option<String> {
    let mut secrets = find(text, MAX_ESCAPE_DEPTH);
    secrets.retain(|secret| !secret.is_empty() && !text[secret.start..].starts_with(MASK));
    secrets.sort_by_key(|secret| secret.start);
    replace(text, secrets.into_iter().map(|secret| (secret.clone(), mask_for(text, secret))).collect())
}

/// A JSON number becomes a string, quoted as its name is, so that the document still parses.
fn mask_for(text: &str, secret: Range<usize>) -> Cow<'static, str> {
    let name = text[..secret.start].trim_end_matches(' ').strip_suffix("\":");
    match name.filter(|_| shapes::is_number(&text[secret])) {
        Some(name) => {
            let escapes = &name[name.trim_end_matches('\\').len()..];
            format!("{escapes}\"{MASK}{escapes}\"").into()
        }
        None => MASK.into(),
    }
}

/// Where the secrets are, in any order. They may overlap.
fn find(text: &str, depth: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut searched = 0;
    if let Some(depth) = depth.checked_sub(1) {
        // Each string is searched by itself, so that no mask reaches past its closing quote.
        for string in escapes::escaped_strings(text) {
            find_unescaped(text, searched..string.range.start, depth, &mut found);
            found.extend(find(&string.text, depth).into_iter().map(|secret| string.locate(secret)));
            searched = string.range.end;
        }
    }
    find_unescaped(text, searched..text.len(), depth, &mut found);
    found
}

/// Searches from each word in `part`. What a word introduces may lie outside it.
fn find_unescaped(text: &str, part: Range<usize>, depth: usize, found: &mut Vec<Range<usize>>) {
    let mut masked_to = 0;
    for word in Word::all(text, part.clone()) {
        let known = found.len();
        if word.start >= masked_to {
            fields::find(word, found);
            found.extend(commands::secret_after_flag(word).or_else(|| commands::unmarked_password(word)));
            blocks::find(word, found);
            urls::find_in_webhook(word, found);
        }
        masked_to = found[known..].iter().fold(masked_to, |end, secret| end.max(secret.end));
    }
    urls::find_user_info(text, part.clone(), found);
    random::find(text, part.clone(), found);
    // These were searched as they stand too, since `password=a%20b` is one value.
    for word in escapes::percent_encoded_words(text, part).filter(|_| depth > 0) {
        found.extend(find(&word.text, depth - 1).into_iter().map(|secret| word.locate(secret)));
    }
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
