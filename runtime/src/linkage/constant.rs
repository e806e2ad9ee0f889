//! The constants that the library makes: method types, method handles and dynamic constants.

use classfile::attribute::BootstrapMethod;
use classfile::{Constant as Entry, CpIndex, FieldType, MethodDescriptor, ReferenceKind};
use smallvec::SmallVec;

use super::MemberRequest;
use crate::prelude::*;

/// The bootstrap method of a call site or dynamic constant, with its name and descriptor.
pub(super) struct Bootstrap {
    pub(super) entry: BootstrapMethod<'static>,
    pub(super) name: &'static [u8],
    pub(super) descriptor: &'static [u8],
}

impl Bootstrap {
    pub(super) fn of(from: ClassRef, index: u16) -> Option<Bootstrap> {
        let file = from.file()?;
        let dynamic = file.pool().dynamic(CpIndex(index)).ok()?;
        let entry = file.bootstrap_methods().ok()?.nth(dynamic.bootstrap.into())?;
        Some(Bootstrap { entry, name: dynamic.name, descriptor: dynamic.descriptor })
    }
}

impl Mutator {
    /// The parameter types and the return type of a method descriptor, loaded in that order.
    pub fn descriptor_classes(
        &mut self,
        loader: LoaderRef,
        descriptor: &[u8],
    ) -> Result<(SmallVec<[ClassRef; 8]>, ClassRef)> {
        let descriptor = MethodDescriptor::parse(descriptor).map_err(|error| self.throw_link(error.into()))?;
        let mut load = |field_type: Option<FieldType<'_>>| match field_type.and_then(FieldType::class_name) {
            Some(name) => self.load_class(loader, loader.intern(name)),
            None => {
                Ok(vm().area.primitive(field_type.and_then(|it| Kind::from_letter(it.letter())).unwrap_or(Kind::Void)))
            }
        };
        let parameters = descriptor.parameters().map(|parameter| load(Some(parameter))).collect::<Result<_>>()?;
        Ok((parameters, load(descriptor.return_type())?))
    }

    /// The mirror of a class that `from` must be able to use.
    fn accessible_mirror(&mut self, from: ClassRef, class: ClassRef) -> Result<Handle> {
        vm().area.check_class_access(from, class).map_err(|error| self.throw_link(error))?;
        self.mirror(class)
    }

    /// The `MethodType` of a descriptor in `from`.
    pub(super) fn method_type(&mut self, from: ClassRef, descriptor: &[u8]) -> Result<Handle> {
        let (parameters, result) = self.descriptor_classes(from.loader(), descriptor)?;
        let array = self.new_object_array(vm().known.class, parameters.len() as i32)?;
        for (index, class) in (0..).zip(parameters) {
            let mirror = self.accessible_mirror(from, class)?;
            self.get(array).set_element(index, Some(self.get(mirror)));
        }
        let result = self.accessible_mirror(from, result)?;
        self.ask_library("findMethodHandleType", &[result.into(), array.into()])?
            .ok_or_else(|| self.throw_null_pointer())
    }

    /// The `MethodType` of a method descriptor, or the `Class` of a field descriptor.
    fn type_object(&mut self, from: ClassRef, descriptor: &[u8]) -> Result<Handle> {
        if descriptor.starts_with(b"(") {
            return self.method_type(from, descriptor);
        }
        let class = self.class_of_descriptor(from.loader(), descriptor)?;
        self.accessible_mirror(from, class)
    }

    /// Resolves a method type, a method handle or a dynamic constant, whose value is boxed if it is primitive.
    pub(crate) fn link_constant(&mut self, from: ClassRef, index: u16) -> Result<Option<Handle>> {
        match from.pool().file().pool().get(CpIndex(index)).map_err(|error| self.throw_link(error.into()))? {
            Entry::MethodType(descriptor) => self.method_type(from, from.pool().text(descriptor.0)).map(Some),
            Entry::MethodHandle { kind, reference } => self.method_handle(from, kind, reference),
            _ => {
                let args = self.bootstrap_request(from, index)?;
                self.ask_library("linkDynamicConstant", &args).map_err(|Throw| self.blame_bootstrap_method())
            }
        }
    }

    fn method_handle(&mut self, from: ClassRef, kind: ReferenceKind, reference: CpIndex) -> Result<Option<Handle>> {
        let request = MemberRequest::of_constant(self, from, kind, reference)?;
        let args = [
            self.mirror(from)?.into(),
            Value::Int(kind as i32),
            self.mirror(request.named)?.into(),
            self.intern_symbol(request.name)?.into(),
            self.type_object(from, request.descriptor.as_bytes())?.into(),
        ];
        request.resolve(self)?.map_err(|error| self.throw_link(error))?;
        self.ask_library("linkMethodHandleConstant", &args)
    }

    /// A loadable constant as an object.
    fn constant_object(&mut self, from: ClassRef, index: CpIndex) -> Result<Option<Handle>> {
        match self.resolve_constant(from, index.0)? {
            Constant::Object(root) => Ok(Handle::from_root(root)),
            Constant::Primitive(kind, bits) => self.box_value(kind, Value::from_slot(self, kind, bits)).map(Some),
        }
    }

    /// What the library needs to run a bootstrap method: the caller, that method, a name, a type and static arguments.
    pub(super) fn bootstrap_request(&mut self, from: ClassRef, index: u16) -> Result<SmallVec<[Value; 8]>> {
        let Some(bootstrap) = Bootstrap::of(from, index) else {
            return Err(self.throw_new(
                "java/lang/ClassFormatError",
                format_args!("Invalid bootstrap method in class file {from}"),
            ));
        };
        let mut request: SmallVec<[Value; 8]> = smallvec::smallvec![self.mirror(from)?.into()];
        if vm().jdk.release < 19 {
            request.push(Value::Int(index.into()));
        }
        request.push(self.constant_object(from, bootstrap.entry.method)?.into());
        request.push(self.intern_modified_utf8(bootstrap.name)?.into());
        request.push(self.type_object(from, bootstrap.descriptor)?.into());
        let constants: SmallVec<[CpIndex; 8]> = bootstrap.entry.arguments.collect();
        let array = self.new_array(vm().known.object_array, constants.len() as i32)?;
        for (position, &constant) in (0..).zip(&constants) {
            let argument = self.constant_object(from, constant)?;
            self.get(array).set_element(position, argument.map(|argument| self.get(argument)));
        }
        // The library takes null for no arguments, and a single one as it is unless that could be mistaken.
        let single =
            (constants.len() == 1).then(|| self.get(array).element(0)).flatten().filter(|it| !it.class().is_array());
        request.push(single.map(|it| self.root(it)).or((!constants.is_empty()).then_some(array)).into());
        Ok(request)
    }

    /// Wraps the pending exception in a `BootstrapMethodError`, unless it is an `Error`.
    #[cold]
    pub(super) fn blame_bootstrap_method(&mut self) -> Throw {
        if self.pending_is("java/lang/Error") {
            return Throw;
        }
        let cause = self.take_exception();
        let message = cause.map(|cause| self.get(cause).describe_exception());
        self.throw_caused("java/lang/BootstrapMethodError", message.as_deref(), cause)
    }
}
