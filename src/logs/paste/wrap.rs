//! Hard wrapping: a terminal or a mail program cut every long line at the same column, even in the middle of a word.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::columns::{are_rows_of_a_table, has_columns, is_capitals, is_table_header, word_starts};
use super::{NumberedLine, SignatureOf, margin};
use crate::logs::bytes::word;
use crate::logs::command::Command;
use crate::logs::continuation::is_known_continuation;
use crate::logs::line::{Decoded, guess_level};

const WIDTHS: RangeInclusive<usize> = 40..=400;
/// At these widths, a single line that seems to be cut is no accident.
const USUAL_WIDTHS: [usize; 4] = [80, 100, 120, 132];

fn width_of(text: &str) -> usize {
    text.chars().count()
}

/// The column at which the lines were wrapped, if they were.
pub(super) fn find_width(lines: &[NumberedLine], signature_of: SignatureOf<'_>) -> Option<usize> {
    let mut counts = BTreeMap::<usize, usize>::new();
    lines.iter().for_each(|line| *counts.entry(width_of(&line.text)).or_default() += 1);
    let widest = *counts.last_key_value()?.0;
    // Prose around the paste may be wider than the paste.
    let outnumbers_wider = |&(&width, &count): &(&usize, &usize)| {
        count > 2 * counts.range(width + 1..).map(|(_, count)| count).sum::<usize>()
    };
    let commonest = counts.range(WIDTHS).filter(outnumbers_wider).map(|(width, _)| *width);
    let mut candidates = commonest.map(|width| Wrapping::new(lines, width));
    if let Some(wrapping) = candidates.find(|wrapping| wrapping.is_evident(wrapping.width == widest)) {
        return Some(wrapping.width);
    }
    // If the only cut came after a space that was then trimmed, no line has the full width.
    let mut candidates = [widest, widest + 1].into_iter().filter(|width| WIDTHS.contains(width));
    candidates.find(|&width| Wrapping::new(lines, width).hides_a_signature(signature_of))
}

/// Whether a width that was found in earlier lines holds for these too.
pub(super) fn still_fits(lines: &[NumberedLine], width: usize) -> bool {
    let count = |order| lines.iter().filter(|line| width_of(&line.text).cmp(&width) == order).count();
    2 * count(Ordering::Greater) <= count(Ordering::Equal)
}

pub(super) fn join(lines: &[NumberedLine], width: usize) -> Vec<NumberedLine> {
    let wrapping = Wrapping::new(lines, width);
    let joined = |pieces: &[NumberedLine]| NumberedLine { text: wrapping.joined(pieces), number: pieces[0].number };
    wrapping.originals().into_iter().map(joined).collect()
}

/// Lines, on the assumption that they were wrapped at `width`.
struct Wrapping<'a> {
    lines: &'a [NumberedLine],
    width: usize,
    /// No line ends in a space, so a piece that did is now shorter than `width`.
    is_trimmed: bool,
    /// How the lines start that cannot be the rest of another.
    openings: BTreeSet<String>,
}

impl<'a> Wrapping<'a> {
    fn new(lines: &'a [NumberedLine], width: usize) -> Self {
        let after_short = lines.windows(2).filter(|pair| width_of(&pair[0].text) + 1 < width).map(|pair| &pair[1]);
        let openings = lines.first().into_iter().chain(after_short).filter_map(|line| opening(&line.text)).collect();
        Self { lines, width, is_trimmed: !lines.iter().any(|line| line.text.ends_with(' ')), openings }
    }

    /// Whether `next` is a line of its own, however long `line` is.
    fn is_break(&self, line: &str, next: &str) -> bool {
        // Ansible pads its headings with stars to the width of the terminal.
        let is_ruled = ["***", "===", "---", "###", "--+", "│", "─"].iter().any(|rule| line.ends_with(rule));
        let has_own_time = || Decoded::of(next).time.is_some() || guess_level(next).1.is_some();
        let is_indented_key = next.starts_with("  ") && word(next).0.ends_with(':');
        let is_whole_json = line.starts_with('{') && serde_json::from_str::<serde::de::IgnoredAny>(line).is_ok();
        next.is_empty()
            || is_whole_json
            || next.starts_with("panic: ")
            || is_indented_key
            || is_ruled
            || opening(next).is_some_and(|opening| self.openings.contains(&opening))
            || (margin::is_numbered(next) && self.lines.iter().take(3).any(|line| margin::is_numbered(&line.text)))
            || margin::after_clock(next)
                .is_some_and(|_| self.lines.iter().take(3).any(|line| margin::after_clock(&line.text).is_some()))
            || are_rows_of_a_table(line, next)
            || has_own_time()
    }

