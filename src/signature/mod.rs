//! The signature database: its format, loading and static checks.

mod automata;
mod compiled;
mod database;
pub(crate) mod lint;
mod literals;
pub(crate) mod load;
pub(crate) mod pattern;
mod program;
pub(crate) mod schema;
pub(crate) mod template;
mod text;
mod walk;

pub(crate) use compiled::Capture;
pub(crate) use database::{Database, Link, ReasonId, SignatureId};
pub(crate) use text::Text;

/// What a pattern keeps once it has been used. The build script, which runs none, has its own.
type Compiled = Option<std::sync::Arc<compiled::Regex>>;
