//! What can be wrong with a command line.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not open `{}': {source}", .path.display())]
    ArgumentFile { path: PathBuf, source: io::Error },
    #[error("the argument file `{}' has NUL bytes. If it is UTF-16, save it as UTF-8", .0.display())]
    NotText(PathBuf),
    #[error("Unmatched quote in environment variable {0}")]
    UnmatchedQuote(&'static str),
    #[error("Cannot specify a main class, or an option that ends the launcher, in environment variable {0}")]
    NotAllowedInVariable(&'static str),
    #[error("{option} requires {what}")]
    MissingValue { option: String, what: &'static str },
    #[error("option {0} is not allowed with --source")]
    NotWithSource(&'static str),
    #[error("Unable to access jarfile {}", .0.display())]
    NoJar(PathBuf),
    #[error("Unable to access jarfile {}: {source}", .path.display())]
    UnreadableJar { path: PathBuf, source: io::Error },
    #[error("Invalid or corrupt jarfile {}\nIt is cut off, or is not a zip file.", .0.display())]
    NotZip(PathBuf),
    #[error("{} is not empty. --make-home needs a new or empty folder", .0.display())]
    HomeNotEmpty(PathBuf),
    #[error("could not make {}: {source}", .path.display())]
    Home { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Vm(#[from] embed::Error),
}
