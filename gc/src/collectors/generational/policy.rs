//! The young generation's decisions: how large eden is, when survivors are promoted, and when eden is bypassed.

use std::time::{Duration, Instant};

use crate::trace::evacuate::Copied;
use crate::{KB, MB};

/// Eden starts small, which is all that a short or quiet program ever touches.
const SMALLEST_EDEN: usize = 4 * MB;
/// Up to about the size of a last-level cache, eden grows as soon as collections show in the program's time.
const CACHED_EDEN: usize = 32 * MB;
/// The shares of time in young collections above which eden grows up to that size, above which it grows further, and
/// below which it shrinks.
const GROW_SHARE: f64 = 0.015;
const GROW_FURTHER_SHARE: f64 = 0.12;
const SHRINK_SHARE: f64 = 0.002;
/// How much of the record of pauses is kept at each collection.
const MEMORY: f64 = 0.9;
/// Eden grows by a byte at most for each so many that were allocated, and for each so many that are old. So a short
/// program with little data stays small.
const ALLOCATED_PER_BYTE: usize = 32;
const TENURED_PER_BYTE: usize = 8;
/// The collections that an object waits in the survivor spaces, if waiting is seen to let objects die.
const TENURING_AGE: u32 = 3;
/// When it is not, survivors are promoted at once for this many collections before waiting is tried again.
const EAGER_COLLECTIONS: u32 = 12;

pub(super) struct YoungPolicy {
    eden: usize,
    least: usize,
    most: usize,
    /// The bytes that have passed through eden.
    allocated: usize,
    /// Recent pauses and the time between them, in seconds. Older ones count for less and less.
    paused: f64,
    running: f64,
    last_end: Instant,
    /// The newborn bytes that the last collection left in a survivor space.
    waiting: usize,
    /// Whether many objects died in the survivor spaces, when that was last tried.
    waiting_helps: bool,
    eager: u32,
    /// The bytes to allocate straight into the old space next, or zero.
    bypass: usize,
    /// The last bypass, while the program is still building up data.
    last_bypass: usize,
}

impl YoungPolicy {
    /// A policy for an eden of at most `most` bytes, or exactly that many if `fixed`.
    pub(super) fn new(most: usize, fixed: bool, initial_heap: usize) -> YoungPolicy {
        let least = if fixed { most } else { SMALLEST_EDEN.max(initial_heap / 4).min(most) };
        YoungPolicy {
            eden: least,
            least,
            most,
            allocated: 0,
            paused: 0.0,
            running: 0.0,
            last_end: Instant::now(),
            waiting: 0,
            waiting_helps: true,
            eager: 0,
            bypass: 0,
            last_bypass: 0,
        }
    }

    pub(super) fn eden(&self) -> usize {
        self.eden
    }

    pub(super) fn tenuring_age(&self) -> u32 {
        if self.eager > 0 { 0 } else { TENURING_AGE }
    }

    /// The bytes that should go straight into the old space before eden is used again, or zero.
    pub(super) fn bypass(&self) -> usize {
        self.bypass
    }

    /// Takes in a collection that copied nothing, because it was a full one or ended a bypass.
    pub(super) fn emptied(&mut self) {
        (self.bypass, self.waiting, self.last_end) = (0, 0, Instant::now());
    }

    /// Goes back to the smallest eden.
    pub(super) fn relax(&mut self) {
        (self.eden, self.paused, self.running) = (self.least, 0.0, 0.0);
    }

    /// Takes in a young collection that began at `start`, of `allocated` new bytes beside `tenured` old ones.
    pub(super) fn collected(&mut self, start: Instant, allocated: usize, copied: Copied, tenured: usize) {
        let now = Instant::now();
        let times = (now - start, start - self.last_end);
        self.last_end = now;
        self.adapt(times, allocated, copied, tenured);
    }

