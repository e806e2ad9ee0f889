//! The optimising compiler of the rjvm Java virtual machine.
//!
//! The interpreter reports hot methods and loops. A background thread builds an SSA graph from their bytecode and
//! profiles, optimises it, and has Cranelift turn it into machine code. Where a guess turns out wrong, that code hands
//! its frames back to the interpreter.

mod build;
mod cache;
mod compile;
pub mod ir;
mod log;
mod lower;
mod machine;
pub mod passes;
mod policy;
mod query;
mod worker;

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use cache::{Cache, Tape};
use compile::Unit;
use ir::Trap;
use machine::{Code, Guard, Stub};
use parking_lot::{Condvar, Mutex};
use policy::{Cause, Ledger};
use runtime::prelude::*;

const CALLS_BETWEEN_REPORTS: i32 = 20_000;
/// A method that an earlier run compiled is first reported after this many calls, and its loops every so many turns.
const EARLY: Thresholds = Thresholds { calls: 2, loops: 200 };
/// A program that is run again and again repays compiling its lukewarm methods too.
const REPEATED: Thresholds = Thresholds { calls: 300, loops: 4000 };
/// A program that is done after this many requests would gain less than starting the compiler costs.
const REQUESTS_TO_START: u32 = 100;

static JIT: OnceLock<Jit> = OnceLock::new();

/// The compiler for the process's VM, and the code that methods have until they are compiled.
pub fn new(options: &Options) -> (Box<dyn Compiler>, usize) {
    let thresholds = match options.mode {
        Mode::Compiled => Thresholds { calls: 0, loops: 1000 },
        _ if let Some(calls) = options.compile_threshold => Thresholds { calls, loops: calls.saturating_mul(8) },
        _ if options.stress_deopt => Thresholds { calls: 50, loops: 200 },
        _ => Thresholds { calls: 1500, loops: 10_000 },
    };
    let waits = options.waits_for_compiler || options.mode == Mode::Compiled;
    JIT.get_or_init(|| Jit {
        is_testing: waits || options.stress_deopt || options.compile_threshold.is_some(),
        cache: OnceLock::new(),
        log: log::Log::new(options),
        ledger: Mutex::new(Ledger::new()),
        queued: Condvar::new(),
        compiled: Condvar::new(),
        reading_classes: Mutex::new(()),
        unloadings: AtomicU32::new(0),
    });
    (Box::new(Engine { thresholds, waits }), Stub::CallOut.address())
}

fn jit() -> &'static Jit {
    JIT.get().expect("the compiler has been made")
}

/// What the compiler's thread shares with the others.
struct Jit {
    /// Whether the user has said when to compile, which rules out stored code and a late start.
    is_testing: bool,
    cache: OnceLock<Option<Cache>>,
    log: log::Log,
    ledger: Mutex<Ledger>,
    queued: Condvar,
    compiled: Condvar,
    /// Held while a compilation reads the method area without counting as running.
    reading_classes: Mutex<()>,
    /// How often classes have been unloaded. A compilation that overlaps with that is thrown away.
    unloadings: AtomicU32,
}

impl Jit {
    fn cache(&self) -> Option<&Cache> {
        self.cache.get_or_init(|| if self.is_testing { None } else { Cache::open() }).as_ref()
    }

    fn request(&'static self, ledger: &mut Ledger, unit: Unit, cause: Cause) {
        ledger.report(unit);
        if !ledger.has_thread && !self.is_testing && cause == Cause::Hot && ledger.passed_over < REQUESTS_TO_START {
            ledger.passed_over += 1;
            return;
        }
        ledger.has_thread = ledger.has_thread || worker::start(self);
        if ledger.has_thread && ledger.enqueue(unit, cause) {
            self.queued.notify_one();
        }
    }

    /// Lean code has run down its countdown. While it waits, it reports each time that it does so again.
    #[cold]
    fn improve(&'static self, code: &Code) {
        code.countdown.iter().for_each(|countdown| countdown.store(CALLS_BETWEEN_REPORTS, Relaxed));
        self.request(&mut self.ledger.lock(), code.unit, Cause::Improvement);
    }

    /// Asks for a unit that is not hot yet, if its stored code can be used by now.
    fn request_stored(&'static self, ledger: &mut Ledger, unit: Unit) {
        let is_wanted = || ledger.is_pending(unit) || self.cache().is_some_and(|cache| cache.has_ready(unit));
        if ledger.code(unit).is_none() && is_wanted() {
            self.request(ledger, unit, Cause::Stored);
        }
    }

    /// What failed in the run that a tape is from counts as having failed in this one.
    fn has_failed(&self, trap: Trap, tape: &RefCell<Tape>) -> bool {
        let mut ledger = self.ledger.lock();
        let may_assume = tape.borrow_mut().fact(trap.bci, !ledger.failed.contains(&trap));
        if !may_assume {
            ledger.failed.insert(trap);
        }
        !may_assume
    }

    /// A root for `value`, which was read from a constant, and the loader that has it.
    fn root_for(&self, from: &Root, offset: u32, value: ObjRef, owner: LoaderRef) -> (&'static Root, LoaderRef) {
        let (key, roots) = ((from.as_ptr() as usize, offset), &mut self.ledger.lock().roots);
        let known = roots.get(&key).copied().filter(|(root, _)| root.get() == Some(value));
        known.unwrap_or_else(|| *roots.entry(key).insert_entry((owner.new_root(Some(value)), owner)).get())
    }

