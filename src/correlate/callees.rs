//! What findings call, with the workloads behind it. Thousands may call the same Services, so each is kept once.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::facts::Facts;
use crate::model::ObjectRef;

const MOST_CALLEES: usize = 256;

struct Callee {
    object: Rc<ObjectRef>,
    backends: Vec<Rc<ObjectRef>>,
}

/// Those of one finding.
pub(super) struct Callees(Vec<Rc<Callee>>);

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
}

impl KnownCallees {
    pub fn among(&mut self, called: &[ObjectRef], facts: &Facts) -> Callees {
        let mut seen = HashSet::default();
        let distinct = called.iter().filter(|object| seen.insert(*object));
        Callees(distinct.take(MOST_CALLEES).map(|object| self.callee(object, facts)).collect())
    }

    fn callee(&mut self, object: &ObjectRef, facts: &Facts) -> Rc<Callee> {
        if let Some(known) = self.callees.get(object) {
            return known.clone();
        }
        let backends = facts.backends_of(object).iter().map(|backend| self.shared(backend)).collect();
        let callee = Rc::new(Callee { object: self.shared(object), backends });
        self.callees.insert(callee.object.clone(), callee.clone());
        callee
    }

    fn shared(&mut self, object: &ObjectRef) -> Rc<ObjectRef> {
        self.objects.get(object).cloned().unwrap_or_else(|| {
            let new = Rc::new(object.clone());
            self.objects.insert(new.clone());
            new
        })
    }
}
