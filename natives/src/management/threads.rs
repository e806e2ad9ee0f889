//! The natives of the `ThreadMXBean`.

use std::sync::atomic::Ordering::Relaxed;

use runtime::prelude::*;
use runtime::thread::statistics::TOTALS;

use super::snapshot::{self, Detail, Thread};
use crate::system::{self, NOTHING, array_of, required};

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "getThreads" => system::all_threads,
        "getThreadInfo1" => |m, args| {
            let ids = required(m, args, 0).map(|ids| longs(m, ids))?;
            let out = required(m, args, 2)?;
            let threads = snapshot::take(m, Detail { frames: args.int(1) != 0, synchronizers: false })?;
            fill_infos(m, out, &select(&threads, &ids), args.int(1), false).map(|()| Value::Void)
        },
        "dumpThreads0" => |m, args| {
            let threads = snapshot::take(m, Detail { frames: true, synchronizers: args.boolean(2) })?;
            let wanted = args
                .object(0)
                .map_or_else(|| threads.iter().map(Some).collect(), |ids| select(&threads, &longs(m, ids)));
            let class = known_class!(m, INFO)?;
            let out = m.new_object_array(class, wanted.len() as i32)?;
            fill_infos(m, out, &wanted, args.int(3), args.boolean(1)).map(|()| out.into())
        },
        "findMonitorDeadlockedThreads0" => |m, _| deadlocked(m, true),
        "findDeadlockedThreads0" => |m, _| deadlocked(m, false),
        "getThreadTotalCpuTime0" => |m, args| measure_one(m, args, |thread| cpu_time(thread.os_id, ALL_TIME)),
        "getThreadTotalCpuTime1" => |m, args| measure_many(m, args, |thread| cpu_time(thread.os_id, ALL_TIME)),
        "getThreadUserCpuTime0" => |m, args| measure_one(m, args, |thread| cpu_time(thread.os_id, USER_TIME)),
        "getThreadUserCpuTime1" => |m, args| measure_many(m, args, |thread| cpu_time(thread.os_id, USER_TIME)),
        "getThreadAllocatedMemory0" => |m, args| measure_one(m, args, allocated),
        "getThreadAllocatedMemory1" => |m, args| measure_many(m, args, allocated),
        "getTotalThreadAllocatedMemory" => |m, _| {
            Ok(Value::Long(m.stop_the_world(|_, world| {
                world.threads().map(allocated).sum::<i64>() + TOTALS.allocated_by_ended.load(Relaxed) as i64
            })))
        },
        "setThreadCpuTimeEnabled0" | "setThreadAllocatedMemoryEnabled0" => NOTHING,
        "setThreadContentionMonitoringEnabled0" => |_, args| {
            TOTALS.times_stalls.store(args.boolean(0), Relaxed);
            Ok(Value::Void)
        },
        "resetPeakThreadCount0" => |_, _| {
            TOTALS.peak.store(TOTALS.live.load(Relaxed), Relaxed);
            Ok(Value::Void)
        },
        // The library only ever asks this for all threads.
        "resetContentionTimes0" => |m, _| {
            m.stop_the_world(|_, world| {
                world.threads().flat_map(Mutator::stalls).for_each(|stalls| stalls.reset_time())
            });
            Ok(Value::Void)
        },
        _ => return None,
    })
}

const INFO: &str = "java/lang/management/ThreadInfo";

fn longs(m: &Mutator, array: Handle) -> Vec<i64> {
    m.get(array).elements::<i64>().iter().map(|element| element.get()).collect()
}

fn select<'a>(threads: &'a [Thread], ids: &[i64]) -> Vec<Option<&'a Thread>> {
    let by_id: std::collections::HashMap<i64, &Thread> = threads.iter().map(|thread| (thread.id, thread)).collect();
    ids.iter().map(|id| by_id.get(id).copied()).collect()
}

/// A negative `depth` asks for all frames.
fn fill_infos(m: &mut Mutator, out: Handle, threads: &[Option<&Thread>], depth: i32, monitors: bool) -> Result<()> {
    for (index, thread) in (0..m.get(out).length()).zip(threads) {
        if let Some(thread) = thread {
            let depth = usize::try_from(depth).unwrap_or(usize::MAX).min(thread.trace.frames.len());
            m.scope(|m| info(m, thread, depth, monitors).map(|info| m.get(out).set_element(index, Some(m.get(info)))))?;
        }
    }
    Ok(())
}

