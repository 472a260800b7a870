//! Elementary functions on lanes, good to about 1e-15.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, u64x8};

use super::{LANES, VectorLevel};

/// Adding this leaves a small whole number in the low bits of the sum.
const WHOLE: f64 = 1.5 * (1_u64 << 52) as f64;

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f64x8<S>, coefficients: [f64; N]) -> f64x8<S> {
    // Even and odd powers are summed apart, which halves the wait.
    let square = x * x;
    let mut sums =
        [f64x8::splat(x.simd, coefficients[N - 1]), f64x8::splat(x.simd, coefficients[N - 2])];
    for power in (0..N - 2).rev() {
        let sum = &mut sums[(N - 1 - power) % 2];
        *sum = sum.mul_add(square, coefficients[power]);
    }
    sums[N % 2].mul_add(x, sums[(N - 1) % 2])
}

/// eˣ for x up to 0. It is 0 below −700 and for NaN.
#[inline(always)]
pub(super) fn exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xffff_ffff);
    const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;
    const TAYLOR: [f64; 13] = {
        let (mut terms, mut power) = ([1.0; 13], 1);
        while power < terms.len() {
            terms[power] = terms[power - 1] / power as f64;
            power += 1;
        }
        terms
    };
    let shifted = x.mul_add(LOG2_E, WHOLE);
    let twos = shifted - WHOLE;
    let rest = twos.mul_add(-LN_2_LOW, twos.mul_add(-LN_2_HIGH, x));
    let value = f64x8::from_bits(polynomial(rest, TAYLOR).to_bits() + (shifted.to_bits() << 52));
    x.simd_gt(-700.0).select(value, f64x8::splat(x.simd, 0.0))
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
            exp(f64x8::load_array_ref(simd, values)).store_array(values);
        }
        for value in rest {
            *value = value.exp();
        }
    });
}

/// The natural logarithm of positive, normal x.
#[inline(always)]
pub(super) fn ln<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const ATANH: [f64; 10] = {
        let (mut terms, mut power) = ([0.0; 10], 0);
        while power < terms.len() {
            terms[power] = 2.0 / (2 * power + 1) as f64;
            power += 1;
        }
        terms
    };
    let (power, scale) = magnitude(x * SQRT_2);
    let mantissa = x * scale;
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    polynomial(ratio * ratio, ATANH).mul_add(ratio, power * LN_2)
}
