//! Elementary functions on lanes, good to about 1e-15.
//!
//! They take several vectors at once: one alone would leave the processor waiting at every step.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, u64x8};

use super::{LANES, VectorLevel};

/// Adding this leaves a small whole number in the low bits of the sum.
const WHOLE: f64 = 1.5 * (1_u64 << 52) as f64;

/// An array of `$body` for each index, built so plainly that it always stays in registers.
macro_rules! each {
    ($like:expr, $index:ident => $body:expr) => {{
        let mut all = $like;
        for $index in 0..all.len() {
            all[$index] = $body;
        }
        all
    }};
}
pub(super) use each;

#[inline(always)]
fn polynomial<S: Simd, const M: usize, const N: usize>(
    x: [f64x8<S>; M],
    coefficients: [f64; N],
) -> [f64x8<S>; M] {
    // Even and odd powers are summed apart, which halves the wait.
    let square = each!(x, at => x[at] * x[at]);
    let mut sums = [
        [f64x8::splat(x[0].simd, coefficients[N - 1]); M],
        [f64x8::splat(x[0].simd, coefficients[N - 2]); M],
    ];
    for done in 2..N {
        sums[done % 2] =
            each!(x, at => sums[done % 2][at].mul_add(square[at], coefficients[N - 1 - done]));
    }
    each!(x, at => sums[N % 2][at].mul_add(x[at], sums[(N - 1) % 2][at]))
}

/// It meets 2ʳ at the Chebyshev nodes of [−½, ½].
const POWER: [f64; 11] = [
    1.0,
    LN_2 + 4.7e-15,
    0.240_226_506_959_100_97,
    0.055_504_108_664_447_72,
    0.009_618_129_107_606_888,
    0.001_333_355_823_016_497_4,
    1.540_353_044_173_605e-4,
    1.525_265_726_020_083_7e-5,
    1.321_544_258_792_169e-6,
    1.020_869_029_995_830_6e-7,
    7.072_585_949_269_224e-9,
];

/// A polynomial of one number. The compiler may fuse each product with its sum.
#[inline(always)]
pub(crate) fn scalar_polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let (square, mut sums) = (x * x, [coefficients[N - 1], coefficients[N - 2]]);
    for done in 2..N {
        sums[done % 2] =
            sums[done % 2].algebraic_mul(square).algebraic_add(coefficients[N - 1 - done]);
    }
    sums[N % 2].algebraic_mul(x).algebraic_add(sums[(N - 1) % 2])
}

/// `term` if it `counts`, and else 0. A mask gives the compiler no branch to hide the term behind.
#[inline(always)]
pub(crate) fn only_if(counts: bool, term: f64) -> f64 {
    f64::from_bits(term.to_bits() & std::hint::select_unpredictable(counts, u64::MAX, 0))
}

/// eˣ in steps that a compiler can run on vectors. It is 0 below −700 and for NaN, and stops growing at 700.
#[inline(always)]
pub fn scalar_exp(x: f64) -> f64 {
    let x = if x > 700.0 { 700.0 } else { x };
    let shifted = x * LOG2_E + WHOLE;
    let rest = x * LOG2_E - (shifted - WHOLE);
    let power = scalar_polynomial(rest, POWER);
    let value = f64::from_bits(power.to_bits().wrapping_add(shifted.to_bits() << 52));
    only_if(x > -700.0, value)
}

/// eˣ for x up to 0, about as exact as the last digit of x. It is 0 below −700 and for NaN.
#[inline(always)]
pub(super) fn exp<S: Simd, const M: usize>(x: [f64x8<S>; M]) -> [f64x8<S>; M] {
    let shifted = each!(x, at => x[at].mul_add(LOG2_E, WHOLE));
    let powers = polynomial(each!(x, at => x[at].mul_sub(LOG2_E, shifted[at] - WHOLE)), POWER);
    let values =
        each!(x, at => f64x8::from_bits(powers[at].to_bits() + (shifted[at].to_bits() << 52)));
    each!(x, at => x[at].simd_gt(-700.0).select(values[at], f64x8::splat(x[at].simd, 0.0)))
}

/// For positive x, the power n with 2ⁿ ≤ x < 2ⁿ⁺¹, and 2⁻ⁿ.
#[inline(always)]
pub(super) fn magnitude<S: Simd>(x: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    let field = x.to_bits() & (0x7ff << 52);
    let power = f64x8::from_bits((field >> 52) | WHOLE.to_bits()) - (WHOLE + 1023.0);
    (power, f64x8::from_bits(u64x8::splat(x.simd, 2046 << 52) - field))
}

/// [`magnitude`] for one number.
#[inline(always)]
pub(super) fn scalar_magnitude(x: f64) -> (f64, f64) {
    let field = (x.to_bits() >> 52) as i32;
    (f64::from(field - 1023), f64::from_bits(((2046 - field) as u64) << 52))
}

/// Replaces each number, none above 0, by its [`exp`].
pub(crate) fn exp_each(values: &mut [f64]) {
    dispatch!(VectorLevel::best().level, simd => {
        let (whole, rest) = values.as_chunks_mut::<LANES>();
        for values in whole {
            exp([f64x8::load_array_ref(simd, values)])[0].store_array(values);
        }
        for value in rest {
            *value = value.exp();
        }
    });
}

/// In r², it meets 2 atanh(r) / r at the Chebyshev nodes of the range that r² has in a logarithm.
const ATANH: [f64; 7] = [
    2.000_000_000_000_000_4,
    0.666_666_666_665_529_2,
    0.400_000_000_617_416_14,
    0.285_714_160_211_076_7,
    0.222_234_345_475_179_06,
    0.181_219_344_312_152_14,
    0.168_376_599_706_804_9,
];

/// The natural logarithm of positive, normal x, in steps that a compiler can run on vectors.
#[inline(always)]
pub fn scalar_ln(x: f64) -> f64 {
    let field = (x * SQRT_2).to_bits() & (0x7ff << 52);
    let power = f64::from_bits((field >> 52) | WHOLE.to_bits()) - (WHOLE + 1023.0);
    let mantissa = x * f64::from_bits((2046_u64 << 52).wrapping_sub(field));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    scalar_polynomial(ratio * ratio, ATANH).algebraic_mul(ratio).algebraic_add(power * LN_2)
}

/// The same on lanes.
#[inline(always)]
pub(super) fn ln<S: Simd, const M: usize>(x: [f64x8<S>; M]) -> [f64x8<S>; M] {
    let mantissa = each!(x, at => x[at] * magnitude(x[at] * SQRT_2).1);
    let ratio = each!(x, at => (mantissa[at] - 1.0) / (mantissa[at] + 1.0));
    let series = polynomial(each!(x, at => ratio[at] * ratio[at]), ATANH);
    each!(x, at => series[at].mul_add(ratio[at], magnitude(x[at] * SQRT_2).0 * LN_2))
}
