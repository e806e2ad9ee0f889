//! Puts a finished class into its holder's arena.

use std::alloc::Layout;
use std::sync::OnceLock;

use classfile::ClassFlags;
use heap::Shape;
use smallvec::SmallVec;

use super::Gaps;
use crate::class::Traits;
use crate::memory::{Low, LowSlice, Table};
use crate::subtype::{Lineage, Supertypes};
use crate::{Class, ClassRef, ConstantPool, Field, Kind, LoaderRef, Method, Package, State, Symbol};

/// All that a class is made of, but for what needs its address.
pub(super) struct Blueprint {
    pub name: Symbol,
    pub flags: ClassFlags,
    pub shape: Shape,
    pub loader: LoaderRef,
    pub holder: LoaderRef,
    pub package: &'static Package,
    pub traits: Traits,
    pub kind: Kind,
    pub superclass: Option<ClassRef>,
    /// See [`Lineage::parent`].
    pub parent: Option<ClassRef>,
    pub component: Option<ClassRef>,
    pub interfaces: &'static [ClassRef],
    pub pool: Option<&'static ConstantPool>,
    pub fields: &'static mut [Field],
    pub methods: &'static mut [Method],
    pub method_keys: &'static [u16],
    /// The addresses of methods.
    pub vtable: SmallVec<[u32; 64]>,
    pub gaps: Gaps,
}

impl Blueprint {
    /// A class with no supertypes and no members.
    pub fn new(
        name: Symbol,
        flags: ClassFlags,
        shape: Shape,
        loader: LoaderRef,
        holder: LoaderRef,
        package: &'static Package,
    ) -> Blueprint {
        Blueprint {
            name,
            flags,
            shape,
            loader,
            holder,
            package,
            traits: Traits::empty(),
            kind: Kind::Reference,
            superclass: None,
            parent: None,
            component: None,
            interfaces: &[],
            pool: None,
            fields: &mut [],
            methods: &mut [],
            method_keys: &[],
            vtable: SmallVec::new(),
            gaps: Gaps::HEADER,
        }
    }

    pub fn build(self) -> ClassRef {
        let (area, arena) = (self.holder.area(), &self.holder.arena);
        let layout = Layout::from_size_align(Class::VTABLE_OFFSET + size_of_val(&*self.vtable), align_of::<Class>());
        let place = arena.alloc(layout.expect("a table has at most 65535 entries")).cast::<Class>();
        // SAFETY: the class is written there below, and nothing follows the pointer before that.
        let this = unsafe { Low::at(place.as_ptr() as u32) }.expect("arenas lie below 2 GB");
        self.fields.iter_mut().for_each(|field| field.class = Some(this));
        self.methods.iter_mut().for_each(|method| method.class = Some(this));

        let lineage = Lineage {
            parent: self.parent,
            interfaces: self.interfaces,
            component: self.component,
            is_interface: self.flags.contains(ClassFlags::INTERFACE),
            name: self.name.as_bytes(),
        };
        let name = if self.traits.contains(Traits::HIDDEN) {
            self.holder.intern(&[self.name.as_bytes(), format!("+{:#018x}", this.address()).as_bytes()].concat())
        } else {
            self.name
        };
        let has_file = self.pool.is_some();
        let class = Class {
            shape: self.shape,
            supertypes: Supertypes::new(arena, this, &lineage),
            interface_table: Table::new(area.zero),
            mirror: Default::default(),
            component: self.component.map(Low::new),
            array_class: Default::default(),
            superclass: self.superclass.map(Low::new),
            flags: self.flags,
            state: (if has_file { State::Loaded } else { State::Initialized } as u8).into(),
            kind: self.kind,
            traits: self.traits,
            recorded: self.component.is_some().into(),
            vtable_len: self.vtable.len() as u16,
            name,
            loader: Low::new(self.loader),
            holder: Low::new(self.holder),
            package: Low::new(self.package),
            pool: self.pool.map(Low::new),
            nest_host: Default::default(),
            older: Default::default(),
            interfaces: LowSlice::new(self.interfaces),
            fields: LowSlice::new(self.fields),
            methods: LowSlice::new(self.methods),
            method_keys: LowSlice::new(self.method_keys),
            gaps: self.gaps,
            statics_shape: OnceLock::new(),
        };
        // SAFETY: the memory is fresh, with room for the class and its table.
        unsafe {
            place.write(class);
            place.add(1).cast::<u32>().as_ptr().copy_from_nonoverlapping(self.vtable.as_ptr(), self.vtable.len());
        }
        let class = this.get();
        area.lay_out_statics(class);
        self.holder.hold(class);
        class
    }
}
