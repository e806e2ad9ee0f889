//! Makes the handlers from the table of instructions, and the table of handlers from them.

use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Rem, Sub};

use heap::{Direct, Layout, LayoutKind};
use runtime::{Mutator, Slot};

use super::value::{Boolean, Reference};
use super::{Exec, Handler, Machine, Spare, handler, stagger};
use crate::frame::{Frame, Pc};
use crate::isa::{Op, Opcode, for_each_op};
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
pub(super) trait Row {
    const OP: Op;
    fn run<L: Layout, const P: bool, const V: usize>(machine: Machine) -> Slot;
}

handler! {
    fn unlinked[](machine, _) {
        machine.slowly(slow::link)
    }
}

handler! {
    fn copy[R: Row, L: Layout, const P: bool, const V: usize, const COPY: usize](machine, _) {
        R::run::<L, P, V>(stagger::pad::<R, V, COPY>(machine))
    }
}

type Handlers = [Handler; Opcode::COUNT];

/// Enters one variant's copies, if the row has that variant. A handler that is never entered is never compiled.
const fn fill_variant<R: Row, L: Layout, const P: bool, const V: usize>(table: &mut Handlers) {
    macro_rules! copies {
        ($($copy:literal)*) => { [$(copy::<R, L, P, V, $copy> as Handler),*] };
    }
    let copies: [Handler; Opcode::MAX_COPIES] = copies!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    // Profiling code is compiled once it is hot, and the handle layout is not chosen for its speed.
    let distinct = if P || matches!(L::KIND, LayoutKind::Handle) { 2 } else { Opcode::MAX_COPIES };
    let mut copy = 0;
    while copy < R::OP.copies() && R::OP.format().has_variant(V) {
        table[Opcode::copy_of(R::OP, V, copy).0 as usize] = copies[copy % distinct];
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
                fn run<L: Layout, const P: bool, const V: usize>(machine: Machine) -> Slot {
                    Exec::<L, { Op::$name as usize }, P, V>(machine, PhantomData)
                        .$method $(::<$($generic),*>)? ($($argument),*)
                }
            }
        )*

        const fn handlers<L: Layout, const P: bool>() -> Handlers {
            let mut table = [unlinked as Handler; Opcode::COUNT];
            $(fill_row::<$name, L, P>(&mut table);)*
            table
        }
    };
}
for_each_op!(define_rows);
