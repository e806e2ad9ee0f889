//! How full each run-time data area is.

use runtime::StoppedWorld;
use runtime::prelude::*;

use crate::page::Bytes;

pub struct Area {
    pub name: String,
    /// Whether it is a part of the area before it.
    pub is_part: bool,
    pub used: Bytes,
    pub limit: Option<Bytes>,
}

impl Area {
    fn new(name: impl Into<String>, used: usize, limit: Option<usize>) -> Area {
        Area {
            name: name.into(),
            is_part: false,
            used: Bytes(used as u64),
            limit: limit.map(|limit| Bytes(limit as u64)),
        }
    }

    pub fn percent(&self) -> u64 {
        self.limit.map_or(0, |limit| (self.used.0 * 100 / limit.0.max(1)).min(100))
    }
}

/// The library counts direct buffers itself, once it has made one.
fn direct_memory(m: &Mutator) -> Option<usize> {
    let bits = vm().area.boot_loader().find(vm().area.existing_symbol(b"java/nio/Bits")?)?;
    let counter = m.read_root(bits.mirror())?.object(bits.find_field("RESERVED_MEMORY")?.offset())?;
    Some(counter.get::<i64>(counter.class().find_field("value")?.offset()) as usize)
}

pub fn measure(m: &Mutator, world: &StoppedWorld) -> Vec<Area> {
    let (heap, classes) = (vm().heap.usage(), vm().area.usage());
    let mut areas = vec![Area::new("Heap", heap.used, Some(heap.maximum))];
    let pools = heap.pools.iter().filter(|_| heap.pools.len() > 1);
    areas.extend(pools.map(|pool| Area { is_part: true, ..Area::new(pool.name, pool.used, Some(pool.maximum)) }));
    areas.push(Area::new(
        format!("Method area ({} classes)", vm().area.loaded_count() - vm().area.unloaded_count()),
        classes.used,
        classes.maximum,
    ));
    let deepest = world.threads().map(Mutator::java_stack_usage).max();
    areas.extend(deepest.map(|(used, size)| Area::new("Deepest interpreter stack", used, Some(size))));
    let direct_limit = vm().options.max_direct_memory.unwrap_or(heap.maximum);
    areas.push(Area::new("Direct buffers", direct_memory(m).unwrap_or(0), Some(direct_limit)));
    areas
        .extend(crate::system::resident_size().map(|bytes| Area::new("Whole process, resident", bytes as usize, None)));
    areas
}
