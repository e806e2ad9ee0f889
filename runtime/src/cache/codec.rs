//! The encoding of keys and entries: 32-bit numbers and counted byte strings, in the machine's byte order.

/// Builds an entry.
#[derive(Clone, Debug, Default)]
pub struct Encoder(Vec<u8>);

impl Encoder {
    /// Adds a number.
    #[inline]
    pub fn number(&mut self, value: u32) {
        self.0.extend_from_slice(&value.to_ne_bytes());
    }

    /// Adds a number of 64 bits.
    #[inline]
    pub fn wide(&mut self, value: u64) {
        self.0.extend_from_slice(&value.to_ne_bytes());
    }

    /// Adds a byte string of less than 4 GB.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len().try_into().expect("an entry is smaller than 4 GB"));
        self.0.extend_from_slice(bytes);
    }

    /// Adds the number of items, and then each of them.
    pub fn list<T>(&mut self, items: &[T], mut add: impl FnMut(&mut Encoder, &T)) {
        self.number(items.len() as u32);
        items.iter().for_each(|item| add(self, item));
    }

    /// Adds items of `N` bytes each.
    pub fn table<T, const N: usize>(&mut self, items: &[T], encode: impl Fn(&T) -> [u8; N]) {
        self.number((N * items.len()) as u32);
        self.0.reserve(N * items.len());
        self.0.extend(items.iter().flat_map(encode));
    }

    /// What has been added.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Reads what an [`Encoder`] wrote. Each method gives `None` past the end.
#[derive(Clone, Copy, Debug)]
pub struct Decoder<'a>(pub &'a [u8]);

impl<'a> Decoder<'a> {
    /// Reads a number.
    #[inline]
    pub fn number(&mut self) -> Option<u32> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u32::from_ne_bytes(*first))
    }

    /// Reads a number of 64 bits.
    #[inline]
    pub fn wide(&mut self) -> Option<u64> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u64::from_ne_bytes(*first))
    }

    /// Reads a byte string.
    #[inline]
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?;
        self.0.split_off(..length as usize)
    }

    /// Reads a table.
    #[inline]
    pub fn table<const N: usize>(&mut self) -> Option<&'a [[u8; N]]> {
        self.bytes().map(|bytes| bytes.as_chunks().0)
    }

    /// Reads a list.
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Decoder<'a>) -> Option<T>) -> Option<Vec<T>> {
        let count = self.number()? as usize;
        let mut items = Vec::with_capacity(count.min(self.0.len()));
        for _ in 0..count {
            items.push(read(self)?);
        }
        Some(items)
    }
}
