//! Probes that fail because of how they are set, not because of the program.

use super::{Fault, list};
use crate::cluster::container::{Container, Probe, ProbeMethod, ProbeRole};
use crate::cluster::kinds::pod::{ContainerStatus, Run};
use crate::cluster::pod_spec::PodSpec;
use crate::cluster::{Clue, Cluster, Health, Known, Relation};

/// The default grace period, and some slack for the kubelet.
const SECONDS_TO_STOP: u64 = 45;
/// A liveness probe that waits longer than this is not to blame for a slow start.
const IMPATIENT_SECONDS: u64 = 30;
/// One that waits no longer than this is to blame even with no event to say how it failed.
const HASTY_SECONDS: u64 = 10;
/// Served by mesh sidecars, which take over the probes of the other containers.
const MESH_PORTS: [u16; 3] = [15020, 15021, 4191];
/// A port that is set in a ConfigMap or Secret cannot be seen, so only a refusal that outlasts a slow start counts.
const SECONDS_TO_START: u64 = 300;

/// One container of a troubled pod.
struct Probed<'a> {
    cluster: &'a Cluster,
    pod: &'a Known,
    spec: &'a PodSpec,
    container: &'a Container,
    status: Option<&'a ContainerStatus>,
    clues: &'a [Clue],
}

pub(super) fn check(cluster: &Cluster) -> Vec<Fault<'_>> {
    let mut faults = Vec::new();
    for pod in cluster.all("Pod").iter().filter(|pod| has_trouble(pod)) {
        let Some(spec) = cluster.spec_of(&pod.id) else { continue };
        let clues = cluster.clues_of(&pod.id);
        for container in spec.running() {
            let probed = Probed { cluster, pod, spec, container, status: pod.pod().status_of(&container.name), clues };
            faults.extend(container.probes.iter().filter(|probe| probed.is_failing(probe)).filter_map(|probe| {
                probed.wrong_port(probe).or_else(|| probed.wrong_protocol(probe)).or_else(|| probed.too_early(probe))
            }));
        }
    }
    faults
}

