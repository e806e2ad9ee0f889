//! What all threads are doing at one instant: their frames, the locks that they hold and wait for, and deadlocks.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::Duration;

use classfile::Bci;
use runtime::prelude::*;

const SYNCHRONIZER: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";

/// One stack's frames and monitors.
#[derive(Default)]
pub(super) struct Trace {
    pub(super) frames: Vec<Frame>,
    /// Newest first, each with the index of the frame that entered it, if that is known.
    pub(super) monitors: Vec<(Handle, Option<usize>)>,
}

impl Trace {
    /// Reads a stack that is stopped. The handles are `m`'s.
    pub(super) fn of(m: &Mutator, stack: &Mutator) -> Trace {
        let mut frames = Vec::new();
        stack.frames(&mut |frame| {
            frames.push(frame);
            // A handle keeps the class from being unloaded.
            m.root_raw(ObjRef::bits(frame.method.class().mirror().get()));
            ControlFlow::Continue(())
        });
        let mut held: Vec<Handle> = stack.locks.entered().filter_map(|object| m.root_raw(object.raw())).collect();
        held.reverse();
        let mut depths = Vec::new();
        let mut depth = 0;
        for &frame in &frames {
            depths.extend(std::iter::repeat_n(depth, if held.is_empty() { 0 } else { monitors_entered(frame) }));
            depth += usize::from(!frame.method.is_hidden());
        }
        frames.retain(|frame| !frame.method.is_hidden());
        // A thread that waits at a monitor does not hold it, although its newest frame may look as if it did.
        let missing = depths.len().checked_sub(held.len()).filter(|&missing| missing == 0 || !stack.blocker.is_null());
        let monitors = held.into_iter().enumerate().map(|(index, it)| (it, missing.map(|skip| depths[skip + index])));
        Trace { frames, monitors: monitors.collect() }
    }
}

/// How many monitors a frame is inside. Compilers give each `synchronized` block a handler that stores the exception,
/// loads the object and leaves its monitor.
fn monitors_entered(Frame { method, bci }: Frame) -> usize {
    let blocks = method.code().map_or(0, |code| {
        let releases = |handler: Bci| {
            let mut instructions = code.instructions();
            instructions.seek(handler);
            matches!(instructions.nth(2), Some(Ok((_, classfile::Instruction::MonitorExit))))
        };
        let handlers = code.exception_table();
        handlers.filter(|it| it.catch_type.is_none() && it.covers(Bci(bci)) && releases(it.handler)).count()
    });
    blocks + usize::from(method.is_synchronized())
}

/// One platform thread.
pub(super) struct Thread {
    pub(super) object: Handle,
    pub(super) id: i64,
    pub(super) os_id: libc::pid_t,
    pub(super) status: i32,
    pub(super) is_in_native: bool,
    pub(super) trace: Trace,
    /// The object at whose monitor it waits.
    pub(super) monitor: Option<Handle>,
    /// What it gave `LockSupport.park`, if it is parked.
    pub(super) park_blocker: Option<Handle>,
    /// The `Thread` that holds the one or the other.
    pub(super) owner: Option<Handle>,
    pub(super) synchronizers: Vec<Handle>,
    /// How often and how long it has been blocked, and has waited.
    pub(super) stalls: [(u64, Duration); 2],
}

/// What to look at beyond each thread's state.
#[derive(Clone, Copy, Default)]
pub(super) struct Detail {
    pub(super) frames: bool,
    /// Takes a walk over the whole heap.
    pub(super) synchronizers: bool,
}

