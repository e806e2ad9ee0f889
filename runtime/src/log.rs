//! `-Xlog`: messages that are chosen by their tags, and written in HotSpot's line format.
//!
//! Every message is at the level `info`.

use std::fmt::{self, Write as _};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;

/// Where messages go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
    /// A file. In its name, `%p` stands for the process id and `%t` for the time of start-up.
    File(String),
}

/// Turns messages on or off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    /// The tags that a message must have.
    pub tags: Vec<String>,
    /// Whether it may have others too.
    pub is_wildcard: bool,
    /// Whether such messages are written.
    pub is_on: bool,
}

/// What can stand in brackets before a message, in the order in which it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is named as in -Xlog")]
pub enum Decorator {
    Time,
    UtcTime,
    Uptime,
    TimeMillis,
    UptimeMillis,
    TimeNanos,
    UptimeNanos,
    HostName,
    Pid,
    Tid,
    Level,
    Tags,
}

/// The settings of one target.
#[derive(Clone, Debug)]
pub struct Output {
    /// Where its messages go.
    pub target: Target,
    /// The last one that matches a message decides.
    pub selectors: Vec<Selector>,
    /// What precedes each message, in order.
    pub decorators: Vec<Decorator>,
    /// How many older files are kept. With none, a file is overwritten and then grows without limit.
    pub file_count: u32,
    /// The bytes at which a file is set aside and a new one begun, or zero for no limit.
    pub file_size: usize,
}

impl Output {
    /// A target with no messages turned on, and HotSpot's defaults.
    pub fn new(target: Target) -> Output {
        let decorators = vec![Decorator::Uptime, Decorator::Level, Decorator::Tags];
        Output { target, selectors: Vec::new(), decorators, file_count: 5, file_size: 20 << 20 }
    }

    /// Whether it takes messages with these comma-separated tags.
    pub fn takes(&self, tags: &str) -> bool {
        let matches = |selector: &&Selector| {
            selector.tags.iter().all(|wanted| tags.split(',').any(|tag| tag == wanted))
                && (selector.is_wildcard || selector.tags.len() == tags.split(',').count())
        };
        self.selectors.iter().rfind(matches).is_some_and(|selector| selector.is_on)
    }
}

/// A log file that could not be opened.
#[derive(Debug, thiserror::Error)]
#[error("Error opening log file '{}': {source}", .path.display())]
pub struct LogError {
    path: PathBuf,
    source: io::Error,
}

struct LogFile {
    path: PathBuf,
    file: File,
    written: usize,
}

impl LogFile {
    /// Starts a file. What was there takes the place of the oldest of the `kept` numbered ones.
    fn begin(path: PathBuf, kept: u32) -> Result<LogFile, LogError> {
        let numbered = (0..kept).map(|number| path.with_added_extension(number.to_string()));
        let oldest = numbered.min_by_key(|older| fs::metadata(older).and_then(|file| file.modified()).ok());
        let set_aside = oldest.filter(|_| path.is_file()).map_or(Ok(()), |oldest| fs::rename(&path, oldest));
        match set_aside.and_then(|()| File::create(&path)) {
            Ok(file) => Ok(LogFile { path, file, written: 0 }),
            Err(source) => Err(LogError { path, source }),
        }
    }

    fn write(&mut self, line: &str, output: &Output) -> io::Result<()> {
        if output.file_count > 0 && (1..=self.written).contains(&output.file_size) && self.path.is_file() {
            *self = LogFile::begin(self.path.clone(), output.file_count).map_err(|error| error.source)?;
        }
        self.written += line.len();
        self.file.write_all(line.as_bytes())
    }
}

/// The open targets of a VM.
pub struct Log {
    outputs: Mutex<Vec<(Output, Option<LogFile>)>>,
    started: Instant,
}

/// The present time by `strftime`, after `%L` is replaced with its milliseconds.
fn format_time(format: &str, is_local: bool) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let format = format.replace("%L", &format!("{:03}", now.subsec_millis())) + "\0";
    let mut text = [0_u8; 64];
    // SAFETY: zeros are a valid `tm`, the format ends with a NUL, and `strftime` keeps to the size that it is given.
    let length = unsafe {
        let mut parts = std::mem::zeroed();
        (if is_local { libc::localtime_r } else { libc::gmtime_r })(&(now.as_secs() as libc::time_t), &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr().cast(), &parts)
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}

impl Log {
    pub(crate) fn open(outputs: &[Output], started: Instant) -> Result<Log, LogError> {
        let open = |output: &Output| {
            let Target::File(name) = &output.target else { return Ok((output.clone(), None)) };
            let name = name.replace("%p", &std::process::id().to_string());
            let name = name.replace("%t", &format_time("%Y-%m-%d_%H-%M-%S", true));
            Ok((output.clone(), Some(LogFile::begin(name.into(), output.file_count)?)))
        };
        Ok(Log { outputs: Mutex::new(outputs.iter().map(open).collect::<Result<_, _>>()?), started })
    }

    /// Whether any target takes messages with these comma-separated tags.
    pub fn is_on(&self, tags: &str) -> bool {
        self.outputs.lock().iter().any(|(output, _)| output.takes(tags))
    }

    /// Turns the messages with exactly these comma-separated tags on or off, on standard output.
    pub fn set_verbose(&self, tags: &str, is_on: bool) {
        let outputs = &mut *self.outputs.lock();
        let index = outputs.iter().position(|(output, _)| output.target == Target::Stdout).unwrap_or(outputs.len());
        if index == outputs.len() {
            outputs.push((Output::new(Target::Stdout), None));
        }
        let selector = Selector { tags: tags.split(',').map(str::to_owned).collect(), is_wildcard: false, is_on };
        let selectors = &mut outputs[index].0.selectors;
        selectors.retain(|older| older.is_wildcard || older.tags != selector.tags);
        selectors.push(selector);
    }

    /// Writes a message with these comma-separated tags to each target that takes it.
    pub fn info(&self, tags: &str, message: fmt::Arguments<'_>) {
        for (output, file) in self.outputs.lock().iter_mut().filter(|(output, _)| output.takes(tags)) {
            let mut line: String =
                output.decorators.iter().map(|&it| format!("[{}]", self.decorate(it, tags))).collect();
            let _ = writeln!(line, "{}{message}", if output.decorators.is_empty() { "" } else { " " });
            // A log that cannot be written must not stop the program.
            let _ = match (file, &output.target) {
                (Some(file), _) => file.write(&line, output),
                (None, Target::Stderr) => io::stderr().write_all(line.as_bytes()),
                (None, _) => io::stdout().write_all(line.as_bytes()),
            };
        }
    }

    fn decorate(&self, decorator: Decorator, tags: &str) -> String {
        let (uptime, time) = (self.started.elapsed(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        match decorator {
            Decorator::Time | Decorator::UtcTime => format_time("%Y-%m-%dT%H:%M:%S.%L%z", decorator == Decorator::Time),
            Decorator::Uptime => format!("{:.3}s", uptime.as_secs_f64()),
            Decorator::TimeMillis => format!("{}ms", time.as_millis()),
            Decorator::UptimeMillis => format!("{}ms", uptime.as_millis()),
            Decorator::TimeNanos => format!("{}ns", time.as_nanos()),
            Decorator::UptimeNanos => format!("{}ns", uptime.as_nanos()),
            Decorator::HostName => fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into(),
            Decorator::Pid => std::process::id().to_string(),
            // SAFETY: `gettid` has no preconditions.
            Decorator::Tid => unsafe { libc::gettid() }.to_string(),
            Decorator::Level => "info".into(),
            Decorator::Tags => tags.into(),
        }
    }
}
