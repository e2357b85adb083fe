//! The hits of one signature about one thing in one log, and what the diagnosis makes of them.

use super::aftermath::Aftermath;
use super::episode::Episode;
use super::parties::{Parties, Target};
use super::present::{self, Presence};
use super::values;
use super::{Case, Measurement};
use crate::evidence::{HitGroup, Sample, Span, Topic};
use crate::matching::Values;
use crate::model::object::COMPONENT;
use crate::model::report::{Confidence, Status};
use crate::model::{ObjectRef, RecordKind, Timestamp};
use crate::signature::schema::{Kind, Signature};
use crate::signature::{Consequences, ReasonId, SignatureId};

#[derive(Clone, Debug)]
pub(crate) struct Finding<'a> {
    pub hits: &'a HitGroup,
    /// Set if it comes from a rate, and not from records that matched.
    pub measurement: Option<&'a Measurement>,
    pub id: SignatureId,
    pub signature: &'a Signature,
    pub(super) consequences: &'a Consequences,
    pub reason: Option<ReasonId>,
    pub(super) parties: Parties,
    /// Whom its failed calls went to.
    pub(super) targets: Vec<Target>,
    /// The values of its hits, completed from the cluster.
    pub rows: Vec<Values>,
    /// The record of the first row comes first.
    pub samples: Vec<&'a Sample>,
    /// The values of the signature's `group_by`.
    pub grouped_by: Vec<Option<String>>,
    pub span: Option<Span>,
    /// It is from a collector's bundle or a complete list, and not from something that a person picked out.
    pub in_snapshot: bool,
    pub(super) presence: Presence,
    pub(super) episode: Episode,
    pub(super) aftermath: Aftermath,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Verdict {
    pub status: Status,
    /// What shows the status, as a clause.
    pub because: Option<String>,
    pub recovered_at: Option<Timestamp>,
    /// Set if it is only a note.
    pub note: Option<Note>,
}

/// Why a finding is no incident. Each kind stops being a note if it turns out to explain a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Note {
    /// It stayed below its signature's threshold, and passed.
    Blip,
    /// It goes on, but nothing is shown to suffer.
    NoEffect,
    /// Objects disagree in a way that may be harmless.
    Suspicion,
}

impl<'a> Finding<'a> {
    pub(super) fn new(hits: &'a HitGroup, measurement: Option<&'a Measurement>, case: Case<'a>) -> Option<Self> {
        let Topic::Fault(id, reason) = hits.topic else { return None };
        let signature = &case.database.signatures[id];
        let parties = Parties::of(hits, Some(signature), case);
        let complete = |row: &Values| values::complete(row.clone(), hits, &parties, case.cluster);
        let rows: Vec<_> = hits.rows.iter().map(complete).collect();
        let samples = hits.first.iter().chain(hits.latest.as_ref().map(|latest| &latest.0)).collect();
        let grouping_value = |name: &String| {
            // Pods are replaced all the time, and the incident stays the same.
            let name = if name == "pod" { "workload" } else { name };
            rows.first()?.get(name).map(str::to_owned)
        };
        let mut finding = Self {
            hits,
            measurement,
            id,
            signature,
            consequences: case.database.consequences(id),
            reason,
            targets: Vec::new(),
            grouped_by: signature.group_by.iter().filter(|name| *name != "reason").map(grouping_value).collect(),
            rows,
            samples,
            span: measurement
                .map_or_else(|| hits.times.resolve(case.timeline.anchor(hits.section.source)), |it| it.span.clone()),
            in_snapshot: is_in_snapshot(hits, &parties, case),
            parties,
            presence: Presence::default(),
            episode: Episode::default(),
            aftermath: Aftermath::default(),
            verdict: Verdict::default(),
        };
        finding.targets = Target::all_of(&finding, case);
        finding.presence = present::presence(&finding, case);
        Some(finding)
    }

    /// Of a fault that came back, the latest record speaks, and not the first.
    pub(super) fn lead_with_last_episode(&mut self, case: Case<'_>) {
        let came_back = self.onset() > self.span.as_ref().map(|span| span.first);
        if let Some((_, row)) = self.hits.latest.as_deref().filter(|_| came_back) {
            self.rows.insert(0, values::complete(row.clone(), self.hits, &self.parties, case.cluster));
            self.samples.reverse();
        }
    }

