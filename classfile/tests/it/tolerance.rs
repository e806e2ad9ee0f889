//! Oddities that real class files have, and that HotSpot lets pass.

use rjvm_classfile::{
    ClassFile, ClassFlags, FormatOptions, Instruction, MethodFlags, ParameterFlags, Result, Version,
    attribute::MethodParameter,
    build::{AttributeBuf, ClassBuf, Raw},
};

fn check(release: u8, flags: ClassFlags, fill: impl FnOnce(&mut ClassBuf) -> Result<()>) -> Result<()> {
    let mut class = ClassBuf::new(Version::java(release), flags, "Odd", "java/lang/Object");
    fill(&mut class)?;
    ClassFile::parse_checked(&class.to_bytes()?, None, &FormatOptions::default()).map(drop)
}

#[test]
fn a_constant_may_hold_a_lone_surrogate_but_no_zero_byte() {
    let with = |text: &[u8]| check(17, ClassFlags::SUPER, |class| Ok(_ = class.pool.string(text)));
    assert_eq!(with(b"\xed\xa0\x80"), Ok(()));
    for (len, at) in (1..20).flat_map(|len| (0..len).map(move |at| (len, at))) {
        for byte in [0, 0x80] {
            let mut text = vec![b'a'; len];
            text[at] = byte;
            assert!(with(&text).is_err(), "{text:?}");
        }
    }
}

#[test]
fn a_local_may_be_called_this_and_a_parameter_nothing() {
    let verdict = check(17, ClassFlags::SUPER, |class| {
        let nameless = MethodParameter { name: None, flags: ParameterFlags::empty() };
        let parameters = AttributeBuf::new(&mut class.pool, "MethodParameters", (1u8, nameless))?;
        let method = class.define_method(MethodFlags::STATIC, "of", "(I)V", |code| {
            let start = code.here();
            let end = code.emit(Instruction::Return(None)).limits(0, 1).here();
            code.local(0, "<this>", "I", start, end);
        })?;
        method.attributes.push(parameters);
        Ok(())
    });
    assert_eq!(verdict, Ok(()));
}

#[test]
fn an_attribute_newer_than_its_class_may_be_junk() {
    let junk = |class: &mut ClassBuf| {
        AttributeBuf::new(&mut class.pool, "NestHost", Raw(b"junk!")).map(|junk| class.attributes.push(junk))
    };
    assert_eq!(check(10, ClassFlags::SUPER, junk), Ok(()));
    assert!(check(11, ClassFlags::SUPER, junk).is_err());
}

#[test]
fn an_old_interface_need_not_be_abstract() {
    assert_eq!(check(5, ClassFlags::INTERFACE, |_| Ok(())), Ok(()));
    assert!(check(6, ClassFlags::INTERFACE, |_| Ok(())).is_err());
}
