//! The signature database: its format, loading and static checks.

mod compiled;
mod database;
mod explain;
pub(crate) mod lint;
mod literals;
pub(crate) mod load;
pub(crate) mod pattern;
mod regex;
pub(crate) mod schema;
pub(crate) mod template;
mod text;

pub(crate) use compiled::Capture;
pub(crate) use database::{Consequences, Database, ReasonId, SignatureId};
pub(crate) use explain::explain;
pub(crate) use text::Text;

/// What a pattern keeps once it has been used. The build script, which runs none, has its own.
type Compiled = Option<Box<regex::Regex>>;
