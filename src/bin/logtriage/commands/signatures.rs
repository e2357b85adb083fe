//! `logtriage signatures`.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};

use crate::args::{Common, Output, SignaturesCommand};
use crate::exit_code::{CLEAN, FAILURE};
use crate::signature_files::{load, paths, uses_built_ins};
use crate::{output, settings};

const MOST_SAMPLE_BYTES: u64 = 1 << 20;

pub fn run(common: &Common, command: &SignaturesCommand) -> Result<u8> {
    match command {
        SignaturesCommand::List => list(common),
        SignaturesCommand::Check { paths: named } if named.is_empty() => {
            check(&paths(common, &settings::load(common, &[])?), common.verbose)
        }
        SignaturesCommand::Check { paths: named } => check(&[&common.signatures[..], named].concat(), common.verbose),
        SignaturesCommand::New => draft(),
    }
}

fn list(common: &Common) -> Result<u8> {
    let list = load(common, &settings::load(common, &[])?)?.list();
    let id_width = list.iter().map(|info| info.id.len()).max().unwrap_or(0);
    output::print(|out| match common.output {
        Output::Json => writeln!(out, "{}", serde_json::to_string_pretty(&list)?),
        _ => list.iter().try_for_each(|info| {
            let class = info.severity.map_or(info.kind.to_owned(), |severity| severity.to_string());
            writeln!(out, "{:id_width$}  {class:8}  {}", info.id, output::printable(&info.title))
        }),
    })?;
    Ok(CLEAN)
}

fn check(paths: &[PathBuf], verbose: bool) -> Result<u8> {
    let check = if uses_built_ins() || paths.is_empty() {
        logtriage::check_signatures(paths)
    } else {
        logtriage::check_signatures_alone(paths)
    };
    output::print(|out| {
        for (id, summary) in check.summaries.iter().filter(|_| verbose) {
            writeln!(out, "{}", output::printable(&format!("{id}: {summary}")))?;
        }
        check.problems.iter().try_for_each(|problem| writeln!(out, "{}", output::printable(&problem.to_string())))?;
        writeln!(out, "{} signature(s) checked, {} problem(s)", check.signatures, check.problems.len())
    })?;
    Ok(if check.problems.is_empty() { CLEAN } else { FAILURE })
}

fn draft() -> Result<u8> {
    if io::stdin().is_terminal() {
        bail!("pipe in a few lines that show the failure: grep 'its words' app.log | logtriage signatures new");
    }
    let mut samples = Vec::new();
    io::stdin().take(MOST_SAMPLE_BYTES).read_to_end(&mut samples).context("cannot read standard input")?;
    let draft = logtriage::draft_signature(&encoding_rs::UTF_8.decode(&samples).0).map_err(|reason| anyhow!(reason))?;
    output::print(|out| out.write_all(draft.as_bytes()))?;
    Ok(CLEAN)
}
