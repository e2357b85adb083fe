//! Gathers the findings that have no cause into incidents, and ranks them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Finding;
use super::link::Parents;
use crate::model::report::{Severity, Status};
use crate::signature::schema::Kind;
use crate::signature::{Database, SignatureId};

/// One incident. Findings are given by their index.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    /// Open ones first, then those that say why, then in the order of the input.
    pub members: Vec<usize>,
    pub status: Status,
    /// Its own, or that of the worst open symptom: folding must not hide an error under a warning.
    pub severity: Severity,
    /// Each comes after the branch that it grows from.
    pub symptoms: Vec<Branch>,
}

/// The findings of one signature that follow from an incident.
#[derive(Clone, Debug)]
pub(crate) struct Branch {
    pub members: Vec<usize>,
    pub depth: u32,
    pub because: String,
}

type Key<'a> = (SignatureId, Option<&'a str>, &'a [Option<String>]);

/// Returns the incidents in order, and the noise that belongs to none.
pub(super) fn group(findings: &[Finding<'_>], parents: &Parents, database: &Database) -> (Vec<Group>, Vec<usize>) {
    let mut children = vec![Vec::new(); findings.len()];
    let mut roots = BTreeMap::<Key<'_>, Vec<usize>>::new();
    for (index, finding) in findings.iter().enumerate() {
        let reason = finding.reason.map(|reason| database.reason_name(finding.id, reason));
        match &parents[index] {
            Some((parent, _)) => children[*parent].push(index),
            None => roots.entry((finding.id, reason, &finding.group)).or_default().push(index),
        }
    }
    absorb_vague(&mut roots);
    let (real, noise): (Vec<_>, Vec<_>) =
        roots.into_values().partition(|members| members.iter().any(|&index| !findings[index].is_noise));
    let mut groups: Vec<_> =
        real.into_iter().map(|members| Group::new(members, findings, parents, &children)).collect();
    groups.sort_by_cached_key(|group| {
        let lead = &findings[group.members[0]];
        let kind = lead.signature.kind;
        let says_why = kind == Kind::Cause || lead.reason.is_some() && kind != Kind::Symptom;
        let explains = group
            .symptoms
            .iter()
            .filter(|branch| branch.members.iter().any(|&index| !findings[index].is_noise))
            .count();
        let count: u64 = group.members.iter().map(|&index| findings[index].hits.count).sum();
        let weight = (
            group.status != Status::Recovered,
            group.severity,
            says_why,
            explains,
            kind.specificity(),
            group.status,
            count.ilog2() / 3,
        );
        (
            Reverse(weight),
            lead.span.as_ref().map(|span| span.first).is_none(),
            lead.span.as_ref().map(|span| span.first),
            lead.hits.first_at,
        )
    });
    (groups, noise.concat())
}

/// Hits that lack a reason or a grouping value join the one incident that they could be part of.
fn absorb_vague(roots: &mut BTreeMap<Key<'_>, Vec<usize>>) {
    let is_vaguer = |vague: &Key<'_>, exact: &Key<'_>| {
        vague != exact
            && vague.1.is_none_or(|reason| Some(reason) == exact.1)
            && vague.2.iter().zip(exact.2).all(|(a, b)| a.is_none() || a == b)
    };
    let vague: Vec<_> = roots.keys().filter(|key| key.1.is_none() || key.2.contains(&None)).copied().collect();
    for key in vague {
        // Without a missing value, only keys with the same values can be more exact.
        let same_signature = roots.range((key.0, None, &[][..])..(key.0 + 1, None, &[][..])).map(|(other, _)| *other);
        let mut fitting = same_signature.take(1000).filter(|other| is_vaguer(&key, other));
        if let (Some(only), None) = (fitting.next(), fitting.next()) {
            let members = roots.remove(&key).unwrap_or_default();
            roots.entry(only).or_default().extend(members);
        }
    }
}

impl Group {
    fn new(mut members: Vec<usize>, findings: &[Finding<'_>], parents: &Parents, children: &[Vec<usize>]) -> Self {
        order(&mut members, findings);
        let mut group = Self {
            status: findings[members[0]].status,
            severity: findings[members[0]].signature.severity,
            members,
            symptoms: Vec::new(),
        };
        group.status = group.members.iter().map(|&index| findings[index].status).max().unwrap_or_default();

        // Each signature is listed once, at the first place where it turns up.
        let mut found = BTreeMap::<SignatureId, (Option<SignatureId>, Branch)>::new();
        let mut level = group.members.clone();
        while !level.is_empty() {
            level = level.iter().flat_map(|&index| &children[index]).copied().collect();
            for (index, (parent, shared)) in level.iter().filter_map(|&index| Some((index, parents[index].as_ref()?))) {
                let under = parents[*parent].is_some().then_some(findings[*parent].id);
                let branch = || (under, Branch { members: Vec::new(), depth: 0, because: shared.because() });
                found.entry(findings[index].id).or_insert_with(branch).1.members.push(index);
                if findings[index].is_open() {
                    group.severity = group.severity.max(findings[index].signature.severity);
                }
                if group.status == Status::Unknown && findings[index].status == Status::Ongoing {
                    group.status = Status::Ongoing;
                }
            }
        }
        group.list_branches(None, 1, &found, findings, &mut BTreeSet::new());
        group
    }

    fn list_branches(
        &mut self,
        under: Option<SignatureId>,
        depth: u32,
        found: &BTreeMap<SignatureId, (Option<SignatureId>, Branch)>,
        findings: &[Finding<'_>],
        listed: &mut BTreeSet<SignatureId>,
    ) {
        let mut branches: Vec<_> = found.iter().filter(|(_, (parent, _))| *parent == under).collect();
        branches.sort_by_key(|(_, (_, branch))| {
            (Reverse(findings[branch.members[0]].signature.severity), branch.members[0])
        });
        for (&id, (_, branch)) in branches {
            if listed.insert(id) {
                let mut branch = Branch { depth, ..branch.clone() };
                order(&mut branch.members, findings);
                self.symptoms.push(branch);
                self.list_branches(Some(id), depth + 1, found, findings, listed);
            }
        }
    }
}

fn order(members: &mut [usize], findings: &[Finding<'_>]) {
    members.sort_by_key(|&index| {
        let finding = &findings[index];
        let states_the_reason =
            finding.reason.is_some() && finding.hits.topic == crate::evidence::Topic::Fault(finding.id, finding.reason);
        (
            finding.is_noise,
            !finding.is_open(),
            finding.hits.is_overflow,
            !states_the_reason,
            finding.reason.is_none(),
            index,
        )
    });
}
