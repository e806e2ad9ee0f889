//! The table of known methods.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use heap::ObjRef;
use loader::Kind::{Boolean, Byte, Char, Double, Float, Int, Long, Reference, Short};

use super::Intrinsic::{self, *};
use super::arrays::{self, bytes_of, part};
use super::leaves::{Object, current_time_millis, leaf, nano_time, power, refers_to, view};
use super::text::{self, latin1, units};
use super::text_output::{decimal_length, put};
use super::unsafe_access::Place;
use super::{Leaf, big_integer, crypto};
use crate::Ref;

pub(super) struct Row {
    pub(super) name: &'static str,
    /// The start of the method's descriptor: as much as tells it from its overloads.
    pub(super) descriptor: &'static str,
    pub(super) intrinsic: Intrinsic,
    pub(super) leaf: Option<Leaf>,
}

const fn row(name: &'static str, descriptor: &'static str, intrinsic: Intrinsic, leaf: Option<Leaf>) -> Row {
    Row { name, descriptor, intrinsic, leaf }
}

/// The rows of `Unsafe`: its loads and stores of each type, its atomic operations on each type, and then the rest.
macro_rules! unsafe_rows {
    (
        plain { $($name:literal $kind:ident $type:ty, $after:expr;)* }
        atomic { $($atom:literal $atom_kind:ident $atom_type:ty, $cell:expr;)* }
        $($rest:expr,)*
    ) => {
        &[
            $(
                unsafe_rows!(get concat!("get", $name), $kind, $type, false),
                unsafe_rows!(get concat!("get", $name, "Volatile"), $kind, $type, true),
                unsafe_rows!(put concat!("put", $name), UnsafePut { kind: $kind, volatile: false }, $type, false, $after),
                unsafe_rows!(put concat!("put", $name, "Volatile"), UnsafePut { kind: $kind, volatile: true }, $type, true, $after),
                unsafe_rows!(put concat!("put", $name, "Release"), UnsafePutRelease($kind), $type, false, $after),
                unsafe_rows!(put concat!("put", $name, "Opaque"), UnsafePutRelease($kind), $type, false, $after),
            )*
            $(
                row(concat!("compareAndSet", $atom), "", UnsafeCompareAndSet($atom_kind),
                    leaf!(|m, _: (), it: Object, at: i64, old: $atom_type, new: $atom_type|
                        $cell(Place::new(it, at), m).compare_exchange(old, new, SeqCst, SeqCst).is_ok())),
                row(concat!("compareAndExchange", $atom), "", UnsafeCompareAndExchange($atom_kind),
                    leaf!(|m, _: (), it: Object, at: i64, old: $atom_type, new: $atom_type|
                        $cell(Place::new(it, at), m).compare_exchange(old, new, SeqCst, SeqCst).unwrap_or_else(|found| found))),
                row(concat!("getAndSet", $atom), "", UnsafeGetAndSet($atom_kind),
                    leaf!(|m, _: (), it: Object, at: i64, new: $atom_type| $cell(Place::new(it, at), m).swap(new, SeqCst))),
            )*
            $($rest,)*
        ]
    };
    (get $name:expr, $kind:ident, $type:ty, $volatile:literal) => {
        row($name, "(Ljava/lang/Object;J)", UnsafeGet { kind: $kind, volatile: $volatile },
            leaf!(|m, _: (), it: Object, at: i64| Place::new(it, at).get::<$type>()))
    };
    (put $name:expr, $intrinsic:expr, $type:ty, $volatile:literal, $after:expr) => {
        row($name, "(Ljava/lang/Object;J", $intrinsic,
            leaf!(|m, _: (), it: Object, at: i64, value: $type| { $after(Place::new(it, at).put(value, $volatile), m); }))
    };
}

/// The rows of `Arrays`: those for every primitive type, those for the types whose bits are their value, and the rest.
macro_rules! arrays_rows {
    (fill { $($letter:literal $type:ty,)* } equals { $($exact:literal $exact_type:ty,)* } $($rest:expr,)*) => {
        &[
            $(
                row("fill", concat!("([", $letter, $letter, ")"), Routine,
                    leaf!(|m, it: Object, value: $type| arrays::fill(it, value))),
                row("fill", concat!("([", $letter, "II", $letter, ")"), Routine,
                    leaf!(|m, it: Object, from: i32, to: i32, value: $type| arrays::fill_range(it, from, to, value))),
            )*
            $(row("equals", concat!("([", $exact, "[", $exact, ")"), Routine,
                leaf!(|m, a: Object, b: Object| arrays::equals::<$exact_type>(a, b))),)*
            $($rest,)*
        ]
    };
}

