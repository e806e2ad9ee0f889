//! Reads `java`'s VM options into the runtime's settings. The options themselves are rows of `table`.

mod log;
mod table;
mod tuning;

use std::fmt;

use runtime::Options;

use crate::parts;

/// What is wrong with a value, as a phrase.
type Checked<T = ()> = Result<T, String>;

/// How an option is written, and what it does.
enum Rule {
    /// Only its name: `-Xint`.
    Flag(fn(&mut Options)),
    /// Its name and then a value: `-Xmx` and `2g`. The name ends with the separator, if there is one.
    Value(fn(&mut Options, &str) -> Checked),
    /// `-XX:+Name` or `-XX:-Name`.
    Switch(fn(&mut Options, bool)),
    /// Anything that starts with its name is refused, for this reason.
    Refused(&'static str),
}

/// An option that is unknown, unsupported or has a bad value.
#[derive(Debug)]
pub struct OptionError {
    option: String,
    /// None if the option is unknown.
    problem: Option<String>,
    other_names: &'static [&'static str],
}

impl OptionError {
    /// Lets the message also suggest one of these options, which the caller knows and the VM does not.
    pub fn suggesting(self, other_names: &'static [&'static str]) -> OptionError {
        OptionError { other_names, ..self }
    }

    /// The known option that is nearest in spelling, if one is near.
    fn suggestion(&self) -> Option<String> {
        let typed = self.option.replacen("-XX:-", "-XX:+", 1);
        let sign = if typed.starts_with("-XX:+") { "+" } else { "" };
        let own = table::RULES.iter().map(|(name, rule)| match rule {
            Rule::Switch(_) => format!("-XX:+{name}"),
            _ => name.to_string(),
        });
        let tuning = tuning::names().map(|name| format!("-XX:{sign}{name}"));
        let stem = typed.split('=').next().unwrap_or_default().to_lowercase();
        // A size follows its option with no separator.
        let stem = stem.split(|c: char| c.is_ascii_digit() && !stem.starts_with("-xx")).next().unwrap_or_default();
        let names = own.chain(tuning).chain(self.other_names.iter().map(|name| name.to_string()));
        let distance = |name: &str| strsim::osa_distance(stem, &name.trim_end_matches(['=', ':']).to_lowercase());
        let (distance, name) = names.map(|name| (distance(&name), name)).min_by_key(|(distance, _)| *distance)?;
        (distance <= (stem.len() / 4).min(3) && name != "-D").then_some(name)
    }
}

impl fmt::Display for OptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.problem, self.option.strip_prefix("-XX:")) {
            (Some(problem), _) => return write!(f, "Invalid option {}: {problem}", self.option),
            (None, Some(name)) => write!(f, "Unrecognized VM option '{}'", name.trim_start_matches(['+', '-']))?,
            (None, None) => write!(f, "Unrecognized option: {}", self.option)?,
        }
        self.suggestion().iter().try_for_each(|name| write!(f, "\nDid you mean '{name}'?"))
    }
}

impl std::error::Error for OptionError {}

/// Applies one option. None: it is unknown.
fn apply(options: &mut Options, word: &str) -> Option<Checked> {
    let advanced = word.strip_prefix("-XX:");
    let switch = advanced.and_then(|rest| rest.strip_prefix(['+', '-']).map(|name| (name, rest.starts_with('+'))));
    for (name, rule) in table::RULES {
        match (rule, word.strip_prefix(name), switch) {
            (Rule::Flag(set), Some(""), _) => set(options),
            (Rule::Value(set), Some(value), _) => return Some(set(options, value)),
            (Rule::Switch(set), _, Some((typed, on))) if typed == *name => set(options, on),
            (Rule::Refused(reason), Some(_), _) => return Some(Err(reason.to_string())),
            _ => continue,
        }
        return Some(Ok(()));
    }
    let name = switch.map(|(name, _)| name).or_else(|| Some(advanced?.split_once('=')?.0))?;
    tuning::names().any(|known| known == name).then_some(Ok(()))
}

