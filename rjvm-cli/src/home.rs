//! `--make-home`: a folder shaped like a JDK, whose programs are rjvm under other names.
//!
//! The programs are hard links or copies, never symbolic links, because scripts resolve `java` to find its home.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use embed::Jdk;

use crate::class_path;
use crate::command::joined;
use crate::error::Error;

/// A program of the JDK that is written in Java.
pub struct Tool {
    name: &'static str,
    /// Its module and main class.
    main: &'static str,
    /// Whether it loads users' code, which may need any of the JDK's modules.
    needs_all_modules: bool,
}

const fn tool(name: &'static str, main: &'static str, needs_all_modules: bool) -> Tool {
    Tool { name, main, needs_all_modules }
}

/// The tools that attach to HotSpot, such as `jcmd` and `jstack`, are left out.
const TOOLS: [Tool; 18] = [
    tool("jar", "jdk.jartool/sun.tools.jar.Main", false),
    tool("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main", false),
    tool("javac", "jdk.compiler/com.sun.tools.javac.Main", true),
    tool("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main", true),
    tool("javap", "jdk.jdeps/com.sun.tools.javap.Main", false),
    tool("jdeprscan", "jdk.jdeps/com.sun.tools.jdeprscan.Main", false),
    tool("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main", false),
    tool("jimage", "jdk.jlink/jdk.tools.jimage.Main", false),
    tool("jlink", "jdk.jlink/jdk.tools.jlink.internal.Main", true),
    tool("jmod", "jdk.jlink/jdk.tools.jmod.Main", false),
    tool("jnativescan", "jdk.jdeps/com.sun.tools.jnativescan.Main", false),
    tool("jpackage", "jdk.jpackage/jdk.jpackage.main.Main", false),
    tool("jrunscript", "java.scripting/com.sun.tools.script.shell.Main", true),
    tool("jshell", "jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider", false),
    tool("jwebserver", "jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer", false),
    tool("keytool", "java.base/sun.security.tools.keytool.Main", false),
    tool("rmiregistry", "java.rmi/sun.rmi.registry.RegistryImpl", false),
    tool("serialver", "jdk.compiler/sun.tools.serialver.SerialVer", false),
];

impl Tool {
    /// The `java` command line that runs this tool. An argument that starts with `-J` is for the VM.
    pub fn command_line(&self, arguments: Vec<OsString>) -> Vec<OsString> {
        let mut line = vec![OsString::from("--disable-@files")];
        line.extend(self.needs_all_modules.then(|| "--add-modules=ALL-DEFAULT".into()));
        line.extend(env::var_os("CLASSPATH").map(|path| joined("-Denv.class.path=", &class_path::expand(&path))));
        let mut own: Vec<OsString> = Vec::new();
        for argument in arguments {
            let after_flag =
                own.last().is_some_and(|flag| ["-cp", "-classpath", "--class-path"].iter().any(|f| flag == f));
            match argument.as_bytes() {
                [b'-', b'J', option @ ..] if !option.is_empty() => line.push(OsStr::from_bytes(option).into()),
                bytes => own.push(match bytes.strip_prefix(b"--class-path=") {
                    Some(path) => joined("--class-path=", &class_path::expand(OsStr::from_bytes(path))),
                    None if after_flag => class_path::expand(&argument),
                    None => argument,
                }),
            }
        }
        // By default `jshell` runs snippets in a second VM, which it controls as a debugger.
        if self.name == "jshell" && !own.iter().any(|argument| argument.as_bytes().starts_with(b"--execution")) {
            own.insert(0, "--execution=local".into());
        }
        line.into_iter().chain(["-m".into(), self.main.into()]).chain(own).collect()
    }
}

/// The home that this program is part of, and the tool that it stands for unless that is `java`.
pub fn of_this_program() -> Option<(PathBuf, Option<&'static Tool>)> {
    let program = env::current_exe().ok()?;
    let name = program.file_name()?;
    let tool = TOOLS.iter().find(|tool| name == tool.name);
    let home = program.ancestors().nth(2)?;
    ((tool.is_some() || name == "java") && home.join("lib/modules").exists()).then(|| (home.to_owned(), tool))
}

/// Makes a home in a new or empty folder.
pub fn make(home: &Path, jdk: &Jdk) -> Result<(), Error> {
    let failed = |source| Error::Home { path: home.to_owned(), source };
    fs::create_dir_all(home).map_err(failed)?;
    if fs::read_dir(home).map_err(failed)?.next().is_some() {
        return Err(Error::HomeNotEmpty(home.to_owned()));
    }
    fill(home, jdk.home()).map_err(failed)
}

fn fill(home: &Path, jdk: &Path) -> io::Result<()> {
    for entry in fs::read_dir(jdk)? {
        let entry = entry?;
        if entry.file_name() != "bin" {
            symlink(entry.path(), home.join(entry.file_name()))?;
        }
    }
    let bin = home.join("bin");
    fs::create_dir(&bin)?;
    let java = bin.join("java");
    fs::copy(env::current_exe()?, &java)?;
    for tool in TOOLS.iter().filter(|tool| jdk.join("bin").join(tool.name).exists()) {
        fs::hard_link(&java, bin.join(tool.name))?;
    }
    Ok(())
}
