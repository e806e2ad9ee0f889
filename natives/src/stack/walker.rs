//! `StackWalker`. A walk copies the thread's frames, then hands them to the library in batches.

use std::cell::Cell;
use std::ops::ControlFlow;

use runtime::prelude::*;

use super::element;
use crate::fields::{instance, load, store};
use crate::invoke;
use crate::system::required;

const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";
const FRAME_INFO: &str = "java/lang/StackFrameInfo";
/// From JDK 22, the superclass of `StackFrameInfo`.
const CLASS_INFO: &str = "java/lang/ClassFrameInfo";
const RESOLVED_METHOD: &str = "java/lang/invoke/ResolvedMethodName";

const CLASSES_ONLY: i32 = 0x2;
const GET_CALLER_CLASS: i32 = 0x4;
const SHOW_HIDDEN_FRAMES: i32 = 0x20;
const LIVE_FRAMES: i32 = 0x100;

/// A walk in progress. The library holds its address as the *anchor*.
struct Walk {
    mode: i32,
    frames: Vec<Frame>,
    next: Cell<usize>,
}

/// Up to JDK 21 the mode is a `long` and batches are given by their length; later, by the end of their buffer.
pub(super) fn builtin(name: &str, descriptor: &str) -> Option<Builtin> {
    Some(match (name, descriptor.starts_with("(J")) {
        ("callStackWalk", true) if descriptor.contains("Continuation") => |m, args| start(m, args, 5, true),
        ("callStackWalk", true) => |m, args| start(m, args, 3, true),
        ("callStackWalk", false) => |m, args| start(m, args, 5, false),
        ("fetchStackFrames", true) => {
            |m, args| resume(m, args, 5, args.int(4), args.int(3)).map(|count| (args.int(4) + count).into())
        }
        ("fetchStackFrames", false) => {
            |m, args| resume(m, args, 6, args.int(5), args.int(4) - args.int(5)).map(Value::from)
        }
        _ => return None,
    })
}

/// `callStackWalk`. From the argument `batch` on it has a size, a start index and a buffer.
fn start(m: &mut Mutator, args: Args, batch: usize, size_is_length: bool) -> Result<Value> {
    let (mode, skip, size, first) = (args.int(1), args.int(2), args.int(batch), args.int(batch + 1));
    if mode & LIVE_FRAMES != 0 {
        return Err(m.throw_new("java/lang/UnsupportedOperationException", "rjvm cannot show the locals of frames"));
    }
    let (walker, entry) = (known_class!(m, WALKER)?, known_class!(m, "java/lang/StackWalker")?);
    let shows_hidden = mode & (SHOW_HIDDEN_FRAMES | GET_CALLER_CLASS) == SHOW_HIDDEN_FRAMES;
    let (mut frames, mut in_walker) = (Vec::with_capacity(64), true);
    let mut visit = |frame: Frame| {
        let class = frame.method.class();
        in_walker = in_walker && (class == entry || class.is_subtype_of(walker));
        if !in_walker && (shows_hidden || !frame.method.is_hidden()) {
            frames.push(frame);
        }
        ControlFlow::Continue(())
    };
    // From JDK 19 the argument before the batch can name a parked continuation.
    match (batch == 5).then(|| args.object(4)).flatten() {
        Some(continuation) => m.continuation_frames(continuation, &mut visit)?,
        None => m.frames(&mut visit),
    }
    let walk = Walk { mode, frames, next: Cell::new(skip.max(0) as usize) };
    let buffer = required(m, args, batch + 2)?;
    let count = walk.fill(m, buffer, first, if size_is_length { size } else { size - first })?;
    let consume = known_method!(m, WALKER, "doStackWalk", "(JIIII)Ljava/lang/Object;")?;
    let (anchor, size) =
        (std::ptr::from_ref(&walk).expose_provenance() as i64, if size_is_length { size } else { count });
    m.call(
        consume,
        &[args.this().into(), anchor.into(), skip.into(), size.into(), first.into(), (first + count).into()],
    )
}

/// `fetchStackFrames`.
fn resume(m: &mut Mutator, args: Args, buffer: usize, first: i32, room: i32) -> Result<i32> {
    let buffer = required(m, args, buffer)?;
    // SAFETY: the library passes the anchor that `start` gave it, and only on that thread before `start` returns.
    let walk = unsafe { &*std::ptr::with_exposed_provenance::<Walk>(args.long(2) as usize) };
    walk.fill(m, buffer, first, room)
}

