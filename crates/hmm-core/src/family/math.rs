//! Functions with no branches, which a compiler can run on vectors inside a density.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use crate::simd::scalar_polynomial as polynomial;
pub use crate::simd::{scalar_exp as exp, scalar_ln as ln};

/// log(1 + x), with all its digits near 0.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    ln(sum) + (x - (sum - 1.0)) / sum
}

/// Stirling's series is good to 10⁻¹² from here on.
const SHIFT: usize = 8;

/// The product of x, x + 1, ... up to the shift, and its derivative.
#[inline(always)]
fn rising(x: f64) -> (f64, f64) {
    let (mut product, mut derivative) = (1.0, 0.0);
    for step in 0..SHIFT {
        let factor = x + step as f64;
        (product, derivative) = (product * factor, derivative * factor + product);
    }
    (product, derivative)
}

/// What Stirling's formula lacks of log Γ(x), for x past the shift.
#[inline(always)]
fn stirling_rest(x: f64) -> f64 {
    let terms = [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0];
    polynomial((x * x).recip(), terms) / x
}

/// log x − ψ(x), for x past the shift.
#[inline(always)]
fn digamma_rest(x: f64) -> f64 {
    let terms = [1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0];
    (0.5 + polynomial((x * x).recip(), terms) / x) / x
}

/// log Γ(x), for x from 10⁻³⁰⁰ to 10³⁰.
#[inline(always)]
pub fn ln_gamma(x: f64) -> f64 {
    let far = x + SHIFT as f64;
    (far - 0.5) * ln(far) - far + 0.5 * ln(TAU) + stirling_rest(far) - ln(rising(x).0)
}

/// Its derivative.
#[inline(always)]
pub fn digamma(x: f64) -> f64 {
    let (far, (product, derivative)) = (x + SHIFT as f64, rising(x));
    ln(far) - digamma_rest(far) - derivative / product
}

/// x log x − x − log Γ(x) and its derivative, whose plain terms would cancel for a large x.
#[inline(always)]
pub(super) fn gamma_peak(x: f64) -> (f64, f64) {
    let small = (x * ln(x) - x - ln_gamma(x), ln(x) - digamma(x));
    let large = (0.5 * (ln(x) - ln(TAU)) - stirling_rest(x), digamma_rest(x));
    if x < SHIFT as f64 { small } else { large }
}

/// The sine of an angle within a quarter turn of 0.
#[inline(always)]
fn near_sin(x: f64) -> f64 {
    const TAYLOR: [f64; 10] = {
        let (mut terms, mut index) = ([1.0; 10], 1);
        while index < terms.len() {
            terms[index] = -terms[index - 1] / (2 * index * (2 * index + 1)) as f64;
            index += 1;
        }
        terms
    };
    x * polynomial(x * x, TAYLOR)
}

/// The same angle within half a `period` of 0.
#[inline(always)]
pub fn wrap(angle: f64, period: f64) -> f64 {
    angle - period * (angle * period.recip() + 0.5).floor()
}

/// sin x and 1 − cos x, the second with all its digits near 0.
#[inline(always)]
pub fn sin_and_versine(x: f64) -> (f64, f64) {
    let half = 0.5 * wrap(x, 2.0 * PI);
    let (sin, cos) = (near_sin(half), near_sin(FRAC_PI_2 - half.abs()));
    (2.0 * sin * cos, 2.0 * sin * sin)
}

#[cfg(test)]
mod tests {
    use statrs::function::gamma as outside;

    use super::*;

    #[test]
    fn they_agree_with_the_usual_functions() {
        let close =
            |found: f64, expected: f64| (found - expected).abs() < 1e-11 * (1.0 + expected.abs());
        for x in (-60..=120).map(|power| 1.27_f64.powi(power)) {
            assert!(close(ln(x), x.ln()) && close(ln_gamma(x), outside::ln_gamma(x)), "{x}");
            assert!(close(digamma(x), outside::digamma(x)), "{x}");
            assert!(close(exp(x.ln()) / x, 1.0) && close(ln_1p(x) / x.ln_1p(), 1.0), "{x}");
        }
        for x in (-200..=200).map(|step| f64::from(step) * 0.063) {
            let (sin, versine) = sin_and_versine(x);
            assert!(close(sin, x.sin()) && close(versine, 1.0 - x.cos()), "{x}");
        }
    }
}
