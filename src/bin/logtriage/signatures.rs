//! `explain` and `signatures`, and finding the user's own signature files.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use logtriage::Signatures;

use crate::args::{Common, Output, SignaturesCommand};
use crate::{FAILURE, output};

const MOST_SAMPLE_BYTES: u64 = 1 << 20;

/// The config folder's signatures, if it has any, then those on the command line.
fn paths(common: &Common) -> Vec<PathBuf> {
    let folder = |variable: &str| std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let config =
        folder("XDG_CONFIG_HOME").or_else(|| folder("APPDATA")).or_else(|| Some(folder("HOME")?.join(".config")));
    let own = config.map(|config| config.join("logtriage").join("signatures")).filter(|own| own.is_dir());
    own.into_iter().chain(common.signatures.iter().cloned()).collect()
}

pub fn load(common: &Common) -> Result<Signatures> {
    let load = if built_ins_are_off() { Signatures::load_alone } else { Signatures::load };
    Ok(load(&paths(common))?)
}

/// For trying a working copy of the built-ins without a rebuild.
fn built_ins_are_off() -> bool {
    std::env::var_os("LOGTRIAGE_NO_BUILTINS").is_some()
}

/// Up to three ids that `wanted` may have meant.
fn suggestion(signatures: &Signatures, wanted: &str) -> String {
    let likeness = |id: &str| strsim::jaro_winkler(wanted, id) + f64::from(u8::from(id.contains(wanted)));
    let mut ids: Vec<_> = signatures
        .list()
        .into_iter()
        .map(|info| (likeness(&info.id), info.id))
        .filter(|(likeness, _)| *likeness > 0.85)
        .collect();
    ids.sort_by(|a, b| b.0.total_cmp(&a.0));
    match ids.iter().take(3).map(|(_, id)| id.as_str()).collect::<Vec<_>>().join(", ").as_str() {
        "" => "`logtriage signatures list` shows them all".to_owned(),
        close => format!("did you mean {close}?"),
    }
}

/// A typo in `--ignore` would otherwise go unnoticed.
pub fn warn_of_unknown(signatures: &Signatures, ids: &[String]) {
    for id in ids.iter().filter(|id| signatures.explain(id, 0).is_none()) {
        output::complain(&format!("--ignore {id}: no signature has that id; {}", suggestion(signatures, id)));
    }
}

pub fn explain(common: &Common, id: &str) -> Result<u8> {
    let signatures = load(common)?;
    let text = signatures
        .explain(id, output::width())
        .ok_or_else(|| anyhow!("no signature has the id {id}; {}", suggestion(&signatures, id)))?;
    output::print(|out| out.write_all(output::printable(&text).as_bytes()))?;
    Ok(0)
}

pub fn run(common: &Common, command: &SignaturesCommand) -> Result<u8> {
    match command {
        SignaturesCommand::List => list(common),
        SignaturesCommand::Check { paths: named } if named.is_empty() => check(&paths(common), common.verbose),
        SignaturesCommand::Check { paths: named } => check(&[&common.signatures[..], named].concat(), common.verbose),
        SignaturesCommand::New => draft(),
    }
}

fn list(common: &Common) -> Result<u8> {
    let list = load(common)?.list();
    let id_width = list.iter().map(|info| info.id.len()).max().unwrap_or(0);
    output::print(|out| match common.output {
        Output::Json => writeln!(out, "{}", serde_json::to_string_pretty(&list)?),
        _ => list.iter().try_for_each(|info| {
            let class = info.severity.map_or(info.kind.to_owned(), |severity| severity.to_string());
            writeln!(out, "{:id_width$}  {class:8}  {}", info.id, output::printable(&info.title))
        }),
    })?;
    Ok(0)
}

fn check(paths: &[PathBuf], verbose: bool) -> Result<u8> {
    let is_alone = built_ins_are_off() && !paths.is_empty();
    let check = if is_alone { logtriage::check_signatures_alone(paths) } else { logtriage::check_signatures(paths) };
    output::print(|out| {
        for (id, summary) in check.summaries.iter().filter(|_| verbose) {
            writeln!(out, "{}", output::printable(&format!("{id}: {summary}")))?;
        }
        check.problems.iter().try_for_each(|problem| writeln!(out, "{}", output::printable(&problem.to_string())))?;
        writeln!(out, "{} signature(s) checked, {} problem(s)", check.signatures, check.problems.len())
    })?;
    Ok(if check.problems.is_empty() { 0 } else { FAILURE })
}

fn draft() -> Result<u8> {
    if io::stdin().is_terminal() {
        bail!("pipe in a few lines that show the failure: grep 'its words' app.log | logtriage signatures new");
    }
    let mut samples = Vec::new();
    io::stdin().take(MOST_SAMPLE_BYTES).read_to_end(&mut samples).context("cannot read standard input")?;
    let draft = logtriage::draft_signature(&encoding_rs::UTF_8.decode(&samples).0).map_err(|reason| anyhow!(reason))?;
    output::print(|out| out.write_all(draft.as_bytes()))?;
    Ok(0)
}
