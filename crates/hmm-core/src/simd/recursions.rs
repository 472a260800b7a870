//! The forward, backward and sampling recursions. They see densities, never families.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, mask64x8, u64x8};
use rand::RngExt;

use super::{LANES, Lanes, SAFE_TOTAL, VectorLevel, math};
use crate::{Generator, MAX_STATES};

/// Rows between rescalings of the forward variables.
const RESCALE_EVERY: usize = 8;
/// Up to this many states, the number is a compile-time constant and the variables stay in registers.
const UNROLLED: usize = 6;

/// Calls `kernel::<_, N>(simd, states, ..)`, where `N` is `states` or else bounds it.
macro_rules! with_states {
    ($level:expr, $states:expr, $kernel:ident($($argument:expr),*)) => {
        match $states {
            2 => dispatch!($level.level, simd => $kernel::<_, 2>(simd, 2, $($argument),*)),
            3 => dispatch!($level.level, simd => $kernel::<_, 3>(simd, 3, $($argument),*)),
            4 => dispatch!($level.level, simd => $kernel::<_, 4>(simd, 4, $($argument),*)),
            5 => dispatch!($level.level, simd => $kernel::<_, 5>(simd, 5, $($argument),*)),
            UNROLLED => dispatch!($level.level, simd => $kernel::<_, UNROLLED>(simd, UNROLLED, $($argument),*)),
            states @ ..=12 => dispatch!($level.level, simd => $kernel::<_, 12>(simd, states, $($argument),*)),
            states => dispatch!($level.level, simd => $kernel::<_, MAX_STATES>(simd, states, $($argument),*)),
        }
    };
}

/// `out = input × matrix` for `WIDTH` columns from `first`, whose sums overlap in the pipeline.
#[inline(always)]
fn multiply_columns<S: Simd, const WIDTH: usize>(
    input: &[f64x8<S>],
    matrix: &[f64],
    first: usize,
    out: &mut [f64x8<S>],
) {
    let states = input.len();
    let mut sums = [input[0]; WIDTH];
    for (sum, &entry) in sums.iter_mut().zip(&matrix[first..first + WIDTH]) {
        *sum *= entry;
    }
    for (from, &value) in input.iter().enumerate().skip(1) {
        for (sum, &entry) in sums.iter_mut().zip(&matrix[from * states + first..][..WIDTH]) {
            *sum = value.mul_add(entry, *sum);
        }
    }
    out[first..first + WIDTH].copy_from_slice(&sums);
}

/// `out = input × matrix`.
#[inline(always)]
fn multiply<S: Simd, const N: usize>(input: &[f64x8<S>], matrix: &[f64], out: &mut [f64x8<S>]) {
    if N <= UNROLLED {
        return multiply_columns::<S, N>(input, matrix, 0, out);
    }
    let states = input.len();
    for first in (0..states).step_by(4) {
        match states - first {
            1 => multiply_columns::<S, 1>(input, matrix, first, out),
            2 => multiply_columns::<S, 2>(input, matrix, first, out),
            3 => multiply_columns::<S, 3>(input, matrix, first, out),
            _ => multiply_columns::<S, 4>(input, matrix, first, out),
        }
    }
}

#[inline(always)]
fn total<S: Simd>(values: &[f64x8<S>]) -> f64x8<S> {
    let mut total = values[0];
    for &value in &values[1..] {
        total += value;
    }
    total
}

/// Where a forward pass stands between two rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Front {
    /// The next row's state weights before its observation.
    pub predicted: Vec<Lanes>,
    /// The power of two that has been divided out of them.
    pub exponent: Lanes,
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
        (self.exponent, self.underflowed) = (Lanes::ZERO, false);
    }

    /// The sum over lanes of `weights` × (`shifts` + the log probability of the rows so far).
    pub fn log_likelihood(&self, level: VectorLevel, shifts: &Lanes, weights: &Lanes) -> f64 {
        dispatch!(level.level, simd => {
            let scale = self.exponent.load(simd).mul_add(std::f64::consts::LN_2, shifts.load(simd));
            ((math::ln(self.total.load(simd)) + scale) * weights.load(simd)).reduce_sum()
        })
    }
}

/// Advances `front` over rows of `densities`, none above 1, and writes each row's state weights to
/// `filtered`. Rescaling is folded into `densities`, so the backward pass need not know of it.
pub(crate) fn forward(
    level: VectorLevel,
    transition: &[f64],
    front: &mut Front,
    densities: &mut [Lanes],
    filtered: &mut [Lanes],
) {
    with_states!(
        level,
        front.predicted.len(),
        forward_rows(transition, front, densities, filtered)
    );
}

