//! `logtriage query`: reads logs from a log store, then scans what came as any bundle.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use logtriage::collect::Archive;
use logtriage::collect::cluster::{Cluster, ClusterOptions};
use logtriage::collect::store::{self, Fields, QueryOptions};
use logtriage::{TimeBound, Timestamp};

use super::cluster::chosen_kubeconfig;
use crate::args::{Common, QueryArgs};
use crate::collecting::{self, Progress};
use crate::triage::{Triage, scan_options};
use crate::{show_command, store_access};

const DEFAULT_RANGE: Duration = Duration::from_secs(3600);

pub fn run(common: &Common, args: &QueryArgs) -> Result<u8> {
    let mut options = scan_options(common);
    let now = options.now;
    let until = common.until.map_or(now, |until| until.counted_from(now));
    let since = common.since.map_or(TimeBound::Ago(DEFAULT_RANGE).counted_from(until), |since| since.counted_from(now));
    ensure!(since <= until, "--since is later than --until");
    let archive = args.save.as_deref().map(Archive::create).transpose()?;
    let cluster = args.cluster.then(|| Cluster::new(cluster_options(common, args, since, now))).transpose()?;

    // The store applies the namespace and the times, so a saved file needs no flags to give the same report.
    (options.namespace, options.since, options.until) = (None, None, None);
    options.context.clone_from(&args.context);
    if let Some(cluster) = &cluster {
        options.context = cluster.context().map(str::to_owned);
        options.kubeconfig = chosen_kubeconfig(args.kubeconfig.as_deref());
    }
    let baseline_end = earlier_end(common, until, now);
    let common = &Common { baseline: common.baseline.clone().filter(|_| baseline_end.is_none()), ..common.clone() };
    let command = match args.save.as_ref().filter(|_| baseline_end.is_none()) {
        Some(path) => show_command::for_paths(std::slice::from_ref(path), common, &options),
        None => show_command::for_collecting_again(&options),
    };
    let mut triage = Triage::prepare(common, options)?;
    triage.show_command = Some(command);
    let query = query_options(&triage, args, since, until)?;

    let interruption = triage.interruption.clone();
    let mut collected = store::collect(&query, &triage.signatures, &Progress::new(&interruption))?;
    if let Some(cluster) = cluster.filter(|_| interruption.exit_code().is_none()) {
        collected.add(cluster.collect(&Progress::new(&interruption))?)?;
    }
    if let Some(end) = baseline_end {
        compare_with_earlier(&mut triage, &query, end).with_context(|| format!("the baseline that ends at {end}"))?;
    }
    collecting::finish(&triage, &collected, &args.view, archive.zip(args.save.as_deref()))
}

/// When the baseline ends, if `--baseline` is a duration or a time and not a path.
fn earlier_end(common: &Common, until: Timestamp, now: Timestamp) -> Option<Timestamp> {
    let bound = common.baseline.as_ref().filter(|path| !path.exists())?.to_str()?.parse().ok()?;
    Some(TimeBound::counted_from(bound, if matches!(bound, TimeBound::Ago(_)) { until } else { now }))
}

fn compare_with_earlier(triage: &mut Triage<'_>, query: &QueryOptions, end: Timestamp) -> Result<()> {
    let length = Duration::from_secs(query.until.unix_seconds().abs_diff(query.since.unix_seconds()));
    let mut earlier = query.clone();
    (earlier.since, earlier.until) = (TimeBound::Ago(length).counted_from(end), end);
    let collected = store::collect(&earlier, &triage.signatures, &Progress::new(&triage.interruption))?;
    // After Ctrl-C, the report comes without a comparison.
    if triage.interruption.exit_code().is_some() { Ok(()) } else { triage.compare_with(collected.input()) }
}

fn query_options(triage: &Triage<'_>, args: &QueryArgs, since: Timestamp, until: Timestamp) -> Result<QueryOptions> {
    let stored = triage.stores.get(args.store.name()).cloned().unwrap_or_default();
    let access = store_access::find(triage.common, args, &stored)?;
    let mut options = QueryOptions::new(args.store.into(), access.url, since, until);
    (options.credentials, options.ca) = (access.credentials, access.ca);
    options.index = args.index.clone().or(stored.index);
    let (mut fields, named) = (Fields::default(), args.fields.clone());
    (fields.time, fields.text, fields.level) = (named.time_field, named.text_field, named.level_field);
    (fields.namespace, fields.pod) = (named.namespace_field, named.pod_field);
    (fields.container, fields.order) = (named.container_field, named.order_field);
    options.fields = fields.over(stored.fields);
    options.namespace = triage.common.namespace.clone().filter(|_| !args.all_namespaces);
    (options.workload, options.labels) = (args.workload.clone(), args.selector.clone());
    options.filter = args.filter.clone().filter(|filter| !filter.trim().is_empty());
    (options.max_lines, options.all_lines) = (args.max_lines, args.all_lines);
    options.timeout = Duration::from_secs(args.timeout.into());
    Ok(options)
}

fn cluster_options(common: &Common, args: &QueryArgs, since: Timestamp, now: Timestamp) -> ClusterOptions {
    let mut options = ClusterOptions::default();
    options.namespace.clone_from(&common.namespace);
    // kubectl finds a workload only in one namespace.
    options.all_namespaces = args.all_namespaces || (common.namespace.is_none() && args.workload.is_none());
    let labels: Vec<_> = args.selector.iter().map(ToString::to_string).collect();
    (options.selector, options.workload) = ((!labels.is_empty()).then(|| labels.join(",")), args.workload.clone());
    (options.context, options.kubeconfig) = (args.context.clone(), args.kubeconfig.clone());
    (options.since, options.now, options.objects_only) = (Some(since), now, true);
    options.timeout = Duration::from_secs(args.timeout.into());
    options.redact = !common.no_redact;
    options
}
