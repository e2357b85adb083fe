//! The table of containers that `crictl ps -a` prints, as in the `container status` part of `minikube logs`.
//!
//! It is often all that such a log says about the present. It does not show readiness, so a pod whose containers
//! have all stayed up is taken to be ready.

use std::collections::BTreeMap;

use super::table::header::Header;
use super::{Block, Output, Step, TextLine};
use crate::cluster::kinds::Kind;
use crate::cluster::kinds::pod::{ContainerStatus, Pod};
use crate::cluster::{Health, Object};
use crate::logs::command::is_name;
use crate::model::{Location, ObjectRef};

/// A restarted container that is younger than this may be about to crash again.
const SECONDS_TO_SETTLE: u64 = 60;
/// Starting a stopped node again counts one attempt for every container, so a few show no crash loop.
const ATTEMPTS_IN_A_LOOP: u64 = 3;
/// The kubelet waits at most five minutes between restarts.
const SECONDS_IN_A_LOOP: u64 = 600;

#[derive(Clone, Copy, Debug)]
struct Attempt {
    number: u64,
    is_running: bool,
    age: u64,
}

#[derive(Clone, Debug)]
pub(super) struct RuntimeTable {
    header: Header,
    is_past_header: bool,
    /// Each pod's first row, and the latest attempt of each of its containers.
    pods: BTreeMap<ObjectRef, (Location, BTreeMap<String, Attempt>)>,
}

/// `2 minutes ago`, `About an hour ago` or `Less than a second ago`.
fn seconds_ago(text: &str) -> Option<u64> {
    const UNITS: [(&str, u64); 7] = [
        ("second", 1),
        ("minute", 60),
        ("hour", 3600),
        ("day", 86_400),
        ("week", 604_800),
        ("month", 2_592_000),
        ("year", 31_536_000),
    ];
    let (count, unit) = text.strip_suffix(" ago")?.rsplit_once(' ')?;
    let (_, seconds) = UNITS.into_iter().find(|(name, _)| unit.starts_with(name))?;
    Some(count.parse::<u64>().unwrap_or(1).saturating_mul(seconds))
}

impl RuntimeTable {
    pub fn start(line: &str) -> Option<Self> {
        let header = line.trim_start().starts_with("CONTAINER ").then(|| Header::new(line))?;
        let is_known = header.has_all(&["CREATED", "STATE", "NAME", "ATTEMPT", "POD"]);
        is_known.then(|| Self { header, is_past_header: false, pods: BTreeMap::new() })
    }

    fn read_row(&mut self, line: TextLine<'_>) -> Option<()> {
        let row = self.header.row(line.text)?;
        let (number, age) = (row.number("ATTEMPT")?, seconds_ago(row.cell("CREATED")?)?);
        let attempt = Attempt { number, is_running: row.cell("STATE")? == "Running", age };
        let pod = ObjectRef::new("Pod", row.cell("NAMESPACE"), row.cell("POD").filter(|name| is_name(name))?);
        let (_, containers) = self.pods.entry(pod).or_insert((line.at, BTreeMap::new()));
        let latest = containers.entry(row.cell("NAME")?.to_owned()).or_insert(attempt);
        if number > latest.number {
            *latest = attempt;
        }
        Some(())
    }
}

impl Attempt {
    fn is_looping(&self) -> bool {
        !self.is_running && self.number >= ATTEMPTS_IN_A_LOOP && self.age <= SECONDS_IN_A_LOOP
    }
}

fn pod(at: Location, containers: &BTreeMap<String, Attempt>) -> Object {
    let youngest = containers.values().filter(|attempt| attempt.is_running).min_by_key(|attempt| attempt.age);
    // Init containers have ended before the others started.
    let is_up = youngest.is_some_and(|youngest| {
        (youngest.number == 0 || youngest.age >= SECONDS_TO_SETTLE)
            && containers.values().all(|other| other.age >= youngest.age)
    });
    let health = match (is_up, containers.values().any(Attempt::is_looping)) {
        (true, _) => Health::Ready,
        (false, true) => Health::NotReady,
        (false, false) => Health::Unknown,
    };
    let statuses = containers.iter().map(|(name, attempt)| ContainerStatus {
        name: name.clone(),
        restarts: attempt.number,
        is_running: attempt.is_running,
        is_failing: !is_up && attempt.is_looping(),
        ..ContainerStatus::default()
    });
    let restarted_ago = youngest.filter(|attempt| attempt.number > 0).map(|attempt| attempt.age);
    let kind = Kind::Pod(Pod { statuses: Some(statuses.collect()), restarted_ago, ..Pod::default() });
    Object { health, kind, at, ..Object::default() }
}

impl Block for RuntimeTable {
    fn read(&mut self, line: TextLine<'_>, _out: &mut dyn Output) -> Step {
        let is_header = !std::mem::replace(&mut self.is_past_header, true);
        if is_header || self.read_row(line).is_some() { Step::Taken } else { Step::Refused }
    }

    fn close(self: Box<Self>, _at_end: bool, out: &mut dyn Output) {
        self.pods.into_iter().for_each(|(id, (at, containers))| out.inventory().add(id, pod(at, &containers)));
    }
}
