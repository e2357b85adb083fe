//! Gathers the findings that have no cause into incidents and notes, each with its symptoms.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::link::Links;
use super::{Finding, Side};
use crate::model::report::{Confidence, Severity, Status};
use crate::signature::{Database, SignatureId};

/// One incident or note. Findings are given by their index.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    /// The one that speaks for the group comes first.
    pub members: Vec<usize>,
    pub is_note: bool,
    pub status: Status,
    /// Its own, or that of the worst open symptom: folding must not hide an error under a warning.
    pub severity: Severity,
    /// That of its weakest step.
    pub confidence: Confidence,
    /// Each comes after the branch that it grows from.
    pub symptoms: Vec<Branch>,
    /// Roots that it may have led to.
    pub related: BTreeSet<usize>,
    /// In words, what decides its rank.
    pub ranked_by: Vec<String>,
}

/// The findings of one signature that follow from an incident.
#[derive(Clone, Debug)]
pub(crate) struct Branch {
    pub members: Vec<usize>,
    pub status: Status,
    pub depth: u32,
    pub because: String,
}

type Key<'a> = (SignatureId, Option<&'a str>, &'a [Option<String>]);

pub(super) fn group(findings: &[Finding<'_>], links: &Links, database: &Database, side: Side<'_>) -> Vec<Group> {
    let mut children = vec![Vec::new(); findings.len()];
    let mut roots = BTreeMap::<Key<'_>, Vec<usize>>::new();
    for (index, finding) in findings.iter().enumerate() {
        let reason = finding.reason.map(|reason| database.reason_name(finding.id, reason));
        match &links.folded[index] {
            Some(link) => children[link.cause].push(index),
            None => roots.entry((finding.id, reason, &finding.grouped_by)).or_default().push(index),
        }
    }
    absorb_vague(&mut roots);
    let mut related = BTreeMap::<usize, BTreeSet<usize>>::new();
    for link in links.possible.iter().filter(|link| links.folded[link.symptom].is_none()) {
        related.entry(links.root_of(link.cause)).or_default().insert(link.symptom);
    }
    let group = |members: Vec<usize>| Group {
        related: members.iter().filter_map(|member| related.get(member)).flatten().copied().collect(),
        ..Group::new(members, findings, links, &children)
    };
    let by_side = |members: Vec<usize>| {
        let mut sides = BTreeMap::<_, Vec<_>>::new();
        members.into_iter().for_each(|index| sides.entry(side(&findings[index])).or_default().push(index));
        sides.into_values()
    };
    roots
        .into_values()
        .flat_map(by_side)
        .flat_map(|members| set_open_notes_apart(members, findings))
        .map(group)
        .collect()
}

/// What still goes on somewhere, though without effect, must not be listed as recovered with what has ended elsewhere.
fn set_open_notes_apart(members: Vec<usize>, findings: &[Finding<'_>]) -> impl Iterator<Item = Vec<usize>> + use<> {
    let is_open_incident = members.iter().any(|&index| findings[index].is_open() && !findings[index].is_note());
    let (notes, rest): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|&it| findings[it].is_open() && !is_open_incident);
    [rest, notes].into_iter().filter(|members| !members.is_empty())
}

/// Hits that lack a reason or a grouping value join the one incident that they could be part of.
fn absorb_vague(roots: &mut BTreeMap<Key<'_>, Vec<usize>>) {
    const MOST_TRIED: usize = 1000;
    let is_vaguer = |vague: &Key<'_>, exact: &Key<'_>| {
        vague != exact
            && vague.1.is_none_or(|reason| Some(reason) == exact.1)
            && vague.2.iter().zip(exact.2).all(|(a, b)| a.is_none() || a == b)
    };
    let vague: Vec<_> = roots.keys().filter(|key| key.1.is_none() || key.2.contains(&None)).copied().collect();
    for key in vague {
        let same_signature = roots.range((key.0, None, &[][..])..(key.0 + 1, None, &[][..])).map(|(other, _)| *other);
        let mut fitting = same_signature.take(MOST_TRIED).filter(|other| is_vaguer(&key, other));
        if let (Some(only), None) = (fitting.next(), fitting.next()) {
            let members = roots.remove(&key).unwrap_or_default();
            roots.entry(only).or_default().extend(members);
        }
    }
}

/// Each signature is listed once, under the signature where it first turns up.
type Branches = BTreeMap<SignatureId, (Option<SignatureId>, Branch)>;

impl Group {
    fn new(mut members: Vec<usize>, findings: &[Finding<'_>], links: &Links, children: &[Vec<usize>]) -> Self {
        order(&mut members, findings);
        let lead = &findings[members[0]];
        let peers = members.iter().map(|&index| &findings[index]).filter(|it| it.is_note() == lead.is_note());
        let mut group = Self {
            is_note: lead.is_note(),
            status: peers.clone().map(|finding| finding.verdict.status).max().unwrap_or_default(),
            severity: lead.signature.severity,
            confidence: peers
                .filter(|it| it.is_open() == lead.is_open())
                .map(Finding::confidence)
                .max()
                .unwrap_or_default(),
            members,
            symptoms: Vec::new(),
            related: BTreeSet::new(),
            ranked_by: Vec::new(),
        };
        let (mut branches, mut weakest_link) = (Branches::new(), Confidence::Confirmed);
        let mut level = group.members.clone();
        while !level.is_empty() {
            level = level.iter().flat_map(|&index| &children[index]).copied().collect();
            for link in level.iter().filter_map(|&index| links.folded[index].as_ref()) {
                let symptom = &findings[link.symptom];
                // What is folded under a cause that has ended, ended with it.
                let is_over = !findings[links.root_of(link.cause)].is_open();
                let status = if is_over { Status::Recovered } else { symptom.verdict.status };
                let under = links.folded[link.cause].is_some().then_some(findings[link.cause].id);
                let new =
                    || (under, Branch { members: Vec::new(), status, depth: 0, because: link.relation.in_words() });
                let (_, branch) = branches.entry(symptom.id).or_insert_with(new);
                branch.members.push(link.symptom);
                branch.status = branch.status.max(status);
                if status != Status::Recovered && !symptom.is_note() {
                    group.severity = group.severity.max(symptom.signature.severity);
                    weakest_link = weakest_link.min(link.confidence);
                    group.bear_out(status, lead);
                }
            }
        }
        group.confidence = if group.is_note { Confidence::Possible } else { group.confidence.min(weakest_link) };
        group.list_branches(None, 1, &branches, findings, &mut BTreeSet::new());
        group
    }

    /// A symptom that goes on shows that its cause does.
    fn bear_out(&mut self, symptom: Status, lead: &Finding<'_>) {
        if self.status == Status::Unknown && symptom == Status::Ongoing {
            self.status = Status::Ongoing;
            let is_sure = lead.says_why() && !lead.is_suspicion();
            self.confidence = lead
                .measurement
                .map_or(if is_sure { Confidence::Confirmed } else { Confidence::Likely }, |it| it.confidence);
        }
    }

    fn list_branches(
        &mut self,
        under: Option<SignatureId>,
        depth: u32,
        all: &Branches,
        findings: &[Finding<'_>],
        listed: &mut BTreeSet<SignatureId>,
    ) {
        let mut branches: Vec<_> = all.iter().filter(|(_, (parent, _))| *parent == under).collect();
        branches.sort_by_key(|(_, (_, branch))| {
            let first = branch.members[0];
            (branch.status == Status::Recovered, Reverse(findings[first].signature.severity), first)
        });
        for (&id, (_, branch)) in branches {
            if listed.insert(id) {
                let mut branch = Branch { depth, ..branch.clone() };
                order(&mut branch.members, findings);
                self.symptoms.push(branch);
                self.list_branches(Some(id), depth + 1, all, findings, listed);
            }
        }
    }

    /// Its members, and then its symptoms.
    pub fn all(&self) -> impl Iterator<Item = usize> + Clone {
        self.members.iter().chain(self.symptoms.iter().flat_map(|branch| &branch.members)).copied()
    }
}

/// Open ones first, then those whose own records give the reason, then in the order of the input.
fn order(members: &mut [usize], findings: &[Finding<'_>]) {
    members.sort_by_key(|&index| {
        let finding = &findings[index];
        (finding.is_note(), !finding.is_open(), finding.reason.is_none(), !finding.states_its_reason(), index)
    });
}
