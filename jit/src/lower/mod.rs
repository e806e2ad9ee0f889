//! Turns a graph into Cranelift's IR, and that into machine code.
//!
//! Cranelift only selects instructions and allocates registers: its optimiser is off, so what is emitted here is
//! neither moved nor merged. Of a branch's two targets it places the second first, so that is always the likelier.

mod arithmetic;
mod artifact;
mod backend;
mod calls;
mod conditions;
mod edges;
mod exits;
mod liveness;
mod memory;
mod objects;
mod references;

pub use backend::{Assembly, Backend};
use conditions::Test;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, types};
use heap::LayoutKind;
use liveness::Liveness;
use references::Registers;
use runtime::prelude::{ClassRef, Mutator};

use crate::compile::Bailout;
use crate::ir::{BitSet, Block, Cfg, Graph, Op, Terminator, Ty, Value};
use crate::machine::Tables;

/// No access can fault, but `Unsafe` may make unaligned ones.
const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

/// What code depends on, apart from its graph.
#[derive(Clone, Copy)]
pub struct Settings {
    pub layout: LayoutKind,
    /// The class `void`.
    pub void: ClassRef,
    /// Whether guards fail at random.
    pub stress: bool,
    /// Whether the code takes over a running method.
    pub is_loop_entry: bool,
    /// The address of the code's countdown, if it has one.
    pub countdown: Option<usize>,
}

/// What has been made of a node that is not a reference.
#[derive(Clone, Copy)]
enum Lowered {
    Nothing,
    Value(clif::Value),
    /// A truth value, which is worked out anew by each branch or other use.
    Test(Test),
}

struct Lowering<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    settings: Settings,
    cursor: FuncCursor<'a>,
    liveness: Liveness,
    values: Vec<Lowered>,
    /// The block that is being lowered, and whether the code that is being emitted is seldom run.
    block: Block,
    is_cold: bool,
    registers: Registers,
    /// The references that are live after each safepoint of the block that has not been passed yet, last first.
    live_after: Vec<BitSet>,
    edges: edges::Edges,
    /// The area of the frame in which references are saved, and the place of each in it.
    saved_area: clif::StackSlot,
    slots: Vec<Option<u16>>,
    slot_count: u16,
    /// The object that was allocated at the last safepoint, if that was in this block. It needs no write barrier.
    fresh: Option<Value>,
    /// Indices that this block has widened.
    widened: Vec<(Value, clif::Value)>,
    /// The second result of the latest leaf.
    leaf_done: Option<clif::Value>,
    imports: calls::Imports,
    exits: exits::Exits,
    tables: Tables,
    bailout: Option<Bailout>,
}

fn type_of(ty: Ty) -> clif::Type {
    match ty {
        Ty::Int | Ty::Void => types::I32,
        Ty::Long | Ty::Ref => types::I64,
        Ty::Float => types::F32,
        Ty::Double => types::F64,
    }
}

/// The type in which a value is passed and returned.
fn bits_type(ty: Ty) -> clif::Type {
    if ty.is_wide() { types::I64 } else { types::I32 }
}

/// Fills an empty function. The tables' call sites and guards have no addresses yet.
fn lower(
    graph: &Graph,
    settings: Settings,
    function: &mut clif::Function,
) -> Result<(Tables, clif::StackSlot), Bailout> {
    let cfg = Cfg::new(graph);
    let liveness = Liveness::new(graph, &cfg);
    let saved_area = function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 2));
    let mut lowering = Lowering {
        graph,
        cfg: &cfg,
        settings,
        cursor: FuncCursor::new(function),
        values: vec![Lowered::Nothing; graph.nodes.len()],
        block: Block::ENTRY,
        is_cold: false,
        registers: Registers::new(liveness.count()),
        live_after: Vec::new(),
        edges: edges::Edges::new(graph),
        saved_area,
        slots: vec![None; liveness.count()],
        slot_count: 0,
        fresh: None,
        widened: Vec::new(),
        leaf_done: None,
        imports: calls::Imports::default(),
        exits: exits::Exits::default(),
        tables: Tables::default(),
        bailout: None,
        liveness,
    };
    lowering.prologue();
    for &block in &cfg.order {
        lowering.lower_block(block);
    }
    let Lowering { tables, slot_count, bailout, .. } = lowering;
    function.sized_stack_slots[saved_area].size = 4 * u32::from(slot_count);
    bailout.map_or(Ok((tables, saved_area)), Err)
}

