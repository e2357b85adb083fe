//! Lists objects, and writes each list under the command that made it, which tells the scan whether it is complete.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Result, bail};
use serde_json::Value;

use super::focus::Focus;
use super::json::{each_item, text};
use super::kinds::{self, Need, Role};
use super::kubectl::{Call, Reply};
use super::logs::{self, Log};
use super::mask::Masker;
use super::session::Session;
use crate::model::Timestamp;
use crate::model::report::Skipped;

/// How many of the kinds that could not be listed are named in the report.
const UNLISTED_SHOWN: usize = 12;
/// Each reply holds a file open until it is saved, and macOS allows 256.
const REQUESTS_AT_A_TIME: usize = 64;

pub(super) struct Request {
    /// Its file in `objects/`, without the extension.
    pub name: String,
    pub call: Call,
    pub role: Role,
    pub need: Need,
    /// For custom resources, whose specs can hold anything.
    pub is_status_only: bool,
}

impl Request {
    pub fn new(name: &str, call: Call, role: Role, need: Need) -> Self {
        Self { name: name.to_owned(), call: call.flag("output", "json"), role, need, is_status_only: false }
    }

    fn path(&self) -> String {
        format!("objects/{}.txt", self.name)
    }
}

pub(super) struct Lists<'a> {
    session: &'a Session<'a>,
    focus: Option<Focus>,
    masker: Masker,
    /// Those of the pods listed so far.
    logs: Vec<Log>,
    has_failing_pod: bool,
    may_have_workloads: bool,
    /// API groups that a server other than the API server answers for.
    pub aggregated_groups: BTreeSet<String>,
    /// What could not be listed, without that being a gap.
    pub unlisted: Vec<String>,
}

impl<'a> Lists<'a> {
    pub fn new(session: &'a Session<'a>, focus: Option<Focus>) -> Self {
        let masker = Masker::new(session.options.redact);
        let (logs, has_failing_pod, may_have_workloads, aggregated_groups, unlisted) = Default::default();
        Self { session, focus, masker, logs, has_failing_pod, may_have_workloads, aggregated_groups, unlisted }
    }

    /// Returns the logs that the pods have.
    pub fn collect_built_in(&mut self) -> Result<Vec<Log>> {
        self.focus_on_labelled()?;
        self.collect("Listing objects", &self.built_in_requests())?;
        // A misspelt namespace or label gives empty lists and no error.
        if !self.may_have_workloads {
            let namespace = self.session.options.namespace.as_ref();
            let place = namespace.map(|name| format!(" in namespace {name}")).unwrap_or_default();
            let labels = self.focus.as_ref().map(|focus| format!(" for {focus}")).unwrap_or_default();
            self.session.bundle.gap("objects", format_args!("there are no pods or workloads{labels}{place}"));
        }
        Ok(std::mem::take(&mut self.logs))
    }

    /// A pod's owner or Service need not have its labels, so those kinds are listed whole and narrowed here. This adds
    /// the ones that do have the labels, such as a Deployment with no pods.
    fn focus_on_labelled(&mut self) -> Result<()> {
        const KINDS: &str =
            "deployments.apps,replicasets.apps,statefulsets.apps,daemonsets.apps,jobs.batch,cronjobs.batch,services";
        let Some(focus) = &mut self.focus else { return Ok(()) };
        let call = self.session.in_scope(Call::get(KINDS)).flag("selector", &focus.selector).flag("output", "json");
        let reply = self.session.kubectl.run(&call);
        if let Some(failure) = reply.failure.as_ref().filter(|failure| failure.says("unable to parse requirement")) {
            bail!("{failure}");
        }
        // kubectl lists the kinds that it may. Each of the others is recorded when its own list fails.
        let _ = each_item(reply.output()?, &mut |item| focus.add(&item));
        Ok(())
    }

    fn built_in_requests(&self) -> Vec<Request> {
        let options = self.session.options;
        let selector = self.focus.as_ref().map(|focus| &focus.selector);
        let namespaced = kinds::NAMESPACED.map(|(resource, role, need)| {
            let call = self.session.in_scope(Call::get(resource));
            let call = call.optional("selector", selector.filter(|_| resource == "pods"));
            Request::new(kinds::plural(resource), call, role, need)
        });
        let cluster_scoped = kinds::CLUSTER_SCOPED
            .map(|(resource, need)| Request::new(kinds::plural(resource), Call::get(resource), Role::Shared, need));
        let mut requests: Vec<_> = namespaced.into_iter().chain(cluster_scoped).collect();
        let namespace = options.namespace.as_deref();
        if namespace.is_some() || options.all_namespaces {
            let only = namespace.map(|name| format!("metadata.name={name}"));
            let call = Call::get("namespaces").optional("field-selector", only);
            requests.push(Request::new("namespaces", call, Role::Shared, Need::ForFailingPods));
        }
        if !options.all_namespaces && namespace != Some("default") {
            let call = Call::get("events").flag("namespace", "default");
            let call = call.flag("field-selector", "involvedObject.kind=Node");
            requests.push(Request::new("node-events", call, Role::Shared, Need::ForFailingPods));
        }
        requests
    }

