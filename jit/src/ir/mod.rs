//! The SSA graph: basic blocks that hold nodes in the order in which they run.
//!
//! Invariants:
//! - Loops are reducible, and a loop header's first predecessor is its only entry.
//! - Only a [`Terminator::Jump`] leads to a block with phis or with several predecessors.
//! - A node's [`State`] is a point from which the interpreter can run again and reach the node without repeating a
//!   side effect. It is often earlier than the node's own instruction, so that many guards share one exit.

mod bits;
mod cfg;
mod fold;
mod op;
mod print;
mod tidy;

use std::ops::{Index, IndexMut};

pub use bits::BitSet;
pub use cfg::Cfg;
pub use fold::Emit;
use foldhash::HashMap;
pub use op::*;
use runtime::prelude::{ClassRef, Kind, MethodRef};
use smallvec::SmallVec;

macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident, $table:ident: $item:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$name> for Graph {
            type Output = $item;
            fn index(&self, id: $name) -> &$item {
                &self.$table[id.index()]
            }
        }

        impl IndexMut<$name> for Graph {
            fn index_mut(&mut self, id: $name) -> &mut $item {
                &mut self.$table[id.index()]
            }
        }
    };
}

index_type!(
    /// A node, and the value that it gives.
    Value, nodes: Node
);
index_type!(Block, blocks: BlockData);
index_type!(State, states: StateData);
index_type!(Position, positions: PositionData);

impl Value {
    /// A dead local, or the second half of a `long` or `double`. It is a constant of type `Void`.
    pub const NONE: Value = Value(0);
}

impl Block {
    pub const ENTRY: Block = Block(0);
}

/// What makes two pure nodes equal.
pub type Expression = (Op, Ty, SmallVec<[Value; 4]>);

#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub ty: Ty,
    pub args: SmallVec<[Value; 4]>,
    pub state: Option<State>,
    /// What holds for a reference wherever it is used.
    pub facts: Facts,
}

/// What is known about a reference.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Facts {
    /// Unless it is null, it is an instance of this class.
    pub class: Option<ClassRef>,
    /// And not of a subclass.
    pub exact: bool,
    pub non_null: bool,
}

impl Facts {
    pub const NON_NULL: Facts = Facts { class: None, exact: false, non_null: true };

    pub fn exactly(class: ClassRef) -> Facts {
        Facts { class: Some(class), exact: true, non_null: true }
    }

    pub fn exact_class(self) -> Option<ClassRef> {
        self.class.filter(|_| self.exact)
    }

    /// What is known when both hold.
    pub fn and(self, other: Facts) -> Facts {
        let better = match (self.class, other.class) {
            (Some(a), Some(b)) => !self.exact && (other.exact || !a.is_subtype_of(b) && !b.is_interface()),
            (a, _) => a.is_none(),
        };
        Facts { non_null: self.non_null || other.non_null, ..if better { other } else { self } }
    }

    /// What is known when either holds.
    pub fn or(self, other: Facts) -> Facts {
        let class = match (self.class, other.class) {
            (Some(a), Some(b)) if b.is_subtype_of(a) => Some(a),
            (Some(a), Some(b)) if a.is_subtype_of(b) => Some(b),
            _ => None,
        };
        let exact = self.exact && other.exact && self.class == other.class;
        Facts { class, exact, non_null: self.non_null && other.non_null }
    }
}

#[derive(Clone)]
pub struct BlockData {
    pub predecessors: SmallVec<[Block; 2]>,
    pub phis: Vec<Value>,
    pub nodes: Vec<Value>,
    pub end: Terminator,
    /// An estimate of how often it runs. The code that the compilation is for has about 1 or more.
    pub frequency: f32,
}

impl BlockData {
    pub fn is_cold(&self) -> bool {
        self.frequency < 0.002
    }
}

#[derive(Clone)]
pub enum Terminator {
    /// The block is still being built, or has been removed.
    Open,
    Jump(Block),
    /// To the first target if the condition is not zero.
    Branch {
        condition: Value,
        targets: [Block; 2],
    },
    /// To `targets[table[index]]`, or to the first target if the index is out of range.
    Switch {
        index: Value,
        table: Box<[u16]>,
        targets: Box<[Block]>,
    },
    /// The block's last node is a call: to the first target if it returns, and to the second if it throws.
    Catch([Block; 2]),
    /// [`Value::NONE`] from a `void` method.
    Return(Value),
    /// The exception leaves the compiled method.
    Throw(Value, Position),
    /// Continues in the interpreter, by throwing `exception` unless that is [`Value::NONE`].
    Deoptimize {
        state: State,
        trap: Trap,
        exception: Value,
    },
}