impl<'a> Lowering<'a> {
    fn lower_block(&mut self, block: Block) {
        let data = &self.graph[block];
        self.block = block;
        if block != Block::ENTRY {
            self.enter_block();
        }
        self.live_after = self.liveness.after_safepoints(self.graph, block);
        self.fresh = None;
        self.widened.clear();
        for &node in &data.nodes {
            self.node(node);
        }
        match data.end {
            Terminator::Jump(target) => self.jump(target),
            Terminator::Branch { condition, targets } => {
                let [yes, no] = targets.map(|target| self.new_successor(target));
                let is_likely = self.graph[targets[0]].frequency >= self.graph[targets[1]].frequency;
                self.branch(condition, yes, no, is_likely);
            }
            Terminator::Switch { index, ref table, ref targets } => {
                let index = self.get(index);
                let blocks: Vec<clif::Block> = targets.iter().map(|&target| self.new_successor(target)).collect();
                let dfg = &mut self.cursor.func.dfg;
                let entries: Vec<_> = table.iter().map(|&arm| dfg.block_call(blocks[usize::from(arm)], &[])).collect();
                let data = clif::JumpTableData::new(dfg.block_call(blocks[0], &[]), &entries);
                let table = self.cursor.func.create_jump_table(data);
                self.cursor.ins().br_table(index, table);
            }
            // The call has ended the block.
            Terminator::Catch(_) => {}
            Terminator::Return(Value::NONE) => _ = self.cursor.ins().return_(&[]),
            Terminator::Return(value) => {
                let bits = self.bits(value);
                self.cursor.ins().return_(&[bits]);
            }
            Terminator::Throw(exception, _) => self.throw(exception),
            Terminator::Deoptimize { state, trap, exception } => self.leave(state, exception, Some(trap)),
            Terminator::Open => self.unreachable(),
        }
    }

    fn node(&mut self, value: Value) {
        let node = &self.graph[value];
        match node.op {
            Op::Const(_) | Op::Object(_) | Op::Virtual(_) | Op::Param(_) | Op::Phi => {}
            Op::LoopEntry { .. } | Op::KeepAlive | Op::Fence { full: false } => {}
            Op::Binary(op) => self.binary(value, op),
            Op::Unary(op) => {
                let result = self.unary(op, node.ty, node.args[0]);
                self.define(value, result);
            }
            Op::Compare(op) => self.compare(value, op),
            Op::Select => self.select(value),
            Op::Fma => {
                let [a, b, c] = [0, 1, 2].map(|index| self.get(node.args[index]));
                let result = self.cursor.ins().fma(a, b, c);
                self.define(value, result);
            }
            Op::ClassOf | Op::ClassOrVoid | Op::Length | Op::Overridden(_) => self.load_header(value),
            Op::IsSubtype => self.is_subtype(value),
            Op::Load(access) => self.load(value, access),
            Op::Store(access) => self.store(access, &node.args),
            Op::Atomic(op, access) => self.atomic(value, op, access),
            Op::Fence { full: true } => self.full_fence(),
            Op::Guard { holds, trap } => self.guard(value, holds, trap),
            Op::Call(target, at) => self.call(value, target, at),
            Op::Leaf { function, .. } => self.call_leaf(value, function),
            Op::LeafDone => self.leaf_done(value),
            Op::Exception => self.catch(value),
            Op::New(class, at) | Op::NewArray(class, at) => self.allocate(value, class, at),
            Op::MonitorEnter(at) => self.monitor_enter(node.args[0], at),
            Op::MonitorExit(_) => self.monitor_exit(node.args[0]),
            Op::Poll(at) => self.poll(at),
        }
    }

    fn define(&mut self, value: Value, result: clif::Value) {
        self.values[value.index()] = Lowered::Value(result);
    }

