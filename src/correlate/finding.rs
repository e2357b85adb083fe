//! A hit group of hits, with whom it is about worked out from the facts.

use std::collections::BTreeMap;

use super::{Scanned, Timeline};
use crate::cluster::Cluster;
use crate::evidence::{HitGroup, Span, Topic};
use crate::logs::command::is_name;
use crate::matching::Values;
use crate::model::object::COMPONENT;
use crate::model::report::Status;
use crate::model::{ObjectRef, RecordKind, Timestamp};
use crate::signature::schema::Signature;
use crate::signature::{Database, ReasonId, SignatureId, template};

const WORKLOAD_KINDS: [&str; 7] = ["Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob"];

#[derive(Clone, Debug)]
pub(crate) struct Finding<'a> {
    pub hits: &'a HitGroup,
    pub id: SignatureId,
    pub signature: &'a Signature,
    pub reason: Option<ReasonId>,
    pub(super) who: Who,
    /// The hit group's values, completed from its origin and the facts.
    pub rows: Vec<Values>,
    /// The values of the signature's `group_by`.
    pub group: Vec<Option<String>>,
    pub span: Option<Span>,
    pub status: Status,
    pub status_because: Option<String>,
    pub recovered_at: Option<Timestamp>,
    /// It stayed below its threshold, and passed.
    pub is_noise: bool,
}

/// Whom a hit group is about. Each part is `None` where the input does not say.
#[derive(Clone, Debug, Default)]
pub(super) struct Who {
    /// What the signature says is broken.
    pub named: Option<ObjectRef>,
    /// The object of an event or state, or the pod that a log line names.
    pub about: Option<ObjectRef>,
    /// The pod or program that logged it.
    pub writer: Option<ObjectRef>,
    /// The workload of the first of those that has one.
    pub workload: Option<ObjectRef>,
    pub node: Option<String>,
}

pub(super) fn is_workload(object: &ObjectRef) -> bool {
    WORKLOAD_KINDS.contains(&object.kind.as_str())
}

impl Who {
    pub fn of(hits: &HitGroup, signature: Option<&Signature>, scanned: &Scanned) -> Self {
        let (origin, cluster) = (&hits.origin, &scanned.cluster);
        let value = |name: &str| hits.rows.first()?.get(name);
        // A pod's log may speak of objects in any namespace.
        let own_namespace =
            hits.object.as_ref().and_then(|object| object.namespace.as_deref()).or(origin.namespace.as_deref());
        let namespace = value("namespace").or(own_namespace.filter(|_| origin.pod.is_none() || hits.object.is_some()));
        let object =
            |kind: &str, namespace: Option<&str>, name: &str| cluster.locate(&ObjectRef::new(kind, namespace, name));

        let named = signature.and_then(|signature| signature.subject.as_ref()).and_then(|rule| {
            let value = |name: &str| value(name).or_else(|| given(hits, name));
            let (kind, name) = (template::exact(&rule.kind, value)?, template::exact(&rule.name, value)?);
            Some(match name.split_once('/').filter(|(namespace, name)| is_name(namespace) && is_name(name)) {
                Some((namespace, name)) => object(&kind, Some(namespace), name),
                None => object(&kind, namespace.filter(|_| kind != COMPONENT), &name),
            })
        });
        let captured_pod = value("pod").filter(|pod| is_name(pod) && origin.pod.as_deref() != Some(pod));
        let about = hits
            .object
            .as_ref()
            .map(|about| cluster.locate(about))
            .or_else(|| Some(object("Pod", namespace, captured_pod?)));
        let writer = match (&origin.pod, &origin.component) {
            _ if hits.object.is_some() => None,
            (Some(pod), _) => Some(object("Pod", origin.namespace.as_deref(), pod)),
            (None, component) => runner_of(hits, scanned).or_else(|| {
                component.as_deref().map(|name| ObjectRef::new(COMPONENT, origin.namespace.as_deref(), name))
            }),
        };
        let worker = [&named, &about, &writer].into_iter().flatten().find(|object| is_workload(object));
        let as_node =
            [&named, &about].into_iter().flatten().find(|object| object.is("Node")).map(|node| node.name.clone());
        let of_pod = worker.filter(|pod| pod.is("Pod")).and_then(|pod| cluster.pod_details(pod, None).node);
        let node = as_node.or(value("node").map(str::to_owned)).or(of_pod).or(origin.node.clone());
        Self { workload: worker.map(|worker| cluster.workload_of(worker)), named, about, writer, node }
    }

    /// The very object that is in trouble.
    pub fn object(&self) -> Option<&ObjectRef> {
        self.named.as_ref().or(self.about.as_ref()).or(self.writer.as_ref())
    }

