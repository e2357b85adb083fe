//! Runs the user's kubectl: with no shell, a verb that only reads, and limits on time and size.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Result, bail};

use super::options::ClusterOptions;
use crate::collect::observer::CollectObserver;

const POLL: Duration = Duration::from_millis(10);
/// Lets kubectl report its own time-out, which says more than ours.
const GRACE: Duration = Duration::from_secs(2);
const LONGEST_ERROR: u64 = 16 << 10;
const LARGEST_LOG: u64 = 256 << 20;
/// Room for 150,000 pods, the most that Kubernetes supports.
const LARGEST_LIST: u64 = 8 << 30;

/// All that is ever asked of kubectl.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Get,
    Logs,
    ViewConfig,
}

/// One use of kubectl. Values are joined to their flags with `=`, so that none can be taken for a flag.
#[derive(Clone)]
pub(super) struct Call {
    verb: Verb,
    words: Vec<String>,
}

impl Call {
    pub fn get(what: impl Into<String>) -> Self {
        Self { verb: Verb::Get, words: vec!["get".into(), what.into()] }
    }

    pub fn raw(path: &str) -> Self {
        Self::get(format!("--raw={path}"))
    }

    pub fn logs(pod: &str) -> Self {
        Self { verb: Verb::Logs, words: vec!["logs".into(), pod.into()] }
    }

    pub fn flag(self, name: &str, value: impl fmt::Display) -> Self {
        self.switch(&format!("{name}={value}"), true)
    }

    pub fn optional(self, name: &str, value: Option<impl fmt::Display>) -> Self {
        value.into_iter().fold(self, |call, value| call.flag(name, value))
    }

    pub fn switch(mut self, name: &str, is_on: bool) -> Self {
        self.words.extend(is_on.then(|| format!("--{name}")));
        self
    }
}

/// As a line of a transcript, which tells the scan what the output below it is.
impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "$ kubectl {}", self.words.join(" ").replace(char::is_control, " "))
    }
}

pub(super) enum Failure {
    /// kubectl failed, and this is its standard error.
    Error(String),
    TimedOut(Duration),
    /// It printed more than this many bytes.
    TooLarge(u64),
    Interrupted,
    NotRun(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::NotRun(error)
    }
}

impl Failure {
    pub fn says(&self, words: &str) -> bool {
        matches!(self, Self::Error(text) if text.contains(words))
    }

    /// Whether the user lacks a permission.
    ///
    /// `Forbidden (user=...` is the kubelet refusing the API server, which passes that on as a 403 of its own.
    pub fn is_forbidden(&self) -> bool {
        self.says("(Forbidden)") && !self.says("Forbidden (user=")
    }

    /// Whether we asked for too much or came too late, which is no fault of the cluster.
    pub fn is_refusal(&self) -> bool {
        let others = ["(NotFound)", "(BadRequest)", "(MethodNotAllowed)", "doesn't have a resource type"];
        self.is_forbidden() || others.iter().any(|words| self.says(words))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error(_) if self.is_forbidden() => f.write_str("forbidden to this user"),
            Self::Error(text) => {
                let last = text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("kubectl failed silently");
                write!(f, "{:.400}", last.trim())
            }
            Self::TimedOut(limit) => write!(f, "timed out after {} s; --timeout allows longer", limit.as_secs()),
            Self::TooLarge(limit) => write!(f, "larger than {} MiB", limit >> 20),
            Self::Interrupted => f.write_str("interrupted"),
            Self::NotRun(error) => write!(f, "cannot run kubectl: {error}"),
        }
    }
}

/// What a call wrote, in a file with no name, and how it ended.
pub(super) struct Reply {
    output: Option<File>,
    pub failure: Option<Failure>,
}

impl Reply {
    /// Reads from the start, each time that it is called.
    pub fn output(&self) -> io::Result<BufReader<Box<dyn Read + '_>>> {
        let Some(mut file) = self.output.as_ref() else { return Ok(BufReader::new(Box::new(io::empty()))) };
        file.rewind()?;
        Ok(BufReader::new(Box::new(file)))
    }
}

