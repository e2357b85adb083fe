//! Command lines in a transcript, which tell whose output follows.

use super::bytes::{head, word};
use crate::model::Origin;
use crate::model::object::known_kind;

/// Tools whose command lines count even without a prompt, with the verbs that show it is not prose.
const TOOLS: &[(&str, &[&str])] = &[
    (
        "kubectl",
        &[
            "get",
            "describe",
            "logs",
            "events",
            "apply",
            "create",
            "delete",
            "edit",
            "exec",
            "rollout",
            "top",
            "patch",
            "replace",
            "scale",
            "set",
            "drain",
            "version",
            "wait",
            "run",
            "cluster-info",
            "port-forward",
            "kustomize",
        ],
    ),
    ("helm", &["install", "upgrade", "rollback", "history", "list", "ls", "status", "uninstall", "template"]),
    ("journalctl", &[]),
];

/// Flags whose value is the next word.
const VALUE_FLAGS: &[&str] = &[
    "-n",
    "--namespace",
    "-c",
    "--container",
    "-l",
    "--selector",
    "-o",
    "--output",
    "--context",
    "--kube-context",
    "--kubeconfig",
    "--field-selector",
    "--tail",
    "--since",
    "--sort-by",
    "--for",
    "--set",
    "--set-string",
    "--values",
    "--version",
    "--timeout",
    "--repo",
    "-u",
    "--unit",
    "--types",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Command {
    /// The program; `oc`, `k` and `microk8s kubectl` are all `kubectl`.
    pub tool: String,
    /// The words that are not flags, starting with the verb.
    pub words: Vec<String>,
    pub flags: Vec<(String, Option<String>)>,
    /// Its output went through another program, so it may be partial.
    pub piped: bool,
}

impl Command {
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        let prompted = after_prompt(line);
        let typed = prompted.or_else(|| title(line)).unwrap_or(line);
        let splits = std::iter::successors(Some(word(typed)), |(_, rest)| Some(word(rest)));
        let words = splits.map(|(word, _)| word).take_while(|word| !word.is_empty());
        let mut words = words.skip_while(|word| is_wrapper(word)).peekable();
        let tool = tool_name(words.next()?);
        let verbs = TOOLS.iter().find(|(name, _)| *name == tool).map(|(_, verbs)| *verbs);
        // `#` and `>` also start comments and quotations.
        let surely_a_prompt = prompted.is_some() && !line.starts_with(['#', '>', '+']);
        if verbs.is_none() && !surely_a_prompt {
            return None;
        }
        let mut command = Self { tool: tool.to_owned(), piped: typed.contains('|'), ..Self::default() };
        while let Some(word) = words.next().filter(|word| !word.starts_with(['|', '>', ';', '&']) && *word != "--") {
            command.add(word, |needs_value| words.next_if(|_| needs_value));
        }
        let has_verb = verbs.is_some_and(|verbs| match verbs {
            [] => !command.flags.is_empty(),
            verbs => verbs.contains(&command.verb()),
        });
        (surely_a_prompt || (has_verb && !reads_as_error(typed))).then_some(command)
    }

    fn add<'a>(&mut self, word: &'a str, next: impl FnOnce(bool) -> Option<&'a str>) {
        let unquoted = |text: &str| text.trim_matches(['"', '\'', '`']).to_owned();
        if !word.starts_with('-') {
            return self.words.push(unquoted(word));
        }
        let (flag, value) = match (word.split_once('='), word.split_at_checked(2)) {
            (Some((flag, value)), _) => (flag, Some(value)),
            (_, Some((flag @ ("-n" | "-o"), value))) if !value.is_empty() => (flag, Some(value)),
            _ => {
                let takes_file = word == "-f" && self.verb() != "logs" && self.tool != "journalctl";
                let ends_in_unit = self.tool == "journalctl" && !word.starts_with("--") && word.ends_with('u');
                (
                    if ends_in_unit { "-u" } else { word },
                    next(takes_file || ends_in_unit || VALUE_FLAGS.contains(&word)),
                )
            }
        };
        self.flags.push((flag.to_owned(), value.map(unquoted)));
    }

    pub fn verb(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn has_flag(&self, names: &[&str]) -> bool {
        self.flags.iter().any(|(flag, _)| names.contains(&flag.as_str()))
    }

    pub fn flag(&self, names: &[&str]) -> Option<&str> {
        self.flags.iter().find(|(flag, _)| names.contains(&flag.as_str()))?.1.as_deref()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.flag(&["-n", "--namespace"]).filter(|name| self.tool != "journalctl" && is_name(name))
    }

    /// Whether what follows is a program's log rather than the command's own output.
    pub fn prints_logs(&self) -> bool {
        self.verb() == "logs" || matches!(self.tool.as_str(), "journalctl" | "stern" | "dmesg" | "cat" | "tail")
    }

    /// Who wrote the lines that follow.
    pub fn origin(&self) -> Origin {
        let name = |text: Option<&str>| text.filter(|text| is_name(text)).map(str::to_owned);
        let word = |index: usize| self.words.get(index).map(String::as_str);
        let mut origin = Origin { namespace: name(self.namespace()), ..Origin::default() };
        origin.context =
            self.flag(&["--context", "--kube-context"]).filter(|context| !context.contains('$')).map(str::to_owned);
        match (self.tool.as_str(), self.verb()) {
            ("kubectl", "logs") => {
                match word(1).and_then(|target| target.split_once('/')) {
                    Some((kind, pod)) if known_kind(kind) == Some("Pod") => origin.pod = name(Some(pod)),
                    Some((_, workload)) => origin.component = name(Some(workload)),
                    None => origin.pod = name(word(1)),
                }
                origin.container = name(self.flag(&["-c", "--container"]).or(word(2)));
                origin.previous = self.has_flag(&["-p", "--previous"]);
            }
            ("helm", "install" | "upgrade" | "rollback" | "history" | "status" | "uninstall")
                if !self.has_flag(&["-g", "--generate-name"]) =>
            {
                origin.release = name(word(1));
            }
            ("journalctl", _) => {
                origin.component = name(self.flag(&["-u", "--unit"]).map(|unit| unit.trim_end_matches(".service")));
            }
            _ => {}
        }
        origin
    }
}

