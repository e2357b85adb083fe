//! Faults that only show when objects are compared.
//!
//! Declared ports are optional, addresses go unused and pods recover, so each join wants something that bears it out.

mod addresses;
mod admission;
mod probes;
mod quantity;
mod scheduling;
mod services;
mod spelling;
mod system;
mod volumes;

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::cluster::index::{Cluster, Known};
use crate::cluster::object::Labels;
use crate::model::{Level, Origin, Record, RecordKind};

/// A fault of one object, as `fact NAME` and its values.
struct Conclusion<'a> {
    about: &'a Known,
    container: Option<&'a str>,
    text: String,
}

impl<'a> Conclusion<'a> {
    fn new(about: &'a Known, name: &str) -> Self {
        Self { about, container: None, text: format!("fact {name}") }
    }

    /// An empty value is left out.
    fn with(mut self, key: &str, value: impl Display) -> Self {
        let value = value.to_string().replace(char::is_control, " ");
        if !value.is_empty() {
            self.text.push_str(&format!("\t{key}={value}"));
        }
        self
    }

    /// It is reported only if it explains a failure that someone logged.
    fn unconfirmed(self) -> Self {
        self.with("unconfirmed", true)
    }

    fn in_container(self, name: &'a str) -> Self {
        Self { container: Some(name).filter(|name| !name.is_empty()), ..self }
    }

    fn into_record(self) -> Record {
        let Known { id, object } = self.about;
        let origin = Origin {
            namespace: id.namespace.clone(),
            pod: id.is("Pod").then(|| id.name.clone()),
            container: self.container.map(str::to_owned),
            node: object.node.clone(),
            ..Origin::default()
        };
        Record {
            text: self.text,
            kind: RecordKind::State,
            level: Some(Level::Warning),
            at: object.at,
            origin: origin.shared(),
            object: Some(id.clone()),
            ..Record::default()
        }
    }
}

/// What the joins have found so far.
struct Joins<'a> {
    cluster: &'a Cluster,
    found: Vec<Conclusion<'a>>,
}

impl<'a> Joins<'a> {
    fn run<S, F: IntoIterator<Item = Conclusion<'a>>>(
        &mut self,
        subjects: impl IntoIterator<Item = (&'a Known, S)>,
        mut conclude: impl FnMut(&'a Known, S) -> F,
    ) {
        self.found.extend(subjects.into_iter().flat_map(|(known, detail)| conclude(known, detail)));
    }

    fn each<F: IntoIterator<Item = Conclusion<'a>>>(
        &mut self,
        subjects: impl IntoIterator<Item = &'a Known>,
        mut conclude: impl FnMut(&'a Known) -> F,
    ) {
        self.run(subjects.into_iter().map(|known| (known, ())), |known, ()| conclude(known));
    }
}

/// A `fact NAME` record for each fault.
pub(crate) fn run(cluster: &Cluster) -> Vec<Record> {
    let callers = addresses::callers(cluster);
    let mut joins = Joins { cluster, found: Vec::new() };
    probes::join(&mut joins);
    services::join(&mut joins, &callers);
    addresses::join(&mut joins, &callers);
    volumes::join(&mut joins);
    scheduling::join(&mut joins);
    admission::join(&mut joins);
    system::join(&mut joins);
    let mut seen = BTreeSet::new();
    joins.found.retain(|found| seen.insert((&found.about.id, found.text.clone())));
    joins.found.into_iter().map(Conclusion::into_record).collect()
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST_SHOWN: usize = 5;
    let distinct: BTreeSet<String> = items.into_iter().map(|item| item.to_string()).collect();
    distinct.into_iter().take(MOST_SHOWN).collect::<Vec<_>>().join(",")
}

fn selector_text(labels: &Labels) -> String {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}
