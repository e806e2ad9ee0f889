//! The calls that method handles are built from: `invokeBasic` and the `linkTo` methods.

use std::sync::OnceLock;

use crate::Ref;
use crate::prelude::*;

static OFFSETS: OnceLock<HandleOffsets> = OnceLock::new();

/// The offsets of the fields that lead from a method handle to the method that it runs.
///
/// `invokeBasic` runs `handle.form.vmentry.vm_target`, with the same arguments. A `linkTo` method has a `MemberName`
/// as its last argument, and runs that one's `vm_target`, or the receiver's override of it, with the others.
#[derive(Clone, Copy, Debug)]
pub struct HandleOffsets {
    /// `MethodHandle.form`. The library may replace a form with one that does the same.
    pub form: u32,
    /// `LambdaForm.vmentry`, a `MemberName`. The library may likewise replace it.
    pub vmentry: u32,
    /// `MemberName.vm_target`: the `u32` address of a [`Method`].
    pub vm_target: u32,
    /// `MemberName.vm_index`: for `linkToVirtual`, the `i32` index in the virtual table, or -1 for an interface's method.
    pub vm_index: u32,
    /// `CallSite.target`, which changes although it is declared final.
    pub call_site_target: u32,
}

impl HandleOffsets {
    /// The offsets, which are known once there is any method handle.
    #[inline]
    pub fn get() -> Option<&'static HandleOffsets> {
        OFFSETS.get()
    }

    /// Loads the classes, and finds the offsets.
    pub fn load(m: &mut Mutator) -> Result<HandleOffsets> {
        crate::known::cached(&OFFSETS, || {
            Ok(HandleOffsets {
                form: m.boot_field("java/lang/invoke/MethodHandle", "form")?,
                vmentry: m.boot_field("java/lang/invoke/LambdaForm", "vmentry")?,
                vm_target: m.boot_field("java/lang/invoke/MemberName", "vm_target")?,
                vm_index: m.boot_field("java/lang/invoke/MemberName", "vm_index")?,
                call_site_target: m.boot_field("java/lang/invoke/CallSite", "target")?,
            })
        })
    }

    /// The method of a resolved `MemberName`.
    ///
    /// # Safety
    ///
    /// `member` is a `MemberName` that does not stand for a field.
    #[inline]
    pub unsafe fn method_of(&self, member: Ref<'_>) -> Option<MethodRef> {
        // SAFETY: resolving a member stores its method's address, and the member keeps that method's class loaded.
        Some(member.get(self.vm_target))
            .filter(|&address| address != 0)
            .map(|address| unsafe { Method::from_address(address) })
    }

    /// The method that `invokeBasic` runs.
    ///
    /// # Safety
    ///
    /// `handle` is a `MethodHandle`.
    #[inline]
    pub unsafe fn entry_of(&self, handle: Ref<'_>) -> Option<MethodRef> {
        // SAFETY: a form's entry is a static method.
        unsafe { self.method_of(handle.object(self.form)?.object(self.vmentry)?) }
    }
}

/// Whether the VM itself runs this signature-polymorphic method. The library links the others to adapters.
pub(super) fn is_basic_call(generic: MethodRef) -> bool {
    generic.is_static() || generic.name_bytes() == b"invokeBasic"
}

impl Mutator {
    /// The method that a call of `invokeBasic` or of a `linkTo` method runs. It takes the same arguments, but for a
    /// trailing `MemberName`. This reaches a safepoint only to throw.
    ///
    /// # Safety
    ///
    /// `args` holds the call's arguments, read since the last safepoint.
    #[inline]
    pub unsafe fn handle_target(&mut self, method: MethodRef, args: *const Slot) -> Result<MethodRef> {
        let (intrinsic, last) = (Intrinsic::of(method), method.argument_kinds().len().saturating_sub(1));
        // SAFETY: the only arguments asked for are a receiver and a `MemberName`, which the library always passes.
        let argument = |index: usize| unsafe { self.object_in(args.add(index).read()) };
        let target = HandleOffsets::get().filter(|_| method.is_polymorphic_instance()).and_then(|offsets| {
            // SAFETY: as above.
            unsafe {
                match intrinsic {
                    Some(Intrinsic::InvokeBasic) => offsets.entry_of(argument(0)?),
                    _ => offsets.method_of(argument(last)?),
                }
            }
        });
        let Some(target) = target else { return Err(self.throw_null_pointer()) };
        if matches!(intrinsic, Some(Intrinsic::InvokeBasic | Intrinsic::LinkToStatic)) {
            return Ok(target);
        }
        match argument(0).map(Ref::class) {
            None => Err(self.throw_null_pointer()),
            Some(_) if intrinsic == Some(Intrinsic::LinkToSpecial) => Ok(target),
            Some(receiver) => self.select(receiver, &Call::virtual_of(target, target.class())),
        }
    }
}
