//! The release archive. Its man page and shell completions are made from the launcher's help texts.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{process, workspace};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The launcher's two help texts, one after the other.
fn help() -> Result<String> {
    let read = |name| fs::read_to_string(workspace::root().join("rjvm-cli/src").join(name));
    Ok(read("help.txt")? + "\n" + &read("help-extra.txt")?)
}

/// The spellings and the description in a line of help that describes an option.
fn option(line: &str) -> Option<(&str, &str)> {
    let (spellings, description) =
        line.strip_prefix("  ").filter(|rest| rest.starts_with(['-', '@']))?.split_once("  ")?;
    Some((spellings, description.trim_start()))
}

/// What a user can type of each option, up to its value, with its description.
fn names(help: &str) -> Vec<(&str, &str)> {
    let options = help.lines().filter_map(option);
    let names = options.flat_map(|(spellings, description)| {
        let words = spellings.split([' ', ',', '|']).filter(|word| word.starts_with('-'));
        words.filter_map(move |word| Some((word.split(['<', '[']).next()?, description)))
    });
    names.collect()
}

fn man_page(help: &str) -> String {
    let escape = |text: &str| format!("\\&{}", text.replace('\\', "\\e").replace('-', "\\-"));
    let mut page =
        format!(".TH RJVM 1 \"\" \"rjvm {VERSION}\"\n.SH NAME\nrjvm \\- a Java virtual machine\n.SH SYNOPSIS\n.nf\n");
    let mut lines = help.lines();
    for usage in lines.by_ref().take_while(|line| !line.is_empty()) {
        page += &format!("{}\n", escape(usage.trim_start_matches("Usage:").trim()));
    }
    page += ".fi\n.SH DESCRIPTION\n";
    for line in lines {
        page += &match (option(line), line.strip_suffix(':')) {
            (Some((spellings, description)), _) => {
                format!(".TP\n\\fB{}\\fR\n{}\n", escape(spellings), escape(description))
            }
            (None, Some(heading)) => format!(".SS {heading}\n"),
            _ if line.is_empty() => ".PP\n".into(),
            _ => format!("{}\n", escape(line)),
        };
    }
    page
}

/// Each shell's file, with where it goes under `share`. All three fall back on file names.
fn completions(help: &str) -> [(&'static str, String); 3] {
    let words = names(help).iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
    let bash = format!(
        "_rjvm() {{\n    [[ $2 == -* ]] && mapfile -t COMPREPLY < <(compgen -W '{words}' -- \"$2\")\n    \
         [[ ${{COMPREPLY[0]}} == *[=:] ]] && compopt -o nospace\n}}\ncomplete -o default -F _rjvm rjvm\n"
    );
    let zsh = format!("#compdef rjvm\nif [[ $PREFIX == -* ]]; then compadd -S '' -- {words}; else _files; fi\n");
    let fish = names(help).into_iter().map(|(name, description)| {
        let description = description.replace('\'', "\\'");
        format!("complete -c rjvm -n 'string match -q -- \"-*\" (commandline -ct)' -a '{name}' -d '{description}'\n")
    });
    [
        ("bash-completion/completions/rjvm", bash),
        ("zsh/site-functions/_rjvm", zsh),
        ("fish/vendor_completions.d/rjvm.fish", fish.collect()),
    ]
}

/// Packs `rjvm`, the `rjvm-class` beside it and the manual into `target/dist`.
pub fn run(rjvm: &Path) -> Result<()> {
    let (dist, name) = (workspace::target().join("dist"), format!("rjvm-{VERSION}-x86_64-linux"));
    let staging = tempfile::tempdir()?;
    let (bin, share) = (staging.path().join(&name).join("bin"), staging.path().join(&name).join("share"));
    for folder in [&dist, &bin, &share.join("doc/rjvm")] {
        fs::create_dir_all(folder)?;
    }
    let help = &help()?;
    for (place, text) in completions(help).into_iter().chain([("man/man1/rjvm.1", man_page(help))]) {
        fs::create_dir_all(share.join(place).with_file_name(""))?;
        fs::write(share.join(place), text)?;
    }
    for (program, name) in [(rjvm, "rjvm"), (&rjvm.with_file_name("rjvm-class"), "rjvm-class")] {
        fs::copy(program, bin.join(name)).with_context(|| format!("cannot copy {}", program.display()))?;
    }
    let manual = ["README.md", "CHANGELOG.md", "LICENSE-MIT", "LICENSE-APACHE", "docs", "examples"];
    process::check(
        Command::new("cp").current_dir(workspace::root()).arg("-r").args(manual).arg(share.join("doc/rjvm")),
    )?;
    let archive = dist.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--owner=0", "--group=0", "--sort=name", "-czf"]).arg(&archive).arg("-C").arg(staging.path()).arg(name);
    process::check(&mut tar)?;
    println!("{}", archive.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_of_the_help_is_read() {
        let help = &help().unwrap();
        let mut lines = help.lines();
        assert_eq!(lines.find(|line| line.starts_with("  -") && option(line).is_none()), None);
        let names: Vec<&str> = names(help).into_iter().map(|(name, _)| name).collect();
        for name in ["-cp", "--class-path", "-Xmx", "-da", "--gc=", "-XshowSettings", "--add-exports"] {
            assert!(names.contains(&name), "{name}");
        }
    }
}
