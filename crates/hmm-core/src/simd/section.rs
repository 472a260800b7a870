//! The part of a [`Program`](super::Program) that belongs to one tree of prefixes.

use std::f64::consts::LN_2;

use bytemuck::cast_slice_mut;
use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::program::{Memory, Step};
use super::rows::Products;
use super::{LANES, Lanes, SAFE_TOTAL, math, sized};

/// Steps along a sequence between rescalings.
pub(crate) const STAGE_DEPTH: usize = 12;

/// Steps between two rescalings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stage {
    pub steps: Vec<Step>,
    /// For each of the last vectors, which are rescaled, the weight of the sequences that use it.
    pub carried: Vec<f64>,
}

/// Sequences that share a tree of prefixes, small enough for the fastest cache. Vector 0 is δ.
#[derive(Debug, Default)]
pub(crate) struct Section {
    pub stages: Vec<Stage>,
    /// Each vector at which some sequence turns to its suffix, and its number of `meetings`.
    pub ends: Vec<(u32, u32)>,
    /// A group of eight suffixes.
    pub meetings: Vec<u32>,
    /// For each meeting, how often each suffix follows the prefix.
    pub weights: Vec<Lanes>,
    /// The weights above 0, end to end.
    pub packed: Vec<Lanes>,
}

impl Section {
    /// The number of its prefix vectors.
    pub fn vectors(&self) -> usize {
        1 + self.stages.iter().map(|stage| stage.steps.len()).sum::<usize>()
    }

    /// Computes the prefixes, and returns the log-likelihood that rescaling took out of them.
    #[inline(always)]
    pub(super) fn forward<S: Simd, V: SimdFloat<S, Element = f64>, const W: usize>(
        &self,
        products: Products<S, V, W>,
        values: &mut Memory<'_, W>,
        scales: &mut [f64],
    ) -> f64 {
        let (mut next, mut exponent, mut safe) = (1, 0.0, true);
        for Stage { steps, carried } in &self.stages {
            products.advance(steps, values.words, values.prefixes, next);
            next += steps.len();
            let last = next - carried.len()..next;
            for ((vector, kept), weight) in
                values.prefixes[last.clone()].iter_mut().zip(&mut scales[last]).zip(carried)
            {
                let total: f64 = vector[..products.states].iter().sum();
                let (power, scale) = math::scalar_magnitude(total);
                safe &= total > SAFE_TOTAL;
                exponent += weight * power;
                *kept = scale;
                products.scale(vector, scale);
            }
        }
        if safe { exponent * LN_2 } else { f64::NAN }
    }

    /// The probabilities of a prefix with each suffix of a group.
    #[inline(always)]
    fn probabilities<S: Simd>(simd: S, prefix: &[f64], group: &[Lanes]) -> f64x8<S> {
        let mut sum = group[0].load(simd) * prefix[0];
        for state in 1..prefix.len() {
            sum = group[state].load(simd).mul_add(prefix[state], sum);
        }
        sum
    }

    /// The weighted sum of the log products of prefixes and suffixes. The products that occur are
    /// packed first, so that no logarithm is wasted and none waits for another.
    #[inline(always)]
    pub(super) fn meet<S: Simd, V, const W: usize>(
        &self,
        Products { simd, states, .. }: Products<S, V, W>,
        values: &Memory<'_, W>,
        met: &mut Vec<Lanes>,
    ) -> f64 {
        let (met, one) = (sized(met, self.packed.len() + 1), f64x8::splat(simd, 1.0));
        let (flat, mut next) = (cast_slice_mut::<_, f64>(met), 0);
        let mut meetings = self.meetings.iter().zip(&self.weights);
        for &(end, count) in &self.ends {
            let prefix = &values.prefixes[end as usize][..states];
            for (&group, weights) in meetings.by_ref().take(count as usize) {
                let group = &values.groups[group as usize * states..][..states];
                let occur = weights.load(simd).simd_gt(0.0);
                let packed = Self::probabilities(simd, prefix, group).compress(occur);
                packed.store_slice(&mut flat[next..next + LANES]);
                next += occur.to_bitmask().count_ones() as usize;
            }
        }
        one.store_slice(&mut flat[next..next + LANES]);
        let mut sums = (f64x8::splat(simd, 0.0), one);
        let (fours, rest) = self.packed.as_chunks::<4>();
        for (index, weights) in fours.iter().enumerate() {
            sums = Self::add_logs(sums, &met[4 * index..], weights);
        }
        for (index, weights) in rest.iter().enumerate() {
            sums = Self::add_logs(sums, &met[4 * fours.len() + index..], &[*weights]);
        }
        if sums.1.reduce_min() > SAFE_TOTAL { sums.0.reduce_sum() } else { f64::NAN }
    }

    /// Carries on the weighted sum of the logarithms of probabilities, and the least probability.
    #[inline(always)]
    fn add_logs<S: Simd, const M: usize>(
        (mut sum, mut least): (f64x8<S>, f64x8<S>),
        probabilities: &[Lanes],
        weights: &[Lanes; M],
    ) -> (f64x8<S>, f64x8<S>) {
        let probabilities = math::each!([sum; M], at => probabilities[..M][at].load(sum.simd));
        let logs = math::ln(probabilities);
        for at in 0..M {
            least = least.min(probabilities[at]);
            sum = logs[at].mul_add(weights[at].load(sum.simd), sum);
        }
        (sum, least)
    }

    /// Adds to the derivatives in δ, the words and the groups.
    #[inline(always)]
    pub(super) fn backward<S: Simd, V: SimdFloat<S, Element = f64>, const W: usize>(
        &self,
        products: Products<S, V, W>,
        values: &Memory<'_, W>,
        scales: &[f64],
        slopes: &mut Memory<'_, W>,
    ) {
        let Products { simd, states, .. } = products;
        let mut next = self.vectors();
        slopes.prefixes[1..next].fill([0.0; W]);
        let mut meetings = self.meetings.iter().zip(&self.weights);
        for &(end, count) in &self.ends {
            let prefix = &values.prefixes[end as usize][..states];
            let mut sums = [f64x8::splat(simd, 0.0); W];
            for (&group, weights) in meetings.by_ref().take(count as usize) {
                let (first, weights) = (group as usize * states, weights.load(simd));
                let (group, slopes) =
                    (&values.groups[first..][..states], &mut slopes.groups[first..][..states]);
                let slope = weights / Self::probabilities(simd, prefix, group).max(SAFE_TOTAL);
                for state in 0..states {
                    sums[state] = slope.mul_add(group[state].load(simd), sums[state]);
                    slopes[state].store(slope.mul_add(prefix[state], slopes[state].load(simd)));
                }
            }
            let slopes = &mut slopes.prefixes[end as usize];
            for state in 0..states {
                slopes[state] += sums[state].reduce_sum();
            }
        }
        for Stage { steps, carried } in self.stages.iter().rev() {
            let last = next - carried.len()..next;
            for (slope, &scale) in slopes.prefixes[last.clone()].iter_mut().zip(&scales[last]) {
                products.scale(slope, scale);
            }
            next -= steps.len();
            products.retreat(
                steps,
                values.transposes,
                values.prefixes,
                next,
                slopes.prefixes,
                slopes.words,
            );
        }
    }
}
