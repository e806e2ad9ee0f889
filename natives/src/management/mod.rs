//! The natives of the management beans, but for those of memory.
//!
//! They are builtins, so `libmanagement` is never loaded. `libmanagement_ext` is, for its figures about the operating
//! system; all that it needs of the VM is the version of the management interface.

mod dump;
mod flags;
mod snapshot;
mod threads;

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) use dump::thread_dump;
use runtime::prelude::*;
use runtime::thread::statistics::TOTALS;

use crate::jni::{self, exports};
use crate::system;

const VM_MANAGEMENT: &str = "sun/management/VMManagementImpl";

pub(crate) fn builtin(class: &str, name: &str, _descriptor: &str) -> Option<Builtin> {
    match class {
        VM_MANAGEMENT => vm_builtin(name),
        "sun/management/ThreadImpl" => threads::builtin(name),
        "jdk/internal/vm/ThreadSnapshot" => Some(dump::library_snapshot),
        "com/sun/management/internal/Flag" => flags::builtin(name),
        "sun/management/ClassLoadingImpl" => Some(|_, args| {
            vm().log.set_verbose("class,load", args.boolean(0));
            Ok(Value::Void)
        }),
        _ => None,
    }
}

fn vm_builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "getVersion0" => |m, _| m.new_string("4.0").map(Value::from),
        "initOptionalSupportFields" => declare_support,
        "getProcessId" => |_, _| Ok(Value::Int(std::process::id() as i32)),
        "getVmArguments0" => system::vm_arguments,
        "getAvailableProcessors" => system::available_processors,
        "getUptime0" => |_, _| Ok(Value::Long(vm().started.elapsed().as_millis() as i64)),
        "getStartupTime" => |_, _| {
            let start = SystemTime::now() - vm().started.elapsed();
            Ok(Value::Long(start.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64))
        },
        "getTotalClassCount" => |_, _| Ok(Value::Long(vm().area.loaded_count() as i64)),
        "getUnloadedClassCount" => |_, _| Ok(Value::Long(vm().area.unloaded_count() as i64)),
        "getVerboseClass" => |_, _| Ok(vm().log.is_on("class,load").into()),
        "getVerboseGC" => |_, _| Ok(vm().log.is_on("gc").into()),
        "getTotalCompileTime" => |m, _| match compile_time() {
            Some(time) => Ok(Value::Long(time.as_millis() as i64)),
            None => Err(unsupported(m, "time its compiler")),
        },
        "getTotalThreadCount" => |_, _| Ok(Value::Long(TOTALS.started.load(Relaxed) as i64)),
        "getLiveThreadCount" => |_, _| Ok(Value::Int(TOTALS.live.load(Relaxed) as i32)),
        "getPeakThreadCount" => |_, _| Ok(Value::Int(TOTALS.peak.load(Relaxed) as i32)),
        "getDaemonThreadCount" => |m, _| {
            let threads = m.all_threads();
            Ok(Value::Int(threads.iter().filter(|&&thread| m.get(thread).is_daemon_thread()).count() as i32))
        },
        "isThreadContentionMonitoringEnabled" => |_, _| Ok(TOTALS.times_stalls.load(Relaxed).into()),
        // Both cost nothing, and the library remembers if a program turns them off.
        "isThreadCpuTimeEnabled" | "isThreadAllocatedMemoryEnabled" => system::TRUE,
        _ => return None,
    })
}

fn compile_time() -> Option<std::time::Duration> {
    vm().compiler()?.total_time()
}

fn unsupported(m: &mut Mutator, action: &str) -> Throw {
    m.throw_new("java/lang/UnsupportedOperationException", format_args!("rjvm cannot {action}"))
}

/// Sets the fields that say which optional parts of the beans work.
fn declare_support(m: &mut Mutator, _: Args) -> Result<Value> {
    let class = m.boot_class(VM_MANAGEMENT)?;
    let mirror = m.mirror(class)?;
    for (name, is_supported) in [
        ("compTimeMonitoringSupport", compile_time().is_some()),
        ("threadContentionMonitoringSupport", true),
        ("currentThreadCpuTimeSupport", true),
        ("otherThreadCpuTimeSupport", true),
        ("objectMonitorUsageSupport", true),
        ("synchronizerUsageSupport", true),
        ("threadAllocatedMemorySupport", true),
        ("gcNotificationSupport", true),
    ] {
        if let Some(field) = class.find_field(name) {
            m.get(mirror).set(field.offset(), u8::from(is_supported));
        }
    }
    Ok(Value::Void)
}

pub(crate) fn exports() -> Vec<(&'static str, *const c_void)> {
    exports! {
        "JNI_OnLoad_management" => crate::libjvm::statically_linked,
        "JVM_GetManagement" => interface,
    }
}

type Entry = extern "C" fn() -> i64;

/// A `JmmInterface`, of which only `GetVersion` works.
extern "C" fn interface() -> &'static [Entry; 64] {
    static TABLE: [Entry; 64] = {
        let mut table = [refuse as Entry; 64];
        table[2] = version;
        table
    };
    &TABLE
}

extern "C" fn version() -> i64 {
    0x2004_0000
}

extern "C" fn refuse() -> i64 {
    // SAFETY: the library calls the interface from native methods.
    unsafe { jni::enter(Mutator::current(), |m| Err(unsupported(m, "do this management operation"))) }
}
