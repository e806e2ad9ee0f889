//! The natives of the memory, pool and collector beans, and of heap dumps.

mod beans;
mod notifier;

use std::io;
use std::path::Path;

use gc::Pool;
use runtime::memory::METASPACE;
use runtime::prelude::*;

use self::beans::{Manager, gc_info, manager_beans, pool_beans, pool_index, usage};
use self::notifier::Threshold;
use crate::system::{NOTHING, required};

pub(crate) fn builtin(class: &str, name: &str, _descriptor: &str) -> Option<Builtin> {
    let class = class.strip_prefix("sun/management/").or_else(|| class.strip_prefix("com/sun/management/internal/"))?;
    Some(match (class, name) {
        ("MemoryImpl", "getMemoryPools0") => |m, _| pool_beans(m, |_| true),
        ("MemoryImpl", "getMemoryManagers0") => |m, _| manager_beans(m, |_| true),
        ("MemoryImpl", "getMemoryUsage0") => total_usage,
        ("MemoryImpl", "setVerboseGC") => |_, args| {
            vm().log.set_verbose("gc", args.boolean(1));
            Ok(Value::Void)
        },

        ("MemoryPoolImpl", "getUsage0") => |m, args| {
            let index = pool_index(m, args.this())?;
            usage(m, &vm().memory.pools()[index]).map(Value::from)
        },
        ("MemoryPoolImpl", "getPeakUsage0") => |m, args| peak_usage(m, args, false),
        ("MemoryPoolImpl", "resetPeakUsage0") => |m, args| peak_usage(m, args, true).map(|_| Value::Void),
        ("MemoryPoolImpl", "getCollectionUsage0") => collection_usage,
        ("MemoryPoolImpl", "getMemoryManagers0") => |m, args| {
            let pool = vm().memory.pools()[pool_index(m, args.this())?];
            manager_beans(m, |manager| manager.manages(&pool))
        },
        ("MemoryPoolImpl", "setUsageThreshold0") => |m, args| set_threshold(m, args, Threshold::Usage),
        ("MemoryPoolImpl", "setCollectionThreshold0") => |m, args| set_threshold(m, args, Threshold::Collection),
        // The notifier finds the sensors in the pool's own fields.
        ("MemoryPoolImpl", "setPoolUsageSensor" | "setPoolCollectionSensor") => NOTHING,

        ("MemoryManagerImpl", "getMemoryPools0") => |m, args| {
            let manager = Manager::of(m, args.this())?;
            pool_beans(m, |pool| manager.manages(pool))
        },
        ("GarbageCollectorImpl", "getCollectionCount") => |m, args| Ok(Value::Long(totals(m, args)?.count as i64)),
        ("GarbageCollectorImpl", "getCollectionTime") => {
            |m, args| Ok(Value::Long(totals(m, args)?.time.as_millis() as i64))
        }
        ("GarbageCollectorExtImpl", "setNotificationEnabled") => |m, args| {
            let manager = Manager::of(m, args.this())?;
            notifier::report_collections(m, manager, args.boolean(2)).map(Value::from)
        },
        ("GcInfoBuilder", "getNumGcExtAttributes") => |_, _| Ok(Value::Int(0)),
        ("GcInfoBuilder", "fillGcAttributeInfo") => NOTHING,
        ("GcInfoBuilder", "getLastGcInfo0") => |m, args| {
            let collector = required(m, args, 1)?;
            let last = Manager::of(m, collector)?.extent.and_then(|extent| vm().memory.last_collection(extent));
            last.map(|last| gc_info(m, args.this(), &last)).transpose().map(Value::from)
        },

        ("HotSpotDiagnostic", "dumpHeap0") => dump_heap,
        _ => return None,
    })
}

fn total_usage(m: &mut Mutator, args: Args) -> Result<Value> {
    let pool = match vm().memory.pools().pop() {
        Some(method_area) if !args.boolean(1) => method_area,
        _ => {
            let heap = vm().heap.usage();
            Pool { name: "heap", used: heap.used, committed: heap.committed, maximum: heap.maximum }
        }
    };
    usage(m, &pool).map(Value::from)
}

fn peak_usage(m: &mut Mutator, args: Args, reset: bool) -> Result<Value> {
    let index = pool_index(m, args.this())?;
    usage(m, &vm().memory.peak(index, reset)).map(Value::from)
}

/// What a pool held after the last collection that covered it.
fn collection_usage(m: &mut Mutator, args: Args) -> Result<Value> {
    let index = pool_index(m, args.this())?;
    let pool = vm().memory.pools()[index];
    if pool.name == METASPACE {
        return Ok(Value::NULL);
    }
    let collectors = Manager::all().iter().filter(|manager| manager.manages(&pool));
    let last = collectors.filter_map(|manager| vm().memory.last_collection(manager.extent?)).max_by_key(|it| it.end);
    usage(m, &last.map_or(Pool { used: 0, committed: 0, ..pool }, |last| last.after[index])).map(Value::from)
}

fn set_threshold(m: &mut Mutator, args: Args, kind: Threshold) -> Result<Value> {
    let index = pool_index(m, args.this())?;
    notifier::set_threshold(m, index, kind, args.long(2) as usize).map(Value::from)
}

fn totals(m: &mut Mutator, args: Args) -> Result<gc::Totals> {
    Ok(Manager::of(m, args.this())?.extent.map(|extent| vm().heap.totals(extent)).unwrap_or_default())
}

fn dump_heap(m: &mut Mutator, args: Args) -> Result<Value> {
    let path = required(m, args, 1)?;
    let path = m.get(path).to_rust_string();
    match m.dump_heap(Path::new(&path), args.boolean(2)) {
        Ok(_) => Ok(Value::Void),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Err(m.throw_new("java/io/IOException", "File exists"))
        }
        Err(error) => Err(m.throw_new("java/io/IOException", format_args!("{path}: {error}"))),
    }
}
