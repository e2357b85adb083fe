//! Tells tables from other text by their looks alone.

pub(super) fn word_starts(text: &str) -> impl Iterator<Item = usize> {
    text.as_bytes().windows(2).enumerate().filter(|(_, pair)| pair[0] == b' ' && pair[1] != b' ').map(|(at, _)| at + 1)
}

/// Whether two lines have words in the same first columns.
pub(super) fn are_rows_of_a_table(line: &str, next: &str) -> bool {
    let columns = |text| word_starts(text).take(3).collect::<Vec<_>>();
    columns(line).len() == 3 && columns(line) == columns(next)
}

pub(super) fn has_columns(text: &str) -> bool {
    text.trim().split("  ").filter(|cell| !cell.is_empty()).count() >= 3
}

pub(super) fn is_table_header(text: &str) -> bool {
    is_capitals(text) && has_columns(text)
}

pub(super) fn is_capitals(text: &str) -> bool {
    text.contains(char::is_uppercase) && text.chars().all(|c| c.is_ascii_uppercase() || " -_()%/".contains(c))
}
