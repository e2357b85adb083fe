//! Gives each finding at most one cause: one that declares the link, shares something with it, and fits in time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Scanned;
use super::ends::{Ends, is_same, is_same_node};
use super::finding::Finding;
use crate::matching::Values;
use crate::model::RecordKind;
use crate::model::object::COMPONENT;
use crate::model::report::{Severity, Status};
use crate::signature::schema::Kind;
use crate::signature::{Database, Link, SignatureId};

/// A symptom may be logged this long before its cause, and go on this long after it.
const LEAD_SECONDS: i64 = 90;
const LAG_SECONDS: i64 = 180;
/// Each symptom is compared with at most this many findings of one signature, the closest in the input.
const MOST_COMPARED: usize = 400;

/// Stands for a share in the links that the engine adds. No value can have this name.
const SAME_FAILURE: &str = "same failure";

/// What a cause and its symptom have in common, the most telling last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Shared {
    Cluster,
    Paste,
    Node(String),
    Log,
    Callee(String),
    Value(String, String),
    Object(String),
}

impl Shared {
    pub fn because(&self) -> String {
        match self {
            Self::Cluster => "the whole cluster depends on it, and their times fit".to_owned(),
            Self::Paste => "pasted together, with nothing naming another workload".to_owned(),
            Self::Node(node) => format!("on the same node, {node}"),
            Self::Log => "in the same log".to_owned(),
            Self::Callee(name) => format!("it depends on {name}"),
            Self::Value(name, value) if name == "group" => format!("names the same API group, {value}"),
            Self::Value(name, value) => format!("names the same {name}, {value}"),
            Self::Object(object) => format!("about the same {object}"),
        }
    }
}

pub(super) type Parents = Vec<Option<(usize, Shared)>>;

struct Linker<'a> {
    findings: &'a [Finding<'a>],
    scanned: &'a Scanned,
    ends: Vec<Ends<'a>>,
    /// The workloads with open findings in each source.
    troubled: BTreeMap<u32, BTreeSet<&'a str>>,
}

