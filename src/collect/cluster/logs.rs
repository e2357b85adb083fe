//! Reads container logs, those of unhealthy pods first.

use std::collections::BTreeMap;
use std::io::{self, BufRead};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use serde_json::Value;

use super::json::{list, text};
use super::kubectl::{Call, Failure, Reply};
use super::options::is_name;
use super::session::Session;
use crate::model::Timestamp;

/// Read from every log however old they are, since a crashed or quiet container's last words matter.
const LAST_LINES: u32 = 5000;
/// Read from every log however many lines they hold, unless `since` says otherwise.
const LAST_SECONDS: i64 = 15 * 60;
/// A container writes its first line within this many seconds, so a log that begins later has been rotated.
const START_UP_SECONDS: i64 = 60;
/// Once this many bytes are on disk, only the last lines of further logs are read.
const MOST_BYTES: u64 = 4 << 30;
/// After this many time-outs a node's other logs are not waited for.
const MOST_TIMEOUTS: u32 = 3;
/// The kubelet sends this in place of a log that it has removed, and calls it success.
const REMOVED: &[u8] = b"unable to retrieve container logs for ";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Failing,
    Restarted,
    Well,
}

/// Sorts in the order to read them: one pod of each owner comes before a second of any.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Log {
    health: Health,
    /// How many pods of its owner, as healthy as it, come before it.
    turn: usize,
    namespace: String,
    owner: String,
    pod: String,
    container: String,
    previous: bool,
    node: String,
    started: Option<Timestamp>,
}

impl Log {
    fn call(&self) -> Call {
        let call = Call::logs(&self.pod).flag("namespace", &self.namespace).flag("container", &self.container);
        call.switch("previous", self.previous).switch("timestamps", true)
    }

    fn path(&self) -> String {
        let Self { namespace, pod, container, .. } = self;
        format!("logs/{namespace}/{pod}/{container}{}.log", if self.previous { ".previous" } else { "" })
    }
}

fn containers(status: &Value) -> impl Iterator<Item = &Value> {
    list(&status["initContainerStatuses"]).iter().chain(list(&status["containerStatuses"]))
}

fn health(pod: &Value) -> Health {
    let status = &pod["status"];
    // The containers of a pod on a lost node still say that they are ready.
    let is_unready = list(&status["conditions"]).iter().any(|it| it["type"] == "Ready" && it["status"] != "True");
    match text(&status["phase"]) {
        "Succeeded" => Health::Well,
        "Running" if !is_unready && list(&status["containerStatuses"]).iter().all(|it| it["ready"] == true) => {
            let has_restarted = containers(status).any(|container| container["restartCount"].as_u64() > Some(0));
            if has_restarted { Health::Restarted } else { Health::Well }
        }
        _ => Health::Failing,
    }
}

pub(super) fn is_failing(pod: &Value) -> bool {
    health(pod) == Health::Failing
}

/// The logs that exist, going by a pod's status.
pub(super) fn of_pod(pod: &Value) -> Vec<Log> {
    let (metadata, status) = (&pod["metadata"], &pod["status"]);
    let health = health(pod);
    let runs = containers(status).flat_map(|container| {
        // While a container waits to restart, its current log is its previous one.
        let has_current = container["state"]["running"].is_object() || container["state"]["terminated"].is_object();
        let has_previous = container["lastState"]["terminated"].is_object();
        [has_current.then_some((container, false)), has_previous.then_some((container, true))]
    });
    let log = |(container, previous): (&Value, bool)| Log {
        health,
        turn: 0,
        namespace: text(&metadata["namespace"]).to_owned(),
        owner: metadata["ownerReferences"][0]["name"].as_str().unwrap_or(text(&metadata["name"])).to_owned(),
        pod: text(&metadata["name"]).to_owned(),
        container: text(&container["name"]).to_owned(),
        previous,
        node: text(&pod["spec"]["nodeName"]).to_owned(),
        started: ["running", "terminated"].iter().find_map(|stage| {
            container[if previous { "lastState" } else { "state" }][stage]["startedAt"].as_str()?.parse().ok()
        }),
    };
    runs.flatten().map(log).collect()
}

fn put_in_order(logs: &mut [Log]) {
    logs.sort();
    for siblings in logs.chunk_by_mut(|a, b| (a.health, &a.namespace, &a.owner) == (b.health, &b.namespace, &b.owner)) {
        for (turn, of_pod) in siblings.chunk_by_mut(|a, b| a.pod == b.pod).enumerate() {
            of_pod.iter_mut().for_each(|log| log.turn = turn);
        }
    }
    logs.sort();
}

/// Returns how many logs were asked for before any stop.
pub(super) fn collect(session: &Session<'_>, mut logs: Vec<Log>) -> Result<usize> {
    put_in_order(&mut logs);
    let over = logs.split_off(session.options.max_logs.min(logs.len()));
    if !over.is_empty() {
        let failing = over.iter().filter(|log| log.health == Health::Failing).count();
        let reason =
            format!("{} more were not read, {failing} of failing pods; narrow it or raise --max-logs", over.len());
        session.bundle.gap("logs", reason);
    }
    let reader = Reader { session, timeouts: Mutex::default(), bytes: AtomicU64::new(0) };
    let outcomes =
        session.each("Reading logs", &logs, |log| (!session.observer.should_stop()).then(|| reader.read(log)));
    outcomes.into_iter().flatten().try_fold(0, |count, outcome| outcome.map(|()| count + 1))
}

