//! The lines of one incident. A scan finds the incident, and a second reading picks out its records.

use std::sync::Arc;
use std::{fmt, io};

use super::picker::Picker;
use super::sorter::Sorter;
use super::target::{self, Target};
use super::trace::{Records, Trace, scan_with_traces};
use super::window::{HeldLine, ShownLine, Window};
use crate::cluster::Inventory;
use crate::evidence::{Recorder, Scanned, Timeline};
use crate::input::Input;
use crate::logs::line::Decoded;
use crate::logs::{Section, SectionSink, Sink, clock};
use crate::matching::Signatures;
use crate::model::excerpt::{Excerpt, ExcerptHeading, Line, Role};
use crate::model::{Location, ObjectRef, Origin, Record, RecordKind, Stamp};
use crate::redact::Redactor;
use crate::scan::{self, Examined, Observer, Rereader, ScanOptions};

/// Which lines to show.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExcerptOptions {
    /// The number, id or key of an incident or note, the id of a symptom, or `u1` for the first unexplained error.
    pub incident: String,
    /// How many lines to show before and after each.
    pub context: usize,
    /// Whether to show the lines of its symptoms too.
    pub symptoms: bool,
}

impl ExcerptOptions {
    pub fn new(incident: &str) -> Self {
        Self { incident: incident.to_owned(), context: 3, symptoms: true }
    }
}

/// Why there is no excerpt.
#[derive(Debug)]
#[non_exhaustive]
pub enum ExcerptError {
    /// In words, with what the report does have.
    NotInReport(String),
    /// A thread or a temporary file could not be had.
    Io(io::Error),
}

impl fmt::Display for ExcerptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotInReport(message) => f.write_str(message),
            Self::Io(error) => write!(f, "cannot scan: {error}"),
        }
    }
}

impl std::error::Error for ExcerptError {}

impl From<io::Error> for ExcerptError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Every line of one incident of the report that [`scan`](crate::scan()) gives for the same inputs and options.
pub fn excerpt(
    signatures: &Signatures,
    inputs: Vec<Input>,
    options: &ScanOptions,
    wanted: &ExcerptOptions,
    observer: &mut dyn Observer,
) -> Result<Excerpt, ExcerptError> {
    let (first, second) = scan::twice(inputs)?;
    let (Examined { report, scanned, scope }, traces) = scan_with_traces(signatures, first, options, observer)?;
    let (mut heading, target) = target::find(&wanted.incident, &report, traces).map_err(ExcerptError::NotInReport)?;
    heading.has_year = report.coverage.has_year;
    let gaps = report.coverage.skipped.iter().filter(|skipped| skipped.incomplete);
    heading.gaps.extend(gaps.map(|gap| format!("{}: {}", gap.source, gap.reason)));
    let (picker, traces) = match target {
        Target::Unexplained(place) => (Picker::of_unexplained(place, &report, &scanned), Vec::new()),
        Target::Findings(mut traces) => {
            traces.retain(|(_, is_symptom)| wanted.symptoms || !is_symptom);
            (Picker::of_traces(traces.iter().map(|(trace, _)| trace), &scanned), traces)
        }
    };
    let redactor = options.redactor();
    let mut gatherer = Gatherer {
        recorder: Recorder::new(&signatures.index, scope, redactor),
        window: Window::new(wanted.context, redactor),
        timeline: scanned.timeline(options.now),
        was_found: vec![false; traces.len()],
        // Ctrl-C on an open pipe asks for the lines of what has come.
        observer: (!observer.should_stop()).then_some(&*observer),
        namespace: options.namespace.as_deref(),
        scanned: &scanned,
        picker,
        traces: &traces,
        redactor,
        heading,
        section: Location::default(),
        source_name: (u32::MAX, String::new()),
        label: None,
        has_ended: false,
        objects: Inventory::default(),
        sorter: Sorter::default(),
    };
    scan::reread(second, &mut gatherer);
    if gatherer.observer.is_some_and(Observer::should_stop) {
        gatherer.heading.gaps.push("stopped before all lines were found".to_owned());
    }
    gatherer.add_samples_of_the_rest();
    Ok(Excerpt { heading: gatherer.heading, lines: gatherer.sorter.finish()? })
}

