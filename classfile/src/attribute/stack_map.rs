//! The `StackMapTable` attribute (JVMS 4.7.4), in its stored form: each frame is a change to the one before.

use crate::{
    Bci, CpIndex, Error, ErrorKind, List, Result,
    reader::{Item, Reader},
};

const FRAME: &str = "a stack map frame";

/// The type of a local or stack entry in a frame. A `long` or `double` is one entry, though it takes two slots.
///
/// [`StackMapFrame`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum VerificationType {
    /// Unusable.
    Top,
    /// `int`, or a smaller type.
    Integer,
    /// `float`.
    Float,
    /// `double`.
    Double,
    /// `long`.
    Long,
    /// The type of `null`.
    Null,
    /// `this` in a constructor, before it has called another.
    UninitializedThis,
    /// The type that this `Class` constant names.
    Object(CpIndex),
    /// The result of the `new` at this offset, before its constructor is called.
    Uninitialized(Bci),
}

impl<'a> Item<'a> for VerificationType {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        const WHAT: &str = "a verification type";
        Ok(match reader.u8(WHAT)? {
            0 => Self::Top,
            1 => Self::Integer,
            2 => Self::Float,
            3 => Self::Double,
            4 => Self::Long,
            5 => Self::Null,
            6 => Self::UninitializedThis,
            7 => Self::Object(reader.index(WHAT)?),
            8 => Self::Uninitialized(Bci(reader.u16(WHAT)?)),
            _ => return Err(Error::expected(reader.offset() - 1, WHAT)),
        })
    }
}

/// How a frame's locals differ from those of the frame before it.
///
/// [`StackMapFrame`] has an example.
#[derive(Clone, Debug)]
pub enum FrameLocals<'a> {
    /// They are the same.
    Same,
    /// This many entries, from 1 to 3, are dropped from the end.
    Chop(u8),
    /// These entries are added at the end.
    Append(List<'a, VerificationType>),
    /// These entries replace them all.
    Full(List<'a, VerificationType>),
}

/// One frame of a `StackMapTable`.
#[doc = example!(r##"let mut handler = run.code(pool)?.unwrap().attributes.stack_map(pool)?.next().unwrap()?;
assert!(matches!(handler.locals, FrameLocals::Same));
let Some(VerificationType::Object(caught)) = handler.stack.next() else { panic!() };
assert_eq!(pool.class_name(caught)?, b"java/lang/RuntimeException");"##)]
#[derive(Clone, Debug)]
pub struct StackMapFrame<'a> {
    /// The instruction that it describes.
    pub bci: Bci,
    /// Its locals.
    pub locals: FrameLocals<'a>,
    /// Its whole operand stack, from the bottom.
    pub stack: List<'a, VerificationType>,
}

/// An iterator over the frames of a `StackMapTable`. It ends after its first error.
#[doc = example!(r##"let frames = pick.code(pool)?.unwrap().attributes.stack_map(pool)?;
let offsets = frames.map(|frame| Ok(frame?.bci.0)).collect::<Result<Vec<_>>>()?;
assert_eq!(offsets, [28, 31, 34, 37]);"##)]
#[derive(Clone, Debug, Default)]
pub struct StackMapFrames<'a> {
    reader: Reader<'a>,
    count: u16,
    /// The offset that the next frame's delta is added to.
    base: u32,
}

impl<'a> StackMapFrames<'a> {
    #[inline]
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self> {
        // HotSpot takes an attribute with no bytes for one with no frames.
        let count = if reader.rest().is_empty() { 0 } else { reader.u16("the number of frames")? };
        let frames = Self { reader: *reader, count, base: 0 };
        reader.take(reader.rest().len(), "frames")?;
        Ok(frames)
    }

    /// The locals of the next frame. They can be read even if its stack is malformed.
    pub fn peek_locals(&self) -> Option<FrameLocals<'a>> {
        Some(self.clone().head().ok().filter(|_| self.count > 0)?.2)
    }

    /// Reads a frame's tag, offset delta and locals.
    #[inline]
    fn head(&mut self) -> Result<(u8, u16, FrameLocals<'a>)> {
        let reader = &mut self.reader;
        let tag = reader.u8(FRAME)?;
        let delta = match tag {
            0..=127 => u16::from(tag & 63),
            128..=246 => return Err(Error::expected(reader.offset() - 1, FRAME)),
            247.. => reader.u16(FRAME)?,
        };
        let locals = match tag {
            248..=250 => FrameLocals::Chop(251 - tag),
            252..=254 => FrameLocals::Append(reader.items(u16::from(tag - 251))?),
            255 => FrameLocals::Full(reader.list(FRAME)?),
            _ => FrameLocals::Same,
        };
        Ok((tag, delta, locals))
    }

    #[inline]
    fn frame(&mut self) -> Result<StackMapFrame<'a>> {
        let start = self.reader.offset();
        let (tag, delta, locals) = self.head()?;
        let stack = match tag {
            64..=127 | 247 => self.reader.items(1)?,
            255 => self.reader.list(FRAME)?,
            _ => List::default(),
        };
        let bci = self.base + u32::from(delta);
        self.base = bci + 1;
        let bci =
            u16::try_from(bci).map_err(|_| Error::new(start, ErrorKind::TooLarge("a frame past offset 65535")))?;
        Ok(StackMapFrame { bci: Bci(bci), locals, stack })
    }
}

impl<'a> Iterator for StackMapFrames<'a> {
    type Item = Result<StackMapFrame<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let Some(count) = self.count.checked_sub(1) else {
            return core::mem::take(&mut self.reader).finish("the stack map").err().map(Err);
        };
        self.count = count;
        Some(self.frame().inspect_err(|_| *self = Self::default()))
    }
}
