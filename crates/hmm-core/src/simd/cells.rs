//! Loops over a channel's cells, which the built-in families fill in with scalar formulas.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::{LANES, Lanes, VectorLevel};
use crate::Cells;

/// Adds `usual(value, trials)` to `out` for each cell that is present, or `rare` where `is_rare`.
#[inline(always)]
pub(crate) fn add_each(
    cells: Cells<'_>,
    out: &mut [f64],
    usual: impl Fn(f64, f64) -> f64 + Copy,
    is_rare: impl Fn(f64, f64) -> bool,
    rare: impl Fn(f64, f64) -> f64,
) {
    let mut any_rare = false;
    // Without a trials column the formulas ignore that argument, and any slice will do.
    let trials = if cells.trials.is_empty() { cells.values } else { cells.trials };
    dispatch!(VectorLevel::best().level, _ => {
        // A local copy keeps the formula's constants in registers.
        let (usual, mut seen) = (usual, false);
        for ((total, &value), &trials) in out.iter_mut().zip(cells.values).zip(trials) {
            let (skip, term) = (is_rare(value, trials), usual(value, trials));
            seen |= skip;
            *total += if skip | value.is_nan() { 0.0 } else { term };
        }
        any_rare = seen;
    });
    if any_rare {
        for ((total, &value), &trials) in out.iter_mut().zip(cells.values).zip(trials) {
            *total +=
                if is_rare(value, trials) && !value.is_nan() { rare(value, trials) } else { 0.0 };
        }
    }
}

/// Adds to `sums` the weighted `terms(value, trials)` of the cells that are present.
#[inline(always)]
pub(crate) fn weighted_sums<const N: usize>(
    cells: Cells<'_>,
    weights: &[f64],
    sums: &mut [f64],
    terms: impl Fn(f64, f64) -> [f64; N] + Copy,
) {
    let trials = if cells.trials.is_empty() { cells.values } else { cells.trials };
    // A weight of 0 must also silence a term that has overflowed.
    let weighted = |value: f64, weight: f64, term: f64| {
        if value.is_nan() | (weight == 0.0) { 0.0 } else { weight * term }
    };
    let whole = weights.len() / LANES * LANES;
    let partial = dispatch!(VectorLevel::best().level, simd => {
        let (terms, zero) = (terms, f64x8::splat(simd, 0.0));
        let mut partial = [zero; N];
        let rows = cells.values.as_chunks::<LANES>().0.iter().zip(trials.as_chunks::<LANES>().0);
        for ((values, trials), weights) in rows.zip(weights.as_chunks::<LANES>().0) {
            let (weights, present) = (f64x8::load_array_ref(simd, weights), f64x8::load_array_ref(simd, values));
            let counted = present.simd_eq(present) & weights.simd_gt(0.0);
            for (index, partial) in partial.iter_mut().enumerate() {
                let term = f64x8::from_fn(simd, #[inline(always)] |lane| terms(values[lane], trials[lane])[index]);
                *partial += counted.select(term * weights, zero);
            }
        }
        let mut totals = [0.0; N];
        for (total, partial) in totals.iter_mut().zip(partial) {
            *total = partial.reduce_sum();
        }
        totals
    });
    for (index, (sum, partial)) in sums.iter_mut().zip(partial).enumerate() {
        let rest = (whole..weights.len()).map(|at| {
            weighted(cells.values[at], weights[at], terms(cells.values[at], trials[at])[index])
        });
        *sum += partial + rest.sum::<f64>();
    }
}

/// The same for terms that are dear and share their work, which are then computed once.
#[inline(always)]
pub(crate) fn weighted_scores<const N: usize>(
    values: &[f64],
    weights: &[f64],
    sums: &mut [f64],
    terms: impl Fn(f64) -> [f64; N] + Copy,
) {
    let mut partial = [[0.0; BATCH]; N];
    dispatch!(VectorLevel::best().level, _ => {
        for (values, weights) in values.chunks(BATCH).zip(weights.chunks(BATCH)) {
            for at in 0..values.len().min(weights.len()).min(BATCH) {
                let (own, is_counted) = (terms(values[at]), !values[at].is_nan() & (weights[at] > 0.0));
                for (partial, term) in partial.iter_mut().zip(own) {
                    partial[at] += if is_counted { weights[at] * term } else { 0.0 };
                }
            }
        }
        add_partials(&partial, sums);
    });
}

/// With a sum for each place in a batch, a loop has no reduction to keep it off vectors.
const BATCH: usize = 8 * LANES;

#[inline(always)]
fn add_partials(partial: &[[f64; BATCH]], sums: &mut [f64]) {
    for (sum, partial) in sums.iter_mut().zip(partial) {
        let mut lanes = Lanes::ZERO;
        for row in partial.as_chunks::<LANES>().0 {
            lanes.0 = std::array::from_fn(|lane| lanes.0[lane] + row[lane]);
        }
        *sum += lanes.sum();
    }
}

/// Adds `density(value, trials, shift)` to `out` for each cell that is present.
#[inline(always)]
pub(crate) fn add_shifted(
    cells: Cells<'_>,
    shifts: &[f64],
    out: &mut [f64],
    density: impl Fn(f64, f64, f64) -> f64 + Copy,
) {
    let trials = if cells.trials.is_empty() { cells.values } else { cells.trials };
    dispatch!(VectorLevel::best().level, _ => {
        let density = density;
        for ((total, &value), (&trials, &shift)) in out.iter_mut().zip(cells.values).zip(trials.iter().zip(shifts)) {
            let term = density(value, trials, shift);
            *total += if value.is_nan() { 0.0 } else { term };
        }
    });
}

/// [`weighted_scores`] for `terms(value, trials, shift)`, whose last number goes to `scores` instead.
#[inline(always)]
pub(crate) fn shifted_scores<const N: usize>(
    cells: Cells<'_>,
    [shifts, weights]: [&[f64]; 2],
    sums: &mut [f64],
    scores: &mut [f64],
    terms: impl Fn(f64, f64, f64) -> ([f64; N], f64) + Copy,
) {
    let trials = if cells.trials.is_empty() { cells.values } else { cells.trials };
    let mut partial = [[0.0; BATCH]; N];
    dispatch!(VectorLevel::best().level, _ => {
        let terms = terms;
        for (batch, scores) in scores.chunks_mut(BATCH).enumerate() {
            let place = batch * BATCH..batch * BATCH + scores.len();
            let (values, trials) = (&cells.values[place.clone()], &trials[place.clone()]);
            let (shifts, weights) = (&shifts[place.clone()], &weights[place]);
            for at in 0..scores.len().min(BATCH) {
                let (own, score) = terms(values[at], trials[at], shifts[at]);
                let is_counted = !values[at].is_nan() & (weights[at] > 0.0);
                scores[at] = if is_counted { score } else { 0.0 };
                for (partial, term) in partial.iter_mut().zip(own) {
                    partial[at] += if is_counted { weights[at] * term } else { 0.0 };
                }
            }
        }
        add_partials(&partial, sums);
    });
}
