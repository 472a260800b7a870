//! How covariates, memory and subject levels move a family's mean.

use super::Link;
use crate::Cells;

/// A family whose first parameter is a mean or a location that can differ from cell to cell.
///
/// A cell's *shift* is added to that parameter on the scale of the link.
pub trait Regression {
    /// The link, with no limits.
    fn link(&self) -> Link;

    /// Moves a state's parameters by one shift.
    fn shift(&self, parameters: &mut [f64], by: f64) {
        parameters[0] = self.link().shifted(parameters[0], by);
    }

    /// About how far one value strays on the link scale.
    fn stray(&self, parameters: &[f64]) -> f64;

    /// What a value counts as when a later one depends on it. For real values this is their link.
    fn regressor(&self, value: f64, trials: f64) -> f64;

    /// [`Family::add_log_density`](super::Family::add_log_density), with a shift for each cell.
    fn add_shifted_log_density(
        &self,
        parameters: &[f64],
        cells: Cells<'_>,
        shifts: &[f64],
        out: &mut [f64],
    );

    /// [`Family::accumulate`](super::Family::accumulate), likewise. It also writes to `scores` the
    /// derivative of each cell's log density in its shift, or 0 for a cell that is missing or has no weight.
    fn accumulate_shifted(
        &self,
        parameters: &[f64],
        cells: Cells<'_>,
        shifts: &[f64],
        weights: &[f64],
        statistics: &mut [f64],
        scores: &mut [f64],
    );
}
