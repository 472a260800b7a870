//! Loops over a channel's cells, which the built-in families fill in with scalar formulas.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::{LANES, VectorLevel, only_if};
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
            *total += only_if(!(skip | value.is_nan()), term);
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
    shifted_scores(
        Cells { values, trials: &[] },
        [values, weights],
        sums,
        &mut [],
        #[inline(always)]
        move |value, _, _| (terms(value), 0.0),
    );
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
        for ((total, &value), (&trials, &shift)) in out.iter_mut().zip(cells.values).zip(trials.iter().zip(shifts)) {
            let term = density(value, trials, shift);
            *total += only_if(!value.is_nan(), term);
        }
    });
}

/// [`weighted_scores`] for `terms(value, trials, shift)`, whose last number goes to `scores`, if that has room.
#[inline(always)]
pub(crate) fn shifted_scores<const N: usize>(
    cells: Cells<'_>,
    [shifts, weights]: [&[f64]; 2],
    sums: &mut [f64],
    scores: &mut [f64],
    terms: impl Fn(f64, f64, f64) -> ([f64; N], f64) + Copy,
) {
    /// A batch's terms are all computed before any is masked, which keeps their loop free of branches.
    const BATCH: usize = 8 * LANES;
    let trials = if cells.trials.is_empty() { cells.values } else { cells.trials };
    dispatch!(VectorLevel::best().level, simd => {
        let (terms, zero) = (terms, f64x8::splat(simd, 0.0));
        let (mut partial, mut own, mut own_scores) = ([zero; N], [[0.0; BATCH]; N], [0.0; BATCH]);
        let mut counted = [0.0; BATCH];
        for (batch, weights) in weights.chunks(BATCH).enumerate() {
            let (first, count) = (batch * BATCH, weights.len().min(BATCH));
            let (values, trials) = (&cells.values[first..][..count], &trials[first..][..count]);
            let (shifts, weights) = (&shifts[first..][..count], &weights[..count]);
            for at in 0..count {
                let (all, score) = terms(values[at], trials[at], shifts[at]);
                (own_scores[at], counted[at]) = (score, only_if(!values[at].is_nan(), weights[at]));
                for index in 0..N {
                    own[index][at] = all[index];
                }
            }
            counted[count..].fill(0.0);
            for (row, weights) in counted.as_chunks::<LANES>().0.iter().enumerate() {
                let weights = f64x8::load_array_ref(simd, weights);
                for index in 0..N {
                    let term = f64x8::load_array_ref(simd, &own[index].as_chunks().0[row]);
                    partial[index] += weights.simd_gt(0.0).select(term * weights, zero);
                }
            }
            if let Some(scores) = scores.get_mut(first..first + count) {
                for ((score, own), weight) in scores.iter_mut().zip(&own_scores).zip(&counted) {
                    *score = only_if(*weight > 0.0, *own);
                }
            }
        }
        sums.iter_mut().zip(partial).for_each(|(sum, partial)| *sum += partial.reduce_sum());
    });
}
