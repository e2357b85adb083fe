//! Matches each record and adds the outcome to a tally.

use std::hash::{BuildHasher, Hash, Hasher};

use super::log::{Log, SectionLogs};
use super::sample::floor;
use super::{Change, Harmless, HitGroup, Sample, Scope, Tally, Topic, masking};
use crate::cluster::Inventory;
use crate::logs::{Section, SectionSink, Sink, access};
use crate::matching::{Hit, Index, Matcher, Values, Verdict};
use crate::model::{Level, Location, Record, RecordKind};
use crate::redact::Redactor;
use crate::signature::schema::{Kind, Signature};
use crate::signature::{Database, template};

const LONGEST_VALUE: usize = 200;
/// Values that say whom a hit is about, or that links may need. Hits that differ in one are counted apart.
const IDENTIFYING: [&str; 8] = ["pod", "namespace", "node", "service", "host", "group", "volume", "claim"];

/// Where a record is counted.
pub(crate) enum Class<'a> {
    /// With the key of its group.
    Hit(u64),
    /// With its template.
    Unexplained(&'a str),
    Warning(&'a str),
    Other,
}

pub(crate) struct Recorder<'a> {
    matcher: Matcher<'a>,
    pub database: &'a Database,
    verdict: Verdict,
    scope: Scope,
    redactor: Redactor,
    tally: Tally,
    start: Location,
    section: SectionLogs,
    template: String,
}

impl<'a> Recorder<'a> {
    pub fn new(index: &'a Index, scope: Scope, redactor: Redactor) -> Self {
        let (verdict, tally, start, section, template) = Default::default();
        let (matcher, database) = (Matcher::new(index), &index.database);
        Self { matcher, database, verdict, scope, redactor, tally, start, section, template }
    }

    /// All that has been recorded since the last call.
    pub fn take(&mut self) -> Tally {
        self.leave_section();
        std::mem::take(&mut self.tally)
    }

    /// Records what the checks found, each in the section where its object was described.
    pub fn conclude(&mut self, records: Vec<Record>, from: &Tally) -> Tally {
        for record in records {
            self.start = from.logs.start_of(record.at);
            self.record(&record);
        }
        self.take()
    }

