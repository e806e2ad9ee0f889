//! The runs of instructions that have a handler of their own.

macro_rules! for_each_sequence {
    ($callback:ident) => {
        $callback! {
            1 * Jsr 0, Nop 0;
        }
    };
}

pub(crate) use for_each_sequence;
