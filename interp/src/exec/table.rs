//! Makes the handlers from the table of instructions, and the table of handlers from them.

use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Rem, Sub};

use heap::{Direct, Layout, LayoutKind};
use runtime::{Mutator, Slot};

use super::value::{Boolean, Reference};
use super::{Dispatch, Exec, Handler, Machine, Next, Spare, handler, stagger};
use crate::frame::{Frame, Pc};
use crate::isa::{Op, Opcode, Step, for_each_op, for_each_sequence};
use crate::slow;

/// The handler of each opcode.
#[repr(C)]
pub(crate) struct Table(pub(super) [Handler; Opcode::COUNT]);

impl Table {
    /// The handlers for one layout, of profiling code if `P` is set.
    pub fn new<L: Layout, const P: bool>() -> &'static Table {
        let mut table = Box::new(Table(*const { &handlers::<L, P>() }));
        table.0.iter_mut().for_each(|handler| *handler = stagger::entry(*handler));
        Box::leak(table)
    }
}

/// A row of the table of instructions, as a type.
trait Row {
    const OP: Op;
    fn run<L: Layout, const P: bool, const V: usize, N: Next>(machine: Machine) -> Slot;
}

/// The rest of a fused sequence: variant `V` of row `R`, and then `N`.
struct Then<R, const V: usize, N>(PhantomData<(R, N)>);

impl<R: Row, const V: usize, N: Next> Next for Then<R, V, N> {
    const HASH: usize = R::OP as usize * 40_503 / 1024 + V + 3 * N::HASH;

    #[inline(always)]
    fn go<L: Layout, const P: bool>(machine: Machine) -> Slot {
        // An instruction that links may not have yet, or may have become another.
        if const { R::OP.format().links } && !const { Step::new(R::OP, V).opcodes() }.contains(&machine.pc.opcode().0) {
            std::hint::cold_path();
            return machine.go(machine.pc);
        }
        R::run::<L, P, V, N>(machine)
    }
}

handler! {
    fn unlinked[](machine, _) {
        machine.slowly(slow::link)
    }
}

handler! {
    fn copy[R: Row, L: Layout, const P: bool, const V: usize, N: Next, const COPY: usize](machine, _) {
        R::run::<L, P, V, N>(stagger::pad::<Then<R, V, N>, COPY>(machine))
    }
}

type Handlers = [Handler; Opcode::COUNT];

/// Enters one variant's copies, if the row has that variant. A handler that is never entered is never compiled.
const fn fill_variant<R: Row, L: Layout, const P: bool, const V: usize>(table: &mut Handlers) {
    macro_rules! copies {
        ($($copy:literal)*) => { [$(copy::<R, L, P, V, Dispatch, $copy> as Handler),*] };
    }
    let copies: [Handler; Opcode::MAX_COPIES] = copies!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    // Profiling code is compiled once it is hot, and the handle layout is not chosen for its speed.
    let distinct = if P || matches!(L::KIND, LayoutKind::Handle) { 2 } else { Opcode::MAX_COPIES };
    let mut copy = 0;
    while copy < R::OP.copies() && R::OP.format().has_variant(V) {
        table[Opcode::copy_of(Step::new(R::OP, V), copy).0 as usize] = copies[copy % distinct];
        copy += 1;
    }
}

const fn fill_variants<R: Row, L: Layout, const P: bool>(table: &mut Handlers) {
    fill_variant::<R, L, P, 0>(table);
    fill_variant::<R, L, P, 1>(table);
    fill_variant::<R, L, P, 2>(table);
    fill_variant::<R, L, P, 3>(table);
}

/// Rows that do not depend on the layout, or on profiling, share their handlers between tables.
const fn fill_row<R: Row, L: Layout, const P: bool>(table: &mut Handlers) {
    match (R::OP.format().uses_heap, R::OP.format().uses_profile) {
        (false, false) => fill_variants::<R, Direct, false>(table),
        (false, true) => fill_variants::<R, Direct, P>(table),
        (true, false) => fill_variants::<R, L, false>(table),
        (true, true) => fill_variants::<R, L, P>(table),
    }
}

macro_rules! define_rows {
    ($($name:ident $text:literal $format:ident => $method:ident $(::<$($generic:tt),*>)? ($($argument:expr),*);)*) => {
        $(
            struct $name;

            impl Row for $name {
                const OP: Op = Op::$name;

                #[inline(always)]
                fn run<L: Layout, const P: bool, const V: usize, N: Next>(machine: Machine) -> Slot {
                    Exec::<L, { Op::$name as usize }, P, V, N>(machine, PhantomData)
                        .$method $(::<$($generic),*>)? ($($argument),*)
                }
            }
        )*

        const fn handlers<L: Layout, const P: bool>() -> Handlers {
            let mut table = [unlinked as Handler; Opcode::COUNT];
            $(fill_row::<$name, L, P>(&mut table);)*
            fill_sequences::<L, P>(&mut table);
            table
        }
    };
}
for_each_op!(define_rows);

/// Enters the copies of a sequence. Where it is not worth its own code, its first instruction's handler will do.
const fn fill_sequence<R: Row, L: Layout, const P: bool, const V: usize, N: Next>(table: &mut Handlers, place: usize) {
    let copies: [Handler; 4] =
        [copy::<R, L, P, V, N, 0>, copy::<R, L, P, V, N, 1>, copy::<R, L, P, V, N, 2>, copy::<R, L, P, V, N, 3>];
    // This goes downward, so that a number that wraps around is overwritten.
    let mut copy = copies.len();
    while copy > 0 {
        copy -= 1;
        table[Opcode::of_sequence(place, copy).0 as usize] = match L::KIND {
            LayoutKind::Direct => copies[if P { 0 } else { copy }],
            LayoutKind::Handle => table[Opcode::copy_of(Step::new(R::OP, V), copy).0 as usize],
        };
    }
}

macro_rules! chain {
    () => { Dispatch };
    ($op:ident $variant:literal $($rest:tt)*) => { Then<$op, $variant, chain!($($rest)*)> };
}

macro_rules! define_sequences {
    ($($copies:literal * $first:ident $variant:literal $(, $op:ident $later:literal)*;)*) => {
        const fn fill_sequences<L: Layout, const P: bool>(table: &mut Handlers) {
            let mut count = 0;
            $(
                count += 1;
                fill_sequence::<$first, L, P, $variant, chain!($($op $later)*)>(table, count - 1);
            )*
        }
    };
}
for_each_sequence!(define_sequences);
