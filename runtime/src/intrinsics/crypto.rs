//! The leaves of checksums, digests and ciphers. Those that need an instruction that the processor lacks decline.

use std::arch::x86_64::*;
use std::sync::OnceLock;

use super::leaves::{Object, view, view_mut};
use crate::Primitive;

/// The object in a field of `this`, whose offset `cache` remembers.
fn field<'gc>(this: Object<'gc>, name: &str, cache: &OnceLock<Option<u32>>) -> Object<'gc> {
    let find = || Some(this?.class().ancestry().find_map(|class| class.find_field(name))?.offset());
    this?.object((*cache.get_or_init(find))?)
}

/// Feeds one block to a digest, whose `state` field is an array of `WORDS` words.
#[inline]
fn digest<T: Primitive, const WORDS: usize, const BLOCK: usize>(
    state: Object<'_>,
    (bytes, offset): (Object<'_>, i32),
    compress: fn(&mut [T; WORDS], &[[u8; BLOCK]]),
) -> Option<()> {
    let block = view::<u8>(bytes, offset, BLOCK as i32)?.as_chunks().0;
    // SAFETY: the state is not an array of bytes.
    compress(unsafe { view_mut(state, 0, WORDS as i32) }?.try_into().ok()?, block);
    Some(())
}

pub(super) fn sha1(this: Object<'_>, bytes: Object<'_>, offset: i32) -> Option<()> {
    static STATE: OnceLock<Option<u32>> = OnceLock::new();
    digest(field(this, "state", &STATE), (bytes, offset), sha1::block_api::compress)
}

pub(super) fn sha256(this: Object<'_>, bytes: Object<'_>, offset: i32) -> Option<()> {
    static STATE: OnceLock<Option<u32>> = OnceLock::new();
    digest(field(this, "state", &STATE), (bytes, offset), sha2::block_api::compress256)
}

pub(super) fn sha512(this: Object<'_>, bytes: Object<'_>, offset: i32) -> Option<()> {
    static STATE: OnceLock<Option<u32>> = OnceLock::new();
    digest(field(this, "state", &STATE), (bytes, offset), sha2::block_api::compress512)
}

pub(super) fn crc32(crc: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc);
    hasher.update(bytes);
    hasher.finalize()
}

/// Takes and gives the register as it is, with no inversion.
pub(super) fn crc32c(crc: u32, bytes: &[u8]) -> Option<u32> {
    #[target_feature(enable = "sse4.2")]
    fn update(crc: u32, bytes: &[u8]) -> u32 {
        let (words, rest) = bytes.as_chunks();
        let crc = words.iter().fold(crc.into(), |crc, &word| _mm_crc32_u64(crc, u64::from_le_bytes(word)));
        rest.iter().fold(crc as u32, |crc, &byte| _mm_crc32_u8(crc, byte))
    }
    // SAFETY: the processor has the instruction.
    is_x86_feature_detected!("sse4.2").then(|| unsafe { update(crc, bytes) })
}

/// The library keeps round keys as big-endian words. Those for decryption are the equivalent inverse cipher's (FIPS
/// 197, 5.3.5), with the last moved to the front.
#[target_feature(enable = "aes,ssse3")]
fn aes_rounds(keys: &[[u32; 4]], block: [u8; 16], decrypts: bool) -> [u8; 16] {
    // SAFETY: each of these types is 16 bytes of plain data.
    let block = unsafe { std::mem::transmute::<[u8; 16], __m128i>(block) };
    let order = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
    // SAFETY: as above.
    let key = |round: usize| _mm_shuffle_epi8(unsafe { std::mem::transmute::<[u32; 4], __m128i>(keys[round]) }, order);
    let last = keys.len() - 1;
    let block = if decrypts {
        let block = (2..=last).fold(_mm_xor_si128(block, key(1)), |block, round| _mm_aesdec_si128(block, key(round)));
        _mm_aesdeclast_si128(block, key(0))
    } else {
        let block = (1..last).fold(_mm_xor_si128(block, key(0)), |block, round| _mm_aesenc_si128(block, key(round)));
        _mm_aesenclast_si128(block, key(last))
    };
    // SAFETY: as above.
    unsafe { std::mem::transmute::<__m128i, [u8; 16]>(block) }
}

pub(super) fn aes(
    this: Object<'_>,
    source: (Object<'_>, i32),
    target: (Object<'_>, i32),
    decrypts: bool,
) -> Option<()> {
    static KEYS: OnceLock<Option<u32>> = OnceLock::new();
    let keys = field(this, "K", &KEYS).filter(|keys| matches!(keys.length(), 44 | 52 | 60));
    let (keys, block) = (view(keys, 0, keys?.length())?.as_chunks().0, *view(source.0, source.1, 16)?.first_chunk()?);
    let is_supported = is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3");
    // SAFETY: the processor has the instructions.
    let block = is_supported.then(|| unsafe { aes_rounds(keys, block, decrypts) })?;
    // SAFETY: the source has been copied, and the keys are not an array of bytes.
    unsafe { view_mut(target.0, target.1, 16) }?.copy_from_slice(&block);
    Some(())
}
