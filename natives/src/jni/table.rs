//! `JNINativeInterface`, in the order of the specification's "Interface Function Table".

use std::ffi::c_void;
use std::ptr::null;

use super::methods::{Array, List};
use super::{arrays, classes, exceptions, fields, invocation, methods, references, strings};

/// A table of C functions.
#[repr(transparent)]
pub(super) struct Table<const LENGTH: usize>(pub(super) [*const c_void; LENGTH]);

// SAFETY: it holds only addresses of code, and never changes.
unsafe impl<const LENGTH: usize> Sync for Table<LENGTH> {}

/// Each row gives an index, which is checked, and the functions from there on, perhaps repeated.
macro_rules! table {
    ($($index:literal: $($times:literal x)? [$($function:expr),* $(,)?];)*) => {{
        let mut table = [null(); _];
        let mut next = 4;
        $(
            assert!(next == $index);
            let row = [$($function as *const c_void),*];
            while next < $index + row.len() $(* $times)? {
                table[next] = row[(next - $index) % row.len()];
                next += 1;
            }
        )*
        assert!(next == table.len());
        Table(table)
    }};
}

static FUNCTIONS: Table<236> = table! {
    4: [invocation::version, classes::define, classes::find];
    7: [classes::from_reflected_method, classes::from_reflected_field, classes::to_reflected_method];
    10: [classes::superclass, classes::is_assignable, classes::to_reflected_field];
    13: [exceptions::throw, exceptions::throw_new, exceptions::occurred, exceptions::describe, exceptions::clear];
    18: [exceptions::fatal_error, references::push_frame, references::pop_frame];
    21: [references::new_global, references::delete_global, references::delete_local];
    24: [references::is_same, references::new_local, references::ensure_capacity];
    27: [methods::allocate, methods::new_object_variadic, methods::new_object::<List>, methods::new_object::<Array>];
    31: [classes::of_object, classes::is_instance, methods::id::<false>];
    34: 10 x [methods::call_virtual_variadic, methods::call_virtual::<List>, methods::call_virtual::<Array>];
    64: 10 x [methods::call_exact_variadic, methods::call_exact::<List>, methods::call_exact::<Array>];
    94: [fields::id::<false>];
    95: [fields::get_object, fields::get::<u8>, fields::get::<i8>, fields::get::<u16>, fields::get::<i16>];
    100: [fields::get::<i32>, fields::get::<i64>, fields::get::<f32>, fields::get::<f64>];
    104: [fields::set_object, fields::set_boolean, fields::set::<i8>, fields::set::<u16>, fields::set::<i16>];
    109: [fields::set::<i32>, fields::set::<i64>, fields::set::<f32>, fields::set::<f64>];
    113: [methods::id::<true>];
    114: 10 x [methods::call_static_variadic, methods::call_static::<List>, methods::call_static::<Array>];
    144: [fields::id::<true>];
    145: [fields::get_object, fields::get::<u8>, fields::get::<i8>, fields::get::<u16>, fields::get::<i16>];
    150: [fields::get::<i32>, fields::get::<i64>, fields::get::<f32>, fields::get::<f64>];
    154: [fields::set_object, fields::set_boolean, fields::set::<i8>, fields::set::<u16>, fields::set::<i16>];
    159: [fields::set::<i32>, fields::set::<i64>, fields::set::<f32>, fields::set::<f64>];
    163: [strings::new, strings::length, strings::chars, strings::release];
    167: [strings::new_utf, strings::utf_length, strings::utf_chars, strings::release];
    171: [arrays::length, arrays::new_of_objects, arrays::element, arrays::set_element];
    175: [arrays::new_primitive::<0>, arrays::new_primitive::<1>, arrays::new_primitive::<2>, arrays::new_primitive::<3>];
    179: [arrays::new_primitive::<4>, arrays::new_primitive::<5>, arrays::new_primitive::<6>, arrays::new_primitive::<7>];
    183: 8 x [arrays::copy_elements];
    191: 8 x [arrays::release_elements];
    199: 8 x [arrays::get_region];
    207: 8 x [arrays::set_region];
    215: [classes::register_natives, classes::unregister_natives];
    217: [references::monitor_enter, references::monitor_exit, invocation::java_vm];
    220: [strings::get_region, strings::get_utf_region];
    222: [arrays::enter_critical, arrays::leave_critical, strings::chars, strings::release];
    226: [references::new_weak, references::delete_global, exceptions::check];
    229: [arrays::new_buffer, arrays::buffer_address, arrays::buffer_capacity];
    232: [references::kind, classes::module, classes::is_virtual_thread, strings::utf_length_as_long];
};

pub(crate) fn function_table() -> *const c_void {
    (&raw const FUNCTIONS).cast()
}
