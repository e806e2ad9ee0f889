//! Lists each method that a jar calls, with the methods that call it: `index_calls app.jar`.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    error::Error,
    fs::File,
    io::{self, BufReader, BufWriter, Read, Write},
};

use rjvm_classfile::{ClassFile, Instruction::*, mutf8::to_str_lossy};

/// For each method that is called, its callers.
type Index = BTreeMap<String, BTreeSet<String>>;

fn full_name(class: &[u8], name: &[u8], descriptor: &[u8]) -> String {
    to_str_lossy(&[class, b".", name, descriptor].concat()).into_owned()
}

fn add_calls(bytes: &[u8], index: &mut Index) -> rjvm_classfile::Result<()> {
    let class = ClassFile::parse(bytes)?;
    let pool = class.pool();
    for method in class.methods() {
        let Some(code) = method.code(pool)? else { continue };
        let caller = full_name(class.name()?, method.name(pool)?, method.descriptor(pool)?);
        for decoded in code.instructions() {
            if let InvokeVirtual(callee) | InvokeSpecial(callee) | InvokeStatic(callee) | InvokeInterface(callee, _) =
                decoded?.1
            {
                let callee = pool.member_ref(callee)?;
                index
                    .entry(full_name(callee.class, callee.name, callee.descriptor))
                    .or_default()
                    .insert(caller.clone());
            }
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args_os().nth(1).ok_or("usage: index_calls JAR")?;
    let mut jar = zip::ZipArchive::new(BufReader::new(File::open(path)?))?;
    let mut index = Index::new();
    for position in 0..jar.len() {
        let mut entry = jar.by_index(position)?;
        if entry.name().ends_with(".class") {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            add_calls(&bytes, &mut index).map_err(|error| format!("{}: {error}", entry.name()))?;
        }
    }
    let mut out = BufWriter::new(io::stdout().lock());
    for (callee, callers) in index {
        writeln!(out, "{callee}")?;
        callers.iter().try_for_each(|caller| writeln!(out, "    {caller}"))?;
    }
    Ok(out.flush()?)
}
