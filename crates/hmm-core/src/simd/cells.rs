//! Loops over a channel's cells, which the built-in families fill in with scalar formulas.

use fearless_simd::dispatch;

use super::{LANES, Lanes, VectorLevel};
use crate::Cells;

/// Adds `usual(value, trials)` to `out` for each cell that is present, or `rare` where `is_rare`.
#[inline(always)]
pub(crate) fn add_each(
    cells: Cells<'_>,
    out: &mut [f64],
    usual: impl Fn(f64, f64) -> f64,
    is_rare: impl Fn(f64, f64) -> bool,
    rare: impl Fn(f64, f64) -> f64,
) {
    let mut any_rare = false;
    // Without a trials column the formulas ignore that argument, and any slice will do.
    let trials = if cells.trials.is_empty() { cells.values } else { cells.trials };
    dispatch!(VectorLevel::best().level, _ => {
        let mut seen = false;
        for ((total, &value), &trials) in out.iter_mut().zip(cells.values).zip(trials) {
            let skip = is_rare(value, trials);
            seen |= skip;
            *total += if skip | value.is_nan() { 0.0 } else { usual(value, trials) };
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
    terms: impl Fn(f64, f64) -> [f64; N],
) {
    let trials = if cells.trials.is_empty() { cells.values } else { cells.trials };
    // A weight of 0 must also silence a term that has overflowed.
    let weighted = |value: f64, weight: f64, term: f64| {
        if value.is_nan() | (weight == 0.0) { 0.0 } else { weight * term }
    };
    let whole = weights.len() / LANES * LANES;
    let partial = dispatch!(VectorLevel::best().level, _ => {
        let mut partial = [Lanes::ZERO; N];
        let rows = cells.values.as_chunks::<LANES>().0.iter().zip(trials.as_chunks::<LANES>().0);
        for ((values, trials), weights) in rows.zip(weights.as_chunks::<LANES>().0) {
            for (index, partial) in partial.iter_mut().enumerate() {
                for lane in 0..LANES {
                    partial.0[lane] += weighted(values[lane], weights[lane], terms(values[lane], trials[lane])[index]);
                }
            }
        }
        partial
    });
    for (index, (sum, partial)) in sums.iter_mut().zip(partial).enumerate() {
        let rest = (whole..weights.len()).map(|at| {
            weighted(cells.values[at], weights[at], terms(cells.values[at], trials[at])[index])
        });
        *sum += partial.sum() + rest.sum::<f64>();
    }
}
