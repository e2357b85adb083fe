//! Collects objects, events and logs from a live cluster with the user's kubectl. `docs/cluster.md` says which.

mod custom;
mod focus;
mod json;
mod kinds;
mod kubectl;
mod lists;
mod logs;
mod mask;
mod options;
mod session;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

pub(super) use options::is_name;
pub use options::{ClusterOptions, Workload};

use super::bundle::Collected;
use super::observer::CollectObserver;
use crate::model::report::Skipped;
use focus::Focus;
use kubectl::{Call, Kubectl};
use lists::Lists;
use session::Session;

/// A cluster to collect from.
#[derive(Debug)]
pub struct Cluster(ClusterOptions);

impl Cluster {
    /// Checks the options, and fixes the context and namespace, so that a switch in another terminal changes nothing.
    pub fn new(mut options: ClusterOptions) -> Result<Self> {
        options.check()?;
        options.context.take_if(|context| context.is_empty());
        if let Some((context, namespace)) = Kubectl::new(&options, &()).current_context()? {
            options.context.get_or_insert(context);
            options.namespace.get_or_insert(namespace);
        }
        options.namespace.take_if(|_| options.all_namespaces);
        Ok(Self(options))
    }

    /// The kubeconfig context that is read. Inside a pod there is none.
    pub fn context(&self) -> Option<&str> {
        self.0.context.as_deref()
    }

    /// What cannot be read is listed in the coverage of a scan of the result, and is no error here.
    pub fn collect(&self, observer: &dyn CollectObserver) -> Result<Collected> {
        let session = Session::new(&self.0, observer)?;
        let progress = if is_reachable(&session) { collect_all(&session)? } else { None };
        if observer.should_stop() {
            let progress = progress.map(|(read, all)| format!(", after {read} of {all} logs")).unwrap_or_default();
            session.bundle.gap(Skipped::ALL_INPUT, format_args!("stopped while collecting{progress}"));
        }
        session.finish()
    }
}

/// One request that needs a credential. If it fails, its error is the diagnosis, and is not repeated for every list.
fn is_reachable(session: &Session<'_>) -> bool {
    let call = Call::raw("/api");
    match session.kubectl.run(&call).failure {
        None => true,
        Some(failure) if failure.is_forbidden() && !failure.says("system:anonymous") => true,
        Some(failure) => {
            session.keep_error(&call, &failure);
            session.gap("cluster", format_args!("nothing was collected: {failure}"));
            false
        }
    }
}

/// The most telling things come first, in case the user stops it. Returns how many logs were read, of how many.
fn collect_all(session: &Session<'_>) -> Result<Option<(usize, usize)>> {
    let options = session.options;
    let selector = match &options.workload {
        Some(workload) => match selector_of(session, workload)? {
            None => return Ok(None),
            found => found,
        },
        None => options.selector.clone(),
    };
    let mut lists = Lists::new(session, selector.map(|selector| Focus::new(selector, options.workload.clone())));
    let mut logs = lists.collect_built_in()?;
    logs.retain(|_| !options.objects_only);
    let all = logs.len();
    let read = logs::collect(session, logs)?;
    custom::collect(session, &mut lists)?;
    lists.note_unlisted();
    Ok(Some((read, all)))
}

/// `None` if the workload could not be read, which is then a gap.
fn selector_of(session: &Session<'_>, workload: &Workload) -> Result<Option<String>> {
    let call = session.in_scope(Call::get(workload.to_string())).flag("output", "json");
    let reply = session.kubectl.run(&call);
    match &reply.failure {
        Some(failure) if failure.says("(NotFound)") => bail!("{failure}"),
        Some(failure) => {
            session.failed(&workload.to_string(), &call, failure);
            Ok(None)
        }
        None => {
            let object: Value = serde_json::from_reader(reply.output()?).unwrap_or_default();
            focus::selector_text(&object["spec"]["selector"]).map(Some).ok_or(anyhow!("{workload} has no selector"))
        }
    }
}
