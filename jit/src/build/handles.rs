//! The calls that method handles are made of.

use runtime::prelude::{Call, Class, Intrinsic, Kind, MethodRef};

use super::{Builder, Step};
use crate::ir::{Access, Binary, Compare, Emit, Facts, Order, Place, Target, Ty, Value};

impl Builder<'_, '_> {
    /// `invokeBasic` or a `linkTo` method. `None` leaves it to the VM.
    pub(super) fn handle_call(
        &mut self,
        intrinsic: Intrinsic,
        method: MethodRef,
        args: &[Value],
    ) -> Step<Option<Value>> {
        let Some(offsets) = self.query.handle_offsets() else { return Ok(None) };
        let (member, args) = match (intrinsic, args) {
            (Intrinsic::InvokeBasic, &[handle, ..]) => {
                // Every form that a handle is given, and every entry of a form, does the same.
                let form = self.link(handle, offsets.form, Kind::Reference);
                (self.link(form, offsets.vmentry, Kind::Reference), args)
            }
            (_, &[ref args @ .., member]) => (member, args),
            _ => return Ok(None),
        };
        self.check_null(member)?;
        let is_selected = matches!(intrinsic, Intrinsic::LinkToVirtual | Intrinsic::LinkToInterface);
        if is_selected || intrinsic == Intrinsic::LinkToSpecial {
            self.check_null(args[0])?;
        }
        let address = self.link(member, offsets.vm_target, Kind::Int);
        let Some(target) = self.graph.as_constant(address).map(|address| self.query.method_at(address as u32)) else {
            return match intrinsic {
                Intrinsic::LinkToInterface => Ok(None),
                Intrinsic::LinkToVirtual => self.call_by_index(method, member, offsets.vm_index, args).map(Some),
                _ => self.call_indirect(address, method, args).map(Some),
            };
        };
        // Such a mismatch can only be on a path that is never taken, or where the result is dropped.
        let types = target.argument_kinds().iter().map(|&kind| Ty::from(kind));
        let returns = Ty::from(method.return_kind());
        if !types.eq(args.iter().map(|&arg| self.graph[arg].ty))
            || returns != Ty::Void && returns != target.return_kind().into()
        {
            return Ok(None);
        }
        let result = match is_selected {
            true => self.dispatch(&Call::virtual_of(target, target.class()), args, false)?,
            false => self.call_method(target, args)?,
        };
        Ok(Some(if returns == Ty::Void { Value::NONE } else { result }))
    }

    /// `linkToVirtual` of an unknown method. One that has no index in the virtual table is left to the VM.
    fn call_by_index(&mut self, method: MethodRef, member: Value, index_offset: u32, args: &[Value]) -> Step<Value> {
        let (index, zero) = (self.link(member, index_offset, Kind::Int), self.graph.int(0));
        let has_none = self.compare(Compare::Lt, index, zero);
        let by_table = |b: &mut Self| {
            let (class, offset) = (b.class_of(args[0]), b.binary_with(Binary::Shl, index, 2));
            let entry = b.binary(Binary::Add, class, offset);
            let target = b.load_meta(entry, Class::VTABLE_OFFSET, Kind::Int, Order::Plain);
            b.call_indirect(target, method, args)
        };
        self.choose(
            has_none.into(),
            0.01,
            |b| b.call_typed(Target::Method(method), method, &[args, &[member]].concat()),
            by_table,
        )
    }

    /// Reads a field that the library has set before it makes a call through the object.
    fn link(&mut self, object: Value, offset: u32, kind: Kind) -> Value {
        self.fold(object, offset, kind, false).unwrap_or_else(|| {
            let access = Access { place: Place::Field(offset), kind, order: Order::Plain };
            self.load(access, &[object], false, |_| Facts::default())
        })
    }
}
