//! The properties, on real classes and on damaged copies of them.

use proptest::{collection::vec, prelude::*, sample::Index};
use rjvm_classfile::{ClassFile, ErrorKind, FormatOptions};

use crate::{
    FIXTURES,
    properties::{read_everything, round_trip},
    seeded,
};

#[test]
fn real_classes_pass() {
    for bytes in FIXTURES {
        read_everything(bytes);
        round_trip(bytes);
        if let Err(error) = ClassFile::parse_checked(bytes, None, &FormatOptions::default()) {
            assert!(matches!(error.kind(), ErrorKind::NotAClass(_)), "{error}");
        }
    }
}

#[test]
fn every_prefix_is_truncated() {
    for len in 0..FIXTURES[0].len() {
        let error = ClassFile::parse(&FIXTURES[0][..len]).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Truncated(_)) && error.offset() <= len, "{len}: {error}");
    }
}

#[test]
fn both_forms_can_be_sent() {
    fn assert_send<T: Send + Sync>() {}
    assert_send::<(ClassFile<'_>, rjvm_classfile::build::ClassBuf)>();
}

#[cfg(feature = "serde")]
#[test]
fn the_owned_form_survives_serde() {
    use rjvm_classfile::build::ClassBuf;
    for bytes in FIXTURES {
        let json = serde_json::to_string(&ClassBuf::parse(bytes).unwrap()).unwrap();
        assert_eq!(serde_json::from_str::<ClassBuf>(&json).unwrap().to_bytes().unwrap(), bytes);
        assert!(serde_json::from_str::<ClassBuf>(&json.replace(r#""pool":["#, r#""pool":[9,"#)).is_err());
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn damaged_classes_keep_the_properties(which in 0..FIXTURES.len(), changes in vec(any::<(Index, u8, bool)>(), 1..4)) {
        let mut bytes = FIXTURES[which].to_vec();
        for (at, byte, is_slight) in changes {
            let target = at.get_mut(&mut bytes);
            *target = if is_slight { target.wrapping_add(1 + byte % 4) } else { byte };
        }
        read_everything(&bytes);
        round_trip(&bytes);
    }
}
