//! The path from a symptom to a possible cause: an object, node, call or value that the two have in common.

use std::collections::{BTreeMap, BTreeSet};

use super::parties::is_workload;
use super::{Case, Finding};
use crate::matching::Values;
use crate::model::ObjectRef;
use crate::model::object::COMPONENT;
use crate::model::report::Confidence;
use crate::signature::ReasonId;

/// What a link requires the two to share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Share<'a> {
    /// As a signature or effect words it: `workload`, `node`, `service`, `cluster` or the name of a value.
    Declared(&'a str),
    /// A better signature won other records from the symptom's, and the symptom adds nothing to it.
    SameRecords,
    /// Both are calls to one address that fail in one way.
    SameCall,
}

/// The most telling comes last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    Cluster,
    /// Its call names no target, but it began to fail with the callers of this.
    FailsWithCallersOf(String),
    Paste,
    Node(String),
    Log,
    Calls {
        is_stated: bool,
        name: String,
    },
    Value {
        name: String,
        value: String,
    },
    Object(String),
}

impl Relation {
    pub fn in_words(&self) -> String {
        match self {
            Self::Cluster => "the whole cluster depends on it, and their times fit".to_owned(),
            Self::FailsWithCallersOf(name) => format!("it began to fail together with the callers of {name}"),
            Self::Paste => "pasted together, with nothing naming another workload".to_owned(),
            Self::Node(node) => format!("on the same node, {node}"),
            Self::Log => "in the same log".to_owned(),
            Self::Calls { name, .. } => format!("it depends on {name}"),
            Self::Value { name, value } if name == "group" => format!("names the same API group, {value}"),
            Self::Value { name, value } => format!("names the same {name}, {value}"),
            Self::Object(object) => format!("about the same {object}"),
        }
    }

    pub fn confidence(&self, cause: &Finding<'_>, symptom: &Finding<'_>) -> Confidence {
        let has_own_reason = match symptom.reason {
            Some(ReasonId::Own(place)) => !symptom.is_log() && symptom.signature.because[place].is.is_empty(),
            _ => false,
        };
        let are_timed = cause.span.is_some() && symptom.span.is_some();
        match self {
            Self::Object(_) | Self::Value { .. } | Self::Calls { is_stated: true, .. } => Confidence::Confirmed,
            // A whole cluster has many unrelated troubles, and only their times could tell them apart.
            Self::Cluster if cause.in_snapshot && cause.is_log() && !are_timed => Confidence::Possible,
            // Pods that find no room on full nodes are not waiting for one that was lost.
            Self::Cluster if symptom.in_snapshot && has_own_reason => Confidence::Possible,
            _ => Confidence::Likely,
        }
    }

    /// Whether the two are about one and the same thing, and not one depending on the other.
    pub fn is_own(&self) -> bool {
        matches!(self, Self::Object(_) | Self::Log | Self::Paste)
    }
}

pub(super) struct Relations<'a> {
    findings: &'a [Finding<'a>],
    pub case: Case<'a>,
    /// What each finding is about, under all its names.
    objects: Vec<Vec<ObjectRef>>,
    /// The workloads with open findings in each source.
    troubled: BTreeMap<u32, BTreeSet<&'a str>>,
}

