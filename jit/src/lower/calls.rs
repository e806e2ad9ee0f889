//! The calling convention, which [`crate::machine`] describes: a function's entry, its calls and their exceptions.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, SourceLoc, types};
use cranelift_codegen::isa::CallConv;
use foldhash::HashMap;
use runtime::prelude::{Class, Method, MethodRef, Mutator};
use smallvec::SmallVec;

use super::backend::Mark;
use super::conditions::Test;
use super::references::Form;
use super::{Lowered, Lowering, MEMORY, bits_type};
use crate::compile::Bailout;
use crate::ir::{BitSet, Block, Op, Position, Routine, Target, Terminator, Ty, Value};
use crate::machine::{CallSite, REGISTER_ARGUMENTS, SCRATCH_ENTRIES, Stub};

type Types = SmallVec<[clif::Type; 8]>;
type Values = SmallVec<[clif::Value; 6]>;

#[derive(Default)]
pub struct Imports {
    signatures: HashMap<(CallConv, Types, Types), clif::SigRef>,
    stubs: HashMap<(Stub, clif::SigRef), clif::FuncRef>,
}

enum Callee {
    Stub(Stub),
    Address(clif::Value),
}

fn signature(convention: CallConv, parameters: &[clif::Type], results: &[clif::Type]) -> clif::Signature {
    let list = |types: &[clif::Type]| types.iter().map(|&ty| AbiParam::new(ty)).collect();
    clif::Signature { params: list(parameters), returns: list(results), call_conv: convention }
}

fn result_types(ty: Ty) -> Types {
    (ty != Ty::Void).then(|| bits_type(ty)).into_iter().collect()
}

