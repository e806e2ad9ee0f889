//! The one bean of each pool and manager, and the objects that carry their figures.
//!
//! The names are those of HotSpot's Serial collector, by which monitoring libraries tell the generations apart.

use std::sync::OnceLock;

use gc::{CollectorKind, Extent, Pool};
use runtime::memory::{Collection, METASPACE};
use runtime::prelude::*;

use crate::system::array_of;

const HELPER: &str = "sun/management/ManagementFactoryHelper";
pub(super) const EXTENDED_COLLECTOR: &str = "com/sun/management/internal/GarbageCollectorExtImpl";
const USAGE: &str = "java/lang/management/MemoryUsage";

/// A collector of one extent, or the method area's manager.
#[derive(Clone, Copy)]
pub(super) struct Manager {
    pub(super) name: &'static str,
    pub(super) extent: Option<Extent>,
}

impl Manager {
    pub(super) fn all() -> &'static [Manager] {
        const AREA: Manager = Manager { name: "Metaspace Manager", extent: None };
        const COMPACTING: Manager = Manager { name: "MarkSweepCompact", extent: Some(Extent::Full) };
        match vm().heap.collector() {
            CollectorKind::Generational => &[AREA, Manager { name: "Copy", extent: Some(Extent::Young) }, COMPACTING],
            CollectorKind::Copying => &[AREA, Manager { name: "SemiSpace", extent: Some(Extent::Full) }],
            CollectorKind::MarkCompact => &[AREA, COMPACTING],
            CollectorKind::MarkSweep => &[AREA, Manager { name: "MarkSweep", extent: Some(Extent::Full) }],
        }
    }

    pub(super) fn of(m: &mut Mutator, bean: Handle) -> Result<Manager> {
        let field = known_field!(m, "sun/management/MemoryManagerImpl", "name")?;
        index_by_name(m, bean, field, Manager::all().iter().map(|it| it.name)).map(|index| Manager::all()[index])
    }

    pub(super) fn manages(&self, pool: &Pool) -> bool {
        match self.extent {
            None => pool.name == METASPACE,
            Some(Extent::Young) => is_young(pool),
            Some(Extent::Full) => pool.name != METASPACE,
        }
    }

    pub(super) fn bean(&self, m: &mut Mutator) -> Result<Handle> {
        static BEANS: [OnceLock<Global>; 3] = [const { OnceLock::new() }; 3];
        single(m, &BEANS[self.extent.map_or(2, |extent| extent as usize)], |m| {
            let name = m.new_string(self.name)?.into();
            if self.extent.is_none() {
                return create(m, HELPER, "createMemoryManager", &[name]);
            }
            // The module `jdk.management` may have been left out.
            let (area, args) = (vm().area, [name, Value::NULL]);
            let extended = m.find_class(area.boot_loader(), area.intern(EXTENDED_COLLECTOR.as_bytes()))?;
            create(m, extended.map_or(HELPER, |_| EXTENDED_COLLECTOR), "createGarbageCollector", &args)
        })
    }
}

fn is_young(pool: &Pool) -> bool {
    matches!(pool.name, "Eden Space" | "Survivor Space")
}

fn index_by_name<'a>(
    m: &mut Mutator,
    bean: Handle,
    field: u32,
    mut names: impl Iterator<Item = &'a str>,
) -> Result<usize> {
    let name = m.get(bean).object(field).map(Ref::to_rust_string).unwrap_or_default();
    names.position(|it| it == name).ok_or_else(|| m.throw_new("java/lang/IllegalArgumentException", name))
}

/// A pool bean's place among [`runtime::memory::Memory::pools`].
pub(super) fn pool_index(m: &mut Mutator, bean: Handle) -> Result<usize> {
    let field = known_field!(m, "sun/management/MemoryPoolImpl", "name")?;
    index_by_name(m, bean, field, vm().memory.pools().iter().map(|pool| pool.name))
}

