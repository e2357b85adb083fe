//! Probes that fail because of how they are set, not because of the program.

use super::{Conclusion, Joins, list};
use crate::cluster::Health;
use crate::cluster::index::{Clue, Cluster, Known};
use crate::cluster::object::{Container, PodSpec, Probe, ProbeMethod, ProbeRole};

/// The default grace period, and some slack for the kubelet.
const SECONDS_TO_STOP: u64 = 45;
/// A liveness probe that waits longer than this is not to blame for a slow start.
const IMPATIENT_SECONDS: u64 = 30;
/// One that waits no longer than this is to blame even with no event to say how it failed.
const HASTY_SECONDS: u64 = 10;
/// Served by mesh sidecars, which take over the probes of the other containers.
const MESH_PORTS: [u16; 3] = [15020, 15021, 4191];

struct Probed<'a> {
    cluster: &'a Cluster,
    pod: &'a Known,
    spec: &'a PodSpec,
    container: &'a Container,
    clues: &'a [Clue<'a>],
}

pub(super) fn join(joins: &mut Joins<'_>) {
    let cluster = joins.cluster;
    joins.each(cluster.all("Pod").iter().filter(|pod| has_trouble(pod)), |pod| conclusions(cluster, pod));
}

fn conclusions<'a>(cluster: &'a Cluster, pod: &'a Known) -> Vec<Conclusion<'a>> {
    let Some(spec) = cluster.spec_of(&pod.id) else { return Vec::new() };
    let (clues, mut found) = (cluster.clues_of(&pod.id), Vec::new());
    for container in &spec.containers {
        let probed = Probed { cluster, pod, spec, container, clues: &clues };
        let failing = container.probes.iter().filter(|probe| probed.is_failing(probe));
        found.extend(failing.filter_map(|probe| {
            let start =
                |name| Conclusion::new(pod, name).in_container(&container.name).with("probe", probe.role.name());
            (probed.wrong_port(probe, start))
                .or_else(|| probed.wrong_protocol(probe, start))
                .or_else(|| probed.too_early(probe, start))
        }));
    }
    found
}

fn restarts(pod: &Known) -> u64 {
    let containers = pod.object.pod.iter().flat_map(|spec| &spec.containers);
    containers.map(|container| container.restarts).chain(pod.object.restarts).max().unwrap_or(0)
}

fn has_trouble(pod: &Known) -> bool {
    let is_leaving = matches!(pod.object.status.as_deref(), Some("Terminating" | "Completed" | "Evicted"));
    !is_leaving && (pod.object.health == Health::NotReady || restarts(pod) > 0)
}

/// Seconds from a container's start until a probe that never passes gives up.
fn patience(probe: &Probe) -> u64 {
    probe.delay.saturating_add(probe.period.saturating_mul(probe.failures))
}

fn is_unanswered(message: &str) -> bool {
    ["connection refused", "failed to connect service", "i/o timeout"].iter().any(|words| message.contains(words))
}

/// What a failure's message shows the port to speak.
fn protocol_heard(message: &str) -> Option<&'static str> {
    if message.contains("HTTP response to HTTPS client") || message.contains("does not look like a TLS handshake") {
        Some("plain HTTP")
    } else if message.contains("malformed HTTP response \"\\x15\\x03")
        || message.contains("HTTP request to an HTTPS server")
    {
        Some("HTTPS")
    } else if message.contains("malformed HTTP response \"\\x00\\x00") {
        Some("gRPC")
    } else if message.contains("malformed HTTP") {
        Some("a TCP protocol other than HTTP")
    } else {
        None
    }
}

fn protocol_of(method: ProbeMethod) -> Option<&'static str> {
    match method {
        ProbeMethod::Http => Some("plain HTTP"),
        ProbeMethod::Https => Some("HTTPS"),
        ProbeMethod::Grpc => Some("gRPC"),
        ProbeMethod::Tcp | ProbeMethod::Exec => None,
    }
}

/// By the convention that port names start with their protocol.
fn protocol_named(name: &str) -> Option<&'static str> {
    match name.split('-').next()? {
        "grpc" if !name.contains("web") => Some("gRPC"),
        "https" => Some("HTTPS"),
        "http" => Some("plain HTTP"),
        _ if ["redis", "mysql", "postgres", "mongo", "amqp", "memcache"].iter().any(|word| name.contains(word)) => {
            Some("a TCP protocol other than HTTP").filter(|_| !name.contains("metric") && !name.contains("export"))
        }
        _ => None,
    }
}

