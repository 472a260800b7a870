//! The split that suits any block: it keeps the weighted mean of the unconstrained coordinates.

use super::{Family, Pair};

/// Parameters that have unconstrained coordinates, as those of a [`Family`] do.
pub(crate) trait Coordinates {
    fn write_free(&self, values: &[f64], free: &mut [f64]);
    fn write_values(&self, free: &[f64], values: &mut [f64]);
    fn log_volume(&self, values: &[f64]) -> f64;
}

impl<F: Family + ?Sized> Coordinates for F {
    fn write_free(&self, values: &[f64], free: &mut [f64]) {
        self.to_free(values, free);
    }

    fn write_values(&self, free: &[f64], values: &mut [f64]) {
        self.from_free(free, values);
    }

    fn log_volume(&self, values: &[f64]) -> f64 {
        self.log_jacobian(values)
    }
}

fn log_jacobian<F: Coordinates + ?Sized>(
    block: &F,
    units: &[f64],
    states: [&[f64]; 3],
) -> Option<f64> {
    let [parent, first, second] = states.map(|state| block.log_volume(state));
    let total = first + second - parent + units.iter().map(|unit| unit.ln()).sum::<f64>();
    total.is_finite().then_some(total)
}

/// See [`Family::split`]. A gap of 1 moves each coordinate by its unit. `free` is working memory.
pub(crate) fn split<F: Coordinates + ?Sized>(
    block: &F,
    units: &[f64],
    parent: &[f64],
    gap: &[f64],
    pair: Pair<&mut [f64]>,
    free: &mut [f64],
) -> Option<f64> {
    for (child, reach) in [(&mut *pair.first, pair.share - 1.0), (&mut *pair.second, pair.share)] {
        block.write_free(parent, free);
        for index in 0..free.len() {
            free[index] += reach * units[index] * gap[index];
        }
        block.write_values(free, child);
    }
    log_jacobian(block, units, [parent, pair.first, pair.second])
}

/// The inverse of [`split`].
pub(crate) fn merge<F: Coordinates + ?Sized>(
    block: &F,
    units: &[f64],
    pair: Pair<&[f64]>,
    parent: &mut [f64],
    gap: &mut [f64],
    free: &mut [f64],
) -> Option<f64> {
    block.write_free(pair.first, free);
    block.write_free(pair.second, gap);
    for index in 0..free.len() {
        let distance = gap[index] - free[index];
        free[index] += (1.0 - pair.share) * distance;
        gap[index] = distance / units[index];
    }
    block.write_values(free, parent);
    log_jacobian(block, units, [parent, pair.first, pair.second])
}
