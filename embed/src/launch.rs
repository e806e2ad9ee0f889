//! Runs a program's `main` method. The library's `LauncherHelper` finds and checks it, and words the errors.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use runtime::prelude::*;

use crate::attach::in_java;
use crate::{Error, Jvm};

pub const HELPER: &str = "sun/launcher/LauncherHelper";

/// Where a program's `main` method is.
#[derive(Clone, Debug)]
pub enum Main {
    /// In this class of the class path.
    Class(OsString),
    /// In the class that this jar's manifest names. The jar becomes the class path.
    Jar(PathBuf),
    /// In a module: `module/class`, or only `module` if it declares its main class.
    Module(OsString),
    /// In this source file, which the JDK's compiler compiles in memory.
    Source(PathBuf),
}

pub struct Program {
    pub main: Main,
    pub arguments: Vec<OsString>,
}

impl Program {
    /// The launch mode as `LauncherHelper` numbers it, and what it is to load.
    fn target(&self, release: u32) -> (i32, &OsStr) {
        match &self.main {
            Main::Class(name) => (1, name),
            Main::Jar(path) => (2, path.as_os_str()),
            Main::Module(name) => (3, name),
            Main::Source(_) if release <= 21 => (4, "jdk.compiler/com.sun.tools.javac.launcher.Main".as_ref()),
            Main::Source(_) => (4, "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher".as_ref()),
        }
    }

    /// What the `main` method receives. For a source file that is the compiler's, which takes the file first.
    fn arguments(&self) -> impl Iterator<Item = &OsStr> {
        let file = if let Main::Source(path) = &self.main { Some(path.as_os_str()) } else { None };
        file.into_iter().chain(self.arguments.iter().map(OsString::as_os_str))
    }

    /// The VM options through which the library learns of this program.
    pub fn options(&self, release: u32) -> Vec<String> {
        let what = self.target(release).1.to_string_lossy();
        let command: Vec<_> = [what.clone()].into_iter().chain(self.arguments().map(OsStr::to_string_lossy)).collect();
        let mut options =
            vec![format!("-Dsun.java.command={}", command.join(" ")), "-Dsun.java.launcher=SUN_STANDARD".into()];
        options.extend(match self.main {
            Main::Class(_) => None,
            Main::Jar(_) => Some(format!("-Djava.class.path={what}")),
            Main::Module(_) => Some(format!("-Djdk.module.main={}", what.split('/').next().unwrap_or_default())),
            Main::Source(_) => Some("--add-modules=ALL-DEFAULT".into()),
        });
        options
    }

    /// Loads the main class. If it is missing or unfit, the library says why and exits.
    fn load(&self, m: &mut Mutator) -> Result<ClassRef> {
        let (mode, what) = self.target(vm().jdk.release);
        let what = platform_string(m, what)?;
        let arguments = [true.into(), mode.into(), what.into()];
        let class = call_static(m, HELPER, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;", &arguments)?;
        Ok(m.get(class.object().expect("the library exits if it has no main class")).as_class())
    }

    fn run(&self, m: &mut Mutator) -> Result<()> {
        let class = self.load(m)?;
        let (is_static, takes_arguments) = main_shape(m)?;
        m.initialize(class)?;
        let mut values = Vec::new();
        if !is_static {
            values.push(m.construct(class, "()V", &[])?.into());
        }
        if takes_arguments {
            values.push(self.argument_array(m)?.into());
        }
        let descriptor = if takes_arguments { "([Ljava/lang/String;)V" } else { "()V" };
        let symbol = |text: &str| vm().area.intern(text.as_bytes());
        let main = vm().area.resolve_method(class, symbol("main"), symbol(descriptor), class.is_interface());
        let main = main.map_err(|error| m.throw_link(error))?;
        m.call(main, &values).map(drop)
    }

    fn argument_array(&self, m: &mut Mutator) -> Result<Handle> {
        let string = known_class!(m, "java/lang/String")?;
        let array = m.new_object_array(string, self.arguments().count() as i32)?;
        for (index, argument) in (0..).zip(self.arguments()) {
            m.scope(|m| platform_string(m, argument).map(|text| m.get(array).set_element(index, Some(m.get(text)))))?;
        }
        Ok(array)
    }
}

/// Whether the `main` method that the library found is static, and whether it takes the arguments.
fn main_shape(m: &mut Mutator) -> Result<(bool, bool)> {
    let helper = m.boot_class(HELPER)?;
    let statics = m.mirror(helper)?;
    let offset = |name| helper.find_field(name).map(|field| field.offset());
    let statics = m.get(statics);
    Ok(match (offset("isStaticMain").zip(offset("noArgMain")), offset("mainType")) {
        (Some((is_static, no_arguments)), _) => {
            (statics.get::<u8>(is_static) != 0, statics.get::<u8>(no_arguments) == 0)
        }
        // JDK 21 has a bit for "no arguments" and one for "not static".
        (None, Some(bits)) => (statics.get::<i32>(bits) & 2 == 0, statics.get::<i32>(bits) & 1 == 0),
        (None, None) => (true, true),
    })
}

/// Initialises a boot class and calls one of its static methods.
pub fn call_static(m: &mut Mutator, class: &str, name: &str, descriptor: &str, arguments: &[Value]) -> Result<Value> {
    let found = m.boot_class(class)?;
    m.initialize(found)?;
    match found.find_method(name, descriptor) {
        Some(method) => m.call(method, arguments),
        None => Err(m.throw_new("java/lang/NoSuchMethodError", format_args!("{class}.{name}{descriptor}"))),
    }
}

/// Decodes a word of the command line in the locale's encoding.
pub fn platform_string(m: &mut Mutator, word: &OsStr) -> Result<Handle> {
    if let Some(text) = word.to_str().filter(|text| text.is_ascii()) {
        return m.new_string(text);
    }
    let bytes = m.new_byte_array(word.as_bytes())?;
    let text = call_static(m, HELPER, "makePlatformString", "(Z[B)Ljava/lang/String;", &[true.into(), bytes.into()])?;
    Ok(text.object().expect("the library exits if it cannot decode"))
}

impl Jvm {
    fn program(&self) -> std::result::Result<&Program, Error> {
        self.program.as_ref().ok_or(Error::NoMain)
    }

    /// Loads and checks the main class, and does not initialise it.
    pub fn load_main(&self) -> std::result::Result<(), Error> {
        let program = self.program()?;
        in_java(|m| Ok(program.load(m).map(drop)?))
    }

    /// Runs the `main` method, and returns `java`'s exit status for it. An exception that it does not catch goes to
    /// the thread's handler for uncaught exceptions, which prints it, and the status is then 1.
    pub fn run_main(&self) -> std::result::Result<i32, Error> {
        let program = self.program()?;
        in_java(|m| {
            let Some(exception) = program.run(m).err().and_then(|Throw| m.take_exception()) else { return Ok(0) };
            let thread = m.current_thread();
            m.dispatch_uncaught(thread, exception);
            Ok(1)
        })
    }
}
