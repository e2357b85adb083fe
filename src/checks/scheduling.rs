//! Which constraint really keeps a pod off every node.

use std::collections::{BTreeMap, BTreeSet};

use super::{Fault, list, quantity};
use crate::cluster::pod_spec::{PodSpec, Requirement, Taint};
use crate::cluster::{Basis, Cluster, Detail, Health, Known};

/// A scheduler answers in well under this.
const SECONDS_TO_SCHEDULE: u64 = 10;
/// The taint that comes with a cordon.
const CORDON: &str = "node.kubernetes.io/unschedulable";

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    // Replicas get the same answer, which takes a look at every node.
    let mut answers = BTreeMap::new();
    let unplaced =
        cluster.all("Pod").iter().filter(|pod| pod.pod().node.is_none() && pod.pod().is_scheduled != Some(true));
    let faults =
        unplaced.filter(|pod| pod.has_status("Pending") || pod.has_status("SchedulingGated")).filter_map(|pod| {
            let clues = cluster.clues_of(&pod.id).iter().filter(|clue| clue.reason == "FailedScheduling");
            let verdicts: Vec<&str> = clues.map(|clue| &*clue.message).collect();
            // A template may have gates that have since been removed from the pod.
            let gates = pod.spec().map_or(&[][..], |spec| &spec.scheduling_gates);
            if pod.has_status("SchedulingGated") || !gates.is_empty() {
                let (path, value) = if gates.is_empty() {
                    ("STATUS", "SchedulingGated".into())
                } else {
                    ("spec.schedulingGates", list(gates))
                };
                return Some(Fault::new(pod, "pod-scheduling-gated", path, value).with("gates", list(gates)));
            }
            if verdicts.is_empty() && pod.pod().is_scheduled.is_none() && pod.detail > Detail::Row {
                return ignored(cluster, pod);
            }
            let spec = cluster.spec_of(&pod.id)?;
            let key = (&pod.id.namespace, spec, verdicts.clone());
            let answer = answers.entry(key).or_insert_with(|| Unplaced { cluster, pod, spec, verdicts }.blocker());
            Some(Fault { about: pod, ..answer.clone()? })
        });
    faults.collect()
}

/// A scheduler that finds no node sets PodScheduled to False, so without the condition none has tried.
fn ignored<'a>(cluster: &Cluster, pod: &'a Known) -> Option<Fault<'a>> {
    // Tolerations come after conditions, so a description that has them was not cut before those.
    let spec = pod.spec().filter(|spec| spec.tolerations.is_some())?;
    let scheduler = spec.scheduler.as_deref().filter(|name| *name != "default-scheduler");
    let fault = Fault::new(pod, "pod-ignored-by-scheduler", "status.conditions[PodScheduled]", "");
    cluster
        .age_of(pod)
        .is_none_or(|age| age >= SECONDS_TO_SCHEDULE)
        .then(|| fault.with("scheduler", scheduler.unwrap_or_default()))
}

/// A DaemonSet pins each pod to its node by the field `metadata.name`.
fn label_of<'a>(node: &'a Known, key: &str) -> Option<&'a String> {
    if key == "metadata.name" { Some(&node.id.name) } else { node.labels.as_ref()?.get(key) }
}

fn meets(node: &Known, wanted: &Requirement) -> bool {
    wanted.accepts(label_of(node, &wanted.key))
}

fn names(nodes: &[&Known]) -> String {
    list(nodes.iter().map(|node| &node.id.name))
}

struct Unplaced<'a> {
    cluster: &'a Cluster,
    pod: &'a Known,
    spec: &'a PodSpec,
    /// What the scheduler said.
    verdicts: Vec<&'a str>,
}

impl<'a> Unplaced<'a> {
    /// Whether the scheduler's own words, if there are any, include one of these.
    fn agrees(&self, words: &[&str]) -> bool {
        self.verdicts.is_empty() || self.says(words)
    }

    fn says(&self, words: &[&str]) -> bool {
        self.verdicts.iter().any(|verdict| words.iter().any(|word| verdict.contains(word)))
    }

    fn tolerates(&self, taint: &Taint) -> bool {
        self.spec.tolerations.iter().flatten().any(|toleration| toleration.tolerates(taint))
    }