/// The row of `ArraysSupport.mismatch` for ranges of one type of array.
macro_rules! mismatch_row {
    ($letter:literal $type:ty) => {
        row(
            "mismatch",
            concat!("([", $letter, "I[", $letter, "II)"),
            Routine,
            leaf!(|m, a: Object, at: i32, b: Object, bt: i32, length: i32| arrays::mismatch::<$type>(
                a, at, b, bt, length
            )),
        )
    };
}

fn no_barrier(_: Place, _: &crate::Mutator) {}

/// Each class with known methods, and their rows.
#[rustfmt::skip]
pub(super) static CLASSES: &[(&str, &[Row])] = &[
    ("java/lang/Object", &[
        row("getClass", "", GetClass, leaf!(|m, this: Object| this?.class().mirror().get().map(ObjRef::raw))),
        row("hashCode", "", HashCode, leaf!(|m, this: Object| this.map(Ref::identity_hash))),
        row("clone", "", Clone, None),
    ]),
    ("java/lang/System", &[
        row("identityHashCode", "", IdentityHashCode, leaf!(|m, it: Object| it.map_or(0, Ref::identity_hash))),
        row("arraycopy", "", ArrayCopy, leaf!(|m, source: Object, from: i32, target: Object, to: i32, length: i32|
            m.try_array_copy(source?, from, target?, to, length).then_some(()))),
        row("nanoTime", "", Routine, leaf!(|m| nano_time())),
        row("currentTimeMillis", "", Routine, leaf!(|m| current_time_millis())),
    ]),
    ("java/lang/Thread", &[
        row("currentThread", "", CurrentThread, leaf!(|m| ObjRef::bits(m.thread_object.get()))),
        row("currentCarrierThread", "", CurrentCarrierThread, leaf!(|m| ObjRef::bits(m.carrier_object.get()))),
        row("onSpinWait", "", OnSpinWait, leaf!(|m| std::hint::spin_loop())),
    ]),
    ("java/lang/Class", &[
        row("isInstance", "", IsInstance, leaf!(|m, this: Object, it: Object| this.map(|this| it.is_some_and(|it| it.is_instance_of(this.as_class()))))),
        row("cast", "", ClassCast, None),
        row("isAssignableFrom", "", IsAssignableFrom, leaf!(|m, this: Object, other: Object| Some(other?.as_class().is_subtype_of(this?.as_class())))),
        row("isArray", "()", IsArray, leaf!(|m, this: Object| Some(this?.as_class().is_array()))),
        row("isInterface", "()", IsInterface, leaf!(|m, this: Object| Some(this?.as_class().is_interface()))),
        row("isPrimitive", "()", IsPrimitive, leaf!(|m, this: Object| Some(this?.as_class().is_primitive()))),
        row("getModifiers", "()", Routine, leaf!(|m, this: Object| this.map(Ref::class_modifiers))),
        row("getSuperclass", "()", Routine, leaf!(|m, this: Object| this.map(Ref::as_class).map(|class| {
            ObjRef::bits(class.superclass().filter(|_| !class.is_interface()).and_then(|it| it.mirror().get()))
        }))),
        row("isHidden", "()", Routine, leaf!(|m, this: Object| Some(this?.as_class().is_hidden()))),
    ]),
    ("java/lang/reflect/Array", &[
        row("newArray", "", NewArray, None),
        row("getLength", "", Routine, leaf!(|m, it: Object| it.filter(|it| it.class().is_array()).map(Ref::length))),
    ]),
    (super::CONCATENATION, &[
        row("lengthOf", "", Routine, leaf!(|m, value: i64| decimal_length(value) as i64)),
        row("putString", "", Routine, leaf!(|m, bytes: Object, at: u32, is_utf16: bool, prefix: Object, value: Object|
            put(bytes, at, is_utf16, prefix, value))),
        row("putNumber", "", Routine, leaf!(|m, bytes: Object, at: u32, is_utf16: bool, prefix: Object, value: i64|
            put(bytes, at, is_utf16, prefix, value))),
        row("putChar", "", Routine, leaf!(|m, bytes: Object, at: u32, is_utf16: bool, prefix: Object, value: u16|
            put(bytes, at, is_utf16, prefix, value))),
        row("putSuffix", "", Routine, leaf!(|m, bytes: Object, at: u32, is_utf16: bool, suffix: Object|
            put(bytes, at, is_utf16, None, suffix))),
    ]),
    ("java/lang/ref/Reference", &[
        row("refersTo0", "", RefersTo, leaf!(|m, this: Object, it: Object| refers_to(this, it))),
        row("reachabilityFence", "", ReachabilityFence, None),
    ]),
    ("java/lang/ref/PhantomReference", &[
        row("refersTo0", "", RefersTo, leaf!(|m, this: Object, it: Object| refers_to(this, it))),
    ]),
    ("jdk/internal/util/Preconditions", &[
        row("checkIndex", "(II", CheckIndex(Int), None),
        row("checkIndex", "(JJ", CheckIndex(Long), None),
    ]),
    ("java/lang/invoke/MethodHandleImpl", &[
        row("isCompileConstant", "", IsCompileConstant, None),
    ]),
    ("jdk/internal/reflect/Reflection", &[
        row("getCallerClass", "", GetCallerClass, None),
        row("getClassAccessFlags", "", Routine, leaf!(|m, it: Object| Some(it?.as_class().flags().bits()))),
    ]),
    ("java/lang/Float", &[
        row("floatToRawIntBits", "", ToBits(Float), leaf!(|m, bits: u32| bits)),
        row("intBitsToFloat", "", FromBits(Float), leaf!(|m, bits: u32| bits)),
    ]),
    ("java/lang/Double", &[
        row("doubleToRawLongBits", "", ToBits(Double), leaf!(|m, bits: i64| bits)),
        row("longBitsToDouble", "", FromBits(Double), leaf!(|m, bits: i64| bits)),
    ]),
    ("java/lang/StrictMath", &[
        row("sqrt", "", Sqrt, leaf!(|m, x: f64| x.sqrt())),
    ]),
    ("java/lang/Math", &[
        row("sqrt", "", Sqrt, leaf!(|m, x: f64| x.sqrt())),
        row("floor", "", Floor, leaf!(|m, x: f64| x.floor())),
        row("ceil", "", Ceil, leaf!(|m, x: f64| x.ceil())),
        row("rint", "", Rint, leaf!(|m, x: f64| x.round_ties_even())),
        row("sin", "", PureRoutine, leaf!(|m, x: f64| x.sin())),
        row("cos", "", PureRoutine, leaf!(|m, x: f64| x.cos())),
        row("tan", "", PureRoutine, leaf!(|m, x: f64| x.tan())),
        row("exp", "", PureRoutine, leaf!(|m, x: f64| x.exp())),
        row("log", "", PureRoutine, leaf!(|m, x: f64| x.ln())),
        row("log10", "", PureRoutine, leaf!(|m, x: f64| x.log10())),
        row("pow", "", Power, leaf!(|m, x: f64, y: f64| power(x, y))),
        row("fma", "(D", Fma(Double), leaf!(|m, x: f64, y: f64, z: f64| x.mul_add(y, z))),
        row("fma", "(F", Fma(Float), leaf!(|m, x: f32, y: f32, z: f32| x.mul_add(y, z))),
        row("abs", "(I", Abs(Int), leaf!(|m, x: i32| x.wrapping_abs())),
        row("min", "(I", Min(Int), leaf!(|m, x: i32, y: i32| x.min(y))),
        row("max", "(I", Max(Int), leaf!(|m, x: i32, y: i32| x.max(y))),
        row("abs", "(J", Abs(Long), leaf!(|m, x: i64| x.wrapping_abs())),
        row("min", "(J", Min(Long), leaf!(|m, x: i64, y: i64| x.min(y))),
        row("max", "(J", Max(Long), leaf!(|m, x: i64, y: i64| x.max(y))),
        row("abs", "(F", Abs(Float), leaf!(|m, x: f32| x.abs())),
        row("min", "(F", Min(Float), None),
        row("max", "(F", Max(Float), None),
        row("abs", "(D", Abs(Double), leaf!(|m, x: f64| x.abs())),
        row("min", "(D", Min(Double), None),
        row("max", "(D", Max(Double), None),
        row("multiplyHigh", "", MultiplyHigh, leaf!(|m, x: i64, y: i64| ((i128::from(x) * i128::from(y)) >> 64) as i64)),
    ]),
    ("java/lang/Character", &[row("valueOf", "(C)", Box, None)]),
    ("java/lang/Short", &[row("valueOf", "(S)", Box, None)]),
    ("java/lang/Integer", &[
        row("valueOf", "(I)", Box, None),
        row("numberOfLeadingZeros", "", LeadingZeros(Int), leaf!(|m, x: i32| x.leading_zeros())),
        row("numberOfTrailingZeros", "", TrailingZeros(Int), leaf!(|m, x: i32| x.trailing_zeros())),
        row("bitCount", "", BitCount(Int), leaf!(|m, x: i32| x.count_ones())),
        row("reverseBytes", "", ReverseBytes(Int), leaf!(|m, x: i32| x.swap_bytes())),
    ]),
    ("java/lang/Long", &[
        row("valueOf", "(J)", Box, None),
        row("numberOfLeadingZeros", "", LeadingZeros(Long), leaf!(|m, x: i64| x.leading_zeros())),
        row("numberOfTrailingZeros", "", TrailingZeros(Long), leaf!(|m, x: i64| x.trailing_zeros())),
        row("bitCount", "", BitCount(Long), leaf!(|m, x: i64| x.count_ones())),
        row("reverseBytes", "", ReverseBytes(Long), leaf!(|m, x: i64| x.swap_bytes())),
    ]),
    ("java/lang/String", &[
        row("length", "()", Shortcut, leaf!(|m, this: Object| Some(latin1(this)?.len() as i32))),
        row("charAt", "(I)", Shortcut, leaf!(|m, this: Object, index: u32| latin1(this)?.get(index as usize).copied())),
        row("hashCode", "()", Shortcut, leaf!(|m, this: Object| text::stored_hash(this))),
        row("equals", "(Ljava/lang/Object;)", Shortcut, leaf!(|m, this: Object, other: Object| text::equals(this, other))),
        row("compareTo", "(Ljava/lang/String;)", Shortcut, leaf!(|m, this: Object, other: Object|
            Some(text::compare(latin1(this)?, latin1(other)?)))),
        row("startsWith", "(Ljava/lang/String;I)", Shortcut, leaf!(|m, this: Object, prefix: Object, start: u32|
            Some(latin1(this)?.get(start as usize..)?.starts_with(latin1(prefix)?)))),
    ]),
    ("java/lang/StringBuilder", &[
        row("append", "(C)", Shortcut, leaf!(|m, this: Object, unit: u16| text::append(this, &[unit.try_into().ok()?]))),
        row("append", "(Ljava/lang/String;)", Shortcut, leaf!(|m, this: Object, it: Object| text::append(this, latin1(it)?))),
    ]),
    ("java/lang/StringLatin1", &[
        row("equals", "([B[B)", Routine, leaf!(|m, a: Object, b: Object| arrays::equals::<u8>(a, b))),
        row("hashCode", "([B)", Routine, leaf!(|m, it: Object| Some(arrays::hash(0, bytes_of::<u8>(it)?, |&byte| byte.into())))),
        row("compareTo", "([B[BII)", Routine, leaf!(|m, a: Object, b: Object, a_length: i32, b_length: i32|
            Some(text::compare(part(bytes_of::<u8>(a)?, 0, a_length)?, part(bytes_of::<u8>(b)?, 0, b_length)?)))),
        row("indexOfChar", "([BIII)", Routine, leaf!(|m, it: Object, unit: u32, start: i32, end: i32|
            text::index_of_byte(it, unit.try_into().ok()?, start, end))),
        row("indexOf", "([BI[BII)", Routine, leaf!(|m, it: Object, end: i32, word: Object, length: i32, start: i32|
            text::index_of(it, end, word, length, start))),
        row("inflate", "([BI[CII)", Routine, leaf!(|m, bytes: Object, from: i32, chars: Object, to: i32, length: i32|
            text::inflate(bytes, from, chars?.elements(), to, length))),
        row("inflate", "([BI[BII)", Routine, leaf!(|m, bytes: Object, from: i32, wide: Object, to: i32, length: i32|
            text::inflate(bytes, from, units(wide)?, to, length))),
    ]),
    ("java/lang/StringUTF16", &[
        row("getChar", "([BI)", GetChar, leaf!(|m, it: Object, index: u32| units(it)?.get(index as usize).map(|unit| unit.get()))),
        row("putChar", "([BII)", PutChar, leaf!(|m, it: Object, index: u32, value: u16|
            units(it)?.get(index as usize).map(|unit| unit.set(value)))),
        row("hashCode", "([B)", Routine, leaf!(|m, it: Object| Some(arrays::hash(0, units(it)?, |unit| unit.get().into())))),
        row("compress", "([CI[BII)", Routine, leaf!(|m, chars: Object, from: i32, bytes: Object, to: i32, length: i32|
            text::narrow(chars?.elements(), from, bytes, to, length, 0xff))),
        row("compress", "([BI[BII)", Routine, leaf!(|m, wide: Object, from: i32, bytes: Object, to: i32, length: i32|
            text::narrow(units(wide)?, from, bytes, to, length, 0xff))),
    ]),
    ("java/lang/StringCoding", &[
        row("hasNegatives", "([BII)", Routine, leaf!(|m, it: Object, start: i32, length: i32|
            Some(text::count_ascii(it, start, length)? != length))),
        row("countPositives", "([BII)", Routine, leaf!(|m, it: Object, start: i32, length: i32| text::count_ascii(it, start, length))),
        row("implEncodeAsciiArray", "([CI[BII)", Routine, leaf!(|m, chars: Object, from: i32, bytes: Object, to: i32, length: i32|
            text::narrow(chars?.elements(), from, bytes, to, length, 0x7f))),
    ]),
    ("java/util/Arrays", arrays_rows! {
        fill { "Z" u8, "B" u8, "C" u16, "S" u16, "I" u32, "F" u32, "J" i64, "D" i64, }
        equals { "B" u8, "C" u16, "I" u32, "J" i64, }
        row("hashCode", "([B)", Routine, leaf!(|m, it: Object| arrays::hash_of::<i8>(it))),
        row("hashCode", "([C)", Routine, leaf!(|m, it: Object| arrays::hash_of::<u16>(it))),
        row("hashCode", "([I)", Routine, leaf!(|m, it: Object| arrays::hash_of::<i32>(it))),
    }),
    ("jdk/internal/util/ArraysSupport", &[
        mismatch_row!("B" u8),
        mismatch_row!("C" u16),
        mismatch_row!("I" u32),
        mismatch_row!("J" i64),
        row("vectorizedHashCode", "(Ljava/lang/Object;IIII)", Routine,
            leaf!(|m, it: Object, start: i32, length: i32, initial: i32, code: i32| arrays::hash_of_type(it, start, length, initial, code))),
    ]),
    ("java/math/BigInteger", &[
        row("implMulAdd", "([I[IIII)", Routine, leaf!(|m, sum: Object, digits: Object, offset: i32, count: i32, factor: u32|
            arrays::big_multiply_add(sum, digits, offset, count, factor))),
        row("implMultiplyToLen", "([II[II[I)", MultiplyMagnitudes, leaf!(|m, x: Object, x_length: i32, y: Object, y_length: i32, product: Object|
            big_integer::multiply((x, x_length), (y, y_length), product))),
        row("implSquareToLen", "([II[II)", Routine, leaf!(|m, x: Object, length: i32, square: Object|
            big_integer::multiply((x, length), (x, length), square))),
        row("montReduce", "([I[III)", Routine, leaf!(|m, value: Object, modulus: Object, length: i32|
            big_integer::montgomery_reduce(value, modulus, length))),
    ]),
    ("java/util/zip/CRC32", &[
        row("update", "(II)", Routine, leaf!(|m, crc: u32, byte: u8| crypto::crc32(crc, &[byte]))),
        row("updateBytes0", "(I[BII)", Routine, leaf!(|m, crc: u32, bytes: Object, from: i32, length: i32|
            Some(crypto::crc32(crc, view(bytes, from, length)?)))),
    ]),
    ("java/util/zip/CRC32C", &[
        row("updateBytes", "(I[BII)", Routine, leaf!(|m, crc: u32, bytes: Object, from: i32, end: i32|
            crypto::crc32c(crc, view(bytes, from, end.checked_sub(from)?)?))),
    ]),
    ("sun/security/provider/SHA", &[
        row("implCompress0", "([BI)", Routine, leaf!(|m, this: Object, bytes: Object, at: i32| crypto::sha1(this, bytes, at))),
    ]),
    ("sun/security/provider/SHA2", &[
        row("implCompress0", "([BI)", Routine, leaf!(|m, this: Object, bytes: Object, at: i32| crypto::sha256(this, bytes, at))),
    ]),
    ("sun/security/provider/SHA5", &[
        row("implCompress0", "([BI)", Routine, leaf!(|m, this: Object, bytes: Object, at: i32| crypto::sha512(this, bytes, at))),
    ]),
    ("com/sun/crypto/provider/AESCrypt", &[
        row("implEncryptBlock", "([BI[BI)", Routine, leaf!(|m, this: Object, source: Object, from: i32, target: Object, to: i32|
            crypto::aes(this, (source, from), (target, to), false))),
        row("implDecryptBlock", "([BI[BI)", Routine, leaf!(|m, this: Object, source: Object, from: i32, target: Object, to: i32|
            crypto::aes(this, (source, from), (target, to), true))),
    ]),
    ("java/lang/invoke/MethodHandle", &[
        row("invokeBasic", "", InvokeBasic, None),
        row("linkToStatic", "", LinkToStatic, None),
        row("linkToSpecial", "", LinkToSpecial, None),
        row("linkToVirtual", "", LinkToVirtual, None),
        row("linkToInterface", "", LinkToInterface, None),
    ]),
    ("jdk/internal/misc/Unsafe", unsafe_rows! {
        plain {
            "Boolean" Boolean u8, no_barrier;
            "Byte" Byte i8, no_barrier;
            "Char" Char u16, no_barrier;
            "Short" Short i16, no_barrier;
            "Int" Int i32, no_barrier;
            "Long" Long i64, no_barrier;
            "Float" Float f32, no_barrier;
            "Double" Double f64, no_barrier;
            "Reference" Reference u32, Place::barrier;
        }
        atomic {
            "Int" Int u32, |place: Place, _| place.word();
            "Long" Long i64, |place: Place, _| place.long();
            "Reference" Reference u32, |place: Place, m| place.barrier(m).word();
        }
        unsafe_rows!(get "getCharUnaligned", Char, u16, false),
        unsafe_rows!(get "getShortUnaligned", Short, i16, false),
        unsafe_rows!(get "getIntUnaligned", Int, i32, false),
        unsafe_rows!(get "getLongUnaligned", Long, i64, false),
        row("getAndAddInt", "", UnsafeGetAndAdd(Int), leaf!(|m, _: (), it: Object, at: i64, amount: u32|
            Place::new(it, at).word().fetch_add(amount, SeqCst))),
        row("getAndAddLong", "", UnsafeGetAndAdd(Long), leaf!(|m, _: (), it: Object, at: i64, amount: i64|
            Place::new(it, at).long().fetch_add(amount, SeqCst))),
        row("putCharUnaligned", "(Ljava/lang/Object;JC)", UnsafePut { kind: Char, volatile: false },
            leaf!(|m, _: (), it: Object, at: i64, value: u16| { Place::new(it, at).put(value, false); })),
        row("putShortUnaligned", "(Ljava/lang/Object;JS)", UnsafePut { kind: Short, volatile: false },
            leaf!(|m, _: (), it: Object, at: i64, value: i16| { Place::new(it, at).put(value, false); })),
        row("putIntUnaligned", "(Ljava/lang/Object;JI)", UnsafePut { kind: Int, volatile: false },
            leaf!(|m, _: (), it: Object, at: i64, value: i32| { Place::new(it, at).put(value, false); })),
        row("putLongUnaligned", "(Ljava/lang/Object;JJ)", UnsafePut { kind: Long, volatile: false },
            leaf!(|m, _: (), it: Object, at: i64, value: i64| { Place::new(it, at).put(value, false); })),
        row("loadFence", "", CompilerFence, leaf!(|m| ())),
        row("storeFence", "", CompilerFence, leaf!(|m| ())),
        row("storeStoreFence", "", CompilerFence, leaf!(|m| ())),
        row("fullFence", "", FullFence, leaf!(|m| fence(SeqCst))),
        row("allocateInstance", "", AllocateInstance, None),
    }),
];
