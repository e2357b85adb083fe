//! Words one incident.

use std::collections::{BTreeMap, BTreeSet};

use super::Builder;
use super::coverage::assumed;
use super::remediation::{Advisor, Lists};
use crate::correlate::{Branch, Finding, Group};
use crate::evidence::Span;
use crate::matching::Values;
use crate::model::Timestamp;
use crate::model::object::COMPONENT;
use crate::model::report::{Bucket, Evidence, Incident, Status, Subject, Symptom};
use crate::signature::schema::Kind;
use crate::signature::template;

const MOST_SUBJECTS: usize = 20;
const MOST_VALUES: usize = 10;
const MOST_ROWS: usize = 60;
const MOST_EVIDENCE: usize = 3;
const TIMELINE_BUCKETS: u64 = 30;
/// For the title and summary together.
const LONGEST_HEADLINE: usize = 360;
/// Values that only serve templates.
const UNREPORTED: [&str; 5] = ["kind", "object", "owner", "subject_count", INNERMOST_ERROR];
const INNERMOST_ERROR: &str = "innermost_error";

impl Builder<'_> {
    fn members<'s>(&'s self, members: &'s [usize]) -> impl Iterator<Item = &'s Finding<'s>> + Clone {
        members.iter().map(|&index| &self.correlation.findings[index])
    }

    /// Of an open incident, only what is still open speaks for it.
    fn speaking<'s>(&'s self, members: &'s [usize]) -> impl Iterator<Item = &'s Finding<'s>> + Clone {
        let lead = &self.correlation.findings[members[0]];
        self.members(members)
            .filter(move |finding| (finding.is_open(), finding.is_noise) == (lead.is_open(), lead.is_noise))
    }

    pub(super) fn incident(&self, group: &Group, keys: &mut BTreeSet<String>) -> Incident {
        let lead = &self.correlation.findings[group.members[0]];
        let (signature, speaking) = (lead.signature, self.speaking(&group.members));
        let reason = self.members(&group.members).find_map(|finding| finding.reason);
        let wording = reason.map(|reason| self.database.wording(signature, reason));
        let symptoms = || group.symptoms.iter().flat_map(|branch| self.members(&branch.members));

        let mut subjects = self.subjects(speaking.clone());
        if subjects.is_empty() {
            subjects = self.subjects(symptoms());
        }
        let last_error = self.last_error(speaking.clone());
        let mut rows = self.rows(speaking.clone(), symptoms());
        for row in &mut rows {
            row.add("subject_count", &subjects.len().to_string());
            row.add_some("last_error", last_error.as_ref().map(|error| shortened(&error.text, 160)).as_deref());
        }
        let mut lists = lists(&rows);
        let section = self.scanned.tally.streams.get(lead.hits.stream);
        let typed_context =
            section.and_then(|section| section.origin.context.as_deref().map(|context| self.redact(context)));
        let advisor = Advisor {
            database: self.database,
            rows: &rows,
            lists: &lists,
            context: self.presentation.context.or(typed_context.as_deref()),
            kubeconfig: self.presentation.kubeconfig,
        };
        let remediation = advisor.steps(signature, wording.as_ref());
        let innermost = lead
            .hits
            .samples
            .first()
            .filter(|_| signature.kind == Kind::Operation)
            .and_then(|sample| sample.innermost_error(self.presentation.redactor));
        let says = match (&wording, innermost) {
            (Some(wording), _) => format!(": {}", wording.says),
            (None, Some(error)) if !signature.summary.contains("{{error") => {
                lists.insert(INNERMOST_ERROR.to_owned(), vec![error]);
                format!(", with the error \"{{{{{INNERMOST_ERROR}}}}}\"")
            }
            (None, _) => String::new(),
        };
        let summary = headline(
            &format!("{}{says}", signature.summary),
            &lists,
            LONGEST_HEADLINE.saturating_sub(signature.title.chars().count()),
        );

        let mut evidence = self.samples(speaking.clone());
        let quotes_last_error = template::slots(&signature.summary).iter().any(|(slot, _)| slot.name == "last_error");
        if quotes_last_error || (signature.kind.specificity() < 2 && self.database.consequences(lead.id).exits) {
            evidence.extend(last_error);
        } else {
            lists.remove("last_error");
        }
        lists.retain(|name, _| !UNREPORTED.contains(&name.as_str()));

        let span = span(speaking.clone());
        let ended = speaking
            .clone()
            .filter_map(|finding| finding.recovered_at)
            .chain(span.as_ref().map(|span| span.last))
            .max();
        let deciding = speaking.clone().chain(symptoms()).find(|finding| finding.status == group.status);
        let grouped: Vec<_> = (0..lead.group.len())
            .map(|place| speaking.clone().find_map(|finding| finding.group[place].as_deref()))
            .collect();
        let reason = wording.map(|wording| wording.reason);
        Incident {
            id: signature.id.clone(),
            key: unique_key(&signature.id, &grouped, reason.as_deref(), keys),
            reason,
            title: signature.title.clone(),
            summary,
            severity: group.severity,
            status: group.status,
            status_because: deciding.and_then(|finding| finding.status_because.clone()),
            subject_count: subjects.len() as u64,
            subjects_at_least: self.members(&group.members).any(|finding| finding.hits.is_overflow),
            subjects: subjects.into_iter().take(MOST_SUBJECTS).collect(),
            pod_count: speaking.filter_map(Finding::pod).map(|pod| &pod.name).collect::<BTreeSet<_>>().len() as u64,
            values: lists,
            count: self.members(&group.members).map(|finding| finding.hits.count).sum(),
            first_seen: span.as_ref().map(|span| span.first),
            last_seen: span.as_ref().map(|span| span.last),
            time_assumed: assumed(span.as_ref()),
            duration_seconds: span
                .as_ref()
                .zip(ended)
                .filter(|_| group.status == Status::Recovered)
                .map(|(span, end)| end.0.abs_diff(span.first.0)),
            timeline: span.as_ref().map(timeline).unwrap_or_default(),
            evidence,
            symptoms: group.symptoms.iter().map(|branch| self.symptom(branch)).collect(),
            remediation,
            references: signature.references.clone(),
            change: None,
        }
    }

    fn symptom(&self, branch: &Branch) -> Symptom {
        let (members, signature) =
            (self.members(&branch.members), self.correlation.findings[branch.members[0]].signature);
        let span = span(members.clone());
        Symptom {
            id: signature.id.clone(),
            title: signature.title.clone(),
            count: members.clone().map(|finding| finding.hits.count).sum(),
            because: self.redact(&branch.because),
            depth: branch.depth,
            subjects: self.subjects(members.clone()).into_iter().take(MOST_SUBJECTS).collect(),
            first_seen: span.as_ref().map(|span| span.first),
            last_seen: span.as_ref().map(|span| span.last),
            evidence: members.flat_map(|finding| &finding.hits.samples).next().map(|sample| self.evidence(sample)),
        }
    }

    fn subjects<'s>(&self, findings: impl Iterator<Item = &'s Finding<'s>>) -> Vec<Subject> {
        let mut objects: Vec<_> =
            findings.filter(|finding| !finding.hits.is_overflow).filter_map(Finding::subject).collect();
        // The same object may be known with its namespace in one place and without in another.
        objects.sort_by(|a, b| (&a.name, &a.kind, &b.namespace).cmp(&(&b.name, &b.kind, &a.namespace)));
        objects.dedup_by(|later, first| later.may_be(first));
        // Whoever logged about an object is less to the point than the object.
        if objects.iter().any(|object| !object.is(COMPONENT)) {
            objects.retain(|object| !object.is(COMPONENT));
        }
        let subject = |object: crate::model::ObjectRef| Subject {
            name: self.presentation.redactor.value(&object.kind.to_lowercase(), &object.name).into_owned(),
            namespace: object.namespace.map(|namespace| self.redact(&namespace)),
            kind: self.redact(&object.kind),
        };
        objects.into_iter().map(subject).collect()
    }

    /// Redacted sets of values: one from each finding first, so that a chatty one does not crowd out the rest.
    fn rows<'s>(
        &self,
        findings: impl Iterator<Item = &'s Finding<'s>> + Clone,
        symptoms: impl Iterator<Item = &'s Finding<'s>>,
    ) -> Vec<Values> {
        let firsts = findings.clone().filter_map(|finding| finding.rows.first());
        let mut rows: Vec<Values> = firsts
            .chain(findings.clone().flat_map(|finding| finding.rows.iter().skip(1)))
            .take(MOST_ROWS)
            .cloned()
            .collect();
        let borrowed = findings.take(1).flat_map(|finding| &finding.signature.borrow).collect::<Vec<_>>();
        let lead = rows.first().cloned().unwrap_or_default();
        for lent in symptoms.flat_map(|symptom| &symptom.rows).filter(|_| !borrowed.is_empty()).take(MOST_ROWS) {
            let mut row = lead.clone();
            borrowed.iter().for_each(|name| row.add_some(name, lent.get(name)));
            rows.extend((row != lead).then_some(row));
        }
        let redactor = self.presentation.redactor;
        let shown = |name: &str, value: &str| Some(redactor.value(name, value).replace(['\n', '\t'], " "));
        rows.iter().map(|row| row.changed(shown)).collect()
    }

    /// From different hit groups where possible, and no two alike.
    fn samples<'s>(&self, findings: impl Iterator<Item = &'s Finding<'s>> + Clone) -> Vec<Evidence> {
        let nth = |place: usize| findings.clone().filter_map(move |finding| finding.hits.samples.get(place));
        let mut texts = BTreeSet::new();
        nth(0)
            .chain(nth(1))
            .filter(|sample| texts.insert(&sample.text))
            .take(MOST_EVIDENCE)
            .map(|sample| self.evidence(sample))
            .collect()
    }

    /// The last unexplained error in a finding's own log, or else in the log of the pod that it is about.
    fn last_error<'s>(&self, findings: impl Iterator<Item = &'s Finding<'s>>) -> Option<Evidence> {
        let errors = &self.scanned.tally.last_errors;
        let sample = findings.take(5).find_map(|finding| {
            let hits = finding.hits;
            let own = errors
                .get(&(hits.stream, hits.origin.clone()))
                .filter(|error| finding.is_log() && error.at < hits.last_at);
            let pod = finding.pod().filter(|_| !finding.is_log());
            own.or_else(|| {
                errors.values().rev().find(|error| pod.is_some_and(|pod| error.origin.pod.as_ref() == Some(&pod.name)))
            })
        });
        sample.map(|sample| self.evidence(sample))
    }
}

