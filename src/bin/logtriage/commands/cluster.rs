//! `logtriage cluster`: collects with the user's kubectl, then scans what came as any bundle.

use std::env;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use logtriage::collect::Archive;
use logtriage::collect::cluster::{Cluster, ClusterOptions};
use logtriage::{TimeBound, Timestamp};

use crate::args::{ClusterArgs, Common};
use crate::collecting::{self, Progress};
use crate::show_command;
use crate::triage::{Triage, scan_options};

pub fn run(common: &Common, args: &ClusterArgs) -> Result<u8> {
    let mut options = scan_options(common);
    let [since, until] = [common.since, common.until].map(|bound| Some(bound?.counted_from(options.now)));
    ensure!(since.zip(until).is_none_or(|(since, until)| since <= until), "--since is later than --until");
    let archive = args.save.as_deref().map(Archive::create).transpose()?;
    let cluster = Cluster::new(cluster_options(common, args, since, options.now))?;

    // Collecting applies the namespace and `--since`, so that the state of objects and of the cluster always counts,
    // and a saved file needs no flags to give the same report.
    (options.namespace, options.since, options.until) = (None, None, until.map(TimeBound::At));
    (options.context, options.kubeconfig) =
        (cluster.context().map(str::to_owned), chosen_kubeconfig(args.kubeconfig.as_deref()));
    let command = match &args.save {
        Some(path) => show_command::for_paths(std::slice::from_ref(path), common, &options),
        None => show_command::for_collecting_again(&options),
    };
    let mut triage = Triage::prepare(common, options)?;
    triage.show_command = Some(command);
    let collected = cluster.collect(&Progress::new(&triage.interruption))?;
    collecting::finish(&triage, &collected, &args.view, archive.zip(args.save.as_deref()))
}

fn cluster_options(common: &Common, args: &ClusterArgs, since: Option<Timestamp>, now: Timestamp) -> ClusterOptions {
    let mut options = ClusterOptions::default();
    (options.namespace, options.all_namespaces) = (common.namespace.clone(), args.all_namespaces);
    (options.selector, options.workload) = (args.selector.clone(), args.workload.clone());
    (options.context, options.kubeconfig) = (args.context.clone(), args.kubeconfig.clone());
    (options.since, options.now) = (since, now);
    (options.tail, options.max_logs) = (args.tail, args.max_logs);
    options.timeout = Duration::from_secs(args.timeout.into());
    options.redact = !common.no_redact;
    options
}

/// The one file in use, if the user chose it. It is absolute, so that a pasted command works in any folder.
pub fn chosen_kubeconfig(flag: Option<&Path>) -> Option<String> {
    let of_environment = || {
        let list = env::var_os("KUBECONFIG")?;
        let mut paths = env::split_paths(&list).filter(|path| !path.as_os_str().is_empty());
        paths.next().filter(|_| paths.next().is_none())
    };
    let file = flag.map(Path::to_owned).or_else(of_environment)?;
    Some(std::path::absolute(&file).unwrap_or(file).display().to_string())
}
