//! Fetches input from a live system into a private folder, which is then scanned like any bundle.

mod archive;
mod bundle;
pub mod cluster;
mod observer;
mod parallel;
pub mod store;

pub use archive::Archive;
pub use bundle::Collected;
pub use observer::CollectObserver;
