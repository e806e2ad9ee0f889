//! How classes relate beyond inheritance: inner classes, nests and sealed hierarchies.

use classfile::CpIndex;
use classfile::attribute::InnerClass;
use runtime::prelude::*;

use super::{class_array, text};

fn inner_classes(class: ClassRef) -> impl Iterator<Item = InnerClass> {
    class.file().and_then(|file| file.inner_classes().ok()).into_iter().flatten()
}

/// Whether a `Class` constant of `from` has the name that `class` has in its own file.
fn names(from: ClassRef, index: CpIndex, class: ClassRef) -> bool {
    from.file().zip(class.file()).is_some_and(|(from, class)| from.pool().class_name(index).ok() == class.name().ok())
}

fn own_entry(class: ClassRef) -> Option<InnerClass> {
    inner_classes(class).find(|entry| names(class, entry.inner, class))
}

/// Checks that `outer` lists `inner` as a member. No class can name a hidden one.
fn check_member(m: &mut Mutator, outer: ClassRef, inner: ClassRef) -> Result<()> {
    let lists =
        |entry: InnerClass| names(outer, entry.inner, inner) && entry.outer.is_some_and(|it| names(outer, it, outer));
    if !inner.is_hidden() && inner_classes(outer).any(lists) {
        return Ok(());
    }
    let message = format_args!("{outer} and {inner} disagree on InnerClasses attribute");
    Err(m.throw_new("java/lang/IncompatibleClassChangeError", message))
}

pub(super) fn member_classes(m: &mut Mutator, class: ClassRef) -> Result<Handle> {
    let entries = inner_classes(class).filter(|entry| entry.outer.is_some_and(|outer| names(class, outer, class)));
    let members = entries.map(|entry| m.resolve_class(class, entry.inner.0)).collect::<Result<Vec<_>>>()?;
    class_array(m, &members)
}

pub(super) fn declaring_class(m: &mut Mutator, class: ClassRef) -> Result<Option<Handle>> {
    let Some(index) = own_entry(class).and_then(|entry| entry.outer) else { return Ok(None) };
    let outer = m.resolve_class(class, index.0)?;
    check_member(m, outer, class)?;
    m.mirror(outer).map(Some)
}

pub(super) fn simple_name(m: &mut Mutator, class: ClassRef) -> Result<Option<Handle>> {
    text(m, own_entry(class).and_then(|entry| class.file()?.pool().utf8(entry.name?).ok()))
}

/// The enclosing class, then the name and descriptor of the enclosing method if there is one.
pub(super) fn enclosing_method(m: &mut Mutator, class: ClassRef) -> Result<Option<Handle>> {
    let Some(file) = class.file() else { return Ok(None) };
    let Ok(Some(enclosing)) = file.enclosing_method() else { return Ok(None) };
    let method = enclosing.method.and_then(|index| file.pool().name_and_type(index).ok());
    let outer = m.resolve_class(class, enclosing.class.0)?;
    let parts = [Some(m.mirror(outer)?), text(m, method.map(|it| it.name))?, text(m, method.map(|it| it.descriptor))?];
    let array = m.new_array(vm().known.object_array, 3)?;
    for (index, part) in (0..).zip(parts) {
        m.get(array).set_element(index, part.map(|part| m.get(part)));
    }
    Ok(Some(array))
}

/// The classes that some constants resolve to, without those that cannot be resolved.
fn resolvable(m: &mut Mutator, from: ClassRef, constants: impl IntoIterator<Item = CpIndex>) -> Result<Vec<ClassRef>> {
    let mut classes = Vec::new();
    for index in constants {
        match m.resolve_class(from, index.0) {
            Ok(class) => classes.extend(class.file().map(|_| class)),
            Err(Throw) if m.pending_is("java/lang/VirtualMachineError") => return Err(Throw),
            Err(Throw) => m.pending.set(None),
        }
    }
    Ok(classes)
}

pub(super) fn nest_members(m: &mut Mutator, class: ClassRef) -> Result<Handle> {
    let host = m.nest_host(class)?;
    let listed = host.file().filter(|_| !host.is_hidden()).and_then(|file| file.nest_members().ok());
    let mut members = vec![host];
    for member in resolvable(m, host, listed.into_iter().flatten())? {
        if m.nest_host(member)? == host {
            members.push(member);
        }
    }
    class_array(m, &members)
}

pub(super) fn permitted_subclasses(m: &mut Mutator, class: ClassRef) -> Result<Option<Handle>> {
    let Some(listed) = class.file().and_then(|file| file.permitted_subclasses().ok().flatten()) else {
        return Ok(None);
    };
    let subclasses = resolvable(m, class, listed)?;
    class_array(m, &subclasses).map(Some)
}
