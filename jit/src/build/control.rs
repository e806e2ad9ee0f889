//! Blocks, loops, branches and switches.

use std::ops::Range;

use classfile::bytecode::{Condition as Relation, Instruction, Kind, Switch};
use runtime::prelude::Site;

use super::knowledge::Condition;
use super::{Builder, MALFORMED, MAX_NODES, Step, Stop, unless_ended};
use crate::compile::{Bailout, Effort};
use crate::ir::{Binary, Compare, Emit, Op, Reason, Terminator, Ty, Value};

/// How often a branch must have gone one way before the other is left out.
const ENOUGH_RUNS: u32 = 12;

/// No check is moved before a loop that starts fewer iterations than this, since it often finishes none.
const FEW_ITERATIONS: f32 = 3.0;

/// The most iterations, and instructions in all, of a loop that is written out.
const FEW_TRIPS: i64 = 8;
const UNROLLED_INSTRUCTIONS: usize = 200;

/// A case of a switch.
#[derive(Clone, Copy)]
struct Case {
    key: i32,
    /// `None` if the profile never saw it.
    target: Option<u16>,
    count: f32,
}

impl Builder<'_, '_> {
    /// Parses whatever can be reached from the paths that wait at the current scope's blocks.
    pub(super) fn parse_method(&mut self) -> Step {
        self.parse_blocks(0..self.scope.waiting.len())
    }

    fn parse_blocks(&mut self, mut blocks: Range<usize>) -> Step {
        while let Some(block) = blocks.next() {
            if let Some(end) = self.scope.source.code.blocks[block].loop_end {
                unless_ended(self.parse_loop(block, end))?;
                blocks.start = end;
            } else if self.only_returns_int(block) {
                for path in std::mem::take(&mut self.scope.waiting[block]) {
                    self.path = path;
                    unless_ended(self.parse_block(block))?;
                }
            } else {
                unless_ended(self.gather(block).and_then(|()| self.parse_block(block)))?;
            }
        }
        Ok(())
    }

    /// The paths to such a block are kept apart, because the caller may test what each of them returns.
    fn only_returns_int(&self, block: usize) -> bool {
        let code = &self.scope.source.code;
        let first = code.instructions[code.blocks[block].instructions.start].1;
        first == Instruction::Return(Some(Kind::Int)) && self.returns_to_inliner()
    }

    /// Merges the paths that wait at a block, and moves to its start.
    fn gather(&mut self, block: usize) -> Step {
        let paths = std::mem::take(&mut self.scope.waiting[block]);
        self.merge(paths)?;
        self.move_to(self.scope.source.code.blocks[block].instructions.start);
        Ok(())
    }

    pub(super) fn move_to(&mut self, instruction: usize) {
        self.scope.instruction = instruction;
        self.scope.bci = self.scope.source.code.instructions[instruction].0;
        self.scope.top_before = self.path.top;
    }

    fn parse_block(&mut self, block: usize) -> Step {
        let source = self.scope.source.clone();
        for index in source.code.blocks[block].instructions.clone() {
            if self.graph.nodes.len() > MAX_NODES {
                return Err(Stop::Bailout(Bailout::TOO_LARGE));
            }
            if self.query.is_lost() {
                return Err(Stop::Bailout(Bailout::LOST));
            }
            self.move_to(index);
            self.instruction(source.code.instructions[index].1)?;
        }
        self.fall_out_of(block)
    }

    pub(super) fn fall_out_of(&mut self, block: usize) -> Step {
        if block + 1 == self.scope.source.code.blocks.len() {
            return Err(MALFORMED);
        }
        self.wait_at(block + 1);
        Ok(())
    }

    /// How often a small loop is about to run, if that is known and so seldom that it is better written out.
    fn few_trips(&mut self, header: usize, end: usize) -> Option<i64> {
        use Instruction::*;
        let source = self.scope.source.clone();
        let (blocks, instructions) = (&source.code.blocks, &source.code.instructions);
        let body = &instructions[blocks[header].instructions.start..blocks[end - 1].instructions.end];
        let local = |index: u16| self.path.slots.get(usize::from(index)).copied();
        let (counter, limit) = match *body {
            [(_, Load(_, counter)), (_, Iconst(limit)), (_, IfIcmp(Relation::Ge, _)), ..] => {
                (counter, self.graph.int(limit))
            }
            [(_, Load(_, counter)), (_, Load(_, limit)), (_, IfIcmp(Relation::Ge, _)), ..] => (counter, local(limit)?),
            [(_, Load(_, counter)), (_, Load(_, array)), (_, ArrayLength), (_, IfIcmp(Relation::Ge, _)), ..] => {
                let array = &self.graph[local(array)?];
                (counter, matches!(array.op, Op::NewArray(..)).then(|| array.args[0])?)
            }
            _ => return None,
        };
        let start = *self.path.slots.get(usize::from(counter))?;
        let trips = self.graph.as_constant(limit)? - self.graph.as_constant(start)?;
        let counts_up = matches!(*body, [.., (_, Iinc(local, 1)), (_, Goto(_))] if local == counter);
        let is_innermost = blocks[header + 1..end].iter().all(|block| block.loop_end.is_none());
        let is_small = (0..=FEW_TRIPS).contains(&trips) && trips as usize * body.len() <= UNROLLED_INSTRUCTIONS;
        let pays = counts_up && is_innermost && is_small && self.frequency() > 0.1;
        self.missed_calls += if pays && self.effort == Effort::Lean { self.frequency() } else { 0.0 };
        (pays && self.effort == Effort::Full).then_some(trips)
    }

