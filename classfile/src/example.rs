//! The setting of the examples in the docs.

/// An example in which `class` is the class of `tests/fixtures/Sample.java`, `pool` is its constant pool, and `pick`
/// and `run` are two of its methods.
macro_rules! example {
    ($code:literal) => {
        concat!(
            "\n```\n",
            "# #[allow(unused_imports)] use rjvm_classfile::{*, attribute::*, bytecode::*};\n",
            "# let fixture = |name| std::fs::read(format!(\"{}/tests/fixtures/{name}\", env!(\"CARGO_MANIFEST_DIR\")));\n",
            "# let bytes = fixture(\"Sample.class\")?;\n",
            "# let class = ClassFile::parse(&bytes)?;\n",
            "# let pool = class.pool();\n",
            "# let (pick, run) = (class.find_method(b\"pick\", b\"(I)I\").unwrap(), class.find_method(b\"run\", b\"()V\").unwrap());\n",
            "# let open = |name| fixture(name).map(|bytes| ClassFile::parse(bytes.leak()).unwrap());\n",
            $code,
            "\n# Ok::<(), Box<dyn std::error::Error>>(())\n```"
        )
    };
}
