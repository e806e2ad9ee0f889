//! A method's register code, as it lies in its loader's arena.

use std::alloc::Layout;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicU32};

use classfile::Bci;
use loader::{LoaderRef, Method, MethodRef};
use runtime::{Intrinsic, Leaf, Mutator, Result, vm};

use crate::frame::Pc;
use crate::isa::{Instruction, Op, Opcode, Reg};
use crate::translate::{
    Inlined, Knowledge, Position, Registers, Source, Style, TranslateError, Translation, translate_with,
};

/// How many registers past its last a call may write, since it copies arguments four at a time.
const OVERRUN: usize = 4;
/// The calls between two reports of a method that the compiler wanted before its first call, and did not compile.
const CALLS_BETWEEN_REPORTS: u32 = 2000;

/// The head of a method's code. After it come the instructions, the inlined parts, the sites, the entries and the
/// locals' registers.
///
/// A method with no bytecode has one too, with no instructions, so that all calls look alike.
#[repr(C)]
pub(crate) struct Code {
    method: u32,
    /// The address of the method's [`Style::Resumable`] code, once there is some.
    resumable: AtomicU32,
    /// The address of the code that this has replaced, or zero.
    previous: u32,
    /// A bit for each virtual call that has met a second class of receiver. Calls may share one.
    missed: AtomicU32,
    bytecode: &'static [u8],
    pub leaf: Option<Leaf>,
    /// The head of the list of reference maps.
    pub maps: AtomicU32,
    /// The calls that the countdown has been given so far; while calls go outside, those that were interpreted.
    granted: AtomicU32,
    /// The offset at which the prologue ends.
    body: u32,
    length: u32,
    inlined_count: u32,
    site_count: u32,
    entry_count: u32,
    local_count: u32,
    pub registers: Registers,
    pub style: Style,
    /// The calls that are left until the compiler hears of the method.
    countdown: AtomicI32,
    frame_bytes: u32,
    /// The address at which a call starts.
    entry: AtomicU32,
    /// The instruction that an outermost frame returns to.
    exit: u32,
    /// The instruction that hands a call to another engine. A frame that is at it holds only its arguments.
    outside: u32,
}

/// Moves `value` into a loader's arena, and gives its address.
pub(crate) fn put<T>(holder: LoaderRef, value: T) -> u32 {
    let place = holder.alloc(Layout::new::<T>()).cast::<T>();
    // SAFETY: the memory is fresh, and fits a `T`.
    unsafe { place.write(value) };
    place.as_ptr() as usize as u32
}

