//! Which objects depend on which. An object that is only named by another is a node too.

use foldhash::{HashMap, HashSet};

use super::Cluster;
use crate::model::ObjectRef;

/// How something is known. The weaker comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Basis {
    /// From a name, or from a list that may have been filtered.
    Guessed,
    /// An object says so.
    Stated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relation {
    OwnedBy,
    /// From a static pod to the control-plane program that it runs.
    Serves,
    RunsOn,
    /// From a Service to a workload.
    Selects,
    RoutesTo,
    /// From a workload to a Service that its variables name.
    Calls,
    /// From a pod or workload to a claim, and from that to its volume.
    Mounts,
}

impl Relation {
    /// Whether it leads from a part to its whole. Every other relation leads to something that is needed.
    fn is_part_of(self) -> bool {
        matches!(self, Self::OwnedBy | Self::Serves)
    }
}

pub(super) struct Edge {
    pub relation: Relation,
    pub to: ObjectRef,
    pub basis: Basis,
}

impl Edge {
    pub fn stated(relation: Relation, to: ObjectRef) -> Self {
        Self { relation, to, basis: Basis::Stated }
    }
}

/// An edge as one of its ends holds it, with the number of the other.
type Link = (Relation, usize, Basis);

#[derive(Clone, Debug)]
struct Node {
    id: ObjectRef,
    outgoing: Vec<Link>,
    incoming: Vec<Link>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    numbers: HashMap<ObjectRef, usize>,
    nodes: Vec<Node>,
}

impl Graph {
    pub fn new(cluster: &Cluster) -> Self {
        let (mut graph, mut edges) = (Self::default(), Vec::new());
        for known in cluster.objects() {
            let own = graph.number(&known.id);
            let workload = graph.number(&cluster.locate(&cluster.workload_of(&known.id)));
            for Edge { relation, to, basis } in cluster.owner_edges(known).chain(known.kind.edges(known, cluster)) {
                // Replicas all make the same calls.
                let from = if relation == Relation::Calls { workload } else { own };
                edges.push((from, relation, graph.number(cluster.find(&to).map_or(&to, |to| &to.id)), basis));
            }
        }
        edges.sort_unstable();
        edges.dedup();
        for (from, relation, to, basis) in edges {
            graph.nodes[from].outgoing.push((relation, to, basis));
            graph.nodes[to].incoming.push((relation, from, basis));
        }
        graph
    }

    fn number(&mut self, id: &ObjectRef) -> usize {
        self.numbers.get(id).copied().unwrap_or_else(|| {
            self.numbers.insert(id.clone(), self.nodes.len());
            self.nodes.push(Node { id: id.clone(), outgoing: Vec::new(), incoming: Vec::new() });
            self.nodes.len() - 1
        })
    }

    /// Follows a fault outwards from `cause`: to the whole that it is part of, and to whatever needs it.
    ///
    /// It never spreads from a whole to its other parts, so a lost node reaches a Deployment and its callers, but not
    /// the Deployment's pods on other nodes.
    fn reaches(&self, cause: usize, symptom: usize, weakest: Basis) -> bool {
        let wholes = |node: usize| {
            let links = self.nodes[node].outgoing.iter();
            links.filter(|(relation, _, basis)| relation.is_part_of() && *basis >= weakest).map(|link| link.1)
        };
        let is_hit_as_a_whole = |node: usize| node == symptom || wholes(symptom).any(|whole| whole == node);
        if is_hit_as_a_whole(cause) || wholes(cause).any(is_hit_as_a_whole) {
            return true;
        }
        let (mut seen, mut waiting) = (HashSet::default(), vec![cause]);
        while let Some(node) = waiting.pop() {
            let links = self.nodes[node].incoming.iter();
            let users =
                links.filter(|(relation, _, basis)| !relation.is_part_of() && *basis >= weakest).map(|link| link.1);
            if node == symptom || users.clone().any(is_hit_as_a_whole) {
                return true;
            }
            waiting.extend(users.chain(wholes(node)).filter(|next| seen.insert(*next)));
        }
        false
    }
}

impl Cluster {
    fn node_number(&self, id: &ObjectRef) -> Option<usize> {
        let numbers = &self.graph.numbers;
        let without_namespace = || numbers.get(&ObjectRef { namespace: None, ..id.clone() });
        numbers.get(self.find(id).map_or(id, |known| &known.id)).or_else(without_namespace).copied()
    }

    fn neighbours(&self, id: &ObjectRef, relation: Relation, links: fn(&Node) -> &[Link]) -> Vec<&ObjectRef> {
        let links = self.node_number(id).map_or(&[][..], |number| links(&self.graph.nodes[number]));
        let mut found: Vec<_> =
            links.iter().filter(|link| link.0 == relation).map(|link| &self.graph.nodes[link.1].id).collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Where its edges of one relation lead, sorted.
    pub fn targets(&self, id: &ObjectRef, relation: Relation) -> Vec<&ObjectRef> {
        self.neighbours(id, relation, |node| &node.outgoing)
    }

    /// Where the edges of one relation that lead to it start, sorted.
    pub fn sources(&self, id: &ObjectRef, relation: Relation) -> Vec<&ObjectRef> {
        self.neighbours(id, relation, |node| &node.incoming)
    }

    /// Whether `from` depends on `to`, is part of it, or belongs to the same workload. The basis is that of the
    /// weakest edge on the best path.
    pub fn path(&self, from: &ObjectRef, to: &ObjectRef) -> Option<Basis> {
        if self.locate(from) == self.locate(to) {
            return Some(Basis::Stated);
        }
        // A pod that only a log or an event names is tied to its workload by its name.
        let end = |id: &ObjectRef| match self.node_number(id) {
            Some(number) => Some((number, Basis::Stated)),
            None => Some((self.node_number(&self.workload_of(id))?, Basis::Guessed)),
        };
        let Some(((symptom, first), (cause, last))) = end(from).zip(end(to)) else {
            return self.workload_of(from).may_be(&self.workload_of(to)).then_some(Basis::Guessed);
        };
        let is_stated = || first.min(last) == Basis::Stated && self.graph.reaches(cause, symptom, Basis::Stated);
        (self.graph.reaches(cause, symptom, Basis::Guessed))
            .then(|| if is_stated() { Basis::Stated } else { Basis::Guessed })
    }

    pub fn pods_on(&self, node: &str) -> Vec<ObjectRef> {
        self.sources(&ObjectRef::new("Node", None, node), Relation::RunsOn).into_iter().cloned().collect()
    }
}
