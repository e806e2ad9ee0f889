//! Fills in the page's template, which escapes every value but the charts.

use std::time::Duration;
use std::{fmt, io};

use askama::Template;
use runtime::vm;

use crate::Records;
use crate::chart::{self, Chart};
use crate::snapshot::Snapshot;
use crate::tree::Bar;

#[derive(Clone, Copy, Default)]
pub struct Bytes(pub u64);

#[derive(Clone, Copy, Default)]
pub struct Count(pub u64);

#[derive(Clone, Copy, Default)]
pub struct Time(pub Duration);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() / 10).min(4);
        let value = self.0 as f64 / (1_u64 << (10 * power)) as f64;
        let decimals = usize::from(power > 0 && value < 100.0);
        write!(f, "{value:.decimals$} {}", ["B", "KB", "MB", "GB", "TB"][power as usize])
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 < 1000 { write!(f, "{}", self.0) } else { write!(f, "{},{:03}", Count(self.0 / 1000), self.0 % 1000) }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_secs_f64() {
            seconds @ 1.0.. => write!(f, "{seconds:.2} s"),
            seconds => write!(f, "{:.1} ms", seconds * 1e3),
        }
    }
}

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    program: &'a str,
    configuration: String,
    snapshot: &'a Snapshot,
    records: &'a Records,
    spaces: Chart,
    pauses: Chart,
    flames: Vec<Bar>,
}

/// How many rows of bars a flame graph has.
fn rows(bars: &[Bar]) -> usize {
    bars.iter().map(|bar| bar.depth + 1).max().unwrap_or(0)
}

pub fn render(snapshot: &Snapshot, records: &Records) -> io::Result<String> {
    let vm = vm();
    let command = vm.options.properties.iter().rfind(|(name, _)| name == "sun.java.command");
    // A program's arguments may be secret. The source launcher's first is the file.
    let mut words = command.map_or("", |(_, command)| command).split(' ');
    let program = words
        .find(|word| !word.starts_with("jdk.compiler/com.sun.tools.javac.launcher."))
        .filter(|word| !word.is_empty());
    let page = Page {
        program: program.unwrap_or("Embedded VM"),
        configuration: format!(
            "JDK {}, {} collector, {} layout",
            vm.jdk.release,
            vm.heap.collector().name(),
            vm.layout.name()
        ),
        snapshot,
        records,
        spaces: chart::spaces(&records.timeline)?,
        pauses: chart::pauses(&records.timeline)?,
        flames: records.profile.bars(),
    };
    page.render().map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!(
            [0, 1023, 1536, 200 << 20].map(|bytes| Bytes(bytes).to_string()),
            ["0 B", "1023 B", "1.5 KB", "200 MB"]
        );
        assert_eq!([7, 1000, 12_003_045].map(|count| Count(count).to_string()), ["7", "1,000", "12,003,045"]);
    }
}
