//! Linear algebra along columns of cells.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::math::{exp, scalar_exp};
use super::{LANES, VectorLevel};

/// The vectors that are summed side by side, so that none waits for another.
const ABREAST: usize = 4;

/// Runs plain loops, which the compiler may then put on the best vectors. Mark `job` `#[inline(always)]`.
#[inline(always)]
pub(crate) fn on_vectors<T>(job: impl FnOnce() -> T) -> T {
    dispatch!(VectorLevel::best().level, _ => job())
}

/// Writes `constant` plus each coefficient times its column, for the cells from `first` on.
pub(crate) fn combine(
    constant: f64,
    coefficients: &[f64],
    columns: &[Vec<f64>],
    first: usize,
    out: &mut [f64],
) {
    #[inline(always)]
    fn parts<S: Simd, const M: usize>(
        simd: S,
        (constant, coefficients, columns): (f64, &[f64], &[Vec<f64>]),
        first: usize,
        out: &mut [f64],
    ) -> usize {
        for (part, out) in out.chunks_exact_mut(M * LANES).enumerate() {
            let mut sums = [f64x8::splat(simd, constant); M];
            for (&coefficient, column) in coefficients.iter().zip(columns) {
                let values = column[first + part * M * LANES..][..M * LANES].as_chunks().0;
                for at in 0..M {
                    sums[at] =
                        f64x8::load_array_ref(simd, &values[at]).mul_add(coefficient, sums[at]);
                }
            }
            for (sum, out) in sums.into_iter().zip(out.as_chunks_mut().0) {
                sum.store_array(out);
            }
        }
        out.len() / (M * LANES) * M * LANES
    }
    let terms = (constant, coefficients, columns);
    let done = dispatch!(VectorLevel::best().level, simd => {
        let done = parts::<_, ABREAST>(simd, terms, first, out);
        done + parts::<_, 1>(simd, terms, first + done, &mut out[done..])
    });
    for (cell, out) in out.iter_mut().enumerate().skip(done) {
        let products =
            coefficients.iter().zip(columns).map(|(by, column)| by * column[first + cell]);
        *out = constant + products.sum::<f64>();
    }
}

/// Adds to each of `out` the product of `weights` with its column, for the cells from `first` on.
/// Returns the sum of the weights.
pub(crate) fn dots<C: AsRef<[f64]>>(
    weights: &[f64],
    columns: &[C],
    first: usize,
    out: &mut [f64],
) -> f64 {
    #[inline(always)]
    fn abreast<S: Simd, const M: usize>(
        simd: S,
        weights: &[f64],
        columns: [&[f64]; M],
        out: &mut [f64],
    ) {
        let ((whole, rest), mut sums) =
            (weights.as_chunks::<LANES>(), [f64x8::splat(simd, 0.0); M]);
        let mut parts = [whole; M];
        for at in 0..M {
            parts[at] = &columns[at].as_chunks().0[..whole.len()];
        }
        for (part, weights) in whole.iter().enumerate() {
            let weights = f64x8::load_array_ref(simd, weights);
            for at in 0..M {
                sums[at] = weights.mul_add(f64x8::load_array_ref(simd, &parts[at][part]), sums[at]);
            }
        }
        for at in 0..M {
            out[at] += sums[at].reduce_sum();
            for (weight, value) in rest.iter().zip(&columns[at][whole.len() * LANES..]) {
                out[at] += weight * value;
            }
        }
    }
    let column = |index: usize| &columns[index].as_ref()[first..];
    dispatch!(VectorLevel::best().level, simd => {
        let whole = out.len() / ABREAST * ABREAST;
        for index in (0..whole).step_by(ABREAST) {
            let columns = [column(index), column(index + 1), column(index + 2), column(index + 3)];
            abreast(simd, weights, columns, &mut out[index..]);
        }
        for index in whole..out.len() {
            abreast(simd, weights, [column(index)], &mut out[index..]);
        }
        let ((whole, rest), mut total) = (weights.as_chunks::<LANES>(), f64x8::splat(simd, 0.0));
        for weights in whole {
            total += f64x8::load_array_ref(simd, weights);
        }
        total.reduce_sum() + rest.iter().sum::<f64>()
    })
}

/// Replaces columns of logarithms, end to end, by their exponentials over each cell's largest. That
/// goes to `largest`, which sets the columns' length.
pub(crate) fn exponentiate(logs: &mut [f64], largest: &mut [f64]) {
    dispatch!(VectorLevel::best().level, simd => {
        largest.fill(f64::NEG_INFINITY);
        for column in logs.chunks_exact(largest.len()) {
            for (most, &log) in largest.iter_mut().zip(column) {
                *most = if log > *most { log } else { *most };
            }
        }
        for column in logs.chunks_exact_mut(largest.len()) {
            column.iter_mut().zip(&*largest).for_each(|(log, most)| *log -= most);
        }
        let (whole, rest) = logs.as_chunks_mut::<{ 2 * LANES }>();
        for pair in whole {
            let halves = pair.as_chunks_mut::<LANES>().0;
            let powers = exp([f64x8::load_array_ref(simd, &halves[0]), f64x8::load_array_ref(simd, &halves[1])]);
            powers[0].store_array(&mut halves[0]);
            powers[1].store_array(&mut halves[1]);
        }
        for log in rest {
            *log = scalar_exp(*log);
        }
    });
}

/// Turns columns of log weights into each cell's probabilities. `scratch` sets the columns' length.
pub(crate) fn softmax(logs: &mut [f64], scratch: &mut [f64]) {
    exponentiate(logs, scratch);
    on_vectors(
        #[inline(always)]
        || {
            scratch.fill(0.0);
            for column in logs.chunks_exact(scratch.len()) {
                scratch.iter_mut().zip(column).for_each(|(total, weight)| *total += weight);
            }
            scratch.iter_mut().for_each(|total| *total = total.recip());
            for column in logs.chunks_exact_mut(scratch.len()) {
                column.iter_mut().zip(&*scratch).for_each(|(weight, scale)| *weight *= scale);
            }
        },
    );
}
