//! Shares a list of jobs among the processors, with a progress bar on a terminal.

use std::io::{self, IsTerminal, Write};
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

const BAR_WIDTH: usize = 30;
const REDRAW: Duration = Duration::from_millis(50);

/// Draws the bar in place of the last one, or with `None` rubs it out. A failure is not worth reporting.
fn draw(progress: Option<(&str, usize, usize)>) {
    let bar = progress.map(|(label, done, total)| {
        format!("{label} [{:<BAR_WIDTH$}] {done}/{total}", "=".repeat(BAR_WIDTH * done / total.max(1)))
    });
    let _ = write!(io::stderr(), "\r{}\x1b[K", bar.unwrap_or_default());
}

/// Applies a worker to each item, and returns the results in order. Each thread gets its own from `make_worker`.
pub fn map<'i, T: Sync, R: Send, W: FnMut(&'i T) -> R>(
    label: &str,
    items: &'i [T],
    make_worker: impl Fn() -> W + Sync,
) -> Vec<R> {
    let (next, (sender, receiver)) = (AtomicUsize::new(0), mpsc::channel());
    let has_bar = io::stderr().is_terminal();
    let mut results = Vec::with_capacity(items.len());
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get).min(items.len()) {
            let (sender, next, make_worker) = (sender.clone(), &next, &make_worker);
            scope.spawn(move || {
                let mut worker = make_worker();
                let positions = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                let done = positions.map_while(|position| Some((position, worker(items.get(position)?))));
                sender.send(done.collect::<Vec<_>>())
            });
        }
        drop(sender);
        loop {
            if has_bar {
                draw(Some((label, next.load(Relaxed).min(items.len()), items.len())));
            }
            match receiver.recv_timeout(REDRAW) {
                Ok(done) => results.extend(done),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
    });
    if has_bar {
        draw(None);
    }
    results.sort_by_key(|&(position, _)| position);
    results.into_iter().map(|(_, result)| result).collect()
}
