//! Describes attributes and instructions as JSON values.

use classfile::attribute::{
    Annotation, ElementValue, FrameLocals, Module, PackageAccess, StackMapFrame, TypeAnnotation, VerificationType,
};
use classfile::{
    Attribute, AttributeValue, Attributes, Bci, Code, ConstantPool, CpIndex, FieldType, Instruction, List, Opcode,
    Result, Table,
};
use serde_json::{Value, json};

use crate::model::{flag_names, lossy, resolve};

/// What has the attributes. The two that contain others are decoded only where they belong, which bounds the nesting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Class,
    Method,
    Other,
}

/// A list with a `name` and a `value` for each attribute, or else its `bytes` in hexadecimal and perhaps an `error`.
pub fn all(attributes: Attributes<'_>, pool: &ConstantPool<'_>, owner: Owner) -> Value {
    let describe = |attribute: Attribute<'_>| {
        let mut entry = json!({ "name": resolve(pool, attribute.name_index) });
        let bytes = || attribute.data.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into();
        match attribute.decode(pool).and_then(|value| Describer(pool).contents(value, owner)) {
            Ok(Some(value)) => entry["value"] = value,
            Ok(None) => entry["bytes"] = bytes(),
            Err(error) => (entry["bytes"], entry["error"]) = (bytes(), error.to_string().into()),
        }
        entry
    };
    attributes.iter().map(describe).collect()
}

#[derive(Clone, Copy)]
struct Describer<'p>(&'p ConstantPool<'p>);

