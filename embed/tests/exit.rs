//! The process stays the host's. `System.exit` ends the VM, so this test has a process of its own.

use rjvm_embed::{Builder, Error};

/// Which of the signals that end a process have a handler, as a mask.
fn handled_signals() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
    let watched = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGUSR1, libc::SIGPIPE, libc::SIGTERM];
    u64::from_str_radix(mask.trim(), 16).unwrap() & watched.iter().map(|signal| 1 << (signal - 1)).sum::<u64>()
}

#[test]
fn signals_stay_and_exit_comes_back_as_a_value() {
    let before = handled_signals();
    let jvm = Builder::new().start().unwrap();
    assert_eq!(handled_signals(), before);
    let system = jvm.class("java.lang.System").unwrap();
    assert!(matches!(system.call::<()>("exit", (3,)), Err(Error::Exit(3))));
    assert!(matches!(system.call::<i64>("nanoTime", ()), Err(Error::Exit(3))));
}