struct Gatherer<'a> {
    recorder: Recorder<'a>,
    picker: Picker,
    /// Each with whether it is shown as a symptom.
    traces: &'a [(Trace, bool)],
    was_found: Vec<bool>,
    scanned: &'a Scanned,
    timeline: Timeline,
    namespace: Option<&'a str>,
    redactor: Redactor,
    observer: Option<&'a dyn Observer>,
    section: Location,
    /// The latest ones, masked.
    source_name: (u32, String),
    label: Option<(Arc<Origin>, String)>,
    has_ended: bool,
    /// The parsers need somewhere to put objects.
    objects: Inventory,
    window: Window,
    heading: ExcerptHeading,
    sorter: Sorter,
}

impl Gatherer<'_> {
    fn role(&self, pick: Option<usize>) -> (Role, Option<String>) {
        match pick.map(|number| self.traces.get(number)) {
            None => (Role::Context, None),
            Some(None) => (Role::Hit, None),
            Some(Some((trace, true))) => (Role::Symptom, Some(trace.id.clone())),
            Some(Some((trace, false))) => (Role::Hit, Some(trace.id.clone())),
        }
    }

    fn count(&mut self, pick: usize) {
        self.was_found.get_mut(pick).into_iter().for_each(|was_found| *was_found = true);
        match self.traces.get(pick) {
            Some((_, true)) => self.heading.symptom_records += 1,
            _ => self.heading.records += 1,
        }
    }

    fn add(&mut self, source: u32, ShownLine { line, follows_gap }: ShownLine) {
        let origin = line.origin.unwrap_or_default();
        let is_out_of_scope = self.namespace.zip(origin.namespace.as_deref()).is_some_and(|(ours, its)| ours != its);
        if line.pick.is_none() && is_out_of_scope {
            return;
        }
        if self.source_name.0 != source {
            let name = self.redactor.text(&self.scanned.sources.name(source)).into_owned();
            (self.source_name, self.label) = ((source, name), None);
        }
        let label = self.label.take().filter(|(known, _)| *known == origin).map(|(_, label)| label);
        let label = label.unwrap_or_else(|| self.redactor.text(&label_of(&origin, &self.source_name.1)).into_owned());
        let place = label.chars().count() + 2 + line.number.max(1).ilog10() as usize;
        self.heading.widest_place = self.heading.widest_place.max(place);
        self.label = Some((origin, label.clone()));
        let (role, id) = self.role(line.pick);
        let time = line.time.map(|time| time.resolve(self.timeline.anchor(source)));
        let source = self.source_name.1.clone();
        self.sorter.add(Line { time, source, line: line.number, label, role, id, follows_gap, text: line.text });
    }

    fn add_all(&mut self, lines: Vec<ShownLine>) {
        lines.into_iter().for_each(|line| self.add(self.section.source, line));
    }

    /// An event or a state is spread over a table or a document, so it is shown as it was read, without context.
    fn add_record(&mut self, record: &Record, pick: usize) {
        let text = record.shown.as_ref().unwrap_or(&record.text);
        let about = record.object.as_ref().map(|ObjectRef { kind, namespace, name }| {
            let name = self.redactor.value(&kind.to_lowercase(), name);
            let namespace = namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
            format!("({} {namespace}{name}) ", kind.to_lowercase())
        });
        let repeats = if record.repeats > 1 { format!(" (x{})", record.repeats) } else { String::new() };
        let text = format!("{}{}{repeats}", self.redactor.text(&about.unwrap_or_default()), self.redactor.text(text));
        let by_age = || Stamp::unix(self.timeline.newest?.0.checked_sub_unsigned(record.age?.last)?);
        let time = record.time.or_else(by_age);
        let line = HeldLine { number: record.at.line, text, time, pick: Some(pick), ..HeldLine::default() };
        self.add(record.at.source, ShownLine { line, follows_gap: false });
    }

    /// What a check concluded from several objects is in no one record.
    fn add_samples_of_the_rest(&mut self) {
        for (number, (trace, _)) in self.traces.iter().enumerate() {
            if self.was_found[number] {
                continue;
            }
            if !matches!(trace.records, Records::Hits(_)) {
                let gap = format!("{}: only examples of its lines are known", trace.id);
                self.heading.gaps.extend(Some(gap.clone()).filter(|_| !self.heading.gaps.contains(&gap)));
            }
            for sample in &trace.samples {
                let (text, object) = (sample.text.clone(), trace.object.clone());
                self.count(number);
                self.add_record(
                    &Record { text, object, at: sample.at, time: sample.time, ..Record::default() },
                    number,
                );
            }
        }
    }
}

