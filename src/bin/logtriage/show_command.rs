//! Words the command that the text report gives for an incident's lines.

use std::path::{Path, PathBuf};

use logtriage::{ScanOptions, ShowCommand};

use crate::args::{self, Common};
use crate::inputs::is_stdin;

/// A glob may give hundreds of paths, and every incident repeats them.
const LONGEST_PATHS: usize = 240;

/// `logtriage show 1 PATH...`, with every option that decides which incident is number 1.
pub fn for_paths(paths: &[PathBuf], common: &Common, options: &ScanOptions) -> ShowCommand {
    let mut words = Vec::new();
    let mut flag = |name: &str, value: Option<String>| words.extend(value.map(|it| with_value(name, &it, options)));
    flag("--namespace", options.namespace.clone());
    flag("--since", options.since.map(|since| since.to_string()));
    flag("--until", options.until.map(|until| until.to_string()));
    let is_default = options.min_severity == ScanOptions::default().min_severity;
    flag("--min-severity", (!is_default).then(|| options.min_severity.to_string()));
    common.ignore.iter().for_each(|id| flag("--ignore", Some(id.clone())));
    common.signatures.iter().for_each(|path| flag("--signatures", Some(path.display().to_string())));
    flag("--baseline", common.baseline.as_ref().map(|path| path.display().to_string()));
    flag("--config", common.config.as_ref().map(|path| path.display().to_string()));
    words.extend(common.no_config.then(|| "--no-config".to_owned()));
    words.extend(common.anonymize.then(|| "--anonymize".to_owned()));

    let named = paths.iter().map(|path| path_word(path, options)).collect::<Vec<_>>().join(" ");
    if paths.iter().any(|path| !is_stdin(path)) {
        let is_too_long = named.len() > LONGEST_PATHS && paths.len() > 1;
        words.insert(0, if is_too_long { "<the same paths>".to_owned() } else { named });
    }
    let is_piped = paths.is_empty() || paths.iter().any(|path| is_stdin(path));
    ShowCommand::by_number(if is_piped { "… | logtriage show" } else { "logtriage show" }, &words.join(" "))
}

/// This very command again, with `--show`. It collects anew, and only a key stays the same from one run to the next.
pub fn for_collecting_again(options: &ScanOptions) -> ShowCommand {
    let words = args::command_line().into_iter().skip(1).map(|word| quoted(&word.to_string_lossy(), options));
    ShowCommand::by_key(&format!("logtriage {} --show", words.collect::<Vec<_>>().join(" ")))
}

fn with_value(flag: &str, value: &str, options: &ScanOptions) -> String {
    let flag = if flag == "--namespace" && !value.starts_with('-') { "-n" } else { flag };
    format!("{flag}{}{}", if value.starts_with('-') { '=' } else { ' ' }, quoted(value, options))
}

fn path_word(path: &Path, options: &ScanOptions) -> String {
    let name = path.display().to_string();
    match name.as_str() {
        "-" => name,
        // The shell's name for `<(kubectl logs web-0)`, which is gone by now.
        _ if name.starts_with("/dev/fd/") || name.starts_with("/proc/self/fd/") => "<the same input>".to_owned(),
        _ if name.starts_with('-') => quoted(&format!("./{name}"), options),
        _ => quoted(&name, options),
    }
}

/// For a POSIX shell. What cannot be printed as it is gives way to a placeholder.
fn quoted(word: &str, options: &ScanOptions) -> String {
    let word = options.mask(word);
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:@,+=%".contains(c) || (cfg!(windows) && c == '\\');
    if word.contains(['\n', '\t', char::REPLACEMENT_CHARACTER]) || logtriage::inert_text(&word) != word {
        "<the same path>".to_owned()
    } else if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        word
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
