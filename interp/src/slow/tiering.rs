//! Tells the compiler what is hot, and moves running frames between kinds of code.

use std::sync::atomic::Ordering::Relaxed;

use runtime::{Mutator, Result, Slot, vm};
use smallvec::SmallVec;

use super::Step;
use crate::code::Code;
use crate::run::Run;
use crate::translate::UNUSED;

/// The most iterations between two questions about a loop that is waiting for its compiled code.
const ITERATIONS_BETWEEN_REPORTS: u32 = 1000;
/// Each time that compiled loop code gives a frame back, it stays on the OS stack beneath. After this many of them the
/// frame stays interpreted.
const MAX_HAND_OVERS: usize = 48;

/// A call has opened its frame, and found a poll raised or the callee's countdown run out.
pub(crate) fn enter(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let code = run.top().code();
    let is_compiled = code.entry() == code.outside();
    if let Some(compiler) = vm().compiler()
        && code
            .take_report(|| if is_compiled { 0 } else { compiler.thresholds(code.method(), code.invocations()).calls })
        && !is_compiled
    {
        compiler.method_is_hot(m, code.method(), code.invocations());
    }
    m.safepoint();
    Ok(Step::Go(code.entry()))
}

/// A loop's header has found a poll raised, or its count at the limit. The limit is zero the first time.
pub(crate) fn loop_header(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    m.safepoint();
    let (frame, instruction) = (run.top(), run.instruction());
    let (code, count, limit) = (frame.code(), instruction.counter(0), instruction.counter(1));
    let Some(compiler) = vm().compiler() else { return Ok(Step::Next) };
    if limit.load(Relaxed) == 0 {
        limit.store(compiler.thresholds(code.method(), code.invocations()).loops.max(1), Relaxed);
    }
    if count.load(Relaxed) < limit.load(Relaxed) {
        return Ok(Step::Next);
    }
    count.store(0, Relaxed);
    if !(2..=ITERATIONS_BETWEEN_REPORTS).contains(&limit.load(Relaxed)) {
        limit.store(ITERATIONS_BETWEEN_REPORTS, Relaxed);
    }

    let method = code.method();
    let hand_overs = run.recent(3 * MAX_HAND_OVERS).filter(|run| run.handed_over.get() == Some(method)).count();
    if instruction.operand(0) != 0 || code.registers.has_subroutines || hand_overs >= MAX_HAND_OVERS {
        return Ok(Step::Next);
    }
    let Some(entry) = compiler.loop_is_hot(m, method, code.bci(run.pc.get()).0) else { return Ok(Step::Next) };
    if !m.has_native_stack() {
        return Ok(Step::Next);
    }
    // The next frame to get here should not have to wait.
    limit.store(1, Relaxed);
    let value = |&register| if register == UNUSED { 0 } else { frame.get(register) };
    let locals: SmallVec<[Slot; 32]> = code.locals().iter().map(value).collect();
    let lock = code.registers.lock().map_or(0, |lock| frame.get(lock) as u32);
    run.pop();
    run.handed_over.set(Some(method));
    // SAFETY: these are the frame's locals and lock at that header, read since the last safepoint.
    let result = unsafe { compiler.enter_loop(m, entry, &locals, lock) };
    run.handed_over.set(None);
    result.map(|value| Step::Return(frame, value))
}

/// Moves a deoptimised frame to its method's usual code, at a loop's header, where the registers of both agree.
pub(crate) fn rejoin(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let frame = run.top();
    let bci = frame.code().bci(run.pc.get());
    let usual = Code::of(m, frame.code().method(), run.engine.style)?;
    frame.set_code(usual);
    Ok(Step::Go(usual.entry_at(bci)))
}
