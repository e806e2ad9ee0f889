//! Linking call sites and method handles.

use crate::prelude::*;

pub struct HandleOffsets;

pub fn dynamic_call(_: MethodRef, _: u16) -> Option<Call> {
    todo!()
}

impl Mutator {
    pub fn resolve_dynamic_call(&mut self, _: MethodRef, _: u16, _: u16) -> Result<Call> {
        todo!()
    }
    pub fn handle_target(&mut self, _: MethodRef, _: *const Slot) -> Result<MethodRef> {
        todo!()
    }
    pub(crate) fn link_polymorphic(
        &mut self,
        _: ClassRef,
        _: ClassRef,
        _: MethodRef,
        _: Symbol,
    ) -> Result<(MethodRef, Option<&'static Root>)> {
        todo!()
    }
    pub(crate) fn link_constant(&mut self, _: ClassRef, _: u16) -> Result<Option<Handle>> {
        todo!()
    }
}
