//! A Model Context Protocol server with three read-only tools.
//!
//! It needs only requests, replies and cancellation on standard input and output, so it speaks JSON-RPC itself. The
//! official SDK would bring an async runtime and some 70 crates.

mod pages;
mod protocol;
mod roots;
mod tools;
mod transport;
mod wording;

pub use roots::Roots;
pub use tools::Tools;
pub use transport::serve;
