//! The split that suits any family: it keeps the weighted mean of the unconstrained coordinates.

use super::{Family, Pair};

fn log_jacobian<F: Family + ?Sized>(family: &F, units: &[f64], states: [&[f64]; 3]) -> Option<f64> {
    let [parent, first, second] = states.map(|state| family.log_jacobian(state));
    let total = first + second - parent + units.iter().map(|unit| unit.ln()).sum::<f64>();
    total.is_finite().then_some(total)
}

/// See [`Family::split`]. A gap of 1 moves each coordinate by its unit. `free` is working memory.
pub(super) fn split<F: Family + ?Sized>(
    family: &F,
    units: &[f64],
    parent: &[f64],
    gap: &[f64],
    pair: Pair<&mut [f64]>,
    free: &mut [f64],
) -> Option<f64> {
    for (child, reach) in [(&mut *pair.first, pair.share - 1.0), (&mut *pair.second, pair.share)] {
        family.to_free(parent, free);
        for index in 0..free.len() {
            free[index] += reach * units[index] * gap[index];
        }
        family.from_free(free, child);
    }
    log_jacobian(family, units, [parent, pair.first, pair.second])
}

/// The inverse of [`split`].
pub(super) fn merge<F: Family + ?Sized>(
    family: &F,
    units: &[f64],
    pair: Pair<&[f64]>,
    parent: &mut [f64],
    gap: &mut [f64],
    free: &mut [f64],
) -> Option<f64> {
    family.to_free(pair.first, free);
    family.to_free(pair.second, gap);
    for index in 0..free.len() {
        let distance = gap[index] - free[index];
        free[index] += (1.0 - pair.share) * distance;
        gap[index] = distance / units[index];
    }
    family.from_free(free, parent);
    log_jacobian(family, units, [parent, pair.first, pair.second])
}
