//! The VM's options, one to a row. The first row that matches wins, and all win over the list in `tuning`.

use std::str::FromStr;

use gc::CollectorKind;
use runtime::cache::CacheMode;
use runtime::{Mode, Options, Verify};

use super::Rule::{self, Flag, Refused, Switch, Value};
use super::{Checked, log};
use crate::parts;

const NO_AGENTS: Rule = Refused("rjvm does not support agents or debuggers");
const NO_EFFECT: Rule = Flag(|_| ());
const ANY_VALUE: Rule = Value(|_, _| Ok(()));

#[rustfmt::skip]
pub(super) const RULES: &[(&str, Rule)] = &[
    ("-D", Value(|o, v| { let (name, value) = v.split_once('=').unwrap_or((v, "")); property(o, name, value) })),

    ("-Xms", Value(|o, v| set(&mut o.heap.initial, size(v)))),
    ("-Xmx", Value(|o, v| set(&mut o.heap.maximum, size(v)))),
    ("-Xmn", Value(|o, v| set(&mut o.heap.young, size(v)))),
    ("-Xss", Value(|o, v| set(&mut o.stack_size, stack_size(size(v)?)))),
    ("-ms", Value(|o, v| set(&mut o.heap.initial, size(v)))),
    ("-mx", Value(|o, v| set(&mut o.heap.maximum, size(v)))),
    ("-ss", Value(|o, v| set(&mut o.stack_size, stack_size(size(v)?)))),
    ("-XX:InitialHeapSize=", Value(|o, v| set(&mut o.heap.initial, size(v)))),
    ("-XX:MaxHeapSize=", Value(|o, v| set(&mut o.heap.maximum, size(v)))),
    ("-XX:MaxNewSize=", Value(|o, v| set(&mut o.heap.young, size(v)))),
    ("-XX:MaxRAMPercentage=", Value(|o, v| set(&mut o.heap.maximum_percentage, percentage(v)))),
    ("-XX:ThreadStackSize=", Value(|o, v| set(&mut o.stack_size, stack_size(size(v)?.saturating_mul(1024))))),
    ("-XX:MaxMetaspaceSize=", Value(|o, v| set(&mut o.max_metaspace, size(v)))),
    ("-XX:MaxDirectMemorySize=", Value(|o, v| set(&mut o.max_direct_memory, size(v)))),
    ("-XX:ParallelGCThreads=", Value(|o, v| set(&mut o.heap.threads, number(v).map(|count: usize| count.max(1))))),
    ("-XX:ActiveProcessorCount=", Value(|o, v| number(v).map(|count: i32| o.processors = (count > 0).then_some(count as usize)))),
    ("-XX:MaxJavaStackTraceDepth=", Value(|o, v| set(&mut o.max_trace_depth, number(v)))),
    ("ShowCodeDetailsInExceptionMessages", Switch(|o, on| o.hides_null_details = !on)),
    ("DisableExplicitGC", Switch(|o, on| o.disable_explicit_gc = on)),
    ("ExitOnOutOfMemoryError", Switch(|o, on| o.exit_on_out_of_memory = on)),
    ("HeapDumpOnOutOfMemoryError", Switch(|o, on| o.heap_dump_on_out_of_memory = on)),
    ("-XX:HeapDumpPath=", Value(|o, v| set(&mut o.heap_dump_path, Ok(v.into())))),
    ("--gc=", Value(collector)),
    ("--layout=", Value(layout)),

    ("-Xint", Flag(|o| o.mode = Mode::Interpreted)),
    ("-Xmixed", Flag(|o| o.mode = parts::MIXED)),
    ("-Xcomp", with_jit(Flag(|o| o.mode = Mode::Compiled))),
    ("-Xbatch", Flag(|o| o.waits_for_compiler = true)),
    ("-XX:CompileThreshold=", Value(|o, v| set(&mut o.compile_threshold, number(v).map(|calls: u32| calls.clamp(1, 1 << 20))))),
    ("--stress=gc", Flag(|o| o.heap.stress = true)),
    ("--stress=deopt", with_jit(Flag(|o| o.stress_deopt = true))),
    ("--cache=", Value(cache)),
    ("--enable-preview", Flag(|o| o.enable_preview = true)),
    ("-Xrs", Flag(|o| o.reduce_signals = true)),
    ("ReduceSignalUsage", Switch(|o, on| o.reduce_signals = on)),

    ("-Xverify", Flag(|o| o.verify = Verify::All)),
    ("-Xverify:all", Flag(|o| o.verify = Verify::All)),
    ("-Xverify:remote", Flag(|o| o.verify = Verify::Remote)),
    ("-Xverify:none", Flag(|o| o.verify = Verify::None)),
    ("-verify", Flag(|o| o.verify = Verify::All)),
    ("-verifyremote", Flag(|o| o.verify = Verify::Remote)),
    ("-noverify", Flag(|o| o.verify = Verify::None)),
    ("BytecodeVerificationRemote", Switch(|o, on| o.verify = if on { Verify::Remote } else { Verify::None })),

    ("-ea", Flag(|o| o.assertions.user = true)),
    ("-da", Flag(|o| o.assertions.user = false)),
    ("-esa", Flag(|o| o.assertions.system = true)),
    ("-dsa", Flag(|o| o.assertions.system = false)),
    ("-enableassertions", Flag(|o| o.assertions.user = true)),
    ("-disableassertions", Flag(|o| o.assertions.user = false)),
    ("-enablesystemassertions", Flag(|o| o.assertions.system = true)),
    ("-disablesystemassertions", Flag(|o| o.assertions.system = false)),
    ("-ea:", Value(|o, v| assertions(o, v, true))),
    ("-da:", Value(|o, v| assertions(o, v, false))),
    ("-enableassertions:", Value(|o, v| assertions(o, v, true))),
    ("-disableassertions:", Value(|o, v| assertions(o, v, false))),

    ("--module-path=", Value(|o, v| property(o, "jdk.module.path", v))),
    ("--upgrade-module-path=", Value(|o, v| property(o, "jdk.module.upgrade.path", v))),
    ("--limit-modules=", Value(|o, v| property(o, "jdk.module.limitmods", v))),
    ("--add-modules=", Value(|o, v| numbered(o, "jdk.module.addmods.", v))),
    ("--add-reads=", Value(|o, v| numbered(o, "jdk.module.addreads.", v))),
    ("--add-exports=", Value(|o, v| numbered(o, "jdk.module.addexports.", v))),
    ("--add-opens=", Value(|o, v| numbered(o, "jdk.module.addopens.", v))),
    ("--patch-module=", Value(|o, v| numbered(o, "jdk.module.patch.", v))),
    ("--enable-native-access=", Value(|o, v| numbered(o, "jdk.module.enable.native.access.", v))),
    ("--illegal-native-access=", Value(|o, v| property(o, "jdk.module.illegal.native.access", v))),
    ("--sun-misc-unsafe-memory-access=", Value(unsafe_memory_access)),
    ("-Xbootclasspath/a:", Value(|o, v| { o.boot_append.extend(std::env::split_paths(v)); Ok(()) })),

    ("--inspect=", Value(|o, v| set(&mut o.inspect, report_file(v)))),
    ("-verbose", Flag(|o| log::on_standard_output(o, "class+load"))),
    ("-verbose:class", Flag(|o| log::on_standard_output(o, "class+load"))),
    ("--trace=", Value(trace)),
    ("PrintCompilation", Switch(|o, on| o.print_compilation = on)),

    ("-verbose:gc", Flag(|o| log::on_standard_output(o, "gc"))),
    ("PrintGC", Switch(|o, on| log::on_standard_output(o, if on { "gc" } else { "gc=off" }))),
    ("PrintGCDetails", Switch(|o, on| if on { log::on_standard_output(o, "gc*") })),
    ("-verbosegc", Flag(|o| log::on_standard_output(o, "gc"))),
    ("-Xlog", Flag(|o| log::on_standard_output(o, "all"))),
    ("-Xlog:", Value(log::configure)),
    ("-Xloggc:", Value(|o, v| log::configure(o, &format!("gc:file=\"{v}\"")))),

    ("-verbose:jni", NO_EFFECT),
    ("-verbose:module", NO_EFFECT),
    ("-Xshare:auto", NO_EFFECT),
    ("-Xshare:off", NO_EFFECT),
    ("-Xshare:on", NO_EFFECT),
    ("-Xcheck:jni", NO_EFFECT),
    ("-Xdebug", NO_EFFECT),
    ("-Xfuture", NO_EFFECT),
    ("-Xnoagent", NO_EFFECT),
    ("-noclassgc", NO_EFFECT),
    ("-Xnoclassgc", NO_EFFECT),
    ("-splash:", ANY_VALUE),
    ("--illegal-access=", ANY_VALUE),
    ("--finalization=enabled", NO_EFFECT),
    ("IgnoreUnrecognizedVMOptions", Switch(|_, _| ())),

    ("-javaagent", NO_AGENTS),
    ("-agentlib", NO_AGENTS),
    ("-agentpath", NO_AGENTS),
    ("-Xrun", NO_AGENTS),
    ("--finalization=disabled", Refused("rjvm always runs finalizers")),
    ("-XX:StartFlightRecording", Refused("rjvm has no flight recorder")),
    ("-Xshare:dump", Refused("rjvm uses no class-data archives")),
];

