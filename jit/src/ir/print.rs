//! A graph as text.

use std::fmt::{self, Display, Formatter};

use super::{Access, Cfg, Graph, Op, Order, State, Target, Terminator, Trap, Ty, Value};

impl Display for Trap {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} in {}.{}@{}", self.reason, self.method.class().name(), self.method.name(), self.bci)
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {:?}", self.kind, self.place)?;
        if self.order == Order::Plain { Ok(()) } else { write!(f, " {:?}", self.order) }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Op::Const(bits) => write!(f, "{bits}"),
            Op::Object(_) => f.write_str("Object"),
            Op::Virtual(_) => f.write_str("Virtual"),
            Op::Param(index) => write!(f, "Param {index}"),
            Op::Phi => f.write_str("Phi"),
            Op::Binary(op) => write!(f, "{op:?}"),
            Op::Unary(op) => write!(f, "{op:?}"),
            Op::Compare(op) => write!(f, "{op:?}"),
            Op::Select => f.write_str("Select"),
            Op::Fma => f.write_str("Fma"),
            Op::ClassOf => f.write_str("ClassOf"),
            Op::ClassOrVoid => f.write_str("ClassOrVoid"),
            Op::Length => f.write_str("Length"),
            Op::IsSubtype => f.write_str("IsSubtype"),
            Op::Overridden(method) => write!(f, "Overridden <{method}>"),
            Op::Load(access) => write!(f, "Load {access}"),
            Op::Store(access) => write!(f, "Store {access}"),
            Op::Atomic(op, access) => write!(f, "Atomic{op:?} {access}"),
            Op::Fence { full } => f.write_str(if full { "FullFence" } else { "Fence" }),
            Op::Guard { holds, trap } => write!(f, "Guard{} <{trap}>", if holds { "" } else { "Not" }),
            Op::LoopEntry { .. } => f.write_str("LoopEntry"),
            Op::Call(Target::Method(method), _) => write!(f, "Call <{method}>"),
            Op::Call(Target::Indirect, _) => f.write_str("CallIndirect"),
            Op::Call(Target::Interface(method), _) => write!(f, "CallInterface <{method}>"),
            Op::Call(Target::Runtime(routine), _) => write!(f, "CallRuntime <{routine:?}>"),
            Op::Leaf { .. } => f.write_str("Leaf"),
            Op::LeafDone => f.write_str("LeafDone"),
            Op::Exception => f.write_str("Exception"),
            Op::New(class, _) => write!(f, "New <{}>", class.name()),
            Op::NewArray(class, _) => write!(f, "NewArray <{}>", class.name()),
            Op::MonitorEnter(_) => f.write_str("MonitorEnter"),
            Op::MonitorExit(_) => f.write_str("MonitorExit"),
            Op::KeepAlive => f.write_str("KeepAlive"),
            Op::Poll(_) => f.write_str("Poll"),
        }
    }
}

impl Graph {
    fn write_values(&self, f: &mut Formatter<'_>, values: &[Value]) -> fmt::Result {
        values.iter().try_for_each(|&value| match (self[value].op, self[value].ty) {
            (_, Ty::Void) => f.write_str(" _"),
            (Op::Const(_), Ty::Ref) => f.write_str(" null"),
            (Op::Const(bits), Ty::Float) => write!(f, " {:?}f", f32::from_bits(bits as u32)),
            (Op::Const(bits), Ty::Double) => write!(f, " {:?}", f64::from_bits(bits as u64)),
            (Op::Const(bits), _) => write!(f, " {bits}"),
            (Op::Object(_), _) => write!(f, " object{}", value.0),
            (Op::Virtual(_), _) => write!(f, " virtual{}", value.0),
            _ => write!(f, " v{}", value.0),
        })
    }

    fn write_state(&self, f: &mut Formatter<'_>, state: Option<State>) -> fmt::Result {
        for frame in state.into_iter().flat_map(|state| self.frames(state)) {
            write!(f, " [{}@{}", frame.method.name(), frame.bci)?;
            self.write_values(f, &frame.values)?;
            f.write_str("]")?;
        }
        writeln!(f)
    }
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for block in Cfg::new(self).order {
            let data = &self[block];
            write!(f, "b{} ({:.3}) <-", block.0, data.frequency)?;
            data.predecessors.iter().try_for_each(|from| write!(f, " b{}", from.0))?;
            writeln!(f)?;
            for &value in data.phis.iter().chain(&data.nodes) {
                let node = &self[value];
                match node.ty {
                    Ty::Void => write!(f, "  {}", node.op)?,
                    ty => write!(f, "  v{}: {ty:?} = {}", value.0, node.op)?,
                }
                self.write_values(f, &node.args)?;
                self.write_state(f, node.state)?;
            }
            match &data.end {
                Terminator::Open => f.write_str("  Open"),
                Terminator::Jump(_) => f.write_str("  Jump"),
                Terminator::Branch { .. } => f.write_str("  Branch"),
                Terminator::Switch { table, .. } => write!(f, "  Switch {table:?}"),
                Terminator::Catch(_) => f.write_str("  Catch"),
                Terminator::Return(_) => f.write_str("  Return"),
                Terminator::Throw(..) => f.write_str("  Throw"),
                Terminator::Deoptimize { trap, .. } => write!(f, "  Deoptimize <{trap}>"),
            }?;
            self.write_values(f, data.end.operand().as_slice())?;
            data.end.successors().iter().try_for_each(|to| write!(f, " b{}", to.0))?;
            self.write_state(f, data.end.state())?;
        }
        Ok(())
    }
}