fn info(m: &mut Mutator, thread: &Thread, depth: usize, with_monitors: bool) -> Result<Handle> {
    const IN_NATIVE: i32 = 0x0040_0000;
    let object = vm().known.object;
    let trace = crate::stack::trace_elements(m, &thread.trace.frames[..depth])?;
    let held =
        thread.trace.monitors.iter().filter(|(_, frame)| with_monitors && frame.is_none_or(|frame| frame < depth));
    let held: Vec<_> = held.collect();
    let monitors = array_of(m, object, &held, |_, (monitor, _)| Ok(*monitor))?;
    let depths = m.new_primitive_array(Kind::Int, held.len() as i32)?;
    for (element, (_, frame)) in m.get(depths).elements::<i32>().iter().zip(&held) {
        element.set(frame.map_or(-1, |frame| frame as i32));
    }
    let synchronizers = array_of(m, object, &thread.synchronizers, |_, &synchronizer| Ok(synchronizer))?;
    let mut arguments = vec![
        thread.object.into(),
        Value::Int(thread.status | if thread.is_in_native { IN_NATIVE } else { 0 }),
        thread.monitor.or(thread.park_blocker).into(),
        thread.owner.into(),
    ];
    for (count, time) in thread.stalls {
        let time = if TOTALS.times_stalls.load(Relaxed) { time.as_millis() as i64 } else { -1 };
        arguments.extend([Value::Long(count as i64), Value::Long(time)]);
    }
    arguments.extend([trace, monitors, depths, synchronizers].map(Value::from));
    let descriptor = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
                      [Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    let class = known_class!(m, INFO)?;
    m.construct(class, descriptor, &arguments)
}

fn deadlocked(m: &mut Mutator, monitors_only: bool) -> Result<Value> {
    let threads = snapshot::take(m, Detail::default())?;
    let stuck = snapshot::deadlocks(m, &threads, monitors_only).concat();
    if stuck.is_empty() {
        return Ok(Value::NULL);
    }
    array_of(m, vm().known.thread, &stuck, |_, &index| Ok(threads[index].object)).map(Value::from)
}

/// Linux's two clocks for one thread.
pub(super) const ALL_TIME: libc::clockid_t = 6;
const USER_TIME: libc::clockid_t = 5;

/// In nanoseconds, or -1 if the thread has gone.
pub(super) fn cpu_time(os_id: libc::pid_t, clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a place for the answer.
    let status = unsafe { libc::clock_gettime(!os_id << 3 | clock, &raw mut time) };
    if status == 0 { time.tv_sec * 1_000_000_000 + time.tv_nsec } else { -1 }
}

fn allocated(thread: &Mutator) -> i64 {
    thread.allocated_bytes() as i64
}

/// A figure for each of the threads with these ids, or -1 where there is none.
fn measure(m: &mut Mutator, ids: &[i64], figure: fn(&Mutator) -> i64) -> Result<Vec<i64>> {
    let id = known_field!(m, "java/lang/Thread", "tid")?;
    Ok(m.stop_the_world(|m, world| {
        let threads = world.threads().filter_map(|it| Some((m.read_root(&it.carrier_object)?.get::<i64>(id), it)));
        let threads: std::collections::HashMap<i64, &Mutator> = threads.collect();
        ids.iter().map(|id| threads.get(id).map_or(-1, |thread| figure(thread))).collect()
    }))
}

/// The id 0 is the calling thread's.
fn measure_one(m: &mut Mutator, args: Args, figure: fn(&Mutator) -> i64) -> Result<Value> {
    Ok(Value::Long(if args.long(0) == 0 { figure(m) } else { measure(m, &[args.long(0)], figure)?[0] }))
}

fn measure_many(m: &mut Mutator, args: Args, figure: fn(&Mutator) -> i64) -> Result<Value> {
    let (ids, out) = (required(m, args, 0)?, required(m, args, 1)?);
    let figures = measure(m, &longs(m, ids), figure)?;
    m.get(out).elements::<i64>().iter().zip(figures).for_each(|(element, figure)| element.set(figure));
    Ok(Value::Void)
}
