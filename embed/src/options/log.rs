//! The syntax of `-Xlog:[selections][:[output][:[decorators][:output-options]]]`.
//!
//! Tags are not checked against HotSpot's list: one that rjvm has no messages for selects nothing.

use runtime::Options;
use runtime::log::{Decorator, Output, Selector, Target};

use super::Checked;
use super::table::{number, size};

const DECORATORS: &[(&str, &str, Decorator)] = &[
    ("time", "t", Decorator::Time),
    ("utctime", "utc", Decorator::UtcTime),
    ("uptime", "u", Decorator::Uptime),
    ("timemillis", "tm", Decorator::TimeMillis),
    ("uptimemillis", "um", Decorator::UptimeMillis),
    ("timenanos", "tn", Decorator::TimeNanos),
    ("uptimenanos", "un", Decorator::UptimeNanos),
    ("hostname", "hn", Decorator::HostName),
    ("pid", "p", Decorator::Pid),
    ("tid", "ti", Decorator::Tid),
    ("level", "l", Decorator::Level),
    ("tags", "tg", Decorator::Tags),
];

fn selector(text: &str) -> Checked<Selector> {
    let text = text.to_ascii_lowercase();
    let (tags, level) = text.split_once('=').unwrap_or((&text, "info"));
    let is_on = match level {
        "trace" | "debug" | "info" => true,
        "warning" | "error" | "off" => false,
        _ => return Err(format!("'{level}' is not a level: use off, error, warning, info, debug or trace")),
    };
    let is_wildcard = tags.ends_with('*') || tags == "all";
    let tags = tags.trim_end_matches('*').split('+').filter(|&tag| tag != "all").map(str::to_owned).collect();
    Ok(Selector { tags, is_wildcard, is_on })
}

fn decorator(name: &str) -> Checked<Decorator> {
    let row = DECORATORS.iter().find(|(long, short, _)| [long, short].iter().any(|it| it.eq_ignore_ascii_case(name)));
    row.map(|row| row.2).ok_or_else(|| format!("'{name}' is not a decorator"))
}

fn output_for(options: &mut Options, target: Target) -> &mut Output {
    let index = options.log.iter().position(|output| output.target == target).unwrap_or_else(|| {
        options.log.push(Output::new(target));
        options.log.len() - 1
    });
    &mut options.log[index]
}

/// Applies what follows `-Xlog:`.
pub(super) fn configure(options: &mut Options, text: &str) -> Checked {
    match text {
        "disable" => options.log.clear(),
        "help" => {
            return Err("rjvm logs the tags gc, gc+cpu, gc+heap, gc+metaspace, class+load and class+unload".into());
        }
        _ if text == "async" || text.starts_with("async:") => {}
        _ => return configure_output(options, text),
    }
    Ok(())
}

fn configure_output(options: &mut Options, text: &str) -> Checked {
    let mut is_quoted = false;
    let mut parts = text.split(|character| {
        is_quoted ^= character == '"';
        character == ':' && !is_quoted
    });
    let [selections, target, decorators, settings] = [(); 4].map(|()| parts.next().unwrap_or_default());
    let target = match target {
        "" | "stdout" | "#0" => Target::Stdout,
        "stderr" | "#1" => Target::Stderr,
        _ => Target::File(target.strip_prefix("file=").unwrap_or(target).trim_matches('"').to_owned()),
    };
    let output = output_for(options, target);
    for text in if selections.is_empty() { "all" } else { selections }.split(',') {
        output.selectors.push(selector(text)?);
    }
    if !decorators.is_empty() {
        output.decorators = decorators.split(',').filter(|&it| it != "none").map(decorator).collect::<Checked<_>>()?;
        output.decorators.sort();
    }
    for setting in settings.split(',').filter(|setting| !setting.is_empty()) {
        match setting.split_once('=') {
            Some(("filecount", count)) => output.file_count = number::<u32>(count)?.min(1000),
            Some(("filesize", bytes)) => output.file_size = size(bytes)?,
            Some(("foldmultilines", _)) => {}
            _ => return Err(format!("'{setting}' is not an output option: use filecount= or filesize=")),
        }
    }
    Ok(())
}

/// Applies one selection, as options older than `-Xlog` do.
pub(super) fn on_standard_output(options: &mut Options, selection: &str) {
    output_for(options, Target::Stdout).selectors.extend(selector(selection));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outputs(settings: &[&str]) -> Checked<Vec<Output>> {
        let mut options = Options::default();
        settings.iter().try_for_each(|text| configure(&mut options, text))?;
        Ok(options.log)
    }

    #[test]
    fn the_last_selection_that_matches_decides() {
        let [output] = &outputs(&["gc*", "heap+gc=off,class+unload=debug"]).unwrap()[..] else { panic!("one output") };
        let taken = ["gc", "gc,metaspace", "gc,heap", "class,unload", "class,load"].map(|tags| output.takes(tags));
        assert_eq!(taken, [true, true, false, true, false]);
        assert!(!outputs(&["gc"]).unwrap()[0].takes("gc,heap"));
        assert!(outputs(&["gc", "disable"]).unwrap().is_empty());
    }

    #[test]
    fn a_file_has_its_own_settings() {
        let output = outputs(&[r#"gc:file="a:b.log":tags,t:filecount=2,filesize=1m"#]).unwrap().remove(0);
        assert_eq!(output.target, Target::File("a:b.log".into()));
        assert_eq!(output.decorators, [Decorator::Time, Decorator::Tags]);
        assert_eq!((output.file_count, output.file_size), (2, 1 << 20));
    }

    #[test]
    fn mistakes_are_named() {
        for (text, word) in [("gc=loud", "loud"), ("gc::clock", "clock"), ("gc:x.log::files=2", "files=2")] {
            assert!(outputs(&[text]).unwrap_err().contains(word));
        }
    }
}
