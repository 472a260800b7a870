//! Backward sampling, and the counting of sampled states, which are kept as bit masks.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, mask64x8, u64x8};
use rand::RngExt;

use super::{Ending, LANES, Lanes, VectorLevel, held, total, with_states};
use crate::Generator;

/// Eight xoshiro256+ generators side by side.
pub(crate) struct LaneGenerator([[u64; LANES]; 4]);

impl LaneGenerator {
    pub fn new(rng: &mut Generator) -> Self {
        Self(rng.random())
    }
}

/// It stops short of 1 by more than any rounding, so that no state of weight 0 is ever drawn.
#[inline(always)]
fn uniform<S: Simd>([a, b, c, d]: &mut [u64x8<S>; 4]) -> f64x8<S> {
    let (bits, shifted) = (*a + *d, *b << 17);
    *c ^= *a;
    *d ^= *b;
    *b ^= *c;
    *a ^= *d;
    *c ^= shifted;
    *d = (*d << 45) | (*d >> 19);
    const TOP: f64 = 1.0 - 256.0 * f64::EPSILON;
    f64x8::from_bits((bits >> 12) | 1_f64.to_bits()).mul_add(TOP, -TOP)
}

/// In each lane, the first entry that the lane is not `beyond`.
#[inline(always)]
fn pick<S: Simd>(simd: S, entries: &[f64], beyond: &[mask64x8<S>]) -> f64x8<S> {
    let mut chosen = f64x8::splat(simd, entries[0]);
    for (&entry, beyond) in entries[1..].iter().zip(beyond) {
        chosen = beyond.select(f64x8::splat(simd, entry), chosen);
    }
    chosen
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
    let spare = &mut [0.0; 16];
    let (transition, stride) =
        (held::<N>(&transition[..states * states], spare), masks.len() / states);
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
    let shares = &mut [zero; N][..states];
    let mut position = f64x8::splat(simd, (filtered.len() / states) as f64);
    for (row, filtered) in filtered.chunks_exact(states).enumerate().rev() {
        // The draw goes into the terms of the total, which are known before the state after them.
        let draw = uniform(&mut generator);
        for state in 0..states {
            shares[state] = onward[state] * (filtered[state].load(simd) * draw);
            onward[state] *= filtered[state].load(simd);
        }
        for state in 1..states - 1 {
            onward[state] += onward[state - 1];
        }
        let threshold = total(shares);
        masks[row] = position.simd_le(lengths).to_bitmask() as u8;
        position -= 1.0;
        for state in 0..states - 1 {
            beyond[state] = onward[state].simd_le(threshold);
            masks[(state + 1) * stride + row] = beyond[state].to_bitmask() as u8;
        }
        for (from, onward) in onward.iter_mut().enumerate() {
            let entries = &transition[from * states..][..states];
            *onward = if states < 4 {
                pick(simd, entries, beyond)
            } else {
                let half = states / 2;
                let upper = pick(simd, &entries[half..], &beyond[half..]);
                beyond[half - 1].select(upper, pick(simd, &entries[..half], beyond))
            };
        }
    }
    // So far each mask holds the lanes in its state or a later one.
    for state in 1..states {
        let (here, later) = masks[(state - 1) * stride..].split_at_mut(stride);
        for (here, later) in here.as_chunks_mut().0.iter_mut().zip(later.as_chunks_mut().0) {
            let (reached, passed) = (u64::from_ne_bytes(*here), u64::from_ne_bytes(*later));
            (*here, *later) = ((reached & !passed).to_ne_bytes(), (reached & passed).to_ne_bytes());
        }
    }
    for (saved, word) in rng.0.iter_mut().zip(generator) {
        word.store_array(saved);
    }
}

/// Turns sampled states into weights of 0 and 1. `masks` holds, `stride` apart for each state, a
/// byte a row with a bit for each lane in that state.
pub(crate) fn expand_masks(
    level: VectorLevel,
    masks: &[u8],
    stride: usize,
    states: usize,
    weights: &mut [Lanes],
) {
    dispatch!(level.level, simd => {
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        for state in 0..states {
            for (row, &bits) in weights.chunks_exact_mut(states).zip(&masks[state * stride..]) {
                row[state].store(mask64x8::from_bitmask(simd, bits.into()).select(one, zero));
            }
        }
    });
}

/// Adds to `counts`, for each part of `firsts` and each part of `seconds`, the lanes that are in the
/// first at one row and in the second `lag` rows on. Parts are `stride` bytes long: whole words and
/// one byte more, with zeros after the last row.
pub(crate) fn count_pairs(
    level: VectorLevel,
    firsts: &[u8],
    seconds: &[u8],
    lag: usize,
    stride: usize,
    counts: &mut [f64],
) {
    let states = seconds.len() / stride;
    dispatch!(level.level, _ => {
        for first in 0..firsts.len() / stride {
            let ours = firsts[first * stride..][..stride].as_chunks().0;
            for (second, count) in counts[first * states..][..states].iter_mut().enumerate() {
                let mut lanes = 0;
                for (&ours, &theirs) in ours.iter().zip(seconds[second * stride + lag..].as_chunks().0) {
                    lanes += i64::from((u64::from_ne_bytes(ours) & u64::from_ne_bytes(theirs)).count_ones());
                }
                *count += lanes as f64;
            }
        }
    });
}
