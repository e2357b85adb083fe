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

use xxhash_rust::xxh3::xxh3_64;

use super::cluster::{Cluster, Known};
use super::object::Labels;
use crate::memory::Weigh;
use crate::model::{Level, Location, ObjectRef, Origin, Record, RecordKind};

/// For the text of all conclusions. Each join may take half of what the earlier ones have left.
const MEMORY_FOR_TEXT: usize = 16 << 20;

/// Whether a conclusion may rest on an event.
pub(super) fn is_clue(reason: &str, message: &str) -> bool {
    match reason {
        "Unhealthy" | "NodeNotReady" | "FailedScheduling" | "FailedCreate" | "FailedToRetrieveImagePullSecret" => true,
        "ProvisioningFailed" | "ExternalProvisioning" | "WaitForFirstConsumer" | "WaitForPodScheduled" => true,
        "Failed" => ["authoriz", "access denied", "Forbidden"].iter().any(|words| message.contains(words)),
        "Killing" => message.contains("probe"),
        _ => false,
    }
}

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

    fn is_unconfirmed(&self) -> bool {
        self.text.contains("\tunconfirmed=")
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

pub(crate) struct Concluded<R> {
    /// Made one at a time, since there may be one for every object.
    pub records: R,
    /// Where a limit stopped a comparison, and which.
    pub gaps: Vec<(Location, String)>,
    /// Each says why a limit leaves its object in doubt.
    pub withheld: Vec<Record>,
}

/// What the joins have found so far.
struct Joins<'a> {
    cluster: &'a Cluster,
    found: Vec<Conclusion<'a>>,
    text_weight: usize,
    gaps: Vec<(Location, String)>,
    withheld: Vec<Conclusion<'a>>,
}

impl<'a> Joins<'a> {
    /// Each join has an allowance of its own, so that a flood of one fault hides no other.
    fn run<S, F: IntoIterator<Item = Conclusion<'a>>>(
        &mut self,
        subjects: impl IntoIterator<Item = (&'a Known, S)>,
        mut conclude: impl FnMut(&'a Known, S) -> F,
    ) {
        self.cluster.effort.restart();
        let most_text = self.text_weight.midpoint(MEMORY_FOR_TEXT);
        for (known, detail) in subjects {
            let conclusions = conclude(known, detail);
            // A search may have given up half way.
            if self.cluster.effort.is_spent() || self.text_weight > most_text {
                let ObjectRef { kind, name, .. } = &known.id;
                let reason = format!("too many objects to compare; from {kind} {name} on, they were only matched");
                return self.gaps.push((known.object.at, reason));
            }
            for mut conclusion in conclusions {
                conclusion.text.shrink_to_fit();
                self.text_weight += conclusion.text.weight();
                self.found.push(conclusion);
            }
        }
    }

    fn each<F: IntoIterator<Item = Conclusion<'a>>>(
        &mut self,
        subjects: impl IntoIterator<Item = &'a Known>,
        mut conclude: impl FnMut(&'a Known) -> F,
    ) {
        self.run(subjects.into_iter().map(|known| (known, ())), |known, ()| conclude(known));
    }
}

pub(super) fn conclusions(cluster: &Cluster) -> Concluded<impl Iterator<Item = Record>> {
    let callers = addresses::callers(cluster);
    let mut joins = Joins { cluster, found: Vec::new(), text_weight: 0, gaps: Vec::new(), withheld: Vec::new() };
    probes::join(&mut joins);
    services::join(&mut joins, &callers);
    addresses::join(&mut joins, &callers);
    volumes::join(&mut joins);
    scheduling::join(&mut joins);
    admission::join(&mut joins);
    system::join(&mut joins);
    let mut seen = BTreeSet::new();
    let distinct =
        joins.found.into_iter().filter(move |found| seen.insert((&found.about.id, xxh3_64(found.text.as_bytes()))));
    Concluded {
        records: distinct.map(Conclusion::into_record),
        gaps: joins.gaps,
        withheld: joins.withheld.into_iter().map(Conclusion::into_record).collect(),
    }
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST_SHOWN: usize = 5;
    let distinct: BTreeSet<String> = items.into_iter().map(|item| item.to_string()).collect();
    distinct.into_iter().take(MOST_SHOWN).collect::<Vec<_>>().join(",")
}

fn selector_text(labels: &Labels) -> String {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}