fn span<'s>(findings: impl Iterator<Item = &'s Finding<'s>>) -> Option<Span> {
    findings.filter_map(|finding| finding.span.clone()).reduce(Span::union)
}

fn timeline(span: &Span) -> Vec<Bucket> {
    let widest = span.buckets.iter().map(|(_, seconds, _)| *seconds).max().unwrap_or(1);
    let seconds = widest.max((span.seconds() + 1).div_ceil(TIMELINE_BUCKETS));
    let mut counts = BTreeMap::new();
    for (start, _, count) in span.buckets.iter().filter(|(.., count)| *count > 0) {
        *counts.entry(start.0.abs_diff(span.first.0) / seconds).or_default() += count;
    }
    let bucket = |(number, count)| Bucket {
        start: Timestamp(span.first.0.saturating_add_unsigned(number * seconds)),
        seconds,
        count,
    };
    counts.into_iter().map(bucket).collect()
}

fn lists(rows: &[Values]) -> Lists {
    let mut lists = Lists::new();
    for (name, value) in rows.iter().flat_map(Values::iter) {
        let list = lists.entry(name.to_owned()).or_default();
        if list.len() < MOST_VALUES && !list.iter().any(|known| known == value) {
            list.push(value.to_owned());
        }
    }
    lists
}