    pub fn collect(&mut self, stage: &'static str, requests: &[Request]) -> Result<()> {
        let session = self.session;
        for requests in requests.chunks(REQUESTS_AT_A_TIME) {
            let replies = session.each(stage, requests, |request| session.kubectl.run(&request.call));
            for (request, reply) in requests.iter().zip(replies) {
                let count = self.take_reply(request, &reply)?;
                self.may_have_workloads |= request.role == Role::Workload && count != Some(0);
            }
        }
        Ok(())
    }

    /// Returns how many objects were kept, if the list could be read.
    fn take_reply(&mut self, request: &Request, reply: &Reply) -> Result<Option<usize>> {
        let (session, path) = (self.session, request.path());
        if let Some(failure) = &reply.failure {
            let is_dispensable = match request.need {
                Need::Essential => false,
                Need::ForFailingPods => !self.has_failing_pod && !session.options.all_namespaces,
                Need::Optional => true,
            };
            if is_dispensable && failure.is_refusal() {
                self.unlisted.push(request.name.clone());
            } else {
                session.failed(&path, &request.call, failure);
            }
            // Of several kinds, kubectl prints those that it could list.
            if !request.is_status_only {
                return Ok(None);
            }
        }
        let outcome = session.bundle.write(&path, |out| self.write_list(request, reply, out))?;
        if outcome.is_err() || (request.is_status_only && matches!(outcome, Ok(0))) {
            session.bundle.remove(&path)?;
        }
        if let (Err(error), None) = (&outcome, &reply.failure) {
            session.gap(&path, format_args!("kubectl did not print a JSON list: {error}"));
        }
        Ok(outcome.ok())
    }

    /// The inner error says that kubectl's output was no list.
    fn write_list(
        &mut self,
        request: &Request,
        reply: &Reply,
        out: &mut dyn Write,
    ) -> io::Result<serde_json::Result<usize>> {
        // The scan takes a piped command's list for a partial one.
        write!(out, "{}", request.call)?;
        if let Some(focus) = self.focus.as_ref().filter(|_| request.role != Role::Shared) {
            write!(out, " | (only what relates to {focus})")?;
        }
        if request.is_status_only {
            write!(out, " | (only metadata and status)")?;
        }
        write!(out, "\n{{\n\"apiVersion\": \"v1\",\n\"items\": [")?;
        let (mut count, mut written) = (0, Ok(()));
        let parsed = each_item(reply.output()?, &mut |mut item| {
            if written.is_ok() && self.keeps(request, &item) {
                self.masker.mask(&mut item, request.is_status_only);
                written = write!(out, "{}\n{item:#}", if count == 0 { "" } else { "," });
                count += 1;
            }
        });
        written?;
        let now = self.session.options.now;
        writeln!(out, "\n],\n\"kind\": \"List\",\n\"metadata\": {{\"collectedAt\": \"{now}\"}}\n}}")?;
        Ok(parsed.map(|()| count))
    }

    /// Also notes what later stages need to know of the object.
    fn keeps(&mut self, request: &Request, item: &Value) -> bool {
        // With no status there is nothing to diagnose, and a name alone can be a secret, as with Dex's AuthCodes.
        let says_nothing = request.is_status_only && !item["status"].is_object();
        let focus = self.focus.as_mut().filter(|_| request.role != Role::Shared);
        if says_nothing
            || is_event_before(item, self.session.options.since)
            || focus.is_some_and(|focus| !focus.takes(item))
        {
            return false;
        }
        match request.name.as_str() {
            "pods" => {
                self.logs.extend(logs::of_pod(item));
                self.has_failing_pod |= logs::is_failing(item);
            }
            "apiservices" if item["spec"]["service"].is_object() => {
                self.aggregated_groups.insert(text(&item["spec"]["group"]).to_owned());
            }
            _ => {}
        }
        true
    }

    pub fn note_unlisted(self) {
        let (shown, more) = self.unlisted.split_at(UNLISTED_SHOWN.min(self.unlisted.len()));
        if !shown.is_empty() {
            let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
            let reason = format!("not checked, as this user cannot list them: {}{more}", shown.join(", "));
            self.session.bundle.note(Skipped::ALL_INPUT, reason);
        }
    }
}

fn is_event_before(item: &Value, since: Option<Timestamp>) -> bool {
    let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
    let last = || times.iter().find_map(|path| item.pointer(path)?.as_str()?.parse::<Timestamp>().ok());
    item["kind"] == "Event" && since.is_some_and(|since| last().is_some_and(|last| last < since))
}
