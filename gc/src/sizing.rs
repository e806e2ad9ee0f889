//! How far a space may grow before its next full collection.
//!
//! The room above the live data is chosen so that full collections take a set share of the time, within bounds that
//! are multiples of the live data. So a program that allocates little stays close to its live size.

use std::time::Instant;

use crate::{Cause, MB};

/// The time in full collections that is aimed at, as a share of the time between them.
const TARGET_SHARE: f64 = 0.04;

pub(crate) struct Sizing {
    initial: usize,
    least_room: usize,
    room: usize,
    live: usize,
    last_end: Instant,
}

impl Sizing {
    /// The space is never collected below `initial` bytes, and at first has `first_room`.
    pub(crate) fn new(initial: usize, first_room: usize) -> Sizing {
        Sizing { initial, least_room: first_room / 2, room: first_room, live: 0, last_end: Instant::now() }
    }

    /// The live bytes at the last full collection.
    pub(crate) fn live(&self) -> usize {
        self.live
    }

    /// The size at which the next full collection is due.
    pub(crate) fn threshold(&self) -> usize {
        self.initial.max(self.live + self.room)
    }

    /// Takes in a full collection that began at `start` and shrank the space from `before` to `live` bytes.
    pub(crate) fn collected(&mut self, cause: Cause, start: Instant, before: usize, live: usize) {
        let now = Instant::now();
        let share = (now - start).as_secs_f64() / (start - self.last_end).as_secs_f64().max(1e-6);
        self.last_end = now;
        self.resize(cause, share, before, live);
    }

    fn resize(&mut self, cause: Cause, share: f64, before: usize, live: usize) {
        let (least, most) = (self.least_room.max(live / 4), 3 * live + 32 * MB);
        let growth = before.saturating_sub(self.live);
        let wanted = if cause.shrinks() {
            self.room.min(live)
        } else if before.saturating_sub(live) < growth / 8 {
            // The program is building up its data, and collecting again soon would find as little.
            most
        } else {
            ((growth as f64 * share / TARGET_SHARE) as usize).min(live + 32 * MB).midpoint(self.room)
        };
        self.room = wanted.clamp(least, most);
        self.live = live;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(share: f64) -> usize {
        let mut sizing = Sizing::new(0, 8 * MB);
        sizing.resize(Cause::Allocation { bytes: 0 }, share, 100 * MB, 100 * MB);
        for _ in 0..40 {
            sizing.resize(Cause::Allocation { bytes: 0 }, share, sizing.threshold(), 100 * MB);
        }
        sizing.threshold().div_ceil(MB)
    }

    #[test]
    fn room_follows_the_share_of_time_spent_collecting() {
        assert_eq!(settled(0.001), 125);
        assert!((232..=233).contains(&settled(0.5)));
    }

    #[test]
    fn room_shrinks_with_the_live_data() {
        let mut sizing = Sizing::new(0, 8 * MB);
        sizing.resize(Cause::Allocation { bytes: 0 }, 0.5, 500 * MB, 500 * MB);
        sizing.resize(Cause::Explicit, 0.5, 600 * MB, MB);
        assert_eq!(sizing.threshold(), 5 * MB);
    }
}
