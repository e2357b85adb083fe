//! `logtriage explain`.

use anyhow::{Result, anyhow};

use crate::args::Common;
use crate::signature_files::{load, suggestion};
use crate::{exit_code, output, settings};

pub fn run(common: &Common, id: &str) -> Result<u8> {
    let signatures = load(common, &settings::load(common, &[])?)?;
    let text = signatures
        .explain(id, output::width())
        .ok_or_else(|| anyhow!("no signature has the id {id}; {}", suggestion(&signatures, id)))?;
    output::print(|out| out.write_all(output::printable(&text).as_bytes()))?;
    Ok(exit_code::CLEAN)
}
