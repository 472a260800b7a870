//! The forward recursion along one lane, with the vector across states.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::{LANES, Lanes, RESCALE_EVERY, SAFE_TOTAL, VectorLevel, math};
use crate::MAX_STATES;

const MAX_PARTS: usize = MAX_STATES.div_ceil(LANES);

/// The registers that hold a vector of `states` entries. Few sizes keep the build short.
fn parts(states: usize) -> usize {
    match states.div_ceil(LANES) {
        parts @ ..=3 => parts,
        4 => 4,
        _ => MAX_PARTS,
    }
}

/// Writes a matrix for [`Walker::advance`], padded with zeros to whole registers and pairs of rows.
pub(crate) fn pad_matrix(states: usize, entry: impl Fn(usize, usize) -> f64, out: &mut Vec<Lanes>) {
    out.clear();
    out.resize(states.next_multiple_of(2) * parts(states), Lanes::ZERO);
    for (from, row) in (0..states).zip(out.chunks_exact_mut(parts(states))) {
        (0..states).for_each(|to| row[to / LANES].0[to % LANES] = entry(from, to));
    }
}

/// Where a pass along one sequence stands. With the transposed matrix it is the backward pass.
pub(crate) struct Walker {
    states: usize,
    predicted: [Lanes; MAX_PARTS],
    filtered: [f64; MAX_STATES],
    /// The power of two divided out so far; NaN once underflow may have cost accuracy.
    exponent: f64,
}

impl Walker {
    pub fn new(start: &[f64]) -> Self {
        let mut predicted = [Lanes::ZERO; MAX_PARTS];
        bytemuck::cast_slice_mut(&mut predicted)[..start.len()].copy_from_slice(start);
        Self { states: start.len(), predicted, filtered: [0.0; MAX_STATES], exponent: 0.0 }
    }

    /// The state weights at the last row.
    pub fn filtered(&self) -> &[f64] {
        &self.filtered[..self.states]
    }

    /// Those weights times the matrix.
    pub fn predicted(&self) -> &[f64] {
        &bytemuck::cast_slice(&self.predicted)[..self.states]
    }

    /// The log-likelihood so far, with the last row's weights times those of `end`.
    pub fn log_likelihood(&self, end: &[f64]) -> f64 {
        let total: f64 = self.filtered().iter().zip(end).map(|(weight, end)| weight * end).sum();
        if total > SAFE_TOTAL {
            total.ln() + self.exponent * std::f64::consts::LN_2
        } else {
            f64::NAN
        }
    }

    /// Advances over one lane of rows of densities, from the last row if `reversed`.
    pub fn advance(
        &mut self,
        level: VectorLevel,
        matrix: &[Lanes],
        densities: &[Lanes],
        lane: usize,
        reversed: bool,
    ) {
        macro_rules! with {
            ($parts:expr) => {
                dispatch!(level.level, simd => self.walk::<_, $parts>(simd, matrix, densities, lane, reversed))
            };
        }
        match parts(self.states) {
            1 => with!(1),
            2 => with!(2),
            3 => with!(3),
            4 => with!(4),
            _ => with!(MAX_PARTS),
        }
    }

    #[inline(always)]
    fn walk<S: Simd, const PARTS: usize>(
        &mut self,
        simd: S,
        matrix: &[Lanes],
        densities: &[Lanes],
        lane: usize,
        reversed: bool,
    ) {
        let (states, rows, lane) = (self.states, densities.len() / self.states, lane % LANES);
        let matrix = matrix.as_chunks::<PARTS>().0.as_chunks::<2>().0;
        for left in (0..rows).rev() {
            let densities =
                &densities[if reversed { left } else { rows - 1 - left } * states..][..states];
            let predicted = &bytemuck::cast_slice::<_, f64>(&self.predicted)[..states];
            // Even and odd rows are summed apart, which halves the wait.
            let mut sums = [[f64x8::splat(simd, 0.0); PARTS]; 2];
            for (pair, (rows, filtered)) in
                matrix.iter().zip(self.filtered.as_chunks_mut::<2>().0).enumerate()
            {
                for half in 0..2 {
                    let state = (2 * pair + half).min(states - 1);
                    let weight = predicted[state] * densities[state].0[lane];
                    filtered[half] = weight;
                    for (sum, entries) in sums[half].iter_mut().zip(&rows[half]) {
                        *sum = entries.load(simd).mul_add(weight, *sum);
                    }
                }
            }
            let [mut next, odd] = sums;
            for (next, odd) in next.iter_mut().zip(odd) {
                *next += odd;
            }
            if left.is_multiple_of(RESCALE_EVERY) {
                let total: f64 = self.filtered[..states].iter().sum();
                let (power, scale) = math::scalar_magnitude(total);
                self.exponent += if total > SAFE_TOTAL { power } else { f64::NAN };
                self.filtered[..states].iter_mut().for_each(|weight| *weight *= scale);
                for next in &mut next {
                    *next *= scale;
                }
            }
            for (predicted, next) in self.predicted.iter_mut().zip(next) {
                predicted.store(next);
            }
        }
    }
}
