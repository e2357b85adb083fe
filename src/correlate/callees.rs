//! What findings call, with the workloads behind it. Thousands may call the same Services, so each is kept once.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::cluster::Cluster;
use crate::model::ObjectRef;

struct Callee {
    object: Rc<ObjectRef>,
    backends: Vec<Rc<ObjectRef>>,
}

/// Those of one finding.
#[derive(Clone)]
pub(super) struct Callees(Rc<[Rc<Callee>]>);

impl Callees {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that it calls itself come before those behind them.
    pub fn iter(&self) -> impl Iterator<Item = &ObjectRef> {
        let backends = self.0.iter().flat_map(|callee| &callee.backends);
        self.0.iter().map(|callee| &callee.object).chain(backends).map(Rc::as_ref)
    }
}

#[derive(Default)]
pub(super) struct KnownCallees {
    objects: HashSet<Rc<ObjectRef>>,
    callees: HashMap<Rc<ObjectRef>, Rc<Callee>>,
    /// All the pods of a gateway share one long list.
    lists: HashMap<Vec<Rc<ObjectRef>>, Callees>,
}

impl KnownCallees {
    pub fn among(&mut self, called: &[ObjectRef], cluster: &Cluster) -> Callees {
        let Self { objects, callees, lists } = self;
        let mut seen = HashSet::default();
        let distinct = called.iter().filter(|object| seen.insert(*object));
        let list = distinct.map(|object| shared(objects, object)).collect();
        let mut new_callee = |object: &Rc<ObjectRef>| {
            let backends = cluster.backends_of(object).iter().map(|backend| shared(objects, backend)).collect();
            Rc::new(Callee { object: object.clone(), backends })
        };
        let callee = |object: &Rc<ObjectRef>| callees.entry(object.clone()).or_insert_with_key(&mut new_callee).clone();
        lists.entry(list).or_insert_with_key(|list| Callees(list.iter().map(callee).collect())).clone()
    }
}

fn shared(objects: &mut HashSet<Rc<ObjectRef>>, object: &ObjectRef) -> Rc<ObjectRef> {
    objects.get(object).cloned().unwrap_or_else(|| {
        let new = Rc::new(object.clone());
        objects.insert(new.clone());
        new
    })
}