    /// Says where a record was counted when it was scanned. Nothing is recorded.
    pub fn classify(&mut self, record: &Record) -> Class<'_> {
        self.matcher.judge(record, &mut self.verdict);
        let Verdict { hit, values, .. } = &self.verdict;
        let is_warning = record.level == Some(Level::Warning) && record.kind == RecordKind::Log;
        if (hit.is_none() && !is_trouble(record) && !is_warning) || !self.scope.includes(record, values) {
            return Class::Other;
        }
        if let Some(hit) = hit {
            let (topic, signature) =
                (Topic::Fault(hit.signature, hit.reason), &self.database.signatures[hit.signature]);
            return Class::Hit(self.group_key(topic, record, values, Some(signature)));
        }
        masking::mask(&record.text, &mut self.template);
        if is_warning { Class::Warning(&self.template) } else { Class::Unexplained(&self.template) }
    }

    /// `None` for an event or a state.
    fn log_of(&mut self, record: &Record) -> Option<&mut Log> {
        let is_line = matches!(record.kind, RecordKind::Log | RecordKind::Command);
        is_line.then(|| self.section.by_writer.entry(record.origin.clone()).or_default())
    }

    fn leave_section(&mut self) {
        let by_writer = std::mem::take(&mut self.section.by_writer);
        if !by_writer.is_empty() || self.section.is_command_output {
            self.tally.logs.add(self.start, SectionLogs { by_writer, ..self.section.clone() });
        }
    }

    fn add_verdict(&mut self, record: &Record, verdict: &Verdict) {
        for (recovers, values) in &verdict.recoveries {
            let topic = Topic::Recovery(*recovers);
            self.add_to_group(self.group_key(topic, record, values, None), topic, record, values, None);
        }
        if verdict.hit.as_ref().is_none_or(|hit| self.database.signatures[hit.signature].kind != Kind::MissingData) {
            self.tally.missing.note_output(self.start, record);
        }
        if verdict.hit.is_none() && !is_trouble(record) {
            return self.add_if_warning(record, &verdict.values);
        }
        if !self.scope.includes(record, &verdict.values) {
            self.tally.out_of_scope += 1;
            return;
        }
        match verdict.hit.as_ref().map(|hit| (hit, &self.database.signatures[hit.signature])) {
            None => self.add_unexplained(record),
            Some((hit, signature)) if signature.kind.is_fault() => {
                self.add_hit(record, hit, &verdict.values, signature)
            }
            Some((_, signature)) if signature.kind == Kind::MissingData => {
                return self.add_missing_data(record, &verdict.values, signature);
            }
            // One that accounts for other hits must take part in the diagnosis.
            Some((hit, signature)) if !signature.causes.is_empty() => {
                self.add_hit(record, hit, &verdict.values, signature)
            }
            Some((hit, _)) => {
                let harmless = || Harmless { count: 0, values: shortened(&verdict.values, self.redactor) };
                self.tally.harmless.entry(hit.signature).or_insert_with(harmless).count += 1;
                return;
            }
        }
        if let Some(log) = self.log_of(record) {
            log.mark_error(record.time);
        }
    }

    fn add_missing_data(&mut self, record: &Record, values: &Values, signature: &Signature) {
        let values = shortened(values, self.redactor);
        let values: Vec<_> = values.iter().map(|(name, value)| (name, [value.to_owned()])).collect();
        let value_of =
            |wanted: &str| values.iter().find(|(name, _)| *name == wanted).map_or(&[][..], |(_, value)| value);
        let reason = template::prose(&signature.summary, value_of);
        if let Some(gap) = self.tally.missing.add(signature.counts, self.start, record, reason) {
            self.incomplete(&gap);
        }
    }

    fn add_hit(&mut self, record: &Record, hit: &Hit, values: &Values, signature: &Signature) {
        let topic = Topic::Fault(hit.signature, hit.reason);
        let key = self.group_key(topic, record, values, Some(signature));
        self.add_to_group(key, topic, record, values, Some(hit));
    }

    fn group_key(&self, topic: Topic, record: &Record, values: &Values, signature: Option<&Signature>) -> u64 {
        let mut key = foldhash::quality::FixedState::default().build_hasher();
        (topic, self.start, record.kind, &record.origin, &record.object).hash(&mut key);
        let identifies =
            |name: &str| IDENTIFYING.contains(&name) || signature.is_none_or(|signature| names_apart(signature, name));
        values.iter().filter(|(name, _)| identifies(name)).for_each(|value| value.hash(&mut key));
        key.finish()
    }

    fn add_to_group(&mut self, key: u64, topic: Topic, record: &Record, values: &Values, hit: Option<&Hit>) {
        let group = self.tally.hit_groups.get_or_insert_with(key, || HitGroup::new(topic, self.start, record));
        group.add(record);
        let row = shortened(values, self.redactor);
        if group.wants_row(&row) {
            group.add_row(row.clone());
        }
        if let Some(hit) = hit {
            group.add_sample(hit, Sample::new(record, hit.span.clone(), hit.reason_span.clone(), self.redactor), row);
        }
    }

    fn add_if_request(&mut self, record: &Record) {
        let Some(request) = access::read(&record.text).filter(|request| !request.is_health_check()) else { return };
        // An ingress controller logs the requests of every namespace.
        let mut values = Values::default();
        values.add_some("namespace", self.scope.namespace.as_deref().filter(|it| request.goes_to_namespace(it)));
        if self.scope.includes(record, &values) {
            self.tally.requests.add(&request, record, self.start, self.redactor);
        }
    }

    fn add_if_warning(&mut self, record: &Record, values: &Values) {
        let is_warning = record.level == Some(Level::Warning) && record.kind == RecordKind::Log;
        // Many servers log each 4xx as a warning, so a scanner would make a flood of them.
        if is_warning && self.scope.includes(record, values) && access::read(&record.text).is_none() {
            masking::mask(&record.text, &mut self.template);
            let sample = || Sample::new(record, 0..0, None, self.redactor);
            self.tally.warnings.add(&self.template, record, Some(self.start), sample);
        }
    }

    fn add_unexplained(&mut self, record: &Record) {
        let redactor = self.redactor;
        let sample = || Sample::new(record, 0..0, None, redactor);
        masking::mask(&record.text, &mut self.template);
        // Failed requests are judged by their share of all requests, and not as an unknown error too.
        let is_failed_request = access::read(&record.text).is_some_and(|it| it.outcome() == access::Outcome::Failed);
        let section = (record.kind == RecordKind::Log && !is_failed_request).then_some(self.start);
        self.tally.templates.add(&self.template, record, section, sample);
        if let Some(log) = self.log_of(record) {
            log.last_unexplained = Some(sample());
        }
    }
}

