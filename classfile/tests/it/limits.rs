//! Deep nesting and huge counts are refused.

use rjvm_classfile::{
    ClassFile, ClassFlags, Constant, ErrorKind, Result, Version,
    attribute::MAX_ANNOTATION_DEPTH,
    build::{AttributeBuf, ClassBuf, PoolBuf, Raw},
    signature::{MAX_SIGNATURE_DEPTH, TypeSignature},
};

fn is_too_large<T>(result: Result<T>) -> bool {
    result.is_err_and(|error| matches!(error.kind(), ErrorKind::TooLarge(_)))
}

#[test]
fn annotations_nest_to_a_limit() {
    let decode = |depth: usize| {
        let (mut pool, nested) = (PoolBuf::default(), [b"[\0\x01".repeat(depth), b"I\0\x01".to_vec()].concat());
        AttributeBuf::new(&mut pool, "AnnotationDefault", Raw(&nested))?.view().decode(&pool.view()).map(drop)
    };
    assert_eq!(decode(MAX_ANNOTATION_DEPTH), Ok(()));
    assert!(is_too_large(decode(MAX_ANNOTATION_DEPTH + 1)) && is_too_large(decode(1_000_000)));
}

#[test]
fn signatures_nest_to_a_limit() {
    let nested = |depth: usize| ["[La<".repeat(depth), "TT;".into(), ">;".repeat(depth)].concat().into_bytes();
    assert!(TypeSignature::parse(&nested(MAX_SIGNATURE_DEPTH)).unwrap().to_string().ends_with(">[]>[]"));
    assert!(is_too_large(TypeSignature::parse(&nested(MAX_SIGNATURE_DEPTH + 1))));
    assert!(is_too_large(TypeSignature::parse(&[b'['; 100_000])));
}

#[test]
fn a_false_count_is_a_truncation() {
    let error = ClassFile::parse(b"\xca\xfe\xba\xbe\0\0\0\x3d\xff\xff\x01\0\0").unwrap_err();
    assert_eq!(*error.kind(), ErrorKind::Truncated("a constant"));
}

#[test]
fn a_class_that_outgrows_the_format_is_not_written() {
    let new = || ClassBuf::new(Version::java(17), ClassFlags::SUPER, "Big", "java/lang/Object");
    let mut class = new();
    (5..u16::MAX).for_each(|index| assert_eq!(class.pool.add(Constant::Integer(index.into())).0, index));
    assert_eq!(ClassFile::parse(&class.to_bytes().unwrap()).unwrap().pool().count(), u16::MAX);
    class.pool.add(Constant::Integer(-1));
    assert!(is_too_large(class.to_bytes()));

    let mut class = new();
    class.pool.utf8("x".repeat(65536));
    assert!(is_too_large(class.to_bytes()));
    assert!(is_too_large(ClassBuf { interfaces: vec![class.this_class; 65536], ..new() }.to_bytes()));
}
