//! Tells a mistyped name from a different one.

/// Kubernetes allows no longer name.
const LONGEST_NAME: usize = 253;
/// Shorter names are near too many others.
const SHORTEST_NAME: usize = 5;

/// Whether `name` is within so many edits of `other`. `web-v1` and `web-v2` are two things, not a slip.
pub(super) fn is_misspelt(name: &str, other: &str, edits: usize) -> bool {
    // The distance is slow to work out, and one edit adds or removes at most one letter.
    let letters = |text: &str| text.chars().fold(0_u64, |set, letter| set | 1 << (u32::from(letter) % 64));
    let may_be_near = || {
        let (ours, theirs) = (letters(name), letters(other));
        (ours & !theirs).count_ones().max((theirs & !ours).count_ones()) as usize <= edits
    };
    if !(SHORTEST_NAME..=LONGEST_NAME).contains(&name.len())
        || name.len().abs_diff(other.len()) > edits
        || (name != other && name.trim_end_matches(char::is_numeric) == other.trim_end_matches(char::is_numeric))
        || !may_be_near()
    {
        return false;
    }
    strsim::damerau_levenshtein(name, other) <= edits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_checks_rule_out_no_near_name() {
        let names = ["catalog", "katalog", "catlaog", "catalogue", "catalo", "atalo", "kotalog", "kotolok", "checkout"];
        for (name, other, edits) in names.iter().flat_map(|a| names.iter().flat_map(move |b| [(a, b, 1), (a, b, 2)])) {
            let is_near = strsim::damerau_levenshtein(name, other) <= edits;
            assert_eq!(is_misspelt(name, other, edits), is_near, "{name} {other} {edits}");
        }
    }
}
