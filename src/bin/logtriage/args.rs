//! Flags and subcommands. Their names are a contract: add, never rename.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Parser, Subcommand, ValueEnum};
use logtriage::collect::cluster::Workload;
use logtriage::collect::store::{Label, QueryOptions, StoreKind};
use logtriage::{Format, Severity, TimeBound};

pub const EXAMPLES: &str = "\
Examples:
  kubectl logs deploy/web --all-containers | logtriage
  kubectl describe pod web-0 | logtriage -o chat
  logtriage support-bundle.tar.gz
  logtriage show 1 support-bundle.tar.gz
  logtriage cluster -n shop
  logtriage query loki -n shop --since 30m
  logtriage --baseline before.json after/";

const CLUSTER_EXAMPLES: &str = "\
Examples:
  logtriage cluster -n shop
  logtriage cluster -n shop deploy/web --since 30m
  logtriage cluster -A --context prod --save prod.tar.gz";

const QUERY_EXAMPLES: &str = "\
Examples:
  logtriage query loki --url http://localhost:3100 -n shop --since 30m
  logtriage query opensearch --index 'logstash-*' -n shop deploy/web --baseline 1d
  logtriage query clickhouse --cluster --save prod.tar.gz";

const QUERY_ENVIRONMENT: &str = "\
Credentials come from the environment, under the store's name, as logcli has them: LOKI_ADDR, LOKI_USERNAME,
LOKI_PASSWORD, LOKI_BEARER_TOKEN, LOKI_BEARER_TOKEN_FILE, LOKI_ORG_ID, ELASTICSEARCH_API_KEY, CLICKHOUSE_PASSWORD.
Here --since and --until count back from now, and by default the last hour is read. --baseline also takes a
duration (1d), for the same query that much earlier.";

const EXIT_CODES: &str = "\
Exit codes:
  0  everything was read, and no open incident reaches --fail-on
  1  an open incident reaches --fail-on
  2  no report: bad usage, a broken signature file, or no readable input
  3  no such incident, but input was empty, out of scope, damaged or cut: not an all-clear";

/// Turns Kubernetes logs, kubectl output and support bundles into named incidents with their fix
#[derive(Parser)]
#[command(name = "logtriage", version, before_help = EXAMPLES, after_help = EXIT_CODES, max_term_width = 110)]
pub struct Args {
    /// Files, folders and archives; "-" or none reads standard input
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Keep reading files as they grow (an open pipe needs no flag)
    #[arg(short, long)]
    pub follow: bool,

    #[command(flatten)]
    pub common: Common,

    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Clone, clap::Args)]
pub struct Common {
    /// Report format
    #[arg(short, long, global = true, value_name = "FORMAT", default_value = "text")]
    pub output: Output,

    /// Leave out records that name another namespace
    #[arg(short, long, global = true, value_name = "NS")]
    pub namespace: Option<String>,

    /// Leave out records before a time (10:02, 2026-03-01T10:00:00Z), or a duration (15m) back from the newest record
    #[arg(long, global = true, value_name = "T")]
    pub since: Option<TimeBound>,

    /// Leave out records after a time, or a duration back from the newest record
    #[arg(long, global = true, value_name = "T")]
    pub until: Option<TimeBound>,

    /// Hide incidents below this severity
    #[arg(long, global = true, value_name = "S", default_value = "warning")]
    pub min_severity: Level,

    /// Hide incidents with this id (repeatable)
    #[arg(long, global = true, value_name = "ID", value_delimiter = ',')]
    pub ignore: Vec<String>,

    /// Lowest severity that exits 1 [default: that of the settings, or else warning]
    #[arg(long, global = true, value_name = "S")]
    pub fail_on: Option<FailOn>,

