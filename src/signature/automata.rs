//! Keeps the automata of patterns within one budget of memory. For all the built-ins, they would take about
//! 100 MiB in each thread.
//!
//! Threads share a pattern's automata, which live for as long as one of them keeps a cache for running them.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use foldhash::HashMap;
use regex_automata::meta::{Cache, Regex};

/// Past this in all threads together, a thread drops all that it keeps, unless that is within its least share.
const MOST_BYTES: usize = 6 << 20;
const LEAST_SHARE: usize = 1 << 20;

static BYTES_OF_ALL_THREADS: AtomicUsize = AtomicUsize::new(0);
thread_local!(static KEPT: RefCell<Kept> = RefCell::default());

/// What one thread keeps.
#[derive(Default)]
struct Kept {
    by_id: HashMap<usize, Box<Runner>>,
    bytes: usize,
}

struct Runner {
    regex: Arc<Regex>,
    cache: Cache,
    /// The most that the cache has held, since it never gives memory back.
    cache_bytes: usize,
}

impl Kept {
    fn grow(&mut self, bytes: usize) {
        self.bytes += bytes;
        if BYTES_OF_ALL_THREADS.fetch_add(bytes, Ordering::Relaxed) + bytes > MOST_BYTES && self.bytes > LEAST_SHARE {
            *self = Self::default();
        }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        BYTES_OF_ALL_THREADS.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// One pattern's automata, if any thread keeps them.
#[derive(Debug)]
pub(super) struct Automata {
    id: usize,
    shared: Mutex<Weak<Regex>>,
}

impl Automata {
    pub fn new() -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), shared: Mutex::default() }
    }

    /// Runs `search` with them. If no thread has them, `build` makes them.
    pub fn run(
        &self,
        build: impl FnOnce() -> Option<Regex>,
        search: impl FnOnce(&Regex, &mut Cache) -> bool,
    ) -> Option<bool> {
        KEPT.with_borrow_mut(|kept| {
            let mut grown = 0;
            let runner = match kept.by_id.entry(self.id) {
                Entry::Occupied(runner) => runner.into_mut(),
                Entry::Vacant(place) => {
                    let regex = self.shared_or(build)?;
                    grown += size_of::<Runner>() + regex.memory_usage();
                    place.insert(Box::new(Runner { cache: regex.create_cache(), regex, cache_bytes: 0 }))
                }
            };
            let is_found = search(&runner.regex, &mut runner.cache);
            let more = runner.cache.memory_usage().saturating_sub(runner.cache_bytes);
            runner.cache_bytes += more;
            // A cache counts what it uses of its vectors, which are on average half as large again.
            grown += more + more / 2;
            if grown > 0 {
                kept.grow(grown);
            }
            Some(is_found)
        })
    }

    fn shared_or(&self, build: impl FnOnce() -> Option<Regex>) -> Option<Arc<Regex>> {
        let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        shared.upgrade().or_else(|| build().map(Arc::new).inspect(|regex| *shared = Arc::downgrade(regex)))
    }
}

#[cfg(test)]
mod tests {
    use regex_automata::Input;

    use super::*;

    #[test]
    fn automata_past_the_budget_are_freed_and_can_be_built_again() {
        let regex = Regex::new(r"\w{20}").unwrap();
        let all: Vec<_> = (0..2 * MOST_BYTES / regex.memory_usage()).map(|_| Automata::new()).collect();
        let search = |regex: &Regex, cache: &mut Cache| regex.search_with(cache, &Input::new(&[b'a'; 20])).is_some();
        for automata in &all {
            assert_eq!(automata.run(|| Some(regex.clone()), search), Some(true));
            assert!(KEPT.with_borrow(|kept| kept.bytes) <= MOST_BYTES);
        }
        assert_eq!(all[0].run(|| None, search), None);
        assert_eq!(all[0].run(|| Some(regex.clone()), search), Some(true));
    }
}
