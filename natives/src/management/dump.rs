//! Thread dumps: the one that `SIGQUIT` prints, in the shape that tools know from HotSpot, and the library's own.

use std::fmt::Write;

use runtime::prelude::*;
use runtime::thread::Status;

use super::snapshot::{self, Detail, Thread, Trace};
use super::threads::{ALL_TIME, cpu_time};
use crate::fields::{instance, load};
use crate::system::{array_of, required};

pub(crate) fn thread_dump(m: &mut Mutator) -> Result<String> {
    let threads = snapshot::take(m, Detail { frames: true, synchronizers: false })?;
    let mut out = format!("Full thread dump rjvm ({}):\n\n", env!("CARGO_PKG_VERSION"));
    write_dump(&mut out, m, &threads).expect("writing to a string cannot fail");
    Ok(out)
}

fn write_dump(out: &mut String, m: &Mutator, threads: &[Thread]) -> std::fmt::Result {
    let name = |thread: &Thread| {
        m.get(thread.object).object(vm().known.thread_name).map(Ref::to_rust_string).unwrap_or_default()
    };
    // Objects move, so the number that tells them apart is their identity hash.
    let label = |object: Handle| {
        format!("<{:#018x}> (a {})", m.get(object).identity_hash(), m.get(object).class().external_name())
    };
    for thread in threads {
        let (activity, state) = describe(thread.status);
        let daemon = if m.get(thread.object).is_daemon_thread() { " daemon" } else { "" };
        let cpu = cpu_time(thread.os_id, ALL_TIME) as f64 / 1e6;
        writeln!(out, "\"{}\" #{}{daemon} cpu={cpu:.2}ms nid={:#x} {activity}", name(thread), thread.id, thread.os_id)?;
        writeln!(out, "   java.lang.Thread.State: {state}")?;
        for (depth, &frame) in thread.trace.frames.iter().enumerate() {
            writeln!(out, "\tat {}", location(frame))?;
            match (depth, thread.monitor, thread.park_blocker) {
                (0, Some(it), _) if thread.status == Status::Blocked as i32 => {
                    writeln!(out, "\t- waiting to lock {}", label(it))?
                }
                (0, Some(it), _) => writeln!(out, "\t- waiting on {}", label(it))?,
                (0, _, Some(it)) => writeln!(out, "\t- parking to wait for  {}", label(it))?,
                _ => {}
            }
            for &(monitor, _) in thread.trace.monitors.iter().filter(|(_, frame)| frame.unwrap_or(0) == depth) {
                writeln!(out, "\t- locked {}", label(monitor))?;
            }
        }
        writeln!(out)?;
    }
    for cycle in snapshot::deadlocks(m, threads, false) {
        writeln!(out, "Found one Java-level deadlock:\n=============================")?;
        for (&waiter, &holder) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            let (waiter, holder) = (&threads[waiter], &threads[holder]);
            let lock = waiter.monitor.or(waiter.park_blocker).map(label).unwrap_or_default();
            writeln!(
                out,
                "\"{}\":\n  waiting to lock {lock},\n  which is held by \"{}\"\n",
                name(waiter),
                name(holder)
            )?;
        }
    }
    Ok(())
}

fn describe(status: i32) -> (&'static str, &'static str) {
    let descriptions = [
        (Status::Sleeping, "waiting on condition", "TIMED_WAITING (sleeping)"),
        (Status::Waiting, "in Object.wait()", "WAITING (on object monitor)"),
        (Status::TimedWaiting, "in Object.wait()", "TIMED_WAITING (on object monitor)"),
        (Status::Parked, "waiting on condition", "WAITING (parking)"),
        (Status::TimedParked, "waiting on condition", "TIMED_WAITING (parking)"),
        (Status::Blocked, "waiting for monitor entry", "BLOCKED (on object monitor)"),
    ];
    let found = descriptions.into_iter().find(|&(known, ..)| known as i32 == status);
    found.map_or(("runnable", "RUNNABLE"), |(_, activity, state)| (activity, state))
}

fn location(Frame { method, bci }: Frame) -> String {
    let file = method.class().file().and_then(|file| file.source_file().ok()?).map(classfile::mutf8::to_str_lossy);
    let place = match (file, method.line_number(bci)) {
        _ if method.is_native() => "Native Method".into(),
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (Some(file), None) => file.into(),
        (None, _) => "Unknown Source".into(),
    };
    format!("{}.{}({place})", method.class().external_name(), method.name())
}

/// `ThreadSnapshot.create`, behind `HotSpotDiagnosticMXBean.dumpThreads`. It gives null for a thread that has ended.
pub(super) fn library_snapshot(m: &mut Mutator, args: Args) -> Result<Value> {
    const SNAPSHOT: &str = "jdk/internal/vm/ThreadSnapshot";
    const LOCK: &str = "jdk/internal/vm/ThreadSnapshot$ThreadLock";
    let thread = required(m, args, 0)?;
    let mounted =
        m.inspect_thread(thread, |m, stack| (Trace::of(m, stack), m.read_root(&stack.blocker).map(|it| m.root(it))));
    let (elements, monitors, monitor) = match mounted {
        Some((trace, monitor)) => (Some(crate::stack::trace_elements(m, &trace.frames)?), trace.monitors, monitor),
        None => {
            let get = known_method!(m, "java/lang/Thread", "getStackTrace", "()[Ljava/lang/StackTraceElement;")?;
            (m.call_virtual(get, &[thread.into()])?.object(), Vec::new(), None)
        }
    };
    let get_state = known_method!(m, "java/lang/Thread", "getState", "()Ljava/lang/Thread$State;")?;
    let ordinal = known_field!(m, "java/lang/Enum", "ordinal")?;
    let state =
        m.call_virtual(get_state, &[thread.into()])?.object().map_or(0, |state| m.get(state).get::<i32>(ordinal));
    let statuses = [Status::New, Status::Runnable, Status::Blocked, Status::Waiting, Status::TimedWaiting];
    let Some(&status) = statuses.get(state as usize) else { return Ok(Value::NULL) };

    let lock = known_class!(m, LOCK)?;
    let locks = array_of(m, lock, &monitors, |m, &(monitor, frame)| {
        Ok(instance!(m, LOCK, { "depth": frame.unwrap_or(0) as i32, "obj": monitor }))
    })?;
    let (blocker_type, blocker) = match monitor {
        Some(monitor) => (if status == Status::Blocked { 1 } else { 2 }, Some(monitor)),
        None => (0, load!(m, thread, "java/lang/Thread", "parkBlocker")),
    };
    let snapshot = instance!(m, SNAPSHOT, {
        "name": m.field(thread, vm().known.thread_name),
        "threadStatus": status as i32,
        "stackTrace": elements,
        "locks": locks,
        "blockerTypeOrdinal": blocker_type,
        "blockerObject": blocker,
    });
    Ok(snapshot.into())
}
