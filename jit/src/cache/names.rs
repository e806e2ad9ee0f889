//! Names for classes and methods that are the same in every run.
//!
//! A name is a hash, and two classes can share one. That costs only time: names choose profiles, and never code.

use foldhash::HashMap;
use runtime::prelude::{ClassRef, Kind, LoaderRef, MethodRef, vm};
use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

/// The low byte of a class's name counts its dimensions.
const DIMENSIONS: u64 = 0xff;

pub fn of_class(class: ClassRef) -> u64 {
    let element = class.element();
    let dimensions = class.name().as_bytes().iter().take_while(|&&letter| letter == b'[').count();
    let name = match element.file().filter(|_| element.is_hidden()) {
        // A hidden class's own name has serial numbers in it, so its other constants and its code stand for it.
        Some(file) => {
            let own = file.name().unwrap_or_default();
            let texts = file
                .pool()
                .tags()
                .filter_map(|(index, tag)| (tag == classfile::Tag::Utf8).then(|| file.pool().utf8(index).ok())?);
            let texts = texts.filter(|text| memchr::memmem::find(text, own).is_none());
            let stem = own.iter().position(u8::is_ascii_digit).map_or(own, |digit| &own[..digit]);
            let code = element.methods().iter().filter_map(|method| method.code()).map(|code| code.bytes);
            texts.chain(code).fold(hash(stem, 0), |seed, bytes| hash(bytes, seed))
        }
        None => hash(element.name().as_bytes(), 0),
    };
    name & !DIMENSIONS | dimensions as u64
}

/// It changes with the method's bytecode.
pub fn of_method(method: MethodRef) -> u64 {
    hash(method.code().map_or(&[], |code| code.bytes), of_class(method.class()) ^ u64::from(method.index()) << 8)
}

/// The loaded classes, by name. Of two with one name it has the later.
#[derive(Default)]
pub struct Classes {
    named: HashMap<u64, ClassRef>,
    /// Classes that have been defined since the last search.
    unnamed: Vec<ClassRef>,
}

impl Classes {
    pub fn add(&mut self, class: ClassRef) {
        self.unnamed.push(class);
    }

    pub fn find(&mut self, name: u64) -> Option<ClassRef> {
        if self.named.is_empty() {
            // These are older than the VM.
            vm().area.boot_loader().for_each_class(|class| self.unnamed.push(class));
            self.unnamed
                .extend(b"ZBCSIJFD".iter().filter_map(|&letter| Some(vm().area.primitive(Kind::from_letter(letter)?))));
        }
        self.named.extend(self.unnamed.drain(..).map(|class| (of_class(class), class)));
        let element = *self.named.get(&(name & !DIMENSIONS))?;
        (0..name & DIMENSIONS).try_fold(element, |class, _| class.array_class())
    }

    pub fn forget(&mut self, is_dead: impl Fn(LoaderRef) -> bool) {
        self.named.retain(|_, class| !is_dead(class.holder()));
        self.unnamed.retain(|class| !is_dead(class.holder()));
    }
}