    fn parse_loop(&mut self, header: usize, end: usize) -> Step {
        if self.scope.waiting[header + 1..end].iter().any(|paths| !paths.is_empty()) {
            let (entries, size) = (std::mem::take(&mut self.scope.waiting[header]), self.size);
            self.parse_blocks(header + 1..end)?;
            self.scope.waiting[header].extend(entries);
            self.size = size;
        }
        self.gather(header)?;
        let source = self.scope.source.clone();
        if let Some(trips) = self.few_trips(header, end) {
            for _ in 0..=trips {
                unless_ended(self.parse_block(header))?;
                self.parse_blocks(header + 1..end)?;
                self.gather(header)?;
            }
        }
        let first_site = source.profile.iter().flat_map(|profile| &profile.sites).find(|site| site.0 >= self.scope.bci);
        let frequency =
            first_site.map_or(8.0 * self.frequency(), |site| super::executions(&site.1) as f32 * self.scope.scale);
        if frequency >= FEW_ITERATIONS * self.frequency()
            || self.request.unit.loop_bci.is_some() && self.callers.is_empty()
        {
            let (state, trap) = (self.frame(self.path.top), self.trap(Reason::Hoisted));
            let entry = self.add(Op::LoopEntry { trap, failed: self.query.has_failed(trap) }, Ty::Void, &[]);
            self.graph[entry].state = Some(state);
        }
        let block = self.new_block(self.path.block, frequency.max(self.frequency()));
        self.end(Terminator::Jump(block));
        self.path.block = block;
        self.path.checkpoint = None;
        self.path.memory.forget_mutable();
        let assigned = source.code.assigned_in(header..end);
        let mut phis = Vec::new();
        for slot in 0..self.path.top {
            let value = self.path.slots[slot];
            if value != Value::NONE && (slot >= source.code.locals || assigned.contains(slot)) {
                self.path.slots[slot] = self.phi(block, self.graph[value].ty, &[value]);
                phis.push((slot, self.path.slots[slot]));
            }
        }
        unless_ended(self.parse_block(header))?;
        self.parse_blocks(header + 1..end)?;

        self.gather(header)?;
        let at = self.position();
        self.add(Op::Poll(at), Ty::Void, &[]);
        for (slot, phi) in phis {
            let value = self.path.slots[slot];
            if self.graph[value].ty != self.graph[phi].ty {
                return Err(MALFORMED);
            }
            self.graph[phi].args.push(value);
        }
        Err(self.end(Terminator::Jump(block)))
    }

    /// Leaves the current path at the start of a block.
    pub(super) fn wait_at(&mut self, block: usize) {
        let mut path = self.leave(Value::NONE);
        let code = &self.scope.source.code;
        let live = code.live_at_block(block);
        (0..code.locals).filter(|&local| !live.contains(local)).for_each(|local| path.slots[local] = Value::NONE);
        self.scope.waiting[block].push(path);
    }

    pub(super) fn goto(&mut self, bci: u16) -> Stop {
        self.wait_at(self.scope.source.code.block_at(bci));
        Stop::Ended
    }

    /// A conditional branch. The current path is the one that falls through.
    pub(super) fn branch(&mut self, taken_if: Condition, target: u16) -> Step {
        if let Some(taken) = self.outcome(taken_if) {
            return if taken { Err(self.goto(target)) } else { Ok(()) };
        }
        let mut probability = 0.5;
        if let Some(&Site::Branch { taken, not_taken }) = self.site() {
            let is_telling = taken == not_taken || taken.max(not_taken) >= ENOUGH_RUNS;
            if (taken == 0 || not_taken == 0) && is_telling && self.may_assume(Reason::Unreached) {
                if taken == not_taken {
                    return Err(self.deoptimize(Reason::Unreached));
                }
                self.guard(if taken == 0 { !taken_if } else { taken_if }, Reason::Unreached)?;
                return if taken == 0 { Ok(()) } else { Err(self.goto(target)) };
            }
            probability = (taken as f32 + 0.5) / (taken as f32 + not_taken as f32 + 1.0);
            self.measure_frequency();
        }
        let [taken, not_taken] = self.split(taken_if, probability);
        self.resume(taken)?;
        self.goto(target);
        self.resume(not_taken)
    }

