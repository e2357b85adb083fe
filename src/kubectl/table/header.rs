//! A table's header, and how it cuts rows into cells.

use crate::cluster::printed::Printed;
use crate::kubectl::text::word;

/// Titles that are several words long, for headers that have lost their alignment.
const LONG_TITLES: &[&str] = &[
    "NOMINATED NODE",
    "READINESS GATES",
    "NODE SELECTOR",
    "ACCESS MODES",
    "RECLAIM POLICY",
    "APP VERSION",
    "LAST SEEN",
    "FIRST SEEN",
    "LAST SCHEDULE",
    "SYNC STATUS",
    "HEALTH STATUS",
    "MIN AVAILABLE",
    "MAX UNAVAILABLE",
    "ALLOWED DISRUPTIONS",
    "CREATED AT",
];
/// Columns that hold free text.
const PROSE: &[&str] = &["MESSAGE", "DESCRIPTION", "ERROR", "REQUEST", "TARGETS", "OS-IMAGE", "STATUS"];
/// Columns that are blank when they have no value, in the order in which to assume so.
const MAY_BE_BLANK: &[&str] = &[
    "REASON",
    "ERROR",
    "VERSION",
    "VOLUME",
    "CAPACITY",
    "ACCESS MODES",
    "CLAIM",
    "STORAGECLASS",
    "ENDPOINTS",
    "ADDRESS",
    "HOSTNAMES",
];
const MOST_COLUMNS: usize = 40;

#[derive(Clone, Debug, Default)]
pub(in crate::kubectl) struct Header {
    /// Each title, and the character at which it starts.
    columns: Vec<(String, usize)>,
    aligned: bool,
}

/// The cells of one row, by title.
pub(in crate::kubectl) struct Row<'a> {
    header: &'a Header,
    cells: Vec<&'a str>,
}

impl Header {
    pub fn is_header(text: &str) -> bool {
        const FIRST: [&str; 9] = ["NAME", "NAMESPACE", "REVISION", "LAST", "TYPE", "TIME", "POD", "NODE", "REASON"];
        let (first, rest) = word(text);
        FIRST.contains(&first)
            && !rest.is_empty()
            && rest
                .bytes()
                .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b' ' | b'\t' | b'-' | b'_' | b'(' | b')' | b'.'))
    }

    pub fn new(line: &str) -> Self {
        let mut columns: Vec<(String, usize)> = Vec::new();
        let aligned = line.trim().contains("  ") || line.trim().contains('\t');
        let mut rest = line;
        while let (title, _) = word(rest)
            && !title.is_empty()
            && columns.len() < MOST_COLUMNS
        {
            let gap = rest.len() - rest.trim_ascii_start().len();
            match columns.last_mut() {
                Some((last, _))
                    if gap == 1
                        && rest.starts_with(' ')
                        && (aligned || LONG_TITLES.contains(&&*format!("{last} {title}"))) =>
                {
                    *last = format!("{last} {title}");
                }
                _ => columns.push((title.to_owned(), line.len() - rest.len() + gap)),
            }
            rest = word(rest).1;
        }
        Self { columns, aligned }
    }

    pub fn has(&self, title: &str) -> bool {
        self.position(title).is_some()
    }

    pub fn has_all(&self, titles: &[&str]) -> bool {
        titles.iter().all(|title| self.has(title))
    }

    fn position(&self, title: &str) -> Option<usize> {
        self.columns.iter().position(|(known, _)| known == title)
    }

    pub fn row<'a>(&'a self, line: &'a str) -> Option<Row<'a>> {
        let fits = |cells: &Vec<&str>| cells.len() == self.columns.len();
        let by_tabs = || Some(line.trim_start().split('\t').map(str::trim).collect()).filter(fits);
        let by_gaps = || Some(line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()).filter(fits);
        let cells = by_tabs().or_else(|| self.by_position(line)).or_else(by_gaps).or_else(|| self.by_words(line))?;
        Some(Row { header: self, cells })
    }

    fn by_position<'a>(&self, line: &'a str) -> Option<Vec<&'a str>> {
        let offset = |column: usize| line.char_indices().nth(column).map_or(line.len(), |(offset, _)| offset);
        let mut starts: Vec<usize> = self.columns.iter().skip(1).map(|(_, column)| offset(*column)).collect();
        if !self.aligned || starts.first() == Some(&line.len()) {
            return None;
        }
        starts.insert(0, 0);
        starts.push(line.len());
        let cells = starts.iter().zip(starts.iter().skip(1)).map(|(&start, &end)| {
            let cell = line.get(start..end)?;
            let starts_in_place = start == 0 || !cell.starts_with(' ') || cell.trim().is_empty();
            (starts_in_place && (end == line.len() || cell.ends_with("  "))).then(|| cell.trim())
        });
        cells.collect()
    }

    /// One word a cell, with the spare words going to the column that holds free text.
    fn by_words<'a>(&self, line: &'a str) -> Option<Vec<&'a str>> {
        let mut spans: Vec<(usize, usize)> = Vec::new();
        let mut rest = line;
        while let (text, after) = word(rest)
            && !text.is_empty()
        {
            let end = line.len() - after.len();
            match spans.last_mut() {
                Some(last) if text.starts_with('(') || text == "ago)" => last.1 = end,
                _ => spans.push((end - text.len(), end)),
            }
            rest = after;
        }
        if let Some(spare) = spans.len().checked_sub(self.columns.len()).filter(|spare| *spare > 0) {
            let column = PROSE.iter().find_map(|title| self.position(title))?;
            let end = spans.drain(column + 1..=column + spare).next_back()?.1;
            spans.get_mut(column)?.1 = end;
        }
        let missing = self.columns.len() - spans.len();
        let mut blank: Vec<usize> =
            MAY_BE_BLANK.iter().filter_map(|title| self.position(title)).take(missing).collect();
        blank.sort_unstable();
        if blank.len() < missing {
            return None;
        }
        blank.into_iter().for_each(|column| spans.insert(column.min(spans.len()), (0, 0)));
        spans.into_iter().map(|(start, end)| line.get(start..end)).collect()
    }
}

impl<'a> Row<'a> {
    pub fn printed(&self) -> Printed {
        let mut printed = Printed::default();
        self.header.columns.iter().zip(&self.cells).for_each(|((title, _), cell)| printed.push(title, cell));
        printed
    }

    /// `None` if the table has no such column.
    pub fn cell(&self, title: &str) -> Option<&'a str> {
        self.cells.get(self.header.position(title)?).copied()
    }

    /// The first of these cells that is not empty.
    pub fn text(&self, titles: &[&str]) -> &'a str {
        titles
            .iter()
            .filter_map(|title| self.cell(title))
            .find(|cell| !matches!(*cell, "" | "<none>"))
            .unwrap_or_default()
    }

    pub fn number(&self, title: &str) -> Option<u64> {
        self.cell(title)?.parse().ok()
    }
}
