//! How a heap grows, fills up and shrinks.

use heap::{ElementType, LayoutKind};
use rjvm_gc::{Cause, CollectorKind, Config, Heap, HeapError};

use crate::shapes::Kind;
use crate::world::World;
use crate::{MB, combinations};

/// Chains objects of `kind` until there are `most` or the heap is full, and returns how many fit.
fn fill(world: &mut World, kind: Kind, most: usize) -> usize {
    let mut link = || {
        let fits = world.allocate(1, kind);
        if fits {
            world.store(1, 0, 0);
            world.assign(0, Some(1));
        }
        fits
    };
    (0..most).take_while(|_| link()).count()
}

fn drop_everything(world: &mut World) {
    world.assign(0, None);
    world.assign(1, None);
}

#[test]
fn a_full_heap_holds_nearly_its_maximum_and_recovers() {
    for config in combinations(8 * MB) {
        let capacity = if config.collector == CollectorKind::Copying { 4 * MB } else { 8 * MB };
        let entry = if config.layout == LayoutKind::Handle { heap::HANDLE_SIZE } else { 0 };
        let mut world = World::new(&config);
        for length in [2, 40_000, 500] {
            let size = heap::ELEMENTS_OFFSET + length * ElementType::Reference.size() + entry;
            let held = fill(&mut world, Kind::Array(length as u32), usize::MAX) * size;
            assert!((capacity / 10 * 9..=capacity).contains(&held), "{held} bytes of {size} fit in {config:?}");
            drop_everything(&mut world);
        }
    }
}

#[test]
fn a_full_heap_lends_a_few_buffers() {
    for config in combinations(4 * MB) {
        let mut world = World::new(&config);
        fill(&mut world, Kind::Extended, usize::MAX);
        // SAFETY: each buffer is new, and no collection follows.
        let loans = (0..1000).take_while(|_| unsafe { world.heap.lend(&mut heap::Tlab::default()) }).count();
        assert!((3..40).contains(&loans), "{loans} loans in {config:?}");
    }
}

#[test]
fn small_survivors_among_larger_garbage_fill_half_of_the_heap() {
    for config in combinations(16 * MB) {
        let mut world = World::new(&config);
        for _ in 0..(7 * MB) / 432 {
            assert!(world.allocate(2, Kind::Bytes(3000)) && fill(&mut world, Kind::Array(100), 1) == 1, "{config:?}");
        }
    }
}

#[test]
fn an_object_larger_than_the_heap_is_refused_without_growth() {
    for config in combinations(256 * MB) {
        let mut world = World::new(&config);
        assert!(!world.allocate(0, Kind::Bytes(300 << 20)));
        assert!(world.heap.usage().committed <= 16 * MB, "{config:?}");
    }
}

#[test]
fn the_heap_grows_with_its_data_and_shrinks_after_it() {
    for config in combinations(256 * MB) {
        let mut world = World::new(&config);
        assert_eq!(fill(&mut world, Kind::Extended, 80_000), 80_000);
        assert!(world.heap.usage().committed >= 45 * MB);
        drop_everything(&mut world);
        let report = world.collect(Cause::Explicit);
        assert!(report.after < MB && report.committed <= 16 * MB, "{report:?} in {config:?}");
    }
}

#[test]
#[cfg(feature = "generational")]
fn short_lived_objects_need_no_full_collection() {
    let mut world = World::new(&Config { maximum: Some(64 * MB), ..Config::default() });
    (0..200_000).for_each(|_| assert!(world.allocate(0, Kind::Extended)));
    assert!(world.heap.totals(rjvm_gc::Extent::Young).count > 0);
    assert_eq!(world.heap.totals(rjvm_gc::Extent::Full).count, 0);
}

#[test]
fn impossible_sizes_are_refused() {
    let error = |initial, maximum| Heap::new(&Config { initial, maximum: Some(maximum), ..Config::default() }).err();
    assert!(matches!(error(None, 40 << 30), Some(HeapError::TooLarge { limit, .. }) if limit > 20 << 30));
    assert!(matches!(error(None, 1000), Some(HeapError::TooSmall)));
    assert!(matches!(error(Some(20 * MB), 10 * MB), Some(HeapError::InitialAboveMaximum)));
}
