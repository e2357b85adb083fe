//! Says which of the records that are read again belong to what was asked for.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::trace::{Records, Trace};
use crate::evidence::requests::{Counted, Requests};
use crate::evidence::{Class, Scanned, Template, Timeline};
use crate::logs::access;
use crate::model::report::Report;
use crate::model::{Location, Origin, Record, Timestamp};

/// Each rule gives a number: that of its trace, or 0 for an unexplained error.
#[derive(Default)]
pub(super) struct Picker {
    by_key: HashMap<u64, usize>,
    by_template: Vec<(TemplateRule, usize)>,
    by_request: Vec<(Counted, usize)>,
    /// `None` if the records may be in any source.
    pub sources: Option<BTreeSet<u32>>,
}

struct TemplateRule {
    template: String,
    /// Narrower templates, whose lines are counted apart.
    except: Vec<String>,
    is_warning: bool,
    log: Option<(Location, Arc<Origin>)>,
    between: Option<(Timestamp, Timestamp)>,
}

impl TemplateRule {
    fn new(template: &str, table: &[(String, Template)], is_warning: bool) -> Self {
        let others = table.iter().map(|(other, _)| other).filter(|other| *other != template && covers(template, other));
        Self { template: template.to_owned(), except: others.cloned().collect(), is_warning, log: None, between: None }
    }

    fn has(&self, template: &str) -> bool {
        covers(&self.template, template) && !self.except.iter().any(|other| covers(other, template))
    }
}

/// Whether the two are the same but for words that `wide` masks.
fn covers(wide: &str, narrow: &str) -> bool {
    let mut words = narrow.split(' ');
    wide.split(' ').all(|ours| words.next().is_some_and(|theirs| ours == theirs || ours == "<*>"))
        && words.next().is_none()
}

impl Picker {
    pub fn of_traces<'a>(traces: impl Iterator<Item = &'a Trace>, scanned: &Scanned) -> Self {
        let mut picker = Self::default();
        let mut tables = None;
        for (number, trace) in traces.enumerate() {
            picker.sources.get_or_insert_default().insert(trace.section.source);
            match &trace.records {
                Records::Hits(key) => drop(picker.by_key.insert(*key, number)),
                Records::Template => {
                    let tally = &scanned.tally;
                    let tables =
                        tables.get_or_insert_with(|| [tally.templates.clustered(), tally.warnings.clustered()]);
                    picker.by_template.extend(counted_lines(trace, tables).map(|rule| (rule, number)));
                }
                Records::Requests(counted) => picker.by_request.push((counted.clone(), number)),
                Records::Samples => {}
            }
        }
        // A route is counted over all the replicas that served it.
        picker.sources.take_if(|_| !picker.by_request.is_empty());
        picker
    }

    pub fn of_unexplained(place: usize, report: &Report, scanned: &Scanned) -> Self {
        // The report's templates are masked, and a baseline reorders them, so they are told by their count and line.
        let mark = |place: usize| (report.unexplained[place].count, report.unexplained[place].example.line);
        let alike_before = (0..place).filter(|&other| mark(other) == mark(place)).count();
        let table = scanned.tally.templates.clustered();
        let mut alike = table.iter().filter(|(_, it)| (it.count, it.example.at.line) == mark(place));
        let Some((text, template)) = alike.nth(alike_before) else { return Self::default() };
        let is_all_in_logs = template.by_log.values().map(|it| it.count).sum::<u64>() == template.count;
        Self {
            by_template: vec![(TemplateRule::new(text, &table, false), 0)],
            sources: is_all_in_logs.then(|| template.by_log.keys().map(|(section, _)| section.source).collect()),
            ..Self::default()
        }
    }

    pub fn pick_request(
        &self,
        record: &Record,
        section: Location,
        all: &Requests,
        timeline: &Timeline,
    ) -> Option<usize> {
        let request = (!self.by_request.is_empty()).then(|| access::read(&record.text))??;
        let route = all.route_of(&request, record, section).filter(|_| !request.is_health_check())?;
        // Without times, line numbers stand in for seconds.
        let time =
            record.time.map_or(Timestamp(record.at.line.cast_signed()), |it| it.resolve(timeline.anchor(route.source)));
        let counts = |it: &Counted| {
            it.test.is_met_by(&request)
                && it.routes.get(&route.id).is_some_and(|&(from, to)| (from..=to).contains(&time))
        };
        self.by_request.iter().find(|(counted, _)| counts(counted)).map(|(_, number)| *number)
    }

    pub fn pick(&self, class: Class<'_>, record: &Record, section: Location, timeline: &Timeline) -> Option<usize> {
        let (template, is_warning) = match class {
            Class::Hit(key) => return self.by_key.get(&key).copied(),
            Class::Unexplained(template) => (template, false),
            Class::Warning(template) => (template, true),
            Class::Other => return None,
        };
        let time = || Some(record.time?.resolve(timeline.anchor(section.source)));
        let fits = |rule: &TemplateRule| {
            rule.is_warning == is_warning
                && rule.log.as_ref().is_none_or(|(start, origin)| *start == section && *origin == record.origin)
                && rule.between.is_none_or(|(first, last)| time().is_some_and(|time| (first..=last).contains(&time)))
                && rule.has(template)
        };
        self.by_template.iter().find(|(rule, _)| fits(rule)).map(|(_, number)| *number)
    }
}

/// `tables` are those of the errors and of the warnings.
fn counted_lines(trace: &Trace, tables: &[Vec<(String, Template)>; 2]) -> Option<TemplateRule> {
    let sample = trace.samples.first()?;
    let log = (trace.section, sample.origin.clone());
    tables.iter().zip([false, true]).find_map(|(table, is_warning)| {
        let (text, _) = table.iter().find(|(_, it)| it.by_log.get(&log).is_some_and(|it| it.first.at == sample.at))?;
        let between = trace.span.as_ref().map(|span| (span.first, span.last));
        Some(TemplateRule { log: Some(log.clone()), between, ..TemplateRule::new(text, table, is_warning) })
    })
}
