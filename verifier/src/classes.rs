//! A hierarchy for tools, read from class files on demand.

use std::{borrow::Cow, cell::OnceCell};

use classfile::{ClassFile, ClassFlags, FieldFlags, MethodFlags};
use foldhash::{HashMap, HashSet};

use crate::{ClassId, Hierarchy, Missing, types::OBJECT_NAME};

/// A [`Hierarchy`] that gets class files from a function, and remembers them. Keep it to verify many classes.
///
/// The function is given a name such as `java/lang/String`. It need not supply `java/lang/Object`, nor the class
/// that is being verified. A class counts as missing if its file is malformed or has another name, or if it is its
/// own superclass.
///
/// ```
/// # use rjvm_verifier::{Classes, Hierarchy, Missing};
/// let mut classes = Classes::new(|name| {
///     std::fs::read(format!("target/classes/{}.class", str::from_utf8(name).ok()?)).ok().map(Into::into)
/// });
/// assert_eq!(classes.load(b"no/Such"), Err(Missing(b"no/Such".to_vec())));
/// ```
pub struct Classes<'s> {
    source: Box<Source<'s>>,
    ids: HashMap<Box<[u8]>, Result<ClassId, Missing>>,
    entries: Vec<Entry<'s>>,
    /// What the class that is being verified has taken the place of.
    displaced: Option<(ClassId, Entry<'s>)>,
}

type Source<'s> = dyn FnMut(&[u8]) -> Option<Cow<'s, [u8]>> + 's;

struct Entry<'s> {
    name: Box<[u8]>,
    superclass: Option<ClassId>,
    is_interface: bool,
    /// Empty for a `java/lang/Object` that the source lacks.
    bytes: Cow<'s, [u8]>,
    /// Whether each member is protected, by [`member_key`].
    members: OnceCell<HashMap<Vec<u8>, bool>>,
}

fn member_key(name: &[u8], descriptor: &[u8]) -> Vec<u8> {
    [name, descriptor].join(&b'.')
}

impl<'s> Entry<'s> {
    fn new(name: &[u8], is_interface: bool, bytes: Cow<'s, [u8]>) -> Self {
        Self { name: name.into(), superclass: None, is_interface, bytes, members: OnceCell::new() }
    }

    fn read_members(&self) -> HashMap<Vec<u8>, bool> {
        let Ok(class) = ClassFile::parse(&self.bytes) else {
            let protected = [member_key(b"clone", b"()Ljava/lang/Object;"), member_key(b"finalize", b"()V")];
            return protected.into_iter().map(|key| (key, true)).collect();
        };
        let fields =
            class.fields().map(|it| (it.name_index, it.descriptor_index, it.flags.contains(FieldFlags::PROTECTED)));
        let methods =
            class.methods().map(|it| (it.name_index, it.descriptor_index, it.flags.contains(MethodFlags::PROTECTED)));
        let text = |index| class.pool().utf8(index).unwrap_or_default();
        fields.chain(methods).map(|(name, descriptor, flag)| (member_key(text(name), text(descriptor)), flag)).collect()
    }
}

impl<'s> Classes<'s> {
    /// Makes a hierarchy over `source`, which is asked for each name at most once.
    pub fn new(source: impl FnMut(&[u8]) -> Option<Cow<'s, [u8]>> + 's) -> Self {
        Self { source: Box::new(source), ids: HashMap::default(), entries: Vec::new(), displaced: None }
    }

    fn entry(&self, class: ClassId) -> &Entry<'s> {
        &self.entries[class.0 as usize]
    }

    /// Fetches a class, and the name of its superclass.
    fn fetch(&mut self, name: &[u8]) -> Option<(Entry<'s>, Option<Vec<u8>>)> {
        let Some(bytes) = (self.source)(name) else {
            return (name == OBJECT_NAME).then(|| (Entry::new(name, false, Cow::Borrowed(&[])), None));
        };
        let class = ClassFile::parse(&bytes).ok().filter(|class| class.name() == Ok(name))?;
        let superclass = class.super_name().ok().filter(|parent| parent.is_none() == (name == OBJECT_NAME))?;
        let (superclass, is_interface) =
            (superclass.map(<[u8]>::to_vec), class.flags().contains(ClassFlags::INTERFACE));
        drop(class);
        Some((Entry::new(name, is_interface, bytes), superclass))
    }

    fn add(&mut self, entry: Entry<'s>) -> ClassId {
        let id = ClassId(self.entries.len() as u32);
        self.ids.insert(entry.name.clone(), Ok(id));
        self.entries.push(entry);
        id
    }
}

impl Hierarchy for Classes<'_> {
    fn enter(&mut self, class: &ClassFile<'_>) -> Result<ClassId, Missing> {
        if let Some((id, entry)) = self.displaced.take() {
            self.entries[id.0 as usize] = entry;
        }
        let name = class.name().unwrap_or_default();
        let superclass = class.super_name().unwrap_or_default().map(|parent| self.load(parent)).transpose()?;
        let is_interface = class.flags().contains(ClassFlags::INTERFACE);
        let entry = Entry { superclass, ..Entry::new(name, is_interface, class.bytes().to_vec().into()) };
        let Ok(id) = self.load(name) else { return Ok(self.add(entry)) };
        if std::iter::successors(entry.superclass, |&class| self.superclass(class)).any(|class| class == id) {
            return Err(Missing(name.to_vec()));
        }
        self.displaced = Some((id, std::mem::replace(&mut self.entries[id.0 as usize], entry)));
        Ok(id)
    }

    fn load(&mut self, name: &[u8]) -> Result<ClassId, Missing> {
        if let Some(known) = self.ids.get(name) {
            return known.clone();
        }
        // Climb to a class that is known, and then add the chain from the top down.
        let (mut chain, mut seen, mut next) = (Vec::new(), HashSet::default(), Some(name.to_vec()));
        let mut top = loop {
            let Some(name) = next else { break Ok(None) };
            if let Some(known) = self.ids.get(&*name) {
                break known.clone().map(Some);
            }
            let Some((entry, superclass)) = seen.insert(name.clone()).then(|| self.fetch(&name)).flatten() else {
                self.ids.insert(name.clone().into(), Err(Missing(name.clone())));
                break Err(Missing(name));
            };
            chain.push(entry);
            next = superclass;
        };
        for entry in chain.into_iter().rev() {
            match &top {
                &Ok(superclass) => top = Ok(Some(self.add(Entry { superclass, ..entry }))),
                Err(missing) => drop(self.ids.insert(entry.name, Err(missing.clone()))),
            }
        }
        top?.ok_or_else(|| Missing(name.to_vec()))
    }

    fn name(&self, class: ClassId) -> &[u8] {
        &self.entry(class).name
    }

    fn superclass(&self, class: ClassId) -> Option<ClassId> {
        self.entry(class).superclass
    }

    fn is_interface(&self, class: ClassId) -> bool {
        self.entry(class).is_interface
    }

    fn is_protected(&self, class: ClassId, name: &[u8], descriptor: &[u8]) -> Option<bool> {
        let entry = self.entry(class);
        entry.members.get_or_init(|| entry.read_members()).get(&member_key(name, descriptor)).copied()
    }
}