    pub fn is_open(&self) -> bool {
        self.verdict.status != Status::Recovered
    }

    pub fn is_note(&self) -> bool {
        self.verdict.note.is_some()
    }

    pub fn is_log(&self) -> bool {
        matches!(self.hits.kind, RecordKind::Log | RecordKind::Command)
    }

    pub(super) fn is_state(&self) -> bool {
        self.hits.kind == RecordKind::State
    }

    /// Whether its process ends, by its signature or by the level that it was logged at.
    pub(super) fn exits(&self) -> bool {
        self.consequences.exits || self.hits.is_fatal
    }

    pub(super) fn says_why(&self) -> bool {
        let kind = self.signature.kind;
        (kind == Kind::Cause && !self.is_unexplained()) || (self.reason.is_some() && kind != Kind::Symptom)
    }

    /// Whether it stands for lines that no signature knows.
    pub(super) fn is_unexplained(&self) -> bool {
        self.measurement.is_some_and(|measurement| measurement.is_unexplained)
    }

    /// Whether its own records give the reason that it was settled on.
    pub fn states_its_reason(&self) -> bool {
        self.hits.topic == Topic::Fault(self.id, self.reason)
    }

    /// How sure it is, taken alone, that this is broken now and that it is the root.
    pub(super) fn confidence(&self) -> Confidence {
        if let Some(measurement) = self.measurement {
            measurement.confidence
        } else if self.episode.is_below_threshold && self.verdict.status == Status::Unknown {
            Confidence::Possible
        } else if self.says_why() && self.verdict.status != Status::Unknown && !self.is_suspicion() {
            Confidence::Confirmed
        } else {
            Confidence::Likely
        }
    }

    /// A check's conclusion that stands only if it explains a failure.
    pub(super) fn is_suspicion(&self) -> bool {
        !self.is_log() && self.values("unconfirmed").next().is_some()
    }

    /// When its last episode began.
    pub fn onset(&self) -> Option<Timestamp> {
        let span = self.span.as_ref()?;
        let in_episode = span.buckets.iter().find(|bucket| Some(bucket.first) >= self.episode.began);
        Some(in_episode.map_or(span.first, |bucket| bucket.first))
    }

    /// What the report lists as affected.
    pub fn subject(&self) -> Option<ObjectRef> {
        let subject = self.parties.subject();
        // The kernel and the kubelet are on every node, so the node says more.
        let is_telling = |subject: &&ObjectRef| !subject.is(COMPONENT) || self.parties.named.is_some();
        subject.filter(is_telling).cloned().or_else(|| self.parties.node_ref()).or_else(|| subject.cloned())
    }

    pub fn pod(&self) -> Option<&ObjectRef> {
        self.parties.pod()
    }

    /// The workload of its subject, or else of its witness.
    pub fn workload(&self) -> Option<&ObjectRef> {
        self.parties.workload.as_ref()
    }

    pub fn values<'s>(&'s self, name: &'s str) -> impl Iterator<Item = &'s str> {
        self.rows.iter().filter_map(move |row| row.get(name))
    }
}

/// The layout of the bundle or a complete list of pods tells. Length never does.
fn is_in_snapshot(hits: &HitGroup, parties: &Parties, case: Case<'_>) -> bool {
    if case.is_dump || case.scanned.sources.in_snapshot(hits.section.source) {
        return true;
    }
    let is_listed = |object: &ObjectRef| case.cluster.is_snapshot(object.namespace.as_deref());
    match hits.kind {
        RecordKind::Command => false,
        RecordKind::Log => {
            let was_asked_for = case.scanned.tally.logs.section(hits.section).is_some_and(|it| it.is_command_output);
            !was_asked_for && hits.origin.pod.is_some() && parties.witness.as_ref().is_some_and(is_listed)
        }
        RecordKind::Event | RecordKind::State | RecordKind::LastState => parties.about.as_ref().is_some_and(is_listed),
    }
}
