//! The types that have no class file: arrays (JVMS 5.3.3) and primitives.

use classfile::ClassFlags;
use heap::{Owner, Shape};

use super::blueprint::Blueprint;
use crate::error::fail;
use crate::{ClassRef, Kind, LinkError, MethodArea};

const MAX_DIMENSIONS: usize = 255;
const FLAGS: ClassFlags = ClassFlags::ABSTRACT.union(ClassFlags::FINAL);

impl MethodArea {
    pub(crate) fn derive_primitive(&self, kind: Kind) -> ClassRef {
        let boot = self.boot_loader();
        let package = boot.package_or_add(self.intern(b"java/lang"), self.java_base());
        let (name, shape) = (self.intern(kind.name().as_bytes()), Shape::instance(0, &[], Owner::NONE));
        Blueprint { kind, ..Blueprint::new(name, FLAGS | ClassFlags::PUBLIC, shape, boot, boot, package) }.build()
    }

    /// The array type with this component. `Object`, `Cloneable` and `Serializable` must have been recorded.
    #[inline]
    pub fn array_of(&self, component: ClassRef) -> Result<ClassRef, LinkError> {
        component.array_class().map_or_else(|| self.derive_array(component), Ok)
    }

    fn derive_array(&self, component: ClassRef) -> Result<ClassRef, LinkError> {
        let Some(element) = component.kind().element_type() else { fail!(IllegalArgument, "an array of void") };
        let inner = component.name().as_bytes();
        let name = match component.kind() {
            Kind::Reference if component.is_array() => [b"[", inner].concat(),
            Kind::Reference => [b"[L", inner, b";"].concat(),
            primitive => vec![b'[', primitive.letter()],
        };
        if name.iter().take_while(|&&byte| byte == b'[').count() > MAX_DIMENSIONS {
            fail!(IllegalArgument, "Array type has more than {MAX_DIMENSIONS} dimensions");
        }
        let object = self.recorded_boot_class("java/lang/Object")?;
        let interfaces =
            [self.recorded_boot_class("java/lang/Cloneable")?, self.recorded_boot_class("java/io/Serializable")?];
        let parent = component.deepest_primary_above().map_or(Ok(object), |above| self.array_of(above))?;

        let _lock = self.array_lock.lock();
        if let Some(first) = component.array_class() {
            return Ok(first);
        }
        let (flags, holder) = (FLAGS | component.flags() & ClassFlags::PUBLIC, component.holder());
        let shape = Shape::array(element, holder.owner());
        let array = Blueprint {
            superclass: Some(object),
            parent: Some(parent),
            component: Some(component),
            interfaces: holder.arena.copy(&interfaces),
            vtable: super::vtable::inherited_table(Some(object)),
            ..Blueprint::new(
                holder.intern(&name),
                flags,
                shape,
                component.loader(),
                holder,
                component.runtime_package(),
            )
        }
        .build();
        component.array_class.set(array);
        Ok(array)
    }

    fn recorded_boot_class(&self, name: &str) -> Result<ClassRef, LinkError> {
        match self.boot_loader().find(self.intern(name.as_bytes())) {
            Some(class) => Ok(class),
            None => fail!(NoClassDefFound, "{name}"),
        }
    }
}
