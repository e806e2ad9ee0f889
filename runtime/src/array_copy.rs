//! `System.arraycopy`.

use heap::{ELEMENTS_OFFSET, ElementType};
use loader::ClassRef;

use crate::{Handle, Mutator, Ref, Result};

const OUT_OF_BOUNDS: &str = "java/lang/ArrayIndexOutOfBoundsException";
const ARRAY_STORE: &str = "java/lang/ArrayStoreException";

/// How messages name the elements of an array.
fn element_name(array: ClassRef) -> String {
    array
        .component()
        .filter(|component| component.is_primitive())
        .map_or("object array".into(), |it| it.external_name())
}

impl Mutator {
    /// Copies if that needs no exception and no test of each element, and says whether it did.
    #[inline(always)]
    pub fn try_array_copy(&self, source: Ref<'_>, from: i32, target: Ref<'_>, to: i32, length: i32) -> bool {
        let (source_class, target_class) = (source.class(), target.class());
        let Some(element) = target_class.shape().element() else { return false };
        if source_class != target_class && !source_class.is_subtype_of(target_class) {
            return false;
        }
        if (from | to | length) < 0 || length > source.length() - from || length > target.length() - to {
            return false;
        }
        let place = |array: Ref<'_>, index: i32| {
            array.address().wrapping_add(ELEMENTS_OFFSET + ((index as usize) << element.log2_size()))
        };
        let (source, target, bytes) =
            (place(source, from), place(target, to), (length as usize) << element.log2_size());
        // SAFETY: both ranges were checked, and the elements fit the target's type. `memmove` moves aligned pieces of
        // at least an element's size, so a racing reader sees no torn reference.
        unsafe {
            std::ptr::copy(source, target, bytes);
            if element == ElementType::Reference && bytes != 0 {
                heap::mark_cards(self.card_base, target as usize, bytes);
            }
        }
        true
    }

    /// `System.arraycopy`.
    pub fn array_copy(
        &mut self,
        source: Option<Handle>,
        from: i32,
        target: Option<Handle>,
        to: i32,
        length: i32,
    ) -> Result<()> {
        let (Some(source), Some(target)) = (source, target) else { return Err(self.throw_null_pointer()) };
        let (source, target) = (self.get(source), self.get(target));
        if self.try_array_copy(source, from, target, to, length) {
            return Ok(());
        }
        let copied = check(source, from, target, to, length).and_then(|()| copy_each(source, from, target, to, length));
        copied.map_err(|(class, message)| self.throw_new(class, format_args!("arraycopy: {message}")))
    }
}

type Refusal = core::result::Result<(), (&'static str, String)>;

fn check(source: Ref<'_>, from: i32, target: Ref<'_>, to: i32, length: i32) -> Refusal {
    let sides = [("source", source, from), ("destination", target, to)];
    if let Some((side, array, _)) = sides.iter().find(|(_, array, _)| !array.class().is_array()) {
        return Err((ARRAY_STORE, format!("{side} type {} is not an array", array.class().external_name())));
    }
    if source.class().shape().element() != target.class().shape().element() {
        let (source, target) = (element_name(source.class()), element_name(target.class()));
        return Err((ARRAY_STORE, format!("type mismatch: can not copy {source}[] into {target}[]")));
    }
    let describe = |array: Ref<'_>| format!("{}[{}]", element_name(array.class()), array.length());
    if let Some(&(side, array, index)) = sides.iter().find(|&&(_, _, index)| index < 0) {
        return Err((OUT_OF_BOUNDS, format!("{side} index {index} out of bounds for {}", describe(array))));
    }
    if length < 0 {
        return Err((OUT_OF_BOUNDS, format!("length {length} is negative")));
    }
    match sides.iter().find(|&&(_, array, index)| length > array.length() - index) {
        Some(&(side, array, index)) => {
            let last = index as u32 + length as u32;
            Err((OUT_OF_BOUNDS, format!("last {side} index {last} out of bounds for {}", describe(array))))
        }
        None => Ok(()),
    }
}

/// Copies between two different arrays of references, as far as the elements fit the target.
fn copy_each(source: Ref<'_>, from: i32, target: Ref<'_>, to: i32, length: i32) -> Refusal {
    let [held, wanted] =
        [source, target].map(|array| array.class().component().expect("it was checked to be an array"));
    for index in 0..length {
        let element = source.element(from + index);
        if element.is_some_and(|element| !element.is_instance_of(wanted)) {
            let (held_name, wanted_name) = (held.external_name(), wanted.external_name());
            let message = if wanted.is_subtype_of(held) {
                format!(
                    "element type mismatch: can not cast one of the elements of {held_name}[] to the type of the \
                     destination array, {wanted_name}"
                )
            } else {
                format!("type mismatch: can not copy {held_name}[] into {wanted_name}[]")
            };
            return Err((ARRAY_STORE, message));
        }
        target.set_element(to + index, element);
    }
    Ok(())
}