/// What a reply holds of a log.
#[derive(Default)]
struct Extent {
    lines: u64,
    first: Option<Timestamp>,
    last: Option<Timestamp>,
}

impl Extent {
    fn of(reply: &Reply) -> io::Result<Self> {
        reply.output()?.split(b'\n').try_fold(Self::default(), |extent, line| {
            let time = time_of(&line?);
            Ok(Self { lines: extent.lines + 1, first: extent.first.or(time), last: time.or(extent.last) })
        })
    }
}

fn time_of(line: &[u8]) -> Option<Timestamp> {
    str::from_utf8(line.split(|byte| *byte == b' ').next()?).ok()?.parse().ok()
}

fn first_time(reply: &Reply) -> Option<Timestamp> {
    time_of(reply.output().ok()?.fill_buf().ok()?)
}

struct Reader<'a> {
    session: &'a Session<'a>,
    /// By node.
    timeouts: Mutex<BTreeMap<String, u32>>,
    bytes: AtomicU64,
}

impl Reader<'_> {
    fn timeouts(&self) -> MutexGuard<'_, BTreeMap<String, u32>> {
        self.timeouts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read(&self, log: &Log) -> Result<()> {
        let (session, path) = (self.session, log.path());
        if ![&log.namespace, &log.pod, &log.container].into_iter().all(|name| is_name(name)) {
            session.bundle.gap(&path, "not a Kubernetes name");
            return Ok(());
        }
        if self.timeouts().get(&log.node) >= Some(&MOST_TIMEOUTS) {
            session.bundle.gap(&path, format_args!("not tried, as other logs on node {} timed out", log.node));
            return Ok(());
        }
        // The end comes first. It is all that most logs need, and it is kept if a longer read fails.
        let tail = session.options.tail.unwrap_or(LAST_LINES);
        let call = log.call().flag("tail", tail).optional("since-time", session.options.since);
        let mut reply = session.kubectl.run(&call);
        if let Some(failure) = &reply.failure {
            *self.timeouts().entry(log.node.clone()).or_default() += u32::from(matches!(failure, Failure::TimedOut(_)));
            session.failed(&path, &call, failure);
        } else if reply.output()?.fill_buf()?.starts_with(REMOVED) {
            session.bundle.gap(&path, "the node no longer has this log");
            return Ok(());
        } else if let Some(longer) = self.reach_back(log, &Extent::of(&reply)?, tail) {
            reply = longer;
        }
        let mut lines = reply.output()?;
        if !lines.fill_buf()?.is_empty() {
            self.bytes.fetch_add(session.bundle.write(&path, |out| io::copy(&mut lines, out))?, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Reads the log again by time if its last `tail` lines do not reach far enough back, or else records why not.
    fn reach_back(&self, log: &Log, end: &Extent, tail: u32) -> Option<Reply> {
        let (session, options, path) = (self.session, self.session.options, log.path());
        // From the log's own end, so that a container that crashed an hour ago gets its last minutes too.
        let recent = Timestamp(end.last.map_or(options.now, |last| last.min(options.now)).0 - LAST_SECONDS);
        let wanted = options.since.unwrap_or(recent);
        if end.lines < u64::from(tail) {
            return None;
        }
        if end.first.is_some_and(|first| first < wanted) {
            session.bundle.note(&path, format_args!("only the last {tail} lines were read; --since reads more"));
            return None;
        }
        let cut_short = |why: &dyn std::fmt::Display| {
            session.gap(&path, format_args!("only the last {tail} lines were read, not all since {wanted}: {why}"));
            None
        };
        if options.tail.is_some() {
            return cut_short(&"raise or drop --tail");
        }
        if self.bytes.load(Ordering::Relaxed) > MOST_BYTES {
            return cut_short(&format_args!(
                "the other logs fill {} GiB; narrow it with -n or --since",
                MOST_BYTES >> 30
            ));
        }
        let reply = session.kubectl.run(&log.call().flag("since-time", wanted));
        if let Some(failure) = &reply.failure {
            return cut_short(failure);
        }
        if let Some(start) = self.rotated_at(log, &reply, wanted) {
            session.bundle.gap(&path, format_args!("the node has rotated it, and serves no line before {start}"));
        }
        Some(reply)
    }

    /// When the log's file begins, if the kubelet has rotated lines since `wanted` out of kubectl's reach.
    fn rotated_at(&self, log: &Log, reply: &Reply, wanted: Timestamp) -> Option<Timestamp> {
        let expected_by = Timestamp(wanted.max(log.started?).0 + START_UP_SECONDS);
        first_time(reply).filter(|first| *first > expected_by)?;
        // The container may only have been quiet until then, which its file's very first line shows.
        first_time(&self.session.kubectl.run(&log.call().flag("limit-bytes", 64))).filter(|start| *start > expected_by)
    }
}