impl Terminator {
    pub fn successors(&self) -> &[Block] {
        match self {
            Terminator::Jump(target) => std::slice::from_ref(target),
            Terminator::Branch { targets, .. } | Terminator::Catch(targets) => targets,
            Terminator::Switch { targets, .. } => targets,
            _ => &[],
        }
    }

    pub fn operand(&self) -> Option<Value> {
        use Terminator::*;
        match *self {
            Branch { condition: value, .. } | Switch { index: value, .. } => Some(value),
            Return(value) | Throw(value, _) | Deoptimize { exception: value, .. } => Some(value),
            Open | Jump(_) | Catch(_) => None,
        }
    }

    pub fn operand_mut(&mut self) -> Option<&mut Value> {
        use Terminator::*;
        match self {
            Branch { condition: value, .. } | Switch { index: value, .. } => Some(value),
            Return(value) | Throw(value, _) | Deoptimize { exception: value, .. } => Some(value),
            Open | Jump(_) | Catch(_) => None,
        }
    }

    pub fn state(&self) -> Option<State> {
        if let Terminator::Deoptimize { state, .. } = *self { Some(state) } else { None }
    }
}

/// An interpreter frame. The innermost one is about to execute `bci`; a caller is in the middle of the call there.
#[derive(Clone)]
pub struct StateData {
    pub caller: Option<State>,
    pub method: MethodRef,
    pub bci: u16,
    pub locals: u16,
    /// The locals, the operand stack, and last the object that a synchronized method holds ([`Value::NONE`] in others).
    pub values: Box<[Value]>,
}

/// A place in the bytecode, with the calls that were inlined on the way to it.
#[derive(Clone, Copy)]
pub struct PositionData {
    pub caller: Option<Position>,
    pub method: MethodRef,
    pub bci: u16,
}

/// The object that an [`Op::Virtual`] stands for.
#[derive(Clone)]
pub struct VirtualObject {
    pub class: ClassRef,
    /// Of an array.
    pub length: u32,
    /// The byte offset and kind of each of the node's arguments. The rest of the object is zero.
    pub fields: Box<[(u32, Kind)]>,
    /// How many times the thread has locked it.
    pub locks: u32,
}

/// An assumption. Once it has failed, later compilations do not make it again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Trap {
    pub method: MethodRef,
    pub bci: u16,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    Null,
    Bounds,
    Cast,
    Zero,
    NegativeSize,
    /// A path that the profile never saw.
    Unreached,
    /// A constant, class or member that was not resolved yet.
    Unresolved,
    /// A class that the profile never saw.
    Class,
    /// The second try at `Class`, with a newer profile.
    ClassAgain,
    Overridden,
    /// A call site's target changed.
    Target,
    Exception,
    /// An intrinsic met a case that it leaves to the library.
    Intrinsic,
    /// A check that was moved before its loop.
    Hoisted,
    /// The second try at `Hoisted`, for only the checks that every iteration makes.
    HoistedAgain,
    /// A check of a loop's counter that was replaced by checks of its two ends.
    Range,
    /// The second try at `Range`, as for `HoistedAgain`.
    RangeAgain,
    /// No assumption failed: the interpreter just handles this case.
    Rare,
}

pub struct Graph {
    pub method: MethodRef,
    pub parameters: Vec<Ty>,
    pub nodes: Vec<Node>,
    pub blocks: Vec<BlockData>,
    pub states: Vec<StateData>,
    pub positions: Vec<PositionData>,
    pub virtuals: Vec<VirtualObject>,
    constants: HashMap<(Ty, i64), Value>,
    /// For each node, the one that replaces it, or itself.
    replacements: Vec<Value>,
}

