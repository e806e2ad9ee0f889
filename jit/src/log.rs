//! What the compiler tells a user who asks, and the properties that ask.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::time::Duration;

use runtime::prelude::{Options, vm};

use crate::compile::{Bailout, Unit};
use crate::ir::Trap;
use crate::machine::Code;

pub struct Log {
    prints: bool,
    /// Lists of `Class::method` names, or of prefixes that end in `*`.
    dumped: Option<String>,
    only: Option<String>,
    excluded: Option<String>,
    perf_map: Option<File>,
    /// Whether Cranelift checks what it is given.
    pub verifies: bool,
}

fn matches(patterns: &str, name: &str) -> bool {
    patterns.split(',').any(|it| it.strip_suffix('*').map_or(name == it, |prefix| name.starts_with(prefix)))
}

fn is_listed(patterns: &str, unit: Unit) -> bool {
    matches(patterns, &Unit { loop_bci: None, ..unit }.to_string())
}

impl Log {
    pub fn new(options: &Options) -> Log {
        let property = |name: &str| options.properties.iter().rfind(|it| it.0 == name).map(|it| it.1.clone());
        // `perf` looks only here. A file that is already there may be a link that someone else has laid.
        let create =
            || File::options().append(true).create_new(true).open(format!("/tmp/perf-{}.map", std::process::id()));
        Log {
            prints: options.print_compilation,
            dumped: property("rjvm.jit.dump"),
            only: property("rjvm.jit.only"),
            excluded: property("rjvm.jit.exclude"),
            perf_map: property("rjvm.jit.perfmap")
                .and_then(|_| create().inspect_err(|error| eprintln!("rjvm: cannot write a perf map: {error}")).ok()),
            verifies: cfg!(debug_assertions) || property("rjvm.jit.verify").is_some(),
        }
    }

    pub fn is_dumped(&self, unit: Unit) -> bool {
        self.dumped.as_ref().is_some_and(|patterns| is_listed(patterns, unit))
    }

    pub fn is_excluded(&self, unit: Unit) -> bool {
        self.excluded.as_ref().is_some_and(|patterns| is_listed(patterns, unit))
            || self.only.as_ref().is_some_and(|patterns| !is_listed(patterns, unit))
    }

    pub fn dump(&self, unit: Unit, stage: &str, text: &str) {
        // A closed stream is the program's business.
        let _ = writeln!(std::io::stderr(), ";; {unit}: {stage}\n{text}");
    }

    fn print(&self, unit: Unit, event: impl Display) {
        if self.prints {
            let (time, kind) = (vm().started.elapsed().as_millis(), if unit.loop_bci.is_some() { '%' } else { ' ' });
            let _ =
                writeln!(std::io::stdout(), "{time:7} {kind} {unit} ({} bytes)   {event}", unit.method.code_length());
        }
    }

    pub fn compiled(&self, code: &Code, took: Duration, is_reused: bool) {
        let source = if is_reused { " from the cache" } else { "" };
        self.print(
            code.unit,
            format_args!("{} nodes, {} bytes of code{source}, {} us", code.nodes, code.size, took.as_micros()),
        );
        if let Some(mut map) = self.perf_map.as_ref() {
            let _ = map.write_all(format!("{:x} {:x} {}\n", code.start, code.size, code.unit).as_bytes());
        }
        vm().observer().inspect(|observer| observer.compiled(code.unit.method, code.unit.loop_bci, code.size, took));
    }

    pub fn refused(&self, unit: Unit, bailout: Bailout) {
        self.print(unit, format_args!("not compiled: {}", bailout.0));
    }

    /// A guard has failed for the first time.
    pub fn failed(&self, unit: Unit, trap: Trap) {
        self.print(unit, format_args!("guard failed: {trap}"));
        vm().observer().inspect(|observer| observer.deoptimised(trap.method, trap.bci, &format!("{:?}", trap.reason)));
    }

    pub fn discarded(&self, unit: Unit) {
        self.print(unit, "made not entrant");
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn patterns_are_names_or_prefixes() {
        assert!(matches("A::f,java.util.*", "java.util.HashMap::get"));
        assert!(matches("A::f,java.util.*", "A::f"));
        assert!(!matches("A::f,java.util.*", "A::fill"));
    }
}
