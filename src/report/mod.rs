//! Builds the report that every format renders. All text from the input is redacted here.

mod activity;
mod baseline;
mod coverage;
mod ignore;
mod impact;
mod incident;
mod namespace;
mod remediation;
mod rollout;
mod summary;
mod surroundings;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

pub(crate) use baseline::compare;

use crate::diagnose::{self, Case, Changes, Diagnosis, Finding, Group};
use crate::evidence::{Sample, Scanned, Timeline};
use crate::matching::Index;
use crate::model::Timestamp;
use crate::model::ignore::Ignore;
use crate::model::report::{Evidence, Harmless, Incident, Related, Report, SCHEMA, Status, Unexplained};
use crate::redact::Redactor;
use crate::signature::{Database, template};

const MOST_INCIDENTS: usize = 500;
/// There may be 10,000 kinds of unexplained error, and masking the lines around each would take seconds.
const UNEXPLAINED_WITH_SURROUNDINGS: usize = 50;

/// What shapes the report's wording, as opposed to its findings.
#[derive(Clone, Copy)]
pub(crate) struct Presentation<'a> {
    pub redactor: Redactor,
    pub now: Timestamp,
    pub ignores: &'a [Ignore],
    pub context: Option<&'a str>,
    pub kubeconfig: Option<&'a str>,
}

/// Is shown each incident and note, with what it was made from.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&Incident, &Group, &[Finding<'_>]);

struct Builder<'a> {
    database: &'a Database,
    scanned: &'a Scanned,
    timeline: &'a Timeline,
    diagnosis: Diagnosis<'a>,
    changes: Changes<'a>,
    presentation: Presentation<'a>,
}

pub(crate) fn build(
    index: &Index,
    scanned: &Scanned,
    baseline: Option<&Report>,
    presentation: Presentation<'_>,
    visit: Visit<'_>,
) -> Report {
    let database = &index.database;
    let timeline = scanned.timeline(presentation.now);
    let case = Case::new(database, scanned, &timeline);
    let measured = diagnose::measure(case, index, baseline, presentation.redactor);
    let mut diagnosis = diagnose::diagnose(case, &measured, &|finding| ignore::covering(finding, presentation));
    let ignores = ignore::apply(&mut diagnosis, presentation);
    let builder =
        Builder { database, scanned, timeline: &timeline, diagnosis, changes: Changes::new(case), presentation };
    let ((listed, unlisted), mut keys) = (builder.listed_and_unlisted(), BTreeSet::new());
    let (notes, incidents): (Vec<_>, Vec<_>) = listed.into_iter().partition(|group| group.is_note);
    let templates = scanned.tally.templates.clustered().into_iter();
    let report = Report {
        schema: SCHEMA,
        incidents: builder.incidents(&incidents, &mut keys),
        notes: builder.incidents(&notes, &mut keys),
        rollouts: builder.recent_rollouts(),
        harmless: builder.harmless(),
        unexplained: templates
            .enumerate()
            .map(|(place, (text, template))| Unexplained {
                template: builder.template(&text, &template.example),
                count: template.count,
                example: if place < UNEXPLAINED_WITH_SURROUNDINGS {
                    builder.evidence(&template.example)
                } else {
                    builder.quote(&template.example)
                },
                change: None,
            })
            .collect(),
        activity: builder.activity(),
        coverage: builder.coverage(timeline.span.as_ref(), &unlisted),
        hidden: ignore::hidden(&ignores),
        ignores,
        gone: None,
    };
    for (incident, group) in report.incidents.iter().chain(&report.notes).zip(incidents.iter().chain(&notes)) {
        visit(incident, group, &builder.diagnosis.findings);
    }
    report
}

pub(crate) fn hide(report: &mut Report, is_hidden: impl Fn(&Incident) -> bool) {
    report.notes.retain(|note| !is_hidden(note));
    let before = report.incidents.len();
    report.incidents.retain(|incident| !is_hidden(incident));
    report.hidden += (before - report.incidents.len()) as u64;
    let is_ignored = |incident: &Incident| report.ignores.iter().any(|it| ignore::accounts_for(it, incident));
    report.gone.iter_mut().for_each(|gone| gone.retain(|incident| !is_hidden(incident) && !is_ignored(incident)));
}

