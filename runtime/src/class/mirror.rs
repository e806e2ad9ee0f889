//! The `Class` object of each class, which also holds its static fields.

use loader::ClassRef;

use crate::{Definition, Handle, Mutator, Ref, Result, vm};

const PUBLIC: u16 = 0x1;
const VISIBILITY: u16 = 0x7;
const ABSTRACT_FINAL: u16 = 0x410;
/// All the flags of a class or inner class, but `ACC_SUPER` and `ACC_MODULE`.
const MODIFIERS: u16 = 0x7fdf;

/// `Class.getModifiers`.
fn class_modifiers(class: ClassRef) -> u16 {
    if let Some(component) = class.component() {
        return class_modifiers(component) & VISIBILITY | ABSTRACT_FINAL;
    }
    let Some(file) = class.file() else { return PUBLIC | ABSTRACT_FINAL };
    let own_name = file.name().ok();
    let mut nested = file.inner_classes().into_iter().flatten();
    let entry = nested.find(|entry| file.pool().class_name(entry.inner).ok() == own_name);
    entry.map_or(class.flags().bits(), |entry| entry.flags.bits()) & MODIFIERS
}

impl Ref<'_> {
    /// [`class_modifiers`] of a `Class` object, which remembers them.
    #[inline]
    pub(crate) fn class_modifiers(self) -> u16 {
        const KNOWN: u32 = 1 << 16;
        let offset = vm().known.class_vm_modifiers;
        if self.get::<u32>(offset) == 0 {
            self.set(offset, KNOWN | u32::from(class_modifiers(self.as_class())));
        }
        self.get::<u32>(offset) as u16
    }
}

impl Mutator {
    /// The `Class` object of a class.
    #[inline]
    pub fn mirror(&mut self, class: ClassRef) -> Result<Handle> {
        if class.mirror().is_null() {
            self.create_mirror(class, Definition::default())?;
        }
        Ok(self.push_local(class.mirror().get().expect("the class has a mirror")))
    }

    #[cold]
    pub(crate) fn create_mirror(&mut self, class: ClassRef, definition: Definition<'_>) -> Result<()> {
        let known = &vm().known;
        self.scope(|m| {
            let component = class.component().map(|component| m.mirror(component)).transpose()?;
            let statics = class.statics_shape();
            let raw = m.allocate(known.class, statics.instance_size() as usize, None)?;
            // SAFETY: the object was just allocated. It has no size until its link is written, which comes first.
            let mirror = unsafe {
                m.layout
                    .address(raw)
                    .add(known.class_vm_statics as usize)
                    .cast::<u32>()
                    .write(std::ptr::from_ref(statics) as u32);
                m.object(raw)
            };
            mirror.set(known.class_vm_class, class.address());
            mirror.set_object(known.class_loader_field, m.read_root(class.loader().object()));
            mirror.set_object(known.class_module, m.read_root(class.module().object()));
            let objects = [
                (known.class_component_type, component),
                (known.class_protection_domain, definition.protection_domain),
                (known.class_data, definition.class_data),
            ];
            for (offset, value) in objects {
                mirror.set_object(offset, value.map(|value| m.get(value)));
            }
            if let Some((modifiers, primitive)) = known.class_modifiers_and_primitive {
                mirror.set(modifiers, class_modifiers(class));
                mirror.set(primitive, u8::from(class.is_primitive()));
            }
            vm().memory.publish_mirror(class, raw);
            Ok(())
        })
    }
}