/// Gives up listing several values before it cuts the sentence.
fn headline(template: &str, lists: &Lists, room: usize) -> String {
    let fill = |most: usize| {
        template::prose(template, |name| lists.get(name).map_or(&[], |list| &list[..list.len().min(most)]))
    };
    let sentence =
        Some(fill(MOST_VALUES)).filter(|sentence| sentence.chars().count() < room).unwrap_or_else(|| fill(1));
    let mut sentence = shortened(sentence.trim_end_matches('.'), room.saturating_sub(1));
    // A name keeps its case, but a sentence that starts with a default gets its capital.
    if template.starts_with(['{', '[']) && ["a ", "an ", "the "].iter().any(|article| sentence.starts_with(article)) {
        sentence[..1].make_ascii_uppercase();
    }
    if sentence.ends_with('…') { sentence } else { sentence + "." }
}

fn shortened(text: &str, most: usize) -> String {
    if text.chars().count() <= most {
        text.to_owned()
    } else {
        text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
    }
}

/// The reason is part of the key only where two incidents would otherwise share one.
fn unique_key(id: &str, grouped: &[Option<&str>], reason: Option<&str>, taken: &mut BTreeSet<String>) -> String {
    let mut identity =
        grouped.iter().fold(id.to_owned(), |identity, value| format!("{identity}\n{}", value.unwrap_or_default()));
    loop {
        let key = format!("{:012x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()) >> 16);
        if taken.insert(key.clone()) {
            return key;
        }
        identity.extend(["\n", reason.unwrap_or_default()]);
    }
}
