//! Gives each finding at most one cause. A link needs a declared effect, a relation, and times that fit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::finding::{Note, Verdict};
use super::policy::MOST_COMPARED;
use super::relation::{Relation, Relations, Share};
use super::{Case, Finding, onset};
use crate::model::Location;
use crate::model::report::{Confidence, Severity, Status};
use crate::signature::schema::Kind;
use crate::signature::{Database, ReasonId, SignatureId};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    /// Lower is stronger.
    rank: (bool, Reverse<u8>, usize, Reverse<u8>, Reverse<u64>),
    pub symptom: usize,
    pub cause: usize,
    pub relation: Relation,
    pub confidence: Confidence,
}

pub(super) struct Links {
    /// For each finding, the link that folds it under its cause.
    pub folded: Vec<Option<Link>>,
    /// Links that are only possible. They are shown, and fold nothing.
    pub possible: Vec<Link>,
}

pub(super) fn link(findings: &mut [Finding<'_>], case: Case<'_>) -> Links {
    let (possible, mut candidates): (Vec<_>, Vec<_>) =
        candidates(findings, case).into_iter().partition(|link| link.confidence == Confidence::Possible);
    if candidates.iter().any(|link| findings[link.cause].is_note()) {
        promote_notes(findings, &Links::choose(&candidates, findings));
        candidates.retain(|link| !findings[link.cause].is_note() || findings[link.symptom].is_note());
    }
    let mut links = Links { possible, ..Links::choose(&candidates, findings) };
    links.add_unnamed_callers(findings);
    for link in links.folded.iter().flatten().filter(|link| link.relation.is_own()) {
        adopt_subject(findings, link.cause, link.symptom);
    }
    links
}

impl Links {
    /// The strongest links are made first. One that would close a cycle is left out, so every finding has a root.
    fn choose(candidates: &[Link], findings: &[Finding<'_>]) -> Self {
        let mut links = Self { folded: vec![None; findings.len()], possible: Vec::new() };
        for link in candidates {
            // Only in a chain of calls does each step fail as the one before it did.
            let is_call = matches!(link.relation, Relation::Calls { .. });
            let repeats =
                |above: usize| above == link.symptom || (!is_call && findings[above].id == findings[link.symptom].id);
            if links.folded[link.symptom].is_none() && !links.upward(link.cause).any(repeats) {
                links.folded[link.symptom] = Some(link.clone());
            }
        }
        links.cut_before_roots(findings);
        links
    }

    /// A finding, its cause, and so on to its root.
    fn upward(&self, index: usize) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(Some(index), |&below| self.folded[below].as_ref().map(|link| link.cause))
    }

    pub fn root_of(&self, index: usize) -> usize {
        self.upward(index).last().unwrap_or(index)
    }

    /// Each step of a chain may start a little early, but no symptom may begin well before its root.
    fn cut_before_roots(&mut self, findings: &[Finding<'_>]) {
        let mut from_the_top: Vec<_> = (0..findings.len()).collect();
        from_the_top.sort_by_cached_key(|&index| self.upward(index).count());
        for index in from_the_top {
            let is_by_cluster =
                |step: usize| self.folded[step].as_ref().is_some_and(|it| it.relation == Relation::Cluster);
            let by_cluster = self.upward(index).any(is_by_cluster);
            if onset::is_too_early(&findings[self.root_of(index)], &findings[index], by_cluster) {
                self.folded[index] = None;
            }
        }
    }

    /// A pool that times out does not say what it could not reach. If it began to fail together with the callers of
    /// exactly one broken thing, it is taken for one of them.
    fn add_unnamed_callers(&mut self, findings: &[Finding<'_>]) {
        let is_call =
            |link: &&Link| matches!(link.relation, Relation::Calls { .. }) && findings[link.symptom].is_open();
        let mut callers = BTreeMap::new();
        for link in self.folded.iter().flatten().filter(is_call) {
            let root = &findings[self.root_of(link.cause)];
            callers.entry((root.id, root.subject())).or_insert_with(|| link.clone());
        }
        let callers: Vec<_> = callers.into_values().take(MOST_COMPARED).collect();
        for (index, finding) in findings.iter().enumerate() {
            let names_no_target =
                finding.targets.iter().all(|it| it.is_guess) && finding.values("host").next().is_none();
            if self.folded[index].is_some() || !names_no_target || !finding.is_log() || finding.hits.is_fatal {
                continue;
            }
            let mut alike = callers.iter().filter(|link| {
                let caller = &findings[link.symptom];
                let is_same_effect = caller.signature.is.iter().any(|effect| finding.signature.is.contains(effect));
                is_same_effect
                    && onset::began_together(caller, finding)
                    && self.upward(link.cause).all(|it| it != index)
            });
            if let (Some(link @ Link { relation: Relation::Calls { name, .. }, .. }), None) =
                (alike.next(), alike.next())
            {
                drop(alike);
                let relation = Relation::FailsWithCallersOf(name.clone());
                self.folded[index] =
                    Some(Link { symptom: index, relation, confidence: Confidence::Likely, ..link.clone() });
            }
        }
    }
}

/// What was only a note is an incident if it explains a real failure.
fn promote_notes(findings: &mut [Finding<'_>], links: &Links) {
    for link in links.folded.iter().flatten() {
        let (cause, symptom) = (&findings[link.cause], &findings[link.symptom]);
        // A pod's own trouble does not show that a suspect port matters, but it does show that what a list lacks is missing.
        let doubts_list = cause.values("unconfirmed").any(|doubt| doubt == "list");
        let is_own_state = !doubts_list && symptom.parties.about.is_some() && symptom.workload() == cause.workload();
        let is_failure_of_another =
            symptom.is_open() && !is_own_state && symptom.signature.severity > Severity::Warning;
        let is_borne_out = match cause.verdict.note {
            None => false,
            // Two notes can bear each other out, as a Service at zero replicas and a few calls to it that time out.
            Some(Note::Suspicion) if symptom.verdict.note == Some(Note::NoEffect) => is_failure_of_another,
            Some(_) if symptom.is_note() => false,
            // Only by what names the very same thing, as when a pod crashes naming the host that one lookup missed.
            Some(Note::Blip) => {
                cause.signature.kind.specificity() > 1 && matches!(link.relation, Relation::Value { .. })
            }
            Some(Note::NoEffect) => {
                symptom.is_open() && (link.relation != Relation::Cluster || cause.verdict.status == Status::Ongoing)
            }
            Some(Note::Suspicion) => is_failure_of_another,
        };
        if is_borne_out {
            let verdict = match cause.verdict.status {
                Status::Ongoing if cause.is_state() => Verdict {
                    status: Status::Ongoing,
                    because: Some("it is the present state".to_owned()),
                    ..Verdict::default()
                },
                _ => symptom.verdict.clone(),
            };
            findings[link.cause].verdict = verdict;
        }
    }
}

/// Findings can have the same causes and effects if they agree in signature and reason, and in being logged as fatal.
type Role = (SignatureId, Option<ReasonId>, bool);

/// Where to look for the causes of a symptom, so that 100,000 failing pods are not each compared with all the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Near<'a> {
    Name(&'a str),
    Section(Location),
    Source(u32),
    Anywhere,
}

impl Near<'_> {
    /// Whether a cause that is only this near could have the relation.
    fn may_give(self, share: Share<'_>) -> bool {
        match self {
            Self::Name(_) => true,
            Self::Section(_) | Self::Source(_) => {
                !matches!(share, Share::SameCall | Share::Declared("service" | "address" | "path"))
            }
            Self::Anywhere => matches!(share, Share::Declared("cluster" | "node")),
        }
    }
}

/// The best few links for each symptom, the strongest of all first.
fn candidates(findings: &[Finding<'_>], case: Case<'_>) -> Vec<Link> {
    let relations = Relations::new(findings, case);
    let places = |index: usize| {
        let section = findings[index].hits.section;
        let around = [Near::Section(section), Near::Source(section.source), Near::Anywhere];
        relations.names(index).into_iter().map(Near::Name).chain(around)
    };
    let mut by_role = BTreeMap::<Role, Vec<usize>>::new();
    let mut by_place = HashMap::<(Role, Near<'_>), Vec<usize>>::default();
    let mut open_first: Vec<_> = (0..findings.len()).collect();
    open_first.sort_by_key(|&index| (!findings[index].is_open(), findings[index].is_note()));
    for index in open_first {
        let role = (findings[index].id, findings[index].reason, findings[index].hits.is_fatal);
        by_role.entry(role).or_default().push(index);
        for place in places(index) {
            let there = by_place.entry((role, place)).or_default();
            there.extend((there.len() < MOST_COMPARED).then_some(index));
        }
    }
    let mut all = Vec::new();
    for symptoms in by_role.values() {
        let ways = |(&role, causes): (&Role, &Vec<usize>)| {
            (role, shares(role, causes, &findings[symptoms[0]], findings, case.database))
        };
        let roles: Vec<_> = by_role.iter().map(ways).filter(|(_, shares)| !shares.is_empty()).collect();
        for &symptom in symptoms {
            let places: Vec<_> = places(symptom).collect();
            let best_of_role = |(role, shares): &(Role, Vec<(Share<'_>, usize)>)| {
                let useful = places.iter().filter(|place| shares.iter().any(|&(share, _)| place.may_give(share)));
                let near = useful.filter_map(|&place| by_place.get(&(*role, place))).flatten();
                let causes: BTreeSet<_> = near.copied().filter(|&cause| cause != symptom).collect();
                causes.into_iter().filter_map(|cause| candidate(cause, symptom, shares, findings, &relations)).min()
            };
            all.extend(roles.iter().filter_map(best_of_role));
        }
    }
    all.sort();
    all
}

/// What the findings of one role must share with symptoms like this one to be their cause, each with the number of
/// effects in between.
fn shares<'a>(
    (cause_id, _, is_fatal): Role,
    causes: &[usize],
    like: &Finding<'_>,
    findings: &[Finding<'_>],
    database: &'a Database,
) -> Vec<(Share<'a>, usize)> {
    let (cause, symptom, symptom_id) = (&database.signatures[cause_id], like.signature, like.id);
    let declared = database.consequences(cause_id).links.iter();
    let mut shares: Vec<_> = declared
        .filter(|link| {
            link.target == symptom.id || database.effects_of(symptom_id, like.reason).any(|is| *is == link.target)
        })
        .flat_map(|link| link.shares.iter().map(|share| (Share::Declared(share), link.distance)))
        .collect();
    if cause_id == symptom_id {
        shares.retain(|(share, _)| *share == Share::Declared("service"));
        return shares;
    }
    // A fatal line ends its process, whatever its signature declares.
    let is_crash = |effect: &String| database.effect(effect).is_some_and(|(_, effect)| effect.exits);
    if is_fatal && symptom.kind == Kind::Symptom && symptom.is.iter().any(is_crash) {
        shares.push((Share::Declared("workload"), 1));
    }
    let (is_known, says_something) = (!findings[causes[0]].is_unexplained(), cause.kind != Kind::Symptom);
    if like.is_unexplained() && is_known && says_something && cause.severity >= symptom.severity {
        shares.push((Share::Declared("workload"), usize::MAX));
    }
    if !is_known {
        // What nothing is known of explains only the bare symptoms of its own workload, and its callers' failures.
        let is_bare = symptom.kind == Kind::Symptom || like.is_unexplained();
        shares.retain(|(share, _)| is_bare || *share == Share::Declared("service"));
        return shares;
    }
    // The rest are two views of one failure, of which the better one leads.
    if symptom.kind == Kind::Fallback && cause.kind != Kind::Fallback {
        shares.extend([(Share::Declared("address"), 0), (Share::Declared("path"), 0)]);
    }
    if causes.iter().any(|&cause| findings[cause].hits.superseded.contains(&symptom_id)) {
        shares.push((Share::SameRecords, 0));
    }
    let names_address = causes.iter().any(|&cause| findings[cause].values("address").next().is_some());
    if names_address && symptom.kind != Kind::Cause && cause.kind.specificity() >= symptom.kind.specificity() {
        shares.push((Share::SameCall, usize::MAX));
    }
    shares
}

fn candidate(
    cause: usize,
    symptom: usize,
    shares: &[(Share<'_>, usize)],
    findings: &[Finding<'_>],
    relations: &Relations<'_>,
) -> Option<Link> {
    let (from, to) = (&findings[cause], &findings[symptom]);
    // A blip may yet prove to be the start of what goes on.
    let is_open = |relation: &Relation| {
        from.is_open() || (from.verdict.note == Some(Note::Blip) && matches!(relation, Relation::Value { .. }))
    };
    let (relation, Reverse(distance)) = shares
        .iter()
        .filter_map(|&(share, distance)| Some((relations.between(cause, symptom, share)?, Reverse(distance))))
        .filter(|(relation, _)| onset::fits(from, is_open(relation), to, relation))
        .max()?;
    // Sharing a workload says little of unknown lines, unless the known fault goes on with them.
    let is_concurrent = from.verdict.status == Status::Ongoing || to.span.is_none() || onset::began_together(from, to);
    if to.is_unexplained() && relation.is_own() && !is_concurrent {
        return None;
    }
    // Replicas that fail to reach each other are one fault, not a chain.
    if from.id == to.id && from.workload() == to.workload() {
        return None;
    }
    let closeness = match relation {
        Relation::Cluster => 0,
        Relation::Paste | Relation::Node(_) => 1,
        _ => 2,
    };
    // A symptom of a symptom still needs a cause that says why, if there is one.
    // One client's failed connection does not say why the whole cluster has trouble.
    let is_remote =
        relation == Relation::Cluster && relations.case.database.is_connection_failure(from.id, from.reason);
    let specificity = if is_remote || from.is_unexplained() { 1 } else { from.signature.kind.specificity() };
    let rank = (
        to.is_open() && !from.is_open(),
        Reverse(closeness + 2 * u8::from(specificity > 1)),
        distance,
        Reverse(specificity),
        Reverse(from.hits.count),
    );
    Some(Link { rank, symptom, cause, confidence: relation.confidence(from, to), relation })
}

/// A log pasted without its command line is about the one workload that the rest of the paste is about; and a symptom
/// may know the namespace or image that its cause's log does not give.
fn adopt_subject(findings: &mut [Finding<'_>], cause: usize, symptom: usize) {
    let (parties, row) =
        (findings[symptom].parties.clone(), findings[symptom].rows.first().cloned().unwrap_or_default());
    let cause = &mut findings[cause];
    let is_anonymous = cause.parties.object().is_none();
    let Some(workload) = &parties.workload else { return };
    if !is_anonymous && !cause.workload().is_some_and(|own| own.may_be(workload)) {
        return;
    }
    for ours in &mut cause.rows {
        let agrees = |name: &str| ours.get(name).is_none_or(|value| row.get(name) == Some(value));
        let (is_same_namespace, is_same_container) = (agrees("namespace"), agrees("container"));
        let of_container =
            ["container", "image", "memory_limit", "cpu_limit"].into_iter().filter(|_| is_same_container);
        let of_pod = ["pod", "node"].into_iter().filter(|_| is_anonymous);
        let names = ["namespace", "workload", "owner"].into_iter().chain(of_container).chain(of_pod);
        names.filter(|_| is_same_namespace).for_each(|name| ours.add_some(name, row.get(name)));
    }
    if is_anonymous {
        cause.parties = parties;
    } else if workload.namespace.is_some() {
        cause.parties.workload = parties.workload;
    }
}
