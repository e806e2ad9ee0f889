//! What a host chooses when it makes a heap.

use heap::LayoutKind;

/// The collection algorithms. Each is a cargo feature of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CollectorKind {
    /// Copies young objects, and compacts the old ones now and then.
    Generational,
    /// Copies all live objects from one half of the heap to the other.
    Copying,
    /// Slides all live objects to the start of the heap.
    MarkCompact,
    /// Moves nothing, and allocates in the gaps.
    MarkSweep,
}

impl CollectorKind {
    /// Every collector, built in or not.
    pub const ALL: [CollectorKind; 4] =
        [CollectorKind::Generational, CollectorKind::Copying, CollectorKind::MarkCompact, CollectorKind::MarkSweep];

    /// The name of the collector and of its feature.
    pub const fn name(self) -> &'static str {
        match self {
            CollectorKind::Generational => "generational",
            CollectorKind::Copying => "copying",
            CollectorKind::MarkCompact => "mark-compact",
            CollectorKind::MarkSweep => "mark-sweep",
        }
    }

    /// Whether its feature is on.
    pub const fn is_built_in(self) -> bool {
        match self {
            CollectorKind::Generational => cfg!(feature = "generational"),
            CollectorKind::Copying => cfg!(feature = "copying"),
            CollectorKind::MarkCompact => cfg!(feature = "mark-compact"),
            CollectorKind::MarkSweep => cfg!(feature = "mark-sweep"),
        }
    }
}

impl Default for CollectorKind {
    /// The first of [`CollectorKind::ALL`] that is built in.
    fn default() -> CollectorKind {
        CollectorKind::ALL.into_iter().find(|kind| kind.is_built_in()).unwrap_or(CollectorKind::Generational)
    }
}

/// The settings of a heap. Sizes are in bytes, and `None` leaves the choice to the collector.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The algorithm.
    pub collector: CollectorKind,
    /// How a reference leads to its object.
    pub layout: LayoutKind,
    /// The size below which the heap is not worth a full collection (`-Xms`).
    pub initial: Option<usize>,
    /// The size that the heap never passes (`-Xmx`).
    pub maximum: Option<usize>,
    /// The maximum as a share of the machine's or container's memory, 25 by default (`-XX:MaxRAMPercentage`).
    pub maximum_percentage: Option<f64>,
    /// A fixed size for the young generation (`-Xmn`).
    pub young: Option<usize>,
    /// The threads that share a collection, by default one for each usable processor (`-XX:ParallelGCThreads`).
    pub threads: Option<usize>,
    /// Collects very often, moves what it can, overwrites freed memory and checks the heap.
    pub stress: bool,
}

/// Why a heap could not be made.
#[derive(Debug, thiserror::Error)]
pub enum HeapError {
    /// The collector's feature is off.
    #[error("the {name} collector is not built in: build with the feature gc-{name}", name = .0.name())]
    NotBuiltIn(CollectorKind),
    /// The maximum is more than references can reach.
    #[error("a heap of {} MB is too large for 32-bit references: the limit is {} MB", .requested >> 20, .limit >> 20)]
    TooLarge { requested: usize, limit: usize },
    /// The maximum is below the least that works.
    #[error("Too small maximum heap")]
    TooSmall,
    /// The sizes contradict each other.
    #[error("Initial heap size set to a larger value than the maximum heap size")]
    InitialAboveMaximum,
    /// The system refused the address space.
    #[error("Could not reserve enough space for {} KB object heap: {source}", .bytes >> 10)]
    Reserve { bytes: usize, source: std::io::Error },
}
