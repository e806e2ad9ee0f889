//! The thread that compiles.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use runtime::prelude::Mutator;

use crate::Jit;
use crate::compile::{self, Bailout, Request};
use crate::lower::Backend;
use crate::machine::Code;

/// Inlining recurses.
const STACK_SIZE: usize = 16 << 20;

/// Whether the thread has started.
pub fn start(jit: &'static Jit) -> bool {
    let thread = std::thread::Builder::new().name("Compiler".into()).stack_size(STACK_SIZE);
    thread.spawn(move || serve(jit, &mut Mutator::attach())).is_ok()
}

fn serve(jit: &'static Jit, m: &mut Mutator) {
    let mut backend = Backend::new(jit.log.verifies);
    loop {
        m.blocked(|| jit.queued.wait_while(&mut jit.ledger.lock(), |ledger| !ledger.has_work()));
        let Some(request) = jit.ledger.lock().take_hottest() else { continue };
        if let Err(bailout) = compile(jit, m, backend.as_mut(), &request) {
            jit.log.refused(request.unit, bailout);
            jit.ledger.lock().refuse(request.unit, bailout == Bailout::TOO_LARGE);
        }
        jit.compiled.notify_all();
    }
}

fn compile(
    jit: &'static Jit,
    m: &mut Mutator,
    backend: Option<&mut Backend>,
    request: &Request,
) -> Result<(), Bailout> {
    let (unit, started) = (request.unit, Instant::now());
    let backend = backend.ok_or(Bailout("Cranelift does not know this processor"))?;
    if jit.log.is_excluded(unit) {
        return Err(Bailout("it is excluded"));
    }
    let draft = compile::draft(m, jit, request)?;
    let (unloadings, reading) = (jit.unloadings.load(Relaxed), jit.reading_classes.lock());
    let product = m.blocked(|| {
        let _reading = reading;
        compile::finish(jit, backend, unit, draft)
    });
    if jit.unloadings.load(Relaxed) != unloadings {
        jit.ledger.lock().retry(unit);
        return Ok(());
    }
    let code: &Code = Box::leak(Box::new(product?));
    code.extents[0].assign(code);
    jit.log.compiled(code, started.elapsed());
    let mut ledger = jit.ledger.lock();
    ledger.total_time += started.elapsed();
    ledger.publish(code);
    Ok(())
}
