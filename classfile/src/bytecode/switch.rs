//! The operands of `tableswitch` and `lookupswitch`.

use core::fmt;

use super::{Bci, Fault, target};

/// A decoded switch of either kind. All its targets lie within the method.
#[doc = example!(r##"let (Instruction::Switch(switch), _) = decode(pick.code(pool)?.unwrap().bytes, Bci(1))? else { panic!() };
assert!(switch.is_table() && switch.len() == 3);
assert_eq!((switch.cases().next(), switch.default()), (Some((1, Bci(28))), Bci(37)));
assert_eq!(switch.targets().count(), 4);"##)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Switch<'a> {
    /// For a table, `low`, `high` and the jumps. For a lookup, the pairs of key and jump.
    words: &'a [[u8; 4]],
    bci: Bci,
    default: Bci,
    is_table: bool,
}

impl<'a> Switch<'a> {
    /// Decodes the switch at `at`, and returns it with its length.
    #[inline(never)]
    pub(super) fn decode(code: &'a [u8], at: usize, is_table: bool) -> Result<(Self, usize), Fault> {
        let start = (at + 4) & !3;
        let (words, _) = code.get(start..).ok_or(Fault::Truncated)?.as_chunks();
        let word = |index: usize| words.get(index).map(|&word| i32::from_be_bytes(word)).ok_or(Fault::Truncated);
        let (first, end) = if is_table {
            let span = i64::from(word(2)?) - i64::from(word(1)?);
            (1, 4 + u64::try_from(span).map_err(|_| Fault::Expected("low <= high in a tableswitch"))?)
        } else {
            (2, 2 + 2 * u64::try_from(word(1)?).map_err(|_| Fault::Expected("a count of pairs in a lookupswitch"))?)
        };
        let end = usize::try_from(end).map_err(|_| Fault::Truncated)?;
        let words = words.get(first..end).ok_or(Fault::Truncated)?;
        let switch = Self { words, bci: Bci(at as u16), default: target(code, at, word(0)?)?, is_table };
        for index in 0..switch.len() {
            target(code, at, switch.entry(index).1)?;
        }
        Ok((switch, start + 4 * end - at))
    }

    /// The key and relative jump of a case.
    #[inline]
    fn entry(&self, index: usize) -> (i32, i32) {
        let word = |index: usize| i32::from_be_bytes(self.words[index]);
        if self.is_table { (word(0) + index as i32, word(2 + index)) } else { (word(2 * index), word(2 * index + 1)) }
    }

    /// Whether this is a `tableswitch`, whose keys are consecutive and at least one.
    #[inline]
    pub fn is_table(&self) -> bool {
        self.is_table
    }

    /// Where control goes when no key matches.
    #[inline]
    pub fn default(&self) -> Bci {
        self.default
    }

    /// The number of cases, without the default.
    #[inline]
    pub fn len(&self) -> usize {
        if self.is_table { self.words.len() - 2 } else { self.words.len() / 2 }
    }

    /// Whether there is only the default.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each key with its target, in file order. In verified code the keys ascend.
    #[inline]
    pub fn cases(&self) -> impl ExactSizeIterator<Item = (i32, Bci)> + DoubleEndedIterator + Clone + use<'a> {
        let switch = *self;
        (0..switch.len()).map(move |index| {
            let (key, jump) = switch.entry(index);
            (key, Bci((i32::from(switch.bci.0) + jump) as u16))
        })
    }

    /// The default target, then that of each case.
    #[inline]
    pub fn targets(&self) -> impl Iterator<Item = Bci> + Clone + use<'a> {
        core::iter::once(self.default).chain(self.cases().map(|(_, target)| target))
    }
}

impl fmt::Debug for Switch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.cases()).entry(&format_args!("default"), &self.default).finish()
    }
}

/// Writes the default target, and a list of each key with its target.
#[cfg(feature = "serde")]
impl serde::Serialize for Switch<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.default, self.cases().collect::<alloc::vec::Vec<_>>()).serialize(serializer)
    }
}
