//! Work that is kept on disk from one run to the next.
//!
//! An entry is found by a [`Key`], which spells out everything that the entry was made from. The cache can never
//! change a result, and never reports a fault: whatever goes wrong, the work is simply done again.

mod archive;
mod boot_layer;
mod codec;
mod head_start;
mod key;
mod objects;
mod store;

pub use archive::{Archive, Changes, Label, RecordId};
pub use codec::{Decoder, Encoder};
pub(crate) use head_start::HeadStart;
pub use key::Key;
pub use store::{Entry, Store};

/// What a VM does with the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CacheMode {
    /// Reads and writes it.
    #[default]
    On,
    /// Leaves it alone.
    Off,
    /// Empties it, and then leaves it alone.
    Clear,
}

impl CacheMode {
    /// Carries the mode out, and returns the store if it is to be used.
    pub fn open(self) -> Option<Store> {
        let store = Store::default_folder().filter(|_| self != CacheMode::Off).map(Store::new)?;
        if self == CacheMode::Clear {
            store.clear();
        }
        (self == CacheMode::On).then_some(store)
    }
}