    /// A value that is not a reference. A constant is made anew, so that it takes no register between its uses.
    fn get(&mut self, value: Value) -> clif::Value {
        match (self.values[value.index()], self.graph[value].op, self.graph[value].ty) {
            (Lowered::Value(result), ..) => result,
            (Lowered::Test(test), ..) => self.truth(test),
            (_, Op::Const(bits), Ty::Float) => self.cursor.ins().f32const(f32::from_bits(bits as u32)),
            (_, Op::Const(bits), Ty::Double) => self.cursor.ins().f64const(f64::from_bits(bits as u64)),
            (_, Op::Const(bits), ty) => self.cursor.ins().iconst(type_of(ty), bits),
            _ => panic!("v{} is used before it is defined in {}", value.0, self.graph.method),
        }
    }

    /// Any value, as the integer that a slot holds for it.
    fn bits(&mut self, value: Value) -> clif::Value {
        let ty = self.graph[value].ty;
        if let Some(bits) = self.graph.as_constant(value) {
            return self.cursor.ins().iconst(bits_type(ty), bits);
        }
        if ty == Ty::Ref {
            let narrow = self.narrow(value);
            return self.cursor.ins().ireduce(types::I32, narrow);
        }
        let result = self.get(value);
        if ty.is_float() { self.cursor.ins().bitcast(bits_type(ty), MemFlagsData::new(), result) } else { result }
    }

    /// The inverse of [`Self::bits`].
    fn define_from_bits(&mut self, value: Value, bits: clif::Value) {
        match self.graph[value].ty {
            Ty::Void => {}
            Ty::Ref => {
                let narrow = self.cursor.ins().uextend(types::I64, bits);
                self.hold(value, references::Form::Narrow(narrow));
            }
            ty @ (Ty::Float | Ty::Double) => {
                let result = self.cursor.ins().bitcast(type_of(ty), MemFlagsData::new(), bits);
                self.define(value, result);
            }
            Ty::Int | Ty::Long => self.define(value, bits),
        }
    }

    fn int(&mut self, value: impl Into<i64>) -> clif::Value {
        self.cursor.ins().iconst(types::I32, value.into())
    }

    fn long(&mut self, value: impl Into<i64>) -> clif::Value {
        self.cursor.ins().iconst(types::I64, value.into())
    }

    /// The address of the thread's [`Mutator`].
    fn thread(&mut self) -> clif::Value {
        self.cursor.ins().get_pinned_reg(types::I64)
    }

    fn read(&mut self, ty: clif::Type, base: clif::Value, offset: usize) -> clif::Value {
        self.cursor.ins().load(ty, MEMORY, base, offset as i32)
    }

    fn write(&mut self, value: clif::Value, base: clif::Value, offset: usize) {
        self.cursor.ins().store(MEMORY, value, base, offset as i32);
    }

    /// Where in the [`Mutator`] an entry of its scratch area is.
    fn scratch(index: usize) -> usize {
        Mutator::SCRATCH_OFFSET + 8 * index
    }

    /// A block that is as cold as the current one.
    fn new_block(&mut self) -> clif::Block {
        self.new_block_if(self.is_cold)
    }

    fn new_block_if(&mut self, is_cold: bool) -> clif::Block {
        let block = self.cursor.func.dfg.make_block();
        self.cursor.func.layout.append_block(block);
        if is_cold {
            self.cursor.func.layout.set_cold(block);
        }
        block
    }

    /// Goes on at the end of `block`.
    fn switch_to(&mut self, block: clif::Block) {
        self.is_cold = self.cursor.func.layout.is_cold(block);
        self.cursor.goto_bottom(block);
    }

    fn current_block(&self) -> clif::Block {
        self.cursor.current_block().expect("the cursor is in a block")
    }

    fn add_parameter(&mut self, block: clif::Block, ty: clif::Type) -> clif::Value {
        self.cursor.func.dfg.append_block_param(block, ty)
    }

    fn goto(&mut self, block: clif::Block, args: &[clif::Value]) {
        let args: smallvec::SmallVec<[clif::BlockArg; 8]> = args.iter().map(|&arg| arg.into()).collect();
        self.cursor.ins().jump(block, &args);
    }

    /// Goes to `unlikely` if the condition is not zero, and otherwise goes on.
    fn divert_if(&mut self, condition: clif::Value, unlikely: clif::Block) {
        let next = self.new_block();
        self.cursor.ins().brif(condition, unlikely, &[], next, &[]);
        self.switch_to(next);
    }

    fn unreachable(&mut self) {
        self.cursor.ins().trap(clif::TrapCode::unwrap_user(1));
    }
}