    /// The taints that keep it off a node, other than the one that a cordon adds.
    fn repelling(&self, node: &'a Known) -> impl Iterator<Item = &'a Taint> {
        let taints = node.node().taints.iter().flatten();
        taints.filter(|taint| taint.effect != "PreferNoSchedule" && taint.key != CORDON && !self.tolerates(taint))
    }

    fn is_cordoned_off(&self, node: &Known) -> bool {
        let cordon = || Taint { key: CORDON.into(), value: Some(String::new()), effect: "NoSchedule".into() };
        node.node().is_cordoned == Some(true) && !self.tolerates(&cordon())
    }

    /// Whether a node is kept free of ordinary pods on purpose. Some installers cordon the control plane to do so.
    fn is_reserved(&self, node: &'a Known) -> bool {
        self.repelling(node).any(|taint| taint.key.starts_with("node-role.kubernetes.io/"))
            || (node.node().is_control_plane == Some(true) && self.is_cordoned_off(node))
    }

    fn blocker(&self) -> Option<Fault<'a>> {
        let all = self.cluster.all("Node");
        if all.is_empty() || self.says(&["PersistentVolumeClaim", "persistentvolumeclaim"]) {
            return None;
        }
        let counted = self.says(&[&format!("0/{} nodes", all.len())]).then_some(Basis::Stated);
        let completeness = counted.or(self.cluster.completeness("Node", None))?;
        let (selector, terms) = (&self.spec.node_selector, &self.spec.node_affinity);
        if (!selector.is_empty() || !terms.is_empty()) && all.iter().any(|node| node.labels.is_none()) {
            return None;
        }
        let selected: Vec<_> =
            all.iter().filter(|node| node.labels.as_ref().is_none_or(|labels| selector.selects(labels))).collect();
        let fits =
            |node: &&Known| terms.is_empty() || terms.iter().any(|term| term.iter().all(|wanted| meets(node, wanted)));
        let meant: Vec<_> = selected.iter().copied().filter(fits).collect();
        let fault = if meant.is_empty() { self.unmatched_label(&selected) } else { self.blocker_on(meant) };
        Some(fault?.resting_on(completeness))
    }

