//! Whether an incident began with a rollout. `docs/rollouts.md` gives the rules.

use std::collections::BTreeSet;

use super::parties::is_workload;
use super::policy::*;
use super::{Case, Finding, Group};
use crate::cluster::Health;
use crate::cluster::rollout::{Difference, Moment, Rollout, Upgrade};
use crate::matching::Values;
use crate::model::{ObjectRef, Timestamp};
use crate::signature::template;

/// The rollouts and Helm upgrades that the input shows.
pub(crate) struct Changes<'a> {
    case: Case<'a>,
    /// Sorted by workload.
    rollouts: Vec<Rollout<'a>>,
    upgrades: Vec<Upgrade<'a>>,
}

/// A rollout, the Helm upgrade that made it, or both.
#[derive(Clone, Copy)]
pub(crate) struct Change<'a> {
    pub rollout: Option<&'a Rollout<'a>>,
    pub upgrade: Option<Upgrade<'a>>,
}

/// What ties an incident to a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tie {
    OnlyNewPods,
    /// It was first seen this many seconds later.
    Follows(u64),
    /// It set a value that the incident is about.
    SetValue,
    /// The pods that fail are new, and nothing shows when they began to.
    NewPods,
    /// The incident is that the upgrade failed or hangs.
    Unfinished,
}

/// The findings of an incident: its own, and all of them with those of its symptoms.
#[derive(Clone, Copy)]
struct Trouble<'a> {
    members: &'a [&'a Finding<'a>],
    all: &'a [&'a Finding<'a>],
}

pub(crate) enum Blame<'a> {
    /// One for each of its workloads that was rolled out, and never none.
    Tied(Vec<(Change<'a>, Tie)>),
    /// Its workload was last rolled out long ago.
    TooOld,
    Unknown,
}

impl Blame<'_> {
    /// Gives signatures what they need to leave out a step that only guesses at a rollout.
    pub fn add_to(&self, row: &mut Values) {
        match self {
            Self::Tied(ties) => {
                row.add("rollout", "blamed");
                let previous = ties.iter().find_map(|(change, _)| change.upgrade?.previous);
                row.add_some("good_revision", previous.map(|it| it.number.to_string()).as_deref());
            }
            Self::TooOld => row.add("rollout", "old"),
            Self::Unknown => {}
        }
    }
}

impl Change<'_> {
    pub fn began(&self) -> Moment {
        let time = self.upgrade.and_then(|upgrade| upgrade.current.updated).map(|time| Timestamp(time.seconds));
        self.rollout.map_or(at(time), |rollout| rollout.began)
    }
}

impl<'a> Changes<'a> {
    pub fn new(case: Case<'a>) -> Self {
        Self { case, rollouts: case.cluster.rollouts(), upgrades: case.cluster.upgrades().collect() }
    }

