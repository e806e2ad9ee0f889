//! Natives that tell the library about the VM and the machine: properties, limits, clocks, optional features.

use std::ffi::c_void;
use std::time::{SystemTime, UNIX_EPOCH};

use runtime::prelude::*;

use super::{FALSE, NOTHING, TRUE, required, string_array};
use crate::jni::{self, exports};

pub(super) fn builtin(class: &str, name: &str) -> Option<Builtin> {
    Some(match (class, name) {
        ("jdk/internal/util/SystemProps$Raw", "vmProperties") => |m, _| {
            let properties = vm().system_properties();
            string_array(m, &properties.iter().flat_map(|(key, value)| [key, value]).collect::<Vec<_>>())
        },

        ("java/lang/Runtime", "availableProcessors") => available_processors,
        ("java/lang/Runtime", "totalMemory") => |_, _| Ok(Value::Long(vm().heap.usage().committed as i64)),
        ("java/lang/Runtime", "maxMemory") => |_, _| Ok(Value::Long(vm().heap.usage().maximum as i64)),
        ("java/lang/Runtime", "freeMemory") => |_, _| {
            let usage = vm().heap.usage();
            Ok(Value::Long(usage.committed.saturating_sub(usage.used) as i64))
        },
        ("java/lang/Runtime", "gc") => |m, _| {
            m.collect_garbage();
            Ok(Value::Void)
        },
        ("java/lang/Shutdown", "beforeHalt") => NOTHING,
        ("java/lang/Shutdown", "halt0") => |m, args| m.halt(args.int(0)),

        ("jdk/internal/misc/VM", "initialize") => NOTHING,
        ("jdk/internal/misc/VM", "getRuntimeArguments") => vm_arguments,
        ("jdk/internal/misc/VM", "getNanoTimeAdjustment") => |_, args| Ok(nanoseconds_since(args.long(0)).into()),
        ("jdk/internal/misc/PreviewFeatures", "isPreviewEnabled") => |_, _| Ok(vm().options.enable_preview.into()),
        ("jdk/internal/vm/VMSupport", "getVMTemporaryDirectory") => |m, _| m.new_string("/tmp").map(Value::from),
        ("jdk/internal/vm/VMSupport", "initAgentProperties") => |_, args| Ok(args.object(0).into()),
        // The vector API runs as plain Java, which has no preferred width.
        ("jdk/internal/vm/vector/VectorSupport", "registerNatives") => |_, _| Ok(Value::Int(0)),
        ("jdk/internal/vm/vector/VectorSupport", "getMaxLaneCount") => |_, _| Ok(Value::Int(-1)),
        ("jdk/internal/vm/vector/VectorSupport", "getCPUFeatures") => |m, _| {
            let features = [
                ("sse2", is_x86_feature_detected!("sse2")),
                ("avx", is_x86_feature_detected!("avx")),
                ("avx2", is_x86_feature_detected!("avx2")),
            ];
            let present: Vec<_> =
                features.into_iter().filter_map(|(name, is_present)| is_present.then_some(name)).collect();
            m.new_string(&present.join(", ")).map(Value::from)
        },
        ("jdk/internal/platform/CgroupMetrics", "isUseContainerSupport") => TRUE,
        ("jdk/internal/platform/CgroupMetrics", "isContainerized0") => |_, _| Ok(is_containerized().into()),
        ("java/util/concurrent/atomic/AtomicLong", "VMSupportsCS8") => TRUE,

        // There is no class-data archive. The runtime hands over a cached boot layer, with its modules defined.
        ("jdk/internal/misc/CDS", "defineArchivedModules") => NOTHING,
        ("jdk/internal/misc/CDS", "initializeFromArchive" | "logLambdaFormInvoker") => NOTHING,
        ("jdk/internal/misc/CDS", "isDumpingClassList0" | "isDumpingArchive0" | "isSharingEnabled0") => FALSE,
        ("jdk/internal/misc/CDS", "needsClassInitBarrier0") => FALSE,
        ("jdk/internal/misc/CDS", "getCDSConfigStatus") => |_, _| Ok(Value::Int(0)),
        ("jdk/internal/misc/CDS", "getRandomSeedForDumping") => |_, _| Ok(Value::Long(0)),

        // Counters work within the process, and are not published to others.
        ("jdk/internal/perf/Perf", "registerNatives" | "detach") => NOTHING,
        ("jdk/internal/perf/Perf", "createLong") => |m, args| counter(m, args.long(4).to_ne_bytes().into()),
        ("jdk/internal/perf/Perf", "createByteArray") => |m, args| {
            let mut bytes = required(m, args, 4).map(|value| m.get(value).bytes().to_vec())?;
            bytes.resize(args.int(5).max(0) as usize, 0);
            counter(m, bytes)
        },
        ("jdk/internal/perf/Perf", "attach" | "attach0") => {
            |m, _| Err(m.throw_new("java/lang/IllegalArgumentException", "rjvm has no shared performance counters"))
        }
        ("jdk/internal/perf/Perf", "highResCounter") => {
            |_, _| Ok(Value::Long(vm().started.elapsed().as_nanos() as i64))
        }
        ("jdk/internal/perf/Perf", "highResFrequency") => |_, _| Ok(Value::Long(1_000_000_000)),
        _ => return None,
    })
}

pub(super) fn exports() -> Vec<(&'static str, *const c_void)> {
    exports! {
        "JVM_ActiveProcessorCount" => processor_count,
        "JVM_MaxObjectInspectionAge" => since_full_collection,
        "JVM_NanoTime" => nano_time,
    }
}

pub(crate) fn vm_arguments(m: &mut Mutator, _: Args) -> Result<Value> {
    string_array(m, &vm().options.vm_arguments)
}

pub(crate) fn available_processors(_: &mut Mutator, _: Args) -> Result<Value> {
    Ok(processor_count().into())
}

/// Takes account of the affinity mask and of a control group's quota.
extern "C" fn processor_count() -> i32 {
    static COUNT: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    let available = || std::thread::available_parallelism().map_or(1, usize::from);
    *COUNT.get_or_init(|| vm().options.processors.unwrap_or_else(available)) as i32
}

/// In milliseconds. RMI asks for a collection when this grows too large.
extern "C" fn since_full_collection() -> i64 {
    let last = vm().memory.last_collection(gc::Extent::Full).map(|last| last.end).unwrap_or_default();
    vm().started.elapsed().saturating_sub(last).as_millis() as i64
}

extern "C" fn nano_time() -> i64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a place for the answer.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut now) };
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

/// The time since `seconds` after the epoch, or -1 if that is more than 2^32 seconds away.
fn nanoseconds_since(seconds: i64) -> i64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    match (now.as_secs() as i64).checked_sub(seconds) {
        Some(difference) if difference.unsigned_abs() < 1 << 32 => {
            difference * 1_000_000_000 + i64::from(now.subsec_nanos())
        }
        _ => -1,
    }
}

/// A container engine mounts the control groups read-only, or sets a limit in them.
fn is_containerized() -> bool {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    read("/proc/self/mounts").lines().any(|mount| mount.contains(" cgroup2 ro,") || mount.contains(" cgroup ro,"))
        || ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/cpu.max"]
            .iter()
            .any(|limit| read(limit).starts_with(char::is_numeric))
}

/// A direct buffer over `bytes`, which are kept for good.
fn counter(m: &mut Mutator, bytes: Vec<u8>) -> Result<Value> {
    let bytes = bytes.leak();
    jni::new_direct_buffer(m, bytes.as_mut_ptr().cast(), bytes.len() as i64).map(Value::from)
}