impl<'a> Relations<'a> {
    pub fn new(findings: &'a [Finding<'a>], case: Case<'a>) -> Self {
        let mut troubled = BTreeMap::<_, BTreeSet<_>>::new();
        for finding in findings.iter().filter(|finding| finding.is_open()) {
            troubled.entry(finding.hits.section.source).or_default().extend(finding.workload().map(|it| &*it.name));
        }
        Self { findings, case, objects: findings.iter().map(|it| objects_of(it, case)).collect(), troubled }
    }

    /// Any relation but those of a log, a paste or the cluster needs one of these to be equal.
    pub fn names(&self, index: usize) -> BTreeSet<&str> {
        let finding = &self.findings[index];
        let objects = self.objects[index].iter().chain(finding.targets.iter().map(|target| &target.object));
        let node = finding.parties.node.as_deref().and_then(|node| node.split('.').next());
        let values = finding.hits.rows.iter().flat_map(Values::iter).map(|(_, value)| value);
        let completed = ["group", "release", "service"].into_iter().flat_map(|name| finding.values(name));
        objects
            .map(|object| &*object.name)
            .chain(node)
            .chain(self.claims(finding))
            .chain(values)
            .chain(completed)
            .collect()
    }

    pub fn between(&self, cause: usize, symptom: usize, share: Share<'_>) -> Option<Relation> {
        let (from, to) = (&self.findings[cause], &self.findings[symptom]);
        let value = |name: &str, value: &str| Relation::Value { name: name.to_owned(), value: value.to_owned() };
        match share {
            Share::Declared("cluster") => Some(Relation::Cluster),
            Share::Declared("workload") => self.same_workload(cause, symptom),
            Share::Declared("node") => self.same_node(from, to),
            Share::Declared("service") => self.call(cause, symptom),
            Share::Declared("claim") => {
                self.claims(from).find(|claim| self.claims(to).any(|it| it == *claim)).map(|it| value("claim", it))
            }
            Share::Declared(name) => match from.values(name).find(|ours| to.values(name).any(|it| it == *ours)) {
                Some(shared) => Some(value(name, shared)),
                // A cause that borrows a value never names it.
                None if from.signature.borrow.iter().any(|it| it == name) => self.same_workload(cause, symptom),
                None => None,
            },
            Share::SameRecords if adds_nothing(from, to) => {
                self.same_workload(cause, symptom).or_else(|| is_same_excerpt(from, to).then_some(Relation::Paste))
            }
            Share::SameRecords => None,
            Share::SameCall => self.same_call(from, to).map(|address| value("address", address)),
        }
    }

    fn claims<'s>(&'s self, finding: &'s Finding<'_>) -> impl Iterator<Item = &'s str> {
        let mounted = finding.pod().into_iter().flat_map(|pod| self.case.cluster.claims_of(pod));
        finding.values("claim").chain(mounted.map(String::as_str))
    }

    fn same_workload(&self, cause: usize, symptom: usize) -> Option<Relation> {
        let (from, to) = (&self.findings[cause], &self.findings[symptom]);
        let nodes = from.parties.node.as_ref().zip(to.parties.node.as_ref());
        let on_other_nodes = nodes.is_some_and(|(ours, theirs)| !is_same_node(ours, theirs));
        let mut objects = self.objects[cause].iter().filter(|object| !(object.is(COMPONENT) && on_other_nodes));
        if let Some(object) = objects.find(|ours| self.objects[symptom].iter().any(|theirs| is_same(ours, theirs))) {
            return Some(Relation::Object(format!("{}, {}", object.kind.to_lowercase(), object.name)));
        }
        match (from.workload(), to.workload()) {
            (None, None) if is_same_log(from, to) => Some(Relation::Log),
            (Some(_), Some(_)) => None,
            // The kubelet does not exit because one of its pods has trouble.
            (Some(_), None) if to.parties.witness.is_some() => None,
            _ => self.pasted_together(from, to),
        }
    }

    fn same_node(&self, from: &Finding<'_>, to: &Finding<'_>) -> Option<Relation> {
        match (&from.parties.node, &to.parties.node) {
            (Some(ours), Some(theirs)) => is_same_node(ours, theirs).then(|| Relation::Node(ours.clone())),
            // A plain table does not say on which node a pod is.
            (None, _) if from.is_suspicion() => Some(Relation::Cluster),
            _ if is_same_log(from, to) && from.is_log() && to.is_log() => Some(Relation::Log),
            _ => self.pasted_together(from, to),
        }
    }

    fn call(&self, cause: usize, symptom: usize) -> Option<Relation> {
        let (from, to) = (&self.findings[cause], &self.findings[symptom]);
        // The API server is not down because it logs that a webhook is.
        let is_subject = |object: &&ObjectRef| {
            from.parties.named.as_ref().is_none_or(|it| is_workload(it) || it == *object || it.is("Node"))
        };
        let pairs = to
            .targets
            .iter()
            .flat_map(|target| self.objects[cause].iter().filter(is_subject).map(move |object| (target, object)));
        let calls = pairs.filter(|(target, object)| is_same(object, &target.object)).map(|(target, object)| {
            let is_stated = !target.is_guess && object.kind == target.object.kind;
            Relation::Calls { is_stated, name: target.object.name.clone() }
        });
        let named_by_both = || {
            let mut services = from.values("service").filter(|_| from.parties.named.is_some());
            let name = services.find(|ours| to.values("service").any(|theirs| theirs == *ours))?;
            Some(Relation::Calls { is_stated: true, name: name.to_owned() })
        };
        calls.max().or_else(named_by_both)
    }

    fn same_call<'f>(&self, from: &'f Finding<'_>, to: &Finding<'_>) -> Option<&'f str> {
        let reason = |it: &Finding<'_>| it.reason.map(|reason| self.case.database.reason_name(it.id, reason));
        let fail_alike = reason(from).is_some() && reason(to).is_none_or(|theirs| Some(theirs) == reason(from));
        let is_same_address = |ours: &str, theirs: &str| match (loopback_port(ours), loopback_port(theirs)) {
            // Each pod has a loopback address of its own.
            (Some(ours), Some(theirs)) => ours == theirs && from.parties.witness == to.parties.witness,
            _ => ours == theirs,
        };
        from.values("address")
            .find(|ours| fail_alike && to.values("address").any(|theirs| is_same_address(ours, theirs)))
    }

    /// A log pasted without its command line belongs to the only workload in trouble in that paste.
    fn pasted_together(&self, from: &Finding<'_>, to: &Finding<'_>) -> Option<Relation> {
        let troubled = self.troubled.get(&from.hits.section.source);
        (is_same_excerpt(from, to) && troubled.is_none_or(|workloads| workloads.len() <= 1)).then_some(Relation::Paste)
    }
}

