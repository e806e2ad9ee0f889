//! Running child processes: checked, measured, or several at a time.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, panic, thread};

use anyhow::{Context, Result, ensure};

/// Runs a command on our own streams, and fails unless it succeeds.
pub fn check(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Status(i32),
    Signal(i32),
    TimedOut,
}

/// What one run of a command did.
pub struct Run {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub wall: Duration,
    /// The peak resident size of the largest process, in kilobytes.
    pub memory: i64,
}

/// Runs a command in a process group of its own, which is killed if it outlasts `limit`.
pub fn measure(command: &mut Command, limit: Duration) -> Result<Run> {
    let folder = tempfile::tempdir()?;
    let (stdout, stderr) = (folder.path().join("stdout"), folder.path().join("stderr"));
    command.stdin(Stdio::null()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?).process_group(0);
    let started = Instant::now();
    let pid = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?.id() as i32;

    let (finished, watch) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        let late = watch.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
        if late {
            // SAFETY: `kill` takes no pointers, and the group is the one made above.
            unsafe { libc::kill(-pid, libc::SIGKILL) };
        }
        late
    });
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which zero is a valid value.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals. `std` has no call that also returns a child's resource usage.
    if unsafe { libc::wait4(pid, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error().into());
    }
    let wall = started.elapsed();
    drop(finished);
    let ending = if watchdog.join().unwrap_or(false) {
        Ending::TimedOut
    } else if libc::WIFSIGNALED(status) {
        Ending::Signal(libc::WTERMSIG(status))
    } else {
        Ending::Status(libc::WEXITSTATUS(status))
    };
    Ok(Run { ending, stdout: fs::read(stdout)?, stderr: fs::read(stderr)?, wall, memory: usage.ru_maxrss })
}

/// Does `work` on each item, on one thread for each processor. The results come in no particular order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker =
        || std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).map(&work).collect::<Vec<R>>();
    thread::scope(|scope| {
        let count = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, limit: Duration) -> Run {
        measure(Command::new("sh").args(["-c", script]), limit).unwrap()
    }

    #[test]
    fn reports_each_way_of_ending() {
        let long = Duration::from_secs(60);
        let run = shell("echo out; echo err >&2; exit 3", long);
        assert_eq!((run.ending, &*run.stdout, &*run.stderr), (Ending::Status(3), &b"out\n"[..], &b"err\n"[..]));
        assert_eq!(shell("kill -TERM $$", long).ending, Ending::Signal(libc::SIGTERM));
        assert_eq!(shell("sleep 60", Duration::from_millis(20)).ending, Ending::TimedOut);
    }
}
