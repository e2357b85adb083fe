//! The table at the top of a report with several incidents.

use tabled::builder::Builder;
use tabled::settings::{Padding, Style};

use super::page::{DIM, GOOD, Page, severity_style};
use crate::model::report::Incident;
use crate::render::clock::{Clock, onset};
use crate::render::fit::{columns, cut_middle, wrap};
use crate::render::words;

const GAP: usize = 2;
/// Optional columns go before the title, or the subject, gets narrower than this.
const LEAST_TITLE: usize = 22;
const LEAST_AFFECTS: usize = 18;
const MOST_AFFECTS: usize = 44;
/// What the two need together before the confidence gets a column, since the details give it too.
const ROOMY: usize = 72;

struct Column {
    heading: &'static str,
    cells: Vec<String>,
}

impl Column {
    fn new(heading: &'static str, incidents: &[&Incident], cell: impl Fn(&Incident) -> String) -> Self {
        Self { heading, cells: incidents.iter().map(|incident| cell(incident)).collect() }
    }

    /// With the gap before it; nothing if it is empty.
    fn width(&self) -> usize {
        let widest = self.cells.iter().map(|cell| columns(cell)).max().unwrap_or(0);
        if widest == 0 { 0 } else { widest.max(self.heading.len()) + GAP }
    }

    /// Takes its width from `spare`, or becomes empty if that would leave less than `reserve`.
    fn claim(mut self, spare: &mut usize, reserve: usize) -> Self {
        match spare.checked_sub(self.width()).filter(|left| *left >= reserve) {
            Some(left) => *spare = left,
            None => self.cells.clear(),
        }
        self
    }
}

pub(super) fn write(page: &mut Page, incidents: &[&Incident], clock: Clock) {
    if incidents.is_empty() {
        return;
    }
    let rank = Column { heading: "#", cells: (1..=incidents.len()).map(|rank| rank.to_string()).collect() };
    let severity = Column::new("Severity", incidents, |i| match i.is_open() {
        true => page.paint(severity_style(i.severity), &i.severity.to_string()),
        false => page.paint(GOOD, "recovered"),
    });
    let mut spare = (page.width + GAP).saturating_sub(rank.width() + severity.width());
    let full_title = Column::new("Incident", incidents, |i| i.title.clone()).width();
    let full_affects = Column::new("Affects", incidents, |i| affects(i, usize::MAX)).width().min(MOST_AFFECTS);
    let (least_title, least_affects) = (full_title.min(LEAST_TITLE), full_affects.min(LEAST_AFFECTS));

    let change = Column::new("Change", incidents, |i| i.change.map(words::change).unwrap_or_default().to_owned())
        .claim(&mut spare, least_title.min(LEAST_AFFECTS));
    let since = |i: &Incident| onset(i).map(|time| clock.bare(time, &i.time_assumed)).unwrap_or_default();
    let since = Column::new("Since", incidents, since).claim(&mut spare, least_title + least_affects);
    let confidence = Column::new("Confidence", incidents, |i| words::confidence(i.confidence).to_owned())
        .claim(&mut spare, (full_title + full_affects).min(ROOMY));

    // A title can wrap and a name cannot, so the name gets half, or more if it would be cut.
    let bare_name = |i: &Incident| i.subjects.first().map(|first| first.name.clone()).unwrap_or_default();
    let wanted = Column::new("Affects", incidents, bare_name).width().min(MOST_AFFECTS).max(spare / 2);
    let affects_room = if spare < least_title + least_affects {
        0
    } else {
        full_affects.min(spare.saturating_sub(full_title).max(wanted.min(spare - least_title)))
    };
    let affects = Column::new("Affects", incidents, |i| affects(i, affects_room.saturating_sub(GAP)));
    let title_room = spare.saturating_sub(affects.width() + GAP);
    let title = Column::new("Incident", incidents, |i| wrap(&i.title, title_room).join("\n"));

    let mut builder = Builder::new();
    for column in [rank, severity, confidence, change, title, affects, since] {
        if column.width() > 0 {
            builder.push_column([page.paint(DIM, column.heading)].into_iter().chain(column.cells));
        }
    }
    let mut table = builder.build();
    table.with(Style::empty()).with(Padding::new(0, GAP, 0, 0));
    page.gap();
    table.to_string().lines().for_each(|line| page.line(line));
}

/// The first subject and a count of the rest. To fit, it loses its kind, then its namespace, then its middle.
fn affects(incident: &Incident, width: usize) -> String {
    let Some(first) = incident.subjects.first().filter(|_| width > 0) else { return String::new() };
    let more = match words::more_subjects(incident, 1) {
        0 => String::new(),
        more => format!(" +{more}"),
    };
    let spellings = [words::subject(first), words::qualified(first)].map(|name| name + &more);
    let shortest = || cut_middle(&format!("{}{more}", first.name), width);
    spellings.into_iter().find(|cell| columns(cell) <= width).unwrap_or_else(shortest)
}
