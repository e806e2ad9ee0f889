//! Where fields lie.
//!
//! Fields are placed largest first, in class-file order within a size, and small ones fill the gaps that earlier
//! ones and superclasses left. So classes with like field lists get like offsets. Injected fields come last.

use std::sync::atomic::Ordering::Relaxed;

use heap::{HEADER_SIZE, Shape, Strength};

use super::reference_offsets;
use crate::{Class, ClassRef, Field, LoaderRef, MethodArea, Parsed};

const WORD: u32 = 8;

/// The free space of an object under construction. Halving words leaves at most one gap of each smaller size.
#[derive(Clone, Copy)]
pub(crate) struct Gaps {
    end: u32,
    /// The offsets of the gaps of 1, 2 and 4 bytes, or zero.
    gaps: [u32; 3],
}

impl Gaps {
    pub const HEADER: Gaps = Gaps::after(HEADER_SIZE as u32);

    const fn after(end: u32) -> Gaps {
        Gaps { end, gaps: [0; 3] }
    }

    #[inline]
    pub fn end(&self) -> u32 {
        self.end
    }

    fn take(&mut self, size: u32) -> u32 {
        let index = size.ilog2() as usize;
        match self.gaps.get_mut(index).map(std::mem::take) {
            None => {
                self.end += WORD;
                self.end - WORD
            }
            Some(0) => {
                let pair = self.take(2 * size);
                self.gaps[index] = pair + size;
                pair
            }
            Some(gap) => gap,
        }
    }

    fn place<'a>(&mut self, fields: impl Iterator<Item = &'a Field> + Clone) {
        for size in [8, 4, 2, 1] {
            for field in fields.clone().filter(|field| field.kind.size() == size) {
                field.offset.store(self.take(size), Relaxed);
            }
        }
    }
}

impl MethodArea {
    /// Gives the instance fields their offsets.
    pub(super) fn lay_out_instance(
        &self,
        parsed: &Parsed,
        holder: LoaderRef,
        superclass: Option<ClassRef>,
        fields: &[Field],
    ) -> (Shape, Gaps) {
        let own = fields.iter().filter(|field| !field.is_static());
        let mut gaps = superclass.map_or(Gaps::HEADER, |superclass| superclass.gaps);
        gaps.place(own.clone().filter(|field| !field.is_injected()));
        gaps.place(own.clone().filter(|field| field.is_injected()));

        let mut referent = superclass.and_then(|superclass| superclass.shape.referent());
        let mut inherited = superclass.map_or(&[][..], |superclass| superclass.shape.reference_offsets());
        let boot_name = if parsed.loader.is_boot() { parsed.name.as_bytes() } else { &[] };
        if let Some(strength) = strength(boot_name) {
            let field = superclass.into_iter().flat_map(Class::ancestry).find_map(|class| class.find_field("referent"));
            referent = field.map(|field| (strength, field.offset()));
            let strong = inherited.iter().copied().filter(|&offset| field.is_none_or(|field| field.offset() != offset));
            inherited = holder.arena.collect(inherited.len(), strong);
        }
        let is_link = |field: &&Field| {
            field.is_injected() && self.config.injected[usize::from(field.name_index)].name == "vm_statics"
        };
        if let Some(link) = own.clone().find(is_link).filter(|_| boot_name == b"java/lang/Class") {
            return (Shape::extended(link.offset()), gaps);
        }
        let references = reference_offsets(&holder.arena, inherited, own);
        let shape = match referent {
            Some((strength, offset)) => Shape::weak(gaps.end, references, strength, offset, holder.owner()),
            None => Shape::instance(gaps.end, references, holder.owner()),
        };
        (shape, gaps)
    }

    /// Gives the static fields their offsets, and the mirror its shape, unless `java/lang/Class` is still to come.
    pub(super) fn lay_out_statics(&self, class: ClassRef) {
        let Some(class_class) = self.class_class.get() else { return };
        let (arena, owner) = (&class.holder().arena, class.holder().owner());
        let statics = class.all_fields().iter().filter(|field| field.is_static());
        let inherited = self.mirror_references.get_or_init(|| {
            let fields = class_class.all_fields().iter().filter(|field| !field.is_static());
            reference_offsets(&class_class.holder().arena, &[], fields)
        });
        class.statics_shape.get_or_init(|| {
            let mut gaps = Gaps::after(class_class.instance_size());
            gaps.place(statics.clone());
            Shape::instance(gaps.end, reference_offsets(arena, inherited, statics), owner)
        });
    }
}

fn strength(class: &[u8]) -> Option<Strength> {
    match class.strip_prefix(b"java/lang/ref/")? {
        b"SoftReference" => Some(Strength::Soft),
        b"WeakReference" => Some(Strength::Weak),
        b"FinalReference" => Some(Strength::Final),
        b"PhantomReference" => Some(Strength::Phantom),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_fields_fill_gaps_and_stay_aligned() {
        let mut gaps = Gaps::HEADER;
        let offsets = [1, 8, 4, 2, 2, 1, 1, 4].map(|size| gaps.take(size));
        assert_eq!(offsets, [8, 16, 12, 10, 24, 9, 26, 28]);
        assert_eq!(gaps.end(), 32);
    }
}