pub(super) fn link(findings: &mut [Finding<'_>], database: &Database, scanned: &Scanned) -> Parents {
    let parents = choose_parents(findings, database, scanned);
    for (symptom, parent) in parents.iter().enumerate() {
        let Some((cause, shared)) = parent else { continue };
        if matches!(shared, Shared::Paste | Shared::Log | Shared::Object(_)) {
            adopt_subject(findings, *cause, symptom);
        }
        if findings[*cause].is_noise {
            let (status, because) = (findings[symptom].status, findings[symptom].status_because.clone());
            let cause = &mut findings[*cause];
            (cause.is_noise, cause.status, cause.status_because) = (false, status, because);
        }
    }
    parents
}

/// The hits past the limit have lost the names that set them apart, so they follow a cause only if most kept ones do.
fn unlink_stray_overflows(findings: &[Finding<'_>], parents: &mut Parents) {
    for (index, overflow) in findings.iter().enumerate().filter(|(_, finding)| finding.hits.is_overflow) {
        let cause_of = |index: usize| parents[index].as_ref().map(|(cause, _)| findings[*cause].id);
        let kept =
            (0..findings.len()).filter(|&kept| findings[kept].id == overflow.id && !findings[kept].hits.is_overflow);
        if 2 * kept.clone().filter(|&kept| cause_of(kept) == cause_of(index)).count() <= kept.count() {
            parents[index] = None;
        }
    }
}

/// Drops the conclusions that are marked `unconfirmed` and explain no open failure of anything else.
pub(super) fn drop_unconfirmed(findings: &mut Vec<Finding<'_>>, database: &Database, scanned: &Scanned) {
    if !findings.iter().any(Finding::is_unconfirmed) {
        return;
    }
    let mut stands: Vec<bool> = findings.iter().map(|finding| !finding.is_unconfirmed()).collect();
    for (symptom, parent) in findings.iter().zip(choose_parents(findings, database, scanned)) {
        if let Some((cause, _)) = parent {
            let is_own_state = symptom.who.about.is_some() && symptom.who.workload == findings[cause].who.workload;
            stands[cause] |= symptom.is_open() && !is_own_state && symptom.signature.severity > Severity::Warning;
        }
    }
    let mut stands = stands.into_iter();
    findings.retain(|_| stands.next().unwrap_or(true));
}

fn choose_parents(findings: &[Finding<'_>], database: &Database, scanned: &Scanned) -> Parents {
    let mut linker =
        Linker { findings, scanned, ends: Ends::of_all(findings, database, scanned), troubled: BTreeMap::new() };
    let mut by_signature = BTreeMap::<SignatureId, Vec<usize>>::new();
    for (index, finding) in findings.iter().enumerate() {
        by_signature.entry(finding.id).or_default().push(index);
        if let Some(workload) = finding.who.workload.as_ref().filter(|_| finding.is_open()) {
            linker.troubled.entry(finding.hits.stream.source).or_default().insert(&workload.name);
        }
    }
    let mut candidates = Vec::new();
    for (&symptom_id, symptoms) in &by_signature {
        let symptom_signature = &database.signatures[symptom_id];
        let mut causes_of_these = Vec::new();
        for (&cause_id, causes) in by_signature.iter().filter(|(cause_id, _)| **cause_id != symptom_id) {
            let is_target =
                |link: &&Link| link.target == symptom_signature.id || symptom_signature.is.contains(&link.target);
            let mut links: Vec<Link> =
                database.consequences(cause_id).links.iter().filter(is_target).cloned().collect();
            // A bare reason is a poorer view of a failure that a better signature has explained.
            if symptom_signature.kind == Kind::Fallback && database.signatures[cause_id].kind != Kind::Fallback {
                links.push(Link {
                    target: String::new(),
                    shares: ["address", "path"].map(str::to_owned).into(),
                    distance: 0,
                });
            }
            // So is what a signature matches alone, when it also matched the records that a better one won.
            if causes.iter().any(|&cause| findings[cause].hits.superseded.contains(&symptom_id)) {
                links.push(Link { target: String::new(), shares: vec![SAME_FAILURE.to_owned()], distance: 0 });
            }
            causes_of_these.extend((!links.is_empty()).then_some((causes, links)));
        }
        candidates.extend(symptoms.iter().flat_map(|&symptom| linker.best_causes(symptom, &causes_of_these)));
    }
    // The strongest links are made first, and one that would close a cycle is left out.
    candidates.sort();
    let mut parents: Parents = vec![None; findings.len()];
    for &Candidate { symptom, cause, ref shared, .. } in &candidates {
        let mut ancestors =
            std::iter::successors(Some(cause), |&index| parents[index].as_ref().map(|(parent, _)| *parent));
        if parents[symptom].is_none() && ancestors.all(|ancestor| findings[ancestor].id != findings[symptom].id) {
            parents[symptom] = Some((cause, shared.clone()));
        }
    }
    // In a chain of services each fails as the one before it did, so it joins the first under that one's cause.
    for Candidate { symptom, cause, shared, .. } in candidates {
        if parents[symptom].is_some() || !matches!(shared, Shared::Callee(_)) {
            continue;
        }
        let parent_of = |&index: &usize| parents[index].as_ref().map(|(parent, _)| *parent);
        let ancestors = std::iter::successors(Some(cause), parent_of);
        let first = ancestors.filter(|&ancestor| findings[ancestor].id == findings[symptom].id).last();
        parents[symptom] = first.as_ref().and_then(parent_of).map(|parent| (parent, shared));
    }
    unlink_stray_overflows(findings, &mut parents);
    parents
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// Lower is stronger.
    rank: (bool, Reverse<u8>, usize, Reverse<u8>, Reverse<u64>),
    symptom: usize,
    cause: usize,
    shared: Shared,
}

impl Linker<'_> {
    /// A few, in case the best would close a cycle.
    fn best_causes(&self, symptom: usize, causes: &[(&Vec<usize>, Vec<Link>)]) -> Vec<Candidate> {
        let mut best = Vec::new();
        for (causes, links) in causes {
            let shares = links.iter().flat_map(|link| link.shares.iter().map(|share| (share.as_str(), link.distance)));
            let shares: Vec<_> = shares.filter(|(share, _)| self.could_share(share, causes[0], symptom)).collect();
            if shares.is_empty() {
                continue;
            }
            let nearest = causes.partition_point(|&cause| cause < symptom).saturating_sub(MOST_COMPARED / 2);
            let nearby =
                causes.iter().skip(nearest.min(causes.len().saturating_sub(MOST_COMPARED))).take(MOST_COMPARED);
            best.extend(nearby.filter_map(|&cause| self.candidate(cause, symptom, &shares)).min());
        }
        best.sort();
        best.truncate(3);
        best
    }

    /// False if the symptom has nothing of this sort to share with any finding of the cause's signature.
    fn could_share(&self, share: &str, cause: usize, symptom: usize) -> bool {
        let is_named = || self.findings[symptom].values(share).next().is_some();
        match share {
            "cluster" | "workload" | "node" | SAME_FAILURE => true,
            "service" => !self.ends[symptom].callees.is_empty() || is_named(),
            "claim" => self.ends[symptom].claims().next().is_some(),
            _ => is_named() || self.findings[cause].signature.borrow.iter().any(|borrowed| borrowed == share),
        }
    }

    /// `shares` come with the distance of their link.
    fn candidate(&self, cause: usize, symptom: usize, shares: &[(&str, usize)]) -> Option<Candidate> {
        let (from, to) = (&self.findings[cause], &self.findings[symptom]);
        let found = shares
            .iter()
            .filter_map(|&(share, distance)| Some((self.shared(share, cause, symptom)?, Reverse(distance))));
        let (shared, Reverse(distance)) = found.filter(|(shared, _)| self.times_fit(from, to, shared)).max()?;
        // What was too brief to matter alone is still the cause of what names the very same thing.
        let is_vindicated = from.is_noise
            && !to.is_noise
            && from.signature.kind.specificity() > 1
            && matches!(shared, Shared::Value(..));
        if !is_vindicated && (from.is_noise || (!from.is_open() && to.status == Status::Ongoing)) {
            return None;
        }
        let closeness = match shared {
            Shared::Cluster => 0,
            Shared::Paste | Shared::Node(_) => 1,
            _ => 2,
        };
        // A symptom of a symptom still needs a cause that says why, if there is one.
        let says_why = from.signature.kind.specificity();
        let rank = (
            to.is_open() && !from.is_open(),
            Reverse(closeness + 2 * u8::from(says_why > 1)),
            distance,
            Reverse(says_why),
            Reverse(from.hits.count),
        );
        Some(Candidate { rank, symptom, cause, shared })
    }

    fn shared(&self, share: &str, cause: usize, symptom: usize) -> Option<Shared> {
        let (from, to) = (&self.findings[cause], &self.findings[symptom]);
        let (from_ends, to_ends) = (&self.ends[cause], &self.ends[symptom]);
        match share {
            "cluster" => Some(Shared::Cluster),
            "workload" => self.same_workload(cause, symptom),
            SAME_FAILURE => {
                let adds_nothing = |row: &Values| {
                    row.iter().all(|(name, value)| {
                        from.values(name).next().is_none() || from.values(name).any(|known| known == value)
                    })
                };
                let is_vaguer = to.reason.is_none() && to.who.named.is_none() && to.hits.rows.iter().all(adds_nothing);
                self.same_workload(cause, symptom)
                    .or_else(|| self.pasted_together(from, to, usize::MAX).then_some(Shared::Paste))
                    .filter(|_| is_vaguer && (to.who.about.is_none() || to.who.about == from.who.about))
            }
            "node" => match (&from.who.node, &to.who.node) {
                (Some(ours), Some(theirs)) => is_same_node(ours, theirs).then(|| Shared::Node(ours.clone())),
                // A plain table does not say on which node a pod is.
                (None, _) if from.is_unconfirmed() => Some(Shared::Cluster),
                _ if from.hits.stream == to.hits.stream
                    && from.who.writer == to.who.writer
                    && from.is_log()
                    && to.is_log() =>
                {
                    Some(Shared::Log)
                }
                _ => self.pasted_together(from, to, 1).then_some(Shared::Paste),
            },
            "service" => {
                let callee = to_ends
                    .callees
                    .iter()
                    .find(|callee| from_ends.objects.iter().any(|object| is_same(object, callee)));
                let named_by_both = || {
                    from.values("service")
                        .find(|service| from.who.named.is_some() && to.values("service").any(|other| other == *service))
                };
                callee
                    .map(|callee| callee.name.as_str())
                    .or_else(named_by_both)
                    .map(|name| Shared::Callee(name.to_owned()))
            }
            "claim" => from_ends
                .claims()
                .find(|claim| to_ends.claims().any(|other| other == *claim))
                .map(|claim| Shared::Value(share.to_owned(), claim.to_owned())),
            name => match from.values(name).find(|value| to.values(name).any(|other| other == *value)) {
                Some(value) => Some(Shared::Value(name.to_owned(), value.to_owned())),
                // A cause that borrows a value never names it.
                None if from.signature.borrow.iter().any(|borrowed| borrowed == name) => {
                    self.same_workload(cause, symptom)
                }
                None => None,
            },
        }
    }

    fn same_workload(&self, cause: usize, symptom: usize) -> Option<Shared> {
        let (from, to) = (&self.findings[cause], &self.findings[symptom]);
        let on_other_nodes =
            || from.who.node.as_ref().zip(to.who.node.as_ref()).is_some_and(|(a, b)| !is_same_node(a, b));
        let mut objects = self.ends[cause].objects.iter().filter(|object| !(object.is(COMPONENT) && on_other_nodes()));
        if self.ends[cause].object_bits & self.ends[symptom].object_bits != 0
            && let Some(object) =
                objects.find(|object| self.ends[symptom].objects.iter().any(|other| is_same(object, other)))
        {
            return Some(Shared::Object(format!("{}, {}", object.kind.to_lowercase(), object.name)));
        }
        match (&from.who.workload, &to.who.workload) {
            // Hits that were folded together are about many workloads, not about none.
            (None, None) if (from.hits.is_overflow || to.hits.is_overflow) && from.who.writer.is_none() => None,
            (None, None) if from.hits.stream == to.hits.stream && from.who.writer == to.who.writer => Some(Shared::Log),
            (Some(_), Some(_)) => None,
            // The kubelet does not exit because one of its pods has trouble.
            (Some(_), None) if to.who.writer.is_some() => None,
            _ => self.pasted_together(from, to, 1).then_some(Shared::Paste),
        }
    }

    fn pasted_together(&self, from: &Finding<'_>, to: &Finding<'_>, most_workloads: usize) -> bool {
        let source = from.hits.stream.source;
        source == to.hits.stream.source
            && self.scanned.is_paste(source)
            && self.troubled.get(&source).is_none_or(|workloads| workloads.len() <= most_workloads)
    }

    fn times_fit(&self, from: &Finding<'_>, to: &Finding<'_>, shared: &Shared) -> bool {
        if *shared == Shared::Log && !is_close_in_log(from, to) {
            return false;
        }
        let (Some(cause), Some(symptom)) = (&from.span, &to.span) else {
            return from.is_open() || !to.is_open() || *shared != Shared::Cluster;
        };
        // People paste excerpts from different moments of one fault.
        let source = from.hits.stream.source;
        if (from.is_open() || from.is_noise) && source == to.hits.stream.source && self.scanned.is_paste(source) {
            return true;
        }
        // A state's time is when it last changed, and a container's log may start long after its first crash.
        let start_is_known = from.is_log() && (*shared == Shared::Cluster || (!from.is_open() && to.is_open()));
        let begins = if start_is_known { symptom.first } else { symptom.last };
        let goes_on = from.is_open()
            && (from.signature.lasting
                || from.status == Status::Ongoing
                || !from.is_log()
                || *shared != Shared::Cluster);
        let cause_end = from.recovered_at.unwrap_or(cause.last).max(cause.last);
        let ends = if to.is_open() { symptom.last } else { symptom.first };
        let can_be_early = (start_is_known || !to.is_open()) && to.hits.kind != RecordKind::State;
        let is_early = can_be_early && begins.0 < cause.first.0 - LEAD_SECONDS;
        !is_early && (goes_on || ends.0 <= cause_end.0 + LAG_SECONDS)
    }
}

/// Being in one log says little, so the two must also be near each other: by the clock, or else by their lines.
fn is_close_in_log(from: &Finding<'_>, to: &Finding<'_>) -> bool {
    const MOST_LINES_APART: u64 = 80;
    const MOST_SECONDS_APART: i64 = 30 * 60;
    let (cause, symptom) = (from.hits, to.hits);
    match (&from.span, &to.span) {
        (Some(cause), Some(symptom)) => {
            from.signature.lasting
                || (symptom.first.0 - cause.last.0).max(cause.first.0 - symptom.last.0) <= MOST_SECONDS_APART
        }
        _ => {
            symptom
                .first_at
                .line
                .saturating_sub(cause.last_at.line)
                .max(cause.first_at.line.saturating_sub(symptom.last_at.line))
                <= MOST_LINES_APART
        }
    }
}

/// A log pasted without its command line is about the one workload that the rest of the paste is about; and a symptom
/// may know the namespace or image that its cause's log does not give.
fn adopt_subject(findings: &mut [Finding<'_>], cause: usize, symptom: usize) {
    let (who, row) = (findings[symptom].who.clone(), findings[symptom].rows.first().cloned().unwrap_or_default());
    let cause = &mut findings[cause];
    let is_anonymous = cause.who.object().is_none();
    let Some(workload) = &who.workload else { return };
    if !is_anonymous && !cause.who.workload.as_ref().is_some_and(|own| own.may_be(workload)) {
        return;
    }
    for ours in cause
        .rows
        .iter_mut()
        .filter(|ours| ours.get("namespace").is_none_or(|namespace| row.get("namespace") == Some(namespace)))
    {
        let is_same_container = ours.get("container").is_none_or(|container| row.get("container") == Some(container));
        let of_container =
            ["container", "image", "memory_limit", "cpu_limit"].into_iter().filter(|_| is_same_container);
        let of_pod = ["pod", "node"].into_iter().filter(|_| is_anonymous);
        for name in ["namespace", "workload", "owner"].into_iter().chain(of_container).chain(of_pod) {
            ours.add_some(name, row.get(name));
        }
    }
    if is_anonymous {
        cause.who = who;
    } else if workload.namespace.is_some() {
        cause.who.workload = who.workload;
    }
}
