//! The natives of `java.lang.Thread`, and parking.

use std::sync::atomic::AtomicI64;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use runtime::prelude::*;

use super::{NOTHING, array_of, required};

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        // Linux gives an ordinary user no way to honour priorities, and only Windows has an interrupt event.
        "registerNatives" | "setPriority0" | "clearInterruptEvent" | "ensureMaterializedForStackWalk" => NOTHING,
        "currentThread" => |m, _| Ok(m.current_thread().into()),
        "currentCarrierThread" => |m, _| Ok(m.root_raw(ObjRef::bits(m.carrier_object.get())).into()),
        "setCurrentThread" => |m, args| {
            m.thread_object.set(raw(m, args.object(1)));
            Ok(Value::Void)
        },
        "start0" => start,
        "isAlive" => |m, args| Ok(m.get(args.this()).is_live_thread().into()),
        "yield" | "yield0" => |m, _| {
            m.blocked(std::thread::yield_now);
            m.check_stop().map(Value::from)
        },
        "sleep" => |m, args| sleep(m, args, Duration::from_millis),
        "sleep0" | "sleepNanos0" => |m, args| sleep(m, args, Duration::from_nanos),
        "interrupt0" => |m, args| {
            m.interrupt(m.get(args.this()));
            Ok(Value::Void)
        },
        "holdsLock" => |m, args| required(m, args, 0).map(|object| m.holds_lock(m.get(object)).into()),
        "getThreads" | "getAllThreads" => all_threads,
        "setNativeName" => set_native_name,
        "stop0" => |m, args| {
            let throwable = required(m, args, 1)?;
            m.stop_thread(m.get(args.this()), m.get(throwable));
            m.check_stop().map(Value::from)
        },
        // No thread is ever suspended.
        "resume0" => NOTHING,
        "suspend0" => {
            |m, _| Err(m.throw_new("java/lang/UnsupportedOperationException", "rjvm cannot suspend a thread"))
        }
        "scopedValueCache" => |m, _| Ok(m.root_raw(ObjRef::bits(m.scoped_value_cache.get())).into()),
        "setScopedValueCache" => |m, args| {
            m.scoped_value_cache.set(raw(m, args.object(0)));
            Ok(Value::Void)
        },
        // The library asks for the bindings on the stack only after the VM has dropped a thread's, and this one never does.
        "findScopedValueBindings" => |_, _| Ok(Value::NULL),
        "getNextThreadIdOffset" => |_, _| {
            // The library gives the main thread an id below this.
            static NEXT_ID: AtomicI64 = AtomicI64::new(4);
            Ok(Value::Long(NEXT_ID.as_ptr() as i64))
        },
        _ => return None,
    })
}

fn raw(m: &Mutator, handle: Option<Handle>) -> Option<ObjRef> {
    handle.map(|handle| m.get(handle).raw())
}

fn is_current(m: &Mutator, thread: Handle) -> bool {
    m.carrier_object.get() == Some(m.get(thread).raw())
}

fn start(m: &mut Mutator, args: Args) -> Result<Value> {
    let stack_size = m.get(args.this()).thread_fields().map_or(0, |fields| {
        let field = std::iter::successors(Some(fields.class()), |class| class.superclass())
            .filter(|class| class.loader().is_boot())
            .find_map(|class| class.find_field("stackSize"));
        field.map_or(0, |field| fields.get::<i64>(field.offset()))
    });
    m.start_thread(args.this(), stack_size.max(0) as usize).map(Value::from)
}

fn sleep(m: &mut Mutator, args: Args, unit: fn(u64) -> Duration) -> Result<Value> {
    match u64::try_from(args.long(0)) {
        Ok(time) => m.sleep(unit(time)).map(Value::from),
        Err(_) => Err(m.throw_new("java/lang/IllegalArgumentException", "timeout value is negative")),
    }
}

pub(crate) fn all_threads(m: &mut Mutator, _: Args) -> Result<Value> {
    let threads = m.all_threads();
    array_of(m, vm().known.thread, &threads, |_, &thread| Ok(thread)).map(Value::from)
}

/// Only a thread can name itself. The main thread keeps its name, which is also that of the process.
fn set_native_name(m: &mut Mutator, args: Args) -> Result<Value> {
    if is_current(m, args.this()) && m.os_id as u32 != std::process::id() {
        let name = required(m, args, 1).map(|name| m.get(name).to_rust_string())? + "\0";
        // SAFETY: the name ends with a NUL; the kernel takes as much of it as fits.
        unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    }
    Ok(Value::Void)
}

/// `Unsafe.park`: until a time in milliseconds after the epoch, or for some nanoseconds, where 0 is for ever.
pub(super) fn park(m: &mut Mutator, args: Args) -> Result<Value> {
    let (is_absolute, time) = (args.boolean(1), args.long(2));
    let timeout = if is_absolute {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Some(Duration::from_millis(time.max(0) as u64).saturating_sub(now))
    } else {
        (time != 0).then(|| Duration::from_nanos(time.max(0) as u64))
    };
    m.park(timeout);
    m.check_stop().map(Value::from)
}

pub(super) fn unpark(m: &mut Mutator, args: Args) -> Result<Value> {
    if let Some(thread) =
        args.object(1).map(|thread| m.get(thread)).filter(|thread| thread.is_instance_of(vm().known.thread))
    {
        m.unpark(thread);
    }
    Ok(Value::Void)
}
