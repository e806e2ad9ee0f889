//! The natives of `jdk.internal.misc.Unsafe`, apart from single loads, stores and fences, which are intrinsics.
//!
//! `Unsafe` checks its arguments in Java as far as it can. Beyond that, its caller answers for every address.

use std::ffi::c_void;

use runtime::prelude::*;

use super::{NOTHING, required, thread};
use crate::{jni, reflect};

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "registerNatives" => NOTHING,
        "park" => thread::park,
        "unpark" => thread::unpark,
        "throwException" => |m, args| required(m, args, 1).and_then(|throwable| Err(m.throw(throwable))),
        "defineClass0" => define_class,
        "allocateInstance" => |m, args| {
            let class = class(m, args)?;
            jni::allocate_instance(m, class).map(Value::from)
        },
        "shouldBeInitialized0" => |m, args| Ok((!class(m, args)?.is_initialized()).into()),
        "ensureClassInitialized0" => |m, args| class(m, args).and_then(|class| m.initialize(class)).map(Value::from),
        "arrayBaseOffset0" => |m, args| element_size(m, args).map(|_| Value::Int(heap::ELEMENTS_OFFSET as i32)),
        "arrayIndexScale0" => |m, args| element_size(m, args).map(Value::Int),
        "objectFieldOffset0" => |m, args| field(m, args, false).map(offset),
        "objectFieldOffset1" | "knownObjectFieldOffset0" => offset_by_name,
        "staticFieldOffset0" => |m, args| field(m, args, true).map(offset),
        "staticFieldBase0" => |m, args| field(m, args, true).and_then(|field| m.mirror(field.class())).map(Value::from),
        // SAFETY: `malloc` has no preconditions.
        "allocateMemory0" => |_, args| Ok(Value::Long(unsafe { libc::malloc(args.long(1) as usize) } as i64)),
        "reallocateMemory0" => |_, args| {
            // SAFETY: the caller passes an address from `allocateMemory`.
            Ok(Value::Long(unsafe { libc::realloc(args.long(1) as *mut c_void, args.long(2) as usize) } as i64))
        },
        "freeMemory0" => |_, args| {
            // SAFETY: the caller passes an address from `allocateMemory`.
            unsafe { libc::free(args.long(1) as *mut c_void) };
            Ok(Value::Void)
        },
        "setMemory0" => |m, args| {
            // SAFETY: the caller owns that many bytes there.
            unsafe { address(m, args, 1).write_bytes(args.int(4) as u8, args.long(3) as usize) };
            Ok(Value::Void)
        },
        "copyMemory0" => |m, args| {
            // SAFETY: the caller owns that many bytes in both places.
            unsafe { address(m, args, 3).copy_from(address(m, args, 1), args.long(5) as usize) };
            Ok(Value::Void)
        },
        "copySwapMemory0" => copy_swapped,
        "getLoadAverage0" => load_average,
        _ => return None,
    })
}

/// The place named by the object at `index` and the offset after it, until the next safepoint.
fn address(m: &Mutator, args: Args, index: usize) -> *mut u8 {
    let base = args.object(index).map_or(0, |object| m.get(object).address() as usize);
    base.wrapping_add(args.long(index + 1) as usize) as *mut u8
}

fn class(m: &mut Mutator, args: Args) -> Result<ClassRef> {
    required(m, args, 1).map(|mirror| m.get(mirror).as_class())
}

fn element_size(m: &mut Mutator, args: Args) -> Result<i32> {
    let class = class(m, args)?;
    let element = class.component().and_then(|_| class.shape().element());
    element.map(|element| element.size() as i32).ok_or_else(|| m.throw_bare("java/lang/IllegalArgumentException"))
}

fn field(m: &mut Mutator, args: Args, is_static: bool) -> Result<FieldRef> {
    let reflected = required(m, args, 1)?;
    let field = reflect::field_of(m, reflected)?;
    if field.is_static() == is_static { Ok(field) } else { Err(m.throw_bare("java/lang/IllegalArgumentException")) }
}

fn offset(field: FieldRef) -> Value {
    Value::Long(field.offset().into())
}

fn offset_by_name(m: &mut Mutator, args: Args) -> Result<Value> {
    let class = class(m, args)?;
    let name = required(m, args, 2).map(|name| m.get(name).to_rust_string())?;
    class.find_field(&name).map(offset).ok_or_else(|| m.throw_new("java/lang/InternalError", name))
}

fn define_class(m: &mut Mutator, args: Args) -> Result<Value> {
    let bytes = crate::loading::array_part(m, args, 2)?;
    let loader = m.loader_of(args.object(5));
    let name = args.object(1).map(|name| m.class_name_of(loader, name));
    let definition = Definition { protection_domain: args.object(6), ..Definition::default() };
    let class = m.define_class(loader, &bytes, DefineOptions { name, ..DefineOptions::default() }, definition)?;
    m.mirror(class).map(Value::from)
}

fn copy_swapped(m: &mut Mutator, args: Args) -> Result<Value> {
    unsafe fn copy<T>(from: *const u8, to: *mut u8, bytes: usize, swap: impl Fn(T) -> T) {
        let (from, to) = (from.cast::<T>(), to.cast::<T>());
        // SAFETY: the caller owns `bytes` bytes in both places.
        let one = |index| unsafe { to.add(index).write_unaligned(swap(from.add(index).read_unaligned())) };
        let indices = 0..bytes / size_of::<T>();
        // The two may overlap.
        if to.cast_const() <= from { indices.for_each(one) } else { indices.rev().for_each(one) }
    }
    let (from, to, bytes) = (address(m, args, 1), address(m, args, 3), args.long(5) as usize);
    // SAFETY: the Java caller owns that many bytes in both places, and has checked that the size is 2, 4 or 8.
    unsafe {
        match args.long(6) {
            2 => copy(from, to, bytes, u16::swap_bytes),
            4 => copy(from, to, bytes, u32::swap_bytes),
            _ => copy(from, to, bytes, u64::swap_bytes),
        }
    }
    Ok(Value::Void)
}

fn load_average(m: &mut Mutator, args: Args) -> Result<Value> {
    let array = required(m, args, 1)?;
    let mut samples = [0.0; 3];
    // SAFETY: there is room for three.
    let count = unsafe { libc::getloadavg(samples.as_mut_ptr(), args.int(2).clamp(0, 3)) };
    for (element, sample) in m.get(array).elements::<f64>().iter().zip(samples).take(count.max(0) as usize) {
        element.set(sample);
    }
    Ok(count.into())
}
