//! Times each job beside its fastest peer, on the classes of `java.base`, and prints a table.
//!
//! `JAVA_HOME` is the JDK whose classes are read. `JDK25_HOME` runs `java.lang.classfile`; without it that peer is
//! left out. A figure is the processor time of one thread, in the best of several rounds.

use std::{collections::HashMap, env, error::Error, fs, hint::black_box, path::Path, process::Command, time::Duration};

use classfile::{Attributes, ClassFile, ConstantPool, FormatOptions, build::ClassBuf};
use cpu_time::ThreadTime;
use noak::reader::{self as peer, attributes::AttributeContent};
use verifier::Classes;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 10;

/// Looks up the names of all members and attributes, decodes every instruction, and returns the count of all these.
fn walk(bytes: &[u8]) -> Result<usize> {
    fn attributes(attributes: Attributes<'_>, pool: &ConstantPool<'_>) -> Result<usize> {
        let mut count = 0;
        for attribute in attributes {
            count += 1;
            if attribute.name(pool)? == b"Code" {
                count += body(&attribute.code()?, pool)?;
            }
        }
        Ok(count)
    }
    fn body(code: &classfile::Code<'_>, pool: &ConstantPool<'_>) -> Result<usize> {
        let mut count = 0;
        for instruction in code.instructions() {
            black_box(&instruction?);
            count += 1;
        }
        Ok(count + attributes(code.attributes, pool)?)
    }
    let class = ClassFile::parse(bytes)?;
    let pool = class.pool();
    let mut count = attributes(class.attributes(), pool)?;
    for field in class.fields() {
        black_box((field.name(pool)?, field.descriptor(pool)?));
        count += 1 + attributes(field.attributes, pool)?;
    }
    for method in class.methods() {
        black_box((method.name(pool)?, method.descriptor(pool)?));
        count += 1 + attributes(method.attributes, pool)?;
    }
    Ok(count)
}

/// [`walk`] with noak.
fn walk_noak(bytes: &[u8]) -> Result<usize> {
    type Pool<'a> = peer::cpool::ConstantPool<'a>;
    type Attributes<'a> = peer::DecodeMany<'a, peer::Attribute<'a>, u16>;
    fn attributes<'a>(attributes: Attributes<'a>, pool: &Pool<'a>) -> Result<usize> {
        let mut count = 0;
        for attribute in attributes {
            let attribute = attribute?;
            count += 1;
            if pool.get(attribute.name())?.content.as_bytes() == b"Code"
                && let AttributeContent::Code(code) = attribute.read_content(pool)?
            {
                count += body(&code, pool)?;
            }
        }
        Ok(count)
    }
    fn body<'a>(code: &peer::attributes::Code<'a>, pool: &Pool<'a>) -> Result<usize> {
        let mut count = 0;
        for instruction in code.raw_instructions() {
            black_box(&instruction?);
            count += 1;
        }
        Ok(count + attributes(code.attributes(), pool)?)
    }
    let class = peer::Class::new(bytes)?;
    let pool = class.pool();
    let mut count = attributes(class.attributes(), pool)?;
    for field in class.fields() {
        let field = field?;
        black_box((pool.get(field.name())?.content, pool.get(field.descriptor())?.content));
        count += 1 + attributes(field.attributes(), pool)?;
    }
    for method in class.methods() {
        let method = method?;
        black_box((pool.get(method.name())?.content, pool.get(method.descriptor())?.content));
        count += 1 + attributes(method.attributes(), pool)?;
    }
    Ok(count)
}

fn rewrite(bytes: &[u8]) -> Result<usize> {
    Ok(black_box(ClassBuf::parse(bytes)?.to_bytes()?).len())
}

fn rewrite_ristretto(bytes: &[u8]) -> Result<usize> {
    let mut out = Vec::with_capacity(bytes.len());
    ristretto_classfile::ClassFile::from_slice(bytes)?.to_bytes(&mut out)?;
    Ok(black_box(out).len())
}

