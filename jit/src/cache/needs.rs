//! What must have happened in a run before a stored compilation can be repeated.

use classfile::{Constant, CpIndex};
use runtime::cache::{Decoder, Encoder};
use runtime::prelude::{ClassRef, Mutator, peek};

use super::names::Classes;

/// Something about the class with this name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Need {
    pub class: u64,
    pub event: Event,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Event {
    Loaded,
    Initialized,
    /// The constant at this index is resolved. If it is a string, the compiler sees to that.
    Resolved(u16),
    /// The `invokedynamic` in the method with this index is linked.
    Linked {
        method: u16,
        bci: u16,
    },
}

fn is_string(class: ClassRef, index: u16) -> bool {
    class.file().is_some_and(|file| matches!(file.pool().get(CpIndex(index)), Ok(Constant::String(_))))
}

impl Need {
    pub fn is_met(self, classes: &mut Classes) -> bool {
        classes.find(self.class).is_some_and(|class| match self.event {
            Event::Loaded => true,
            Event::Initialized => class.is_initialized(),
            Event::Resolved(index) => {
                let exists = class.file().is_some_and(|file| index < file.pool().count());
                is_string(class, index) || exists && class.pool().get(index).is_some()
            }
            Event::Linked { method, bci } => {
                let has_site = |code: classfile::Code<'_>| {
                    let mut instructions = code.instructions().map_while(Result::ok);
                    instructions.any(|(at, it)| at.0 == bci && matches!(it, classfile::Instruction::InvokeDynamic(_)))
                };
                let method =
                    class.methods().get(usize::from(method)).filter(|method| method.code().is_some_and(has_site));
                method.is_some_and(|method| peek::dynamic_call(method, bci).is_some())
            }
        })
    }

    /// Interns a string literal that this run has not reached yet, as HotSpot's compilers do. This is a safepoint.
    pub fn meet(self, m: &mut Mutator, class: ClassRef) {
        if let Event::Resolved(index) = self.event
            && is_string(class, index)
            && class.pool().get(index).is_none()
        {
            m.scope(|m| {
                // The handle keeps the class loaded.
                if m.mirror(class).and_then(|_| m.resolve_constant(class, index)).is_err() {
                    m.take_exception();
                }
            });
        }
    }

    pub fn encode(to: &mut Encoder, need: &Need) {
        let (sort, detail) = match need.event {
            Event::Loaded => (0, 0),
            Event::Initialized => (1, 0),
            Event::Resolved(index) => (2, index.into()),
            Event::Linked { method, bci } => (3, u32::from(method) << 16 | u32::from(bci)),
        };
        to.wide(need.class);
        [sort, detail].into_iter().for_each(|number| to.number(number));
    }

    pub fn decode(from: &mut Decoder<'_>) -> Option<Need> {
        let (class, sort, detail) = (from.wide()?, from.number()?, from.number()?);
        let (high, low) = ((detail >> 16) as u16, detail as u16);
        let events =
            [Event::Loaded, Event::Initialized, Event::Resolved(low), Event::Linked { method: high, bci: low }];
        Some(Need { class, event: *events.get(sort as usize)? })
    }
}
