//! Which objects depend on which. An object that is only named by another is a node too.

use foldhash::HashMap;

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
    /// From a static pod to the control-plane program that it runs.
    Serves,
    RunsOn,
    /// From a Service to a workload.
    Selects,
    /// From a route, webhook, APIService, alias or EndpointSlice to a Service.
    RoutesTo,
    /// From a workload to a Service or route that its variables name.
    Calls,
    /// From a pod or workload to a claim, and from that to its volume.
    Mounts,
}

pub(super) struct Edge {
    pub relation: Relation,
    pub to: ObjectRef,
}

impl Edge {
    pub fn new(relation: Relation, to: ObjectRef) -> Self {
        Self { relation, to }
    }
}

/// An edge as one of its ends holds it, with the number of the other.
type Link = (Relation, usize);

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
            for Edge { relation, to } in known.kind.edges(known, cluster) {
                // Replicas all make the same calls.
                let from = if relation == Relation::Calls { workload } else { own };
                edges.push((from, relation, graph.number(cluster.find(&to).map_or(&to, |to| &to.id))));
            }
        }
        edges.sort_unstable();
        edges.dedup();
        for (from, relation, to) in edges {
            graph.nodes[from].outgoing.push((relation, to));
            graph.nodes[to].incoming.push((relation, from));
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

    pub fn pods_on(&self, node: &str) -> Vec<ObjectRef> {
        self.sources(&ObjectRef::new("Node", None, node), Relation::RunsOn).into_iter().cloned().collect()
    }
}
