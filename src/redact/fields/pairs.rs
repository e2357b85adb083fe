//! A name and a value that are fields of their own, as in a pod's environment.

use std::ops::Range;

use super::assignments::separator;
use super::{Field, element_text};
use crate::redact::names::Kind;
use crate::redact::syntax::{Word, bare, quoted};

/// `{"name": "DB_PASSWORD", "value": "x"}`, in either order and in any syntax. `label` is the word `value`.
pub(super) fn value_of_pair(label: Word<'_>) -> Option<&str> {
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
    let is_patch_path = |name: Word| name.before().ends_with('/') && name.before().contains("\"path\"");
    // XML's closing tag, or a field such as `type`, may stand in between.
    let earlier = Some(label.previous()).map(|word| match word.previous() {
        name if word.before().ends_with("</") => name,
        field if field.is_any(&["type", "valuefrom"]) => field.previous(),
        _ => word,
    });
    let earlier = earlier
        .filter(|&name| (is_name_label(name.previous()) || is_patch_path(name)) && is_same_item(name.end..label.start));
    // The API server's `data[password]: Invalid value: "x"`.
    let is_credential = |path: &Word| matches!(Kind::of(path.text()), Some(Kind::Password | Kind::Token));
    let rejected = || label.before().ends_with(": Invalid ").then(|| label.previous().previous()).filter(is_credential);
    let later = || {
        let (value, next) = (label.at(value), label.at(value).next());
        (is_name_label(next) && is_same_item(value.end..next.end)).then(|| next.next())
    };
    Field::new(earlier.or_else(rejected).or_else(later)?)?.is_secret(value).then_some(value)
}
