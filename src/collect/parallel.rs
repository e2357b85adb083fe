//! Runs requests side by side.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Starts the jobs in order, `threads` at a time, and returns their results in that order.
pub(super) fn map<J: Sync, R: Send>(threads: usize, jobs: &[J], work: impl Fn(&J) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let drain = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indexes.map_while(|index| Some((index, work(jobs.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        // This thread works too, so a thread that cannot be started only slows it.
        let spawned = (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, drain).ok());
        let threads: Vec<_> = spawned.collect();
        let mut results = drain();
        for thread in threads {
            results.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
