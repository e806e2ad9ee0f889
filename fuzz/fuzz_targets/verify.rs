#![no_main]

extern crate verifier as rjvm_verifier;

#[path = "../../verifier/tests/it/properties.rs"]
mod properties;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| properties::verify_anything(bytes));