/// The settings that these options give, in this build.
pub fn parse(words: &[String]) -> Result<Options, OptionError> {
    // As in `java`, this covers the options before it too.
    let last_choice =
        words.iter().rfind(|word| word.ends_with("IgnoreUnrecognizedVMOptions") && word.starts_with("-XX:"));
    let ignore_unknown = last_choice.is_some_and(|word| word.starts_with("-XX:+"));
    let mut options = parts::defaults();
    for word in words {
        let error = |problem| OptionError { option: word.clone(), problem, other_names: &[] };
        match apply(&mut options, word) {
            Some(result) => result.map_err(|problem| error(Some(problem)))?,
            None if ignore_unknown => {}
            None => return Err(error(None)),
        }
        // `RuntimeMXBean.getInputArguments` leaves out what the launcher adds.
        if !["-Djava.class.path", "-Dsun.java.command", "-Dsun.java.launcher"].iter().any(|own| word.starts_with(own)) {
            options.vm_arguments.push(word.clone());
        }
    }
    Ok(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Options, String> {
        parse(&line.split(' ').map(String::from).collect::<Vec<_>>()).map_err(|error| error.to_string())
    }

    #[test]
    fn sizes_have_units_and_the_last_one_wins() {
        let options =
            read("-Xmx1G -Xms512k -Xmx2g -Xss0x40000 -XX:MaxMetaspaceSize=16m -XX:ThreadStackSize=512").unwrap();
        assert_eq!((options.heap.initial, options.heap.maximum), (Some(512 << 10), Some(2 << 30)));
        assert_eq!((options.stack_size, options.max_metaspace), (Some(512 << 10), Some(16 << 20)));
        for bad in ["-Xmx", "-Xmx12q", "-Xmx-1", "-Xmx+1g", "-Xmx1.5g", "-Xmx99999999999t", "-Xmxé", "-Xss1", "-Xss2g"]
        {
            assert!(read(bad).unwrap_err().starts_with(&format!("Invalid option {bad}: ")), "{bad}");
        }
    }

    #[test]
    fn module_options_become_numbered_properties() {
        let options = read("--add-opens=a/b=c --add-modules=x --add-opens=d/e=f").unwrap();
        let properties: Vec<String> =
            options.properties.iter().map(|(name, value)| format!("{name} {value}")).collect();
        assert_eq!(
            properties,
            ["jdk.module.addopens.0 a/b=c", "jdk.module.addmods.0 x", "jdk.module.addopens.1 d/e=f"]
        );
    }

    #[test]
    fn tuning_flags_are_accepted() {
        let kafka = "-XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35 -XX:MaxInlineLevel=15";
        assert_eq!(read(kafka).unwrap().vm_arguments.len(), 4);
    }

    #[test]
    fn a_misspelt_option_gets_a_suggestion() {
        for (typed, meant) in [
            ("-XX:+UseG1Gc", "-XX:+UseG1GC"),
            ("-XX:MaxMetaSpaceSize=1g", "-XX:MaxMetaspaceSize="),
            ("--add-open=a/b=c", "--add-opens="),
            ("-xmx2g", "-Xmx"),
        ] {
            assert!(read(typed).unwrap_err().ends_with(&format!("Did you mean '{meant}'?")), "{typed}");
        }
        assert_eq!(read("--frobnicate").unwrap_err(), "Unrecognized option: --frobnicate");
    }

    #[test]
    fn agents_are_refused_even_when_unknown_options_are_ignored() {
        assert!(read("-XX:+NoSuch -XX:+IgnoreUnrecognizedVMOptions").is_ok());
        assert!(read("-XX:+IgnoreUnrecognizedVMOptions -javaagent:a.jar").unwrap_err().contains("agents"));
    }
}