    fn adapt(&mut self, (pause, between): (Duration, Duration), allocated: usize, copied: Copied, tenured: usize) {
        self.allocated += allocated;
        let promoted_all = self.eager > 0;
        let most_live = allocated >= SMALLEST_EDEN / 2 && copied.newborn > allocated / 8 * 7;
        let waiting_was_useless = self.waiting > 256 * KB && copied.second_time > self.waiting / 3 * 2;
        if self.waiting > 256 * KB {
            self.waiting_helps = !waiting_was_useless;
        }
        self.waiting = if promoted_all { 0 } else { copied.newborn };
        self.eager = match () {
            _ if waiting_was_useless => EAGER_COLLECTIONS,
            _ if most_live => self.eager.max(1),
            _ => self.eager.saturating_sub(1),
        };

        // Copying is wasted on a program that keeps all that it allocates. Each bypass is followed by a look at one
        // eden's worth, and is a small part of the old space, which bounds the garbage from a wrong guess.
        let longest = (tenured / 6).max(SMALLEST_EDEN);
        self.bypass = if most_live && promoted_all { (2 * self.last_bypass).clamp(SMALLEST_EDEN, longest) } else { 0 };
        self.last_bypass = self.bypass;
        if most_live && (promoted_all || self.eden > self.least) {
            self.eden = if self.bypass > 2 * self.eden { self.least } else { self.eden };
            return;
        }

        self.paused = self.paused * MEMORY + pause.as_secs_f64();
        self.running = self.running * MEMORY + between.as_secs_f64();
        let share = self.paused / (self.paused + self.running);
        let eden = match () {
            _ if most_live => self.eden,
            _ if share > GROW_SHARE && self.eden < CACHED_EDEN => (2 * self.eden).min(CACHED_EDEN),
            // A larger eden helps only if it gives objects time to die, and lengthens pauses if it does not.
            _ if share > GROW_FURTHER_SHARE && self.waiting_helps && self.eden < CACHED_EDEN + 2 * tenured => {
                self.eden / 2 * 3
            }
            _ if share < GROW_FURTHER_SHARE / 4.0 && self.eden > CACHED_EDEN => (self.eden / 4 * 3).max(CACHED_EDEN),
            _ if share < SHRINK_SHARE => self.eden / 4 * 3,
            _ => self.eden,
        };
        let earned = SMALLEST_EDEN + self.allocated / ALLOCATED_PER_BYTE + tenured / TENURED_PER_BYTE;
        let eden = (eden.min(earned) / KB * KB).clamp(self.least, self.most);
        // The record is restated for the new size, so that one slow spell does not count twice.
        self.paused *= self.eden as f64 / eden as f64;
        self.eden = eden;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(policy: &mut YoungPolicy, collections: usize, pause_micros: u64, survival: f64, tenured: usize) {
        for _ in 0..collections {
            let newborn = (policy.eden as f64 * survival) as usize;
            let times = (Duration::from_micros(pause_micros), Duration::from_millis(10));
            policy.adapt(times, policy.eden, Copied { newborn, second_time: 0 }, tenured);
        }
    }

    #[test]
    fn eden_grows_under_load_and_shrinks_after_it() {
        let mut policy = YoungPolicy::new(256 * MB, false, 0);
        run(&mut policy, 8, 500, 0.01, 0);
        assert!(policy.eden() < SMALLEST_EDEN / 2 * 3);
        run(&mut policy, 80, 500, 0.01, 0);
        assert_eq!(policy.eden(), CACHED_EDEN);
        run(&mut policy, 100, 1, 0.01, 0);
        assert_eq!(policy.eden(), SMALLEST_EDEN);
    }

    #[test]
    fn a_fixed_eden_stays() {
        let mut policy = YoungPolicy::new(10 * MB, true, 0);
        run(&mut policy, 20, 5000, 0.01, 0);
        assert_eq!(policy.eden(), 10 * MB);
    }

    #[test]
    fn eden_is_bypassed_only_while_everything_survives() {
        let mut policy = YoungPolicy::new(256 * MB, false, 0);
        run(&mut policy, 8, 5000, 1.0, 120 * MB);
        assert_eq!(policy.bypass(), 20 * MB);
        run(&mut policy, 1, 5000, 0.5, 120 * MB);
        assert_eq!(policy.bypass(), 0);
    }
}
