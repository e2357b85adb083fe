//! Turns Kubernetes logs, kubectl output and support bundles into named incidents.
//!
//! ```
//! use logtriage::{Input, ScanOptions, Signatures};
//!
//! let log = "flag provided but not defined: -metrics-path\n";
//! let input = Input::Reader { name: "app.log".into(), reader: Box::new(log.as_bytes()) };
//! let report = logtriage::scan(&Signatures::built_in(), vec![input], &ScanOptions::default(), &mut ())?;
//! assert_eq!(report.incidents[0].values["flag"], ["-metrics-path"]);
//! # Ok::<(), std::io::Error>(())
//! ```

mod authoring;
mod checks;
mod cluster;
pub mod collect;
mod diagnose;
mod english;
mod evidence;
mod explore;
mod input;
mod kubectl;
mod logs;
mod matching;
mod model;
mod os;
mod parse;
mod redact;
mod render;
mod report;
mod scan;
mod settings;
mod signature;

pub use authoring::{Check, check_signatures, check_signatures_alone, draft_signature};
pub use explore::{ExcerptError, ExcerptOptions, excerpt, history};
pub use input::Input;
pub use matching::{LoadError, SignatureInfo, Signatures};
pub use model::excerpt::{Excerpt, ExcerptHeading, Line, Role};
pub use model::history::{Entry, EntryKind, History, IncidentRef};
pub use model::ignore::{Ignore, IgnoreOutcome, IgnoreState};
pub use model::report::*;
pub use model::time::Timestamp;
pub use render::explore::{ShowCommand, inert_text, render_excerpt, render_history};
pub use render::{Format, RenderOptions, render, render_event};
pub use scan::{Observer, Progress, ScanOptions, TimeBound, scan};
pub use settings::{FailOn, Settings, StoreSettings};
pub use signature::load::Problem;