    /// The oldest first.
    pub fn recent(&self) -> Vec<Change<'_>> {
        let is_recent = |change: &Change<'_>| self.age(change.began()).is_some_and(|age| age <= RECENT_ROLLOUT);
        let rollouts = self.rollouts.iter().filter(|rollout| replaced_something(rollout));
        let mut all: Vec<_> = rollouts.map(|rollout| self.with_upgrade(rollout)).filter(is_recent).collect();
        let is_listed =
            |upgrade: &Upgrade<'_>| all.iter().flat_map(|it| it.upgrade).any(|it| it.current == upgrade.current);
        let alone = self.upgrades.iter().filter(|upgrade| !is_listed(upgrade));
        let alone: Vec<_> =
            alone.map(|&upgrade| Change { rollout: None, upgrade: Some(upgrade) }).filter(is_recent).collect();
        all.extend(alone);
        all.sort_by_key(|change| std::cmp::Reverse(self.age(change.began())));
        all
    }

    pub fn blame(&self, group: &Group, findings: &[Finding<'_>]) -> Blame<'_> {
        let lead = &findings[group.members[0]];
        if !lead.is_open() || group.is_note {
            return Blame::Unknown;
        }
        if lead.subject().is_none() && lead.is_state() {
            let (name, namespace) = (lead.hits.origin.release.as_deref(), lead.hits.origin.namespace.as_deref());
            let upgrade = self.upgrades.iter().find(|it| it.is_unfinished() && it.is_of(name, namespace)).copied();
            let tie = (Change { rollout: None, upgrade }, Tie::Unfinished);
            return if upgrade.is_some() { Blame::Tied(vec![tie]) } else { Blame::Unknown };
        }
        let all: Vec<_> = group.all().map(|index| &findings[index]).collect();
        let trouble = Trouble { members: &all[..group.members.len()], all: &all };
        let suspects = self.suspects(trouble);
        if suspects.is_empty() || suspects.len() > MOST_SUSPECTS {
            return Blame::Unknown;
        }
        let tie = |workload: &ObjectRef| {
            let change = self.change_of(workload)?;
            Some((change, self.tie(change, workload, trouble)?))
        };
        let ties: Vec<_> = suspects.iter().filter_map(tie).collect();
        // A fault that several workloads share does not come from the rollout of one.
        let needed = if lead.parties.subject().is_some_and(is_workload) { suspects.len() } else { 1 };
        let is_old = |rollout: &Rollout<'_>| self.age(rollout.began) > Some(RECENT_ROLLOUT);
        if ties.len() >= needed {
            Blame::Tied(ties)
        } else if suspects.iter().all(|workload| self.rollout_of(workload).is_some_and(is_old)) {
            Blame::TooOld
        } else {
            Blame::Unknown
        }
    }

    /// The workloads whose rollout may be at fault.
    fn suspects(&self, Trouble { members, all }: Trouble<'_>) -> BTreeSet<ObjectRef> {
        let cluster = self.case.cluster;
        let workloads = |findings: &[&Finding<'_>]| -> BTreeSet<_> {
            findings.iter().filter(|it| it.is_open()).filter_map(|it| Some(cluster.locate(it.workload()?))).collect()
        };
        match members[0].parties.subject() {
            Some(subject) if is_workload(subject) => workloads(members),
            // A missing claim or Service, say, counts against those who use it only if their rollout brought it in.
            Some(subject) => {
                let mut users = workloads(all);
                users.retain(|it| self.rollout_of(it).is_some_and(|rollout| brings_in(rollout, &subject.name)));
                users.extend(cluster.backends_of(subject).into_iter().filter(|_| subject.is("Service")));
                users
            }
            None => BTreeSet::new(),
        }
    }

    fn tie(&self, change: Change<'_>, workload: &ObjectRef, Trouble { members, all }: Trouble<'_>) -> Option<Tie> {
        let (cluster, began, lead) = (self.case.cluster, change.began(), members[0]);
        let is_own = |finding: &Finding<'_>| finding.workload().is_some_and(|it| it.may_be(workload));
        let is_new = |finding: &Finding<'_>| change.rollout?.is_new(finding.pod().filter(|_| is_own(finding))?);
        let own = || all.iter().copied().filter(|it| it.is_open() && is_own(it));
        let is_before = |moment: Moment, by: u64| began.seconds_after(moment) > i64::try_from(by).ok();
        let is_within = |seconds: u64| self.age(began).is_some_and(|age| age <= seconds);
        let old_pods_serve = change.rollout.and_then(Rollout::old_pods_ready) > Some(0);
        let unhealthy = at(cluster.unhealthy_since(workload).map(|time| Timestamp(time.seconds)));

        // A rollout is often an attempt to end trouble that was already there.
        let was_there = |finding: &&Finding<'_>| {
            let had_ended = !finding.is_open() && is_before(at(finding.span.as_ref().map(|it| it.last)), BURST_GAP);
            let came_first = !finding.is_state() && !had_ended && is_before(start_of(finding), ROLLOUT_LEAD);
            is_new(finding).map_or(came_first, |is_new| !is_new && (came_first || finding.is_open()))
        };
        if members.iter().any(was_there) || (!old_pods_serve && is_before(unhealthy, ROLLOUT_LEAD)) {
            return None;
        }

        let is_stuck = change.rollout.is_some_and(|rollout| rollout.current.ready().unwrap_or(0) == 0);
        let is_about_new = own().any(|it| is_new(it) == Some(true)) || (is_stuck && is_own(lead) && !lead.is_log());
        let only_new_pods = is_about_new && old_pods_serve && (is_stuck || is_within(RECENT_ROLLOUT));
        if is_own(lead) && !self.may_explain_call(change, lead, only_new_pods) {
            return None;
        }

        let starts = members.iter().copied().filter(|it| it.is_open()).chain(own()).map(start_of).chain([unhealthy]);
        let delays = starts.filter(|start| !is_before(*start, ROLLOUT_LEAD)).filter_map(|it| it.seconds_after(began));
        let delay = delays.min().map(|seconds| seconds.max(0).unsigned_abs());
        // A container that keeps restarting shows only its last runs.
        let restarts = |it: &Finding<'_>| Some(cluster.find(it.pod()?)?.pod().restart_count());
        let hides_onset = own().any(|it| is_new(it) == Some(true) && (delay.is_none() || restarts(it) > Some(0)));
        let is_unfinished = change.upgrade.is_some_and(|upgrade| upgrade.is_unfinished());
        match delay {
            _ if only_new_pods => Some(Tie::OnlyNewPods),
            _ if self.age(began) > Some(RECENT_ROLLOUT) => None,
            Some(delay) if delay <= TROUBLE_AFTER_ROLLOUT => Some(Tie::Follows(delay)),
            _ if is_within(RECENT_ROLLOUT) && change.rollout.is_some_and(|it| sets_value_of(it, lead)) => {
                Some(Tie::SetValue)
            }
            _ if hides_onset && is_within(FRESH_ROLLOUT) => Some(Tie::NewPods),
            None if is_unfinished && own().any(Finding::is_state) => Some(Tie::Unfinished),
            _ => None,
        }
    }

    /// A failed call is the callee's fault, unless the caller's rollout changed whom or how it calls.
    fn may_explain_call(&self, change: Change<'_>, lead: &Finding<'_>, only_new_pods: bool) -> bool {
        // The kubelet's calls, to a registry or a probe, are not the program's.
        let is_by_program = lead.parties.about.is_none() && lead.is_log();
        if !is_by_program || (lead.targets.iter().all(|it| it.is_guess) && lead.values("host").next().is_none()) {
            return true;
        }
        let Some(rollout) = change.rollout else { return false };
        if lead.values("host").chain(lead.values("port")).any(|name| brings_in(rollout, name)) {
            return true;
        }
        let callees = || lead.targets.iter().map(|target| self.case.cluster.health(&target.object));
        let sets_something =
            rollout.differences().iter().any(|it| it.field.starts_with("variable") || it.field == "arguments");
        // Old pods keep their connections to a callee that takes no new ones, so they alone prove nothing.
        only_new_pods
            && callees().all(|health| health != Health::NotReady)
            && (sets_something || callees().any(|health| health == Health::Ready))
    }

    fn age(&self, moment: Moment) -> Option<u64> {
        moment.age.or_else(|| Some(self.case.timeline.newest?.seconds_since(moment.time?)))
    }

    fn rollout_of(&self, workload: &ObjectRef) -> Option<&Rollout<'a>> {
        let find = |id: &ObjectRef| self.rollouts.binary_search_by(|rollout| rollout.workload.cmp(id)).ok();
        self.rollouts.get(find(workload).or_else(|| find(&ObjectRef { namespace: None, ..workload.clone() }))?)
    }

    fn change_of(&self, workload: &ObjectRef) -> Option<Change<'_>> {
        match self.rollout_of(workload) {
            Some(rollout) if replaced_something(rollout) => Some(self.with_upgrade(rollout)),
            // It has only ever had one revision, so no upgrade changed it.
            Some(rollout) if rollout.number().is_some() => None,
            _ => {
                let upgrade =
                    self.upgrades.iter().filter(|it| it.may_deploy(workload)).max_by_key(|it| it.name.map(str::len));
                upgrade.map(|&upgrade| Change { rollout: None, upgrade: Some(upgrade) })
            }
        }
    }

    /// A release's last upgrade need not have touched this workload, so their times or versions must agree.
    fn with_upgrade<'s>(&'s self, rollout: &'s Rollout<'s>) -> Change<'s> {
        let made_it = |upgrade: &&Upgrade<'_>| {
            let is_its_release = match rollout.release() {
                Some((name, namespace)) => upgrade.is_of(Some(name), namespace.as_deref()),
                None => upgrade.may_deploy(&rollout.workload),
            };
            let by_time = upgrade.current.updated.zip(rollout.began.time).map(|(updated, began)| {
                let gap = updated.seconds.abs_diff(began.0);
                // `helm history` prints local time, with no zone.
                let may_be_offset = !updated.has_zone && gap <= WIDEST_ZONE_OFFSET;
                (if may_be_offset { (gap % ZONE_STEP).min(ZONE_STEP - gap % ZONE_STEP) } else { gap }) <= HELM_HOOKS
            });
            let version = upgrade.current.app_version.as_deref();
            is_its_release
                && by_time
                    .unwrap_or_else(|| upgrade.is_unfinished() || version.is_some_and(|it| brings_in(rollout, it)))
        };
        Change { rollout: Some(rollout), upgrade: self.upgrades.iter().find(made_it).copied() }
    }
}

