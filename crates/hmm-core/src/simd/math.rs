//! Elementary functions on lanes, good to about 1e-15.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x8};

/// Adding this leaves a small whole number in the low bits of the sum.
const WHOLE: f64 = 1.5 * (1_u64 << 52) as f64;

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f64x8<S>, coefficients: [f64; N]) -> f64x8<S> {
    let mut value = f64x8::splat(x.simd, coefficients[N - 1]);
    for &coefficient in coefficients[..N - 1].iter().rev() {
        value = value.mul_add(x, coefficient);
    }
    value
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
