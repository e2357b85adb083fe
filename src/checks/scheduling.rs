//! Which constraint really keeps a pod off every node.

use std::collections::BTreeSet;

use super::{Conclusion, Joins, list, quantity, selector_text};
use crate::cluster::index::{Cluster, Known};
use crate::cluster::object::{Detail, Labels, PodSpec, Requirement, Taint};
use crate::cluster::relations::selects;

/// A scheduler answers in well under this.
const SECONDS_TO_SCHEDULE: u64 = 10;

pub(super) fn join<'a>(joins: &mut Joins<'a>) {
    let cluster = joins.cluster;
    let is_unplaced = |pod: &&Known| {
        pod.object.status.as_deref() == Some("Pending")
            && pod.object.node.is_none()
            && pod.object.scheduled != Some(true)
    };
    let explain = |pod: &'a Known| {
        let clues = cluster.clues_of(&pod.id);
        let verdicts: Vec<&str> =
            clues.iter().filter(|clue| clue.reason == "FailedScheduling").map(|clue| clue.message).collect();
        if verdicts.is_empty() && pod.object.scheduled.is_none() && pod.object.detail > Detail::Row {
            return ignored(cluster, pod);
        }
        Unplaced { cluster, pod, spec: cluster.spec_of(&pod.id)?, verdicts }.blocker()
    };
    joins.each(cluster.all("Pod").iter().filter(is_unplaced), explain);
}

/// A scheduler that finds no node sets PodScheduled to False, so without the condition none has tried.
fn ignored<'a>(cluster: &Cluster, pod: &'a Known) -> Option<Conclusion<'a>> {
    // Tolerations come after conditions, so a description that has them was not cut before those.
    let spec = pod.object.pod.as_ref().filter(|spec| spec.tolerations.is_some())?;
    let scheduler = spec.scheduler.as_deref().filter(|name| *name != "default-scheduler");
    (cluster.age_of(pod).is_none_or(|age| age >= SECONDS_TO_SCHEDULE))
        .then(|| Conclusion::new(pod, "pod-ignored-by-scheduler").with("scheduler", scheduler.unwrap_or_default()))
}

fn meets(requirement: &Requirement, labels: &Labels) -> bool {
    let value = labels.get(&requirement.key);
    let is_listed = value.is_some_and(|value| requirement.values.contains(value));
    match &*requirement.operator {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "DoesNotExist" => value.is_none(),
        _ => value.is_some(),
    }
}

fn requirement_text(requirement: &Requirement) -> String {
    match &*requirement.operator {
        "In" => format!("{}={}", requirement.key, requirement.values.join("|")),
        operator => format!("{} {operator} {}", requirement.key, requirement.values.join("|")).trim_end().to_owned(),
    }
}

fn tolerates(toleration: &Taint, taint: &Taint) -> bool {
    (toleration.key.is_empty() || toleration.key == taint.key)
        && (toleration.effect.is_empty() || toleration.effect == taint.effect)
        && (toleration.value.is_none() || toleration.value == taint.value)
}

