//! `StackTraceElement`s, and the traces of other threads.

use std::ops::ControlFlow;

use runtime::prelude::*;

use super::backtrace::max_depth;
use crate::fields::{instance, load, store};
use crate::reflect;
use crate::system::{array_of, required};

const ELEMENT: &str = "java/lang/StackTraceElement";
const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

/// Makes a `StackTraceElement` describe a frame.
pub(super) fn fill(m: &mut Mutator, element: Handle, Frame { method, bci }: Frame) -> Result<()> {
    let class = method.class();
    let loader_name = match m.root_raw(ObjRef::bits(class.loader().object().get())) {
        Some(loader) => load!(m, loader, "java/lang/ClassLoader", "name"),
        None => None,
    };
    let source = class.file().and_then(|file| file.source_file().ok().flatten());
    let line = if method.is_native() { NATIVE_LINE } else { method.line_number(bci).map_or(UNKNOWN_LINE, i32::from) };
    store!(m, element, ELEMENT, {
        "declaringClassObject": m.mirror(class)?,
        "classLoaderName": loader_name,
        "moduleName": reflect::text(m, class.module().name().map(Symbol::as_bytes))?,
        "moduleVersion": reflect::text(m, class.module().version().map(Symbol::as_bytes))?,
        "declaringClass": reflect::class_name(m, class)?,
        "methodName": m.intern_modified_utf8(method.name_bytes())?,
        "fileName": reflect::text(m, source)?,
        "lineNumber": line,
    });
    Ok(())
}

/// The frames of a stopped thread that a trace shows. Local handles of `m` keep their classes loaded.
fn visible_frames(m: &Mutator, thread: &Mutator) -> Vec<Frame> {
    let mut frames = Vec::new();
    thread.frames(&mut |frame| {
        if !frame.method.is_hidden() {
            m.root_raw(ObjRef::bits(frame.method.class().mirror().get()));
            frames.push(frame);
        }
        if frames.len() < max_depth() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    frames
}

/// A `StackTraceElement[]`.
pub(crate) fn trace_elements(m: &mut Mutator, frames: &[Frame]) -> Result<Handle> {
    let class = known_class!(m, ELEMENT)?;
    array_of(m, class, frames, |m, &frame| {
        let element = instance!(m, ELEMENT, {});
        fill(m, element, frame).map(|()| element)
    })
}

/// `Thread.getStackTrace0`, which is null for a thread that is not alive.
pub(super) fn thread_trace(m: &mut Mutator, args: Args) -> Result<Value> {
    let frames = m.inspect_thread(args.this(), visible_frames);
    frames.map(|frames| trace_elements(m, &frames)).transpose().map(Value::from)
}

/// `Thread.dumpThreads`: the traces of several threads at one moment.
pub(super) fn dump_threads(m: &mut Mutator, args: Args) -> Result<Value> {
    let threads = required(m, args, 0)?;
    let traces: Vec<Option<Vec<Frame>>> = m.stop_the_world(|m, world| {
        let live: foldhash::HashMap<_, _> =
            world.threads().map(|thread| (ObjRef::bits(thread.carrier_object.get()), thread.carrier())).collect();
        let threads = m.get(threads);
        let trace = |index| Some(visible_frames(m, live.get(&threads.element(index)?.raw().raw())?));
        (0..threads.length()).map(trace).collect()
    });
    let class = known_class!(m, "[Ljava/lang/StackTraceElement;")?;
    let result = m.new_object_array(class, traces.len() as i32)?;
    for (index, frames) in (0..).zip(&traces).filter_map(|(index, frames)| Some((index, frames.as_ref()?))) {
        let trace = trace_elements(m, frames)?;
        m.get(result).set_element(index, Some(m.get(trace)));
    }
    Ok(result.into())
}