impl Lowering<'_> {
    fn import_signature(&mut self, convention: CallConv, args: &[clif::Value], results: &[clif::Type]) -> clif::SigRef {
        let func = &mut *self.cursor.func;
        let key = (convention, args.iter().map(|&arg| func.dfg.value_type(arg)).collect(), results.into());
        let import = |key: &(_, Types, Types)| func.import_signature(signature(convention, &key.1, &key.2));
        *self.imports.signatures.entry(key).or_insert_with_key(import)
    }

    fn import_stub(&mut self, stub: Stub, signature: clif::SigRef) -> clif::FuncRef {
        let func = &mut *self.cursor.func;
        *self.imports.stubs.entry((stub, signature)).or_insert_with(|| {
            let name = func.declare_imported_user_function(clif::UserExternalName::new(0, stub as u32));
            let name = clif::ExternalName::User(name);
            func.import_function(clif::ExtFuncData { name, signature, colocated: true, patchable: false })
        })
    }

    fn own_results(&self) -> Types {
        result_types(self.graph.method.return_kind().into())
    }

    /// Takes the arguments. A method that makes calls first tests the stack's limit, which is also a poll; if that
    /// fails it hands its arguments to the VM, as though it were not compiled.
    pub(super) fn prologue(&mut self) {
        let graph = self.graph;
        if graph.parameters.len() > SCRATCH_ENTRIES {
            self.bailout = Some(Bailout("it has too many live locals"));
        }
        let in_registers = graph.parameters.iter().take(REGISTER_ARGUMENTS).map(|&ty| bits_type(ty));
        let parameters: Types = std::iter::once(types::I64).chain(in_registers).collect();
        self.cursor.func.signature = signature(CallConv::Tail, &parameters, &self.own_results());
        let entry = self.new_block_if(false);
        self.switch_to(entry);
        let args: Values = parameters.iter().map(|&ty| self.add_parameter(entry, ty)).collect();

        let mut nodes = self.cfg.order.iter().flat_map(|&block| &graph[block].nodes);
        let makes_calls = nodes.any(|&node| matches!(graph[node].op, Op::Call(..)));
        if !self.settings.is_loop_entry && (makes_calls || self.settings.countdown.is_some()) {
            let (thread, pointer) = (self.thread(), self.cursor.ins().get_stack_pointer(types::I64));
            let limit = self.read(types::I64, thread, Mutator::ENTRY_LIMIT_OFFSET);
            let (is_over, over) =
                (self.cursor.ins().icmp(IntCC::UnsignedLessThan, pointer, limit), self.new_block_if(true));
            self.divert_if(is_over, over);
            if let Some(countdown) = self.settings.countdown {
                let is_due = self.count_down(countdown);
                self.divert_if(is_due, over);
            }
            let body = self.current_block();
            self.switch_to(over);
            let signature = self.import_signature(CallConv::Tail, &args, &self.own_results());
            let stub = self.import_stub(Stub::CallOut, signature);
            self.cursor.ins().return_call(stub, &args);
            self.switch_to(body);
        }
        for &value in &graph[Block::ENTRY].nodes {
            if let Op::Param(index) = graph[value].op {
                let bits = args.get(1 + usize::from(index)).copied().unwrap_or_else(|| {
                    let thread = self.thread();
                    self.read(bits_type(graph[value].ty), thread, Self::scratch(index.into()))
                });
                self.define_from_bits(value, bits);
            }
        }
    }

    /// Takes one from the `i32` at `address`, and tells whether that has made it negative.
    pub(super) fn count_down(&mut self, address: usize) -> clif::Value {
        let counter = self.long(address as i64);
        let old = self.read(types::I32, counter, 0);
        let new = self.cursor.ins().iadd_imm_s(old, -1);
        self.write(new, counter, 0);
        self.cursor.ins().icmp_imm_s(IntCC::SignedLessThan, new, 0)
    }

    /// Emits a call instruction during which the VM can find the frame's position and references.
    fn at_site(&mut self, at: Position, live: &BitSet, emit: impl FnOnce(&mut Self) -> clif::Inst) -> clif::Inst {
        let first = self.tables.slots.len() as u32;
        for number in live.iter() {
            let value = self.liveness.reference(number);
            if !self.graph[value].op.floats() {
                assert!(self.registers.saved.contains(number), "v{} is not saved in {}", value.0, self.graph.method);
                let slot = self.slot(value);
                self.tables.slots.push(slot);
            }
        }
        let (position, mark) = (self.tables.add_position(self.graph, at), Mark::Site(self.tables.sites.len()));
        self.tables.sites.push(CallSite::new(position, first..self.tables.slots.len() as u32));
        self.marked(mark, emit)
    }

    fn marked(&mut self, mark: Mark, emit: impl FnOnce(&mut Self) -> clif::Inst) -> clif::Inst {
        self.cursor.set_srcloc(mark.location());
        let call = emit(self);
        self.cursor.set_srcloc(SourceLoc::default());
        call
    }

    pub(super) fn call(&mut self, value: Value, target: Target, at: Position) {
        let node = &self.graph[value];
        let (callee, first, args) = match target {
            Target::Method(method) => {
                let address = self.long(method.address());
                (None, address, &node.args[..])
            }
            Target::Indirect => (None, self.meta_address(node.args[0]), &node.args[1..]),
            Target::Interface(method) => {
                let (selected, entry) = self.select_in_interface_table(node.args[0], method);
                (Some(Callee::Address(entry)), selected, &node.args[..])
            }
            Target::Runtime(routine) => (Some(Callee::Stub(Stub::Runtime)), self.int(routine as u32), &node.args[..]),
        };
        let live = self.reach_safepoint();
        self.save_live(&live);
        let mut values = Values::from_slice(&[first]);
        for (index, &arg) in args.iter().enumerate() {
            let bits = self.bits(arg);
            if index < REGISTER_ARGUMENTS {
                values.push(bits);
            } else {
                let thread = self.thread();
                self.write(bits, thread, Self::scratch(index));
            }
        }
        self.registers.held.clear();
        let callee = callee.unwrap_or_else(|| Callee::Address(self.read(types::I64, first, Method::ENTRY_OFFSET)));
        let signature = self.import_signature(CallConv::Tail, &values, &result_types(node.ty));

        let block = &self.graph[self.block];
        if let (Terminator::Catch(targets), true) = (&block.end, block.nodes.last() == Some(&value)) {
            let [returned, thrown] = targets.map(|target| self.new_successor(target));
            let result = (node.ty != Ty::Void).then(|| self.add_parameter(returned, bits_type(node.ty)));
            let dfg = &mut self.cursor.func.dfg;
            let normal = dfg.block_call(returned, result.map(|_| clif::BlockArg::TryCallRet(0)).as_slice());
            let handler = clif::ExceptionTableItem::Default(dfg.block_call(thrown, &[]));
            let table = dfg.exception_tables.push(clif::ExceptionTableData::new(signature, normal, [handler]));
            self.at_site(at, &live, |l| match callee {
                Callee::Address(address) => l.cursor.ins().try_call_indirect(address, &values, table),
                Callee::Stub(stub) => {
                    let stub = l.import_stub(stub, signature);
                    l.cursor.ins().try_call(stub, &values, table)
                }
            });
            self.switch_to(returned);
            result.into_iter().for_each(|result| self.define_from_bits(value, result));
            return self.update_successor(targets[0]);
        }
        let call = self.at_site(at, &live, |l| l.call_instruction(callee, signature, &values));
        if let Some(&result) = self.cursor.func.dfg.inst_results(call).first() {
            self.define_from_bits(value, result);
        }
    }

    fn call_instruction(&mut self, callee: Callee, signature: clif::SigRef, args: &[clif::Value]) -> clif::Inst {
        match callee {
            Callee::Address(address) => self.cursor.ins().call_indirect(signature, address, args),
            Callee::Stub(stub) => {
                let stub = self.import_stub(stub, signature);
                self.cursor.ins().call(stub, args)
            }
        }
    }

    /// Gives a method and the code to call with it: the selected one if the first probe finds it, and otherwise the
    /// resolved one and a stub that selects.
    fn select_in_interface_table(&mut self, receiver: Value, resolved: MethodRef) -> (clif::Value, clif::Value) {
        let object = self.address(receiver);
        let class = self.cursor.ins().uload32(MEMORY, object, heap::SHAPE_OFFSET as i32);
        let table = self.read(types::I64, class, Class::INTERFACE_TABLE_OFFSET);
        let mask = self.cursor.ins().ushr_imm_u(table, 32);
        // The probe is worked out here, so that stored code has only the address to relocate.
        let address = self.long(resolved.address());
        let probe = self.cursor.ins().ushr_imm_u(address, i64::from(Method::INTERFACE_PROBE_SHIFT));
        let offset = self.cursor.ins().band(mask, probe);
        let start = self.cursor.ins().ireduce(types::I32, table);
        let start = self.cursor.ins().uextend(types::I64, start);
        let place = self.cursor.ins().iadd(start, offset);
        let entry = self.read(types::I64, place, 0);
        let key = self.cursor.ins().ireduce(types::I32, entry);
        let is_other = self.cursor.ins().icmp_imm_u(IntCC::NotEqual, key, i64::from(resolved.address()));
        let (miss, join) = (self.new_block_if(true), self.new_block());
        self.divert_if(is_other, miss);
        let selected = self.cursor.ins().ushr_imm_u(entry, 32);
        let code = self.read(types::I64, selected, Method::ENTRY_OFFSET);
        self.goto(join, &[selected, code]);
        self.switch_to(miss);
        let args = [self.long(resolved.address()), self.long(Stub::Select.address() as i64)];
        self.goto(join, &args);
        self.switch_to(join);
        (self.add_parameter(join, types::I64), self.add_parameter(join, types::I64))
    }

    /// Calls a routine that keeps all registers.
    pub(super) fn call_preserving(
        &mut self,
        routine: Routine,
        args: &[clif::Value],
        safepoint: Option<(Position, &BitSet)>,
    ) {
        let args: Values = std::iter::once(self.int(routine as u32)).chain(args.iter().copied()).collect();
        let signature = self.import_signature(CallConv::PreserveAll, &args, &[]);
        let emit = |l: &mut Self| l.call_instruction(Callee::Stub(Stub::Preserving), signature, &args);
        match safepoint {
            Some((at, live)) => self.at_site(at, live, emit),
            None => emit(self),
        };
    }

    /// What the routine that has just been called in that way gave.
    pub(super) fn preserved_result(&mut self) -> clif::Value {
        let thread = self.thread();
        self.cursor.ins().uload32(MEMORY, thread, Self::scratch(0) as i32)
    }

    /// Ends an exit, which may be that of only this guard.
    pub(super) fn call_exit(&mut self, guard: Option<usize>) {
        let signature = self.import_signature(CallConv::PreserveAll, &[], &[]);
        let emit = |l: &mut Self| l.call_instruction(Callee::Stub(Stub::Exit), signature, &[]);
        match guard {
            Some(guard) => self.marked(Mark::Guard(guard), emit),
            None => emit(self),
        };
        self.unreachable();
    }

    pub(super) fn throw(&mut self, exception: Value) {
        let args = [self.int(Routine::Throw as u32), self.bits(exception)];
        let signature = self.import_signature(CallConv::Tail, &args, &[]);
        self.call_instruction(Callee::Stub(Stub::Runtime), signature, &args);
        self.unreachable();
    }

    pub(super) fn catch(&mut self, value: Value) {
        let (thread, null) = (self.thread(), self.int(0));
        let exception = self.cursor.ins().uload32(MEMORY, thread, Mutator::PENDING_OFFSET as i32);
        self.write(null, thread, Mutator::PENDING_OFFSET);
        self.hold(value, Form::Narrow(exception));
    }

    /// Calls a C function that neither throws nor reaches a safepoint.
    pub(super) fn call_function(&mut self, function: usize, args: &[clif::Value], results: &[clif::Type]) -> Values {
        let (signature, address) =
            (self.import_signature(CallConv::SystemV, args, results), self.long(function as i64));
        let call = self.cursor.ins().call_indirect(signature, address, args);
        self.cursor.func.dfg.inst_results(call).into()
    }

    pub(super) fn call_leaf(&mut self, value: Value, function: usize) {
        let node = &self.graph[value];
        let mut args: Values = node.args.iter().map(|&arg| self.bits(arg)).collect();
        args.insert(0, self.thread());
        let results = self.call_function(function, &args, &[bits_type(node.ty), types::I32]);
        self.define_from_bits(value, results[0]);
        self.leaf_done = Some(results[1]);
    }

    pub(super) fn leaf_done(&mut self, value: Value) {
        let done = self.leaf_done.take().expect("the node directly follows its leaf");
        self.values[value.index()] = Lowered::Test(Test::Int(IntCC::NotEqual, done, self.int(0)));
    }
}