impl Walk {
    /// Describes up to `room` more frames in `buffer`, and returns how many.
    fn fill(&self, m: &mut Mutator, buffer: Handle, first: i32, room: i32) -> Result<i32> {
        let end = first.saturating_add(room).min(m.get(buffer).length());
        let holds_classes = m.get(buffer).class().component() == Some(vm().known.class);
        let mut count = 0;
        for (index, &frame) in (first..end).zip(self.frames.iter().skip(self.next.get())) {
            if self.mode & GET_CALLER_CLASS != 0 && self.next.get() == 0 && frame.method.is_caller_sensitive() {
                let message =
                    format!("StackWalker::getCallerClass called from @CallerSensitive '{}' method", frame.method);
                return Err(m.throw_new("java/lang/UnsupportedOperationException", message));
            }
            if holds_classes {
                m.get(buffer).set_element(index, m.read_root(frame.method.class().mirror()));
            } else {
                m.scope(|m| {
                    let info = m.get(buffer).element(index).map(|info| m.root(info));
                    let info = info.ok_or_else(|| m.throw_null_pointer())?;
                    self.describe(m, info, frame)
                })?;
            }
            self.next.set(self.next.get() + 1);
            count += 1;
        }
        Ok(count)
    }

    fn describe(&self, m: &mut Mutator, info: Handle, Frame { method, bci }: Frame) -> Result<()> {
        if !has_class_info(m, info) {
            let member = load!(m, info, FRAME_INFO, "memberName").ok_or_else(|| m.throw_null_pointer())?;
            store!(m, info, FRAME_INFO, { "bci": i32::from(bci) });
            return invoke::set_declared_method(m, member, method);
        }
        let mut identity = m.mirror(method.class())?;
        if self.mode & CLASSES_ONLY == 0 {
            identity = instance!(m, RESOLVED_METHOD, { "vmholder": identity, "vm_target": method.address() as i32 });
            store!(m, info, FRAME_INFO, { "bci": i32::from(bci) });
        }
        let flags = load!(m, info, CLASS_INFO, "flags" as i32) | invoke::frame_flags(method);
        store!(m, info, CLASS_INFO, { "classOrMemberName": identity, "flags": flags });
        Ok(())
    }
}

fn has_class_info(m: &Mutator, info: Handle) -> bool {
    m.get(info).class().ancestry().any(|class| class.name() == CLASS_INFO)
}

/// The frame that a `StackFrameInfo` describes.
fn frame_of(m: &mut Mutator, info: Handle) -> Result<Frame> {
    let method = if has_class_info(m, info) {
        let resolved = load!(m, info, CLASS_INFO, "classOrMemberName").ok_or_else(|| m.throw_null_pointer())?;
        let address = load!(m, resolved, RESOLVED_METHOD, "vm_target" as u32);
        // SAFETY: `describe` stored a method's address, beside the mirror that keeps it loaded.
        unsafe { Method::from_address(address) }
    } else {
        let member = load!(m, info, FRAME_INFO, "memberName").ok_or_else(|| m.throw_null_pointer())?;
        invoke::method_of(m, member)?
    };
    Ok(Frame { method, bci: load!(m, info, FRAME_INFO, "bci" as i32) as u16 })
}

/// `StackTraceElement.initStackTraceElement`.
pub(super) fn init_element(m: &mut Mutator, args: Args) -> Result<Value> {
    let (element, info) = (required(m, args, 0)?, required(m, args, 1)?);
    let frame = frame_of(m, info)?;
    element::fill(m, element, frame).map(Value::from)
}

/// `StackFrameInfo.expandStackFrameInfo`.
pub(super) fn expand_frame(m: &mut Mutator, args: Args) -> Result<Value> {
    let info = args.this();
    let method = frame_of(m, info)?.method;
    store!(m, info, FRAME_INFO, { "name": m.intern_modified_utf8(method.name_bytes())? });
    if load!(m, info, FRAME_INFO, "type").is_none() {
        store!(m, info, FRAME_INFO, { "type": m.new_string_modified_utf8(method.descriptor_bytes())? });
    }
    Ok(Value::Void)
}