/// The time of the best round, and the sum of what `job` returned in it.
fn time(files: &[Vec<u8>], mut job: impl FnMut(&[u8]) -> Result<usize>) -> Result<(Duration, usize)> {
    let mut best = (Duration::MAX, 0);
    for _ in 0..ROUNDS {
        let start = ThreadTime::now();
        let sum = files.iter().map(|bytes| job(bytes)).sum::<Result<usize>>()?;
        best = best.min((start.elapsed(), sum));
    }
    Ok(best)
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn read_all(folder: &Path, files: &mut Vec<Vec<u8>>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.is_dir() => read_all(&path, files)?,
            path => files.push(fs::read(path)?),
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let home = env::var("JAVA_HOME").map_err(|_| "set JAVA_HOME to the JDK whose classes are to be read")?;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(home.replace('/', "-"));
    if !folder.exists() {
        let mut jimage = Command::new(format!("{home}/bin/jimage"));
        jimage.args(["extract", "--include", r"regex:/java\.base/.*/.*\.class", "--dir"]).arg(&folder);
        run(jimage.arg(format!("{home}/lib/modules")))?;
    }
    let mut files = Vec::new();
    read_all(&folder, &mut files)?;
    let megabytes = files.iter().map(Vec::len).sum::<usize>() as f64 / 1e6;
    println!("{} classes, {megabytes:.1} MB\n", files.len());
    println!("| Job | Time | MB/s | Peer | Its time | Ratio |\n| --- | --- | --- | --- | --- | --- |");
    let report = |job: &str, ours: Duration, peer: Option<(&str, Duration)>| {
        let peer = peer.map_or("| |".into(), |(name, theirs)| {
            format!("{name} | {theirs:.1?} | {:.2}", ours.div_duration_f64(theirs))
        });
        println!("| {job} | {ours:.1?} | {:.0} | {peer} |", megabytes / ours.as_secs_f64());
    };

    let (ours, theirs) = (time(&files, walk)?, time(&files, walk_noak)?);
    assert_eq!(ours.1, theirs.1, "both walks must meet the same things");
    report("full walk", ours.0, Some(("noak", theirs.0)));
    let (ours, theirs) = (time(&files, rewrite)?, time(&files, rewrite_ristretto)?);
    report("parse and write", ours.0, Some(("ristretto_classfile", theirs.0)));

    let named = files.iter().map(|bytes| Ok((ClassFile::parse(bytes)?.name()?, &bytes[..])));
    let by_name = named.collect::<Result<HashMap<_, _>>>()?;
    let mut classes = Classes::new(|name| by_name.get(name).map(|&bytes| bytes.into()));
    let ours = time(&files, |bytes| {
        let class = ClassFile::parse_checked(bytes, None, &FormatOptions::default())?;
        Ok(verifier::verify(&class, &mut classes).map(|()| 0)?)
    })?;
    let theirs = env::var("JDK25_HOME").ok().map(|home| -> Result<_> {
        let mut java = Command::new(format!("{home}/bin/java"));
        java.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/Verify.java")).arg(&folder).arg(ROUNDS.to_string());
        Ok(("`ClassFile.verify`", Duration::from_nanos(run(&mut java)?.trim().parse()?)))
    });
    report("parse, check the format and verify", ours.0, theirs.transpose()?);
    let ours = time(&files, |bytes| Ok(verifier::verify(&ClassFile::parse(bytes)?, &mut classes).map(|()| 0)?))?;
    report("parse and verify", ours.0, None);
    let ours = time(&files, |bytes| {
        let mut class = ClassBuf::parse(bytes)?;
        verifier::compute_frames(&mut class, &mut classes)?;
        Ok(class.to_bytes()?.len())
    })?;
    report("parse, compute frames and write", ours.0, None);
    Ok(())
}
