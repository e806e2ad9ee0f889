#![no_main]

extern crate classfile as rjvm_classfile;

#[allow(dead_code, reason = "each target checks one of the properties")]
#[path = "../../classfile/tests/it/properties.rs"]
mod properties;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| properties::round_trip(bytes));
