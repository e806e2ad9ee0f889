//! The leaves of `BigInteger`, whose magnitudes are `int`s with the highest first. The work is done in 64-bit limbs.

use smallvec::{SmallVec, smallvec};

use super::leaves::{Object, view, view_mut};

/// With the lowest first.
type Limbs = SmallVec<[u64; 64]>;

fn limbs(words: &[u32]) -> Limbs {
    let (odd, pairs) = words.as_rchunks();
    let mut limbs: Limbs = smallvec![odd.first().copied().unwrap_or(0).into(); words.len().div_ceil(2)];
    limbs
        .iter_mut()
        .zip(pairs.iter().rev())
        .for_each(|(limb, &[high, low])| *limb = u64::from(high) << 32 | u64::from(low));
    limbs
}

fn write(limbs: &[u64], words: &mut [u32]) {
    let (odd, pairs) = words.as_rchunks_mut();
    pairs.iter_mut().rev().zip(limbs).for_each(|(pair, &limb)| *pair = [(limb >> 32) as u32, limb as u32]);
    odd.iter_mut().zip(&limbs[pairs.len()..]).for_each(|(word, &limb)| *word = limb as u32);
}

/// Adds `factor * limbs` to the start of `sum`, and gives the limb that is carried out.
#[inline]
fn add_product(sum: &mut [u64], limbs: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(limbs).fold(0, |carry, (sum, &limb)| {
        let total = u128::from(limb) * u128::from(factor) + u128::from(*sum) + u128::from(carry);
        *sum = total as u64;
        (total >> 64) as u64
    })
}

fn product(x: &[u64], y: &[u64]) -> Limbs {
    let mut product: Limbs = smallvec![0; x.len() + y.len()];
    for (place, &factor) in x.iter().enumerate() {
        product[place + y.len()] = add_product(&mut product[place..], y, factor);
    }
    product
}

/// Makes the upper half of `value` the whole divided by `2^(64 * modulus.len())`, modulo the odd `modulus`, and the
/// lower half zero.
fn reduce(value: &mut [u64], modulus: &[u64]) {
    // Each of Newton's steps doubles the number of right bits, of which there are three at first.
    let improve = |guess: u64, _| guess.wrapping_mul(2_u64.wrapping_sub(modulus[0].wrapping_mul(guess)));
    let (inverse, length) = ((0..5).fold(modulus[0], improve).wrapping_neg(), modulus.len());
    let mut overflow = false;
    for place in 0..length {
        let factor = value[place].wrapping_mul(inverse);
        let carry = add_product(&mut value[place..], modulus, factor);
        (value[place + length], overflow) = value[place + length].carrying_add(carry, overflow);
    }
    let upper = &mut value[length..];
    while overflow || upper.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        upper.iter_mut().zip(modulus).for_each(|(limb, &other)| (*limb, borrow) = limb.borrowing_sub(other, borrow));
        overflow &= !borrow;
    }
}

/// Declines unless `result` has room.
pub(super) fn multiply(x: (Object<'_>, i32), y: (Object<'_>, i32), result: Object<'_>) -> Option<u32> {
    let length = x.1.checked_add(y.1).filter(|&length| result.is_some_and(|result| result.length() >= length))?;
    let product = product(&limbs(view(x.0, 0, x.1)?), &limbs(view(y.0, 0, y.1)?));
    // SAFETY: the operands have been copied.
    write(&product, unsafe { view_mut(result, 0, length) }?);
    Some(result?.raw().raw())
}

/// Montgomery reduction, in place.
pub(super) fn montgomery_reduce(value: Object<'_>, modulus: Object<'_>, length: i32) -> Option<u32> {
    let modulus = limbs(view(modulus, 0, length)?);
    if length % 2 != 0 || value?.length() != 2 * length || modulus.first()? % 2 == 0 {
        return None;
    }
    // SAFETY: the modulus has been copied.
    let words = unsafe { view_mut(value, 0, 2 * length) }?;
    let mut limbs = limbs(words);
    reduce(&mut limbs, &modulus);
    write(&limbs, words);
    Some(value?.raw().raw())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiplies_magnitudes_of_odd_length() {
        let mut words = [0; 4];
        write(&product(&limbs(&[u32::MAX; 3]), &limbs(&[u32::MAX])), &mut words);
        let expected = ((1_u128 << 96) - 1) * u128::from(u32::MAX);
        assert_eq!(words.iter().fold(0, |all, &word| all << 32 | u128::from(word)), expected);
    }

    #[test]
    fn reduction_divides_by_the_radix() {
        for modulus in [u64::MAX, 0xffff_ffff_0000_0001, 1_000_000_007] {
            let mut value = product(&[modulus - 1], &[modulus - 2]);
            reduce(&mut value, &[modulus]);
            assert!(value[0] == 0 && value[1] < modulus);
            assert_eq!((u128::from(value[1]) << 64) % u128::from(modulus), 2);
        }
    }
}