#[inline(always)]
fn forward_rows<S: Simd, const N: usize>(
    simd: S,
    states: usize,
    transition: &[f64],
    front: &mut Front,
    densities: &mut [Lanes],
    filtered: &mut [Lanes],
) {
    let transition = &transition[..states * states];
    let (mut predicted, mut current) = ([f64x8::splat(simd, 0.0); N], [f64x8::splat(simd, 0.0); N]);
    let (predicted, current) = (&mut predicted[..states], &mut current[..states]);
    for (predicted, saved) in predicted.iter_mut().zip(&front.predicted[..states]) {
        *predicted = saved.load(simd);
    }
    let (mut exponent, mut safe) = (front.exponent.load(simd), mask64x8::splat(simd, true));
    let mut left = densities.len() / states;
    for (densities, filtered) in
        densities.chunks_exact_mut(states).zip(filtered.chunks_exact_mut(states))
    {
        for state in 0..states {
            current[state] = predicted[state] * densities[state].load(simd);
        }
        left -= 1;
        if left.is_multiple_of(RESCALE_EVERY) {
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
            for (flow, &onward) in flows[from * states..][..states].iter_mut().zip(&*onward) {
                flow.store(before.mul_add(onward, flow.load(simd)));
            }
        }
    }
}

/// Eight xoshiro256+ generators side by side.
pub(crate) struct LaneGenerator([[u64; LANES]; 4]);

impl LaneGenerator {
    pub fn new(rng: &mut Generator) -> Self {
        Self(rng.random())
    }
}

#[inline(always)]
fn uniform<S: Simd>([a, b, c, d]: &mut [u64x8<S>; 4]) -> f64x8<S> {
    let (bits, shifted) = (*a + *d, *b << 17);
    *c ^= *a;
    *d ^= *b;
    *b ^= *c;
    *a ^= *d;
    *c ^= shifted;
    *d = (*d << 45) | (*d >> 19);
    f64x8::from_bits((bits >> 12) | 1_f64.to_bits()) - 1.0
}

/// Draws one path for each lane of positive weight. `masks` gets, in equal parts for each state, a
/// byte a row with a bit for each lane in that state.
pub(crate) fn sample(
    level: VectorLevel,
    transition: &[f64],
    ending: Ending<'_>,
    filtered: &[Lanes],
    rng: &mut LaneGenerator,
    masks: &mut [u8],
) {
    with_states!(level, ending.exit.len(), sample_rows(transition, ending, filtered, rng, masks));
}

#[inline(always)]
fn sample_rows<S: Simd, const N: usize>(
    simd: S,
    states: usize,
    transition: &[f64],
    ending: Ending<'_>,
    filtered: &[Lanes],
    rng: &mut LaneGenerator,
    masks: &mut [u8],
) {
    let (transition, stride) = (&transition[..states * states], masks.len() / states);
    let zero = f64x8::splat(simd, 0.0);
    let mut generator = [0, 1, 2, 3].map(
        #[inline(always)]
        |word| u64x8::load_array(simd, rng.0[word]),
    );
    let lengths = ending.weights.load(simd).simd_gt(0.0).select(ending.lengths.load(simd), zero);
    let (mut onward, mut beyond) = ([zero; N], [mask64x8::splat(simd, false); N]);
    let (onward, beyond) = (&mut onward[..states], &mut beyond[..states]);
    for (onward, exit) in onward.iter_mut().zip(&ending.exit[..states]) {
        *onward = exit.load(simd);
    }
    let mut position = f64x8::splat(simd, (filtered.len() / states) as f64);
    for (row, filtered) in filtered.chunks_exact(states).enumerate().rev() {
        onward[0] *= filtered[0].load(simd);
        for state in 1..states {
            onward[state] = onward[state] * filtered[state].load(simd) + onward[state - 1];
        }
        let threshold = uniform(&mut generator) * onward[states - 1];
        let mut unplaced = position.simd_le(lengths).to_bitmask() as u8;
        position -= 1.0;
        for state in 0..states - 1 {
            beyond[state] = onward[state].simd_le(threshold);
            let later = beyond[state].to_bitmask() as u8;
            masks[state * stride + row] = unplaced & !later;
            unplaced &= later;
        }
        masks[(states - 1) * stride + row] = unplaced;
        for (from, onward) in onward.iter_mut().enumerate() {
            let entries = &transition[from * states..][..states];
            let mut chosen = f64x8::splat(simd, entries[0]);
            for to in 1..states {
                chosen = beyond[to - 1].select(f64x8::splat(simd, entries[to]), chosen);
            }
            *onward = chosen;
        }
    }
    for (saved, word) in rng.0.iter_mut().zip(generator) {
        word.store_array(saved);
    }
}