impl Describer<'_> {
    /// The value of a constant, or null.
    fn text(self, index: impl Into<Option<CpIndex>>) -> Value {
        index.into().map(|index| resolve(self.0, index)).into()
    }

    fn texts(self, indices: Table<'_, CpIndex>) -> Value {
        indices.map(|index| self.text(index)).collect()
    }

    fn contents(self, value: AttributeValue<'_>, owner: Owner) -> Result<Option<Value>> {
        use AttributeValue::*;
        let annotations = |list: &Vec<Annotation>| list.iter().map(|it| self.annotation(it)).collect::<Value>();
        Ok(Some(match value {
            Code(code) if owner == Owner::Method => self.code(&code),
            Record(components) if owner == Owner::Class => components
                .map(|it| {
                    let attributes = all(it.attributes, self.0, Owner::Other);
                    json!({ "name": self.text(it.name), "descriptor": self.text(it.descriptor), "attributes": attributes })
                })
                .collect(),
            Synthetic | Deprecated => true.into(),
            ConstantValue(index) | Signature(index) | SourceFile(index) | ModuleMainClass(index) | NestHost(index) => {
                self.text(index)
            }
            Exceptions(list) | ModulePackages(list) | NestMembers(list) | PermittedSubclasses(list) => self.texts(list),
            SourceDebugExtension(text) => lossy(text).into(),
            StackMapTable(frames) => frames.map(|frame| Ok(self.frame(frame?))).collect::<Result<_>>()?,
            InnerClasses(entries) => entries
                .map(|it| {
                    let (class, outer, name) = (self.text(it.inner), self.text(it.outer), self.text(it.name));
                    json!({ "class": class, "outer": outer, "name": name, "flags": flag_names(&it.flags) })
                })
                .collect(),
            EnclosingMethod(it) => json!({ "class": self.text(it.class), "method": self.text(it.method) }),
            LineNumberTable(lines) => lines.map(|it| json!({ "line": it.line, "start": it.start.0 })).collect(),
            LocalVariableTable(variables) | LocalVariableTypeTable(variables) => variables
                .map(|it| {
                    let (name, ty) = (self.text(it.name), self.text(it.descriptor));
                    json!({ "start": it.start.0, "length": it.length, "slot": it.slot, "name": name, "signature": ty })
                })
                .collect(),
            RuntimeVisibleAnnotations(list) | RuntimeInvisibleAnnotations(list) => annotations(&list),
            RuntimeVisibleParameterAnnotations(lists) | RuntimeInvisibleParameterAnnotations(lists) => {
                lists.iter().map(annotations).collect()
            }
            RuntimeVisibleTypeAnnotations(list) | RuntimeInvisibleTypeAnnotations(list) => {
                list.iter().map(|it| self.type_annotation(it)).collect()
            }
            AnnotationDefault(value) => self.element(&value),
            BootstrapMethods(methods) => (methods.enumerate())
                .map(|(index, it)| json!({ "index": index, "method": self.text(it.method), "arguments": self.texts(it.arguments) }))
                .collect(),
            MethodParameters(list) => list.map(|it| json!({ "name": self.text(it.name), "flags": flag_names(&it.flags) })).collect(),
            Module(module) => self.module(*module),
            _ => return Ok(None),
        }))
    }

    fn code(self, code: &Code<'_>) -> Value {
        let mut value = json!({ "max_stack": code.max_stack, "max_locals": code.max_locals });
        let mut instructions = Vec::new();
        for decoded in code.instructions() {
            match decoded {
                Ok((at, instruction)) => instructions.push(self.instruction(code.bytes, at, instruction)),
                Err(error) => value["error"] = error.to_string().into(),
            }
        }
        value["instructions"] = instructions.into();
        value["exception_table"] = (code.exception_table())
            .map(|it| json!({ "from": it.start.0, "to": it.end.0, "target": it.handler.0, "type": self.text(it.catch_type) }))
            .collect();
        value["attributes"] = all(code.attributes, self.0, Owner::Other);
        value
    }

    fn instruction(self, code: &[u8], at: Bci, instruction: Instruction<'_>) -> Value {
        use Instruction::*;
        let opcode =
            |offset| code.get(usize::from(at) + offset).copied().and_then(Opcode::from_byte).unwrap_or(Opcode::Nop);
        let name = match opcode(0) {
            Opcode::Wide => format!("{}_w", opcode(1).mnemonic()),
            opcode => opcode.mnemonic().into(),
        };
        let mut value = json!({ "offset": at.0, "opcode": name });
        if let Some(index) = instruction.constant() {
            let tag = self.0.tag(index).map(|tag| format!("{tag:?}"));
            value["constant"] = json!({ "index": index.0, "tag": tag, "value": self.text(index) });
        }
        value["operands"] = match instruction {
            _ if opcode(0).length() == Some(1) => return value,
            Iconst(number) => json!([number]),
            Load(_, local) | Store(_, local) | Ret(local) => json!([local]),
            Iinc(local, delta) => json!([local, delta]),
            InvokeInterface(_, count) | MultiANewArray(_, count) => json!([count]),
            NewArray(element) => json!([FieldType::primitive(element.letter()).map(|ty| ty.to_string())]),
            Switch(switch) => {
                value["cases"] =
                    switch.cases().map(|(key, target)| json!({ "key": key, "target": target.0 })).collect();
                value["default"] = switch.default().0.into();
                return value;
            }
            _ if let Some(target) = instruction.branch_target() => json!([target.0]),
            _ => return value,
        };
        value
    }

    fn frame(self, frame: StackMapFrame<'_>) -> Value {
        use VerificationType::*;
        let describe = |ty| match ty {
            Top => "top".into(),
            Integer => "int".into(),
            Float => "float".into(),
            Double => "double".into(),
            Long => "long".into(),
            Null => "null".into(),
            UninitializedThis => "uninitializedThis".into(),
            Object(class) => resolve(self.0, class),
            Uninitialized(new) => format!("uninitialized({new})"),
        };
        let (kind, locals) = match frame.locals {
            FrameLocals::Same => ("same".into(), List::default()),
            FrameLocals::Chop(count) => (format!("chop {count}"), List::default()),
            FrameLocals::Append(types) => ("append".into(), types),
            FrameLocals::Full(types) => ("full".into(), types),
        };
        let [locals, stack] = [locals, frame.stack].map(|types| types.map(describe).collect::<Value>());
        json!({ "offset": frame.bci.0, "kind": kind, "locals": locals, "stack": stack })
    }

    fn annotation(self, annotation: &Annotation) -> Value {
        let mut value = json!({ "type": self.text(annotation.descriptor) });
        value["elements"] =
            annotation.elements.iter().map(|(name, it)| (resolve(self.0, *name), self.element(it))).collect();
        value
    }

    fn type_annotation(self, annotation: &TypeAnnotation) -> Value {
        let mut value = self.annotation(&annotation.annotation);
        value["target_type"] = annotation.target_type.into();
        value["target"] = format!("{:?}", annotation.target).into();
        value["path"] = json!(annotation.path);
        value
    }

    fn element(self, element: &ElementValue) -> Value {
        match element {
            ElementValue::Constant { tag, value } => match (tag, self.0.get(*value)) {
                (b'Z', Ok(classfile::Constant::Integer(number))) => (number != 0).into(),
                (_, Ok(classfile::Constant::Integer(number))) => number.into(),
                _ => self.text(*value),
            },
            ElementValue::Enum { descriptor, name } => {
                json!({ "enum": self.text(*descriptor), "name": self.text(*name) })
            }
            ElementValue::Class(descriptor) => json!({ "class": self.text(*descriptor) }),
            ElementValue::Annotation(annotation) => self.annotation(annotation),
            ElementValue::Array(values) => values.iter().map(|value| self.element(value)).collect(),
        }
    }

    fn module(self, module: Module<'_>) -> Value {
        let access = |it: PackageAccess<'_>| json!({ "package": self.text(it.package), "flags": flag_names(&it.flags), "to": self.texts(it.to) });
        let requires = module.requires.map(|it| {
            // The bit that makes a module open makes a dependence transitive.
            let flags: Vec<_> = flag_names(&it.flags).iter().map(|name| name.replace("OPEN", "TRANSITIVE")).collect();
            json!({ "module": self.text(it.module), "flags": flags, "version": self.text(it.version) })
        });
        let provides =
            module.provides.map(|it| json!({ "service": self.text(it.service), "with": self.texts(it.with) }));
        json!({
            "name": self.text(module.name),
            "flags": flag_names(&module.flags),
            "version": self.text(module.version),
            "requires": requires.collect::<Value>(),
            "exports": module.exports.map(access).collect::<Value>(),
            "opens": module.opens.map(access).collect::<Value>(),
            "uses": self.texts(module.uses),
            "provides": provides.collect::<Value>(),
        })
    }
}