/// The object in `cell`, made first if need be. Threads that race each make one, and all use the first.
fn single(
    m: &mut Mutator,
    cell: &'static OnceLock<Global>,
    make: impl FnOnce(&mut Mutator) -> Result<Handle>,
) -> Result<Handle> {
    if let Some(bean) = cell.get() {
        return Ok(bean.handle());
    }
    let bean = make(m)?;
    Ok(cell.get_or_init(|| Global::new(m.get(bean))).handle())
}

/// The only method of this name that `class` declares.
pub(super) fn method_named(m: &mut Mutator, class: &str, name: &str) -> Result<MethodRef> {
    let class = m.boot_class(class)?;
    m.initialize(class)?;
    let method = class.methods().iter().find(|method| method.name() == name);
    method.ok_or_else(|| m.throw_new("java/lang/NoSuchMethodError", name))
}

/// Calls one of the library's factories.
pub(super) fn create(m: &mut Mutator, class: &str, factory: &str, args: &[Value]) -> Result<Handle> {
    let factory = method_named(m, class, factory)?;
    m.call(factory, args)?.object().ok_or_else(|| m.throw_null_pointer())
}

pub(super) fn pool_bean(m: &mut Mutator, index: usize) -> Result<Handle> {
    static BEANS: [OnceLock<Global>; 4] = [const { OnceLock::new() }; 4];
    single(m, &BEANS[index], |m| {
        let pool = vm().memory.pools()[index];
        let (name, is_heap) = (m.new_string(pool.name)?, pool.name != METASPACE);
        let threshold = |is_supported| Value::Long(if is_supported { 0 } else { -1 });
        let args = [name.into(), is_heap.into(), threshold(!is_young(&pool)), threshold(is_heap)];
        create(m, HELPER, "createMemoryPool", &args)
    })
}

pub(super) fn pool_beans(m: &mut Mutator, wanted: impl Fn(&Pool) -> bool) -> Result<Value> {
    let pools = vm().memory.pools();
    let indices: Vec<_> = (0..pools.len()).filter(|&index| wanted(&pools[index])).collect();
    let class = known_class!(m, "java/lang/management/MemoryPoolMXBean")?;
    array_of(m, class, &indices, |m, &index| pool_bean(m, index)).map(Value::from)
}

pub(super) fn manager_beans(m: &mut Mutator, wanted: impl Fn(&Manager) -> bool) -> Result<Value> {
    let managers: Vec<_> = Manager::all().iter().copied().filter(wanted).collect();
    let class = known_class!(m, "java/lang/management/MemoryManagerMXBean")?;
    array_of(m, class, &managers, |m, manager| manager.bean(m)).map(Value::from)
}

/// A `MemoryUsage`. No pool has a size of its own to start with, and a maximum of `usize::MAX` becomes -1, for none.
pub(super) fn usage(m: &mut Mutator, pool: &Pool) -> Result<Handle> {
    let initial = if pool.name == "heap" { vm().options.heap.initial.unwrap_or(0).min(pool.maximum) } else { 0 };
    let class = known_class!(m, USAGE)?;
    m.construct(class, "(JJJJ)V", &[initial, pool.used, pool.committed, pool.maximum].map(|it| Value::Long(it as i64)))
}

pub(super) fn gc_info(m: &mut Mutator, builder: Handle, collection: &Collection) -> Result<Handle> {
    const CONSTRUCTOR: &str = "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
                               [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    let class = known_class!(m, USAGE)?;
    let before = array_of(m, class, &collection.before, usage)?;
    let after = array_of(m, class, &collection.after, usage)?;
    let extras = m.new_object_array(vm().known.object, 0)?;
    let [start, end] = [collection.end.saturating_sub(collection.report.duration), collection.end];
    let [count, start, end] = [collection.count as i64, start.as_millis() as i64, end.as_millis() as i64];
    let args = [builder.into(), count.into(), start.into(), end.into(), before.into(), after.into(), extras.into()];
    let class = known_class!(m, "com/sun/management/GcInfo")?;
    m.construct(class, CONSTRUCTOR, &args)
}
