//! Linking an `invokedynamic` instruction or a signature-polymorphic call to its adapter.

use classfile::{Bci, Instruction, ReferenceKind};
use loader::Resolved;
use smallvec::SmallVec;

use super::{HandleOffsets, NATIVES, is_basic_call};
use crate::prelude::*;

/// An adapter and its appendix.
pub(super) type Link = (MethodRef, Option<&'static Root>);

fn as_call(outcome: Resolved) -> Option<Call> {
    let Resolved::Linked(method, appendix) = outcome else { return None };
    Some(Call { method, dispatch: Dispatch::Direct, appendix, named: method.class() })
}

/// The call that the `invokedynamic` at `bci` makes, if it has been linked.
pub fn dynamic_call(from: MethodRef, bci: u16) -> Option<Call> {
    let (Instruction::InvokeDynamic(index), _) = classfile::bytecode::decode(from.code()?.bytes, Bci(bci)).ok()? else {
        return None;
    };
    as_call(from.class().pool().site(index.0, from, bci)?)
}

impl Mutator {
    /// Links the `invokedynamic` at `bci`, whose constant is `index`. Each instruction is linked once, to the first
    /// outcome that any thread has for it. The adapter's class is initialised.
    pub fn resolve_dynamic_call(&mut self, from: MethodRef, bci: u16, index: u16) -> Result<Call> {
        let (class, pool) = (from.class(), from.class().pool());
        let link = |m: &mut Mutator| {
            m.link_call_site(from, index).map(|(adapter, appendix)| Resolved::Linked(adapter, appendix))
        };
        let outcome = self.first_outcome(class, pool.site(index, from, bci), link, |outcome| {
            pool.set_site(index, from, bci, outcome)
        })?;
        Ok(as_call(outcome).expect("a call site resolves to an adapter"))
    }

    fn link_call_site(&mut self, from: MethodRef, index: u16) -> Result<Link> {
        self.check_native_stack()?;
        if let Some(link) = super::shortcut::link(self, from, index)? {
            return Ok(link);
        }
        let from = from.class();
        let mut args = self.bootstrap_request(from, index)?;
        self.ask_for_adapter(from, "linkCallSite", &mut args).map_err(|Throw| self.blame_bootstrap_method())
    }

    /// Links a call of a signature-polymorphic method.
    pub(crate) fn link_polymorphic(&mut self, from: ClassRef, generic: MethodRef, descriptor: Symbol) -> Result<Link> {
        if is_basic_call(generic) {
            return Ok((vm().area.polymorphic_instance(generic, descriptor), None));
        }
        let mut args = smallvec::smallvec![
            self.mirror(from)?.into(),
            Value::Int(ReferenceKind::InvokeVirtual as i32),
            self.mirror(generic.class())?.into(),
            self.intern_symbol(generic.name())?.into(),
            self.method_type(from, descriptor.as_bytes())?.into(),
        ];
        self.ask_for_adapter(from, "linkMethod", &mut args)
    }

    /// Calls a method of the library that returns an adapter, and leaves the appendix in a last, array argument.
    fn ask_for_adapter(&mut self, from: ClassRef, name: &str, args: &mut SmallVec<[Value; 8]>) -> Result<Link> {
        let appendix = self.new_array(vm().known.object_array, 1)?;
        args.push(appendix.into());
        let member = self.ask_library(name, args)?;
        let offsets = HandleOffsets::load(self)?;
        // SAFETY: both of those methods return the `MemberName` of a static method.
        let adapter = member.and_then(|member| unsafe { offsets.method_of(self.get(member)) });
        let adapter = adapter.ok_or_else(|| self.throw_new("java/lang/LinkageError", "the library gave no adapter"))?;
        self.initialize(adapter.class())?;
        from.holder().keep_alive(adapter.class());
        Ok((adapter, self.get(appendix).element(0).map(|appendix| from.holder().new_root(Some(appendix.raw())))))
    }

    /// Calls a method of `MethodHandleNatives`. None of those that the VM calls is overloaded.
    pub(super) fn ask_library(&mut self, name: &str, args: &[Value]) -> Result<Option<Handle>> {
        let methods = known_class!(self, NATIVES)?.methods();
        match methods
            .iter()
            .find(|method| method.name_bytes() == name.as_bytes() && method.argument_kinds().len() == args.len())
        {
            Some(method) => self.call(method, args).map(Value::object),
            None => Err(self.throw_new("java/lang/NoSuchMethodError", format_args!("{NATIVES}.{name}"))),
        }
    }
}
