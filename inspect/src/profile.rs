//! Samples of the threads' stacks, each weighted by the processor time that its thread used since the one before.

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::time::Duration;

use foldhash::HashMap;
use runtime::StoppedWorld;
use runtime::prelude::*;

use crate::page::Time;
use crate::tree::{Bar, ROOT, Tree};
use crate::{method_name, system};

/// Of a deeper stack, only the newest frames are kept.
const MOST_FRAMES: usize = 400;
const MOST_METHODS: usize = 15;

/// An index into [`Profile::names`].
type NameId = usize;

#[derive(Default)]
pub struct Profile {
    /// Weighted by microseconds.
    tree: Tree<NameId>,
    /// Each method's name, and whether it is the program's own.
    names: Vec<(String, bool)>,
    by_name: HashMap<String, NameId>,
    by_address: HashMap<usize, NameId>,
    /// Each thread's processor time at the last sample.
    clocks: HashMap<libc::pid_t, Duration>,
}

/// A method and the time spent in it, without its callees.
pub struct MethodRow {
    pub name: String,
    pub time: Time,
    pub percent: u64,
}

impl Profile {
    fn name(&mut self, method: MethodRef) -> NameId {
        *self.by_address.entry(std::ptr::from_ref(method).addr()).or_insert_with(|| {
            *self.by_name.entry(method_name(method)).or_insert_with_key(|name| {
                self.names.push((name.clone(), !method.class().loader().is_privileged()));
                self.names.len() - 1
            })
        })
    }

    /// Classes may have been unloaded, and their addresses may come to mean others.
    pub fn forget_methods(&mut self) {
        self.by_address.clear();
    }

    pub fn sample(&mut self, world: &StoppedWorld, sampler: libc::pid_t) {
        let before = std::mem::take(&mut self.clocks);
        let mut stack = Vec::new();
        for thread in world.threads().filter(|thread| thread.os_id != sampler && !thread.activation.is_null()) {
            let Some(now) = system::processor_time(thread.os_id) else { continue };
            let last = self.clocks.insert(thread.os_id, now).or(before.get(&thread.os_id).copied());
            let used = now.saturating_sub(last.unwrap_or_default()).as_micros() as u64;
            if used == 0 {
                continue;
            }
            stack.clear();
            thread.frames(&mut |Frame { method, .. }| {
                stack.extend((!method.is_hidden()).then(|| self.name(method)));
                if stack.len() < MOST_FRAMES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            // A method that calls itself is one bar.
            stack.dedup();
            let leaf = stack.iter().rev().fold(ROOT, |node, &name| self.tree.child(node, name, |_| None));
            self.tree.nodes[leaf].own += used;
        }
    }

    pub fn total(&self) -> Time {
        Time(Duration::from_micros(self.tree.nodes.iter().map(|node| node.own).sum()))
    }

    pub fn bars(&self) -> Vec<Bar> {
        let weights = self.tree.weigh();
        weights.bars(|node| {
            let (name, is_own) = &self.names[self.tree.nodes[node].key.unwrap_or_default()];
            let short = name.rmatch_indices('.').nth(1).map_or(&name[..], |(at, _)| &name[at + 1..]);
            (short.into(), format!("{name}, {}", Time(Duration::from_micros(weights.totals[node]))), *is_own)
        })
    }

    /// The methods that took the most time themselves.
    pub fn hottest(&self) -> Vec<MethodRow> {
        let mut times: Vec<(NameId, u64)> = (0..self.names.len()).map(|name| (name, 0)).collect();
        for (name, own) in self.tree.nodes.iter().filter_map(|node| Some((node.key?, node.own))) {
            times[name].1 += own;
        }
        times.retain(|&(_, micros)| micros > 0);
        times.sort_by_key(|&(_, micros)| Reverse(micros));
        let total = self.total().0.as_micros() as u64;
        let row = |(name, micros): (NameId, u64)| MethodRow {
            name: self.names[name].0.clone(),
            time: Time(Duration::from_micros(micros)),
            percent: micros * 100 / total,
        };
        times.into_iter().take(MOST_METHODS).map(row).collect()
    }
}