pub(super) fn take(m: &mut Mutator, detail: Detail) -> Result<Vec<Thread>> {
    const PARKED: i32 = 0x200;
    let id = known_field!(m, "java/lang/Thread", "tid")?;
    let park_blocker = known_field!(m, "java/lang/Thread", "parkBlocker")?;
    let synchronizer = known_class!(m, SYNCHRONIZER)?;
    let exclusive_owner = known_field!(m, SYNCHRONIZER, "exclusiveOwnerThread")?;
    Ok(m.stop_the_world(|m, world| {
        let m = &*m;
        let mut owned: HashMap<u32, Vec<Handle>> = HashMap::new();
        if detail.synchronizers {
            m.for_each_object(world, &mut |object| {
                if let Some(owner) =
                    object.is_instance_of(synchronizer).then(|| object.object(exclusive_owner)).flatten()
                {
                    owned.entry(owner.raw().raw()).or_default().push(m.root(object));
                }
            });
        }
        let holders: HashMap<u32, Option<Ref<'_>>> = world
            .threads()
            .flat_map(|thread| thread.stacks().flat_map(|stack| stack.locks.objects()).map(move |it| (it, thread)))
            .map(|(object, thread)| (object.raw(), m.read_root(&thread.carrier_object)))
            .collect();
        let describe = |thread: &Mutator| {
            let object = m.read_root(&thread.carrier_object).filter(|object| object.is_live_thread())?;
            let status = object.thread_status();
            let monitor = m.read_root(&thread.blocker);
            let park_blocker = object.object(park_blocker).filter(|_| status & PARKED != 0);
            let owner = match monitor {
                Some(monitor) => holders.get(&monitor.raw().raw()).copied().flatten(),
                None => {
                    park_blocker.filter(|it| it.is_instance_of(synchronizer)).and_then(|it| it.object(exclusive_owner))
                }
            };
            Some(Thread {
                object: m.root(object),
                id: object.get(id),
                os_id: thread.os_id,
                status,
                is_in_native: thread.is_in_native() && is_in_foreign_code(thread),
                trace: if detail.frames { Trace::of(m, thread.carrier()) } else { Trace::default() },
                monitor: monitor.map(|it| m.root(it)),
                park_blocker: park_blocker.map(|it| m.root(it)),
                owner: owner.map(|it| m.root(it)),
                synchronizers: owned.remove(&object.raw().raw()).unwrap_or_default(),
                stalls: thread.stalls().each_ref().map(|stalls| (stalls.count(), stalls.time())),
            })
        };
        world.threads().filter_map(describe).collect()
    }))
}

fn is_in_foreign_code(thread: &Mutator) -> bool {
    let mut found = false;
    thread.frames(&mut |Frame { method, .. }| {
        found = method.is_native() && crate::builtin(method).is_none();
        ControlFlow::Break(())
    });
    found
}

/// The cycles of threads that each wait for a lock that the next holds, as indices into `threads`.
pub(super) fn deadlocks(m: &Mutator, threads: &[Thread], monitors_only: bool) -> Vec<Vec<usize>> {
    let key = |thread: Handle| m.get(thread).raw().raw();
    let index: HashMap<u32, usize> = threads.iter().enumerate().map(|(index, it)| (key(it.object), index)).collect();
    let next = |thread: &Thread| {
        let counts = match thread.monitor {
            Some(_) => thread.status == runtime::thread::Status::Blocked as i32,
            None => !monitors_only,
        };
        index.get(&key(thread.owner.filter(|_| counts)?)).copied()
    };
    cycles(&threads.iter().map(next).collect::<Vec<_>>())
}

/// The cycles of a graph in which each node leads to at most one other.
fn cycles(next: &[Option<usize>]) -> Vec<Vec<usize>> {
    let mut seen = vec![false; next.len()];
    let mut found = Vec::new();
    for start in 0..next.len() {
        let walk = std::iter::successors(Some(start), |&node| next[node]);
        let mut path: Vec<usize> = walk.take_while(|&node| !std::mem::replace(&mut seen[node], true)).collect();
        let closing = path.last().and_then(|&last| next[last]);
        if let Some(first) = path.iter().position(|&node| Some(node) == closing) {
            found.push(path.split_off(first));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cycle_leaves_out_the_nodes_that_only_lead_into_it() {
        let next = [Some(1), Some(2), Some(1), Some(2), None, Some(4), Some(6)];
        assert_eq!(super::cycles(&next), [vec![1, 2], vec![6]]);
    }
}