/// Whether the signature groups by this value, or names its subject with it.
fn names_apart(signature: &Signature, name: &str) -> bool {
    let in_subject =
        signature.subject.as_ref().is_some_and(|subject| subject.name.contains(name) || subject.kind.contains(name));
    in_subject || signature.group_by.iter().any(|grouped| grouped == name)
}

fn are_short(values: &Values) -> bool {
    values.iter().all(|(_, value)| value.len() <= LONGEST_VALUE)
}

/// Secrets are masked first, since a cut one may no longer be recognised.
fn shortened(values: &Values, redactor: Redactor) -> Values {
    if are_short(values) {
        return values.clone();
    }
    values.changed(|name, value| {
        if value.len() <= LONGEST_VALUE {
            return Some(value.to_owned());
        }
        let masked = Redactor { anonymize: false, ..redactor }.value(name, value);
        Some(format!("{}…", &masked[..floor(&masked, LONGEST_VALUE - 3)]))
    })
}

fn is_trouble(record: &Record) -> bool {
    let least =
        if matches!(record.kind, RecordKind::Log | RecordKind::Command) { Level::Error } else { Level::Warning };
    record.level >= Some(least)
}

impl Sink for Recorder<'_> {
    fn record(&mut self, record: &Record) {
        self.tally.namespaces.note_origin(&self.scope, &record.origin);
        // What came after `--until` shows neither a fault nor calm nor a recovery.
        if self.scope.comes_after(record) {
            self.tally.out_of_scope += 1;
            return;
        }
        Change::of(record).into_iter().for_each(|change| self.tally.changes.add(change));
        if let Some(log) = self.log_of(record) {
            log.add_line(record.at.line, record.time);
            self.add_if_request(record);
        }
        let mut verdict = std::mem::take(&mut self.verdict);
        self.matcher.judge(record, &mut verdict);
        self.tally.namespaces.note_record(&self.scope, record, &verdict.values);
        self.add_verdict(record, &verdict);
        self.verdict = verdict;
    }

    fn inventory(&mut self) -> &mut Inventory {
        &mut self.tally.inventory
    }

    fn incomplete(&mut self, reason: &str) {
        self.tally.add_gap(self.start.source, reason.to_owned());
    }
}

impl SectionSink for Recorder<'_> {
    fn enter(&mut self, section: &Section) {
        self.leave_section();
        self.start = section.start;
        self.tally.namespaces.note_origin(&self.scope, &section.origin);
        self.section.origin = section.origin.clone();
        self.section.is_command_output = section.command.is_some();
    }

    fn signature_of(&mut self, record: &Record) -> Option<usize> {
        self.matcher.judge(record, &mut self.verdict);
        self.verdict.hit.as_ref().map(|hit| hit.signature)
    }
}
