//! `logtriage man`.

use anyhow::Result;
use clap::CommandFactory;

use crate::args::Args;
use crate::{exit_code, output};

pub fn run() -> Result<u8> {
    output::print(|out| clap_mangen::Man::new(Args::command()).render(out))?;
    Ok(exit_code::CLEAN)
}
