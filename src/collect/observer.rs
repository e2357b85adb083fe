//! What a caller can hear while collecting goes on.

/// Called from several threads. `()` is an observer that does nothing.
pub trait CollectObserver: Sync {
    /// `done` of the `total` requests of a stage, such as "Reading logs", have ended.
    fn progress(&self, _stage: &'static str, _done: usize, _total: usize) {}

    /// True ends the collecting. What has come so far is kept, and marked as incomplete.
    fn should_stop(&self) -> bool {
        false
    }
}

impl CollectObserver for () {}
