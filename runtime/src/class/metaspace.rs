//! When to unload classes to make room for another.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use heap::Owner;
use loader::{DefineOptions, ErrorKind, LoaderRef, Parsed, Source};

use crate::{Mutator, Result, vm};

/// How much the method area grows between two collections for its sake, unless it is larger than this already.
const GROWTH: usize = 24 << 20;

/// The size of the method area at which to look for dead loaders. A program that only makes and drops classes may
/// never fill the heap.
static NEXT_COLLECTION: AtomicUsize = AtomicUsize::new(GROWTH);

impl Mutator {
    /// Parses a class. If the method area is full, classes are unloaded first, and then those that only soft
    /// references hold.
    pub(super) fn parse_with_room(
        &mut self,
        loader: LoaderRef,
        bytes: &[u8],
        options: DefineOptions,
    ) -> Result<Parsed> {
        let area = vm().area;
        let can_die = loader.owner() != Owner::NONE || options.hidden.is_some_and(|hidden| !hidden.strong);
        if can_die && area.used() > NEXT_COLLECTION.load(Relaxed) {
            // Other threads need not collect too.
            NEXT_COLLECTION.store(area.used() + GROWTH, Relaxed);
            self.collect_classes(false);
            NEXT_COLLECTION.store(area.used() + area.used().max(GROWTH), Relaxed);
        }
        let mut last_resorts = [false, true].into_iter();
        loop {
            match area.parse(loader, Source::Bytes(bytes), options) {
                Err(error) if error.kind == ErrorKind::OutOfMemory => match last_resorts.next() {
                    Some(last_resort) => self.collect_classes(last_resort),
                    None => return Err(self.throw_out_of_memory(&error.message)),
                },
                result => return result.map_err(|error| self.throw_link(error)),
            }
        }
    }
}