fn has_trouble(pod: &Known) -> bool {
    let is_leaving = matches!(pod.status.as_deref(), Some("Terminating" | "Completed" | "Evicted"));
    !is_leaving && (pod.health == Health::NotReady || pod.pod().restart_count() > 0)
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

impl<'a> Probed<'a> {
    fn fault(&self, name: &str, probe: &Probe) -> Fault<'a> {
        let action = match probe.method {
            ProbeMethod::Http => "httpGet",
            ProbeMethod::Https => "httpGet (HTTPS)",
            ProbeMethod::Grpc => "grpc",
            ProbeMethod::Tcp => "tcpSocket",
            ProbeMethod::Exec => "exec",
        };
        let Probe { role, port, delay, period, failures, .. } = probe;
        let settings = format!("{action} port {port}, delay {delay}s, period {period}s, failureThreshold {failures}");
        let fault = Fault::new(self.pod, name, &format!("{}Probe", role.name()), settings);
        fault.in_container(&self.container.name).with("probe", role.name())
    }

    fn is_ready(&self) -> bool {
        self.status.is_some_and(|status| status.is_ready == Some(true))
    }

    fn is_down(&self) -> bool {
        self.status.is_some_and(|status| status.is_failing)
    }

    fn last_run(&self) -> Option<&Run> {
        self.status?.last_run.as_ref()
    }

    fn number(&self, probe: &Probe) -> Option<u16> {
        let named = || self.container.ports.iter().find(|port| port.name.as_deref() == Some(&probe.port));
        probe.port.parse().ok().or_else(|| named().map(|port| port.number))
    }

    /// The events of a probe's failures. They do not always name the container, but they name the port.
    fn events(&self, probe: &Probe) -> impl Iterator<Item = &Clue> {
        let (role, port) = (probe.role.name(), format!(":{}", self.number(probe).unwrap_or(0)));
        let is_alone = self.spec.containers.iter().filter(|other| !other.probes.is_empty()).count() == 1;
        self.clues.iter().filter(move |Clue { reason, message, .. }| {
            *reason == "Unhealthy"
                && message.get(..role.len()).is_some_and(|start| start.eq_ignore_ascii_case(role))
                && (is_alone || message.contains(&port))
        })
    }

    fn failures(&self, probe: &Probe) -> impl Iterator<Item = &str> {
        self.events(probe).map(|clue| &*clue.message)
    }

    /// Whether a readiness probe has failed for longer than it may while a healthy program starts.
    fn has_failed_for_long(&self, probe: &Probe) -> bool {
        let age = self.cluster.age_of(self.pod);
        match self.events(probe).map(|clue| clue.count).max() {
            None => age >= Some(patience(probe).saturating_add(30)),
            // `get events` does not say how often.
            Some(0) => age.is_none_or(|age| age >= patience(probe)),
            Some(count) => count >= probe.failures.min(10) || age >= Some(patience(probe).saturating_add(30)),
        }
    }

    /// Whether its last run ended as one that the kubelet stops does, and as soon as the probe allowed.
    fn was_stopped_by(&self, probe: &Probe) -> bool {
        let killed = self.clues.iter().any(|clue| clue.reason == "Killing" && clue.message.contains(probe.role.name()));
        let Some(run) = self.last_run() else { return killed };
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
        let since_start = self
            .status
            .and_then(|status| status.running_since)
            .zip(self.cluster.newest_time())
            .map(|(start, now)| now.seconds - start.seconds);
        let running_for = self.pod.pod().restarted_ago.max(since_start.and_then(|seconds| seconds.try_into().ok()));
        // A table counts from the last exit, so it includes the back-off.
        let back_off = if self.pod.pod().restarted_ago.is_some() { 300 } else { 0 };
        !self.is_down()
            && running_for.is_some_and(|ran| ran > patience(probe).saturating_add(SECONDS_TO_STOP + back_off))
    }

    /// Whether the probe is failing now, and is what troubles the container.
    fn is_failing(&self, probe: &Probe) -> bool {
        let has_failed = self.failures(probe).next().is_some();
        let status = self.pod.status.as_deref().unwrap_or_default();
        let is_troubled = match probe.role {
            ProbeRole::Readiness => {
                let is_running = !self.is_down() && matches!(status, "NotReady" | "");
                let is_unready = !self.is_ready() && self.pod.health == Health::NotReady;
                is_running && is_unready && self.has_failed_for_long(probe)
            }
            _ => {
                self.pod.pod().restart_count() >= if has_failed { 1 } else { 3 }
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
        siblings.filter(|pod| pod.health == Health::Ready && pod.pod().restart_count() == 0).any(|pod| {
            match pod.spec() {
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
            || self.spec.running().any(serves)
            || (self.is_ready() && self.container.probes.iter().any(passes))
    }

    fn wrong_port(&self, probe: &Probe) -> Option<Fault<'a>> {
        let is_wrong = match self.number(probe) {
            // Any answer, even an error, shows that the port is served.
            Some(number) => {
                let may_be_starting = self.container.has_hidden_variables
                    && self.cluster.age_of(self.pod).is_some_and(|age| age < SECONDS_TO_START);
                !self.is_served(number) && !may_be_starting && self.failures(probe).all(is_unanswered)
            }
            None => {
                self.failures(probe).any(|message| message.contains("strconv.Atoi") || message.contains("not found"))
            }
        };
        let served = list(self.container.ports.iter().map(|port| port.number));
        (is_wrong && !served.is_empty())
            .then(|| self.fault("probe-wrong-port", probe).with("probe_port", &probe.port).with("served", served))
    }

    /// What the port speaks, going by its name or a Service's name for it.
    fn protocol_by_name(&self, number: u16) -> Option<&'static str> {
        let declared = self.container.ports.iter().filter(|port| port.number == number);
        let services = self.cluster.sources(&self.cluster.workload_of(&self.pod.id), Relation::Selects);
        let services = services.into_iter().filter_map(|service| self.cluster.find(service));
        let exposed = services
            .flat_map(|service| service.service().ports())
            .filter(|port| port.target == Some(number.to_string()));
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
            self.failures(other).next().is_none() || (other.role == ProbeRole::Readiness && self.is_ready())
        };
        match others.find(|other| protocol_of(other.method).is_some()) {
            Some(other) if other.method == probe.method => None,
            Some(other) if passes(&other) || protocol_of(other.method) == by_name => protocol_of(other.method),
            // Charts name a port `http` whatever it speaks.
            _ => by_name.filter(|protocol| *protocol != "plain HTTP"),
        }
    }

    fn wrong_protocol(&self, probe: &Probe) -> Option<Fault<'a>> {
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
        Some(
            self.fault("probe-wrong-protocol", probe)
                .with("probe_port", number)
                .with("sends", sends)
                .with("speaks", speaks),
        )
    }

    fn too_early(&self, probe: &Probe) -> Option<Fault<'a>> {
        let is_impatient =
            probe.role == ProbeRole::Liveness && !self.has(ProbeRole::Startup) && patience(probe) <= IMPATIENT_SECONDS;
        let never_answered = self.failures(probe).next().is_some() && self.failures(probe).all(is_unanswered);
        let is_stuck = self.pod.pod().restart_count() >= 2 && self.pod.health == Health::NotReady;
        let was_killed =
            self.last_run().is_some_and(|run| run.seconds.is_some() && matches!(run.exit_code, Some(137 | 143)));
        let is_evident = self.clues.is_empty() && was_killed && patience(probe) <= HASTY_SECONDS;
        (is_impatient && (never_answered || is_evident) && is_stuck)
            .then(|| self.fault("probe-too-early", probe).with("seconds", patience(probe)).with("delay", probe.delay))
    }
}
