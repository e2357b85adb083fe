//! Markdown code fences, which in chat often share a line with the text.

use super::NumberedLine;
use crate::logs::line::Decoded;

const FENCE: &str = "```";

/// Whether a line is only a fence, with or without a language.
pub(crate) fn is_fence(text: &str) -> bool {
    text.trim().strip_prefix(FENCE).is_some_and(|rest| is_language(rest.trim_start_matches(['`', ' '])))
}

fn is_language(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"+-_".contains(&byte))
}

/// The stretches between fences. Each fence becomes a stretch of its own.
pub(super) fn split(lines: &[NumberedLine]) -> Vec<Vec<NumberedLine>> {
    let (mut stretches, mut stretch, mut is_open) = (Vec::new(), Vec::new(), false);
    for line in lines {
        let part = |text: &str| NumberedLine { text: text.to_owned(), number: line.number };
        let text = with_markdown_fences(&line.text);
        let (mut rest, mut has_fence) = (text.as_str(), false);
        while let Some((before, after)) = rest.split_once(FENCE) {
            let after = after.trim_start_matches('`');
            let is_first = before.trim_matches([' ', '\t', '>']).is_empty();
            // A log may quote Markdown in a message.
            if !is_open && !is_first && Decoded::of(before).is_log_line() {
                break;
            }
            stretch.extend((!is_first).then(|| part(before)));
            stretches.extend([std::mem::take(&mut stretch), vec![part(FENCE)]]);
            (is_open, has_fence) = (!is_open, true);
            rest = if is_language(after.trim()) { "" } else { after };
        }
        if !has_fence || !rest.is_empty() {
            stretch.push(part(without_backticks(rest)));
        }
    }
    stretches.push(stretch);
    stretches
}

/// Rewrites the marks that HTML and Jira put around a block, at the start or the end of a line.
fn with_markdown_fences(text: &str) -> String {
    let opened = ["<pre><code>", "<pre>", "{code}", "{noformat}"].iter().find_map(|mark| text.strip_prefix(mark));
    let text = opened.map_or_else(|| text.to_owned(), |rest| format!("{FENCE}{rest}"));
    let closed = ["</code></pre>", "</pre>", "{code}", "{noformat}"].iter().find_map(|mark| text.strip_suffix(mark));
    // A log may quote a page whose block opens in the middle of the line.
    closed.filter(|rest| !rest.contains("<pre")).map(|rest| format!("{rest}{FENCE}")).unwrap_or(text)
}

/// A whole line of inline code.
fn without_backticks(text: &str) -> &str {
    let inside = text.strip_prefix('`').and_then(|text| text.strip_suffix('`'));
    inside.filter(|inside| !inside.contains('`')).unwrap_or(text)
}
