//! A class's objects byte by byte, as `--print-layout` shows them.

use std::fmt::Write;

use heap::{ALIGNMENT, ELEMENTS_OFFSET, HANDLE_SIZE, LENGTH_OFFSET, LayoutKind, MARK_OFFSET, SHAPE_OFFSET};
use loader::{ClassRef, FieldRef, Kind};

use crate::Vm;

struct Row {
    offset: u32,
    size: u32,
    kind: String,
    name: String,
}

fn header_row(offset: usize, name: &str) -> Row {
    Row { offset: offset as u32, size: 4, kind: String::new(), name: format!("({name})") }
}

/// A field descriptor as Java source writes the type, without its package.
fn type_name(descriptor: &str) -> String {
    let element = descriptor.trim_start_matches('[');
    let name = match element.strip_suffix(';') {
        Some(class) => class[1..].rsplit('/').next(),
        None => element.bytes().next().and_then(Kind::from_letter).map(Kind::name),
    };
    name.unwrap_or(element).to_owned() + &"[]".repeat(descriptor.len() - element.len())
}

fn field_row(field: FieldRef) -> Row {
    let class = field.class().external_name();
    let class = class.rsplit('.').next().unwrap_or_default();
    let note = if field.is_injected() { " (added by the VM)" } else { "" };
    let (kind, name) = (type_name(&field.descriptor().to_str()), format!("{class}.{}{note}", field.name()));
    Row { offset: field.offset(), size: field.kind().size(), kind, name }
}

/// The header and fields of a class's objects in order, with the gaps between them, and the bytes in those gaps.
fn rows(class: ClassRef) -> (Vec<Row>, u32) {
    let mut rows =
        vec![header_row(MARK_OFFSET, "mark word: lock, age, identity hash"), header_row(SHAPE_OFFSET, "class pointer")];
    rows.extend(class.is_array().then(|| header_row(LENGTH_OFFSET, "length")));
    let fields = class.ancestry().flat_map(|class| class.all_fields());
    rows.extend(fields.filter(|field| !field.is_static()).map(field_row));
    rows.sort_by_key(|row| row.offset);
    let end = if class.is_array() { ELEMENTS_OFFSET as u32 } else { class.instance_size() };
    let starts = rows.iter().skip(1).map(|row| row.offset).chain([end]);
    let gaps = rows.iter().map(|row| row.offset + row.size).zip(starts).filter(|(end, next)| end < next);
    let gaps: Vec<_> =
        gaps.map(|(end, next)| Row { size: next - end, ..header_row(end as usize, "padding") }).collect();
    let padding = gaps.iter().map(|gap| gap.size).sum();
    rows.extend(gaps);
    rows.sort_by_key(|row| row.offset);
    (rows, padding)
}

impl Vm {
    /// A table of the header, fields and padding of a class's objects, and how a reference leads to them.
    pub fn describe_layout(&self, class: ClassRef) -> String {
        let name = if class.is_array() { type_name(&class.name().to_str()) } else { class.external_name() };
        let size = class.instance_size();
        if class.is_interface() || class.is_primitive() {
            return format!("{name} has no objects of its own.\n");
        }
        let (rows, padding) = rows(class);
        let width = rows.iter().map(|row| row.kind.chars().count()).fold("type".len(), usize::max);
        let mut text = format!("{name}\n\noffset  size  {:width$}  field\n", "type");
        for Row { offset, size, kind, name } in rows {
            let _ = writeln!(text, "{offset:6}  {size:4}  {kind:width$}  {name}");
        }
        let _ = match class.component().map(|component| component.kind().size()) {
            Some(each) => writeln!(
                text,
                "\nElements of {each} bytes start at offset {ELEMENTS_OFFSET}. The size is rounded up to a multiple of \
                 {ALIGNMENT}."
            ),
            None => writeln!(text, "\nAn object takes {size} bytes, of which {padding} are padding."),
        };
        let _ = match self.layout {
            LayoutKind::Direct => writeln!(
                text,
                "In the direct layout a reference is 32 bits, the object's address divided by {ALIGNMENT}:\n\n  \
                 reference -> [mark word | class pointer | ...]"
            ),
            LayoutKind::Handle => writeln!(
                text,
                "In the handle layout a reference is 32 bits, and leads to an entry of {HANDLE_SIZE} more bytes that \
                 never moves:\n\n  reference -> [instance pointer | class pointer]\n                 |\n                 \
                 +-> [mark word | class pointer | ...]"
            ),
        };
        text
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn types_are_named_as_in_source() {
        assert_eq!(
            ["J", "[[B", "Ljava/util/Map$Entry;", "[LLong;"].map(super::type_name),
            ["long", "byte[][]", "Map$Entry", "Long[]"]
        );
    }
}