impl Graph {
    pub fn new(method: MethodRef) -> Graph {
        let mut graph = Graph {
            method,
            parameters: Vec::new(),
            nodes: Vec::with_capacity(256),
            blocks: Vec::with_capacity(32),
            states: Vec::new(),
            positions: Vec::new(),
            virtuals: Vec::new(),
            constants: HashMap::default(),
            replacements: Vec::with_capacity(256),
        };
        graph.constant(Ty::Void, 0);
        graph.new_block(1.0);
        graph
    }

    /// Makes a node that is in no block yet.
    pub fn new_node(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = Value(self.nodes.len() as u32);
        self.nodes.push(Node { op, ty, args: SmallVec::from_slice(args), state: None, facts: Facts::default() });
        self.replacements.push(value);
        value
    }

    pub fn new_block(&mut self, frequency: f32) -> Block {
        let (phis, nodes) = (Vec::new(), Vec::new());
        self.blocks.push(BlockData { predecessors: SmallVec::new(), phis, nodes, end: Terminator::Open, frequency });
        Block(self.blocks.len() as u32 - 1)
    }

    pub fn new_state(&mut self, state: StateData) -> State {
        self.states.push(state);
        State(self.states.len() as u32 - 1)
    }

    /// Ends `block`, and adds it to the predecessors of its successors.
    pub fn terminate(&mut self, block: Block, end: Terminator) {
        for &successor in end.successors() {
            self[successor].predecessors.push(block);
        }
        self[block].end = end;
    }

    pub fn constant(&mut self, ty: Ty, bits: i64) -> Value {
        let bits = if matches!(ty, Ty::Int | Ty::Float) { i64::from(bits as i32) } else { bits };
        if let Some(&value) = self.constants.get(&(ty, bits)) {
            return value;
        }
        let value = self.new_node(Op::Const(bits), ty, &[]);
        self.constants.insert((ty, bits), value);
        value
    }

    pub fn int(&mut self, value: i32) -> Value {
        self.constant(Ty::Int, value.into())
    }

    pub fn long(&mut self, value: i64) -> Value {
        self.constant(Ty::Long, value)
    }

    pub fn null(&mut self) -> Value {
        self.constant(Ty::Ref, 0)
    }

    /// The address of a class, as `ClassOf` gives it.
    pub fn class(&mut self, class: ClassRef) -> Value {
        self.int(class.address() as i32)
    }

    pub fn as_constant(&self, value: Value) -> Option<i64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    /// The class whose address is `value`, which must be of the sort that `ClassOf` gives.
    pub fn as_class(&self, value: Value) -> Option<ClassRef> {
        // SAFETY: such a constant was made by `Graph::class`, and no class is unloaded during a compilation.
        self.as_constant(value)
            .filter(|&bits| bits != 0)
            .map(|bits| unsafe { loader::Class::from_address(bits as u32) })
    }

    /// Makes every use of `old` a use of `new`, and removes `old` from its block, at the next [`Graph::tidy`].
    pub fn replace(&mut self, old: Value, new: Value) {
        self.replacements[old.index()] = new;
    }

    /// What `value` has been replaced by, or itself.
    pub fn resolve(&self, mut value: Value) -> Value {
        while self.replacements[value.index()] != value {
            value = self.replacements[value.index()];
        }
        value
    }

    /// The frames of a state, innermost first.
    pub fn frames(&self, state: State) -> impl Iterator<Item = &StateData> {
        std::iter::successors(Some(&self[state]), |frame| frame.caller.map(|caller| &self[caller]))
    }

    /// Visits every value that deoptimising to `state` needs: virtual objects once each, and what they hold.
    pub fn for_each_state_value(&self, state: State, mut visit: impl FnMut(Value)) {
        let mut virtuals = SmallVec::<[Value; 8]>::new();
        let mut note = |value: Value, virtuals: &mut SmallVec<[Value; 8]>| {
            if matches!(self[value].op, Op::Virtual(_)) {
                if virtuals.contains(&value) {
                    return;
                }
                virtuals.push(value);
            }
            visit(value);
        };
        for frame in self.frames(state) {
            frame.values.iter().filter(|&&value| value != Value::NONE).for_each(|&value| note(value, &mut virtuals));
        }
        let mut next = 0;
        while let Some(&object) = virtuals.get(next) {
            self[object].args.iter().for_each(|&field| note(field, &mut virtuals));
            next += 1;
        }
    }
}