    /// The same, with a pod standing for its workload.
    pub fn subject(&self) -> Option<&ObjectRef> {
        self.object().map(|object| self.workload.as_ref().filter(|_| is_workload(object)).unwrap_or(object))
    }

    pub fn pod(&self) -> Option<&ObjectRef> {
        let about_another_object = self.about.is_some();
        [&self.named, &self.about]
            .into_iter()
            .flatten()
            .chain(self.writer.iter().filter(|_| !about_another_object))
            .find(|object| object.is("Pod"))
    }
}

/// The known pod or workload that a log, or its file, is named after.
fn runner_of(hits: &HitGroup, scanned: &Scanned) -> Option<ObjectRef> {
    let (origin, cluster) = (&hits.origin, &scanned.cluster);
    let runner = |name: &str| cluster.runner_named(name, origin.namespace.as_deref());
    let source = (hits.kind == RecordKind::Log).then(|| scanned.sources.name(hits.stream.source))?;
    // A line that names its own program says more than the name of its file.
    let names_itself = origin.component.as_ref().is_some_and(|program| !source.contains(program));
    let in_path = || names_in_path(&source).find_map(runner).filter(|_| !names_itself);
    origin.component.as_deref().and_then(runner).or_else(in_path)
}

/// `cart` in `cart.txt`, `shop_cart.log`, `cart-logs.txt` or `cart/logs.txt`.
fn names_in_path(path: &str) -> impl Iterator<Item = &str> {
    let mut parts = path.rsplit(['/', '\\']);
    let file = parts.next().unwrap_or_default();
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let folder = parts.next().filter(|_| matches!(stem, "log" | "logs" | "current" | "previous" | "stdout"));
    let words = stem.split(['_', '.']).map(|word| word.trim_start_matches("logs-").trim_end_matches("-logs"));
    folder.into_iter().chain(words.rev())
}

/// The values that a subject's name may be made of without a capture.
fn given<'a>(hits: &'a HitGroup, name: &str) -> Option<&'a str> {
    let of_kind = |kind: &str| hits.object.as_ref().filter(|object| object.is(kind)).map(|object| object.name.as_str());
    match name {
        "object" => hits.object.as_ref().map(|object| object.name.as_str()),
        "kind" => hits.object.as_ref().map(|object| object.kind.as_str()),
        "node" => of_kind("Node").or(hits.origin.node.as_deref()),
        "pod" => of_kind("Pod").or(hits.origin.pod.as_deref()),
        "claim" => of_kind("PersistentVolumeClaim"),
        "service" => of_kind("Service"),
        "namespace" => of_kind("Namespace"),
        "release" => hits.origin.release.as_deref(),
        _ => None,
    }
}

impl<'a> Finding<'a> {
    pub(super) fn new(
        hits: &'a HitGroup,
        database: &'a Database,
        scanned: &Scanned,
        timeline: &Timeline,
    ) -> Option<Self> {
        let Topic::Fault(id, reason) = hits.topic else { return None };
        let signature = &database.signatures[id];
        let who = Who::of(hits, Some(signature), scanned);
        let rows: Vec<_> =
            hits.rows.iter().map(|row| complete(Values::clone(row), hits, &who, &scanned.cluster)).collect();
        let grouped = |name: &String| {
            // Pods are replaced all the time, and the incident stays the same.
            let name = if name == "pod" { "workload" } else { name };
            rows.first()?.get(name).map(str::to_owned)
        };
        let group = signature.group_by.iter().filter(|name| *name != "reason").map(grouped).collect();
        let span = hits.times.resolve(timeline.anchor(hits.stream.source));
        let (status, status_because, recovered_at, is_noise) = Default::default();
        Some(Self {
            hits,
            id,
            signature,
            reason,
            who,
            rows,
            group,
            span,
            status,
            status_because,
            recovered_at,
            is_noise,
        })
    }

    pub fn is_open(&self) -> bool {
        self.status != Status::Recovered
    }

    pub fn is_log(&self) -> bool {
        matches!(self.hits.kind, RecordKind::Log | RecordKind::Command)
    }

    /// A conclusion that stands only if it explains something.
    pub(super) fn is_unconfirmed(&self) -> bool {
        !self.is_log() && self.values("unconfirmed").next().is_some()
    }

    /// What the report lists as affected.
    pub fn subject(&self) -> Option<ObjectRef> {
        let node = || Some(ObjectRef::new("Node", None, self.who.node.as_deref()?));
        // The kernel and the kubelet are on every node, so the node says more.
        self.who
            .subject()
            .filter(|subject| !subject.is(COMPONENT) || self.who.named.is_some())
            .cloned()
            .or_else(node)
            .or(self.who.subject().cloned())
    }