fn objects_of(finding: &Finding<'_>, case: Case<'_>) -> Vec<ObjectRef> {
    let parties = &finding.parties;
    let mut objects: Vec<_> = parties.workload.iter().chain(&parties.named).chain(&parties.about).cloned().collect();
    if !parties.named.iter().chain(&parties.about).any(is_workload) {
        objects.extend(parties.witness.clone());
    }
    // `etcd-node-a` and `orders-db-0` do not say what they are, but their containers do.
    let container = finding.hits.origin.container.as_ref().filter(|_| finding.pod().is_some());
    let is_server = |name: &&String| case.database.peers.iter().any(|peer| peer.service == **name);
    objects.extend(container.filter(is_server).map(|name| ObjectRef::new(COMPONENT, None, name)));
    objects
}

/// Whether one person's choice holds both. A typed `kubectl get pods` gives a complete list, and is still part of a paste.
pub(super) fn is_same_excerpt(a: &Finding<'_>, b: &Finding<'_>) -> bool {
    a.hits.section.source == b.hits.section.source && !(a.in_snapshot && b.in_snapshot)
}

pub(super) fn is_same_log(a: &Finding<'_>, b: &Finding<'_>) -> bool {
    a.hits.section == b.hits.section && a.parties.witness == b.parties.witness
}

fn adds_nothing(from: &Finding<'_>, to: &Finding<'_>) -> bool {
    let is_known = |(name, value): (&str, &str)| {
        from.values(name).next().is_none() || from.values(name).any(|known| known == value)
    };
    to.reason.is_none()
        && to.parties.named.is_none()
        && (to.parties.about.is_none() || to.parties.about == from.parties.about)
        && to.hits.rows.iter().flat_map(Values::iter).all(is_known)
}

fn loopback_port(address: &str) -> Option<&str> {
    address.rsplit_once(':').filter(|(host, _)| matches!(*host, "localhost" | "127.0.0.1" | "[::1]")).map(|it| it.1)
}

/// A Service, its workload and its log file usually share a name.
fn is_same(a: &ObjectRef, b: &ObjectRef) -> bool {
    let is_served = |object: &ObjectRef| object.is(COMPONENT) || object.is("Service") || is_workload(object);
    a.name == b.name && a.may_share_namespace(b) && (a.kind == b.kind || (is_served(a) && is_served(b)))
}

/// A journal gives the short host name where the API has the full one.
fn is_same_node(a: &str, b: &str) -> bool {
    let extends =
        |long: &str, short: &str| long.split_once('.').is_some_and(|(host, _)| host.eq_ignore_ascii_case(short));
    a.eq_ignore_ascii_case(b) || extends(a, b) || extends(b, a)
}