const fn with_jit(rule: Rule) -> Rule {
    if cfg!(feature = "jit") { rule } else { Refused("this build has no compiler. Build with the feature jit") }
}

fn set<T>(setting: &mut Option<T>, value: Checked<T>) -> Checked {
    *setting = Some(value?);
    Ok(())
}

fn cache(options: &mut Options, mode: &str) -> Checked {
    options.cache = match mode {
        "on" => CacheMode::On,
        "off" => CacheMode::Off,
        "clear" => CacheMode::Clear,
        _ => return Err("expected on, off or clear".into()),
    };
    Ok(())
}

pub(super) fn number<T: FromStr>(text: &str) -> Checked<T> {
    text.parse().map_err(|_| "expected a number".into())
}

fn percentage(text: &str) -> Checked<f64> {
    Some(number(text)?).filter(|share| (0.0..=100.0).contains(share)).ok_or("expected a number from 0 to 100".into())
}

pub(super) fn size(text: &str) -> Checked<usize> {
    let text = text.to_ascii_lowercase();
    let unit =
        (1..).zip(['k', 'm', 'g', 't']).find_map(|(power, unit)| Some((text.strip_suffix(unit)?, 1 << (10 * power))));
    let (digits, unit) = unit.unwrap_or((&text, 1));
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    let count = usize::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    count.and_then(|count| count.checked_mul(unit)).ok_or("expected a size, such as 512m or 2g".into())
}

