//! The address space of one heap, and the parts of it that every collector has.

use std::ops::Range;
use std::sync::Arc;

use heap::{CardTable, Fate, HEAP_CEILING, HEAP_FLOOR, HUGE_PAGE_SIZE, HandlePool, LayoutKind, Mapping, Space};
use parking_lot::Mutex;

use crate::gang::Gang;
use crate::machine::address_limit;
use crate::{CollectorKind, Config, HeapError, MB, available_memory};

const SMALLEST_HEAP: usize = 2 * MB;
const ADDRESSES: usize = HEAP_CEILING - HEAP_FLOOR;
/// Addresses beyond the maximum: room for a young generation, and for rounding.
const SPARE_ADDRESSES: usize = 2048 * MB;
const DEFAULT_PERCENTAGE: f64 = 25.0;

/// The settings of a [`Config`] with their defaults filled in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) initial: usize,
    pub(crate) maximum: usize,
    pub(crate) young: Option<usize>,
    /// The addresses that the collector's spaces may take together, which is more than the maximum.
    pub(crate) addresses: usize,
    handle_addresses: usize,
}

impl Limits {
    pub(crate) fn new(config: &Config) -> Result<Limits, HeapError> {
        let handles = config.layout == LayoutKind::Handle;
        // An entry is no larger than its object, so entries take at most half of the heap.
        let limit = (ADDRESSES - SPARE_ADDRESSES) / if handles { 3 } else { 2 } * 2 / MB * MB;
        // Copying in parallel leaves gaps, so each half has an eighth to spare.
        let limit = if config.collector == CollectorKind::Copying { limit / 9 * 8 / MB * MB } else { limit };
        let initial = config.initial.unwrap_or(0);
        let maximum = config.maximum.unwrap_or_else(|| {
            let memory = available_memory();
            let share = (memory as f64 * config.maximum_percentage.unwrap_or(DEFAULT_PERCENTAGE) / 100.0) as usize;
            // A quarter of a small container is too little, so it gets up to half.
            let floor = if config.maximum_percentage.is_none() { (memory / 2).min(128 * MB) } else { 0 };
            share.max(floor).min(address_limit() / 8).clamp(SMALLEST_HEAP, limit).max(initial)
        });
        if maximum > limit {
            return Err(HeapError::TooLarge { requested: maximum, limit });
        } else if maximum < SMALLEST_HEAP {
            return Err(HeapError::TooSmall);
        } else if initial > maximum {
            return Err(HeapError::InitialAboveMaximum);
        }
        let maximum = maximum / heap::PAGE_SIZE * heap::PAGE_SIZE;
        let handle_addresses = if handles { (maximum / 2).next_multiple_of(HUGE_PAGE_SIZE) } else { 0 };
        let addresses = (ADDRESSES - handle_addresses).min((address_limit() / 2).max(2 * maximum + 32 * MB));
        let addresses = addresses / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE;
        Ok(Limits { initial, maximum, young: config.young, addresses, handle_addresses })
    }
}

/// A heap's memory: the collector's spaces, then the handle pool.
pub(crate) struct Arena {
    pub(crate) limits: Limits,
    pub(crate) mapping: Arc<Mapping>,
    /// The addresses at which objects can be.
    pub(crate) objects: Range<usize>,
    pub(crate) cards: CardTable,
    pub(crate) handles: Mutex<HandlePool>,
    pub(crate) gang: Gang,
    pub(crate) stress: bool,
}

impl Arena {
    /// Reserves addresses for spaces of the given sizes, and returns their ranges, which are in the same order.
    pub(crate) fn new<const N: usize>(
        config: &Config,
        limits: Limits,
        sizes: [usize; N],
    ) -> Result<(Arena, [Range<usize>; N]), HeapError> {
        let sizes = sizes.map(|size| size.next_multiple_of(HUGE_PAGE_SIZE));
        let total = sizes.iter().sum::<usize>() + limits.handle_addresses;
        let refused = |source| HeapError::Reserve { bytes: limits.maximum, source };
        let mapping = Arc::new(Mapping::within(HEAP_FLOOR..HEAP_CEILING, total).map_err(refused)?);
        let mut end = mapping.start();
        let ranges = sizes.map(|size| {
            end += size;
            end - size..end
        });
        let objects = mapping.start()..end;
        mapping.prefer_huge_pages(end + HUGE_PAGE_SIZE..mapping.end());
        let arena = Arena {
            limits,
            cards: CardTable::new(objects.clone()).map_err(refused)?,
            handles: Mutex::new(HandlePool::new(end..mapping.end())),
            gang: Gang::new(config.threads),
            stress: config.stress,
            objects,
            mapping,
        };
        Ok((arena, ranges))
    }

    /// A space that starts on small pages.
    pub(crate) fn space(&self, range: Range<usize>) -> Space {
        Space::new(&self.mapping, range, HUGE_PAGE_SIZE)
    }

    /// Has a helper fault in the next `bytes` of a space, so that neither the program nor a pause waits for that.
    pub(crate) fn prepare(&self, space: &Space, bytes: usize) {
        if bytes < HUGE_PAGE_SIZE / 2 {
            return;
        }
        let (pages, mapping) = (space.pages_ahead(bytes), Arc::clone(&self.mapping));
        if !pages.is_empty() {
            // A page at a time, since other threads cannot change the address space meanwhile.
            let populate = move |start: usize| mapping.populate(start..pages.end.min(start + HUGE_PAGE_SIZE));
            self.gang.post(Box::new(pages.step_by(HUGE_PAGE_SIZE).map(populate)));
        }
    }

    /// The bytes of handle entries, which count against the maximum.
    pub(crate) fn handle_bytes(&self) -> usize {
        self.handles.lock().used()
    }

    /// Frees or updates every handle entry after a full collection.
    ///
    /// # Safety
    /// The world is stopped.
    pub(crate) unsafe fn sweep_handles(&self, fate: impl FnMut(usize) -> Fate) {
        // SAFETY: no thread holds entries, and those that the pool gives up are free.
        unsafe { self.mapping.release(self.handles.lock().sweep_all(fate)) }
    }

    /// Empties a space whose objects are dead or have moved. Under stress it overwrites them and starts again above
    /// them, so that a stale reference finds no object for as long as possible.
    ///
    /// # Safety
    /// The world is stopped, and nothing in the space is needed.
    pub(crate) unsafe fn empty(&self, space: &Space) {
        let (used, reserved) = (space.used(), space.reserved());
        let rotates = self.stress && used.end - reserved.start < (reserved.len() / 32).min(16 * MB);
        let bottom = if rotates { used.end } else { reserved.start };
        // SAFETY: the caller gives up the contents.
        unsafe {
            self.poison(used);
            space.set_used(bottom..bottom);
        }
    }

    /// Under stress, overwrites freed memory.
    ///
    /// # Safety
    /// Nothing in the range is needed, and it is zeroed before it is used again.
    pub(crate) unsafe fn poison(&self, freed: Range<usize>) {
        if self.stress {
            // SAFETY: the caller gives up the contents.
            unsafe { (freed.start as *mut u8).write_bytes(crate::stress::POISON, freed.len()) };
        }
    }
}
