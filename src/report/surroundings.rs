//! Decodes and masks the lines around a piece of evidence.

use super::Builder;
use super::summary::shortened;
use crate::evidence::{LINES_AROUND, Sample};
use crate::logs::line::{Decoded, unescape_into};

const LONGEST_LINE: usize = 300;

impl Builder<'_> {
    /// The lines before a line of a log, and those after it. An event or an object's field has none.
    pub(super) fn surroundings(&self, sample: &Sample) -> (Vec<String>, Vec<String>) {
        if !sample.is_line {
            return (Vec::new(), Vec::new());
        }
        // Another section of a transcript is another command's output, which may be a printed Secret.
        let section = |line| self.scanned.tally.logs.start_of(line);
        let lines = self.scanned.surroundings.lines(sample.at).filter(|(at, _)| section(*at) == section(sample.at));
        let (before, from_it): (Vec<_>, Vec<_>) = lines.partition(|(at, _)| *at < sample.at);
        let before = self.masked(before.into_iter().map(|(_, line)| line));
        let after = self.masked(from_it.into_iter().map(|(_, line)| line)).into_iter().skip(1);
        let before = before.iter().skip(before.len().saturating_sub(LINES_AROUND as usize)).cloned();
        let has_text = |line: &String| !line.trim_matches([' ', '…']).is_empty();
        (before.filter(has_text).collect(), after.filter(has_text).collect())
    }

    /// Without their headers, like evidence. They are masked together, as a secret may span lines.
    fn masked<'a>(&self, lines: impl Iterator<Item = &'a str>) -> Vec<String> {
        let message = |line: &str| {
            let mut message = String::new();
            unescape_into(&Decoded::of(line).text, &mut message);
            // Masked once while it has its own lines and columns.
            self.redact(&message).replace(['\n', '\t'], " ")
        };
        let text = lines.map(message).collect::<Vec<_>>().join("\n");
        self.redact(&text).split('\n').map(|line| shortened(line.trim_end(), LONGEST_LINE)).collect()
    }
}