    /// Read the settings from this file only, not from .logtriage.toml or your config folder
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "no_config")]
    pub config: Option<PathBuf>,

    /// Read no settings file
    #[arg(long, global = true)]
    pub no_config: bool,

    /// More signatures, from a file or folder (repeatable)
    #[arg(long, global = true, value_name = "PATH")]
    pub signatures: Vec<PathBuf>,

    /// Logs, a bundle or a JSON report from before a change; only new or worse incidents fail
    #[arg(long, global = true, value_name = "PATH")]
    pub baseline: Option<PathBuf>,

    /// Do not mask secrets
    #[arg(long, global = true)]
    pub no_redact: bool,

    /// Also give addresses, hosts and e-mail addresses stable aliases
    #[arg(long, global = true)]
    pub anonymize: bool,

    /// The most characters that -o chat may use
    #[arg(long, global = true, value_name = "N", default_value_t = 1900, value_parser = clap::value_parser!(u32).range(200..))]
    pub max_chars: u32,

    /// Threads to match with; 0 chooses by the number of cores
    #[arg(short = 'j', long, global = true, value_name = "N", default_value_t = 0)]
    pub threads: usize,

    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: Color,

    /// Show everything that the default report folds away
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Collect from a live cluster with your kubectl, read-only, then scan; --since counts back from now
    Cluster(ClusterArgs),
    /// Read logs from Loki, OpenSearch, Elasticsearch or ClickHouse, then scan; --since counts back from now
    Query(Box<QueryArgs>),
    /// Print every line of one incident, with the lines around it, merged by time
    Show(ShowArgs),
    /// List what began, ended and changed, in order
    Timeline {
        /// Files, folders and archives; "-" or none reads standard input
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Serve the tools triage, show and explain to a chat assistant, over standard input and output
    Mcp {
        /// A folder that the assistant may read from (repeatable) [default: the working directory]
        #[arg(long = "root", value_name = "DIR")]
        roots: Vec<PathBuf>,
    },
    /// What an incident means, how it is recognised and how to fix it
    Explain { id: String },
    /// List, check or draft signatures
    #[command(subcommand)]
    Signatures(SignaturesCommand),
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

#[derive(clap::Args)]
#[command(before_help = CLUSTER_EXAMPLES, next_help_heading = "What to collect")]
pub struct ClusterArgs {
    /// Only this workload and what relates to it: deploy/NAME, sts/NAME, ds/NAME, rs/NAME or job/NAME
    #[arg(value_name = "KIND/NAME", conflicts_with_all = ["all_namespaces", "selector"])]
    pub workload: Option<Workload>,

    /// Collect from every namespace, not the one of -n or the context
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,

    /// Only pods and workloads with these labels, and what relates to them
    #[arg(short = 'l', long, value_name = "LABELS")]
    pub selector: Option<String>,

    /// The kubeconfig context to use
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,

    /// The kubeconfig file to use
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// Keep what was collected, with secrets masked unless --no-redact
    #[arg(long, value_name = "FILE.tar.gz")]
    pub save: Option<PathBuf>,

    /// The most lines to read of each log [default: its last 15 minutes, and at least 5,000 lines]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub tail: Option<u32>,

    /// The most logs to read; those of unhealthy pods come first
    #[arg(long, value_name = "N", default_value_t = 500)]
    pub max_logs: usize,

    /// Seconds to allow each kubectl call
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,

    #[command(flatten)]
    pub view: View,
}

#[derive(clap::Args)]
#[command(before_help = QUERY_EXAMPLES, after_help = QUERY_ENVIRONMENT, next_help_heading = "What to read")]
pub struct QueryArgs {
    /// The kind of store
    pub store: Store,

    /// Only the pods of this workload, by their names: deploy/NAME, sts/NAME, ds/NAME, rs/NAME or job/NAME
    #[arg(value_name = "KIND/NAME", conflicts_with = "selector")]
    pub workload: Option<Workload>,

    /// The store's address [default: LOKI_ADDR and the like, or else that of the settings]
    #[arg(long, value_name = "URL")]
    pub url: Option<String>,

    /// The index pattern [default: all], or ClickHouse's table [default: otel_logs]
    #[arg(long, visible_alias = "table", value_name = "NAME")]
    pub index: Option<String>,

    /// Read every namespace, as it does without -n
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,

    /// Only pods with these labels, such as app=web,tier!=cache
    #[arg(short = 'l', long, value_name = "LABELS", value_delimiter = ',')]
    pub selector: Vec<Label>,

    /// A further condition in the store's own language: LogQL, Lucene or the query DSL, or SQL
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub filter: Option<String>,

    /// The most lines to fetch; past it, only the containers and minutes with most errors
    #[arg(long, value_name = "N", default_value_t = QueryOptions::DEFAULT_MAX_LINES, value_parser = clap::value_parser!(u64).range(1..))]
    pub max_lines: u64,

    /// Fetch the quiet lines from ClickHouse too, instead of their counts
    #[arg(long)]
    pub all_lines: bool,

    /// Also take objects and events from the live cluster, with your kubectl
    #[arg(long)]
    pub cluster: bool,

    /// The kubeconfig context, for --cluster and for the suggested commands
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,

    /// The kubeconfig file for --cluster
    #[arg(long, value_name = "FILE", requires = "cluster")]
    pub kubeconfig: Option<PathBuf>,

    /// Keep what was read, with secrets masked unless --no-redact
    #[arg(long, value_name = "FILE.tar.gz")]
    pub save: Option<PathBuf>,

    /// PEM certificates to trust instead of the system's
    #[arg(long, value_name = "FILE")]
    pub ca_cert: Option<PathBuf>,

    /// Seconds for which the store may stay silent during a request
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,

    #[command(flatten)]
    pub fields: FieldArgs,

    #[command(flatten)]
    pub view: View,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Fields, where the store's are not those of a usual shipper")]
pub struct FieldArgs {
    /// When a line was written
    #[arg(long, value_name = "NAME")]
    pub time_field: Option<String>,

    /// The line itself
    #[arg(long, value_name = "NAME")]
    pub text_field: Option<String>,

    /// Its level, for lines that do not give one
    #[arg(long, value_name = "NAME")]
    pub level_field: Option<String>,

    /// Its namespace
    #[arg(long, value_name = "NAME")]
    pub namespace_field: Option<String>,

    /// Its pod
    #[arg(long, value_name = "NAME")]
    pub pod_field: Option<String>,

    /// Its container
    #[arg(long, value_name = "NAME")]
    pub container_field: Option<String>,

    /// A number that puts lines of the same time in written order
    #[arg(long, value_name = "NAME")]
    pub order_field: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Store {
    Loki,
    Opensearch,
    Elasticsearch,
    Clickhouse,
}

impl Store {
    /// As the command line and the settings spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Loki => "loki",
            Self::Opensearch => "opensearch",
            Self::Elasticsearch => "elasticsearch",
            Self::Clickhouse => "clickhouse",
        }
    }
}

impl From<Store> for StoreKind {
    fn from(store: Store) -> Self {
        match store {
            Store::Loki => Self::Loki,
            Store::Opensearch => Self::OpenSearch,
            Store::Elasticsearch => Self::Elasticsearch,
            Store::Clickhouse => Self::ClickHouse,
        }
    }
}

#[derive(clap::Args)]
pub struct ShowArgs {
    /// A number, id or key from the report; a symptom's id; n1 for the first note; u1 for the first unexplained error
    pub incident: String,

    /// Files, folders and archives; "-" or none reads standard input
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Lines to print before and after each
    #[arg(short = 'C', long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(..=1000))]
    pub context: u16,

    /// Leave out the lines of its symptoms
    #[arg(long)]
    pub no_symptoms: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Instead of the report")]
pub struct View {
    /// Every line of one incident, as `logtriage show` prints them
    #[arg(long, value_name = "INCIDENT")]
    pub show: Option<String>,

    /// With --show, the lines to print around each
    #[arg(short = 'C', value_name = "N", default_value_t = 3, requires = "show", value_parser = clap::value_parser!(u16).range(..=1000))]
    pub lines_around: u16,

    /// What began, ended and changed, as `logtriage timeline` prints it
    #[arg(long, conflicts_with = "show")]
    pub timeline: bool,
}

#[derive(Subcommand)]
pub enum SignaturesCommand {
    /// List every signature
    List,
    /// Report every problem in signature files; with no PATH, in your own or else the built-in ones
    Check {
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Draft a signature from sample lines on standard input
    New,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Output {
    Text,
    Chat,
    Markdown,
    Slack,
    Html,
    Json,
    Jsonl,
    Junit,
}

impl From<Output> for Format {
    fn from(output: Output) -> Self {
        match output {
            Output::Text => Self::Text,
            Output::Chat => Self::Chat,
            Output::Markdown => Self::Markdown,
            Output::Slack => Self::Slack,
            Output::Html => Self::Html,
            Output::Json => Self::Json,
            Output::Jsonl => Self::Jsonl,
            Output::Junit => Self::Junit,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Level {
    Warning,
    Error,
    Critical,
}

impl From<Level> for Severity {
    fn from(level: Level) -> Self {
        match level {
            Level::Warning => Self::Warning,
            Level::Error => Self::Error,
            Level::Critical => Self::Critical,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    Warning,
    Error,
    Critical,
    Never,
}

impl From<FailOn> for logtriage::FailOn {
    fn from(level: FailOn) -> Self {
        match level {
            FailOn::Warning => Self::Warning,
            FailOn::Error => Self::Error,
            FailOn::Critical => Self::Critical,
            FailOn::Never => Self::Never,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Color {
    Auto,
    Always,
    Never,
}

/// The program's arguments. Under a name such as `kubectl-logtriage` they are those of `logtriage cluster`.
pub fn command_line() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    let name = words.first().and_then(|program| Path::new(program).file_name()?.to_str());
    let is_plugin = name.is_some_and(|name| name.starts_with("kubectl-"));
    if is_plugin && !words.get(1).is_some_and(|word| word == "--version" || word == "-V") {
        words.splice(..1, ["logtriage".into(), "cluster".into()]);
    }
    words
}