pub(super) struct Kubectl<'a> {
    options: &'a ClusterOptions,
    observer: &'a dyn CollectObserver,
}

impl<'a> Kubectl<'a> {
    pub fn new(options: &'a ClusterOptions, observer: &'a dyn CollectObserver) -> Self {
        Self { options, observer }
    }

    /// The context in use, and its namespace.
    ///
    /// Inside a pod there is none. If the kubeconfig is broken, the first request says how.
    pub fn current_context(&self) -> Result<Option<(String, String)>> {
        let call = Call { verb: Verb::ViewConfig, words: ["config", "view", "--minify"].map(String::from).into() };
        let reply =
            self.run(&call.flag("output", r#"jsonpath={.current-context}{"\n"}{.contexts[0].context.namespace}"#));
        match &reply.failure {
            Some(Failure::NotRun(error)) if error.kind() == io::ErrorKind::NotFound => {
                bail!("kubectl is not on PATH; install it, or pipe in logs from a machine that has it")
            }
            Some(failure @ Failure::NotRun(_)) => bail!("{failure}"),
            Some(_) => return Ok(None),
            None => {}
        }
        let mut lines = reply.output()?.lines().map_while(Result::ok);
        let mut next = || lines.next().filter(|line| !line.is_empty());
        Ok(next().map(|context| (context, next().unwrap_or_else(|| "default".to_owned()))))
    }

    pub fn run(&self, call: &Call) -> Reply {
        match tempfile::tempfile() {
            Ok(output) => Reply { failure: self.run_into(call, &output).err(), output: Some(output) },
            Err(error) => Reply { output: None, failure: Some(io::Error::other(error).into()) },
        }
    }

    fn run_into(&self, call: &Call, output: &File) -> Result<(), Failure> {
        if self.observer.should_stop() {
            return Err(Failure::Interrupted);
        }
        let mut errors = tempfile::tempfile()?;
        let mut command = self.command(call);
        let mut child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?).spawn()?;
        let succeeded = self.wait(&mut child, call.verb, [output, &errors]).inspect_err(|_| {
            // Either fails only if it has ended by itself.
            let _ = child.kill();
            let _ = child.wait();
        })?;
        if succeeded {
            return Ok(());
        }
        // A terminal sends Ctrl-C to kubectl too.
        if self.observer.should_stop() {
            return Err(Failure::Interrupted);
        }
        let mut text = Vec::new();
        errors.rewind().and_then(|()| errors.take(LONGEST_ERROR).read_to_end(&mut text))?;
        Err(Failure::Error(String::from_utf8_lossy(&text).into_owned()))
    }

    fn command(&self, call: &Call) -> Command {
        let mut command = Command::new("kubectl");
        command.args(&call.words);
        if let Some(path) = &self.options.kubeconfig {
            let mut flag = OsString::from("--kubeconfig=");
            flag.push(path);
            command.arg(flag);
        }
        if let Some(context) = &self.options.context {
            command.arg(format!("--context={context}"));
            // With no context this flag would stop kubectl from using a pod's service account.
            command.args(
                (call.verb == Verb::Get).then(|| format!("--request-timeout={}s", self.options.timeout.as_secs())),
            );
        }
        command
    }

    /// Returns whether it succeeded.
    fn wait(&self, child: &mut Child, verb: Verb, outputs: [&File; 2]) -> Result<bool, Failure> {
        let (grace, largest) = if verb == Verb::Logs { (Duration::ZERO, LARGEST_LOG) } else { (GRACE, LARGEST_LIST) };
        let deadline = Instant::now() + self.options.timeout + grace;
        loop {
            let status = child.try_wait()?;
            if outputs.iter().any(|file| file.metadata().is_ok_and(|file| file.len() > largest)) {
                return Err(Failure::TooLarge(largest));
            }
            match status {
                Some(status) => return Ok(status.success()),
                None if self.observer.should_stop() => return Err(Failure::Interrupted),
                None if Instant::now() >= deadline => return Err(Failure::TimedOut(self.options.timeout)),
                None => thread::sleep(POLL),
            }
        }
    }
}