    /// Whether `next` starts as a line seldom does.
    fn seems_cut(&self, line: &str, next: &str) -> bool {
        let is_capitalised = matches!(next.as_bytes(), [b'A'..=b'Z', b'a'..=b'z', ..]);
        let is_indented = next.starts_with("  ") || next.starts_with('\t');
        let is_known =
            || Decoded::of(next).is_log_line() || Command::parse(next).is_some() || is_known_continuation(next);
        let is_column_layout = line.ends_with("  ") || (has_columns(line) && has_columns(next));
        let starts_anew = is_capitalised || is_indented || is_column_layout || self.is_break(line, next) || is_known();
        line.trim().contains(' ') && !starts_anew
    }

    /// Each line whose width is in `widths`, with the next.
    fn pairs(&self, widths: RangeInclusive<usize>) -> impl Iterator<Item = (&'a str, &'a str)> {
        let pairs = self.lines.windows(2).map(|pair| (pair[0].text.as_str(), pair[1].text.as_str()));
        pairs.filter(move |(line, _)| widths.contains(&width_of(line)))
    }

    /// Whether more lines seem to be cut at this column than chance, or wrapping between words, would give.
    fn is_evident(&self, is_widest: bool) -> bool {
        let full = || self.pairs(self.width..=self.width);
        let breaks = full().filter(|(line, next)| self.is_break(line, next)).count();
        let cuts: Vec<_> = full().filter(|(line, next)| self.seems_cut(line, next)).collect();
        let nearly = self.pairs(self.width - 8..=self.width - 2).filter(|(line, next)| self.seems_cut(line, next));
        let splits_header = self.pairs(0..=self.width).any(|(line, next)| is_table_header(line) && is_capitals(next));
        if (cuts.len() <= breaks + nearly.count()) && !(splits_header && is_widest) {
            return false;
        }
        // A message that repeats has the same length each time, so it counts once.
        let different =
            cuts.iter().map(|(line, _)| word_starts(line).collect::<Vec<_>>()).collect::<BTreeSet<_>>().len();
        let splits_quote =
            |(line, next): &(&str, &str)| [line, next].iter().all(|text| text.matches('"').count() % 2 == 1);
        let is_likely =
            different >= 2 || splits_header || USUAL_WIDTHS.contains(&self.width) || cuts.iter().any(splits_quote);
        different >= 3 || (is_widest && is_likely)
    }

    /// Whether joining gives a line that matches a signature which none of its pieces does.
    fn hides_a_signature(&self, signature_of: SignatureOf<'_>) -> bool {
        let originals = self.originals();
        originals
            .into_iter()
            .filter(|pieces| pieces.windows(2).any(|pair| self.seems_cut(&pair[0].text, &pair[1].text)))
            .any(|pieces| {
                let whole = signature_of(&self.joined(pieces));
                whole.is_some() && pieces.iter().all(|piece| signature_of(&piece.text) != whole)
            })
    }

    /// The pieces of each line.
    fn originals(&self) -> Vec<&'a [NumberedLine]> {
        let (mut originals, mut rest) = (Vec::new(), self.lines);
        // Trimming hides that a row was cut between two columns, but its header tells how far every row reaches.
        let mut last_column = 0;
        while let Some(first) = rest.first() {
            let is_header = is_table_header(&first.text);
            if is_header || !first.text.trim().contains("  ") {
                last_column = 0;
            }
            let continues = |(index, pair): &(usize, &[NumberedLine])| {
                let (line, next) = (pair[0].text.as_str(), pair[1].text.as_str());
                let is_full = (self.width - usize::from(self.is_trimmed)..=self.width).contains(&width_of(line));
                let is_in_row = (index + 1) * self.width <= last_column;
                width_of(line) <= self.width
                    && if is_header { is_capitals(next) } else { is_in_row || (is_full && !self.is_break(line, next)) }
            };
            let (pieces, after) = rest.split_at(1 + rest.windows(2).enumerate().take_while(continues).count());
            if is_header {
                last_column = self.joined(pieces).trim_end().rfind("  ").map_or(0, |gap| gap + 2);
            }
            originals.push(pieces);
            rest = after;
        }
        originals
    }

    /// Puts back the spaces that were trimmed from all but the last piece.
    fn joined(&self, pieces: &[NumberedLine]) -> String {
        let width = |index: usize| if index + 1 < pieces.len() { self.width } else { 0 };
        pieces.iter().enumerate().map(|(index, piece)| format!("{:1$}", piece.text, width(index))).collect()
    }
}

/// The first characters of a line that is not indented, with each number made `0`.
fn opening(text: &str) -> Option<String> {
    const LENGTH: usize = 8;
    let mut masked: Vec<_> = text.chars().take(4 * LENGTH).map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    masked.dedup_by(|later, earlier| (*later, *earlier) == ('0', '0'));
    Some(masked.get(..LENGTH).filter(|_| !text.starts_with(char::is_whitespace))?.iter().collect())
}
