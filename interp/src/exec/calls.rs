//! The handlers of calls and returns. In a call, the variant says how the arguments are listed.

use std::marker::PhantomData;

use heap::{ELEMENTS_OFFSET, Layout, ObjRef, Root};
use loader::{Class, Method};
use runtime::{Call, Slot};

use super::objects::{Object, class_word};
use super::{Exec, Next, Value};
use crate::code::Code;
use crate::frame::Pc;
use crate::isa::{Opcode, Reg};
use crate::profile::Types;
use crate::slow;

impl<L: Layout, const OP: usize, const P: bool, const V: usize, N: Next> Exec<L, OP, P, V, N> {
    #[inline(always)]
    fn linked_code(&self) -> &'static Code {
        // SAFETY: the linker wrote the address of code that outlives this instruction's use of it.
        unsafe { Code::at(self.word(0)) }
    }

    #[inline(always)]
    fn receiver(&self) -> Option<Object> {
        Object::new(self.read(2))
    }

    #[inline(always)]
    fn argument_count(&self) -> usize {
        if matches!(V, 1 | 2) { V + 1 } else { self.operand(3).into() }
    }

    #[inline(always)]
    fn listed_argument(&self, index: usize) -> Slot {
        self.0.frame.get(self.0.pc.read(Self::LENGTH + 2 * index))
    }

    /// The next instruction.
    #[inline(always)]
    fn after_call(&self) -> Pc {
        let list = if V == Opcode::ARGUMENT_LIST { 2 * ((self.argument_count() + 3) & !3) } else { 0 };
        self.0.pc.offset((Self::LENGTH + list) as isize)
    }

    /// Opens a frame for `code`, and goes there.
    #[inline(always)]
    fn enter(mut self, code: &'static Code, appendix: Option<Slot>) -> Slot {
        let callee = self.0.frame.callee(self.operand(1));
        if !callee.fits(code, self.0.thread().java_limit) {
            return self.slowly(slow::lift_limit);
        }
        if V == Opcode::ARGUMENT_LIST {
            let mut first = 0;
            loop {
                for index in first..first + 4 {
                    callee.set(Reg(index as u16), self.listed_argument(index));
                }
                first += 4;
                if first >= self.argument_count() {
                    break;
                }
            }
        } else {
            for index in 1..=V {
                callee.set(Reg(index as u16), self.register(2 + index));
            }
        }
        self.0.integer = self.register(2);
        callee.set(Reg(0), self.0.integer);
        if let Some(appendix) = appendix {
            callee.set(Reg(self.argument_count() as u16), appendix);
            self.0.integer = callee.get(Reg(0));
        }
        callee.open(self.0.pc.read(2), self.after_call(), code);
        self.0.frame = callee;
        if (P && code.count_call()) || self.0.must_poll() {
            self.0.pc = code.outside();
            return self.slowly(slow::enter);
        }
        self.0.go(code.entry())
    }

    #[inline(always)]
    pub(super) fn call_direct<const HAS_RECEIVER: bool>(self) -> Slot {
        if HAS_RECEIVER && self.receiver().is_none() {
            return self.slowly(slow::null_pointer);
        }
        self.count(0);
        let code = self.linked_code();
        self.enter(code, None)
    }

    /// `invokespecial` in an interface, whose receiver verification has not checked.
    #[inline(always)]
    pub(super) fn call_interface_special(self) -> Slot {
        let interface = self.0.frame.code().method().class();
        if self.receiver().is_some_and(|receiver| !receiver.class().is_subtype_of(interface)) {
            return self.slowly(slow::select);
        }
        self.call_direct::<true>()
    }

    /// A call of a method that does nothing.
    #[inline(always)]
    pub(super) fn call_empty<const HAS_RECEIVER: bool>(self) -> Slot {
        if HAS_RECEIVER && self.receiver().is_none() {
            return self.slowly(slow::null_pointer);
        }
        self.count(0);
        self.0.go(self.after_call())
    }

    /// A call site or a signature-polymorphic call. Its links are the adapter, the root of the appendix or zero, and
    /// whether there is a receiver.
    #[inline(always)]
    pub(super) fn call_adapter(self) -> Slot {
        if self.word::<u32>(2) != 0 && self.receiver().is_none() {
            return self.slowly(slow::null_pointer);
        }
        self.count(0);
        // SAFETY: the linker wrote zero, or the address of a root that lives as long as the code.
        let appendix = unsafe { (self.word::<u32>(1) as usize as *const Root).as_ref() };
        let code = self.linked_code();
        self.enter(code, appendix.map(|root| ObjRef::bits(root.get()).into()))
    }

    #[inline(always)]
    pub(super) fn call_leaf<const HAS_RECEIVER: bool>(mut self) -> Slot {
        if HAS_RECEIVER && self.receiver().is_none() {
            return self.slowly(slow::null_pointer);
        }
        let argument = |index: usize| match V {
            Opcode::ARGUMENT_LIST if index < 4 || self.argument_count() > 4 => self.listed_argument(index),
            ..Opcode::ARGUMENT_LIST if index <= V => self.register(2 + index),
            _ => 0,
        };
        // SAFETY: the linker saw that the callee has a leaf, and these are the callee's arguments.
        let result = unsafe {
            let leaf = self.linked_code().leaf.unwrap_unchecked();
            leaf(self.0.thread(), argument(0), argument(1), argument(2), argument(3), argument(4))
        };
        // A call leaves nothing in these, and saying so saves keeping them.
        (self.0.single, self.0.double) = (0.0, 0.0);
        if result.done == 0 {
            self.0.integer = 0;
            return self.aside(|this| this.call_direct::<false>());
        }
        self.count(0);
        self.write(result.value);
        self.0.go(self.after_call())
    }

    /// A call of a library method that is one operation. Like any call, it leaves its result as an integer.
    #[inline(always)]
    pub(super) fn call_unary<A: Value>(self, operation: impl FnOnce(A) -> A) -> Slot {
        self.count(0);
        let result = operation(self.read(2)).to_slot();
        self.produce(result)
    }

    #[inline(always)]
    pub(super) fn call_binary<A: Value>(self, operation: impl FnOnce(A, A) -> A) -> Slot {
        self.count(0);
        let result = operation(self.read(2), self.read(3)).to_slot();
        self.produce(result)
    }

    /// The receiver's bytes, and the logarithm of the size of its characters.
    #[inline(always)]
    fn string(&self) -> Option<(Object, u32)> {
        let string = self.receiver()?;
        let bytes = Object::new(string.get::<L, i32>(self.word::<u32>(1) as usize) as u32)?;
        Some((bytes, string.get::<L, i8>(self.word::<u32>(2) as usize) as u32))
    }

    #[inline(always)]
    pub(super) fn string_length(self) -> Slot {
        let Some((bytes, coder)) = self.string() else { return self.aside(Exec::call_direct::<true>) };
        self.count(0);
        self.produce(bytes.length::<L>().wrapping_shr(coder))
    }

    /// Profiling code makes the call for UTF-16, so that the method's profile shows it.
    #[inline(always)]
    pub(super) fn string_char(self) -> Slot {
        let index = self.read::<u32>(3) as usize;
        let unit = match self.string() {
            Some((bytes, 0)) if index < bytes.length::<L>() as usize => {
                bytes.get::<L, i8>(ELEMENTS_OFFSET + index) & 0xff
            }
            Some((bytes, 1)) if !P && index < bytes.length::<L>() as usize / 2 => {
                bytes.get::<L, u16>(ELEMENTS_OFFSET + 2 * index)
            }
            _ => return self.aside(Exec::call_direct::<true>),
        };
        self.count(0);
        self.produce(unit)
    }

    /// The first instruction of a method that has a leaf as well as bytecode.
    #[inline(always)]
    pub(super) fn leaf(mut self) -> Slot {
        let frame = self.0.frame;
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|index| frame.get(Reg(index)));
        // SAFETY: the translator was told that the method has a leaf. Those of the five slots that it reads are the
        // method's arguments, and all are within the frame's overrun.
        let result = unsafe { frame.code().leaf.unwrap_unchecked()(self.0.thread(), a, b, c, d, e) };
        (self.0.integer, self.0.single, self.0.double) = (frame.get(Reg(0)), 0.0, 0.0);
        if result.done == 0 { self.next() } else { self.return_value(result.value) }
    }

    /// A virtual or interface call. Its links are the code for one class of receiver, that class, and how to select
    /// for others: the offset of an entry of the virtual table, or the address of the resolved [`Call`].
    #[inline(always)]
    pub(super) fn call_cached<const IS_INTERFACE: bool>(self) -> Slot {
        let Some(receiver) = self.receiver() else { return self.slowly(slow::null_pointer) };
        if receiver.class().address() != self.word::<u32>(1) {
            return self.aside(Exec::call_selected::<IS_INTERFACE>);
        }
        self.count(0);
        let code = self.linked_code();
        self.enter(code, None)
    }

    #[inline(always)]
    fn call_selected<const IS_INTERFACE: bool>(self) -> Slot {
        // SAFETY: both callers have checked the receiver.
        let class = unsafe { self.receiver().unwrap_unchecked() }.class();
        if !P {
            self.0.frame.code().note_miss(self.0.pc);
        }
        let selector = self.word::<u32>(2) as usize;
        let method = if IS_INTERFACE {
            // SAFETY: the linker wrote the address of a `Call` that lives as long as the code.
            selected(class, unsafe { &*(selector as *const Call) })
        } else {
            // SAFETY: the entries of a virtual table are the addresses of methods.
            Some(unsafe { Method::from_address(class_word(class, selector)) })
        };
        match method.and_then(Code::existing) {
            Some(code) if !P || Types::at(self.counter(1)).is_some_and(|types| types.count(class.address())) => {
                self.enter(code, None)
            }
            _ => self.slowly(slow::select),
        }
    }

    /// Does what a getter would. The variants load 32, 64 and 8 bits.
    #[inline(always)]
    fn get_for(self, receiver: Object) -> Slot {
        self.count(0);
        let offset = self.word::<u32>(0) as usize;
        match V {
            0 => self.produce(receiver.get::<L, i32>(offset)),
            1 => self.produce(receiver.get::<L, i64>(offset)),
            _ => self.produce(receiver.get::<L, i8>(offset)),
        }
    }

    #[inline(always)]
    pub(super) fn final_getter(self) -> Slot {
        let Some(receiver) = self.receiver() else { return self.slowly(slow::null_pointer) };
        self.get_for(receiver)
    }

    #[inline(always)]
    pub(super) fn cached_getter<const IS_INTERFACE: bool>(self) -> Slot {
        let Some(receiver) = self.receiver() else { return self.slowly(slow::null_pointer) };
        if receiver.class().address() != self.word::<u32>(1) {
            return Exec::<L, OP, P, 0>(self.0, PhantomData).aside(Exec::call_selected::<IS_INTERFACE>);
        }
        self.get_for(receiver)
    }

    #[inline(always)]
    fn return_value(mut self, value: Slot) -> Slot {
        let (caller, result, resume) = self.0.frame.exit();
        caller.set(result, value);
        (self.0.frame, self.0.integer) = (caller, value);
        self.0.go(resume)
    }

    #[inline(always)]
    pub(super) fn return_register(self, mask: Slot) -> Slot {
        let value = self.input::<u64>(0) & mask;
        self.return_value(value)
    }

    #[inline(always)]
    pub(super) fn return_immediate(self) -> Slot {
        let value = i64::from(self.word::<i32>(0));
        self.return_value(value as Slot)
    }

    #[inline(always)]
    pub(super) fn return_void(mut self) -> Slot {
        let (caller, _, resume) = self.0.frame.exit();
        self.0.frame = caller;
        self.0.go(resume)
    }
}

/// What `invokeinterface` selects, if that is known and needs no exception.
#[inline(always)]
fn selected(class: &Class, call: &Call) -> Option<&'static Method> {
    // A class has an entry only for a method of an interface that it implements.
    let is_checked = call.named == call.method.class() && call.dispatch == runtime::Dispatch::Interface;
    if !is_checked && !class.is_subtype_of(call.named) {
        return None;
    }
    match call.dispatch {
        runtime::Dispatch::Interface => class.interface_method(call.method),
        runtime::Dispatch::Virtual(index) => Some(class.virtual_method(index)),
        runtime::Dispatch::Direct => Some(call.method),
    }
}