fn at(time: Option<Timestamp>) -> Moment {
    Moment { time, age: None }
}

/// Whether it brought in a value that the finding's summary gives, such as the memory limit that a container hit.
fn sets_value_of(rollout: &Rollout<'_>, finding: &Finding<'_>) -> bool {
    /// An exit code or a count may equal a setting by chance.
    const SHORTEST_TELLING: usize = 3;
    let slots = template::slots(&finding.signature.summary);
    let mut values = slots.iter().filter_map(|(slot, _)| finding.values(slot.name).next());
    values.any(|value| value.len() >= SHORTEST_TELLING && brings_in(rollout, value))
}

/// A workload's first revision is no change.
fn replaced_something(rollout: &Rollout<'_>) -> bool {
    !rollout.earlier.is_empty() || rollout.number() > Some(1)
}

/// When a finding's last episode began. A table's age is that of the object, not of its state.
fn start_of(finding: &Finding<'_>) -> Moment {
    Moment { time: finding.onset(), age: finding.hits.age.filter(|_| !finding.is_state()).map(|age| age.first) }
}

/// Whether a name is in a changed setting's new value, and not in its old one.
fn brings_in(rollout: &Rollout<'_>, name: &str) -> bool {
    let is_part_of_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let is_in = |word: &str| {
        word.match_indices(name).any(|(at, _)| {
            !word[..at].trim_end_matches('v').ends_with(is_part_of_name)
                && !word[at + name.len()..].starts_with(is_part_of_name)
        })
    };
    let is_brought = |it: &Difference<'_>| {
        let [old, new] = [it.old, it.new].map(|value| value.is_some_and(|value| value.words().any(is_in)));
        new && !old
    };
    rollout.differences().iter().any(is_brought)
}
