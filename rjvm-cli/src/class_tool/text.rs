//! Prints the [model](crate::model) of a class in the manner of `javap -v -p`.

use std::fmt::{self, Display};
use std::io::{Result, Write};

use serde_json::Value;

/// Text from a class file, with its control characters spelt out so that it cannot drive a terminal or break a line.
pub struct Escaped<T>(pub T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        for c in self.0.to_string().chars() {
            if c.is_control() { text.extend(c.escape_default()) } else { text.push(c) }
        }
        f.pad(&text)
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn joined(values: &[Value]) -> String {
    values.iter().map(inline).collect::<Vec<_>>().join(", ")
}

/// Any value on one line.
fn inline(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => Escaped(text).to_string(),
        Value::Array(values) => format!("[{}]", joined(values)),
        Value::Object(fields) => {
            let fields: Vec<_> =
                fields.iter().map(|(key, value)| format!("{}={}", Escaped(key), inline(value))).collect();
            format!("{{{}}}", fields.join(", "))
        }
        _ => value.to_string(),
    }
}

pub fn class(out: &mut impl Write, class: &Value) -> Result<()> {
    let get = |key: &str| inline(&class[key]);
    writeln!(out, "Classfile {}\n  size {} bytes\n{}", get("file"), get("size"), get("declaration"))?;
    writeln!(out, "  minor version: {}\n  major version: {}", get("minor_version"), get("major_version"))?;
    flags(out, 2, class)?;
    writeln!(out, "  this_class: {}\n  super_class: {}", get("name"), get("superclass"))?;
    let counts =
        ["interfaces", "fields", "methods", "attributes"].map(|key| format!("{key}: {}", items(&class[key]).len()));
    writeln!(out, "  {}\nConstant pool:", counts.join(", "))?;
    for constant in items(&class["constants"]) {
        let get = |key: &str| inline(&constant[key]);
        write!(out, "{:>6} = {:<18} ", format!("#{}", constant["index"]), get("tag"))?;
        if !constant["references"].is_null() {
            write!(out, "{:<14} // ", get("references"))?;
        }
        writeln!(out, "{}", get("value"))?;
    }
    writeln!(out, "{{")?;
    for (position, member) in items(&class["fields"]).iter().chain(items(&class["methods"])).enumerate() {
        let gap = if position == 0 { "" } else { "\n" };
        writeln!(out, "{gap}  {};\n    descriptor: {}", inline(&member["declaration"]), inline(&member["descriptor"]))?;
        flags(out, 4, member)?;
        attributes(out, 4, member)?;
    }
    writeln!(out, "}}")?;
    attributes(out, 0, class)
}

fn flags(out: &mut impl Write, indent: usize, owner: &Value) -> Result<()> {
    let line = format!("({:#06x}) {}", owner["access_flags"].as_u64().unwrap_or(0), joined(items(&owner["flags"])));
    writeln!(out, "{:indent$}flags: {}", "", line.trim_end())
}

fn attributes(out: &mut impl Write, indent: usize, owner: &Value) -> Result<()> {
    for attribute in items(&owner["attributes"]) {
        let (name, inner) = (inline(&attribute["name"]), indent + 2);
        match (&*name, attribute.get("value")) {
            (_, None) => {
                let error = attribute.get("error").map(|error| format!(" <{}>", inline(error))).unwrap_or_default();
                writeln!(out, "{:indent$}{name}: bytes {}{error}", "", inline(&attribute["bytes"]))?;
            }
            ("Code", Some(value)) => {
                writeln!(out, "{:indent$}Code:", "")?;
                code(out, inner, value)?;
            }
            ("LineNumberTable", Some(lines)) => {
                writeln!(out, "{:indent$}{name}:", "")?;
                items(lines)
                    .iter()
                    .try_for_each(|it| writeln!(out, "{:inner$}line {}: {}", "", it["line"], it["start"]))?;
            }
            (_, Some(value)) => section(out, indent, &name, value)?,
        }
    }
    Ok(())
}

/// Prints a named value: a list of objects as a table, any other list or an object as lines, and the rest in line.
fn section(out: &mut impl Write, indent: usize, name: &str, value: &Value) -> Result<()> {
    let inner = indent + 2;
    if !value.is_object() && items(value).is_empty() {
        return writeln!(out, "{:indent$}{name}: {}", "", inline(value));
    }
    writeln!(out, "{:indent$}{name}:", "")?;
    match value {
        Value::Object(fields) => {
            fields.iter().try_for_each(|(key, value)| section(out, inner, &Escaped(key).to_string(), value))
        }
        _ if items(value).iter().all(Value::is_object) => table(out, inner, items(value)),
        _ => items(value).iter().try_for_each(|item| writeln!(out, "{:inner$}{}", "", inline(item))),
    }
}

/// A longer cell pushes the rest of its row along, and leaves the other rows alone.
const WIDEST_COLUMN: usize = 60;

fn table(out: &mut impl Write, indent: usize, rows: &[Value]) -> Result<()> {
    let objects = || rows.iter().filter_map(Value::as_object);
    let header = objects().take(1).map(|row| row.keys().cloned().collect::<Vec<_>>());
    let lines: Vec<_> = header.chain(objects().map(|row| row.values().map(inline).collect())).collect();
    let width =
        |column| lines.iter().filter_map(|cells| cells.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).map(|width| width.min(WIDEST_COLUMN)).collect();
    for cells in &lines {
        let cells: Vec<_> = cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        writeln!(out, "{:indent$}{}", "", cells.join("  ").trim_end())?;
    }
    Ok(())
}

fn code(out: &mut impl Write, indent: usize, code: &Value) -> Result<()> {
    writeln!(out, "{:indent$}stack={}, locals={}", "", code["max_stack"], code["max_locals"])?;
    for instruction in items(&code["instructions"]) {
        let (constant, mut operands) = (&instruction["constant"], joined(items(&instruction["operands"])));
        if !constant.is_null() {
            let numbers = format!("#{}{}{operands}", constant["index"], if operands.is_empty() { "" } else { ", " });
            operands = format!("{numbers:<12} // {} {}", inline(&constant["tag"]), inline(&constant["value"]));
        }
        let head = format!("{:indent$}{:>4}: ", "", inline(&instruction["offset"]));
        match (inline(&instruction["opcode"]), instruction.get("default")) {
            (opcode, Some(default)) => {
                writeln!(out, "{head}{opcode} {{")?;
                let cases = items(&instruction["cases"]).iter().map(|case| (inline(&case["key"]), &case["target"]));
                for (key, target) in cases.chain([("default".into(), default)]) {
                    writeln!(out, "{:indent$}{key:>18}: {target}", "")?;
                }
                writeln!(out, "{:indent$}      }}", "")?;
            }
            (opcode, None) if operands.is_empty() => writeln!(out, "{head}{opcode}")?,
            (opcode, None) => writeln!(out, "{head}{opcode:<15} {operands}")?,
        }
    }
    if let Some(error) = code.get("error") {
        writeln!(out, "{:indent$}<{}>", "", inline(error))?;
    }
    if !items(&code["exception_table"]).is_empty() {
        section(out, indent, "Exception table", &code["exception_table"])?;
    }
    attributes(out, indent, code)
}