    /// No node is left: `selected` are those that the selector alone allows.
    fn unmatched_label(&self, selected: &[&Known]) -> Option<Fault<'a>> {
        let (all, selector) = (self.cluster.all("Node"), &self.spec.node_selector);
        let (name, path, key, wanted) = if selected.is_empty() {
            let unmet = selector.filtered(|key, value| !all.iter().any(|node| label_of(node, key) == Some(value)));
            let unmet = if unmet.is_empty() { selector } else { &unmet };
            ("pod-selector-unmatched", "spec.nodeSelector", unmet.iter().next()?.0.clone(), unmet.to_string())
        } else {
            let term = self.spec.node_affinity.first()?;
            let unmet = term.iter().find(|wanted| !selected.iter().any(|node| meets(node, wanted))).or(term.first())?;
            ("pod-affinity-unmatched", "spec.affinity.nodeAffinity", unmet.key.clone(), unmet.to_string())
        };
        let present = list(all.iter().filter_map(|node| label_of(node, &key)));
        let fault = Fault::new(self.pod, name, path, &wanted).with("label", wanted).with("present", present);
        self.agrees(&["selector", "node affinity", "taint", "unschedulable"]).then_some(fault)
    }

    /// What is wrong with the nodes that the pod is meant for.
    fn blocker_on(&self, mut nodes: Vec<&'a Known>) -> Option<Fault<'a>> {
        if !nodes.iter().all(|node| self.is_reserved(node)) {
            nodes.retain(|node| !self.is_reserved(node));
        }
        // Nodes that are down or under pressure have a cause of their own.
        if nodes.iter().any(|node| self.repelling(node).any(|taint| taint.key.starts_with("node.kubernetes.io/"))) {
            return None;
        }
        // Uncordoning a node whose taint repels the pod would not help.
        let (tainted, untainted): (Vec<&Known>, Vec<&Known>) =
            nodes.iter().partition(|node| self.repelling(node).next().is_some());
        let (mut cordoned, usable): (Vec<&Known>, Vec<&Known>) =
            untainted.iter().partition(|node| self.is_cordoned_off(node));
        if !usable.is_empty() {
            return self
                .too_large(&usable)
                .or_else(|| self.crowded_out(&usable))
                .or_else(|| self.hidden_affinity(usable.len()));
        }
        cordoned.retain(|node| !self.is_reserved(node));
        let pending = |name| Fault::new(self.pod, name, "status.phase", "Pending");
        if let Some(first) = cordoned.first() {
            let fault = pending("pod-nodes-cordoned")
                .against(first, "spec.unschedulable", true)
                .with("nodes", names(&cordoned));
            return self.agrees(&["unschedulable"]).then(|| fault.with("cordoned_node", &first.id.name));
        }
        let first = tainted.first()?;
        let fault = pending("pod-taint-untolerated").against(first, "spec.taints", list(self.repelling(first)));
        let taints = list(tainted.iter().flat_map(|node| self.repelling(node)));
        self.agrees(&["taint"]).then(|| fault.with("taint", taints).with("nodes", names(&tainted)))
    }

    /// `describe` leaves affinity out, but without a selector nothing else gives this verdict.
    fn hidden_affinity(&self, usable: usize) -> Option<Fault<'a>> {
        let verdict = format!(" {usable} node(s) didn't match Pod's node affinity");
        let is_hidden =
            self.spec.node_selector.is_empty() && self.spec.node_affinity.is_empty() && self.spec.tolerations.is_some();
        let said = self.verdicts.iter().find(|said| is_hidden && said.contains(&verdict))?;
        Some(Fault::new(self.pod, "pod-affinity-unmatched", "FailedScheduling", said))
    }

    fn too_large(&self, nodes: &[&Known]) -> Option<Fault<'a>> {
        ["cpu", "memory", "ephemeral-storage"].into_iter().find_map(|resource| {
            let wanted = quantity::requested(self.spec, resource);
            let mut largest = (0.0, *nodes.first()?);
            for node in nodes {
                let size =
                    quantity::parse(node.node().allocatable.as_ref()?.get(resource)?).filter(|size| *size < wanted)?;
                largest = if size > largest.0 { (size, node) } else { largest };
            }
            let [request, size] = [wanted, largest.0].map(|amount| quantity::show(resource, amount));
            let fault =
                Fault::new(self.pod, "pod-larger-than-nodes", &format!("resources.requests.{resource}"), &request);
            let fault =
                fault.against(largest.1, &format!("status.allocatable.{resource}"), &size).with("resource", resource);
            self.agrees(&[&format!("Insufficient {resource}")])
                .then(|| fault.with("request", request).with("largest", size))
        })
    }

    fn crowded_out(&self, nodes: &[&'a Known]) -> Option<Fault<'a>> {
        let mut rules =
            self.spec.anti_affinity.iter().filter(|rule| !rule.pods.is_empty() && self.agrees(&["anti-affinity"]));
        rules.find_map(|rule| {
            let is_avoided = |pod: &&Known| {
                let has_ended = pod.health == Health::Finished || pod.has_status("Error") || pod.has_status("Evicted");
                !has_ended
                    && pod
                        .labels
                        .as_ref()
                        .is_some_and(|labels| rule.pods.iter().all(|wanted| wanted.accepts(labels.get(&wanted.key))))
            };
            let domain = |node: &'a String| match &*rule.topology {
                "kubernetes.io/hostname" => Some(node),
                label => label_of(self.cluster.beside(&self.pod.id, "Node", node)?, label),
            };
            let avoided = self.cluster.near(&self.pod.id, "Pod").filter(is_avoided);
            let occupied: BTreeSet<&String> = avoided.filter_map(|pod| domain(pod.pod().node.as_ref()?)).collect();
            nodes.iter().all(|node| domain(&node.id.name).is_some_and(|domain| occupied.contains(domain))).then(|| {
                let avoids = list(&rule.pods);
                let fault = Fault::new(
                    self.pod,
                    "pod-anti-affinity",
                    "spec.affinity.podAntiAffinity",
                    format!("{avoids} by {}", rule.topology),
                );
                fault.with("avoids", avoids).with("topology", &rule.topology).with("nodes", names(nodes))
            })
        })
    }
}
