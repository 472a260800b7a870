//! The forward and backward recursions. They see densities, never families.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, mask64x8};

use super::emit::Source;
use super::{
    LANES, Lanes, RESCALE_EVERY, SAFE_TOTAL, UNROLLED, VectorLevel, held, math, total, with_states,
};

/// `out = input × matrix` for `WIDTH` columns from `first`, whose sums overlap in the pipeline.
#[inline(always)]
fn multiply_columns<S: Simd, const WIDTH: usize>(
    input: &[f64x8<S>],
    matrix: &[f64],
    states: usize,
    first: usize,
    out: &mut [f64x8<S>],
) {
    let mut sums = [input[0]; WIDTH];
    let entries = &matrix[first..][..WIDTH];
    for column in 0..WIDTH {
        sums[column] *= entries[column];
    }
    for from in 1..input.len() {
        let entries = &matrix[from * states + first..][..WIDTH];
        for column in 0..WIDTH {
            sums[column] = input[from].mul_add(entries[column], sums[column]);
        }
    }
    out[first..first + WIDTH].copy_from_slice(&sums);
}

/// `out = input × matrix`.
#[inline(always)]
pub(super) fn multiply<S: Simd, const N: usize>(
    input: &[f64x8<S>],
    matrix: &[f64],
    out: &mut [f64x8<S>],
) {
    if (4..=6).contains(&N) {
        // Two shorter sums, because the next row waits for this one.
        let mut rest = [input[0]; N];
        multiply_columns::<S, N>(&input[..N / 2], matrix, N, 0, out);
        multiply_columns::<S, N>(&input[N / 2..], &matrix[N / 2 * N..], N, 0, &mut rest);
        for state in 0..N {
            out[state] += rest[state];
        }
        return;
    }
    if N <= UNROLLED {
        return multiply_columns::<S, N>(input, matrix, N, 0, out);
    }
    let states = input.len();
    // Eight sums keep the processor busy, where it has the registers for them.
    let eights = if S::f64s::LEN == LANES { states / 8 * 8 } else { 0 };
    for first in (0..eights).step_by(8) {
        multiply_columns::<S, 8>(input, matrix, states, first, out);
    }
    for first in (eights..states).step_by(4) {
        match states - first {
            1 => multiply_columns::<S, 1>(input, matrix, states, first, out),
            2 => multiply_columns::<S, 2>(input, matrix, states, first, out),
            3 => multiply_columns::<S, 3>(input, matrix, states, first, out),
            _ => multiply_columns::<S, 4>(input, matrix, states, first, out),
        }
    }
}

/// Where a forward pass stands between two rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Front {
    /// The next row's state weights before its observation.
    pub predicted: Vec<Lanes>,
    /// The power of two that has been divided out of them.
    pub exponent: Lanes,
    /// The logarithms that have been divided out of the densities.
    pub shift: Lanes,
    /// The sum of the weights.
    pub total: Lanes,
    /// Set once underflow may have cost accuracy.
    pub underflowed: bool,
}

impl Front {
    /// Starts a pass with each state's weight in every lane.
    pub fn start(&mut self, predicted: impl Iterator<Item = Lanes>) {
        self.predicted.clear();
        self.predicted.extend(predicted);
        (self.exponent, self.shift, self.underflowed) = (Lanes::ZERO, Lanes::ZERO, false);
    }

    /// The sum over lanes of `weights` × the log probability of the rows so far.
    pub fn log_likelihood(&self, level: VectorLevel, weights: &Lanes) -> f64 {
        dispatch!(level.level, simd => {
            let scale = self.exponent.load(simd).mul_add(std::f64::consts::LN_2, self.shift.load(simd));
            ((math::ln([self.total.load(simd)])[0] + scale) * weights.load(simd)).reduce_sum()
        })
    }
}

/// Advances `front` over rows of `densities`, none above 1, and writes each row's state weights to
/// `filtered`. Rescaling is folded into `densities`, so the backward pass need not know of it.
/// With a `source` it writes `densities` first, in time that it would spend waiting anyway.
pub(crate) fn forward(
    level: VectorLevel,
    transition: &[f64],
    front: &mut Front,
    source: Option<Source<'_>>,
    densities: &mut [Lanes],
    filtered: &mut [Lanes],
) {
    with_states!(
        level,
        front.predicted.len(),
        forward_rows(transition, front, source, densities, filtered)
    );
}

