//! Faults that only show when objects are compared.
//!
//! Declared ports are optional, addresses go unused and pods recover, so each check wants something that bears it out.
//! Each finding is a `fact NAME` record, which a signature in `signatures/state/` words.

mod addresses;
mod admission;
mod applications;
mod autoscalers;
mod budgets;
mod load_balancers;
mod policies;
mod probes;
mod quantity;
mod routes;
mod scheduling;
mod services;
mod spelling;
mod system;
#[cfg(test)]
mod tests;
mod timeouts;
mod volumes;
mod webhooks;

use std::collections::BTreeSet;
use std::fmt::Display;

use timeouts::Timeout;
pub(crate) use timeouts::timeouts;

use crate::cluster::{Basis, Cluster, Known};
use crate::model::{Level, ObjectRef, Origin, Record, RecordKind};

const CHECKS: [fn(&Cluster) -> Vec<Fault<'_>>; 13] = [
    probes::check,
    services::check,
    addresses::check,
    volumes::check,
    scheduling::check,
    admission::check,
    system::check,
    routes::check,
    load_balancers::check,
    webhooks::check,
    budgets::check,
    autoscalers::check,
    applications::check,
];

pub(crate) fn run(cluster: &Cluster, timeouts: &[Timeout]) -> Vec<Record> {
    let mut seen = BTreeSet::new();
    let faults = CHECKS.iter().flat_map(|check| check(cluster)).chain(policies::check(cluster, timeouts));
    faults.filter(|fault| seen.insert((&fault.about.id, fault.text.clone()))).map(Fault::into_record).collect()
}

/// A fault of one object, as `fact NAME` and its values.
#[derive(Clone)]
struct Fault<'a> {
    about: &'a Known,
    container: Option<&'a str>,
    text: String,
    /// The fields that show it, which the report quotes.
    shown: String,
    /// What is in doubt: its `effect`, or only whether a `list` is complete.
    doubt: Option<&'static str>,
}

impl<'a> Fault<'a> {
    /// `path` and `value` are of the field of `about` that shows the fault.
    fn new(about: &'a Known, name: &str, path: &str, value: impl Display) -> Self {
        Self { about, container: None, text: format!("fact {name}"), shown: field(path, value), doubt: None }
    }

    /// Also quotes a field of another object.
    fn against(mut self, other: &Known, path: &str, value: impl Display) -> Self {
        self.shown.push_str(&format!("; {}: {}", title(other), field(path, value)));
        self
    }

    /// An empty value is left out.
    fn with(mut self, key: &str, value: impl Display) -> Self {
        let value = on_one_line(value);
        if !value.is_empty() {
            self.text.push_str(&format!("\t{key}={value}"));
        }
        self
    }

    /// Otherwise it is only a suspicion, which counts once it explains a failure that the input shows.
    fn confirmed_if(self, is_shown: bool) -> Self {
        Self { doubt: if is_shown { self.doubt } else { Some("effect") }, ..self }
    }

    /// It follows from what a list lacks, and is as sure as that list is complete.
    fn resting_on(self, completeness: Basis) -> Self {
        Self { doubt: self.doubt.or((completeness == Basis::Guessed).then_some("list")), ..self }
    }

    /// Names the workload that it bears on, which its signature takes for the subject.
    fn affecting(self, workload: Option<&ObjectRef>) -> Self {
        let Some(ObjectRef { kind, namespace, name }) = workload else { return self };
        let name = namespace.as_ref().map_or(name.clone(), |namespace| format!("{namespace}/{name}"));
        self.with("affected_kind", kind).with("affected", name)
    }

    fn in_container(self, name: &'a str) -> Self {
        Self { container: Some(name).filter(|name| !name.is_empty()), ..self }
    }

    fn into_record(self) -> Record {
        let about = self.about;
        let origin = Origin {
            namespace: about.id.namespace.clone(),
            pod: about.id.is("Pod").then(|| about.id.name.clone()),
            container: self.container.map(str::to_owned),
            node: about.pod().node.clone(),
            ..Origin::default()
        };
        Record {
            shown: Some(format!("{}: {}", title(about), self.shown)),
            text: match self.doubt {
                Some(doubt) => self.with("unconfirmed", doubt).text,
                None => self.text,
            },
            kind: RecordKind::State,
            level: Some(Level::Warning),
            at: about.at,
            origin: origin.shared(),
            object: Some(about.id.clone()),
            ..Record::default()
        }
    }
}

fn title(known: &Known) -> String {
    format!("{} {}", known.id.kind.to_lowercase(), known.id.name)
}

fn field(path: &str, value: impl Display) -> String {
    let value = on_one_line(value);
    format!("{path}: {}", if value.is_empty() { "<none>" } else { &value })
}

/// Every replica gets a copy, so it is also cut to a length above that of any real field.
fn on_one_line(value: impl Display) -> String {
    const LONGEST: usize = 1000;
    value.to_string().chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// The path of a field of the pod spec that an object has.
fn in_spec(holder: &Known, path: &str) -> String {
    format!("{}.{path}", if holder.id.is("Pod") { "spec" } else { "spec.template.spec" })
}

/// `a`, `a and b`, or `a, b, c, d, e and 3 more`.
fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST_SHOWN: usize = 5;
    let distinct: BTreeSet<String> = items.into_iter().map(|item| item.to_string()).collect();
    let mut items = Vec::from_iter(distinct);
    if items.len() > MOST_SHOWN {
        let more = items.split_off(MOST_SHOWN).len();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, first)) => format!("{} and {last}", first.join(", ")),
        None => String::new(),
    }
}
