//! Decides whether a loop works on each element by itself, and describes one iteration in terms of lanes.

use foldhash::HashMap;
use runtime::prelude::Kind;

use crate::ir::{Access, Binary, Graph, Op, Order, Place, Ty, Unary, Value, log2_size};
use crate::passes::counted::{Counter, Linear, step_of};
use crate::passes::loops::{Loop, Variants};

const MAX_BODY: usize = 96;

/// The elements that one load or store goes through.
pub struct Stream {
    pub array: Value,
    /// Its scale is 1.
    pub index: Linear,
    pub kind: Kind,
    pub is_store: bool,
}

/// A lane's value is that of a node of the loop, or of a value from before it.
#[derive(Clone, Copy)]
pub enum Step {
    Load(Value, usize),
    Store(Value, usize),
    /// A node that is a [`Binary`] or a [`Unary`].
    Compute(Value),
}

/// A phi that gathers all iterations with one associative and commutative operation.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub phi: Value,
    pub op: Binary,
}

pub struct Plan {
    pub streams: Vec<Stream>,
    pub steps: Vec<Step>,
    pub reductions: Vec<Reduction>,
    /// The phis that grow by a constant, with it.
    pub counters: Vec<(Value, i64)>,
    /// The bytes in the lane of an `Int`: fewer than 4 where only its low bits are ever stored.
    pub int_bytes: u32,
    /// The bytes in the widest lane.
    pub widest: u32,
}

impl Plan {
    pub fn of(graph: &Graph, the_loop: &Loop, counter: &Counter, variants: &Variants) -> Option<Plan> {
        let expected_blocks = if counter.guard.is_some() { 1 } else { 2 };
        let body: Vec<Value> = the_loop.blocks.iter().flat_map(|&block| graph[block].nodes.iter().copied()).collect();
        let before_test = graph[the_loop.header].nodes.iter().take_while(|&&node| Some(node) != counter.guard);
        if counter.step != 1
            || the_loop.blocks.len() != expected_blocks
            || body.len() > MAX_BODY
            || before_test.into_iter().any(|&node| !graph[node].op.is_pure())
        {
            return None;
        }
        let mut plan = Plan {
            streams: Vec::new(),
            steps: Vec::new(),
            reductions: Vec::new(),
            counters: Vec::new(),
            int_bytes: 4,
            widest: 0,
        };
        // How many lanes' operations use each value.
        let mut uses: HashMap<Value, u32> = HashMap::default();
        for &phi in &graph[the_loop.header].phis {
            match step_of(graph, phi) {
                Some(step) => plan.counters.push((phi, step)),
                None => *uses.entry(graph[phi].args[1]).or_default() += 1,
            }
        }
        for &value in body.iter().rev().filter(|&&node| Some(node) != counter.guard) {
            let node = &graph[value];
            let mut stream = |access: Access, is_store| {
                let index = Linear::of(graph, *node.args.get(1)?, counter, the_loop, variants)
                    .filter(|index| index.scale == 1)?;
                let is_simple =
                    access.place == Place::Element && access.order == Order::Plain && access.kind != Kind::Reference;
                plan.streams.push(Stream { array: node.args[0], index, kind: access.kind, is_store });
                (is_simple && !variants.contains(node.args[0])).then_some(plan.streams.len() - 1)
            };
            let (step, operands) = match node.op {
                op if !op.has_effect() && !uses.contains_key(&value) => continue,
                Op::Load(access) => (Step::Load(value, stream(access, false)?), &[][..]),
                Op::Store(access) => (Step::Store(*node.args.get(2)?, stream(access, true)?), &node.args[2..]),
                Op::Binary(_) | Op::Unary(_) => (Step::Compute(value), &node.args[..]),
                _ => return None,
            };
            operands.iter().for_each(|&operand| *uses.entry(operand).or_default() += 1);
            plan.steps.push(step);
        }
        plan.steps.reverse();
        for &phi in &graph[the_loop.header].phis {
            if step_of(graph, phi).is_none() {
                plan.reductions.push(Reduction::of(graph, phi, &plan.steps, &uses)?);
            } else if phi != counter.phi && uses.contains_key(&phi) {
                return None;
            }
        }
        plan.choose_lanes(graph, uses.contains_key(&counter.phi));
        (!plan.streams.is_empty()).then_some(plan)
    }

    fn choose_lanes(&mut self, graph: &Graph, uses_counter: bool) {
        let sizes = || self.streams.iter().map(|stream| 1 << log2_size(stream.kind));
        let size = sizes().max().unwrap_or(4);
        let computed = || {
            self.steps
                .iter()
                .filter_map(|step| if let Step::Compute(value) = *step { Some(&graph[value]) } else { None })
        };
        let keeps_low_bits = |op| match op {
            Op::Binary(Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor) => true,
            Op::Binary(Binary::Mul) => size == 2,
            Op::Unary(Unary::ToByte) => size == 1,
            Op::Unary(Unary::Neg | Unary::ToChar | Unary::ToShort) => true,
            _ => false,
        };
        let is_narrow = size < 4
            && sizes().all(|it| it == size)
            && self.reductions.is_empty()
            && !uses_counter
            && computed().all(|node| node.ty == Ty::Int && keeps_low_bits(node.op));
        let has_wide = size == 8 || computed().any(|node| node.ty.is_wide());
        (self.int_bytes, self.widest) = if is_narrow { (size, size) } else { (4, if has_wide { 8 } else { 4 }) };
    }
}

impl Reduction {
    /// The phi must lead to its next value through a chain of like operations, which nothing else looks at.
    fn of(graph: &Graph, phi: Value, steps: &[Step], uses: &HashMap<Value, u32>) -> Option<Reduction> {
        let (mut link, mut op) = (phi, None);
        for &step in steps {
            let Step::Compute(value) = step else { continue };
            if !graph[value].args.contains(&link) {
                continue;
            }
            let this = match graph[value].op {
                Op::Binary(Binary::Sub) if graph[value].args[0] == link => Binary::Add,
                Op::Binary(
                    op @ (Binary::Add
                    | Binary::Mul
                    | Binary::And
                    | Binary::Or
                    | Binary::Xor
                    | Binary::Min
                    | Binary::Max),
                ) => op,
                _ => return None,
            };
            if uses[&link] != 1 || *op.get_or_insert(this) != this {
                return None;
            }
            link = value;
        }
        let is_closed = link == graph[phi].args[1] && uses[&link] == 1 && matches!(graph[phi].ty, Ty::Int | Ty::Long);
        Some(Reduction { phi, op: op.filter(|_| is_closed)? })
    }

    /// The value that the operation leaves any other unchanged by.
    pub fn identity(self, ty: Ty) -> i64 {
        let (least, most) = if ty == Ty::Int { (i32::MIN.into(), i32::MAX.into()) } else { (i64::MIN, i64::MAX) };
        match self.op {
            Binary::Mul => 1,
            Binary::And => -1,
            Binary::Min => most,
            Binary::Max => least,
            _ => 0,
        }
    }
}
