//! Notifications of collections and of crossed thresholds. They are found during the pause, and are sent from a thread
//! that starts when a program first asks for one.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use gc::{Extent, Pool};
use parking_lot::Mutex;
use runtime::memory::{Collection, cause_name};
use runtime::prelude::*;

use super::beans::{EXTENDED_COLLECTOR, Manager, create, gc_info, method_named, pool_bean, usage};

/// While a listener is this far behind, further events are dropped.
const BACKLOG: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Threshold {
    /// Reports a pool each time that it grows past a size.
    Usage,
    /// Reports a pool after each collection that leaves it above a size.
    Collection,
}

enum Event {
    Collected(Manager, Collection),
    /// The pool at an index is above a threshold, with these figures, or is below it again.
    Crossed(usize, Threshold, Option<Pool>),
}

struct Watch {
    pool: usize,
    kind: Threshold,
    bytes: usize,
    is_above: bool,
}

struct Subscriptions {
    events: SyncSender<Event>,
    /// By extent.
    collections: [bool; 2],
    watches: Vec<Watch>,
}

/// It is never held across a safepoint.
static SUBSCRIPTIONS: Mutex<Option<Subscriptions>> = Mutex::new(None);

impl Subscriptions {
    fn check(&mut self, kind: Threshold, pools: &[Pool], covers: impl Fn(&Pool) -> bool) {
        for watch in self.watches.iter_mut().filter(|watch| watch.kind == kind && covers(&pools[watch.pool])) {
            let above = Some(pools[watch.pool]).filter(|pool| watch.bytes > 0 && pool.used >= watch.bytes);
            let changed = std::mem::replace(&mut watch.is_above, above.is_some()) != watch.is_above;
            if changed || (watch.is_above && kind == Threshold::Collection) {
                let _ = self.events.try_send(Event::Crossed(watch.pool, kind, above));
            }
        }
    }
}

fn collected(collection: &Collection) {
    let extent = collection.report.extent;
    let Some(&manager) = Manager::all().iter().find(|manager| manager.extent == Some(extent)) else { return };
    if let Some(subscriptions) = &mut *SUBSCRIPTIONS.lock() {
        subscriptions.check(Threshold::Usage, &collection.before, |_| true);
        subscriptions.check(Threshold::Usage, &collection.after, |_| true);
        subscriptions.check(Threshold::Collection, &collection.after, |pool| manager.manages(pool));
        if subscriptions.collections[extent as usize] {
            let _ = subscriptions.events.try_send(Event::Collected(manager, collection.clone()));
        }
    }
}

fn subscribe(m: &mut Mutator, change: impl FnOnce(&mut Subscriptions)) -> Result<()> {
    let mut subscriptions = SUBSCRIPTIONS.lock();
    if subscriptions.is_none() {
        let (events, received) = sync_channel(BACKLOG);
        let thread = std::thread::Builder::new().stack_size(vm().options.native_stack_size());
        if thread.spawn(move || crate::jni::run_attached("Notification Thread", |m| serve(m, &received))).is_err() {
            drop(subscriptions);
            return Err(m.throw_new("java/lang/OutOfMemoryError", "unable to create native thread"));
        }
        *subscriptions = Some(Subscriptions { events, collections: [false; 2], watches: Vec::new() });
        vm().memory.observe(collected);
    }
    subscriptions.as_mut().map(change);
    Ok(())
}

pub(super) fn report_collections(m: &mut Mutator, manager: Manager, is_on: bool) -> Result<()> {
    let Some(extent) = manager.extent else { return Ok(()) };
    subscribe(m, |subscriptions| subscriptions.collections[extent as usize] = is_on)
}

/// Sets a threshold of the pool at an index. Zero turns it off.
pub(super) fn set_threshold(m: &mut Mutator, pool: usize, kind: Threshold, bytes: usize) -> Result<()> {
    subscribe(m, |subscriptions| {
        match subscriptions.watches.iter_mut().find(|watch| watch.pool == pool && watch.kind == kind) {
            Some(watch) => watch.bytes = bytes,
            None => subscriptions.watches.push(Watch { pool, kind, bytes, is_above: false }),
        }
        subscriptions.check(Threshold::Usage, &vm().memory.pools(), |_| true);
    })
}

fn serve(m: &mut Mutator, events: &Receiver<Event>) -> Result<()> {
    while let Ok(event) = m.blocked(|| events.recv()) {
        // A listener that throws, or a heap too full for the notification, costs only that one.
        m.scope(|m| deliver(m, event).is_err().then(|| m.take_exception()).map(drop));
    }
    Ok(())
}

fn deliver(m: &mut Mutator, event: Event) -> Result<Value> {
    const SENSOR: &str = "sun/management/Sensor";
    match event {
        Event::Collected(manager, collection) => {
            let bean = manager.bean(m)?.into();
            let builder = create(m, EXTENDED_COLLECTOR, "getGcInfoBuilder", &[bean])?;
            let info = gc_info(m, builder, &collection)?.into();
            let action = if collection.report.extent == Extent::Young { "end of minor GC" } else { "end of major GC" };
            let (name, action) = (m.new_string(manager.name)?.into(), m.new_string(action)?.into());
            let cause = m.new_string(cause_name(collection.report.cause))?.into();
            let now = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
            let notify = method_named(m, EXTENDED_COLLECTOR, "createGCNotification")?;
            m.call(notify, &[bean, now.into(), name, action, cause, info])
        }
        Event::Crossed(index, kind, above) => {
            let pool = pool_bean(m, index)?;
            let name = if kind == Threshold::Usage { "usageSensor" } else { "gcSensor" };
            let field = m.boot_field("sun/management/MemoryPoolImpl", name)?;
            let sensor = m.field(pool, field).into();
            let Some(above) = above else {
                let clear = known_method!(m, SENSOR, "clear", "()V")?;
                return m.call(clear, &[sensor]);
            };
            let trigger = known_method!(m, SENSOR, "trigger", "(ILjava/lang/management/MemoryUsage;)V")?;
            let figures = usage(m, &above)?.into();
            m.call(trigger, &[sensor, Value::Int(1), figures])
        }
    }
}