fn taint_text(taint: &Taint) -> String {
    match taint.value.as_deref().filter(|value| !value.is_empty()) {
        Some(value) => format!("{}={value}:{}", taint.key, taint.effect),
        None => format!("{}:{}", taint.key, taint.effect),
    }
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

    /// The taints that keep it off a node, other than the one that a cordon adds.
    fn repelling(&self, node: &'a Known) -> impl Iterator<Item = &'a Taint> {
        let tolerations = self.spec.tolerations.iter().flatten();
        node.object.taints.iter().flatten().filter(move |taint| {
            taint.effect != "PreferNoSchedule"
                && taint.key != "node.kubernetes.io/unschedulable"
                && !tolerations.clone().any(|toleration| tolerates(toleration, taint))
        })
    }

    fn is_reserved(&self, node: &'a Known) -> bool {
        self.repelling(node).any(|taint| taint.key.starts_with("node-role.kubernetes.io/"))
    }

    /// Narrows the nodes down in the order in which a person would: those it is meant for, then what is wrong with them.
    fn blocker(&self) -> Option<Conclusion<'a>> {
        let all = self.cluster.all("Node");
        let has_all = self.cluster.has_all("Node", None) || self.says(&[&format!("0/{} nodes", all.len())]);
        if all.is_empty() || !has_all || self.says(&["PersistentVolumeClaim", "persistentvolumeclaim"]) {
            return None;
        }
        let mut nodes = match self.meant_nodes(all)? {
            Ok(nodes) => nodes,
            Err(conclusion) => return Some(conclusion),
        };
        if !nodes.iter().all(|node| self.is_reserved(node)) {
            nodes.retain(|node| !self.is_reserved(node));
        }
        // Nodes that are down or under pressure have a cause of their own.
        if nodes.iter().any(|node| self.repelling(node).any(|taint| taint.key.starts_with("node.kubernetes.io/"))) {
            return None;
        }
        let (cordoned, open): (Vec<&Known>, Vec<&Known>) =
            nodes.iter().partition(|node| node.object.cordoned == Some(true));
        let (tainted, usable): (Vec<&Known>, Vec<&Known>) =
            open.iter().partition(|node| self.repelling(node).next().is_some());
        if !usable.is_empty() {
            return (self.too_large(&usable))
                .or_else(|| self.crowded_out(&usable))
                .or_else(|| self.hidden_affinity(usable.len()));
        }
        if let Some(first) = cordoned.first() {
            let found = Conclusion::new(self.pod, "pod-nodes-cordoned").with("nodes", names(&cordoned));
            return self.agrees(&["unschedulable"]).then(|| found.with("cordoned_node", &first.id.name));
        }
        let taints = list(tainted.iter().flat_map(|node| self.repelling(node)).map(taint_text));
        self.agrees(&["taint"]).then(|| {
            Conclusion::new(self.pod, "pod-taint-untolerated").with("taint", taints).with("nodes", names(&tainted))
        })
    }

    /// The nodes that its selector and affinity allow, or the conclusion that there are none.
    fn meant_nodes(&self, all: &'a [Known]) -> Option<Result<Vec<&'a Known>, Conclusion<'a>>> {
        let (selector, terms) = (&self.spec.node_selector, &self.spec.node_affinity);
        if selector.is_empty() && terms.is_empty() {
            return Some(Ok(all.iter().collect()));
        }
        let labelled: Vec<(&Known, &Labels)> =
            all.iter().map(|node| Some((node, node.object.labels.as_ref()?))).collect::<Option<_>>()?;
        let selected: Vec<_> = labelled.iter().filter(|(_, labels)| selects(selector, labels)).collect();
        let fits = |labels: &Labels| {
            terms.is_empty() || terms.iter().any(|term| term.iter().all(|wanted| meets(wanted, labels)))
        };
        let meant: Vec<&Known> = selected.iter().filter(|(_, labels)| fits(labels)).map(|(node, _)| *node).collect();
        if !meant.is_empty() {
            return Some(Ok(meant));
        }
        let (name, key, wanted) = if selected.is_empty() {
            let unmet =
                selector.filtered(|key, value| !labelled.iter().any(|(_, labels)| labels.get(key) == Some(value)));
            let unmet = if unmet.is_empty() { selector } else { &unmet };
            ("pod-selector-unmatched", unmet.iter().next()?.0.clone(), selector_text(unmet))
        } else {
            let term = terms.first()?;
            let unmet =
                term.iter().find(|wanted| !selected.iter().any(|(_, labels)| meets(wanted, labels))).or(term.first())?;
            ("pod-affinity-unmatched", unmet.key.clone(), requirement_text(unmet))
        };
        let present = list(labelled.iter().filter_map(|(_, labels)| labels.get(&key)));
        let conclusion = Conclusion::new(self.pod, name).with("label", wanted).with("present", present);
        self.agrees(&["selector", "node affinity", "taint", "unschedulable"]).then_some(Err(conclusion))
    }

    /// `describe` leaves affinity out, but without a selector nothing else gives this verdict.
    fn hidden_affinity(&self, usable: usize) -> Option<Conclusion<'a>> {
        let verdict = format!(" {usable} node(s) didn't match Pod's node affinity");
        let is_hidden =
            self.spec.node_selector.is_empty() && self.spec.node_affinity.is_empty() && self.spec.tolerations.is_some();
        (is_hidden && self.says(&[&verdict])).then(|| Conclusion::new(self.pod, "pod-affinity-unmatched"))
    }

    fn too_large(&self, nodes: &[&Known]) -> Option<Conclusion<'a>> {
        ["cpu", "memory", "ephemeral-storage"].into_iter().find_map(|resource| {
            let wanted = quantity::of_pod(self.spec, resource, |container| &container.requests);
            let sizes: Option<Vec<f64>> =
                nodes.iter().map(|node| quantity::parse(node.object.allocatable.get(resource)?)).collect();
            let largest = sizes?.into_iter().fold(0.0, f64::max);
            (wanted > largest && self.agrees(&[&format!("Insufficient {resource}")])).then(|| {
                let found = Conclusion::new(self.pod, "pod-larger-than-nodes").with("resource", resource);
                found
                    .with("request", quantity::show(resource, wanted))
                    .with("largest", quantity::show(resource, largest))
            })
        })
    }

    fn crowded_out(&self, nodes: &[&'a Known]) -> Option<Conclusion<'a>> {
        self.spec.anti_affinity.iter().filter(|_| self.agrees(&["anti-affinity"])).find_map(|rule| {
            let is_avoided = |pod: &&Known| {
                self.cluster.pod_labels(pod).is_some_and(|labels| rule.pods.iter().all(|wanted| meets(wanted, labels)))
            };
            let domain = |node: &'a String| match &*rule.topology {
                "kubernetes.io/hostname" => Some(node),
                label => self.cluster.beside(&self.pod.id, "Node", node)?.object.labels.as_ref()?.get(label),
            };
            let avoided = self.cluster.near(&self.pod.id, "Pod").filter(is_avoided);
            let occupied: BTreeSet<&String> = avoided.filter_map(|pod| domain(pod.object.node.as_ref()?)).collect();
            let is_full =
                nodes.iter().all(|node| domain(&node.id.name).is_some_and(|domain| occupied.contains(domain)));
            (is_full && !rule.pods.is_empty()).then(|| {
                let found = Conclusion::new(self.pod, "pod-anti-affinity")
                    .with("avoids", list(rule.pods.iter().map(requirement_text)));
                found.with("topology", &rule.topology).with("nodes", names(nodes))
            })
        })
    }
}
