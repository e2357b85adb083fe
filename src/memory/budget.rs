//! How much a scan may keep until its input ends, beside the window of a decoder.

const BUDGET: usize = 36 << 20;
const BUDGET_BESIDE_WIDE_WINDOW: usize = 20 << 20;
/// A window may take this much beside a snapshot. Plain `xz` needs no more.
const SMALL_WINDOW: u64 = 8 << 20;
/// And this much beside the whole budget.
const NARROW_WINDOW: u64 = 32 << 20;

/// The default is that of text that comes through no decoder.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Window {
    /// It is no larger than this.
    pub bound: u64,
    /// The bytes that have come through. It takes memory only as they fill it.
    pub offset: u64,
}

impl Window {
    /// The bounds that make a difference.
    pub const BOUNDS: [u64; 2] = [SMALL_WINDOW, NARROW_WINDOW];

    pub fn is_wide(self) -> bool {
        self.bound > NARROW_WINDOW
    }

    /// Whether it leaves room for neither the whole budget nor workers.
    pub fn crowds_scan(self) -> bool {
        self.bound.min(self.offset) > NARROW_WINDOW
    }

    pub fn crowds_snapshots(self) -> bool {
        self.bound.min(self.offset) > SMALL_WINDOW
    }

    pub fn budget(self) -> usize {
        if self.crowds_scan() { BUDGET_BESIDE_WIDE_WINDOW } else { BUDGET }
    }
}