impl Probed<'_> {
    fn number(&self, probe: &Probe) -> Option<u16> {
        let named = || self.container.ports.iter().find(|port| port.name.as_deref() == Some(&probe.port));
        probe.port.parse().ok().or_else(|| named().map(|port| port.number))
    }

    /// The messages of a probe's failures. Events do not always name the container, but they name the port.
    fn failures(&self, probe: &Probe) -> impl Iterator<Item = &str> {
        let (role, port) = (probe.role.name(), format!(":{}", self.number(probe).unwrap_or(0)));
        let is_alone = self.spec.containers.iter().filter(|other| !other.probes.is_empty()).count() == 1;
        let messages = self.clues.iter().filter(|clue| clue.reason == "Unhealthy").map(|clue| clue.message);
        messages.filter(move |message| {
            message.get(..role.len()).is_some_and(|start| start.eq_ignore_ascii_case(role))
                && (is_alone || message.contains(&port))
        })
    }

    /// Whether its last run ended as one that the kubelet stops does, and as soon as the probe allowed.
    fn was_stopped_by(&self, probe: &Probe) -> bool {
        let killed = self.clues.iter().any(|clue| clue.reason == "Killing" && clue.message.contains(probe.role.name()));
        let Some(run) = &self.container.last_run else { return killed };
        let earliest = patience(probe).saturating_sub(probe.period.saturating_add(2));
        let in_time =
            run.seconds.is_none_or(|ran| (earliest..=patience(probe).saturating_add(SECONDS_TO_STOP)).contains(&ran));
        let ran_until_then = in_time && run.seconds >= Some(10);
        let has_startup = probe.role == ProbeRole::Liveness && self.has(ProbeRole::Startup);
        run.reason != "OOMKilled"
            && (in_time || has_startup)
            // A Go program that is a container's first process exits with 2 on SIGTERM.
            && (killed || matches!(run.exit_code, Some(0 | 137 | 143)) || (run.exit_code == Some(2) && ran_until_then))
    }

    fn has(&self, role: ProbeRole) -> bool {
        self.container.probes.iter().any(|probe| probe.role == role)
    }

    /// Whether it has now run for longer than a probe that never passes would let it.
    fn has_outlived(&self, probe: &Probe) -> bool {
        let since_start =
            self.container.running_since.zip(self.cluster.newest).map(|(start, now)| now.seconds - start.seconds);
        let running_for = self.pod.object.restarted_ago.max(since_start.and_then(|seconds| seconds.try_into().ok()));
        // A table counts from the last exit, so it includes the back-off.
        let back_off = if self.pod.object.restarted_ago.is_some() { 300 } else { 0 };
        !self.container.failing
            && running_for.is_some_and(|ran| ran > patience(probe).saturating_add(SECONDS_TO_STOP + back_off))
    }

    /// Whether the probe is failing now, and is what troubles the container.
    fn is_failing(&self, probe: &Probe) -> bool {
        let has_failed = self.failures(probe).next().is_some();
        let status = self.pod.object.status.as_deref().unwrap_or_default();
        let is_troubled = match probe.role {
            ProbeRole::Readiness => {
                let is_running = !self.container.failing && matches!(status, "NotReady" | "");
                let is_new = !has_failed
                    && self.cluster.age_of(self.pod).is_none_or(|age| age < patience(probe).saturating_add(30));
                is_running
                    && !is_new
                    && self.container.ready != Some(true)
                    && self.pod.object.health == Health::NotReady
            }
            _ => {
                restarts(self.pod) >= if has_failed { 1 } else { 3 }
                    && self.was_stopped_by(probe)
                    && !self.has_outlived(probe)
            }
        };
        probe.method != ProbeMethod::Exec && is_troubled && !self.passes_elsewhere(probe)
    }

    /// Whether a sibling has lived with the same probe.
    fn passes_elsewhere(&self, probe: &Probe) -> bool {
        const MOST_SIBLINGS: usize = 50;
        let siblings = self.cluster.pods_of(&self.cluster.workload_of(&self.pod.id)).take(MOST_SIBLINGS);
        let stem = |pod: &Known| pod.id.name.rsplit_once('-').map(|(stem, _)| stem.to_owned());
        siblings.filter(|pod| pod.object.health == Health::Ready && restarts(pod) == 0).any(|pod| {
            match &pod.object.pod {
                Some(spec) => spec
                    .containers
                    .iter()
                    .any(|other| other.name == self.container.name && other.probes.contains(probe)),
                None => stem(pod) == stem(self.pod),
            }
        })
    }

    fn is_served(&self, number: u16) -> bool {
        let serves = |container: &Container| {
            container.ports.iter().any(|port| port.number == number) || container.mentioned_ports.contains(&number)
        };
        let passes = |probe: &Probe| probe.role == ProbeRole::Readiness && self.number(probe) == Some(number);
        MESH_PORTS.contains(&number)
            || self.spec.containers.iter().any(serves)
            || (self.container.ready == Some(true) && self.container.probes.iter().any(passes))
    }

    fn wrong_port<'c>(&self, probe: &Probe, start: impl Fn(&'static str) -> Conclusion<'c>) -> Option<Conclusion<'c>> {
        let is_wrong = match self.number(probe) {
            // Any answer, even an error, shows that the port is served.
            Some(number) => !self.is_served(number) && self.failures(probe).all(is_unanswered),
            None => {
                self.failures(probe).any(|message| message.contains("strconv.Atoi") || message.contains("not found"))
            }
        };
        let served = list(self.container.ports.iter().map(|port| port.number));
        (is_wrong && !served.is_empty())
            .then(|| start("probe-wrong-port").with("probe_port", &probe.port).with("served", served))
    }

    /// What the port speaks, going by its name or a Service's name for it.
    fn protocol_by_name(&self, number: u16) -> Option<&'static str> {
        let declared = self.container.ports.iter().filter(|port| port.number == number);
        let services =
            self.cluster.near(&self.pod.id, "Service").filter(|service| self.cluster.selects(service, self.pod));
        let exposed =
            services.flat_map(|service| &service.object.ports).filter(|port| port.target == Some(number.to_string()));
        declared.chain(exposed.map(|port| &port.port)).find_map(|port| protocol_named(port.name.as_deref()?))
    }

    /// What the port speaks, going by its name or another probe that passes.
    fn protocol_expected(&self, probe: &Probe, number: u16) -> Option<&'static str> {
        let mut others =
            self.container.probes.iter().filter(|other| *other != probe && self.number(other) == Some(number));
        if others.clone().any(|other| self.failures(other).any(|message| protocol_heard(message).is_some())) {
            return None;
        }
        let by_name = self.protocol_by_name(number);
        let passes = |other: &&Probe| {
            self.failures(other).next().is_none()
                || (other.role == ProbeRole::Readiness && self.container.ready == Some(true))
        };
        match others.find(|other| protocol_of(other.method).is_some()) {
            Some(other) if other.method == probe.method => None,
            Some(other) if passes(&other) || protocol_of(other.method) == by_name => protocol_of(other.method),
            // Charts name a port `http` whatever it speaks.
            _ => by_name.filter(|protocol| *protocol != "plain HTTP"),
        }
    }

    fn wrong_protocol<'c>(
        &self,
        probe: &Probe,
        start: impl Fn(&'static str) -> Conclusion<'c>,
    ) -> Option<Conclusion<'c>> {
        let (sends, number) = (protocol_of(probe.method)?, self.number(probe)?);
        let reaches_port = self.failures(probe).any(|message| !message.contains("connection refused"));
        let is_answered_in_kind =
            self.failures(probe).any(|message| message.contains("statuscode: 5") || message.contains("NOT_SERVING"));
        // Without events, the port's name and another probe must agree.
        let is_agreed = |speaks: &&str| {
            let mut others = self.container.probes.iter().filter(|other| self.number(other) == Some(number));
            self.clues.is_empty()
                && self.protocol_by_name(number) == Some(speaks)
                && others.any(|other| protocol_of(other.method) == Some(speaks))
        };
        let is_shown = |speaks: &&str| (reaches_port && !is_answered_in_kind) || is_agreed(speaks);
        let speaks = (self.failures(probe).find_map(protocol_heard))
            .or_else(|| self.protocol_expected(probe, number).filter(is_shown))
            .filter(|speaks| *speaks != sends)?;
        Some(start("probe-wrong-protocol").with("probe_port", number).with("sends", sends).with("speaks", speaks))
    }

    fn too_early<'c>(&self, probe: &Probe, start: impl Fn(&'static str) -> Conclusion<'c>) -> Option<Conclusion<'c>> {
        let is_impatient =
            probe.role == ProbeRole::Liveness && !self.has(ProbeRole::Startup) && patience(probe) <= IMPATIENT_SECONDS;
        let never_answered = self.failures(probe).next().is_some() && self.failures(probe).all(is_unanswered);
        let is_stuck = restarts(self.pod) >= 2 && self.pod.object.health == Health::NotReady;
        let was_killed = self
            .container
            .last_run
            .as_ref()
            .is_some_and(|run| run.seconds.is_some() && matches!(run.exit_code, Some(137 | 143)));
        let is_evident = self.clues.is_empty() && was_killed && patience(probe) <= HASTY_SECONDS;
        (is_impatient && (never_answered || is_evident) && is_stuck)
            .then(|| start("probe-too-early").with("seconds", patience(probe)).with("delay", probe.delay))
    }
}
