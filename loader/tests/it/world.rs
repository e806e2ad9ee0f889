//! A method area with no VM around it, and outlines of classes to define in it.

use std::path::PathBuf;

use rjvm_loader::*;

pub const PUBLIC: u16 = 0x1;
pub const PRIVATE: u16 = 0x2;
pub const STATIC: u16 = 0x8;
pub const FINAL: u16 = 0x10;
/// A method with this flag needs no code.
pub const NATIVE: u16 = 0x100;
pub const INTERFACE: u16 = 0x200;
pub const ABSTRACT: u16 = 0x400;

pub fn java_home() -> PathBuf {
    let on_path = || {
        let java =
            std::env::split_paths(&std::env::var_os("PATH")?).find_map(|it| it.join("java").canonicalize().ok())?;
        Some(java.parent()?.parent()?.to_owned())
    };
    std::env::var_os("JAVA_HOME").map(PathBuf::from).or_else(on_path).expect("these tests need a JDK: set JAVA_HOME")
}

#[derive(Clone, Copy)]
pub struct World {
    pub area: &'static MethodArea,
}

impl World {
    pub fn new() -> World {
        World::with(Config::default())
    }

    pub fn with(config: Config) -> World {
        World { area: MethodArea::new(Config { java_home: java_home(), ..config }).unwrap() }
    }

    pub fn symbol(self, text: &str) -> Symbol {
        self.area.intern(text.as_bytes())
    }

    pub fn loader(self, name: &str) -> LoaderRef {
        let loader = self.area.new_loader();
        loader.set_description(format!("'{name}'"), None);
        loader
    }

    pub fn boot(self, name: &str) -> ClassRef {
        self.find(self.area.boot_loader(), self.symbol(name))
    }

    /// The class that the loader has, or else the boot loader's.
    fn find(self, loader: LoaderRef, name: Symbol) -> ClassRef {
        let boot = self.area.boot_loader();
        loader.find(name).or_else(|| boot.find(name)).unwrap_or_else(|| {
            let source = self.area.find_boot_class(name).unwrap_or_else(|| panic!("there is no {name}"));
            self.define_from(boot, Source::Boot(source), DefineOptions::default()).unwrap()
        })
    }

    pub fn define_from(
        self,
        loader: LoaderRef,
        source: Source<'_>,
        options: DefineOptions,
    ) -> Result<ClassRef, LinkError> {
        let parsed = self.area.parse(loader, source, options)?;
        let superclass = parsed.super_name().map(|name| self.find(loader, name));
        let interfaces: Vec<_> = parsed.interface_names().iter().map(|&name| self.find(loader, name)).collect();
        self.area.record(loader, self.area.derive(parsed, superclass, &interfaces)?)
    }

    pub fn define(self, loader: LoaderRef, outline: &Outline) -> Result<ClassRef, LinkError> {
        self.define_from(loader, Source::Bytes(&outline.bytes()), DefineOptions::default())
    }
}

#[derive(Clone)]
pub struct Outline {
    flags: u16,
    /// The class, its superclass, and its interfaces.
    names: Vec<&'static str>,
    fields: Vec<(u16, &'static str, &'static str)>,
    methods: Vec<(u16, &'static str, &'static str)>,
}

pub fn class(name: &'static str) -> Outline {
    Outline { flags: PUBLIC, names: vec![name, "java/lang/Object"], fields: Vec::new(), methods: Vec::new() }
}

pub fn interface(name: &'static str) -> Outline {
    class(name).flags(PUBLIC | INTERFACE | ABSTRACT)
}

impl Outline {
    pub fn flags(self, flags: u16) -> Outline {
        Outline { flags, ..self }
    }

    pub fn extends(mut self, name: &'static str) -> Outline {
        self.names[1] = name;
        self
    }

    pub fn implements(mut self, name: &'static str) -> Outline {
        self.names.push(name);
        self
    }

    pub fn field(mut self, flags: u16, name: &'static str, descriptor: &'static str) -> Outline {
        self.fields.push((flags, name, descriptor));
        self
    }

    /// A method that is neither abstract nor native only returns.
    pub fn method(mut self, flags: u16, name: &'static str, descriptor: &'static str) -> Outline {
        self.methods.push((flags, name, descriptor));
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let (mut pool, mut count) = (Vec::new(), 0_u16);
        let mut constant = |tag: u8, number: u16, rest: &str| {
            pool.extend([&[tag][..], &number.to_be_bytes(), rest.as_bytes()].concat());
            count += 1;
            count
        };
        let code = constant(1, 4, "Code");
        let mut body = vec![self.flags];
        for (index, name) in self.names.iter().enumerate() {
            let text = constant(1, name.len() as u16, name);
            body.push(constant(7, text, ""));
            body.extend((index == 1).then(|| self.names.len() as u16 - 2));
        }
        for members in [&self.fields, &self.methods] {
            body.push(members.len() as u16);
            for &(flags, name, descriptor) in members {
                body.push(flags);
                body.extend([name, descriptor].map(|text| constant(1, text.len() as u16, text)));
                let has_code = descriptor.starts_with('(') && flags & (ABSTRACT | NATIVE) == 0;
                // The code is `nop; return`.
                body.extend(if has_code { vec![1, code, 0, 14, 0, 8, 0, 2, 0x00b1, 0, 0] } else { vec![0] });
            }
        }
        body.push(0);
        let to_bytes = |numbers: &[u16]| numbers.iter().flat_map(|it| it.to_be_bytes()).collect();
        [to_bytes(&[0xcafe, 0xbabe, 0, 55, count + 1]), pool, to_bytes(&body)].concat()
    }
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T, LinkError>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind == kind && error.message.contains(words), "{error}");
}
