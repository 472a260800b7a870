//! The forward recursion from every state at once, which gives a transfer matrix.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, mask64x8};

use super::recursions::multiply;
use super::{
    Front, Lanes, RESCALE_EVERY, SAFE_TOTAL, Source, VectorLevel, math, total, with_states,
};

/// Passes whose shares differ by less than this part have forgotten their starts.
const FORGOTTEN: f64 = 1e-13;

/// A row of state weights for each state that a piece may follow, all on the scale of `front`.
pub(crate) struct Transfer<'a> {
    pub matrix: &'a mut [Lanes],
    pub front: &'a mut Front,
    /// Whether the weights still await their first observation.
    pub is_fresh: bool,
}

impl Transfer<'_> {
    /// Advances over rows of `densities`, which a `source` writes first. It stops once the passes
    /// differ by a factor alone, and returns the rows done: `front` can then go on for them all,
    /// from weights that summed to 1.
    pub fn advance(
        &mut self,
        level: VectorLevel,
        transition: &[f64],
        source: Option<Source<'_>>,
        densities: &mut [Lanes],
    ) -> Option<usize> {
        let Self { matrix, front, is_fresh } = self;
        let is_fresh = std::mem::take(is_fresh);
        with_states!(
            level,
            front.predicted.len(),
            advance_rows(transition, matrix, front, is_fresh, source, densities)
        )
    }
}

#[inline(always)]
#[expect(
    clippy::too_many_arguments,
    reason = "separate references tell the compiler what cannot alias"
)]
fn advance_rows<S: Simd, const N: usize>(
    simd: S,
    states: usize,
    transition: &[f64],
    matrix: &mut [Lanes],
    front: &mut Front,
    is_fresh: bool,
    source: Option<Source<'_>>,
    densities: &mut [Lanes],
) -> Option<usize> {
    let (transition, matrix) = (&transition[..states * states], &mut matrix[..states * states]);
    let zero = f64x8::splat(simd, 0.0);
    let (current, next) = (&mut [zero; N][..states], &mut [zero; N][..states]);
    let rows = densities.len() / states;
    for row in 0..rows {
        let densities = &mut densities[row * states..][..states];
        if let Some(source) = source {
            front.shift.store(front.shift.load(simd) + source.write(simd, row, densities));
        }
        for from in 0..states {
            let weights = &mut matrix[from * states..][..states];
            load(simd, weights, current);
            if is_fresh && row == 0 {
                next.copy_from_slice(current);
            } else {
                multiply::<S, N>(current, transition, next);
            }
            for to in 0..states {
                weights[to].store(next[to] * densities[to].load(simd));
            }
        }
        if (rows - 1 - row).is_multiple_of(RESCALE_EVERY)
            && rescale::<S, N>(simd, states, matrix, front)
        {
            load(simd, matrix, current);
            multiply::<S, N>(current, transition, next);
            let scale = f64x8::splat(simd, 1.0) / total(current);
            for (predicted, &next) in front.predicted.iter_mut().zip(&*next) {
                predicted.store(next * scale);
            }
            return Some(row + 1);
        }
    }
    None
}

#[inline(always)]
fn load<S: Simd>(simd: S, weights: &[Lanes], out: &mut [f64x8<S>]) {
    let weights = &weights[..out.len()];
    for state in 0..out.len() {
        out[state] = weights[state].load(simd);
    }
}

/// Divides all weights by a power of two, and returns whether their rows are proportional.
#[inline(always)]
fn rescale<S: Simd, const N: usize>(
    simd: S,
    states: usize,
    matrix: &mut [Lanes],
    front: &mut Front,
) -> bool {
    let zero = f64x8::splat(simd, 0.0);
    let (first, own) = (&mut [zero; N][..states], &mut [zero; N][..states]);
    load(simd, matrix, first);
    let (mut least, mut alike) = (total(first), mask64x8::splat(simd, true));
    let (power, scale) = math::magnitude(least);
    for weight in &mut *first {
        *weight *= scale;
    }
    let first_total = total(first);
    for from in 0..states {
        let weights = &mut matrix[from * states..][..states];
        load(simd, weights, own);
        least = least.min(total(own));
        let own_total = total(own) * scale;
        for to in 0..states {
            let (weight, expected) = (own[to] * scale, first[to] * own_total);
            alike &= (weight * first_total - expected).abs().simd_le(expected * FORGOTTEN);
            weights[to].store(weight);
        }
    }
    front.exponent.store(front.exponent.load(simd) + power);
    front.underflowed |= least.simd_gt(SAFE_TOTAL).any_false();
    alike.all_true()
}
