//! The JDK's internal annotations that a VM acts on. They are read on first use, and only in privileged classes.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use classfile::Attributes;

use crate::Class;
use crate::class::Traits;

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub(crate) struct Annotations: u8 {
        const HIDDEN = 1;
        const CALLER_SENSITIVE = 1 << 1;
        const FORCE_INLINE = 1 << 2;
        const DONT_INLINE = 1 << 3;
        const LAMBDA_FORM = 1 << 4;
        const RESERVED_STACK_ACCESS = 1 << 5;
        const STABLE = 1 << 6;
        /// The others have been read.
        const KNOWN = 1 << 7;
    }
}

#[derive(Default)]
pub(crate) struct LazyAnnotations(AtomicU8);

impl LazyAnnotations {
    #[inline]
    pub fn get(&self, class: &Class, attributes: impl FnOnce() -> Option<Attributes<'static>>) -> Annotations {
        let mut known = Annotations::from_bits_retain(self.0.load(Relaxed));
        if known.is_empty() {
            known = Annotations::KNOWN | attributes().map_or(known, |attributes| read(class, attributes));
            self.0.store(known.bits(), Relaxed);
        }
        known
    }
}

#[cold]
fn read(class: &Class, attributes: Attributes<'static>) -> Annotations {
    if !class.traits.contains(Traits::VM_ANNOTATIONS) {
        return Annotations::empty();
    }
    let pool = class.pool().file().pool();
    let annotations = attributes.annotations(pool).unwrap_or_default();
    let known = annotations.iter().map(|annotation| match pool.utf8(annotation.descriptor).unwrap_or_default() {
        b"Ljdk/internal/vm/annotation/Hidden;" => Annotations::HIDDEN,
        b"Ljdk/internal/reflect/CallerSensitive;" => Annotations::CALLER_SENSITIVE,
        b"Ljdk/internal/vm/annotation/ForceInline;" => Annotations::FORCE_INLINE,
        b"Ljdk/internal/vm/annotation/DontInline;" => Annotations::DONT_INLINE,
        b"Ljava/lang/invoke/LambdaForm$Compiled;" => Annotations::LAMBDA_FORM,
        b"Ljdk/internal/vm/annotation/ReservedStackAccess;" => Annotations::RESERVED_STACK_ACCESS,
        b"Ljdk/internal/vm/annotation/Stable;" => Annotations::STABLE,
        _ => Annotations::empty(),
    });
    known.collect()
}