    pub fn pod(&self) -> Option<&ObjectRef> {
        self.who.pod()
    }

    pub fn values<'s>(&'s self, name: &'s str) -> impl Iterator<Item = &'s str> {
        self.rows.iter().filter_map(move |row| row.get(name))
    }
}

fn complete(mut row: Values, hits: &HitGroup, who: &Who, cluster: &Cluster) -> Values {
    if let Some(object) = who.object() {
        row.add("object", &object.name);
        row.add("kind", if object.is(COMPONENT) { String::new() } else { object.kind.to_lowercase() }.as_str());
        row.add_some("namespace", object.namespace.as_deref());
    }
    if let Some(object) = who.named.iter().chain(&who.about).next() {
        // So that a signature's `{{apiservice}}` or `{{job}}` serves for an event or state too.
        row.add(&object.kind.to_lowercase(), &object.name);
        if object.is("APIService") {
            row.add_some("group", object.name.split_once('.').map(|(_, group)| group));
            if let Some(service) = cluster.backends_of(object).first() {
                row.add("service", &service.name);
                row.add_some("namespace", service.namespace.as_deref());
            }
        }
    }
    for name in ["claim", "service", "namespace", "release"] {
        row.add_some(name, given(hits, name));
    }
    // A command that has a pod's name with another object's namespace would be wrong.
    let lacks_namespace = who.named.as_ref().is_some_and(|named| named.lacks_namespace() && !named.is(COMPONENT));
    let in_row_namespace = |object: &&ObjectRef| match (row.get("namespace"), object.namespace.as_deref()) {
        (Some(ours), Some(theirs)) => ours == theirs,
        (None, Some(_)) => !lacks_namespace,
        (_, None) => true,
    };
    let (pod, workload) = (who.pod().filter(in_row_namespace), who.workload.as_ref().filter(in_row_namespace));
    if let Some(workload) = workload {
        row.add_some("namespace", workload.namespace.as_deref());
        row.add("workload", &workload.name);
        row.add("owner", &format!("{}/{}", workload.kind.to_lowercase(), workload.name));
    }
    let writer_is_subject = hits.object.is_some() || who.about.is_none();
    if let Some(pod) = pod {
        row.add("pod", &pod.name);
        row.add_some("container", hits.origin.container.as_deref().filter(|_| writer_is_subject));
        let details = cluster.pod_details(pod, row.get("container"));
        let known = [
            ("container", details.container),
            ("image", details.image),
            ("memory_limit", details.memory_limit),
            ("cpu_limit", details.cpu_limit),
        ];
        known.iter().for_each(|(name, value)| row.add_some(name, value.as_deref()));
    } else if who.writer.is_none() && writer_is_subject {
        row.add_some("container", hits.origin.container.as_deref());
    }
    if hits.origin.pod.is_none() && writer_is_subject {
        row.add_some("namespace", hits.origin.namespace.as_deref().filter(|_| who.named.is_none()));
    }
    row.add_some("node", who.node.as_deref());
    if let Some(writer) = who.writer.as_ref().filter(|writer| writer.is("Pod")) {
        row.add("from_pod", &writer.name);
        row.add_some("from_namespace", writer.namespace.as_deref());
    }
    row
}

/// Gives all hits of one signature about one subject the same reason, since retries of one fault are worded in many ways.
pub(super) fn settle_reasons(findings: &mut [Finding<'_>], database: &Database) {
    /// A reason that says more wins unless it is rarer than this fraction of the commonest.
    const RAREST_WINNER: u64 = 5;
    let mut families = BTreeMap::<_, Vec<usize>>::new();
    for (index, finding) in findings.iter().enumerate() {
        families.entry((finding.id, finding.group.clone(), finding.who.subject().cloned())).or_default().push(index);
    }
    for members in families.into_values() {
        let mut counts = BTreeMap::<&str, (ReasonId, u64)>::new();
        for finding in members.iter().map(|&index| &findings[index]) {
            if let Some(reason) = finding.reason {
                let entry = counts.entry(database.reason_name(finding.id, reason)).or_insert((reason, 0));
                *entry = (entry.0.min(reason), entry.1 + finding.hits.count);
            }
        }
        let commonest = counts.values().map(|(_, count)| *count).max().unwrap_or(0);
        let reason =
            counts.values().filter(|(_, count)| count * RAREST_WINNER >= commonest).map(|(reason, _)| *reason).min();
        members.into_iter().for_each(|index| findings[index].reason = reason);
    }
}
