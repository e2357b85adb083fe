//! From a report back to the input: the lines of one incident, and what happened in which order.

mod changes;
mod excerpt;
mod history;
mod picker;
mod sorter;
mod target;
mod trace;
mod window;

pub use excerpt::{ExcerptError, ExcerptOptions, excerpt};
pub use history::history;
