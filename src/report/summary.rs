//! The one sentence about an incident, and the values that fill it.

use super::remediation::Lists;
use crate::matching::Values;
use crate::signature::template::Listing;

/// Sets of values that one incident is worded from.
pub(super) const MOST_ROWS: usize = 60;

/// Every distinct value of each name.
pub(super) fn lists(rows: &[Values]) -> Lists {
    let mut lists = Lists::new();
    for (name, value) in rows.iter().flat_map(Values::iter) {
        let list = lists.entry(name.to_owned()).or_default();
        if !list.iter().any(|known| known == value) {
            list.push(value.to_owned());
        }
    }
    lists
}

/// Past `MOST_ROWS`, the count of a list is only a lower bound.
pub(super) fn listing(rows: &[Values]) -> Listing {
    Listing { is_partial: rows.len() >= MOST_ROWS, ..Listing::default() }
}

/// Names only the first of several values before it cuts the sentence to `room` characters.
pub(super) fn sentence(template: &str, lists: &Lists, listing: Listing, room: usize) -> String {
    let fill = |listing: Listing| listing.prose(template, |name| lists.get(name).map_or(&[], Vec::as_slice));
    let sentence = Some(fill(listing)).filter(|sentence| sentence.chars().count() < room);
    let sentence = sentence.unwrap_or_else(|| fill(Listing { most: 1, ..listing }));
    let mut sentence = shortened(sentence.trim_end_matches('.'), room.saturating_sub(1));
    // A name keeps its case, but a sentence that starts with a default gets its capital.
    if template.starts_with(['{', '[']) && ["a ", "an ", "the "].iter().any(|article| sentence.starts_with(article)) {
        sentence[..1].make_ascii_uppercase();
    }
    if sentence.ends_with('…') { sentence } else { sentence + "." }
}

pub(super) fn shortened(text: &str, most: usize) -> String {
    if text.chars().count() <= most {
        text.to_owned()
    } else {
        text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
    }
}
