//! Makes each method of a class print its name when it is entered: `log_methods Hello.class out/Hello.class`.
//!
//! Computing frames can need the superclasses of other classes. Their files are looked for beside the input, in the
//! folders that any further arguments name, and in the JDK of `JAVA_HOME` or else of `java` on `PATH`.

use std::{env, error::Error, fs, path::PathBuf, process::Command};

use classfile::{ClassFile, build::ClassBuf, mutf8::to_str_lossy};
use rjvm_verifier::{Classes, compute_frames, verify_available};

/// Has the JDK's `jimage` extract one of its classes.
fn from_jdk(file: &str) -> Option<Vec<u8>> {
    let on_path = || env::split_paths(&env::var_os("PATH")?).find_map(|folder| folder.join("java").canonicalize().ok());
    let home = env::var_os("JAVA_HOME").map(PathBuf::from).or_else(|| Some(on_path()?.ancestors().nth(2)?.into()))?;
    let folder = tempfile::tempdir().ok()?;
    let mut jimage = Command::new(home.join("bin/jimage"));
    jimage.args(["extract", "--include", &format!("regex:/[^/]+/\\Q{file}"), "--dir"]).arg(folder.path());
    jimage.arg(home.join("lib/modules")).output().ok()?;
    fs::read_dir(folder.path()).ok()?.find_map(|module| fs::read(module.ok()?.path().join(file)).ok())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [input, output, folders @ ..] = &arguments[..] else {
        return Err("usage: log_methods INPUT.class OUTPUT.class [FOLDER...]".into());
    };
    let mut class = ClassBuf::parse(&fs::read(input)?)?;
    let class_name = class.pool.view().class_name(class.this_class)?.to_vec();
    class.rewrite_methods(|code, method, old| {
        let line =
            [b"enter ", &*class_name, b".", code.pool().view().utf8(method.name_index).unwrap_or_default()].concat();
        code.get_static("java/lang/System", "out", "Ljava/io/PrintStream;").string(line);
        code.invoke_virtual("java/io/PrintStream", "println", "(Ljava/lang/String;)V");
        code.copy(old, |code, _, instruction| _ = code.emit(instruction));
    })?;

    let mut classes = Classes::new(|name| {
        let file = format!("{}.class", to_str_lossy(name));
        let mut folders = input.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
        let own = folders.find_map(|folder| fs::read(folder.join(&file)).ok());
        own.or_else(|| from_jdk(&file)).map(Into::into)
    });
    compute_frames(&mut class, &mut classes)?;
    let bytes = class.to_bytes()?;
    verify_available(&ClassFile::parse(&bytes)?, &mut classes)?;
    output.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(fs::write(output, bytes)?)
}
