//! HTML entities, from text that was copied out of a page's source, a ticket or a chat export.

use html_escape::decode_html_entities;

use super::NumberedLine;

/// Decodes the lines if they were escaped as a whole.
pub(super) fn decode(lines: &mut Vec<NumberedLine>) {
    if !is_escaped(lines) {
        return;
    }
    for line in std::mem::take(lines) {
        // `&#10;` is a newline.
        let text = decode_html_entities(&line.text);
        lines.extend(text.split('\n').map(|text| NumberedLine { text: text.to_owned(), number: line.number }));
    }
}

/// An escaper leaves no `<` or bare `&`, and treats each character the same way throughout. A log that only quotes some
/// HTML shows both spellings, and `&amp;` alone is common in the URLs of real logs.
fn is_escaped(lines: &[NumberedLine]) -> bool {
    let mut escaped = String::new();
    for after_ampersand in lines.iter().flat_map(|line| line.text.split('&').skip(1)) {
        let Some((name, _)) = after_ampersand.split_once(';') else { return false };
        let entity = format!("&{name};");
        match decode_html_entities(&entity) {
            same if same == entity => return false,
            character if character != "&" && !escaped.contains(&*character) => escaped.push_str(&character),
            _ => {}
        }
    }
    let holds = |text: &str| lines.iter().any(|line| line.text.trim_start_matches(['>', ' ']).contains(text));
    let has_both = |character: &str| escaped.contains(character) && holds(character);
    // Slack escapes only `<`, `>` and `&`. So does a program that logs a page of HTML, whose closing tags give it away.
    let quotes_markup = || holds("&lt;/") && holds("\"");
    !escaped.is_empty() && !holds("<") && ![">", "\"", "'"].into_iter().any(has_both) && !quotes_markup()
}