#[inline(always)]
fn forward_rows<S: Simd, const N: usize>(
    simd: S,
    states: usize,
    transition: &[f64],
    front: &mut Front,
    source: Option<Source<'_>>,
    densities: &mut [Lanes],
    filtered: &mut [Lanes],
) {
    let spare = &mut [0.0; 16];
    let transition = held::<N>(&transition[..states * states], spare);
    let (mut predicted, mut current) = ([f64x8::splat(simd, 0.0); N], [f64x8::splat(simd, 0.0); N]);
    let (predicted, current) = (&mut predicted[..states], &mut current[..states]);
    for (predicted, saved) in predicted.iter_mut().zip(&front.predicted[..states]) {
        *predicted = saved.load(simd);
    }
    let (mut exponent, mut safe) = (front.exponent.load(simd), mask64x8::splat(simd, true));
    let (mut shift, rows) = (front.shift.load(simd), densities.len() / states);
    for row in 0..rows {
        let densities = &mut densities[row * states..][..states];
        let filtered = &mut filtered[row * states..][..states];
        if let Some(source) = source {
            shift += source.write(simd, row, densities);
        }
        for state in 0..states {
            current[state] = predicted[state] * densities[state].load(simd);
        }
        if (rows - 1 - row).is_multiple_of(RESCALE_EVERY) {
            let total = total(current);
            let (power, scale) = math::magnitude(total);
            safe &= total.simd_gt(SAFE_TOTAL);
            exponent += power;
            front.total.store(total * scale);
            for state in 0..states {
                current[state] *= scale;
                densities[state].store(densities[state].load(simd) * scale);
            }
        }
        for state in 0..states {
            filtered[state].store(current[state]);
        }
        multiply::<S, N>(current, transition, predicted);
    }
    for (saved, predicted) in front.predicted[..states].iter_mut().zip(predicted) {
        saved.store(*predicted);
    }
    front.exponent.store(exponent);
    front.shift.store(shift);
    front.underflowed |= safe.any_false();
}

/// How the lanes of a backward pass end.
#[derive(Clone, Copy)]
pub(crate) struct Ending<'a> {
    /// The rows of each lane; later ones are padding.
    pub lengths: &'a Lanes,
    /// How often each lane counts.
    pub weights: &'a Lanes,
    /// The likelihood of what follows the last row, for each state.
    pub exit: &'a [Lanes],
}

/// Smooths: replaces `densities` by the weighted state probabilities, and adds to `flows` the expected
/// moves divided by their transition probabilities. `filtered` starts with the row before the first.
pub(crate) fn backward(
    level: VectorLevel,
    transposed: &[f64],
    ending: Ending<'_>,
    filtered: &[Lanes],
    densities: &mut [Lanes],
    flows: &mut [Lanes],
) {
    with_states!(
        level,
        ending.exit.len(),
        backward_rows(transposed, ending, filtered, densities, flows)
    );
}

#[inline(always)]
fn backward_rows<S: Simd, const N: usize>(
    simd: S,
    states: usize,
    transposed: &[f64],
    ending: Ending<'_>,
    filtered: &[Lanes],
    densities: &mut [Lanes],
    flows: &mut [Lanes],
) {
    let (transposed, flows, exit) =
        (&transposed[..states * states], &mut flows[..states * states], &ending.exit[..states]);
    let zero = f64x8::splat(simd, 0.0);
    let (mut future, mut onward) = ([zero; N], [zero; N]);
    let (future, onward) = (&mut future[..states], &mut onward[..states]);
    let lengths = ending.lengths.load(simd);
    let shortest =
        lengths.simd_gt(0.0).select(lengths, f64x8::splat(simd, f64::MAX)).reduce_min() as usize;
    for row in (0..densities.len() / states).rev() {
        let (before, here) = filtered[row * states..][..2 * states].split_at(states);
        let densities = &mut densities[row * states..][..states];
        if row + 1 >= shortest {
            let mut evidence = zero;
            for state in 0..states {
                evidence = here[state].load(simd).mul_add(exit[state].load(simd), evidence);
            }
            let (ends_here, scale) =
                (lengths.simd_eq((row + 1) as f64), ending.weights.load(simd) / evidence);
            for state in 0..states {
                future[state] = ends_here.select(exit[state].load(simd) * scale, future[state]);
            }
        }
        for state in 0..states {
            onward[state] = future[state] * densities[state].load(simd);
            densities[state].store(future[state] * here[state].load(simd));
        }
        multiply::<S, N>(onward, transposed, future);
        for from in 0..states {
            let before = before[from].load(simd);
            let flows = &mut flows[from * states..][..states];
            for to in 0..states {
                flows[to].store(before.mul_add(onward[to], flows[to].load(simd)));
            }
        }
    }
}
