//! Reference maps: which registers of a frame the collector must see.
//!
//! A register holds a live reference if some path goes on to use it as one before writing it. That needs no types
//! from the verifier. A map is worked out when a collection first finds a frame at that place, and is then kept.

use std::alloc::Layout;
use std::sync::atomic::Ordering::{Acquire, Release};

use classfile::bytecode::Kind;
use smallvec::SmallVec;

use crate::code::Code;
use crate::frame::Pc;
use crate::isa::{Control, Instruction, Op, Reg, Role};
use crate::translate::{UNUSED, callee_descriptor};

/// An entry of a method's list of maps. Its registers follow it.
#[repr(C)]
struct Map {
    next: u32,
    pc: u32,
    count: u32,
}

/// The registers that hold live references before the instruction at `pc`, or during the call that `pc` is inside.
pub(crate) fn references(code: &'static Code, pc: Pc) -> &'static [Reg] {
    let mut address = code.maps.load(Acquire);
    // SAFETY: the list holds only maps that were written below, in the arena of `code`.
    while let Some(map) = unsafe { (address as usize as *const Map).as_ref() } {
        if map.pc == pc.address() {
            let first = (address as usize + size_of::<Map>()) as *const Reg;
            // SAFETY: as above.
            return unsafe { std::slice::from_raw_parts(first, map.count as usize) };
        }
        address = map.next;
    }
    let registers = code.offset(pc).map_or_else(|| arguments(code).collect(), |offset| Flow::new(code).live_at(offset));
    let layout = Layout::from_size_align(size_of::<Map>() + size_of_val(&registers[..]), align_of::<Map>());
    let map = code.method().class().holder().alloc(layout.expect("a frame's size is limited")).cast::<Map>();
    // SAFETY: the memory is fresh, and fits the map and its registers.
    unsafe {
        map.write(Map { next: code.maps.load(Acquire), pc: pc.address(), count: registers.len() as u32 });
        let first = map.add(1).cast::<Reg>().as_ptr();
        first.copy_from_nonoverlapping(registers.as_ptr(), registers.len());
        // If two threads race here, one map is lost, and is made again when it is next needed.
        code.maps.store(map.as_ptr() as usize as u32, Release);
        std::slice::from_raw_parts(first, registers.len())
    }
}

/// The registers in which a call passes references.
fn arguments(code: &Code) -> impl Iterator<Item = Reg> {
    let kinds = (0..).zip(code.method().argument_kinds());
    kinds.filter(|&(_, &kind)| kind == loader::Kind::Reference).map(|(index, _)| Reg(index))
}

/// One instruction. Others are named by their place in the code.
struct Node {
    instruction: Instruction<'static>,
    /// What it reads as references.
    uses: SmallVec<[Reg; 4]>,
    successors: SmallVec<[u32; 2]>,
    handlers: SmallVec<[u32; 2]>,
}

struct Flow {
    code: &'static Code,
    nodes: Vec<Node>,
    /// The number of words in a set of registers.
    width: usize,
    /// For each node, the registers that are live before it.
    live: Vec<u64>,
}

fn insert(set: &mut [u64], register: Reg) {
    set[register.index() / 64] |= 1 << (register.index() % 64);
}

/// Removes a register, and says whether it was there.
fn remove(set: &mut [u64], register: Reg) -> bool {
    let bit = 1 << (register.index() % 64);
    set.get_mut(register.index() / 64).is_some_and(|word| std::mem::replace(word, *word & !bit) & bit != 0)
}

fn uses(code: &Code, instruction: Instruction<'_>) -> SmallVec<[Reg; 4]> {
    if instruction.op() == Op::Leaf {
        return arguments(code).collect();
    }
    if instruction.op() == Op::Trace {
        return crate::trace::references(code, code.bci(code.pc(instruction.offset))).collect();
    }
    if instruction.format().control != Control::Calls {
        let roles = instruction.format().operands.iter().enumerate();
        return roles
            .filter(|&(_, &role)| role == Role::Object)
            .map(|(index, _)| instruction.register(index))
            .collect();
    }
    let (method, _, invoke) = code.origin(code.pc(instruction.offset));
    let (descriptor, has_receiver) =
        callee_descriptor(method.class().pool().file().pool(), invoke).expect("the translator has read it");
    let kinds = has_receiver.then_some(Kind::Reference).into_iter().chain(descriptor.parameters().map(|it| it.kind()));
    instruction.arguments().zip(kinds).filter(|&(_, kind)| kind == Kind::Reference).map(|(it, _)| it).collect()
}

impl Flow {
    fn new(code: &'static Code) -> Flow {
        let instructions: Vec<_> = code.instructions().collect();
        let index = |offset: usize| instructions.partition_point(|it| it.offset < offset) as u32;
        let table: Vec<_> = code.method().code().iter().flat_map(|body| body.exception_table()).collect();
        let node = |(place, &instruction): (u32, &Instruction<'static>)| {
            let pc = code.pc(instruction.offset);
            let next =
                Some(place + 1).filter(|&next| instruction.falls_through() && (next as usize) < instructions.len());
            let bci = (!table.is_empty() && code.is_in_body(pc)).then(|| code.bci(pc));
            let handlers = table.iter().filter(|handler| bci.is_some_and(|bci| handler.covers(bci)));
            Node {
                instruction,
                uses: uses(code, instruction),
                successors: next.into_iter().chain(instruction.targets().map(index)).collect(),
                handlers: handlers.filter_map(|it| code.offset(code.find_entry(it.handler)?)).map(index).collect(),
            }
        };
        let nodes: Vec<Node> = (0..).zip(&instructions).map(node).collect();
        let width = usize::from(code.registers.count).div_ceil(64);
        let mut flow = Flow { code, live: vec![0; width * nodes.len()], nodes, width };
        if code.registers.has_subroutines {
            flow.connect_subroutines();
        }
        flow.solve();
        flow
    }

    /// Leads each `ret` to the instruction after each `jsr` that calls its subroutine.
    fn connect_subroutines(&mut self) {
        let mut returns = std::collections::HashMap::<u32, SmallVec<[u32; 2]>>::new();
        for (call, node) in (0..).zip(&self.nodes).filter(|(_, node)| node.instruction.op() == Op::Jsr) {
            returns.entry(node.successors[0]).or_default().push(call + 1);
        }
        for node in self.nodes.iter_mut().filter(|node| node.instruction.op() == Op::Ret) {
            node.successors = returns.get(&node.successors[0]).cloned().unwrap_or_default();
        }
    }

    fn before(&self, place: u32) -> &[u64] {
        &self.live[place as usize * self.width..][..self.width]
    }

    /// Sets `set` to what is live while a node runs, and says whether its result is a live reference.
    fn during(&self, node: &Node, set: &mut [u64]) -> bool {
        let add = |set: &mut [u64], place| set.iter_mut().zip(self.before(place)).for_each(|(to, from)| *to |= from);
        set.fill(0);
        node.successors.iter().for_each(|&place| add(set, place));
        let makes_reference = node.instruction.result().is_some_and(|result| remove(set, result));
        if !node.handlers.is_empty() {
            // A handler finds the exception at the bottom of the operand stack, not what is there now.
            let bottom = Reg(self.code.registers.stack);
            let was_live = remove(set, bottom);
            node.handlers.iter().for_each(|&place| add(set, place));
            remove(set, bottom);
            if was_live {
                insert(set, bottom);
            }
        }
        makes_reference
    }

    fn solve(&mut self) {
        let mut set = vec![0; self.width];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (place, node) in self.nodes.iter().enumerate().rev() {
                let makes_reference = self.during(node, &mut set);
                node.uses.iter().for_each(|&register| insert(&mut set, register));
                if makes_reference && node.instruction.op() == Op::Move {
                    insert(&mut set, node.instruction.register(1));
                }
                let before = &mut self.live[place * self.width..][..self.width];
                changed |= *before != *set;
                before.copy_from_slice(&set);
            }
        }
    }

    fn live_at(&self, offset: usize) -> Vec<Reg> {
        let code = self.code;
        let place = self.nodes.partition_point(|node| node.instruction.offset <= offset) - 1;
        let mut set = self.before(place as u32).to_vec();
        if self.nodes[place].instruction.offset != offset {
            self.during(&self.nodes[place], &mut set);
        }
        if let Some(lock) = code.registers.lock().filter(|_| code.is_in_body(code.pc(offset))) {
            insert(&mut set, lock);
        }
        if code.registers.has_subroutines {
            // These hold only references, and return addresses, which look like null.
            let references = &code.locals()[code.locals().len() / 2..];
            references.iter().filter(|&&register| register != UNUSED).for_each(|&register| insert(&mut set, register));
        }
        (0..code.registers.count).map(Reg).filter(|&register| remove(&mut set, register)).collect()
    }
}