/// Zero asks for the default.
fn stack_size(bytes: usize) -> Checked<usize> {
    Some(bytes)
        .filter(|&bytes| bytes == 0 || (128 << 10..=1 << 30).contains(&bytes))
        .ok_or("a stack has 128k to 1g".into())
}

fn property(options: &mut Options, name: &str, value: &str) -> Checked {
    options.properties.push((name.into(), value.into()));
    Ok(())
}

/// The library reads a repeatable option from properties that are numbered from 0.
fn numbered(options: &mut Options, prefix: &str, value: &str) -> Checked {
    let count = options.properties.iter().filter(|(name, _)| name.starts_with(prefix)).count();
    property(options, &format!("{prefix}{count}"), value)
}

fn unsafe_memory_access(options: &mut Options, value: &str) -> Checked {
    match value {
        "allow" | "warn" | "debug" | "deny" => property(options, "sun.misc.unsafe.memory.access", value),
        _ => Err("expected allow, warn, debug or deny".into()),
    }
}

fn assertions(options: &mut Options, target: &str, enabled: bool) -> Checked {
    match target.strip_suffix("...") {
        Some(package) => options.assertions.packages.push((package.into(), enabled)),
        None if target.is_empty() => options.assertions.user = enabled,
        None => options.assertions.classes.push((target.into(), enabled)),
    }
    Ok(())
}

/// The ending keeps a slip of the hand from overwriting another kind of file. `%p` stands for the process's id.
fn report_file(name: &str) -> Checked<std::path::PathBuf> {
    let is_page = [".html", ".htm"].iter().any(|ending| name.to_ascii_lowercase().ends_with(ending));
    is_page
        .then(|| name.replace("%p", &std::process::id().to_string()).into())
        .ok_or("expected a name that ends in .html".into())
}

fn trace(options: &mut Options, target: &str) -> Checked {
    let parts = target.rsplit_once('.').filter(|(class, method)| !class.is_empty() && !method.is_empty());
    let (class, method) = parts.ok_or("expected a class and a method, as in com.example.Main.run")?;
    options.trace.push((class.replace('/', "."), method.into()));
    Ok(())
}

fn collector(options: &mut Options, name: &str) -> Checked {
    let kind = CollectorKind::ALL.into_iter().find(|kind| kind.name() == name);
    options.heap.collector = kind.ok_or("expected generational, copying, mark-compact or mark-sweep")?;
    built_in(options.heap.collector.is_built_in(), "gc", name)
}

fn layout(options: &mut Options, name: &str) -> Checked {
    let row = parts::LAYOUTS.into_iter().find(|(kind, _)| kind.name() == name);
    let (kind, is_built_in) = row.ok_or("expected direct or handle")?;
    options.heap.layout = kind;
    built_in(is_built_in, "layout", name)
}

fn built_in(is_built_in: bool, family: &str, name: &str) -> Checked {
    if is_built_in {
        Ok(())
    } else {
        Err(format!("this build does not have it. Build with the feature {family}-{name}"))
    }
}
