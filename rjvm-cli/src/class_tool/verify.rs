//! `rjvm-class verify`.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use classfile::{ClassFile, ClassFlags, FormatOptions, mutf8::to_str_lossy};
use embed::Jdk;
use verifier::Classes;

use crate::source::{Entry, Source};
use crate::text::Escaped;
use crate::{Error, Outcome, class_path, parallel};

#[derive(Default)]
pub struct Options {
    pub class_paths: Vec<OsString>,
    pub java_home: Option<PathBuf>,
}

/// A class file to verify.
struct Input<'s> {
    source: &'s Source,
    entry: &'s Entry,
    /// Its contents and the name of its class, or why it is bad.
    class: Result<(Cow<'s, [u8]>, Vec<u8>), String>,
}

enum Verdict {
    Good,
    /// A `module-info.class`, which no JVM verifies.
    Module,
    /// Nothing is wrong, but these types are needed to be sure.
    Lacks(Vec<String>),
    Bad(String),
}

fn read<'s>(source: &'s Source, entry: &'s Entry) -> Input<'s> {
    let class = source.read(entry).and_then(|bytes| {
        let name = ClassFile::parse(&bytes)?.name()?.to_vec();
        Ok((bytes, name))
    });
    Input { source, entry, class: class.map_err(|error| error.to_string()) }
}

fn judge(bytes: &[u8], classes: &mut Classes<'_>) -> Result<Verdict, Box<dyn std::error::Error>> {
    let class = ClassFile::parse(bytes)?;
    if class.effective_flags().contains(ClassFlags::MODULE) && class.name()? == b"module-info" {
        return Ok(Verdict::Module);
    }
    // Preview features run only on the release that they were compiled for.
    let (version, newest) = (class.version(), FormatOptions::default().max_major);
    let max_major = if version.minor == u16::MAX { version.major.min(newest) } else { newest };
    class.check_format(&FormatOptions { max_major, enable_preview: true })?;
    let missing = verifier::verify_available(&class, classes)?;
    Ok(if missing.is_empty() { Verdict::Good } else { Verdict::Lacks(missing) })
}

/// The class path and then the JDK. What is not there gives a warning, since its types are reported if they matter.
fn libraries(options: &Options) -> Result<Vec<Source>, Error> {
    let warn = |error: &Error| eprintln!("rjvm-class: warning: {error}");
    let jdk = match &options.java_home {
        Some(home) => Some(Jdk::at(home)?),
        None => Jdk::find().map_err(Error::from).inspect_err(warn).ok(),
    };
    let expanded: Vec<_> = options.class_paths.iter().map(|paths| class_path::expand(paths)).collect();
    let paths = expanded.iter().flat_map(std::env::split_paths);
    let paths = paths.map(|path| if path.as_os_str().is_empty() { ".".into() } else { path });
    let paths = paths.chain(jdk.map(|jdk| jdk.home().join("lib/modules")));
    Ok(paths.filter_map(|path| Source::open(&path).inspect_err(warn).ok()).collect())
}

pub fn run(out: &mut impl Write, paths: &[OsString], options: &Options) -> Outcome {
    let sources = paths.iter().map(|path| Source::open(Path::new(path))).collect::<Result<Vec<_>, _>>()?;
    let libraries = libraries(options)?;
    let mut entries = Vec::new();
    for source in &sources {
        entries.extend(source.entries()?.into_iter().map(|entry| (source, entry)));
    }
    if entries.is_empty() {
        return Err(Error::NoClasses);
    }
    let inputs = parallel::map("reading", &entries, || |(source, entry)| read(source, entry));

    // A class looks in its own jar or folder, then in the others, and then on the class path. Of two with one name
    // the first counts, and the versions of a multi-release jar come after its base.
    let mut by_name = HashMap::with_capacity(2 * inputs.len());
    for is_versioned in [false, true] {
        for input in inputs.iter().filter(|input| input.entry.starts_with("META-INF/versions") == is_versioned) {
            let Ok((bytes, name)) = &input.class else { continue };
            for scope in [Some(input.source.path()), None] {
                by_name.entry((scope, &**name)).or_insert(&**bytes);
            }
        }
    }
    let find = |own: &Path, name: &[u8]| {
        let among_inputs = [Some(own), None].into_iter().find_map(|scope| by_name.get(&(scope, name)).copied());
        among_inputs.map(Cow::Borrowed).or_else(|| {
            let name = to_str_lossy(name);
            libraries.iter().find_map(|source| source.read(&source.locate(&name)?).ok())
        })
    };
    let verdicts = parallel::map("verifying", &inputs, || {
        let mut current = None;
        move |input| {
            let own = input.source.path();
            current.take_if(|(path, _)| *path != own);
            let (_, classes) = current.get_or_insert_with(|| (own, Classes::new(move |name| find(own, name))));
            match &input.class {
                Ok((bytes, _)) => judge(bytes, classes).unwrap_or_else(|error| Verdict::Bad(error.to_string())),
                Err(error) => Verdict::Bad(error.clone()),
            }
        }
    });
    report(out, &inputs, &verdicts)
}

fn report(out: &mut impl Write, inputs: &[Input<'_>], verdicts: &[Verdict]) -> Outcome {
    let (mut good, mut bad, mut undecided) = (0, 0, 0);
    let mut missing: BTreeMap<&str, Vec<&Input<'_>>> = BTreeMap::new();
    for (input, verdict) in inputs.iter().zip(verdicts) {
        match verdict {
            Verdict::Good => good += 1,
            Verdict::Module => {}
            Verdict::Lacks(names) => {
                undecided += 1;
                names.iter().for_each(|name| missing.entry(name).or_default().push(input));
            }
            Verdict::Bad(reason) => {
                bad += 1;
                writeln!(out, "FAILED {}: {}", Escaped(input.source.describe(input.entry)), Escaped(reason))?;
            }
        }
    }
    if !missing.is_empty() {
        writeln!(out, "Types that were not found (add them with -cp):")?;
    }
    for (name, users) in missing {
        let others = if users.len() > 1 { format!(" and {} more", users.len() - 1) } else { String::new() };
        writeln!(out, "  {}, needed by {}{others}", Escaped(name), Escaped(users[0].source.describe(users[0].entry)))?;
    }
    let total = good + bad + undecided;
    let noun = if total == 1 { "class" } else { "classes" };
    writeln!(out, "{total} {noun}: {good} verified, {bad} failed, {undecided} undecided for lack of a type")?;
    Ok(bad == 0)
}
