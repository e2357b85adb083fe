//! Hints that fetch memory into the processor's cache before it is needed. They change no result.

use prefetch_index::prefetch_index;

const CACHE_LINE: usize = 64;

/// All of `value`, but nothing that it points to.
#[inline]
pub(crate) fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).addr();
    // Only slices can be prefetched, but at any index, so an empty one serves to reach every address.
    let base: &[u8] = &[];
    for address in (start - start % CACHE_LINE..start + size_of_val(value)).step_by(CACHE_LINE) {
        prefetch_index(base, address.wrapping_sub(base.as_ptr().addr()));
    }
}
