//! `rjvm`: arguments in, exit status out. This is the only place that ends the process.

mod class_path;
mod command;
mod crash;
mod error;
mod home;
mod jar;
mod words;

use std::io::{self, Write};
use std::{env, fmt, process};

use embed::{Builder, Jdk, Jvm, Stream};

use crate::command::{Action, Command};
use crate::error::Error;

/// Writes to a standard stream. A reader that has gone away is no error of ours.
fn print(stream: Stream, text: impl fmt::Display) {
    let text = text.to_string();
    let _ = match stream {
        Stream::Output => io::stdout().write_all(text.as_bytes()),
        Stream::Error => io::stderr().write_all(text.as_bytes()),
    };
}

/// Does the part of the command that needs a VM, on its main thread. Returns the exit status.
fn in_vm(jvm: &Jvm, command: &Command) -> Result<i32, embed::Error> {
    if command.print_flags {
        print(Stream::Output, jvm.flags());
    }
    if let Some(option) = &command.show_settings {
        jvm.show_settings(option)?;
    }
    if let Some(stream) = command.show_version {
        jvm.show_version(stream)?;
    }
    match &command.action {
        Some(Action::Run { .. }) if command.dry_run => jvm.load_main()?,
        Some(Action::Run { .. }) => return jvm.run_main(),
        Some(Action::Version(stream)) => jvm.show_version(*stream)?,
        Some(Action::FullVersion(stream)) => {
            let version: String = jvm.class("java.lang.System")?.call("getProperty", ("java.runtime.version",))?;
            match stream {
                Stream::Output => print(*stream, format_args!("openjdk {version}\n")),
                Stream::Error => print(*stream, format_args!("openjdk full version \"{version}\"\n")),
            }
        }
        Some(Action::ListModules) => jvm.list_modules()?,
        Some(Action::DescribeModule(name)) => jvm.describe_module(&name.to_string_lossy())?,
        Some(Action::PrintLayout(name)) => print(Stream::Output, jvm.layout_of(&name.to_string_lossy())?),
        // The library validates the modules while it boots, and fails if they conflict.
        Some(Action::ValidateModules) => {}
        _ => return Ok(usage()),
    }
    Ok(0)
}

fn usage() -> i32 {
    print(Stream::Error, include_str!("help.txt"));
    1
}

fn run() -> Result<i32, Error> {
    let arguments = env::args_os().skip(1).collect();
    let (own_home, tool) = home::of_this_program().unzip();
    let command = match tool.flatten() {
        Some(tool) => Command::parse(tool.command_line(arguments), false)?,
        None => Command::parse(arguments, true)?,
    };
    let jdk = || command.java_home.as_ref().or(own_home.as_ref()).map_or_else(Jdk::find, Jdk::at);
    let mut builder = Builder::new().options(&command.vm_options);
    match &command.action {
        Some(Action::Help(stream)) => print(*stream, include_str!("help.txt")),
        Some(Action::ExtraHelp(stream)) => print(*stream, include_str!("help-extra.txt")),
        Some(Action::MakeHome(folder)) => {
            home::make(folder, &jdk()?)?;
            print(Stream::Output, format_args!("Made {0}. To use it, set JAVA_HOME to it.\n", folder.display()));
        }
        action => {
            if let Some(Action::Run { main, arguments }) = action {
                builder = builder.main(main.clone(), arguments);
            }
            if action.is_none() && !command.print_flags && command.show_settings.is_none() {
                builder.check_options()?;
                if command.vm_options.iter().any(|option| option == "--cache=clear") {
                    embed::clear_cache();
                    return Ok(0);
                }
                return Ok(usage());
            }
            crash::install();
            let work = |jvm: &Jvm| in_vm(jvm, &command).unwrap_or_else(|error| complain(error.into()));
            match builder.jdk(jdk()?).run(work, process::exit)? {}
        }
    }
    Ok(0)
}

/// Reports an error in `java`'s words, and returns the exit status for it.
fn complain(error: Error) -> i32 {
    let message = match error {
        Error::Vm(embed::Error::Option(error)) => {
            format!("{}\nError: Could not create the Java Virtual Machine.\n", error.suggesting(command::NAMES))
        }
        Error::Vm(embed::Error::Boot(cause)) => format!("Error occurred during initialization of VM\n{cause}\n"),
        Error::Vm(embed::Error::Exception(exception)) => format!("Error: {}", exception.stack_trace),
        error => format!("Error: {error}\n"),
    };
    print(Stream::Error, message);
    1
}

fn main() {
    process::exit(run().unwrap_or_else(complain))
}
