//! The compact form in which a `Throwable` keeps its frames until someone asks for them.
//!
//! A backtrace is a `long[]`: a header, then a method's address and a bytecode offset for each frame. If some of those
//! methods could be unloaded, it is instead an `Object[]` of that array and of mirrors that keep them loaded.

use std::ops::ControlFlow;

use heap::Owner;
use runtime::prelude::*;
use smallvec::SmallVec;

use super::{element, null_message};
use crate::fields::{load, store};
use crate::system::required;

const THROWABLE: &str = "java/lang/Throwable";

/// The most frames that a trace has.
pub(super) fn max_depth() -> usize {
    match vm().options.max_trace_depth {
        None => 1024,
        Some(0) => usize::MAX,
        Some(depth) => depth,
    }
}

/// In the header: the frame that threw is hidden, so the first frame is not it.
const HIDDEN_TOP: u64 = 1;

fn pack(frame: Frame) -> u64 {
    u64::from(frame.bci) << 32 | u64::from(frame.method.address())
}

/// `Throwable.fillInStackTrace`.
pub(super) fn fill_in(m: &mut Mutator, args: Args) -> Result<Value> {
    let throwable = args.this();
    let (class, limit) = (m.get(throwable).class(), max_depth());
    let mut words: SmallVec<[u64; 128]> = smallvec::smallvec![0];
    let mut unloadable = SmallVec::<[ClassRef; 4]>::new();
    let mut making: &[&[u8]] = &[b"fillInStackTrace", b"<init>"];
    m.frames(&mut |frame| {
        let declaring = frame.method.class();
        while let [name, later @ ..] = making {
            if class.is_subtype_of(declaring) && frame.method.name_bytes() == *name {
                return ControlFlow::Continue(());
            }
            making = later;
        }
        if frame.method.is_hidden() {
            if words.len() == 1 {
                words[0] = HIDDEN_TOP;
            }
            return ControlFlow::Continue(());
        }
        let holder = declaring.holder();
        if holder.owner() != Owner::NONE && !unloadable.iter().any(|kept| kept.holder() == holder) {
            unloadable.push(declaring);
        }
        words.push(pack(frame));
        if words.len() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    // With no room for its trace, the exception is still the one to throw.
    let backtrace = allocate(m, &words, &unloadable).inspect_err(|_| m.pending.set(None)).ok();
    store!(m, throwable, THROWABLE, { "backtrace": backtrace, "depth": backtrace.map_or(0, |_| words.len() as i32 - 1) });
    Ok(throwable.into())
}

fn allocate(m: &mut Mutator, words: &[u64], unloadable: &[ClassRef]) -> Result<Handle> {
    let array = m.new_primitive_array(Kind::Long, words.len() as i32)?;
    m.get(array).elements::<u64>().iter().zip(words).for_each(|(element, &word)| element.set(word));
    if unloadable.is_empty() {
        return Ok(array);
    }
    let wrapper = m.new_array(vm().known.object_array, 1 + unloadable.len() as i32)?;
    m.get(wrapper).set_element(0, Some(m.get(array)));
    for (index, class) in (1..).zip(unloadable) {
        m.get(wrapper).set_element(index, m.read_root(class.mirror()));
    }
    Ok(wrapper)
}

/// The frames of a backtrace, and whether the first is the one that threw. They last as long as the backtrace.
fn unpack(m: &Mutator, backtrace: Option<Handle>) -> (Vec<Frame>, bool) {
    let backtrace = backtrace.map(|backtrace| m.get(backtrace));
    let array = backtrace.and_then(|it| if it.class() == vm().known.object_array { it.element(0) } else { Some(it) });
    let Some([header, words @ ..]) = array.map(|array| array.elements::<u64>()) else { return (Vec::new(), false) };
    // SAFETY: only `fill_in` makes backtraces, which reflection cannot reach, and each keeps its methods loaded.
    let frame = |word: u64| Frame { method: unsafe { Method::from_address(word as u32) }, bci: (word >> 32) as u16 };
    (words.iter().map(|word| frame(word.get())).collect(), header.get() & HIDDEN_TOP == 0)
}

/// `StackTraceElement.initStackTraceElements`, which is given the `Throwable` or, from JDK 19, its backtrace.
pub(super) fn init_elements(m: &mut Mutator, args: Args) -> Result<Value> {
    let elements = required(m, args, 0)?;
    let backtrace = match args.object(1) {
        Some(it) if m.get(it).is_instance_of(vm().known.throwable) => load!(m, it, THROWABLE, "backtrace"),
        backtrace => backtrace,
    };
    for (index, frame) in (0..m.get(elements).length()).zip(unpack(m, backtrace).0) {
        m.scope(|m| {
            let element = m.get(elements).element(index).map(|element| m.root(element));
            let element = element.ok_or_else(|| m.throw_null_pointer())?;
            element::fill(m, element, frame)
        })?;
    }
    Ok(Value::Void)
}

/// `NullPointerException.getExtendedNPEMessage`.
pub(super) fn null_pointer_message(m: &mut Mutator, args: Args) -> Result<Value> {
    let backtrace = load!(m, args.this(), THROWABLE, "backtrace");
    let (frames, first_threw) = unpack(m, backtrace);
    let message = frames
        .first()
        .filter(|_| first_threw && !vm().options.hides_null_details)
        .and_then(|&frame| null_message::explain(frame));
    message.map(|message| m.new_string(&message)).transpose().map(Value::from)
}