fn label_of(origin: &Origin, source: &str) -> String {
    let name = match (&origin.pod, &origin.container, &origin.component) {
        (Some(pod), Some(container), _) => format!("{pod}/{container}"),
        (Some(pod), None, _) => pod.clone(),
        (None, _, Some(component)) if source == "-" => component.clone(),
        _ if source == "-" => "stdin".to_owned(),
        _ => source.rsplit(['/', '\\']).next().unwrap_or(source).to_owned(),
    };
    if origin.previous { name + " (previous)" } else { name }
}

/// The line as its program wrote it, without what a runtime or a log store put around it.
fn as_written(raw: Option<&str>, decoded: &Decoded) -> String {
    let raw = raw.filter(|raw| decoded.has_header && !(decoded.has_envelope && raw.starts_with('{')));
    let Some(mut line) = raw else { return decoded.text.clone() };
    if decoded.has_envelope {
        line = line.strip_prefix("[pod/").and_then(|rest| Some(rest.split_once("] ")?.1)).unwrap_or(line);
        line = clock::iso(line).and_then(|(_, rest)| rest.strip_prefix(' ')).unwrap_or(line);
        line = ["stdout F ", "stderr F "].iter().find_map(|stream| line.strip_prefix(stream)).unwrap_or(line);
    }
    // A colour code inside a secret's name would hide it from the masking.
    let line = line.trim_end_matches('\r');
    if line.contains('\x1b') { anstream::adapter::strip_str(line).to_string() } else { line.to_owned() }
}

impl Sink for Gatherer<'_> {
    fn record(&mut self, record: &Record) {
        let as_hit = self.picker.pick(self.recorder.classify(record), record, self.section, &self.timeline);
        let as_request = self.picker.pick_request(record, self.section, &self.scanned.tally.requests, &self.timeline);
        // A proxy's line may be both. An incident's own findings have the lower numbers.
        let picks = as_hit.into_iter().chain(as_request);
        picks.clone().for_each(|pick| self.count(pick));
        let pick = picks.min();
        let has_lines = matches!(record.kind, RecordKind::Log | RecordKind::Command) && self.window.claim(record, pick);
        if let Some(pick) = pick.filter(|_| !has_lines) {
            self.add_record(record, pick);
        }
    }

    fn inventory(&mut self) -> &mut Inventory {
        self.objects = Inventory::default();
        &mut self.objects
    }

    fn incomplete(&mut self, _reason: &str) {}
}

impl SectionSink for Gatherer<'_> {
    fn enter(&mut self, section: &Section) {
        self.close();
        self.section = section.start;
        self.recorder.enter(section);
    }

    fn line(&mut self, raw: Option<&str>, decoded: &Decoded, at: Location) {
        let (text, time, has_header) = (as_written(raw, decoded), decoded.time, decoded.has_header);
        let shown = self.window.push(HeldLine { number: at.line, text, time, has_header, ..HeldLine::default() });
        self.add_all(shown);
    }

    fn signature_of(&mut self, record: &Record) -> Option<usize> {
        self.recorder.signature_of(record)
    }
}

impl Rereader for Gatherer<'_> {
    fn open(&mut self, source: u32, name: &str) -> bool {
        let sources = self.picker.sources.as_ref();
        self.has_ended = sources.is_some_and(|sources| sources.last() < Some(&source));
        let is_wanted = sources.is_none_or(|sources| sources.contains(&source)) && self.scanned.sources.counts(source);
        if is_wanted && name != self.scanned.sources.name(source) {
            self.heading.gaps.push("the input changed while it was read".to_owned());
            self.has_ended = true;
        }
        is_wanted && !self.has_ended
    }

    fn close(&mut self) {
        let shown = self.window.finish();
        self.add_all(shown);
    }

    fn is_done(&self) -> bool {
        self.has_ended || self.observer.is_some_and(Observer::should_stop)
    }
}