/// What the translator needs of a method.
pub(crate) fn source(method: MethodRef, code: classfile::Code<'static>) -> Source<'static> {
    Source {
        code,
        pool: method.class().pool().file().pool(),
        descriptor: method.descriptor_bytes(),
        is_static: method.is_static(),
        is_synchronized: method.is_synchronized(),
        has_leaf: false,
    }
}

impl Code {
    /// # Safety
    ///
    /// `address` came from [`Code::address`], and the method's class is still loaded.
    #[inline(always)]
    pub unsafe fn at(address: u32) -> &'static Code {
        // SAFETY: by the caller's promise.
        unsafe { &*(address as usize as *const Code) }
    }

    #[inline(always)]
    pub fn address(&self) -> u32 {
        std::ptr::from_ref(self) as usize as u32
    }

    /// The method's code, if it has been made.
    #[inline(always)]
    pub fn existing(method: MethodRef) -> Option<&'static Code> {
        // SAFETY: only `create` writes the slot, with code that lives as long as the method.
        unsafe { method.slots.interpreted.load(Acquire).cast::<Code>().as_ref() }
    }

    /// The code of a method that is not abstract. This is a safepoint only if it throws.
    #[inline]
    pub fn of(m: &mut Mutator, method: MethodRef, style: Style) -> Result<&'static Code> {
        Code::existing(method).map_or_else(|| Code::create(m, method, style), Ok)
    }

    /// Makes a method's code ahead of its first call, which is left to report a failure.
    pub fn prepare(method: MethodRef, style: Style, stored: &[u8]) -> bool {
        let restore = || {
            let translation = Translation::decode(stored, style, Intrinsic::leaf_of(method).is_some())?;
            Some(Code::install(method, method.code()?.bytes, &translation, 0))
        };
        Code::existing(method).is_none()
            && (restore().or_else(|| Code::translate(method, style, &crate::slow::Cold, 0).ok()))
                .is_some_and(|code| std::ptr::eq(Code::publish(method, code), code))
    }

    #[cold]
    fn create(m: &mut Mutator, method: MethodRef, style: Style) -> Result<&'static Code> {
        Code::build(m, method, style).map(|code| Code::publish(method, code))
    }

    /// Of threads that race, all get the first one's code.
    fn publish(method: MethodRef, code: &'static Code) -> &'static Code {
        let fresh = std::ptr::from_ref(code).cast_mut().cast();
        if method.slots.interpreted.compare_exchange(std::ptr::null_mut(), fresh, SeqCst, Acquire).is_ok() {
            code.choose_entry();
        }
        Code::existing(method).unwrap_or(code)
    }

    /// The method's code for deoptimised frames. This is a safepoint only if it throws.
    pub fn resumable(&self, m: &mut Mutator) -> Result<&'static Code> {
        if let Some(code) = self.existing_resumable() {
            return Ok(code);
        }
        let code = Code::build(m, self.method(), Style::Resumable)?;
        let _ = self.resumable.compare_exchange(0, code.address(), AcqRel, Acquire);
        Ok(self.existing_resumable().unwrap_or(code))
    }

    pub fn existing_resumable(&self) -> Option<&'static Code> {
        // SAFETY: the address is that of code for the same method.
        Some(self.resumable.load(Acquire)).filter(|&address| address != 0).map(|address| unsafe { Code::at(address) })
    }

    /// The method's newest code. If that is this, it is translated again first.
    pub fn replace(&'static self, knowledge: &dyn Knowledge) -> Option<&'static Code> {
        let method = self.method();
        if Code::existing(method)?.address() == self.address() {
            let code = Code::translate(method, self.style, knowledge, self.address()).ok()?;
            let [old, new] = [self, code].map(|code| std::ptr::from_ref(code).cast_mut().cast());
            let _ = method.slots.interpreted.compare_exchange(old, new, AcqRel, Acquire);
        }
        Code::existing(method)
    }

    /// This code, and then each that it has replaced.
    pub fn generations(&'static self) -> impl Iterator<Item = &'static Code> {
        // SAFETY: the address is that of code for the same method.
        std::iter::successors(Some(self), |code| (code.previous != 0).then(|| unsafe { Code::at(code.previous) }))
    }

    fn build(m: &mut Mutator, method: MethodRef, style: Style) -> Result<&'static Code> {
        Code::translate(method, style, &crate::slow::Cold, 0)
            .map_err(|error| m.throw_new("java/lang/VerifyError", format_args!("'{method}' cannot run: {error}")))
    }

    fn translate(
        method: MethodRef,
        mut style: Style,
        knowledge: &dyn Knowledge,
        previous: u32,
    ) -> std::result::Result<&'static Code, TranslateError> {
        let Some(body) = method.code() else {
            let stub = Translation::empty(method.argument_kinds().len() as u16, style);
            return Ok(Code::install(method, &[], &stub, previous));
        };
        if style == Style::Fast && crate::trace::is_wanted(method) {
            style = Style::Tracing;
            crate::trace::prepare(method, &body);
        }
        let leaf = match style {
            Style::Fast => Intrinsic::shortcut_of(method),
            // The compiler needs a profile of the methods that it inlines.
            Style::Profiling | Style::Resumable => Intrinsic::leaf_of(method),
            Style::Tracing => None,
        };
        let source = Source { has_leaf: leaf.is_some(), ..source(method, body) };
        let translation = translate_with(source, style, Some((method.address(), knowledge)))?;
        if Code::existing(method).is_none() {
            vm().note_method(method, || translation.encode(leaf.is_some()));
        }
        Ok(Code::install(method, body.bytes, &translation, previous))
    }

    fn install(method: MethodRef, bytecode: &'static [u8], from: &Translation, previous: u32) -> &'static Code {
        let Translation { words, inlined, sites, entries, locals, .. } = from;
        let tables = size_of_val(&inlined[..]) + size_of_val(&sites[..]) + size_of_val(&entries[..]);
        let size = size_of::<Code>() + from.size() + tables;
        let layout = Layout::from_size_align(size + size_of_val(&locals[..]), align_of::<Code>());
        let place = method.class().holder().alloc(layout.expect("a method's size is limited")).cast::<Code>();
        let calls = match vm().compiler() {
            Some(compiler) if !words.is_empty() => compiler.thresholds(method, 0).calls.min(i32::MAX as u32),
            _ => i32::MAX as u32,
        };
        let is_handle_call = Intrinsic::of(method).is_some_and(Intrinsic::is_handle_call);
        let head = Code {
            method: method.address(),
            resumable: AtomicU32::new(0),
            previous,
            missed: AtomicU32::new(0),
            bytecode,
            leaf: Intrinsic::shortcut_of(method),
            maps: AtomicU32::new(0),
            granted: AtomicU32::new(calls),
            body: from.body,
            length: words.len() as u32,
            inlined_count: inlined.len() as u32,
            site_count: sites.len() as u32,
            entry_count: entries.len() as u32,
            local_count: locals.len() as u32,
            registers: from.registers,
            style: from.style,
            countdown: AtomicI32::new(calls as i32),
            frame_bytes: ((usize::from(from.registers.count) + OVERRUN) * size_of::<runtime::Slot>()) as u32,
            entry: AtomicU32::new(0),
            exit: Opcode::new(Op::Exit, 0).0.into(),
            outside: Opcode::new(if is_handle_call { Op::Redirect } else { Op::Outside }, 0).0.into(),
        };
        // SAFETY: the memory is fresh, and has room for the head and the five tables, in falling order of alignment.
        let code: &'static Code = unsafe {
            unsafe fn append<T: Copy, U>(to: *mut T, items: &[T]) -> *mut U {
                // SAFETY: the caller has made room.
                unsafe { to.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
                to.wrapping_add(items.len()).cast()
            }
            place.write(head);
            let next = append(append(place.add(1).as_ptr().cast(), words), inlined);
            append::<_, ()>(append(append(next, sites), entries), locals);
            place.as_ref()
        };
        code.entry.store(code.first_entry().address(), Relaxed);
        code
    }

    fn first_entry(&self) -> Pc {
        let is_compiled = !self.method().slots.compiled.load(SeqCst).is_null();
        if is_compiled || self.length == 0 { self.outside() } else { self.pc(0) }
    }

    /// Sends calls to the method's compiled code if it has some, and otherwise to its instructions.
    pub fn choose_entry(&self) {
        let interpreted = self.invocations();
        // The second look catches a change that another thread made, and announced, in between.
        while self.entry.load(SeqCst) != self.first_entry().address() {
            self.entry.store(self.first_entry().address(), SeqCst);
        }
        self.set_invocations(interpreted);
    }

    #[inline(always)]
    pub fn method(&self) -> MethodRef {
        // SAFETY: a method lives as long as its code.
        unsafe { Method::from_address(self.method) }
    }

    #[inline(always)]
    pub fn frame_bytes(&self) -> usize {
        self.frame_bytes as usize
    }

    #[inline(always)]
    pub fn entry(&self) -> Pc {
        // SAFETY: only addresses of this code's instructions are stored.
        unsafe { Pc::new(self.entry.load(Relaxed)) }
    }

    /// See the field.
    #[inline(always)]
    pub fn exit(&self) -> Pc {
        // SAFETY: the field is an instruction.
        unsafe { Pc::new(&raw const self.exit as usize as u32) }
    }

    /// See the field.
    #[inline(always)]
    pub fn outside(&self) -> Pc {
        // SAFETY: the field is an instruction.
        unsafe { Pc::new(&raw const self.outside as usize as u32) }
    }

    /// The address of the word at `offset`.
    #[inline(always)]
    pub fn pc(&self, offset: usize) -> Pc {
        // SAFETY: the instructions follow the head, and all offsets come from them.
        unsafe { Pc::new(self.address() + (size_of::<Code>() + 4 * offset) as u32) }
    }

    /// The inverse of [`Code::pc`], or `None` before the first instruction.
    #[inline]
    pub fn offset(&self, pc: Pc) -> Option<usize> {
        pc.address().checked_sub(self.pc(0).address()).map(|bytes| bytes as usize / 4)
    }

    /// Whether `pc` is past the prologue, so that the method's lock is held and its handlers apply.
    pub fn is_in_body(&self, pc: Pc) -> bool {
        pc >= self.pc(self.body as usize)
    }

    fn table<T, Before>(&self, before: &[Before], length: u32) -> &'static [T] {
        // SAFETY: `install` wrote the tables one after the other.
        unsafe { std::slice::from_raw_parts(before.as_ptr_range().end as usize as *const T, length as usize) }
    }

    pub fn words(&self) -> &'static [AtomicU32] {
        self.table(std::slice::from_ref(self), self.length)
    }

    fn inlined(&self) -> &'static [Inlined] {
        self.table(self.words(), self.inlined_count)
    }

    fn sites(&self) -> &'static [Position] {
        self.table(self.inlined(), self.site_count)
    }

    /// Where the code can be entered from outside.
    pub fn entries(&self) -> &'static [Position] {
        self.table(self.sites(), self.entry_count)
    }

    /// See [`Translation::locals`].
    pub fn locals(&self) -> &'static [Reg] {
        self.table(self.entries(), self.local_count)
    }

    pub fn is_profiling(&self) -> bool {
        self.style.is_profiling()
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'static>> + use<> {
        crate::isa::instructions(self.words(), self.is_profiling())
    }

    #[inline]
    pub fn instruction(&self, pc: Pc) -> Instruction<'static> {
        Instruction::at(self.words(), self.offset(pc).expect("the address of an instruction"), self.is_profiling())
    }

    /// The methods that the instruction around `pc` is in, innermost first, each with its bytecode offset.
    #[inline]
    pub fn places(&self, pc: Pc) -> impl Iterator<Item = (MethodRef, Bci)> + use<> {
        let offset = self.offset(pc);
        let mut bci = offset.map_or(Bci(0), |offset| Position::bci_at(self.sites(), offset));
        let is_around = move |part: &&Inlined| offset.is_some_and(|at| (part.start..part.end).contains(&(at as u32)));
        // SAFETY: a method is inlined only in code that it outlives.
        let callee = |part: &Inlined| (unsafe { Method::from_address(part.method) }, part.bci);
        let methods = self.inlined().iter().filter(is_around).map(callee).chain([(self.method(), Bci(0))]);
        methods.map(move |(method, call)| (method, std::mem::replace(&mut bci, call)))
    }

    /// The bytecode offset in the code's own method.
    #[inline]
    pub fn bci(&self, pc: Pc) -> Bci {
        self.places(pc).last().map_or(Bci(0), |(_, bci)| bci)
    }

    /// The bytecode instruction that the instruction around `pc` came from, with its method and offset.
    #[inline]
    pub fn origin(&self, pc: Pc) -> (MethodRef, Bci, classfile::Instruction<'static>) {
        let (method, bci) = self.places(pc).next().unwrap_or((self.method(), Bci(0)));
        let inlined = (method != self.method()).then(|| method.code()).flatten();
        let bytes = inlined.map_or(self.bytecode, |body| body.bytes);
        (method, bci, classfile::bytecode::decode(bytes, bci).expect("the translator has read it").0)
    }

    /// The instructions that have a site at an offset of the code's own method.
    pub fn instructions_at(&'static self, bci: Bci) -> impl Iterator<Item = Instruction<'static>> {
        let sites = self.sites().iter().filter(move |&&site| { site.bci } == bci && site.offset < self.length);
        let own = sites.map(|site| self.pc(site.offset as usize)).filter(|&pc| self.places(pc).count() == 1);
        own.map(|pc| self.instruction(pc))
    }

    /// The call that `pc` is in the middle of.
    pub fn call_around(&self, pc: Pc) -> Instruction<'static> {
        let after = self.sites().partition_point(|site| self.pc(site.offset as usize) <= pc);
        self.instruction(self.pc(self.sites()[after - 1].offset as usize))
    }

    /// Where to go on at a handler, at a counted loop's header or, in resumable code, anywhere.
    pub fn find_entry(&self, bci: Bci) -> Option<Pc> {
        Position::offset_of(self.entries(), bci).map(|offset| self.pc(offset))
    }

    /// The same, for a place that is known to be reachable.
    pub fn entry_at(&self, bci: Bci) -> Pc {
        self.find_entry(bci).expect("the translator records each reachable entry")
    }

    /// Notes that the virtual call at `pc` has met a class other than the one it has cached.
    #[inline(always)]
    pub fn note_miss(&self, pc: Pc) {
        if !self.may_have_missed(pc) {
            self.missed.store(self.missed.load(Relaxed) | 1_u32.rotate_left(pc.address() / 8), Relaxed);
        }
    }

    #[inline(always)]
    pub fn may_have_missed(&self, pc: Pc) -> bool {
        self.missed.load(Relaxed).rotate_right(pc.address() / 8) & 1 != 0
    }

    /// Counts a call, and says whether [`Code::take_report`] is due. Threads that race may lose counts.
    #[inline(always)]
    pub fn count_call(&self) -> bool {
        let left = self.countdown.load(Relaxed).wrapping_sub(1);
        self.countdown.store(left, Relaxed);
        left < 0
    }

    /// Whether the countdown has run out. If so it starts again, with `calls`.
    pub fn take_report(&self, calls: impl FnOnce() -> u32) -> bool {
        let is_due = self.countdown.load(Relaxed) < 0;
        if is_due {
            let calls = calls();
            let calls = if calls == 0 { CALLS_BETWEEN_REPORTS } else { calls.min(i32::MAX as u32) };
            let interpreted = self.invocations();
            self.countdown.store(calls as i32, Relaxed);
            self.set_invocations(interpreted);
        }
        is_due && self.length != 0
    }

    /// The calls that were interpreted, which are those that the other counts are about.
    pub fn invocations(&self) -> u32 {
        (i64::from(self.granted.load(Relaxed)) - self.unused_grant()).clamp(0, u32::MAX.into()) as u32
    }

    fn set_invocations(&self, count: u32) {
        self.granted.store((i64::from(count) + self.unused_grant()).clamp(0, u32::MAX.into()) as u32, Relaxed);
    }

    fn unused_grant(&self) -> i64 {
        if self.entry() == self.outside() { 0 } else { self.countdown.load(Relaxed).into() }
    }
}