impl Builder<'_> {
    /// Signatures take turns, each with its open and newest incidents first, so that a flood cannot hide a new fault.
    fn listed_and_unlisted(&self) -> (Vec<&Group>, Vec<&Group>) {
        let Diagnosis { groups, findings } = &self.diagnosis;
        let claim = |(rank, group): (usize, &Group)| {
            let hit_groups = || group.members.iter().map(|&index| findings[index].hits);
            let (is_folded, newest) =
                (hit_groups().any(|hits| hits.is_overflow), hit_groups().map(|hits| hits.last_at).max());
            let is_quiet = group.status == Status::Recovered || group.is_note;
            (findings[group.members[0]].id, is_quiet, Reverse((is_folded, newest)), rank)
        };
        let mut claims: Vec<_> = groups.iter().enumerate().map(claim).collect();
        claims.sort_unstable();
        let queues = claims.chunk_by(|a, b| a.0 == b.0).flat_map(|queue| queue.iter().enumerate());
        let mut turns: Vec<_> = queues.map(|(turn, &(_, is_over, _, rank))| (is_over, turn, rank)).collect();
        turns.sort_unstable();
        let (listed, unlisted) = turns.split_at_mut(MOST_INCIDENTS.min(groups.len()));
        listed.sort_unstable_by_key(|(.., rank)| *rank);
        [listed, unlisted].map(|turns| turns.iter().map(|(.., rank)| &groups[*rank]).collect()).into()
    }

    fn incidents(&self, groups: &[&Group], keys: &mut BTreeSet<String>) -> Vec<Incident> {
        let mut incidents: Vec<_> = groups.iter().map(|group| self.incident(group, keys)).collect();
        for (place, group) in groups.iter().enumerate().filter(|(_, group)| !group.related.is_empty()) {
            let is_related = |other: &Group| other.members.iter().any(|member| group.related.contains(member));
            let others = groups.iter().zip(&incidents).filter(|(other, it)| it.is_open() && is_related(other));
            let related = |it: &Incident| Related { id: it.id.clone(), key: it.key.clone(), title: it.title.clone() };
            incidents[place].related = others.map(|(_, other)| related(other)).collect();
        }
        incidents
    }

    fn redact(&self, text: &str) -> String {
        self.presentation.redactor.text(text).into_owned()
    }

    fn source_name(&self, source: u32) -> String {
        /// In characters. Every line of evidence repeats the name, and archives within archives add up long ones.
        const KEPT_OF_EACH_END: usize = 512;
        let mut name = self.redact(&self.scanned.sources.name(source));
        let mut starts = name.char_indices().map(|(at, _)| at);
        if let (Some(from), Some(to)) = (starts.nth(KEPT_OF_EACH_END), starts.nth_back(KEPT_OF_EACH_END - 1)) {
            name = format!("{}…{}", &name[..from], &name[to..]);
        }
        name
    }

    fn evidence(&self, sample: &Sample) -> Evidence {
        let (before, after) = self.surroundings(sample);
        Evidence { before, after, ..self.quote(sample) }
    }

    fn quote(&self, sample: &Sample) -> Evidence {
        let (text, highlight) = sample.excerpt(self.presentation.redactor);
        let name = |name: &Option<String>| name.as_deref().map(|name| self.redact(name));
        Evidence {
            source: self.source_name(sample.at.source),
            line: sample.at.line,
            time: sample.time.map(|time| time.resolve(self.timeline.anchor(sample.at.source))),
            age_seconds: sample.age.map(|age| age.last),
            text,
            highlight: (!highlight.is_empty()).then_some((highlight.start, highlight.end)),
            before: Vec::new(),
            after: Vec::new(),
            namespace: name(&sample.origin.namespace),
            pod: name(&sample.origin.pod),
            container: name(&sample.origin.container),
        }
    }

    /// Masking may have removed the name that marks a word as secret, so only words that survive in the example stay.
    fn template(&self, template: &str, example: &Sample) -> String {
        let example = self.redact(&example.text);
        let words: Vec<_> = template.split(' ').map(|word| if example.contains(word) { word } else { "<*>" }).collect();
        self.redact(&words.join(" "))
    }

    fn harmless(&self) -> Vec<Harmless> {
        let known = self.scanned.tally.harmless.iter().map(|(&id, harmless)| {
            let signature = &self.database.signatures[id];
            let redacted = |(name, value)| (name, [self.presentation.redactor.value(name, value).into_owned()]);
            let values: BTreeMap<_, _> = harmless.values.iter().map(redacted).collect();
            let summary = template::prose(&signature.summary, |name| values.get(name).map_or(&[], |value| &value[..]));
            Harmless {
                id: signature.id.clone(),
                title: signature.title.clone(),
                count: harmless.count,
                summary: summary + ".",
            }
        });
        let mut all: Vec<_> = known.collect();
        all.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.id.cmp(&b.id)));
        all
    }
}