    fn guard_failed(&self, code: &Code, guard: &Guard) {
        let first = guard.trap.filter(|_| !guard.has_failed.swap(true, Relaxed));
        first.inspect(|&trap| self.log.failed(code.unit, trap));
        let mut ledger = self.ledger.lock();
        ledger.failed.extend(first);
        if ledger.count_failure(code) {
            drop(ledger);
            self.log.discarded(code.unit);
        }
    }
}

struct Engine {
    thresholds: Thresholds,
    /// Whether a thread waits for the code that it asks for.
    waits: bool,
}

impl Compiler for Engine {
    fn thresholds(&self, method: MethodRef, invocations: u32) -> Thresholds {
        match jit().cache().filter(|cache| cache.has_run_before()) {
            Some(cache) if cache.remembers(method) => {
                Thresholds { calls: (invocations / 2).clamp(EARLY.calls, self.thresholds.calls), ..EARLY }
            }
            Some(_) => REPEATED,
            None => self.thresholds,
        }
    }

    unsafe fn stop_at_fault(&self, m: &mut Mutator, address: usize, frame_pointer: usize) -> Option<MethodRef> {
        // SAFETY: the caller's promise is the same.
        unsafe { machine::stop_at_fault(m, address, frame_pointer) }
    }

    fn method_is_hot(&self, m: &mut Mutator, method: MethodRef, invocations: u32) {
        let (jit, unit) = (jit(), Unit { method, loop_bci: None });
        let is_pending = |ledger: &mut Ledger| ledger.is_pending(unit) && ledger.code(unit).is_none();
        let mut ledger = jit.ledger.lock();
        if invocations >= self.thresholds.calls || !jit.cache().is_some_and(|cache| cache.remembers(method)) {
            jit.request(&mut ledger, unit, Cause::Hot);
        } else {
            jit.request_stored(&mut ledger, unit);
        }
        if self.waits && is_pending(&mut ledger) {
            drop(ledger);
            m.blocked(|| jit.compiled.wait_while(&mut jit.ledger.lock(), is_pending));
        }
    }

    fn loop_is_hot(&self, _: &mut Mutator, method: MethodRef, bci: u16) -> Option<LoopEntry> {
        let (jit, unit) = (jit(), Unit { method, loop_bci: Some(bci) });
        let mut ledger = jit.ledger.lock();
        let code = ledger.code(unit);
        if code.is_none() && jit.cache().is_some_and(|cache| cache.remembers(method)) {
            [unit, Unit { method, loop_bci: None }].into_iter().for_each(|unit| jit.request_stored(&mut ledger, unit));
            if ledger.report(unit) < self.thresholds.loops / EARLY.loops {
                return None;
            }
        }
        let wanted = match code {
            // A loop that is entered twice belongs to a method that is worth compiling whole.
            Some(_) => (ledger.report(unit) > 1).then_some(Unit { method, loop_bci: None }),
            None => Some(ledger.choose_for_loop(unit)),
        };
        wanted.into_iter().for_each(|wanted| jit.request(&mut ledger, wanted, Cause::Hot));
        code.map(|code| LoopEntry(std::ptr::from_ref(code).cast()))
    }

    unsafe fn enter(&self, m: &mut Mutator, method: MethodRef, args: *const Slot) -> Result<Slot> {
        // SAFETY: the caller passes the method's arguments, which its entry takes whether it is compiled or not.
        unsafe {
            for index in 0..method.argument_kinds().len() {
                // Being volatile keeps these few moves from becoming a call of `memcpy`.
                m.scratch[index] = args.add(index).read_volatile();
            }
            machine::run(m, method, method.slots.entry.load(Acquire))
        }
    }

    unsafe fn enter_loop(&self, m: &mut Mutator, entry: LoopEntry, locals: &[Slot], lock: u32) -> Result<Slot> {
        // SAFETY: `loop_is_hot` gave this code, with no safepoint since.
        let code = unsafe { &*entry.0.cast::<Code>() };
        let args = code.locals.iter().map(|&local| locals[usize::from(local)]).chain([lock.into()]);
        m.scratch.iter_mut().zip(args).for_each(|(entry, arg)| *entry = arg);
        // SAFETY: those are its arguments.
        unsafe { machine::run(m, code.unit.method, code.start) }
    }

    fn class_defined(&self, class: ClassRef) {
        jit().cache().inspect(|cache| cache.class_defined(class));
    }

    fn exiting(&self) {
        jit().cache().inspect(|cache| cache.save());
    }

    fn total_time(&self) -> Option<Duration> {
        Some(jit().ledger.lock().total_time)
    }

    fn holders(&self, activation: &Activation, visit: &mut dyn FnMut(LoaderRef)) {
        machine::codes_in(activation).flat_map(|code| &code.holders).for_each(|&holder| visit(holder));
    }

    fn unload(&self, dead: &[LoaderRef]) {
        let jit = jit();
        let _no_reader = jit.reading_classes.lock();
        jit.unloadings.fetch_add(1, Relaxed);
        let dead: foldhash::HashSet<usize> = dead.iter().map(|&loader| std::ptr::from_ref(loader).addr()).collect();
        let is_dead = |holder: LoaderRef| dead.contains(&std::ptr::from_ref(holder).addr());
        jit.cache().inspect(|cache| cache.forget(is_dead));
        let doomed = jit.ledger.lock().forget(is_dead);
        // SAFETY: the worker leaked these boxes. Had one's code been on a stack, its holders would have been alive, and
        // nothing else leads to it any more.
        doomed.into_iter().for_each(|code| drop(unsafe { Box::from_raw(std::ptr::from_ref(code).cast_mut()) }));
    }
}