/// Whether `text` could be the name of an object, rather than a variable or placeholder.
pub(crate) fn is_name(text: &str) -> bool {
    text.len() <= 253
        && text.starts_with(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}

fn is_wrapper(word: &str) -> bool {
    matches!(word, "sudo" | "time" | "watch" | "microk8s" | "k3s" | "k0s" | "minikube" | "~")
        || word.starts_with("KUBECONFIG=")
}

fn tool_name(word: &str) -> &str {
    let file = memchr::memrchr(b'/', word.as_bytes()).and_then(|slash| word.get(slash + 1..)).unwrap_or(word);
    let file = file.strip_prefix("microk8s.").unwrap_or(file);
    match file.strip_suffix(".exe").unwrap_or(file) {
        "oc" | "k" | "kc" => "kubectl",
        "helm3" => "helm",
        other => other,
    }
}

/// Wrappers report failures as "helm upgrade failed: ...", which is not a command line.
fn reads_as_error(typed: &str) -> bool {
    typed.contains(": ") || typed.contains(" failed")
}

/// The words of a heading such as `### words`, `=== words ===` or `Running: words`, as scripts put over each output.
pub(super) fn title(line: &str) -> Option<&str> {
    const RULES: [char; 5] = ['#', '=', '-', '*', '>'];
    const LABELS: [&str; 5] = ["$ ", "Command: ", "COMMAND: ", "Running: ", "Executing: "];
    let inside = line.trim_start_matches(RULES);
    let is_ruled = line.len() - inside.len() >= 2 && inside.starts_with(' ');
    let words = if is_ruled { inside.trim_end_matches(RULES).trim_matches([' ', '`', ':']) } else { line };
    LABELS.iter().find_map(|label| words.strip_prefix(label)).or(is_ruled.then_some(words))
}

/// What was typed after a shell prompt, if the line starts with one.
fn after_prompt(line: &str) -> Option<&str> {
    const LONGEST_PROMPT: usize = 160;
    if let Some(typed) =
        ["$ ", "# ", "% ", "> ", "+ ", "❯ ", "➜ ", "λ ", "[command]"].iter().find_map(|p| line.strip_prefix(p))
    {
        return Some(typed);
    }
    let start = head(line, LONGEST_PROMPT);
    let end = memchr::memchr3(b'$', b'#', b'%', start).into_iter().chain(memchr::memchr(b'>', start)).min()?;
    let (prompt, typed) = (line.get(..end)?, line.get(end + 1..)?.strip_prefix(' ')?);
    let first_word = prompt.split(' ').next()?;
    let is_shell = first_word.contains('@') || first_word.starts_with(['~', '/']) || first_word.starts_with("bash-");
    let is_windows = prompt.starts_with("PS ") || prompt.get(1..3) == Some(":\\");
    (is_windows || (is_shell && prompt.split(' ').count() <= 3 && !line.get(end..)?.starts_with('>'))).then_some(typed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logs_command_names_the_writer_behind_any_prompt() {
        for prompt in ["", "$ ", "# ", "root@n1:/srv# ", "[ana@n1 ~]$ sudo ", "PS C:\\Users\\ana> ", "➜  ~ "] {
            let origin = Command::parse(&format!("{prompt}kubectl logs -f -n shop web-1 -c app -p")).unwrap().origin();
            let names = [&origin.namespace, &origin.pod, &origin.container].map(|name| name.as_deref().unwrap());
            assert_eq!((names, origin.previous), (["shop", "web-1", "app"], true), "{prompt}");
        }
    }

    #[test]
    fn prose_comments_and_errors_are_not_commands() {
        for line in
            ["kubectl is slow today", "# Register the service", "helm upgrade failed: timed out", "disk at 95% now"]
        {
            assert_eq!(Command::parse(line), None, "{line}");
        }
    }

    #[test]
    fn a_heading_may_hold_the_command() {
        for line in [
            "### kubectl logs web-1",
            "===== $ kubectl logs web-1 =====",
            "## `kubectl logs web-1`",
            "Running: kubectl logs web-1",
        ] {
            assert_eq!(Command::parse(line).unwrap().origin().pod.as_deref(), Some("web-1"), "{line}");
        }
        assert_eq!(Command::parse("### Steps to reproduce"), None);
    }

    #[test]
    fn helm_names_its_release() {
        let command = Command::parse("$ helm -n shop upgrade -i -f prod.yaml web ./chart").unwrap();
        assert_eq!(command.origin().release.as_deref(), Some("web"));
    }
}