    /// Corrects the current block's frequency, which loses track after a loop, by the current instruction's count.
    pub(super) fn measure_frequency(&mut self) {
        if let Some(count @ 1..) = self.site().map(super::executions) {
            self.graph[self.path.block].frequency = count as f32 * self.scope.scale;
        }
    }

    pub(super) fn switch(&mut self, switch: Switch<'_>) -> Step {
        let key = self.pop(Ty::Int)?;
        if let Some(key) = self.graph.as_constant(key) {
            let target = switch.cases().find(|case| i64::from(case.0) == key).map_or(switch.default(), |case| case.1);
            return Err(self.goto(target.0));
        }
        self.measure_frequency();
        let counts = match self.site() {
            Some(Site::Switch(counts)) if counts.len() == switch.len() + 1 => counts.clone(),
            _ => vec![1; switch.len() + 1],
        };
        let all = || switch.cases().chain([(0, switch.default())]).zip(&counts);
        let reached: foldhash::HashSet<u16> = all().filter(|case| *case.1 != 0).map(|case| case.0.1.0).collect();
        let prunes = self.may_assume(Reason::Unreached);
        let mut cases: Vec<Case> = all()
            .map(|((key, target), &count)| {
                let target = Some(target.0).filter(|target| !prunes || reached.contains(target));
                Case { key, target, count: count as f32 + 0.1 }
            })
            .collect();
        let mut default = cases.pop().ok_or(MALFORMED)?;
        default.count += cases.extract_if(.., |case| case.target == default.target).map(|case| case.count).sum::<f32>();
        if cases.iter().any(|case| case.target.is_none()) || default.target.is_none() {
            self.checkpoint();
        }
        self.choose_case(key, &cases, default)
    }

    fn take_case(&mut self, target: Option<u16>) -> Stop {
        match target {
            Some(bci) => self.goto(bci),
            None => self.deoptimize(Reason::Unreached),
        }
    }

    /// `cases` are sorted by key.
    fn choose_case(&mut self, key: Value, cases: &[Case], default: Case) -> Step {
        let weight = |cases: &[Case]| cases.iter().map(|case| case.count).sum::<f32>();
        let total = weight(cases) + default.count;
        let Some((index, &hottest)) = cases.iter().enumerate().max_by(|a, b| a.1.count.total_cmp(&b.1.count)) else {
            return Err(self.take_case(default.target));
        };
        if cases.len() <= 4 || hottest.count > 0.6 * total {
            let constant = self.graph.int(hottest.key);
            let matches = self.equal(key, constant);
            let [yes, no] = self.split(matches, hottest.count / total);
            if self.resume(yes).is_ok() {
                self.take_case(hottest.target);
            }
            self.resume(no)?;
            return self.choose_case(key, &[&cases[..index], &cases[index + 1..]].concat(), default);
        }
        let span = i64::from(cases[cases.len() - 1].key) - i64::from(cases[0].key) + 1;
        if span <= 4 * cases.len() as i64 {
            return self.jump_table(key, cases, default, span as usize);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let default = Case { count: default.count / 2.0, ..default };
        let pivot = self.graph.int(high[0].key);
        let is_low = self.compare(Compare::Lt, key, pivot);
        for (path, half) in
            self.split(is_low.into(), (weight(low) + default.count) / total).into_iter().zip([low, high])
        {
            unless_ended(self.resume(path).and_then(|()| self.choose_case(key, half, default)))?;
        }
        Err(Stop::Ended)
    }

    fn jump_table(&mut self, key: Value, cases: &[Case], default: Case, span: usize) -> Step {
        let index = self.binary_with(Binary::Sub, key, cases[0].key.into());
        let mut arms = vec![default];
        let mut table = vec![0; span];
        for case in cases {
            let arm = arms.iter().position(|arm| arm.target == case.target).unwrap_or_else(|| {
                arms.push(Case { count: 0.0, ..*case });
                arms.len() - 1
            });
            arms[arm].count += case.count;
            table[case.key.abs_diff(cases[0].key) as usize] = arm as u16;
        }
        let total: f32 = arms.iter().map(|arm| arm.count).sum();
        let paths: Vec<_> = arms.iter().map(|arm| self.successor(arm.count / total)).collect();
        self.end(Terminator::Switch {
            index,
            table: table.into(),
            targets: paths.iter().map(|path| path.block).collect(),
        });
        for (path, arm) in paths.into_iter().zip(arms) {
            self.path = path;
            self.take_case(arm.target);
        }
        Err(Stop::Ended)
    }
}
