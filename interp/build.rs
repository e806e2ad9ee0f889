//! Chooses how handlers are dispatched. Only the optimiser turns a call in tail position into a jump.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(loop_dispatch)");
    if matches!(std::env::var("OPT_LEVEL").as_deref(), Ok("0" | "1")) {
        println!("cargo::rustc-cfg=loop_dispatch");
    }
}
