//! Ctrl-C and SIGTERM.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The first signal asks for the report, and the second exits at once.
#[derive(Clone)]
pub struct Interruption(Arc<AtomicUsize>);

impl Interruption {
    pub fn watch() -> Result<Self> {
        let (exit_code, seen) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
        for signal in [SIGINT, SIGTERM] {
            let code = 128 + signal;
            flag::register_conditional_shutdown(signal, code, seen.clone())
                .and_then(|_| flag::register(signal, seen.clone()))
                .and_then(|_| flag::register_usize(signal, exit_code.clone(), code.unsigned_abs() as usize))
                .context("cannot watch for Ctrl-C")?;
        }
        Ok(Self(exit_code))
    }

    /// Returns the exit code and forgets it, so that a later stage runs. The next signal still exits at once.
    pub fn take(&self) -> Option<u8> {
        self.exit_code().inspect(|_| self.0.store(0, Ordering::Relaxed))
    }

    pub fn exit_code(&self) -> Option<u8> {
        u8::try_from(self.0.load(Ordering::Relaxed)).ok().filter(|&code| code > 0)
    }
}
