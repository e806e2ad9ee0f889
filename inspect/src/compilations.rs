//! What the compiler made, and where its code gave up.

use std::cmp::Reverse;
use std::time::Duration;

use foldhash::HashMap;
use runtime::prelude::*;

use crate::page::{Bytes, Count, Time};
use crate::{method_name, place_name};

/// Past this many names, only the totals grow.
const MOST_NAMES: usize = 50_000;
const MOST_ROWS: usize = 25;

/// The compilations of one method, or of all.
#[derive(Clone, Copy, Default)]
pub struct Compiled {
    pub count: Count,
    /// How many of them were for a running loop.
    pub loops: Count,
    pub size: Bytes,
    pub time: Time,
}

#[derive(Default)]
pub struct Compilations {
    pub total: Compiled,
    pub exit_count: Count,
    methods: HashMap<String, Compiled>,
    /// By place and reason.
    exits: HashMap<(String, String), Count>,
}

impl Compilations {
    pub fn compiled(&mut self, method: MethodRef, is_loop: bool, bytes: usize, took: Duration) {
        let own = (self.methods.len() < MOST_NAMES).then(|| self.methods.entry(method_name(method)).or_default());
        for sums in own.into_iter().chain([&mut self.total]) {
            sums.count.0 += 1;
            sums.loops.0 += u64::from(is_loop);
            sums.size.0 += bytes as u64;
            sums.time.0 += took;
        }
    }

    pub fn deoptimised(&mut self, method: MethodRef, bci: u16, reason: &str) {
        self.exit_count.0 += 1;
        if self.exits.len() < MOST_NAMES {
            self.exits.entry((place_name(method, bci), reason.into())).or_default().0 += 1;
        }
    }

    /// The methods that took longest to compile.
    pub fn costliest(&self) -> Vec<(&str, Compiled)> {
        let mut rows: Vec<_> = self.methods.iter().map(|(name, sums)| (&name[..], *sums)).collect();
        rows.sort_by_key(|&(name, sums)| (Reverse(sums.time.0), name));
        rows.truncate(MOST_ROWS);
        rows
    }

    /// The commonest places and reasons for leaving compiled code.
    pub fn commonest_exits(&self) -> Vec<(&str, &str, Count)> {
        let mut rows: Vec<_> =
            self.exits.iter().map(|((place, reason), count)| (&place[..], &reason[..], *count)).collect();
        rows.sort_by_key(|&(place, reason, count)| (Reverse(count.0), place, reason));
        rows.truncate(MOST_ROWS);
        rows
    }
}
