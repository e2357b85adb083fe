//! Words one incident.

use std::collections::{BTreeMap, BTreeSet};

use super::coverage::assumed;
use super::remediation::{Advisor, Lists};
use super::summary::{MOST_ROWS, listing, lists, sentence, shortened};
use super::{Builder, impact};
use crate::diagnose::{Blame, Branch, Finding, Group};
use crate::evidence::Span;
use crate::matching::Values;
use crate::model::object::COMPONENT;
use crate::model::report::{Bucket, Evidence, Incident, Status, Step, Subject, Symptom};
use crate::model::{ObjectRef, Timestamp};
use crate::signature::schema::{Because, Kind};
use crate::signature::template;

const MOST_SUBJECTS: usize = 20;
const MOST_VALUES: usize = 10;
const MOST_EVIDENCE: usize = 3;
const TIMELINE_BUCKETS: u64 = 30;
/// For the title and summary together.
const LONGEST_HEADLINE: usize = 360;
/// Values that only serve templates.
const UNREPORTED: [&str; 7] = ["good_revision", "kind", "object", "owner", "rollout", "subject_count", "unconfirmed"];

impl Builder<'_> {
    fn findings(&self, indices: impl IntoIterator<Item = usize>) -> Vec<&Finding<'_>> {
        indices.into_iter().map(|index| &self.diagnosis.findings[index]).collect()
    }

    /// Of an open incident or symptom, only what is still open speaks for it.
    fn speaking(&self, members: &[usize]) -> Vec<&Finding<'_>> {
        let mut findings = self.findings(members.iter().copied());
        let standing = |finding: &Finding<'_>| (finding.is_open(), finding.is_note());
        let of_lead = standing(findings[0]);
        findings.retain(|finding| standing(finding) == of_lead);
        findings
    }

    pub(super) fn incident(&self, group: &Group, keys: &mut BTreeSet<String>) -> Incident {
        let (members, speaking) = (self.findings(group.members.iter().copied()), self.speaking(&group.members));
        let symptoms = self.findings(group.all().skip(members.len()));
        let (lead, signature) = (speaking[0], speaking[0].signature);
        let reason = members.iter().find_map(|finding| finding.reason);
        let wording = reason.map(|reason| self.database.wording(signature, reason));

        let subjects = Some(self.subjects(&speaking)).filter(|it| !it.is_empty());
        let subjects = subjects.unwrap_or_else(|| self.subjects(&symptoms));
        let last_error = self.last_error(&speaking);
        let mut rows = self.rows(&speaking, &symptoms);
        let blame = self.changes.blame(group, &self.diagnosis.findings);
        for row in &mut rows {
            blame.add_to(row);
            row.add("subject_count", &subjects.len().to_string());
            row.add_some("last_error", last_error.as_ref().map(|error| shortened(&error.text, 160)).as_deref());
        }
        let mut values = lists(&rows);
        let summary = self.summary(lead, wording.as_ref(), &rows);
        let remediation = self.remediation(group, wording.as_ref(), &rows, &values, &blame);

        let mut evidence = self.samples(&speaking);
        let quotes_last_error = template::slots(&signature.summary).iter().any(|(slot, _)| slot.name == "last_error");
        if quotes_last_error || (signature.kind.specificity() < 2 && self.database.consequences(lead.id).exits) {
            evidence.extend(last_error);
        } else {
            values.remove("last_error");
        }
        values.retain(|name, _| !UNREPORTED.contains(&name.as_str()));
        values.values_mut().for_each(|list| list.truncate(MOST_VALUES));

        let span = Span::union(members.iter().filter_map(|finding| finding.span.as_ref()));
        // A crashed container's log starts with its last run, while its events go back to its first.
        let first_seen = onset(&symptoms).into_iter().chain(span.as_ref().map(|span| span.first)).min();
        let current = speaking.iter().chain(symptoms.iter().filter(|it| it.is_open() == lead.is_open()));
        let current: Vec<_> = current.copied().collect();
        let came_back = onset(&speaking) > span.as_ref().map(|span| span.first);
        let since = onset(if came_back { &speaking } else { &current });
        let last_seen = speaking.iter().filter_map(|finding| Some(finding.span.as_ref()?.last)).max();
        let ended = speaking.iter().filter_map(|finding| finding.verdict.recovered_at).chain(last_seen).max();

        let deciding = speaking.iter().chain(&symptoms).find(|finding| finding.verdict.status == group.status);
        let grouped_by: Vec<_> = (0..lead.grouped_by.len())
            .map(|place| speaking.iter().find_map(|finding| finding.grouped_by[place].as_deref()))
            .collect();
        let reason = wording.map(|wording| wording.reason);
        let is_affected = |finding: &&Finding<'_>| lead.is_open() && !finding.is_note();
        Incident {
            id: signature.id.clone(),
            key: unique_key(&signature.id, &grouped_by, reason.as_deref(), keys),
            reason,
            title: signature.title.clone(),
            summary,
            severity: group.severity,
            status: group.status,
            status_because: deciding.and_then(|finding| Some(self.redact(finding.verdict.because.as_ref()?))),
            confidence: group.confidence,
            ranked_by: group.ranked_by.clone(),
            impact: impact::impact(current.iter().copied().filter(is_affected), &self.scanned.cluster),
            rollout: match &blame {
                Blame::Tied(ties) => ties.first().map(|&(change, tie)| self.rollout(change, Some(tie))),
                _ => None,
            },
            subject_count: subjects.len() as u64,
            subjects_at_least: members.iter().any(|finding| finding.hits.is_overflow),
            subjects: subjects.into_iter().take(MOST_SUBJECTS).collect(),
            pod_count: BTreeSet::from_iter(speaking.iter().filter_map(|it| Some(&it.pod()?.name))).len() as u64,
            values,
            count: members.iter().map(|finding| finding.hits.count).sum(),
            first_seen,
            since,
            last_seen,
            time_assumed: assumed(span.as_ref().or_else(|| symptoms.iter().find_map(|it| it.span.as_ref()))),
            duration_seconds: first_seen
                .zip(ended)
                .filter(|_| !lead.is_open())
                .map(|(first, end)| end.seconds_since(first)),
            timeline: span.as_ref().map(timeline).unwrap_or_default(),
            evidence,
            symptoms: group.symptoms.iter().map(|branch| self.symptom(branch)).collect(),
            related: Vec::new(),
            remediation,
            references: signature.references.clone(),
            change: None,
        }
    }

    /// The signature's sentence, with its reason or else its innermost error.
    fn summary(&self, lead: &Finding<'_>, wording: Option<&Because>, rows: &[Values]) -> String {
        let mut values = lists(rows);
        let signature = lead.signature;
        let lacks_error = signature.kind == Kind::Operation && !signature.summary.contains("{{error");
        let innermost = || lead.samples.first().filter(|_| lacks_error)?.innermost_error(self.presentation.redactor);
        let says = if let Some(wording) = wording {
            format!(": {}", wording.says)
        } else if let Some(error) = innermost() {
            values.insert("innermost_error".to_owned(), vec![error]);
            ", with the error \"{{innermost_error}}\"".to_owned()
        } else {
            String::new()
        };
        let room = LONGEST_HEADLINE.saturating_sub(signature.title.chars().count());
        sentence(&format!("{}{says}", signature.summary), &values, listing(rows), room)
    }

    /// The way back from its rollout, its own steps, and then those of its open symptoms that are a way out.
    fn remediation(
        &self,
        group: &Group,
        wording: Option<&Because>,
        rows: &[Values],
        lists: &Lists,
        blame: &Blame<'_>,
    ) -> Vec<Step> {
        let lead = &self.diagnosis.findings[group.members[0]];
        let section = self.scanned.tally.logs.section(lead.hits.section);
        let typed_context = section.and_then(|section| Some(self.redact(section.origin.context.as_ref()?)));
        let quoted = self.findings(group.members.iter().copied().take(MOST_EVIDENCE));
        let quotes: Vec<_> = quoted.iter().flat_map(|it| &it.samples).map(|sample| self.redact(&sample.text)).collect();
        let quotes: Vec<_> = quotes.iter().map(String::as_str).collect();
        let advisor = Advisor {
            database: self.database,
            quotes: &quotes,
            rows,
            lists,
            context: self.presentation.context.or(typed_context.as_deref()),
            kubeconfig: self.presentation.kubeconfig,
        };
        let mut steps = advisor.steps(lead.signature, wording);
        // An incident about a Helm release itself has its own way back.
        if let Blame::Tied(ties) = blame
            && lead.subject().is_some()
        {
            self.add_undo(ties, &advisor, &mut steps);
        }
        for branch in group.symptoms.iter().filter(|branch| branch.status != Status::Recovered) {
            let mut speaking = self.speaking(&branch.members);
            // Rolling back a caller does nothing for what it calls.
            speaking.retain(|symptom| lead.workload().is_none() || symptom.workload() == lead.workload());
            let Some(symptom) = speaking.first() else { continue };
            let mut rows = self.rows(&speaking, &[]);
            rows.iter_mut().for_each(|row| blame.add_to(row));
            for step in (Advisor { rows: &rows, lists: &self::lists(&rows), ..advisor }).ways_out(symptom.signature) {
                let is_given = steps.iter().any(|known| known.command == step.command && known.command.is_some());
                steps.extend((!is_given).then_some(step));
            }
        }
        steps
    }

    fn symptom(&self, branch: &Branch) -> Symptom {
        let speaking = self.speaking(&branch.members);
        let (signature, subjects) = (speaking[0].signature, self.subjects(&speaking));
        Symptom {
            id: signature.id.clone(),
            title: signature.title.clone(),
            count: self.findings(branch.members.iter().copied()).iter().map(|finding| finding.hits.count).sum(),
            because: self.redact(&branch.because),
            depth: branch.depth,
            status: branch.status,
            subject_count: subjects.len() as u64,
            subjects: subjects.into_iter().take(MOST_SUBJECTS).collect(),
            first_seen: onset(&speaking),
            last_seen: speaking.iter().filter_map(|finding| Some(finding.span.as_ref()?.last)).max(),
            evidence: speaking[0].samples.first().map(|sample| self.evidence(sample)),
        }
    }

    fn subjects(&self, findings: &[&Finding<'_>]) -> Vec<Subject> {
        let named = findings.iter().filter(|finding| !finding.hits.is_overflow);
        let mut objects: Vec<_> = named.filter_map(|finding| finding.subject()).collect();
        // The same object may be known with its namespace in one place and without in another.
        objects.sort_by(|a, b| (&a.name, &a.kind, &b.namespace).cmp(&(&b.name, &b.kind, &a.namespace)));
        objects.dedup_by(|later, first| later.may_be(first));
        // Whoever logged about an object is less to the point than the object.
        if objects.iter().any(|object| !object.is(COMPONENT)) {
            objects.retain(|object| !object.is(COMPONENT));
        }
        let subject = |object: ObjectRef| Subject {
            name: self.presentation.redactor.value(&object.kind.to_lowercase(), &object.name).into_owned(),
            namespace: object.namespace.map(|namespace| self.redact(&namespace)),
            kind: self.redact(&object.kind),
        };
        objects.into_iter().map(subject).collect()
    }

    /// Redacted sets of values: one from each finding first, so that a chatty one does not crowd out the rest.
    fn rows(&self, findings: &[&Finding<'_>], symptoms: &[&Finding<'_>]) -> Vec<Values> {
        let firsts = findings.iter().filter_map(|finding| finding.rows.first());
        let others = findings.iter().flat_map(|finding| finding.rows.iter().skip(1));
        let mut rows: Vec<Values> = firsts.chain(others).take(MOST_ROWS).cloned().collect();
        let borrowed = &findings[0].signature.borrow;
        let lead = rows.first().cloned().unwrap_or_default();
        for lent in symptoms.iter().flat_map(|symptom| &symptom.rows).filter(|_| !borrowed.is_empty()).take(MOST_ROWS) {
            let mut row = lead.clone();
            borrowed.iter().for_each(|name| row.add_some(name, lent.get(name)));
            rows.extend((row != lead).then_some(row));
        }
        let redactor = self.presentation.redactor;
        let shown = |name: &str, value: &str| Some(redactor.value(name, value).replace(['\n', '\t'], " "));
        rows.iter().map(|row| row.changed(shown)).collect()
    }

    /// Only records that give the summary's reason, from different findings where possible, and no two alike.
    fn samples(&self, findings: &[&Finding<'_>]) -> Vec<Evidence> {
        let agreeing = findings.iter().filter(|it| it.states_its_reason() || !findings[0].states_its_reason());
        let nth = |place: usize| agreeing.clone().filter_map(move |finding| finding.samples.get(place));
        let mut texts = BTreeSet::new();
        let distinct = nth(0).chain(nth(1)).filter(|sample| texts.insert(&sample.text));
        distinct.take(MOST_EVIDENCE).map(|sample| self.evidence(sample)).collect()
    }

    /// The last unexplained error in a finding's own log, or else in the log of the pod that it is about.
    fn last_error(&self, findings: &[&Finding<'_>]) -> Option<Evidence> {
        let logs = &self.scanned.tally.logs;
        let sample = findings.iter().take(5).find_map(|finding| {
            let hits = finding.hits;
            if finding.is_log() {
                let error = logs.get(hits.section, &hits.origin)?.last_unexplained.as_ref();
                return error.filter(|error| error.at < hits.last_at);
            }
            let (pod, container) = (finding.pod()?, finding.values("container").next());
            let of_pod = logs.iter().filter(|(_, origin, _)| {
                origin.pod.as_ref() == Some(&pod.name)
                    && origin.container.as_deref().zip(container).is_none_or(|(ours, theirs)| ours == theirs)
            });
            of_pod.filter_map(|(.., log)| log.last_unexplained.as_ref()).last()
        });
        sample.map(|sample| self.evidence(sample))
    }
}

/// When the earliest of their last episodes began.
fn onset(findings: &[&Finding<'_>]) -> Option<Timestamp> {
    findings.iter().filter_map(|finding| finding.onset()).min()
}

fn timeline(span: &Span) -> Vec<Bucket> {
    let widest = span.buckets.iter().map(|bucket| bucket.last.seconds_since(bucket.first) + 1).max().unwrap_or(1);
    let seconds = widest.max((span.seconds() + 1).div_ceil(TIMELINE_BUCKETS));
    let mut counts = BTreeMap::new();
    for bucket in span.buckets.iter().filter(|bucket| bucket.value > 0) {
        *counts.entry(bucket.first.seconds_since(span.first) / seconds).or_default() += bucket.value;
    }
    let bucket = |(number, count)| Bucket {
        start: Timestamp(span.first.0.saturating_add_unsigned(number * seconds)),
        seconds,
        count,
    };
    counts.into_iter().map(bucket).collect()
}

/// The reason is part of the key only where two incidents would otherwise share one.
fn unique_key(id: &str, grouped_by: &[Option<&str>], reason: Option<&str>, taken: &mut BTreeSet<String>) -> String {
    let mut identity =
        grouped_by.iter().fold(id.to_owned(), |identity, value| format!("{identity}\n{}", value.unwrap_or_default()));
    loop {
        let key = format!("{:012x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()) >> 16);
        if taken.insert(key.clone()) {
            return key;
        }
        identity.extend(["\n", reason.unwrap_or_default()]);
    }
}
